"""Checks on arguments and settings, which all give the same kind of error.

A check takes the owner, the argument's name and its value. It returns the value in its usual form,
or raises ValueError. So it can be called directly, or serve as the check of a `setting`.

>>> count(mg.layers.Dense, "units", 0)
Traceback (most recent call last):
ValueError: Dense needs units to be a whole number from 1 up, but got 0.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.engine import Variable

from .settings import Check


def rule(
    wanted: str, holds: Callable[[Any], Any] | None = None, convert: Callable[[Any], Any] = float
) -> Check:
    """A check that converts the value, and then asks whether it `holds`. `wanted` says so in words.

    A TypeError or a ValueError in either function means that the value is refused.
    """

    def check(owner: Any, name: str, value: Any) -> Any:
        try:
            kept = convert(value)
            if holds is None or holds(kept):
                return kept
        except (TypeError, ValueError):
            pass
        kind = (owner if isinstance(owner, type) else type(owner)).__name__
        raise ValueError(f"{kind} needs {name} to be {wanted}, but got {value!r:.80}.")

    return check


def as_number(value: Any) -> float:
    """A Python number. A Variable is refused, because its later changes would be missed."""
    if isinstance(value, (str, Variable)):
        raise TypeError
    return value if type(value) is int else float(value)


def as_whole(value: Any) -> int:
    """A Python int, from an integer of any kind but not from a float, True or False."""
    if isinstance(value, (bool, Variable)):
        raise TypeError
    return operator.index(value)


def real(wanted: str, holds: Callable[[float], bool]) -> Check:
    """A check for a finite number of which `holds` is true."""
    return rule(wanted, lambda x: math.isfinite(x) and holds(x), as_number)


def whole_from(least: int) -> Check:
    """A check for a whole number that is `least` or more."""
    return rule(f"a whole number from {least} up", lambda x: x >= least, as_whole)


def one_of(*choices: Any, any_case: bool = False) -> Check:
    """A check that the value is among `choices`. With `any_case`, capitals do not matter."""

    def chosen(value: Any) -> Any:
        if any_case and type(value) is str:
            return choices[[str(x).lower() for x in choices].index(value.lower())]
        return choices[choices.index(value)]

    return rule(f"one of {', '.join(map(repr, choices))}", convert=chosen)


def optional(check: Check) -> Check:
    """A check that also lets None through."""
    return lambda owner, name, value: None if value is None else check(owner, name, value)


flag = one_of(False, True)
text = rule("a string", lambda x: isinstance(x, str), lambda x: x)
float_type = rule(
    "'float32' or 'float64'", ("float32", "float64").__contains__, lambda x: np.dtype(x).name
)
whole = rule("a whole number", convert=as_whole)
count = whole_from(1)
number = rule("a finite number", math.isfinite, as_number)
numbers = rule(
    "a list of numbers", lambda xs: not np.isnan(xs).any(), lambda xs: tuple(map(as_number, xs))
)
positive = real("a number above 0", lambda x: x > 0)
not_negative = real("a number from 0 up", lambda x: x >= 0)
fraction = real("a number from 0 to 1", lambda x: 0 <= x <= 1)
below_one = real("a fraction, at least 0 and below 1", lambda x: 0 <= x < 1)
