"""Reverse-mode differentiation: one walk over the graph, from the result back to the leaves."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from . import ops
from .modes import mode, setting
from .ops.indexing import Piece, assemble
from .tensor import Operand, Tensor, wrap

_RELEASED = (
    "This graph was released, because its weights were updated and a later backward pass has run. "
    "Compute the result again; or, if a state is carried from one training step to the next, "
    "carry `state.detach()`."
)


class Edge(NamedTuple):
    """One use of the chain rule: what `node` sent back to `node.inputs[position]`."""

    node: Tensor
    position: int
    upstream: Any
    contribution: Any  # an array of the input's shape or, from a slice, a Piece


def topological(*roots: Tensor, since: int = 0) -> list[Tensor]:
    """The nodes that `roots` depend on and that need a gradient, in the order they were made."""
    seen = set(roots)
    stack = list(seen)
    while stack:
        node = stack.pop()
        if node.op is not None and not node.inputs:
            raise RuntimeError(node.params.get("released", _RELEASED))
        for x in node.inputs:
            if isinstance(x, Tensor) and x.requires_grad and x not in seen and x.serial >= since:
                seen.add(x)
                stack.append(x)
    return sorted(seen, key=attrgetter("serial"))


def backpropagate(
    order: list[Tensor], seed: Any, edges: list[Edge] | None = None
) -> dict[Tensor, Any]:
    """The gradient at each node of `order` that gets one, given `seed` at the last node.

    An array as the seed gives arrays; a Tensor gives Tensors, which can be differentiated again.
    Each use of the chain rule is appended to `edges`. No `.grad` is touched.
    """
    with np.errstate(all="ignore"):
        grads = _walk(order, seed, edges, careful=False)
        ends = [g for node, g in grads.items() if node.op is None or node.op is ops.identity]
        if not ops.all_finite(ends):
            if edges is not None:
                edges.clear()
            grads = _walk(order, seed, edges, careful=True)
    return grads


def _walk(
    order: list[Tensor], seed: Any, edges: list[Edge] | None, careful: bool
) -> dict[Tensor, Any]:
    on_tensors = isinstance(seed, Tensor)
    wanted = set(order)
    grads = {order[-1]: seed}
    pieces: dict[Tensor, list[Piece]] = {}
    for node in reversed(order):  # so each node is reached after all that used it
        g = grads.get(node)
        if pieces and node in pieces:
            whole = assemble(pieces.pop(node), node.shape)
            g = grads[node] = whole if g is None else g + whole
        op = node.op
        if g is None or op is None:
            continue
        out, inputs = (node, _as_forward_saw(node)) if on_tensors else (node._value, node.saved)
        arguments, params = (g, out, *inputs), node.params
        unused = careful and (g == 0 if op.elementwise else ops.all(g == 0))
        for i, x in enumerate(node.inputs):
            if x not in wanted or (rule := op.rules[0 if op.variadic else i]) is None:
                continue
            if op.variadic:
                part = rule(g, out, inputs, i, **params)
            else:
                part = rule(*arguments, **params) if params else rule(*arguments)
            if type(part) is Piece:
                pieces.setdefault(x, []).append(part)
            else:
                if careful:
                    # What was not selected adds nothing, even if its slope is infinite or NaN.
                    part = ops.where(~ops.isfinite(part) & unused, 0, part)
                value = x._value
                if part.shape != value.shape or part.dtype is not value.dtype:
                    part = ops.astype(unbroadcast(part, value.shape), value.dtype)
                grads[x] = grads[x] + part if x in grads else part
            if edges is not None:
                edges.append(Edge(node, i, g, part))
    return grads


def unbroadcast(g: Any, shape: tuple[int, ...]) -> Any:
    """A value that was broadcast was used many times, so its gradient is the sum over the uses."""
    if (extra := g.ndim - len(shape)) > 0:
        g = ops.sum(g, tuple(range(extra)))
    if stretched := tuple(i for i, n in enumerate(shape[: g.ndim]) if n == 1 and g.shape[i] != 1):
        g = ops.sum(g, stretched, keepdims=True)
    if g.shape != shape:
        raise ValueError(f"A rule gave a gradient of shape {g.shape} to an input of shape {shape}.")
    return g


def _as_forward_saw(node: Tensor) -> tuple[Any, ...]:
    """A node's inputs, with a stand-in for each leaf that has been assigned to since."""
    inputs = list(node.inputs)
    for i, (x, then) in enumerate(zip(node.inputs, node.saved, strict=True)):
        if isinstance(x, Tensor) and x._value is not then:
            past = inputs[i] = wrap(then)
            past.requires_grad = x.requires_grad
            past.op, past.inputs, past.saved, past.params = ops.identity, (x,), (then,), {}
    return tuple(inputs)


