"""Reading numbers as students type them: `0,57`, `−0.3`, `3/4`, `1e-2`."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

LONGEST = 60  # characters in one number

_DECIMAL = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?"
_NUMBER = re.compile(f"({_DECIMAL})(?:/({_DECIMAL}))?")
_SPELLINGS = str.maketrans("−–—‐,E⁄⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "----.e/-0123456789")
_TIMES_TEN = re.compile(r"[×x*·]10(?:\^|\*\*|(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]))")


class Typed(NamedTuple):
    """A number, and how many decimals and significant digits were written."""

    value: float
    decimals: int
    digits: int


def number(x: Any) -> Typed | None:
    """What a student gave for one number, or None if it was left blank.

    >>> [number(text).value for text in ("0,57", "−0.3", "3/4", "1e-2")]
    [0.57, -0.3, 0.75, 0.01]
    """
    text = "" if x is None else str(x)
    if not text.strip():
        return None
    if isinstance(x, Real):  # whose zeros at the end say nothing
        text = text.removesuffix(".0")
    plain = _TIMES_TEN.sub("e", re.sub(r"(?<![0-9.,\s])\s+|\s+(?![0-9.,\s])", "", text.strip()))
    found = _NUMBER.fullmatch(plain.translate(_SPELLINGS)) if len(text) <= LONGEST else None
    if (
        found
        and (bottom := float(found[2] or 1))
        and math.isfinite(value := float(found[1]) / bottom)
    ):
        if found[2]:
            return Typed(value, 17, 17)
        _, digits, exponent = Decimal(found[1]).as_tuple()
        return Typed(value, max(-int(exponent), 0), len(digits) if value else 0)
    raise ValueError(f"{text!r:.40} cannot be read as a number.")


def numbers(answer: Any, shape: tuple[int, ...]) -> list[Typed | None]:
    """The entries of an answer, row by row. It may be an array, nested lists or one text."""
    size = math.prod(shape)
    if answer is None or (isinstance(answer, str) and not answer.strip()):
        return [None] * size
    if hasattr(answer, "numpy"):
        answer = answer.numpy()
    if isinstance(answer, str):
        answer = _split(answer, size)
    array = answer if isinstance(answer, np.ndarray) else np.array(answer, object)
    if array.squeeze().shape not in (shape, (size,)):
        wanted = f"{'×'.join(map(str, shape))} numbers" if shape else "one number"
        raise ValueError(f"Expected {wanted}, but got {'×'.join(map(str, array.shape)) or 'one'}.")
    return [number(x) for x in array.flat]


def _split(text: str, size: int) -> list[str]:
    """Cut a text into numbers. A comma parts them too, if the count is wrong without that."""
    if size == 1:
        return [text.strip(" []()")]
    parts = [x.strip(",") for x in re.split(r"[\s;()\[\]]+", text) if x.strip(",")]
    return parts if len(parts) == size else [x for part in parts for x in part.split(",")]
