"""The built-in losses as classes. Each names its equation, and holds that equation's options."""

from __future__ import annotations

from typing import Any

from minigrad.common.checks import flag, fraction, optional, positive, whole
from minigrad.common.settings import setting

from . import functions, probabilities
from .loss import MEAN, Loss

# fmt: off
__all__ = [
    "BinaryCrossentropy", "CategoricalCrossentropy", "CategoricalHinge", "CosineSimilarity",
    "Hinge", "Huber", "KLDivergence", "LogCosh", "MeanAbsoluteError", "MeanAbsolutePercentageError",
    "MeanSquaredError", "MeanSquaredLogarithmicError", "Poisson", "SparseCategoricalCrossentropy",
    "SquaredHinge",
]
# fmt: on


class _Plain(Loss):
    """A loss with no options of its own. As in Keras, `reduction` comes first here."""

    def __init__(
        self, reduction: str | None = MEAN, name: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__(name, reduction, dtype)


class MeanSquaredError(_Plain):
    """The mean of (p - y)².

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.MeanSquaredError()([[0.0, 0.0]], [[1.0, 3.0]]).item()
    5.0
    """

    function = staticmethod(functions.mean_squared_error)


class MeanAbsoluteError(_Plain):
    """The mean of |p - y|.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.MeanAbsoluteError()([[0.0, 0.0]], [[1.0, -3.0]]).item()
    2.0
    """

    function = staticmethod(functions.mean_absolute_error)


class MeanAbsolutePercentageError(_Plain):
    """100 times the mean of |p - y| / |y|.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.MeanAbsolutePercentageError()([[4.0]], [[5.0]]).item()
    25.0
    """

    function = staticmethod(functions.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(_Plain):
    """The mean of (log(1 + p) - log(1 + y))². A negative prediction counts as 0.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.MeanSquaredLogarithmicError()([[1.0]], [[3.0]]).item(), 3)
    0.48
    """

    function = staticmethod(functions.mean_squared_logarithmic_error)


class Huber(Loss):
    """The mean of half the squared error up to `delta`, and of a straight line beyond it.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        delta: The size of error at which the square gives way to the line.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.Huber()([[0.0]], [[3.0]]).item()
    2.5
    """

    function = staticmethod(functions.huber)
    delta: float = setting(positive)

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(name or "huber_loss", reduction, dtype)
        self.delta = delta


class LogCosh(_Plain):
    """The mean of log(cosh(p - y)): about half the squared error if small, and |p - y| if large.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.LogCosh()([[0.0]], [[1.0]]).item(), 3)
    0.434
    """

    function = staticmethod(functions.log_cosh)


class Poisson(_Plain):
    """The mean of p - y·log(p), for counts y and predicted rates p above 0.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.Poisson()([[2.0]], [[1.0]]).item(), 3)
    1.0
    """

    function = staticmethod(functions.poisson)


class CosineSimilarity(Loss):
    """Minus the cosine of the angle between y and p along `axis`, so that lower is better.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        axis: The axis of the outputs or classes.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.CosineSimilarity()([[1.0, 0.0]], [[3.0, 4.0]]).item(), 3)
    -0.6
    """

    function = staticmethod(functions.cosine_similarity)
    axis: int = setting(whole)

    def __init__(
        self,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.axis = axis


class Hinge(_Plain):
    """The mean of max(1 - y·p, 0), for labels of -1 and 1. A label of 0 counts as -1.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.Hinge()([[1, -1]], [[2.0, 0.5]]).item()
    0.75
    """

    function = staticmethod(functions.hinge)


class SquaredHinge(_Plain):
    """The mean of max(1 - y·p, 0)², for labels of -1 and 1. A label of 0 counts as -1.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.SquaredHinge()([[1, -1]], [[2.0, 0.5]]).item()
    1.125
    """

    function = staticmethod(functions.squared_hinge)


class CategoricalHinge(_Plain):
    """max(1 + the best wrong score - the right score, 0), for one-hot targets.

    Targets y and predictions p are `(batch, ..., classes)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> mg.losses.CategoricalHinge()([[0, 1]], [[0.5, 1.0]]).item()
    0.5
    """

    function = staticmethod(functions.categorical_hinge)


class KLDivergence(_Plain):
    """Σ y·log(y / p), for two sets of probabilities.

    Targets y and predictions p are `(batch, ..., classes)`.

    Args:
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.KLDivergence()([[0.5, 0.5]], [[0.25, 0.75]]).item(), 3)
    0.144
    """

    function = staticmethod(probabilities.kl_divergence)


class _Crossentropy(Loss):
    from_logits: bool = setting(flag)
    label_smoothing: float = setting(fraction)
    axis: int = setting(whole)

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.from_logits, self.label_smoothing, self.axis = from_logits, label_smoothing, axis


class BinaryCrossentropy(_Crossentropy):
    """The mean of -y·log(p) - (1 - y)·log(1 - p), for labels from 0 to 1.

    Targets y and predictions p are `(batch, ..., outputs)`.

    Args:
        from_logits: Whether the predictions are raw scores, and not probabilities.
        label_smoothing: How far to move the targets towards equal probabilities, from 0 to 1.
        axis: The axis of the outputs or classes.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.BinaryCrossentropy()([[1]], [[0.5]]).item(), 3)
    0.693
    """

    function = staticmethod(probabilities.binary_crossentropy)


class CategoricalCrossentropy(_Crossentropy):
    """-Σ y·log(p), for one-hot targets.

    Targets y and predictions p are `(batch, ..., classes)`.

    Args:
        from_logits: Whether the predictions are raw scores, and not probabilities.
        label_smoothing: How far to move the targets towards equal probabilities, from 0 to 1.
        axis: The axis of the outputs or classes.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.CategoricalCrossentropy()([[0, 1]], [[0.75, 0.25]]).item(), 3)
    1.386
    """

    function = staticmethod(probabilities.categorical_crossentropy)


class SparseCategoricalCrossentropy(Loss):
    """-log(p[y]), for targets that are class numbers.

    Labels y are `(batch, ...)`, and predictions p are `(batch, ..., classes)`.

    Args:
        from_logits: Whether the predictions are raw scores, and not probabilities.
        ignore_class: A label, such as -1, whose rows or steps are left out like padding.
        axis: The axis of the outputs or classes.
        label_smoothing: How far to move the targets towards equal probabilities, from 0 to 1.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs, when it is used as a metric.
        dtype: The type to compute in; by default that of the predictions.

    >>> round(mg.losses.SparseCategoricalCrossentropy()([1], [[0.75, 0.25]]).item(), 3)
    1.386
    """

    function = staticmethod(probabilities.sparse_categorical_crossentropy)
    from_logits: bool = setting(flag)
    ignore_class = setting(optional(whole))
    label_smoothing: float = setting(fraction)
    axis: int = setting(whole)

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        axis: int = -1,
        label_smoothing: float = 0.0,
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.from_logits, self.ignore_class, self.axis = from_logits, ignore_class, axis
        self.label_smoothing = label_smoothing

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if not self.label_smoothing:  # which earlier versions of Keras 3 do not take
            config.pop("label_smoothing", None)
        return config
