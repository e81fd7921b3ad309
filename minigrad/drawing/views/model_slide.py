"""A model's layers on a slide: a row for each, from the input down."""

from __future__ import annotations

from typing import NamedTuple

from ..analysis.text import counted
from ..render.boxes import KINDS
from ..render.lettering import Run, text_width, wrapped
from ..render.slide import BOTTOM, RIGHT, Rect, Slide
from ..render.style import AMBER, BLUE, GREY, PURPLE

MOST_ROWS = 11
BOXES, GAP = 130, 24  # where the boxes begin, and the space between two columns


class Row(NamedTuple):
    kind: str
    name: str
    details: str
    shape: str
    weights: str


def model_slide(
    title: str, caption: str, rows: dict[str, Row], links: list[tuple[str, str]], back: bool
) -> Slide:
    """`rows` and `links` go by the ids of the boxes. With `back`, the arrows are the gradients'."""
    slide, ids = Slide(title, caption), list(rows)
    hidden = ids[MOST_ROWS - 4 : -3] if len(ids) > MOST_ROWS else []
    stands_for = {name: name for name in ids}
    if hidden:
        stands_for |= dict.fromkeys(hidden, hidden[0])
        rows = rows | {hidden[0]: Row("outside", counted(len(hidden), "more layer"), "", "", "")}
    shown = list(dict.fromkeys(stands_for.values()))
    pitch = min((BOTTOM - slide.top - 30) / len(shown), 100)
    places, drawn = {}, [rows[name] for name in shown]
    name_room, details_room, shape_room, weights_room = _widths(drawn)
    shapes = RIGHT - weights_room - GAP - shape_room

    def write(left: float, y: float, room: float, run: Run, align: str = "left") -> None:
        """On two lines, if one is too short and the row is tall enough."""
        lines = wrapped(run, 20, room, 2 if pitch >= (76 if run.bold else 48) else 1)
        x = left + {"left": 0, "centre": room / 2, "right": room}[align]
        for i, line in enumerate(lines):
            size, middle = 22 if len(lines) == 1 else 20, y + 23 * (i - (len(lines) - 1) / 2)
            slide.text(x, middle, line, size, align=align, room=room)

    if any(row.shape for row in drawn):
        slide.text(shapes, slide.top + 14, "output shape", 20, BLUE, "left")
    for k, (name, row) in enumerate(zip(shown, drawn, strict=True)):
        y, (fill, ink, _) = slide.top + 30 + (k + 0.5) * pitch, KINDS[row.kind]
        place = places[name] = Rect(BOXES, y - 0.33 * pitch, name_room + 20, 0.66 * pitch)
        slide.box(place, fill, GREY, 8)
        write(BOXES + 10, y, name_room, Run(row.name, ink, True), "centre")
        write(place.right + GAP, y, details_room, Run(row.details))
        write(shapes, y, shape_room, Run(row.shape, BLUE))
        write(RIGHT - weights_room, y, weights_room, Run(row.weights, PURPLE), "right")
    pairs = dict.fromkeys((stands_for[a], stands_for[b]) for a, b in links)
    for source, target in (pair for pair in pairs if pair[0] != pair[1]):
        a, b = places[source], places[target]
        way = [(a.x, a.bottom), (b.x, b.top)]
        if (skipped := abs(shown.index(target) - shown.index(source))) > 1 or b.y < a.y:
            x = BOXES - min(14 + 14 * skipped, 110)  # longer ways pass further out
            way = [(a.left, a.y + 6), (x, a.y + 6), (x, b.y - 6), (b.left, b.y - 6)]
        slide.arrow(way[::-1] if back else way, AMBER if back else GREY, 2.5, radius=10)
    return slide


def _widths(rows: list[Row]) -> list[float]:
    """The room for each column of text. The narrow ones get what they need, and the rest share."""
    texts = [[row[i] for row in rows] for i in range(1, 5)]
    needs = [max(140, *(text_width(x, 20, i == 0) + 1 for x in xs)) for i, xs in enumerate(texts)]
    left, widths = RIGHT - BOXES - 20.0 - 3 * GAP, [0.0] * 4
    stretch = max(left / sum(needs), 1)
    for done, i in enumerate(sorted(range(4), key=needs.__getitem__)):
        share = left / (4 - done)
        widths[i] = stretch * needs[i] if stretch > 1 else min(needs[i], share)
        left -= widths[i]
    return widths
