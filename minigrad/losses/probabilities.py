"""The losses for probabilities: the cross-entropies and the Kullback-Leibler divergence.

After a softmax or a sigmoid these go back to its input, the logits. A probability that has rounded
to 0 or 1 no longer says how wrong it is, and has no gradient.
"""

from __future__ import annotations

import numpy as np

from minigrad import config, ops
from minigrad.common.masks import mask_of
from minigrad.engine import Operand, Tensor

from .declarations import declares
from .targets import class_numbers, floats, pair
from .weights import also_masked, refuse, require_unit_range

# fmt: off
__all__ = [
    "binary_crossentropy", "categorical_crossentropy", "kl_divergence", "kld",
    "sparse_categorical_crossentropy",
]
# fmt: on


@declares(targets="binary")
def binary_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """The mean of -y·log(p) - (1 - y)·log(1 - p), for outputs that each say yes or no.

    Args:
        y_true: Labels from 0 to 1, `(..., outputs)`.
        y_pred: Probabilities of the same shape. The result has shape `(...)`.
        from_logits: Whether `y_pred` is raw scores that still need a sigmoid.
        label_smoothing: How far to move each label towards 1/2, from 0 to 1.
        axis: The axis of the outputs.

    >>> mg.losses.binary_crossentropy([[1]], [[0.5]]).numpy().round(3)
    array([0.693])
    """
    y, p = pair(y_true, y_pred)
    message = "binary_crossentropy takes labels from 0 to 1, but got {}. Scale or recode them; "
    message += "for more than two classes, use 'sparse_categorical_crossentropy'."
    require_unit_range(y, message, mask_of(y_pred), room=0.1)  # a GAN adds noise to its labels
    y = _smoothed(y, label_smoothing, classes=2)
    check_predictions(p, from_logits, "sigmoid", mask_of(y_pred))
    if from_logits or p.logits:
        z = p.logits.log_odds if p.logits else p
        if p.logits and p.logits.kind == "softmax":  # where a logit of -inf rules a class out
            z = ops.clip(z, -1e30, 1e30)
        return (ops.softplus(z) - y * z).mean(axis)  # the equation above, with p = sigmoid(z)
    p = _clipped(p)
    return -(y * ops.log(p) + (1 - y) * ops.log(1 - p)).mean(axis)


@declares(targets="one_hot")
def categorical_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """-Σ y·log(p), for choosing one of several classes, with one-hot targets.

    Args:
        y_true: One-hot rows, or probabilities, `(..., classes)`.
        y_pred: Probabilities of the same shape. The result has shape `(...)`.
        from_logits: Whether `y_pred` is raw scores that still need a softmax.
        label_smoothing: How far to move each row towards equal probabilities, from 0 to 1.
        axis: The axis of the classes.

    >>> mg.losses.categorical_crossentropy([[0, 1]], [[0.75, 0.25]]).numpy().round(3)
    array([1.386])
    """
    y, log_p = pair(y_true, _log_probabilities(y_pred, from_logits, axis))
    y = _smoothed(y, label_smoothing, classes=y.shape[axis])
    return -(y * ops.where(y == 0, 0, log_p)).sum(axis)  # 0·log(0) is 0


@declares(targets="sparse")
def sparse_categorical_crossentropy(
    y_true: Operand,
    y_pred: Operand,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
    label_smoothing: float = 0.0,
) -> Tensor:
    """-log(p[y]), for choosing one of several classes, with class numbers as targets.

    Args:
        y_true: Class numbers from 0 up, `(...)`. The result has this shape too.
        y_pred: Probabilities, `(..., classes)`.
        from_logits: Whether `y_pred` is raw scores that still need a softmax.
        ignore_class: A label, such as -1, whose rows or steps are left out like padding.
        axis: The axis of the classes.
        label_smoothing: How far to move each label towards equal probabilities, from 0 to 1.

    >>> mg.losses.sparse_categorical_crossentropy([1], [[40.0, 0.0]], from_logits=True).numpy()
    array([40.])
    """
    log_p = _log_probabilities(y_pred, from_logits, axis)
    if axis != -1:
        log_p = ops.moveaxis(log_p, axis, -1)
    labels, mask = class_numbers(y_true, log_p), mask_of(y_pred)
    if ignore_class is not None:
        mask = also_masked(also_masked(log_p, mask), labels != ignore_class).mask
    check_labels(labels, log_p.shape[-1], mask)
    chosen = labels[..., None] == np.arange(log_p.shape[-1], dtype=labels.dtype)
    if label_smoothing:
        y = _smoothed(floats(chosen, log_p.dtype), label_smoothing, classes=log_p.shape[-1])
        losses = -(y * log_p).sum(-1)
    else:
        losses = -ops.where(chosen, log_p, 0).sum(-1)
    if ignore_class is not None:
        losses = also_masked(ops.where(mask, losses, 0), mask)
    return losses


