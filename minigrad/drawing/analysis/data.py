"""Which of a graph's nameless constants are its inputs x, and which its targets y."""

from __future__ import annotations

from minigrad.engine import Tensor
from minigrad.ops.sliding import Sliding

from .links import is_weight, op_name, sources


def data_letters(order: list[Tensor]) -> dict[Tensor, str]:
    """An input goes on to meet a weight. A target is compared with a result that meets no more."""
    before_weights: set[Tensor] = set()  # nodes that take a weight, and those that lead to them
    for node in reversed(order):
        inputs = sources(node)
        if node in before_weights or any(x.op is None for x in inputs):
            before_weights.update([node, *inputs])
    loss_scopes = {node.scope for node in order if node.role == "losses"}

    letters: dict[Tensor, str] = {}
    compared: set[Tensor] = set()  # nodes that already have a target behind them
    for node in order:
        inputs, name = sources(node), op_name(node)
        if not compared.isdisjoint(inputs):
            compared.add(node)
            continue
        for x in node.inputs:
            if not isinstance(x, Tensor) or x.requires_grad or x.dtype == bool:
                continue
            logs = any(op_name(source) in ("log", "log_softmax") for source in inputs)
            scales = name in ("multiply", "divide") and not all(map(is_weight, inputs))
            if node not in before_weights and (
                name == "subtract" or logs or node.scope in loss_scopes
            ):
                if (
                    x._value.size > 1
                    or all(source.size == 1 for source in inputs)
                    or name == "gather"
                ):
                    letters[x] = "y"
                    compared.add(node)
            elif node in before_weights and not scales and x._value.any():
                letters.setdefault(x, "windows(x)" if isinstance(x.layout, Sliding) else "x")
    return letters
