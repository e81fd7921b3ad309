"""What `fit`, `evaluate` and `predict` are given, as runs of batches that are read on demand."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from minigrad.common.tables import with_missing
from minigrad.engine import Array, numbers, tree
from minigrad.preprocessing.ahead import in_processes, in_threads
from minigrad.preprocessing.dataset import gives_batches as gives_batches
from minigrad.utils import PyDataset

CHUNK = 2**18  # at most this many values of a list or a frame are converted at a time


class Run(NamedTuple):
    """Steps of equal batch size. Step `i` takes `[array[rows[i]] for array in arrays]`."""

    form: Any  # the nest `(x, y, sample_weight)` that the arrays belong in
    arrays: list[Any]
    rows: Array  # (steps, batch)
    origin: Array | None  # the numbers of those rows in the user's data; None for a generator's


class LazyTable:
    """Rows that are made only where they are indexed. A size of None differs between batches."""

    shape: tuple[Any, ...] = ()

    def __getitem__(self, rows: Array) -> Array:
        raise NotImplementedError


class Unconverted(LazyTable):
    """A frame, list, masked array, sparse matrix or HDF5 set, converted where it is indexed."""

    def __init__(self, source: Any) -> None:
        self.source = source.tocsr() if hasattr(source, "tocsr") else source
        length = source.shape[0] if hasattr(source, "shape") else len(source)
        self.shape = (length, *self[np.arange(min(length, 1))].shape[1:])

    def __getitem__(self, rows: Array) -> Array:
        source = self.source
        if hasattr(source, "iloc"):
            return with_missing(source.iloc[rows])
        if isinstance(source, np.ma.MaskedArray):
            return with_missing(source[rows])
        if hasattr(source, "toarray"):
            return numbers(source[rows].toarray())
        # The first row comes along, so that rows of another length are refused.
        extra = [0] if self.shape and len(rows) else []
        chosen = [source[i] for i in extra + rows.tolist()]
        if np.ma.MaskedArray in set(map(type, chosen)):
            chosen = list(map(with_missing, chosen))
        return numbers(chosen)[len(extra) :]


def _needs_converting(source: Any) -> bool:
    """Whether `np.asarray` would copy all of this, or would misread its missing values."""
    if hasattr(source, "iloc"):  # a pandas frame or column
        return bool(source.ndim == 2 or source.hasnans)
    return hasattr(source, "chunks") or np.ma.is_masked(source)  # the first is HDF5


def table(source: Any) -> Any:
    """An array of numbers (a view, if possible), or else something that can be indexed like one."""
    if hasattr(source, "__array__") and not _needs_converting(source):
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


def tables(given: Any, count: int | None, table: Callable[[Any], Any] = table) -> Any:
    """Inputs or targets as a table, or a list or dict of them. The model has `count`, if known."""
    if given is None:
        return None
    if isinstance(given, Mapping) and not hasattr(given, "shape"):  # a sparse matrix may be a dict
        return {name: tables(part, 1, table) for name, part in given.items()}
    if isinstance(given, (list, tuple)) and given:
        if count is None or count == len(given) == 1:  # a list of arrays, or one list of rows?
            several = all(len(getattr(part, "shape", ())) > (count or 0) for part in given)
        else:
            several = count > 1
        if several:
            return [tables(part, 1, table) for part in given] if len(given) > 1 else table(given[0])
    return table(given)


def whole(source: Any) -> Array:
    """All the rows of a table, as an array."""
    return source if isinstance(source, np.ndarray) else source[np.arange(source.shape[0])]


class Source:
    """Data that is read in passes. An epoch is one pass, or else a number of steps."""

    shuffle: Callable[[Array], None] | None = None  # reorders the rows or the batches, in place

    @property
    def steps(self) -> int | None:
        """The number of batches in a pass, if that is known."""
        raise NotImplementedError

    def rewind(self) -> None:
        """Make the next epoch start a new pass."""
        raise NotImplementedError

    def epoch(self, steps: int | None, stride: int | None) -> Iterator[Run]:
        """A pass, or the next `steps` batches, at most `stride` in a run.

        The steps go on into the next pass if the current one ends, but not into a third.
        """
        raise NotImplementedError


def _cut_short(done: int, steps: int) -> None:
    warnings.warn(
        f"The data ran out after {done} of the {steps} steps that were asked for. Ask for fewer "
        "steps, or leave their number out to go through the data once.",
        stacklevel=2,
    )


class Arrays(Source):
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
        self.rewind()

    @property
    def steps(self) -> int:
        return math.ceil(len(self.rows) / self.batch_size)

    def rewind(self) -> None:
        self._pending: Array = np.arange(0)  # the rows that this pass has not given yet

    def epoch(self, steps: int | None, stride: int | None) -> Iterator[Run]:
        size = self.batch_size
        if steps is None:
            self.rewind()
        left = min(steps or self.steps, self.steps)
        if steps and left < steps:
            _cut_short(left, steps)
        shapes = [array.shape[1:] for array in self.arrays if isinstance(array, LazyTable)]
        lazy = sum(CHUNK if None in shape else math.prod(shape) for shape in shapes)
        most = min(stride or left, max(1, CHUNK // (lazy * size)) if lazy else left)
        while left:
            if not len(self._pending):
                self._pending = np.arange(self.rows.start, self.rows.stop)
                if self.shuffle and len(self.rows) > size:  # in one batch, order does not matter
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


class Batches(Source):
    """Batches from a generator, a generator function, a PyDataset or any other iterable."""

    def __init__(self, source: Any, convert: Callable[[Any], Arrays]) -> None:
        self.source, self.convert = source, convert
        self.rewind()

    @property
    def steps(self) -> int | None:
        if hasattr(self.source, "num_batches"):
            return self.source.num_batches  # type: ignore[no-any-return]
        return len(self.source) if hasattr(self.source, "__len__") else None

    def rewind(self) -> None:
        self._pending: Iterator[Any] = iter(())  # the batches that this pass has not given yet
        self._length: int | None = None  # of this pass

    def _new_pass(self, steps: int | None) -> Iterator[Any]:
        source = self.source
        if self._length is not None and hasattr(source, "__getitem__"):
            order = np.arange(self._length)
            if self.shuffle:
                self.shuffle(order)
            return _loaded(source, order.tolist())
        if (isinstance(source, Iterable) or callable(source)) and not _is_plain(source):
            return iter(source if isinstance(source, Iterable) else source())
        if steps is None:
            raise ValueError("This data set has no length, so say how many steps to take.")
        return _loaded(source, itertools.count())

    def _batches(self, steps: int | None) -> Iterator[Any]:
        """The rest of this pass, and then the next one."""
        # With `yield from`, dropping this generator would close the user's generator too.
        yield from itertools.chain(self._pending)
        self._pending = self._new_pass(steps)
        yield from itertools.chain(self._pending)

    def epoch(self, steps: int | None, stride: int | None) -> Iterator[Run]:
        getattr(self.source, "on_epoch_begin", lambda: None)()
        length, done = self.steps, 0  # the hooks may have changed the length
        if steps is None or length != self._length:
            self.rewind()
        self._length = length
        for batch in itertools.islice(self._batches(steps), steps):
            data, done = self.convert(batch), done + 1
            arrays = [whole(array) for array in data.arrays]
            yield Run(data.form, arrays, np.arange(len(data.rows))[None], None)
        if steps and 0 < done < steps:
            _cut_short(done, steps)
        getattr(self.source, "on_epoch_end", lambda: None)()


def _is_plain(source: Any) -> bool:
    """Whether this is a PyDataset that gives its batches only by number."""
    return getattr(type(source), "__iter__", None) is PyDataset.__iter__


def _loaded(source: Any, indices: Iterable[int]) -> Iterator[Any]:
    """These batches of a source that numbers them. A PyDataset may have workers to load them."""
    options = vars(source) if isinstance(source, PyDataset) else {}  # its __init__ may not have run
    workers, apart = options.get("workers", 1), options.get("use_multiprocessing", False)
    if workers < (1 if apart else 2):
        return map(source.__getitem__, indices)
    start = in_processes if apart else in_threads
    return start(source.__getitem__, indices, workers, options.get("max_queue_size", 10))


def pack(x: Any, y: Any, weight: Any) -> Any:
    """A batch as a step is given it: `x`, `(x, y)` or `(x, y, sample_weight)`."""
    return (x, y, weight) if weight is not None else x if y is None else (x, y)


def unpack(batch: Any) -> tuple[Any, Any, Any]:
    """`x`, `(x,)`, `(x, y)` or `(x, y, sample_weight)`, as all three."""
    parts = batch if isinstance(batch, (tuple, list)) else (batch,)
    if not 1 <= len(parts) <= 3:
        raise ValueError(
            f"Expected (x, y) or (x, y, sample_weight), but got {len(parts)} items. Put several "
            "inputs in a list of their own: ([first, second], y)."
        )
    return (*parts, None, None)[:3]  # type: ignore[return-value]
