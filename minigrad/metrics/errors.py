"""How far predictions are from their targets: the losses as metrics, and R²."""

from __future__ import annotations

from minigrad import losses, ops
from minigrad.common.checks import flag, fraction, optional, whole
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor
from minigrad.losses.declarations import declares
from minigrad.losses.targets import floats, pair
from minigrad.losses.weights import ratio, weigh

from .means import MeanOf
from .metric import TOTALS, Metric

# fmt: off
__all__ = [
    "BinaryCrossentropy", "CategoricalCrossentropy", "CosineSimilarity", "Hinge", "KLDivergence",
    "MeanAbsoluteError", "MeanAbsolutePercentageError", "MeanSquaredError",
    "MeanSquaredLogarithmicError", "Poisson", "R2Score", "RootMeanSquaredError",
    "SparseCategoricalCrossentropy", "cosine_similarity",
]
# fmt: on


@declares(direction="up")
def cosine_similarity(y_true: Operand, y_pred: Operand, axis: int = -1) -> Tensor:
    """The cosine of the angle between target and prediction, from `(..., outputs)` to `(...)`.

    >>> mg.metrics.cosine_similarity([[1.0, 0.0]], [[3.0, 4.0]]).numpy()
    array([0.6])
    """
    return -losses.cosine_similarity(y_true, y_pred, axis)


