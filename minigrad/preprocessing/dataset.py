"""The Dataset: what the loaders return, and `fit` takes. It is a recipe for an iterator."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from minigrad.common.checks import count, flag, optional, whole_from
from minigrad.engine import Array, Tensor, tree

from .binding import bound_now
from .elements import as_numpy, call_with, handed_over, kept, rows_of, stacked
from .orders import Order, Pass, Shuffling

MIXED = 256  # how far `take` and `skip` move a shuffled example from its place, in each pass


class Dataset:
    """Examples, or batches of them, that are made as they are needed and can be gone through again.

    An element is a Tensor, an array of strings, or a tuple or dict of those, such as `(x, y)`.
    Each method returns a new Dataset, and has the meaning that it has in `tf.data`.

    Args:
        elements: A function that starts a pass, and returns an iterator over nests of NumPy arrays.
            It is given None, or else a number, for which it must always give the same order.
        length: The number of elements in a pass, if that is known.
        batch_size: The examples in an element, if the elements are batches.

    >>> data = mg.utils.timeseries_dataset_from_array(np.arange(5), None, 2, batch_size=None)
    >>> [x.tolist() for x in data.map(lambda x: 10 * x).batch(2).take(1)]
    [[[0, 10], [10, 20]]]
    """

    class_names: list[str] | None = None  # of the labels 0, 1, ..., if it was read from a folder
    file_paths: list[str]  # only on the Dataset that a folder's loader returns
    _shufflings: tuple[Shuffling, ...] = ()  # by which its passes differ

    def __init__(
        self, elements: Pass, length: int | None = None, batch_size: int | None = None
    ) -> None:
        self._elements, self.num_batches, self.batch_size = elements, length, batch_size

    @staticmethod
    def from_tensor_slices(arrays: Any) -> Dataset:
        """The rows of an array; or of a tuple or dict of arrays, side by side."""
        arrays = kept(arrays, rows=True)
        lengths = {len(array) for array in tree.leaves(arrays)}
        if len(lengths) != 1:
            raise ValueError(f"The arrays need one number of rows, but have {sorted(lengths)}.")
        rows = range(lengths.pop())
        return Rows(arrays, Dataset(lambda order: rows, len(rows)))

    @staticmethod
    def zip(*datasets: Any) -> Dataset:
        """Several Datasets side by side, as far as the shortest goes. They may be in a dict."""
        nest = datasets[0] if len(datasets) == 1 else datasets
        parts = _datasets("zip", tree.leaves(nest))
        lengths = [x.num_batches for x in parts if x.num_batches is not None]

        def side_by_side(order: Order) -> Iterator[Any]:
            passes = zip(*[x._elements(order) for x in parts], strict=False)
            return (tree.pack(tuple(nest) if type(nest) is list else nest, x) for x in passes)

        return _joined(parts, side_by_side, min(lengths) if len(lengths) == len(parts) else None)

    def concatenate(self, dataset: Dataset) -> Dataset:
        """These elements, and then those of another Dataset."""
        parts = _datasets("concatenate", [self, dataset])
        lengths = [x.num_batches for x in parts if x.num_batches is not None]

        def in_turn(order: Order) -> Iterator[Any]:
            return itertools.chain.from_iterable(x._elements(order) for x in parts)

        return _joined(parts, in_turn, sum(lengths) if len(lengths) == 2 else None)

    def __iter__(self) -> Iterator[Any]:
        return (tree.map(handed_over, element) for element in self._elements(None))

    def as_numpy_iterator(self) -> Iterator[Any]:
        """The elements, with NumPy arrays in place of Tensors."""
        return (tree.map(as_numpy, element) for element in self._elements(None))

    def cardinality(self) -> Tensor:
        """The number of elements; or −2 if it has no end, or that is not known."""
        return Tensor(-2 if self.num_batches is None else self.num_batches)

    def __len__(self) -> int:
        if self.num_batches is None:
            raise TypeError("This Dataset is endless, or its length is known only after a pass.")
        return self.num_batches

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        unit = f"batches of {self.batch_size}" if self.batch_size else "examples"
        return f"<Dataset of {'?' if self.num_batches is None else self.num_batches} {unit}>"

    def _like(self, elements: Pass, length: Callable[[int], int | None] = lambda n: n) -> Dataset:
        """A Dataset of the same kind, with other passes. `length` gives its length from ours."""
        known = None if self.num_batches is None else length(self.num_batches)
        new = Dataset(elements, known, self.batch_size)
        new.class_names, new._shufflings = self.class_names, self._shufflings
        return new

    def _then(
        self,
        step: Callable[[Iterator[Any]], Iterable[Any]],
        length: Callable[[int], int | None] = lambda n: n,
    ) -> Dataset:
        """A Dataset that puts each pass through `step`."""
        return self._like(lambda order: step(iter(self._elements(order))), length)

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> Dataset:
        """Apply a function to each element. That of `(x, y)` is called as `map_func(x, y)`.

        The variables that it names keep the meaning that they have now. The other two arguments
        allow calls at the same time, and in any order. Here they always run one by one, so that
        a function that draws random numbers gives the same ones for the same seed.
        """
        optional(whole_from(-1))(self, "num_parallel_calls", num_parallel_calls)
        optional(flag)(self, "deterministic", deterministic)
        function = bound_now(map_func)
        return self._then(lambda elements: (kept(call_with(function, x)) for x in elements))

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """Keep the elements for which a function, called as in `map`, returns True."""
        function = bound_now(predicate)
        return self._then(lambda xs: (x for x in xs if call_with(function, x)), lambda n: None)

    def take(self, count: int) -> Dataset:
        """The first `count` elements; or with -1, all. None of them is ever in `skip(count)`."""
        if (most := whole_from(-1)(self, "count", count)) == -1:
            return self
        return self._part(0, most, lambda n: min(n, most))

    def skip(self, count: int) -> Dataset:
        """All but the first `count` elements. They are the same ones in every pass."""
        first = whole_from(0)(self, "count", count)
        for shuffling in self._shufflings:
            shuffling.is_parted = True
        return self._part(first, None, lambda n: max(n - first, 0))

    def _part(self, start: int, end: int | None, length: Callable[[int], int]) -> Dataset:
        def part(order: Order) -> Iterable[Any]:
            if not any(x.is_parted for x in self._shufflings):
                return itertools.islice(self._elements(order), start, end)
            elements = itertools.islice(self._elements(0), start, end)
            size = max(MIXED // (self.batch_size or 1), 4)
            return self._shufflings[0].mixed(elements, size, None) if order is None else elements

        return self._like(part, length)

    def repeat(self, count: int | None = None) -> Dataset:
        """So many passes as one; by default, passes without end."""
        times = None if count in (None, -1) else whole_from(0)(self, "count", count)

        def repeated(order: Order) -> Iterator[Any]:
            for i in itertools.islice(itertools.count(), times):
                elements = iter(self._elements(None if order is None else order + i))
                if not (first := list(itertools.islice(elements, 1))):
                    return  # empty passes would go on for ever, and give nothing
                yield from itertools.chain(first, elements)

        new = self._like(repeated, lambda n: None if times is None else n * times)
        new._shufflings = ()  # its parts are bound to share elements
        return new

    def batch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        """Stack so many elements into one. With `drop_remainder`, a short last batch is dropped."""
        size = count(self, "batch_size", batch_size)

        def batches(elements: Iterator[Any]) -> Iterator[Any]:
            while len(group := list(itertools.islice(elements, size))) >= least:
                yield stacked(group)

        least = size if drop_remainder else 1
        new = self._then(batches, lambda n: n // size if drop_remainder else math.ceil(n / size))
        new.batch_size = size
        return new

    def unbatch(self) -> Dataset:
        """The rows of each batch, one at a time."""
        new = self._then(lambda xs: (row for x in xs for row in rows_of(x)), lambda n: None)
        new.batch_size = None
        return new

    def rebatch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        """The same rows in batches of another size."""
        return self.unbatch().batch(batch_size, drop_remainder)

    def shuffle(
        self, buffer_size: int, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> Dataset:
        """Give each time a random one of the next `buffer_size` elements.

        The same `seed` gives the same orders. Each pass has a new order, unless
        `reshuffle_each_iteration` is False.
        """
        size, shuffling = count(self, "buffer_size", buffer_size), Shuffling(seed)

        def shuffled(order: Order) -> Iterator[Any]:
            own = order if reshuffle_each_iteration else 0
            return shuffling.mixed(self._elements(order), size, own)

        new = self._like(shuffled)
        new._shufflings = (shuffling,) if reshuffle_each_iteration else self._shufflings
        return new

    def cache(self, filename: str = "") -> Dataset:
        """Keep the elements of the first whole pass in memory. A `filename` is not supported."""
        if filename:
            raise ValueError("A Dataset is cached in memory only, so leave out the filename.")
        whole_passes: list[list[Any]] = []

        def remembered() -> Iterator[Any]:
            seen = []
            for element in self._elements(0):
                seen.append(element)
                yield element
            whole_passes[:] = [seen]

        new = self._like(lambda order: whole_passes[0] if whole_passes else remembered())
        new._shufflings = ()
        return new

    def prefetch(self, buffer_size: int) -> Dataset:
        """A hint that elements may be made ahead, which changes nothing: it returns this Dataset.

        Image files are always read ahead, and nothing else ever is: see `map`.
        """
        whole_from(-1)(self, "buffer_size", buffer_size)
        return self


class Rows(Dataset):
    """The rows of some arrays. Only their `numbers` are shuffled and batched, which is quicker."""

    def __init__(self, arrays: Any, numbers: Dataset) -> None:
        def picked(rows: Any) -> Any:
            return tree.map(lambda array: array[rows], arrays)

        length, size = numbers.num_batches, numbers.batch_size
        super().__init__(lambda order: map(picked, numbers._elements(order)), length, size)
        self.arrays, self.numbers, self._shufflings = arrays, numbers, numbers._shufflings

    def shuffle(
        self, buffer_size: int, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> Dataset:
        return Rows(self.arrays, self.numbers.shuffle(buffer_size, seed, reshuffle_each_iteration))

    def batch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        return Rows(self.arrays, self.numbers.batch(batch_size, drop_remainder))


def in_orders(
    read: Callable[[Array], Iterable[Any]], length: int, shuffle: bool, seed: int | None
) -> Dataset:
    """What a loader returns. Each pass `read`s the numbers below `length`, shuffled if asked."""
    if not shuffle:
        return Dataset(lambda order: read(np.arange(length)), length)
    shuffling = Shuffling(seed, is_parted=True)  # nobody has asked for a new sample in each pass
    new = Dataset(lambda order: read(shuffling.generator(order).permutation(length)), length)
    new._shufflings = (shuffling,)
    return new


def _datasets(method: str, given: list[Any]) -> list[Dataset]:
    if not given or not all(isinstance(x, Dataset) for x in given):
        raise TypeError(f"{method} takes Datasets. Make one with Dataset.from_tensor_slices.")
    return given


def _joined(parts: list[Dataset], elements: Pass, length: int | None) -> Dataset:
    new = parts[0]._like(elements)
    new.num_batches, new._shufflings = length, sum([x._shufflings for x in parts], ())
    return new


def gives_batches(x: Any) -> bool:
    """Whether `x` makes its own batches, as a generator does, and is not a table of rows."""
    if isinstance(x, (np.ndarray, list, tuple, Mapping, str, bytes, range)) or hasattr(x, "shape"):
        return False
    return isinstance(x, Iterable) or callable(x) or hasattr(x, "__getitem__")


def input_batches(data: Any, steps: int | None = None) -> Iterator[Any]:
    """What `adapt` learns from: a table itself, or the `x` of each of the first `steps` batches."""
    if not gives_batches(data):
        if steps is not None:
            raise ValueError("steps counts batches, but this data is one array. Slice it instead.")
        return iter([data])
    if not isinstance(data, Iterable):
        data = data() if callable(data) else map(data.__getitem__, range(len(data)))
    return (x[0] if type(x) is tuple else x for x in itertools.islice(data, steps))
