"""Nests: lists, tuples and dicts within each other (JAX's pytrees), handled leaf by leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def leaves(nest: Any) -> list[Any]:
    """Everything in `nest` that is not a list, tuple or dict, in order."""
    if isinstance(nest, dict):
        nest = list(nest.values())
    if isinstance(nest, (list, tuple)):
        return [leaf for item in nest for leaf in leaves(item)]
    return [nest]


def map(function: Callable[[Any], Any], nest: Any) -> Any:
    """A nest of the same form, with `function` applied to each leaf."""
    if isinstance(nest, dict):
        return {key: map(function, item) for key, item in nest.items()}
    if isinstance(nest, (list, tuple)):
        items = [map(function, item) for item in nest]
        return getattr(nest, "_make", type(nest))(items)  # named tuples are built by _make
    return function(nest)


def pack(nest: Any, new_leaves: Iterable[Any]) -> Any:
    """A nest of the same form, holding `new_leaves`."""
    supply = iter(new_leaves)
    return map(lambda _: next(supply), nest)
