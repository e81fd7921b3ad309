"""The time view of a long sequence: each layer is a strip, with narrow marks for its steps."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.text import number, percent
from minigrad.drawing.render.canvas import Canvas
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.plane import round_up
from minigrad.drawing.render.style import ALARM, BLUE, GREY, INK, PANEL, PURPLE, WHITE, blend
from minigrad.engine import Array

from .network import Network

WIDTH, MARGIN, TAIL = 1338, 222, 36  # a whole strip, its captions, and the space after the steps
MOST_MARKS = 64  # beyond this many steps, each mark stands for several
BARS, WASH = "#9b72c9", "#fbe9d2"
TICK = 90  # the least distance between numbers


def group_size(steps: int) -> int:
    return round_up(steps / MOST_MARKS)


def draw_strips(
    canvas: Canvas, network: Network, left: float, top: float, width: float, steps: int, gates: bool
) -> float:
    """Draw a network's layers, the one nearest the loss first, on an axis of `steps` steps."""
    for i, stage in reversed(list(enumerate(network.stages))):
        flows = [flow for tier in stage for flow in tier]
        for flow in reversed(flows):
            strip = Strip(canvas, network, flow, left, width, sum(network.lengths[:i]), steps)
            with canvas.marking(network.rows[flow]):
                bottom = strip.draw(top, network.labels[i] if flow is flows[0] else [], gates)
            with canvas.behind():
                canvas.box(left, top, width, bottom - top, PANEL)
            top = bottom + 8
    return top - 8


