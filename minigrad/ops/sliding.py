"""Sliding windows, on which both convolution and pooling stand."""

from __future__ import annotations

import itertools

import numpy as np

from minigrad.engine import Array, Op, Operand, Tensor

from .deferral import deferrable
from .shapes import along

__all__ = ["windows"]

Sizes = tuple[int, ...]


def _windows(x: Array, size: Sizes, strides: Sizes, dilation: Sizes) -> Array:
    spans = tuple(d * (n - 1) + 1 for n, d in zip(size, dilation, strict=True))
    view = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(range(1, len(size) + 1)))
    steps = [slice(None, None, n) for n in (1, *strides, 1, *dilation)]
    return np.moveaxis(view[tuple(steps)], len(size) + 1, -1)


def side_by_side(size: Sizes, strides: Sizes, dilation: Sizes) -> bool:
    """Whether each window begins where the last one ends."""
    return size == strides and set(dilation) == {1}


def _overlap_add(g: Array, shape: Sizes, size: Sizes, strides: Sizes, dilation: Sizes) -> Array:
    whole = np.zeros(shape, g.dtype)
    for cell in itertools.product(*map(range, size)):
        axes = zip(cell, dilation, strides, g.shape[1:], strict=False)
        place = [slice(i * d, i * d + n * s, s) for i, d, s, n in axes]
        part = g[along(len(size) + 1, cell[0]) + cell[1:]]
        if side_by_side(size, strides, dilation):  # so there is nothing to add to
            whole[:, *place] = part
        else:
            whole[:, *place] += part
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
    return window_view(
        x, size=tuple(size), strides=tuple(strides or ones), dilation=tuple(dilation or ones)
    )
