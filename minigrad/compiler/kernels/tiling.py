"""How to run a Routine: the order of its axes, the one that lies along vectors, and the tile.

A tile is the block of results that one turn of the outer loops computes, all held in registers.
"""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minigrad.ops.reductions import SHORT_SUM

from ..target import Target
from .routines import Phase, Routine, all_parts
from .views import Plan

FIRST_CACHE, SECOND_CACHE = 24 * 1024, 256 * 1024  # bytes that can be counted on to stay there
BLOCK = 64  # how many numbers a long sum adds in float32, before it goes on in float64

Level = tuple[int, int]  # one loop: its axis, and how many elements it advances in each turn


class Tiling(NamedTuple):
    """The loops of a routine, outermost first. Two loops may share one axis."""

    routine: Routine  # with its axes merged
    vector: int  # the axis that lies along vectors
    lanes: int  # the elements in one vector
    outer: tuple[Level, ...]  # over the tiles of the result
    blocks: tuple[Level, ...]  # over the blocks of a long sum, whose totals are added in float64
    inner: tuple[Level, ...]  # over what is reduced


def tile(plan: Plan[Phase], target: Target) -> Plan[Phase]:
    """Choose a Tiling for each distinct routine."""
    routines = dict.fromkeys(x.routine for x in all_parts(plan.work) if x.routine.code)
    return replace(plan, tilings={routine: _tiling(routine, target) for routine in routines})


@functools.lru_cache(4096)
def _tiling(routine: Routine, target: Target) -> Tiling:
    routine = _merged(routine)
    wide = any(step.dtype == "d" for step in routine.code)
    most = target.vector_bytes // (8 if wide else 4)
    vector = min(reversed(range(len(routine.shape))), key=lambda axis: _price(routine, axis, most))
    lanes = min(most, 1 << (routine.shape[vector] - 1).bit_length())
    lanes = lanes if _safe(routine, vector) else 1
    order, steps = _order(routine, target, vector, lanes)
    outer = [(axis, steps.get(axis, 1)) for axis in order if not routine.reduced[axis]]
    inner = [(axis, steps.get(axis, 1)) for axis in order if routine.reduced[axis]]
    blocks, inner = _in_blocks(routine, inner)
    return Tiling(routine, vector, lanes, tuple(outer), tuple(blocks), tuple(inner))


