"""Losses as objects: an equation, its options, and how its values become one number."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from minigrad import ops
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import snake_case
from minigrad.engine import Operand, Tensor, scope

from . import functions
from .declarations import declared
from .targets import aligned, floats, mask_of, ratio, weigh

# fmt: off
__all__ = [
    "BinaryCrossentropy", "CategoricalCrossentropy", "CategoricalHinge", "CosineSimilarity",
    "Hinge", "Huber", "KLDivergence", "LogCosh", "Loss", "LossFunctionWrapper", "MeanAbsoluteError",
    "MeanAbsolutePercentageError", "MeanSquaredError", "MeanSquaredLogarithmicError", "Poisson",
    "SparseCategoricalCrossentropy", "SquaredHinge",
]
# fmt: on

MEAN = "sum_over_batch_size"
REDUCTIONS = (MEAN, "mean", "mean_with_sample_weight", "sum", "none", None)


class Loss(Configurable):
    """Turns targets and predictions into one number. A subclass writes `call`.

    The values of `call` are multiplied by `sample_weight`, and their total is divided by the
    number of unmasked values. Other reductions: "mean_with_sample_weight" divides by the total
    weight, "sum" does not divide, and "none" leaves the values as they are.

    >>> mg.losses.MeanSquaredError()([0.0, 0.0], [[1.0], [3.0]], sample_weight=[1, 2]).item()
    9.5
    """

    function: Callable[..., Tensor]  # a subclass may name its equation here instead
    targets: str | None = None
    direction = "down"  # when it is used as a metric

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "function" in vars(cls) and "targets" not in vars(cls):
            cls.targets = declared(cls.function, "targets")

    def __init__(
        self, reduction: str | None = MEAN, name: str | None = None, dtype: str | None = None
    ) -> None:
        if reduction not in REDUCTIONS:
            raise ValueError(f"A loss's reduction is one of {REDUCTIONS}, but got {reduction!r}.")
        self.reduction, self.dtype = reduction, dtype
        self.name = name or snake_case(type(self).__name__)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        """The loss of each row, `(batch,)`, or of each time step, `(batch, T)`."""
        if not hasattr(self, "function"):
            raise NotImplementedError(f"{type(self).__name__} needs a call(y_true, y_pred) method.")
        _, _, *names = inspect.signature(self.function).parameters  # its options are our attributes
        return self.function(y_true, y_pred, **{name: getattr(self, name) for name in names})

    def __call__(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> Tensor:
        return self.measure(y_true, y_pred, sample_weight)[0]

    def measure(
        self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None
    ) -> tuple[Tensor, Tensor | int | None]:
        """The loss, and the count that it is a mean over (None if it is no mean)."""
        self.watch()
        with scope("loss"):
            mask, y_pred = mask_of(y_pred), floats(y_pred, self.dtype)
            if y_true is not None:
                y_true, y_pred = aligned(y_true, y_pred)
            values = floats(self.call(y_true, y_pred))
            mask = mask if mask_of(values) is None else mask_of(values)
            losses, weights = weigh(values, sample_weight, mask)
            losses.named("losses")
            if self.reduction in ("none", None):
                return losses, None
            if self.reduction == "sum":
                return losses.sum().named("loss"), None
            if self.reduction != "mean_with_sample_weight":
                weights = None if mask is None else weigh(ops.ones_like(values), None, mask)[1]
            if weights is None:
                return losses.mean().named("loss"), losses.size if losses.ndim else _rows(y_pred)
            count = weights.sum()
            return ratio(losses.sum(), count).named("loss"), count


def _rows(y_pred: Tensor) -> int:
    return len(y_pred) if y_pred.ndim else 1


class LossFunctionWrapper(Loss):
    """A Loss made of a function `fn(y_true, y_pred)`."""

    def __init__(self, fn: Callable[..., Tensor], **kwargs: Any) -> None:
        super().__init__(**{"name": getattr(fn, "__name__", None), **kwargs})
        self.fn = fn
        self.targets = self.targets or declared(fn, "targets")

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self.fn(y_true, y_pred)


class MeanSquaredError(Loss):
    function = staticmethod(functions.mean_squared_error)


class MeanAbsoluteError(Loss):
    function = staticmethod(functions.mean_absolute_error)


class MeanAbsolutePercentageError(Loss):
    function = staticmethod(functions.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(Loss):
    function = staticmethod(functions.mean_squared_logarithmic_error)


class LogCosh(Loss):
    function = staticmethod(functions.log_cosh)


class Poisson(Loss):
    function = staticmethod(functions.poisson)


class Hinge(Loss):
    function = staticmethod(functions.hinge)


class SquaredHinge(Loss):
    function = staticmethod(functions.squared_hinge)


class CategoricalHinge(Loss):
    function = staticmethod(functions.categorical_hinge)


class KLDivergence(Loss):
    function = staticmethod(functions.kl_divergence)


class Huber(Loss):
    function = staticmethod(functions.huber)

    def __init__(self, delta: float = 1.0, **kwargs: Any) -> None:
        if not delta > 0:
            raise ValueError(f"Huber's delta is above 0, but got {delta}.")
        super().__init__(**kwargs)
        self.delta = delta


class CosineSimilarity(Loss):
    function = staticmethod(functions.cosine_similarity)

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis


class _Crossentropy(Loss):
    def __init__(
        self, from_logits: bool = False, label_smoothing: float = 0.0, axis: int = -1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.from_logits, self.label_smoothing, self.axis = from_logits, label_smoothing, axis


class BinaryCrossentropy(_Crossentropy):
    function = staticmethod(functions.binary_crossentropy)


class CategoricalCrossentropy(_Crossentropy):
    function = staticmethod(functions.categorical_crossentropy)


class SparseCategoricalCrossentropy(Loss):
    function = staticmethod(functions.sparse_categorical_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.from_logits, self.ignore_class, self.axis = from_logits, ignore_class, axis
