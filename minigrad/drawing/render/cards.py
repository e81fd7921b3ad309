"""An op graph on a slide. Graphviz only says where the boxes and arrows go."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..analysis.summaries import Numbers
from ..analysis.text import dimensions
from ..analysis.working import rounded, signed
from .boxes import KINDS, ROLES, Arrow, Box, Scene, before_number
from .files import render
from .gradients import Arrows
from .grids import draw_array, fit_array
from .lettering import text_width, wrapped
from .marks import Point
from .options import Options
from .slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from .style import AMBER, BLUE, GREY, INK, ORANGE, PANEL, WHITE

PAD = 9
MOST_BOXES, FEW = 30, 6


class Room(NamedTuple):
    """How much space a box may use: its font, the width of its text, and an array's size."""

    font: int
    text: int
    width: int
    height: int
    labels: bool  # whether every arrow gets its number, or only those that meet


ROOMS = (
    Room(26, 330, 400, 190, True),
    Room(22, 270, 330, 110, True),
    Room(20, 220, 250, 84, False),
    Room(20, 170, 200, 56, False),
    Room(20, 150, 200, 28, False),
)


class Row(NamedTuple):
    """A line of a box: some text, or an array."""

    role: str
    text: str
    width: float
    height: float
    numbers: Numbers | None = None


def graph_slide(
    scene: Scene, options: Options, only: Sequence[int] | None = None, lines: int = 1
) -> Slide | None:
    """The scene, or `only` some of its boxes, in the largest boxes that fit. None if none do."""
    boxes = {i: scene.boxes[i] for i in (range(len(scene.boxes)) if only is None else only)}
    arrows = {j: x for j, x in enumerate(scene.arrows) if x.source in boxes and x.target in boxes}
    if len(boxes) > MOST_BOXES:
        return None
    slide = Slide(scene.title, scene.showing(options).subtitle, lines)
    leaving = Counter(arrow.source for arrow in scene.arrows if arrow.norm is not None)
    for room in ROOMS:
        rows = {i: list(_rows(box, room, options)) for i, box in boxes.items()}
        labels = {
            j: _number(x.contribution)
            for j, x in arrows.items()
            if x.contribution and options.backward
            if leaving[x.source] > 1 or (room.labels and x.contribution.size == 1)
        }
        if plan := _lay_out(rows, arrows, labels, slide.top):
            # Spread the boxes over what room is left.
            gaps = len({round(place.x) for place in plan.places.values()})
            spare = RIGHT - max(place.right for place in plan.places.values())
            wider = min(2 * spare / gaps, 110)
            for taller in (50, 20, 0):
                if roomier := _lay_out(rows, arrows, labels, slide.top, wider, taller):
                    plan = roomier
                    break
            _draw(slide, scene, options, room, rows, labels, plan)
            return slide
    return None


def _number(numbers: Numbers) -> str:
    return signed(numbers.first[0]) if numbers.size == 1 else f"norm {rounded(numbers.norm)}"


def _space(numbers: Numbers, room: Room) -> Rect:
    """An array of a few elements has space for its numbers in a box of any size."""
    if numbers.size <= FEW:
        return Rect(0, 0, max(room.width, 330), max(room.height, 110))
    return Rect(0, 0, room.width, room.height)


def _rows(box: Box, room: Room, options: Options) -> Iterator[Row]:
    def lines(role: str, text: str, most: int) -> Iterator[Row]:
        for runs in wrapped(text, room.font, room.text / (1.12 if role == "heading" else 1), most):
            line = "".join(run.text for run in runs)
            width = text_width(line, room.font, role in ("heading", "value", "gradient"))
            yield Row(role, line, min(width, 1.4 * room.text), 1.3 * room.font)

    def array(role: str, text: str, numbers: Numbers) -> Iterator[Row]:
        mark = "" if role == "value" else "∇"
        if numbers.size > 1 and numbers.array is not None:
            grid = fit_array(numbers.array, _space(numbers, room), cell=30)
            if grid.kind != "norm":
                if role == "weight":
                    yield from lines(role, before_number(text).rstrip("∇ "), 1)
                elif role == "value" and max(grid.rows, grid.columns) > FEW:
                    yield from lines("note", dimensions(numbers.shape), 1)
                width = grid.place.width + (44 if options.backward else 0)
                yield Row(role, mark, width, grid.place.height + 10, numbers)
                return
        shape = f"({dimensions(numbers.shape)})" if numbers.size > 1 else ""
        start = before_number(text) if mark else shape
        yield from lines(role, f"{start} {_number(numbers)}".strip(), 2 if role == "weight" else 1)

    yield from lines("heading", box.heading, 4)
    wanted = {"value": options.forward, "gradient": options.backward}
    wanted["weight"] = options.backward and room is not ROOMS[-1]
    for role, text in box.lines:
        if wanted.get(role, True):
            yield from (
                array(role, text, box.numbers[text])
                if text in box.numbers
                else lines(role, text, 3)
            )


class _Plan(NamedTuple):
    places: dict[int, Rect]
    paths: dict[int, list[complex]]
    labels: dict[int, complex]


