"""The discrete Fourier transform, as products with a matrix of cosines and a matrix of sines."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from minigrad.engine import Operand, Tensor

from .deferral import deferrable
from .keras import convert_to_tensor

__all__ = ["fft", "fft2"]

LONGEST = 4096  # values along one axis, whose two matrices then take 128 MB in float32


@deferrable
def fft(x: Sequence[Operand]) -> tuple[Tensor, Tensor]:
    """The Fourier transform along the last axis, from `(real, imaginary)` to the same pair.

    >>> real, imaginary = mg.ops.fft(([1.0, 1.0], [0.0, 0.0]))
    >>> real.tolist()
    [2.0, 0.0]
    """
    return _transformed(x, axes=1)


@deferrable
def fft2(x: Sequence[Operand]) -> tuple[Tensor, Tensor]:
    """The Fourier transform along the last two axes, from `(real, imaginary)` to the same pair."""
    return _transformed(x, axes=2)


def _transformed(x: Sequence[Operand], axes: int) -> tuple[Tensor, Tensor]:
    if not isinstance(x, (tuple, list)) or len(x) != 2:
        raise TypeError("A Fourier transform takes a pair of Tensors: (real, imaginary).")
    a, b = map(convert_to_tensor, x)
    if a.shape != b.shape or a.ndim < axes or a.dtype.kind != "f":
        raise ValueError(
            f"A Fourier transform needs two parts of floats, of one shape with at least {axes} "
            f"axes, but got {a.dtype} of shapes {a.shape} and {b.shape}."
        )
    for axis in range(-axes, 0):
        if (n := a.shape[axis]) > LONGEST:
            raise ValueError(f"A Fourier transform takes axes of up to {LONGEST:,}, but got {n:,}.")
        k = np.arange(n, dtype=np.int32)
        angles, turns = 2 * np.pi * k / n, np.outer(k, k) % n
        cos, sin = (Tensor(f(angles).astype(a.dtype)[turns]) for f in (np.cos, np.sin))
        if axis == -1:  # (a + ib) · (cos − i sin)
            a, b = a @ cos + b @ sin, b @ cos - a @ sin
        else:
            a, b = cos @ a + sin @ b, cos @ b - sin @ a
    return a, b
