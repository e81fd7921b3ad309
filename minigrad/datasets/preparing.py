"""What several of the downloaded data sets do to their files. The results are those of Keras."""

from __future__ import annotations

import tarfile
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from minigrad.engine import Array

from .pickles import objects, read_pickle

Examples = tuple[Array, Array]  # x and y
Halves = tuple[Examples, Examples]  # for training and for testing


def shuffled(x: Array, y: Array, state: np.random.RandomState) -> Examples:
    """The examples in a random order."""
    order = state.permutation(len(x))
    return x[order], y[order]


def split(x: Array, y: Array, test_split: float) -> Halves:
    """Set the last examples aside, to test on."""
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split is at least 0 and below 1, but got {test_split}.")
    cut = int(len(x) * (1 - test_split))
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


def shorter_than(maxlen: int | None, texts: Array, labels: Array, start: int | None) -> Examples:
    """The examples with fewer than `maxlen` ids, counting the one that marks the start."""
    if not maxlen:
        return texts, labels
    lengths = np.array([len(text) + (start is not None) for text in texts])
    if lengths.min() >= maxlen:
        raise ValueError(f"No text is shorter than maxlen={maxlen}. Choose a larger one.")
    return texts[lengths < maxlen], labels[lengths < maxlen]


def renumbered(
    texts: Array,
    num_words: int | None,
    skip_top: int,
    start_char: int | None,
    oov_char: int | None,
    index_from: int,
) -> Array:
    """Lists of words' ranks as lists of ids. `imdb.load_data` describes the arguments."""
    start = [] if start_char is None else [start_char - index_from]  # as if it were a rank
    ends = np.cumsum([len(start) + len(text) for text in texts])
    ids = np.fromiter(chain.from_iterable(start + list(text) for text in texts), np.int64)
    ids += index_from
    is_kept = (ids >= skip_top) & (ids < (num_words or ids.max(initial=0)))
    if oov_char is None:
        ids, ends = ids[is_kept], np.append(0, np.cumsum(is_kept))[ends]
    else:
        ids[~is_kept] = oov_char
    return objects([row.tolist() for row in np.split(ids, ends[:-1])])


def cifar(archive: Path, train: list[str], test: str, labels: str, dtype: str) -> Halves:
    """Images `(n, 32, 32, 3)` and labels `(n, 1)`, from these members of one of CIFAR's files."""
    found: dict[str, Any] = {}
    with tarfile.open(archive, "r|gz", bufsize=2**16) as members:
        for member in members:
            name = PurePosixPath(member.name).name
            if name in (*train, test) and (file := members.extractfile(member)):
                found[name] = read_pickle(file)

    def joined(names: list[str]) -> Examples:
        x = np.empty((sum(len(found[name][labels]) for name in names), 32, 32, 3), np.uint8)
        planes = [found[name]["data"].reshape(-1, 3, 32, 32) for name in names]
        for colour in range(3):  # a file has all the red of an image, then the green, then the blue
            np.concatenate([part[:, colour] for part in planes], out=x[..., colour])
        return x, np.concatenate([found[name][labels] for name in names]).astype(dtype)[:, None]

    return joined(train), joined([test])
