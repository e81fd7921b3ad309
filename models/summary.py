"""A model's layers as a table of text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from minigrad.layers import Layer, Node, map_shapes, symbols


def _calls(model: Any) -> dict[Layer, list[Node]]:
    calls: dict[Layer, list[Node]] = {}
    if model.is_wired:
        for node in [x.node for x in model.inputs] + model.nodes:
            calls.setdefault(node.layer, []).append(node)
    return calls


def _shapes_alone(layer: Layer) -> str:
    """The output shape of a subclassed model's layer, from a trial on what it was built for."""
    try:
        shapes = map_shapes(lambda shape: (None, *shape[1:]), layer.build_shape)
        return str(layer.compute_output_shape(shapes))
    except Exception:  # it is not built, or needs more than one argument
        return "?"


def _rows(model: Any, expand_nested: bool, indent: str = "") -> Iterator[dict[str, str]]:
    calls = _calls(model)
    for layer in model.layers:
        nodes = calls.get(layer, [])
        shapes = dict.fromkeys(", ".join(str(y.shape) for y in node.outputs) for node in nodes)
        yield {
            "Layer (type)": f"{indent}{layer.name} ({type(layer).__name__})",
            "Output Shape": " or ".join(shapes) or _shapes_alone(layer),
            "Param #": f"{layer.count_params():,}" if layer.built else "0 (unbuilt)",
            "Connected to": ", ".join(x.name for n in nodes for x in symbols((n.args, n.kwargs))),
            "Trainable": "-" if not layer.weights else "Y" if layer.trainable else "N",
        }
        if expand_nested and hasattr(layer, "layers"):
            yield from _rows(layer, True, "  " + (indent or "> "))


def _branches(model: Any) -> bool:
    """Whether any call takes something other than just the result of the one before."""
    if not model.is_wired:
        return False
    previous = model.inputs
    for node in model.nodes:
        if symbols((node.args, node.kwargs)) != previous:
            return True
        previous = node.outputs
    return False


def summary(model: Any, line_length: int | None, expand_nested: bool, show_trainable: bool) -> str:
    """The text that `Model.summary` prints."""
    columns = ["Layer (type)", "Output Shape", "Param #"]
    if _branches(model):
        columns.append("Connected to")
    if show_trainable:
        columns.append("Trainable")
    rows = [columns] + [[row[name] for name in columns] for row in _rows(model, expand_nested)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 3 * (len(widths) - 1) > (line_length or 100) and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1

    def lines(row: list[str]) -> Iterator[str]:
        for parts in zip_longest(*map(textwrap.wrap, row, widths), fillvalue=""):
            cells = zip(columns, parts, widths, strict=True)
            yield "   ".join(
                text.rjust(width) if name == "Param #" else text.ljust(width)
                for name, text, width in cells
            ).rstrip()

    rule = "-" * (sum(widths) + 3 * (len(widths) - 1))
    body = [line for row in rows[1:] for line in lines(row)]
    totals = {
        "Total": model.weights,
        "Trainable": model.trainable_weights,
        "Non-trainable": model.non_trainable_weights,
    }
    counts = [f"{kind} params: {sum(w.size for w in ws):,}" for kind, ws in totals.items()]
    return "\n".join([f'Model: "{model.name}"', rule, *lines(columns), rule, *body, rule, *counts])
