"""Units that cannot learn: those on a flat part of their activation, and copies of each other.

An activation is known by its ops, so one in a user's own layer or cell is measured too. Its slope
comes from the op's own rule.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.drawing.analysis.links import op_name, sources
from minigrad.engine import Array, Tensor
from minigrad.engine.backward import chain_rule

FLAT = 0.05  # a slope below this share of the op's steepest counts as flat
# The steepest slope of each op that is flat on its low side alone (ELU is made of expm1), and of
# each that is flat on both sides (GELU is made of erf, and the hard sigmoid of clip).
RECTIFYING = {"relu": 1.0, "maximum": 1.0, "softplus": 1.0, "expm1": 1.0}
SQUASHING = {"tanh": 1.0, "sigmoid": 0.25, "erf": 1.13, "clip": 1.0}

Users = Mapping[Tensor, Sequence[Tensor]]


def is_activation(node: Tensor) -> bool:
    """Whether `node` is one of those ops, applied to one value with an axis of units."""
    name = op_name(node)
    return (name in RECTIFYING or name in SQUASHING) and node.ndim > 1 and len(sources(node)) == 1


@dataclass
class Units:
    """What has been seen of one layer's units, which lie along the last axis of its values.

    A layer may apply several activations. Each is counted apart, and the worst is reported.
    """

    alive: dict[object, Array] = field(default_factory=dict)  # whether each unit ever had a slope
    flat: Counter[object] = field(default_factory=Counter)
    squashed: Counter[object] = field(default_factory=Counter)

    def add(self, node: Tensor, site: int, users: Users, real: Any, in_loop: bool) -> None:
        """Count the layer's `site`-th use of an op. `real` picks the rows that are not padding."""
        name, value = op_name(node) or "", node._value
        i = next(i for i, x in enumerate(node.inputs) if x is sources(node)[0])
        if node.saved[i].shape != value.shape:
            return
        slope = chain_rule(node, i, np.ones_like(value), value, node.saved)
        flat = (np.abs(slope) < FLAT * (RECTIFYING | SQUASHING)[name])[real]
        if name in SQUASHING and (in_loop or not _is_gate(node, users)):
            key = None if in_loop else (name, site)  # one of a cell's gates may well be wide open
            self.flat[key] += int(np.count_nonzero(flat))
            self.squashed[key] += flat.size
            return
        if name in SQUASHING:  # in x · sigmoid(x), the gradient passes an open gate by way of x
            flat &= node.saved[i][real] < 0
        alive = ~flat.reshape(-1, flat.shape[-1]).all(axis=0)
        self.alive[name, site, len(alive)] = self.alive.get((name, site, len(alive)), False) | alive

    @property
    def dead(self) -> tuple[int, int]:
        """How many units had no slope for any row, and of how many."""
        counts = [(int((~alive).sum()), len(alive)) for alive in self.alive.values()]
        return max(counts, key=lambda count: count[0] / count[1], default=(0, 0))

    @property
    def saturated(self) -> float | None:
        """The share of the squashed values that lie on a flat part."""
        return max((self.flat[key] / n for key, n in self.squashed.items() if n), default=None)


def _is_gate(node: Tensor, users: Users) -> bool:
    """Whether its own layer multiplies `node`, or 1 + `node`, by another value of its shape."""
    near = [node, *(user for user in users.get(node, ()) if op_name(user) == "add")]
    products = [user for x in near for user in users.get(x, ()) if op_name(user) == "multiply"]
    return any(
        user.scope == node.scope
        and all(getattr(x, "requires_grad", False) and x.shape == node.shape for x in user.inputs)
        for user in products
    )


def distinct_columns(matrix: Array) -> int:
    """How many different columns a kernel has, but for rounding. Each column feeds one unit.

    Columns near 0 beside others that are not count as different: a penalty has emptied them.

    >>> distinct_columns(np.array([[1.0, 2.0, 1.0], [3.0, 4.0, 3.0]]))
    2
    """
    columns = matrix.reshape(-1, matrix.shape[-1]).T.astype(float)
    # Sorted along one direction, equal columns end up side by side.
    columns = columns[np.argsort(columns @ np.random.default_rng(0).normal(size=columns.shape[1]))]
    sizes = np.linalg.norm(columns, axis=1)
    gaps = np.linalg.norm(np.diff(columns, axis=0), axis=1)
    copies = (gaps <= 1e-4 * sizes[1:]) & (sizes[1:] >= 1e-2 * sizes.max())
    return len(columns) - int(copies.sum())
