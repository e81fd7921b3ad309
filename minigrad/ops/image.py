"""Resizing, cropping and padding, and patches. An image is `(..., height, width, channels)`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import config
from minigrad.engine import Array, Operand, Tensor

from .deferral import deferrable
from .elementwise import clip, rint
from .indexing import take
from .keras import convert_to_tensor
from .shapes import repeat
from .sliding import padded, padded_windows, sizes_of

__all__ = ["crop_images", "extract_patches", "pad_images", "resize"]

LARGEST_SIDE = 2**16  # pixels along one side of an image, before or after resizing


def _cubic(d: Array) -> Array:
    return np.where(d < 1, (1.5 * d - 2.5) * d**2 + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)


# For each interpolation: how far away an old pixel still counts, and its weight at the distance d.
KERNELS: dict[str, tuple[int, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, _cubic),
    "lanczos3": (3, lambda d: np.sinc(d) * np.sinc(d / 3)),
    "lanczos5": (5, lambda d: np.sinc(d) * np.sinc(d / 5)),
}
INTERPOLATIONS = ("nearest", *KERNELS)


@deferrable
def resize(
    images: Operand,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Tensor:
    """Images with another height and width. Each new pixel is a weighted mean of the old ones near.

    Args:
        images: One image, `(height, width, channels)`, or a batch. Whole numbers stay whole.
        size: The new `(height, width)`.
        interpolation: "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5".
        antialias: Whether to take the mean over a wider area when shrinking, so that no old pixel
            is skipped. "nearest" takes no mean.
        crop_to_aspect_ratio: Whether to cut off two edges first, so that nothing is stretched.
        pad_to_aspect_ratio: Whether to add two borders first, so that nothing is stretched.
        fill_mode: Only "constant" is supported.
        fill_value: The value of those borders.
        data_format: Only "channels_last" is supported, which None also means.

    >>> mg.ops.image.resize([[[0.0], [4.0]]], (1, 4)).numpy().ravel()
    array([0., 1., 3., 4.], dtype=float32)
    """
    x = _images("resize", images, data_format)
    if fill_mode != "constant":
        raise ValueError(f"resize does not support {fill_mode=}, only fill_mode='constant'.")
    crop, pad = crop_to_aspect_ratio, pad_to_aspect_ratio
    height, width = sizes_of("resize", "size", size)
    if interpolation not in INTERPOLATIONS:
        raise ValueError(f"resize has the interpolations {INTERPOLATIONS}, not {interpolation!r}.")
    if crop and pad:
        raise ValueError("resize can either crop or pad to the aspect ratio, but was told both.")

    rows, columns = x.shape[-3:-1]
    fitting_rows, fitting_columns = columns * height // width, rows * width // height
    sides = (rows, columns, height, width, *((fitting_rows, fitting_columns) if pad else ()))
    if max(sides) > LARGEST_SIDE:
        raise ValueError(
            f"resize handles at most {LARGEST_SIDE:,} pixels a side, but going from "
            f"{(rows, columns)} to {(height, width)} takes {max(sides):,}."
        )
    if crop:
        x = middle(x, *cropped_size(rows, columns, height, width))
    if pad:
        borders = [max(n, 0) // 2 for n in (fitting_rows - rows, fitting_columns - columns, 0)]
        x = padded(x, [(0, 0)] * (x.ndim - 3) + [(n, n) for n in borders], fill_value)

    # Rows are cheaper to pick than columns, so the columns are done while the rows are fewer.
    passes = [(x.ndim - 3, height), (x.ndim - 2, width)]
    y = x
    for axis, length in passes if height < x.shape[-3] else passes[::-1]:
        y = _resized_along(y, axis, length, interpolation, bool(antialias))
    if y.dtype == x.dtype:
        return y
    limits = (0, 1) if x.dtype == bool else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return clip(rint(y), *map(float, limits)).astype(x.dtype)


def middle(x: Tensor, height: int, width: int) -> Tensor:
    """The part of each image that has this size and the same centre."""
    top, left = (x.shape[-3] - height) // 2, (x.shape[-2] - width) // 2
    return x[..., top : top + height, left : left + width, :]


def cropped_size(rows: int, columns: int, height: int, width: int) -> tuple[int, int]:
    """The largest part of `(rows, columns)` that has the proportions of `(height, width)`."""
    return min(rows, columns * height // width or 1), min(columns, rows * width // height or 1)


def _resized_along(x: Tensor, axis: int, new: int, interpolation: str, antialias: bool) -> Tensor:
    if (old := x.shape[axis]) == new:
        return x
    positions, weights = neighbours(old, new, interpolation, antialias)
    if interpolation == "nearest":
        return take(x, positions[0], axis)
    weights = weights.astype(x.dtype if x.dtype.kind == "f" else config.floatx())
    return blended(x, axis, positions, weights)


def blended(x: Tensor, axis: int, positions: Operand, weights: Operand) -> Tensor:
    """New rows or columns: each is a weighted sum of the old ones at its `neighbours`."""
    if axis == x.ndim - 2:  # NumPy is slow to broadcast along a last axis as short as three colours
        weights = repeat(weights[..., None], x.shape[-1], -1)
    else:
        weights = weights[..., None, None]
    terms = (take(x, i, axis) * weight for i, weight in zip(positions, weights, strict=True))
    return sum(terms, next(terms))  # type: ignore[no-any-return]


@functools.lru_cache(32)
def neighbours(old: int, new: int, interpolation: str, antialias: bool) -> tuple[Array, Array]:
    """The old pixels that make each new one, and their weights: both `(neighbours, new)`."""
    if interpolation == "nearest":
        return (2 * np.arange(new)[None] + 1) * old // (2 * new), np.ones((1, new))
    reach, kernel = KERNELS[interpolation]
    centres = (np.arange(new) + 0.5) * old / new - 0.5  # measured in old pixels
    stretch = max(old / new, 1) if antialias else 1
    count = math.ceil(2 * reach * stretch)
    positions = np.floor(centres - reach * stretch).astype(int) + 1 + np.arange(count)[:, None]
    distances = abs(positions - centres) / stretch
    counts = (distances < reach) & (positions >= 0) & (positions < old)
    weights = np.where(counts, kernel(distances), 0)
    used = weights.any(1)
    return positions[used].clip(0, old - 1), weights[used] / weights.sum(0)


@deferrable
def extract_patches(
    images: Operand,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """Each window of the images as one vector: `(..., rows, columns, size · size · channels)`.

    Args:
        images: One image, `(height, width, channels)`, or a batch.
        size: The size of a patch: one number, or `(height, width)`.
        strides: How far apart the patches start; by default their own size.
        dilation_rate: The distance between the pixels of a patch.
        padding: "valid" for none, or "same" for `ceil(size / strides)` patches along each axis.
        data_format: Only "channels_last" is supported, which None also means.

    >>> mg.ops.image.extract_patches(np.ones((5, 8, 8, 3)), 4).shape
    (5, 2, 2, 48)
    """
    name = "extract_patches"
    x, size = _images(name, images, data_format), sizes_of(name, "size", size)
    if np.shape(strides) == (4,) and strides[0] == strides[3] == 1:  # as TensorFlow writes them
        strides = strides[1:3]
    strides = sizes_of(name, "strides", strides or size)
    dilation = sizes_of(name, "dilation_rate", dilation_rate)
    if padding.lower() not in ("valid", "same"):
        raise ValueError(f"{name} has the paddings 'valid' and 'same', but no {padding!r}.")
    batch = x if x.ndim == 4 else x[None]
    patches = padded_windows(name, batch, size, strides, dilation, padding.lower())
    return patches.reshape(*x.shape[:-3], *patches.shape[1:3], math.prod(patches.shape[3:]))


@deferrable
def crop_images(
    images: Operand,
    top_cropping: int | None = None,
    left_cropping: int | None = None,
    bottom_cropping: int | None = None,
    right_cropping: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Images without their edges. For each axis, give two of its two croppings and its new size.

    >>> mg.ops.image.crop_images(np.ones((8, 8, 3)), 1, 1, target_height=5, target_width=6).shape
    (5, 6, 3)
    """
    x = _images("crop_images", images, data_format)
    top, bottom = _edges("crop", x.shape[-3], top_cropping, bottom_cropping, target_height)
    left, right = _edges("crop", x.shape[-2], left_cropping, right_cropping, target_width)
    return x[..., top : x.shape[-3] - bottom, left : x.shape[-2] - right, :]


