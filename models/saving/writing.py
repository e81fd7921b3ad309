"""From a model to Keras' `config.json`: nested entries of `{module, class_name, config}`."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import numpy as np

from minigrad.common import parts
from minigrad.common.ownership import is_ours
from minigrad.engine import Ambient, Tensor, Variable, tree
from minigrad.initializers import Orthogonal
from minigrad.layers import (
    InputLayer,
    Layer,
    MultiHeadAttention,
    Node,
    Operation,
    SpatialDropout1D,
    SpatialDropout2D,
    Symbolic,
    parameters,
)
from minigrad.metrics import Metric

from ..functional import Functional
from ..model import Model
from ..sequential import Sequential
from ..wiring import graph
from . import operations
from .names import name_of, saved_class

Entry = dict[str, Any]


@dataclass
class Notes:
    """What was met while a model was described."""

    custom_objects: dict[str, Any] = field(default_factory=dict)  # all that loading will ask for
    handed_parts: bool = False  # whether a user's class has a layer or weight as an argument


class _Writing(Ambient):
    notes: Notes | None = None


_writing = _Writing()


@contextmanager
def noting() -> Iterator[Notes]:
    """Take notes of all that is serialized in this block, by a user's `get_config` too."""
    with _writing.setting(notes=(notes := Notes())):
        yield notes


def serialize(x: Any, place: str = "function") -> Any:
    """Describe a layer, model, loss or the like in JSON's terms, without its weights.

    Args:
        x: An object with a `get_config`, a function, a plain value, or a list or dict of these.
        place: Where in a model it was found, for messages and for naming a lambda.

    >>> mg.saving.serialize_keras_object(mg.regularizers.L2(0.5))["config"]
    {'l2': 0.5}
    """
    match x:
        case np.generic():
            return x.item()
        case None | bool() | int() | float() | str():
            return x
        case list() | tuple() | range():
            return [serialize(item, f"{place}.{i}") for i, item in enumerate(x)]
        case dict():
            return {key: serialize(item, f"{place}.{key}") for key, item in x.items()}
        case slice():
            ends = {"start": x.start, "stop": x.stop, "step": x.step}
            return {"class_name": "__slice__", "config": serialize(ends)}
        case np.ndarray() | Tensor():
            config = {"value": x.tolist(), "dtype": x.dtype.name}
            return {"class_name": "__numpy__", "config": config}
    if x is ...:
        return {"class_name": "__ellipsis__", "config": {}}
    if isinstance(x, np.dtype) or x in (float, int, bool, *np.sctypeDict.values()):
        return "string" if np.dtype(x).kind == "U" else np.dtype(x).name
    if isinstance(x, Model):
        return _model(x)
    if hasattr(x, "get_config") and not isinstance(x, type):
        return _entry(x, type(x), x.get_config())
    if callable(x):
        return _function(x, place)
    raise TypeError(
        f"Cannot save {place}, which is {x!r:.80}. Let get_config return numbers, text, lists, "
        "dicts, arrays, functions, and objects that have a get_config of their own."
    )


serialize_keras_object = serialize


def _entry(thing: Any, cls: type, config: dict[str, Any]) -> Entry:
    module, name = name_of(cls)
    if (notes := _writing.notes) and not is_ours(cls):
        notes.custom_objects[name] = cls
        notes.handed_parts |= parts.holds((Layer, Variable), config)
    entry = {
        "module": module,
        "class_name": cls.__name__,
        "config": serialize(config, getattr(thing, "name", None) or name),
        "registered_name": None if module else name,
    }
    if module:
        _suit_keras(thing, entry["config"])
    if isinstance(thing, Layer):  # so that a layer in two places is still one when loaded
        entry["shared_object_id"] = id(thing)
    return entry


def _suit_keras(thing: Any, config: Entry) -> None:
    """Change the config of one of our classes so that every version of Keras 3 accepts it."""
    if isinstance(thing, SpatialDropout1D | SpatialDropout2D):
        config.pop("trainable", None)  # which Keras' constructors for these two do not take
    if isinstance(thing, MultiHeadAttention) and config.get("seed") is None:
        config.pop("seed", None)  # which early versions do not take
    if isinstance(thing, Metric) and config.get("dtype") == "float64":
        config["dtype"] = None  # our default, which most of Keras' back ends lack
    if (given := config.get("recurrent_initializer")) and given == serialize(Orthogonal()):
        config["recurrent_initializer"] = "orthogonal"  # its class had another name before 3.8


