"""The equations of the losses. Each reduces the last axis, leaving a value a row or time step."""

from __future__ import annotations

import math

import numpy as np

from minigrad import config, ops
from minigrad.engine import Operand, Tensor

from .declarations import declares
from .targets import class_numbers, floats, logits_behind, mask_of, outside_unit_range, pair, refuse

# fmt: off
__all__ = [
    "binary_crossentropy", "categorical_crossentropy", "categorical_hinge", "cosine_similarity",
    "hinge", "huber", "kl_divergence", "kld", "log_cosh", "mae", "mape", "mean_absolute_error",
    "mean_absolute_percentage_error", "mean_squared_error", "mean_squared_logarithmic_error", "mse",
    "msle", "poisson", "sparse_categorical_crossentropy", "squared_hinge",
]
# fmt: on

# Regression


@declares(targets="values")
def mean_squared_error(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of (prediction - target)².

    >>> mg.losses.mean_squared_error([[0.0, 0.0]], [[1.0, 3.0]]).numpy()
    array([5.])
    """
    y, p = pair(y_true, y_pred)
    return ops.square(p - y).mean(-1)


@declares(targets="values")
def mean_absolute_error(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return abs(p - y).mean(-1)


@declares(targets="values")
def mean_absolute_percentage_error(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return 100 * (abs(p - y) / ops.maximum(abs(y), config.epsilon())).mean(-1)


@declares(targets="values")
def mean_squared_logarithmic_error(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = (ops.log1p(ops.maximum(x, config.epsilon())) for x in pair(y_true, y_pred))
    return mean_squared_error(y, p)


@declares(targets="values")
def huber(y_true: Operand, y_pred: Operand, delta: float = 1.0) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it."""
    y, p = pair(y_true, y_pred)
    error, delta = abs(p - y), float(delta)
    return ops.where(error <= delta, 0.5 * ops.square(error), delta * (error - delta / 2)).mean(-1)


@declares(targets="values")
def log_cosh(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    error = p - y
    return (error + ops.softplus(-2 * error) - math.log(2)).mean(-1)  # cosh itself would overflow


@declares(targets="values")
def poisson(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return (p - y * ops.log(p + config.epsilon())).mean(-1)


@declares(targets="values")
def cosine_similarity(y_true: Operand, y_pred: Operand, axis: int = -1) -> Tensor:
    """Minus the cosine of the angle between target and prediction, so that lower is better."""
    y, p = (
        x / ops.maximum(x.norm(axis=axis, keepdims=True), config.epsilon())
        for x in pair(y_true, y_pred)
    )
    return -(y * p).sum(axis)


# Margins


def _shortfall(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    signs = ops.where(((y == 0) | (y == 1)).all(), 2 * y - 1, y)
    return ops.maximum(1 - signs * p, 0)


@declares(targets="signs")
def hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    """max(1 - y·p, 0), for labels that are ±1, or else all 0 or 1."""
    return _shortfall(y_true, y_pred).mean(-1)


@declares(targets="signs")
def squared_hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    return ops.square(_shortfall(y_true, y_pred)).mean(-1)


@declares(targets="one_hot")
def categorical_hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return ops.maximum(1 + ((1 - y) * p).max(-1) - (y * p).sum(-1), 0)


# Probabilities. After a softmax or a sigmoid these go back to its input, the logits: a probability
# that has rounded to 0 or 1 no longer says how wrong it is, and has no gradient.


@declares(targets="binary")
def binary_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """-y·log(p) - (1 - y)·log(1 - p), for labels from 0 to 1."""
    are_logits, scores = _scores(floats(y_pred), from_logits, "sigmoid")
    y, scores = pair(y_true, scores)
    message = "binary_crossentropy takes labels from 0 to 1, but got {}. Scale or recode them; "
    message += "for more than two classes, use 'sparse_categorical_crossentropy'."
    refuse(outside_unit_range(y), y, message, mask_of(y_pred))
    y = _smoothed(y, label_smoothing, classes=2)
    if are_logits:
        return (ops.softplus(scores) - y * scores).mean(axis)  # the same, with p = sigmoid(scores)
    p = _clipped(scores)
    return -(y * ops.log(p) + (1 - y) * ops.log(1 - p)).mean(axis)


@declares(targets="one_hot")
def categorical_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """-Σ y·log(p), for one-hot (or soft) targets `(..., classes)`."""
    y, log_p = pair(y_true, _log_probabilities(floats(y_pred), from_logits, axis))
    y = _smoothed(y, label_smoothing, classes=y.shape[axis])
    return -(y * ops.where(y == 0, 0, log_p)).sum(axis)  # 0·log(0) is 0


@declares(targets="sparse")
def sparse_categorical_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """-log(p[y]), for class numbers `(...)` and predictions `(..., classes)`.

    >>> mg.losses.sparse_categorical_crossentropy([1], [[40.0, 0.0]], from_logits=True).numpy()
    array([40.])
    """
    log_p = _log_probabilities(floats(y_pred), from_logits, axis)
    if axis != -1:
        log_p = ops.moveaxis(log_p, axis, -1)
    labels, classes, mask = class_numbers(y_true, log_p), log_p.shape[-1], mask_of(y_pred)
    if ignore_class is not None:
        mask = labels != ignore_class if mask is None else mask & (labels != ignore_class)
    message = f"With {classes} outputs, a label is a whole number from 0 to {classes - 1}, "
    message += "but got {}. Number the classes from 0, and give the last layer a unit for each."
    refuse(labels != ops.clip(ops.rint(labels), 0, classes - 1), labels, message, mask)
    chosen = labels[..., None] == np.arange(classes, dtype=labels.dtype)
    losses = -ops.where(chosen, log_p, 0).sum(-1)
    if ignore_class is not None:
        losses = ops.where(mask, losses, 0)
        losses.mask = mask
    return losses


@declares(targets="one_hot")
def kl_divergence(y_true: Operand, y_pred: Operand) -> Tensor:
    """Σ y·log(y / p)."""
    y, p = pair(y_true, y_pred)
    message = "kl_divergence compares probabilities, but got {}. End the model with a softmax."
    refuse(outside_unit_range(p), p, message)
    y, p = (ops.clip(x, config.epsilon(), 1) for x in (y, p))
    return (y * ops.log(y / p)).sum(-1)


def _scores(y_pred: Tensor, from_logits: bool, activation: str | None) -> tuple[bool, Tensor]:
    """(True, logits) if they can be had, and otherwise (False, checked probabilities)."""
    found, logits = logits_behind(y_pred)
    if from_logits and found:
        raise ValueError(
            f"The loss has from_logits=True, but the predictions have been through a {found} "
            "already. Remove either that activation or from_logits=True."
        )
    if from_logits or (found and found == activation):
        return True, logits
    message = "A cross-entropy takes probabilities from 0 to 1, but a prediction is {}. End the "
    message += f"model with a {activation or 'softmax'}, or give the loss from_logits=True."
    refuse(outside_unit_range(y_pred), y_pred, message, mask_of(y_pred))
    return False, y_pred


def _log_probabilities(y_pred: Tensor, from_logits: bool, axis: int) -> Tensor:
    if y_pred.ndim == 0 or y_pred.shape[axis] == 1:
        raise ValueError(
            f"A categorical cross-entropy needs an output for each class, but got predictions of "
            f"shape {y_pred.shape}. With one output, use a sigmoid and 'binary_crossentropy'."
        )
    last = axis in (-1, y_pred.ndim - 1)
    are_logits, scores = _scores(y_pred, from_logits, "softmax" if last else None)
    if are_logits:
        return ops.log_softmax(scores, axis)
    return ops.log(_clipped(scores / scores.sum(axis, keepdims=True)))


def _clipped(p: Tensor) -> Tensor:
    return ops.clip(p, config.epsilon(), 1 - config.epsilon())


def _smoothed(y: Tensor, amount: float, classes: int) -> Tensor:
    if not 0 <= amount <= 1:
        raise ValueError(f"label_smoothing is from 0 to 1, but got {amount}.")
    return y * (1 - float(amount)) + float(amount) / classes if amount else y


mse, mae, kld = mean_squared_error, mean_absolute_error, kl_divergence
mape, msle = mean_absolute_percentage_error, mean_squared_logarithmic_error
