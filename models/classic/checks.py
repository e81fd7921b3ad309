"""What the settings of the classical networks may be, and the errors that they share."""

from __future__ import annotations

import functools
import sys
from typing import Any, Self

from minigrad.common.checks import (
    count,
    flag,
    fraction,
    not_negative,
    number,
    one_of,
    positive,
    real,
    whole_from,
)
from minigrad.layers import competition

# A name means the same in every network. A setting's default value is always allowed.
SETTINGS = {
    name: check
    for names, check in {
        "threshold slope": number,
        "learning_rate output_rate epsilon excitation maximum smoothing": positive,
        "max_error temperature": not_negative,
        "inhibition": real("a number up to 0", lambda x: x <= 0),
        "vigilance": fraction,
        "L": real("a number above 1", lambda x: x > 1),
        "hidden_units inner_radius": whole_from(0),
        "max_epochs max_iter max_clusters iterations outer_radius chains units": count,
        "prototypes_per_class": count,
        "batch shuffle synchronous": flag,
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
