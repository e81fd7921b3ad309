"""Reuters: 11,228 news reports of 1987, each on one of 46 topics."""

from __future__ import annotations

import json

import numpy as np

from .download import FilePath, fetch
from .pickles import read_npz
from .preparing import Halves, renumbered, shorter_than, shuffled, split

SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"
WORDS_MD5 = "4d44cc38712099c9e383dc6e5f11a921"
TOPICS = (
    "cocoa grain veg-oil earn acq wheat copper housing money-supply coffee sugar trade reserves "
    "ship cotton carcass crude nat-gas cpi money-fx interest gnp meal-feed alum oilseed gold tin "
    "strategic-metal livestock retail ipi iron-steel rubber heat jobs lei bop zinc orange pet-chem "
    "dlr gas silver wpi hog lead"
)


def load_data(
    path: FilePath = "reuters.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    test_split: float = 0.2,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
) -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: lists of ids, and topics from 0 to 45.

    `test_split` is the fraction of the reports that is set aside for testing. The other arguments
    are described in `imdb.load_data`.
    """
    arrays = read_npz(fetch("reuters.npz", SHA256, path))
    texts, y = shuffled(arrays["x"], arrays["y"], np.random.RandomState(seed))
    texts, y = shorter_than(maxlen, texts, y, start_char)
    return split(
        renumbered(texts, num_words, skip_top, start_char, oov_char, index_from), y, test_split
    )


def get_word_index(path: FilePath = "reuters_word_index.json") -> dict[str, int]:
    """Each word's rank: 1 for the commonest. The file is kept at `path` within the cache."""
    return dict(json.loads(fetch("reuters_word_index.json", WORDS_MD5, path).read_bytes()))


def get_label_names() -> tuple[str, ...]:
    """The name of each topic.

    >>> mg.datasets.reuters.get_label_names()[3]
    'earn'
    """
    return tuple(TOPICS.split())
