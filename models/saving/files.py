"""Saving and loading: the public functions."""

from __future__ import annotations

import io
import json
import math
import os
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import random
from minigrad.common import budget, parts
from minigrad.common.atomic import replacing
from minigrad.common.registry import custom_object_scope
from minigrad.engine import Variable, tree
from minigrad.engine.undo import Undo
from minigrad.layers import Layer, checks

from ..model import Model
from . import archive, hdf5, keras2, migration, order, state, vocabularies, writing
from .archive import CONFIG, EXTRAS, METADATA, WEIGHTS
from .extras import Extras
from .reading import Reader

KERAS_VERSION = "3.16.0"  # whose layout our files have

FilePath = str | os.PathLike[str]


def save_model(model: Model, filepath: FilePath, overwrite: bool = True) -> None:
    """Write a model, its weights and all its training state to a `.keras` file.

    If that fails or is interrupted, an earlier file of the same name stays whole.

    Args:
        model: The model to save. `model.save(filepath)` does the same.
        filepath: A path that ends in `.keras`. Missing folders are made.
        overwrite: If False, an existing file is a FileExistsError.

    >>> models.save_model(models.MLP([2, 8, 1]), "small.keras")
    """
    path = _destination(model, filepath, ".keras", overwrite)
    groups, extras = state.arrays_of(model), Extras.of(model)
    with writing.noting() as notes:
        config = json.dumps(writing.serialize(model))
    if notes.handed_parts or _shares_parts(model):
        _require_loadable(model, config, groups, extras, notes.custom_objects)
    metadata = {"keras_version": KERAS_VERSION, "date_saved": time.strftime("%Y-%m-%d@%H:%M:%S")}
    members = {
        EXTRAS: extras.to_json(),  # not last: damage to a zip's index can hide its last member
        METADATA: json.dumps(metadata).encode(),
        CONFIG: config.encode(),
        WEIGHTS: hdf5.write(groups | vocabularies.idf_arrays(model)),
    }
    with replacing(path) as file:
        archive.write(file, members)


def save_weights(model: Model, filepath: FilePath, overwrite: bool = True) -> None:
    """Write a model's weights, optimizer state and random streams to a `.weights.h5` file.

    Args:
        model: A model that is built. `model.save_weights(filepath)` does the same.
        filepath: A path that ends in `.weights.h5`. Missing folders are made.
        overwrite: If False, an existing file is a FileExistsError.

    >>> mg.saving.save_weights(models.MLP([2, 8, 1]), "small.weights.h5")
    """
    path = _destination(model, filepath, ".weights.h5", overwrite)
    _require_built(model)
    extras = np.frombuffer(Extras.of(model).to_json(), np.uint8)
    content = hdf5.write(
        state.arrays_of(model) | vocabularies.idf_arrays(model) | {EXTRAS: [extras]}
    )
    checksum = hdf5.checksum(content)
    archive.check_size(WEIGHTS, len(content) + len(checksum))
    with replacing(path) as file:
        file.writelines([content, checksum])


