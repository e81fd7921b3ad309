"""The layer that stands for an op within a model's wiring."""

from __future__ import annotations

from typing import Any

from minigrad import activations, ops
from minigrad.common.lookup import lookup
from minigrad.common.names import name_for
from minigrad.common.settings import setting

from ..base.layer import Layer

FUNCTIONS: dict[str, Any] = {
    **{name: f for name, f in vars(ops).items() if callable(f) and name[0] != "_"},
    **{f"image.{name}": getattr(ops.image, name) for name in ops.image.__all__},
    **{f"activations.{name}": f for name, f in activations.BY_NAME.items()},
}


class Operation(Layer):
    """An op as a layer. One is made whenever an op is applied to symbolic tensors, as in `x + y`.

    Args:
        function: The op's name in `minigrad.ops`, such as "add" or "image.resize", or else
            "activations." and an activation's name.
        name: The layer's name; by default that of the op, with a number.
        **kwargs: The other options of every `Layer`: `dtype` and `trainable`.

    >>> (mg.Input((3,)) + 1).node.layer.function
    'add'
    """

    takes_nan = True
    function: str = setting(fixed=True)

    def __init__(self, function: str, name: str | None = None, **kwargs: Any) -> None:
        lookup(str(function), "op", FUNCTIONS)
        super().__init__(name=name_for(function.rpartition(".")[2], name), **kwargs)
        self.function = function

    @staticmethod
    def of(function: Any) -> Layer:
        """A new layer for one of minigrad's ops or activations."""
        names = [name for name, known in FUNCTIONS.items() if known is function]
        if not names:
            raise TypeError(f"To use {function} in a model, put it in a Lambda layer.")
        own = getattr(function, "name", None) or function.__name__  # and not an alias
        return Operation(own if own in names else names[0])

    def convert_input(self, x: Any) -> Any:
        return self.convert(x)  # a number stays a number, as in `1 - x`

    def call(self, *args: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[self.function](*args, **kwargs)
