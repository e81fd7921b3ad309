"""A Dataset's elements, which it keeps as nests of arrays, and hands over as Tensors and text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from minigrad.common.tables import with_missing
from minigrad.engine import Array, Tensor, no_grad, tree, wrap
from minigrad.ops.strings import String, Strings, as_strings, holds_text


def call_with(function: Callable[..., Any], element: Any) -> Any:
    """Call a user's function on an element. That of `(x, y)` is called as `function(x, y)`."""
    given = tree.map(handed_over, element)
    with no_grad():
        return function(*given) if type(given) is tuple else function(given)


def handed_over(array: Any) -> Any:
    """An array as users get it: numbers as a Tensor, and text as Strings or one String."""
    if isinstance(array, (str, bytes)):
        return String.of(array)
    return array.view(Strings).copy() if array.dtype == object else wrap(np.asarray(array))


def as_numpy(array: Any) -> Any:
    """The same, with a new array in place of a Tensor."""
    found = handed_over(array)
    return np.array(array) if isinstance(found, Tensor) else found


def as_array(data: Any) -> Array:
    """Numbers or text as an array. It is a view if possible."""
    return np.asarray(as_strings(data)) if holds_text(data) else with_missing(data)


def kept(nest: Any, rows: bool = False) -> Any:
    """A nest of arrays that nobody else can edit. A list of numbers is one array.

    A list of Tensors is several, unless they are the `rows` of one.
    """
    if isinstance(nest, Mapping):
        return {key: kept(item, rows) for key, item in nest.items()}
    has_tensors = isinstance(nest, list) and nest and isinstance(nest[0], Tensor)
    if isinstance(nest, tuple) or (has_tensors and not rows):
        return tuple(kept(item, rows) for item in nest)
    if isinstance(nest, (str, bytes)):
        return nest
    return nest.numpy() if isinstance(nest, Tensor) else np.array(as_array(nest))


def rows_of(batch: Any) -> Iterator[Any]:
    """The opposite of `stacked`."""
    return (tree.pack(batch, row) for row in zip(*tree.leaves(batch), strict=True))


def stacked(elements: list[Any]) -> Any:
    """Nests of one form as one such nest, whose arrays have a new first axis."""
    if isinstance(first := elements[0], dict):
        return {key: stacked([element[key] for element in elements]) for key in first}
    if isinstance(first, tuple):
        return tuple(stacked(list(column)) for column in zip(*elements, strict=True))
    if isinstance(first, (str, bytes)):
        return np.array(elements, object)
    if type(first) is not int and len(shapes := {x.shape for x in elements}) > 1:
        raise ValueError(
            f"Elements of shapes {sorted(shapes)[:5]} do not fit in one batch. Give them one shape "
            "first, or leave out batch() if they are batches already."
        )
    return np.array(elements)
