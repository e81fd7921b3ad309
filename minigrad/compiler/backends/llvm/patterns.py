"""Routines that differ only in their sizes share machine code, which reads those sizes as it runs.

So a new length of sequence, or a shorter batch, seldom needs anything to be compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from minigrad.compiler.kernels.routines import Part, Phase, all_parts
from minigrad.compiler.kernels.tiling import Tiling
from minigrad.compiler.kernels.views import Plan, RowCall, RowRoutine


class Given(NamedTuple):
    """In place of a stride or a pace: the number at this position after the call's addresses."""

    position: int


class Pattern(NamedTuple):
    """A Tiling with its sizes taken out. A loop of many turns stands in it as one of two."""

    tiling: Tiling
    turns: tuple[Given | None, ...]  # for each axis, how many its outermost loop really has


def kernels(plan: Plan[Phase]) -> list[tuple[Part, Pattern | RowRoutine, Sequence[int]]]:
    """Each part that runs as machine code, with that code and the numbers that it is given."""
    patterns = {routine: parted(tiling) for routine, tiling in plan.tilings.items()}
    found: list[tuple[Part, Pattern | RowRoutine, Sequence[int]]] = []
    for part in all_parts(plan.work):
        if isinstance(part.call.function, RowCall):
            found.append((part, *part.call.function))
        elif part.routine.code:
            found.append((part, *patterns[part.routine]))
    return found


@functools.lru_cache(4096)
def parted(tiling: Tiling) -> tuple[Pattern, list[int]]:
    """A Tiling's pattern, and the numbers that were taken out of it."""
    routine, levels = tiling.routine, [*tiling.outer, *tiling.blocks, *tiling.inner]
    numbers: dict[object, int] = {}

    def given(key: object, number: int) -> Given:
        numbers[key] = number
        return Given(list(numbers).index(key))

    shape = list(routine.shape)
    turns: list[Given | None] = [None] * len(shape)
    for axis, step in dict(reversed(levels)).items():
        count, rest = divmod(shape[axis], step)
        if count > 1:
            shape[axis], turns[axis] = 2 * step + rest, given(("turns", axis), count)

    # A product has no registers to spare, in its tile and in its innermost loop. Nor has a
    # routine that looks up its addresses.
    is_tight = routine.is_product or any(x.shift is not None for x in routine.operands)
    fixed = {
        tiling.vector,
        levels[-1][0],
        *[axis for axis, step in dict(levels).items() if step > 1],
    }

    def stride(n: int, axis: int | None) -> Any:
        return n if n in (0, 1) or (is_tight and axis in fixed) else given(n, n)

    operands = tuple(
        x._replace(
            strides=tuple(map(stride, x.strides, range(len(shape)))), pace=stride(x.pace, None)
        )
        for x in routine.operands
    )
    general = tiling._replace(routine=routine._replace(shape=tuple(shape), operands=operands))
    return Pattern(general, tuple(turns)), list(numbers.values())
