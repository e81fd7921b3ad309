"""IMDB: 50,000 film reviews, each for or against, collected by Andrew Maas and others."""

from __future__ import annotations

import json

import numpy as np

from .download import FilePath, fetch
from .pickles import read_npz
from .preparing import Halves, renumbered, shorter_than, shuffled

SHA256 = "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f"
WORDS_MD5 = "bfafd718b763782e994055a2d397834f"


def load_data(
    path: FilePath = "imdb.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
) -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: 25,000 reviews each, downloaded once.

    A review is a list of ids, and its label is 1 if it is positive and 0 if not. A word's id is
    its rank in `get_word_index()` plus `index_from`. `utils.pad_sequences` makes a table of them.

    Args:
        path: Where the file is kept, within the cache `~/.minigrad/datasets`.
        num_words: Only ids below this are kept. By default it is the largest id.
        skip_top: Only ids from this one up are kept, which drops the commonest words.
        maxlen: Only reviews with fewer ids than this are kept.
        seed: It decides the order of the reviews.
        start_char: The id that starts each review, or None for none.
        oov_char: The id for a word that is not kept, or None to leave such words out.
        index_from: What is added to each rank, to keep the lowest ids free.
    """
    arrays, state = read_npz(fetch("imdb.npz", SHA256, path)), np.random.RandomState(seed)
    (x_train, y_train), (x_test, y_test) = (
        shorter_than(maxlen, *shuffled(arrays[f"x_{part}"], arrays[f"y_{part}"], state), start_char)
        for part in ("train", "test")
    )
    texts = np.concatenate([x_train, x_test])
    x = renumbered(texts, num_words, skip_top, start_char, oov_char, index_from)
    return (x[: len(x_train)], y_train), (x[len(x_train) :], y_test)


def get_word_index(path: FilePath = "imdb_word_index.json") -> dict[str, int]:
    """Each word's rank: 1 for the commonest. The file is kept at `path` within the cache."""
    return dict(json.loads(fetch("imdb_word_index.json", WORDS_MD5, path).read_bytes()))
