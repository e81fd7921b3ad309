"""The engine's own backward pass, with a note of what is sent along each edge."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from minigrad import ops
from minigrad.engine import Operand, Tensor, mode
from minigrad.engine.backward import Send, backpropagate, require_graph, seed_for, topological, walk


class Edge(NamedTuple):
    """One use of the chain rule: what `node` sent back to `node.inputs[position]`."""

    node: Tensor
    position: int
    upstream: Any
    contribution: Any  # an array of the input's shape or, from a slice, a Piece


class Walk(NamedTuple):
    """One backward pass of the engine's own, which several views can read."""

    order: list[Tensor]
    grads: dict[Tensor, Any]
    edges: list[Edge]

    @classmethod
    def of(cls, root: Tensor, seed: Operand = None) -> Walk:
        require_loss(root)
        order = topological(root)
        edges: list[Edge] = []

        def recorded(order: list[Tensor], seed: Any, send: Send) -> dict[Tensor, Any]:
            def noting(node: Tensor, i: int, g: Any, *values: Any) -> Any:
                if (part := send(node, i, g, *values)) is not None:
                    edges.append(Edge(node, i, g, part))
                return part

            edges.clear()  # the engine walks a second time if it meets a NaN
            return walk(order, seed, noting)

        return cls(order, backpropagate(order, seed_for(root, seed)._value, recorded), edges)


def require_loss(loss: object) -> None:
    """Check that the numbers of this graph can be read. Every view of a graph starts here."""
    if not isinstance(loss, Tensor):
        raise TypeError(
            f"Expected a loss Tensor with its graph, but got {type(loss).__name__}. "
            "For a model, pass model.compute_loss(x, y)."
        )
    mode.tape.escape(loss)  # an error under `jit`, whose later calls would repeat these numbers
    require_graph(loss)


@contextmanager
def keeping_graph() -> Iterator[None]:
    """Build on a user's graph whatever mode the caller is in."""
    with mode.setting(grad=True), mode.setting(scope=()), np.errstate(all="ignore"):
        yield


def start_of(loss: Tensor) -> Tensor:
    """A node above `loss`, so that even a loss that is a state gets its gradient by an edge."""
    require_loss(loss)
    if loss.size != 1:
        raise ValueError(
            f"Expected a loss of one number, but got shape {loss.shape}. "
            "Reduce it first, with .sum() or .mean()."
        )
    with keeping_graph():
        return ops.identity(loss)
