"""Small helpers for seeding, and for getting labels and sequences into shape."""

from __future__ import annotations

import contextlib
import gc
import itertools
import random as python_random
from collections.abc import Iterable, Iterator
from collections.abc import Sequence as Items
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import _lazy, config, random
from minigrad.common.checks import count, flag, whole_from
from minigrad.common.names import forget_names
from minigrad.common.settings import setting
from minigrad.engine import Array, Operand, numbers


def set_random_seed(seed: int) -> None:
    """Seed minigrad, NumPy and Python, so that a script gives the same numbers each time.

    >>> mg.utils.set_random_seed(0)
    """
    if not isinstance(seed, (int, np.integer)):
        raise ValueError(f"A seed is a whole number, but got {seed!r}.")
    random.seed(int(seed))
    python_random.seed(int(seed))
    np.random.seed(int(seed) % 2**32)


def clear_session(free_memory: bool = True) -> None:
    """Number layers' default names from the start again, and collect dropped models.

    With `free_memory=False`, Python's garbage collector is not run.

    >>> mg.utils.clear_session()
    >>> layers.Dense(1).name
    'dense'
    """
    forget_names()
    if free_memory:
        gc.collect()


def to_categorical(x: Operand, num_classes: int | None = None) -> Array:
    """Class numbers `(...)` or `(..., 1)` as one-hot rows `(..., num_classes)`.

    Args:
        x: Whole numbers from 0 up. Any other label is an error.
        num_classes: The length of a row; by default one more than the largest label.

    >>> mg.utils.to_categorical([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    labels = numbers(x)
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    classes = num_classes or int(np.nan_to_num(labels, posinf=0).max(initial=0)) + 1
    one_hot = labels[..., None] == np.arange(classes)
    if (wrong := labels[~one_hot.any(-1)]).size:
        raise ValueError(f"A label is a whole number from 0 to {classes - 1}, but got {wrong[0]}.")
    return np.asarray(one_hot, config.floatx())


def pad_sequences(
    sequences: Iterable[Items[Any]],
    maxlen: int | None = None,
    dtype: DTypeLike = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> Array:
    """Sequences of any lengths as one array, padded and cut at the start ("pre") or end ("post").

    Args:
        sequences: The sequences, each `(steps, ...)`. The result is `(sequences, maxlen, ...)`.
        maxlen: The length of the result; by default that of the longest sequence.
        dtype: The type of the result. A value that it cannot hold, such as 0.5 in "int32", is an
            error.
        padding: Where a short sequence is filled up: "pre" or "post".
        truncating: Where a long sequence loses steps: "pre" or "post".
        value: What to fill with.

    >>> mg.utils.pad_sequences([[1, 2, 3], [4]]).tolist()
    [[1, 2, 3], [0, 0, 4]]
    """
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError(f"Expected 'pre' or 'post', but got {padding=} and {truncating=}.")
    kind = object if np.dtype(dtype) == object else None  # so that numbers among words stay numbers
    rows = [numbers(row) if np.ma.is_masked(row) else np.asarray(row, kind) for row in sequences]
    if any(row.ndim == 0 for row in rows):
        raise ValueError("pad_sequences takes a list of sequences. Put a single one in a list.")
    length = max(map(len, rows), default=0) if maxlen is None else maxlen
    shapes = {row.shape[1:] for row in rows if len(row)}
    if len(shapes) > 1:
        raise ValueError(f"The steps of these sequences differ in shape: {sorted(shapes)[:5]}.")
    shape = (len(rows), length, *next(iter(shapes), ()))
    padded = np.full(shape, _converted(np.asarray(value), dtype), dtype)
    for out, row in zip(padded, rows, strict=True):
        if n := min(len(row), length):
            place = slice(-n, None) if padding == "pre" else slice(n)
            out[place] = _converted(row[-n:] if truncating == "pre" else row[:n], padded.dtype)
    return padded


def _converted(values: Array, dtype: DTypeLike) -> Array:
    """`values` in another type, if that changes nothing but the rounding of a float."""
    if values.dtype == dtype:
        return values
    remedy = "Pass a dtype that can, such as 'float32', 'int64' or object."
    try:
        with np.errstate(all="ignore"):
            new = values.astype(dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(
            f"The dtype {np.dtype(dtype)} cannot hold {values!r:.60}. {remedy}"
        ) from error
    if new.dtype.kind == "f" and values.dtype.kind in "fO":
        changed = np.isfinite(new) != np.isfinite(values.astype(float))
    else:
        changed = (new.astype(values.dtype) != values) | (new.dtype.kind == "u" and values < 0)
    if new.dtype.kind != "O" and changed.any():
        raise ValueError(f"The dtype {new.dtype} cannot hold {values[changed][0]}. {remedy}")
    return new


def normalize(x: Operand, axis: int = -1, order: float = 2) -> Array:
    """Scale each row to norm 1. A row of zeros stays as it is.

    Args:
        x: Finite numbers, of any shape. The result has that shape too.
        axis: The axis that the rows run along.
        order: Which norm: 2 is the length, 1 the sum of sizes, and `np.inf` the largest size.

    >>> mg.utils.normalize([[3, 4], [0, 0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    values = numbers(x)
    if not order > 0:
        raise ValueError(f"The order of a norm is above 0, but got {order}.")
    if not np.isfinite(values).all():
        raise ValueError("normalize got NaN or infinity, which would spoil its whole row.")
    values = values if values.dtype.kind == "f" else values.astype(float)
    # Bring each row near 1 first, so that squaring neither overflows nor rounds to zero.
    _, exponents = np.frexp(abs(values).max(axis, keepdims=True, initial=0))
    values = np.ldexp(values, -exponents)
    norms = np.linalg.norm(values, order, axis, keepdims=True)
    return np.asarray(values / np.where(norms == 0, 1, norms))


class PyDataset:
    """Data that is loaded a batch at a time. A subclass writes `__len__` and `__getitem__`.

    Args:
        workers: How many batches to load at once, in the background. With 1, each batch is loaded
            when it is needed. The order is the same either way.
        use_multiprocessing: Whether the workers are processes, and not threads. Each pass starts
            them anew, with a copy of this object.
        max_queue_size: The most batches that the workers may load ahead.

    >>> class Doubles(mg.utils.PyDataset):
    ...     def __len__(self):
    ...         return 10
    ...     def __getitem__(self, index):
    ...         x = np.full((4, 1), index)
    ...         return x, 2 * x
    >>> Doubles()[3][1].shape
    (4, 1)
    """

    workers: int = setting(whole_from(0))
    use_multiprocessing: bool = setting(flag)
    max_queue_size: int = setting(count)

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        self.workers, self.use_multiprocessing = workers, use_multiprocessing
        self.max_queue_size = max_queue_size

    def __len__(self) -> int:
        raise NotImplementedError("A PyDataset needs a __len__: its number of batches.")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError("A PyDataset needs a __getitem__ that returns a batch (x, y).")

    def __iter__(self) -> Iterator[Any]:
        is_counted = type(self).__len__ is not PyDataset.__len__
        steps = getattr(self, "num_batches", len(self) if is_counted else None)
        with contextlib.suppress(IndexError) if steps is None else contextlib.nullcontext():
            yield from map(self.__getitem__, itertools.islice(itertools.count(), steps))

    def on_epoch_begin(self) -> None:
        """Called before each epoch."""

    def on_epoch_end(self) -> None:
        """Called after each epoch. This is the place to shuffle."""


Sequence = PyDataset

__getattr__ = _lazy(__name__)
