"""Metrics that are a sum or a mean: of any values, or of a function of targets and predictions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor, Variable, operand
from minigrad.losses import Loss
from minigrad.losses.declarations import declared
from minigrad.losses.loss import options_for
from minigrad.losses.targets import floats
from minigrad.losses.weights import also_masked, fits, ratio, values_of, weigh

from .metric import TOTALS, Metric


class Sum(Metric):
    """The weighted sum of all the values so far. They can have any shape.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mg.metrics.Sum()([1, 2, 3], sample_weight=[1, 1, 10]).item()
    33.0
    """

    total: Variable

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(dtype, name)
        self.total = self.add_weight(dtype=TOTALS, name="total")

    def update_state(self, values: Operand, sample_weight: Operand = None) -> None:
        self.total.assign_add(
            weigh(floats(values, TOTALS), sample_weight, mask_of(values))[0].sum()
        )

    def result(self) -> Tensor:
        return floats(self.total.detach(), self.dtype)


class Mean(Metric):
    """The weighted mean of all the values so far. They can have any shape.

    Args:
        name: Its name in logs.
        dtype: The type of the result; by default "float64".

    >>> mean = mg.metrics.Mean()
    >>> mean.update_state([1, 2, 3])
    >>> mean([10]).item()
    4.0
    """

    total: Variable
    count: Variable

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(dtype, name)
        self.total = self.add_weight(dtype=TOTALS, name="total")
        self.count = self.add_weight(dtype=TOTALS, name="count")

    def update_state(self, values: Operand, sample_weight: Operand = None) -> None:
        self._include(values, sample_weight, mask_of(values))

    def _include(self, values: Operand, sample_weight: Operand, mask: Tensor | None) -> None:
        self.watch()
        values, weights = weigh(floats(values, TOTALS), sample_weight, mask)
        self.total.assign_add(values.sum())
        self.count.assign_add(values.size if weights is None else weights.sum())

    def result(self) -> Tensor:
        return ratio(self.total, self.count).astype(self.dtype)


class MeanMetricWrapper(Mean):
    """The mean of a function over all rows, or over all unmasked time steps.

    `compile` wraps a plain function in one.

    Args:
        fn: A Loss, or a function `(y_true, y_pred)` that gives a value for each row or time step.
        name: Its name in logs; by default the function's.
        dtype: The type of the result; by default "float64".
        **options: Further arguments for `fn`.

    >>> mg.metrics.MeanMetricWrapper(mg.losses.huber, delta=2.0)([[0.0]], [[3.0]]).item()
    4.0
    """

    fn = setting(fixed=True)
    options: dict[str, Any] = setting(fixed=True)

    def __init__(
        self,
        fn: Callable[..., Tensor],
        name: str | None = None,
        dtype: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name or getattr(fn, "__name__", None), dtype)
        self.fn, self.options = fn, options
        self._take_direction()

    def _take_direction(self) -> None:
        """Take the function's direction, unless a subclass has its own or changes the result."""
        if self.direction is None and not self._is_redefined:
            self.direction = declared(self.fn, "direction")

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:  # type: ignore[override]
        fn, y_pred = self.fn, operand(y_pred)
        if y_pred.dtype.kind != "f":  # float32 would confuse large whole numbers
            y_pred = also_masked(floats(y_pred, TOTALS), mask_of(y_pred))
        if type(fn).__call__ is Loss.__call__ and fn.reduction != "sum":
            values, mask = fn.unreduced(y_true, y_pred, sample_weight)
        else:
            values, mask = values_of(
                lambda y, p: fn(y, without_weightless(p, sample_weight), **self.options),
                self.name,
                y_true,
                y_pred,
                sample_weight,
            )
        if values.ndim == 0:  # already a mean over the batch, so it counts once for each row
            values = ops.broadcast_to(values, y_pred.shape[:1])
        self._include(values, sample_weight, mask)

    def get_config(self) -> dict[str, Any]:
        # A user's subclass has a recipe, which knows the arguments that its constructor takes.
        return super().get_config() | ({} if self._recipe else self.options)


def without_weightless(y_pred: Tensor, sample_weight: Operand) -> Tensor:
    """The predictions, masked where the weight is 0, so that the labels there are not checked."""
    if sample_weight is None or not fits(weights := floats(sample_weight), y_pred):
        return y_pred
    return also_masked(y_pred, weights != 0)


class MeanOf(MeanMetricWrapper):
    """The base of the built-in means. A subclass names its `fn`, and holds its options."""

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        Mean.__init__(self, name, dtype)
        self._take_direction()

    @property
    def options(self) -> dict[str, Any]:  # type: ignore[override]
        """The attributes that `fn` takes as arguments."""
        return options_for(self.fn, self)
