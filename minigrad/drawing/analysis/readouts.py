"""What a worked example of BPTT shows besides the states: outputs, targets and one weight."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, Tensor
from minigrad.engine.sparse import Index

from .flow import Flow
from .formula import Phrase, filled, literal, written
from .inside.operands import Operands
from .links import is_weight, op_name, sources
from .step_losses import StepLosses
from .walk import Walk

_PRODUCTS = ("multiply", "matmul", "contract")


class Readout(NamedTuple):
    """A step's output ŷ and its target. `node` is the output, if the graph says which it is."""

    output: Array
    target: Array
    node: Tensor | None = None


def readouts(losses: StepLosses) -> dict[int, Readout]:
    """For each step with a loss: what its `Loss` compared, or the two sides of a squared error."""
    found = {}
    for t, ((node, index, _), *others) in losses.terms.items():
        if not others and (readout := _readout(losses, node, index)):
            found[t] = readout
    return found


def _readout(losses: StepLosses, node: Tensor | None, index: Index) -> Readout | None:
    """Go down from a step's loss, for as long as there is only one way to go."""
    is_error = False
    while node is not None and node in losses.graph.head:
        if (compared := getattr(node, "compared", None)) and compared[0] is not None:
            target, output = (np.asarray(x) for x in compared)
            return Readout(output[index], target[index])
        inputs = list(dict.fromkeys(sources(node)))
        if is_error and op_name(node) == "subtract" and len(inputs) == 1:
            output, target = node.saved if node.inputs[0] is inputs[0] else node.saved[::-1]
            target = np.broadcast_to(target, node.shape)
            return Readout(np.broadcast_to(output, node.shape)[index], target[index], inputs[0])
        twice = op_name(node) in _PRODUCTS and node.inputs[0] is node.inputs[1]
        is_error = twice or op_name(node) in ("square", "power", "abs")
        node = inputs[0] if len(inputs) == 1 else None
    return None


def output_formula(node: Any, symbols: dict[Tensor, str], depth: int = 4) -> Phrase | None:
    """The formula of an output, if a few ops make it from weights and these `symbols`."""
    if not isinstance(node, Tensor):
        return Phrase(f"{node:g}")
    if name := symbols.get(node) or (node.op is None and node.name):
        return Phrase(literal(name))
    if node.op is None or not depth:
        return None
    terms = [term for x in node.inputs if (term := output_formula(x, symbols, depth - 1))]
    if len(terms) < len(node.inputs):
        return None
    if op_name(node) == "stack" and len(set(terms)) == 1:  # every step's state, side by side
        return terms[0]
    return written(node.op, terms, node.params, np.shape(node.saved[0]))


def factor_of(users: list[Tensor]) -> Tensor | None:
    """The weight that a value is multiplied by, if that is the only use that is made of it."""
    if len(users) != 1 or op_name(users[0]) not in _PRODUCTS:
        return None
    return next((x for x in sources(users[0]) if x.op is None and is_weight(x)), None)


class SharedWeight(NamedTuple):
    """The weight that the old state is multiplied by, and each step's part of its gradient.

    For a single number, `factors[t]` has the gradient at that product and the old state.
    """

    name: str
    parts: list[Array]
    factors: dict[int, tuple[float, float]]


def recurrent_weight(operands: Operands, flow: Flow, walk: Walk) -> SharedWeight | None:
    """Failing a weight that the state is multiplied by, it is the cell's first weight."""
    if not (parts := flow.cell_parts):
        return None
    uses: dict[Tensor, list[tuple[Tensor, int]]] = {}
    for weight in operands.shared:
        for user in operands.outside[weight]:
            if op_name(user) in _PRODUCTS:
                other = int(user.inputs[0] is weight)
                if operands.state_of(user, other):
                    uses.setdefault(weight, []).append((user, other))
    if not (named := [x for x in uses if x.name in parts]):
        name = next(iter(parts))
        return SharedWeight(name, parts[name], {})
    weight = named[0]
    steps = {operands.step[user] for user, _ in uses[weight]}
    factors = {}
    if len(steps) == len(operands.outside[weight]) and all(x.size == 1 for x, _ in uses[weight]):
        factors = {
            operands.step[user]: (walk.grads[user].item(), np.asarray(user.saved[i]).item())
            for user, i in uses[weight]
            if user in walk.grads and weight.size == 1
        }
    return SharedWeight(str(weight.name), parts[str(weight.name)], factors)


def text_of(phrase: Phrase | None) -> str:
    return filled(phrase.text, str) if phrase else ""
