"""A few steps of a tiny layer: its states, outputs and targets, and the gradients that meet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.readouts import readouts
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.working import Working, added, rounded, signed, working
from minigrad.drawing.render import style
from minigrad.drawing.render.gradients import Arrows
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import Line, Run, runs_of, text_width, width_of
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import BLUE, FAINT, GREY, INK, ORANGE, PURPLE, WHITE
from minigrad.engine import Array

from ..network import Network
from . import band
from .band import Band
from .equations import equations, factors, worked_state

MOST_STEPS, MOST_NUMBERS = 4, 3  # in the sequence, and in all the states of one step
START = 120  # the width of the first state's box
ABOVE, WITHIN, NEXT = "this step's loss", "this step's other state", "the next step"


def fits(network: Network) -> bool:
    flow = network.last
    sizes = [values[0].size for values in flow.values.values()]
    alone = len(network.rows) == 1 and not flow.backwards
    return alone and len(flow) <= MOST_STEPS and 0 < sum(sizes) + len(sizes) <= MOST_NUMBERS + 1


class Meeting(NamedTuple):
    """The gradients that meet at a state: where each is from, and their sum for each element."""

    origins: list[str]
    sums: list[Working]

    def numbers(self, origin: str) -> list[str]:
        return [line.operands[self.origins.index(origin)] for line in self.sums]

    def lines(self) -> list[Line]:
        starts = [f"{added(x.operands)} {x.equals} " * (len(self.origins) > 1) for x in self.sums]
        return [[x, Run(y.result, ORANGE, True)] for x, y in zip(starts, self.sums, strict=True)]


class WorkedSlide:
    def __init__(self, network: Network, title: str) -> None:
        self.network, self.flow, self.options = network, network.last, network.options
        flow, self.main = self.flow, next(iter(self.flow.states))
        self.names = list(reversed(flow.states))  # from the top down, so h is under c
        self.steps, self.readouts = range(len(flow)), readouts(network.losses)
        self.cells = [network.cell(flow, t) for t in self.steps]
        self.meetings = {(name, t): self._meeting(name, t) for name in self.names for t in self.steps}
        self.slide = Slide(title, equations(network, self.readouts))
        self.factors = factors(network)
        self.script = Script(self.options, "The same cell, with the same weights, at every step")
        weight = network.recurrent_weight(flow) if self.options.backward else None
        self.band = Band(network, flow, weight, self.script) if weight else None
        sent = (g for parts in (flow.from_above, flow.carried) for x in parts.values() for g in x)
        self.arrows = Arrows(map(norm, sent), widest=22)
        self._measure()

    def _meeting(self, name: str, t: int) -> Meeting:
        flow, total = self.flow, self.flow.states[name][t].ravel()
        above, carried = flow.from_above[name][t].ravel(), flow.carried[name][t].ravel()
        parts = {ABOVE: above} if name == self.main and flow.read[t] or above.any() else {}
        if not np.allclose(above + carried, total, rtol=1e-4, atol=0, equal_nan=True) and len(self.names) > 1:
            parts[WITHIN] = total - above - carried
        if t < len(flow) - 1 and not flow.cuts[t]:
            parts[NEXT] = carried
        sums = [
            working(sum, [x[i] for x in parts.values()], total[i], spare=1, write=signed)
            for i in range(total.size)
        ]
        return Meeting(list(parts), sums)

    def _measure(self) -> None:
        """Set the columns, and the heights from the top down."""
        self.size = self.flow.values[self.main][0].size
        self.pitch = min((RIGHT - LEFT - START + 20) / len(self.steps), 400)
        self.width = self.pitch - 112
        self.xs = [RIGHT - (len(self.steps) - t) * self.pitch + self.pitch - self.width / 2 - 24 for t in self.steps]
        self.xs = [x - (self.xs[0] - self.width / 2 - LEFT - START - 64) / 2 for x in self.xs]
        outputs = max((max(x.output.size, x.target.size) for x in self.readouts.values()), default=1)
        self.outputs = outputs if outputs <= MOST_NUMBERS else 1
        roomy = self.size == len(self.names) == self.outputs == 1
        self.font, self.line = (30, 42) if roomy else (20, 25)
        rows = [self.flow.values[name][0].size for name in self.names]
        head = 36 + self.line * self.outputs
        self.blocks = [(30 + self.line * n) * self.options.backward for n in rows]
        self.value_blocks = [8 + self.line * n for n in rows]
        body = sum(self.blocks) + sum(self.value_blocks)
        bottom = BOTTOM - (band.HEIGHT + 8 if self.band else 0)
        spare = bottom - self.slide.top - head - body - 66
        rise = min(spare, 130)
        top = self.slide.top + (spare - rise) / 2
        self.head = Rect(0, top, min(self.pitch - 16, 310), head)
        self.body = Rect(0, top + head + rise, self.width, body)

    def draw(self) -> tuple[Slide, Script]:
        self._start()
        for t in self.steps:
            self._forward(t)
        for t in reversed(self.steps) if self.options.backward else []:
            self._backward(t)
        if self.band:
            self.band.draw(self.slide, BOTTOM - band.HEIGHT, self.xs)
        return self.slide, self.script

    def _symbol(self, name: str, t: int) -> str:
        return self.network.symbol(name, self.flow, t)

    def _at(self, place: Rect, t: int) -> Rect:
        return place._replace(left=self.xs[t] - place.width / 2)

    def _stack(self, x: float, top: float, lines: Sequence[Line], room: float, ink: str, bold: bool = True) -> None:
        for i, line in enumerate(lines):
            y = top + (i + 0.5) * self.line
            self.slide.text(x, y, line, self.font, ink, bold=bold, room=room)

    def _equals(self, place: Rect, symbol: str, values: Array | None, moment: int = 0) -> None:
        """Such as "h₁ = +4", with the numbers of a vector in a column."""
        if values is None or not self.options.forward:
            self.slide.text(place.x, place.y, symbol, self.font, room=place.width - 6)
            return
        texts, start = [signed(x) for x in values.flat], f"{symbol} ="
        widest = max(text_width(text, 1, True) for text in texts)
        size = max(min(int((place.width - 16) / (text_width(start, 1) + widest)), self.font), 20)
        start = start if (text_width(start, 1) + widest) * size < place.width - 10 else symbol
        left = place.x - ((text_width(start, 1) + widest) * size + 6) / 2
        left = self.slide.text(left, place.y, start, size, align="left", room=place.width / 2 + 20).right + 6
        with self.slide.since(moment):
            for i, text in enumerate(texts):
                y = place.y + (i - (len(texts) - 1) / 2) * self.line
                self.slide.text(left, y, text, size, BLUE, "left", True, place.right - left + 4)

    def _value_places(self, body: Rect) -> dict[str, Rect]:
        tops = body.top + sum(self.blocks) + np.cumsum([0, *self.value_blocks])
        blocks = zip(self.names, tops, self.value_blocks, strict=False)
        return {name: Rect(body.left, top, body.width, height) for name, top, height in blocks}

    def _start(self) -> None:
        cell, first = self.cells[0], self._at(self.body, 0)
        old = {x.name: x.value for x in cell.parts if x.kind == "state"} if cell else {}
        left = max(first.left - START - 90, LEFT)
        for name, place in self._value_places(first._replace(left=left, width=START)).items():
            values = old.get(self.network.symbol(name, self.flow))
            if cell is None or cell.examples > 1:
                values = np.zeros(1) if name in self.flow.starts_at_zero else None
            self.slide.box(place, style.PALE_BLUE, INK, 10)
            self._equals(place, self._symbol(name, -1), values)

    def _forward(self, t: int) -> None:
        slide, flow, body = self.slide, self.flow, self._at(self.body, t)
        states = (f"{self._symbol(x, t)} = {_written(flow.values[x][t])}" for x in self.names)
        caption = worked_state(self.cells[t]) or ", ".join(states)
        moment = self.script.tell("forward", f"Step {flow.step_number(t)}: {caption}")
        slide.box(body, style.PALE_BLUE, None, 14)
        if self.options.backward:
            slide.box(body._replace(height=sum(self.blocks)), style.PALE_ORANGE, None, 14)
            slide.box(Rect(body.left, body.top + 14, body.width, sum(self.blocks) - 14), style.PALE_ORANGE)
        slide.box(body, None, INK, 14, dashed=bool(flow.padded[t] == 1))
        start = self.xs[t - 1] + self.width / 2 if t else max(body.left - 90, LEFT + START)
        for name, place in self._value_places(body).items():
            self._equals(place, self._symbol(name, t), flow.values[name][t], moment)
            slide.arrow([(start, place.y), (place.left, place.y)])
        self._factor((start + body.left) / 2, place.y + 22, self.factors[0], body.left - start)
        self._input(t, body)
        if flow.read[t]:
            self._head(t, body)

    def _factor(self, x: float, y: float, name: str | None, room: float) -> None:
        if name and text_width(f"× {name}", 22, True) <= room - 4:
            self.slide.text(x, y, f"× {name}", 22, PURPLE, bold=True)

    def _input(self, t: int, body: Rect) -> None:
        cell, labels = self.cells[t], self.network.labels[0]
        inputs = [x.value for x in cell.parts if x.kind == "input"] if cell and cell.examples == 1 else []
        if not (inputs or labels or self.flow.fed[t]):
            return
        self.slide.arrow([(body.x, body.bottom + 28), (body.x, body.bottom)])
        place, symbol = Rect.around(body.x, body.bottom + 47, self.pitch - 20, 30), self.network.input_symbol(self.flow, t)
        if labels:
            self.slide.text(place.x, place.y, [f"{symbol} = ", Run(labels[t], BLUE, True)], 26, room=place.width)
        elif len(inputs) == 1 and inputs[0].size > 1 and self.options.forward:
            grid = draw_array(self.slide, inputs[0], Rect.around(place.x + 30, place.y, place.width - 70, 30))
            self.slide.text(grid.place.left - 6, place.y, f"{symbol} =", 20, align="right", room=70)
        else:
            self._equals(place, symbol, inputs[0] if len(inputs) == 1 else None)

    def _head(self, t: int, body: Rect) -> None:
        slide, head, losses = self.slide, self._at(self.head, t), self.network.losses.values
        x = body.left + 22
        slide.arrow([(x, body.top), (x, head.bottom)])
        self._factor(x - 30, (head.bottom + body.top) / 2 - 22, self.factors[1], 56)
        slide.box(head, style.PANEL if t in losses else WHITE, INK, 14, dashed=t not in losses and bool(losses))
        if t not in losses or not self.options.forward:
            text = self._symbol("L", t) if t in losses else "no loss" if losses else "to the loss"
            slide.text(head.x, head.y, text, 26, INK if t in losses else GREY, room=head.width - 8)
            return
        columns = [("loss", np.array(losses[t]), INK)]
        if readout := self.readouts.get(t):
            columns[:0] = [("ŷ", readout.output, BLUE), ("target y", readout.target, INK)]
        caption = ", ".join(f"{name} = {_written(values)}" for name, values, _ in columns)
        moment = self.script.tell("forward", f"The loss of step {self.flow.step_number(t)}: {caption}")
        width = head.width / len(columns)
        for i, (name, values, ink) in enumerate(columns):
            x, top = head.left + (i + 0.5) * width, head.top + 32
            slide.text(x, head.top + 18, name, 20, GREY, room=width - 2)
            if i:
                slide.line([(x - width / 2, head.top + 12), (x - width / 2, head.bottom - 12)], FAINT)
            with slide.since(moment):
                if values.size > self.outputs:
                    draw_array(slide, values, Rect(x - width / 2 + 6, top, width - 12, self.line - 2))
                else:
                    texts: list[Line] = [rounded(v) if name == "loss" else signed(v) for v in values.flat]
                    self._stack(x, top, texts, width - 6, ink)

    def _backward(self, t: int) -> None:
        slide, body, tell = self.slide, self._at(self.body, t), self.script.tell
        tops = dict(zip(self.names, body.top + np.cumsum([0, *self.blocks]), strict=False))
        for name in self.flow.states:
            meeting, top = self.meetings[name, t], tops[name]
            derivative = f"∂L/∂{self._symbol(name, t)}"
            for origin in [x for x in (NEXT, ABOVE) if x in meeting.origins]:
                numbers = _bracketed(meeting.numbers(origin))
                with slide.since(tell("backward", f"{self._symbol(name, t)} gets {numbers} from {origin}")):
                    if origin == NEXT:
                        self._from_next(name, t, top, meeting.numbers(origin))
                    elif name == self.main:
                        self._from_above(t, meeting.numbers(origin))
            heading = f"{derivative} (via {self.network.symbol(self.main, self.flow)})" if meeting.origins[:1] == [WITHIN] else derivative
            heading = heading.replace(")", " + next)") if meeting.origins == [WITHIN, NEXT] else heading
            slide.text(body.x, top + 19, heading, 22 if self.font > 20 else 20, ORANGE, room=body.width - 8)
            lines = meeting.lines()
            sums = _bracketed(["".join(run.text for run in runs_of(line)) for line in lines])
            meets = f"From {' and from '.join(meeting.origins)}: " * (len(meeting.origins) > 1)
            with slide.since(tell("backward", f"{meets}{derivative} = {sums}")):
                if any(width_of(line, 20) > body.width - 8 for line in lines):  # the arrows have the rest
                    lines = [Run(x.result, ORANGE, True) for x in meeting.sums]
                self._stack(body.x, top + 30, lines, body.width - 8, ORANGE, bold=False)
        if self.flow.cuts[t]:
            slide.text(body.right + 56, body.top + 40, "cut", 22, bold=True)
        if self.band:
            self.band.tell_part(t)

    def _from_above(self, t: int, numbers: list[str]) -> None:
        body, top = self._at(self.body, t), self.head.bottom
        x, size = body.left + 62, norm(self.flow.from_above[self.main][t])
        self.arrows.draw(self.slide, [(x, top), (x, body.top)], size)
        room, explained = body.right - x - 16, body.top - top >= len(numbers) * self.line + 56
        explained = explained and room >= text_width("step's loss", 20)
        first = (top + body.top - len(numbers) * self.line - 48 * explained) / 2
        middle = x + 20 + min(room, 120) / 2
        self._stack(middle, first, numbers, min(room, 120), ORANGE)
        for i, text in enumerate(["from this", "step's loss"] * explained):
            self.slide.text(middle, first + len(numbers) * self.line + 10 + 23 * i, text, 20, ORANGE)

    def _from_next(self, name: str, t: int, top: float, numbers: list[str]) -> None:
        left, right = self.xs[t] + self.width / 2, self.xs[t + 1] - self.width / 2
        y = top + len(numbers) * self.line + 16
        self.arrows.draw(self.slide, [(right, y), (left, y)], norm(self.flow.carried[name][t]))
        self._stack((left + right) / 2 + 4, top - 2, numbers, right - left - 8, ORANGE)
        for i, text in enumerate(["from the", "next step"] * (name == self.names[0])):
            self.slide.text((left + right) / 2 + 4, top - 36 + 23 * i, text, 20, ORANGE)


def _bracketed(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def _written(values: Array) -> str:
    return _bracketed([rounded(x) for x in values.flat[:4]] + ["…"] * (values.size > 4))
