"""The checks on a SOM's settings. Each runs at every assignment, and gives the value to keep."""

from __future__ import annotations

from typing import Any

from minigrad.common.checks import one_of, optional, real
from minigrad.common.settings import Check

from ..base import checks
from .lattice import TOPOLOGIES
from .training import STARTS

Span = float | tuple[float, float] | None  # a first value, or a first and a last
method = one_of("batch", "online", any_case=True)
amount = real("a number from 0 to 1e9", lambda x: 0 <= x <= 1e9)


def shape(som: Any, name: str, value: Any) -> Any:
    """`(rows, columns)`, also from one number."""
    sides = value if isinstance(value, (tuple, list)) else (value,)
    sizes = checks.sizes(2)(som, name, (1, *sides) if len(sides) == 1 else sides)
    _check_line(som, sizes, vars(som).get("topology"))
    return sizes


def topology(som: Any, name: str, value: Any) -> Any:
    """The name of a lattice that suits the shape."""
    value = one_of(*TOPOLOGIES, any_case=True)(som, name, value)
    _check_line(som, som.shape, value)
    return value


def _check_line(som: Any, shape: tuple[int, ...], topology: Any) -> None:
    if topology == "line" and min(shape) > 1:
        raise ValueError(f"{som} is a line, so its shape is one number, not {shape}.")


def span(check: Check) -> Check:
    """A check for None, a first value, or a first and a last. Each value must pass `check`."""

    def check_ends(som: Any, name: str, value: Any) -> Any:
        if isinstance(value, (tuple, list)) and len(value) == 2:
            return check(som, name, value[0]), check(som, name, value[1])
        return check(som, name, value)

    return optional(check_ends)


def initializer(som: Any, name: str, value: Any) -> Any:
    """The name of a way to start the units, while they have not started."""
    value = one_of(*STARTS, any_case=True)(som, name, value)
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
