"""A hash table from whole numbers to ids. It is written with ops, so it compiles."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Tensor

UNKNOWN = -2  # the id of a key that is not in the table
SCRAMBLE = -0x61C8864680B583EB  # 2⁶⁴ / the golden ratio. It is odd, so no two products are equal.


class Finder:
    """Looks up many `keys` at once.

    Multiplying spreads the keys evenly over all 64-bit values. Once those are sorted, a key's
    first bits say where to start looking, and a binary search of a step or two does the rest.
    """

    def __init__(self, keys: Array, ids: Array) -> None:
        if not len(keys):
            keys, ids = np.zeros(1, np.int64), np.array([UNKNOWN])
        keys = keys * SCRAMBLE
        order, self.bits = np.argsort(keys), min(len(keys).bit_length() + 2, 24)
        sizes = np.bincount(self._slot(keys), minlength=2**self.bits)
        self.reach = 2 ** int(sizes.max() - 1).bit_length()
        order = np.pad(order, (0, self.reach), "edge")  # so that no search runs over the end
        self.starts = Tensor(np.cumsum(sizes) - sizes)
        self.keys, self.ids = Tensor(keys[order]), Tensor(ids[order])

    def _slot(self, keys: Any) -> Any:
        return ops.right_shift(keys, 64 - self.bits) + 2 ** (self.bits - 1)

    def __call__(self, x: Tensor) -> Tensor:
        """The id of each key, or UNKNOWN."""
        key = x * SCRAMBLE
        at, step = self.starts[self._slot(key)], self.reach
        while step := step // 2:
            at = at + step * (self.keys[at + step] <= key)
        # This is `where(found, id, UNKNOWN)`, at which NumPy is slower.
        return (self.keys[at] == key) * (self.ids[at] - UNKNOWN) + UNKNOWN  # type: ignore[no-any-return]
