"""Finding what an object is made of: its layers, weights, metrics and so on.

A part stands in an attribute, alone or anywhere in a container that has an order: a list, tuple,
deque, dict, dataclass or SimpleNamespace. An object lists in `mentions` the attributes that only
refer to things, such as the tensors that a layer was called on.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import UserList, deque
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from minigrad.engine import tree

from .ownership import is_ours
from .watched import Watched

Kind = type | tuple[type, ...]
_SEQUENCES = (list, tuple, deque, UserList)


def attributes(owner: Any) -> dict[str, Any]:
    """The attributes that can hold parts of `owner`."""
    mentions = getattr(owner, "mentions", ())
    return {name: x for name, x in vars(owner).items() if name not in mentions}


def held(owner: Any, kind: Kind) -> dict[str, Any]:
    """By attribute, the parts of this kind directly inside `owner`: one, or a nest of them."""
    return {name: only(kind, x) for name, x in attributes(owner).items() if holds(kind, x)}


def walk(root: Any, kind: Kind) -> list[Any]:
    """`root` and every part of this kind within it, each once, a holder before what it holds."""
    found: dict[int, Any] = {}
    stack = [root]
    while stack:
        if id(part := stack.pop()) not in found:
            found[id(part)] = part
            if hasattr(part, "__dict__"):
                stack += reversed(tree.leaves(held(part, kind)))
    return list(found.values())


def _is_container(cls: type) -> bool:
    """Whether objects of this class are searched for parts."""
    if dataclasses.is_dataclass(cls):
        return not is_ours(cls) and not issubclass(cls, Watched)
    return issubclass(cls, (*_SEQUENCES, Mapping, SimpleNamespace))


is_container: Callable[[type], bool] = functools.lru_cache(1024)(_is_container)


def holds(kind: Kind, nest: Any, within: tuple[int, ...] = ()) -> bool:
    """Whether a nest has a leaf of this kind. It is quick on long lists, such as a vocabulary."""
    if isinstance(nest, kind):
        return True
    if not is_container(type(nest)) or id(nest) in within:  # a container may hold itself
        return False
    items = _items(nest)
    nested = False
    for found in set(map(type, items)):
        if issubclass(found, kind):
            return True
        nested = nested or is_container(found)
    return nested and any(holds(kind, x, (*within, id(nest))) for x in items)


def only(kind: Kind, nest: Any, within: tuple[int, ...] = ()) -> Any:
    """A nest as plain lists and dicts, without the leaves that are not of this kind."""
    if isinstance(nest, kind):
        return nest
    within = (*within, id(nest))
    is_sequence = isinstance(nest, _SEQUENCES)
    kept = {
        key: only(kind, x, within)
        for key, x in (enumerate(nest) if is_sequence else _fields(nest).items())
        if isinstance(x, kind) or (is_container(type(x)) and id(x) not in within)
    }
    return list(kept.values()) if is_sequence else kept


def reachable(x: Any, kind: Kind, depth: int = 5) -> Iterator[Any]:
    """What there is of this kind near `x`, even in a set or in an object that is no container."""
    if isinstance(x, kind):
        yield x
    elif depth and not isinstance(x, (Watched, type, ModuleType)) and not is_ours(x):
        items = x if isinstance(x, (set, frozenset)) else _items(x)
        if not set(map(type, items)) <= {int, float, str}:
            for item in items:
                yield from reachable(item, kind, depth - 1)


def _items(container: Any) -> Any:
    return container if isinstance(container, _SEQUENCES) else _fields(container).values()


def _fields(x: Any) -> Mapping[Any, Any]:
    """A mapping itself, and for any other object its attributes."""
    if isinstance(x, Mapping):
        return x
    slots = {name: getattr(x, name, None) for name in getattr(type(x), "__slots__", ())}
    return {**slots, **getattr(x, "__dict__", {})}
