"""Numbering whole numbers, such as postcodes. It is written with ops, so it compiles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import one_of, optional, whole
from minigrad.common.dry_run import DryRun
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor, mode
from minigrad.preprocessing.text import read_text

from ..base import checks
from ..base.tensors import as_tensor
from .encoding import require, whole_numbers
from .lookup import Lookup

SCRAMBLE = -0x61C8864680B583EB  # 2⁶⁴ / the golden ratio. It is odd, so no two products are equal.


class Finder:
    """A hash table, written with ops.

    Multiplying spreads the numbers evenly over all 64-bit values. Once those keys are sorted, a
    key's first bits say where to start looking, and a binary search of a step or two does the rest.
    """

    def __init__(self, ids: dict[int, int]) -> None:
        keys = np.fromiter(ids, np.int64) * SCRAMBLE
        order, self.bits = np.argsort(keys), min(len(keys).bit_length() + 2, 24)
        sizes = np.bincount(self._slot(keys), minlength=2**self.bits)
        self.reach = 2 ** int(sizes.max() - 1).bit_length()
        order = np.pad(order, (0, self.reach), "edge")  # so that no search runs over the end
        self.starts = Tensor(np.cumsum(sizes) - sizes)
        self.keys, self.ids = Tensor(keys[order]), Tensor(np.array([*ids.values()])[order])

    def _slot(self, keys: Any) -> Any:
        return ops.right_shift(keys, 64 - self.bits) + 2 ** (self.bits - 1)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each number is known; and if it is, its id."""
        key = x * SCRAMBLE
        at, step = self.starts[self._slot(key)], self.reach
        while step := step // 2:
            at = at + step * (self.keys[at + step] <= key)
        return self.keys[at] == key, self.ids[at]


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

    def _documents(self, batch: Any) -> Iterable[Sequence[Any]]:
        return [row.ravel().tolist() for row in np.atleast_1d(self._numbers(batch))]

    def _counted(self, batch: Any) -> dict[int, int]:
        tokens, counts = np.unique(self._numbers(batch), return_counts=True)
        return dict(zip(tokens.tolist(), counts.tolist(), strict=True))

    def _learn(self, tokens: list[Any], idf: Array | None) -> None:
        self._table = Tensor([*self._special_tokens(), *tokens]) if self.invert else None
        super()._learn(tokens, idf)
        mask = {} if self.mask_token is None else {self.mask_token: self._mask_id}
        self._find = Finder(self._known().ids | mask or {self.oov_token or 0: self._first_unknown})

    def convert_input(self, x: Any) -> Any:
        checks.one_input(self, x)
        return as_tensor(x, None)

    def call(self, inputs: Tensor) -> Tensor:
        x = whole_numbers(self, inputs)
        if self._vocabulary is None and isinstance(mode.tape, DryRun):  # only shapes are wanted
            return self._output(ops.zeros_like(x))
        size = self._known().size
        if self._table is not None:
            is_id = (x >= 0) & (x < size)
            return ops.where(is_id, self._table[x * is_id], self.oov_token)
        (is_known, ids), buckets = self._find(x), self.num_oov_indices
        ids = ops.where(is_known, ids, self._first_unknown + (x % buckets if buckets > 1 else 0))
        if not buckets:
            require(self, is_known, x, "only the numbers in its vocabulary (num_oov_indices=0)")
        return self._output(ids)
