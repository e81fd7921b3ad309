"""Small questions about a node and its inputs. No answer depends on what a tensor is named."""

from __future__ import annotations

from minigrad.engine import Tensor
from minigrad.ops.indexing import slice_


def sources(node: Tensor) -> list[Tensor]:
    """The inputs of `node` that need a gradient."""
    return [x for x in node.inputs if isinstance(x, Tensor) and x.requires_grad]


def op_name(node: Tensor) -> str | None:
    """Which of minigrad's ops made `node`. None for a leaf, or a user's op of whatever name."""
    return node.op.name if node.op and node.op.is_builtin else None


def reverses(node: Tensor, axis: int) -> bool:
    """Whether `node` is its input in the opposite order along `axis`."""
    return node.op is slice_ and node.params["index"][axis : axis + 1] == (slice(None, None, -1),)


def unmasked(node: Tensor) -> Tensor:
    """`new`, if `node` is an RNN's `where(mask, new, old)`; otherwise `node` itself."""
    if op_name(node) == "where" and getattr(node.inputs[0], "role", None) == "mask":
        return node.inputs[1] if isinstance(node.inputs[1], Tensor) else node
    return node


def is_weight(x: Tensor) -> bool:
    """Whether `x` is a leaf, or is made from trainable leaves alone in a few ops, like `W.T`."""
    stack = [x]
    for _ in range(16):
        if not stack:
            return True
        node = stack.pop()
        if not node.requires_grad or any(frame.t is not None for frame in node.scope if node.op):
            return False
        stack += [source for source in node.inputs if isinstance(source, Tensor)]
    return False


def is_penalty(x: Tensor) -> bool:
    """Whether `x`, which is made from weights, is one number, as a regularizer gives."""
    return x.op is not None and x.size == 1


def twin(node: Tensor, step: list[Tensor], other: list[Tensor]) -> Tensor | None:
    """The node of the `other` time step that plays the part that `node` plays in its `step`.

    It is computed by the same ops from the same weights. If the steps differ so much that there
    is none, it has at least the same op and shape. Among equals, the n-th goes with the n-th.
    """
    ours, theirs = ({x for n in nodes for x in sources(n)} - set(nodes) for nodes in (step, other))
    recipes = _recipes(step, ours & theirs) | _recipes(other, ours & theirs)

    def match(node: Tensor, recipes: dict[object, int]) -> Tensor | None:
        wanted = node.op, node.shape, recipes.get(node)
        alike = ([n for n in x if (n.op, n.shape, recipes.get(n)) == wanted] for x in (step, other))
        return next((b for a, b in zip(*alike, strict=False) if a is node), None)

    # A last step's masked state is not in the graph if nothing reads it.
    found = match(node, recipes), match(unmasked(node), recipes), match(unmasked(node), {})
    return next((x for x in found if x is not None), None)


def _recipes(step: list[Tensor], weights: set[Tensor]) -> dict[object, int]:
    """A number for each node of a step, equal for nodes that use the weights in the same way."""
    recipes: dict[object, int] = {x: id(x) for x in weights}
    for node in step:
        inputs = tuple(map(recipes.get, node.inputs))
        if any(inputs):  # what uses no weight is left out, since in a first step it is a constant
            recipes[node] = hash((node.op, inputs))
    return recipes