def _function(function: Any, place: str) -> Entry | str:
    module, name = name_of(function)
    if module == "keras.activations" and place.endswith("activation"):
        return name
    known = _writing.notes.custom_objects if _writing.notes and not module else {}
    if name == "<lambda>" or known.get(name, function) != function:
        name = place
        warnings.warn(
            f"A file holds no code, and {place} is a function without a name of its own. To load "
            f"this model, pass custom_objects={{{place!r}: the_function}}.",
            stacklevel=2,
        )
    known[name] = function
    return {"module": module, "class_name": "function", "config": name, "registered_name": name}


def _model(model: Model) -> Entry:
    cls, config = saved_class(model), model.get_config()
    own = {key: value for key, value in config.items() if key != "layers"}
    if cls is not type(model):
        config = {key: config[key] for key in config.keys() & {"name", "trainable", "layers"}}

    if {"layers", "inputs", "args"}.isdisjoint(parameters(cls.__init__)[:1]):  # type: ignore[misc]
        entry = _entry(model, cls, own if isinstance(model, Sequential) else config)
    else:  # its constructor is handed the layers, and does not make them itself
        entry = _entry(model, cls, config)
        if is_functional(model):
            entry["config"] |= _Wiring(model).config()
    if cls is Functional:
        entry |= {"module": "keras.src.models.functional", "registered_name": "Functional"}
    if cls is not type(model):
        entry["minigrad"] = {"class_name": type(model).__name__, "config": serialize(own)}

    if model.build_shape is not None and not is_functional(model):
        several = len(parameters(type(model).build)) > 1
        entry["build_config"] = {"shapes_dict" if several else "input_shape": built_for(model)}
    if model.compiled:
        arguments = model.compile_arguments | {"optimizer": model.optimizer}
        entry["compile_config"] = serialize(arguments, "compile")
    return entry


def built_for(layer: Layer) -> Any:
    """The shape that would build this layer again."""
    return getattr(layer, "input_shape" if hasattr(layer, "nodes") else "build_shape")


def is_functional(layer: object) -> TypeGuard[Model]:
    """Whether this is a model that was wired from inputs to outputs, other than a Sequential."""
    return (
        isinstance(layer, Model) and hasattr(layer, "nodes") and not isinstance(layer, Sequential)
    )


class _Wiring:
    """A functional model's calls. A tensor is `[its layer, which call, which output]`."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.calls: dict[Layer, list[Node]] = defaultdict(list)
        self.numbers: dict[Node, int] = defaultdict(int)
        for node in model.nodes:
            self.numbers[node] = len(self.calls[node.layer])
            self.calls[node.layer].append(node)

    def config(self) -> Entry:
        def end(x: Symbolic) -> list[Any]:
            name, call, index = self.history(x)
            return [name, call + is_functional(x.node.layer), index]  # Keras counts its own, here

        return {
            "layers": [self.entry(layer) for layer in self.model._layers],
            "input_layers": tree.map(end, self.model.input),
            "output_layers": tree.map(end, self.model.output),
        }

    def entry(self, layer: Layer) -> Entry:
        entry: Any = layer
        calls = [(list(node.args), node.kwargs) for node in self.calls[layer]]
        if isinstance(layer, Operation) and len(calls) == 1:
            entry, calls[0] = operations.to_keras(layer, calls[0]) or (entry, calls[0])
        nodes = [{"args": args, "kwargs": kwargs} for args, kwargs in tree.map(self.tensor, calls)]
        return {
            **serialize(entry),
            "name": layer.name,
            "inbound_nodes": serialize(nodes, layer.name),
        }

    def history(self, x: Symbolic) -> list[Any]:
        layer, outputs = x.node.layer, x.node.outputs
        if not isinstance(layer, InputLayer) and len(tree.leaves(layer.output)) == len(outputs):
            outputs = graph.flatten(tree.pack(layer.output, outputs))  # a dict's go by sorted key
        return [layer.name, self.numbers[x.node], outputs.index(x)]

    def tensor(self, x: Any) -> Any:
        if isinstance(x, Tensor) and (x in set(self.model.weights) or (x.requires_grad and x.op)):
            raise ValueError(
                f"Cannot save {self.model}: a weight is used between its layers, and would be "
                "loaded as a constant. Use it in the call of a layer that holds the weight's layer."
            )
        if not isinstance(x, Symbolic):
            return x
        config = {"shape": x.shape, "dtype": x.dtype, "keras_history": self.history(x)}
        return {"class_name": "__keras_tensor__", "config": config}
