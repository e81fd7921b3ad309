"""Metrics keep totals from batch to batch, so that their results do not depend on batch size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import initializers, ops
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import snake_case
from minigrad.common.ownership import is_ours
from minigrad.engine import Operand, Tensor, Variable, untraced
from minigrad.losses.declarations import declared
from minigrad.losses.targets import aligned, floats, mask_of, ratio, weigh

__all__ = ["Mean", "MeanMetricWrapper", "Metric", "Sum"]


class Metric(Configurable):
    """A figure over many batches. A subclass writes `update_state` and `result`.

    Totals are float64 unless `dtype` says otherwise: float32 stops counting at 16,777,216.
    """

    direction: str | None = None
    _is_redefined = False

    def __init_subclass__(cls) -> None:
        """A user's subclass that computes something else does not inherit our direction."""
        super().__init_subclass__()
        if not is_ours(cls) and {"result", "update_state"} & vars(cls).keys():
            cls._is_redefined = True
            if is_ours(next(base for base in cls.__mro__ if "direction" in vars(base))):
                cls.direction = None

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        self.name, self.dtype = name or snake_case(type(self).__name__), dtype or "float64"
        self.variables: list[Variable] = []

    def add_weight(
        self,
        shape: tuple[int, ...] = (),
        initializer: Any = "zeros",
        dtype: str | None = None,
        name: str | None = None,
    ) -> Variable:
        """Make a total, which `reset_state` sets to zero."""
        with untraced():
            value = initializers.get(initializer)(shape)
            self.variables.append(Variable(value, False, name, dtype or self.dtype))
        return self.variables[-1]

    add_variable = add_weight

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        """Take in one batch: `(y_true, y_pred, sample_weight=None)` for most metrics."""
        raise NotImplementedError(f"{type(self).__name__} needs an update_state method.")

    def result(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a result method.")

    def reset_state(self) -> None:
        for variable in self.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        self.update_state(*args, **kwargs)
        return self.result()


class Sum(Metric):
    """The weighted sum of all the values so far."""

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_weight(name="total")

    def update_state(self, values: Operand, sample_weight: Operand = None) -> None:
        self.total.assign_add(weigh(floats(values), sample_weight, None)[0].sum())

    def result(self) -> Tensor:
        return self.total.detach()


class Mean(Metric):
    """The weighted mean of all the values so far.

    >>> mean = mg.metrics.Mean()
    >>> mean.update_state([1, 2, 3])
    >>> mean([10]).item()
    4.0
    """

    def __init__(self, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self.add_weight(name="total"), self.add_weight(name="count")

    def update_state(self, values: Operand, sample_weight: Operand = None) -> None:
        self._include(floats(values), sample_weight, None)

    def _include(self, values: Tensor, sample_weight: Operand, mask: Tensor | None) -> None:
        self.watch()
        values, weights = weigh(values, sample_weight, mask)
        self.total.assign_add(values.sum())
        self.count.assign_add(values.size if weights is None else weights.sum())

    def result(self) -> Tensor:
        return ratio(self.total, self.count)


class MeanMetricWrapper(Mean):
    """The mean of `fn(y_true, y_pred, **options)` over all rows, or all unmasked time steps."""

    def __init__(
        self,
        fn: Callable[..., Tensor],
        name: str | None = None,
        dtype: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name or getattr(fn, "__name__", None), dtype)
        self.fn, self.options = fn, options
        if self.direction is None and not self._is_redefined:
            self.direction = declared(fn, "direction")

    def update_state(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> None:  # type: ignore[override]
        mask = mask_of(y_pred)
        y_true, y_pred = aligned(y_true, y_pred)
        values = floats(self.fn(y_true, y_pred, **self.options))
        if values.ndim == 0:  # already a mean over the batch, so it counts once for each row
            values = ops.broadcast_to(values, y_pred.shape[:1])
        self._include(values, sample_weight, mask if mask_of(values) is None else mask_of(values))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.options
