"""Metrics keep totals from batch to batch, so that their results do not depend on batch size."""

from __future__ import annotations

from typing import Any, ClassVar

from minigrad import initializers
from minigrad.common import parts
from minigrad.common.checks import float_type, text
from minigrad.common.lookup import snake_case
from minigrad.common.ownership import is_ours
from minigrad.common.settings import setting
from minigrad.common.strict import Strict
from minigrad.engine import Tensor, Variable, tree, untraced
from minigrad.losses.loss import DIRECTIONS

TOTALS = "float64"  # the type of the built-in metrics' totals: float32 stops counting at 16,777,216


class Metric(Strict):
    """A figure over many batches. A subclass writes `update_state` and `result`.

    It keeps its totals in variables from `add_weight`, or in other metrics that it holds.
    `direction` tells callbacks such as `EarlyStopping` which way is better: "up", "down" or None
    (unknown).

    Args:
        dtype: The type of the totals that `add_weight` makes; by default "float64".
        name: Its name in logs; by default the name of the class, in lower case.

    >>> class LargestError(mg.metrics.Metric):
    ...     direction = "down"
    ...     largest: mg.Variable
    ...     def __init__(self, **kwargs):
    ...         super().__init__(**kwargs)
    ...         self.largest = self.add_weight()
    ...     def update_state(self, y_true, y_pred):
    ...         self.largest.assign(mg.maximum(self.largest, abs(y_true - y_pred).max()))
    ...     def result(self):
    ...         return self.largest
    >>> LargestError()(np.zeros(2), np.array([1.0, -3.0])).item()
    3.0
    """

    direction: str | None = None
    _choices: ClassVar = {"direction": DIRECTIONS}
    _is_redefined = False
    name: str = setting(text)
    dtype = setting(float_type, fixed=True)
    mentions = (*Strict.mentions, "_starts")

    def __init_subclass__(cls) -> None:
        """A user's subclass that computes something else does not inherit our direction."""
        super().__init_subclass__()
        if not is_ours(cls) and {"result", "update_state"} & vars(cls).keys():
            cls._is_redefined = True
            if is_ours(next(base for base in cls.__mro__ if "direction" in vars(base))):
                cls.direction = None

    def __init__(self, dtype: str | None = None, name: str | None = None) -> None:
        self.name, self.dtype = name or snake_case(type(self).__name__), dtype or TOTALS
        self._starts: dict[Variable, Tensor] = {}  # each total, and the value that it starts from

    def __setattr__(self, name: str, value: Any) -> None:
        """`self.total = self.total + x` updates the total. A replacement would never be reset."""
        old, totals = vars(self).get(name), vars(self).get("_starts", ())
        if isinstance(old, Variable) and old in totals and not any(value is x for x in totals):
            old.assign(value)
        else:
            super().__setattr__(name, value)

    def add_weight(
        self,
        shape: tuple[int, ...] = (),
        initializer: Any = None,
        dtype: str | None = None,
        *,
        name: str | None = None,
    ) -> Variable:
        """Make a total, which `reset_state` sets back to its first value: by default zeros."""
        with untraced():
            start = initializers.get(initializer or "zeros")(shape)
            total = Variable(start, False, name, dtype or self.dtype)
            self._starts[total] = total.detach()
        return total

    add_variable = add_weight

    @property
    def own_variables(self) -> list[Variable]:
        """The totals that this metric made itself, in that order."""
        return list(self._starts)

    @property
    def variables(self) -> list[Variable]:
        """Its own totals, and then those of the metrics that it holds."""
        return [total for metric in parts.walk(self, Metric) for total in metric._starts]

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        """Take in one batch: `(y_true, y_pred, sample_weight=None)` for most metrics."""
        raise NotImplementedError(f"{type(self).__name__} needs an update_state method.")

    def result(self) -> Tensor:
        """The figure for all the batches since the last reset."""
        raise NotImplementedError(f"{type(self).__name__} needs a result method.")

    def reset_state(self) -> None:
        """Forget all batches, here and in every metric that this one holds."""
        is_simple = is_ours(self)  # ours hold no other metrics, and this runs at every epoch
        for metric in [self] if is_simple else parts.walk(self, Metric):
            if type(metric).reset_state is not Metric.reset_state:
                if metric is not self:
                    metric.reset_state()
                    continue
            elif not is_simple:
                metric._require_known_totals()
            for total, start in metric._starts.items():
                total.assign(start)

    def _require_known_totals(self) -> None:
        for name, held in parts.held(self, Variable).items():
            if any(variable not in self._starts for variable in tree.leaves(held)):
                raise TypeError(
                    f"{type(self).__name__}.{name} holds a Variable that would never be reset. "
                    "Make it with self.add_weight(), or write a reset_state method."
                )

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        """Take in one batch, and return the result so far."""
        self.update_state(*args, **kwargs)
        return self.result()
