"""Where a model's wiring starts, and the layer that stands for an op within it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import activations, ops
from minigrad.common.lookup import lookup
from minigrad.common.names import name_for

from ..base import checks
from ..base.layer import Layer
from .symbolic import Node, Symbolic


class InputLayer(Layer):
    """The start of a model. Its `output` is the symbolic tensor that `Input` returns."""

    dtypes = (*Layer.dtypes, "bool", *[f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)])

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: DTypeLike | None = None,
        batch_shape: Sequence[int | None] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=dtype, batch_size=batch_size, **kwargs)
        if shape is not None and batch_shape is None:
            batch_shape = (batch_size, *checks.shape(self, "shape", shape))
        elif shape is not None or not (batch_shape := batch_shape or self.batch_input_shape):
            raise ValueError("An Input needs either a shape, such as (784,), or a batch_shape.")
        self.batch_shape = checks.shape(self, "batch_shape", batch_shape)
        self.built, self._node = True, Node(self, (), {})
        self._node.outputs = [Symbolic(self.batch_shape, np.dtype(self.dtype), self._node)]

    def _wired(self, side: int) -> Symbolic:
        return self._node.outputs[0]

    def get_config(self) -> dict[str, Any]:
        return {"batch_shape": self.batch_shape, "dtype": self.dtype, "name": self.name}


def Input(
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    **kwargs: Any,
) -> Any:
    """A symbolic batch of samples of this `shape`, in which None is an axis of any length.

    >>> mg.Input((None, 8)).shape
    (None, None, 8)
    """
    return InputLayer(shape, batch_size, dtype, **kwargs).output


FUNCTIONS: dict[str, Any] = {
    **{name: f for name, f in vars(ops).items() if callable(f) and name[0] != "_"},
    **{f"activations.{name}": f for name, f in activations.BY_NAME.items()},
}


class Operation(Layer):
    """An op applied to symbolic tensors, as in `x + y`; `function` is its name in `ops`."""

    takes_nan = True

    def __init__(self, function: str, name: str | None = None, **kwargs: Any) -> None:
        lookup(str(function), "op", FUNCTIONS)
        super().__init__(name=name_for(function.rpartition(".")[2], name), **kwargs)
        self.function = function

    @staticmethod
    def of(function: Any) -> Layer:
        names = [name for name, known in FUNCTIONS.items() if known is function]
        if not names:
            raise TypeError(f"To use {function} in a model, put it in a Lambda layer.")
        own = getattr(function, "name", None) or function.__name__  # and not an alias
        return Operation(own if own in names else names[0])

    def convert_input(self, x: Any) -> Any:
        return self.convert(x)  # a number stays a number, as in `1 - x`

    def call(self, *args: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[self.function](*args, **kwargs)
