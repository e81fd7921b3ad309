"""The state that Keras does not save, and that training needs to go on exactly: minigrad.json."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from minigrad import __version__
from minigrad.engine import tree
from minigrad.layers import RNN, Layer
from minigrad.random import SeedGenerator

from ..model import Model
from .paths import holders
from .reading import build
from .state import Changes
from .writing import built_for

FORMAT = 2  # the version of what we write; migration.py says how earlier ones differ


@dataclass
class Extras:
    """A file's format, and what it says of the layer at each path. Keras' files have neither."""

    format: int | None = None
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)

    @staticmethod
    def of(model: Model) -> Extras:
        found = {path: _describe(x) for path, x in holders(model) if isinstance(x, Layer)}
        return Extras(FORMAT, found)

    def to_json(self) -> bytes:
        return json.dumps({"minigrad": __version__, **vars(self)}).encode()

    @staticmethod
    def from_json(text: bytes | None) -> Extras:
        if text is None:
            return Extras()
        saved = json.loads(text)
        if saved["format"] not in range(1, FORMAT + 1):
            raise ValueError(
                f"its format version is {saved['format']!r:.20}, and minigrad {__version__} reads "
                f"versions up to {FORMAT}. Upgrade to a newer minigrad"
            )
        return Extras(saved["format"], dict(saved["layers"]))

    def each(self, model: Model) -> Iterator[tuple[str, Layer, dict[str, Any]]]:
        """Each layer that the file describes, with its path and that description."""
        for path, holder in holders(model, self.layers):
            if isinstance(holder, Layer) and path in self.layers:
                yield path, holder, self.layers[path]

    def build_layers(self, model: Model) -> None:
        """Build the layers that were built when the file was saved."""
        for _, layer, saved in self.each(model):
            if saved["built"] and type(layer).build is Model.build:
                Layer.build(layer, saved["build_shape"])  # no dry run: its layers are built in turn
            elif saved["built"]:
                build(layer, saved["build_shape"])

    def restore_layers(self, model: Model) -> None:
        """Freeze what was frozen, spare the same weights from decay, and put RNNs' states back."""
        for _, layer, saved in self.each(model):
            if layer.trainable != saved["trainable"]:
                layer.trainable = saved["trainable"]
            for weight, learns in zip(layer.own_weights, saved["trainable_weights"], strict=False):
                weight.trainable = learns and weight.dtype.kind == "f"
            if isinstance(layer, RNN):
                for state, value in zip(tree.leaves(layer.states), saved["states"], strict=True):
                    state.assign(value)
            if isinstance(layer, Model) and layer.optimizer:
                weights = layer.weights
                layer.optimizer.exclude_from_weight_decay([weights[i] for i in saved["undecayed"]])

    def restore_columns(self, model: Model) -> None:
        """Give each model the names of the columns that its saved weights were trained on."""
        for _, layer, saved in self.each(model):
            if isinstance(layer, Model):
                layer.column_names = saved.get("column_names", {})

    def streams(self, model: Model) -> Changes:
        """The state of each random stream, with its saved value."""
        return {
            stream.state: saved["streams"][name]
            for _, layer, saved in self.each(model)
            for name, stream in _streams(layer).items()
            if name in saved["streams"]
        }


def _streams(layer: Layer) -> dict[str, SeedGenerator]:
    return {name: x for name, x in vars(layer).items() if isinstance(x, SeedGenerator)}


def _describe(layer: Layer) -> dict[str, Any]:
    saved = {
        "name": layer.name,
        "build_shape": built_for(layer),
        "built": layer.built,
        "trainable": layer.trainable,
        "trainable_weights": [w.trainable for w in layer.own_weights],
        "streams": {name: x.state.tolist() for name, x in _streams(layer).items()},
    }
    if isinstance(layer, RNN):
        saved["states"] = [state.tolist() for state in tree.leaves(layer.states)]
    if isinstance(layer, Model):
        saved |= {"column_names": layer.column_names, "undecayed": []}
        if optimizer := layer.optimizer:
            saved["optimizer"] = type(optimizer).__name__
            saved["undecayed"] = [
                i for i, w in enumerate(layer.weights) if not optimizer._decays(w)
            ]
    return saved
