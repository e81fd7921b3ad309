"""The moments of the time view's stepper: step by step to the loss, and back through time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.text import number, percent, printable, subscript
from minigrad.drawing.pages.stepper import time_page
from minigrad.drawing.render.boxes import Moment, Text

from ..step import OpenedSteps, StepsByLayer, TimeStep
from .network import Network
from .strip import group_size

if TYPE_CHECKING:
    import graphviz

MOST_STEPS = 128  # in a layer whose every step can be opened
MOST_LINKS = 250  # in a step that a click can open
HEAD = ':not([class*="row"])'  # marks of the time view that belong to no recurrent layer


def stepper_of(graph: graphviz.Digraph, network: Network) -> Callable[[], str]:
    """A function that writes the picture's stepper. It keeps the numbers, but not the Tensors."""
    steps = OpenedSteps(network.graph, network.walk, _openable)
    steps.snapshot.parts.clear()  # op by op there is nothing to add up, so let the arrays go
    with np.errstate(all="ignore"):
        moments, tips = _moments(network.flows, network.root.item())
    small = {step[:2]: step for step, links in steps.links.items() if 0 < len(links) < MOST_LINKS}
    cells = [
        (f".{row}.t{k}", small[flow.name, t])
        for flow, row in network.rows.items()
        for k, t in enumerate(flow.times)
        if (flow.name, t) in small
    ]
    return lambda: time_page(
        graph, moments, tips, [(mark, step.title(), steps.scene(step)) for mark, step in cells]
    )


def _openable(layers: StepsByLayer) -> list[TimeStep]:
    """Every step or, in a long sequence, one for each mark of the picture, and the last."""
    rows = [list(steps.values()) for steps in layers.values()]
    strides = [1 if len(row) <= MOST_STEPS else group_size(len(row)) for row in rows]
    return [step for row, n in zip(rows, strides, strict=True) for step in (*row[::n], row[-1])]


def _moments(flows: dict[str, Flow], loss: float) -> tuple[list[Moment], list[tuple[str, str]]]:
    """Forward through each layer in turn, to the loss, and back the same way."""
    forward, tips = [], []
    backward: list[Moment] = []
    start = Moment("start", "The network, unrolled in time", "Click a step to look inside it.")
    for j, flow in enumerate(flows.values()):
        onward = _forward(flow, f".row{j}")
        back = list(_backward(flow, f".row{j}"))
        forward += onward
        backward = [moment for pair in back for moment in pair] + backward
        start.texts.append((f".row{j}.total", 0, "‖∂L/∂W‖ = 0"))
        for k, there, (state, *weights) in zip(_order(flow), onward, reversed(back), strict=True):
            lines = [there.line, there.remark, state.line, state.remark, *[x.line for x in weights]]
            tips.append((f".row{j}.t{k}", "\n".join(filter(None, lines))))

    losses = [f".t{k}{HEAD}" for k in range(max(map(len, flows.values())))]
    start.texts.append((f".total{HEAD}", 0, "‖∂L/∂W‖ = 0"))
    to_loss = Moment("forward", f"L = {number(loss, 4)}", "The outputs give the loss.")
    to_loss.marks = [f"{mark}:not(.backward, .share)" for mark in losses]
    from_loss = Moment("backward", "∂L/∂L = 1", "The backward pass starts at the loss.")
    from_loss.marks = [f"{mark}:is(.backward, .share)" for mark in losses]
    from_loss.texts = [(f".total{HEAD}", 0, None)]
    done = Moment("done", "The backward pass is complete", start.remark)
    return [start, *forward, to_loss, from_loss, *backward, done], tips


def _order(flow: Flow) -> range:
    return range(len(flow))[:: -1 if flow.backwards else 1]


def _forward(flow: Flow, row: str) -> list[Moment]:
    gates, moments = flow.gate_means(), []
    for k in _order(flow):
        n = flow.step_number(k)
        states = (f"‖{s}{subscript(n)}‖ = {number(norm(v[k]), 3)}" for s, v in flow.values.items())
        line = printable(f"{flow.name}, step {n}: {', '.join(states)}")
        openings = ", ".join(f"{printable(gate)} {means[k]:.2f}" for gate, means in gates.items())
        mark = f"{row}.t{k}:not(.backward, .share)"
        moments.append(Moment("forward", line, openings and f"Mean gates: {openings}", [mark]))
    return moments


def _backward(flow: Flow, row: str) -> Iterator[list[Moment]]:
    """For each step, the last first: what reaches its state, and what it adds to the weights."""
    main, shares = next(iter(flow.states)), flow.shares
    parts = list(flow.cell_parts.values())
    sums = [np.zeros_like(part[0]) for part in parts]
    for k in reversed(_order(flow)):
        n = flow.step_number(k)
        then = flow.step_number(k - 1 if flow.backwards else k + 1)
        here, there = (printable(main) + subscript(i) for i in (n, then))
        terms, notes = [], []
        if flow.above[k]:
            terms.append("from above")
            notes.append(f"From above: norm {number(flow.above[k], 3)}.")
        if flow.cuts[k]:
            notes.append(f"The cut lets nothing come back from step {then}.")
        elif k != _order(flow)[-1]:
            alone = len(flow.states) == 1
            terms.append(f"∂L/∂{there} · ∂{there}/∂{here}" if alone else f"from step {then}")
            norms = (f"{number(norm(g[k]), 3)} to {s}" for s, g in flow.carried.items())
            notes.append(printable(f"From step {then}: norm {', '.join(norms)}."))
        elif flow.handed:
            terms.append(printable(f"from {', '.join(sorted(flow.hands_to))}"))
        size = number(norm(flow.states[main][k]), 3)
        line = f"∂L/∂{here} = {' + '.join(terms) or 0}, of norm {size}"
        remark = " ".join([f"{printable(flow.name)}, step {n}.", *notes])
        moments = [Moment("backward", line, remark, [f"{row}.t{k}:is(.backward, .cell)"])]
        if parts:
            for running, part in zip(sums, parts, strict=True):
                running += part[k]
            total = math.hypot(*map(norm, sums))
            rule = f"∂L/∂{here} · ∂{here}/∂W" if len(flow.states) == 1 else f"step {n}'s part"
            line = f"∂L/∂W += {rule}, of norm {number(shares.norms[k], 3)}"
            remark = f"That is {percent(shares.fractions[k])} of the gradient of the weights of "
            remark += f"{printable(flow.name)}. The sum so far has norm {number(total, 3)}."
            marks = [f"{row}.t{k}.share"]
            texts: list[Text] = [(f"{row}.total", 0, f"‖∂L/∂W‖ = {number(total)}")]
            moments.append(Moment("backward", line, remark, marks, texts))
        yield moments
