"""The ops that Keras has and NumPy lacks, or spells differently."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config
from minigrad.engine import Array, Axis, Operand, Tensor, operand

from .activations import silu
from .deferral import deferrable
from .elementwise import astype, divide, equal, maximum, not_equal, sqrt, where
from .reductions import mean, norm, var
from .shapes import expand_dims
from .strings import as_strings, holds_text

# fmt: off
__all__ = [
    "array", "cast", "convert_to_numpy", "convert_to_tensor", "count_nonzero", "divide_no_nan",
    "is_tensor", "moments", "ndim", "normalize", "one_hot", "rsqrt", "shape", "size", "swish",
    "tril", "triu",
]
# fmt: on


def shape(x: Operand) -> tuple[int, ...]:
    """The size of each axis. For a symbolic tensor, an unknown size is None."""
    return tuple(x.shape) if hasattr(x, "shape") else operand(x).shape


def ndim(x: Operand) -> int:
    """The number of axes."""
    return len(shape(x))


def size(x: Operand, axis: int | None = None) -> int:
    """The number of elements, or the size of one axis."""
    return operand(x).size if axis is None else shape(x)[axis]


def is_tensor(x: object) -> bool:
    """Whether `x` is a Tensor, and not an array or a number."""
    return isinstance(x, Tensor)


@deferrable
def convert_to_tensor(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor with its graph, if it has one. Python's floats become floatx.

    A Tensor holds no text, so strings become an array, which the text layers take.
    """
    if not isinstance(x, Tensor) and str(dtype) in ("None", "string") and holds_text(x):
        return as_strings(x)  # type: ignore[return-value]
    value = operand(x)
    if dtype is None and value.dtype.kind == "f" and not hasattr(x, "dtype"):
        dtype = config.floatx()
    return astype(value if isinstance(value, Tensor) else Tensor(value), dtype or value.dtype)


array = convert_to_tensor


@deferrable
def cast(x: Operand, dtype: DTypeLike) -> Tensor:
    """`x` as a Tensor of another type, such as "int32"."""
    return convert_to_tensor(x, dtype)


def convert_to_numpy(x: Operand) -> Array:
    """A copy of the value as a NumPy array, with no graph."""
    return np.array(x.numpy() if isinstance(x, Tensor) else x)


@deferrable
def one_hot(x: Operand, num_classes: int, axis: int = -1, dtype: DTypeLike | None = None) -> Tensor:
    """A 1 at each class's position along a new axis; all zeros for a class out of range.

    >>> mg.ops.one_hot([2, 0], 3).numpy()
    array([[0., 0., 1.],
           [1., 0., 0.]], dtype=float32)
    """
    ids = expand_dims(x, axis)
    classes = np.arange(num_classes).reshape(-1, *[1] * (ids.ndim - 1 - axis % ids.ndim))
    return cast(equal(ids, classes), dtype or config.floatx())


@deferrable
def tril(x: Operand, k: int = 0) -> Tensor:
    """The lower triangle of the last two axes: zeros above the diagonal `k`."""
    x = operand(x)
    return where(np.tri(x.shape[-2:][0], x.shape[-1], k, bool), x, x.dtype.type(0))


@deferrable
def triu(x: Operand, k: int = 0) -> Tensor:
    """The upper triangle of the last two axes: zeros below the diagonal `k`."""
    x = operand(x)
    return where(np.tri(x.shape[-2:][0], x.shape[-1], k - 1, bool), x.dtype.type(0), x)


@deferrable
def count_nonzero(x: Operand, axis: Axis = None) -> Tensor:
    """How many elements are not 0, along `axis` or in all."""
    return cast(not_equal(x, 0).sum(axis), "int32")


@deferrable
def rsqrt(x: Operand) -> Tensor:
    """1 / sqrt(x)."""
    return 1 / sqrt(operand(x))


@deferrable
def divide_no_nan(x1: Operand, x2: Operand) -> Tensor:
    """x1 / x2, and 0 where x2 is 0."""
    zero = equal(x2, 0)
    return where(zero, 0, divide(x1, where(zero, 1, x2)))


@deferrable
def moments(x: Operand, axes: Sequence[int], keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`."""
    return mean(x, tuple(axes), keepdims), var(x, tuple(axes), keepdims)


@deferrable
def normalize(x: Operand, axis: Axis = -1, order: int = 2, epsilon: float = 1e-7) -> Tensor:
    """Scale to length 1 along an axis."""
    return divide(x, maximum(norm(x, None if order == 2 else order, axis, True), epsilon))


swish = silu
