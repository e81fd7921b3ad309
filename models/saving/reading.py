"""From Keras' `config.json` back to a model, whether Keras wrote it or we did."""

from __future__ import annotations

import graphlib
import inspect
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.common import registry
from minigrad.common.configurable import argument_names
from minigrad.engine import numbers, tree
from minigrad.layers import InputLayer, Layer, Operation, RandomRotation, parameters

from ..model import Model
from ..wiring import graph
from . import limits, operations
from .names import find
from .writing import Entry, is_functional

MAX_LAYERS = 5000
HALF_PRECISION = ("float16", "bfloat16", "mixed_float16", "mixed_bfloat16")

# What Keras writes for options that we lack, when they are not in use. None means the same.
UNUSED = {
    "axis": -1,
    "label_smoothing": 0.0,
    "summation_method": "interpolation",
    "multi_label": False,
    "class_aggregation": "uniform_average",
    "num_regressors": 0,
}


@dataclass(frozen=True)
class Reference:
    """A tensor that is yet to be made: an output of a call of a layer."""

    layer: str
    call: int
    index: int


class Reader:
    """Makes the objects of one file, which Keras wrote if there is a `keras_version`."""

    def __init__(self, keras_version: str = "", compile: bool = True) -> None:
        self.keras = tuple(map(int, keras_version.split(".")[:2])) if keras_version else ()
        self.compile = compile
        self.shared: dict[int, Any] = {}
        self.layers: list[tuple[Layer, Entry]] = []  # each after those that it holds
        self.places: dict[Layer, dict[str, int]] = {}  # how it lists a functional model's layers

    def read(self, x: Any) -> Any:
        """The object that a piece of JSON describes."""
        if isinstance(x, list):
            return [self.read(item) for item in x]
        if not isinstance(x, dict):
            return x
        if "class_name" not in x or "config" not in x:
            return {key: self.read(item) for key, item in x.items()}
        config = x["config"]
        match x["class_name"]:
            case "__keras_tensor__":
                return Reference(*config["keras_history"])
            case "__tuple__":
                return tuple(self.read(config["value"]))
            case "__slice__":
                return slice(*[self.read(config[end]) for end in ("start", "stop", "step")])
            case "__ellipsis__":
                return ...
            case "__numpy__" | "__tensor__":
                return numbers(config["value"]).astype(numbers(np.empty(0, config["dtype"])).dtype)
            case "DTypePolicy" | "FloatDTypePolicy" | "Policy":
                return config["name"]
            case "LossScaleOptimizer" | "LossScaleOptimizerV3":  # which only float16 needs
                return self.read(config["inner_optimizer"])
            case "__lambda__":
                raise ValueError(
                    "it holds the code of a Python lambda, and code from a file is never run. "
                    "Save the model with a named function there, and pass that in custom_objects"
                )
            case "function":
                return find(x.get("module"), config, config)
        if (key := x.get("shared_object_id")) is None:
            return self._object(x)
        if key not in self.shared:
            self.shared[key] = self._object(x)
        return self.shared[key]

    def _object(self, entry: Entry) -> Any:
        source = {"module": "keras.models", **entry["minigrad"]} if "minigrad" in entry else entry
        name, config = source["class_name"], source["config"]
        cls = find(source.get("module"), name, source.get("registered_name"))
        if not hasattr(cls, "from_config"):
            raise ValueError(f"it uses {name!r:.80} as a class, but that has no from_config")
        return self.make(cls, config, entry)

    def make(self, cls: Any, saved: Entry, entry: Entry) -> Any:
        """An object of this class, from its `saved` arguments and the `entry` that has them."""
        config = dict(saved)
        ends = self._wire(config) if issubclass(cls, Model) and "input_layers" in config else None
        config = _in_float32(self.read(config))
        config.pop("build_input_shape", None)  # earlier versions of Keras 3 repeat the Input here
        if cls is RandomRotation:
            config.pop("value_range", None)  # which they save, and never read
        if not issubclass(cls, Layer):
            return cls.from_config(_without_unused(config, argument_names(cls)))

        if len(self.layers) >= MAX_LAYERS:
            raise ValueError(f"it has more than {MAX_LAYERS:,} layers")
        layer = cls(*ends, **config) if ends else cls.from_config(config)
        if ends:
            self.places[layer] = {x["name"]: i for i, x in enumerate(saved["layers"])}
        limits.check_layer(layer)
        self.layers.append((layer, entry))
        return layer

    def _wire(self, config: Entry) -> tuple[Any, Any]:
        """Take a functional model's calls out of its config, make them, and return both ends."""
        layers: dict[str, Layer] = {}
        calls: dict[tuple[str, int], operations.Call] = {}
        for entry in config.pop("layers"):
            if (name := entry["name"]) in layers:
                raise ValueError(f"two of its layers are named {name!r:.80}")
            own = [(n["args"], n["kwargs"]) for n in self.read(entry["inbound_nodes"])]
            if operations.is_op(entry):
                settings = self.read(entry["config"])  # a cast in our own file is meant as it is
                op = entry | {"config": settings if "dtype" in entry else _in_float32(settings)}
                layers[name], own[0] = operations.from_keras(op, own[0])
            else:
                layers[name] = self.read(entry)
                layers[name].name = name  # which a user's get_config may leave out
            calls |= {(name, i): call for i, call in enumerate(own)}

        made = {(name, 0): [x.output] for name, x in layers.items() if isinstance(x, InputLayer)}

        def tensor(x: Any) -> Any:
            if not isinstance(x, Reference):
                return x
            if x.index not in range(len(made.get((x.layer, x.call), ()))):
                raise ValueError(f"it uses an output of {x.layer!r:.80} that does not exist")
            return made[x.layer, x.call][x.index]

        needs = {
            key: [(x.layer, x.call) for x in tree.leaves(call) if isinstance(x, Reference)]
            for key, call in calls.items()
        }
        for key in graphlib.TopologicalSorter(needs).static_order():
            if key in calls:
                layer, (args, kwargs) = layers[key[0]], tree.map(tensor, calls[key])
                if () < self.keras < (3, 16) and _is_default_training(layer, kwargs):
                    del kwargs["training"]  # older versions note the default, and overrule it
                if isinstance(layer, Operation):
                    limits.check_call(layer.function, (args, kwargs))
                made[key] = graph.flatten(layer(*args, **kwargs))

        def ends(nest: Any) -> Any:
            if isinstance(nest, dict):
                return {key: ends(item) for key, item in nest.items()}
            if not isinstance(nest[0], str):
                return [ends(item) for item in nest]
            name, call, index = nest
            return tensor(Reference(name, call - is_functional(layers.get(name)), index))

        inputs, outputs = self.read([config.pop("input_layers"), config.pop("output_layers")])
        return ends(inputs), ends(outputs)

    def finish(self, root: Any) -> None:
        """Build the layers that no wiring has built, outermost first, and then compile."""
        kept = {x for top in tree.leaves(root) if isinstance(top, Layer) for x in top.walk()}
        for layer, entry in reversed(self.layers):
            if layer in kept:
                for shape in (entry.get("build_config") or {}).values():
                    build(layer, self.read(shape))
        for layer, entry in self.layers:
            if self.compile and isinstance(layer, Model) and entry.get("compile_config"):
                self._compile(layer, entry["compile_config"])

    def _compile(self, model: Model, config: Entry) -> None:
        if type(model).compile is not Model.compile:
            warnings.warn(f"{model} has its own compile method. Call it yourself.", stacklevel=2)
            return
        about_back_ends = ("jit_compile", "steps_per_execution") if self.keras else ()
        try:
            model.compile(
                **{k: self.read(x) for k, x in config.items() if k not in about_back_ends}
            )
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"{str(error).rstrip('.')}. With compile=False, it loads without its optimizer, "
                "loss and metrics"
            ) from error


