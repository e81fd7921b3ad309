"""The data arguments of a model's methods, as sources of batches that suit that model."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.common.checks import count
from minigrad.common.dry_run import dry_run
from minigrad.common.tables import column_names, in_order
from minigrad.engine import Tensor, tree

from . import classes
from .data import Arrays, Batches, Source, gives_batches, tables, unpack, whole
from .objective import by_output, distinct
from .text import TextReader, is_text


def build(model: Any, x: Any) -> Any:
    """Make the weights by a trial run on a batch, which changes nothing else. Gives its output."""
    with dry_run():
        return model(x)


def by_column_name(model: Any, given: Any, role: str, learn: bool = False) -> Any:
    """Put the columns of each frame in `given`, which is "x" or "y", in their order in training.

    With `learn`, the model remembers the names for a place that has not had a frame before.
    """
    if given is None or isinstance(given, (np.ndarray, Tensor)) or hasattr(given, "toarray"):
        return given
    places: Sequence[str] = model.input_names if role == "x" else distinct(model.output_names)

    def ordered(place: Any, part: Any) -> Any:
        if not hasattr(part, "columns"):
            return part
        key = f"{role}/{places.index(place) if place in places else place}"
        names = model.column_names.get(key)
        if names is None and key == "x/0" and len(places) <= 1:
            names = _first_layers_columns(model)
        if learn and key not in model.column_names:
            model.column_names = model.column_names | {key: names or column_names(part)}
        return in_order(part, names, model)

    if isinstance(given, Mapping):
        return {name: ordered(name, part) for name, part in given.items()}
    if isinstance(given, (list, tuple)) and any(hasattr(t, "columns") for t in {*map(type, given)}):
        # A list may also hold one frame for each example. Those all have the same columns.
        return [ordered(0 if len(places) == 1 else i, part) for i, part in enumerate(given)]
    return ordered(0, given)


def _first_layers_columns(model: Any) -> Any:
    """The columns that a model's first layer has learnt from by itself, if it has."""
    first: Any = model._first_layer()
    if hasattr(first, "_first_layer"):  # it is a model too
        return first.column_names.get("x/0") or _first_layers_columns(first)
    return getattr(first, "feature_names", None)


@contextmanager
def learning_columns(model: Any) -> Iterator[None]:
    """Forget the column names from this block if it fails before the model has learnt anything."""
    names, updates = model.column_names, model._runner.updates
    try:
        yield
    except BaseException:
        if model._runner.updates == updates:
            model.column_names = names
        raise


class DataReader:
    """Reads data for one model. It is `training` data if the model is to learn from it."""

    def __init__(self, model: Any, training: bool = False, class_weight: Any = None) -> None:
        self.model, self.training, self.class_weight = model, training, class_weight
        self.text = TextReader(model)
        self.output_shape: tuple[int, ...] | None = None  # found once, for the class weights

    def arrays(self, parts: Any, batch_size: int | None = None) -> Arrays:
        """`(x, y, sample_weight)` in batches of that size, or else as a single batch."""
        model, (x, y, weight) = self.model, unpack(parts)
        x = by_column_name(model, x, "x", self.training)
        y = by_column_name(model, y, "y", self.training)
        inputs, outputs = model._counts()
        x, y = tables(x, inputs, self.text.table), tables(y, outputs)
        weight = tables(weight, 1 if outputs == 1 else None)
        found = Arrays((x, y, weight), batch_size)
        if any(map(is_text, found.arrays)):
            x = self.text.numbers(x, min(found.batch_size, len(found.rows)))
            found = Arrays((x, y, weight), batch_size)
        if not model.built and model._has_call:
            self._try_on(found)
        if self.class_weight is None:
            return found
        return Arrays((x, y, self._row_weights(found)), batch_size)

    def _try_on(self, data: Arrays) -> Any:
        rows = np.arange(min(data.batch_size, len(data.rows)))
        return build(self.model, tree.map(lambda part: part[rows], data.parts[0]))

    def _row_weights(self, data: Arrays) -> Any:
        _, y, weight = data.parts
        if weight is not None:
            raise ValueError("Give class_weight or sample_weight, not both.")
        if y is None or len(tree.leaves(y)) > 1 or not isinstance(self.class_weight, Mapping):
            raise ValueError(
                "class_weight is a dict such as {0: 1.0, 1: 5.0}, for a model with one output and "
                "its targets. Otherwise use sample_weight."
            )
        labels = whole(tree.leaves(y)[0])
        given = tree.leaves(self.model._objective.losses)
        if self.output_shape is None:
            outputs = self._try_on(data) if self.model._has_call else labels
            if isinstance(outputs, dict) and isinstance(y, dict):
                outputs = outputs.get(next(iter(y)), outputs)
            self.output_shape = tree.leaves(outputs)[0].shape
        loss = next(filter(None, given), None)
        return classes.row_weights(labels, self.class_weight, loss, self.output_shape)

    def source(self, parts: tuple[Any, ...], batch_size: int | None) -> Source:
        """`(x, y, sample_weight)` as batches. Given `(x,)` alone, targets are left out."""
        model, (x, *others) = self.model, parts
        if not gives_batches(x):
            if batch_size is None:
                batch_size = (model.is_wired and model.inputs[0].shape[0]) or 32
            return self.arrays(parts, count(model, "batch_size", batch_size))
        if any(part is not None for part in others):
            raise ValueError("x gives batches, so y and sample_weight belong in them: (x, y).")
        if batch_size is not None:
            warnings.warn("batch_size has no effect on data that comes in batches.", stacklevel=3)
        if others:
            return Batches(x, self.arrays)
        return Batches(x, lambda batch: self.arrays(batch[:1] if type(batch) is tuple else [batch]))

    def split(self, train: Source, fraction: float, batch_size: int | None) -> Arrays:
        """Take the last rows from `train`, to validate on."""
        if not isinstance(train, Arrays):
            raise ValueError("validation_split needs arrays. For batches, give validation_data.")
        cut = math.floor(len(train.rows) * (1 - fraction)) if 0 < fraction < 1 else 0
        if not 0 < cut < len(train.rows):
            raise ValueError(
                f"validation_split={fraction} of {len(train.rows)} rows leaves none to train on, "
                "or none to validate on. It is a fraction between 0 and 1."
            )
        x, y, weight = train.parts
        size = train.batch_size if batch_size is None else batch_size
        weight = weight if self.class_weight is None else None  # class weights are for training
        held_out = Arrays((x, y, weight), count(self.model, "validation_batch_size", size))
        train.rows, held_out.rows = train.rows[:cut], train.rows[cut:]
        self._check_classes(y, cut)
        return held_out

    def _check_classes(self, y: Any, cut: int) -> None:
        losses = self.model._objective.losses
        if self.model.is_wired:
            names = distinct(self.model.output_names)
            y, losses = by_output(y, names, "y"), by_output(losses, names, "loss")
        elif isinstance(y, (dict, list)):
            return  # which loss goes with which target is known only from the outputs
        for labels, loss in zip(tree.leaves(y), tree.leaves(losses), strict=False):
            classes.warn_of_unseen(labels, loss, cut)


def tensors(part: Any, outputs: int) -> Any:
    """Targets or weights as Tensors: one, or a list or dict of them for several outputs."""
    if isinstance(part, Mapping):
        return {name: tensors(item, 1) for name, item in part.items()}
    if isinstance(part, (list, tuple)) and outputs > 1 and len(part) == outputs:
        return [tensors(item, 1) for item in part]
    return part if part is None or isinstance(part, Tensor) else Tensor(part)
