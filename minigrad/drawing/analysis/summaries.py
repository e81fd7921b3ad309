"""Arrays boiled down to a few numbers, and those numbers as text."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minigrad.engine import Array
from minigrad.engine.sparse import Piece

from ..render import style

KEPT = 16  # elements kept of each array


def decimal(x: float, digits: int = 4) -> str:
    """`x` as in a worked example: to so many decimals, or in powers of ten if that loses it.

    >>> [decimal(x) for x in (2.0, -0.078849, 1.234e-6)]
    ['2', '-0.0788', '1.23e-06']
    """
    if not math.isfinite(x):
        return style.number(x)
    if x == 0 or 10.0 ** (1 - digits) <= abs(x) < 1e7:
        return f"{x + 0.0:.{digits}f}".rstrip("0").rstrip(".")
    return f"{x:.{max(digits - 1, 1)}g}"


def shown(x: float) -> str:
    """`x` for a picture, with the decimals of a worked example."""
    return decimal(x).replace("-", "−") if 1e-3 <= abs(x) < 1e5 else style.number(x, 3)


def dimensions(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))


def _norm(array: Array) -> float:
    squares = float(np.vdot(array, array)) if array.dtype.kind == "f" else 0.0
    return math.sqrt(squares) if 1e-30 < squares < 1e30 else style.norm(array)  # slower, and safe


class Numbers(NamedTuple):
    """What is kept of an array. The norm is finite if all the elements are."""

    shape: tuple[int, ...]
    norm: float
    first: list[float]

    @classmethod
    def of(cls, array: Array) -> Numbers:
        return cls(array.shape, _norm(array), array.flat[:KEPT].tolist())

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
    return f"norm {style.number(numbers.norm)}"


def bracketed(number: str) -> str:
    return f"({number})" if number[0] in "-−" or "e" in number else number


class Sum:
    """Contributions added one by one. Adding a Piece costs as much as the piece, not the whole."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = float) -> None:
        self.array = np.zeros(shape, dtype)
        self.is_empty = True
        self._norm: float | None = 0.0  # None when it has to be found afresh

    def add(self, part: Any) -> None:
        where, value = part if type(part) is Piece else (..., part)
        old = _norm(self.array[where]) if type(part) is Piece else math.nan
        with np.errstate(all="ignore"):
            self.array[where] += value
        self.is_empty, whole, self._norm = False, self._norm, None
        if whole is not None and whole >= old:
            rest = math.sqrt(whole - old) * math.sqrt(whole + old)
            self._norm = math.hypot(rest, _norm(self.array[where]))

    def numbers(self) -> Numbers:
        if self._norm is None:
            self._norm = _norm(self.array)
        return Numbers(self.array.shape, self._norm, self.array.flat[:KEPT].tolist())
