"""What the settings of the classical networks may be, and the errors that they share."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

from minigrad.layers import competition

Allowed = tuple[str, Callable[[Any], Any]]  # in words, and as a test


def one_of(*choices: Any) -> Allowed:
    """Any of these values."""
    return f"one of {', '.join(map(repr, choices))}", lambda x: x in choices


def number(words: str, test: Callable[[Any], bool], kind: type = Real) -> Allowed:
    """A finite number of this kind that passes the test."""
    return words, lambda x: isinstance(x, kind) and math.isfinite(x) and test(x)  # type: ignore[arg-type]


# A name means the same in every network. A setting's default value is always allowed.
SETTINGS = {
    name: allowed
    for names, allowed in {
        "threshold slope": number("a finite number", math.isfinite),
        "learning_rate output_rate epsilon": number("a number above 0", lambda x: x > 0),
        "excitation maximum smoothing": number("a number above 0", lambda x: x > 0),
        "max_error temperature": number("a number from 0 up", lambda x: x >= 0),
        "inhibition": number("a number up to 0", lambda x: x <= 0),
        "vigilance": number("a number from 0 to 1", lambda x: 0 <= x <= 1),
        "L": number("a number above 1", lambda x: x > 1),
        "hidden_units inner_radius": number("a whole number from 0 up", lambda x: x >= 0, Integral),
        "max_epochs max_iter max_clusters iterations outer_radius chains units "
        "prototypes_per_class": number("a whole number above 0", lambda x: x > 0, Integral),
        "batch shuffle synchronous": one_of(True, False),
        "sign_zero": one_of(1, -1),
        "targets": one_of("auto", "bipolar", "binary"),
        "task": one_of("classification", "regression"),
        "covariance": one_of("full", "diagonal", "shared"),
        "distance": one_of(*competition.METRICS),
    }.items()
    for name in names.split()
}


class ConvergenceWarning(UserWarning):
    """A network reached its limit of iterations before it settled."""


class NotFittedError(ValueError, AttributeError):
    """A network was used before `fit`.

    In a program that has imported scikit-learn, it is scikit-learn's NotFittedError too.

    Args:
        message: What was missing.

    >>> models.Perceptron().predict([[0, 1]])
    Traceback (most recent call last):
    minigrad...NotFittedError: This Perceptron is not fitted yet...
    """

    def __new__(cls, message: str = "") -> Self:
        if cls is NotFittedError and (theirs := sys.modules.get("sklearn.exceptions")):
            return _joined(theirs.NotFittedError)(message)  # type: ignore[no-any-return]
        return super().__new__(cls, message)

    def __reduce__(self) -> tuple[Any, ...]:
        return NotFittedError, self.args  # pickle could not find the joined class by its name


@functools.cache
def _joined(theirs: type) -> Any:
    return type("NotFittedError", (NotFittedError, theirs), {})
