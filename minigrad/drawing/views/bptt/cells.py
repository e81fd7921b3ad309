"""The time view of a short sequence: a box for each step, and a number on each edge."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.flow import Flow, Shares
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.text import number, percent
from minigrad.drawing.render.canvas import Canvas
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.style import (
    BLUE,
    FAINT,
    GREY,
    INK,
    LILAC,
    PALE_LILAC,
    PANEL,
    PURPLE,
    WHITE,
)

from .network import Network, Tier


class Size(NamedTuple):
    cell: float  # the width of a cell
    gap: float  # the space between cells
    font: float


FULL, COMPACT = Size(140, 84, 14), Size(64, 54, 12)
WEIGHTS = 180  # the width of a box of weights
LEAD = 96  # from there to the first cell
LANE, GATE, RAIL = 52, 20, 26  # the heights of a state's two arrows, a gate, and a step's share
RISE = 50  # the length of the arrows between layers
BETWEEN = 26  # the space between the layers of one tier


def stage_widths(network: Network, size: Size) -> list[float]:
    widths = []
    for stage, steps in zip(network.stages, network.lengths, strict=True):
        flows = [flow for tier in stage for flow in tier]
        tail = LEAD if any(f.backwards or not _joined(network, f) for f in flows) else 24
        widths.append(WEIGHTS + LEAD + steps * (size.cell + size.gap) - size.gap + tail)
    return widths


def _joined(network: Network, flow: Flow) -> bool:
    """Whether all that `flow` hands on becomes the first state of the layer to its right."""
    for left, right in zip(network.stages, network.stages[1:], strict=False):
        for ours, theirs in zip(left, right, strict=False):
            if ours == [flow] and [other.name for other in theirs] == list(flow.hands_to):
                other = theirs[0]
                same = list(flow.states) == list(other.states) and bool(other.initial)
                same = same and len(network.gates(flow)) == len(network.gates(other))
                return same and not flow.backwards and not other.backwards
    return not flow.hands_to


def _padding(tier: Tier) -> float:
    """The space inside the frame that layers side by side get."""
    return 8 if len(tier) > 1 else 0


class CellView:
    """Draws a network from the top down: the loss, each step's loss, the layers, the inputs."""

    def __init__(self, canvas: Canvas, network: Network, size: Size, left: float) -> None:
        self.canvas, self.network, self.size = canvas, network, size
        self.full = size is FULL
        self.lefts = left + np.cumsum([0, *stage_widths(network, size)])
        self.gates = {flow: network.gates(flow) for flow in network.rows}

    def x(self, stage: int, t: int) -> float:
        """The left side of a cell."""
        return float(self.lefts[stage] + WEIGHTS + LEAD + t * (self.size.cell + self.size.gap))

    def height(self, flow: Flow) -> float:
        return max(LANE * len(flow.states) + 6, 34 + GATE * len(self.gates[flow])) + RAIL

    def tier_height(self, tier: Tier) -> float:
        return sum(self.height(flow) + BETWEEN for flow in tier) - BETWEEN + 2 * _padding(tier)

    def draw(self, top: float) -> float:
        stages = self.network.stages
        y = self.head(top)
        ceilings = [y] * len(stages)
        for depth in reversed(range(max(map(len, stages)))):
            tiers = {i: stage[depth] for i, stage in enumerate(stages) if depth < len(stage)}
            for i, tier in tiers.items():
                self.tier(i, tier, y + RISE, ceilings[i])
                ceilings[i] = y + RISE + self.tier_height(tier)
            y = max(ceilings)
        return max(self.inputs(i, ceiling, y + RISE - 8) for i, ceiling in enumerate(ceilings))

    def link(self, left: float, top: float, bottom: float, gradient: float | None) -> None:
        """A value going up out of a column, and its gradient coming down."""
        canvas, size = self.canvas, self.size
        x = left + size.cell * (0.5 if gradient is None else 0.3 if self.full else 0.2)
        canvas.forward((x, bottom), (x, top + 1))
        if gradient is not None:
            x += 28 if self.full else 19
            canvas.backward((x, top + 1), (x, bottom - 1), gradient)
            canvas.norm(x + 13, (top + bottom) / 2 - 3, gradient, size.font, "left", 76)

    def span(self, stage: int) -> tuple[float, float]:
        """The left side and the width of a stage's columns."""
        left = self.x(stage, 0)
        return left, self.x(stage, self.network.lengths[stage]) - self.size.gap - left

    def block(self, left: float, width: float, y: float, height: float, text: str) -> None:
        self.canvas.box(left, y, width, height, PANEL, INK)
        self.canvas.text(left + width / 2, y + 15, text, self.size.font, room=width - 6)

    def head(self, top: float) -> float:
        canvas, network, size = self.canvas, self.network, self.size
        shares = network.head_shares() if network.options.backward else None
        losses = network.losses
        y, height = top + RISE + 24, 30 if shares is None else 30 + RAIL
        last = next(
            i for i, s in enumerate(network.stages) if any(network.last in tier for tier in s)
        )
        left, width = self.span(last)
        with canvas.marking("loss"):
            canvas.box(left, top, width, 32, INK, rounded=True)
            canvas.text(left + width / 2, top + 16, network.formula(), 16, WHITE, room=width - 12)
        for i, stage in enumerate(network.stages):
            if i != last and any(flow.read.any() for flow in stage[-1]):  # as by attention
                self.block(*self.span(i), y + height - 30, 30, "read by the later layers")
        name = ", ".join(losses.layers())
        # A step without a loss has a part too, if its output is fed back.
        steps = sorted({*losses.values, *np.flatnonzero(shares.norms).tolist()}) if shares else []
        if shares is not None:
            self.rail(last, y + 30, name or "output", shares, steps or [0])
        if not losses.values:
            with canvas.marking("loss"):
                self.block(left, width, y, height, f"{name}, then the loss" if name else "loss")
                self.link(left + (width - size.cell) / 2, top + 32, y, 1.0)
                if shares is not None:
                    self.share(left, y + 30, width, shares, 0)
            return y + height

        if len(losses.values) > 1 and not self.full:
            canvas.text(left - 10, y + 14, "step's loss", size.font, GREY, "right")
        for t in range(len(network.last)):
            left = self.x(last, t)
            with canvas.marking(f"t{t}"):
                if t in losses.values:
                    text = f"loss {network.symbol('L', network.last, t)} = " if self.full else ""
                    self.block(left, size.cell, y, height, text + number(losses.values[t], 3))
                    self.link(left, top + 32, y, network.factor(t))
                elif network.last.read[t] or t in steps:
                    canvas.box(left, y, size.cell, height, WHITE, GREY, dashed=True)
                    middle = y + (15 if t in steps else height / 2)
                    canvas.text(left + size.cell / 2, middle, "no loss", size.font, GREY)
                if shares is not None and t in steps:
                    self.share(left, y + 30, size.cell, shares, t)
        return y + height

    def rail(self, stage: int, top: float, name: str, shares: Shares, steps: list[int]) -> None:
        """The band along which the steps' parts add up to the gradient of their weights."""
        canvas, left, y = self.canvas, float(self.lefts[stage]), top + RAIL / 2
        canvas.box(
            left + WEIGHTS / 2, top, self.x(stage, steps[-1]) - left - WEIGHTS / 2, RAIL, PALE_LILAC
        )
        low = 11 if stage else 0  # under the states that come across from the stage before
        canvas.weights(left, y + low, WEIGHTS, name, shares.total)
        text = "◀ sum of" if len(steps) > 1 else "◀"
        canvas.text(left + WEIGHTS + 12, y, text, 13, PURPLE, "left")
        for t in steps[1:]:
            canvas.text(self.x(stage, t) - self.size.gap / 2, y, "+", 16, PURPLE)

    def share(self, left: float, top: float, width: float, shares: Shares, t: int) -> None:
        canvas = self.canvas
        canvas.keys.add("share and norm" if self.full else "share")
        fraction = percent(shares.fractions[t]) if shares.defined else ""
        size = f"norm {number(shares.norms[t])}" if self.full else ""
        text = " · ".join(filter(None, (fraction, size))) or "–"
        with canvas.marking("share"):
            canvas.box(left + 0.5, top, width - 1, RAIL - 0.5, LILAC)
            canvas.text(left + width / 2, top + RAIL / 2, text, 13, "#35185a", room=width - 8)

    def tier(self, stage: int, tier: Tier, top: float, ceiling: float) -> None:
        canvas, size = self.canvas, self.size
        for t in range(max(map(len, tier))):
            left, here = self.x(stage, t), [flow for flow in tier if t < len(flow)]
            with canvas.marking(f"t{t}", *(self.network.rows[flow] for flow in here)):
                if len(tier) > 1:
                    canvas.keys.add("tier")
                    with canvas.marking("cell"):
                        height = self.tier_height(tier)
                        canvas.box(left - 5, top, size.cell + 10, height, FAINT, rounded=True)
                if any(flow.read[t] for flow in here):
                    self.link(left, ceiling, top, math.hypot(*(flow.above[t] for flow in here)))
        y = top + _padding(tier)
        for flow in reversed(tier):
            with canvas.marking(self.network.rows[flow]):
                self.row(stage, flow, y)
            y += self.height(flow) + BETWEEN

    def row(self, stage: int, flow: Flow, top: float) -> None:
        canvas, rail = self.canvas, top + self.height(flow) - RAIL
        learns = bool(flow.cell_parts) and self.network.options.backward
        if learns:
            self.rail(stage, rail, flow.name, flow.shares, list(range(len(flow))))
        for t in range(len(flow)):
            with canvas.marking(f"t{t}"):
                with canvas.marking("cell"):
                    self.cell(flow, t, self.x(stage, t), top)
                if learns:
                    self.share(self.x(stage, t), rail, self.size.cell, flow.shares, t)
        spare = (rail - top - 6 - LANE * len(flow.states)) / 2
        for i, name in enumerate(reversed(flow.states)):
            self.state(stage, flow, name, top + spare + 14 + LANE * i)

    def cell(self, flow: Flow, t: int, left: float, top: float) -> None:
        canvas, (width, _, font) = self.canvas, self.size
        skipped, gates, height = bool(flow.padded[t] == 1), self.gates[flow], self.height(flow)
        ink, middle = GREY if skipped else INK, left + width / 2
        canvas.box(left, top, width, height, WHITE if skipped else PANEL, ink, dashed=skipped)
        y = top + (16 if gates or skipped else (height - RAIL) / 2)
        title = flow.kind or flow.name
        title = title if self.full else title.removeprefix("Simple") or title
        canvas.text(middle, y, title, font + 1, ink, bold=True, room=width - 8)
        if skipped:
            canvas.keys.add("skipped")
            canvas.text(middle, y + 24, "skipped", font, GREY)
            return
        for name, means in gates.items():
            y += min((height - RAIL - 34) / len(gates), GATE + 5)
            canvas.keys.add("gate" if self.full else "short gate")
            start, length = (left + 60, 38) if self.full else (left + 24, 34)
            short = name if self.full or len(name) <= 2 else name[0]
            canvas.text(left + 6, y + 2, short, font - 1, align="left", room=start - left - 8)
            with canvas.marking("gate"):
                canvas.box(start, y - 4, length, 12, FAINT)
                if means[t] > 0.02:
                    canvas.box(start, y - 4, length * means[t], 12, BLUE)
            if self.full:
                text = f"{means[t]:.2f}".replace("nan", "NaN")
                canvas.text(left + width - 6, y + 2, text, font - 1, align="right")

    def state(self, stage: int, flow: Flow, name: str, y: float) -> None:
        """One state on its way from cell to cell: into the first, along the row, and onward."""
        canvas, network, size = self.canvas, self.network, self.size
        way = -1 if flow.backwards else 1
        steps = range(len(flow))[::way]

        def side(t: int, towards: int) -> float:
            return self.x(stage, t) + (size.cell if towards > 0 else 0)

        for t in steps[:-1]:
            with canvas.marking(f"t{t}"):
                gradient = None if flow.cuts[t] else norm(flow.carried[name][t])
                symbol = network.symbol(name, flow, t if self.full else None)
                self.lane(side(t, way), side(t + way, -way), y, symbol, gradient)
                if flow.cuts[t]:
                    self.cut(side(t, way) + way * size.gap / 2, y)

        donors = [f for f in network.rows if flow.name in f.hands_to and flow.initial]
        if not any(_joined(network, donor) for donor in donors):
            symbol = network.symbol(name, flow, steps[0] - way)
            symbol += " = 0" if name in flow.starts_at_zero else ""
            gradient = norm(flow.initial[name]) if name in flow.initial else None
            end = side(steps[0], -way)
            with canvas.marking(f"t{steps[0]}"):
                self.lane(end - way * (LEAD - 8), end, y, symbol, gradient)
            if donors and name == next(reversed(flow.states)):
                donor = donors[0].name if len(donors) == 1 else "the encoder"
                self.note(end - way * 8, y - 18, f"from {donor}", -way)
        if flow.hands_to and (name in flow.handed or not flow.handed):
            start, joined = side(steps[-1], way), _joined(network, flow)
            end = self.x(stage + 1, 0) if joined else start + way * (LEAD - 16)
            symbol = network.symbol(name, flow, steps[-1])
            with canvas.marking(f"t{steps[-1]}"):
                self.lane(start, end, y, symbol, norm(flow.handed.get(name, 0)))
            handed = [state for state in flow.states if state in flow.handed or not flow.handed]
            if not joined and name == handed[-1]:
                self.note(start + way * 8, y - 18, f"to {min(flow.hands_to)}", way)

    def note(self, x: float, y: float, text: str, way: int) -> None:
        self.canvas.text(x, y, text, 12, GREY, "left" if way > 0 else "right", room=LEAD + 30)

    def lane(self, start: float, end: float, y: float, symbol: str, gradient: float | None) -> None:
        """A state's arrow from `start` to `end`, with its gradient's arrow and number below."""
        canvas, font = self.canvas, self.size.font
        way, length = math.copysign(1, end - start), abs(end - start)
        with canvas.marking("forward"):
            align = "left" if way > 0 else "right"
            width = canvas.text(start + way * 7, y, symbol, font, GREY, align, room=length - 24)
        canvas.forward((start + way * (width + 11), y), (end - way, y))
        if gradient is not None:
            canvas.backward((end - way * 2, y + 16), (start + way * 2, y + 16), gradient)
            canvas.norm((start + end) / 2 + way * 3, y + 31, gradient, font, room=length - 8)

    def cut(self, x: float, y: float) -> None:
        with self.canvas.marking("backward"):
            self.canvas.note("cut")
            self.canvas.line((x - 14, y + 8), (x - 14, y + 36), INK, 2.2, dashed=True)
            self.canvas.text(x - 8, y + 22, "cut", self.size.font, align="left")

    def inputs(self, stage: int, ceiling: float, top: float) -> float:
        canvas, network, size = self.canvas, self.network, self.size
        tier, labels = network.stages[stage][0], network.labels[stage]
        donors = [
            d.name for d in network.rows for f in tier if f.name in d.hands_to and not f.initial
        ]
        longest, bottom = max(tier, key=len), ceiling
        for t in range(len(longest)):
            left, here = self.x(stage, t), [flow for flow in tier if t < len(flow)]
            middle, fed = left + size.cell / 2, any(flow.fed[t] for flow in here)
            lines = [f"t = {longest.step_number(t)}"] if fed or labels else []
            if longest.mask is not None and (count := np.sum(~longest.mask[t])):
                whole = longest.mask.shape[1]
                lines.append("padding" if count == whole else f"{count} of {whole} padded")
            with canvas.marking(f"t{t}", *(network.rows[flow] for flow in here)):
                if fed:
                    parts = [flow.inputs[t] for flow in here if flow.inputs is not None]
                    alike = len({part.shape for part in parts}) == 1
                    self.link(left, ceiling, top, norm(sum(parts)) if alike else None)
                with canvas.marking("cell"):
                    if lines:
                        text = labels[t] if labels else network.input_symbol(longest, t)
                        width = min(text_width(text, size.font + 2) + 14, size.cell + size.gap - 8)
                        width = max(width, size.cell)
                        canvas.box(middle - width / 2, top, width, 30, WHITE, GREY, rounded=True)
                        canvas.text(middle, top + 15, text, size.font + 2, room=width - 10)
                    for i, line in enumerate(lines or [f"t = {longest.step_number(t)}"]):
                        y = (top + 42 if lines else ceiling + 16) + 16 * i
                        canvas.text(middle, y, line, 13, GREY, room=size.cell + size.gap - 8)
                        bottom = max(bottom, y + 8)
        if donors:
            text = f"from {donors[0]}:"
            canvas.text(self.x(stage, 0) - 26, top + 15, text, 13, GREY, "right", room=WEIGHTS)
        return bottom
