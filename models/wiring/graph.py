"""The calls that lead from a model's inputs to its outputs: finding them, and making them again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad.engine import tree
from minigrad.engine.gradient_tape import follow
from minigrad.layers import InputLayer, Layer, Node, Symbolic


def flatten(nest: Any) -> list[Symbolic]:
    """The symbolic tensors in a nest, those of a dict by sorted key as in Keras."""
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    if isinstance(nest, (list, tuple)):
        return [x for item in nest for x in flatten(item)]
    return [nest] if isinstance(nest, Symbolic) else []


def find(inputs: Sequence[Symbolic], outputs: Sequence[Symbolic]) -> tuple[list[Node], list[Layer]]:
    """The calls in an order that can run, and the layers in Keras' order.

    That order, which is also the weights', has first the layers furthest from an output. Ties go
    to the one that a depth-first walk back from the outputs meets first.
    """
    starts = set(inputs)
    parents: dict[Node, list[Symbolic]] = {}
    nodes: list[Node] = []
    stack = [(x, False) for x in reversed(outputs)]
    while stack:
        x, finished = stack.pop()
        if finished:
            nodes.append(x.node)
        elif x.node not in parents:
            if x not in starts and isinstance(x.node.layer, InputLayer):
                raise ValueError(
                    f"The outputs depend on {x}, which is not among the model's inputs."
                )
            parents[x.node] = flatten((x.node.args, x.node.kwargs))
            if x not in starts:
                stack += [(x, True), *((parent, False) for parent in reversed(parents[x.node]))]

    depths: dict[Any, int] = {}
    for node in reversed(nodes):
        depth = depths[node.layer] = max(depths.get(node, 0), depths.get(node.layer, 0))
        for x in parents[node]:
            key = x.node.layer if x in starts else x.node
            depths[key] = max(depth + 1, depths.get(key, 0))
    unused = [x.node.layer for x in inputs if x.node not in parents]
    layers = dict.fromkeys([*unused, *[node.layer for node in parents]])
    return nodes, sorted(layers, key=lambda layer: -depths.get(layer, 0))


def run(nodes: Sequence[Node], values: dict[Symbolic, Any], outputs: Any) -> Any:
    """Make the calls, starting from the inputs' `values`. Each value is let go once used."""
    last_user = {x: node for node in nodes for x in node.inputs}
    wanted = set(tree.leaves(outputs))
    midway = wanted.intersection(last_user)  # outputs on which others depend, as in Grad-CAM

    def value_of(x: Any) -> Any:
        return values[x] if isinstance(x, Symbolic) else x

    for node in nodes:
        result = node.layer(*tree.map(value_of, node.args), **tree.map(value_of, node.kwargs))
        values.update(zip(node.outputs, tree.leaves(result), strict=True))
        for x in midway.intersection(node.outputs) if midway else ():
            follow(values[x])
        for x in node.inputs:
            if last_user[x] is node and x not in wanted:
                values.pop(x, None)
    return tree.map(value_of, outputs)