class Strip:
    """One layer. Each method draws a line of marks below `y`, and returns the `y` below them."""

    def __init__(
        self,
        canvas: Canvas,
        network: Network,
        flow: Flow,
        left: float,
        width: float,
        offset: int,
        steps: int,
    ) -> None:
        self.canvas, self.network, self.flow, self.left = canvas, network, flow, left
        size = group_size(steps)
        self.width, plot = width, width - MARGIN - TAIL
        self.unit = plot / (math.ceil(steps / size) * size)  # the width of one step
        self.origin, self.pitch = left + MARGIN + offset * self.unit, size * self.unit
        self.groups = [range(t, min(t + size, len(flow))) for t in range(0, len(flow), size)]
        self.mark = min(0.6 * self.pitch, 40)  # the width of a cell or a bar
        self.way = -1 if flow.backwards else 1

    def x(self, t: float) -> float:
        """The middle of a step."""
        return self.origin + (t + 0.5) * self.unit

    def marks(self, *classes: str) -> Iterator[tuple[float, range]]:
        """The middle and the steps of each mark, with its classes in force."""
        for i, group in enumerate(self.groups):
            with self.canvas.marking(*(f"t{t}" for t in group), *classes):
                yield self.origin + (i + 0.5) * self.pitch, group

    def caption(self, y: float, text: str, colour: str = GREY) -> None:
        self.canvas.text(self.left + MARGIN - 30, y, text, 14, colour, "right", room=MARGIN - 40)

    def draw(self, y: float, labels: list[str], gates: bool) -> float:
        canvas, network, flow = self.canvas, self.network, self.flow
        names = [network.name] if len(network.rows) == 1 else [network.name, flow.name]
        heading = ": ".join(filter(None, names)) or flow.name
        width = canvas.text(self.left + 14, y + 22, heading, 18, align="left", bold=True, room=420)
        start = max(MARGIN, width + 36)
        room = self.width - start - 14
        summary = self.summary() if network.options.backward else ""
        start += canvas.text(self.left + start, y + 23, summary, 15, align="left", room=room)
        y = self.losses(y + 42, self.left + start) if flow is network.last else y + 38
        backward = network.options.backward
        y = self.cells(self.arrivals(y) if backward else y)
        if gates:
            for name, means in network.gates(flow).items():
                y = self.gate(y, name, means)
        for name in flow.states if backward else []:
            y = self.gradients(y, name)
        y = self.shares(y) if flow.cell_parts and backward else y
        return self.axis(y, labels) + 6

    def span(self, steps: Array | range) -> str:
        first, last = (self.flow.step_number(int(steps[i])) for i in (0, -1))
        return f"step {first}" if first == last else f"steps {first}–{last}"

    def summary(self) -> str:
        flow, norms = self.flow, self.flow.norms()
        sentences = [
            "It reads from right to left." if flow.backwards else "",
            self.network.decay(flow),
        ]
        if (broken := np.flatnonzero(~np.isfinite(norms))).size:
            sentences.append(f"The gradient is NaN or infinite at {self.span(broken)}.")
        elif not norms.any():
            sentences.append("No gradient reaches this layer.")
        elif flow.cuts.any():
            sentences.append("It stops at a cut.")
        elif (zeros := np.flatnonzero(norms == 0)).size and norms[norms > 0].min() < 1e-30:
            sentences.append(f"It underflows to 0 at {self.span(zeros)}.")
        return " ".join(filter(None, sentences))

    def losses(self, y: float, taken: float) -> float:
        """The loss, beside the heading if it starts to the right of `taken`, and its steps' own."""
        canvas, network, values = self.canvas, self.network, self.network.losses.values
        steps = np.flatnonzero(self.flow.read | ~self.flow.read.any())
        if network.followed is not None:
            steps = np.array([network.followed])
        text = network.formula()
        width = max((steps[-1] - steps[0] + 1) * self.unit, text_width(text, 14) + 24)
        left = self.x((steps[0] + steps[-1]) / 2) - width / 2
        left = min(max(left, self.left + 14), self.left + self.width - 10 - width)
        y -= 28 if left > taken + 10 else 0
        with canvas.marking("loss"):
            canvas.box(left, y, width, 24, INK, rounded=True)
            canvas.text(left + width / 2, y + 12, text, 14, WHITE)
        if len(values) < 2 or network.followed is not None or not network.options.forward:
            return y + 25
        means = [float(np.mean([values[t] for t in g if t in values] or [0])) for g in self.groups]
        tallest = max((abs(mean) for mean in means if math.isfinite(mean)), default=0)
        self.caption(y + 42, f"step's loss, 0 to {number(tallest)}")
        canvas.keys.add("loss bar")
        for (x, _), mean in zip(self.marks("forward"), means, strict=True):
            if mean:
                height = max(26 * abs(mean) / tallest, 1) if math.isfinite(mean) else 26
                colour = GREY if math.isfinite(mean) else ALARM
                canvas.box(x - self.mark / 2, y + 55 - height, self.mark, height, colour)
        return y + 57

    def arrivals(self, y: float) -> float:
        flow, above = self.flow, self.flow.above.copy()
        last = 0 if flow.backwards else -1
        above[last] = norm([above[last], *map(norm, flow.handed.values())])
        givers = sorted(name or "the loss" for name in flow.feeds | flow.hands_to)
        self.caption(y + 10, f"from {givers[0] if len(givers) == 1 else 'above'}")
        for x, group in self.marks():
            if largest := np.max(above[group]):
                self.canvas.backward((x, y + 1), (x, y + 21), largest)
        return y + 23

    def cells(self, y: float) -> float:
        canvas, norms, skipped = self.canvas, self.flow.norms(), self.flow.padded == 1
        self.caption(y + 10, "steps (forward)")
        if self.network.options.backward:
            canvas.keys.add("strip cell")
        else:
            norms[:] = 0
        for x, group in self.marks():
            largest, dashed = np.max(norms[group]), bool(skipped[group].all())
            if dashed:
                canvas.keys.add("skipped")
            fill = canvas.scale.colour(largest) if largest and not dashed else WHITE
            with canvas.marking("cell"):
                canvas.box(x - self.mark / 2, y, self.mark, 20, fill, GREY, dashed=dashed)
            if group is not self.groups[-1 if self.way > 0 else 0]:
                start, end = (x + self.way * d for d in (self.mark / 2, self.pitch - self.mark / 2))
                canvas.forward((start, y + 10), (end, y + 10))
        return y + 26

    def gate(self, y: float, name: str, means: Array) -> float:
        self.canvas.keys.add("gate shade")
        self.canvas.text(
            self.left + MARGIN - 30, y + 7, f"{name} gate", 12, GREY, "right", room=MARGIN - 40
        )
        kept = self.flow.padded < 1
        for x, group in self.marks("cell"):
            if kept[group].any():
                mean = means[group][kept[group]].mean()
                fill = ALARM if math.isnan(mean) else blend((WHITE, BLUE), mean)
                self.canvas.box(x - self.pitch / 2 + 0.5, y + 1, self.pitch - 1, 13, fill)
        return y + 15

    def gradients(self, y: float, name: str) -> float:
        canvas, flow, norms = self.canvas, self.flow, self.flow.norms(name)
        climb = min(7 * (canvas.scale.high - canvas.scale.low), 52)  # larger is drawn higher
        self.caption(y + 13 + climb / 2, f"‖∂L/∂{self.network.symbol(name, flow)}‖ (backward)", INK)
        half = self.way * (self.pitch / 2 - 1.5)
        for x, group in self.marks():
            if largest := np.max(norms[group]):
                canvas.keys.add("wash")
                level = y + 13 + climb * (1 - canvas.scale.fraction(largest))
                with canvas.marking("backward"):
                    height = y + climb + 24 - level
                    canvas.box(x - self.pitch / 2, level, self.pitch - 0.6, height, WASH)
                canvas.backward((x + half, level), (x - half, level), largest)
            if flow.cuts[group].any():
                canvas.keys.add("cut")
                edge = x + self.way * self.pitch / 2
                if len(group) > 1:
                    edge = self.x(group[int(flow.cuts[group].argmax())] + self.way / 2)
                with canvas.marking("backward"):
                    canvas.line((edge, y), (edge, y + climb + 24), INK, 2, dashed=True)
        live = np.flatnonzero(norms).tolist()
        wanted = [*live[-1:], *live[:1], *self.ticks(TICK)]
        for t in self.spaced(wanted, [text_width(number(norms[t]), 14) for t in wanted]):
            with canvas.marking(f"t{t}"):
                canvas.norm(self.x(t), y + climb + 35, norms[t])
        return y + climb + 46

    def shares(self, y: float) -> float:
        canvas, shares = self.canvas, self.flow.shares
        sums = np.array([shares.fractions[g].sum() if shares.defined else 0 for g in self.groups])
        heights = sums * 40 / (np.ptp([0, *sums]) or 1)
        base = y + 16 + max(heights.max(), 14)
        if shares.defined:
            canvas.keys.add("share bar")
        for (x, _), share, height in zip(self.marks("share"), sums, heights, strict=True):
            if abs(height) >= 0.5:
                canvas.box(x - self.mark / 2, base - max(height, 0), self.mark, abs(height), BARS)
            if shares.defined and (self.pitch >= 40 or height == heights.max()):
                canvas.text(x, base - max(height, 0) - 9, percent(share), 12, PURPLE)
        end = self.origin + len(self.groups) * self.pitch
        canvas.line((end, base), (self.left + MARGIN - 28, base), PURPLE, 1.4, head=True)
        canvas.weights(self.left + 14, base - 4, MARGIN - 42, "shared", shares.total)
        self.verdict(base, heights)
        return base + max(-heights.min(), 4) + 2

    def verdict(self, base: float, heights: Array) -> None:
        """Say which few steps the weights learn from, if there is a clear space to say it in."""
        shares = self.flow.shares
        if not shares.defined or self.pitch >= 40:
            return
        bulk = np.cumsum(np.abs(shares.fractions))
        first, last = np.searchsorted(bulk / bulk[-1], (0.02, 0.98)).tolist()
        if last - first > 0.7 * len(bulk):
            return
        part = shares.fractions[first : last + 1].sum()  # over 1, if the others pull against it
        share = percent(part)
        if part >= 0.995 and (shares.norms[:first].any() or shares.norms[last + 1 :].any()):
            share = "nearly all"
        text = f"{share} of ∂L/∂W comes from {self.span(range(first, last + 1))}"
        needed = math.ceil((text_width(text, 14) + 40) / self.pitch)
        for start in sorted(
            range(len(heights) - needed + 1), key=lambda i: abs(2 * i + needed - len(heights))
        ):
            if heights[start : start + needed].max() < 5:
                x = self.origin + (start + needed / 2) * self.pitch
                self.canvas.text(x, base - 16, text, 14, PURPLE)
                return

    def ticks(self, room: float) -> list[int]:
        """The first and last steps, and those with round numbers about `room` apart."""
        every, flow = round_up(room / self.unit), self.flow
        rounded = [t for t in range(len(flow)) if flow.step_number(t) % every == 0]
        return [0, len(flow) - 1, *rounded]

    def spaced(self, steps: list[int], widths: list[float]) -> list[int]:
        """Those of `steps` whose texts have room, with the earlier in the list served first."""
        kept: dict[int, float] = {}
        for t, width in zip(steps, widths, strict=True):
            if all(abs(t - s) * self.unit >= (width + w) / 2 + 10 for s, w in kept.items()):
                kept[t] = width
        return sorted(kept)

    def axis(self, y: float, labels: list[str]) -> float:
        canvas, flow = self.canvas, self.flow
        ticks = self.ticks(TICK if self.unit < 30 else 0)
        ticks = self.spaced(ticks, [text_width(str(flow.step_number(t)), 13) for t in ticks])
        for t in ticks:
            with canvas.marking(f"t{t}", "cell"):
                canvas.text(self.x(t), y + 10, str(flow.step_number(t)), 13, GREY)
        return self.labels(y, labels, ticks) if labels else y + 20

    def labels(self, y: float, labels: list[str], ticks: list[int]) -> float:
        """The input under its steps: on one line, staggered over a few, or quoted at the ticks."""
        canvas, letters = self.canvas, all(len(label) == 1 for label in labels)
        widths = np.array([text_width(label, 14) for label in labels])
        fits = [n for n in (1, 2, 3) if np.all(widths[n:] + widths[:-n] + 12 <= 2 * n * self.unit)]
        lines = 1 if letters else min(fits, default=3)
        self.caption(y + 30, "input")
        if self.unit < (8 if letters else 16):
            for t in self.spaced(ticks[:-1], [TICK - 10] * (len(ticks) - 1)):
                quote = ("" if letters else " ").join(labels[t : t + 9]).replace("␣", " ")[:9]
                with canvas.marking(f"t{t}", "cell"):
                    canvas.text(self.x(t) - 4, y + 30, f"{quote}…", 13, align="left", room=TICK - 4)
            return y + 40
        for t, label in enumerate(labels):
            room = 140 if fits and not letters else lines * self.unit - (0 if letters else 6)
            with canvas.marking(f"t{t}", "cell"):
                canvas.text(self.x(t), y + 30 + 17 * (t % lines), label, 14, room=room)
        return y + 23 + 17 * lines
