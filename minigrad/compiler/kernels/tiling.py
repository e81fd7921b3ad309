"""How to run a Loop: the order of its axes, the one that lies along vectors, and the tile."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..backends.llvm.machine import Machine
from .loops import Loop

FIRST_CACHE, SECOND_CACHE = 24 * 1024, 256 * 1024  # bytes that can be counted on to stay there


class Tiling(NamedTuple):
    loop: Loop
    order: list[int]  # of the axes, outermost first; the reduced ones come last
    vector: int  # the axis that lies along vectors
    lanes: int
    steps: dict[int, int]  # elements in a tile, for the axes that have more than one


def tile(loop: Loop, machine: Machine) -> Tiling:
    loop = _merged(loop)
    wide = any(step.dtype == "d" for step in loop.code)
    most = machine.vector_bytes // (8 if wide else 4)
    vector = min(reversed(range(len(loop.shape))), key=lambda axis: _price(loop, axis, most))
    length = loop.shape[vector]
    lanes = min(most, 1 << (length - 1).bit_length()) if _safe(loop, vector) else 1
    kept = [i for i, reduced in enumerate(loop.reduced) if not reduced and i != vector]
    inner = [i for i, reduced in enumerate(loop.reduced) if reduced and i != vector]
    if loop.reduced[vector]:
        return Tiling(loop, [*kept, *inner, vector], vector, lanes, {vector: lanes})
    vectors = -(-length // lanes)
    if not loop.is_product:
        columns = _even_part(vectors, 4 if inner and loop.split < 8 else 1)
        return Tiling(loop, [*kept, vector, *inner], vector, lanes, {vector: lanes * columns})

    # A product keeps rows by columns of sums in registers. Each turn of the inner loop then loads
    # one vector of B for each column and one number of A for each row, and multiplies every pair.
    a, b = sorted(loop.operands[:2], key=lambda x: x.strides[vector] != 0)
    row_axes = [i for i in kept if not b.strides[i]] if not a.strides[vector] else []
    sums = machine.registers * 3 // 4
    rows_there = max([loop.shape[i] for i in row_axes], default=1)
    columns = _even_part(vectors, max(machine.registers // 8, min(8, sums // rows_there)))
    steps = {vector: lanes * columns}
    if not row_axes:
        return Tiling(loop, [*kept, vector, *inner], vector, lanes, steps)
    most_rows = min(12, sums // columns)
    row = max(reversed(row_axes), key=lambda i: min(loop.shape[i], most_rows * 2 // 3))
    steps[row] = _even_part(loop.shape[row], most_rows)

    def size(strides: tuple[int, ...]) -> int:
        own = [n for i, n in enumerate(loop.shape) if strides[i] and i not in both]
        return math.prod(own) * np.dtype(a.dtype).itemsize

    both = [i for i in kept if a.strides[i] and b.strides[i]]
    rows = [i for i in row_axes if i != row] + [row]
    across = [i for i in kept if i not in both + rows] + [vector]
    # All rows pass by one panel of B while it is in the cache, unless all of B stays there anyway.
    stays = size(b.strides) <= (SECOND_CACHE if size(a.strides) > SECOND_CACHE else FIRST_CACHE)
    order = both + (rows + across if stays else across + rows) + inner
    return Tiling(loop, order, vector, lanes, steps)


def _even_part(total: int, most: int) -> int:
    """A step of at most `most` that divides `total`, or at least leaves no tiny remainder."""
    divisors = [n for n in range(most, (2 * most - 1) // 3, -1) if total % n == 0]
    return divisors[0] if divisors else -(-total // -(-total // most))


def _merged(loop: Loop) -> Loop:
    """The same loop, with neighbouring axes joined wherever every operand runs straight on."""
    groups: list[list[int]] = []
    for axis in sorted(range(len(loop.shape)), key=loop.reduced.__getitem__):
        if loop.shape[axis] == 1:
            continue
        before = groups[-1][-1] if groups else None
        if (
            before is not None
            and loop.reduced[before] == loop.reduced[axis]
            and all(x.strides[before] == x.strides[axis] * loop.shape[axis] for x in loop.operands)
        ):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    shape = [math.prod(loop.shape[i] for i in group) for group in groups]
    reduced = [loop.reduced[group[0]] for group in groups]
    extra = [] if groups else [0]  # a single element is a loop of length 1
    operands = [
        x._replace(strides=(*[x.strides[g[-1]] for g in groups], *extra)) for x in loop.operands
    ]
    return Loop(tuple(shape or [1]), tuple(reduced or [False]), tuple(operands), loop.code)


def _safe(loop: Loop, axis: int) -> bool:
    """Whether the lanes of a vector along this axis are sure to be stored in different places."""
    targets = [loop.operands[step.detail] for step in loop.code if step.op == "store"]
    return not any(x.shift is not None and loop.operands[x.shift].strides[axis] for x in targets)


def _price(loop: Loop, axis: int, lanes: int) -> float:
    """About how long the loop takes with its vectors along this axis."""
    length = loop.shape[axis]
    lanes = min(lanes, length) if _safe(loop, axis) else 1
    results = math.prod(
        n for n, reduced in zip(loop.shape, loop.reduced, strict=True) if not reduced
    )
    share = -(-length // lanes) / length  # vectors for each element
    price, split = 0.0, loop.split
    for i, step in enumerate(loop.code):
        each = 0.5
        if step.op in ("load", "store"):
            x = loop.operands[step.detail]
            scattered = x.shift is not None and loop.operands[x.shift].strides[axis]
            each = 1.5 * lanes if scattered or x.strides[axis] not in (0, 1) else 0.5
            if loop.is_product and i < split and 0 in [y.strides[axis] for y in loop.operands[:2]]:
                each /= 4  # shared by a row or a column of the tile
        if i < split:
            price += each * math.prod(loop.shape) * share
        else:
            price += each * results * (1 if loop.reduced[axis] else share)
    return price + 2 * results * math.log2(lanes) * loop.reduced[axis]
