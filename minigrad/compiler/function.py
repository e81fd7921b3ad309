"""A function that is compiled once for each kind of arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import tree
from ..tensor import Array, Tensor


class Compiled:
    """`function`, run eagerly or compiled. It gets Tensors for arrays, and returns Tensors."""

    def __init__(
        self, function: Callable[..., Any], when: bool | str = True, trusted: bool = False
    ) -> None:
        self.function, self.when, self.trusted = function, when, trusted

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree.map(
            lambda x: Tensor(x) if isinstance(x, np.ndarray) else x, (args, kwargs)
        )
        out = self.function(*args, **kwargs)
        return tree.map(lambda x: x.detach() if isinstance(x, Tensor) else x, out)

    def over(
        self, arrays: Sequence[Array], rows: Array, passes: int = 1
    ) -> Iterator[tuple[int, Any]]:
        """Call the function on `[a[r] for a in arrays]` for each `r` in `rows`, (steps, batch).

        Yields `(steps, results)` after each run of steps, with each result stacked over them.
        """
        for r in rows:
            yield 1, tree.map(lambda x: x.numpy()[None], self(*[a[r] for a in arrays]))


def jit(function: Callable[..., Any]) -> Compiled:
    return Compiled(function)
