"""What can be read from a map: winners, errors, the U-matrix, hits and labels."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from minigrad.common.labels import as_labels, encode
from minigrad.common.rows import blocks, read_rows
from minigrad.common.tables import column_names
from minigrad.engine import Array, Variable

from ..base import checks
from ..base.layer import Layer
from . import plots
from .competition import distance, distances, winners
from .lattice import Lattice

_lattice = functools.lru_cache(maxsize=16)(Lattice)


class Map(Layer):
    """Units on a lattice. Data is read a block at a time, so it may be of any length.

    A row whose values are all missing is as near to one unit as to another. It counts in no
    error, hit or label.
    """

    shape: tuple[int, int]
    topology: str
    distance: str
    feature_names: list[str] | None
    kernel: Variable

    def winner(self, x: Any) -> Array:
        """The (row, column) of the nearest unit: `(n, 2)`, or `(2,)` for a single sample."""
        positions = np.column_stack(np.divmod(self._winners(x)[0], self.shape[1]))
        return positions.reshape(*np.shape(x)[:-1], 2)

    def quantize(self, x: Any) -> Array:
        """Each row replaced by its winner's weights, which also fills in its missing values.

        The result is an array, with its columns in the order of `feature_names`.
        """
        return self.units[self._winners(x)[0]].reshape(np.shape(x))

    def quantization_error(self, x: Any) -> float:
        """The mean distance from a row to its winner."""
        units = self.units
        return _mean(
            distance(rows, units[winners(rows, units, self.distance)], self.distance)
            for rows in map(_without_blanks, self._blocks(x))
        )

    def topographic_error(self, x: Any) -> float:
        """The share of rows whose two nearest units do not touch. Diagonal neighbours do."""
        units = self.units

        def apart(rows: Array) -> Array:
            table = distances(rows, units, self.distance)
            first = table.argmin(1)
            table[np.arange(len(table)), first] = np.inf
            return ~self.lattice.adjacent(first, table.argmin(1))

        return _mean(apart(_without_blanks(rows)) for rows in self._blocks(x))

    def u_matrix(self) -> Array:
        """Each unit's mean distance to those that it touches, `(rows, columns)`."""
        units, (first, second) = self.units, self.lattice.edges()
        a, b = units[first], units[second]
        # A dot product is no measure of difference: it is not 0 between equals.
        gaps = distance(a, b, "euclidean" if self.distance == "dot" else self.distance)
        gaps, ends = np.tile(gaps * (a != b).any(1), 2), np.hstack([first, second])
        total, count = (np.bincount(ends, weights, len(units)) for weights in (gaps, None))
        return (total / np.maximum(count, 1)).reshape(self.shape)

    def hits(self, x: Any) -> Array:
        """How many rows each unit wins, `(rows, columns)`."""
        index, known = self._winners(x)
        return np.bincount(index[known], minlength=len(self.units)).reshape(self.shape)

    def labels(self, x: Any, y: Any, fill: bool = False) -> Array:
        """The commonest label among each unit's rows, as objects `(rows, columns)`.

        A unit that wins no row has None or, with `fill`, the label of the nearest unit that does.
        """
        (index, known), units = self._winners(x), self.units
        classes, codes = encode(as_labels(y, len(index), str(self)))
        pairs, votes = np.unique((index * len(classes) + codes)[known], return_counts=True)
        unit, code = np.divmod(pairs[np.argsort(-votes, stable=True)], len(classes))
        hit, commonest = np.unique(unit, return_index=True)
        majority, labels = classes[code[commonest]], np.full(len(units), None)
        if fill:
            labels[:] = majority[winners(units, units[hit], self.distance)]
        labels[hit] = majority
        return labels.reshape(self.shape)

    plot_u_matrix = plots.u_matrix
    plot_hits = plots.hits
    plot_components = plots.components
    plot_lattice = plots.lattice

    @property
    def lattice(self) -> Lattice:
        """Where the units sit, which follows from `shape` and `topology`."""
        return _lattice(self.shape, self.topology)

    @property
    def units(self) -> Array:
        """The weights as one row for each unit, `(rows * columns, features)`."""
        if not self.built:
            raise ValueError(
                f"{self} has no units yet. Call its fit(x), or build((None, features))."
            )
        return self.kernel.numpy().reshape(math.prod(self.shape), -1)

    def check_data(self, x: Any, build: bool = False) -> Array:
        """The data, checked, as `(n, features)`. A plain array is neither copied nor cast.

        With `build`, the map takes its number of features, and their names, from this data.
        """
        rows = read_rows(x, self.feature_names, self)
        if rows.ndim == 1 and self.built:
            rows = rows[None]
        if rows.ndim != 2 or not rows.size:
            raise ValueError(
                f"{self} expects data of shape (rows, features), but got {np.shape(x)}. Flatten "
                "each sample with x.reshape(len(x), -1), or put a Flatten layer first."
            )
        if rows.dtype.kind == "f":
            limit = math.sqrt(np.finfo(self.dtype).max / rows.shape[1]) / 4  # squares stay finite
            low, high = float(np.fmin.reduce(rows, None)), float(np.fmax.reduce(rows, None))
            if not -limit < low <= high < limit:
                raise ValueError(
                    f"{self} needs finite numbers within ±{limit:.0e}, but got values from {low} "
                    f"to {high}. Scale the data, and use NaN only for the values that are missing."
                )
        if build:
            self.build((None, rows.shape[1]))
        checks.input_shape(self, rows.shape)
        if build and self.feature_names is None:
            self.feature_names = column_names(x)
        return rows

    def _blocks(self, x: Any) -> Iterator[Array]:
        """The data a few rows at a time, in this layer's type."""
        width, rows = max(self.units.shape), self.check_data(x)
        return (rows[block].astype(self.dtype, copy=False) for block in blocks(len(rows), width))

    def _winners(self, x: Any) -> tuple[Array, Array]:
        """The number of each row's winner, and whether the row has any value."""
        units, index, known = self.units, [], []
        for rows in self._blocks(x):
            index.append(winners(rows, units, self.distance))
            known.append(~np.isnan(rows).all(1))
        return np.concatenate(index), np.concatenate(known)


def _without_blanks(rows: Array) -> Array:
    return rows[~np.isnan(rows).all(1)]


def _mean(parts: Iterable[Array]) -> float:
    total, count = np.sum([(part.sum(dtype=float), len(part)) for part in parts], axis=0)
    return float(total / count)
