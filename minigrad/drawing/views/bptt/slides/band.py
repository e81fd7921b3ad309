"""The band in which the steps' parts add up to the gradient of a weight that they share."""

from __future__ import annotations

import itertools
import math

import numpy as np

from minigrad.drawing.analysis.readouts import SharedWeight
from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.working import added, factor, signed, working
from minigrad.drawing.render.grids import ROW, draw_array, fit_array
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import ORANGE, PALE_LILAC, PURPLE, WHITE
from minigrad.engine import Array

from ..network import Network

HEIGHT, GRID = 120, 80  # of the band, and of an array in it


def band_of(network: Network, script: Script) -> Band | None:
    """The band of a network of one layer, if it has weights and its gradients are shown."""
    if len(network.rows) > 1 or not network.options.backward:
        return None
    weight = network.recurrent_weight(network.last)
    return Band(network, weight, script) if weight else None


def _upright(values: Array) -> Array:
    """A short row as a column, which has room for its numbers."""
    return values.reshape(-1, 1) if values.size * ROW <= GRID else values


class Band:
    """Call `tell_part` for each step on the way back, and then `draw`."""

    def __init__(self, network: Network, weight: SharedWeight, script: Script) -> None:
        self.network, self.flow, self.weight, self.script = network, network.last, weight, script
        self.name, self.total = f"∂L/∂{weight.name}", np.sum(weight.parts, axis=0)
        self.top = largest(np.array([self.total, *weight.parts]))
        self.when: dict[int, int] = {}
        self.sum = None
        if self.total.size == 1:
            self.sum = working(sum, [g.item() for g in weight.parts], spare=1, write=signed)

    def _product(self, t: int) -> list[str]:
        """A part that is a product of a few numbers: in symbols, in numbers, and its result."""
        flow, (state, gradients) = self.flow, next(iter(self.flow.states.items()))
        if t not in self.weight.factors or len(flow.states) > 1 or gradients[t].size > 1:
            return []
        (upstream, old), arrived = self.weight.factors[t], gradients[t].item()
        now, before = (
            self.network.symbol(state, flow, k) for k in (t, t + (1 if flow.backwards else -1))
        )
        terms = {f"∂L/∂{now}": arrived, "slope": upstream / (arrived or 1), before: old}
        if upstream == arrived:
            del terms["slope"]
        part = self.weight.parts[t].item()
        (first, *rest), equals, answer = working(math.prod, list(terms.values()), part)
        return [" × ".join(terms), " × ".join([first, *map(factor, rest)]), f"{equals} {answer}"]

    def tell_part(self, t: int) -> None:
        caption = f"Step {self.flow.step_number(t)} adds its part to {self.name}"
        if product := self._product(t):
            caption += ": {} = {} {}".format(*product)
        self.when[t] = self.script.tell("backward", caption, self.network.selector(self.flow, t))

    def draw(self, slide: Slide, top: float, columns: list[float]) -> None:
        """`columns` has the middle of each step."""
        caption = f"The steps share {self.weight.name}, so their parts add up"
        if self.sum:
            caption += f": {added(self.sum.operands)} {self.sum.equals} {self.sum.result}"
        done = self.script.tell("backward", caption)
        grid = fit_array(_upright(self.total), Rect(0, 0, 244, GRID), cell=40)
        width = min(max(text_width(self.name, 20, True), grid.place.width, 134) + 16, 260)
        head, y = Rect(LEFT, top, width, HEIGHT), top + (92 if self.sum else 76)
        slide.box(head._replace(width=RIGHT - LEFT), PALE_LILAC, None, 14)
        slide.box(head, PURPLE, None, 14)
        name_y = top + (30 if self.sum else 18)
        slide.text(head.x, name_y, self.name, 26, WHITE, bold=True, room=width - 12)
        pitch = min((b - a for a, b in itertools.pairwise(columns)), default=400)
        if columns[0] - pitch / 2 < head.right:  # no room under the steps, so spread them evenly
            pitch = (RIGHT - head.right - 18) / len(columns)
            columns = [head.right + 18 + (t + 0.5) * pitch for t in range(len(columns))]

        with slide.since(done):
            if self.sum:
                slide.text(head.x, top + 80, self.sum.result, 38, WHITE, bold=True, room=width - 12)
            else:
                self._array(slide, self.total, Rect.around(head.x, y, width - 16, GRID))
            for t, x in enumerate(columns):
                sign = "+" if t else self._equals(grid.kind)
                slide.text(max(x - pitch / 2, head.right + 18), y, sign, 28, PURPLE, bold=True)
        for t, x in enumerate(columns):
            with slide.since(self.when[t]), slide.marking("part"):
                room = min(pitch - 14, 2 * (RIGHT - x) - 8)
                self._part(slide, t, Rect.around(x, y, room, GRID), top)

    def _equals(self, kind: str) -> str:
        """It is "≈" if the printed parts do not add up to the printed total."""
        if self.sum or kind != "numbers":
            return self.sum.equals if self.sum else "="
        elements = np.reshape(self.weight.parts, (len(self.flow), -1)).T.tolist()
        return "=" if all(working(sum, x, spare=0).equals == "=" for x in elements) else "≈"

    def _part(self, slide: Slide, t: int, place: Rect, top: float) -> None:
        lines = self._product(t)[:2]
        if not lines or any(text_width(line, 20) > place.width for line in lines):
            lines = [f"step {self.flow.step_number(t)}"]
        for i, line in enumerate(lines):
            slide.text(place.x, top + 20 + 28 * i, line, 22, ORANGE, room=place.width)
        inner = Rect.around(place.x, place.y, place.width - 20, GRID)
        if self.sum:
            text = self.sum.operands[t]
            text = factor(text) if text_width(factor(text), 20, True) <= inner.width else text
            slide.text(place.x, place.y, text, 34, PURPLE, bold=True, room=inner.width)
        else:
            self._array(slide, self.weight.parts[t], inner)

    def _array(self, slide: Slide, values: Array, room: Rect) -> None:
        values = _upright(values)
        slide.box(fit_array(values, room, cell=40).place, WHITE)
        draw_array(slide, values, room, PURPLE, cell=40, top=self.top)
