"""Penalties on weights or activity, which are added to the loss."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops, saving
from minigrad.common.checks import not_negative
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.common.settings import setting
from minigrad.engine import Operand, Tensor
from minigrad.saving import serialize as serialize


class Regularizer(Configurable):
    """The base class: called with a tensor, it gives one number.

    >>> class Largest(mg.regularizers.Regularizer):
    ...     def __call__(self, x):
    ...         return abs(x).max()
    >>> Largest()(mg.Tensor([1.0, -3.0])).item()
    3.0
    """

    def __call__(self, x: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(x)`.")


class L1L2(Regularizer):
    """`l1 · Σ|x| + l2 · Σx²`, for a tensor of any shape.

    Args:
        l1: The factor of the sum of absolute values.
        l2: The factor of the sum of squares.

    >>> float(mg.regularizers.L1L2(l1=1.0, l2=0.5)(mg.Tensor([3.0, -4.0])))
    19.5
    """

    l1: float = setting(not_negative)
    l2: float = setting(not_negative)

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = l1, l2

    def __call__(self, x: Operand) -> Tensor:
        self.watch()
        if not self.l1:
            return self.l2 * ops.sum(ops.square(x))
        penalty = self.l1 * ops.sum(ops.abs(x))
        return penalty + self.l2 * ops.sum(ops.square(x)) if self.l2 else penalty


class L1(L1L2):
    """`l1 · Σ|x|`, which drives weights to exactly zero.

    Args:
        l1: The factor of the sum of absolute values.

    >>> mg.regularizers.L1(0.5)(mg.Tensor([3.0, -4.0])).item()
    3.5
    """

    l2 = setting(fixed=True)

    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    """`l2 · Σx²`, with no factor of a half. It keeps weights small.

    Args:
        l2: The factor of the sum of squares.

    >>> mg.regularizers.L2(0.5)(mg.Tensor([3.0, -4.0])).item()
    12.5
    """

    l1 = setting(fixed=True)

    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2
BY_NAME = {"l1": L1, "l2": L2, "l1_l2": L1L2}


def get(identifier: Any) -> Callable[[Tensor], Tensor] | None:
    """The regularizer for a name; a regularizer, a function or None itself."""
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    return None if identifier is None else lookup(identifier, "regularizer", BY_NAME)


deserialize = saving.deserializer(get)
