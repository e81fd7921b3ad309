"""A few steps of a tiny layer: its states, outputs and targets, and the gradients that meet."""

from __future__ import annotations

import numpy as np

from minigrad.drawing.analysis.meetings import ABOVE, NEXT, WITHIN, Meeting
from minigrad.drawing.analysis.readouts import readouts
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.working import added
from minigrad.drawing.render import style
from minigrad.drawing.render.gradients import Arrows
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import Run, text_width, width_of
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import BLUE, GREY, INK, ORANGE, PURPLE, WHITE
from minigrad.engine import Array

from ..network import Network
from . import band
from .columns import Columns, bracketed, in_a_line
from .equations import equations, factors, worked_state

MOST_STEPS, MOST_NUMBERS = 4, 3  # in the sequence, and in a column of numbers
START, GAP = 124, 116  # widths: the first state's box, and the space between two cells


def fits(network: Network) -> bool:
    flow = network.last
    lines = sum(1 + values[0].size for values in flow.values.values())  # a name, and its numbers
    alone = len(network.rows) == 1 and not flow.backwards
    return alone and len(flow) <= MOST_STEPS and lines <= 1 + MOST_NUMBERS


class WorkedSlide:
    def __init__(self, network: Network, title: str) -> None:
        self.network, self.flow, self.options = network, network.last, network.options
        flow, self.main = self.flow, next(iter(self.flow.states))
        self.names = list(reversed(flow.states))  # from the top down, so h is under c
        self.steps, self.readouts = range(len(flow)), readouts(network.losses)
        self.cells = [network.cell(flow, t) for t in self.steps]
        self.factors = factors(network)
        self.slide = Slide(title, equations(network, self.readouts))
        self.script = Script(self.options, "The same cell, with the same weights, at every step")
        self.band = band.band_of(network, self.script)
        sent = (g for parts in (flow.from_above, flow.carried) for x in parts.values() for g in x)
        self.arrows = Arrows(map(norm, sent), widest=22)
        self._measure()

    def _measure(self) -> None:
        """Set the columns, and the heights from the top down."""
        count = len(self.steps)
        self.pitch = min((RIGHT - LEFT - START + 30) / count, 420)
        width, used = self.pitch - GAP, count * self.pitch - GAP + START + 64
        first = (LEFT + RIGHT - 22 - used) / 2 + START + 64 + width / 2
        self.xs = [first + t * self.pitch for t in self.steps]

        sizes = [max(x.output.size, x.target.size) for x in self.readouts.values()]
        outputs = max((size for size in sizes if size <= MOST_NUMBERS), default=1)
        rows = [self.flow.values[name][0].size for name in self.names]
        self.columns = Columns(self.slide, roomy=sum(rows) == outputs == 1)
        line, extra = self.columns.line, 10 if self.columns.font > 20 else 0
        self.blocks = [30 + extra + line * n if self.options.backward else 0 for n in rows]
        self.value_blocks = [8 + line * n for n in rows]
        head, body = 36 + line * outputs, sum(self.blocks) + sum(self.value_blocks)
        bottom = BOTTOM - (band.HEIGHT + 8 if self.band else 0)
        spare = bottom - self.slide.top - head - body - 66
        rise = min(spare, 130)
        top = self.slide.top + (spare - rise) / 2
        self.head = Rect(0, top, min(self.pitch - 12, max(width + 80, 262)), head)
        self.body = Rect(0, top + head + rise, width, body)

    def draw(self) -> tuple[Slide, Script]:
        self._start()
        for t in self.steps:
            self._forward(t)
        if self.options.backward:
            for t in reversed(self.steps):
                self._backward(t)
        if self.band:
            self.band.draw(self.slide, BOTTOM - band.HEIGHT, self.xs)
        for t in self.steps:
            self.slide.target(self._at(self.body, t), self.network.selector(self.flow, t))
        return self.slide, self.script

    def _tell(self, phase: str, caption: str, t: int) -> int:
        return self.script.tell(phase, caption, self.network.selector(self.flow, t))

    def _symbol(self, name: str, t: int) -> str:
        return self.network.symbol(name, self.flow, t)

    def _at(self, place: Rect, t: int) -> Rect:
        return place._replace(left=self.xs[t] - place.width / 2)

    def _equation(self, place: Rect, symbol: str, values: Array | None, moment: int = 0) -> None:
        self.columns.equation(place, symbol, values if self.options.forward else None, moment)

    def _value_places(self, body: Rect) -> dict[str, Rect]:
        tops = body.top + sum(self.blocks) + np.cumsum([0, *self.value_blocks])
        blocks = zip(self.names, tops, self.value_blocks, strict=False)
        return {name: Rect(body.left, top, body.width, height) for name, top, height in blocks}

    # Forward

    def _start(self) -> None:
        cell, first = self.cells[0], self._at(self.body, 0)
        whole = cell is not None and cell.examples == 1
        old = {x.name: x.value for x in cell.parts if x.kind == "state"} if cell and whole else {}
        box = first._replace(left=first.left - START - 64, width=START)
        for name, place in self._value_places(box).items():
            zero = np.zeros(1) if name in self.flow.starts_at_zero else None
            values = old.get(self.network.symbol(name, self.flow), zero)
            self.slide.box(place.grown(-1.5), style.PALE_BLUE, INK, 10)
            self._equation(place, self._symbol(name, -1), values)

    def _forward(self, t: int) -> None:
        slide, flow, body = self.slide, self.flow, self._at(self.body, t)
        states = (f"{self._symbol(x, t)} = {in_a_line(flow.values[x][t])}" for x in self.names)
        caption = worked_state(self.cells[t]) or ", ".join(states)
        moment = self._tell("forward", f"Step {flow.step_number(t)}: {caption}", t)
        slide.box(body, style.PALE_BLUE, None, 14)
        if height := sum(self.blocks):
            slide.box(body._replace(height=height), style.PALE_ORANGE, None, 14)
            slide.box(body._replace(top=body.top + 14, height=height - 14), style.PALE_ORANGE)
        slide.box(body, None, INK, 14, dashed=bool(flow.padded[t] == 1))
        gap = GAP if t else 64
        for name, place in self._value_places(body).items():
            self._equation(place, self._symbol(name, t), flow.values[name][t], moment)
            slide.arrow([(place.left - gap, place.y), (place.left, place.y)])
        self._factor(body.left - gap / 2, place.y + 22, self.factors[0], 64)
        self._input(t, body)
        if flow.read[t]:
            self._head(t, body)

    def _factor(self, x: float, y: float, name: str | None, room: float) -> None:
        if name and text_width(f"× {name}", 22, True) <= room:
            self.slide.text(x, y, f"× {name}", 22, PURPLE, bold=True)

    def _input(self, t: int, body: Rect) -> None:
        slide, cell, labels = self.slide, self.cells[t], self.network.labels[0]
        inputs = [x.value for x in cell.parts if x.kind == "input"] if cell else []
        if not (inputs or labels or self.flow.fed[t]):
            return
        values = inputs[0] if cell and cell.examples == len(inputs) == 1 else None
        slide.arrow([(body.x, body.bottom + 28), (body.x, body.bottom)])
        place = Rect.around(body.x, body.bottom + 47, self.pitch - 20, 30)
        symbol = self.network.input_symbol(self.flow, t)
        if labels:
            text = [Run(f"{symbol} = "), Run(labels[t], BLUE, True)]
            slide.text(place.x, place.y, text, 26, room=place.width)
        elif values is not None and values.size > 1 and self.options.forward:
            room = Rect(place.left + 80, place.top, place.width - 80, place.height)
            left = draw_array(slide, values, room).place.left
            slide.text(left - 6, place.y, f"{symbol} =", 20, align="right", room=76)
        else:
            self._equation(place, symbol, values)

    def _head(self, t: int, body: Rect) -> None:
        slide, head, losses = self.slide, self._at(self.head, t), self.network.losses.values
        slide.arrow([(body.left + 22, body.top), (body.left + 22, head.bottom)])
        self._factor(body.left - 10, head.bottom + 34, self.factors[1], 56)
        is_idle = bool(losses) and t not in losses
        slide.box(head, WHITE if is_idle else style.PANEL, INK, 14, dashed=is_idle)
        if t not in losses or not self.options.forward:
            text = self._symbol("L", t) if t in losses else "no loss" if losses else "to the loss"
            slide.text(head.x, head.y, text, 26, GREY if is_idle else INK, room=head.width - 8)
            return
        columns = [("loss", np.array(losses[t]), INK)]
        if readout := self.readouts.get(t):
            columns[:0] = [
                ("ŷ", readout.output, BLUE),
                ("target y" if head.width > 270 else "y", readout.target, INK),
            ]
        caption = ", ".join(f"{name} = {in_a_line(values)}" for name, values, _ in columns)
        moment = self._tell("forward", f"Step {self.flow.step_number(t)}: {caption}", t)
        self.columns.table(head, columns, moment)

    # Backward

    def _meeting(self, name: str, t: int) -> Meeting:
        """With as many digits as there is room for between the cells."""
        for digits, spare in ((2, 1), (2, 0), (1, 0)):
            meeting = Meeting.at(self.flow, name, t, digits, spare)
            if all(text_width(x, 20) <= GAP - 8 for line in meeting.sums for x in line.operands):
                break
        return meeting

    def _backward(self, t: int) -> None:
        body = self._at(self.body, t)
        tops = dict(zip(self.names, body.top + np.cumsum([0, *self.blocks]), strict=False))
        for name in self.flow.states:
            meeting, symbol = self._meeting(name, t), self._symbol(name, t)
            for origin in (x for x in (NEXT, ABOVE) if x in meeting.origins):
                numbers = meeting.numbers(origin)
                caption = f"{symbol} gets {bracketed(numbers)} from {origin}"
                with self.slide.since(self._tell("backward", caption, t)):
                    if origin == NEXT:
                        self._from_next(name, t, tops[name], numbers)
                    elif name == self.main:
                        self._from_above(t, numbers)
            self._sum(meeting, f"∂L/∂{symbol}", body._replace(top=tops[name]), t)
        if self.flow.cuts[t]:
            self.slide.text(body.right + GAP / 2, body.top + 40, "cut", 22, bold=True)
        if self.band:
            self.band.tell_part(t)

    def _sum(self, meeting: Meeting, derivative: str, place: Rect, t: int) -> None:
        slide, columns, room, top = self.slide, self.columns, place.width - 8, place.top + 30
        meets, heading = len(meeting.origins) > 1, derivative
        if WITHIN in meeting.origins and ABOVE not in meeting.origins:
            via = f"via {self.network.symbol(self.main, self.flow)}"
            heading = f"{derivative}: {via} + next" if meets else f"{derivative}: {via}"
        heading = heading if text_width(heading, 20) <= room else derivative
        slide.text(place.x, place.top + 18, heading, min(columns.font, 22), ORANGE, room=room)

        starts = [f"{added(x.operands)} {x.equals} " if meets else "" for x in meeting.sums]
        results = [Run(x.result, ORANGE, True) for x in meeting.sums]
        lines = [[Run(start, ORANGE), x] for start, x in zip(starts, results, strict=True)]
        caption = f"{derivative} = {bracketed([a.text + b.text for a, b in lines])}"
        caption = f"From {' and '.join(meeting.origins)}: {caption}" if meets else caption
        with slide.since(self._tell("backward", caption, t)):
            if all(width_of(line, 20) <= room for line in lines):
                columns.stack(place.x, top + (4 if columns.font > 20 else 0), lines, room, ORANGE)
            elif columns.font > 20 and text_width(terms := starts[0][:-3], 20) <= room:
                slide.text(place.x, top + 14, terms, 20, ORANGE)
                slide.text(place.x, top + 38, [starts[0][-2:], results[0]], 20, ORANGE, room=room)
            else:  # the arrows have the terms
                columns.stack(place.x, top, results, room, ORANGE)

    def _from_above(self, t: int, numbers: list[str]) -> None:
        body, top = self._at(self.body, t), self.head.bottom
        x, size = body.left + 58, norm(self.flow.from_above[self.main][t])
        self.arrows.draw(self.slide, [(x, top), (x, body.top)], size)
        height, room = len(numbers) * self.columns.line, min(body.right - x - 8, 130)
        words = ["from this", "step's loss"]
        if body.top - top < height + 56 or room < text_width(words[1], 20) + 8:
            words = []
        first, middle = (top + body.top - height - 24 * len(words)) / 2, x + 18 + room / 2
        if not words:  # keep clear of the words over the arrow from the next step
            first, room = min(first, max(top, body.top - 50 - height)), max(room, GAP - 8)
        self.columns.stack(middle, first, numbers, room, ORANGE)
        for i, text in enumerate(words):
            self.slide.text(middle, first + height + 10 + 23 * i, text, 20, ORANGE)

    def _from_next(self, name: str, t: int, top: float, numbers: list[str]) -> None:
        left, y = self._at(self.body, t).right, top + len(numbers) * self.columns.line + 18
        self.arrows.draw(self.slide, [(left + GAP, y), (left, y)], norm(self.flow.carried[name][t]))
        self.columns.stack(left + GAP / 2, top, numbers, GAP - 8, ORANGE)
        if name == self.names[0] and len(self.steps) < MOST_STEPS:
            self.slide.text(left + GAP / 2 + 6, top - 35, "from the", 20, ORANGE)
            self.slide.text(left + GAP / 2 + 6, top - 12, "next step", 20, ORANGE)
