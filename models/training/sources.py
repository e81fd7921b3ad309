"""The data arguments of a model's methods, as sources of batches that suit that model."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.common.dry_run import dry_run
from minigrad.engine import Array, Tensor, tree

from .data import Arrays, Batches, gives_batches, positive, tables, unpack, whole
from .objective import by_output, distinct, kind_of

ClassWeights = Mapping[int, float] | None


def build(model: Any, x: Any) -> None:
    """Make the weights by a trial run on a batch, which leaves no other trace."""
    with dry_run():
        model(x)


def arrays(
    model: Any, parts: Any, batch_size: int | None = None, class_weight: ClassWeights = None
) -> Arrays:
    """`(x, y, sample_weight)` in batches of that size, or else as a single batch."""
    x, y, weight = unpack(parts)
    inputs: int | None
    outputs: int | None
    if model._ends is not None:
        inputs, outputs = len(model.input_names), len(model.output_names)
    else:
        inputs = outputs = 1 if model.any_length else None  # a Sequential has one of each
    x, y, weight = (
        tables(x, inputs),
        tables(y, outputs),
        tables(weight, 1 if outputs == 1 else None),
    )
    if class_weight is not None:
        if weight is not None:
            raise ValueError("Give class_weight or sample_weight, not both.")
        weight = _row_weights(model, y, class_weight)
    found = Arrays((x, y, weight), batch_size)
    if not model.built and model._has_call:
        rows = np.arange(min(found.batch_size, len(found.rows)))
        build(model, tree.map(lambda part: part[rows], x))
    return found


def source(
    model: Any,
    parts: tuple[Any, ...],
    batch_size: int | None,
    class_weight: ClassWeights = None,
) -> Arrays | Batches:
    """The same, unless `x` gives batches itself. Given `(x,)` alone, targets are left out."""
    x, *others = parts
    if not gives_batches(x):
        if batch_size is None:
            batch_size = (model._ends is not None and model.inputs[0].shape[0]) or 32
        return arrays(model, parts, positive("batch_size", batch_size), class_weight)
    if any(part is not None for part in others):
        raise ValueError("x gives batches, so y and sample_weight belong in them: (x, y).")
    if batch_size is not None:
        warnings.warn("batch_size has no effect, as x makes its own batches.", stacklevel=3)
    if others:
        return Batches(x, lambda batch: arrays(model, batch, None, class_weight))
    return Batches(x, lambda batch: arrays(model, batch[:1] if type(batch) is tuple else (batch,)))


def validation(model: Any, given: Any, batch_size: int | None) -> Arrays | Batches:
    if gives_batches(given):
        return source(model, (given, None), None)
    return source(model, unpack(given), batch_size)


def split(
    model: Any, train: Arrays | Batches, fraction: float, batch_size: int | None, weighted: bool
) -> Arrays:
    """Take the last rows from `train`, with their weights if `weighted`, to validate on."""
    if not isinstance(train, Arrays):
        raise ValueError("validation_split needs arrays. With a generator, give validation_data.")
    cut = math.floor(len(train.rows) * (1 - fraction)) if 0 < fraction < 1 else 0
    if not 0 < cut < len(train.rows):
        raise ValueError(
            f"validation_split={fraction} of {len(train.rows)} rows leaves none to train on, or "
            "none to validate on. It is a fraction between 0 and 1."
        )
    x, y, weight = train.parts
    size = positive("validation_batch_size", batch_size or train.batch_size)
    held_out = Arrays((x, y, weight if weighted else None), size)
    train.rows, held_out.rows = train.rows[:cut], train.rows[cut:]
    losses = tree.leaves(model._objective.losses)
    if model._ends is not None:
        given = ((y, "y"), (model._objective.losses, "loss"))
        y, losses = (by_output(part, distinct(model.output_names), what) for part, what in given)
    elif isinstance(y, (dict, list)):
        return held_out  # which loss goes with which target is known only from the outputs
    for labels, loss in zip(tree.leaves(y), losses, strict=False):
        _warn_of_unseen_classes(labels, loss, cut)
    return held_out


def _classes(y: Any, one_hot: bool) -> Array:
    """Class numbers, from class numbers, a column of them or one-hot rows."""
    labels = whole(y)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        return labels[..., 0]
    return labels.argmax(-1) if one_hot and labels.ndim > 1 else labels


def _warn_of_unseen_classes(y: Any, loss: Any, cut: int) -> None:
    """Rows that are sorted by class put whole classes into the validation split."""
    kind = kind_of(loss)
    if y is None or not kind.endswith(("crossentropy", "hinge")) or len(y.shape) > 2:
        return
    labels = _classes(y, one_hot=kind.startswith("categorical"))
    if labels.ndim == 1 and (labels == np.rint(labels)).all():
        unseen = np.setdiff1d(labels[cut:], labels[:cut])
        if listed := ", ".join(f"{label:g}" for label in unseen[:10]):
            warnings.warn(
                f"validation_split holds out the last rows, and with them all of class {listed}, "
                "which is never trained on. Shuffle the rows first.",
                stacklevel=4,
            )


def _row_weights(model: Any, y: Any, weights: Mapping[int, float]) -> Array:
    """The weight of each row's (or time step's) class; 1 for a class that is not listed."""
    if y is None or len(tree.leaves(y)) > 1 or not isinstance(weights, Mapping):
        raise ValueError(
            "class_weight is a dict such as {0: 1.0, 1: 5.0}, for a model with one output and its "
            "targets. Otherwise use sample_weight."
        )
    sparse = "sparse_categorical_crossentropy" in model._objective.kinds
    labels = np.rint(_classes(tree.leaves(y)[0], one_hot=not sparse).astype(float))
    result = np.ones(labels.shape)
    for label, weight in weights.items():
        result[labels == int(label)] = weight
    return result


def tensors(part: Any, outputs: int) -> Any:
    """Targets or weights as Tensors: one, or a list or dict of them for several outputs."""
    if isinstance(part, Mapping):
        return {name: tensors(item, 1) for name, item in part.items()}
    if isinstance(part, (list, tuple)) and outputs > 1 and len(part) == outputs:
        return [tensors(item, 1) for item in part]
    return part if part is None or isinstance(part, Tensor) else Tensor(part)


def features(model: Any, x: Any, batch_size: int | None) -> Any:
    """What the model's last layer gets, for all the rows."""
    from ..model import Model  # which is built on this

    size = 256 if batch_size is None else positive("batch_size", batch_size)
    x = arrays(model, (x,), size).parts[0]
    if model._ends is None:
        raise ValueError(f"{model} has no loss. Give compile one, or call its last layer's fit.")
    last_input = model.nodes[-1].args[0]
    if last_input is model.inputs[0]:
        return whole(x)
    return Model(model.inputs, last_input).predict(tree.map(whole, x), size, verbose=0)
