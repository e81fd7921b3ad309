"""Competitive learning: how far a row is from each unit, which unit wins, and how units move.

The SOM and the classical competitive networks all use this. A NaN in a row is a missing
value: that feature counts in no distance and moves no unit.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.rows import BLOCK, blocks
from minigrad.engine import Array, Operand, Tensor

METRICS = ("euclidean", "manhattan", "cosine", "dot")


def distance(x: Operand, w: Operand, metric: str = "euclidean") -> Any:
    """From each `x` to the `w` that it broadcasts against, along the last axis.

    The least distance wins, so "cosine" is 1 − cos(angle), and "dot" is −x·w.
    """
    missing = ops.isnan(x)
    if isinstance(missing, Tensor) or missing.any():  # a graph must hold for any data
        x, w = ops.where(missing, 0, x), ops.where(missing, 0, w)
    if metric == "euclidean":
        return ops.norm(x - w, axis=-1)
    if metric == "manhattan":
        return ops.abs(x - w).sum(-1)
    if metric == "cosine":
        return 1 - (direction(x) * direction(w)).sum(-1)
    if metric == "dot":
        return -(x * w).sum(-1)
    raise ValueError(f"The distance is one of {', '.join(METRICS)}, but got {metric!r}.")


def direction(x: Operand) -> Any:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    length = ops.norm(x, axis=-1, keepdims=True)
    return x / ops.where(length == 0, 1, length)


def distances(x: Operand, units: Operand, metric: str = "euclidean") -> Any:
    """Every row against every unit: `(n, features)` and `(units, features)` to `(n, units)`."""
    if len(x) * units.size <= BLOCK:
        return distance(x[:, None], units, metric)
    if metric == "manhattan":
        parts = [distance(x[rows, None], units, metric) for rows in blocks(len(x), units.size)]
        return ops.concatenate(parts)

    # The others are matrix products. Their terms nearly cancel, so they are taken in float64.
    dtype, present = units.dtype, ~ops.isnan(x)
    x, units = x.astype(np.float64), units.astype(np.float64)
    if metric == "euclidean":
        x, units = x - units.mean(0), units - units.mean(0)
    x = ops.where(present, x, 0)
    xw, xx, ww = x @ units.T, (x * x).sum(1, keepdims=True), present.astype(x.dtype) @ units.T**2
    if metric == "dot":
        return (-xw).astype(dtype)
    square = xx * ww if metric == "cosine" else xx - 2 * xw + ww
    root = ops.sqrt(ops.where(square <= 0, 1, square))
    table = 1 - xw / root if metric == "cosine" else ops.where(square <= 0, 0, root)
    return table.astype(dtype)


def winner(x: Array, units: Array, metric: str = "euclidean") -> int:
    """The unit nearest to one row: the first, in a tie."""
    return int(distance(x, units, metric).argmin())


def winners(x: Array, units: Array, metric: str = "euclidean") -> Array:
    """The winner of each row, in bounded memory.

    >>> winners(np.array([[3.0, 5.0]]), np.array([[9.0, 9.0], [0.0, 1.0]]))
    array([1])
    """
    index, todo = np.zeros(len(x), int), np.arange(len(x))
    if metric == "euclidean" and len(x) * units.size > BLOCK:
        index, todo = _likely_winners(x, units)
    for block in blocks(len(todo), max(units.shape)):
        rows = todo[block]
        index[rows] = distances(x[rows], units, metric).argmin(1)
    return index


@np.errstate(over="ignore", invalid="ignore")
def _likely_winners(x: Array, units: Array) -> tuple[Array, Array]:
    """A quick first round, by |x − w|² = |x|² − 2 x·w + |w|² in the units' own precision.

    It also gives the rows to look at again: those with a NaN, or too close to call.
    """
    centre = units.mean(0)
    units = units - centre
    ww, minus_2w = np.vecdot(units, units), -2 * units.T
    index, clear = np.zeros(len(x), int), np.zeros(len(x), bool)
    for block in blocks(len(x), max(units.shape)):
        rows = x[block] - centre
        xx, scores, each = np.vecdot(rows, rows), rows @ minus_2w, np.arange(len(rows))
        scores += ww
        index[block] = first = scores.argmin(1)
        best, scores[each, first] = scores[each, first], np.inf
        rounding = 16 * np.finfo(units.dtype).eps * (xx + ww[first])
        clear[block] = scores[each, scores.argmin(1)] - best > rounding
    return index, np.flatnonzero(~clear)


def kohonen(w: Array, x: Array, rate: Any) -> Array:
    """Kohonen's rule, w + rate · (x − w): the units after a step towards `x`."""
    step = x - w
    if (missing := np.isnan(x)).any():
        step = np.where(missing, 0, step)
    return w + rate * step  # type: ignore[no-any-return]
