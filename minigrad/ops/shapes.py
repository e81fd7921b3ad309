"""Ops that rearrange elements. Each rule puts the gradient back the way its input was."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minigrad.engine import Array, Axis, Operand, Tensor, operand

from .deferral import deferrable
from .logits import Rearrangement
from .strings import also_for_text

# fmt: off
__all__ = [
    "broadcast_to", "concatenate", "expand_dims", "flip", "hstack", "meshgrid", "moveaxis", "ravel",
    "repeat", "reshape", "roll", "split", "squeeze", "stack", "swapaxes", "tile", "transpose",
    "unstack", "vstack",
]
# fmt: on

Shape = int | Sequence[int]


def _broadcast(x: Array, shape: tuple[int, ...]) -> Array:
    if x.size == 1 and x.ndim <= len(shape):  # what np.broadcast_to gives, in a tenth of its time
        return np.ndarray(shape, x.dtype, np.asarray(x), 0, (0,) * len(shape))
    return np.broadcast_to(x, shape)


class MisfitError(ValueError):
    """A reshape of `has` elements, which `needs` another number; or, with a −1, any multiple."""

    has = needs = 0
    takes_multiples = False


def _reshaped(x: Array, shape: tuple[int, ...]) -> Array:
    try:
        return x.reshape(shape)
    except ValueError as error:
        misfit = MisfitError(*error.args)
        misfit.has, misfit.needs = x.size, math.prod(n for n in shape if n >= 0)
        misfit.takes_multiples = -1 in shape
        raise misfit from None


_reshape = Rearrangement("reshape", _reshaped, (lambda g, y, x, shape: reshape(g, x.shape),))
transpose_op = Rearrangement(
    "transpose",
    lambda x, axes: x.transpose(axes),
    (lambda g, y, x, axes: transpose(g, [axes.index(i) for i in range(len(axes))]),),
)
_broadcast_to = Rearrangement("broadcast_to", _broadcast, (lambda g, y, x, shape: g,))
stack_op = Rearrangement(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    (lambda g, y, parts, i, axis: g[along(axis, i)],),
    variadic=True,
)
_concatenate = Rearrangement(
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


@deferrable
def reshape(x: Operand, shape: Shape) -> Tensor:
    """The same elements in another shape. One size may be −1, which stands for the rest."""
    out = _reshape(x := operand(x), shape=_sizes(shape))
    if isinstance(x, Tensor) and x.layout is not None and out.op is None:
        out.layout = x  # the graph does not reach back into data, but pictures look for its windows
    return out


@deferrable
def ravel(x: Operand) -> Tensor:
    """All the elements along one axis, row after row."""
    return reshape(x, -1)


@deferrable
@also_for_text
def expand_dims(x: Operand, axis: int | Sequence[int]) -> Tensor:
    """`x` with a new axis of size 1 at each position in `axis`."""
    x, axes = operand(x), _sizes(axis)
    shape = list(x.shape)
    for i in sorted(normalize_axis_tuple(axes, x.ndim + len(axes))):
        shape.insert(i, 1)
    return reshape(x, shape)


@deferrable
@also_for_text
def squeeze(x: Operand, axis: Axis = None) -> Tensor:
    """`x` without its axes of size 1, or without just those in `axis`."""
    x = operand(x)
    return reshape(
        x, np.broadcast_to(0, x.shape).squeeze(None if axis is None else _sizes(axis)).shape
    )


@deferrable
def transpose(x: Operand, axes: Sequence[int] | None = None) -> Tensor:
    """`x` with its axes in the order of `axes`, or else reversed."""
    x = operand(x)
    order = range(x.ndim)[::-1] if axes is None else normalize_axis_tuple(tuple(axes), x.ndim)
    return transpose_op(x, axes=tuple(order))


@deferrable
def swapaxes(x: Operand, axis1: int, axis2: int) -> Tensor:
    """`x` with two of its axes exchanged."""
    x = operand(x)
    axes = list(range(x.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return transpose_op(x, axes=tuple(axes))


@deferrable
def moveaxis(x: Operand, source: Shape, destination: Shape) -> Tensor:
    """`x` with the axes in `source` moved to `destination`; the others keep their order."""
    x = operand(x)
    moved, places = (normalize_axis_tuple(_sizes(a), x.ndim) for a in (source, destination))
    axes = [i for i in range(x.ndim) if i not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        axes.insert(place, axis)
    return transpose(x, axes)


@deferrable
def broadcast_to(x: Operand, shape: Shape) -> Tensor:
    """`x` repeated to fill `shape`, along its axes of size 1 and along new ones in front."""
    x, shape = operand(x), _sizes(shape)
    return x if x.shape == shape else _broadcast_to(x, shape=shape)


@deferrable
def stack(arrays: Sequence[Operand], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = [operand(x) for x in arrays]
    return stack_op(*parts, axis=normalize_axis_index(axis, parts[0].ndim + 1) if parts else 0)


@deferrable
def concatenate(arrays: Sequence[Operand], axis: int | None = 0) -> Tensor:
    """Join tensors along an axis that they have."""
    parts = [ravel(x) if axis is None else operand(x) for x in arrays]
    axis = normalize_axis_index(axis or 0, parts[0].ndim) if parts else 0
    edges = itertools.accumulate((x.shape[axis] for x in parts if x.ndim > axis), initial=0)
    return _concatenate(*parts, axis=axis, edges=tuple(edges))


@deferrable
def hstack(arrays: Sequence[Operand]) -> Tensor:
    """Join side by side: along axis 1, or end to end for vectors."""
    parts = [x if x.ndim else ravel(x) for x in map(operand, arrays)]
    return concatenate(parts, int(parts[0].ndim > 1))


@deferrable
def vstack(arrays: Sequence[Operand]) -> Tensor:
    """Join one below the other, along axis 0. A vector counts as one row."""
    return concatenate([x if x.ndim > 1 else reshape(x, (1, -1)) for x in map(operand, arrays)])


@deferrable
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


@deferrable
def unstack(x: Operand, num: int | None = None, axis: int = 0) -> list[Tensor]:
    """The slices of `x` along `axis`, as a list. `num`, if given, must be their number."""
    x = operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    if num not in (None, x.shape[axis]):
        raise ValueError(
            f"unstack got {num=}, but axis {axis} of {x.shape}. Did you mean axis={num}?"
        )
    return [x[along(axis, i)] for i in range(x.shape[axis])]


@deferrable
def flip(m: Operand, axis: Axis = None) -> Tensor:
    """Reverse the order along `axis`, or along all axes."""
    x = operand(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))]


@deferrable
def roll(x: Operand, shift: Shape, axis: Axis = None) -> Tensor:
    """Move the elements `shift` places along `axis`. Those that drop off come back at the start."""
    x = operand(x)
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), x.shape)
    for places, i in np.broadcast(_sizes(shift), _sizes(axis)):
        length = x.shape[i := normalize_axis_index(i, x.ndim)]
        x = concatenate(split(x, [-places % max(length, 1)], i)[::-1], i)
    return operand(x)


@deferrable
def meshgrid(*x: Operand, indexing: str = "xy") -> list[Tensor]:
    """Each vector, repeated to fill the grid that they span. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid has the indexings 'xy' and 'ij', but no {indexing!r}.")
    vectors = [reshape(v, (-1, *[1] * (len(x) - 1 - i))) for i, v in enumerate(x)]
    grids = [broadcast_to(v, [len(v) for v in vectors]) for v in vectors]
    return [swapaxes(grid, 0, 1) for grid in grids] if indexing == "xy" and len(x) > 1 else grids


@deferrable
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


@deferrable
def tile(x: Operand, reps: Shape) -> Tensor:
    """Repeat the whole: [a, b] twice is [a, b, a, b]."""
    x, counts = operand(x), _sizes(reps)
    shape = (1,) * (len(counts) - x.ndim) + x.shape
    pairs = list(zip((1,) * (x.ndim - len(counts)) + counts, shape, strict=True))
    spaced = reshape(x, [n for size in shape for n in (1, size)])
    copies = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(copies, [count * size for count, size in pairs])
