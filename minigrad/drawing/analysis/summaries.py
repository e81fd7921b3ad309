"""Summaries of arrays: the shape, the norm and the first few elements."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.engine import Array
from minigrad.engine.sparse import Piece

from .text import decimal, dimensions, number, shown

KEPT = 16  # elements of an array that are written out as text
WHOLE = 8192  # an array of at most this size is kept, to be drawn


def norm(array: object) -> float:
    """The Euclidean norm of all the elements, even where their squares would over- or underflow."""
    values = np.asarray(array)
    squares = float(np.vdot(values, values)) if values.dtype in (np.float32, np.float64) else 0.0
    if 1e-24 < squares < 1e36:
        return math.sqrt(squares)
    values = np.abs(values, dtype=np.float64)
    largest = float(values.max(initial=0))
    return largest * float(np.linalg.norm(values / largest)) if 0 < largest < math.inf else largest


def largest(array: Array) -> float:
    """The end of a colour scale: the largest finite magnitude."""
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def spread(count: int, most: int) -> list[int]:
    """Up to `most` of the numbers below `count`, evenly spread, with the first and the last."""
    return [round(i) for i in np.linspace(0, count - 1, min(count, most)).tolist()]


def as_matrix(array: ArrayLike) -> Array:
    """An array as rows and columns. A vector is one row, and a matrix stays as it is.

    Of more axes, those of length 1 are dropped, and then all but the last make the rows.
    """
    values = np.asarray(array, dtype=np.float64)
    values = np.atleast_2d(values.squeeze() if values.ndim > 2 else values)
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


class Numbers(NamedTuple):
    """What is kept of an array. The norm is finite if all the elements are."""

    shape: tuple[int, ...]
    norm: float
    first: list[float]
    array: Array | None = None  # all of it, unless it is large

    @classmethod
    def of(cls, array: Array) -> Numbers:
        whole = array if array.size <= WHOLE else None
        return cls(array.shape, norm(array), array.flat[:KEPT].tolist(), whole)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def text(self, digits: int = 4, most: int = KEPT) -> str:
        """The elements if there are at most `most` of them, and otherwise their norm."""
        if not 0 < self.size <= most:
            return f"norm {decimal(self.norm, digits)}"
        return self.nested([decimal(x, digits) for x in self.first])

    def nested(self, items: list[str]) -> str:
        """The texts of all the elements, in brackets."""
        for n in reversed(self.shape):
            items = [f"[{', '.join(items[i : i + n])}]" for i in range(0, len(items), n)]
        return items[0]

    def in_full(self) -> str:
        """All that is known of the array."""
        if self.size == len(self.first) or not self.first:
            return self.text()
        start = ", ".join(map(decimal, self.first[:6]))
        return f"[{start}, …], shape {dimensions(self.shape)}, {self.text()}"


def brief(numbers: Numbers | None, most: int = 4) -> str:
    """For a picture: a number, a few of them, or their norm."""
    if numbers is None:
        return "none"
    if numbers.size == 1:
        return shown(numbers.first[0])
    if 0 < numbers.size <= most:
        flat = numbers._replace(shape=tuple(n for n in numbers.shape if n != 1))
        return flat.nested(list(map(shown, numbers.first)))
    return f"norm {number(numbers.norm)}"


def add_into(total: Array, gradient: Any) -> None:
    """Add a gradient, which is an array or a Piece of one, to `total` in place."""
    where, value = gradient if type(gradient) is Piece else (..., gradient)
    total[where] += value


class RunningSum:
    """Gradients added one by one. The work for a Piece depends only on the size of the piece."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = float) -> None:
        self.array = np.zeros(shape, dtype)
        self.is_empty = True
        self._norm: float | None = 0.0  # None when it has to be found afresh

    def add(self, part: Any) -> None:
        old = norm(self.array[part.where]) if type(part) is Piece else math.nan
        with np.errstate(all="ignore"):
            add_into(self.array, part)
        self.is_empty, whole, self._norm = False, self._norm, None
        if whole is not None and whole >= old:  # only the piece has changed
            rest = math.sqrt(whole - old) * math.sqrt(whole + old)
            self._norm = math.hypot(rest, norm(self.array[part.where]))

    def numbers(self) -> Numbers:
        if self._norm is None:
            self._norm = norm(self.array)
        whole = self.array.copy() if self.array.size <= WHOLE else None
        return Numbers(self.array.shape, self._norm, self.array.flat[:KEPT].tolist(), whole)
