"""Reading images at any positions: between their pixels, and beyond their edges."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Tensor

FILL_MODES = ("reflect", "wrap", "constant", "nearest")


def sample(
    images: Tensor,
    rows: Tensor,
    columns: Tensor,
    interpolation: str,
    fill_mode: str,
    fill_value: float,
) -> Tensor:
    """New images, in which each pixel is read from its own position in the old image.

    Args:
        images: `(batch, height, width, channels)`.
        rows: The row that each pixel is read from. It broadcasts to `(batch, height, width)`.
        columns: Likewise, its column.
        interpolation: "nearest" takes one pixel, and "bilinear" a weighted mean of four.
        fill_mode: What lies beyond the edges: one of FILL_MODES.
        fill_value: What lies there for "constant".
    """
    if fill_mode == "constant" and fill_value:
        return sample(images - fill_value, rows, columns, interpolation, fill_mode, 0) + fill_value
    batch, height, width, channels = images.shape
    pixels = images.reshape(batch * height * width, channels)
    first_rows = np.arange(batch).reshape(batch, 1, 1) * height
    across = _neighbours(columns, width, interpolation, fill_mode)
    terms = []
    for row, row_weight in _neighbours(rows, height, interpolation, fill_mode):
        row_start = (first_rows + row) * width
        for column, column_weight in across:
            picked = pixels[row_start + column]
            if row_weight is not None:
                picked = picked * (row_weight * column_weight)[..., None]
            terms.append(picked)
    return sum(terms[1:], terms[0])


def _neighbours(
    position: Tensor, length: int, interpolation: str, fill_mode: str
) -> list[tuple[Tensor, Any]]:
    """The pixels next to each position along one axis, with their weights (None for all 1)."""
    if fill_mode == "reflect":  # c b a | a b c | c b a, which repeats after twice the length
        position = length - 0.5 - abs(_remainder(position + 0.5, 2 * length) - length)
    pairs: list[tuple[Tensor, Any]]
    if interpolation == "nearest":
        pairs = [(ops.floor(position + 0.5), None)]
    else:
        before = ops.floor(position)
        share = position - before
        pairs = [(before, 1 - share), (before + 1, share)]
    found = []
    for pixel, weight in pairs:
        inside = _remainder(pixel, length) if fill_mode == "wrap" else pixel
        inside = ops.clip(inside, 0, length - 1)
        if fill_mode == "constant":
            is_real = (inside == pixel).astype(position.dtype)
            weight = is_real if weight is None else weight * is_real
        found.append((inside.astype(np.int32), weight))
    return found


def _remainder(x: Tensor, period: int) -> Tensor:
    """`x % period`, from ops that are quicker and that the compiler has machine code for."""
    return x - period * ops.floor(x / period)
