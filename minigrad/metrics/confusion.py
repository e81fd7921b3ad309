"""Metrics from the counts of right and wrong yes-or-no answers, such as precision and recall."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import count, number, numbers, optional, whole_from
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.losses.weights import require_unit_range

from .counts import Counts

# fmt: off
__all__ = [
    "FalseNegatives", "FalsePositives", "Precision", "Recall", "TrueNegatives", "TruePositives",
]
# fmt: on

Thresholds = float | Sequence[float] | None


def _one_or_many(owner: Any, name: str, value: Any) -> Any:
    return (numbers if np.ndim(value) else number)(owner, name, value)


class _Confusion(Counts):
    """The counts at thresholds that the user chooses."""

    thresholds = setting(optional(_one_or_many), fixed=True)

    def __init__(
        self, thresholds: Thresholds = None, name: str | None = None, dtype: str | None = None
    ) -> None:
        self.thresholds = thresholds
        super().__init__(0.5 if thresholds is None else self.thresholds, name, dtype)
        self._make_totals()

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


class _Share(_Confusion):
    """Precision and recall, which can look at the best guesses alone, or at one class."""

    top_k = setting(optional(count), fixed=True)
    class_id = setting(optional(whole_from(0)))

    def __init__(
        self,
        thresholds: Thresholds = None,
        top_k: int | None = None,
        class_id: int | None = None,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(thresholds, name, dtype)
        self.top_k, self.class_id = top_k, class_id

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        if self.top_k is None:
            return super()._scores(p, mask)
        last, place = (x[..., -1:] for x in ops.top_k(p, self.top_k))
        is_top = (p > last) | ((p == last) & (np.arange(p.shape[-1]) <= place))
        return ops.where(is_top, np.inf if self.thresholds is None else p, -np.inf)

    def _answers(self, x: Tensor) -> Tensor:
        if self.class_id is None:
            return x.ravel()
        if x.ndim < 2 or self.class_id >= x.shape[-1]:
            raise ValueError(
                f"{type(self).__name__} has class_id={self.class_id}, so it needs that column in "
                f"predictions of shape (batch, ..., classes), but got {x.shape}."
            )
        return x[..., self.class_id].ravel()


class Precision(_Share):
    """The share of the yes answers that are right; 0 if there are none.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        top_k: If given, only the k largest predictions of each row can mean yes. With no
            `thresholds`, all of those do.
        class_id: If given, only this position along the last axis is counted.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Precision()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    1.0
    """

    direction = "up"

    def _result(self) -> Tensor:
        return self._precision()


class Recall(_Share):
    """The share of the labels of 1 that are found; 0 if there are none.

    Labels of 0 or 1, and predictions, have one shape. Every element counts as one answer.

    Args:
        thresholds: A prediction above this means yes; a list gives a result for each. By default
            0.5, for probabilities. For logits, pass 0.
        top_k: If given, only the k largest predictions of each row can mean yes. With no
            `thresholds`, all of those do.
        class_id: If given, only this position along the last axis is counted.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Recall()([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.3]).item()
    0.5
    """

    direction = "up"

    def _result(self) -> Tensor:
        return self._recall()
