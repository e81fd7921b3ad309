"""Running layers on zeros, to learn their shapes or their wiring, and leaving them unchanged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.engine import Op, Tensor, mode, wrap
from minigrad.engine.tracing import Listener

from .budget import loading

LARGEST_SAMPLE = 2**26  # values in one row of the zeros


class DryRun(Listener):
    """The tape of a dry run. While a file is being loaded, it counts the work against a budget."""

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Any:
        if loading.budget:
            loading.budget.take_op(op, inputs, params)
        return op.forward(*values, **params)

    def watch(self, owner: Any) -> None:
        if loading.budget:
            loading.budget.take_call()


@contextmanager
def dry_run(keep_graph: bool = False) -> Iterator[None]:
    """Undo this block's changes to states, statistics and random streams. New weights stay."""
    with DryRun().listen(), mode.setting(grad=keep_graph), np.errstate(all="ignore"):
        yield


def zeros(shape: Sequence[int | None], dtype: DTypeLike, batch: int, length: int) -> Tensor:
    """Zeros with `batch` rows if their number is None, and `length` along other such axes."""
    sizes = [(length if i else batch) if n is None else n for i, n in enumerate(shape)]
    if math.prod(sizes[1:]) > LARGEST_SAMPLE:
        raise ValueError(
            f"Shape {tuple(shape)} has more than {LARGEST_SAMPLE:,} values a sample, the limit."
        )
    return wrap(np.zeros(sizes, dtype))
