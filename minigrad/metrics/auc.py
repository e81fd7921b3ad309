"""The area under a curve that is drawn by moving the threshold from 0 to 1."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from minigrad import ops
from minigrad.common.checks import as_number, count, flag, one_of, optional, rule, whole_from
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor
from minigrad.losses.probabilities import check_predictions
from minigrad.losses.weights import ratio

from .counts import Counts

__all__ = ["AUC"]

# The height of the strip between two points of the curve.
_HEIGHTS = {
    "interpolation": lambda a, b: (a + b) / 2,
    "minoring": ops.minimum,
    "majoring": ops.maximum,
}
_thresholds = rule(
    "a list of numbers from 0 to 1",
    lambda xs: all(0 <= x <= 1 for x in xs),
    lambda xs: sorted(map(as_number, xs)),
)
_label_weights = rule(
    "a list of numbers from 0 up",
    lambda xs: all(0 <= x < np.inf for x in xs),
    lambda xs: list(map(as_number, xs)),
)


class AUC(Counts):
    """The area under the ROC curve, or the precision-recall one, from a number of thresholds.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.
    Predictions that lie between the same two thresholds count as tied.

    Args:
        num_thresholds: How many evenly spaced thresholds there are from 0 to 1. More give a more
            exact area.
        curve: "ROC" or "PR".
        summation_method: How the curve runs between two thresholds: "interpolation" joins them,
            "minoring" takes the lower one, and "majoring" the higher.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        thresholds: A list of thresholds, in place of the evenly spaced ones.
        multi_label: Whether each output has a curve of its own. The result is their mean area.
        num_labels: With `multi_label`, the number of outputs; by default that of the first batch.
        label_weights: How much each output counts.
        from_logits: Whether the predictions are raw scores that still need a sigmoid.

    >>> mg.metrics.AUC()([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).item()
    0.75
    """

    direction = "up"
    num_thresholds = setting(whole_from(2), fixed=True)
    thresholds = setting(optional(_thresholds), fixed=True)
    curve = setting(one_of("ROC", "PR", any_case=True))
    summation_method = setting(one_of(*_HEIGHTS, any_case=True))
    multi_label, num_labels = setting(flag, fixed=True), setting(optional(count), fixed=True)
    label_weights = setting(optional(_label_weights))
    from_logits: bool = setting(flag)

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        summation_method: str = "interpolation",
        name: str | None = None,
        dtype: str | None = None,
        thresholds: Sequence[float] | None = None,
        multi_label: bool = False,
        num_labels: int | None = None,
        label_weights: Sequence[float] | None = None,
        from_logits: bool = False,
    ) -> None:
        self.curve, self.summation_method, self.from_logits = curve, summation_method, from_logits
        self.multi_label, self.num_labels = multi_label, num_labels
        self.label_weights, self.thresholds = label_weights, thresholds
        self.num_thresholds = num_thresholds if thresholds is None else len(thresholds) + 2
        if num_thresholds not in (200, self.num_thresholds):
            raise ValueError("AUC takes either num_thresholds or a list of thresholds, not both.")
        if num_labels and not multi_label:
            raise ValueError("AUC uses num_labels only with multi_label=True.")
        even = np.linspace(0, 1, self.num_thresholds)[1:-1]
        # All say yes at the first cut, and no at the last.
        super().__init__(np.r_[-1, self.thresholds or even, 2], name, dtype)
        if num_labels:
            self._make_totals(num_labels)
        elif not multi_label:
            self._make_totals()

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        check_predictions(p, self.from_logits, "sigmoid", mask)
        if self.multi_label and p.ndim < 2:
            raise ValueError(f"A multi_label AUC needs shape (batch, outputs), but got {p.shape}.")
        return ops.sigmoid(p) if self.from_logits else p

    def _answers(self, x: Tensor) -> Tensor:
        return x.reshape(-1, *x.shape[-1:]) if self.multi_label else x.ravel()

    def _weighted(self, x: Tensor, sample_weight: Operand, mask: Tensor | None) -> Tensor:
        x, weights = super()._weighted(x, sample_weight, mask), self.label_weights
        if weights is not None and x.shape[-1:] != (len(weights),):
            raise ValueError(f"AUC has {len(weights)} label_weights, but got shape {x.shape}.")
        return x if weights is None or self.multi_label else x * np.array(weights)

    def _result(self) -> Tensor:
        areas = self._strips().sum(0)
        if self.multi_label and self.label_weights is not None:
            return ratio((areas * np.array(self.label_weights)).sum(), sum(self.label_weights))
        return areas.mean()

    def _strips(self) -> Tensor:
        """The area between each two neighbouring thresholds."""
        if self.curve == "ROC":
            x = ratio(self.false_positives, self.false_positives + self.true_negatives)
            y = self._recall()
        elif self.summation_method != "interpolation":
            x, y = self._recall(), self._precision()
        else:
            return self._curved_strips()
        return (x[:-1] - x[1:]) * _HEIGHTS[self.summation_method](y[:-1], y[1:])  # type: ignore[no-any-return,operator]

    def _curved_strips(self) -> Tensor:
        # Between two thresholds, hits = slope · calls + intercept. Precision is hits / calls, and
        # its integral over the hits has a logarithm in it.
        hits, calls = self.true_positives, self.true_positives + self.false_positives
        gained = hits[:-1] - hits[1:]
        slope = ratio(gained, calls[:-1] - calls[1:])
        intercept = hits[1:] - slope * calls[1:]
        growth = ops.where(calls[1:] > 0, ratio(calls[:-1], calls[1:]), 1)
        area = slope * (gained + intercept * ops.log(growth))
        return ratio(area, hits[0] + self.false_negatives[0])
