"""The Dataset: what the loaders return, and `fit` takes. It is a recipe for an iterator."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from minigrad.common.checks import count, optional, whole_from
from minigrad.common.tables import with_missing
from minigrad.engine import Array, Tensor, no_grad, tree, wrap
from minigrad.ops.strings import Strings, as_strings, holds_text
from minigrad.random import SeedGenerator


class Dataset:
    """Examples, or batches of them, that are made as they are needed and can be gone through again.

    An element is a Tensor, an array of strings, or a tuple or dict of those, such as `(x, y)`.
    Each method returns a new Dataset, and has the meaning that it has in `tf.data`.

    Args:
        elements: A function that starts a pass. It returns an iterator over nests of NumPy arrays.
        length: The number of elements in a pass, if that is known.
        batch_size: The examples in an element, if the elements are batches.

    >>> data = mg.utils.timeseries_dataset_from_array(np.arange(5), None, 2, batch_size=None)
    >>> [x.tolist() for x in data.map(lambda x: 10 * x).batch(2).take(1)]
    [[[0, 10], [10, 20]]]
    """

    class_names: list[str] | None = None  # of the labels 0, 1, ..., if it was read from a folder
    file_paths: list[str]  # only on the Dataset that a folder's loader returns

    def __init__(
        self,
        elements: Callable[[], Iterable[Any]],
        length: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        self._elements, self.num_batches, self.batch_size = elements, length, batch_size

    @staticmethod
    def from_tensor_slices(arrays: Any) -> Dataset:
        """The rows of an array; or of a tuple or dict of arrays, side by side."""
        arrays = _arrays(arrays)
        lengths = {len(array) for array in tree.leaves(arrays)}
        if len(lengths) != 1:
            raise ValueError(f"The arrays need one number of rows, but have {sorted(lengths)}.")
        rows = range(lengths.pop())
        return Rows(arrays, Dataset(lambda: rows, len(rows)))

    def __iter__(self) -> Iterator[Any]:
        return (tree.map(_handed_over, element) for element in self._elements())

    def as_numpy_iterator(self) -> Iterator[Any]:
        """The elements, with NumPy arrays in place of Tensors."""
        return (tree.map(np.array, element) for element in self._elements())

    def __len__(self) -> int:
        if self.num_batches is None:
            raise TypeError("This Dataset is endless, or its length is known only after a pass.")
        return self.num_batches

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        unit = f"batches of {self.batch_size}" if self.batch_size else "examples"
        return f"<Dataset of {'?' if self.num_batches is None else self.num_batches} {unit}>"

    def _then(
        self,
        step: Callable[[Iterator[Any]], Iterable[Any]],
        length: Callable[[int], int | None] = lambda n: n,
    ) -> Dataset:
        """A Dataset that puts each pass through `step`. `length` gives its length from this one."""
        known = None if self.num_batches is None else length(self.num_batches)
        new = Dataset(lambda: step(iter(self._elements())), known, self.batch_size)
        new.class_names = self.class_names
        return new

    def map(self, map_func: Callable[..., Any], num_parallel_calls: int | None = None) -> Dataset:
        """Apply a function to each element. That of `(x, y)` is called as `map_func(x, y)`.

        `num_parallel_calls` is a hint, which changes nothing: the calls run one at a time, so a
        function that draws random numbers gives the same ones for the same seed.
        """
        optional(whole_from(-1))(self, "num_parallel_calls", num_parallel_calls)
        return self._then(lambda elements: (_arrays(_call(map_func, x)) for x in elements))

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """Keep the elements for which a function, called as in `map`, returns True."""
        return self._then(lambda xs: (x for x in xs if _call(predicate, x)), lambda n: None)

    def take(self, count: int) -> Dataset:
        """The first `count` elements; or with -1, all."""
        if (most := whole_from(-1)(self, "count", count)) == -1:
            return self
        return self._then(lambda xs: itertools.islice(xs, most), lambda n: min(n, most))

    def skip(self, count: int) -> Dataset:
        """All but the first `count` elements."""
        first = whole_from(0)(self, "count", count)
        return self._then(lambda xs: itertools.islice(xs, first, None), lambda n: max(n - first, 0))

    def repeat(self, count: int | None = None) -> Dataset:
        """So many passes as one; by default, passes without end."""
        times = None if count in (None, -1) else whole_from(0)(self, "count", count)

        def repeated(_: Iterator[Any]) -> Iterator[Any]:
            for _pass in itertools.islice(itertools.count(), times):
                elements = iter(self._elements())
                if not (first := list(itertools.islice(elements, 1))):
                    return  # empty passes would go on for ever, and give nothing
                yield from itertools.chain(first, elements)

        return self._then(repeated, lambda n: None if times is None else n * times)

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
        new = self._then(lambda xs: (row for x in xs for row in _rows(x)), lambda n: None)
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
        size, start = count(self, "buffer_size", buffer_size), chosen_seed(seed)
        passes = itertools.count() if reshuffle_each_iteration else itertools.repeat(0)

        def shuffled(elements: Iterator[Any]) -> Iterator[Any]:
            generator = np.random.default_rng([start, next(passes)])
            waiting = list(itertools.islice(elements, size))
            draws = (generator.integers(size, size=1024).tolist() for _ in itertools.count())
            for element, i in zip(elements, itertools.chain.from_iterable(draws), strict=False):
                yield waiting[i]
                waiting[i] = element
            yield from map(waiting.__getitem__, generator.permutation(len(waiting)).tolist())

        return self._then(shuffled)

    def cache(self, filename: str = "") -> Dataset:
        """Keep the elements of the first whole pass in memory. A `filename` is not supported."""
        if filename:
            raise ValueError("A Dataset is cached in memory only, so leave out the filename.")
        whole_passes: list[list[Any]] = []

        def remembered() -> Iterator[Any]:
            seen = []
            for element in self._elements():
                seen.append(element)
                yield element
            whole_passes[:] = [seen]

        new = self._then(iter)
        new._elements = lambda: whole_passes[0] if whole_passes else remembered()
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

        super().__init__(
            lambda: map(picked, numbers._elements()), numbers.num_batches, numbers.batch_size
        )
        self.arrays, self.numbers = arrays, numbers

    def shuffle(
        self, buffer_size: int, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> Dataset:
        return Rows(self.arrays, self.numbers.shuffle(buffer_size, seed, reshuffle_each_iteration))

    def batch(self, batch_size: int, drop_remainder: bool = False) -> Dataset:
        return Rows(self.arrays, self.numbers.batch(batch_size, drop_remainder))


def _call(function: Callable[..., Any], element: Any) -> Any:
    given = tree.map(_handed_over, element)
    with no_grad():
        return function(*given) if type(given) is tuple else function(given)


def _handed_over(array: Any) -> Any:
    """An array as users get it: numbers as a Tensor, text as Strings, and one string as itself."""
    if isinstance(array, (str, bytes)):
        return array
    return array.view(Strings).copy() if array.dtype == object else wrap(np.asarray(array))


def as_array(data: Any) -> Array:
    """Numbers or text as an array. It is a view if possible."""
    return np.asarray(as_strings(data)) if holds_text(data) else with_missing(data)


def _arrays(nest: Any) -> Any:
    """A nest of arrays that nobody else can edit. A list is one array, unless it holds batches."""
    if isinstance(nest, Mapping):
        return {key: _arrays(item) for key, item in nest.items()}
    if isinstance(nest, tuple) or (isinstance(nest, list) and nest and type(nest[0]) is Tensor):
        return tuple(map(_arrays, nest))
    if isinstance(nest, (str, bytes)):
        return nest
    return nest.numpy() if isinstance(nest, Tensor) else np.array(as_array(nest))


def _rows(batch: Any) -> Iterator[Any]:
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


def chosen_seed(seed: int | None) -> int:
    """The seed that was given, or else one from the stream that `set_random_seed` restarts."""
    return int(SeedGenerator(seed).state.numpy()[0])


def orders(length: int, shuffle: bool, seed: int | None) -> Iterator[Array]:
    """For each pass, the numbers below `length`: as they come, or in a new random order."""
    if not shuffle:
        return itertools.repeat(np.arange(length))
    return map(np.random.default_rng(chosen_seed(seed)).permutation, itertools.repeat(length))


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
