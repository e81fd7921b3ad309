"""Intersection over union, for models that give a class to each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import as_whole, flag, number, optional, rule, whole
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor, Variable
from minigrad.losses.targets import floats, pair
from minigrad.losses.weights import also_masked, ratio, refuse, weigh
from minigrad.ops.indexing import ARRAY, add_at

from .means import without_weightless
from .metric import TOTALS, Metric

__all__ = ["BinaryIoU", "IoU", "MeanIoU"]

MOST_CLASSES = 4096  # whose confusion matrix takes 128 MB
_classes = rule(
    f"a whole number from 1 to {MOST_CLASSES:,}", lambda n: 0 < n <= MOST_CLASSES, as_whole
)


def _class_ids(metric: IoU, name: str, value: Any) -> Any:
    return rule(
        f"a list of class numbers from 0 to {metric.num_classes - 1}",
        lambda ids: ids and all(0 <= i < metric.num_classes for i in ids),
        lambda ids: list(map(as_whole, ids)),
    )(metric, name, value)


class IoU(Metric):
    """For a class: the pixels both labelled and predicted as it, over those that are either.

    The result is the mean over the target classes that occur. Labels and predictions are class
    numbers of one shape, such as `(batch, height, width)`. `total_cm` is the confusion matrix so
    far, with a row for each true class.

    Args:
        num_classes: How many classes there are.
        target_class_ids: The classes to take the mean of.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        ignore_class: A label, such as 255, whose pixels are left out.
        sparse_y_true: Whether the labels are class numbers, and not one-hot.
        sparse_y_pred: Whether the predictions are class numbers, and not a score for each class.
        axis: The axis of the classes, in what is not sparse.

    >>> mg.metrics.IoU(2, [0])([0, 0, 1, 1], [0, 1, 1, 1]).item()
    0.5
    """

    direction = "up"
    num_classes: int = setting(_classes, fixed=True)
    target_class_ids: list[int] = setting(_class_ids)
    ignore_class = setting(optional(whole))
    sparse_y_true, sparse_y_pred = setting(flag), setting(flag)
    axis = setting(whole)
    total_cm: Variable

    def __init__(
        self,
        num_classes: int,
        target_class_ids: Sequence[int],
        name: str | None = None,
        dtype: str | None = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        # Keras' files name a type of whole numbers here, for its counts. Our totals hold those too.
        super().__init__(None if dtype in ("int", "int32", "int64") else dtype, name)
        self.num_classes, self.target_class_ids = num_classes, list(target_class_ids)
        self.sparse_y_true, self.sparse_y_pred = sparse_y_true, sparse_y_pred
        self.ignore_class, self.axis = ignore_class, axis
        self.total_cm = self.add_weight((num_classes, num_classes), dtype=TOTALS)

    def _predicted(self, p: Tensor) -> Tensor:
        return p if self.sparse_y_pred else self._largest(p)

    def _largest(self, scores: Tensor) -> Tensor:
        if scores.shape[self.axis] != self.num_classes:
            raise ValueError(
                f"{type(self).__name__} needs a score for each of {self.num_classes} classes on "
                f"axis {self.axis}, but got shape {scores.shape}."
            )
        return ops.where(ops.isnan(scores).any(self.axis), np.nan, scores.argmax(self.axis))

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        self.watch()
        y, p = floats(y_true), floats(y_pred)
        y, p = y if self.sparse_y_true else self._largest(y), self._predicted(p)
        kind, last = type(self).__name__, self.num_classes - 1
        remedy = "If the model gives a score for each class, pass sparse_y_pred=False."
        if self.sparse_y_pred and p.size == y.size * self.num_classes > y.size:
            raise ValueError(f"{kind} got labels {y.shape} but predictions {p.shape}. {remedy}")
        y, p = pair(y, p)
        counted = without_weightless(also_masked(p, mask_of(y_pred)), sample_weight)
        mask = also_masked(
            counted, None if self.ignore_class is None else y != self.ignore_class
        ).mask
        true, predicted = (ops.clip(ops.rint(ops.where(x == x, x, 0)), 0, last) for x in (y, p))
        wanted = f"{kind} takes class numbers from 0 to {last}, but"
        refuse(y != true, y, f"{wanted} a label is {{}}. Use ignore_class to leave it out.", mask)
        refuse(abs(p - predicted) > 0, p, f"{wanted} a prediction is {{}}. {remedy}", mask)
        ones = floats(p * 0 + 1, TOTALS)  # or NaN, for a prediction that is NaN
        cells = (true.astype(np.int32), predicted.astype(np.int32))
        weights = weigh(ones, sample_weight, mask)[0]
        shape = self.total_cm.shape
        self.total_cm.assign_add(add_at(weights, *cells, index=(ARRAY, ARRAY), shape=shape))

    def result(self) -> Tensor:
        self.watch()
        table, ids = self.total_cm, np.array(self.target_class_ids)
        both = table[ids, ids]
        either = (table.sum(0) + table.sum(1))[ids] - both
        return floats(ratio(ratio(both, either).sum(), (either != 0).sum()), self.dtype)


class MeanIoU(IoU):
    """The mean `IoU` of all the classes that occur. Labels and predictions have one shape.

    Args:
        num_classes: How many classes there are.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        ignore_class: A label, such as 255, whose pixels are left out.
        sparse_y_true: Whether the labels are class numbers, and not one-hot.
        sparse_y_pred: Whether the predictions are class numbers, and not a score for each class.
        axis: The axis of the classes, in what is not sparse.

    >>> mg.metrics.MeanIoU(2)([0, 0, 1, 1], [0, 0, 0, 0]).item()
    0.25
    """

    target_class_ids = setting(_class_ids, fixed=True)

    def __init__(
        self,
        num_classes: int,
        name: str | None = None,
        dtype: str | None = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        every = range(_classes(self, "num_classes", num_classes))
        super().__init__(
            num_classes, every, name, dtype, ignore_class, sparse_y_true, sparse_y_pred, axis
        )


class BinaryIoU(IoU):
    """The `IoU` of labels of 0 or 1, and predictions of the same shape that are scores.

    Args:
        target_class_ids: The classes to take the mean of.
        threshold: A prediction from this up means class 1.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.BinaryIoU([1])([0, 1, 1], [0.2, 0.4, 0.9]).item()
    0.5
    """

    threshold = setting(number)
    ignore_class, axis = setting(fixed=True), setting(fixed=True)
    sparse_y_true, sparse_y_pred = setting(flag, fixed=True), setting(flag, fixed=True)

    def __init__(
        self,
        target_class_ids: Sequence[int] = (0, 1),
        threshold: float = 0.5,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(2, target_class_ids, name, dtype)
        self.threshold = threshold

    def _predicted(self, p: Tensor) -> Tensor:
        return ops.where(p == p, floats(p >= self.threshold, p.dtype), np.nan)
