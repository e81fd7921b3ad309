"""What `fit`, `evaluate` and `predict` are given, as runs of batches that are read on demand."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, numbers, tree

CHUNK = 2**18  # at most this many values of a list or a frame are converted at a time


class Run(NamedTuple):
    """Steps of equal batch size. Step `i` takes `[array[rows[i]] for array in arrays]`."""

    form: Any  # the nest `(x, y, sample_weight)` that the arrays belong in
    arrays: list[Any]
    rows: Array  # (steps, batch)
    origin: Array | None  # the numbers of those rows in the user's data; None for a generator's


class Unconverted:
    """A large frame, list, sparse matrix or HDF5 data set, converted only where it is indexed."""

    def __init__(self, source: Any) -> None:
        self.source = source
        length = source.shape[0] if hasattr(source, "shape") else len(source)
        self.shape: tuple[int, ...] = ()
        self.shape = (length, *self[np.arange(min(length, 1))].shape[1:])

    def __getitem__(self, rows: Array) -> Array:
        source = self.source
        if hasattr(source, "columns"):
            if text := [name for name, kind in source.dtypes.items() if kind.kind not in "biuf"]:
                raise TypeError(
                    f"The columns {text[:10]} do not hold numbers. Drop them, or encode them, for "
                    "example with pandas.get_dummies."
                )
            return numbers(source.iloc[rows].to_numpy(float, na_value=np.nan))
        if hasattr(source, "toarray"):
            return numbers(source.tocsr()[rows].toarray())
        chosen = [source[i] for i in rows.tolist()]
        if (
            self.shape and chosen
        ):  # the first row comes along, so that rows of another length are refused
            return numbers([source[0], *chosen])[1:]
        return numbers(chosen)


def table(source: Any) -> Any:
    """An array of numbers (a view, if possible), or else something that can be indexed like one."""
    would_copy = hasattr(source, "columns") or hasattr(source, "chunks")  # a frame, or HDF5
    if hasattr(source, "__array__") and not would_copy:
        source = np.asarray(source)
        if source.ndim and source.dtype.kind in "biuf" and source.dtype.isnative:
            return source
    if not getattr(source, "shape", isinstance(source, (list, tuple, range))):
        raise TypeError(
            f"Data is an array or a list with a row for each example, but got {source!r:.60}. "
            "For a single example, add a batch axis: np.array([example])."
        )
    lazy = Unconverted(source)
    return lazy if math.prod(lazy.shape) > CHUNK else lazy[np.arange(lazy.shape[0])]


def tables(given: Any, count: int | None) -> Any:
    """Inputs or targets as a table, or a list or dict of them. The model has `count`, if known."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        return {name: tables(part, 1) for name, part in given.items()}
    if isinstance(given, (list, tuple)) and given:
        if count is None or count == len(given) == 1:  # a list of arrays, or one list of rows?
            several = all(len(getattr(part, "shape", ())) > (count or 0) for part in given)
        else:
            several = count > 1
        if several:
            return [tables(part, 1) for part in given] if len(given) > 1 else table(given[0])
    return table(given)


def whole(source: Any) -> Array:
    return source if isinstance(source, np.ndarray) else source[np.arange(source.shape[0])]


def positive(name: str, value: Any) -> int:
    if not isinstance(value, (int, np.integer)) or value < 1:
        raise ValueError(f"{name} is a whole number from 1 up, but got {value!r}.")
    return int(value)


