"""The form of what a traced function returned, so that each run's arrays can be put into it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.engine import Array, Op, Tensor, tree, wrap
from minigrad.ops.logits import Logits

JIT = Op("jit", np.asarray, (None,))
_NO_GRAPH = {
    "released": "A compiled function keeps no graph behind its results. Take the gradient inside "
    "it, as in jit(grad(f)), or use `result.detach()` if no gradient should flow through it."
}


def riders(x: Tensor) -> tuple[Any, ...]:
    """The Tensors that go with `x`, as (mask, kind of logits, logits); empty if there are none."""
    if x.logits and not x.logits.stands_alone:  # parts of a softmax, each the sigmoid of its odds
        return x.mask, "sigmoid", x.logits.log_odds
    if x.logits:
        return x.mask, x.logits.kind, x.logits.value
    return () if x.mask is None else (x.mask, None, None)


def mount(x: Tensor, found: tuple[Any, ...]) -> Tensor:
    """Give `x` what `riders` found on another Tensor."""
    x.mask, kind, logits = found or (None, None, None)
    x.logits = kind and Logits.of(kind, logits)
    return x


class Slot:
    """The place of one Tensor, and of any that ride on it, such as its mask."""

    def __init__(self, tensor: Tensor, found: list[Tensor]) -> None:
        found.append(tensor)
        self.had_graph, self.name = tensor.requires_grad, tensor.name
        self.riders = form_of(riders(tensor), found)

    def filled(self, supply: Iterator[Array]) -> Tensor:
        tensor = wrap(next(supply))
        tensor.name = self.name
        if self.riders:
            mount(tensor, as_tensors(self.riders, supply))
        if self.had_graph:  # going back into it is then an error, and not a silently cut gradient
            tensor.requires_grad, tensor.op, tensor.params = True, JIT, _NO_GRAPH
        return tensor


def form_of(result: Any, found: list[Tensor]) -> Any:
    """`result` with a Slot for each Tensor. The Tensors are appended to `found`."""
    return tree.map(lambda x: Slot(x, found) if isinstance(x, Tensor) else x, result)


def as_tensors(form: Any, supply: Iterator[Array]) -> Any:
    if type(form) is Slot:
        return form.filled(supply)
    return tree.map(lambda x: x.filled(supply) if type(x) is Slot else x, form)


def as_arrays(form: Any, supply: Iterator[Array]) -> Any:
    if type(form) is Slot:
        return next(supply)
    return tree.map(lambda x: x.filled(supply)._value if type(x) is Slot else x, form)


def without_graph(result: Any) -> Any:
    """An eager result, made just like a compiled one."""
    found: list[Tensor] = []
    form = form_of(result, found)
    return as_tensors(form, (x._value for x in found))
