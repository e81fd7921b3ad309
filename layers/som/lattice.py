"""Where the units of a self-organising map sit, and how strongly each draws the others along."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array

TOPOLOGIES = ("rectangular", "hexagonal", "line")

# Each is h(u), where u is the squared distance on the lattice, in units of sigma².
NEIGHBORHOODS: dict[str, Callable[[Any], Any]] = {
    "gaussian": lambda u: np.exp(-u / 2),
    "bubble": lambda u: 1.0 * (u <= 1 + 1e-9),
    "mexican_hat": lambda u: (1 - u / 4) * np.exp(-u / 2),  # inhibits beyond 2 sigma
}


class Lattice:
    """A grid of units, numbered row by row. On a hexagonal one, odd rows are shifted right.

    Args:
        shape: `(rows, columns)`.
        topology: "rectangular", "hexagonal" or "line".

    >>> layers.SOM((2, 2), "hexagonal").lattice.points.round(2).tolist()
    [[0.0, 0.0], [1.0, 0.0], [0.5, 0.87], [1.5, 0.87]]
    """

    def __init__(self, shape: tuple[int, int], topology: str) -> None:
        self.shape, self.hexagonal = shape, topology == "hexagonal"

    @functools.cached_property
    def points(self) -> Array:
        """Each unit's (x, y), with nearest units 1 apart."""
        row, column = np.indices(self.shape, float).reshape(2, -1)
        if self.hexagonal:
            row, column = row * np.sqrt(0.75), column + row % 2 / 2
        return np.column_stack([column, row])

    def squared_gaps(self, first: Any, second: Array) -> Any:
        """The squared distances on the lattice between units, whose numbers may broadcast."""
        x, y = self.points.T
        return (ops.take(x, first) - x[second]) ** 2 + (ops.take(y, first) - y[second]) ** 2

    def adjacent(self, first: Array, second: Array) -> Array:
        """Whether units touch: six do on a hexagonal lattice, and eight on a rectangular one."""
        return np.asarray(self.squared_gaps(first, second) < 2.5)

    def edges(self, diagonal: bool = True) -> tuple[Array, Array]:
        """Each pair of units that touch, once, as two arrays of their numbers."""
        columns, count = self.shape[1], len(self.points)
        offsets = np.unique([1, max(columns - 1, 1), columns, columns + 1])
        first = np.arange(count).repeat(len(offsets))
        second = first + np.tile(offsets, count)
        first, second = first[second < count], second[second < count]
        keep = self.adjacent(first, second) if diagonal else self.squared_gaps(first, second) < 1.5
        return first[keep], second[keep]

    def influence(self, winners: Any, sigma: float, neighborhood: str) -> Any:
        """How strongly each of the `winners` draws each unit, `(winners, units)`.

        The winners are unit numbers, in an array or a Tensor.
        """
        gaps = self.squared_gaps(winners[..., None], np.arange(len(self.points)))
        h = NEIGHBORHOODS[neighborhood](np.minimum(gaps / max(sigma, 1e-3) ** 2, 200))
        return np.where(abs(h) < 1e-20, 0, h)  # denormal numbers would slow the products