def _lay_out(
    rows: dict[int, list[Row]],
    arrows: dict[int, Arrow],
    labels: dict[int, str],
    top: float,
    wider: float = 0,
    taller: float = 0,
) -> _Plan | None:
    """Ask `dot`, and read its plain output, which is in inches with y running up."""
    lines = ['rankdir=LR; node [shape=box, fixedsize=true, label=""]; edge [dir=none]']
    lines.append(
        f"ranksep={(30 if labels else 44) / 72 + wider / 72}; nodesep={(16 + taller) / 72}"
    )
    computed = {arrow.target for arrow in arrows.values()}
    for i, own in rows.items():
        width, height = max(60, *(x.width for x in own)) + 2 * PAD, sum(x.height for x in own) + 4
        lines.append(f"{i} [width={width / 72}, height={height / 72}]")
    for j, arrow in arrows.items():
        width = text_width(labels[j], 20, True) if j in labels else 0
        gap = f'<table border="0"><tr><td width="{width:.0f}" height="36"></td></tr></table>'
        label = f", label=<{gap}>" if j in labels else ""
        weight = 9 if arrow.source in computed else 1  # keeps the chain of ops straight
        lines.append(f'{arrow.source} -> {arrow.target} [color="#{j:06d}", weight={weight}{label}]')
    output = render("digraph {\n" + "\n".join(lines) + "\n}", "plain").decode()
    (_, _, *size), *items = (line.split() for line in output.replace("\\\n", "").splitlines())
    width, height = (72 * float(x) for x in size)
    if width > RIGHT - LEFT or height > BOTTOM - top:
        return None
    origin = complex(LEFT + RIGHT - width, top + BOTTOM + height) / 2

    def point(x: str, y: str) -> complex:
        return origin + 72 * complex(float(x), -float(y))

    plan = _Plan({}, {}, {})
    for kind, *words in items:
        if kind == "node":
            middle, sides = point(*words[1:3]), (72 * float(x) for x in words[3:5])
            plan.places[int(words[0])] = Rect.around(middle.real, middle.imag, *sides)
        elif kind == "edge":
            j, ends = int(words[-1][1:]), words[3 : 3 + 2 * int(words[2])]
            plan.paths[j] = _flattened(list(map(point, ends[::2], ends[1::2])))
            if j in labels:
                plan.labels[j] = point(*words[-4:-2])
    return plan


def _flattened(curve: list[complex]) -> list[complex]:
    """Points along some Bézier curves, with a straight piece at each end for an arrow's head."""
    points = [
        (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
        for a, b, c, d in zip(curve[::3], curve[1::3], curve[2::3], curve[3::3], strict=False)
        for t in (0.2, 0.4, 0.6, 0.8, 1)
    ]
    first, last = curve[0], curve[-1]
    return [first, *(z for z in points if min(abs(z - first), abs(z - last)) > 22), last]


def _shifted(path: list[complex], by: float) -> list[Point]:
    ways = [b - a for a, b in itertools.pairwise(path)]
    moved = (
        z + 1j * by * way / (abs(way) or 1) for z, way in zip(path, [*ways, ways[-1]], strict=True)
    )
    return [(z.real, z.imag) for z in moved]


def _draw(
    slide: Slide,
    scene: Scene,
    options: Options,
    room: Room,
    rows: dict[int, list[Row]],
    labels: dict[int, str],
    plan: _Plan,
) -> None:
    forward: dict[str, int] = {}  # the moment at which each mark gets its value
    backward: dict[str, int] = {}  # and its whole gradient
    for k, moment in enumerate(scene.moments):
        if moment.phase == "backward":
            backward |= dict.fromkeys(
                [*moment.marks[:1], *(text[0] for text in moment.texts[-1:])], k
            )
        else:
            forward |= dict.fromkeys(moment.marks, k)
    arrows = Arrows((scene.arrows[j].norm or 0 for j in plan.paths), widest=10)
    for j, path in plan.paths.items():
        arrow = scene.arrows[j]
        returns = options.backward and arrow.norm is not None
        slide.arrow(_shifted(path, 7 if returns else 0), dashed=arrow.cut)
        with slide.since(backward.get(f".e{j}", 0)), slide.marking("gradient", tip=arrow.tip):
            if returns:
                arrows.draw(slide, _shifted(path, -7)[::-1], arrow.norm or 0)
            if j in labels:
                where = plan.labels[j]
                slide.text(where.real, where.imag - 8, labels[j], 20, ORANGE, bold=True)
    for i, place in plan.places.items():
        when = {"value": forward.get(f".n{i}", 0), "gradient": backward.get(f".n{i}", 0)}
        with slide.marking("box", tip=scene.boxes[i].tip):
            _card(slide, scene.boxes[i], place, rows[i], room, when)
        slide.target(place, f".n{i}")
        if when["value"]:
            with slide.only(when["value"]):
                slide.box(place.grown(4), None, INK, 4, 3)


def _card(
    slide: Slide, box: Box, place: Rect, rows: list[Row], room: Room, when: dict[str, int]
) -> None:
    slide.box(place, WHITE)
    top = place.top
    for role, text, _, height, numbers in rows:
        band = Rect(place.left, top, place.width, height + (4 if role == "heading" else 0))
        fill, ink = KINDS[box.kind][:2] if role == "heading" else ROLES[role]
        slide.box(band, PANEL if role == "heading" and fill == WHITE else fill)
        with slide.since(when.get("gradient" if role == "weight" else role, 0)):
            if numbers is None or numbers.array is None:
                bold = role in ("heading", "value", "gradient")
                slide.text(band.x, band.y, text, room.font, ink, bold=bold, room=band.width - PAD)
            else:
                space = Rect.around(band.x, band.y, *_space(numbers, room)[2:])
                grid = draw_array(slide, numbers.array, space, AMBER if text else BLUE, cell=30)
                slide.text(grid.place.left - 5, band.y, text, 20, ORANGE, "right", True)
        top += band.height if role != "heading" else height + 2
    slide.box(place, None, GREY)
