"""How often the predicted class is the right one. Targets that name no class are an error."""

from __future__ import annotations

import numpy as np

from minigrad import ops
from minigrad.common.checks import number, whole_from
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor
from minigrad.losses.declarations import declares
from minigrad.losses.probabilities import check_labels
from minigrad.losses.targets import class_numbers, floats, pair
from minigrad.losses.weights import refuse

from .means import MeanOf

# fmt: off
__all__ = [
    "Accuracy", "BinaryAccuracy", "CategoricalAccuracy", "SparseCategoricalAccuracy",
    "SparseTopKCategoricalAccuracy", "TopKCategoricalAccuracy", "binary_accuracy",
    "categorical_accuracy", "sparse_categorical_accuracy", "sparse_top_k_categorical_accuracy",
    "top_k_categorical_accuracy",
]
# fmt: on

FOR_REGRESSION = "For a regression, use a metric such as 'mae'."


@declares(direction="up")
def _equal(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    message = "Accuracy() compares labels, which are whole numbers, but got {}. For a model's "
    message += f"outputs, write metrics=['accuracy']. {FOR_REGRESSION}"
    for x in (y, p):
        refuse(x != ops.rint(x), x, message, mask_of(y_pred))
    return floats(y == p)


@declares(direction="up")
def _on_the_right_side(y_true: Operand, y_pred: Operand, threshold: float = 0.5) -> Tensor:
    y, p = pair(y_true, y_pred)
    is_no = (y == 0) | (y == -1) if threshold == 0 else y == 0
    message = "A binary accuracy takes labels of 0 and 1, but got {}. For labels of -1 and 1, use "
    message += f"BinaryAccuracy(threshold=0). {FOR_REGRESSION}"
    refuse(~is_no & (y != 1), y, message, mask_of(y_pred))
    return floats(ops.where(is_no, p <= threshold, p > threshold), p.dtype)


@declares(direction="up")
def binary_accuracy(y_true: Operand, y_pred: Operand, threshold: float = 0.5) -> Tensor:
    """The share of each row's outputs that are on their label's side of `threshold`.

    Labels and predictions are `(..., outputs)`, and the result is `(...)`. A label is 0 or 1; with
    `threshold=0`, it can also be -1.

    >>> mg.metrics.binary_accuracy([[1, 0]], [[0.9, 0.6]]).numpy()
    array([0.5])
    """
    return _on_the_right_side(y_true, y_pred, threshold).mean(-1)


def _class_scores(y_pred: Operand) -> Tensor:
    """The predictions, if they have an output for each of several classes."""
    p = floats(y_pred)
    if p.ndim == 0 or p.shape[-1] == 1:
        raise ValueError(
            f"A categorical accuracy needs an output for each class, but got predictions of shape "
            f"{p.shape}. With one output, use 'binary_accuracy'."
        )
    return p


def _checked(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Class numbers `(...)` and predictions `(..., classes)` that suit each other."""
    p = _class_scores(y_pred)
    labels = class_numbers(y_true, p)
    check_labels(labels, p.shape[-1], mask_of(y_pred))
    return labels, p


def _is_largest(labels: Tensor, p: Tensor) -> Tensor:
    return floats((labels == p.argmax(-1)) & ~ops.isnan(p.max(-1)), p.dtype)


@declares(direction="up")
def sparse_top_k_categorical_accuracy(y_true: Operand, y_pred: Operand, k: int = 5) -> Tensor:
    """1 where the labelled class is among the `k` largest outputs, and 0 elsewhere.

    Labels are `(...)`, and predictions `(..., classes)`. Of equal outputs, the first ranks higher.

    >>> mg.metrics.sparse_top_k_categorical_accuracy([1, 2], np.ones((2, 3)), k=2).numpy()
    array([1., 0.])
    """
    labels, p = _checked(y_true, y_pred)
    classes, label = np.arange(p.shape[-1], dtype=p.dtype), labels[..., None]
    own = ops.where(classes == label, p, -np.inf).max(-1, keepdims=True)
    is_behind = ops.where(classes < label, p < own, p <= own)  # False for NaN, which is never right
    return floats(floats(~is_behind).sum(-1) < k, p.dtype)


@declares(direction="up")
def sparse_categorical_accuracy(y_true: Operand, y_pred: Operand) -> Tensor:
    """1 where the largest output is the labelled class's, and 0 elsewhere.

    Labels are `(...)`, and predictions `(..., classes)`. Of equal outputs, the first wins.

    >>> mg.metrics.sparse_categorical_accuracy([1, 1], [[0.2, 0.8], [0.6, 0.4]]).numpy()
    array([1., 0.])
    """
    return _is_largest(*_checked(y_true, y_pred))


def _named_classes(y_true: Operand, y_pred: Operand) -> Tensor:
    """The class that each row of targets names. Rows of -1 and 1, and smoothed rows, do so too."""
    y, _ = pair(y_true, y_pred)
    message = "A categorical accuracy takes one-hot labels, but got {}. " + FOR_REGRESSION
    refuse(~(abs(y) <= 1), y, message, mask_of(y_pred))
    winners = floats(y == y.max(-1, keepdims=True)).sum(-1)
    message = "A categorical accuracy takes one-hot labels, but a row has {} equal largest values. "
    message += "For several labels a row, use 'binary_accuracy'. Mask any rows that are padding."
    are_probabilities = (abs(y.sum(-1) - 1) < 1e-3) & (y.min(-1) >= 0)
    refuse((winners > 1) & ~are_probabilities, winners, message, mask_of(y_pred))
    return y.argmax(-1)


@declares(direction="up")
def categorical_accuracy(y_true: Operand, y_pred: Operand) -> Tensor:
    """1 where the largest output is where the one-hot target has its 1, and 0 elsewhere.

    Targets and predictions are `(..., classes)`, and the result is `(...)`.

    >>> mg.metrics.categorical_accuracy([[0, 1]], [[0.2, 0.8]]).numpy()
    array([1.])
    """
    return _is_largest(_named_classes(y_true, y_pred), _class_scores(y_pred))


@declares(direction="up")
def top_k_categorical_accuracy(y_true: Operand, y_pred: Operand, k: int = 5) -> Tensor:
    """1 where the one-hot target's class is among the `k` largest outputs, and 0 elsewhere.

    Targets and predictions are `(..., classes)`, and the result is `(...)`.

    >>> mg.metrics.top_k_categorical_accuracy([[0, 1, 0]], [[0.5, 0.3, 0.2]], k=2).numpy()
    array([1.])
    """
    return sparse_top_k_categorical_accuracy(_named_classes(y_true, y_pred), y_pred, k)


class Accuracy(MeanOf):
    """How often a predicted label equals the true one. Both are whole numbers, of one shape.

    For the outputs of a model, give `compile` the name "accuracy" instead.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Accuracy()([3, 1], [3, 2]).item()
    0.5
    """

    fn = staticmethod(_equal)


class BinaryAccuracy(MeanOf):
    """How often an output is on its label's side of a threshold.

    Labels of 0 or 1, and predictions, are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        threshold: An output above this means yes. Use 0 for logits, and for labels of -1 and 1.

    >>> mg.metrics.BinaryAccuracy()([1, 0], [0.9, 0.6]).item()
    0.5
    """

    fn = staticmethod(_on_the_right_side)
    threshold: float = setting(number)

    def __init__(
        self, name: str | None = None, dtype: str | None = None, threshold: float = 0.5
    ) -> None:
        super().__init__(name, dtype)
        self.threshold = threshold


class CategoricalAccuracy(MeanOf):
    """How often the largest output is where the one-hot target has its 1.

    Targets and predictions are `(batch, ..., classes)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.CategoricalAccuracy()([[0, 1]], [[0.2, 0.8]]).item()
    1.0
    """

    fn = staticmethod(categorical_accuracy)


class SparseCategoricalAccuracy(MeanOf):
    """How often the largest output is the labelled class's.

    Labels are `(batch, ...)`, and predictions are `(batch, ..., classes)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.SparseCategoricalAccuracy()([1, 1], [[0.2, 0.8], [0.6, 0.4]]).item()
    0.5
    """

    fn = staticmethod(sparse_categorical_accuracy)


class TopKCategoricalAccuracy(MeanOf):
    """How often the one-hot target's class is among the `k` largest outputs.

    Targets and predictions are `(batch, ..., classes)`.

    Args:
        k: How many of the largest outputs count.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.TopKCategoricalAccuracy(2)([[0, 1, 0]], [[0.5, 0.3, 0.2]]).item()
    1.0
    """

    fn = staticmethod(top_k_categorical_accuracy)
    k = setting(whole_from(1))

    def __init__(self, k: int = 5, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name, dtype)
        self.k = k


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    """How often the labelled class is among the `k` largest outputs.

    Labels are `(batch, ...)`, and predictions are `(batch, ..., classes)`.

    Args:
        k: How many of the largest outputs count.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.SparseTopKCategoricalAccuracy(2)([2], [[0.5, 0.3, 0.2]]).item()
    0.0
    """

    fn = staticmethod(sparse_top_k_categorical_accuracy)