def deserialize_keras_object(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    """Make what `serialize_keras_object` described, with fresh weights.

    Args:
        config: The description: a dict with a class's name and its arguments.
        custom_objects: Your own classes and functions, by the names that it uses.

    >>> entry = mg.saving.serialize_keras_object(layers.Dense(4))
    >>> mg.saving.deserialize_keras_object(entry).units
    4
    """
    with registry.custom_object_scope(custom_objects):
        thing = (reader := Reader()).read(config)
        reader.finish(thing)
        return thing


def build(layer: Layer, shape: Any) -> None:
    """Build a layer for a saved shape, or for a dict with one for each parameter of `build`."""
    if layer.built or shape is None:
        return
    shape, names = _shapes(shape), parameters(type(layer).build)
    if isinstance(shape, dict) and all(key.endswith("_shape") for key in shape):
        if set(shape) <= set(names):
            return layer.build(**shape)
        shape = next(iter(shape.values()))
    return layer.build(shape) if names else layer.build()


def _shapes(nest: Any) -> Any:
    """JSON has lists only: make tuples of those that are shapes."""
    if isinstance(nest, dict):
        return {key: _shapes(item) for key, item in nest.items()}
    if not isinstance(nest, (list, tuple)):
        return nest
    if any(isinstance(item, (list, tuple, dict)) for item in nest):
        return [_shapes(item) for item in nest]
    limits.check_batch(nest)
    return tuple(nest)


def _in_float32(config: Entry) -> Entry:
    """Our layers have no type of 16 bits, and float32 holds every value of those exactly."""
    return config | {"dtype": "float32"} if str(config.get("dtype")) in HALF_PRECISION else config


def _without_unused(config: Entry, known: tuple[str, ...]) -> Entry:
    def unused(key: str, value: Any) -> bool:
        return value is None or (np.isscalar(value) and value == UNUSED.get(key))

    return {key: x for key, x in config.items() if key in known or not unused(key, x)}


def _is_default_training(layer: Layer, kwargs: dict[str, Any]) -> bool:
    """Whether a call's `training` is just the default: True for a layer that augments images."""
    declared = inspect.signature(layer.call).parameters.get("training")
    return "training" in kwargs and kwargs["training"] in (False, declared and declared.default)
