"""Layers that join a list of tensors into one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Op, Tensor

from .base import checks
from .base.layer import Layer
from .base.tensors import aligned, as_tensor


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
        shapes = [(None, *x.shape[1:]) for x in inputs]
        rows = "" if len({len(x) for x in inputs}) == 1 else ", with different numbers of rows"
        return ValueError(f"{self} needs {need}, but got shapes {shapes}{rows}.")


class Fold(Merge):
    """Combine element by element. An input with fewer axes gains them after its batch axis."""

    op: Op

    def call(self, inputs: list[Tensor]) -> Tensor:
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


class Add(Fold):
    """The sum of a list of tensors.

    >>> layers.Add()([np.ones((1, 2)), np.ones((1, 2))]).numpy()
    array([[2., 2.]], dtype=float32)
    """

    op = ops.add


class Subtract(Fold):
    """The first of two tensors minus the second."""

    op, arity = ops.subtract, 2


class Multiply(Fold):
    """The product of a list of tensors, leaving out each one's masked steps."""

    op = ops.multiply

    def call(self, inputs: list[Tensor], mask: Any = None) -> Tensor:
        pairs = zip(inputs, mask or [None] * len(inputs), strict=True)
        product = super().call(
            [x if m is None else ops.where(aligned(m, x), x, 1) for x, m in pairs]
        )
        real = self.compute_mask(inputs, mask)
        return product if real is None else ops.where(aligned(real, product), product, 0)


class Average(Add):
    """The mean of a list of tensors."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        return super().call(inputs) / len(inputs)


class Maximum(Fold):
    """The largest of a list of tensors, element by element."""

    op = ops.maximum


class Minimum(Fold):
    """The smallest of a list of tensors, element by element."""

    op = ops.minimum


class Concatenate(Merge):
    """Join tensors along `axis`, the only one in which their shapes may differ."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(axis, int):
            raise TypeError("Make the layer first and then call it: Concatenate(axis=-1)([a, b]).")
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

    With `normalize`, that is the cosine of their angle.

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
    def merge(inputs: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        return kind(*args, **kwargs)(inputs)

    merge.__doc__ = f"Make a {kind.__name__} layer and call it on `inputs`."
    return merge


add, subtract, multiply, average = map(_as_function, (Add, Subtract, Multiply, Average))
maximum, minimum, concatenate, dot = map(_as_function, (Maximum, Minimum, Concatenate, Dot))
