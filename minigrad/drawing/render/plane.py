"""A pair of axes on a slide, which turn a network's coordinates into pixels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from minigrad.engine import Array

from .marks import Point
from .slide import Rect, Slide
from .style import FAINT, GREY, WHITE


def round_up(x: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50 ... that is at least `x`."""
    return next(
        n for power in itertools.count() for m in (1, 2, 5) if (n := m * int(10**power)) >= x
    )


class Plane:
    """Axes in `room` that span the `points`, of shape (n, 2). With `whole`, x is a count."""

    def __init__(
        self, room: Rect, points: Array, names: Sequence[str], whole: bool = False
    ) -> None:
        self.room, self.names, self.whole = room, names, whole
        low, high = points.min(0).astype(float), points.max(0).astype(float)
        margin = np.where(high > low, 0.12 * (high - low), np.maximum(0.1 * abs(high), 0.5))
        self.low, self.high = low - margin, high + margin

    def at(self, points: Array) -> list[Point]:
        room, fractions = self.room, (points - self.low) / (self.high - self.low)
        return [(room.left + x * room.width, room.bottom - y * room.height) for x, y in fractions]

    def draw_axes(self, slide: Slide) -> None:
        room = self.room
        slide.box(room, WHITE)
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            least = (high - low) / (7 if axis else room.width / 110)  # between two ticks
            unit = 1 if self.whole and not axis else 10.0 ** math.floor(math.log10(least))
            every = unit * round_up(least / unit)
            for n in range(math.ceil(low / every), math.floor(high / every) + 1):
                ((x, y),), text = self.at(np.full((1, 2), n * every)), f"{n * every:g}"
                if axis:
                    slide.line([(room.left, y), (room.right, y)], FAINT, 1)
                    slide.text(room.left - 8, y, text.replace("-", "−"), 20, GREY, "right")
                else:
                    slide.line([(x, room.top), (x, room.bottom)], FAINT, 1)
                    slide.text(x, room.bottom + 18, text.replace("-", "−"), 20, GREY)
        slide.box(room, None, GREY)
        slide.text(room.x, room.bottom + 50, self.names[0], 24, room=room.width)
        slide.text(room.left, room.top - 18, self.names[1], 24, align="left", room=room.width)

    def draw_line(self, slide: Slide, w: Array, b: float, colour: str) -> bool:
        """The line w·x + b = 0, with an arrow to its positive side. False if it is out of sight."""
        corners = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], self.high, self.low)
        v = corners @ w + b
        ends = [
            corners[i - 1] + (corners[i] - corners[i - 1]) * v[i - 1] / (v[i - 1] - v[i])
            for i in range(4)
            if (v[i - 1] > 0) != (v[i] > 0)
        ]
        if ends:
            slide.line(self.at(np.array(ends)), colour, 4)
            ((x, y),) = self.at(np.mean(ends, 0)[None])
            slope = w * (self.high - self.low) / (self.room.width, -self.room.height)
            across, down = 40 * slope / np.linalg.norm(slope)
            slide.arrow([(x, y), (x + across, y + down)], colour, 3)
        return bool(ends)
