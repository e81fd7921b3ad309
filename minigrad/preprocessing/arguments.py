"""Checks on the arguments that several loaders have."""

from __future__ import annotations

from numbers import Integral
from typing import Any


def require_counts(**arguments: Any) -> None:
    """Refuse any argument that is not a whole number from 1 up."""
    for name, value in arguments.items():
        if not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"{name} is a whole number from 1 up, but got {value!r:.80}.")


def require_choice(name: str, value: Any, *choices: Any) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise ValueError(
            f"{name} is one of {', '.join(map(repr, choices))}, but got {value!r:.80}."
        )


def require_tf_format(format: str) -> None:
    """Refuse Keras' other kind of data set."""
    if format != "tf":
        raise ValueError(f"minigrad has one kind of Dataset, so leave out {format=}.")