@declares(direction="down")
def _squared_errors(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return ops.square(p - y)


class MeanSquaredError(MeanOf):
    """The mean of (p - y)².

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.MeanSquaredError()([[0.0, 0.0]], [[1.0, 3.0]]).item()
    5.0
    """

    fn = staticmethod(losses.mean_squared_error)


class RootMeanSquaredError(MeanOf):
    """The root of the mean of (p - y)², over all batches together.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.RootMeanSquaredError()([0.0, 0.0], [1.0, 7.0]).item()
    5.0
    """

    fn = staticmethod(_squared_errors)

    def result(self) -> Tensor:
        return super().result().sqrt()


class MeanAbsoluteError(MeanOf):
    """The mean of |p - y|.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.MeanAbsoluteError()([[0.0, 0.0]], [[1.0, -3.0]]).item()
    2.0
    """

    fn = staticmethod(losses.mean_absolute_error)


class MeanAbsolutePercentageError(MeanOf):
    """100 times the mean of |p - y| / |y|.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.MeanAbsolutePercentageError()([[4.0]], [[5.0]]).item()
    25.0
    """

    fn = staticmethod(losses.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(MeanOf):
    """The mean of (log(1 + p) - log(1 + y))². A negative prediction counts as 0.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> round(mg.metrics.MeanSquaredLogarithmicError()([[1.0]], [[3.0]]).item(), 3)
    0.48
    """

    fn = staticmethod(losses.mean_squared_logarithmic_error)


class CosineSimilarity(MeanOf):
    """The cosine of the angle between y and p. Unlike the loss, higher is better.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        axis: The axis of the outputs or classes.

    >>> round(mg.metrics.CosineSimilarity()([[1.0, 0.0]], [[3.0, 4.0]]).item(), 3)
    0.6
    """

    fn = staticmethod(cosine_similarity)
    axis: int = setting(whole)

    def __init__(self, name: str | None = None, dtype: str | None = None, axis: int = -1) -> None:
        super().__init__(name, dtype)
        self.axis = axis


class Hinge(MeanOf):
    """The mean of max(1 - y·p, 0), for labels of -1 and 1. A label of 0 counts as -1.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Hinge()([[1, -1]], [[2.0, 0.5]]).item()
    0.75
    """

    fn = staticmethod(losses.hinge)


class Poisson(MeanOf):
    """The mean of p - y·log(p), for counts y and predicted rates p above 0.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> round(mg.metrics.Poisson()([[2.0]], [[1.0]]).item(), 3)
    1.0
    """

    fn = staticmethod(losses.poisson)


class KLDivergence(MeanOf):
    """Σ y·log(y / p), for two sets of probabilities.

    Targets y and predictions p are `(batch, ..., classes)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> round(mg.metrics.KLDivergence()([[0.5, 0.5]], [[0.25, 0.75]]).item(), 3)
    0.144
    """

    fn = staticmethod(losses.kl_divergence)


class BinaryCrossentropy(MeanOf):
    """The mean of -y·log(p) - (1 - y)·log(1 - p), for labels from 0 to 1.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        from_logits: Whether the predictions are raw scores, and not probabilities.
        label_smoothing: How far to move the targets towards equal probabilities, from 0 to 1.

    >>> round(mg.metrics.BinaryCrossentropy()([[1]], [[0.5]]).item(), 3)
    0.693
    """

    fn = staticmethod(losses.binary_crossentropy)
    from_logits: bool = setting(flag)
    label_smoothing: float = setting(fraction)

    def __init__(
        self,
        name: str | None = None,
        dtype: str | None = None,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(name, dtype)
        self.from_logits, self.label_smoothing = from_logits, label_smoothing


class CategoricalCrossentropy(MeanOf):
    """-Σ y·log(p), for one-hot targets.

    Targets y and predictions p are `(batch, ..., classes)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        from_logits: Whether the predictions are raw scores, and not probabilities.
        label_smoothing: How far to move the targets towards equal probabilities, from 0 to 1.
        axis: The axis of the outputs or classes.

    >>> round(mg.metrics.CategoricalCrossentropy()([[0, 1]], [[0.75, 0.25]]).item(), 3)
    1.386
    """

    fn = staticmethod(losses.categorical_crossentropy)
    from_logits: bool = setting(flag)
    label_smoothing: float = setting(fraction)
    axis: int = setting(whole)

    def __init__(
        self,
        name: str | None = None,
        dtype: str | None = None,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
    ) -> None:
        super().__init__(name, dtype)
        self.from_logits, self.label_smoothing, self.axis = from_logits, label_smoothing, axis


class SparseCategoricalCrossentropy(MeanOf):
    """-log(p[y]), for targets that are class numbers.

    Labels y are `(batch, ...)`, and predictions p are `(batch, ..., classes)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".
        from_logits: Whether the predictions are raw scores, and not probabilities.
        ignore_class: A label, such as -1, whose rows or steps are left out like padding.
        axis: The axis of the outputs or classes.

    >>> round(mg.metrics.SparseCategoricalCrossentropy()([1], [[0.75, 0.25]]).item(), 3)
    1.386
    """

    fn = staticmethod(losses.sparse_categorical_crossentropy)
    from_logits: bool = setting(flag)
    ignore_class = setting(optional(whole))
    axis: int = setting(whole)

    def __init__(
        self,
        name: str | None = None,
        dtype: str | None = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
    ) -> None:
        super().__init__(name, dtype)
        self.from_logits, self.ignore_class, self.axis = from_logits, ignore_class, axis


class R2Score(Metric):
    """1 - Σ(y - p)² / Σ(y - mean of y)², averaged over the outputs.

    It is 1 for perfect predictions, and 0 for always predicting the mean. Targets y and predictions
    p are `(batch,)` or `(batch, ..., outputs)`.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.R2Score()([0.0, 2.0], [0.0, 1.0]).item()
    0.5
    """

    direction = "up"

    def __init__(self, *, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(dtype, name)

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:
        y, p = pair(y_true, floats(y_pred, TOTALS))
        if y.ndim == 1:
            y, p = y[:, None], p[:, None]

        def summed(term: Tensor) -> Tensor:
            return weigh(term, sample_weight, mask_of(y_pred))[0].reshape(-1, y.shape[-1]).sum(0)

        while len(self.own_variables) < 4:  # the first batch tells how many outputs there are
            self.add_weight(y.shape[-1:], dtype=TOTALS)
        count, total, spread, errors = self.own_variables
        if count.shape != y.shape[-1:]:
            raise ValueError(f"This R2Score has {count.size} output(s), but got shape {y.shape}.")
        # Σy² - (Σy)² / n would lose its digits when y is far from 0. So add the batch's spread
        # about its own mean, and the part that comes from the distance between the two means.
        n, batch_total = summed(ops.ones_like(y)), summed(y)
        mean = ratio(batch_total, n)
        between = ops.square(mean - ratio(total, count)) * ratio(count * n, count + n)
        spread.assign_add(summed(ops.square(y - mean)) + between)
        count.assign_add(n)
        total.assign_add(batch_total)
        errors.assign_add(summed(ops.square(y - p)))

    def result(self) -> Tensor:
        if not self.own_variables:
            return Tensor(0.0, dtype=self.dtype)
        count, total, spread, errors = self.own_variables
        is_constant = spread <= 1e-28 * ratio(ops.square(total), count)  # apart from rounding
        scores = ops.where(is_constant, errors == 0, 1 - ratio(errors, spread))
        return floats(scores.mean(), self.dtype)
