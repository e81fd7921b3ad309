"""A model's numbers, under the paths that Keras gives them, and the state that Keras leaves out."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

from minigrad.common.lookup import snake_case
from minigrad.common.parts import attributes, holds
from minigrad.engine import Array, Variable
from minigrad.layers import RNN, Layer
from minigrad.metrics import Metric
from minigrad.optimizers import Optimizer
from minigrad.random import SeedGenerator

from ..model import Model
from .reading import build
from .writing import built_for, saved_class

Holder = Layer | Optimizer | Metric
Groups = dict[str, list[Array]]


def holders(model: Model) -> Iterator[tuple[str, Holder]]:
    """Everything that has variables, once each, with the path where it is first met.

    What stands in an attribute goes by the attribute's name, and what stands in a list or dict by
    its class: `layers/dense`, `layers/dense_1`, `layers/gru/cell`.
    """
    seen: set[int] = set()

    def visit(x: Any, path: str) -> Iterator[tuple[str, Holder]]:
        if not isinstance(x, Holder):
            for name, item in _numbered(x):
                yield from visit(item, f"{path}{name}/")
        elif id(x) not in seen:
            seen.add(id(x))
            yield f"{path}vars", x
            for name, part in _parts(x) if isinstance(x, Layer) else ():
                yield from visit(part, f"{path}{name}/")

    return visit(model, "")


def _parts(layer: Layer) -> list[tuple[str, Any]]:
    parts = {name: x for name, x in attributes(layer).items() if holds(get_args(Holder), x)}
    if isinstance(layer, Model):
        parts["layers"] = layer.layers
    return sorted(parts.items(), key=lambda part: (part[0].startswith("_"), part[0]))


def _numbered(container: Any) -> Iterator[tuple[str, Any]]:
    counts: Counter[str] = Counter()
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, Holder | list | tuple | dict):
            plain = not isinstance(item, Holder)
            kind = "container" if plain else snake_case(saved_class(item).__name__)
            yield f"{kind}_{counts[kind]}" if counts[kind] else kind, item
            counts[kind] += 1


def _variables(
    model: Model, saved: Groups | None = None
) -> Iterator[tuple[str, Holder, list[Variable]]]:
    """The variables at each path. An optimizer that lacks slots gets them if some were `saved`."""
    owners = {x.optimizer: x for x in model.walk() if isinstance(x, Model)}
    for path, holder in holders(model):
        if isinstance(holder, Layer):
            yield path, holder, holder.own_weights
        elif isinstance(holder, Metric) or holder not in owners:
            yield path, holder, holder.variables
        else:
            bare = len(holder.variables_for([]))
            used = len(holder.variables if saved is None else saved.get(path, ())) > bare
            variables = holder.variables_for(owners[holder].trainable_weights if used else [])
            yield path, holder, variables
            # Keras has no place for the slots of weights that were frozen after some training.
            aside = path.removesuffix("vars") + "frozen/vars"
            if aside in saved if saved is not None else len(holder.variables) > len(variables):
                yield aside, holder, holder.variables_for(owners[holder].non_trainable_weights)


def arrays_of(model: Model) -> Groups:
    return {path: [v.numpy() for v in variables] for path, _, variables in _variables(model)}


def restore_arrays(
    model: Model, groups: Groups, skip_mismatch: bool = False, strict: bool = False
) -> None:
    """Give every variable its saved value; or, if something does not fit, change none.

    Unless `strict`, the file may come from another optimizer, whose state is then left out.
    """
    left, faults = dict(groups), []
    changes: list[tuple[Variable, Array]] = []
    for path, holder, variables in _variables(model, groups):
        saved = left.pop(path, [])
        theirs, ours = [a.shape for a in saved], [v.shape for v in variables]
        if theirs == ours:
            changes += zip(variables, saved, strict=True)
        elif isinstance(holder, Layer) or (strict and holder is model.optimizer):
            owner = holder if isinstance(holder, Layer) else "the optimizer"
            faults.append(f"{owner} has shapes {ours}, but the file has {theirs[:20]}")
        elif saved:
            warnings.warn(
                f"The state saved for {holder.name} does not fit it, and is left out.", stacklevel=2
            )
    faults += [
        f"the model has no place for the weights in {path!r:.200}"
        for path in left
        if not re.search("optimizer|metric|tracker", path)  # which only compile would make
    ]
    if faults and not skip_mismatch:
        raise ValueError(faults[0])
    if faults:
        warnings.warn(f"Some weights were skipped: {'; '.join(faults)}.", stacklevel=2)
    for variable, value in changes:
        variable.assign(value)


# What Keras does not save


def _streams(layer: Layer) -> dict[str, SeedGenerator]:
    return {name: x for name, x in vars(layer).items() if isinstance(x, SeedGenerator)}


def _undecayed(layer: Layer) -> list[int]:
    """Which of a model's weights its optimizer spares from weight decay."""
    optimizer = layer.optimizer if isinstance(layer, Model) else None
    return [i for i, w in enumerate(layer.weights) if not optimizer._decays(w)] if optimizer else []


def extras_of(model: Model) -> dict[str, dict[str, Any]]:
    """For each layer: its random streams and recurrent states, what is frozen, and its shape."""
    return {
        path: {
            "build_shape": built_for(layer),
            "built": layer.built,
            "trainable": layer.trainable,
            "trainable_weights": [w.trainable for w in layer.own_weights],
            "undecayed": _undecayed(layer),
            "streams": {name: x.state.tolist() for name, x in _streams(layer).items()},
            "states": [x.tolist() for x in layer.states] if isinstance(layer, RNN) else [],
        }
        for path, layer in holders(model)
        if isinstance(layer, Layer)
    }


def _with_extras(model: Model, extras: dict[str, Any]) -> Iterator[tuple[Layer, dict[str, Any]]]:
    for path, holder in holders(model):
        if isinstance(holder, Layer) and path in extras:
            yield holder, extras[path]


def restore_layers(model: Model, extras: dict[str, Any]) -> None:
    """Build what was built, freeze what was frozen, and put the recurrent states back."""
    for layer, saved in _with_extras(model, extras):
        if saved["built"] and type(layer).build is Model.build:
            Layer.build(layer, saved["build_shape"])  # no trial run: its layers are built in turn
        elif saved["built"]:
            build(layer, saved["build_shape"])
    for layer, saved in _with_extras(model, extras):
        if layer.trainable != saved["trainable"]:
            layer.trainable = saved["trainable"]
        for weight, trainable in zip(layer.own_weights, saved["trainable_weights"], strict=False):
            weight.trainable = trainable and weight.dtype.kind == "f"
        if isinstance(layer, RNN):
            for state, value in zip(layer.states, saved["states"], strict=True):
                state.assign(value)


def restore_undecayed(model: Model, extras: dict[str, Any]) -> None:
    for layer, saved in _with_extras(model, extras):
        if isinstance(layer, Model) and layer.optimizer:
            weights = layer.weights
            layer.optimizer.exclude_from_weight_decay([weights[i] for i in saved["undecayed"]])


def restore_streams(model: Model, extras: dict[str, Any]) -> None:
    for layer, saved in _with_extras(model, extras):
        for name, stream in _streams(layer).items():
            stream.state.assign(saved["streams"].get(name, stream.state))
