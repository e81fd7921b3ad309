"""The backward pass: one walk over the graph, from the result back to the leaves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

import minigrad as mg

from . import dropping, nonfinite, release
from .aliases import Array, Operand
from .modes import mode
from .sparse import Piece, accumulate, dense
from .tensor import Tensor
from .variable import past_values

Send = Callable[[Tensor, int, Any, Any, Sequence[Any]], Any]  # `chain_rule`, or a wrapper of it
Gradients = dict[Tensor, Any]


def backward(root: Tensor, seed: Operand = None) -> None:
    """Add the gradient of `root` to the `.grad` of every node behind it."""
    require_graph(root)
    order = topological(root)
    start = mode.tape.operand(seed_for(root, seed))  # an array, unless the pass is being traced
    with mode.setting(grad=False):
        mode.tape.add_grads(backpropagate(order, start))
    release.finished_with(order)


def topological(*roots: Tensor, since: int = 0) -> list[Tensor]:
    """The nodes that `roots` depend on and that need a gradient, in the order they were made.

    Nodes whose serial number is below `since` are left out.
    """
    seen = set(roots)
    stack = list(seen)
    while stack:
        node = stack.pop()
        if not node.inputs and node.op is not None:
            raise release.error_for(node)
        for x in node.inputs:
            if isinstance(x, Tensor) and x.requires_grad and x not in seen and x.serial >= since:
                seen.add(x)
                stack.append(x)
    return sorted(seen, key=attrgetter("serial"))


def walk(order: list[Tensor], seed: Any, send: Send, keep: set[Tensor] | None = None) -> Gradients:
    """Reverse mode: each node, from last to first, sends its gradient on to its inputs."""
    wanted = set(order)
    grads = {order[-1]: seed}
    values_of = past_values if isinstance(seed, Tensor) else dropping.values_at_hand
    for node in reversed(order):  # so a node is reached only after all that used it
        if node in grads:
            g = grads[node] = dense(grads[node], node)
            out, inputs = values_of(node)
            for i, x in enumerate(node.inputs):
                if x in wanted and (part := send(node, i, g, out, inputs)) is not None:
                    # Where paths meet, gradients add.
                    grads[x] = accumulate(grads[x], part) if x in grads else part
            if keep is not None and node not in keep:
                del grads[node]  # it has been passed on, and nobody asked for it
    return grads


def chain_rule(node: Tensor, i: int, g: Any, out: Any, inputs: Sequence[Any]) -> Any:
    """What `node`, whose own gradient is `g`, sends back to its input number `i`."""
    op = node.op
    assert op is not None
    if (rule := op.rules[0 if op.variadic else i]) is None:
        return None
    if op.variadic:
        part = rule(g, out, inputs, i, **node.params)
    else:
        part = rule(g, out, *inputs, **node.params) if node.params else rule(g, out, *inputs)
    return fitted(part, inputs[i])


def fitted(part: Any, x: Array) -> Any:
    """A rule's result, in the shape and type of the input `x` that it is for."""
    if type(part) is Piece or (part.shape == x.shape and part.dtype is x.dtype):
        return part
    return mg.ops.astype(unbroadcast(part, x.shape), x.dtype)


def unbroadcast(g: Any, shape: tuple[int, ...]) -> Any:
    """A value that was broadcast was used many times, so its gradient is the sum over the uses."""
    if (extra := g.ndim - len(shape)) > 0:
        g = mg.ops.sum(g, tuple(range(extra)))
    if stretched := tuple(i for i, n in enumerate(shape[: g.ndim]) if n == 1 and g.shape[i] != 1):
        g = mg.ops.sum(g, stretched, keepdims=True)
    if g.shape != shape:
        raise ValueError(f"A rule gave a gradient of shape {g.shape} to an input of shape {shape}.")
    return g


@np.errstate(all="ignore")
def backpropagate(
    order: list[Tensor], seed: Any, walk: Callable[[list[Tensor], Any, Send], Gradients] = walk
) -> Gradients:
    """The gradient at each node of `order` that gets one, given `seed` at the last node.

    An array as the seed gives arrays. A Tensor gives Tensors, which can be differentiated again.
    No `.grad` is touched. Pictures pass a `walk` of their own, which notes what each node sends.
    """
    grads = walk(order, seed, chain_rule)
    if nonfinite.reaches_leaves(grads):
        mode.tape.inspect()
        grads = walk(order, seed, nonfinite.selected_only(order, seed))
    return grads


def seed_for(root: Tensor, seed: Operand = None) -> Tensor:
    """The gradient that a backward pass from `root` starts with: by default d(root)/d(root) = 1."""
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
