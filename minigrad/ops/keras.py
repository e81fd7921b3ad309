"""Keras' spellings of the ops, and the way that ops reach a model's symbolic tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .. import config, tree
from ..tensor import Array, Axis, Operand, Tensor
from .activations import silu
from .elementwise import astype, divide, equal, maximum, operand, sqrt, where
from .reductions import mean, norm, var
from .shapes import Shape, broadcast_to, expand_dims

# fmt: off
__all__ = [
    "arange", "array", "cast", "convert_to_numpy", "convert_to_tensor", "divide_no_nan", "eye",
    "full", "is_tensor", "linspace", "moments", "ndim", "normalize", "one_hot", "ones", "rsqrt",
    "shape", "size", "swish", "tril", "triu", "zeros",
]
# fmt: on

Function = TypeVar("Function", bound=Callable[..., Any])


class NoValueError(TypeError):
    """A symbolic tensor was asked for its numbers."""


def deferrable(function: Function) -> Function:
    """Let a function take symbolic tensors, which note the call for their model to make later."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except NoValueError:
            symbols = [x for x in tree.leaves((args, kwargs)) if hasattr(type(x), "defer")]
            if not symbols:
                raise
        except TypeError as error:
            if kwargs.keys() & {"dim", "keepdim"}:
                error.add_note("minigrad has NumPy's names for these: axis= and keepdims=.")
            raise
        return symbols[0].defer(wrapper, args, kwargs)

    return wrapper  # type: ignore[return-value]


def shape(x: Operand) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else operand(x).shape


def ndim(x: Operand) -> int:
    return len(shape(x))


def size(x: Operand, axis: int | None = None) -> int:
    return operand(x).size if axis is None else shape(x)[axis]


def is_tensor(x: object) -> bool:
    return isinstance(x, Tensor)


def convert_to_tensor(x: Operand, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor with its graph, if it has one. Python's floats become floatx."""
    value = operand(x)
    if dtype is None and value.dtype.kind == "f" and not hasattr(x, "dtype"):
        dtype = config.floatx()
    return astype(value if isinstance(value, Tensor) else Tensor(value), dtype or value.dtype)


array = convert_to_tensor


def cast(x: Operand, dtype: DTypeLike) -> Tensor:
    return convert_to_tensor(x, dtype)


def convert_to_numpy(x: Operand) -> Array:
    return np.array(x)


def full(shape: Shape, fill_value: Operand, dtype: DTypeLike | None = None) -> Tensor:
    return broadcast_to(convert_to_tensor(fill_value, dtype), shape)


def zeros(shape: Shape, dtype: DTypeLike | None = None) -> Tensor:
    return Tensor(np.zeros(shape, dtype or config.floatx()))


def ones(shape: Shape, dtype: DTypeLike | None = None) -> Tensor:
    return Tensor(np.ones(shape, dtype or config.floatx()))


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    return Tensor(np.eye(N, M, k, dtype or config.floatx()))


def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None
) -> Tensor:
    values = np.arange(0, start, step) if stop is None else np.arange(start, stop, step)
    return Tensor(values, dtype=dtype or (config.floatx() if values.dtype.kind == "f" else "int32"))


def linspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: DTypeLike | None = None
) -> Tensor:
    return Tensor(np.linspace(start, stop, num, endpoint), dtype=dtype or config.floatx())


def one_hot(x: Operand, num_classes: int, axis: int = -1, dtype: DTypeLike | None = None) -> Tensor:
    """A 1 at each class's position along a new axis; all zeros for a class out of range.

    >>> mg.ops.one_hot([2, 0], 3).numpy()
    array([[0., 0., 1.],
           [1., 0., 0.]], dtype=float32)
    """
    ids = expand_dims(x, axis)
    classes = np.arange(num_classes).reshape(-1, *[1] * (ids.ndim - 1 - axis % ids.ndim))
    return cast(equal(ids, classes), dtype or config.floatx())


def tril(x: Operand, k: int = 0) -> Tensor:
    x = operand(x)
    return where(np.tri(x.shape[-2:][0], x.shape[-1], k, bool), x, x.dtype.type(0))


def triu(x: Operand, k: int = 0) -> Tensor:
    x = operand(x)
    return where(np.tri(x.shape[-2:][0], x.shape[-1], k - 1, bool), x.dtype.type(0), x)


def rsqrt(x: Operand) -> Tensor:
    return 1 / sqrt(operand(x))


def divide_no_nan(x1: Operand, x2: Operand) -> Tensor:
    """x1 / x2, and 0 where x2 is 0."""
    zero = equal(x2, 0)
    return where(zero, 0, divide(x1, where(zero, 1, x2)))


def moments(x: Operand, axes: Sequence[int], keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The mean and the variance."""
    return mean(x, tuple(axes), keepdims), var(x, tuple(axes), keepdims)


def normalize(x: Operand, axis: Axis = -1, order: int = 2, epsilon: float = 1e-7) -> Tensor:
    """Scale to length 1 along an axis."""
    return divide(x, maximum(norm(x, None if order == 2 else order, axis, True), epsilon))


swish = silu
