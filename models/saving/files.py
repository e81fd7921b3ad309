"""Saving and loading."""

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

from minigrad import __version__
from minigrad.common import budget
from minigrad.common.atomic import replacing
from minigrad.saving import custom_object_scope

from ..model import Model
from . import archive, hdf5, state
from .archive import CONFIG, EXTRAS, METADATA, WEIGHTS
from .reading import Reader
from .writing import serialize

FORMAT = 1  # the version of what we add to Keras' files
KERAS_VERSION = "3.16.0"  # whose layout they have
HDF5_MARK = b"\x89HDF"

FilePath = str | os.PathLike[str]


def save_model(model: Model, filepath: FilePath, overwrite: bool = True) -> None:
    """Write a model, its weights and all its training state to a `.keras` file.

    If that fails or is interrupted, an earlier file of the same name stays whole.
    """
    path = _destination(model, filepath, ".keras", overwrite)
    hdf5.write(weights := io.BytesIO(), state.arrays_of(model))
    metadata = {"keras_version": KERAS_VERSION, "date_saved": time.strftime("%Y-%m-%d@%H:%M:%S")}
    members = {
        METADATA: json.dumps(metadata).encode(),
        CONFIG: json.dumps(serialize(model)).encode(),
        WEIGHTS: weights.getvalue(),
        EXTRAS: _extras_text(model),
    }
    with replacing(path) as file:
        archive.write(file, members)


def save_weights(model: Model, filepath: FilePath, overwrite: bool = True) -> None:
    """Write a model's weights and its optimizer's state to a `.weights.h5` file."""
    path = _destination(model, filepath, ".weights.h5", overwrite)
    _require_built(model)
    extras = np.frombuffer(_extras_text(model), np.uint8)
    hdf5.write(weights := io.BytesIO(), state.arrays_of(model) | {EXTRAS: [extras]})
    archive.check_size(WEIGHTS, weights.getbuffer().nbytes)
    with replacing(path) as file:
        file.write(weights.getbuffer())


def load_model(
    filepath: FilePath,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Model:
    """Open a `.keras` file, ours or Keras'. Training goes on exactly where it stopped.

    >>> mg.Sequential([mg.Input((3,)), layers.Dense(2)]).save("tiny.keras")
    >>> models.load_model("tiny.keras").count_params()
    8

    No code in the file is ever run: `custom_objects` supplies your own classes and functions by
    name. `safe_mode=False` only lifts the limits on the work of finding the layers' shapes.
    """
    with _opened(filepath) as file, custom_object_scope(custom_objects):
        if _is_hdf5(file):
            raise ValueError(
                "it is an HDF5 file, not a .keras archive. Build the model and use load_weights, "
                "or open it in Keras and save it as .keras"
            )
        members = archive.read(file)
        extras = _extras(members.get(EXTRAS))
        groups = hdf5.read(members.pop(WEIGHTS))
        ours = EXTRAS in members
        reader = Reader(None if ours else json.loads(members[METADATA])["keras_version"], compile)
        saved = sum(a.size for arrays in groups.values() for a in arrays)
        with budget.loading.setting(budget=budget.Budget(saved, safe_mode)):
            if not isinstance(model := reader.read(json.loads(members[CONFIG])), Model):
                raise ValueError(f"its {CONFIG} does not describe a model")
            state.restore_layers(model, extras)
            reader.finish(model)
        state.restore_arrays(model, groups, strict=ours)
        state.restore_undecayed(model, extras)
        state.restore_streams(model, extras)
    return model


def load_weights(model: Model, filepath: FilePath, skip_mismatch: bool = False) -> None:
    """Take the weights from a `.weights.h5` or `.keras` file of a model with the same layers.

    If any do not fit, none are taken; with `skip_mismatch`, those that fit are.
    """
    _require_built(model)
    optimizer = model.optimizer
    rate = float(optimizer.learning_rate) if optimizer and not optimizer.built else None
    with _opened(filepath) as file:
        if _is_hdf5(file):
            archive.check_size(WEIGHTS, os.fstat(file.fileno()).st_size)
            groups = hdf5.read(file.read())
            text = groups.pop(EXTRAS)[0].tobytes() if EXTRAS in groups else None
        else:
            members = archive.read(file)
            groups, text = hdf5.read(members[WEIGHTS]), members.get(EXTRAS)
        extras = _extras(text)
        state.restore_arrays(model, groups, skip_mismatch)
        state.restore_streams(model, extras)
    if rate is not None and not math.isclose(
        rate, new := float(optimizer.learning_rate), rel_tol=1e-6
    ):
        warnings.warn(
            f"The file's optimizer state has set the learning rate to {new:g}, in place of "
            f"{rate:g}. To start a fresh optimizer, compile after load_weights.",
            stacklevel=3,
        )


def _destination(model: Model, filepath: FilePath, suffix: str, overwrite: bool) -> Path:
    if not isinstance(model, Model):
        raise TypeError(f"Only a model can be saved, not {model!r:.80}. Put it in a Sequential.")
    path = Path(filepath).expanduser()
    if not path.name.endswith(suffix):
        raise ValueError(
            f"The file's name must end in {suffix}, but got {path.name!r}. "
            "save writes .keras files, and save_weights .weights.h5 files."
        )
    if not overwrite and path.exists():
        raise FileExistsError(f"{path} exists already, and overwrite is False.")
    return path


def _require_built(model: Model) -> None:
    if not model.built and not model.weights:
        raise ValueError(f"{model} has no weights yet. Give it an Input, or call it on data first.")


def _extras_text(model: Model) -> bytes:
    extras = {"format": FORMAT, "minigrad": __version__, "layers": state.extras_of(model)}
    return json.dumps(extras).encode()


def _extras(text: bytes | None) -> dict[str, Any]:
    if text is None:  # Keras wrote the file
        return {}
    extras = json.loads(text)
    if extras["format"] not in range(1, FORMAT + 1):
        raise ValueError(
            f"its format version is {extras['format']!r:.20}, and minigrad {__version__} reads "
            f"versions up to {FORMAT}. Upgrade to a newer minigrad"
        )
    return dict(extras["layers"])


def _is_hdf5(file: io.BufferedReader) -> bool:
    return file.peek(len(HDF5_MARK)).startswith(HDF5_MARK)


@contextmanager
def _opened(filepath: FilePath) -> Iterator[io.BufferedReader]:
    """Open a file. Whatever then goes wrong in reading it becomes one kind of error."""
    with Path(filepath).expanduser().open("rb") as file:
        try:
            yield file
        except Exception as error:  # a damaged file can upset any step, in any way
            reason = f"{error!s:.1000}".rstrip(".")
            if type(error) not in (ValueError, budget.OverBudget):
                kind = type(error).__name__
                reason = (
                    f"it is damaged, cut short, or not a model we can rebuild ({kind}: {reason})"
                )
            raise ValueError(f"Cannot load {filepath}: {reason}.") from error
