"""The neurons and weights of a dense network, read from its graph for one example.

A product with a matrix of weights makes a group of neurons, and so does the sum of two groups.
Whatever then works on that group alone is its activation. So any wiring is found, in any model.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from minigrad.engine import Array, Tensor
from minigrad.engine.backward import backpropagate, topological

from .links import op_name, sources
from .walk import Walk

_WITHIN_A_GROUP = ("softmax", "log_softmax", "reshape", "mean", "sum", "max")


@dataclass(eq=False)
class Group:
    """The inputs, a Dense layer, or a sum. Its arrays have one number for each neuron.

    `reads` lists the neurons that come in, and `inputs` has their values. In a Dense layer, each is
    a row of the `kernel`. In a sum, the n-th goes to neuron n modulo the `size`, with no weight.
    """

    name: str
    size: int
    z: Array  # before the activation
    a: Array  # after it
    reads: list[tuple[Group, int]] = field(default_factory=list)
    inputs: Array = field(default_factory=lambda: np.zeros(0))
    depth: int = 0
    activation: str = ""
    kernel: Array | None = None
    bias: Array | None = None
    slope: Array | None = None  # ∂a/∂z, if the activation works neuron by neuron
    error: Array | None = None  # −∂L/∂a, unless the loss skips the activation
    delta: Array | None = None  # −∂L/∂z
    kernel_gradient: Array | None = None
    bias_gradient: Array | None = None
    shares_weights: bool = False  # something else adds to their gradients, such as a penalty

    def weight(self, row: int, j: int) -> float | None:
        """The weight from the neuron `reads[row]` to neuron `j`; None if they are not joined."""
        if self.kernel is not None:
            return float(self.kernel[row, j])
        return 1.0 if row % self.size == j else None


def groups_of(x: Tensor, output: Tensor, loss: Tensor | None) -> list[Group]:
    """The groups from `x` to `output`, in the order they were made, with the loss's gradients."""
    first = Group("input", x.size, x.numpy().ravel(), x.numpy().ravel())
    neurons = {x: [(first, i) for i in range(x.size)]}  # what each node holds
    nodes = {first: [x]}  # each group's z, and then the nodes of its activation
    weights: dict[Group, list[Tensor]] = {}
    for node in topological(output):
        if not (read := [source for source in sources(node) if source in neurons]):
            continue
        op, group = op_name(node), neurons[read[0]][0][0]
        is_one_group = all(neurons[source] == neurons[read[0]] for source in read)
        is_whole = all(source.size == len(neurons[source]) for source in read)
        is_dense = (
            op == "matmul"
            and len(read) == 1
            and read[0] is node.inputs[0]
            and node.saved[1].ndim == 2
        )
        is_sum = op == "add" and not is_one_group and read[0].shape == read[1].shape
        if is_whole and (is_sum or (is_dense and read[0].size == read[0].shape[-1])):
            group = _new_group(node, read, neurons)
            nodes[group], neurons[node] = [node], [(group, i) for i in range(node.size)]
            if is_dense:
                group.kernel, weights[group] = node.saved[1], [node.inputs[1]]
        elif op == "concatenate" and is_whole and len(read) == len(node.inputs):
            neurons[node] = [neuron for source in read for neuron in neurons[source]]
        elif is_one_group and node.op and (node.op.elementwise or op in _WITHIN_A_GROUP):
            neurons[node] = neurons[read[0]]
            if _is_bias(node, nodes[group], weights.get(group, [])):
                group.bias, group.z = node.saved[1], node.numpy().ravel()
                nodes[group], weights[group] = [node], [*weights[group], node.inputs[1]]
            elif node.size == len(neurons[node]) == group.size and op != "reshape":
                nodes[group].append(node)
        else:
            where = f" in {node.scope[-1].name}" if node.scope else ""
            raise ValueError(
                "Neurons are drawn for Dense layers, activations, Add and Concatenate, but this "
                f"model has the op {node.op.name if node.op else None!r}{where}. Use draw(model), "
                "or draw(model.compute_loss(x, y))."
            )
    if not weights:
        raise ValueError(
            "Neurons are drawn for Dense layers that read the input's numbers, and this model has "
            "none. For one that starts with an Embedding, or any other, use draw(model)."
        )
    for group, own in nodes.items():
        _activate(group, own)
    if loss is not None:
        _add_gradients(Walk.of(loss), nodes, weights)
    return list(nodes)


def _new_group(
    node: Tensor, read: list[Tensor], neurons: dict[Tensor, list[tuple[Group, int]]]
) -> Group:
    reads = [neuron for source in read for neuron in neurons[source]]
    inputs = np.concatenate([source.numpy().ravel() for source in read])
    depth, z = 1 + max(group.depth for group, _ in reads), node.numpy().ravel()
    name = node.scope[-1].name if node.scope else "layer"
    return Group(name, node.size, z, z, reads, inputs, depth)


def _is_bias(node: Tensor, own: list[Tensor], weights: list[Tensor]) -> bool:
    """Whether `node` adds a number for each neuron to the bare product, in the same layer."""
    if op_name(node) != "add" or len(own) != 1 or len(weights) != 1 or node.inputs[0] is not own[0]:
        return False
    return bool(node.scope == own[0].scope and np.shape(node.saved[1]) == node.shape[-1:])


def _activate(group: Group, own: list[Tensor]) -> None:
    """Note the group's output, and the name and slope of its activation."""
    z, a = own[0], own[-1]
    group.a = a.numpy().ravel()
    if a is not z and a.op:
        group.activation = a.op.name if len(own) == 2 else "f"
        between = topological(a, since=z.serial)
        if all(node.op.elementwise for node in between if node.op and node is not z):
            group.slope = backpropagate(between, np.ones(a.shape, a.dtype)).get(z, 0 * group.z)
            group.slope = np.ravel(group.slope)
    else:
        group.slope = np.ones(group.size)


def _add_gradients(
    walk: Walk, nodes: dict[Group, list[Tensor]], weights: dict[Group, list[Tensor]]
) -> None:
    uses = Counter(edge.node.inputs[edge.position] for edge in walk.edges)
    for group, own in nodes.items():
        if group.reads:
            group.delta = -np.ravel(walk.grads.get(own[0], np.zeros(group.size)))
        if own[-1] in walk.grads:
            group.error = -np.ravel(walk.grads[own[-1]])
        gradients = [walk.grads.get(weight) for weight in weights.get(group, [])]
        group.kernel_gradient, group.bias_gradient, *_ = *gradients, None, None
        group.shares_weights = any(uses[weight] > 1 for weight in weights.get(group, []))
