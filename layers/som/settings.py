"""The checks on a SOM's settings. Each runs at every assignment, and gives the value to keep."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from minigrad.common.settings import setting

from ..base import checks
from .lattice import TOPOLOGIES
from .training import STARTS

Span = float | tuple[float, float] | None  # a first value, or a first and a last
METHODS = ("batch", "online")


def one_of(choices: Collection[str]) -> Any:
    """A setting that is one of these names."""
    return setting(lambda som, name, value: checks.choice(som, name, value, choices))


def shape(som: Any, name: str, value: Any) -> tuple[int, ...]:
    """`(rows, columns)`, also from one number."""
    sides = value if isinstance(value, (tuple, list)) else (value,)
    sizes = checks.sizes(som, name, (1, *sides) if len(sides) == 1 else sides, 2)
    _check_line(som, sizes, vars(som).get("topology"))
    return sizes


def topology(som: Any, name: str, value: Any) -> Any:
    """The name of a lattice that suits the shape."""
    value = checks.choice(som, name, value, TOPOLOGIES)
    _check_line(som, som.shape, value)
    return value


def _check_line(som: Any, shape: tuple[int, ...], topology: Any) -> None:
    if topology == "line" and min(shape) > 1:
        raise ValueError(f"{som} is a line, so its shape is one number, not {shape}.")


def amount(som: Any, name: str, value: Any) -> float:
    """A number from 0 up, which for a learning rate is at most 1."""
    return checks.amount(som, name, value, 1 if name == "learning_rate" else 1e9)


def span(som: Any, name: str, value: Any) -> Span:
    """None, a first value, or a first and a last."""
    if isinstance(value, (tuple, list)) and len(value) == 2:
        return amount(som, name, value[0]), amount(som, name, value[1])
    return None if value is None else amount(som, name, value)


def initializer(som: Any, name: str, value: Any) -> Any:
    """The name of a way to start the units, while they have not started."""
    value = checks.choice(som, name, value, STARTS)
    if som.built and not som._untrained() and value != som.initializer:
        raise AttributeError(f"{som} has its units already, so a new {name} would not be used.")
    return value


def names(som: Any, name: str, value: Any) -> list[str] | None:
    """None, or the names of the features as text."""
    return None if value is None else [str(item) for item in value]


def ends(given: Span, first: float, last: float) -> tuple[float, float]:
    """The first and the last value of a setting that shrinks, with these defaults."""
    if isinstance(given, tuple):
        return given
    first = first if given is None else given
    return first, min(first, last)
