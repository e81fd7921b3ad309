"""The state that Keras does not save, and that training needs to go on exactly: minigrad.json."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from minigrad import __version__
from minigrad.engine import tree
from minigrad.layers import RNN, Layer, Lookup
from minigrad.random import SeedGenerator

from ..model import Model
from .archive import ASSETS, EXTRAS
from .paths import holders
from .reading import build
from .state import FROZEN, Changes
from .writing import built_for

FORMAT = 2  # the version of what we write; migration.py says how earlier ones differ


@dataclass
class Extras:
    """A file's format, and what it says of the layer at each path. Keras' files have neither."""

    format: int | None = None
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)
    training: list[str] | None = None  # the paths of the optimizers and the metrics
    assets: dict[str, bytes] = field(default_factory=dict)  # the vocabularies in a file of Keras'

    @staticmethod
    def of(model: Model) -> Extras:
        everything = dict(holders(model))
        layers = {path: _describe(x) for path, x in everything.items() if isinstance(x, Layer)}
        return Extras(FORMAT, layers, [path for path in everything if path not in layers])

    def to_json(self) -> bytes:
        saved = {name: x for name, x in vars(self).items() if name != "assets"}
        return json.dumps({"minigrad": __version__, **saved}).encode()

    @staticmethod
    def from_archive(members: dict[str, bytes]) -> Extras:
        extras = Extras.from_json(members.get(EXTRAS))
        extras.assets = {name: x for name, x in members.items() if name.startswith(ASSETS)}
        return extras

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
        return Extras(saved["format"], dict(saved["layers"]), saved.get("training"))

    def spare(self, paths: Iterable[str]) -> set[str] | None:
        """Those of a file's paths that it declares to be no layer's; None if it is from Keras."""
        if self.format is None:
            return None
        if self.training is None:  # it lists only its layers
            return set(paths).difference(self.layers)
        return {*self.training, *(path.removesuffix("vars") + FROZEN for path in self.training)}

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
    if isinstance(layer, Lookup):
        saved |= {"vocabulary": layer.vocabulary, "idf_weights": layer.idf_weights}
    if isinstance(layer, Model):
        saved |= {"column_names": layer.column_names, "undecayed": []}
        if optimizer := layer.optimizer:
            saved["optimizer"] = type(optimizer).__name__
            saved["undecayed"] = [
                i for i, w in enumerate(layer.weights) if not optimizer._decays(w)
            ]
    return saved
