"""A few steps of a few layers. Each cell shows its state and that state's gradient."""

from __future__ import annotations

import math

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.summaries import largest, norm
from minigrad.drawing.analysis.working import rounded, signed
from minigrad.drawing.render.gradients import Arrows
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import Run, text_width
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import (
    AMBER,
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
    PANEL,
    WHITE,
)
from minigrad.engine import Array

from ..network import Network, Tier
from . import band

MOST_STEPS, MOST_ROWS, MOST_STATES = 6, 3, 2
HEAD, RISE, FOOT, BETWEEN = 36, 46, 54, 8  # heights: the losses, an arrow, the inputs, in a tier


def fits(network: Network) -> bool:
    lengths = [{len(flow) for tier in stage for flow in tier} for stage in network.stages]
    forms = {tuple(map(len, stage)) for stage in network.stages}
    aligned = len(forms) == 1 and all(len(found) == 1 for found in lengths)
    simple = all(len(flow.states) <= MOST_STATES for flow in network.rows)
    one_way = len(network.stages) == 1 or not any(flow.backwards for flow in network.rows)
    small = sum(network.lengths) <= MOST_STEPS and sum(forms.pop()) <= MOST_ROWS
    return aligned and simple and one_way and small


class UnrolledSlide:
    def __init__(self, network: Network, title: str) -> None:
        self.network, self.options = network, network.options
        self.signed = all(x[0].size == 1 for flow in network.rows for x in flow.values.values())
        self.slide = Slide(title, self._key())
        self.script = Script(self.options, "The network, unrolled in time")
        self.band = band.band_of(network, self.script)
        sizes = [size for flow in network.rows for size in flow.above]
        sizes += [norm(g) for flow in network.rows for x in flow.carried.values() for g in x]
        self.arrows = Arrows(sizes, widest=12)

        steps, tiers = sum(network.lengths), network.stages[0]
        self.gap = 50 if not self.options.backward else 100 if steps > 5 else 116
        self.pitch = min((RIGHT - LEFT + self.gap) / steps, 380)
        self.left = (LEFT + RIGHT + self.gap - steps * self.pitch) / 2
        bottom = BOTTOM - FOOT - (band.HEIGHT + 6 if self.band else 0)
        rows = sum(map(len, tiers))
        free = bottom - self.slide.top - HEAD - RISE * len(tiers) - BETWEEN * (rows - len(tiers))
        self.height = min(free / rows, 170 if self.signed or self.options.show != "both" else 330)
        self.top = self.slide.top + (free - rows * self.height) / 2
        self.places: dict[Flow, Rect] = {}  # of each layer's first cell
        for i, stage in enumerate(network.stages):
            left, y = self.left + sum(network.lengths[:i]) * self.pitch, self.top + HEAD
            for tier in reversed(stage):
                y += RISE - BETWEEN
                for flow in reversed(tier):
                    self.places[flow] = Rect(left, y + BETWEEN, self.pitch - self.gap, self.height)
                    y += self.height + BETWEEN

    def _key(self) -> list[Run]:
        runs = [Run(f"{self.network.formula()}    ")]
        if self.options.forward:
            runs.append(Run("the state    ", BLUE))
        if self.options.backward:
            runs.append(
                Run("its gradient" + ("" if self.signed else "; on arrows, the norm"), ORANGE)
            )
        return [*runs, Run("    grey: negative", GREY)]

    def place(self, flow: Flow, t: int) -> Rect:
        return self.places[flow]._replace(left=self.places[flow].left + t * self.pitch)

    def draw(self) -> tuple[Slide, Script]:
        network = self.network
        tiers = [tier for stage in network.stages for tier in stage]
        for i, stage in enumerate(network.stages):
            self._inputs(stage[0], network.labels[i])
        for tier in tiers:
            for t in range(len(tier[0])) if len(tier) > 1 else []:
                self.slide.box(self._frame(tier, t).grown(4), FAINT, None, 12)
            for flow in tier:
                for t in _order(flow):
                    self._forward(flow, t, tier)
        self._losses()
        for tier in reversed(tiers) if self.options.backward else []:
            for flow in reversed(tier):
                for t in reversed(_order(flow)):
                    self._backward(flow, t, tier)
        if self.band:
            columns = [self.place(network.last, t).x for t in range(len(network.last))]
            self.band.draw(self.slide, BOTTOM - band.HEIGHT, columns)
        for flow in network.rows:
            for t in range(len(flow)):
                self.slide.target(self.place(flow, t), network.selector(flow, t))
        return self.slide, self.script

    def _frame(self, tier: Tier, t: int) -> Rect:
        """The place of a step's layers that read the same input."""
        first = self.place(tier[-1], t)
        return first._replace(height=self.place(tier[0], t).bottom - first.top)

    def _inputs(self, tier: Tier, labels: list[str]) -> None:
        for t in range(len(tier[0])):
            if labels or tier[0].fed[t]:
                frame = self._frame(tier, t)
                text = labels[t] if labels else self.network.input_symbol(tier[0], t)
                self.slide.arrow([(frame.x, frame.bottom + 26), (frame.x, frame.bottom)])
                self.slide.text(frame.x, frame.bottom + 40, text, 24, room=self.pitch - 10)

    def _halves(self, flow: Flow, t: int) -> tuple[Rect, Rect]:
        """The room for the state, and for its gradient. Either takes it all if it is alone."""
        place = self.place(flow, t)
        room = Rect(place.left + 5, place.top + 30, place.width - 10, place.height - 36)
        if self.options.show != "both":
            return room, room
        if room.height >= 130 and room.width >= 150:
            half = room._replace(width=room.width / 2 - 3)
            return half, half._replace(left=half.right + 6)
        half = room._replace(height=room.height / 2 - 2)
        return half, half._replace(top=half.bottom + 4)

    def _array(self, array: Array, everywhere: Array, room: Rect, colour: str) -> None:
        """One step's array, on the scale of all the steps. A vector lies along the longer side."""
        if np.squeeze(array).ndim == 1 and room.height > room.width:
            array = array.reshape(-1, 1)
        draw_array(self.slide, array, room.grown(-2), colour, cell=40, top=largest(everywhere))

    def _forward(self, flow: Flow, t: int, tier: Tier) -> None:
        slide, place, name = self.slide, self.place(flow, t), next(iter(flow.states))
        symbol, skipped = self.network.symbol(name, flow, t), bool(flow.padded[t] == 1)
        slide.box(place, WHITE if skipped else PANEL, INK, 10, dashed=skipped)
        for half, fill in zip(self._halves(flow, t), (PALE_BLUE, PALE_ORANGE), strict=True):
            if self.options.forward if fill == PALE_BLUE else self.options.backward:
                slide.box(half.grown(1), fill)
        way = "" if len({x.backwards for x in tier}) == 1 else "← " if flow.backwards else "→ "
        choices = [f"{way}{label}: {symbol}" for label in (flow.name, flow.kind or flow.name)]
        fitting = (x for x in choices if text_width(x, 20) <= place.width - 6)
        heading = "padding" if skipped else next(fitting, way + symbol)
        slide.text(place.x, place.top + 16, heading, 20, room=place.width - 6)
        caption = f"{flow.name}, step {flow.step_number(t)}: {symbol}"
        moment = self.script.tell("forward", caption, self.network.selector(flow, t))
        if self.options.forward:
            with slide.since(moment), slide.marking(tip=f"{flow.name}: {symbol}"):
                self._array(flow.values[name][t], flow.values[name], self._halves(flow, t)[0], BLUE)
        if self._goes_on(flow, t):
            slide.arrow(
                self._across(flow, t, place.bottom - 10 if self.options.backward else place.y)
            )
        if flow is tier[-1] and any(x.read[t] for x in tier) and self._has_above(flow):
            slide.arrow([(place.left + 14, place.top), (place.left + 14, place.top - RISE)])

    def _has_above(self, flow: Flow) -> bool:
        """Whether a layer, or a loss, is drawn over this one. An encoder has none."""
        own = self.places[flow]
        over = any(x.left == own.left and x.top < own.top for x in self.places.values())
        return over or own.left == self.places[self.network.last].left

    def _goes_on(self, flow: Flow, t: int) -> bool:
        return t != _order(flow)[-1] or bool(flow.handed)

    def _across(self, flow: Flow, t: int, y: float) -> list[tuple[float, float]]:
        place = self.place(flow, t)
        if flow.backwards:
            return [(place.left, y), (place.left - self.gap, y)]
        return [(place.right, y), (place.right + self.gap, y)]

    def _losses(self) -> None:
        slide, flow, values = self.slide, self.network.last, self.network.losses.values
        moment = self.script.tell("forward", self.network.formula())
        if not values:
            first, last = self.place(flow, 0), self.place(flow, len(flow) - 1)
            slide.box(Rect(first.left, self.top, last.right - first.left, HEAD), PANEL, INK, 10)
            slide.text((first.left + last.right) / 2, self.top + HEAD / 2, "the loss")
        for t in [t for t in range(len(flow)) if t in values or (values and flow.read[t])]:
            box = Rect.around(
                self.place(flow, t).x, self.top + HEAD / 2, self.pitch - self.gap, HEAD
            )
            box = box._replace(left=box.left - 8, width=box.width + 16)
            slide.box(box, PANEL, INK, 10, dashed=t not in values)
            texts = [self.network.symbol("L", flow, t) if t in values else "no loss"]
            if t in values and self.options.forward:
                texts = [f"{texts[0]} = {rounded(values[t])}", rounded(values[t])]
            with slide.since(moment):
                text = next((x for x in texts if text_width(x, 20) < box.width - 4), texts[-1])
                slide.text(box.x, box.y, text, 22, INK if t in values else GREY, room=box.width - 4)

    def _number(self, gradient: Array, start: str = "", room: float = math.inf) -> str:
        texts = [
            signed(gradient.item(), n) if self.signed else rounded(norm(gradient), n)
            for n in (2, 1)
        ]
        tries = [start + text for text in texts] + texts
        return next((text for text in tries if text_width(text, 20) <= room), texts[-1])

    def _backward(self, flow: Flow, t: int, tier: Tier) -> None:
        slide, place, main = self.slide, self.place(flow, t), next(iter(flow.states))
        verb = "=" if self.signed else "has norm"
        sizes = (
            f"∂L/∂{self.network.symbol(name, flow, t)} {verb} {self._number(gradients[t])}"
            for name, gradients in flow.states.items()
        )
        caption = f"{flow.name}, step {flow.step_number(t)}: {', and '.join(sizes)}"
        moment = self.script.tell("backward", caption, self.network.selector(flow, t))
        with slide.since(moment), slide.marking(tip=caption):
            self._array(flow.states[main][t], flow.states[main], self._halves(flow, t)[1], AMBER)
            if flow is tier[-1] and any(x.read[t] for x in tier) and self._has_above(flow):
                size, x = math.hypot(*(other.above[t] for other in tier)), place.left + 40
                self.arrows.draw(slide, [(x, place.top - RISE), (x, place.top)], size)
                text = (
                    rounded(size)
                    if len(tier) > 1 or not self.signed
                    else self._number(flow.from_above[main][t])
                )
                slide.text(
                    x + 16, place.top - RISE / 2, text, 20, ORANGE, "left", room=self.pitch - 56
                )
            if self._goes_on(flow, t):
                self._carried(flow, t)
        if self.band:
            self.band.tell_part(t)

    def _carried(self, flow: Flow, t: int) -> None:
        place, lane = self.place(flow, t), min((self.height - 18) / len(flow.states), 64)
        for i, name in enumerate(flow.states):
            y = place.bottom - 28 - i * lane
            way = self._across(flow, t, y)[::-1]
            middle = (way[0][0] + way[1][0]) / 2
            gradient = flow.handed.get(name) if t == _order(flow)[-1] else flow.carried[name][t]
            if flow.cuts[t]:
                self.slide.text(middle, y - 8, "cut", 20, bold=True)
            elif gradient is not None:
                self.arrows.draw(self.slide, way, norm(gradient))
                start = f"{self.network.symbol(name, flow)}: " if len(flow.states) > 1 else ""
                text = self._number(gradient, start, self.gap - 4)
                self.slide.text(middle, y - 21, text, 20, ORANGE, room=self.gap)


def _order(flow: Flow) -> range:
    return range(len(flow))[:: -1 if flow.backwards else 1]
