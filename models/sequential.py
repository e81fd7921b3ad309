"""The Sequential model: a plain stack of layers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from minigrad.layers import (
    Input,
    InputLayer,
    Layer,
    Lookup,
    Symbolic,
    Text,
    as_tensor,
    calling,
    checks,
    parameters,
)

from .functional import Functional
from .training.sources import by_column_name
from .training.text import reads_text, with_text


class Sequential(Functional):
    """A stack of layers, in which each one's output is the next one's input.

    With an Input first, the weights are made at once; without, when the model first sees data.

    Args:
        layers: A list of layers, from the first to the last.
        trainable: Whether its weights learn.
        name: The model's name in summaries, pictures and errors.
        **kwargs: The option of every layer: `dtype`.

    >>> model = mg.Sequential([mg.Input((None, 8)), layers.LSTM(32), layers.Dense(3)])
    >>> model.output_shape, model.count_params()
    ((None, 3), 5347)
    """

    mentions = (*Functional.mentions, "_chain")
    any_length = True  # each layer checks the sizes that it depends on
    _is_given_text = False  # whether the data that builds it is strings

    def __init__(
        self,
        layers: Iterable[Any] | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(layers, (Layer, Symbolic)):
            raise TypeError("Sequential takes its layers in a list: Sequential([first, second]).")
        super().__init__(name=name, trainable=trainable, **kwargs)
        self._arguments = {k: v for k, v in self._arguments.items() if v is not layers}
        self._stack: list[Layer] = []
        self._chain: list[Symbolic] = []  # the Input and each layer's output, once they are known
        for layer in layers or ():
            self._append(layer)
        self._rewire()

    def add(self, layer: Any) -> None:
        """Put a layer on top.

        >>> model = mg.Sequential([mg.Input((4,))])
        >>> model.add(layers.Dense(2))
        >>> model.output_shape
        (None, 2)
        """
        self._append(layer)
        self._rewire()

    def pop(self) -> Layer:
        """Take the top layer off, and return it."""
        if not self._stack:
            raise ValueError(f"{self} has no layers to take off.")
        layer = self._stack.pop()
        del self._chain[len(self._stack) + 1 :]
        self._rewire()
        return layer

    def _append(self, layer: Any) -> None:
        layer = layer.node.layer if isinstance(layer, Symbolic) and not layer.node.args else layer
        if isinstance(layer, type) and issubclass(layer, Layer):
            kind = layer.__name__
            raise TypeError(f"{self} got the class {kind} itself. Make a layer of it: {kind}(...).")
        if not isinstance(layer, Layer):
            raise TypeError(
                f"{self} holds layers, but got {layer!r:.80}. To use a function, wrap it in Lambda "
                "or Activation; to call layers on tensors yourself, use Model(inputs, outputs)."
            )
        if isinstance(layer, InputLayer):
            if self._stack or self._chain:
                raise ValueError(f"{self} takes one Input, before all of its layers.")
            self._chain = [layer.output]
            return
        if any(other.name == layer.name and other is not layer for other in self._stack):
            raise ValueError(
                f"{self} already has a layer named {layer.name!r}. Choose another name."
            )
        if not self._stack and not self._chain:
            if layer.batch_input_shape:
                dtype = _input_type(layer, self.dtype)
                self._chain = [Input(batch_shape=layer.batch_input_shape, dtype=dtype)]
            elif (
                isinstance(layer, Functional) and layer.is_wired and len(known := layer.inputs) == 1
            ):
                self._chain = [Input(batch_shape=known[0].shape, dtype=known[0].dtype)]
        if self._chain:
            self._chain.append(layer(self._chain[-1]))
        self._stack.append(layer)

    def _rewire(self) -> None:
        if self._chain:
            self._wire(self._chain[0], self._chain[-1])

    def build(self, input_shape: Any = None) -> None:
        """Make the weights, for inputs of a shape such as `(None, 8)`."""
        if not self._stack or input_shape is None:
            raise ValueError(f"{self} needs some layers, and an input shape with its batch axis.")
        batch, *sample = input_shape
        if calling.enclosing is not None and not any(
            getattr(x, "stateful", False) for x in self.walk()
        ):
            batch = None  # the size of the first batch says nothing about later ones
        first = self._stack[0]
        dtype = "string" if self._is_given_text else _input_type(first, first.dtype)
        chain = [Input(sample, batch, dtype)]
        for layer in self._stack:
            chain.append(layer(chain[-1]))
        self._chain = chain
        self._rewire()

    def convert_input(self, x: Any) -> Any:
        """Turn the data into one Tensor."""
        if not self._stack and not self._chain:
            raise ValueError(f"{self} has no layers. Give it a list of them, or use add().")
        if self._chain:
            return super().convert_input(x)
        if isinstance(x, (list, tuple)) and len(x) == 1 and getattr(x[0], "ndim", 0) > 1:
            x = x[0]
        x, first = with_text(self, by_column_name(self, x, "x")), self._stack[0]
        checks.one_input(self, x)
        self._is_given_text = Text.fits(x) and reads_text(self)
        if self._is_given_text:
            return x
        return as_tensor(x, first.dtype if _input_type(first, "") == "" else None)

    def _first_layer(self) -> Layer | None:
        return self._stack[0] if self._stack else None

    def _counts(self) -> tuple[int | None, int | None]:
        return super()._counts() if self.is_wired else (1, 1)

    @property
    def layers(self) -> list[Layer]:
        """The layers in order, without the Input."""
        return list(self._stack)

    def sublayers(self) -> dict[str, Any]:
        held = super().sublayers()
        held.pop("_layers", None)  # the same ones, and the InputLayer
        return held

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Self:
        if type(config) is dict and parameters(cls.__init__)[:1] not in (("layers",), ("args",)):
            config = {k: v for k, v in config.items() if k != "layers"}  # it makes them itself
        return super().from_config(config, custom_objects)

    def get_config(self) -> dict[str, Any]:
        entry = [x.node.layer for x in self._chain[:1]]
        config: dict[str, Any] = super().get_config()
        config["layers"] = [*entry, *self._stack]
        return config


def _input_type(first: Layer, usual: str) -> str:
    """The type of the Input before a first layer. A float could not hold a lookup's tokens."""
    if isinstance(first, Sequential) and first._stack:
        return _input_type(first._stack[0], usual)
    return first.input_type if isinstance(first, Lookup) else usual
