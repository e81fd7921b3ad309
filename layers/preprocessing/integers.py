"""Numbering whole numbers, such as postcodes. It is written with ops, so it compiles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import one_of, optional, whole
from minigrad.common.dry_run import DryRun
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor, mode
from minigrad.preprocessing.text import read_text

from ..base import checks
from ..base.repeated import compiled_if_repeated
from ..base.tensors import as_tensor
from .encoding import require, whole_numbers
from .finder import UNKNOWN
from .lookup import Lookup, Numbered


class IntegerLookup(Lookup):
    """Give each whole number in a vocabulary an id, from 0 up, which an Embedding can take.

    The output has the input's shape. Give it a `vocabulary`, or let `adapt(data)` learn one.

    Args:
        max_tokens: The most ids, with those for the mask and for unknown numbers.
        num_oov_indices: How many ids there are for unknown numbers, which share them by their
            remainder. With 0, an unknown number is an error.
        mask_token: A number that stands for padding. It gets id 0, or no place in a vector.
        oov_token: What stands for an unknown number in `get_vocabulary` and with `invert`.
        vocabulary: The known numbers: a list, or the path of a file with one on each line.
        vocabulary_dtype: Only "int64".
        idf_weights: In "tf_idf" mode, a weight for each item of `vocabulary`.
        invert: Whether to do the opposite, and turn ids back into the numbers.
        output_mode: "int" for ids; "one_hot", "multi_hot" or "count" for vectors as from
            `CategoryEncoding`; or "tf_idf" for counts times the idf weights.
        sparse: Not supported.
        pad_to_max_tokens: Whether those vectors have the length `max_tokens`.
        oov_method: Only "floormod": the remainder.
        salt: Not supported.
        name: Its name.
        **kwargs: The other options of every `Layer`: `dtype` and `trainable`.

    >>> layers.IntegerLookup(vocabulary=[1010, 8020])([[8020, 5, 1010]]).tolist()
    [[2, 0, 1]]
    """

    input_type = "int64"
    mask_token = setting(optional(whole), fixed=True)
    oov_token = setting(optional(whole), fixed=True)
    vocabulary_dtype = setting(one_of("int64"))

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: int | None = None,
        oov_token: int = -1,
        vocabulary: Any = None,
        vocabulary_dtype: str = "int64",
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        sparse: bool = False,
        pad_to_max_tokens: bool = False,
        oov_method: str = "floormod",
        salt: None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        one_of("floormod")(self, "oov_method", oov_method)
        self.keep_arguments(locals())

    def _numbers(self, data: Any) -> Array:
        return whole_numbers(self, as_tensor(data, None)).numpy()

    def _lines(self, path: Any) -> list[Any]:
        return [int(line) for line in read_text(path, "utf-8-sig").split()]

    def _as_tokens(self, given: Any) -> list[Any]:
        return list(self._numbers(given).ravel().tolist())

    def _keys(self, tokens: list[Any]) -> Array:
        return np.array(tokens, np.int64)

    def _numbered(self, batch: Any) -> Iterable[Numbered]:
        rows = np.atleast_1d(self._numbers(batch))
        distinct, which = np.unique(rows.ravel(), return_inverse=True)
        yield Numbered(distinct.tolist(), which, np.full(len(rows), rows[:1].size))

    def _learn(self, tokens: list[Any], idf: Array | None) -> None:
        self._table = Tensor([*self._special_tokens(), *tokens]) if self.invert else None
        super()._learn(tokens, idf)

    def convert_input(self, x: Any) -> Any:
        checks.one_input(self, x)
        return as_tensor(x, None)

    @compiled_if_repeated
    def call(self, inputs: Tensor) -> Tensor:
        x = whole_numbers(self, inputs)
        if self._vocabulary is None and isinstance(mode.tape, DryRun):  # only shapes are wanted
            return self._output(ops.zeros_like(x))
        size = self._known().size
        if self._table is not None:
            is_id = (x >= 0) & (x < size)
            return ops.where(is_id, self._table[x * is_id], self.oov_token)
        ids, buckets = self._known().find(x), self.num_oov_indices
        if not buckets:
            wanted = "only the numbers in its vocabulary (num_oov_indices=0)"
            require(self, ids != UNKNOWN, x, wanted)
        bucket = self._first_unknown + (x % buckets if buckets > 1 else 0)
        return self._output(ids + (ids == UNKNOWN) * (bucket - UNKNOWN))
