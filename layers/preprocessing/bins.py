"""Ids without a vocabulary: by the range that a number lies in, or by a hash."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.common.checks import as_number, as_whole, optional, positive, rule
from minigrad.common.settings import setting
from minigrad.common.tables import with_missing
from minigrad.engine import Array, Tensor, wrap
from minigrad.engine.primitive import primitive
from minigrad.preprocessing.dataset import input_batches

from ..base import checks, options
from ..base.layer import Layer
from ..base.tensors import as_tensor
from .encoding import encoded, output_mode, whole_numbers, width
from .fingerprint import fingerprint
from .text import Text, TextLayer

_modes = output_mode("int", "one_hot", "multi_hot", "count")
_boundaries = rule(
    "a list of rising numbers",
    lambda xs: all(a <= b for a, b in itertools.pairwise([-math.inf, *xs])),
    lambda xs: tuple(map(as_number, xs)),
)
_token = rule("a string or a whole number", convert=lambda x: x if type(x) is str else as_whole(x))


def _of_vectors(dtype: Any) -> Any:
    """Keras' files give the type of the ids as a layer's dtype. Ours are always int64."""
    return None if str(dtype) in ("int32", "int64") else dtype


class Discretization(Layer):
    """Give each number the id of its bin: how many of the boundaries it has reached.

    The output has the input's shape. Give it `bin_boundaries`, or `num_bins` and `adapt(data)`.

    Args:
        bin_boundaries: Where one bin ends and the next begins, in rising order.
        num_bins: How many bins `adapt` makes. Each gets an equal share of the data.
        epsilon: How far those shares may be off. Here they are exact, so every value is met.
        output_mode: "int" for ids; "one_hot", "multi_hot" or "count" for vectors as from
            `CategoryEncoding`.
        sparse: Not supported.
        dtype: The type that numbers are compared in, and that of the vectors.
        name: Its name.
        **kwargs: The other option of every `Layer`: `trainable`.

    >>> layers.Discretization([18, 50])([[10], [18], [93]]).tolist()
    [[0], [1], [2]]
    """

    not_saved = ("trainable",)  # which Keras does not take, since there are no weights
    bin_boundaries: Any = setting(optional(_boundaries))
    num_bins: int | None = setting(optional(width), fixed=True)
    epsilon: float = setting(positive)
    output_mode: str = options.structural(_modes)

    def __init__(
        self,
        bin_boundaries: Sequence[float] | None = None,
        num_bins: int | None = None,
        epsilon: float = 0.01,
        output_mode: str = "int",
        sparse: bool = False,
        dtype: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=_of_vectors(dtype), **kwargs)
        self.keep_arguments({k: x for k, x in locals().items() if k not in ("dtype", "name")})
        found = None if bin_boundaries is None else len(bin_boundaries) + 1
        if len({found, num_bins} - {None}) != 1:  # a layer that has adapted is saved with both
            raise ValueError(f"{self} needs either bin_boundaries or num_bins.")

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Set the boundaries from an array, or from `steps` batches. NaN is left out."""
        if self.num_bins is None:
            raise ValueError(f"{self} was given its boundaries. To adapt, give it num_bins.")
        values = np.concatenate(
            [[], *(with_missing(x).ravel() for x in input_batches(data, steps))]
        )
        if not (values := values[~np.isnan(values)]).size:
            raise ValueError(f"{self} found no numbers in that data.")
        shares = np.arange(1, self.num_bins) / self.num_bins
        self.bin_boundaries = np.quantile(values, shares, method="interpolated_inverted_cdf")

    def call(self, inputs: Tensor) -> Tensor:
        if self.bin_boundaries is None:
            raise ValueError(f"{self} has no boundaries yet. Call its adapt(data).")
        boundaries = np.array(self.bin_boundaries, self.dtype)
        ids: Tensor = (~(inputs[..., None] < boundaries)).astype("int64").sum(-1)
        if self.output_mode == "int":
            return ids
        return encoded(ids, self.output_mode, len(boundaries) + 1, self.dtype)


def _hashed(tokens: list[Any], bins: int, mask: Any) -> Array:
    """The bin of each string or whole number. A mask keeps the first bin to itself."""
    first = int(mask is not None and bins > 1)
    found = {x: first + fingerprint(str(x).encode()) % (bins - first) for x in set(tokens)}
    return np.fromiter(map((found | {mask: 0}).get, tokens), np.int64)


_hashed_numbers = primitive(
    "hash", lambda x, **how: _hashed(x.ravel().tolist(), **how).reshape(x.shape), None
)


class Hashing(TextLayer):
    """Give each string or whole number one of `num_bins` ids, by a hash. Some will share an id.

    The output has the input's shape. The ids are those that Keras gives.

    Args:
        num_bins: The number of ids.
        mask_value: A string or number that stands for padding. It alone gets id 0.
        salt: Not supported.
        output_mode: "int" for ids; "one_hot", "multi_hot" or "count" for vectors as from
            `CategoryEncoding`.
        sparse: Not supported.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Hashing(3)([["A"], ["B"], ["C"], ["D"], ["E"]]).tolist()
    [[1], [0], [1], [1], [2]]
    """

    not_saved = ("salt",)
    num_bins: int = options.structural(width)
    mask_value = setting(optional(_token))
    output_mode: str = options.structural(_modes)

    def __init__(
        self,
        num_bins: int,
        mask_value: str | int | None = None,
        salt: None = None,
        output_mode: str = "int",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=_of_vectors(kwargs.pop("dtype", None)), **kwargs)
        self.keep_arguments(locals())
        self.encoding = "utf-8"
        if salt is not None:
            raise ValueError(f"{self} does not support a salt.")

    def convert_input(self, x: Any) -> Any:
        if Text.fits(x) or getattr(getattr(x, "dtype", None), "kind", "") == "U":
            return super().convert_input(x)
        checks.one_input(self, x)
        return as_tensor(x, None)

    def call(self, inputs: Any) -> Any:
        if isinstance(inputs, Text):
            return super().call(inputs)
        x = whole_numbers(self, inputs)
        return self._output(_hashed_numbers(x, bins=self.num_bins, mask=self.mask_value))

    def _read(self, strings: Array, blank: bool) -> Tensor:
        ids = _hashed(self._decoded(strings), self.num_bins, self.mask_value)
        return self._output(wrap(ids.reshape(strings.shape)))

    def _output(self, ids: Tensor) -> Tensor:
        mode = self.output_mode
        return ids if mode == "int" else encoded(ids, mode, self.num_bins, self.dtype)
