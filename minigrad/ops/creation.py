"""New Tensors, which are of the type `config.floatx()` unless told otherwise."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config
from minigrad.engine import Operand, Tensor, operand

from .deferral import deferrable
from .keras import cast, convert_to_tensor
from .shapes import Shape, broadcast_to

# fmt: off
__all__ = [
    "arange", "eye", "full", "full_like", "linspace", "ones", "ones_like", "zeros", "zeros_like",
]
# fmt: on


@deferrable
def full(shape: Shape, fill_value: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor of this shape, filled with `fill_value`."""
    return broadcast_to(convert_to_tensor(fill_value, dtype), shape)


@deferrable
def full_like(x: Operand, fill_value: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """`fill_value` in the shape of `x`, and by default its type."""
    x = operand(x)
    return full(x.shape, fill_value, dtype or x.dtype)


def zeros(shape: Shape, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor of this shape, filled with 0."""
    return Tensor(np.zeros(shape, dtype or config.floatx()))


def ones(shape: Shape, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor of this shape, filled with 1."""
    return Tensor(np.ones(shape, dtype or config.floatx()))


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """An `(N, M)` matrix with 1 along the diagonal, or along the one `k` places above it."""
    return Tensor(np.eye(N, M, k, dtype or config.floatx()))


def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """From `start` up to, but not including, `stop`. Whole numbers are int32."""
    values = np.arange(0, start, step) if stop is None else np.arange(start, stop, step)
    return Tensor(values, dtype=dtype or (config.floatx() if values.dtype.kind == "f" else "int32"))


@deferrable
def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`. Tensors keep their type and graph."""
    start, stop = operand(start), operand(stop)
    if not isinstance(start, Tensor) and not isinstance(stop, Tensor):
        return Tensor(np.linspace(start, stop, num, endpoint), dtype=dtype or config.floatx())
    share = np.linspace(0, 1, num, endpoint).reshape(num, *[1] * max(start.ndim, stop.ndim))
    ends = [x.dtype for x in (start, stop) if isinstance(x, Tensor)]
    return cast(start * (1 - share) + stop * share, dtype or np.result_type(*ends, 1.0))


@deferrable
def zeros_like(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """Zeros with the shape of `x`, and by default its type."""
    x = operand(x)
    return Tensor(np.zeros(x.shape, dtype or x.dtype))


@deferrable
def ones_like(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """Ones with the shape of `x`, and by default its type."""
    x = operand(x)
    return Tensor(np.ones(x.shape, dtype or x.dtype))
