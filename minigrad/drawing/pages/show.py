"""A show is what the stepper plays: a row of moments, with a figure for them all or one for each.

This file writes a show as the JSON that stepping/show.js describes.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ..analysis.summaries import Numbers
from ..analysis.text import decimal, dimensions
from ..render.boxes import Moment
from ..render.marks import Mark, Words, as_svg, element
from ..render.picture import Frame, Picture
from ..render.slide import HEIGHT, WIDTH
from .page import Pool

if TYPE_CHECKING:
    import graphviz

MOST_NUMBERS = 500_000  # in all the tables of a page together


@dataclass
class Cue(Moment):
    """A moment, with what the page should keep in view and offer to open."""

    named: list[str] = field(default_factory=list)  # selectors of other marks that it speaks of
    spot: int | None = None  # the number of the spot that it is about
    framed: bool = False  # whether its marks are so small that they need a frame around them


class Spot(NamedTuple):
    """Some marks that the reader can point at, to see their numbers or to open them."""

    selector: str
    text: str
    arrays: Sequence[tuple[str, Numbers]] = ()
    label: str = ""  # a short name, such as "step 3"
    inside: Show | None = None


class Marked(NamedTuple):
    """One figure, whose marks light up in turn. `heading` is for one that has no title on it."""

    graph: graphviz.Digraph
    cues: Sequence[Cue]
    spots: Sequence[Spot]
    heading: str = ""


class Slides(NamedTuple):
    """A slide for each moment. `heading` takes the place of their own titles."""

    frames: Sequence[Frame]
    spots: Sequence[Spot] = ()
    heading: str = ""


Show = Marked | Slides


class Writer:
    """Writes shows. `pool` gathers their tables and the figures of those that open."""

    def __init__(self, main: Show) -> None:
        self.largest = _largest_table(main)
        self.pool = Pool()
        self.insides: list[dict[str, Any]] = []

    def show(self, show: Show, figures: Pool) -> dict[str, Any]:
        """The show as plain data. Its figures go into the pool that is given."""
        spots = [self._spot(spot) for spot in show.spots]
        if isinstance(show, Slides):
            return _slides(show, figures) | {"spots": spots}
        return {
            "heading": show.heading,
            "figure": figures.add([plain_svg(Picture(show.graph).svg())]),
            "moments": [vars(cue) for cue in show.cues],
            "spots": spots,
        }

    def _spot(self, spot: Spot) -> dict[str, Any]:
        tables = [(name, self.pool.place(_table(x, self.largest))) for name, x in spot.arrays]
        written: dict[str, Any] = {"selector": spot.selector, "text": spot.text, "tables": tables}
        if spot.inside is not None:
            self.insides.append(self.show(spot.inside, self.pool))
            written["opens"] = len(self.insides) - 1
        return written | {"label": spot.label}


def plain_svg(svg: str) -> str:
    """The SVG without Graphviz' own tooltips, and the namespaces that HTML does not need."""
    tag, rest = svg.split(">", 1)
    rest = re.sub(r"<title>[^<]*</title>\n?|<!--[^<]*?-->\n?", "", rest)
    return re.sub(r' xmlns[:\w]*="[^"]*"', "", tag) + ">" + rest


def _slides(show: Slides, pool: Pool) -> dict[str, Any]:
    """Each slide without its title and caption, which the page sets so that they can wrap."""
    written: dict[tuple[int, str, str], tuple[Mark, str]] = {}  # holding a mark keeps its id taken

    def once(mark: Mark) -> str:
        key = id(mark.what), mark.classes, mark.tip
        if key not in written:
            written[key] = mark, element(mark)
        return written[key][1]

    start, end = plain_svg(as_svg([], WIDTH, HEIGHT)).split("\n", 1)
    moments, top = [], HEIGHT
    for frame in show.frames:
        slide = frame.draw()
        figure = pool.add([start, *(once(mark) for mark in slide.marks if mark.stays), end])
        caption = {"phase": frame.phase, "line": frame.caption, "remark": frame.remark}
        heading = show.heading or slide.title
        moments.append(caption | {"heading": heading, "figure": figure, "about": frame.about})
        top = min(top, slide.top)
    words = [mark.what for mark, _ in written.values() if isinstance(mark.what, Words)]
    return {"moments": moments, "top": min([top, *(x.y - x.size / 2 for x in words)])}


def _sizes(show: Show | None) -> Iterator[int]:
    """The size of each array that could have a table, in a show and in those inside it."""
    for spot in show.spots if show else ():
        yield from (x.size for _, x in spot.arrays if x.array is not None)
        yield from _sizes(spot.inside)


def _largest_table(show: Show) -> int:
    """The size up to which a page has room for every array. The smallest come first."""
    largest, total = 0, 0
    for size, count in sorted(Counter(_sizes(show)).items()):
        if (total := total + size * count) > MOST_NUMBERS:
            break
        largest = size
    return largest


def _table(numbers: Numbers, largest: int) -> str:
    """A line about an array, and then its rows. A blank line goes between its matrices."""
    if not numbers.shape:
        return f"= {decimal(numbers.first[0])}"
    about = f"({dimensions(numbers.shape)}), norm {decimal(numbers.norm)}"
    if numbers.array is not None and numbers.size <= largest:
        elements = numbers.array.ravel().tolist()
    else:
        elements = numbers.first
    if len(elements) < numbers.size:
        about += f"; the first {len(elements)} of {numbers.size:,}"
    cells = [decimal(x).replace("-", "−") for x in elements]
    height, width = (max(n, 1) for n in (1, *numbers.shape)[-2:])
    lines = [about]
    for row, i in enumerate(range(0, len(cells), width)):
        if row and height > 1 and row % height == 0:
            lines.append("")
        lines.append(" ".join(cells[i : i + width]))
    return "\n".join(lines)
