"""Ops on symbolic tensors, which have no values yet: the call is noted, for a model to make."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from minigrad.engine import Tensor, Variable

Function = TypeVar("Function", bound=Callable[..., Any])

# The types that arguments usually have. None of them can hold a placeholder.
_PLAIN = {Tensor, Variable, np.ndarray, int, float, bool, str, type, slice, type(None)}
_PLAIN |= {np.dtypes.Float32DType, np.dtypes.Float64DType}

# Keras' names for the arguments that have NumPy's names here.
_KERAS_NAMES = {
    "clip": {"x_min": "min", "x_max": "max"},
    "flip": {"x": "m"},
    "pad": {"x": "array"},
    "repeat": {"x": "a"},
    "reshape": {"newshape": "shape"},
    "stack": {"x": "arrays"},
    "tile": {"repeats": "reps"},
    **{name: {"xs": "arrays"} for name in ("concatenate", "hstack", "vstack")},
    **{name: {"x1": "a", "x2": "b"} for name in ("dot", "matmul", "outer", "tensordot")},
}


class Placeholder:
    """What stands for a Tensor while a model is wired; see `layers/wiring/`."""

    def defer(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Note the call, and return placeholders for its results."""
        raise NotImplementedError


def placeholder_in(arguments: Iterable[Any]) -> Placeholder | None:
    """The first placeholder among the arguments or in a list of them, if there is one."""
    for x in arguments:
        if type(x) in _PLAIN:
            continue
        if isinstance(x, Placeholder):
            return x
        if isinstance(x, (list, tuple)) and not _PLAIN.issuperset(map(type, x)):
            found = placeholder_in(x)
            if found is not None:
                return found
    return None


def deferrable(function: Function) -> Function:
    """Let a function of Tensors take symbolic tensors too, as every `Op` does."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and _PLAIN.issuperset(map(type, args)):  # the usual case, seen quickly
            return function(*args)
        if "dim" in kwargs or "keepdim" in kwargs:  # PyTorch's names
            raise TypeError(f"{wrapper.__name__} has NumPy's names for these: axis= and keepdims=.")
        for theirs, ours in _KERAS_NAMES.get(function.__name__, {}).items():
            if theirs in kwargs and ours not in kwargs:
                kwargs[ours] = kwargs.pop(theirs)
        if (placeholder := placeholder_in((*args, *kwargs.values()))) is not None:
            return placeholder.defer(wrapper, args, kwargs)
        return function(*args, **kwargs)

    return wrapper  # type: ignore[return-value]
