"""Metrics that are computed from totals of several kinds: precision, recall, AUC and R²."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import config, ops
from minigrad.engine import Operand, Tensor
from minigrad.losses.targets import mask_of, outside_unit_range, pair, ratio, refuse, weigh

from .metric import Metric

# fmt: off
__all__ = [
    "AUC", "FalseNegatives", "FalsePositives", "Precision", "R2Score", "Recall", "TrueNegatives",
    "TruePositives",
]
# fmt: on


class _Confusion(Metric):
    """The four cells of a yes-or-no confusion matrix, counted at one threshold or at many."""

    def __init__(self, thresholds: float | Sequence[float] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.thresholds = thresholds
        self.true_positives, self.false_positives, self.true_negatives, self.false_negatives = (
            self.add_weight(np.shape(self._cuts())) for _ in range(4)
        )

    def _cuts(self) -> Any:
        return 0.5 if self.thresholds is None else self.thresholds

    def _scores(self, y_pred: Tensor) -> Tensor:
        return y_pred

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        self.watch()
        y, p = pair(y_true, y_pred)
        mask = mask_of(y_pred)
        refuse((y != 0) & (y != 1), y, "This metric takes labels of 0 or 1, but got {}.", mask)
        positives, negatives = (weigh(x, sample_weight, mask)[0].ravel() for x in (y, 1 - y))
        yes = self._scores(p).ravel() > np.asarray(self._cuts(), p.dtype)[..., None]
        self.true_positives.assign_add(ops.where(yes, positives, 0).sum(-1))
        self.false_positives.assign_add(ops.where(yes, negatives, 0).sum(-1))
        self.true_negatives.assign_add(ops.where(yes, 0, negatives).sum(-1))
        self.false_negatives.assign_add(ops.where(yes, 0, positives).sum(-1))

    def _recall(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)


class TruePositives(_Confusion):
    direction = "up"

    def result(self) -> Tensor:
        return self.true_positives.detach()


class FalsePositives(_Confusion):
    direction = "down"

    def result(self) -> Tensor:
        return self.false_positives.detach()


class TrueNegatives(_Confusion):
    direction = "up"

    def result(self) -> Tensor:
        return self.true_negatives.detach()


class FalseNegatives(_Confusion):
    direction = "down"

    def result(self) -> Tensor:
        return self.false_negatives.detach()


class Precision(_Confusion):
    """The share of predicted positives that are right. For logits, pass `thresholds=0`."""

    direction = "up"

    def result(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_positives)


class Recall(_Confusion):
    """The share of real positives that are found.

    >>> mg.metrics.Recall()([1, 1, 0], [0.9, 0.2, 0.7]).item()
    0.5
    """

    direction = "up"

    def result(self) -> Tensor:
        return self._recall()


class AUC(_Confusion):
    """The area under the ROC curve, or the precision-recall one, from evenly spaced thresholds."""

    direction = "up"

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        name: str | None = None,
        dtype: str | None = None,
        from_logits: bool = False,
    ) -> None:
        if curve not in ("ROC", "PR") or num_thresholds < 2:
            raise ValueError(
                f"AUC takes curve 'ROC' or 'PR' and at least 2 thresholds, but got {curve!r} and "
                f"{num_thresholds}."
            )
        self.num_thresholds, self.curve, self.from_logits = num_thresholds, curve, from_logits
        super().__init__(name=name, dtype=dtype)

    def _cuts(self) -> Any:
        inner = np.linspace(0, 1, self.num_thresholds)[1:-1]
        return [-config.epsilon(), *inner, 1 + config.epsilon()]

    def _scores(self, y_pred: Tensor) -> Tensor:
        if self.from_logits:
            return ops.sigmoid(y_pred)
        message = "AUC takes probabilities, but a prediction is {}. Give it from_logits=True."
        refuse(outside_unit_range(y_pred), y_pred, message)
        return y_pred

    def result(self) -> Tensor:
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


class R2Score(Metric):
    """1 - (squared error) / (squared spread of the targets), averaged over the outputs."""

    direction = "up"

    unwatched = ("variables",)

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        y, p = pair(y_true, y_pred)
        y, p = (x.reshape(*x.shape, *[1] * (x.ndim == 1)).astype(self.dtype) for x in (y, p))
        terms = (ops.ones_like(y), y, ops.square(y), ops.square(y - p))
        for _ in terms[len(self.variables) :]:  # the first batch tells how many outputs there are
            self.add_weight(y.shape[-1:])
        for total, term in zip(self.variables, terms, strict=True):
            weighted, _ = weigh(term, sample_weight, mask_of(y_pred))
            total.assign_add(weighted.reshape(-1, y.shape[-1]).sum(0))

    def result(self) -> Tensor:
        if not self.variables:
            return Tensor(0.0)
        count, total, squares, errors = self.variables
        spread = squares - ratio(ops.square(total), count)
        return ops.where(spread > 0, 1 - ratio(errors, spread), errors == 0).mean()
