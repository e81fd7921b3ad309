"""Files in format 1, which minigrad 0.1.0 wrote. They differ from format 2 in these ways.

- `ops.gelu` was exact by default, and the second argument of `ops.unstack` was the axis.
- Four ops took several layers each in a functional model, which affects the order of its layers.
  `activations.linear` took one, and now takes none.
- Variables in an attribute that is `unwatched` were not saved.
- There are no names of layers or of columns, and a `.weights.h5` file has no checksum.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from minigrad import ops
from minigrad.common import parts
from minigrad.engine import Variable, tree
from minigrad.layers import Layer, Operation

from ..model import Model
from ..wiring import graph
from .order import count_ops
from .writing import Entry


def upgrade(entry: Entry) -> Entry:
    """Rewrite one dict of a `config.json` so that it means today what it meant then."""
    kind = entry.get("module"), entry.get("class_name")
    if kind == ("keras.ops", "function") and entry["config"] == "gelu":
        entry["module"] = "keras.activations"  # this gelu is still exact by default
    elif kind == ("keras.layers", "Operation") and entry["config"]["function"] == "gelu":
        entry["config"]["function"] = "activations.gelu"
    elif kind == ("keras.layers", "Operation") and entry["config"]["function"] == "unstack":
        for call in entry["inbound_nodes"]:
            if len(call["args"]) == 2:
                call["kwargs"]["axis"] = call["args"].pop()
    return entry


def unsaved_variables(model: Model) -> set[Variable]:
    """The variables that a file in format 1 may lack. They keep the values that they have."""
    found: set[Variable] = set()
    for layer in model.walk():
        for name, held in parts.held(layer, (Layer, Variable)).items():
            if name in layer.unwatched:
                for part in tree.leaves(held):
                    found.update(part.weights if isinstance(part, Layer) else [part])
    return found


def _divide_no_nan(x1: Any, x2: Any) -> Any:
    zero = ops.equal(x2, 0)
    return ops.where(zero, 0, ops.divide(x1, ops.where(zero, 1, x2)))


# These are never run on data. Only the number of ops along each path matters.
_IN_SEVERAL_LAYERS: dict[str, Callable[..., Any]] = {
    "not_equal": lambda x1, x2: ~ops.equal(x1, x2),
    "isinf": lambda x: ops.equal(abs(x), 0),
    "activations.selu": lambda x: -ops.elu(x),
    "divide_no_nan": _divide_no_nan,
}


def order_of_layers(model: Model, folder: str, paths: Iterable[str]) -> list[Layer]:
    """The layers of a functional model in the order that they had when these `paths` were saved."""
    saved_ops = count_ops(paths, folder)
    if saved_ops <= sum(isinstance(layer, Operation) for layer in model._layers):
        return model._layers

    def as_then(layer: Layer) -> Any:
        if isinstance(layer, Operation):
            return _IN_SEVERAL_LAYERS.get(layer.function, layer)
        return layer

    nodes = [replace(node, layer=as_then(node.layer)) for node in model.nodes]
    outputs = graph.run(nodes, {x: x for x in model.inputs}, model.outputs)
    places = {layer: i for i, layer in enumerate(graph.find(model.inputs, outputs)[1])}
    if saved_ops != sum(isinstance(layer, Operation) for layer in places):
        _require_no_twins(model)
    return sorted(model._layers, key=lambda layer: places.get(layer, len(places)))


def _require_no_twins(model: Model) -> None:
    """Refuse if two layers could be swapped unnoticed: alike, and neither leads to the other."""
    before: dict[Layer, set[Layer]] = {}
    for node in model.nodes:
        sources = [x.node.layer for x in graph.flatten((node.args, node.kwargs))]
        before[node.layer] = set(sources).union(*[before.get(x, ()) for x in sources])
    shapes = {x: (type(x), [w.shape for w in x.weights]) for x in before if x.weights}
    for a, b in itertools.combinations(shapes, 2):
        if shapes[a] == shapes[b] and a not in before[b] and b not in before[a]:
            raise ValueError(
                f"its model had other ops, so {a} and {b} might get each other's weights. Use the "
                "same ops as then, with ops.identity in place of activations.linear"
            )
