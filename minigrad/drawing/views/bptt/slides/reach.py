"""A long, deep or compared network: its states as heat maps, and its gradients as a chart."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.summaries import spread
from minigrad.drawing.analysis.text import counted, superscript
from minigrad.drawing.analysis.working import rounded
from minigrad.drawing.render.grids import draw_heat
from minigrad.drawing.render.lettering import Run, text_width, wrapped
from minigrad.drawing.render.plane import round_up
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import ALARM, BLUE, FAINT, GREY, PALETTE
from minigrad.engine import Array

from ..moments import opens
from ..network import Network

MOST_POINTS, MOST_UNITS, MOMENTS = 240, 32, 8
AXIS, NAMES = 130, 250  # the room for the scale at the left, and for the names at the right


class Row(NamedTuple):
    """A layer, which begins `offset` steps along the axis."""

    name: str
    network: Network
    flow: Flow
    offset: int


class ReachSlide:
    def __init__(self, networks: list[Network], title: str) -> None:
        self.networks, self.options = networks, networks[0].options
        self.steps = max(sum(network.lengths) for network in networks)
        rows = [
            Row(_name(network, flow), network, flow, sum(network.lengths[:i]))
            for network in networks
            for i, stage in enumerate(network.stages)
            for flow in itertools.chain(*stage)
        ]
        self.rows = [rows[i] for i in spread(len(rows), len(PALETTE))]
        caption = "The state of each unit at each step. Grey is negative."
        if self.options.backward:
            caption = "The norm of the gradient at each step's state, on a log scale."
            caption = (len(rows) == 1 and rows[0].network.decay(rows[0].flow)) or caption
        if len(self.rows) < len(rows):
            caption = f"{len(self.rows)} of the {len(rows)} layers. {caption}"
        self.slide = Slide(title, caption)
        self.script = Script(self.options, "The network, unrolled in time")
        top, left = self.slide.top + 8, LEFT + AXIS
        self.area = Rect(left, top, RIGHT - NAMES - left, BOTTOM - 64 - top)

    def x(self, step: float) -> float:
        return self.area.left + (step + 0.5) * self.area.width / self.steps

    def draw(self) -> tuple[Slide, Script]:
        chart = maps = self.area
        if self.options.forward:
            height = min(80 * len(self.rows), 190) if self.options.backward else chart.height
            self._states(maps := chart._replace(height=height))
            chart = chart._replace(top=chart.top + height + 14, height=chart.height - height - 14)
        if self.options.backward:
            self._chart(chart)
        self._axis()
        if len(self.networks) == 1:
            self._targets(self.area if len(self.rows) == 1 or not self.options.forward else maps)
        return self.slide, self.script

    def _targets(self, room: Rect) -> None:
        """In the stepper, a click on a step's column opens it."""
        height = room.height / len(self.rows)
        for i, (_, network, flow, offset) in enumerate(reversed(self.rows)):
            steps = [t for t in range(len(flow)) if opens(flow, t)]
            for t, then in itertools.pairwise([*steps, len(flow)]):
                left, right = self.x(offset + t - 0.5), self.x(offset + then - 0.5)
                place = Rect(left, room.top + i * height, right - left, height)
                self.slide.target(place, network.selector(flow, t))

    def _states(self, room: Rect) -> None:
        height = room.height / len(self.rows)
        for i, (name, network, flow, offset) in enumerate(reversed(self.rows)):
            state, values = next(iter(flow.values.items()))
            example = values[:, 0] if values.ndim > 2 else values
            units = example.reshape(len(flow), -1).T
            stride, symbol = math.ceil(len(flow) / MOST_POINTS), network.symbol(state, flow)
            left, right = self.x(offset - 0.5), self.x(offset + len(flow) - 0.5)
            place = Rect(left, room.top + i * height, right - left, height - 5)
            notes = (
                [f"example 1 of {values.shape[1]}"]
                if values.ndim > 2 and values.shape[1] > 1
                else []
            )
            notes += [f"first {MOST_UNITS} units"] if len(units) > MOST_UNITS else []
            notes += [f"1 step in {stride}"] if stride > 1 else []
            with self.slide.since(
                self.script.tell("forward", f"{name} computes {symbol}, step by step")
            ):
                shown = units[:MOST_UNITS, ::stride]
                real = np.ones(len(flow), bool) if flow.mask is None else flow.mask[:, 0]
                draw_heat(self.slide, np.where(real[::stride], shown, 0), place)
            self.slide.text(self.area.left - 12, place.y, symbol, 22, BLUE, "right", room=AXIS - 12)
            most = max(int(height / 25), 1)
            lines = wrapped(name, 20, NAMES - 12, most)
            lines = [*lines, *([Run(note, GREY)] for note in notes)][:most]
            for j, line in enumerate(lines):
                y = place.y + 24 * (j - (len(lines) - 1) / 2)
                self.slide.text(self.area.right + 12, y, line, 20, align="left", room=NAMES - 12)

    def _chart(self, room: Rect) -> None:
        curves = [(row, state) for row in self.rows for state in row.flow.states]
        if len(curves) > len(PALETTE):
            curves = [(row, next(iter(row.flow.states))) for row in self.rows]
        norms = [row.flow.norms(state) for row, state in curves]
        logs = [math.log10(x) for x in np.concatenate(norms) if 0 < x < math.inf] or [0.0]
        every = round_up(max(max(logs) - min(logs), 1) / (room.height / 70))
        low = every * math.floor(min(logs) / every)
        high = max(every * math.ceil(max(logs) / every), low + every)
        zero = room.bottom - 10 if any((x == 0).any() for x in norms) else None
        top, bottom = room.top + 12, room.bottom - (10 if zero is None else 44)

        def y(size: float) -> float:
            if not 0 < size < math.inf:
                return room.bottom - 10 if size == 0 else top
            return bottom + (top - bottom) * (math.log10(size) - low) / (high - low)

        ticks = {
            bottom + (top - bottom) * (p - low) / (high - low): p
            for p in range(low, high + 1, every)
        }
        labels = {at: f"10{superscript(p)}" if p else "1" for at, p in ticks.items()}
        for at, label in (labels | ({} if zero is None else {zero: "0"})).items():
            self.slide.line([(room.left, at), (room.right, at)], FAINT, 1)
            self.slide.text(room.left - 12, at, label, 22, GREY, "right")
        moments = self._tell(curves[-1][0], norms[-1], curves[-1][1])
        spacing = min(80, room.height / len(curves))
        order = sorted(range(len(curves)), key=lambda i: y(norms[i][len(norms[i]) // 2]))
        for i, (row, state) in enumerate(curves):
            stride = math.ceil(len(row.flow) / MOST_POINTS)
            groups = [
                range(t, min(t + stride, len(row.flow))) for t in range(0, len(row.flow), stride)
            ]
            sizes = [float(np.max(norms[i][group])) for group in groups]
            points = [
                (self.x(row.offset + float(np.mean(g))), y(s))
                for g, s in zip(groups, sizes, strict=True)
            ]
            for k, (group, size) in enumerate(zip(groups, sizes, strict=True)):
                position = len(row.flow) - 1 - group[0] if row.flow.backwards else group[0]
                colour = PALETTE[i] if math.isfinite(size) else ALARM
                with self.slide.since(
                    moments[(row.offset + position) * len(moments) // self.steps]
                ):
                    if k + 1 < len(points):
                        self.slide.line(
                            points[k : k + 2], colour, 4, dashed=bool(row.flow.cuts[group].any())
                        )
                    if len(points) <= 40:
                        self.slide.circle(*points[k], 6, colour, None)
            at = room.y + spacing * (order.index(i) - (len(curves) - 1) / 2)
            name = Run(f"∂L/∂{row.network.symbol(state, row.flow)}", PALETTE[i], True)
            words = [name, Run(f" {row.name}" if len(self.rows) > 1 else "", PALETTE[i])]
            lines = wrapped(words, 20, NAMES - 12, max(int(spacing / 25), 1))
            for j, line in enumerate(lines):
                self.slide.text(
                    room.right + 12,
                    at + 24 * (j - (len(lines) - 1) / 2),
                    line,
                    20,
                    align="left",
                    room=NAMES - 12,
                )
        if not all(np.isfinite(x).all() for x in norms):
            self.slide.text(room.left + 8, top + 20, "NaN or ∞", 20, ALARM, "left")

    def _tell(self, row: Row, norms: Array, state: str) -> list[int]:
        """A moment for each stretch of the axis. They are told from its end."""
        count, moments = min(MOMENTS, self.steps), []
        for k in reversed(range(count)):
            step = math.ceil(k * self.steps / count)
            caption = f"The gradient has come back {counted(self.steps - 1 - step, 'step')}"
            about = ""
            if len(self.rows) == 1:
                t = len(norms) - 1 - step if row.flow.backwards else step
                about = row.network.selector(row.flow, t)
                caption += (
                    f": ∂L/∂{row.network.symbol(state, row.flow, t)} has norm {rounded(norms[t])}"
                )
            moments.append(self.script.tell("backward", caption, about))
        return moments[::-1]

    def _axis(self) -> None:
        slide, y, first = self.slide, self.area.bottom, self.rows[0].flow.step_number(0)
        joined = [list(itertools.chain(*network.labels)) for network in self.networks]
        labels = next((found for found in joined if len(found) == self.steps), [])
        pitch = self.area.width / self.steps
        every = round_up((text_width(str(first + self.steps), 20) + 30) / pitch)
        ticks = [t for t in range(self.steps) if (first + t) % every == 0]
        ticks = ticks if ticks[:1] and ticks[0] * pitch < 60 else [0, *ticks]
        slide.text(self.area.right + 40, y + 18, "step", 20, GREY, "left")
        for t in ticks:
            slide.text(self.x(t), y + 18, str(first + t), 20, GREY)
        if labels and max(text_width(label, 20) for label in labels) > pitch:  # only at the ticks
            for t in ticks[1:] if len(ticks) > 1 and ticks[1] < every else ticks:
                slide.text(self.x(t), y + 46, labels[t], 20, room=every * pitch - 6)
        else:
            for t, label in enumerate(labels):
                slide.text(self.x(t), y + 46, label, 20)


def _name(network: Network, flow: Flow) -> str:
    names = [network.name, flow.name if len(network.rows) > 1 or not network.name else None]
    return ": ".join(filter(None, names))