class Arrays:
    """Examples that can be picked by row number: `parts` is `(x, y, sample_weight)`."""

    def __init__(self, parts: tuple[Any, Any, Any], batch_size: int | None) -> None:
        self.parts = parts
        self.form = tree.map(lambda leaf: leaf is not None, parts)
        self.arrays = [leaf for leaf in tree.leaves(parts) if leaf is not None]
        lengths = {array.shape[0] for array in self.arrays}
        if len(lengths) > 1:
            sizes = tree.map(lambda leaf: leaf if leaf is None else leaf.shape[0], parts)
            named = zip(("x", "y", "sample_weight"), sizes, strict=True)
            found = ", ".join(f"{name} has {size}" for name, size in named if size is not None)
            raise ValueError(
                f"All the data needs the same number of rows, one for each example, but {found}."
            )
        if parts[0] is None or lengths <= {0}:
            raise ValueError("The data is empty: x needs at least one row.")
        self.rows = range(lengths.pop())
        self.batch_size = batch_size or len(self.rows)
        self.shuffle: Callable[[Array], None] | None = None
        self._pending: Array = np.arange(0)  # what an epoch of `steps` left over for the next

    @property
    def steps(self) -> int | None:
        return math.ceil(len(self.rows) / self.batch_size)

    def epoch(self, steps: int | None, stride: int | None) -> Iterator[Run]:
        """One pass, or the next `steps` batches, in runs of at most `stride` steps."""
        size, left = self.batch_size, steps or self.steps or 0
        lazy = sum(math.prod(a.shape[1:]) for a in self.arrays if isinstance(a, Unconverted))
        most = min(stride or left, max(1, CHUNK // (lazy * size)) if lazy else left)
        while left:
            if not len(self._pending):
                self._pending = np.arange(self.rows.start, self.rows.stop)
                if self.shuffle and len(self.rows) > size:  # within one batch, order is nothing
                    self.shuffle(self._pending)
            count = min(left, most, len(self._pending) // size) or 1
            chosen, self._pending = self._pending[: count * size], self._pending[count * size :]
            left -= count
            origin = chosen.reshape(count, -1)
            if lazy:
                rows = np.arange(chosen.size).reshape(origin.shape)
                yield Run(self.form, [array[chosen] for array in self.arrays], rows, origin)
            else:
                yield Run(self.form, self.arrays, origin, origin)


class Batches:
    """Batches from a generator, a generator function, a PyDataset or any other iterable."""

    def __init__(self, source: Any, convert: Callable[[Any], Arrays]) -> None:
        self.source, self.convert = source, convert
        self.shuffle: Callable[[Array], None] | None = None
        self.steps = len(source) if hasattr(source, "__len__") else None
        self._pending = self._endless()  # where an epoch of `steps` takes up from the last

    def _one_pass(self) -> Iterator[Any]:
        if self.steps is None or not hasattr(self.source, "__getitem__"):
            yield from self.source if isinstance(self.source, Iterable) else self.source()
            return
        order = np.arange(self.steps)
        if self.shuffle:
            self.shuffle(order)
        getattr(self.source, "on_epoch_begin", lambda: None)()
        yield from map(self.source.__getitem__, order.tolist())
        getattr(self.source, "on_epoch_end", lambda: None)()

    def _endless(self) -> Iterator[Any]:
        """Pass after pass, until one is empty: a generator object gives its batches only once."""
        while first := list(itertools.islice(batches := self._one_pass(), 1)):
            yield from itertools.chain(first, batches)

    def epoch(self, steps: int | None, stride: int | None) -> Iterator[Run]:
        for batch in itertools.islice(self._pending, steps) if steps else self._one_pass():
            data = self.convert(batch)
            arrays = [whole(array) for array in data.arrays]
            yield Run(data.form, arrays, np.arange(len(data.rows))[None], None)


def gives_batches(x: Any) -> bool:
    if isinstance(x, (np.ndarray, list, tuple, Mapping, str, range)) or hasattr(x, "shape"):
        return False
    return isinstance(x, Iterable) or callable(x) or hasattr(x, "__getitem__")


def unpack(batch: Any) -> tuple[Any, Any, Any]:
    """`x`, `(x,)`, `(x, y)` or `(x, y, sample_weight)`, as all three."""
    parts = batch if isinstance(batch, (tuple, list)) else (batch,)
    if not 1 <= len(parts) <= 3:
        raise ValueError(
            f"Expected (x, y) or (x, y, sample_weight), but got {len(parts)} items. Put several "
            "inputs in a list of their own: ([first, second], y)."
        )
    return (*parts, None, None)[:3]  # type: ignore[return-value]
