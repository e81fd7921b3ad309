"""The numbers on a cell's wires: both of two units, or one unit's over a heat map of them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.working import rounded, signed
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.slide import Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, INK, ORANGE
from minigrad.engine import Array

from .story import Story

LISTED = 2  # units whose numbers are all written
STRIP, STRIP_WIDTH, MOST_CELLS = 12, 72, 48
LINE = 24


@dataclass
class Label:
    """Some `lines` of text, and under them a heat map of `strip`, whose cell `unit` is framed."""

    lines: Sequence[str]
    is_gradient: bool
    strip: Array | None = None
    unit: int | None = None
    size: float = 20

    @classmethod
    def of(
        cls, array: Array, story: Story, is_gradient: bool, size: float = 20, digits: int = 2
    ) -> Label:
        if array.size <= LISTED:
            lines = [signed(x, digits) for x in array]
            return cls(lines, is_gradient, size=size if array.size == 1 else 20)
        strip = array if array.size <= MOST_CELLS else None
        if (x := story.entry(array)) is None:
            return cls([f"norm {rounded(norm(array), digits)}"], is_gradient, strip)
        return cls([signed(x, digits)], is_gradient, strip, story.unit, size)

    @classmethod
    def choices(cls, array: Array, story: Story, is_gradient: bool) -> list[Label]:
        """The label, and then smaller ones for a crowded place."""
        full, brief = (cls.of(array, story, is_gradient, digits=n) for n in (2, 1))
        found = [full, cls(full.lines, is_gradient), cls(brief.lines, is_gradient)]
        return found + ([cls([", ".join(full.lines)], is_gradient)] if array.size == LISTED else [])

    @property
    def width(self) -> float:
        widths = [text_width(line, self.size, self.is_gradient) for line in self.lines]
        return max([*widths, 0 if self.strip is None else STRIP_WIDTH])

    @property
    def height(self) -> float:
        return LINE * self.size / 20 * len(self.lines) + (0 if self.strip is None else STRIP + 1)

    def draw(self, slide: Slide, place: Rect) -> None:
        step, colour = LINE * self.size / 20, ORANGE if self.is_gradient else BLUE
        for i, line in enumerate(self.lines):
            y = place.top + (i + 0.5) * step
            slide.text(place.x, y, line, self.size, colour, bold=self.is_gradient, room=place.width)
        if self.strip is not None:
            room = Rect.around(place.x, place.bottom - STRIP / 2, STRIP_WIDTH, STRIP)
            grid = draw_array(slide, self.strip, room, AMBER if self.is_gradient else BLUE)
            if self.unit is not None:
                slide.box(grid.cell(0, self.unit), None, INK)


def in_full(name: str, array: Array, most: int = 64) -> str:
    """For a hover text."""
    numbers = ", ".join(map(rounded, np.ravel(array)[:most])) + (", …" if array.size > most else "")
    return f"{name} = {numbers if array.size == 1 else f'[{numbers}]'}"
