"""Penalties on weights or activity, which are added to the loss."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from minigrad import ops
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.engine import Operand, Tensor


class Regularizer(Configurable):
    """The base class: called with a tensor, it gives one number."""

    def __call__(self, x: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(x)`.")


class L1L2(Regularizer):
    """`l1 · Σ|x| + l2 · Σx²`.

    >>> float(mg.regularizers.L1L2(l1=1.0, l2=0.5)(mg.Tensor([3.0, -4.0])))
    19.5
    """

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        for factor in (l1, l2):
            if not isinstance(factor, Real) or not 0 <= float(factor) < math.inf:
                raise ValueError(f"A penalty's factor is a number from 0 up, not {factor!r}.")
        self.l1, self.l2 = float(l1), float(l2)

    def __call__(self, x: Operand) -> Tensor:
        self.watch()
        if not self.l1:
            return self.l2 * ops.sum(ops.square(x))
        penalty = self.l1 * ops.sum(ops.abs(x))
        return penalty + self.l2 * ops.sum(ops.square(x)) if self.l2 else penalty


class L1(L1L2):
    """`l1 · Σ|x|`, which drives weights to exactly zero."""

    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    """`l2 · Σx²`, with no factor of a half."""

    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2
BY_NAME = {"l1": L1, "l2": L2, "l1_l2": L1L2}


def get(identifier: Any) -> Callable[[Tensor], Tensor] | None:
    """The regularizer for a name; a regularizer, a function or None itself."""
    return None if identifier is None else lookup(identifier, "regularizer", BY_NAME)
