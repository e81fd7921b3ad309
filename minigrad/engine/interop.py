"""A Tensor as Python and NumPy see it: `float(x)`, `len(x)`, `np.sin(x)`, `w.data -= step`."""

# mypy: disable-error-code="misc"
# The methods are for Tensors alone, so their `self` has that type.

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

import minigrad as mg
from minigrad import engine

from .aliases import Array, Operand
from .modes import mode

if TYPE_CHECKING:
    from .tensor import Tensor


class Interop:
    """The methods by which a Tensor behaves like a number or an array."""

    __slots__ = ()
    __array_priority__ = __pandas_priority__ = 10_000  # in `table * x`, the Tensor does the work

    def item(self: Tensor) -> Any:
        """The only element, as a Python number."""
        return self.numpy().item()

    def tolist(self: Tensor) -> Any:
        """The value, as nested lists."""
        return self.numpy().tolist()

    @property
    def data(self: Tensor) -> Any:
        """The value outside the graph. `w.data -= step` is `w.assign(w - step)`."""
        return self.detach() if mode.tape.listening else self.numpy().view(Data)

    @data.setter
    def data(self: Tensor, value: Operand) -> None:
        self.assign(value)

    def __repr__(self: Tensor) -> str:
        mode.tape.inspect()
        prefix = f"{type(self).__name__}("
        parts = [np.array2string(self._value, separator=", ", prefix=prefix)]
        if self.dtype.name not in ("float64", "int64", "bool"):
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append("requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"{prefix}{', '.join(parts)})"

    def __format__(self: Tensor, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __bool__(self: Tensor) -> bool:
        truth = bool(self._value)
        mode.tape.branch(self)
        return truth

    def __float__(self: Tensor) -> float:
        engine.derivatives.refuse_cut(self, "a Python float")
        return float(self.item())

    def __int__(self: Tensor) -> int:
        return int(self.item())

    def __index__(self: Tensor) -> int:
        return self.numpy().__index__()

    def __round__(self: Tensor, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __contains__(self: Tensor, value: Operand) -> bool:
        return bool(mg.ops.any(self == value))

    def __len__(self: Tensor) -> int:
        return len(self._value)

    def __iter__(self: Tensor) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __setitem__(self, index: Any, value: Operand) -> None:
        raise TypeError(
            "A Tensor's elements cannot be changed in place. Build a new one with where, stack or "
            "concatenate, or give a leaf a whole new value with assign."
        )

    def __iadd__(self: Tensor, other: Operand) -> Tensor:
        return engine.variable.update(self, self + other)

    def __isub__(self: Tensor, other: Operand) -> Tensor:
        return engine.variable.update(self, self - other)

    def __imul__(self: Tensor, other: Operand) -> Tensor:
        return engine.variable.update(self, self * other)

    def __itruediv__(self: Tensor, other: Operand) -> Tensor:
        return engine.variable.update(self, self / other)

    def __getstate__(self: Tensor) -> tuple[Any, ...]:
        engine.derivatives.refuse_cut(self, "a copy, which is a leaf,")
        return self._value, self.requires_grad, self.name, self._grad

    def __setstate__(self: Tensor, state: tuple[Any, ...]) -> None:
        engine.wrap(state[0], self)
        self.requires_grad, self.name, self._grad = state[1:]

    def __array__(self: Tensor, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        engine.derivatives.refuse_cut(self, "a NumPy array")
        array = np.array(self.numpy(), dtype=dtype, copy=copy)
        is_softmax = self.ndim == 1 and self.logits and self.logits.kind == "softmax"
        if is_softmax and array.dtype == float != self.dtype and abs(array.sum() - 1) < 5e-7:
            array /= array.sum()  # `np.random.choice(n, p=y)` wants a sum of 1 to all its digits
        return array

    @property
    def _keras_mask(self: Tensor) -> Tensor | None:
        """Keras' name for `mask`."""
        return self.mask

    @property
    def _data(self: Tensor) -> Array:
        """What NumPy's masked arrays ask for, in place of handing `masked * x` over to us."""
        if self.requires_grad:
            raise TypeError("A masked array would drop this Tensor's graph. Use array.filled().")
        return self.numpy()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return engine.dispatch.call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return engine.dispatch.call_function(function, args, kwargs)


class Data(np.ndarray[Any, Any]):
    """The read-only array behind `tensor.data`.

    Python runs `w.data -= step` as `w.data = w.data.__isub__(step)`. Here that makes a new array,
    which the setter then assigns.
    """

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        def plain(x: Any) -> Any:
            return np.asarray(x) if isinstance(x, Data) else x

        if (out := kwargs.get("out")) is not None:
            kwargs["out"] = tuple(map(plain, out))
        ufunc, method, *inputs = args
        return getattr(ufunc, method)(*map(plain, inputs), **kwargs)

    def _in_place(name: str) -> Any:
        def method(self: Data, other: Any) -> Any:
            prefix = "__i" if self.flags.writeable else "__"  # a copy of it is an ordinary array
            return getattr(np.ndarray, f"{prefix}{name}__")(self, np.asarray(other))

        return method

    __iadd__, __isub__, __imul__, __itruediv__ = map(_in_place, ("add", "sub", "mul", "truediv"))

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise ValueError(
                "A Tensor's data is read-only. Edit a copy and assign it: "
                "`new = w.numpy().copy(); new[0] = 1; w.assign(new)`."
            )
        super().__setitem__(index, value)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
