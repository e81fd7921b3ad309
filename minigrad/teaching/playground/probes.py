"""Functions of Tensors that look inside a model. Each reads the graph of one ordinary call."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from minigrad import ops
from minigrad.drawing.analysis.links import unmasked
from minigrad.drawing.analysis.loops import Unrolled
from minigrad.drawing.analysis.runs import Recurrence
from minigrad.engine import Tensor, mode, tree
from minigrad.engine.backward import Gradients, chain_rule, seed_for, topological, walk
from minigrad.models import Model

from ..diagnosis.patient import Batch

SAMPLE = 1024  # of a layer's activations, for its histogram
MOST_UNITS = 32  # of a state or a gate
MOST_STAND_INS = 3


class Call:
    """One call of a model, as in `predict` but with its graph.

    Attributes:
        y_pred: The model's output.
        outputs: The output of each layer, in the order in which they ran.
    """

    def __init__(self, model: Any, x: Any) -> None:
        self.model = model
        self.outputs: dict[Any, Tensor] = {}
        heard = set(_layers(model))
        for layer in heard:
            vars(layer)["_run"] = partial(self._hear, layer)
        try:
            with mode.setting(grad=True, scope=()):
                self.x = tree.map(_followed, x)
                self.y_pred = model(self.x, training=False)
        finally:
            for layer in heard:
                del vars(layer)["_run"]

    def _hear(self, layer: Any, inputs: Any, *rest: Any) -> Any:
        """Run a layer, and note its first output, unless that is only its input handed on."""
        result = tree.map(_followed, type(layer)._run(layer, inputs, *rest))
        for y in tree.leaves(result)[:1]:
            if isinstance(y, Tensor) and y.requires_grad and y.size and y is not inputs[0]:
                self.outputs[layer] = y
        return result

    def has_loops(self) -> bool:
        order = topological(*[y for y in tree.leaves(self.y_pred) if isinstance(y, Tensor)])
        return any(frame.t is not None for node in order for frame in node.scope)

    def loss(self, batch: Batch) -> Tensor:
        with mode.setting(grad=True):
            loss: Tensor = self.model.compute_loss(self.x, batch.y, self.y_pred, batch.weight)
        return loss


def _followed(x: Any) -> Any:
    """Floats as a Tensor that needs a gradient, so that even frozen layers keep their graph."""
    if not isinstance(x, Tensor) or x.requires_grad or x.dtype.kind != "f":
        return x
    followed = Tensor(x, requires_grad=True)
    followed.mask, followed.logits = x.mask, x.logits
    return followed


def _layers(model: Any) -> Iterator[Any]:
    """A model's layers. A model among them counts as its own layers."""
    for layer in model.layers:
        yield from _layers(layer) if isinstance(layer, Model) else [layer]


def _backward(loss: Tensor) -> Gradients:
    """The gradient at every node, as a Tensor. A NaN stays, since it is worth seeing."""
    with mode.setting(grad=False):
        return walk(topological(loss), seed_for(loss), chain_rule)


def _squares(g: Tensor) -> Tensor:
    return ops.square(g.astype("float64"))  # in float32, a vanishing gradient's would round to 0


def layers(model: Any, batch: Batch, has_loss: bool) -> list[dict[str, Any]]:
    """For each layer: some activations, and the root mean square of its weights' gradient."""
    call = Call(model, batch.x)
    grads = _backward(call.loss(batch)) if has_loss else {}
    found = []
    for layer, y in call.outputs.items():
        stride = math.ceil(y.size / SAMPLE)
        while math.gcd(stride, y.size) > 1:  # so that the sample takes from every unit and place
            stride += 1
        parts = [grads[w] for w in layer.trainable_weights if w in grads]
        squares = sum(_squares(g).sum() for g in parts)
        found.append(
            {
                "name": layer.name,
                "about": f"{type(layer).__name__}, {' × '.join(map(str, y.shape[1:])) or 1}",
                "sample": y.reshape(-1)[::stride].astype("float32"),
                "gradient": ops.sqrt(squares / sum(g.size for g in parts)) if parts else None,
            }
        )
    return found


def through_time(call: Call, batch: Batch, steps: int | None) -> list[dict[str, Any]]:
    """For each recurrent loop: its states and gates, and the gradient that reaches them.

    With no loop, the input and the first outputs of layers that have that many `steps` stand in.
    """
    loss = call.loss(batch)
    grads = _backward(loss)

    def signal(name: str, nodes: Sequence[Tensor]) -> dict[str, Any]:
        # Every row is the same example, and the loss is their mean, so their gradients add up.
        zeros = ops.zeros(nodes[0].shape, nodes[0].dtype)
        gradient = ops.stack([grads.get(unmasked(node), zeros) for node in nodes], 1)
        return _signal(name, ops.stack(nodes, 1), gradient)

    if not call.has_loops():
        found = [("input", "x", x) for x in tree.leaves(call.x)]
        found += [(layer.name, "y", y) for layer, y in call.outputs.items()]
        return [
            {"name": name, "states": [_signal(letter, y, grads[y])], "gates": []}
            for name, letter, y in found
            if y in grads and y.ndim > 2 and y.shape[1] == steps
        ][:MOST_STAND_INS]
    graph = Unrolled(loss)
    return [
        {
            "name": loop.name,
            "isBackwards": loop.stride < 0,
            "states": [
                signal(name, [node for node in nodes if node is not None])
                for name, nodes in loop.states.items()
                if all(node is not None and node.shape[:1] == (batch.rows,) for node in nodes)
            ],
            "gates": [
                signal(name, nodes) | {"keeps": _weighs_a_state(graph, nodes)}
                for name, nodes in _gates(graph, loop).items()
                if nodes[0].shape[:1] == (batch.rows,)
            ],
        }
        for loop in graph.loops
    ]


def _signal(name: str, values: Tensor, gradient: Tensor) -> dict[str, Any]:
    """From `(batch, steps, ...)`: the values `(steps, units)`, and the gradient's norms."""
    steps = values.shape[1]
    return {
        "name": name,
        "values": values[0].reshape(steps, -1)[:, :MOST_UNITS].astype("float32"),
        "gradient": ops.sqrt(_squares(gradient.sum(0)).reshape(steps, -1).sum(1)),
    }


def _gates(graph: Unrolled, loop: Recurrence) -> dict[str, list[Tensor]]:
    """The values, other than states and inputs, that have a name at every step."""
    named = defaultdict(list)
    for nodes in loop.steps:
        for node in nodes:
            if node.name and not (node.role or node in graph.state or node in graph.head):
                named[str(node.name)].append(node)
    return {
        name: nodes
        for name, nodes in named.items()
        if len(nodes) == len(loop.steps) and len({node.shape for node in nodes}) == 1
    }


def _weighs_a_state(graph: Unrolled, gates: list[Tensor]) -> bool:
    """Whether this gate multiplies a state of another step, as one that keeps or forgets does."""
    return any(
        isinstance(x, Tensor) and x in graph.state and graph.place[x] != graph.place[gate]
        for gate in gates
        for user in graph.users[gate]
        if user.op is ops.multiply
        for x in user.inputs
    )


def tiles(name: str, about: str, pictures: Tensor, most: int) -> dict[str, Any]:
    """The first few of `(height, width, count)` small pictures, as `(count, height, width)`."""
    shown = ops.moveaxis(pictures[..., :most], -1, 0).astype("float32")
    return {"name": name, "about": about, "count": pictures.shape[-1], "pictures": shown}
