"""The tape: the one place where other code can listen to what the engine does.

The engine reports each op and each assignment to `mode.tape`. The plain `Tape` just does the work.
The compiler's tape also writes it down, and the pictures' tape prints each rule as a formula.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad import engine

from .undo import Undo

if TYPE_CHECKING:
    from .op import Op
    from .tensor import Tensor


class Tape:
    """Eager execution, with nobody listening."""

    listening = False

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Any:
        """Compute an op's result. `values` are the arrays and numbers in `inputs`."""
        return op.forward(*values, **params) if params else op.forward(*values)

    def create(self, tensor: Tensor, source: Tensor | None) -> None:
        """A leaf was made, from plain data or from another tensor's value."""

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        """A leaf is about to take the value of `source`."""

    def branch(self, tensor: Tensor) -> None:
        """Python is about to branch on this value."""

    def escape(self, tensor: Tensor) -> None:
        """This value is about to leave the graph, as an array or a number."""

    def watch(self, owner: Any) -> None:
        """What follows depends on the attributes of this layer, optimizer or the like."""

    def inspect(self) -> None:
        """What follows looks at real values, which a tape that skips arithmetic does not have."""

    def keep(self) -> None:
        """A tensor is being put aside for later, which a loop would do in each of its turns."""

    def loop(self, *loop: Any) -> tuple[Any, Any] | None:
        """A loop is about to run; see ops/loops.py. A tape may run it in its own way instead."""
        return None

    def operand(self, tensor: Tensor) -> Any:
        """What a backward pass computes with. Plain arrays are quickest."""
        return tensor._value

    def get_grad(self, tensor: Tensor) -> Any:
        if tensor._grad is not None and not tensor._owns_grad:  # the user may edit it
            tensor._grad, tensor._owns_grad = np.array(tensor._grad), True
        return tensor._grad

    def set_grad(self, tensor: Tensor, grad: Tensor | None) -> None:
        tensor._grad, tensor._owns_grad = None if grad is None else grad._value, False

    def add_grads(self, grads: dict[Tensor, Any]) -> None:
        for node, g in grads.items():
            node._grad = g if node._grad is None else node._grad + g
            node._owns_grad = False


class Listener(Tape):
    """A tape that hears the backward pass too, and under which a run leaves nothing changed."""

    listening = True

    def __init__(self) -> None:
        self.undo = Undo()
        self.grads: dict[Tensor, Tensor | None] = {}  # in place of each `.grad`

    @contextmanager
    def listen(self) -> Iterator[Self]:
        """Hear all that this block does, and undo its assignments at the end."""
        with engine.mode.setting(tape=self), self.undo:
            yield self

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        self.undo.note(tensor)

    def operand(self, tensor: Tensor) -> Any:
        return tensor  # ops on plain arrays would go unheard

    def get_grad(self, tensor: Tensor) -> Any:
        return self.grads.get(tensor)

    def set_grad(self, tensor: Tensor, grad: Tensor | None) -> None:
        self.grads[tensor] = grad

    def add_grads(self, grads: dict[Tensor, Any]) -> None:
        for node, g in grads.items():
            node.grad = g if node.grad is None else node.grad + g
