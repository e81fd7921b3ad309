"""The stepper: one web page that goes through the forward and backward pass, moment by moment.

Python writes every moment down beforehand. The script in stepper.js only replays them.
"""

from __future__ import annotations

import base64
import dataclasses
import gzip
import html
import json
import math
import re
import string
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np

from ..tensor import Tensor
from .boxes import Arrow, Box, Moment, Scene, Text, graph_of, stroke
from .bptt_scene import gate_means, percent, step_number
from .flow import Flow
from .folding import LARGEST
from .picture import Picture
from .step_view import Steps
from .style import Scale, norm, number, printable, subscript

if TYPE_CHECKING:
    import graphviz

Show = dict[str, Any]  # what the script plays: a figure's number, and its moments and tips
HEAD = ':not([class*="row"])'  # marks of the time view that belong to no recurrent layer


def _json(data: Any) -> str:
    """JSON that can stand in a <script>, since no `<` in it can end that."""
    return json.dumps(data, separators=(",", ":"), default=vars).replace("<", "\\u003c")


def _page(graphs: Sequence[graphviz.Digraph], main: Show, insides: Sequence[Show] = ()) -> str:
    def source(suffix: str) -> str:
        return resources.files(__package__).joinpath(f"stepper.{suffix}").read_text("utf-8")

    def figure(graph: graphviz.Digraph) -> str:
        """The SVG without Graphviz' own tooltips, and the namespaces that HTML does not need."""
        tag, rest = Picture(graph).svg().split(">", 1)
        rest = re.sub(r"<title>[^<]*</title>\n?|<!--[^<]*?-->\n?", "", rest)
        return re.sub(r' xmlns[:\w]*="[^"]*"', "", tag) + ">" + rest

    first, *others = map(figure, graphs)
    return string.Template(source("html")).substitute(
        title=html.escape(printable(main["title"])),
        style=source("css"),
        script=source("js"),
        figure=first,
        figures="".join(others),
        main=_json(main),
        insides=base64.b64encode(gzip.compress(_json(insides).encode(), 6, mtime=0)).decode(),
    )


def _show(scene: Scene, figure: int = 0) -> Show:
    tips = [(f".n{i}", box.tip) for i, box in enumerate(scene.boxes)]
    tips += [(f".e{j}", arrow.tip) for j, arrow in enumerate(scene.arrows)]
    return {"title": scene.title, "figure": figure, "moments": scene.moments, "tips": tips}


def graph_page(graph: graphviz.Digraph, scene: Scene) -> Callable[[], str]:
    """The stepper of an op graph, as a function that writes it when it is wanted."""
    return lambda: _page([graph], _show(scene))


def time_page(graph: graphviz.Digraph, loss: Tensor, flows: dict[str, Flow]) -> Callable[[], str]:
    """The stepper of the time view, in which a click opens a step."""
    steps = Steps(loss)
    steps.snapshot.parts.clear()  # op by op there is nothing to add up, so let the arrays go
    with np.errstate(all="ignore"):
        moments, tips = _through_time(flows, loss.item())
    cells = [
        (f".row{j}.t{k}", step)
        for j, flow in enumerate(flows.values())
        for k, t in enumerate(flow.times)
        if (step := steps.layers.get(flow.name, {}).get(t))
        and len(steps.links[step]) < LARGEST[0] / 2
    ]

    def page() -> str:
        scenes = [steps.scene(step) for _, step in cells]
        graphs, insides = _insides(scenes, [step.title() for _, step in cells])
        main = {"title": "Backpropagation through time", "figure": 0, "moments": moments}
        main |= {"tips": tips, "opens": [mark for mark, _ in cells]}
        return _page([graph, *graphs], main, insides)

    return page


