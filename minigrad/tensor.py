"""The Tensor, which is both a value and a node of the graph, and the Op that makes new ones."""

from __future__ import annotations

import itertools
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .modes import Frame, mode

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Any  # a Tensor, an array, a number or a nested list of those
Axis: TypeAlias = int | tuple[int, ...] | list[int] | None
Rule: TypeAlias = Callable[..., Any]

NUMBER = (float, int, np.generic)
_clock = itertools.count()


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Op:
    """One differentiable operation: a NumPy function, and a rule for each of its inputs.

    A rule `(g, out, *inputs, **params)` turns `g`, the gradient at the output, into that input's
    contribution; None sends nothing back. Rules are written with ops, and an op that is given no
    Tensor is just its NumPy function. So one rule serves the plain backward pass, on arrays, as
    well as higher derivatives and the compiler, on Tensors.
    """

    name: str
    forward: Callable[..., Any]
    rules: tuple[Rule | None, ...] = ()  # none at all: the result is a constant, like `x > 0`
    elementwise: bool = False
    composite: bool = False  # `forward` is written with ops, so the compiler can look inside
    variadic: bool = False  # any number of inputs, and one rule `(g, out, inputs, i, **params)`

    def __call__(self, *inputs: Operand, **params: Any) -> Tensor:
        values = []
        any_tensor = any_array = needs_grad = False
        for x in inputs:
            if isinstance(x, Tensor):
                any_tensor = True
                needs_grad = needs_grad or x.requires_grad
                x = x._value
            elif isinstance(x, np.ndarray):
                any_array = True
            elif not isinstance(x, NUMBER):
                if hasattr(type(x), "defer"):  # a placeholder, which notes the call for later
                    return x.defer(self, inputs, params)  # type: ignore[no-any-return]
                return self(*map(lift, inputs), **params)
            values.append(x)
        if not any_tensor:
            return self.forward(*inputs, **params)  # type: ignore[no-any-return]
        if any_array:  # Tensor() copies, so editing the array later cannot change the gradient
            return self(*[Tensor(x) if isinstance(x, np.ndarray) else x for x in inputs], **params)

        tape = mode.tape
        value = tape.record(self, inputs, params) if tape else self.forward(*values, **params)
        out = wrap(value if type(value) is np.ndarray else np.asarray(value))
        if needs_grad and self.rules and mode.grad and value.dtype.kind == "f":
            out.requires_grad = True
            out.op, out.inputs, out.saved, out.params = self, inputs, values, params
        return out

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        if getattr(ops, self.name, None) is self:  # pickled like a function: by its name
            return pkgutil.resolve_name, (f"{ops.__name__}:{self.name}",)
        return object.__reduce_ex__(self, protocol)


def lift(x: Operand) -> Any:
    """Leave a Tensor or a number as it is, stack a list of Tensors, and make the rest an array."""
    if isinstance(x, (Tensor, NUMBER)):
        return x
    if isinstance(x, (list, tuple)) and _holds_tensor(x):
        return ops.stack(x)
    return numbers(x)


def _holds_tensor(items: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, Tensor) for kind in kinds):
        return True
    nested = list in kinds or tuple in kinds
    return nested and any(_holds_tensor(x) for x in items if isinstance(x, (list, tuple)))


