"""Python's operators and NumPy's methods. Each calls the op of that name: `x * y` is `multiply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from numpy.typing import DTypeLike

import minigrad as mg

from .aliases import Axis, Operand

if TYPE_CHECKING:
    from .tensor import Tensor


class Operators:
    """What a Tensor shares with the symbolic tensors that wire up a model."""

    __slots__ = ()

    # fmt: off
    def __add__(self, other: Operand) -> Tensor: return mg.ops.add(self, other)
    def __sub__(self, other: Operand) -> Tensor: return mg.ops.subtract(self, other)
    def __mul__(self, other: Operand) -> Tensor: return mg.ops.multiply(self, other)
    def __truediv__(self, other: Operand) -> Tensor: return mg.ops.divide(self, other)
    def __floordiv__(self, other: Operand) -> Tensor: return mg.ops.floor_divide(self, other)
    def __mod__(self, other: Operand) -> Tensor: return mg.ops.remainder(self, other)
    def __pow__(self, other: Operand) -> Tensor: return mg.ops.power(self, other)
    def __matmul__(self, other: Operand) -> Tensor: return mg.ops.matmul(self, other)
    def __and__(self, other: Operand) -> Tensor: return mg.ops.bitwise_and(self, other)
    def __or__(self, other: Operand) -> Tensor: return mg.ops.bitwise_or(self, other)
    def __xor__(self, other: Operand) -> Tensor: return mg.ops.bitwise_xor(self, other)
    def __radd__(self, other: Operand) -> Tensor: return mg.ops.add(other, self)
    def __rsub__(self, other: Operand) -> Tensor: return mg.ops.subtract(other, self)
    def __rmul__(self, other: Operand) -> Tensor: return mg.ops.multiply(other, self)
    def __rtruediv__(self, other: Operand) -> Tensor: return mg.ops.divide(other, self)
    def __rfloordiv__(self, other: Operand) -> Tensor: return mg.ops.floor_divide(other, self)
    def __rmod__(self, other: Operand) -> Tensor: return mg.ops.remainder(other, self)
    def __rpow__(self, other: Operand) -> Tensor: return mg.ops.power(other, self)
    def __rmatmul__(self, other: Operand) -> Tensor: return mg.ops.matmul(other, self)
    def __lt__(self, other: Operand) -> Tensor: return mg.ops.less(self, other)
    def __le__(self, other: Operand) -> Tensor: return mg.ops.less_equal(self, other)
    def __gt__(self, other: Operand) -> Tensor: return mg.ops.greater(self, other)
    def __ge__(self, other: Operand) -> Tensor: return mg.ops.greater_equal(self, other)
    def __neg__(self) -> Tensor: return mg.ops.negative(self)
    def __pos__(self) -> Self: return self
    def __abs__(self) -> Tensor: return mg.ops.abs(self)
    def __invert__(self) -> Tensor: return mg.ops.invert(self)
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def exp(self) -> Tensor: return mg.ops.exp(self)
    def log(self) -> Tensor: return mg.ops.log(self)
    def sqrt(self) -> Tensor: return mg.ops.sqrt(self)
    def abs(self) -> Tensor: return mg.ops.abs(self)
    def sin(self) -> Tensor: return mg.ops.sin(self)
    def cos(self) -> Tensor: return mg.ops.cos(self)
    def tanh(self) -> Tensor: return mg.ops.tanh(self)
    def sigmoid(self) -> Tensor: return mg.ops.sigmoid(self)
    def relu(self) -> Tensor: return mg.ops.relu(self)
    def softmax(self, axis: Axis = -1) -> Tensor: return mg.ops.softmax(self, axis)
    def log_softmax(self, axis: Axis = -1) -> Tensor: return mg.ops.log_softmax(self, axis)
    def clip(self, min: Any = None, max: Any = None) -> Tensor: return mg.ops.clip(self, min, max)
    def round(self, decimals: int = 0) -> Tensor: return mg.ops.round(self, decimals)
    def copy(self) -> Tensor: return mg.ops.identity(self)
    def dot(self, other: Operand) -> Tensor: return mg.ops.dot(self, other)
    def sum(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.sum(self, *args, **kw)
    def mean(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.mean(self, *args, **kw)
    def max(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.max(self, *args, **kw)
    def min(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.min(self, *args, **kw)
    def prod(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.prod(self, *args, **kw)
    def var(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.var(self, *args, **kw)
    def std(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.std(self, *args, **kw)
    def norm(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.norm(self, *args, **kw)
    def any(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.any(self, *args, **kw)
    def all(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.all(self, *args, **kw)
    def argmax(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.argmax(self, *args, **kw)
    def argmin(self, *args: Any, **kw: Any) -> Tensor: return mg.ops.argmin(self, *args, **kw)
    def cumsum(self, axis: int | None = None) -> Tensor: return mg.ops.cumsum(self, axis)
    def squeeze(self, axis: Axis = None) -> Tensor: return mg.ops.squeeze(self, axis)
    def swapaxes(self, i: int, j: int) -> Tensor: return mg.ops.swapaxes(self, i, j)
    def ravel(self) -> Tensor: return mg.ops.ravel(self)
    flatten = ravel
    # fmt: on

    def astype(self: Any, dtype: DTypeLike) -> Tensor:
        return self if self.dtype == dtype else mg.ops.astype(self, dtype)

    def reshape(self, *shape: Any) -> Tensor:
        return mg.ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tensor:
        return mg.ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Tensor:
        return mg.ops.transpose(self)

    def __getitem__(self, index: Any) -> Tensor:
        return mg.ops.getitem(self, index)

    def __eq__(self, other: Operand) -> Any:
        return other is not None and not isinstance(other, str) and mg.ops.equal(self, other)

    def __ne__(self, other: Operand) -> Any:
        return other is None or isinstance(other, str) or mg.ops.not_equal(self, other)

    __hash__ = object.__hash__  # `==` compares elements, but sets and dicts go by identity
