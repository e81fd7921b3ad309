"""How much a model may allocate and compute while it is rebuilt from a file.

A few bytes of configuration can ask for a billion units or time steps. Layers report each weight,
and each op that they run to find their shapes, before it is made.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.engine import Ambient, Op
from minigrad.ops import indexing
from minigrad.ops.results import result_shape

MAX_ARRAY = 2**28  # values in one array
MAX_WORK = 2**32  # values in all arrays together
MAX_OPS = 1_000_000
MAX_STEPS = 50_000  # the length of an axis that is taken one step at a time
MAX_BATCH = 2**16


class OverBudget(Exception):
    """A file asks for too much. This is no ValueError, since those make a dry run try again."""


@dataclass
class Budget:
    """What the loading of one file has used so far.

    Args:
        weights: How many numbers the file holds that no layer has asked for yet.
        limited: Whether the limits on work apply. The one on weights always does.
    """

    weights: int
    limited: bool = True
    work: int = 0
    ops: int = 0
    rows: int = 3  # the largest batch so far

    def take_weight(self, layer: object, shape: tuple[int, ...]) -> None:
        """Count a weight that `layer` is about to make."""
        self.weights -= math.prod(max(n, 1) for n in shape)
        if self.weights < 0:
            raise OverBudget(
                f"{layer} asks for a weight of shape {shape}, more than the file holds"
            )

    def take_op(self, op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> None:
        """Count an op that is about to run."""
        size, self.ops = 0, self.ops + 1
        if op is indexing.slice_:  # a view costs nothing, but may be the start of a long loop
            for n, index in zip(inputs[0].shape, params["index"], strict=False):
                self.require(n if isinstance(index, int) else 0, MAX_STEPS, "steps in a loop")
        else:
            size = _largest_array(op, [getattr(x, "shape", ()) for x in inputs], params)
            self.take_array(size)
        self.work += size
        self.require(self.work, MAX_WORK, "values in all")
        self.require(self.ops, MAX_OPS, "ops")

    def take_batch(self, rows: int) -> None:
        """Note the size of a batch."""
        self.rows = max(self.rows, rows)
        self.require(rows, MAX_BATCH, "rows in a batch")

    def take_array(self, size: int) -> None:
        """Check the size of an array that is about to be made."""
        self.require(size, MAX_ARRAY, "values in one array")

    def take_call(self) -> None:
        """Count the call of a layer."""
        self.ops += 10  # about what the call of a layer costs
        self.require(self.ops, MAX_OPS, "ops")

    def require(self, amount: int, limit: int, unit: str) -> None:
        """Raise OverBudget if `amount` is over the `limit`."""
        if self.limited and amount > limit:
            raise OverBudget(
                f"finding its shapes takes over {limit:,} {unit}, which is too large. "
                "If you trust the file, pass safe_mode=False"
            )


class _Loading(Ambient):
    budget: Budget | None = None  # while it is set, new weights start as zeros, to be overwritten


loading = _Loading()


def _largest_array(op: Op, shapes: list[tuple[int, ...]], params: dict[str, Any]) -> int:
    """The size of an op's inputs together or of its result, whichever is larger."""
    result: Any = result_shape(op, shapes, params) or ()
    if op is indexing.gather:
        table, *positions = shapes
        index = [i for i in params["index"] if i is not None]
        whole = [n for n, i in zip(table, index + [...] * len(table), strict=False) if i != "array"]
        result = (*whole, *np.broadcast_shapes(*positions))
    return max(sum(map(math.prod, shapes)), math.prod(result))
