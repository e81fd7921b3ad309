"""A cell as a table of its equations, for when it has too many parts to lay out."""

from __future__ import annotations

from minigrad.drawing.analysis.inside.cell import Cell
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import Run, wrapped
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, GREY, ORANGE, PANEL

from .story import Story

MOST_ROWS, COLUMN = 10, 250


def draw_table(slide: Slide, cell: Cell, story: Story, options: Options) -> None:
    """A row for each value that has a name. If those are too many, the last ones."""
    named = [part for part in cell.parts if part.name]
    rows, top = named[-MOST_ROWS:], slide.top + 36
    columns = [("value", BLUE, BLUE)] if options.forward else []
    columns += [("gradient", ORANGE, AMBER)] if options.backward else []
    left, height = RIGHT - COLUMN * len(columns), min((BOTTOM - top) / len(rows), 84)
    notes = [f"example {cell.example + 1} of {cell.examples}"] if cell.examples > 1 else []
    notes += [f"the last {len(rows)} of {len(named)} values"] if len(rows) < len(named) else []
    slide.text(LEFT + 12, top - 18, ", ".join(notes), 20, GREY, "left")
    for j, (what, ink, _) in enumerate(columns):
        slide.text(left + (j + 0.5) * COLUMN, top - 18, what, 22, ink, bold=True)
    for i, part in enumerate(rows):
        row = Rect(LEFT, top + i * height, RIGHT - LEFT, height - 3)
        slide.box(row, PANEL, None, 6)
        text = [Run(part.symbol, bold=True), Run(f" = {part.formula}" if part.formula else "")]
        lines = wrapped(text, 20, left - LEFT - 24, 2)
        slide.paragraph(Rect(LEFT + 12, row.y - 12.5 * len(lines), left - LEFT - 24, 51), text, 20)
        for j, (what, _, fill) in enumerate(columns):
            if (array := part.value if what == "value" else part.gradient) is not None:
                with slide.since(story.when[what, part]):
                    room = Rect.around(left + (j + 0.5) * COLUMN, row.y, COLUMN - 12, 34)
                    draw_array(slide, array, room, fill)
