"""How a self-organising map is trained: where its units start, what shrinks, and the batch step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minigrad.common.rows import blocks
from minigrad.engine import Array

from .competition import kohonen, winners
from .lattice import Lattice

# From `first` to `last`, as t goes from 0 to 1.
SCHEDULES: dict[str, Callable[[float, float, float], float]] = {
    "exponential": lambda first, last, t: first * (last / first) ** t,
    "linear": lambda first, last, t: first + (last - first) * t,
    "inverse": lambda first, last, t: 1 / ((1 - t) / first + t / last),
}


def shrink(schedule: str, ends: tuple[float, float], t: float) -> float:
    """The value between `ends` when the share `t` of training is done."""
    first, last = ends
    if t >= 1 or first == 0:
        return last
    return SCHEDULES[schedule](first, last or min(first, 0.1), t)  # a ratio cannot reach 0


def pca_start(rows: Array, lattice: Lattice, random: np.random.Generator) -> Array:
    """The lattice laid flat on the plane in which the rows vary most, its long side first."""
    mean = rows.mean(0)
    rows = rows - mean
    rows = rows / (scale := abs(rows).max() or 1)
    # A few rounds of power iteration find that plane far sooner than a whole decomposition.
    basis = random.normal(size=(rows.shape[1], 8)).astype(rows.dtype)
    for _ in range(4):
        basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
    _, spread, turn = np.linalg.svd(rows @ basis, full_matrices=False)
    axes = (scale * spread[:, None] / len(rows) ** 0.5 * turn @ basis.T)[:2]
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(1)[:, None], 1))  # for any seed

    points = lattice.points - lattice.points.mean(0)
    points = points[:, np.argsort(-points.std(0).round(9), stable=True)[: len(axes)]]
    return mean + points / np.maximum(points.std(0), 0.5) @ axes  # type: ignore[no-any-return]


def sample_start(rows: Array, lattice: Lattice, random: np.random.Generator) -> Array:
    """Rows picked at random."""
    return random.choice(rows, len(lattice.points), replace=len(rows) < len(lattice.points))


def random_start(rows: Array, lattice: Lattice, random: np.random.Generator) -> Array:
    """Points anywhere in the box around the rows."""
    return random.uniform(rows.min(0), rows.max(0), (len(lattice.points), rows.shape[1]))


STARTS = {"pca": pca_start, "sample": sample_start, "random": random_start}


def filled(rows: Array) -> Array:
    """The rows, with each feature's mean in place of its missing values."""
    missing = np.isnan(rows)
    if not missing.any():
        return rows
    mean = np.nansum(rows, 0) / np.maximum((~missing).sum(0), 1)
    return np.where(missing, mean.astype(rows.dtype), rows)


def some_rows(count: int, wanted: int, random: np.random.Generator) -> Array:
    """The numbers of `wanted` rows picked at random, or of all `count` if there are no more."""
    if wanted >= count:
        return np.arange(count)
    return np.sort(random.choice(count, wanted, replace=False))


def batch_step(
    x: Array,
    rows: Array,
    units: Array,
    metric: str,
    influence: Callable[[Array], Array],
    report: Callable[[int], None],
) -> Array:
    """Move each unit to the mean of `x[rows]`, weighted by the influence h of each row's winner.

    `report` is told the number of rows in each block that is done.
    """
    # Rows with one winner weigh alike, so it is enough to know their sum and their number.
    centre = units.mean(0)
    sums, counts = np.zeros(units.shape), np.zeros(units.shape)
    for block in blocks(len(rows), units.shape[1] // 4):
        part = x[rows[block]].astype(units.dtype, copy=False)
        index = winners(part, units, metric)
        order = index.argsort(stable=True)
        hit, starts, hits = np.unique(index[order], return_index=True, return_counts=True)
        part = part[order]
        part -= centre  # so that a large offset cannot swamp the sums
        if (missing := np.isnan(part)).any():
            part[missing] = 0
            counts[hit] -= np.add.reduceat(missing, starts)
        sums[hit] += np.add.reduceat(part, starts)
        counts[hit] += hits[:, None]
        report(len(part))

    moved = units.copy()
    if (counts == counts[:, :1]).all():
        counts = counts[:, :1]
    for block in blocks(len(units), len(units)):
        h = influence(np.arange(len(units))[block])
        weight = h @ counts
        # The rate is 1 unless h inhibits. A unit that no row reaches has a NaN mean, and stays.
        with np.errstate(invalid="ignore", divide="ignore"):
            mean, rate = centre + h @ sums / weight, weight / (abs(h) @ counts)
        mean = np.where(weight == 0, np.nan, mean)
        moved[block] = kohonen(units[block], mean, np.nan_to_num(rate))
    return moved
