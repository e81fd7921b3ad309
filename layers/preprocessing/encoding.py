"""From ids to vectors with a place for each id: one-hot, multi-hot and counts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import count, one_of
from minigrad.common.dry_run import LARGEST_SAMPLE, DryRun
from minigrad.common.settings import Check
from minigrad.engine import Tensor, mode, untraced
from minigrad.ops.indexing import ARRAY, add_at

from ..base import checks, options
from ..base.layer import Layer
from ..base.repeated import compiled_if_repeated
from ..base.tensors import as_tensor


def output_mode(*choices: str) -> Check:
    """The check for an `output_mode`, which also takes Keras' older spellings."""
    older = {"binary": "multi_hot", "tf-idf": "tf_idf"}
    return lambda layer, name, value: one_of(*choices)(layer, name, older.get(value, value))


def width(layer: Any, name: str, value: Any) -> int:
    """The check for the length of an output's last axis."""
    if (size := count(layer, name, value)) > LARGEST_SAMPLE:
        raise ValueError(f"{layer} takes {name} up to {LARGEST_SAMPLE:,}, but got {size:,}.")
    return int(size)


def tallied(rows: Any, ids: Any, weights: Any, shape: tuple[int, ...], mode: str) -> Tensor:
    """Vectors of this `shape`, in which each id's weight is added at its place in its row."""
    places, weights = rows * shape[-1] + ids, ops.broadcast_to(weights, ids.shape)
    total = add_at(
        weights.reshape(-1), places.reshape(-1), index=(ARRAY,), shape=(math.prod(shape),)
    )
    return (ops.minimum(total, 1) if mode == "multi_hot" else total).reshape(shape)


def encoded(ids: Tensor, mode: str, size: int, dtype: str, weights: Any = 1) -> Tensor:
    """Ids `(..., n)` as one-hot vectors `(..., n, size)`, or else as one vector, `(..., size)`."""
    ids = ids if ids.ndim else ids[None]
    if mode == "one_hot":
        return ops.one_hot(ids[..., 0] if ids.shape[1:][-1:] == (1,) else ids, size, dtype=dtype)
    *outer, _ = ids.shape
    rows = np.arange(math.prod(outer)).reshape(*outer, 1)
    return tallied(rows, ids, as_tensor(weights, dtype), (*outer, size), mode)


def require(layer: Layer, valid: Any, inputs: Tensor, wanted: str) -> None:
    """Refuse inputs that are not all `valid`, unless they are only the zeros of a dry run."""
    if not isinstance(mode.tape, DryRun) and not valid.all():
        with untraced():
            wrong = inputs.numpy()[~valid.numpy()][0]
        raise ValueError(f"{layer} takes {wanted}, but got {wrong!s}.")


def whole_numbers(layer: Layer, x: Tensor) -> Tensor:
    """`x` as int64. Floats must be whole, and so small that they have not been rounded."""
    if x.dtype.kind == "f":
        largest = 2 ** (np.finfo(x.dtype).nmant + 1) - 1
        wanted = f"whole numbers (as {x.dtype}, up to {largest:,}; for more, use int64)"
        require(layer, (x == ops.floor(x)) & (abs(x) <= largest), x, wanted)
    return as_tensor(x, "int64")  # type: ignore[no-any-return]


class CategoryEncoding(Layer):
    """Ids below `num_tokens` as vectors of that length: `(batch, n)` to `(batch, num_tokens)`.

    Args:
        num_tokens: The number of ids. Any other id is an error.
        output_mode: "multi_hot" has a 1 for each id in the row, and "count" how often it is there.
            "one_hot" gives each id a vector of its own: `(batch, n, num_tokens)`, or without the
            middle axis if `n` is 1 or the input is `(batch,)`.
        sparse: Not supported.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.CategoryEncoding(4, "count")([[0, 3, 3]]).tolist()
    [[1.0, 0.0, 0.0, 2.0]]
    """

    num_tokens: int = options.structural(width)
    output_mode: str = options.structural(output_mode("one_hot", "multi_hot", "count"))

    def __init__(
        self,
        num_tokens: int | None = None,
        output_mode: str = "multi_hot",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def convert_input(self, x: Any) -> Any:
        checks.one_input(self, x)
        return as_tensor(x, None)

    @compiled_if_repeated
    def call(self, inputs: Tensor, count_weights: Any = None) -> Tensor:
        """With `count_weights`, of the input's shape, an id counts as its weight and not as 1."""
        if count_weights is not None and self.output_mode != "count":
            raise ValueError(f"{self} takes count_weights only with output_mode='count'.")
        ids, size = whole_numbers(self, inputs), self.num_tokens
        require(self, (ids >= 0) & (ids < size), ids, f"ids from 0 to {size - 1}")
        weights = 1 if count_weights is None else count_weights
        return encoded(ids, self.output_mode, size, self.dtype, weights)
