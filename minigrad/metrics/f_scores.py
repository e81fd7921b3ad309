"""Precision and recall in one number."""

from __future__ import annotations

from minigrad import ops
from minigrad.common.checks import number, one_of, optional, positive
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.losses.weights import ratio

from .counts import Counts

__all__ = ["F1Score", "FBetaScore"]


class FBetaScore(Counts):
    """`(1 + β²) · precision · recall / (β² · precision + recall)`; 0 if there are no hits.

    Labels of 0 or 1, and predictions, are `(batch, ..., classes)`.

    Args:
        average: None gives a score for each class. "macro" gives their mean, and "weighted" their
            mean by how common each class is. "micro" counts the answers of all classes together.
        beta: How many times as much recall matters as precision.
        threshold: A prediction above this means yes. With None, the largest of each row does.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.FBetaScore(beta=2.0, threshold=0.5)([[1], [0]], [[0.9], [0.9]]).numpy().round(3)
    array([0.833])
    """

    direction = "up"
    average = setting(one_of(None, "micro", "macro", "weighted"))
    beta = setting(positive)
    threshold = setting(optional(number))

    def __init__(
        self,
        average: str | None = None,
        beta: float = 1.0,
        threshold: float | None = None,
        name: str | None = "fbeta_score",
        dtype: str | None = None,
    ) -> None:
        super().__init__(0.5, name, dtype)
        self.average, self.beta, self.threshold = average, beta, threshold

    def _scores(self, p: Tensor, mask: Tensor | None) -> Tensor:
        if self.threshold is not None:
            return (p > self.threshold).astype(p.dtype)  # type: ignore[no-any-return]
        if p.ndim < 2 or p.shape[-1] == 1:
            raise ValueError(
                f"{type(self).__name__} takes the largest output of each row as the answer, but "
                f"predictions of shape {p.shape} have only one. Pass threshold=0.5."
            )
        is_largest = (p == p.max(-1, keepdims=True)) & (p != 0)  # a row of zeros names no class
        return ops.astype(is_largest, p.dtype)

    def _answers(self, x: Tensor) -> Tensor:
        return x.reshape(-1, x.shape[-1] if x.ndim > 1 else 1)

    def _result(self) -> Tensor:
        hits, misses = self.true_positives, self.false_negatives
        gain = (1 + self.beta**2) * hits
        whole = gain + self.beta**2 * misses + self.false_positives
        if self.average == "micro":
            return ratio(gain.sum(), whole.sum())
        scores = ratio(gain, whole)
        if self.average == "weighted":
            return ratio((scores * (hits + misses)).sum(), (hits + misses).sum())
        return scores.mean() if self.average else scores


class F1Score(FBetaScore):
    """`2 · precision · recall / (precision + recall)`, their harmonic mean; 0 if there are no hits.

    Labels of 0 or 1, and predictions, are `(batch, ..., classes)`.

    Args:
        average: None gives a score for each class. "macro" gives their mean, and "weighted" their
            mean by how common each class is. "micro" counts the answers of all classes together.
        threshold: A prediction above this means yes. With None, the largest of each row does.
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.F1Score()([[1, 0], [1, 0]], [[0.9, 0.1], [0.3, 0.7]]).numpy().round(3)
    array([0.667, 0.   ])
    """

    beta = setting(positive, fixed=True)

    def __init__(
        self,
        average: str | None = None,
        threshold: float | None = None,
        name: str | None = "f1_score",
        dtype: str | None = None,
    ) -> None:
        super().__init__(average, 1.0, threshold, name, dtype)
