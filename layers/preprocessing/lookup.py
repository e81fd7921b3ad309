"""What the layers with a vocabulary share: learning it, and numbering its tokens."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from minigrad.common.checks import as_whole, flag, optional, rule
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor, numbers
from minigrad.preprocessing.dataset import input_batches

from ..base.layer import Layer
from . import encoding
from .finder import Finder

MAX_OOV_INDICES = 2**20
NO_ID = -1  # that of the mask, if it has no place in the vectors


class Vocabulary:
    """The known tokens, the number of ids, a Finder for them, and the idf weight of each.

    It never changes: a layer that learns makes a new one, which compiled code then notices.
    """

    def __init__(self, tokens: list[Any], size: int, find: Finder, idf: Array | None) -> None:
        self.tokens, self.size, self.find = tokens, size, find
        self.idf = None if idf is None else Tensor(idf)


class Numbered(NamedTuple):
    """Some rows of tokens, as the `distinct` ones and `which` of those stands at each place."""

    distinct: list[Any]
    which: Array
    lengths: Array  # of the rows

    def add_counts(self, counts: dict[Any, int], once_a_row: bool = False) -> None:
        """Add how often each token is there; or, with `once_a_row`, in how many rows."""
        which, n = self.which, len(self.distinct)
        if once_a_row:
            pairs = np.sort(np.repeat(np.arange(len(self.lengths)) * n, self.lengths) + which)
            which = pairs[np.diff(pairs, prepend=-1) > 0] % n
        for token, times in zip(self.distinct, np.bincount(which).tolist(), strict=True):
            counts[token] = counts.get(token, 0) + times


class Lookup(Layer):
    """The base of the layers that give each token of a vocabulary an id.

    The ids go first to the mask token (if there is one, and only in "int" mode), then to the tokens
    that are *out of vocabulary* (OOV), and then to the known ones.
    """

    input_type: str  # what an Input before this layer holds
    not_saved = ("salt", "oov_method")
    max_tokens: int | None = setting(optional(encoding.width), fixed=True)
    num_oov_indices: int = setting(
        rule(
            f"a whole number from 0 to {MAX_OOV_INDICES:,}",
            range(MAX_OOV_INDICES + 1).__contains__,
            as_whole,
        ),
        fixed=True,
    )
    mask_token: Any = setting(fixed=True)
    oov_token: Any = setting(fixed=True)
    invert: bool = setting(flag, fixed=True)
    pad_to_max_tokens: bool = setting(flag, fixed=True)
    output_mode: str = setting(
        encoding.output_mode("int", "one_hot", "multi_hot", "count", "tf_idf"), fixed=True
    )
    _vocabulary: Vocabulary | None = None

    def __init__(self, **kwargs: Any) -> None:
        # Keras' files give the size here, and the tokens only after the model has been made.
        size = kwargs.pop("vocabulary_size", None)
        if str(kwargs.get("dtype")) == self.input_type:  # which Keras takes as that of the tokens
            del kwargs["dtype"]
        super().__init__(**kwargs)
        self.promised_size = optional(encoding.width)(self, "vocabulary_size", size or None)

    def keep_arguments(self, arguments: Mapping[str, Any]) -> None:
        settings = dict(arguments)
        tokens, idf_weights = settings.pop("vocabulary"), settings.pop("idf_weights")
        del settings["name"]  # Layer has made one, if none was given
        super().keep_arguments(settings)
        if settings.get("salt") is not None:
            raise ValueError(f"{self} does not support a salt.")
        if self.invert and self.output_mode != "int":
            raise ValueError(f"{self} can invert only with output_mode='int'.")
        if self.max_tokens is None and self.pad_to_max_tokens:
            raise ValueError(f"{self} needs a max_tokens to pad to.")
        if self.max_tokens is not None and self.max_tokens < max(self._first_known, 2):
            raise ValueError(f"{self} has no room for any token in max_tokens={self.max_tokens}.")
        if tokens is not None or idf_weights is not None:
            self.set_vocabulary(tokens, idf_weights)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        if isinstance(config.get("vocabulary"), str):  # a stranger's model must not read your files
            raise ValueError("A config holds a vocabulary's tokens, and never the path of a file.")
        return super().from_config(config)

    # What a subclass fills in

    def _as_tokens(self, given: Any) -> list[Any]:
        """A list or an array of tokens as a list of Python's values."""
        raise NotImplementedError

    def _lines(self, path: Any) -> list[Any]:
        """The tokens in a text file."""
        raise NotImplementedError

    def _keys(self, tokens: list[Any]) -> Array:
        """The whole number that stands for each token."""
        raise NotImplementedError

    def _numbered(self, batch: Any) -> Iterable[Numbered]:
        """The tokens of a batch, with a row for each example. It may come in several parts."""
        raise NotImplementedError

    # The ids

    @property
    def _first_unknown(self) -> int:
        return int(self.mask_token is not None and self.output_mode == "int")

    @property
    def _first_known(self) -> int:
        return self._first_unknown + self.num_oov_indices

    @property
    def _mask_id(self) -> int:
        return 0 if self.output_mode == "int" else NO_ID

    def _special_tokens(self) -> list[Any]:
        return [self.mask_token] * self._first_unknown + [self.oov_token] * self.num_oov_indices

    def _known(self) -> Vocabulary:
        if self._vocabulary is None:
            raise ValueError(
                f"{self} has no vocabulary yet. Call its adapt(data) or set_vocabulary(tokens)."
            )
        return self._vocabulary

    def _width(self) -> int:
        """The length of the vectors, in any mode but "int"."""
        if self.pad_to_max_tokens and self.max_tokens:
            return self.max_tokens
        return int((self._vocabulary is None and self.promised_size) or self._known().size)

    def _weighted(self, ids: Any) -> tuple[Any, Tensor]:
        """The place in a vector of each of these ids, and what it adds there."""
        idf = self._vocabulary.idf if self._vocabulary else None
        weights = Tensor(1, dtype=self.dtype) if idf is None else idf[ids]
        if self.mask_token is None or self.output_mode == "one_hot":
            return ids, weights
        return ids * (counts := ids != NO_ID), weights * counts

    def _output(self, ids: Tensor) -> Tensor:
        if self.output_mode == "int":
            return ids
        ids, weights = self._weighted(ids)
        return encoding.encoded(ids, self.output_mode, self._width(), self.dtype, weights)

    # The vocabulary

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Learn the vocabulary from some data. The commonest tokens get the lowest ids.

        Args:
            data: A list, array or column; or a Dataset or generator of batches `x` or `(x, y)`.
            steps: How many of those batches to read, if not all.
        """
        counts: dict[Any, int] = {}
        documents_with: dict[Any, int] = {}
        documents = 0
        for batch in input_batches(data, steps):
            for part in self._numbered(batch):
                part.add_counts(counts)
                if self.output_mode == "tf_idf":
                    part.add_counts(documents_with, once_a_row=True)
                    documents += len(part.lengths)
        for special in (self.mask_token, self.oov_token):
            counts.pop(special, None)
        if not counts:
            raise ValueError(f"{self} found no tokens in that data.")
        room = self.max_tokens - self._first_known if self.max_tokens else len(counts)
        fewest = sorted(counts.values())[-room:][0]
        tokens = sorted([x for x, times in counts.items() if times >= fewest], reverse=True)
        # Sorting keeps the order of ties, so those run from Z to A, as in Keras.
        tokens = sorted(tokens, key=counts.__getitem__, reverse=True)[:room]
        idf = None
        if self.output_mode == "tf_idf":
            idf = np.log(1 + documents / (1 + np.array([documents_with[x] for x in tokens])))
        self._learn(tokens, idf)

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Give the layer its tokens, in the order of their ids.

        Args:
            vocabulary: A list or an array, or the path of a text file with a token on each line.
                It may start with the mask and OOV tokens, as `get_vocabulary()` does.
            idf_weights: In "tf_idf" mode, a weight for each item of `vocabulary`.
        """
        if vocabulary is None or (idf_weights is None) == (self.output_mode == "tf_idf"):
            raise ValueError(
                f"{self} needs a vocabulary, with idf_weights if and only if output_mode='tf_idf'."
            )
        if isinstance(vocabulary, (str, os.PathLike)):
            vocabulary = self._lines(vocabulary)
        tokens = self._as_tokens(vocabulary)
        idf = None if idf_weights is None else numbers(idf_weights)
        if not tokens or (idf is not None and idf.shape != (len(tokens),)):
            raise ValueError(f"{self} needs some tokens, and as many idf_weights if it has those.")
        if len(tokens) >= (n := self._first_known) and tokens[:n] == self._special_tokens():
            tokens = tokens[n:]
        reserved = {self.mask_token, self.oov_token if self.invert else None}
        if wrong := [x for x, times in Counter(tokens).items() if times > 1 or x in reserved]:
            raise ValueError(
                f"The vocabulary of {self} repeats {wrong[:5]!s:.200}, or has its mask or OOV "
                "token there. Those go at the start, as in get_vocabulary(), or are left out."
            )
        if self.max_tokens and n + len(tokens) > self.max_tokens:
            raise ValueError(
                f"{self} has max_tokens={self.max_tokens}, but this vocabulary needs "
                f"{n + len(tokens)} ids, counting those of the mask and OOV tokens."
            )
        self._learn(tokens, idf)

    def _learn(self, tokens: list[Any], idf: Array | None) -> None:
        if idf is not None:  # an unknown token that has no weight of its own gets the mean
            missing = self._first_known + len(tokens) - len(idf)
            idf = np.concatenate([np.full(missing, idf.mean()), idf]).astype(self.dtype)
        size = self._first_known + len(tokens)
        mask = [] if self.mask_token is None else [self.mask_token]
        ids = np.append(np.arange(self._first_known, size), np.full(len(mask), self._mask_id))
        find = Finder(self._keys(tokens + mask), ids)
        self._vocabulary = Vocabulary(tokens, size, find, idf)

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The token of each id; or only the known tokens, without the mask and OOV tokens."""
        known = self._vocabulary.tokens if self._vocabulary else []
        return [*self._special_tokens(), *known] if include_special_tokens else list(known)

    def vocabulary_size(self) -> int:
        """The number of ids, with those of the mask and OOV tokens: an Embedding's `input_dim`."""
        return self._vocabulary.size if self._vocabulary else self._first_known

    @property
    def vocabulary(self) -> list[Any] | None:
        """The token of each id, or None until there is a vocabulary."""
        return self.get_vocabulary() if self._vocabulary else None

    @property
    def idf_weights(self) -> list[float] | None:
        """In "tf_idf" mode, the weight of each id: `log(1 + texts / (1 + texts that have it))`."""
        idf = self._vocabulary.idf if self._vocabulary else None
        return None if idf is None else list(idf.tolist())
