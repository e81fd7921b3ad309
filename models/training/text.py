"""Turning a model's strings into numbers while a batch is loaded, so that its step compiles.

layers/preprocessing/text.py explains the idea. Here, each array of strings in `x` becomes a dict
that has, for each layer that reads those strings, a table of that layer's results.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad.common.dry_run import dry_run
from minigrad.engine import Array, tree
from minigrad.layers import Text, TextLayer
from minigrad.ops.strings import as_strings, holds_text

from .data import LazyTable, table

KEPT_VALUES = 2**24  # results with more values than this are made anew for each batch


class Results(LazyTable):
    """What a layer makes of some strings, computed where it is indexed."""

    def __init__(self, layer: TextLayer, strings: Array, row_shape: tuple[Any, ...]) -> None:
        self.layer, self.strings, self.shape = layer, strings, (len(strings), *row_shape)

    def __getitem__(self, rows: Array) -> Array:
        return self.layer.call(Text(self.strings[rows])).numpy()  # type: ignore[no-any-return]


def reads_text(model: Any) -> bool:
    """Whether any of a model's layers takes strings."""
    return any(isinstance(layer, TextLayer) for layer in model.walk())


def with_text(model: Any, x: Any) -> Any:
    """A model's input, with each batch of strings in it as a Text."""
    if type(x) in (list, tuple) and x and (type(x[0]) is dict or getattr(x[0], "ndim", 0)):
        return type(x)(with_text(model, part) for part in x)  # several inputs, and not rows
    if Text.fits(x):
        return Text.of(x) if reads_text(model) else x
    return {name: with_text(model, part) for name, part in x.items()} if type(x) is dict else x


class TextReader:
    """Finds out once which layers of a model read which of its inputs, and then runs just those."""

    def __init__(self, model: Any) -> None:
        self.model = model
        # For each input: its readers, the shape of a row that each takes, and of one that it gives.
        self.readers: list[dict[TextLayer, tuple[Any, Any]]] | None = None

    def table(self, source: Any) -> Any:
        """One input as a table of numbers, or as an array of strings if the model reads those."""
        if not holds_text(source) or not (self.readers or reads_text(self.model)):
            return table(source)
        if not (strings := np.asarray(as_strings(source))).ndim:
            raise TypeError(
                f"Data has a row for each example, so pass [{source!r:.40}], in a list."
            )
        return strings

    def numbers(self, x: Any, batch_size: int) -> Any:
        """The tables `x`, with the readers' results in place of each array of strings."""
        if self.readers is None:
            self.readers = self._observed(x, batch_size)
        return tree.pack(x, map(_results, tree.leaves(x), self.readers))

    def _observed(self, x: Any, rows: int) -> list[dict[TextLayer, tuple[Any, Any]]]:
        """Run the model on blank strings, and see where they go."""

        def sample(part: Any) -> Any:
            if is_text(part):
                return Text(np.full((rows, *part.shape[1:]), "", object), blank=True)
            return part[np.arange(rows)]

        with dry_run():
            self.model(batch := tree.map(sample, x))
        return [
            {layer: (shape, layer.row_shape(shape)) for layer, shape in part.readers.items()}
            if isinstance(part, Text)
            else {}
            for part in tree.leaves(batch)
        ]


def is_text(part: Any) -> bool:
    """Whether a table from `TextReader.table` is one of strings."""
    return isinstance(part, np.ndarray) and part.dtype == object


def _results(part: Any, readers: dict[TextLayer, tuple[Any, Any]]) -> Any:
    if not is_text(part):
        return part
    found: dict[TextLayer, Any] = {}
    for layer, (taken, given) in readers.items():
        # The model may have added or dropped a last axis of size 1.
        strings = part.reshape(len(part), *taken) if part.ndim != 1 + len(taken) else part
        if strings.shape[1:] != taken:
            given = layer.row_shape(strings.shape[1:])
        results = Results(layer, strings, given)
        is_kept = None not in given and math.prod(results.shape) <= KEPT_VALUES
        found[layer] = results[np.arange(len(part))] if is_kept else results
    return found
