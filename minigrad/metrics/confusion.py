"""Metrics from the counts of right and wrong yes-or-no answers: precision, recall and AUC."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import flag, number, numbers, one_of, optional, whole_from
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Array, Operand, Tensor, Variable
from minigrad.losses.probabilities import check_predictions
from minigrad.losses.targets import floats, pair
from minigrad.losses.weights import ratio, refuse, require_unit_range, weigh

from .means import without_weightless
from .metric import TOTALS, Metric

# fmt: off
__all__ = [
    "AUC", "FalseNegatives", "FalsePositives", "Precision", "Recall", "TrueNegatives",
    "TruePositives",
]
# fmt: on

Thresholds = float | Sequence[float] | None
LARGEST_TABLE = 2**18  # of thresholds by predictions; beyond it, sorting takes less memory and time


def _split(scores: Tensor, cuts: Array, *weights: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each array of weights: the total weight of the scores above each cut, and of the rest."""
    if cuts.size == 1 or cuts.size * scores.size <= LARGEST_TABLE:
        above = scores > cuts[..., None]
        return [((above * w).sum(-1), (~above * w).sum(-1)) for w in weights]
    # Sort the cuts in among the scores. The running total of the weights, read at the place of a
    # cut, is then the weight up to that cut.
    order = ops.argsort(ops.concatenate([scores, cuts]))
    places = ops.argsort(order)[scores.size :]
    totals = [ops.cumsum(ops.pad(w, (0, cuts.size))[order]) for w in weights]
    return [(total[-1] - total[places], total[places]) for total in totals]


def _one_or_many(owner: Any, name: str, value: Any) -> Any:
    return (numbers if np.ndim(value) else number)(owner, name, value)


class _Counts(Metric):
    """The four cells of a yes-or-no confusion matrix, counted at one threshold or at many."""

    true_positives: Variable
    false_positives: Variable
    true_negatives: Variable
    false_negatives: Variable

    def __init__(self, cuts: Any, name: str | None, dtype: str | None) -> None:
        super().__init__(dtype, name)
        self._cuts = cuts
        self.true_positives, self.false_positives, self.true_negatives, self.false_negatives = (
            self.add_weight(np.shape(cuts), dtype=TOTALS) for _ in range(4)
        )

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        raise NotImplementedError

    def _result(self) -> Tensor:
        raise NotImplementedError

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        self.watch()
        y, p = pair(y_true, y_pred)
        mask = mask_of(without_weightless(floats(y_pred), sample_weight))
        refuse(
            (y != 0) & (y != 1),
            y,
            f"{type(self).__name__} takes labels of 0 or 1, but got {{}}.",
            mask,
        )
        y = floats(ops.where(p == p, y, np.nan), TOTALS)  # a NaN is neither a yes nor a no
        positives, negatives = (weigh(x, sample_weight, mask)[0].ravel() for x in (y, 1 - y))
        scores, cuts = self._scores(p, mask).ravel(), np.asarray(self._cuts, p.dtype)
        (hits, misses), (false_alarms, rejections) = _split(scores, cuts, positives, negatives)
        self.true_positives.assign_add(hits)
        self.false_positives.assign_add(false_alarms)
        self.true_negatives.assign_add(rejections)
        self.false_negatives.assign_add(misses)

    def result(self) -> Tensor:
        self.watch()
        return floats(self._result().detach(), self.dtype)

    def _recall(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)


class _Confusion(_Counts):
    """The counts at thresholds that the user chooses."""

    thresholds = setting(optional(_one_or_many), fixed=True)

    def __init__(
        self, thresholds: Thresholds = None, name: str | None = None, dtype: str | None = None
    ) -> None:
        self.thresholds = thresholds
        super().__init__(0.5 if thresholds is None else self.thresholds, name, dtype)

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        if self.thresholds is None:
            message = f"{type(self).__name__} takes probabilities, but a prediction is {{}}. "
            require_unit_range(p, message + "Give it a threshold: thresholds=0 for logits.", mask)
        return p


class TruePositives(_Confusion):
    """The number of yes answers that are right.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.TruePositives()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    1.0
    """

    direction = "up"

    def _result(self) -> Tensor:
        return self.true_positives


class FalsePositives(_Confusion):
    """The number of yes answers that are wrong.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.FalsePositives()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    0.0
    """

    direction = "down"

    def _result(self) -> Tensor:
        return self.false_positives


class TrueNegatives(_Confusion):
    """The number of no answers that are right.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.TrueNegatives()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    2.0
    """

    direction = "up"

    def _result(self) -> Tensor:
        return self.true_negatives


class FalseNegatives(_Confusion):
    """The number of no answers that are wrong.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.FalseNegatives()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    1.0
    """

    direction = "down"

    def _result(self) -> Tensor:
        return self.false_negatives


class Precision(_Confusion):
    """The share of the yes answers that are right; 0 if there are none.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Precision()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    1.0
    """

    direction = "up"

    def __init__(
        self, thresholds: Thresholds = None, *, name: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__(thresholds, name, dtype)

    def _result(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_positives)


class Recall(_Confusion):
    """The share of the labels of 1 that are found; 0 if there are none.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Recall()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    0.5
    """

    direction = "up"

    def __init__(
        self, thresholds: Thresholds = None, *, name: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__(thresholds, name, dtype)

    def _result(self) -> Tensor:
        return self._recall()


class AUC(_Counts):
    """The area under the ROC curve, or the precision-recall one, from evenly spaced thresholds.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.
    Predictions that lie between the same two thresholds count as tied.

    Args:
        num_thresholds: How many thresholds there are from 0 to 1. More give a more exact area.
        curve: "ROC" or "PR".
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        from_logits: Whether the predictions are raw scores that still need a sigmoid.

    >>> mg.metrics.AUC()([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).item()
    0.75
    """

    direction = "up"
    num_thresholds = setting(whole_from(2), fixed=True)
    curve = setting(one_of("ROC", "PR"))
    from_logits: bool = setting(flag)

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        *,
        name: str | None = None,
        dtype: str | None = None,
        from_logits: bool = False,
    ) -> None:
        self.num_thresholds, self.curve, self.from_logits = num_thresholds, curve, from_logits
        inner = np.linspace(0, 1, self.num_thresholds)[1:-1]
        super().__init__(
            np.r_[-1, inner, 2], name, dtype
        )  # all say yes at one end, and no at the other

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        check_predictions(p, self.from_logits, "sigmoid", mask)
        return ops.sigmoid(p) if self.from_logits else p

    def _result(self) -> Tensor:
        if self.curve == "ROC":
            x = ratio(self.false_positives, self.false_positives + self.true_negatives)
            y = self._recall()
            return ((x[:-1] - x[1:]) * (y[:-1] + y[1:]) / 2).sum()
        # Between two thresholds, hits = slope · calls + intercept. Precision is hits / calls, and
        # its integral over the hits has a logarithm in it.
        hits, calls = self.true_positives, self.true_positives + self.false_positives
        gained = hits[:-1] - hits[1:]
        slope = ratio(gained, calls[:-1] - calls[1:])
        intercept = hits[1:] - slope * calls[1:]
        growth = ops.where(calls[1:] > 0, ratio(calls[:-1], calls[1:]), 1)
        area = (slope * (gained + intercept * ops.log(growth))).sum()
        return ratio(area, hits[0] + self.false_negatives[0])
