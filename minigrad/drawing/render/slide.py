"""A 16:9 slide, on which a view places boxes, arrows and large text. Lengths are in pixels."""

from __future__ import annotations

import copy
import itertools
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from ..analysis.text import printable
from .lettering import Line, clipped, runs_of, width_of, wrapped
from .marks import Mark, Point, Shape, Words, as_graph, as_svg
from .style import GREY, INK, WHITE

if TYPE_CHECKING:
    import graphviz

WIDTH, HEIGHT, MARGIN = 1280, 720, 40
LEFT, RIGHT, BOTTOM = MARGIN, WIDTH - MARGIN, HEIGHT - 20
SMALLEST = 20  # text that can be read from the back of a lecture hall
LEADING = 1.25  # from one line to the next, as a multiple of the font's size
_ANCHORS = {"left": 0, "centre": 0.5, "right": 1}


class Rect(NamedTuple):
    """A place on a slide. `x` and `y` are its middle."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> Rect:
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def x(self) -> float:
        return self.left + self.width / 2

    @property
    def y(self) -> float:
        return self.top + self.height / 2

    def grown(self, by: float) -> Rect:
        return Rect.around(self.x, self.y, self.width + 2 * by, self.height + 2 * by)

    def meets(self, other: Rect) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def corners(self) -> list[Point]:
        """The way round it, from the middle of the top back to there."""
        left, top, right, bottom, x = self.left, self.top, self.right, self.bottom, self.x
        return [(x, top), (right, top), (right, bottom), (left, bottom), (left, top), (x, top)]


class Slide:
    """The marks drawn so far, later ones on top. The room for them is from `top` to `BOTTOM`.

    Args:
        title: The slide's one point.
        caption: Goes under the title. In a frame, the moment's caption takes its place.
        lines: How many lines to keep for the caption.
    """

    def __init__(self, title: str, caption: Line = "", lines: int = 1) -> None:
        self.title, self.caption, self.lines = title, caption, lines
        self.top = 88 + 28 * lines
        self.marks: list[Mark] = []
        self._manner: dict[str, Any] = {
            "moments": range(sys.maxsize),
            "stays": True,
            "classes": "",
            "tip": "",
        }

    # Drawing

    def box(
        self,
        place: Rect,
        fill: str | None,
        border: str | None = None,
        radius: float = 0,
        width: float = 1.5,
        dashed: bool = False,
    ) -> None:
        self.add(Shape([_bent(place.corners(), radius)], fill, border, width, dashed, curved=True))

    def circle(
        self, x: float, y: float, radius: float, fill: str | None, border: str | None = INK
    ) -> None:
        self.box(Rect.around(x, y, 2 * radius, 2 * radius), fill, border, radius, 2)

    def dots(self, points: Iterable[Point], radius: float, fill: str, corners: int = 12) -> None:
        """Many small marks as one shape. With 3 `corners` they are triangles."""
        rim = [-1j * radius * 1j ** (4 * k / corners) for k in range(corners)]
        if outlines := [_points(complex(*point) + z for z in rim) for point in points]:
            self.add(Shape(outlines, fill, fill))

    def segments(self, pairs: Iterable[Sequence[Point]], colour: str, width: float = 2) -> None:
        """Many straight lines as one shape."""
        if outlines := list(map(list, pairs)):
            self.add(Shape(outlines, None, colour, width))

    def polygon(self, points: Sequence[Point], fill: str | None, border: str | None = None) -> None:
        self.add(Shape([[*points, points[0]]], fill, border, 1.5))

    def line(
        self,
        points: Sequence[Point],
        colour: str = GREY,
        width: float = 2,
        dashed: bool = False,
        radius: float = 0,
    ) -> None:
        """A line through `points`, whose corners are rounded by `radius`."""
        self.add(Shape([_bent(points, radius)], None, colour, width, dashed, curved=True))

    def arrow(
        self,
        points: Sequence[Point],
        colour: str = GREY,
        width: float = 2,
        dashed: bool = False,
        radius: float = 0,
    ) -> None:
        """A line with a head, whose tip is at the last point."""
        *rest, before, tip = (complex(*point) for point in points)
        way = (tip - before) / (abs(tip - before) or 1)
        neck = tip - way * min(11 + 0.6 * width, 0.8 * abs(tip - before))
        wing = way * 1j * (5 + 0.75 * width)
        self.line(_points([*rest, before, neck + way]), colour, width, dashed, radius)
        self.polygon(_points([tip, neck + wing, neck - wing]), colour)

    def text(
        self,
        x: float,
        y: float,
        text: Line,
        size: float = 22,
        colour: str = INK,
        align: str = "centre",
        bold: bool = False,
        room: float = math.inf,
    ) -> Rect:
        """Write one line with `y` at its middle, and return its place.

        To fit in `room` it gets smaller, but only down to `SMALLEST`. Then it is cut short.
        """
        if size < SMALLEST:
            raise ValueError(f"Text on a slide is at least {SMALLEST} pixels high, not {size}.")
        whole = runs_of(text, colour, bold)
        if (width := width_of(whole, size)) > room:
            size = max(math.floor(size * room / width), SMALLEST)
        runs = clipped(whole, size, room)
        if runs:
            tip = {} if runs == whole else {"tip": "".join(run.text for run in whole)}
            with self._marking(**tip):
                self.add(Words(x, y, runs, size, _ANCHORS[align]))
        width = width_of(runs, size)
        return Rect(x - _ANCHORS[align] * width, y - 0.6 * size, width, 1.2 * size)

    def paragraph(
        self, place: Rect, text: Line, size: float = 22, colour: str = INK, align: str = "left"
    ) -> float:
        """Write as many lines as fit in `place`, and return the bottom of the last."""
        step = LEADING * size
        lines = wrapped(runs_of(text, colour), size, place.width, max(int(place.height / step), 1))
        x = place.left + _ANCHORS[align] * place.width
        for i, line in enumerate(lines):
            self.text(x, place.top + (i + 0.5) * step, line, size, align=align, room=place.width)
        return place.top + len(lines) * step

    def add(self, what: Shape | Words) -> None:
        self.marks.append(Mark(what, **self._manner))

    # When marks show, and how a page finds them

    def since(self, moment: int) -> AbstractContextManager[None]:
        """The marks drawn in this block appear at that moment, and stay."""
        return self._marking(moments=range(moment, sys.maxsize))

    def only(self, moment: int, until: int | None = None) -> AbstractContextManager[None]:
        """The marks drawn in this block show at that moment, or from it to just before `until`."""
        stop = moment + 1 if until is None else until
        return self._marking(moments=range(moment, stop), stays=False)

    def marking(self, *classes: str, tip: str = "") -> AbstractContextManager[None]:
        """The marks drawn in this block get these SVG classes, and `tip` as their hover text."""
        tip = "\n".join(map(printable, tip.split("\n"))) or self._manner["tip"]
        return self._marking(classes=" ".join((self._manner["classes"], *classes)).strip(), tip=tip)

    def target(self, place: Rect, selector: str) -> None:
        """An unseen box, by which a page finds this place. `selector` is such as ".row0.t3"."""
        with self.marking("target", *selector.split(".")[1:]):
            self.add(Shape([place.corners()[1:5]], None))

    @contextmanager
    def _marking(self, **manner: Any) -> Iterator[None]:
        before, self._manner = self._manner, self._manner | manner
        yield
        self._manner = before

    def copy(self) -> Slide:
        """A slide that starts with these marks."""
        other = copy.copy(self)
        other.marks = list(self.marks)
        return other

    def at(self, moment: int, caption: Line) -> Slide:
        """The slide as it is at one moment."""
        frame = copy.copy(self)
        frame.caption = caption
        shown = (mark for mark in self.marks if moment in mark.moments)
        frame.marks = [mark if mark.stays else mark._replace(stays=True) for mark in shown]
        return frame

    # Writing out

    def svg(self) -> str:
        return as_svg(self._finished(), WIDTH, HEIGHT)

    def graph(self) -> graphviz.Digraph:
        return as_graph(self._finished(), WIDTH, HEIGHT)

    def _finished(self) -> list[Mark]:
        sheet, room = Slide(""), RIGHT - LEFT
        with sheet.marking("sheet"):
            sheet.box(Rect(0, 0, WIDTH, HEIGHT), WHITE)
        with sheet.marking("title"):
            sheet.text(LEFT, 48, self.title, 34, align="left", bold=True, room=room)
        with sheet.marking("caption"):
            if self.lines:
                fits = width_of(runs_of(self.caption), 22) <= 0.95 * room * self.lines
                place = Rect(LEFT, 78, room, 28 * self.lines)
                sheet.paragraph(place, self.caption, 22 if fits else SMALLEST)
        return sheet.marks + [mark for mark in self.marks if mark.stays]


def _points(places: Iterable[complex]) -> list[Point]:
    return [(z.real, z.imag) for z in places]


def _bent(points: Sequence[Point], radius: float) -> list[Point]:
    """The Bézier curves that go straight from point to point, and round each corner."""
    path = [complex(*point) for point, _ in itertools.groupby(points)]
    curve = [path[0]]
    for i in range(1, len(path) - 1):
        before, corner, after = curve[-1], path[i], path[i + 1]
        ahead = abs(after - corner) / (1 if i == len(path) - 2 else 2)
        r = min(radius, abs(corner - before), ahead)
        start = corner + r * (before - corner) / (abs(before - corner) or 1)
        end = corner + r * (after - corner) / abs(after - corner)
        curve += [before, start, start]
        if r:  # control points 0.55 of the way to the corner give a quarter of a circle
            curve += [start + 0.55 * (corner - start), end + 0.55 * (corner - end), end]
    return _points([*curve, curve[-1], path[-1], path[-1]])
