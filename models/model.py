"""The Model: a layer that can also be trained, summarised and saved."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

from minigrad import ops
from minigrad.common.lookup import suggestion
from minigrad.engine import tree
from minigrad.layers import (
    RNN,
    Input,
    InputLayer,
    Layer,
    Node,
    Symbolic,
    calling,
    mask_of,
    masked,
    parameters,
    shape_of,
    symbols,
)

from .summary import summary
from .training.trainer import Trainer
from .wiring import graph, matching


class Model(Trainer):
    """Wire layers from `inputs` to `outputs`, or subclass this and write `call`.

    >>> x = mg.Input((8,))
    >>> model = mg.Model(x, x + layers.Dense(8, activation="relu")(x))
    >>> model(np.ones((2, 8))).shape
    (2, 8)

    A wired model has flat lists `inputs` and `outputs`, and `nodes`: its calls in order.
    """

    unwatched = (*Trainer.unwatched, "nodes", "inputs", "outputs", "_ends")
    any_length = False  # whether data may differ in size from the Inputs
    nodes: list[Node]
    inputs: list[Symbolic]
    outputs: list[Symbolic]
    _ends: tuple[Any, Any] | None = None  # the inputs and the outputs, in the nests they came in

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if cls is Model and (args or "inputs" in kwargs or "outputs" in kwargs):
            from .functional import Functional

            return Functional.__new__(Functional)  # type: ignore[return-value]
        return super().__new__(cls, *args, **kwargs)

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        self._arguments = {k: v for k, v in self._arguments.items() if not symbols(v)}
        if inputs is not None or outputs is not None:
            self._wire(inputs, outputs)

    def _wire(self, inputs: Any, outputs: Any) -> None:
        for role, nest in (("inputs", inputs), ("outputs", outputs)):
            if not symbols(nest) or len(symbols(nest)) != len(tree.leaves(nest)):
                raise TypeError(
                    f"A model's {role} are symbolic tensors, made by Input(shape) and by calling "
                    f"layers on it, as in Dense(8)(x). It got {nest!r:.100}."
                )
        starts = graph.flatten(inputs)
        if len(set(starts)) < len(starts):
            raise ValueError(f"{self} was given the same input twice.")
        if not all(isinstance(x.node.layer, InputLayer) for x in starts):  # part of a larger model
            fresh = {x: Input(batch_shape=x.shape, dtype=x.dtype) for x in starts}
            nodes, _ = graph.find(starts, graph.flatten(outputs))
            inputs, outputs = graph.run(nodes, fresh, (inputs, outputs))
        nodes, layers = graph.find(graph.flatten(inputs), graph.flatten(outputs))
        for name, uses in Counter(layer.name for layer in layers).items():
            if uses > 1:
                raise ValueError(
                    f"{self} has {uses} layers named {name!r}. Give each its own name."
                )
        self._layers, self.nodes = layers, nodes
        self.inputs, self.outputs = graph.flatten(inputs), graph.flatten(outputs)
        self.input_names, self.output_names = _names(inputs), _names(outputs)
        self._ends = _unwrapped(inputs), _unwrapped(outputs)
        self.built, self.build_shape = True, shape_of(self._ends[0])

    def build(self, input_shape: Any) -> None:
        """Make the weights of a subclass's layers, by a trial run on this shape."""
        if type(self).build is Model.build and calling.enclosing is None:
            self.built = True
            try:
                Layer.compute_output_shape(self, input_shape)
            finally:
                self.built = False

    def convert_input(self, x: Any) -> Any:
        """Match what a wired model is given to its Inputs: by name, or else by position."""
        if self._ends is None:
            return super().convert_input(x)
        parts = matching.by_input(self, x)
        values = {
            entry: matching.conformed(self, part, entry, self.any_length)
            for entry, part in zip(self.inputs, parts, strict=True)
        }
        return tree.map(values.get, self._ends[0])

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if self._ends is None:
            raise NotImplementedError(f"{self} needs a method `call`, or inputs and outputs.")
        values = tree.leaves(inputs)
        for i, given in enumerate([] if mask is None else tree.leaves(mask)):
            if given is not None and given is not mask_of(values[i]):
                values[i] = masked(ops.identity(values[i]), mask=given)
        starts = dict(zip(tree.leaves(self._ends[0]), values, strict=True))
        return graph.run(self.nodes, starts, self._ends[1])

    @property
    def _has_call(self) -> bool:
        """A subclass such as a GAN may have only a `train_step`, which calls its parts."""
        return self.any_length or self._ends is not None or type(self).call is not Model.call

    # Its parts

    @property
    def layers(self) -> list[Layer]:
        """The layers directly inside this model."""
        return list(dict.fromkeys(tree.leaves(self.sublayers())))

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        layers = self.layers
        if (name is None) == (index is None) or not isinstance(name or "", str):
            raise ValueError("get_layer takes either a name, or a position as index=.")
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise ValueError(f"{self} has {len(layers)} layers, so none at index {index}.")
            return layers[index]
        by_name = {layer.name: layer for layer in layers}
        if name not in by_name:
            raise ValueError(f"{self} has no layer {name!r}. {suggestion(str(name), by_name)}")
        return by_name[name]

    def _wired(self, side: int) -> Any:
        return super()._wired(side) if self._ends is None else self._ends[side]

    @property
    def input_shape(self) -> Any:
        return shape_of(self.input)

    @property
    def output_shape(self) -> Any:
        return shape_of(self.output)

    def reset_states(self) -> None:
        """Make every stateful layer start its next batch afresh."""
        for layer in self.walk():
            if isinstance(layer, RNN):
                layer.reset_state()

    def summary(
        self,
        line_length: int | None = None,
        *,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
    ) -> None:
        """Print a table of the layers, with their output shapes and numbers of weights."""
        (print_fn or print)(summary(self, line_length, expand_nested, show_trainable))

    # Copies

    def get_config(self) -> dict[str, Any]:
        arguments = super().get_config().items()
        config = _Config({k: v for k, v in arguments if k not in ("inputs", "outputs")})
        config.model = self
        return config

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        if isinstance(config, _Config):  # it holds that model's own layers, so copy them
            twin: Self = config.model.remade({}, **config)
            return twin
        return cls(**config)

    def remade(self, done: dict[Layer, Any], **changes: Any) -> Self:
        handed_wiring = parameters(type(self).__init__)[:1] in (("inputs",), ("args",))
        if self._ends and handed_wiring and self not in done:
            fresh = {x: x.node.layer.remade(done).output for x in self.inputs}
            nodes = [replace(node, layer=node.layer.remade(done)) for node in self.nodes]
            changes["inputs"], changes["outputs"] = graph.run(nodes, fresh, self._ends)
        return super().remade(done, **changes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for node in self.nodes if self._ends else ():
            node.layer._first_call = node.layer._first_call or (
                node.args[0],
                _unwrapped(node.outputs),
            )

    # Files

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
        """Write the model, its weights and its optimizer's state to a `.keras` file."""
        _saving().save_model(self, filepath, overwrite=overwrite)

    def save_weights(self, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
        _saving().save_weights(self, filepath, overwrite=overwrite)

    def load_weights(self, filepath: str | os.PathLike[str], **options: Any) -> None:
        _saving().load_weights(self, filepath, **options)


class _Config(dict[str, Any]):
    """A model's arguments. Its wiring is not among them, so they remember the model."""

    model: Any


def clone_model(model: Model) -> Model:
    """The same architecture with new weights, not compiled."""
    return model.remade({})


def _saving() -> Any:
    from . import saving  # which needs Model itself

    return saving


def _names(nest: Any) -> list[str]:
    """A dict's keys, or else the names of the layers that made the tensors."""
    if isinstance(nest, dict) and len(graph.flatten(nest)) == len(nest):
        return sorted(nest)
    return [x.name for x in graph.flatten(nest)]


def _unwrapped(nest: Any) -> Any:
    return nest[0] if isinstance(nest, (list, tuple)) and len(nest) == 1 else nest
