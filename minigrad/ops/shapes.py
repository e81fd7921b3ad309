"""Ops that rearrange elements. Each rule puts the gradient back the way its input was."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from ..tensor import Array, Axis, Op, Operand, Tensor
from .elementwise import operand

# fmt: off
__all__ = [
    "broadcast_to", "concatenate", "expand_dims", "flip", "hstack", "moveaxis", "ones_like",
    "ravel", "repeat", "reshape", "split", "squeeze", "stack", "swapaxes", "tile", "transpose",
    "unstack", "vstack", "zeros_like",
]
# fmt: on

Shape = int | Sequence[int]


def _broadcast(x: Array, shape: tuple[int, ...]) -> Array:
    if x.size == 1 and x.ndim <= len(shape):  # what np.broadcast_to gives, in a tenth of its time
        return np.ndarray(shape, x.dtype, np.asarray(x), 0, (0,) * len(shape))
    return np.broadcast_to(x, shape)


_reshape = Op(
    "reshape", lambda x, shape: x.reshape(shape), (lambda g, y, x, shape: reshape(g, x.shape),)
)
transpose_op = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    (lambda g, y, x, axes: transpose(g, [axes.index(i) for i in range(len(axes))]),),
)
_broadcast_to = Op("broadcast_to", _broadcast, (lambda g, y, x, shape: g,))
stack_op = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    (lambda g, y, parts, i, axis: g[along(axis, i)],),
    variadic=True,
)
_concatenate = Op(
    "concatenate",
    lambda *parts, axis, edges: np.concatenate(parts, axis),
    (lambda g, y, parts, i, axis, edges: g[along(axis, slice(edges[i], edges[i + 1]))],),
    variadic=True,
)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index `[:, :, index]`, with `index` in the place of `axis`."""
    return (*[slice(None)] * axis, index)


def _sizes(shape: Any) -> tuple[int, ...]:
    many = isinstance(shape, (tuple, list)) or (type(shape) is not int and np.iterable(shape))
    return tuple(map(int, shape)) if many else (int(shape),)


def reshape(x: Operand, shape: Shape) -> Tensor:
    return _reshape(operand(x), shape=_sizes(shape))


def ravel(x: Operand) -> Tensor:
    return reshape(x, -1)


def expand_dims(x: Operand, axis: int | Sequence[int]) -> Tensor:
    x, axes = operand(x), _sizes(axis)
    shape = list(x.shape)
    for i in sorted(normalize_axis_tuple(axes, x.ndim + len(axes))):
        shape.insert(i, 1)
    return reshape(x, shape)


def squeeze(x: Operand, axis: Axis = None) -> Tensor:
    x = operand(x)
    return reshape(
        x, np.broadcast_to(0, x.shape).squeeze(None if axis is None else _sizes(axis)).shape
    )


def transpose(x: Operand, axes: Sequence[int] | None = None) -> Tensor:
    x = operand(x)
    order = range(x.ndim)[::-1] if axes is None else normalize_axis_tuple(tuple(axes), x.ndim)
    return transpose_op(x, axes=tuple(order))


def swapaxes(x: Operand, axis1: int, axis2: int) -> Tensor:
    x = operand(x)
    axes = list(range(x.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return transpose_op(x, axes=tuple(axes))


def moveaxis(x: Operand, source: Shape, destination: Shape) -> Tensor:
    x = operand(x)
    moved, places = (normalize_axis_tuple(_sizes(a), x.ndim) for a in (source, destination))
    axes = [i for i in range(x.ndim) if i not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        axes.insert(place, axis)
    return transpose(x, axes)


def broadcast_to(x: Operand, shape: Shape) -> Tensor:
    x, shape = operand(x), _sizes(shape)
    return x if x.shape == shape else _broadcast_to(x, shape=shape)


def stack(arrays: Sequence[Operand], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = [operand(x) for x in arrays]
    return stack_op(*parts, axis=normalize_axis_index(axis, parts[0].ndim + 1) if parts else 0)


def concatenate(arrays: Sequence[Operand], axis: int | None = 0) -> Tensor:
    """Join tensors along an axis that they have."""
    parts = [ravel(x) if axis is None else operand(x) for x in arrays]
    axis = normalize_axis_index(axis or 0, parts[0].ndim) if parts else 0
    edges = itertools.accumulate((x.shape[axis] for x in parts if x.ndim > axis), initial=0)
    return _concatenate(*parts, axis=axis, edges=tuple(edges))


def hstack(arrays: Sequence[Operand]) -> Tensor:
    parts = [x if x.ndim else ravel(x) for x in map(operand, arrays)]
    return concatenate(parts, int(parts[0].ndim > 1))


def vstack(arrays: Sequence[Operand]) -> Tensor:
    return concatenate([x if x.ndim > 1 else reshape(x, (1, -1)) for x in map(operand, arrays)])


def split(x: Operand, indices_or_sections: Shape, axis: int = 0) -> list[Tensor]:
    """Cut into that many equal parts, or before each of those positions."""
    x = operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    length, cuts = x.shape[axis], list(_sizes(indices_or_sections))
    if not np.iterable(indices_or_sections):
        if cuts[0] < 1 or length % cuts[0]:
            raise ValueError(f"An axis of length {length} has no {cuts[0]} equal parts.")
        cuts = [length // cuts[0] * i for i in range(1, cuts[0])]
    return [x[along(axis, slice(a, b))] for a, b in itertools.pairwise([0, *cuts, length])]


def unstack(x: Operand, axis: int = 0) -> list[Tensor]:
    x = operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    return [x[along(axis, i)] for i in range(x.shape[axis])]


def flip(m: Operand, axis: Axis = None) -> Tensor:
    x = operand(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))]


def repeat(a: Operand, repeats: Shape, axis: int | None = None) -> Tensor:
    """Repeat each element: [a, b] twice is [a, a, b, b]."""
    x = ravel(a) if axis is None else operand(a)
    axis = normalize_axis_index(axis or 0, x.ndim)
    if np.iterable(repeats):
        return x[along(axis, np.repeat(np.arange(x.shape[axis]), repeats))]
    before, length, after, (n,) = (
        x.shape[:axis],
        x.shape[axis],
        x.shape[axis + 1 :],
        _sizes(repeats),
    )
    copies = broadcast_to(expand_dims(x, axis + 1), (*before, length, n, *after))
    return reshape(copies, (*before, length * n, *after))


def tile(x: Operand, reps: Shape) -> Tensor:
    """Repeat the whole: [a, b] twice is [a, b, a, b]."""
    x, counts = operand(x), _sizes(reps)
    shape = (1,) * (len(counts) - x.ndim) + x.shape
    pairs = list(zip((1,) * (x.ndim - len(counts)) + counts, shape, strict=True))
    spaced = reshape(x, [n for size in shape for n in (1, size)])
    copies = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(copies, [count * size for count, size in pairs])


def zeros_like(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    x = operand(x)
    return Tensor(np.zeros(x.shape, dtype or x.dtype))


def ones_like(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    x = operand(x)
    return Tensor(np.ones(x.shape, dtype or x.dtype))