def seed_for(root: Tensor, seed: Operand = None) -> Tensor:
    """The gradient that a backward pass from `root` starts with."""
    if seed is None:
        if root.size != 1:
            raise ValueError(
                f"A gradient needs a single number to start from, but this tensor has shape "
                f"{root.shape}. Reduce it first, with .sum() or .mean(), or pass backward a seed "
                "of that shape."
            )
        seed = np.ones(root.shape, root.dtype)
    start = seed.astype(root.dtype) if isinstance(seed, Tensor) else Tensor(seed, dtype=root.dtype)
    if start.shape != root.shape:
        raise ValueError(f"The seed has shape {start.shape}, but the tensor has {root.shape}.")
    return start


def require_graph(root: Tensor) -> None:
    if not root.requires_grad:
        raise RuntimeError(
            "This tensor has no graph to go back through. Compute it from a Variable or from a "
            "Tensor with requires_grad=True, outside no_grad()."
        )


def backward(root: Tensor, seed: Operand = None) -> None:
    """Add the gradient of `root` to the `.grad` of every node behind it."""
    require_graph(root)
    order = topological(root)
    start = seed_for(root, seed)
    if mode.tape:
        with setting("grad", False):
            for node, g in backpropagate(order, start).items():
                node.grad = g if node.grad is None else node.grad + g
        return
    for node, g in backpropagate(order, start._value).items():
        node._grad, node._owns_grad = g if node._grad is None else node._grad + g, False
    _standing.replace(order)


def gradients(
    root: Tensor, sources: Sequence[Tensor], seed: Operand = None, *, keep_graph: bool = False
) -> list[Tensor | None]:
    """The gradient of `root` at each source (None if it has no effect), leaving `.grad` alone.

    With `keep_graph`, the gradients have graphs of their own.
    """
    start = seed_for(root, seed)
    affected = set(sources)
    order = []
    for node in topological(root, since=min((x.serial for x in sources), default=0)):
        if node in affected or any(isinstance(x, Tensor) and x in affected for x in node.inputs):
            affected.add(node)
            order.append(node)
    if not order:
        return [None] * len(sources)
    if keep_graph or mode.tape:
        with setting("grad", keep_graph):
            grads = backpropagate(order, start)
        return [grads.get(x) for x in sources]
    grads = backpropagate(order, start._value)
    _standing.replace(order)
    return [wrap(np.asarray(grads[x])) if x in grads else None for x in sources]


class _Standing(threading.local):
    """The graphs that backward has been through, which stay whole so that they can be drawn.

    Once a graph's weights have moved on and a later backward pass has run, its links are cut.
    That is why `losses.append(loss)` in a training loop keeps one number a step, not one graph.
    """

    def __init__(self) -> None:
        self.latest: list[weakref.ref[Tensor]] = []
        self.older: list[weakref.ref[Tensor]] = []
        self.limit = 0

    def replace(self, order: list[Tensor]) -> None:
        if len(self.older) >= self.limit:  # looked at again when doubled, for linear time
            self.older = self._release(self.older)
            self.limit = 2 * len(self.older)
        self.older += self._release(self.latest)
        self.latest = list(map(weakref.ref, order))

    @staticmethod
    def _release(refs: list[weakref.ref[Tensor]]) -> list[weakref.ref[Tensor]]:
        standing = {}
        for ref in refs:
            if (node := ref()) is not None and node.inputs:
                for x, then in zip(node.inputs, node.saved, strict=True):
                    if isinstance(x, Tensor) and x.requires_grad:  # noqa: SIM102
                        if x._value is not then or (x.op is not None and not x.inputs):
                            node.inputs = node.saved = ()
                            node.notes = None
                            break
                else:
                    standing[id(node)] = ref
        return list(standing.values())


_standing = _Standing()
