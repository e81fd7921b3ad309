"""Losses as objects: an equation, its options, and how its values become one number."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from minigrad import ops
from minigrad.common.checks import float_type, one_of, optional, text
from minigrad.common.lookup import snake_case
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.common.strict import Strict
from minigrad.engine import Operand, Tensor, operand, scope

from .declarations import declared
from .weights import ratio, values_of, weigh

MEAN = "sum_over_batch_size"
REDUCTIONS = (MEAN, "mean", "mean_with_sample_weight", "sum", "none", None)
DIRECTIONS = ("up", "down", None)


class Loss(Strict):
    """Turns targets and predictions into one number. A subclass writes `call`.

    `call` gives a value for each row, `(batch,)`, or for each time step, `(batch, steps)`. The
    values are multiplied by `sample_weight`, padding is left out, and the rest is reduced.

    A subclass can say what its targets are, which tells `compile` what "accuracy" means: `targets`
    is "binary" (0 or 1), "signs" (-1 or 1), "one_hot", "sparse" (class numbers), "values" (any
    numbers) or None (unknown).

    Args:
        name: Its name in logs, when it is used as a metric.
        reduction: "sum_over_batch_size" and "mean" divide the total by the number of unmasked
            values, and "mean_with_sample_weight" by their total weight. "sum" does not divide,
            and "none" or None leaves the values as they are.
        dtype: The type to compute in; by default that of the predictions.

    >>> class Quartic(mg.losses.Loss):
    ...     def call(self, y_true, y_pred):
    ...         return ((y_pred - y_true) ** 4).mean(-1)
    >>> Quartic()([[0.0], [0.0]], [[1.0], [2.0]], sample_weight=[1, 2]).item()
    16.5
    """

    function: Callable[..., Tensor]  # a subclass may name its equation here, in place of `call`
    targets: str | None = None
    direction: str | None = "down"  # when it is used as a metric
    _choices: ClassVar = {
        "targets": ("binary", "signs", "one_hot", "sparse", "values", None),
        "direction": DIRECTIONS,
    }
    name: str = setting(text)
    reduction = setting(one_of(*REDUCTIONS))
    dtype = setting(optional(float_type))

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "function" in vars(cls) and "targets" not in vars(cls):
            cls.targets = declared(cls.function, "targets")

    def __init__(
        self, name: str | None = None, reduction: str | None = MEAN, dtype: str | None = None
    ) -> None:
        if name and name in REDUCTIONS and reduction != name:
            raise ValueError(f"{name!r} was given as a loss's name. Write reduction={name!r}.")
        self.name = name or snake_case(type(self).__name__)
        self.reduction, self.dtype = reduction, dtype

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        """The loss of each row, `(batch,)`, or of each time step, `(batch, steps)`."""
        if not hasattr(self, "function"):
            raise NotImplementedError(f"{type(self).__name__} needs a call(y_true, y_pred) method.")
        return self.function(y_true, y_pred, **options_for(self.function, self))

    def __call__(self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None) -> Tensor:
        loss = self.measure(y_true, y_pred, sample_weight)[0]
        if loss.ndim == 0 and mask_of(y_pred) is not None:
            loss.mask = Tensor(True)  # tells a loss that wraps this one that the padding is out
        return loss

    def measure(
        self, y_true: Operand, y_pred: Operand, sample_weight: Operand = None
    ) -> tuple[Tensor, Tensor | int | None]:
        """The loss, and the count that it is a mean over (None if it is no mean)."""
        with scope("loss"):
            values, mask = self.unreduced(y_true, y_pred, sample_weight)
            losses, weights = weigh(values, sample_weight, mask)
            losses.named("losses").role = "losses"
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

    def unreduced(
        self, y_true: Operand, y_pred: Operand, sample_weight: Operand
    ) -> tuple[Tensor, Tensor | None]:
        """The values of `call`, not yet weighted, and their mask."""
        if "dtype" not in vars(self):
            raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__().")
        self.watch()
        return values_of(self.call, self.name, y_true, y_pred, sample_weight, self.dtype)


def _rows(y_pred: Operand) -> int:
    return len(y_pred) if operand(y_pred).ndim else 1


def options_for(function: Callable[..., Tensor], owner: Any) -> dict[str, Any]:
    """The attributes of `owner` that `function` takes after the targets and the predictions."""
    return {name: getattr(owner, name) for name in _option_names(function) if hasattr(owner, name)}


@functools.lru_cache(256)
def _option_names(function: Callable[..., Tensor]) -> list[str]:
    return list(inspect.signature(function).parameters)[2:]


class LossFunctionWrapper(Loss):
    """A Loss that is made of a function. `compile` wraps a plain function in one.

    Args:
        fn: A function `(y_true, y_pred)` that gives a value for each row or time step.
        reduction: How the values become one number; see `Loss`.
        name: Its name in logs; by default the function's.
        dtype: The type to compute in; by default that of the predictions.
        **options: Further arguments for `fn`.

    >>> mg.losses.LossFunctionWrapper(mg.losses.huber, delta=2.0)([[0.0]], [[3.0]]).item()
    4.0
    """

    fn = setting(fixed=True)
    options: dict[str, Any] = setting(fixed=True)

    def __init__(
        self,
        fn: Callable[..., Tensor],
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(None, reduction, dtype)
        self.name = name or getattr(fn, "__name__", self.name)
        self.fn, self.options = fn, options
        self.targets = self.targets or declared(fn, "targets")

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self.fn(y_true, y_pred, **self.options)  # type: ignore[no-any-return]

    def get_config(self) -> dict[str, Any]:
        # A user's subclass has a recipe, which knows the arguments that its constructor takes.
        return super().get_config() | ({} if self._recipe else self.options)
