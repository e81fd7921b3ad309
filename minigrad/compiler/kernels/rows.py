"""The ops that go along a row in order, and so are no map and no reduction.

A back end has a routine for each. To the passes it is a "host" statement, like a call to NumPy:
they neither fuse it nor cut it.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..program import Value
from .views import RowCall, RowRoutine, View, fresh
from .writer import Writer

INDEX = np.dtype(np.int64)


class RowWriter(Writer):
    """Writes the statements for `cumsum`, `argsort` and `nonzero`."""

    def lower_cumsum(self, step: Value, x: View, axis: int) -> View:
        wide = _widest(x)
        return self.cast(self.by_rows("cumsum", x, axis, wide, wide, x.shape[axis]), step.dtype)

    def lower_argsort(self, step: Value, x: View, axis: int | None) -> View:
        """A merge sort. Each of its rounds goes from one half of a double row to the other."""
        if axis is None or not x.shape:
            x, axis = self.seen_through(x, "flat", lambda a: a.reshape(-1)), 0
        n = x.shape[axis]
        start = n * (max(1, (n - 1).bit_length()) % 2)
        both = self.by_rows("argsort", x, axis, _widest(x), INDEX, 2 * n)
        return both._replace(offset=start, shape=step.shape)

    def lower_nonzero(self, step: Value, mask: View) -> View:
        """The positions in the flattened mask, and from those the position along each axis."""
        flat, count = self.seen_through(mask, "flat", lambda a: a.reshape(-1)), step.shape[1]
        found = self.by_rows("nonzero", flat, 0, np.dtype(bool), INDEX, count + 1)
        found = found._replace(shape=(count,))
        sizes = np.array(mask.shape, INDEX)[:, None]
        strides = self.constant(sizes.prod() // sizes.cumprod(0))
        whole = self.apply("floor_divide", step.shape, INDEX, found, strides)
        return self.apply("remainder", step.shape, INDEX, whole, self.constant(sizes))

    def by_rows(
        self, op: str, x: View, axis: int, given: np.dtype[Any], made: np.dtype[Any], width: int
    ) -> View:
        """Call a routine on each row of `x` along `axis`. It makes `width` numbers from each."""
        axes = list(range(len(x.shape)))
        axes.append(axes.pop(axis))
        *others, length = shape = tuple([x.shape[i] for i in axes])
        source = self.apply("copy", shape, given, x.select(axes, shape))
        out = fresh((*others, width), made)
        call = RowCall(RowRoutine(op, given.char), (math.prod(others), length, width))
        self.call(call, View(out.buffer, 0, (out.buffer.size,), (1,)), (source,))  # so has no gaps
        back = [axes.index(i) for i in range(len(axes))]
        return out.select(back, tuple([out.shape[i] for i in back]))


def _widest(x: View) -> np.dtype[Any]:
    """A type that holds every value of `x` exactly."""
    return np.dtype({"f": np.float64, "u": np.uint64}.get(x.dtype.kind, np.int64))
