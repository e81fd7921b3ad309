"""What each layer of a convolutional network makes of one example."""

from __future__ import annotations

from dataclasses import dataclass, field

from minigrad.engine import Tensor

from .convolution import Convolutions
from .links import op_name, sources
from .windowed import Map


@dataclass(eq=False)
class Volume:
    """A layer's output: maps of shape (rows, columns, channels), or a vector."""

    name: str
    kind: str
    shape: tuple[int, ...]  # as the layer gives it, without the batch
    numbers: Map
    inputs: list[Volume] = field(default_factory=list)  # what it was made from
    is_logits: bool = False  # a cross-entropy reads it, and skips the layer's softmax or sigmoid


def volumes(graph: Convolutions) -> list[Volume]:
    """The first input, and then each layer's output in the order they were made.

    A layer that keeps the shape of its one input, such as an activation, joins that volume.
    """
    name, found = next(iter(graph.found.items()))
    first, batch = graph.layer(name), len(found.windows)
    pixels = first.input
    if first.folded:
        pixels = Map(*(x.T for x in pixels))
    shape = pixels.value.shape[2 - len(first.how["size"]) :]
    made = [Volume("input", "", shape, pixels)]

    ends = _ends(graph)
    windowed = {x.reader: x for x in graph.found.values()}
    behind: dict[Tensor, list[Volume]] = {}  # the nearest volumes that each node was made from
    slid: set[Tensor] = set()  # the nodes for which windows were read since those volumes
    for node in graph.order:
        inputs = list(dict.fromkeys(v for x in sources(node) for v in behind.get(x, ())))
        if node in windowed or not slid.isdisjoint(sources(node)):
            slid.add(node)
            inputs = inputs or made[:1]
        behind[node] = inputs
        if node not in ends or not inputs or node.shape[:1] != (batch,) or node.ndim > 4:
            continue
        arrays = (x[graph.example] for x in (node._value, graph.gradient(node)))
        numbers = Map(*(x[None] if node.ndim in (1, 3) else x for x in arrays))
        if node not in slid and len(inputs) == 1 and inputs[0].shape == node.shape[1:]:
            inputs[0].numbers = numbers
        else:
            made.append(Volume(*ends[node], node.shape[1:], numbers, inputs))
            behind[node] = made[-1:]
            loose = [x for x in graph.users[node] if x not in ends]
            made[-1].is_logits = any(op_name(x) in ("log_softmax", "softplus") for x in loose)
        slid.discard(node)
    return made


def _ends(graph: Convolutions) -> dict[Tensor, tuple[str, str]]:
    """The last node of each innermost layer, or of a loose convolution, with its name and kind."""
    last: dict[int, tuple[Tensor, str, str]] = {}
    holders = set()
    for node in graph.order:
        frames = [frame for frame in node.scope if frame.kind and frame.t is None]
        if node.op and frames:
            last[id(frames[-1])] = node, frames[-1].name, frames[-1].kind or ""
            holders |= set(map(id, frames[:-1]))
    ends = {node: (name, kind) for key, (node, name, kind) in last.items() if key not in holders}
    for name, found in graph.found.items():
        frames = [frame for frame in found.result.scope if frame.kind]
        if not frames or id(frames[-1]) in holders:
            ends[found.result] = name, found.kind
    return ends
