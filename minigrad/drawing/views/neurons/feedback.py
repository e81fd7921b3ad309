"""Units that all feed each other: a ring of them, beside their matrix of weights."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from minigrad.common.circuits import Lateral, Row
from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import counted, dimensions, subscript
from minigrad.drawing.render.grids import draw_map
from minigrad.drawing.render.lettering import Run
from minigrad.drawing.render.picture import Frame, Picture
from minigrad.drawing.render.slide import Rect, Slide
from minigrad.drawing.render.style import BLUE, PALE_BLUE, PURPLE, WHITE
from minigrad.engine import Array

from ..decks import deck
from .diagram import Diagram, Note, Unit, Wire, room_on, weight_name, written
from .rules import weighted_sum

MOST_IN_A_RING, MOST_FRAMES = 10, 60


def draw_lateral(net: Lateral, title: str) -> Picture:
    """The network in its last state, if it has run. The frames go through its steps."""

    def frames() -> Iterator[Frame]:
        yield Frame(partial(_slide, net, title, net.rule, None), net.rule, "start")
        last = len(net.steps) - 1
        for n in (n for n in range(last + 1) if n < MOST_FRAMES or n == last):
            caption, phase = _caption(net, n), "done" if n == last else "forward"
            yield Frame(partial(_slide, net, title, caption, net.steps[n]), caption, phase)

    end = {"state": net.steps[-1]["state"]} if net.steps else None
    caption = net.rule + (" This is its end state." if end else "")
    return deck([_slide(net, title, caption, end)], lambda: list(frames()))


def _caption(net: Lateral, n: int) -> str:
    step = net.steps[n]
    energy = f" The energy is {written(step['energy'])}." if "energy" in step else ""
    if n == 0:
        return f"The state at the start.{energy}"
    if not isinstance(i := step.get("unit"), int):
        count = n + net.left_out * (n == len(net.steps) - 1)
        positive = counted(int(np.sum(np.ravel(step["state"]) > 0)), "unit")
        return f"After {counted(count, 'step')}, there is activity in {positive}.{energy}"
    pairs = list(zip(net.weights[i], step["state"], strict=True))
    del pairs[i]  # no unit feeds itself
    v = weighted_sum(pairs, step["v"], net.biases[i] or None)
    return f"Unit {i + 1} gets v = {v}, so it turns to {written(step['state'][i])}.{energy}"


def _slide(net: Lateral, title: str, caption: str, step: Row | None) -> Slide:
    slide, count = Slide(title, caption, lines=2), len(net.weights)
    state = None if step is None else np.ravel(step["state"])
    changed = step.get("unit") if step else None
    if count <= MOST_IN_A_RING:
        room = room_on(slide, "A line is a weight that acts both ways. It is dashed if negative.")
        left = Rect(room.left, room.top - 30, 720, room.height + 30)
        _ring(net, state, changed, left).draw(slide)
    else:
        room = room_on(slide, "Colour is positive, grey negative and white 0.")
        left = room._replace(width=560)
        if state is None:
            slide.text(left.x, left.y, f"{count:,} units, each joined to all the others", 26)
        else:
            columns = math.ceil(math.sqrt(count))
            real = np.arange(columns * math.ceil(count / columns)).reshape(-1, columns) < count
            folded = np.resize(state, real.shape)
            place = draw_map(slide, folded, left, BLUE, largest(state), real).place
            slide.text(place.x, place.top - 22, "the state, row by row", 22, BLUE, bold=True)
    right = room._replace(left=left.right + 40, width=room.right - left.right - 40)
    grid = draw_map(slide, net.weights, right, PURPLE)
    heading = f"W: {dimensions(net.weights.shape)}"
    slide.text(grid.place.x, grid.place.top - 22, heading, 22, PURPLE, bold=True)
    if isinstance(changed, int):
        slide.box(grid.cell(changed, 0, 1, count), None, BLUE, width=3)
    return slide


def _ring(net: Lateral, state: Array | None, changed: object, room: Rect) -> Diagram:
    units = [Unit(net.letter + subscript(i + 1), lit=i == changed) for i in range(len(net.weights))]
    for i, unit in enumerate(units):
        if state is not None:
            unit.value, unit.fill = written(state[i], 3), PALE_BLUE if state[i] > 0 else WHITE
        if net.biases.any():
            unit.notes.append(Note(f"b = {written(net.biases[i], 2)}", PURPLE))
    wires = []
    for i, j in np.argwhere(np.triu(net.weights)).tolist():
        weight = float(net.weights[i, j])
        texts = f"{weight_name(i, j)} = {written(weight)}", written(weight, 2)
        labels, end = [[Run(text, PURPLE)] for text in texts], "arrow" if i == j else "none"
        wires.append(Wire(units[i], units[j], weight, labels, end=end, lit=changed in (i, j)))
    return Diagram([units], wires, room)