@declares(targets="one_hot")
def kl_divergence(y_true: Operand, y_pred: Operand) -> Tensor:
    """Σ y·log(y / p), from two sets of probabilities `(..., classes)` to `(...)`.

    >>> mg.losses.kl_divergence([[0.5, 0.5]], [[0.25, 0.75]]).numpy().round(3)
    array([0.144])
    """
    y, p = pair(y_true, y_pred)
    message = "kl_divergence compares probabilities, but "
    require_unit_range(y, message + "a target is {}.", mask_of(y_pred))
    require_unit_range(p, message + "got {}. End the model with a softmax.", mask_of(y_pred))
    log_p = p.logits.log_p if p.logits else ops.log(ops.clip(p, config.epsilon(), 1))
    log_p = ops.where((y == 0) & (log_p == -np.inf), 0, log_p)  # 0·log(0) is 0
    y = ops.clip(y, config.epsilon(), 1)
    return (y * (ops.log(y) - log_p)).sum(-1)


kld = kl_divergence


def check_labels(labels: Tensor, classes: int, mask: Tensor | None) -> None:
    """Refuse an unmasked label that is not the number of a class."""
    message = f"With {classes} outputs, a label is a whole number from 0 to {classes - 1}, "
    message += "but got {}. Number the classes from 0, and give the last layer a unit for each."
    refuse(labels != ops.clip(ops.rint(labels), 0, classes - 1), labels, message, mask)


def check_predictions(p: Tensor, from_logits: bool, activation: str, mask: Tensor | None) -> None:
    """Refuse raw scores where probabilities are expected, and probabilities where logits are."""
    if from_logits and p.logits:
        raise ValueError(
            f"from_logits is True, but the predictions have been through a {p.logits.kind} "
            "already. Remove either that activation or from_logits=True."
        )
    if not from_logits and not p.logits:
        message = "This loss or metric takes probabilities from 0 to 1, but a prediction is {}. "
        message += f"End the model with a {activation}, or pass from_logits=True."
        require_unit_range(p, message, mask)


def _log_probabilities(y_pred: Operand, from_logits: bool, axis: int) -> Tensor:
    p = floats(y_pred)
    if p.ndim == 0 or p.shape[axis] == 1:
        raise ValueError(
            f"A categorical cross-entropy needs an output for each class, but got predictions of "
            f"shape {p.shape}. With one output, use a sigmoid and 'binary_crossentropy'."
        )
    check_predictions(p, from_logits, "softmax", mask_of(y_pred))
    if not p.logits:
        if from_logits:
            return ops.log_softmax(p, axis)
        return ops.log(_clipped(p / p.sum(axis, keepdims=True)))
    is_its_softmax = p.logits.kind == "softmax" and axis in (-1, p.ndim - 1)
    return ops.log_softmax(p.logits.value if is_its_softmax else p.logits.log_p, axis)


def _clipped(p: Tensor) -> Tensor:
    return ops.clip(p, config.epsilon(), 1 - config.epsilon())


def _smoothed(y: Tensor, amount: float, classes: int) -> Tensor:
    if not 0 <= amount <= 1:
        raise ValueError(f"label_smoothing is from 0 to 1, but got {amount}.")
    return y * (1 - float(amount)) + float(amount) / classes if amount else y
