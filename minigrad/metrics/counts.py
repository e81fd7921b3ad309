"""Counting right and wrong yes-or-no answers, at one threshold or at many."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.masks import mask_of
from minigrad.engine import Array, Operand, Tensor, Variable
from minigrad.losses.targets import floats, pair
from minigrad.losses.weights import ratio, refuse, weigh

from .means import without_weightless
from .metric import TOTALS, Metric

LARGEST_TABLE = 2**18  # of thresholds by predictions; beyond it, sorting takes less memory and time


def _split(scores: Tensor, cuts: Array, *weights: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each array of weights: the total weight of the scores above each cut, and of the rest.

    The scores and weights are `(answers, ...)`, and each total is `(*cuts.shape, ...)`.
    """
    lined_up = cuts.reshape(cuts.shape + (1,) * scores.ndim)
    if cuts.size == 1 or cuts.size * scores.size <= LARGEST_TABLE:
        above = scores > lined_up
        return [((above * w).sum(cuts.ndim), (~above * w).sum(cuts.ndim)) for w in weights]
    # Sort the cuts in among the scores. The running total of the weights, read at the place of a
    # cut, is then the weight up to that cut.
    more = np.broadcast_to(lined_up[:, 0], (cuts.size, *scores.shape[1:]))
    order = ops.argsort(ops.concatenate([scores, more]), 0)
    places = ops.argsort(order, 0)[len(scores) :]
    found = []
    for w in weights:
        padded = ops.concatenate([w, np.zeros(more.shape, w.dtype)])
        running = ops.cumsum(ops.take_along_axis(padded, order, 0), 0)
        below = ops.take_along_axis(running, places, 0)
        found.append((running[-1] - below, below))
    return found


class Counts(Metric):
    """The four cells of a yes-or-no confusion matrix. A score above a cut means yes."""

    true_positives: Variable
    false_positives: Variable
    true_negatives: Variable
    false_negatives: Variable

    def __init__(self, cuts: Any, name: str | None, dtype: str | None) -> None:
        super().__init__(dtype, name)
        self._cuts = cuts

    def _make_totals(self, *columns: int) -> None:
        self.true_positives, self.false_positives, self.true_negatives, self.false_negatives = (
            self.add_weight((*np.shape(self._cuts), *columns), dtype=TOTALS) for _ in range(4)
        )

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        """What is compared with the cuts, in the shape of the predictions."""
        raise NotImplementedError

    def _answers(self, x: Tensor) -> Tensor:
        """The elements that count: `(answers,)`, or `(answers, columns)` to count columns apart."""
        return x.ravel()

    def _weighted(self, x: Tensor, sample_weight: Operand, mask: Tensor | None) -> Tensor:
        return weigh(x, sample_weight, mask)[0]

    def _result(self) -> Tensor:
        raise NotImplementedError

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        self.watch()
        y, p = pair(y_true, y_pred)
        mask = mask_of(without_weightless(floats(y_pred), sample_weight))
        message = f"{type(self).__name__} takes labels of 0 or 1, but got {{}}."
        refuse((y != 0) & (y != 1), y, message, mask)
        y = floats(ops.where(p == p, y, np.nan), TOTALS)  # a NaN is neither a yes nor a no
        yes, no = (self._answers(self._weighted(x, sample_weight, mask)) for x in (y, 1 - y))
        scores, cuts = self._answers(self._scores(p, mask)), np.asarray(self._cuts, p.dtype)
        if not self.own_variables:  # the first batch tells how many columns there are
            self._make_totals(*scores.shape[1:])
        if (columns := self.true_positives.shape[cuts.ndim :]) != scores.shape[1:]:
            raise ValueError(
                f"This {type(self).__name__} counts {columns[0]} outputs, but got shape {p.shape}."
            )
        (hits, misses), (false_alarms, rejections) = _split(scores, cuts, yes, no)
        self.true_positives.assign_add(hits)
        self.false_positives.assign_add(false_alarms)
        self.true_negatives.assign_add(rejections)
        self.false_negatives.assign_add(misses)

    def result(self) -> Tensor:
        self.watch()
        return floats(self._result().detach() if self.own_variables else 0.0, self.dtype)

    def _recall(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)

    def _precision(self) -> Tensor:
        return ratio(self.true_positives, self.true_positives + self.false_positives)
