"""The moments of the time view's stepper: step by step to the loss, and back through time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.notation import in_course
from minigrad.drawing.analysis.summaries import Numbers, brief, norm
from minigrad.drawing.analysis.text import number, printable
from minigrad.drawing.pages.show import Cue, Marked, Slides, Spot
from minigrad.drawing.pages.stepper import stepper_page
from minigrad.engine import Array

from ..cell.view import cell_slide
from .network import Network
from .strip import group_size

if TYPE_CHECKING:
    import graphviz

TITLE = "Backpropagation through time"
MOST_STEPS = 512  # in a layer whose every step can be opened
FEW = 4  # elements of an array that a caption writes out
HEAD = ':not([class*="row"])'  # marks of the time view that belong to no recurrent layer
ONWARD, BACK = ":not(.backward, .share)", ":is(.backward, .share)"


class Tour:
    """What the stepper says of a network, and its cells. It keeps the numbers, and no Tensor."""

    def __init__(self, network: Network) -> None:
        self.options = network.options
        self.cues, self._spots = _story(network)
        steps = [(flow, k) for flow in network.rows for k in range(len(flow))]
        self._cells = {
            i: (cell, network.step_title(flow, k))
            for i, (flow, k) in enumerate(steps)
            if opens(flow, k) and (cell := network.cell(flow, k))
        }

    def spots(self) -> list[Spot]:
        """A spot for each step, which opens to its cell."""
        spots = list(self._spots)
        for i, (cell, heading) in self._cells.items():
            _, frames = cell_slide(cell, heading, self.options)
            spots[i] = spots[i]._replace(inside=Slides(frames, heading=heading))
        return spots

    def page(self, graph: graphviz.Digraph, title: str) -> str:
        return stepper_page(
            title or TITLE, Marked(graph, self.cues, self.spots(), printable(title))
        )


def opens(flow: Flow, k: int) -> bool:
    """Every step opens. In a very long sequence, one does for each mark, and the last."""
    return len(flow) <= MOST_STEPS or k % group_size(len(flow)) == 0 or k == len(flow) - 1


def _story(network: Network) -> tuple[list[Cue], list[Spot]]:
    """Forward through each layer in turn, to the loss, and back. There is a spot for each step."""
    forward: list[Cue] = []
    backward: list[Cue] = []
    spots: list[Spot] = []
    totals = [f".total{HEAD}"]
    start = Cue("start", "The network, unrolled in time", "Open a step to look inside it.")
    for flow in network.rows:
        layer = _Layer(network, flow)
        onward = {k: layer.forward(k) for k in layer.order}
        back = dict(layer.backward())
        forward += onward.values()
        backward = [cue for cues in back.values() for cue in cues] + backward
        totals.append(layer.total)
        for k in range(len(flow)):
            for cue in (onward[k], *back[k]):
                cue.spot, cue.framed = len(spots), True
            told = [cue for cue in (onward[k], *back[k]) if network.options.has(cue.phase)]
            text = "\n".join(line for cue in told for line in (cue.line, cue.remark) if line)
            label = f"step {flow.step_number(k)}"
            spots.append(Spot(layer.step(k), text, layer.arrays(k), label))

    losses = ", ".join([".loss", *(f".t{k}{HEAD}" for k in range(len(network.last)))])
    last = f".{network.rows[network.last]}.cell"
    read = [f"{last}.t{k}" for k in np.flatnonzero(network.last.read).tolist()] or [last]
    to_loss = Cue("forward", f"L = {number(network.root.item(), 4)}", "The outputs give the loss.")
    to_loss.marks = [f":is({losses}){ONWARD}", *read]
    from_loss = Cue("backward", "∂L/∂L = 1", "The backward pass starts at the loss.")
    from_loss.marks = [".loss", f":is({losses}){BACK}", *read]
    if network.options.backward:
        start.texts = [(total, 0, "‖∂L/∂W‖ = 0") for total in totals]
    from_loss.texts = [(f".total{HEAD}", 0, None)]
    way = "backward" if network.options.backward else "forward"
    done = Cue("done", f"The {way} pass is complete", start.remark)
    cues = [start, *forward, to_loss, from_loss, *backward, done]
    return [cue for cue in cues if network.options.has(cue.phase)], spots


def _size(array: Array) -> str:
    """How an equation ends: with a few numbers, or else with their norm."""
    if 0 < array.size <= FEW:
        return f" = {brief(Numbers.of(array), FEW)}"
    return f", of norm {number(norm(array), 3)}"


def _amount(array: Array) -> str:
    return _size(array).removeprefix(" = ").removeprefix(", of ")


class _Layer:
    """What the stepper says about one recurrent layer. `k` is a position in its input."""

    def __init__(self, network: Network, flow: Flow) -> None:
        self.network, self.flow = network, flow
        self.name, self.gates = printable(flow.name), network.gates(flow)
        self.named = in_course(flow, flow.gates) if network.course else flow.gates
        self.way = -1 if flow.backwards else 1
        self.order = range(len(flow))[:: self.way]
        self.total = f".{network.rows[flow]}.total"

    def step(self, k: int) -> str:
        return self.network.selector(self.flow, k)

    def symbol(self, name: str, k: int) -> str:
        return printable(self.network.symbol(name, self.flow, k))

    def forward(self, k: int) -> Cue:
        states = [
            f"{self.symbol(name, k)}{_size(values[k])}"
            if 0 < values[k].size <= FEW
            else f"‖{self.symbol(name, k)}‖ = {number(norm(values[k]), 3)}"
            for name, values in self.flow.values.items()
        ]
        line = f"{self.name}, step {self.flow.step_number(k)}: {', '.join(states)}"
        gates = ", ".join(f"{printable(gate)} {means[k]:.2f}" for gate, means in self.gates.items())
        marks = [f"{self.step(k)}.cell", self.step(k) + ONWARD]
        return Cue("forward", line, gates and f"Mean gates: {gates}", marks)

    def backward(self) -> Iterator[tuple[int, list[Cue]]]:
        """For each step, the last first: what reaches its states, and what it adds to W."""
        parts = list(self.flow.cell_parts.values())
        sums = [np.zeros_like(part[0]) for part in parts]
        for k in reversed(self.order):
            for running, part in zip(sums, parts, strict=True):
                running += part[k]
            weights = [self._to_weights(k, math.hypot(*map(norm, sums)))] if parts else []
            yield k, [self._to_states(k), *weights]

    def _to_states(self, k: int) -> Cue:
        flow, (main, *others) = self.flow, self.flow.states
        then = flow.step_number(k + self.way)
        here, there = self.symbol(main, k), self.symbol(main, k + self.way)
        terms, notes = [], [f"{self.name}, step {flow.step_number(k)}."]
        if flow.above[k]:
            terms.append("from above")
            notes.append(f"From above: norm {number(flow.above[k], 3)}.")
        if flow.cuts[k]:
            notes.append(f"The cut lets nothing come back from step {then}.")
        elif k != self.order[-1]:
            terms.append(f"from step {then}" if others else f"∂L/∂{there} · ∂{there}/∂{here}")
            sent = (f"{_amount(g[k])} to {self.symbol(s, k)}" for s, g in flow.carried.items())
            notes.append(f"From step {then}: {', '.join(sent)}.")
        elif flow.handed:
            terms.append(printable(f"from {', '.join(sorted(flow.hands_to))}"))
        line = f"∂L/∂{here} = {' + '.join(terms) or 0}{_size(flow.states[main][k])}"
        for name in others:
            line += f"; ∂L/∂{self.symbol(name, k)}{_size(flow.states[name][k])}"
        marks = [f"{self.step(k)}.cell", f"{self.step(k)}.backward"]
        return Cue("backward", line, " ".join(notes), marks)

    def _to_weights(self, k: int, total: float) -> Cue:
        flow = self.flow
        main, *others = (self.symbol(name, k) for name in flow.states)
        rule = f"step {flow.step_number(k)}'s part" if others else f"∂L/∂{main} · ∂{main}/∂W"
        line = f"∂L/∂W += {rule}, of norm {number(flow.shares.norms[k], 3)}"
        remark = f"W is all the weights of {self.name}. The sum so far has norm {number(total, 3)}."
        # A part may be too small to have a bar, so its step lights up too.
        marks = [f"{self.step(k)}.cell", f"{self.step(k)}.share"]
        texts = [(self.total, 0, f"‖∂L/∂W‖ = {number(total)}")]
        return Cue("backward", line, remark, marks, list(texts))

    def arrays(self, k: int) -> list[tuple[str, Numbers]]:
        """A step's states, their gradients, its gates and its parts of the weights' gradients."""
        flow = self.flow
        named = [(self.symbol(name, k), x[k]) for name, x in flow.values.items()]
        named += [(f"∂L/∂{self.symbol(name, k)}", x[k]) for name, x in flow.states.items()]
        named += [(self.symbol(name, k), x[k]) for name, x in self.named.items()]
        named += [(printable(f"This step's part of ∂L/∂{w}"), x[k]) for w, x in flow.parts.items()]
        return [(name, Numbers.of(np.asarray(array))) for name, array in named]
