"""Where Tensors meet NumPy: `np.sin(x)`, `array @ x` and `w.data -= step`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import ops, tree
from .tensor import Op, Tensor

_SHAPE_ONLY = {"shape", "ndim", "size", "empty_like", "full_like", "result_type"}
_RENAMED = {"a_min": "min", "a_max": "max", "newshape": "shape"}
_REDUCTIONS = {"sum", "mean", "prod", "max", "min", "amax", "amin", "var", "std", "any", "all"}


def _unlike_ours(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the call has NumPy's `dtype=` or `where=`, by name or by place."""
    if isinstance(op, Op):
        return len(args) != (len(op.rules) or len(args)) or bool(kwargs.keys() - {"out"})
    return "where" in kwargs or (
        op.__name__ in _REDUCTIONS and ("dtype" in kwargs or len(args) > 2)
    )


def dispatch(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Answer a NumPy function with the op of that name, and never cut a graph silently."""
    name = function.__name__
    tensors = [x for x in tree.leaves((args, kwargs)) if isinstance(x, Tensor)]
    in_graph = any(x.requires_grad for x in tensors)
    if kwargs.get("out") is not None:
        if in_graph:
            raise TypeError(
                f"np.{name} cannot write a Tensor into an array, because its graph would be lost. "
                "Write `a = a + x` in place of `a += x`, or use x.numpy() for the value alone."
            )
    elif callable(op := getattr(ops, name, None)) and not _unlike_ours(op, args, kwargs):
        return op(*args, **{_RENAMED.get(k, k): v for k, v in kwargs.items() if k != "out"})

    def value_of(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        return np.empty(x.shape, x.dtype) if name in _SHAPE_ONLY else x.numpy()

    result = function(*tree.map(value_of, args), **tree.map(value_of, kwargs))
    fractional = any(np.asarray(x).dtype.kind in "fc" for x in tree.leaves(result))
    if in_graph and fractional and name not in _SHAPE_ONLY:
        raise TypeError(
            f"minigrad cannot differentiate this call of NumPy's {name}. Write it with "
            "minigrad's ops, add it with minigrad.primitive, or pass x.numpy() if you need no "
            "gradient."
        )
    return result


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

    def _in_place(name: str) -> Any:  # type: ignore[misc]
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
