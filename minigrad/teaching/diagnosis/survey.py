"""Each layer's activations and gradients, from a forward and a backward pass on each batch.

All is read from the graph. A node belongs to the innermost layer in its scope, and a weight to the
layer that uses it first.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.common.masks import mask_of
from minigrad.drawing import time_gradients
from minigrad.engine import Array, Frame, Tensor, tree
from minigrad.engine.backward import Gradients, Send, backpropagate, topological, walk

from .memory import Memory
from .units import Units, is_activation

Path = tuple[str, ...]  # the names of a layer's holders, and then its own


@dataclass
class Spread:
    """Running totals of some values, in float64."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    largest: float = 0.0

    def add(self, values: Array) -> None:
        values = np.asarray(values, float).ravel()
        self.count += values.size
        self.total += float(values.sum())
        self.squares += float(values @ values)
        self.largest = max(self.largest, float(np.abs(values).max(initial=0)))

    @property
    def rms(self) -> float:
        return math.sqrt(self.squares / self.count) if self.count else math.nan

    @property
    def std(self) -> float:
        mean = self.total / (self.count or 1)
        return math.sqrt(abs(self.rms * self.rms - mean * mean))


@dataclass(eq=False)
class Seen:
    """What the survey has seen of one layer."""

    path: Path
    kind: str
    name: str = ""
    weights: list[Tensor] = field(default_factory=list)
    kernels: list[Tensor] = field(default_factory=list)  # the weights that go into a product
    below: set[Seen] = field(default_factory=set)  # the layers whose results it takes
    is_output: bool = False
    units: Units = field(default_factory=Units)
    data: Spread = field(default_factory=Spread)  # what its kernel gets, if no kernel came before
    outputs: Spread = field(default_factory=Spread)
    gradients: Spread = field(default_factory=Spread)  # at its outputs
    memory: Memory | None = None
    peak: float = 0.0  # its largest finite value; looked for only if the loss is not finite


