"""Tracing without doing the large arithmetic.

A trace needs each result's shape and type. It needs values only to see which way an `if` goes, and
the program checks that again at every run. So a large result can be a stand-in: one number,
broadcast to the right shape, which costs no time and no memory. If the stand-ins lead down another
branch than the real values would, a guard fails, and the function is traced again with real values.
"""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from minigrad.engine import Array, Op, Tensor
from minigrad.ops.elementwise import isfinite
from minigrad.ops.logits import Rearrangement
from minigrad.ops.results import result_shape

from ..trace import Tracer
from . import costs

LARGE = 2**12  # elements in an input


class NotWorthIt(BaseException):
    """Ends a trace that costs too much. It is no Exception, so the user's code cannot catch it."""


class NeedsValues(BaseException):
    """Ends a trace for which stand-ins will not do."""


class Sketcher(Tracer):
    """A tracer with stand-ins, for a function that is expected to have this many `calls`."""

    def __init__(self, calls: float) -> None:
        super().__init__()
        self.calls = calls
        self.has_stand_ins = False
        self.spent = self.eager = 0.0  # on this trace, and on one eager call; see costs.py

    @property
    def repeats(self) -> int:
        """How many times one call runs the op that is being traced."""
        return 1

    def inspect(self) -> NoReturn:
        raise NeedsValues

    def compute(
        self, op: Op, values: list[Any], params: dict[str, Any], is_constant: bool
    ) -> Array:
        result = None
        if op.is_builtin and not is_constant and any(getattr(x, "size", 0) > LARGE for x in values):
            result = _stand_in(op, values, params)
            self.has_stand_ins |= result is not None
        if op is isfinite and self.has_stand_ins and not is_constant:  # stand-ins may give 0 / 0
            result = np.broadcast_to(True, values[0].shape)
        if result is None:
            result = super().compute(op, values, params, is_constant)
        self.spent += costs.TRACING
        self.eager += costs.eager(result) * self.repeats
        if not costs.is_worth_tracing(self.spent, self.eager, self.calls):
            raise NotWorthIt
        return result

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        """A Variable keeps its real numbers, since another thread may be reading it."""
        super().assign(tensor, source)
        if (value := self.value_of(source)).constant is None:
            source._value = self.bind(value, tensor._value)


def _stand_in(op: Op, values: list[Any], params: dict[str, Any]) -> Array | None:
    """The op's result on the first element of each input, in the shape of the real result."""
    shapes = [getattr(x, "shape", ()) for x in values]
    shape = result_shape(op, shapes, params)
    if shape is None or (isinstance(op, Rearrangement) and not op.elementwise):  # those are views
        return None
    if any(0 in s for s in shapes):
        return None
    firsts = [x[(slice(1),) * len(s)] if s else x for x, s in zip(values, shapes, strict=True)]
    first = firsts[0] if "shape" in params else op.forward(*firsts, **params)
    one = np.ravel(first)[:1].copy()
    return np.ndarray(shape, one.dtype, one, strides=(0,) * len(shape))
