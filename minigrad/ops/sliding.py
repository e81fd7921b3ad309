"""Sliding windows, on which both convolution and pooling stand."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, Op, Operand, Tensor

from .deferral import deferrable
from .indexing import Border, pad

__all__ = ["windows"]

Sizes = tuple[int, ...]


class Sliding(NamedTuple):
    """How windows were cut. Pictures read it, since the graph does not reach back into data."""

    source: Array
    border: Border | None  # the padding that `source` has
    how: dict[str, Sizes]  # the size, strides and dilation


def _windows(
    x: Array, size: Sizes, strides: Sizes, dilation: Sizes, writeable: bool = False
) -> Array:
    spans = spans_of(size, dilation)
    axes = tuple(range(1, len(size) + 1))
    view = np.lib.stride_tricks.sliding_window_view(x, spans, axes, writeable=writeable)
    steps = [slice(None, None, n) for n in (1, *strides, 1, *dilation)]
    return np.moveaxis(view[tuple(steps)], len(size) + 1, -1)


def side_by_side(size: Sizes, strides: Sizes, dilation: Sizes) -> bool:
    """Whether each window begins where the last one ends."""
    return size == strides and set(dilation) == {1}


def _overlap_add(g: Array, shape: Sizes, size: Sizes, strides: Sizes, dilation: Sizes) -> Array:
    whole = np.zeros(shape, g.dtype)
    places = _windows(whole, size, strides, dilation, writeable=True)
    # The cells of a window that lie within one stride never meet another window's: do them at once.
    blocks = [-(-stride // gap) for stride, gap in zip(strides, dilation, strict=True)]
    for first in itertools.product(*map(range, [0] * len(size), size, blocks)):
        block = [slice(i, i + n) for i, n in zip(first, blocks, strict=True)]
        cells: Any = (..., *block, slice(None))
        if any(first):
            places[cells] += g[cells]
        else:
            places[cells] = g[cells]
    return whole


window_view = Op(
    "windows", _windows, (lambda g, y, x, **how: overlap_add(g, shape=x.shape, **how),)
)
overlap_add: Op = Op(
    "overlap_add", _overlap_add, (lambda g, y, x, shape, **how: window_view(g, **how),)
)


@deferrable
def windows(
    x: Operand, size: Sizes, strides: Sizes | None = None, dilation: Sizes | None = None
) -> Tensor:
    """Every window of `x`: `(batch, *space, channels)` to `(batch, *places, *size, channels)`.

    >>> mg.windows(mg.Tensor([[[1], [2], [3]]]), size=(2,)).numpy()[0, :, :, 0]
    array([[1, 2],
           [2, 3]])
    """
    ones = (1,) * len(size)
    how = {
        "size": tuple(size),
        "strides": tuple(strides or ones),
        "dilation": tuple(dilation or ones),
    }
    out = window_view(x, **how)
    if isinstance(x, Tensor):
        out.layout = Sliding(x._value, x.layout if isinstance(x.layout, Border) else None, how)
    return out


def sizes_of(name: str, argument: str, value: Any, axes: int = 2) -> Sizes:
    """An argument of the op `name` that has one size for all the axes, or one for each."""
    sizes = np.asarray(value)
    if sizes.shape not in ((), (axes,)) or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise ValueError(
            f"{name} needs {argument} to be a whole number from 1 up, or {axes} of them, but got "
            f"{value!r}."
        )
    return tuple(np.broadcast_to(sizes, axes).tolist())


def padding_for(
    owner: object, shape: Sizes, spans: Sizes, strides: Sizes, padding: str
) -> list[tuple[int, int]]:
    """How many values to add before and after each axis of `shape`, for windows that cover `spans`.

    "same" gives `ceil(n / stride)` windows, with any odd one at the end. "causal" pads only the
    start, so that no output sees the future.
    """
    widths = [(0, 0)]
    for n, span, stride in zip(shape[1:-1], spans, strides, strict=True):
        total = max(0, (n - 1) // stride * stride + span - n)
        choices = {"same": (total // 2, total - total // 2), "causal": (span - 1, 0)}
        widths.append(choices.get(padding, (0, 0)))
        if n + sum(widths[-1]) < span:
            raise ValueError(
                f"{owner} has windows of {spans}, which do not fit in an input of {shape[1:-1]}. "
                'Use padding="same", a smaller window, or fewer layers that shrink the input.'
            )
    return [*widths, (0, 0)]


def padded(x: Any, widths: list[tuple[int, int]], value: float = 0) -> Tensor:
    """`x` with `value` added before and after each axis, as often as `widths` says."""
    return pad(x, widths, constant_values=value) if any(map(any, widths)) else x


def spans_of(size: Sizes, dilation: Sizes) -> Sizes:
    """How far a window reaches along each axis, gaps included."""
    return tuple(d * (n - 1) + 1 for n, d in zip(size, dilation, strict=True))


def padded_windows(
    owner: object, x: Tensor, size: Sizes, strides: Sizes, dilation: Sizes, padding: str
) -> Tensor:
    """The `windows` of `x`, once it has been padded with zeros. `owner` is named in errors."""
    widths = padding_for(owner, x.shape, spans_of(size, dilation), strides, padding)
    return windows(padded(x, widths), size, strides, dilation)
