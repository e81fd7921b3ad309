"""A cell as a slide, with its moments."""

from __future__ import annotations

from minigrad.drawing.analysis.inside.cell import Cell
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Frame
from minigrad.drawing.render.slide import Slide

from .figure import Figure
from .layout import lay_out
from .story import Story
from .table import draw_table


def cell_slide(
    cell: Cell, title: str, options: Options, unit: int = 0
) -> tuple[Slide, list[Frame]]:
    story = Story(cell, options, unit)
    padding = "This step is padding, so the states pass through unchanged."
    slide = Slide(title, padding if cell.is_padding else story.equations())
    if (layout := lay_out(cell)) is None:
        draw_table(slide, cell, story, options)
    else:
        Figure(slide, cell, layout, story, options).draw()
    return slide, story.script.frames(slide)