def load_model(
    filepath: FilePath,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Model:
    """Open a `.keras` file, ours or Keras'. Training goes on exactly where it stopped.

    No code in the file is ever run. A file that cannot be loaded is a ValueError.

    Args:
        filepath: The file's path.
        custom_objects: Your own classes and functions, by the names that the file uses.
        compile: Whether to restore the optimizer, the loss and the metrics too.
        safe_mode: False lifts the limits on the work of finding the layers' shapes, and no others.

    >>> mg.Sequential([mg.Input((3,)), layers.Dense(2)]).save("tiny.keras")
    >>> models.load_model("tiny.keras").count_params()
    8
    """
    with _opened(filepath) as file, custom_object_scope(custom_objects):
        if hdf5.is_hdf5(file):
            raise ValueError(
                "it is an HDF5 file, not a .keras archive. Build the model and use load_weights, "
                "or open it in Keras and save it as .keras"
            )
        members = archive.read(file)
        extras, groups = Extras.from_archive(members), hdf5.read(members.pop(WEIGHTS))
        version = "" if extras.format else json.loads(members[METADATA])["keras_version"]
        reader = Reader(version, compile)
        if not version.startswith("2."):
            upgrade = migration.upgrade if extras.format == 1 else None
            config = json.loads(members[CONFIG], object_hook=upgrade)
            return _rebuild(reader, config, groups, extras, safe_mode)
        try:
            config = json.loads(members[CONFIG], object_hook=keras2.upgrade)
            return _rebuild(reader, config, groups, extras, safe_mode)
        except Exception as error:
            raise ValueError(
                f"it is from Keras {version:.20}, and minigrad cannot rebuild every model of "
                f"Keras 2. Build the model here and use load_weights. The cause: {error}"
            ) from error


def load_weights(model: Model, filepath: FilePath, skip_mismatch: bool = False) -> None:
    """Take the weights from a `.weights.h5` or `.keras` file of a model with the same layers.

    Layers are matched by class and order. In a functional model, names that you chose come first.

    Args:
        model: A model that is built. `model.load_weights(filepath)` does the same.
        filepath: The file's path.
        skip_mismatch: Take the weights that fit, and warn of the others. By default, if any do
            not fit, that is a ValueError and nothing changes.

    >>> models.MLP([2, 8, 1]).save_weights("small.weights.h5")
    >>> mg.saving.load_weights(models.MLP([2, 8, 1]), "small.weights.h5")
    """
    _require_built(model)
    optimizer = model.optimizer
    rate = float(optimizer.learning_rate) if optimizer and not optimizer.built else None
    with _opened(filepath) as file:
        groups, extras, names = _read_weights(file)

        def order_in_file(inner: Model, folder: str) -> list[Layer]:
            if extras.format == 1:
                return migration.order_of_layers(inner, folder, extras.layers)
            return order.by_names(inner, folder, names, from_keras=not extras.format)

        with order.following(model, order_in_file) as moved:
            if moved and names:  # which tell only the order within each class of layer
                groups = state.without_optimizer(groups, model, "", "the layers' order differs")
            for path, layer, saved in extras.each(model):
                kind = saved.get("optimizer")
                if isinstance(layer, Model) and kind not in (None, type(layer.optimizer).__name__):
                    folder = path.removesuffix("vars")
                    groups = state.without_optimizer(groups, layer, folder, f"it is {kind:.80}'s")
            _restore(model, groups, extras, skip_mismatch)
    if rate is not None and not math.isclose(
        rate, new := float(optimizer.learning_rate), rel_tol=1e-6
    ):
        warnings.warn(
            f"The file's optimizer state has set the learning rate to {new:g}, in place of "
            f"{rate:g}. To start a fresh optimizer, compile after load_weights.",
            stacklevel=3,
        )


# Saving


def _destination(model: Model, filepath: FilePath, suffix: str, overwrite: bool) -> Path:
    if not isinstance(model, Model):
        raise TypeError(f"Only a model can be saved, not {model!r:.80}. Put it in a Sequential.")
    _refuse_hooks(model)
    path = Path(filepath).expanduser()
    if not path.name.endswith(suffix):
        raise ValueError(
            f"The file's name must end in {suffix}, but got {path.name!r}. "
            "save writes .keras files, and save_weights .weights.h5 files."
        )
    if not overwrite and path.exists():
        raise FileExistsError(f"{path} exists already, and overwrite is False.")
    return path


def _refuse_hooks(model: Model) -> None:
    hooks = "save_own_variables", "load_own_variables", "save_assets", "load_assets"
    for layer in model.walk():
        checks.no_hooks(layer, hooks, "Keep what it stores in a Variable, or in get_config.")


def _require_built(model: Model) -> None:
    if not model.built and not model.weights:
        raise ValueError(f"{model} has no weights yet. Give it an Input, or call it on data first.")


def _holdings(model: Model) -> list[tuple[Layer, Layer | Variable]]:
    """Each layer with each weight or layer that it holds directly."""
    return [
        (layer, part)
        for layer in model.walk()
        for part in dict.fromkeys([*layer.own_weights, *tree.leaves(parts.held(layer, Layer))])
    ]


def _shares_parts(model: Model) -> bool:
    held = [part for _, part in _holdings(model)]
    return len(set(held)) < len(held)


def _require_loadable(
    model: Model, config: str, groups: state.Groups, extras: Extras, custom: Mapping[str, Any]
) -> None:
    """Load what is about to be saved, to see that its layers come back sharing the same parts.

    Only a constructor's own code decides what becomes of a layer or weight that it is handed.
    """
    try:
        with Undo([random.stream().state]), custom_object_scope(custom):
            twin = _rebuild(Reader(compile=False), json.loads(config), groups, extras, False)
        if len(twin.weights) != len(model.weights):
            raise ValueError(f"it would have {len(twin.weights)} weights, not {len(model.weights)}")
    except Exception as error:
        raise ValueError(
            f"Cannot save {model}: some of its layers share a weight or a layer, and would not be "
            f"loaded that way ({error}). Hand the whole layer to the constructor, keep it in an "
            "attribute, and read its weights in call. Or use save_weights, which has no such limit."
        ) from error


# Loading


def _rebuild(
    reader: Reader, config: Any, groups: state.Groups, extras: Extras, safe_mode: bool
) -> Model:
    """The model that the parts of a `.keras` file describe."""
    saved = sum(a.size for arrays in groups.values() for a in arrays)
    with budget.loading.setting(budget=budget.Budget(saved, safe_mode)):
        if not isinstance(model := reader.read(config), Model):
            raise ValueError(f"its {CONFIG} does not describe a model")
        extras.build_layers(model)
        reader.finish(model)

    def order_in_file(inner: Model, folder: str) -> list[Layer]:
        if inner in reader.places:
            return sorted(inner._layers, key=lambda layer: reader.places[inner][layer.name])
        if extras.format == 1:  # its constructor has wired it, and not the file
            return migration.order_of_layers(inner, folder, extras.layers)
        return inner._layers

    with order.following(model, order_in_file):
        extras.restore_layers(model)
        _restore(model, groups, extras, strict=bool(extras.format))
    return model


def _read_weights(file: io.BufferedReader) -> tuple[state.Groups, Extras, dict[str, str]]:
    """The arrays in either kind of file, its extras, and the name of the layer at each path."""
    if hdf5.is_hdf5(file):
        archive.check_size(WEIGHTS, os.fstat(file.fileno()).st_size)
        groups = hdf5.read(content := file.read())
        extras = Extras.from_json(groups.pop(EXTRAS)[0].tobytes() if EXTRAS in groups else None)
    else:
        members = archive.read(file)
        groups, extras = hdf5.read(content := members[WEIGHTS]), Extras.from_archive(members)
    if not extras.format:
        return groups, extras, hdf5.layer_names(content)
    return groups, extras, {path: x["name"] for path, x in extras.layers.items() if "name" in x}


def _restore(
    model: Model,
    groups: state.Groups,
    extras: Extras,
    skip_mismatch: bool = False,
    strict: bool = False,
) -> None:
    """Give every variable its saved value; or, if anything goes wrong, change none."""
    if not extras.format:  # our own files have nothing from such methods
        _refuse_hooks(model)
    unsaved = migration.unsaved_variables(model) if extras.format == 1 else set()
    groups = groups if extras.format else state.without_loss_scaling(groups)
    changes, faults = state.match_layers(model, groups, extras.spare(groups), unsaved)
    with vocabularies.restoring(model, groups, extras) as misfits:
        if (faults := faults + misfits) and not skip_mismatch:
            raise ValueError(faults[0])
        if faults:
            warnings.warn(f"Some weights were skipped: {'; '.join(faults)}.", stacklevel=2)
        changes |= state.match_optimizers(model, groups, strict) | extras.streams(model)
        undo = Undo(changes)
        try:
            for variable, value in changes.items():
                variable.assign(value)
            if extras.format and not faults:
                extras.restore_columns(model)
        except BaseException:  # Ctrl-C too
            undo.restore()
            raise


@contextmanager
def _opened(filepath: FilePath) -> Iterator[io.BufferedReader]:
    """Open a file. Whatever then goes wrong in reading it becomes one kind of error."""
    with Path(filepath).expanduser().open("rb") as file:
        try:
            yield file
        except ImportError:  # a library is missing, and the file is not at fault
            raise
        except Exception as error:  # a damaged file can upset any step, in any way
            reason = f"{error!s:.1000}".rstrip(".")
            if type(error) not in (ValueError, budget.OverBudget):
                kind = type(error).__name__
                reason = (
                    f"it is damaged, cut short, or not a model we can rebuild ({kind}: {reason})"
                )
            raise ValueError(f"Cannot load {filepath}: {reason}.") from error