class Survey:
    """The figures of all the layers, in the order in which they run. `add` takes in a batch."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = set(weights)
        self.layers: dict[Path, Seen] = {}
        self.gradients: dict[Tensor, Spread] = {}  # of each weight that the loss depends on
        self.owners: dict[Tensor, Seen] = {}
        self.batches = 0

    def add(self, y_pred: Any, loss: Tensor | None) -> None:
        """Take in one batch's outputs and its loss, if it has one, with their graph."""
        outputs = {y for y in tree.leaves(y_pred) if isinstance(y, Tensor)}
        order = topological(*outputs, *([] if loss is None else [loss]))
        home = {node: self._layer(node) for node in order if node.op and _path(node)}
        self._find_weights(home)
        grads: Gradients = {}
        if loss is not None and math.isfinite(loss.item()):
            grads = _gradients(loss)
            if not self.batches:
                self._follow_loops(loss, home)
        else:
            for node, layer in home.items():
                finite = node._value[np.isfinite(node._value)]
                layer.peak = max(layer.peak, float(abs(finite).max(initial=0)))
        self._measure(order, home, outputs, grads)
        for weight in self.weights & grads.keys():
            self.gradients.setdefault(weight, Spread()).add(grads[weight])
        self.batches += 1

    def _measure(
        self, order: list[Tensor], home: dict[Tensor, Seen], outputs: set[Tensor], grads: Gradients
    ) -> None:
        users: dict[Tensor, list[Tensor]] = defaultdict(list)
        for node in order:
            for x in _tensors(node):
                users[x].append(node)
        masks = _masks(home)
        uses: Counter[object] = Counter()  # of each op, in each layer and time step
        for node, layer in home.items():
            layer.is_output |= node in outputs
            layer.below |= {home[x] for x in _tensors(node) if home.get(x, layer) is not layer}
            step = _time_step(node)
            if is_activation(node):
                uses[layer, step, node.op] += 1
                site, real = uses[layer, step, node.op], _real(node, masks.get(step or layer))
                layer.units.add(node, site, users, real, in_loop=step is not None)
            readers = [user for user in users[node] if home.get(user) is not layer]
            if not readers and node not in outputs:
                continue
            # A last state holds each row's result, even if the row's last step was padding.
            is_last_state = step is not None and not any(map(_time_step, readers))
            real = ... if is_last_state else _real(node, masks.get(step or layer))
            # A cross-entropy reads the logits, so its gradient arrives there and not at the output.
            if node in outputs or any(user in home for user in readers):
                layer.outputs.add(node._value[real])
            if node in grads and readers:
                layer.gradients.add(grads[node][real])

    def _layer(self, node: Tensor) -> Seen:
        if (path := _path(node)) not in self.layers:
            kind = next(frame.kind for frame in reversed(node.scope) if frame.kind)
            is_taken = any(layer.name == path[-1] for layer in self.layers.values())
            self.layers[path] = Seen(path, kind, "/".join(path[1:]) if is_taken else path[-1])
        return self.layers[path]

    def _find_weights(self, home: dict[Tensor, Seen]) -> None:
        """Give each weight its layer, and measure the data that meets the first kernels."""
        source = {weight: weight for weight in self.weights}  # also of `W.T`, `U[:, :n]` and such
        learnt: set[Tensor] = set()  # the nodes that have a kernel behind them
        for node, layer in home.items():
            inputs = _tensors(node)
            weights = [source[x] for x in inputs if x in source]
            for weight in weights:
                if weight not in self.owners:
                    self.owners[weight] = layer
                    layer.weights.append(weight)
            assert node.op is not None
            if weights and len(inputs) == 1:
                source[node] = weights[0]
            elif weights and not node.op.elementwise and weights[0].ndim > 1:
                learnt.add(node)
                if weights[0] not in set(layer.kernels):
                    layer.kernels.append(weights[0])
                for x in inputs:
                    is_data = x not in source and x not in learnt and x.dtype.kind == "f"
                    if is_data and x._value.any():  # which leaves out a first state of zeros
                        layer.data.add(x._value)
            if not learnt.isdisjoint(inputs):
                learnt.add(node)

    def _follow_loops(self, loss: Tensor, home: dict[Tensor, Seen]) -> None:
        timed = {
            frame.name: layer
            for node, layer in home.items()
            for frame in node.scope
            if frame.t is not None and (node.role == "state" or not frame.kind)
        }
        for name, flow in time_gradients(loss).items() if timed else ():
            if name in timed:
                timed[name].memory = Memory.of(flow)


def _tensors(node: Tensor) -> list[Tensor]:
    return [x for x in node.inputs if isinstance(x, Tensor)]


def _path(node: Tensor) -> Path:
    """A time step repeats its layer's name, and a plain `scope` is no layer."""
    names = [frame.name for frame in node.scope if frame.kind]
    return tuple(
        name for name, before in zip(names, [None, *names], strict=False) if name != before
    )


def _gradients(loss: Tensor) -> Gradients:
    """The gradients of `loss`, without the pull of the penalties on the weights."""

    def unpenalised(order: list[Tensor], seed: Any, send: Send) -> Gradients:
        def sending(node: Tensor, i: int, *values: Any) -> Any:
            is_penalty = not node.scope and getattr(node.inputs[i], "regularizer", None)
            return None if is_penalty else send(node, i, *values)

        return walk(order, seed, sending)

    return backpropagate(topological(loss), np.ones(loss.shape, loss.dtype), unpenalised)


def _time_step(node: Tensor) -> Frame | None:
    return next((frame for frame in reversed(node.scope) if frame.t is not None), None)


def _masks(home: dict[Tensor, Seen]) -> dict[Seen | Frame, Array]:
    """Which rows are real in each layer, and at each time step."""
    masks: dict[Seen | Frame, Array] = {}
    for node, layer in home.items():
        if step := _time_step(node):
            for x in _tensors(node):
                if x.role == "mask":
                    masks[step] = x._value.ravel().astype(bool)
        elif (mask := mask_of(node)) is not None:
            masks[layer] = mask._value.astype(bool)
    return masks


def _real(node: Tensor, mask: Array | None) -> Any:
    """An index for the part of a node's value that is not padding."""
    fits = mask is not None and mask.ndim < node.ndim and node.shape[: mask.ndim] == mask.shape
    return mask if fits else ...
