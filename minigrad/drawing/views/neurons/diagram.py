"""Units joined by wires, in columns or in a ring. What has no room is left out, never shrunk."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minigrad.drawing.analysis.text import decimal, shorten, subscript
from minigrad.drawing.render.lettering import Run, text_width
from minigrad.drawing.render.marks import Point
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, SMALLEST, Rect, Slide
from minigrad.drawing.render.style import BLUE, GREY, INK, LILAC, PALE_LILAC, PURPLE, WHITE, blend

from .layout import Size, crosses, in_a_ring, in_columns, label_places, rim

LINE, CIRCLE = 25, 62
MOST_ROWS, MOST_LABELS = 7, 20  # in one column, and in one gap
ZOOMS = (1.4, 1.2, 1.0)
NAME, VALUE, MAIN, ALL = range(4)  # how much of a unit is written


def written(x: Any, digits: int = 4) -> str:
    """A number with the decimals of a worked example."""
    text = decimal(float(x), digits)
    return "−" + text[1:] if text[0] == "-" else text


def weight_name(source: int, target: int, letter: str = "w") -> str:
    """w₁₂ is the weight from the first unit to the second. Both are given counted from 0."""
    comma = "," if max(source, target) > 8 else ""
    return letter + subscript(source + 1) + comma + subscript(target + 1)


def kept(count: int, most: int = MOST_ROWS) -> list[int | None]:
    """Which of so many rows are drawn. None stands for those that are left out."""
    return list(range(count)) if count <= most else [0, 1, 2, None, count - 2, count - 1]


class Note(NamedTuple):
    """A line in a unit. Until it is `known`, it only keeps its room."""

    text: str
    ink: str = INK
    detail: int = ALL
    known: bool = True


@dataclass(eq=False)
class Unit:
    """A neuron. One with no `name` stands for rows that are left out."""

    name: str = ""
    value: str = ""
    notes: list[Note] = field(default_factory=list)
    known: bool = True  # whether its value is written yet
    lit: bool = False
    fill: str = WHITE

    def lines(self, detail: int) -> list[Note]:
        name = shorten(self.name, 16)
        heading = f"{name} = {self.value}" if self.value and detail > NAME else name
        return [Note(heading), *(note for note in self.notes if note.detail <= detail)]

    def size(self, detail: int, zoom: float) -> Size:
        heading, *notes = self.lines(detail)
        widths = [text_width(note.text, SMALLEST) for note in notes]
        width = max([text_width(heading.text, SMALLEST, bold=True), *widths]) + 20
        if not self.name:
            return CIRCLE * zoom, 30
        if width <= CIRCLE and not notes:
            return CIRCLE * zoom, CIRCLE * zoom
        return width * zoom, (16 + LINE * (1 + len(notes))) * zoom


@dataclass(eq=False)
class Wire:
    """A connection. Its `labels` go from the fullest to the shortest, each a list of lines."""

    source: Unit
    target: Unit
    weight: float = 1
    labels: list[list[Run]] = field(default_factory=list)
    ink: str = PURPLE
    end: str = "arrow"  # or "dot" for one that inhibits, or "none" for one that goes both ways
    lit: bool = False

    def size(self, choice: int, zoom: float) -> Size:
        lines = self.label(choice)
        width = 12 + max(text_width(run.text, SMALLEST) for run in lines)
        return width * zoom, (4 + 24 * len(lines)) * zoom

    def label(self, choice: int) -> list[Run]:
        return self.labels[min(choice, len(self.labels) - 1)]


class Diagram:
    """Finds the places of a network in `room`. It is `whole` if nothing had to be left out.

    Args:
        columns: The units from left to right. A single column is drawn as a ring.
        wires: They run to the right, or anywhere in a ring.
        room: The space that it may take.
        zoom: How much larger than the least its text is; by default as large as keeps it whole.
    """

    def __init__(
        self, columns: list[list[Unit]], wires: list[Wire], room: Rect, zoom: float | None = None
    ) -> None:
        self.columns, self.wires, self.room = columns, wires, room
        self.depth = {unit: k for k, column in enumerate(columns) for unit in column}
        self.places: dict[Any, Rect] = {}
        self.labels: dict[Wire, tuple[Rect, list[Run]]] = {}
        self.detail, self.whole = ALL, False
        for tried in ZOOMS if zoom is None else [zoom]:
            self.zoom = tried
            self._arrange(opened=False)
            if self.whole:
                return
        if any(wire.lit for wire in wires):
            self._arrange(opened=True)

    @property
    def size(self) -> int:
        """The size of the text."""
        return round(SMALLEST * self.zoom)

    def _arrange(self, opened: bool) -> None:
        """If it is `opened`, the gap with the lit wires takes most of the spare width."""
        self.paths = self._ring() if len(self.columns) == 1 else self._layers(opened)
        self.whole = all(unit.lines(self.detail) == unit.lines(ALL) for unit in self.depth)
        self.whole = self.whole and not any(map(self._is_hidden, self.wires))
        self.labels = {}
        for k in range(len(self.columns)):
            group = [wire for wire in self.wires if self.depth[wire.target] == k]
            if not self._label(group, self.wires):  # then label only what this moment is about
                lit = [wire for wire in group if wire.lit]
                self._label(lit, lit)

    def _is_hidden(self, wire: Wire) -> bool:
        """Whether a wire in a ring passes under a unit that it does not belong to."""
        *_, before, end = self.paths[wire]
        others = (unit for unit in self.depth if unit not in (wire.source, wire.target))
        is_ring = len(self.columns) == 1
        return is_ring and any(crosses((before, end), self.places[x].grown(4)) for x in others)

    def _layers(self, opened: bool) -> dict[Wire, list[Point]]:
        """A wire that skips a column passes above or below it, in a lane that its source owns."""
        slots: list[list[Any]] = [list(column) for column in self.columns]
        lanes = {}
        for wire in self.wires:
            column = self.columns[first := self.depth[wire.source]]
            lanes[wire] = [(wire.source, k) for k in range(first + 1, self.depth[wire.target])]
            is_upper = column.index(wire.source) < len(column) / 2
            for lane in lanes[wire]:
                if lane not in (slot := slots[lane[1]]):
                    slot.insert(
                        slot.index(self.columns[lane[1]][0]) if is_upper else len(slot), lane
                    )
        wishes = []
        for k in range(1, len(slots)):
            group = [wire for wire in self.wires if self.depth[wire.target] == k and wire.labels]
            wish = 1 + math.sqrt(len(group)) if len(group) <= MOST_LABELS else 2
            wishes.append(50 if opened and any(wire.lit for wire in group) else wish)
        for detail in (ALL, MAIN, VALUE, NAME):
            sizes = [
                {x: x.size(detail, self.zoom) if x in self.depth else (0, 0) for x in s}
                for s in slots
            ]
            (self.places, fits), self.detail = in_columns(sizes, wishes, self.room), detail
            if fits:
                break

        def path(wire: Wire) -> list[Point]:
            start, *passed, end = (self.places[x] for x in (wire.source, *lanes[wire], wire.target))
            middle = [(x, lane.y) for lane in passed for x in (lane.left, lane.right)]
            before = middle[-1] if middle else (start.right, start.y)
            aside = max(min((before[1] - end.y) / 24, 14), -14)  # so that the heads stay apart
            return [(start.right, start.y), *middle, (end.left - 1, end.y + aside)]

        return {wire: path(wire) for wire in self.wires}

    def _ring(self) -> dict[Wire, list[Point]]:
        """Two wires between one pair of units lie side by side, and a loop points outwards."""
        self.detail = ALL if len(self.depth) * self.zoom**2 <= 10 else VALUE
        sizes = {unit: unit.size(self.detail, self.zoom) for unit in self.depth}
        has_loops = any(wire.source is wire.target for wire in self.wires)
        self.places = in_a_ring(sizes, self.room.grown(-56 if has_loops else -4))
        pairs, paths = {(wire.source, wire.target) for wire in self.wires}, {}
        for wire in self.wires:
            a, b = self.places[wire.source], self.places[wire.target]
            if a is b:
                way, edge = (-1, a.top) if a.y <= self.room.y else (1, a.bottom)
                far = edge + 40 * way
                paths[wire] = [(a.x - 16, edge), (a.x - 22, far), (a.x + 22, far), (a.x + 16, edge)]
                continue
            side = complex(b.y - a.y, a.x - b.x) * 0.3 * ((wire.target, wire.source) in pairs)
            ends = (a, (b.x + side.real, b.y + side.imag)), (b, (a.x + side.real, a.y + side.imag))
            paths[wire] = [rim(place, towards) for place, towards in ends]
        return paths

    def _label(self, wires: list[Wire], in_the_way: list[Wire]) -> bool:
        """Give all these wires the fullest labels that fit, or else none."""
        wires = [wire for wire in wires if wire.labels and wire.source is not wire.target]
        boxes = [self.places[unit] for unit in self.depth] + [p for p, _ in self.labels.values()]
        paths = {wire: self.paths[wire] for wire in in_the_way}
        choices = max((len(wire.labels) for wire in wires), default=1)
        for choice in range(choices if len(wires) <= MOST_LABELS else 0):
            found = label_places(
                {wire: wire.size(choice, self.zoom) for wire in wires}, paths, boxes
            )
            if found is not None:
                self.labels |= {wire: (place, wire.label(choice)) for wire, place in found.items()}
                self.whole = self.whole and choice == 0
                return True
        self.whole = False
        return False

    def draw(self, slide: Slide, titles: Sequence[str] = ()) -> None:
        """Draw it, with a title over each column."""
        largest = max((abs(w.weight) for w in self.wires if math.isfinite(w.weight)), default=0)
        any_lit = any(wire.lit for wire in self.wires)
        for wire in sorted(self.wires, key=lambda wire: wire.lit):
            strength = abs(wire.weight) / (largest or 1) if math.isfinite(wire.weight) else 1
            self._wire(slide, wire, 1.2 + 2.3 * strength, any_lit and not wire.lit)
        for wire, (place, lines) in self.labels.items():
            with slide.marking("label"):
                slide.box(place, PALE_LILAC, wire.ink if wire.lit else LILAC, 8)
                for i, run in enumerate(lines):
                    slide.text(place.x, place.top + (14 + 24 * i) * self.zoom, run, self.size)
        for unit in self.depth:
            with slide.marking(
                "unit", tip="\n".join(x.text for x in unit.lines(ALL) if unit.known)
            ):
                self._unit(slide, unit)
        middles = [self.places[column[0]].x for column in self.columns]
        for k, title in enumerate(titles):
            nearest = min(abs(x - middles[k]) for x in middles if x != middles[k])
            edges = middles[k] - self.room.left, self.room.right - middles[k]
            room = min(nearest - 10, 2 * min(edges) + 70)
            slide.text(middles[k], self.room.top - 18, title, SMALLEST, GREY, room=room)

    def _wire(self, slide: Slide, wire: Wire, width: float, faded: bool) -> None:
        path, dashed = self.paths[wire], wire.weight < 0
        ink = blend((wire.ink, WHITE), 0.85) if faded else wire.ink
        is_crowded = len(self.wires) > 40 and not wire.lit
        name = f"{wire.source.name} to {wire.target.name}"
        tip = "\n".join([name, *(run.text for run in wire.labels[0])]) if wire.labels else name
        with slide.marking("wire", tip=tip):
            if wire.end == "arrow" and not is_crowded:
                slide.arrow(path, ink, width, dashed, radius=14)
            else:
                slide.line(path, ink, width / (1 + is_crowded), dashed, radius=14)
            if wire.end == "dot":
                before, end = (complex(*point) for point in path[-2:])
                middle = end - 8 * (end - before) / abs(end - before)
                slide.circle(middle.real, middle.imag, 7, WHITE, ink)
        if wire.source is wire.target and wire.labels and len(self.depth) <= 6:
            slide.text(path[2][0] + 8, path[2][1], wire.labels[-1], SMALLEST, align="left")

    def _unit(self, slide: Slide, unit: Unit) -> None:
        place, (heading, *notes) = self.places[unit], unit.lines(self.detail)
        if not unit.name:
            slide.text(place.x, place.y, "⋮", 26, GREY)
            return
        radius = 14 if notes else place.height / 2
        slide.box(place, unit.fill, INK if unit.lit else BLUE, radius, 4 if unit.lit else 2)
        y = place.y - LINE * self.zoom * len(notes) / 2
        heading = heading if unit.known else unit.lines(NAME)[0]
        slide.text(place.x, y, heading.text, self.size, BLUE, bold=True)
        for i, note in enumerate(notes, 1):
            slide.text(
                place.x,
                y + LINE * self.zoom * i,
                note.text if note.known else "",
                self.size,
                note.ink,
            )


def room_on(slide: Slide, legend: str, size: Size = (1280, 720)) -> Rect:
    """Write the legend at the foot of a sheet of this size, and return the room that is left."""
    right, bottom = RIGHT + size[0] - 1280, BOTTOM + size[1] - 720
    slide.text(LEFT, bottom - 8, legend, SMALLEST, GREY, "left", room=right - LEFT)
    return Rect(LEFT, slide.top + 36, right - LEFT, bottom - slide.top - 68)
