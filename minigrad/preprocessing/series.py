"""Datasets from arrays: the windows of a time series, and the two parts of a split."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minigrad.engine import Array, tree

from .arguments import require_counts, require_tf_format
from .dataset import Dataset, Rows, in_orders
from .elements import as_array
from .orders import chosen_seed


def timeseries_dataset_from_array(
    data: Any,
    targets: Any,
    sequence_length: int,
    sequence_stride: int = 1,
    sampling_rate: int = 1,
    batch_size: int | None = 128,
    shuffle: bool = False,
    seed: int | None = None,
    start_index: int | None = None,
    end_index: int | None = None,
    format: str = "tf",
) -> Dataset:
    """Batches `(windows, targets)` of a series. A window is copied only when its batch is made.

    Args:
        data: The series, `(time, ...)`. The windows are `(batch, sequence_length, ...)`.
        targets: `targets[i]` goes with the window that *starts* at `data[i]`. So to predict the
            step after a window, pass `data[sequence_length:]`. With None, there are only windows.
        sequence_length: The number of steps in a window.
        sequence_stride: The distance from the start of one window to that of the next.
        sampling_rate: The distance between the steps within a window.
        batch_size: The windows in a batch. With None, they come one at a time.
        shuffle: Whether each pass has the windows in a new random order.
        seed: The same number gives the same orders.
        start_index: Steps before this one are not used.
        end_index: This step and later ones are not used.
        format: Only "tf", which is Keras' name for its usual kind of data set.

    >>> series = np.arange(6)
    >>> for x, y in mg.utils.timeseries_dataset_from_array(series, series[3:], 3):
    ...     print(x.tolist(), y.tolist())
    [[0, 1, 2], [1, 2, 3], [2, 3, 4]] [3, 4, 5]
    """
    require_tf_format(format)
    require_counts(
        sequence_length=sequence_length,
        sequence_stride=sequence_stride,
        sampling_rate=sampling_rate,
        batch_size=1 if batch_size is None else batch_size,
    )
    series, span = as_array(data), (sequence_length - 1) * sampling_rate + 1
    start, end = start_index or 0, len(series) if end_index is None else end_index
    if not 0 <= start < end <= len(series):
        raise ValueError(
            f"The series has {len(series)} steps, so it has none from {start_index=} to "
            f"{end_index=}."
        )
    if span > end - start:
        raise ValueError(f"A window spans {span} steps, but there are only {end - start} to use.")
    windows = np.moveaxis(sliding_window_view(series[start:end], span, axis=0), -1, 1)
    parts = [windows[:, ::sampling_rate]]
    if targets is not None:
        parts.append(as_array(targets)[start:end])
    starts = np.arange(0, min(map(len, parts)), sequence_stride)
    if not len(starts):
        raise ValueError(f"There are no targets from step {start} on.")
    size = batch_size or 1

    def batches(order: Array) -> Iterator[Any]:
        for i in range(0, len(order), size):
            batch = tuple(part[starts[order[i : i + size]]] for part in parts)
            batch = batch if batch_size else tuple(part[0] for part in batch)
            yield batch[0] if targets is None else batch

    new = in_orders(batches, len(starts), shuffle, seed)
    new.num_batches, new.batch_size = math.ceil(len(starts) / size), batch_size
    return new


def split_dataset(
    dataset: Any,
    left_size: float | None = None,
    right_size: float | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tuple[Dataset, Dataset]:
    """Two Datasets, of the first and of the last examples. All of them are held in memory.

    Args:
        dataset: An array, a tuple or list of arrays, or a Dataset. If that has batches, so do both
            parts. Otherwise call `batch` on them before `fit`.
        left_size: How many examples the first part gets: a whole number, or a fraction of all.
        right_size: The same for the second part. A size that is left out is all the rest.
        shuffle: Whether to put the examples in a random order first.
        seed: The same number gives the same order.

    >>> left, right = mg.utils.split_dataset(np.arange(5), 0.6)
    >>> [x.item() for x in left], len(right)
    ([0, 1, 2], 2)
    """
    if not isinstance(dataset, Dataset):
        if isinstance(dataset, list) and not all(hasattr(x, "shape") for x in tree.leaves(dataset)):
            raise TypeError("split_dataset takes a list as several arrays. Pass np.array(rows).")
        dataset = Dataset.from_tensor_slices(tuple(dataset) if type(dataset) is list else dataset)
    if isinstance(dataset, Rows):
        parts = split_dataset(dataset.numbers, left_size, right_size, shuffle, seed)
        return Rows(dataset.arrays, parts[0]), Rows(dataset.arrays, parts[1])
    examples = list((dataset.unbatch() if dataset.batch_size else dataset)._elements(None))
    left, right = _sizes(left_size, right_size, len(examples))
    if shuffle:
        random.Random(chosen_seed(None) if seed is None else seed).shuffle(examples)

    def part(chosen: list[Any]) -> Dataset:
        new = Dataset(lambda order: chosen, len(chosen))
        new.class_names = dataset.class_names
        return new.batch(dataset.batch_size) if dataset.batch_size else new

    return part(examples[:left]), part(examples[-right:])


def _sizes(left_size: Any, right_size: Any, total: int) -> tuple[int, int]:
    if left_size is None and right_size is None:
        raise ValueError("split_dataset needs a left_size, a right_size, or both.")
    left: Any
    right: Any
    left, right = (
        size if size is None or isinstance(size, Integral) else round(size * total)
        for size in (left_size, right_size)
    )
    left = total - right if left is None else left
    right = total - left if right is None else right
    if min(left, right) < 1 or left + right > total:
        raise ValueError(
            f"{total} examples cannot be split by {left_size=} and {right_size=}. A size is a "
            "whole number, or a fraction between 0 and 1, and each part needs an example."
        )
    return int(left), int(right)
