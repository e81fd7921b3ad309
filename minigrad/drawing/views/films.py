"""Ready films of the classical networks. A network gives its numbers, and gets a `Recorder`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minigrad.common.circuits import Lateral, OneLayer
from minigrad.engine import Array

from ..analysis.summaries import spread
from ..analysis.text import counted
from ..analysis.working import added, rounded
from ..pages.recorder import Recorder
from ..render.grids import draw_map, fit_array
from ..render.picture import Picture
from ..render.plane import Plane
from ..render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from ..render.style import AMBER, BLUE, FAINT, GREY, INK, PALETTE, PURPLE, WHITE, blend

MOST_FRAMES, MOST_POINTS = 60, 500
CHART = Rect(LEFT + 90, 120, 800, BOTTOM - 190)
NOTES = CHART.right + 40  # where the text beside a chart begins


def _film(frames: Iterable[tuple[Slide, str]]) -> Recorder:
    film = Recorder()
    for slide, caption in frames:
        film.add(Picture(slide), caption)
    return film


def unfolding(
    points: Array, nets: Sequence[tuple[Array, str]], links: Array, names: Sequence[str]
) -> Recorder:
    """A map's units at several times, each with its caption. `links` are pairs of neighbours."""
    points = points[np.isfinite(points).all(1)]
    points = points[spread(len(points), MOST_POINTS)]
    plane = Plane(CHART, np.vstack([points, *(units for units, _ in nets)]), names)
    ground = Slide("A self-organising map spreads over its data", lines=0)
    plane.draw_axes(ground)
    ground.dots(plane.at(points), 4, blend((WHITE, AMBER), 0.7))
    for i, (text, colour) in enumerate([("the data", AMBER), ("the units", BLUE)]):
        ground.dots([(NOTES + 8, CHART.top + 20 + 36 * i)], 7, colour)
        ground.text(NOTES + 28, CHART.top + 20 + 36 * i, text, 24, align="left")
    ground.text(NOTES, CHART.top + 92, "Lines join neighbours.", 24, GREY, "left")

    def slide(units: Array) -> Slide:
        drawn, places = ground.copy(), plane.at(units)
        drawn.segments([(places[a], places[b]) for a, b in links.tolist()], BLUE)
        drawn.dots(places, min(6, 60 / math.sqrt(len(units))), BLUE)
        return drawn

    return _film((slide(units), caption) for units, caption in nets)


def moving_line(layer: OneLayer, x: Array, codes: Array, title: str, left_out: int) -> Recorder:
    """The line v = 0 of each unit after each change of its weights. `codes` are x's classes."""
    wider = x.mean(0) + (x - x.mean(0)) * (2 if len(x) <= 20 else 1)  # a few rows swing it far
    plane, ground = Plane(CHART, wider, ("x₁", "x₂")), Slide(title, lines=0)
    points, codes = (array[spread(len(x), MOST_POINTS)] for array in (x, codes))
    plane.draw_axes(ground)
    for k, label in enumerate(layer.classes):
        colour, y = PALETTE[k % len(PALETTE)], CHART.top + 20 + 34 * k
        size, corners = 10 if len(points) <= 40 else 6, (12, 4, 3)[k % 3]
        ground.dots(plane.at(points[codes == k]), size, colour, corners)
        if k < len(PALETTE):
            ground.dots([(NOTES + 10, y)], 10, colour, corners)
            ground.text(NOTES + 32, y, f"class {label}", 24, align="left", room=RIGHT - NOTES - 32)

    def slide(w: Array, b: Array, row: Array | None) -> Slide:
        drawn, alone = ground.copy(), len(b) == 1
        colours = [INK] if alone else itertools.cycle(PALETTE)
        seen = [plane.draw_line(drawn, *line) for line in zip(w, b, colours, strict=False)]
        if alone:
            for i, (name, value) in enumerate(zip(("w₁", "w₂", "b"), (*w[0], b[0]), strict=True)):
                text = f"{name} = {rounded(value)}"
                drawn.text(NOTES, CHART.top + 130 + 40 * i, text, 28, PURPLE, "left", bold=True)
        key = "A line is v = 0, and its arrow points to v > 0."
        key = key if any(seen) else "No line v = 0 crosses the picture."
        key += "" if row is None else " The ring is on the row that was just learnt."
        drawn.paragraph(Rect(NOTES, CHART.bottom - 150, RIGHT - NOTES, 150), key, 22, GREY)
        if row is not None:
            drawn.circle(*plane.at(row[None])[0], 18, None)
        return drawn

    changes = [] if layer.start is None else [(*layer.start, None, "Before training")]
    for n, step in enumerate(layer.steps if changes else (), 1):
        w, b = np.reshape(step["w"], layer.weights.shape), np.ravel(step["b"])
        if (w != changes[-1][0]).any() or (b != changes[-1][1]).any():
            changes.append((w, b, step.get("x"), f"Step {n:,}, in epoch {step.get('epoch', 1):,}"))
    changes = [changes[i] for i in spread(len(changes), MOST_FRAMES)]
    end = "After training" + (f", {counted(left_out, 'step')} later" if left_out else "")
    changes.append((layer.weights, layer.biases, None, end))
    return _film((slide(w, b, row), caption + _equation(w, b)) for w, b, row, caption in changes)


def _equation(w: Array, b: Array) -> str:
    terms = [f"{rounded(w[0, 0])} x₁", f"{rounded(w[0, 1])} x₂", rounded(b[0])]
    return f": v = {added(terms)}" if len(b) == 1 else ""


def recall(net: Lateral, shape: tuple[int, int], energies: Sequence[float]) -> Recorder:
    """A network's state as an image of this `shape`, beside its energy at each of its steps."""
    last = len(net.steps) - 1
    curve = np.column_stack([[*range(last), last + net.left_out], energies])
    plane = Plane(Rect(880, 150, RIGHT - 900, 440), curve, ("changes", "energy"), whole=True)
    ground = Slide("A Hopfield network settles from a probe", lines=0)
    plane.draw_axes(ground)

    def image(slide: Slide, state: Any, left: float, name: str) -> None:
        room = Rect(left, 150, 340, 440)
        state = np.reshape(state, shape)
        if fit_array(state, room).kind != "numbers":  # a pale −1 lets the pattern stand out
            state = np.maximum(state, -0.3)
        place = draw_map(slide, state, room, BLUE, 1, plus=True).place
        slide.text(place.x, place.top - 24, name, 24, bold=True)

    image(ground, net.steps[0]["state"], LEFT, "the probe")
    ground.text(LEFT, BOTTOM - 14, "Blue is +1, grey −1 and white unknown.", 22, GREY, "left")
    way = plane.at(curve)
    ground.segments(itertools.pairwise(way), FAINT, 4)

    def frame(n: int) -> tuple[Slide, str]:
        slide, when = ground.copy(), f"After {counted(int(curve[n, 0]), 'change')}"
        image(slide, net.steps[n]["state"], LEFT + 370, "the state")
        slide.segments(itertools.pairwise(way[: n + 1]), PURPLE, 4)
        slide.dots(way[n : n + 1], 9, PURPLE)
        return slide, f"{when if n else 'At the start'}, the energy is {rounded(energies[n])}"

    return _film(map(frame, spread(last + 1, MOST_FRAMES)))
