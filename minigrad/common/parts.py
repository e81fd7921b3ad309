"""Finding what an object is made of: its layers, weights, metrics and so on.

A part stands in an attribute, alone or anywhere in a list, tuple or dict. An object lists in
`mentions` the attributes that only refer to things, such as the tensors that a layer was called on.
"""

from __future__ import annotations

from typing import Any

from minigrad.engine import tree

Kind = type | tuple[type, ...]
NESTS = (list, tuple, dict)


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


def holds(kind: Kind, nest: Any) -> bool:
    """Whether a nest has a leaf of this kind. It is quick on long lists, such as a vocabulary."""
    if not isinstance(nest, NESTS):
        return isinstance(nest, kind)
    items = nest.values() if isinstance(nest, dict) else nest
    nested = False
    for found in set(map(type, items)):
        if issubclass(found, kind):
            return True
        nested = nested or issubclass(found, NESTS)
    return nested and any(holds(kind, x) for x in items)


def only(kind: Kind, nest: Any) -> Any:
    """A nest without the leaves that are not of this kind."""
    if isinstance(nest, kind):
        return nest
    if isinstance(nest, dict):
        return {key: only(kind, x) for key, x in nest.items() if isinstance(x, (kind, NESTS))}
    return [only(kind, x) for x in nest if isinstance(x, (kind, NESTS))]
