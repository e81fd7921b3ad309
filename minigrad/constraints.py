"""Limits on weights, which the optimizer enforces after each update."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import config, ops
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.engine import Axis, Operand, Tensor


class Constraint(Configurable):
    """The base class: called with a weight, it gives the nearest allowed value."""

    def __call__(self, w: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(w)`.")


class NonNeg(Constraint):
    def __call__(self, w: Operand) -> Tensor:
        return ops.maximum(w, 0)


class MinMaxNorm(Constraint):
    """Move the norm along `axis` into a range: all the way, or by the fraction `rate`.

    With `axis=0`, that is the norm of each unit's incoming weights in a Dense kernel.
    """

    def __init__(
        self, min_value: float = 0.0, max_value: float = 1.0, rate: float = 1.0, axis: Axis = 0
    ) -> None:
        self.min_value, self.max_value, self.rate, self.axis = min_value, max_value, rate, axis

    def __call__(self, w: Operand) -> Tensor:
        self.watch()
        norm = ops.norm(w, axis=self.axis, keepdims=True)
        wanted = self.rate * ops.clip(norm, self.min_value, self.max_value) + (1 - self.rate) * norm
        return ops.multiply(w, wanted / (norm + config.epsilon()))


class MaxNorm(MinMaxNorm):
    """Scale down whatever is longer than `max_value`.

    >>> mg.constraints.MaxNorm(1)(mg.Tensor([3.0, 4.0])).numpy().round(3)
    array([0.6, 0.8])
    """

    def __init__(self, max_value: float = 2, axis: Axis = 0) -> None:
        super().__init__(max_value=max_value, axis=axis)


class UnitNorm(MinMaxNorm):
    def __init__(self, axis: Axis = 0) -> None:
        super().__init__(min_value=1.0, axis=axis)


non_neg, min_max_norm, max_norm, unit_norm = NonNeg, MinMaxNorm, MaxNorm, UnitNorm
BY_NAME = {
    "non_neg": NonNeg,
    "min_max_norm": MinMaxNorm,
    "max_norm": MaxNorm,
    "unit_norm": UnitNorm,
}


def get(identifier: Any) -> Callable[[Tensor], Tensor] | None:
    """The constraint for a name; a constraint, a function or None itself."""
    return None if identifier is None else lookup(identifier, "constraint", BY_NAME)
