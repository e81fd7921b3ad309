"""The band in which the steps' parts add up to the gradient of a weight that they share."""

from __future__ import annotations

import itertools
import math

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.readouts import SharedWeight
from minigrad.drawing.analysis.working import added, factor, rounded, signed, working
from minigrad.drawing.render.grids import draw_array, fit_array
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import ORANGE, PALE_LILAC, PURPLE, WHITE

from ..network import Network

HEIGHT = 120


class Band:
    """Call `tell_part` for each step on the way back, and then `draw`."""

    def __init__(self, network: Network, flow: Flow, weight: SharedWeight, script: Script) -> None:
        self.network, self.flow, self.weight, self.script = network, flow, weight, script
        self.name, self.total = f"∂L/∂{weight.name}", np.sum(weight.parts, axis=0)
        self.when: dict[int, int] = {}
        self.sum = None
        if self.total.size == 1:
            self.sum = working(sum, [g.item() for g in weight.parts], spare=2, write=signed)

    def product(self, t: int) -> tuple[str, str] | None:
        """A step's part as a product, in symbols and in numbers, if it is one of a few numbers."""
        flow, (state, gradients) = self.flow, next(iter(self.flow.states.items()))
        if t not in self.weight.factors or len(flow.states) > 1 or not self.sum:
            return None
        (upstream, old), arrived = self.weight.factors[t], gradients[t].item()
        now, before = (self.network.symbol(state, flow, k) for k in (t, t - 1))
        terms = {f"∂L/∂{now}": arrived, "slope": upstream / (arrived or 1), before: old}
        if upstream == arrived:
            del terms["slope"]
        texts, equals, answer = working(math.prod, list(terms.values()), self.weight.parts[t].item())
        return " × ".join(terms), f"{' × '.join([texts[0], *map(factor, texts[1:])])} {equals} {answer}"

    def tell_part(self, t: int) -> None:
        caption = f"Step {self.flow.step_number(t)} adds its part to {self.name}"
        if product := self.product(t):
            caption += ": " + " = ".join(product)
        self.when[t] = self.script.tell("backward", caption)

    def draw(self, slide: Slide, top: float, columns: list[float]) -> None:
        """`columns` has the middle of each step."""
        numbers = f": {added(self.sum.operands)} {self.sum.equals} {self.sum.result}" if self.sum else ""
        done = self.script.tell("backward", f"The steps share {self.weight.name}, so their parts add up{numbers}")
        band = Rect(LEFT, top, RIGHT - LEFT, HEIGHT)
        width = min(max(text_width(self.name, 20, True) + 16, 150), 260)
        if self.total.size > 1:
            wanted = fit_array(self.total, Rect(0, 0, 244, HEIGHT - 40), cell=40).place.width
            width = max(width, wanted + 16)
        head = band._replace(width=width)
        slide.box(band, PALE_LILAC, None, 14)
        slide.box(head, PURPLE, None, 14)
        slide.text(head.x, top + (30 if self.sum else 18), self.name, 26, WHITE, bold=True, room=width - 12)
        pitch = min([b - a for a, b in itertools.pairwise(columns)], default=400)
        if columns[0] - pitch / 2 < head.right:  # no room under the steps, so spread them evenly
            pitch = (RIGHT - head.right - 16) / len(columns)
            columns = [head.right + 16 + (t + 0.5) * pitch for t in range(len(columns))]
        largest = float(np.nan_to_num(np.abs([self.total, *self.weight.parts]).max()))
        line = top + (92 if self.sum else 76)

        def array(values: np.ndarray, x: float, room: float) -> None:  # type: ignore[type-arg]
            place = Rect.around(x, line, room, HEIGHT - 40)
            slide.box(fit_array(values, place, cell=40).place, WHITE)
            draw_array(slide, values, place, PURPLE, cell=40, largest=largest)

        with slide.since(done):
            if self.sum:
                slide.text(head.x, top + 80, self.sum.result, 38, WHITE, bold=True, room=width - 12)
            else:
                array(self.total, head.x, width - 16)
            for t, x in enumerate(columns):
                sign = "+" if t else self.sum.equals if self.sum else "="
                slide.text(max(x - pitch / 2, head.right + 18), line, sign, 28, PURPLE, bold=True)
        for t, x in enumerate(columns):
            with slide.since(self.when[t]), slide.marking("part"):
                room = min(pitch - 14, 2 * (RIGHT - x) - 8)
                lines = self.product(t) or [f"step {self.flow.step_number(t)}"]
                if len(lines) == 2:
                    lines = [lines[0], lines[1].replace(" ≈ ", " = ").rpartition(" = ")[0]]
                for i, text in enumerate(x for x in lines if text_width(x, 20) <= room):
                    slide.text(x, top + 20 + 28 * i, text, 22, ORANGE, room=room)
                if self.sum:
                    slide.text(x, line, factor(self.sum.operands[t]), 34, PURPLE, bold=True, room=room - 30)
                else:
                    array(self.weight.parts[t], x, room - 26)
