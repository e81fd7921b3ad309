"""Layers that join a list of tensors into one."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.masks import aligned
from minigrad.common.settings import setting
from minigrad.engine import Op, Tensor

from .base import checks
from .base.layer import Layer
from .base.tensors import as_tensor


class Merge(Layer):
    """The base class. A step of the result is real if it is real in any input."""

    arity: int | None = None  # how many inputs, if not just any number

    def convert_input(self, x: Any) -> Any:
        if not isinstance(x, (list, tuple)) or not x or len(x) != (self.arity or len(x)):
            raise ValueError(
                f"{self} takes a list of {self.arity or 'several'} tensors in one argument, as in "
                f"{type(self).__name__}()([a, b])."
            )
        return [as_tensor(part, self.dtype) for part in x]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None or any(m is None for m in mask):
            return None
        return functools.reduce(ops.logical_or, mask)

    def mismatch(self, inputs: Sequence[Tensor], need: str) -> ValueError:
        """The error for inputs whose shapes do not fit together."""
        shapes = [(None, *x.shape[1:]) for x in inputs]
        rows = "" if len({len(x) for x in inputs}) == 1 else ", with different numbers of rows"
        return ValueError(f"{self} needs {need}, but got shapes {shapes}{rows}.")


class Combine(Merge):
    """Combine element by element. An input with fewer axes gains them after its batch axis."""

    op: Op
    neutral: float | None = None  # a value that changes nothing, if masked steps are left out

    def call(self, inputs: list[Tensor], mask: Any = None) -> Tensor:
        if mask is None or self.neutral is None:
            return self.combine(inputs)
        pairs = zip(inputs, mask, strict=True)
        result = self.combine(
            [x if m is None else ops.where(aligned(m, x), x, self.neutral) for x, m in pairs]
        )
        real = self.compute_mask(inputs, mask)
        return result if real is None else ops.where(aligned(real, result), result, 0)

    def combine(self, inputs: list[Tensor]) -> Tensor:
        """Apply `op` to the first two inputs, then to that result and the third, and so on."""
        rank = max(x.ndim for x in inputs)
        parts = [
            ops.expand_dims(x, range(1, 1 + rank - x.ndim)) if 0 < x.ndim < rank else x
            for x in inputs
        ]
        try:
            np.broadcast_shapes(*[x.shape for x in parts])
        except ValueError:
            raise self.mismatch(inputs, "inputs of one shape (or use Concatenate)") from None
        return functools.reduce(self.op, parts)


class Add(Combine):
    """The sum of a list of tensors of one shape. It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Add()([np.ones((1, 2)), np.ones((1, 2))]).numpy()
    array([[2., 2.]], dtype=float32)
    """

    op = ops.add


class Subtract(Combine):
    """The first of two tensors minus the second, which has the same shape.

    It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Subtract()([np.array([[1, 6]]), np.array([[3, 2]])]).tolist()
    [[-2.0, 4.0]]
    """

    op, arity = ops.subtract, 2


class Multiply(Combine):
    """The product of a list of tensors of one shape, leaving out each one's masked steps.

    It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Multiply()([np.array([[1, 6]]), np.array([[3, 2]])]).tolist()
    [[3.0, 12.0]]
    """

    op, neutral = ops.multiply, 1


class Average(Combine):
    """The mean of a list of tensors of one shape.

    It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Average()([np.array([[1, 6]]), np.array([[3, 2]])]).tolist()
    [[2.0, 4.0]]
    """

    op = ops.add

    def combine(self, inputs: list[Tensor]) -> Tensor:
        return super().combine(inputs) / len(inputs)


class Maximum(Combine):
    """The largest of a list of tensors of one shape, leaving out each one's masked steps.

    It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Maximum()([np.array([[1, 6]]), np.array([[3, 2]])]).tolist()
    [[3.0, 6.0]]
    """

    op, neutral = ops.maximum, -math.inf


class Minimum(Combine):
    """The smallest of a list of tensors of one shape, leaving out each one's masked steps.

    It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Minimum()([np.array([[1, 6]]), np.array([[3, 2]])]).tolist()
    [[1.0, 2.0]]
    """

    op, neutral = ops.minimum, math.inf


def _one_axis(layer: Layer, name: str, value: Any) -> int:
    if not isinstance(value, int):
        raise TypeError("Make the layer first and then call it: Concatenate(axis=-1)([a, b]).")
    return value


class Concatenate(Merge):
    """Join a list of tensors end to end.

    Args:
        axis: The axis along which they are joined, the only one in which their shapes may differ.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Concatenate()([np.ones((8, 2)), np.ones((8, 3))]).shape
    (8, 5)
    """

    axis = setting(_one_axis)

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def call(self, inputs: list[Tensor]) -> Tensor:
        axis = checks.axis(self, self.axis, inputs[0].shape)
        if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in inputs}) > 1:
            raise self.mismatch(inputs, f"shapes that differ on axis {self.axis} only")
        return ops.concatenate(inputs, axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None:
            return None
        axis, rank = self.axis % inputs[0].ndim, max(m.ndim for m in mask if m is not None)
        if axis >= rank:
            return super().compute_mask(inputs, mask)
        pairs = zip(inputs, mask, strict=True)  # the steps themselves are joined, so masks are too
        return ops.concatenate(
            [ops.ones(x.shape[:rank], bool) if m is None else m for x, m in pairs], axis
        )


class Dot(Merge):
    """For each row, the product of two tensors summed over one axis of each.

    Args:
        axes: The axis that is summed over: one for both tensors, or a pair.
        normalize: Whether to scale the vectors to length 1 first, which gives the cosine of their
            angle.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Dot(axes=(2, 1))([np.ones((8, 2, 5)), np.ones((8, 5, 3))]).shape
    (8, 2, 3)
    """

    arity = 2

    def __init__(self, axes: Any, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes, self.normalize = axes, normalize

    def call(self, inputs: list[Tensor]) -> Tensor:
        a, b = inputs
        axes = self.axes if isinstance(self.axes, (tuple, list)) else (self.axes, self.axes)
        i, j = (checks.axis(self, axis, x.shape) for axis, x in zip(axes, inputs, strict=True))
        if 0 in (i, j) or a.shape[i] != b.shape[j] or len(a) != len(b):
            raise self.mismatch(inputs, f"axes {self.axes} to be of one size, and not the batch")
        if self.normalize:
            a, b = ops.normalize(a, i), ops.normalize(b, j)
        left = "abcdefgh"[: a.ndim]
        right = "a" + "BCDEFGH"[: j - 1] + left[i] + "BCDEFGH"[j : b.ndim - 1]
        product = ops.einsum(f"{left},{right}->{(left + right[1:]).replace(left[i], '')}", a, b)
        return product if product.ndim > 1 else product[:, None]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None


def _as_function(kind: type[Merge]) -> Callable[..., Any]:
    def merge(inputs: Sequence[Any], **kwargs: Any) -> Any:
        return kind(**kwargs)(inputs)

    merge.__name__ = merge.__qualname__ = kind.__name__.lower()
    merge.__doc__ = f"Make a layer `{kind.__name__}(**kwargs)`, and call it on a list of tensors."
    return merge


add, subtract, multiply = map(_as_function, (Add, Subtract, Multiply))
average, maximum, minimum = map(_as_function, (Average, Maximum, Minimum))


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Make a layer `Concatenate(axis, **kwargs)`, and call it on a list of tensors."""
    return Concatenate(axis, **kwargs)(inputs)


def dot(inputs: Sequence[Any], axes: Any = -1, normalize: bool = False, **kwargs: Any) -> Any:
    """Make a layer `Dot(axes, normalize, **kwargs)`, and call it on a list of two tensors."""
    return Dot(axes, normalize, **kwargs)(inputs)