def _insides(scenes: list[Scene], titles: list[str]) -> tuple[list[graphviz.Digraph], list[Show]]:
    """Steps of the same form share one figure, into which the script writes each one's numbers."""
    forms: dict[Any, list[int]] = {}
    for i, scene in enumerate(scenes):
        boxes = [(box.kind, *[role for role, _ in box.lines]) for box in scene.boxes]
        arrows = [(x.source, x.target, x.norm is None, x.cut) for x in scene.arrows]
        forms.setdefault((titles[i], *boxes, *arrows), []).append(i)

    graphs, shows = [], [dict[str, Any]() for _ in scenes]
    for (title, *_), members in forms.items():
        alike = [scenes[i] for i in members]
        scale = Scale.of(arrow.norm or 0 for scene in alike for arrow in scene.arrows)
        graphs.append(graph_of(_roomiest(alike, title), scale))
        for i, scene in zip(members, alike, strict=True):
            texts = [(f".n{k}", _texts(box)) for k, box in enumerate(scene.boxes)]
            texts += [
                (f".e{k}", [x.label]) for k, x in enumerate(scene.arrows) if x.norm is not None
            ]
            strokes = [stroke(arrow, scale) for arrow in scene.arrows]
            shows[i] = _show(scene, len(graphs)) | {"texts": texts, "strokes": strokes}
    return graphs, shows


def _texts(box: Box) -> list[str]:
    return [box.heading, *[text for _, text in box.lines]]


def _roomiest(alike: list[Scene], title: str) -> Scene:
    """A scene with the longest of these scenes' texts in each place."""

    def box(versions: tuple[Box, ...]) -> Box:
        heading, *texts = (max(x, key=len) for x in zip(*map(_texts, versions), strict=True))
        roles = [role for role, _ in versions[0].lines]
        return Box(versions[0].kind, heading, list(zip(roles, texts, strict=True)))

    def arrow(versions: tuple[Arrow, ...]) -> Arrow:
        return max(versions, key=lambda x: len(x.label))

    return dataclasses.replace(
        alike[0],
        title=title,
        boxes=list(map(box, zip(*[scene.boxes for scene in alike], strict=True))),
        arrows=list(map(arrow, zip(*[scene.arrows for scene in alike], strict=True))),
    )


def _through_time(
    flows: dict[str, Flow], loss: float
) -> tuple[list[Moment], list[tuple[str, str]]]:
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
    gates, moments = gate_means(flow), []
    for k in _order(flow):
        n = step_number(flow, k)
        states = (f"‖{s}{subscript(n)}‖ = {number(norm(v[k]), 3)}" for s, v in flow.values.items())
        line = printable(f"{flow.name}, step {n}: {', '.join(states)}")
        openings = ", ".join(f"{printable(gate)} {means[k]:.2f}" for gate, means in gates.items())
        mark = f"{row}.t{k}:not(.backward, .share)"
        moments.append(Moment("forward", line, openings and f"Mean gates: {openings}", [mark]))
    return moments


def _backward(flow: Flow, row: str) -> Iterator[list[Moment]]:
    """For each step, the last first: what reaches its state, and what it adds to the weights."""
    main, shares = next(iter(flow.states)), flow.shares
    parts = [part for name, part in flow.weights.items() if name not in flow.readout]
    sums = [np.zeros(part.shape[1:]) for part in parts]
    for k in reversed(_order(flow)):
        n = step_number(flow, k)
        then = step_number(flow, k - 1 if flow.backwards else k + 1)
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
        line = f"∂L/∂{here} = {' + '.join(terms) or 0}, of norm {number(norm(flow.states[main][k]), 3)}"
        remark = " ".join([f"{printable(flow.name)}, step {n}.", *notes])
        moments = [Moment("backward", line, remark, [f"{row}.t{k}:is(.backward, .cell)"])]
        if parts:
            for running, part in zip(sums, parts, strict=True):
                running += part[k]
            total = math.hypot(*map(norm, sums))
            line = (
                f"∂L/∂W += ∂L/∂{here} · ∂{here}/∂W"
                if len(flow.states) == 1
                else f"∂L/∂W += step {n}'s part"
            )
            line += f", of norm {number(shares.norms[k], 3)}"
            remark = f"That is {percent(shares.fractions[k])} of the gradient of the weights of "
            remark += f"{printable(flow.name)}. The sum so far has norm {number(total, 3)}."
            marks = [f"{row}.t{k}.share"]
            texts: list[Text] = [(f"{row}.total", 0, f"‖∂L/∂W‖ = {number(total)}")]
            moments.append(Moment("backward", line, remark, marks, texts))
        yield moments