@deferrable
def pad_images(
    images: Operand,
    top_padding: int | None = None,
    left_padding: int | None = None,
    bottom_padding: int | None = None,
    right_padding: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Images with zeros around them. For each axis, give two of its two paddings and its new size.

    >>> mg.ops.image.pad_images(np.ones((8, 8, 3)), 1, 1, 2, 2).shape
    (11, 11, 3)
    """
    x = _images("pad_images", images, data_format)
    rows = _edges("pad", x.shape[-3], top_padding, bottom_padding, target_height)
    columns = _edges("pad", x.shape[-2], left_padding, right_padding, target_width)
    return padded(x, [*[(0, 0)] * (x.ndim - 3), rows, columns, (0, 0)])


def _edges(verb: str, length: int, before: Any, after: Any, target: Any) -> tuple[int, int]:
    """How much to "crop" or "pad" at both ends of one axis, if one of the three sizes is None."""
    given = before, after, target
    if sum(x is None for x in given) == 1:
        if target is not None:
            both = length - target if verb == "crop" else target - length
            before, after = (both - after, after) if before is None else (before, both - before)
        if min(before, after) >= 0 and (verb == "pad" or before + after <= length):
            return int(before), int(after)
    raise ValueError(
        f"{verb}_images needs two of the three sizes of each axis: before, after and the target. "
        f"They must suit its length of {length}, but are {given}."
    )


def _images(name: str, images: Operand, data_format: str | None) -> Tensor:
    if data_format not in (None, "channels_last"):
        raise ValueError(f"{name} does not support {data_format=}, only 'channels_last'.")
    x = convert_to_tensor(images)
    if x.ndim not in (3, 4) or 0 in x.shape[-3:]:
        raise ValueError(
            f"{name} takes an image (height, width, channels) or a batch of them, but got shape "
            f"{x.shape}. If the channels axis is missing, add it with x[..., None]."
        )
    return x
