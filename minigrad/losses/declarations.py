"""What a loss or metric function says about itself, so that nobody guesses it from its name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# By identity, and not in attributes: `functools.wraps` would copy those to another function.
_declared: dict[int, dict[str, str | None]] = {}


def declares(
    targets: str | None = None, direction: str | None = "down"
) -> Callable[[Function], Function]:
    """A decorator that records the `Loss.targets` and `Metric.direction` of a built-in function."""

    def record(function: Function) -> Function:
        _declared[id(function)] = {"targets": targets, "direction": direction}
        return function

    return record


def declared(function: Any, fact: str) -> str | None:
    """The "targets" or "direction" of a function or object, or None if it has not said."""
    if isinstance(function, functools.partial) and not hasattr(function, fact):
        return declared(function.func, fact)
    if id(function) in _declared:
        return _declared[id(function)][fact]
    return getattr(function, fact, None)
