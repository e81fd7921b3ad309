"""The drawing of a cell: values go along thin grey wires, and gradients come back beside them."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

from minigrad.drawing.analysis.inside.cell import Cell, Exit, Part, Wire, total
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.working import signed
from minigrad.drawing.render import style
from minigrad.drawing.render.gradients import Arrows, draw_key
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.marks import Point
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import BLUE, FAINT, GREY, INK, ORANGE, WHITE
from minigrad.drawing.render.wires import beside, between, places_beside
from minigrad.engine import Array

from .labels import LISTED, Label, in_full
from .layout import Layout, heading
from .story import Story, derivative

ASIDE, GAP = 9, 20  # from the middle of a wire to each of its two arrows, and to its labels
MARGIN = 130  # the room for a label at the slide's edge
BASE = 688  # the line of the inputs and the key


class Stretch(NamedTuple):
    """A piece of wire, with the wires and exits that share it."""

    source: Part
    ways: list[Wire | Exit]
    path: list[Point]
    before: Point | None  # where it branches from, unless it starts at the source

    @property
    def gradient(self) -> Array | None:
        return total(way.gradient for way in self.ways)


class Figure:
    def __init__(
        self, slide: Slide, cell: Cell, layout: Layout, story: Story, options: Options
    ) -> None:
        self.slide, self.cell, self.story, self.options = slide, cell, story, options
        self.layout, self.places = layout, layout.places
        self.stretches = [x for part in cell.parts for x in self._stretches(part)]
        sizes = (self._size(x.gradient) for x in self.stretches if x.gradient is not None)
        self.arrows = Arrows(sizes, widest=15)
        self.taken = [place.grown(1) for place in self.places.values()]  # no label goes there
        for path in layout.paths.values():
            self.taken += [between(a, b).grown(GAP - 6) for a, b in itertools.pairwise(path)]

    def draw(self) -> None:
        slide, frame = self.slide, self.layout.frame
        slide.box(frame, style.PANEL, FAINT, 20)
        for y in self.layout.rails:
            slide.box(Rect.around(frame.x, y, frame.width - 2, 64), style.PALE_ORANGE)
        for way, path in self.layout.paths.items():
            source, target = (way.part, way) if isinstance(way, Exit) else (way.source, way.target)
            with self._since("value", source):
                points = beside(path, self._aside(), self.places[source], self.places[target])
                slide.arrow(points, radius=12)
        for stretch in reversed(self.stretches) if self.options.backward else []:
            self._gradient_arrow(stretch)
        for part in self.cell.parts:
            with slide.marking(part.kind, tip=self._tip(part)):
                self._part(part)
        for exit in self.cell.exits:
            origin = f"from {next(iter(exit.gradients))}" if len(exit.gradients) == 1 else None
            origin = "from next" if text_width(origin or "", 20) > MARGIN + 10 else origin
            self._port(exit.part, exit, origin or derivative(exit.part), RIGHT - MARGIN / 2 + 6)
        for stretch in self.stretches:
            self._gradient_label(stretch)
        for stretch in self.stretches:
            self._value_label(stretch)
        self._footer()

    def _since(self, what: str, thing: Hashable) -> AbstractContextManager[None]:
        return self.slide.since(self.story.when.get((what, thing), 0))

    def _aside(self) -> float:
        return ASIDE if self.options.backward else 0

    def _size(self, gradient: Array) -> float:
        """The size of what the label says."""
        x = self.story.entry(gradient) if gradient.size > LISTED else None
        return norm(gradient) if x is None else abs(x)

    def _tip(self, part: Part) -> str:
        lines = [f"{part.symbol} = {part.formula}"] if part.name and part.formula else []
        lines += [in_full(part.symbol, part.value)] if self.options.forward else []
        if part.gradient is not None and self.options.backward:
            lines.append(in_full(derivative(part), part.gradient))
        return "\n".join(lines)

    # Wires

    def _stretches(self, part: Part) -> Iterator[Stretch]:
        """The wires that leave a part, cut where they branch."""
        ways = [*self.cell.leaving(part), *(x for x in self.cell.exits if x.part is part)]
        paths = {way: self.layout.paths[way] for way in ways if way in self.layout.paths}
        steps = {way: list(itertools.pairwise(path)) for way, path in paths.items()}
        done = []
        for way, own in steps.items():
            sharing = itertools.groupby(own, lambda step: [x for x in steps if step in steps[x]])
            for shared, group in sharing:
                if shared not in done:
                    done.append(shared)
                    run = list(group)
                    i = own.index(run[0])
                    path = [run[0][0], *(end for _, end in run)]
                    yield Stretch(part, shared, path, paths[way][i - 1] if i else None)

    def _moment(self, stretch: Stretch) -> Hashable:
        return stretch.ways[0] if len(stretch.ways) == 1 else stretch.source

    def _gradient_arrow(self, stretch: Stretch) -> None:
        if stretch.gradient is None:
            return
        source, (way, *others), path, before = stretch
        start = None if before else self.places[source]
        end = None if others else self.places[way if isinstance(way, Exit) else way.target]
        if before:  # begin a little way along the trunk, so as to curve out of it
            a, b = complex(*path[0]), complex(*before)
            lead = a + 22 * (b - a) / abs(b - a)
            path = [(lead.real, lead.imag), *path]
        points = beside(path, -ASIDE, start, end)[::-1]
        with self._since("gradient", self._moment(stretch)), self.slide.marking("gradient"):
            self.arrows.draw(self.slide, points, self._size(stretch.gradient), head=not before)

    def _put(self, label: Label, path: list[Point], side: int) -> bool:
        """Draw the label beside a wire, if there is room. If not, it is in the hover text."""
        frame = self.layout.frame
        for place in places_beside(path, label.width, label.height, GAP, side):
            inside = frame.left < place.left and place.right < frame.right and frame.top < place.top
            if inside and place.bottom < frame.bottom and not any(map(place.meets, self.taken)):
                self.taken.append(place.grown(3))
                label.draw(self.slide, place)
                return True
        return False

    def _gradient_label(self, stretch: Stretch) -> None:
        source, ways, path, before = stretch
        at_port = not source.wires if not before else len(ways) > 1
        if stretch.gradient is None or not self.options.backward or at_port:
            return
        if len(ways) == 1 and isinstance(ways[0], Exit):
            return
        labels = Label.choices(stretch.gradient, self.story, True)
        if len(ways) > 1 and stretch.gradient.size != LISTED and path[0][1] == path[-1][1]:
            numbers = self.story.sum_of([way.gradient for way in ways], stretch.gradient)
            labels[:0] = [Label([x], True) for x in (f"{derivative(source)} = {numbers}", numbers)]
        with self._since("gradient", self._moment(stretch)):
            any(self._put(label, path, -1) for label in labels)

    def _value_label(self, stretch: Stretch) -> None:
        part = stretch.source
        leaves = any(exit.part is part for exit in self.cell.exits)
        if (
            self.options.forward
            and part.kind in ("op", "weight")
            and not (stretch.before or leaves)
        ):
            labels = Label.choices(part.value, self.story, False)
            if part.name:
                labels.insert(0, replace(labels[0], lines=[part.symbol, *labels[0].lines]))
            with self._since("value", part):
                any(self._put(label, stretch.path, 1) for label in labels)

    # Parts

    def _part(self, part: Part) -> None:
        slide = self.slide
        if part.kind == "state":
            self._port(part, part, derivative(part), LEFT + MARGIN / 2 - 6)
        elif part.kind == "layer":
            self._layer(part, self.places[part])
        elif part.kind != "input":
            place, size = self.places[part], 32 if len(part.label) == 1 else 22
            fill = style.LILAC if part.kind == "weight" else WHITE
            slide.box(place, fill, INK, place.height / 2, 2)
            slide.text(place.x, place.y, part.label, size, room=place.width - 6)
        elif part in self.places:
            place = self.places[part]
            slide.text(place.x + 26, place.y - 8, part.symbol, 24, align="left", room=90)
            self.taken.append(Rect(place.x, place.y - 26, 120, 36))
        if part.formula:
            moments = [self.story.when["value", part]] if self.options.forward else []
            moments += [self.story.when.get(("gradient", wire), 0) for wire in part.wires]
            for moment in set(moments) - {0}:
                with slide.only(moment):
                    place = self.places[part].grown(5)
                    slide.box(place, None, INK, 14 if part.kind == "layer" else place.height / 2, 3)

    def _layer(self, part: Part, place: Rect) -> None:
        slide, room = self.slide, place.width - 10
        slide.box(place, WHITE, None, 10)
        band = Rect(place.left, place.bottom - 26, place.width, 26)
        slide.box(band, style.LILAC, None, 10)
        slide.box(band._replace(height=13), style.LILAC)
        slide.box(place, None, INK, 10)
        slide.text(place.x, band.y, f"{part.label} layer", 20, room=room)
        label, top = Label.of(part.value, self.story, False), place.top + (30 if part.name else 16)
        slide.text(place.x, place.top + 17, heading(part), 22, bold=True, room=room)
        body = Rect(place.left + 5, top, room, band.top - top - 2)
        with self._since("value", part):
            if part.is_gate and part.value.size == 1:
                bar = Rect(body.left + 4, body.y - 9, room - 68, 18)
                slide.box(bar, FAINT)
                slide.box(bar._replace(width=bar.width * part.value[0]), BLUE)
                slide.text(body.right - 2, body.y, f"{part.value[0]:.2f}", 22, BLUE, "right", True)
            elif part.value.size == LISTED:
                draw_array(
                    slide, part.value, Rect.around(body.x, body.y, room, 30), plus=not part.is_gate
                )
            else:
                label.draw(slide, Rect.around(body.x, body.y, room, label.height))
        inputs = [wire.source.symbol for wire in part.wires if wire not in self.layout.paths]
        if inputs:
            x = place.x + 46
            slide.arrow([(x, place.bottom + 22), (x, place.bottom + 1)])
            y, room = place.bottom + 36, place.width - 30
            self.taken.append(slide.text(x - 18, y, ", ".join(inputs), 20, align="left", room=room))

    def _port(self, part: Part, way: Part | Exit, caption: str, x: float) -> None:
        """A state at the slide's edge: its gradient above the wire, and its value below."""
        slide, y = self.slide, self.places[way].y
        if way.gradient is not None and self.options.backward:
            label = Label.of(way.gradient, self.story, True, 26 if part.value.size == 1 else 20)
            place = Rect(x - MARGIN / 2, y - GAP - 6 - label.height, MARGIN, label.height)
            with self._since("gradient", way):
                slide.text(x, place.top - 13, caption, 20, ORANGE, room=MARGIN + 10)
                label.draw(slide, place)
        label = Label.of(part.value, self.story, False, 22)
        wide = min(label.width, MARGIN - 46) if self.options.forward else 0
        name = slide.text(x - wide / 2 - 3, y + 34, part.symbol, 22, room=MARGIN + 4 - wide)
        if self.options.forward:
            with self._since("value", part):
                label.draw(
                    slide,
                    Rect(
                        name.right + 6,
                        y + 21,
                        max(wide, 96 if wide < label.width else 0),
                        label.height,
                    ),
                )

    def _footer(self) -> None:
        """The inputs' values, which numbers are shown, and the key."""
        slide, story, cell = self.slide, self.story, self.cell
        inset = MARGIN + 20 if story.units == LISTED else 0  # the lowest state's numbers reach here
        x = float(LEFT + inset)
        inputs = [part for part in cell.parts if part.kind == "input" and self.options.forward]
        for part in inputs[:1]:
            x = slide.text(x, BASE, f"{part.symbol} =", 22, align="left", room=120).right + 8
            if part.value.size == 1:
                x = slide.text(x, BASE, signed(part.value[0]), 22, BLUE, "left").right + 24
                continue
            room = Rect(x, BASE - 14, min(88 * part.value.size, 260), 28)
            with slide.marking(tip=self._tip(part)):
                x = draw_array(slide, part.value, room).place.right + 24
        notes = [f"example {cell.example + 1} of {cell.examples}"] if cell.examples > 1 else []
        notes += [f"unit {story.unit + 1} of {story.units}"] if story.units > LISTED else []
        left = draw_key(slide, RIGHT - inset, BASE, self.options)
        if notes:
            slide.text(
                x, BASE, f"Numbers: {', '.join(notes)}", 20, GREY, "left", room=left - x - 12
            )
