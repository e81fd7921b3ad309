"""Limits on weights, which the optimizer enforces after each update."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import config, ops, saving
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.common.settings import setting
from minigrad.engine import Axis, Operand, Tensor
from minigrad.saving import serialize as serialize


class Constraint(Configurable):
    """The base class: called with a weight, it gives the nearest allowed value.

    >>> class AtMostOne(mg.constraints.Constraint):
    ...     def __call__(self, w):
    ...         return mg.minimum(w, 1)
    >>> AtMostOne()(mg.Tensor([0.5, 3.0])).tolist()
    [0.5, 1.0]
    """

    def __call__(self, w: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(w)`.")


class NonNeg(Constraint):
    """Set negative weights to 0.

    >>> mg.constraints.NonNeg()(mg.Tensor([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """

    def __call__(self, w: Operand) -> Tensor:
        return ops.maximum(w, 0)


class MinMaxNorm(Constraint):
    """Scale weights so that their norm lies in a range.

    Args:
        min_value: The smallest norm.
        max_value: The largest norm.
        rate: How far to move towards the range at each update: 1 is all the way.
        axis: The axis, or axes, along which the norm is taken. In a Dense kernel, 0 gives the norm
            of each unit's incoming weights.

    >>> mg.constraints.MinMaxNorm(10, 20)(mg.Tensor([3.0, 4.0])).numpy().round(3)
    array([6., 8.])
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
    """Scale down the weights whose norm is above a limit.

    Args:
        max_value: The largest norm.
        axis: The axis, or axes, along which the norm is taken. In a Dense kernel, 0 gives the norm
            of each unit's incoming weights.

    >>> mg.constraints.MaxNorm(1)(mg.Tensor([3.0, 4.0])).numpy().round(3)
    array([0.6, 0.8])
    """

    min_value, rate = setting(fixed=True), setting(fixed=True)

    def __init__(self, max_value: float = 2, axis: Axis = 0) -> None:
        super().__init__(max_value=max_value, axis=axis)


class UnitNorm(MinMaxNorm):
    """Scale weights to a norm of 1.

    Args:
        axis: The axis, or axes, along which the norm is taken. In a Dense kernel, 0 gives the norm
            of each unit's incoming weights.

    >>> mg.constraints.UnitNorm()(mg.Tensor([3.0, 4.0])).numpy().round(3)
    array([0.6, 0.8])
    """

    min_value, max_value, rate = setting(fixed=True), setting(fixed=True), setting(fixed=True)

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
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    return None if identifier is None else lookup(identifier, "constraint", BY_NAME)


deserialize = saving.deserializer(get)
