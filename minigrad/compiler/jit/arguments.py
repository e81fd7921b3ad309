"""The arguments of a compiled function: the arrays that may vary, and a key for all the rest."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import config
from minigrad.engine import Array, Tensor, Variable, mode, numbers, tree

from ..results import mount, riders


class Call:
    """The arguments of a call, parted into arrays that may vary and a key for all the rest."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.nest = args, kwargs
        self.arrays: list[Array] = []
        self.eager = False  # whether only an eager run can honour these arguments
        described = [*map(self.describe, args), self.describe(kwargs) if kwargs else None]
        self.key = (*described, *settings())

    def describe(self, x: Any) -> Any:
        if type(x) is np.ndarray and x.dtype.kind in "biuf" and x.dtype.isnative:
            self.arrays.append(x)
            return x.shape, x.dtype
        if _is_data(x):
            if not isinstance(x, Tensor):
                return self.describe(numbers(x))
            if x.inputs and mode.grad:
                self.eager = True
            self.arrays.append(value := x._value)
            kind = value.shape, value.dtype
            return (*kind, self.describe(found)) if (found := riders(x)) else kind
        if isinstance(x, dict):
            return dict, *[(key, self.describe(item)) for key, item in x.items()]
        if isinstance(x, (list, tuple)):
            return type(x), *map(self.describe, x)
        if x is None or isinstance(x, (int, float, str)):
            return type(x), repr(x)
        return id(x)  # safe while a variant, which holds on to its arguments, is there

    def on(self, function: Callable[..., Any], *tensors: Tensor) -> Any:
        """Call `function`, with `tensors` in the places of the arrays."""
        supply = iter(tensors)

        def stand_in(x: Any) -> Any:
            if not _is_data(x):
                return x
            tensor = next(supply)
            return mount(tensor, tree.map(stand_in, riders(x))) if isinstance(x, Tensor) else tensor

        args, kwargs = tree.map(stand_in, self.nest)
        return function(*args, **kwargs)

    def names(self, function: Callable[..., Any]) -> list[str]:
        """For each array, the name of the parameter that it came in."""
        args, kwargs = self.nest
        code = getattr(inspect.unwrap(function), "__code__", None)
        known = code.co_varnames[inspect.ismethod(function) : code.co_argcount] if code else ()
        named = [*zip([*known, *["x"] * len(args)], args, strict=False), *kwargs.items()]
        return [name for name, nest in named for _ in Call((nest,), {}).arrays]

    @property
    def objects(self) -> list[Any]:
        return [x for x in tree.leaves(self.nest) if not _is_data(x)]

    @property
    def has_leaves(self) -> bool:
        """Whether the caller may mean to differentiate the result by one of the arguments."""
        return any(type(x) is Tensor for x in self.objects)


def settings() -> tuple[Any, ...]:
    """What a program depends on besides its arguments."""
    return mode.grad, config.floatx(), config.chosen_threads


def _is_data(x: Any) -> bool:
    """Whether only the value of `x` matters. Weights are matched by identity, not by value."""
    if isinstance(x, Tensor):
        return x.op is not None or not (x.requires_grad or isinstance(x, Variable))
    return isinstance(x, (np.ndarray, np.generic))
