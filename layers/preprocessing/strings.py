"""Numbering strings as they are, such as the names of towns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.common.checks import one_of, optional, text
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor, wrap
from minigrad.ops.strings import Strings

from ..base.tensors import as_tensor
from .encoding import whole_numbers
from .text import TextLookup
from .tokens import Tokens

PART = 2**15  # about how many strings are worked on at a time


class StringLookup(TextLookup):
    """Give each string in a vocabulary an id, from 0 up, which an Embedding can take.

    The output has the input's shape. Give it a `vocabulary`, or let `adapt(data)` learn one.

    Args:
        max_tokens: The most ids, with those for the mask and for unknown strings.
        num_oov_indices: How many ids there are for unknown strings, which share them by a hash.
            With 0, an unknown string is an error.
        mask_token: A string that stands for padding. It gets id 0, or no place in a vector.
        oov_token: What stands for an unknown string in `get_vocabulary` and with `invert`.
        vocabulary: The known strings: a list, or the path of a file with one on each line.
        idf_weights: In "tf_idf" mode, a weight for each item of `vocabulary`.
        invert: Whether to do the opposite, and turn ids into an array of strings. Such a layer
            is called by itself, and not within a model.
        output_mode: "int" for ids; "one_hot", "multi_hot" or "count" for vectors as from
            `CategoryEncoding`; or "tf_idf" for counts times the idf weights.
        pad_to_max_tokens: Whether those vectors have the length `max_tokens`.
        sparse: Not supported.
        encoding: How to read bytes, and a vocabulary's file.
        name: Its name.
        salt: Not supported.
        **kwargs: The other options of every `Layer`: `dtype` and `trainable`.

    >>> towns = layers.StringLookup(vocabulary=["Graz", "Linz"])
    >>> towns([["Linz", "Oslo", "Graz"]]).tolist()
    [[2, 0, 1]]
    """

    mask_token = setting(optional(text), fixed=True)
    oov_token = setting(optional(text), fixed=True)

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: str | None = None,
        oov_token: str = "[UNK]",
        vocabulary: Any = None,
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        pad_to_max_tokens: bool = False,
        sparse: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        salt: None = None,
        **kwargs: Any,
    ) -> None:
        # Keras writes this for strings too, where both of its choices mean a hash.
        one_of("floormod", "farmhash")(self, "oov_method", kwargs.pop("oov_method", "floormod"))
        super().__init__(name=name, **kwargs)
        self.keep_arguments(locals())

    def _tokens(self, strings: Array) -> Iterator[Tokens]:
        """The rows of an array of strings, in parts that fit the processor's cache."""
        rows = np.atleast_1d(np.asarray(strings, object))
        width = rows[:1].size
        for start in range(0, len(rows), step := PART // (width + 1) + 1):
            lengths = np.full(len(part := rows[start : start + step]), width)
            try:
                tokens = Tokens.of(part.ravel().tolist(), lengths)
            except TypeError:  # bytes, which are all decoded now; or else not text at all
                rows = np.array(self._decoded(rows), object).reshape(rows.shape)
                tokens = Tokens.of(self._decoded(rows[start : start + step]), lengths)
            yield tokens

    def _read(self, strings: Array, blank: bool) -> Tensor:
        ids = np.zeros(strings.size, np.int64) if blank else self._found(self._tokens(strings))[0]
        return self._output(wrap(ids.reshape(strings.shape)))

    def convert_input(self, x: Any) -> Any:
        return as_tensor(x, None) if self.invert else super().convert_input(x)

    def call(self, inputs: Any) -> Any:
        if not self.invert:
            return super().call(inputs)
        ids, size = whole_numbers(self, inputs).numpy(), self._known().size
        return self._table[np.where((ids >= 0) & (ids < size), ids, size), ...].view(Strings)

    def _learn(self, tokens: list[Any], idf: Array | None) -> None:
        super()._learn(tokens, idf)
        if self.invert:
            self._table = np.array([*self.get_vocabulary(), self.oov_token], object)
