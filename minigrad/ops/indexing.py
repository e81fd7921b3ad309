"""Ops that pick elements out, and their opposites, which add elements back in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from minigrad.engine import Array, Op, Operand, Tensor, operand
from minigrad.engine.sparse import Index, Piece, assemble

from .deferral import deferrable
from .elementwise import where
from .logits import Rearrangement
from .shapes import along, ravel

# fmt: off
__all__ = [
    "argsort", "getitem", "pad", "sort", "take", "take_along_axis",
]
# fmt: on

slice_ = Rearrangement(
    "slice", lambda x, index: x[index], (lambda g, y, x, index: Piece(index, g),)
)

# Arrays of positions. They are inputs of the op, and ARRAY marks their places in the index.

ARRAY = "array"


def fill(index: Index, arrays: Sequence[Any]) -> Index:
    supply = iter(arrays)
    return tuple(next(supply) if isinstance(item, str) else item for item in index)


def _add_at(g: Array, *arrays: Array, index: Index, shape: tuple[int, ...]) -> Array:
    whole = np.zeros(shape, g.dtype)
    np.add.at(whole, fill(index, arrays), g)  # unlike +=, this counts a repeated position twice
    return whole


def _gather(x: Array, *arrays: Array, index: Index) -> Any:
    axis = len(index) - 1
    if index == along(axis, ARRAY) and x.flags.c_contiguous and arrays[0].dtype.kind == "i":
        return x.take(arrays[0], axis)  # the same result, by copying whole runs of memory
    return x[fill(index, arrays)]


gather = Rearrangement(
    "gather",
    _gather,
    (lambda g, y, inputs, i, index: add_at(g, *inputs[1:], index=index, shape=inputs[0].shape),),
    variadic=True,
)
add_at: Op = Op(
    "add_at",
    _add_at,
    (lambda g, y, inputs, i, index, shape: gather(g, *inputs[1:], index=index),),
    variadic=True,
)
_nonzero = Op("nonzero", lambda mask: np.array(np.nonzero(mask)))


@deferrable
def getitem(x: Operand, index: Any) -> Tensor:
    """`x[index]`, with NumPy's rules for slices, arrays of positions and boolean masks."""
    template: list[Any] = []
    arrays: list[Any] = []
    items = index if isinstance(index, tuple) else (index,)
    for item in items:
        if item is None or item is ... or type(item) is int:
            template.append(item)
        elif isinstance(item, slice):
            ends = (item.start, item.stop, item.step)
            template.append(slice(*[n if n is None else n.__index__() for n in ends]))
        elif isinstance(item, np.integer):
            template.append(int(item))
        else:
            positions = _positions(x, items, operand(item))
            template += [ARRAY] * len(positions)
            arrays += positions
    return gather(x, *arrays, index=tuple(template)) if arrays else slice_(x, index=tuple(template))


def _is_mask(item: Any) -> bool:
    return np.ndim(item) > 0 and operand(item).dtype == bool


def _positions(x: Tensor, items: Index, item: Tensor) -> list[Tensor]:
    if item.dtype != bool:
        return [item if item.size else item.astype(int)]
    if item.ndim == 0:
        raise IndexError("A single True or False cannot index a Tensor. Use where, or an `if`.")
    # NumPy checks that the mask has the shape of the axes it stands for.
    blanks = [np.zeros(np.shape(i), bool) if _is_mask(i) else 0 if np.ndim(i) else i for i in items]
    np.broadcast_to(0, x.shape)[tuple(0 if isinstance(i, Tensor) else i for i in blanks)]
    positions = _nonzero(item)
    bool(item.sum() == positions.shape[1])  # a trace holds only while the count is the same
    return list(positions)


@deferrable
def take(x: Operand, indices: Operand, axis: int | None = None) -> Tensor:
    """The entries at `indices` along one axis: the rows of a table, for `axis=0`."""
    x = ravel(x) if axis is None else operand(x)
    return getitem(x, along(normalize_axis_index(axis or 0, x.ndim), indices))


@deferrable
def take_along_axis(x: Operand, indices: Operand, axis: int | None = -1) -> Tensor:
    """For each row along `axis`, the entries at that row's own indices. None flattens `x` first."""
    x, indices = ravel(x) if axis is None else operand(x), operand(indices)
    if indices.ndim != x.ndim:
        raise ValueError(
            f"take_along_axis needs as many axes in the indices {indices.shape} as in x {x.shape}. "
            "Add one with indices[:, None], or pass axis=None for positions in the flattened x."
        )
    index: list[Any] = list(np.indices(x.shape, sparse=True))
    index[axis or 0] = indices
    return getitem(x, tuple(index))


_argsort = Op("argsort", lambda x, axis: np.argsort(x, axis, kind="stable"))


@deferrable
def argsort(x: Operand, axis: int = -1) -> Tensor:
    """The positions that would sort `x` along `axis`. Equal values keep their order."""
    return _argsort(x, axis=axis)


@deferrable
def sort(x: Operand, axis: int | None = -1) -> Tensor:
    """`x` in rising order along `axis`; None flattens it first."""
    if axis is None:
        x, axis = ravel(x), 0
    return take_along_axis(x, argsort(x, axis), axis)


class Border(list[list[int]]):
    """The `[before, after]` cells that `pad` added along each axis. Pictures mark them."""


@deferrable
def pad(
    array: Operand, pad_width: Any, mode: str = "constant", constant_values: float = 0
) -> Tensor:
    """Add `(before, after)` cells along each axis, as `np.pad` does."""
    x = operand(array)
    widths = np.broadcast_to(pad_width, (x.ndim, 2)).tolist()
    if any(n < 0 for pair in widths for n in pair):
        raise ValueError(f"Padding cannot be negative, but got {pad_width}.")
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        for axis, pair in enumerate(widths):
            x = take(x, np.pad(np.arange(x.shape[axis]), pair, mode), axis)  # type: ignore[call-overload]
        return x
    if mode != "constant":
        raise ValueError(f"pad has constant, edge, reflect, symmetric and wrap, but no {mode!r}.")
    if np.ndim(constant_values):
        raise ValueError(f"pad takes one number as constant_values, but got {constant_values}.")
    inside = tuple(slice(a, a + n) for (a, _), n in zip(widths, x.shape, strict=True))
    shape = tuple(a + n + b for (a, b), n in zip(widths, x.shape, strict=True))
    padded = assemble([Piece(inside, x)], shape)
    if constant_values != 0:
        sizes = [n if a or b else 1 for (a, b), n in zip(widths, x.shape, strict=True)]
        padded = where(np.pad(np.ones(sizes, bool), widths), padded, x.dtype.type(constant_values))
    if isinstance(padded, Tensor):
        padded.layout = Border(widths)
    return padded
