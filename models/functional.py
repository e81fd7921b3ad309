"""The functional API: a model made by calling layers on symbolic tensors."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.common.checks import count
from minigrad.engine import tree, wrap
from minigrad.layers import (
    Input,
    InputLayer,
    Layer,
    Node,
    Symbolic,
    Text,
    mask_of,
    masked,
    shape_of,
    symbols,
)

from .model import Model
from .training.data import whole
from .training.sources import DataReader, by_column_name
from .training.text import reads_text
from .wiring import graph, matching


class Functional(Model):
    """What `Model(inputs, outputs)` makes: it repeats, on data, the calls that led to `outputs`.

    Args:
        inputs: A symbolic tensor from `Input`, or a list or dict of them.
        outputs: What layers have made of the inputs: one symbolic tensor, or a list or dict.
        name: The model's name in summaries, pictures and errors.
        **kwargs: The options of every layer: `trainable` and `dtype`.

    >>> a, b = mg.Input((3,), name="a"), mg.Input((3,), name="b")
    >>> shared = layers.Dense(4)
    >>> model = mg.Model([a, b], layers.Dot(axes=1)([shared(a), shared(b)]))
    >>> model({"a": np.ones((2, 3)), "b": np.ones((2, 3))}).shape, model.count_params()
    ((2, 1), 16)
    """

    # A subclass may have objects that are not wired, or not yet. Those behave as a plain Model.

    mentions = (*Model.mentions, "_nodes", "_inputs", "_outputs", "_ends")
    any_length = False  # whether data may differ in size from the Inputs
    _ends: tuple[Any, Any]  # the inputs and the outputs, in the nests they came in

    @property
    def nodes(self) -> list[Node]:
        """The calls of its layers, in the order in which they are made."""
        return self._nodes

    @property
    def inputs(self) -> list[Symbolic]:
        """The symbolic inputs, as a flat list."""
        return self._inputs

    @property
    def outputs(self) -> list[Symbolic]:
        """The symbolic outputs, as a flat list."""
        return self._outputs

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
        self._layers, self._nodes = layers, nodes
        self._inputs, self._outputs = graph.flatten(inputs), graph.flatten(outputs)
        self.input_names, self.output_names = _names(inputs), _names(outputs)
        self._ends = _unwrapped(inputs), _unwrapped(outputs)
        self.build_shape = shape_of(self._ends[0])
        self.built = True

    def convert_input(self, x: Any) -> Any:
        """Match the data to the model's Inputs: by name, or else by position."""
        if not self.is_wired:
            return super().convert_input(x)
        x = Text.of(x) if type(x) is dict and Text.fits(x) else by_column_name(self, x, "x")
        parts = zip(self._inputs, matching.by_input(self, x), strict=True)
        values = {entry: self._conformed(part, entry) for entry, part in parts}
        return tree.map(values.get, self._ends[0])

    def _conformed(self, data: Any, entry: Symbolic) -> Any:
        if entry.dtype.kind != "U":
            return matching.conformed(self, data, entry, self.any_length)
        if not isinstance(text := Text.of(data), Text) or text.strings is None:
            return text
        # Strings follow the same rules of shape as numbers do.
        stand_in = wrap(np.broadcast_to(0, text.shape))
        return text.reshape(matching.conformed(self, stand_in, entry, self.any_length).shape)

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        """Make the calls that lead from the inputs to the outputs."""
        if not self.is_wired:
            return super().call(inputs)
        values = tree.leaves(inputs)
        for i, given in enumerate([] if mask is None else tree.leaves(mask)):
            if given is not None and given is not mask_of(values[i]):
                values[i] = masked(ops.identity(values[i]), mask=given)
        starts = dict(zip(tree.leaves(self._ends[0]), values, strict=True))
        return graph.run(self._nodes, starts, self._ends[1])

    def _wired(self, side: int) -> Any:
        return self._ends[side] if self.is_wired else super()._wired(side)

    def _first_layer(self) -> Layer | None:
        return self.nodes[0].layer if self.is_wired and self.nodes else None

    def _last_layers_input(self, x: Any, batch_size: int | None) -> Any:
        """What the last layer gets, for all the rows."""
        size = 256 if batch_size is None else count(self, "batch_size", batch_size)
        rows = DataReader(self, training=True).arrays((x,), size).parts[0]
        if not self.is_wired:
            return super()._last_layers_input(x, batch_size)
        last_input = self.nodes[-1].args[0]
        if reads_text(self):  # the rows are a layer's results by now, so start from the strings
            return Functional(self.inputs, last_input).predict(x, size, verbose=0)
        if last_input is self.inputs[0]:
            return by_column_name(self, x, "x") if hasattr(x, "iloc") else whole(rows)
        return Functional(self.inputs, last_input).predict(tree.map(whole, rows), size, verbose=0)

    # Copies

    def remade(self, done: dict[Layer, Any], **changes: Any) -> Self:
        """A new model of new layers. `done` keeps a layer that is used twice as one."""
        if self.is_wired and self._wiring_arguments and self not in done:
            fresh = {x: x.node.layer.remade(done).output for x in self.inputs}
            nodes = [replace(node, layer=node.layer.remade(done)) for node in self.nodes]
            changes |= zip(self._wiring_arguments, graph.run(nodes, fresh, self._ends), strict=True)
        return super().remade(done, **changes)

    def _relink(self) -> None:
        """Give copied layers their `input` and `output` again."""
        for node in self.nodes:
            ends = node.args[0], _unwrapped(node.outputs)
            node.layer._first_call = node.layer._first_call or ends


def _names(nest: Any) -> list[str]:
    """A dict's keys, or else the names of the layers that made the tensors."""
    if isinstance(nest, dict) and len(graph.flatten(nest)) == len(nest):
        return sorted(nest)
    return [x.name for x in graph.flatten(nest)]


def _unwrapped(nest: Any) -> Any:
    """The only item of a list of one; anything else as it is."""
    return nest[0] if isinstance(nest, (list, tuple)) and len(nest) == 1 else nest