def numbers(data: Any) -> Array:
    """`np.asarray`, refusing what is not a rectangular block of real numbers."""
    try:
        array = np.asarray(data)
        if array.dtype == object:  # as from a table whose columns differ in type
            array = np.array(array.tolist())
    except ValueError as error:
        raise ValueError(
            "The rows of this data differ in length. Pad them to one length first, for example "
            "with minigrad.utils.pad_sequences."
        ) from error
    if array.dtype.kind not in "biuf":
        example = f", such as {array.ravel()[:1].tolist()[0]!r:.40}" if array.size else ""
        raise TypeError(
            f"Expected real numbers, but got values of type {array.dtype}{example}. "
            "Turn text and other objects into numbers first."
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def wrap(value: Array, into: Tensor | None = None) -> Tensor:
    """Make a leaf around an array that nobody else will edit, without copying it."""
    node = object.__new__(Tensor) if into is None else into
    node._value = value
    node.requires_grad = node._owns_grad = False
    node.op = node.name = node.notes = node._grad = None
    node.inputs = node.saved = ()
    node.scope = mode.scope
    node.serial = next(_clock)
    return node


class Tensor:
    """An array that remembers how it was computed, so that gradients can flow back through it.

    >>> x = mg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])

    A value never changes: data is copied on the way in and is read-only on the way out.
    `assign` gives a leaf a new value, and graphs that used the old one keep it.
    """

    __slots__ = (
        *("_value", "requires_grad", "_grad", "_owns_grad"),
        *("op", "inputs", "saved", "params", "serial"),
        *("name", "scope", "notes", "__weakref__"),
    )
    _value: Array
    requires_grad: bool
    _grad: Array | None
    _owns_grad: bool
    op: Op | None  # what made this node; None for a leaf
    inputs: tuple[Any, ...]  # the Tensors and numbers that `op` was given
    saved: Sequence[Any]  # their values at that moment
    params: dict[str, Any]  # its keyword arguments, such as `axis`
    serial: int  # a node's is higher than its inputs'
    name: str | None
    scope: tuple[Frame, ...]
    notes: dict[str, Any] | None  # for the code above the engine, such as a layer's mask

    def __init__(
        self,
        data: Operand,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        data = lift(data)
        source = data if isinstance(data, Tensor) else None
        value = numbers(data) if source is None else source._value
        dtype = np.dtype(value.dtype if dtype is None else dtype)
        if requires_grad and dtype.kind != "f":
            dtype = np.dtype(float)
        if source is None:
            wrap(numbers(value.astype(dtype, order="C")), self)
        else:
            source = source.astype(dtype)
            wrap(source._value, self)
        self.requires_grad, self.name = bool(requires_grad), name
        if mode.tape:
            mode.tape.create(self, source)

    # The value

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def size(self) -> int:
        return self._value.size

    def numpy(self) -> Array:
        """The value, as a read-only array."""
        if mode.tape:
            mode.tape.escape(self)
        view = self._value.view()
        view.flags.writeable = False
        return view

    def item(self) -> Any:
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def detach(self) -> Tensor:
        """The same value, with no graph behind it."""
        return Tensor(self)

    def named(self, name: str) -> Self:
        """Label this value in pictures and explanations."""
        self.name = name
        return self

    def assign(self, value: Operand) -> Self:
        """Give a leaf a new value of the same shape."""
        if self.op is not None:
            raise ValueError(
                f"Only a leaf can be assigned to, and this tensor is the result of {self.op.name}. "
                "Use detach() to make a leaf of it."
            )
        new = Tensor(value, dtype=self.dtype)
        if new.shape != self.shape:
            raise ValueError(
                f"Cannot assign a value of shape {new.shape} to {self.name or 'a tensor'}, "
                f"which has shape {self.shape}."
            )
        if mode.tape:
            mode.tape.assign(self, new)
        self._value = new._value
        return self

    @property
    def data(self) -> Any:
        """The value outside the graph. `w.data -= step` is `w.assign(w - step)`."""
        return self.detach() if mode.tape else self.numpy().view(interop.Data)

    @data.setter
    def data(self, value: Operand) -> None:
        self.assign(value)

    # The gradient

    def backward(self, seed: Operand = None) -> None:
        """Add d(self)/d(node) to `node.grad`, for every node that this one was computed from.

        A tensor with several elements needs a `seed` of its own shape: the gradient to start from.
        """
        autograd.backward(self, seed)

    @property
    def grad(self) -> Any:
        """The sum of the gradients that have arrived here: an array of its own, or None."""
        if mode.tape:
            return mode.tape.get_grad(self)
        if self._grad is not None and not self._owns_grad:  # backward shares arrays among nodes
            self._grad, self._owns_grad = np.array(self._grad), True
        return self._grad

    @grad.setter
    def grad(self, value: Operand) -> None:
        if value is not None:
            value = ops.broadcast_to(Tensor(value, dtype=self.dtype), self.shape)
        if mode.tape:
            mode.tape.set_grad(self, value)
        else:
            self._grad, self._owns_grad = None if value is None else value._value, False

    def zero_grad(self) -> None:
        """Forget the gradient, so that the next backward pass starts afresh."""
        self.grad = None

    # Python's protocols

    def __repr__(self) -> str:
        prefix = f"{type(self).__name__}("
        parts = [np.array2string(self._value, separator=", ", prefix=prefix)]
        parts += [f"dtype={self.dtype}"] * (self.dtype.name not in ("float64", "int64", "bool"))
        parts += ["requires_grad=True"] * self.requires_grad
        parts += [f"name={self.name!r}"] * (self.name is not None)
        return f"{prefix}{', '.join(parts)})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __bool__(self) -> bool:
        truth = bool(self._value)
        if mode.tape:
            mode.tape.branch(self)
        return truth

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self.numpy().__index__()

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __contains__(self, value: Operand) -> bool:
        return bool(ops.any(self == value))

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Tensor:
        return ops.getitem(self, index)

    def __setitem__(self, index: Any, value: Operand) -> None:
        raise TypeError(
            "A Tensor's elements cannot be changed in place. Build a new one with where, stack or "
            "concatenate, or give a leaf a whole new value with assign."
        )

    def __getstate__(self) -> tuple[Any, ...]:
        return self._value, self.requires_grad, self.name, self._grad  # a copy is a leaf

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        wrap(state[0], self)
        self.requires_grad, self.name, self._grad = state[1:]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return interop.dispatch(function, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return interop.dispatch(function, args, kwargs)

    def _update(self, op: Op, other: Operand) -> Tensor:
        """`self op= other`: a weight takes the new value, anything else is replaced by it."""
        if self.op is not None or not (self.requires_grad or isinstance(self, Variable)):
            return op(self, other)
        if self.requires_grad and mode.grad:
            raise RuntimeError(
                "A leaf that requires a gradient cannot be updated while a graph is being kept. "
                "Update weights inside `with minigrad.no_grad():`, or write `y = x + ...`."
            )
        return self.assign(op(self, other))

    # Operators and methods, each the op of the same name.
    # fmt: off
    def __add__(self, other: Operand) -> Tensor: return ops.add(self, other)
    def __sub__(self, other: Operand) -> Tensor: return ops.subtract(self, other)
    def __mul__(self, other: Operand) -> Tensor: return ops.multiply(self, other)
    def __truediv__(self, other: Operand) -> Tensor: return ops.divide(self, other)
    def __floordiv__(self, other: Operand) -> Tensor: return ops.floor_divide(self, other)
    def __mod__(self, other: Operand) -> Tensor: return ops.remainder(self, other)
    def __pow__(self, other: Operand) -> Tensor: return ops.power(self, other)
    def __matmul__(self, other: Operand) -> Tensor: return ops.matmul(self, other)
    def __and__(self, other: Operand) -> Tensor: return ops.bitwise_and(self, other)
    def __or__(self, other: Operand) -> Tensor: return ops.bitwise_or(self, other)
    def __xor__(self, other: Operand) -> Tensor: return ops.bitwise_xor(self, other)
    def __radd__(self, other: Operand) -> Tensor: return ops.add(other, self)
    def __rsub__(self, other: Operand) -> Tensor: return ops.subtract(other, self)
    def __rmul__(self, other: Operand) -> Tensor: return ops.multiply(other, self)
    def __rtruediv__(self, other: Operand) -> Tensor: return ops.divide(other, self)
    def __rfloordiv__(self, other: Operand) -> Tensor: return ops.floor_divide(other, self)
    def __rmod__(self, other: Operand) -> Tensor: return ops.remainder(other, self)
    def __rpow__(self, other: Operand) -> Tensor: return ops.power(other, self)
    def __rmatmul__(self, other: Operand) -> Tensor: return ops.matmul(other, self)
    def __iadd__(self, other: Operand) -> Tensor: return self._update(ops.add, other)
    def __isub__(self, other: Operand) -> Tensor: return self._update(ops.subtract, other)
    def __imul__(self, other: Operand) -> Tensor: return self._update(ops.multiply, other)
    def __itruediv__(self, other: Operand) -> Tensor: return self._update(ops.divide, other)
    def __lt__(self, other: Operand) -> Tensor: return ops.less(self, other)
    def __le__(self, other: Operand) -> Tensor: return ops.less_equal(self, other)
    def __gt__(self, other: Operand) -> Tensor: return ops.greater(self, other)
    def __ge__(self, other: Operand) -> Tensor: return ops.greater_equal(self, other)
    def __neg__(self) -> Tensor: return ops.negative(self)
    def __pos__(self) -> Tensor: return self
    def __abs__(self) -> Tensor: return ops.abs(self)
    def __invert__(self) -> Tensor: return ops.invert(self)
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def exp(self) -> Tensor: return ops.exp(self)
    def log(self) -> Tensor: return ops.log(self)
    def sqrt(self) -> Tensor: return ops.sqrt(self)
    def abs(self) -> Tensor: return ops.abs(self)
    def sin(self) -> Tensor: return ops.sin(self)
    def cos(self) -> Tensor: return ops.cos(self)
    def tanh(self) -> Tensor: return ops.tanh(self)
    def sigmoid(self) -> Tensor: return ops.sigmoid(self)
    def relu(self) -> Tensor: return ops.relu(self)
    def softmax(self, axis: Axis = -1) -> Tensor: return ops.softmax(self, axis)
    def log_softmax(self, axis: Axis = -1) -> Tensor: return ops.log_softmax(self, axis)
    def clip(self, min: Any = None, max: Any = None) -> Tensor: return ops.clip(self, min, max)
    def round(self, decimals: int = 0) -> Tensor: return ops.round(self, decimals)
    def copy(self) -> Tensor: return ops.identity(self)
    def dot(self, other: Operand) -> Tensor: return ops.dot(self, other)
    def astype(self, dtype: DTypeLike) -> Tensor: return ops.astype(self, dtype)
    def sum(self, *args: Any, **kwargs: Any) -> Tensor: return ops.sum(self, *args, **kwargs)
    def mean(self, *args: Any, **kwargs: Any) -> Tensor: return ops.mean(self, *args, **kwargs)
    def max(self, *args: Any, **kwargs: Any) -> Tensor: return ops.max(self, *args, **kwargs)
    def min(self, *args: Any, **kwargs: Any) -> Tensor: return ops.min(self, *args, **kwargs)
    def prod(self, *args: Any, **kwargs: Any) -> Tensor: return ops.prod(self, *args, **kwargs)
    def var(self, *args: Any, **kwargs: Any) -> Tensor: return ops.var(self, *args, **kwargs)
    def std(self, *args: Any, **kwargs: Any) -> Tensor: return ops.std(self, *args, **kwargs)
    def norm(self, *args: Any, **kwargs: Any) -> Tensor: return ops.norm(self, *args, **kwargs)
    def any(self, *args: Any, **kwargs: Any) -> Tensor: return ops.any(self, *args, **kwargs)
    def all(self, *args: Any, **kwargs: Any) -> Tensor: return ops.all(self, *args, **kwargs)
    def argmax(self, *args: Any, **kwargs: Any) -> Tensor: return ops.argmax(self, *args, **kwargs)
    def argmin(self, *args: Any, **kwargs: Any) -> Tensor: return ops.argmin(self, *args, **kwargs)
    def cumsum(self, axis: int | None = None) -> Tensor: return ops.cumsum(self, axis)
    def squeeze(self, axis: Axis = None) -> Tensor: return ops.squeeze(self, axis)
    def swapaxes(self, first: int, second: int) -> Tensor: return ops.swapaxes(self, first, second)
    def ravel(self) -> Tensor: return ops.ravel(self)
    flatten = ravel
    # fmt: on

    def reshape(self, *shape: Any) -> Tensor:
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tensor:
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Tensor:
        return ops.transpose(self)

    def __eq__(self, other: Operand) -> Any:
        return other is not None and not isinstance(other, str) and ops.equal(self, other)

    def __ne__(self, other: Operand) -> Any:
        return other is None or isinstance(other, str) or ops.not_equal(self, other)

    __hash__ = object.__hash__  # `==` compares elements, but sets and dicts go by identity


class Variable(Tensor):
    """A leaf that is meant to be updated: a weight or, with `trainable=False`, other state.

    >>> w = mg.Variable([1.0, 2.0])
    >>> w.assign_sub([0.5, 0.5]).numpy()
    array([0.5, 1.5])
    """

    __slots__ = ("constraint", "regularizer")

    def __init__(
        self,
        value: Operand,
        trainable: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(value, trainable, name, dtype)
        self.constraint: Callable[[Tensor], Tensor] | None = None  # applied after each update
        self.regularizer: Callable[[Tensor], Tensor] | None = None  # its penalty in the loss

    @property
    def trainable(self) -> bool:
        return self.requires_grad

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.requires_grad = bool(value)

    def assign_add(self, step: Operand) -> Self:
        return self.assign(self + step)

    def assign_sub(self, step: Operand) -> Self:
        return self.assign(self - step)

    def __getstate__(self) -> tuple[Any, ...]:
        return super().__getstate__(), self.constraint, self.regularizer

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state[0])
        self.constraint, self.regularizer = state[1:]


# These are built on Tensor, and its methods call them in turn.
from . import autograd, interop, ops  # noqa: E402
