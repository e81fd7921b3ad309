"""Small helpers for seeding, and for getting labels and sequences into shape."""

from __future__ import annotations

import gc
import random as python_random
from collections.abc import Iterable
from collections.abc import Sequence as Items
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import _lazy, config, random
from minigrad.common.names import forget_names
from minigrad.engine import Array, Operand, numbers


def set_random_seed(seed: int) -> None:
    """Seed minigrad, NumPy and Python, so that a script gives the same numbers each time."""
    if not isinstance(seed, (int, np.integer)):
        raise ValueError(f"A seed is a whole number, but got {seed!r}.")
    random.seed(int(seed))
    python_random.seed(int(seed))
    np.random.seed(int(seed) % 2**32)


def clear_session(free_memory: bool = True) -> None:
    """Number layers' default names from the start again, and collect dropped models."""
    forget_names()
    if free_memory:
        gc.collect()


def to_categorical(x: Operand, num_classes: int | None = None) -> Array:
    """Class numbers `(...)` or `(..., 1)` as one-hot rows `(..., num_classes)`.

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

    >>> mg.utils.pad_sequences([[1, 2, 3], [4]]).tolist()
    [[1, 2, 3], [0, 0, 4]]
    """
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError(f"Expected 'pre' or 'post', but got {padding=} and {truncating=}.")
    rows = [np.asarray(row) for row in sequences]
    if any(row.ndim == 0 for row in rows):
        raise ValueError("pad_sequences takes a list of sequences. Put a single one in a list.")
    length = max(map(len, rows), default=0) if maxlen is None else maxlen
    shapes = {row.shape[1:] for row in rows if len(row)}
    if len(shapes) > 1:
        raise ValueError(f"The steps of these sequences differ in shape: {sorted(shapes)[:5]}.")
    padded = np.full((len(rows), length, *next(iter(shapes), ())), value, dtype)
    for out, row in zip(padded, rows, strict=True):
        if n := min(len(row), length):
            place = slice(-n, None) if padding == "pre" else slice(n)
            out[place] = row[-n:] if truncating == "pre" else row[:n]
    return padded


def normalize(x: Operand, axis: int = -1, order: float = 2) -> Array:
    """Scale each row to norm 1. A row of zeros stays as it is."""
    norms = np.linalg.norm(numbers(x), order, axis, keepdims=True)
    return numbers(x) / np.where(norms == 0, 1, norms)


class PyDataset:
    """Data that is loaded a batch at a time. A subclass writes `__len__` and `__getitem__`."""

    def __len__(self) -> int:
        raise NotImplementedError("A PyDataset needs a __len__: its number of batches.")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError("A PyDataset needs a __getitem__ that returns a batch (x, y).")

    def on_epoch_begin(self) -> None: ...
    def on_epoch_end(self) -> None: ...


Sequence = PyDataset

__getattr__ = _lazy(__name__)
