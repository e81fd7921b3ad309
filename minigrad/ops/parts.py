"""Keras' ops for reading a part of a Tensor, and for making a copy with a part replaced."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Operand, Tensor, operand

from .deferral import deferrable
from .elementwise import astype, clip, where
from .indexing import ARRAY, add_at, argsort, take, take_along_axis
from .keras import convert_to_tensor
from .shapes import along, broadcast_to, concatenate, flip

__all__ = ["scatter_update", "slice", "slice_update", "top_k"]


class Largest(NamedTuple):
    """What `top_k` returns."""

    values: Tensor
    indices: Tensor


@deferrable
def top_k(x: Operand, k: int, sorted: bool = True) -> Largest:
    """The `k` largest values along the last axis, and their positions: both `(..., k)`.

    The largest comes first, and of equal values the earliest. `sorted=False` allows any order, so
    it gives this one too.

    >>> [part.tolist() for part in mg.ops.top_k([1, 7, 3, 7], 3)]
    [[7, 7, 3], [1, 3, 2]]
    """
    x = convert_to_tensor(x)
    if not x.ndim or not 0 <= k <= x.shape[-1]:
        raise ValueError(f"top_k cannot take {k} values from the last axis of shape {x.shape}.")
    from_the_end = flip(argsort(flip(x, -1)), -1)[..., :k]
    positions = astype(x.shape[-1] - 1 - from_the_end, np.int32)
    return Largest(take_along_axis(x, positions), positions)


def _block(name: str, x: Tensor, starts: Any, sizes: Any) -> list[tuple[Any, int]]:
    """The start and the size of a block along each axis, once it is known to lie within `x`."""
    if not len(starts) == len(sizes) == x.ndim:
        raise ValueError(
            f"{name} needs a start and a size for each axis of shape {x.shape}, but got "
            f"{len(starts)} starts and {len(sizes)} sizes."
        )
    block = []
    for axis, (start, size, length) in enumerate(zip(starts, sizes, x.shape, strict=True)):
        size = int(length - start if size == -1 else size)
        if size < 0 or not 0 <= start <= length - size:
            raise ValueError(
                f"{name} got a block of size {size} that starts at {start} on axis {axis}, which "
                f"does not lie within shape {x.shape}."
            )
        block.append((start, size))
    return block


@deferrable
def slice(inputs: Operand, start_indices: Any, shape: Any) -> Tensor:
    """The block of this `shape` whose first corner is `start_indices`. A size of −1 is the rest.

    A start may be a Tensor, so compiled code can read another block at each call.

    >>> mg.ops.slice([[1, 2, 3], [4, 5, 6]], (0, 1), (2, 1)).tolist()
    [[2], [5]]
    """
    x = convert_to_tensor(inputs)
    for axis, (start, size) in enumerate(_block("slice", x, start_indices, shape)):
        if size < x.shape[axis]:
            is_known = not isinstance(start, Tensor)
            x = x[along(axis, np.s_[start : start + size] if is_known else start + np.arange(size))]
    return x


@deferrable
def slice_update(inputs: Operand, start_indices: Any, updates: Operand) -> Tensor:
    """A copy of `inputs` with the block `updates` put in, its first corner at `start_indices`.

    >>> mg.ops.slice_update([0, 0, 0, 0], (1,), [7, 8]).tolist()
    [0, 7, 8, 0]
    """
    x = convert_to_tensor(inputs)
    new, inside = convert_to_tensor(updates, x.dtype), np.array(True)
    block = _block("slice_update", x, start_indices, new.shape)
    if not new.size:
        return x
    for axis, (start, size) in enumerate(block):
        if size < x.shape[axis]:
            offsets = np.arange(x.shape[axis]) - start
            if size > 1:  # a single one is broadcast
                new = take(new, clip(offsets, 0, size - 1), axis)
            within = (offsets >= 0) & (offsets < size)
            inside = inside & within.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return where(inside, new, x)


@deferrable
def scatter_update(
    inputs: Operand, indices: Operand, updates: Operand, reduction: str | None = None
) -> Tensor:
    """A copy of `inputs` with `updates[i]` at the place `indices[i]`.

    Args:
        inputs: A Tensor of any shape.
        indices: `(n, depth)`: each row is a place, along the first `depth` axes.
        updates: `(n, *inputs.shape[depth:])`.
        reduction: None replaces, and the last update of a place wins. "add" adds them all to it.

    >>> mg.ops.scatter_update([[0, 0], [0, 0]], [[0, 1], [1, 0]], [7, 8]).tolist()
    [[0, 7], [8, 0]]
    """
    x, places = convert_to_tensor(inputs), operand(indices)
    if reduction not in (None, "add"):
        raise ValueError(f"scatter_update has the reductions None and 'add', not {reduction!r}.")
    if places.ndim != 2 or not 0 < places.shape[1] <= x.ndim or places.dtype.kind not in "iu":
        raise ValueError(
            f"scatter_update needs whole numbers of shape (n, depth) as indices into shape "
            f"{x.shape}, but got {places.dtype} of shape {places.shape}."
        )
    count, depth = places.shape
    new = broadcast_to(convert_to_tensor(updates, x.dtype), (count, *x.shape[depth:]))
    columns = [places[:, axis] for axis in range(depth)]

    def added_up(values: Any) -> Tensor:
        shape = (*x.shape[:depth], *values.shape[1:])
        return add_at(values, *columns, index=(ARRAY,) * depth, shape=shape)

    if reduction == "add" or not count:
        return x + added_up(new)
    wins = _is_last(columns, x.shape).reshape(count, *[1] * (x.ndim - depth))
    is_updated = added_up(astype(wins, np.int32)) > 0
    return where(is_updated, added_up(where(wins, new, x.dtype.type(0))), x)


def _is_last(columns: list[Tensor], shape: tuple[int, ...]) -> Any:
    """For each place, whether no later one is the same. Sorting brings equal places together."""
    flat: Any = 0
    for column, length in zip(columns, shape, strict=False):
        position = astype(column, np.int64)
        flat = flat * length + where(position < 0, position + length, position)
    order = argsort(flat)
    flat = flat[order]
    return concatenate([flat[:-1] != flat[1:], [True]])[argsort(order)]
