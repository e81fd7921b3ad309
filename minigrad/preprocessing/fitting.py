"""Bringing the images of a folder to one size.

Their own sizes differ, and a compiled program needs fixed ones. So each image is laid on a canvas
of a round size, and the program is told which of its pixels to blend.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from minigrad.engine import Array
from minigrad.ops.image import KERNELS, blended, cropped_size, middle, neighbours

SMALLEST_CANVAS = 64
LARGEST = 2**20  # pixels on a canvas. A larger image spends its time in decoding anyway.
WORTH_A_LOOK = 200  # images that NumPy resizes before the compiler is even loaded

_images = itertools.count()


def fitted(image: Any, height: int, width: int, interpolation: str, fit: str) -> Array:
    """A Pillow image as floats of this size. `fit` is "stretch", "crop" or "pad"."""
    size, old, channels = (height, width), (image.height, image.width), len(image.mode)
    if old == size:
        return np.atleast_3d(np.asarray(image, np.float32))
    program = math.prod(old) <= LARGEST and next(_images) >= WORTH_A_LOOK and _program()
    # Pillow keeps a colour pixel in four bytes, and is much quicker to hand them all over.
    pixels = image.tobytes("raw", "RGBX" if program and image.mode == "RGB" else image.mode)
    x: Any = np.frombuffer(pixels, np.uint8).reshape(*old, -1)
    if fit == "crop":
        x = middle(x, *cropped_size(*old, *size))
    inner, before = _padded(*old, *size) if fit == "pad" else (size, (0, 0))
    down, across = map(_blend, x.shape, inner, before, size, [interpolation] * 2)
    if not program:
        return np.asarray(_resized(x, channels, *down, *across))
    canvas = np.empty((_round(len(x)), _round(x.shape[1]), x.shape[2]), np.uint8)
    canvas[: len(x), : x.shape[1]] = x
    return np.asarray(program(canvas, channels, *down, *across))


def _resized(x: Any, channels: int, *how: Any) -> Any:
    """`how` is the positions and weights for the rows, and then those for the columns."""
    return blended(blended(x, 0, *how[:2])[..., :channels], 1, *how[2:])


def _round(length: int) -> int:
    return max(1 << (length - 1).bit_length(), SMALLEST_CANVAS)


def _padded(rows: int, columns: int, height: int, width: int) -> tuple[Any, Any]:
    """The size of the image within its borders, and where it starts. Keras rounds in float32."""
    old, new = np.array([[rows, columns], [height, width]], np.float32)
    inner = old / (old / new).max()
    before = np.maximum((new - inner.astype(float)) // 2, 0)
    return np.maximum(inner.astype(int), 1).tolist(), before.astype(int).tolist()


@functools.lru_cache(2048)
def _blend(old: int, new: int, before: int, whole: int, interpolation: str) -> tuple[Array, Array]:
    """Positions and weights, of one shape for all images. Those that are added have weight 0."""
    positions, weights = neighbours(old, new, interpolation, False)
    most = 2 * KERNELS[interpolation][0] if interpolation in KERNELS else 1
    widths = (0, most - len(weights)), (before, whole - before - new)
    return np.pad(positions, widths), np.pad(weights, widths).astype(np.float32)


@functools.cache
def _program() -> Any:
    """`_resized` in machine code, which gives the same bits; or None, if there can be none.

    It has one thread, since the other cores are busy decoding.
    """
    from minigrad.compiler.jit import native_if_it_pays

    return native_if_it_pays(_resized, threads=1)