def _in_blocks(routine: Routine, levels: list[Level]) -> tuple[list[Level], list[Level]]:
    """Divide the loops of a long sum into those over its blocks and those within one block."""
    turns = [-(-routine.shape[axis] // step) for axis, step in levels]
    if not routine.is_long_sum or math.prod(turns) <= SHORT_SUM:
        return [], levels
    i = max(i for i in range(len(levels)) if math.prod(turns[i:]) > BLOCK)
    axis, step = levels[i]
    block = _even_part(turns[i], BLOCK // math.prod(turns[i + 1 :]))
    return [*levels[:i], (axis, step * block)], levels[i:]


def _order(
    routine: Routine, target: Target, vector: int, lanes: int
) -> tuple[list[int], dict[int, int]]:
    """The axes from the outermost in, and the size of a tile along those where it exceeds 1."""
    kept = [i for i, reduced in enumerate(routine.reduced) if not reduced and i != vector]
    inner = [i for i, reduced in enumerate(routine.reduced) if reduced and i != vector]
    if routine.reduced[vector]:
        return [*kept, *inner, vector], {vector: lanes}
    vectors = -(-routine.shape[vector] // lanes)
    if not routine.is_product:
        columns = _even_part(vectors, 4 if inner and routine.split < 8 else 1)
        return [*kept, vector, *inner], {vector: lanes * columns}

    # A product keeps rows by columns of sums in registers. Each turn of the inner loop then loads
    # one vector of B for each column and one number of A for each row, and multiplies every pair.
    a, b = sorted(routine.operands[:2], key=lambda x: x.strides[vector] != 0)
    row_axes = [i for i in kept if not b.strides[i]] if not a.strides[vector] else []
    sums = target.registers * 3 // 4
    rows_there = max([routine.shape[i] for i in row_axes], default=1)
    columns = _even_part(vectors, max(target.registers // 8, min(8, sums // rows_there)))
    steps = {vector: lanes * columns}
    if not row_axes:
        return [*kept, vector, *inner], steps
    most_rows = min(12, sums // columns)
    row = max(reversed(row_axes), key=lambda i: min(routine.shape[i], most_rows * 2 // 3))

    def size(strides: tuple[int, ...]) -> int:
        own = [n for i, n in enumerate(routine.shape) if strides[i] and i not in both]
        return math.prod(own) * np.dtype(a.dtype).itemsize

    both = [i for i in kept if a.strides[i] and b.strides[i]]
    rows = [i for i in row_axes if i != row] + [row]
    across = [i for i in kept if i not in both + rows] + [vector]
    # A tile with fewer rows may need no code for a remainder, but it waits more for a large B.
    part = _full_part if size(b.strides) > 2 * FIRST_CACHE else _even_part
    steps[row] = part(routine.shape[row], most_rows)
    # Use a few columns of B for every row while they are in the cache, unless all of B fits there.
    stays = size(b.strides) <= (SECOND_CACHE if size(a.strides) > SECOND_CACHE else FIRST_CACHE)
    order = both + (rows + across if stays else across + rows) + inner
    return order, steps


def _even_part(total: int, most: int) -> int:
    """A step of at most `most` that divides `total`, or at least leaves no tiny remainder."""
    divisors = [n for n in range(most, (2 * most - 1) // 3, -1) if total % n == 0]
    return divisors[0] if divisors else _full_part(total, most)


def _full_part(total: int, most: int) -> int:
    """The smallest step that takes as few turns as one of `most` would."""
    return -(-total // -(-total // most))


def _merged(routine: Routine) -> Routine:
    """The same routine, with neighbouring axes joined wherever every operand runs straight on."""
    groups: list[list[int]] = []
    for axis in sorted(range(len(routine.shape)), key=routine.reduced.__getitem__):
        if routine.shape[axis] == 1:
            continue
        before = groups[-1][-1] if groups else None
        if (
            before is not None
            and routine.reduced[before] == routine.reduced[axis]
            and all(
                x.strides[before] == x.strides[axis] * routine.shape[axis] for x in routine.operands
            )
        ):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    shape = [math.prod(routine.shape[i] for i in group) for group in groups]
    reduced = [routine.reduced[group[0]] for group in groups]
    extra = [] if groups else [0]  # a single element is a loop of length 1
    operands = [
        x._replace(strides=(*[x.strides[g[-1]] for g in groups], *extra)) for x in routine.operands
    ]
    return Routine(tuple(shape or [1]), tuple(reduced or [False]), tuple(operands), routine.code)


def _safe(routine: Routine, axis: int) -> bool:
    """Whether the lanes of a vector along this axis are sure to be stored in different places."""
    targets = [routine.operands[step.detail] for step in routine.code if step.op == "store"]
    return not any(x.shift is not None and routine.operands[x.shift].strides[axis] for x in targets)


def _price(routine: Routine, axis: int, lanes: int) -> float:
    """About how long the loop takes with its vectors along this axis."""
    length = routine.shape[axis]
    lanes = min(lanes, length) if _safe(routine, axis) else 1
    results = math.prod(
        n for n, reduced in zip(routine.shape, routine.reduced, strict=True) if not reduced
    )
    share = -(-length // lanes) / length  # vectors for each element
    price, split = 0.0, routine.split
    for i, step in enumerate(routine.code):
        each = 1.0 if step.op == "dot" else 0.5
        if step.op in ("load", "store"):
            x = routine.operands[step.detail]
            scattered = x.shift is not None and routine.operands[x.shift].strides[axis]
            each = 1.5 * lanes if scattered or x.strides[axis] not in (0, 1) else 0.5
            if (
                routine.is_product
                and i < split
                and 0 in [y.strides[axis] for y in routine.operands[:2]]
            ):
                each /= 4  # shared by a row or a column of the tile
        if i < split:
            price += each * math.prod(routine.shape) * share
        else:
            price += each * results * (1 if routine.reduced[axis] else share)
    return price + 2 * results * math.log2(lanes) * routine.reduced[axis]
