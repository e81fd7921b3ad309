"""Reading rows of data outside a model's `fit`: by column name, and a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from minigrad.engine import Array

from .tables import in_order, with_missing

BLOCK = 2**18  # numbers to work on at a time: few enough to stay in the processor's cache


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices that cover `count` rows, if each row takes `width` numbers of working memory."""
    size = max(1, BLOCK // max(width, 1))
    return (slice(start, start + size) for start in range(0, max(count, 1), size))


def read_rows(data: Any, names: list[str] | None, owner: Any) -> Array:
    """Rows, or one row, as numbers with NaN where missing, and columns in the order of `names`."""
    if names is not None and hasattr(data, "to_frame"):  # one row of a frame, as from iloc[0]
        return read_rows(data.to_frame().T, names, owner).ravel()
    return with_missing(in_order(data, names, owner))
