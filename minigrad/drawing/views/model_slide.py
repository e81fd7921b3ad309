"""A model's layers on a slide: a row for each, from the input down."""

from __future__ import annotations

from typing import NamedTuple

from ..analysis.text import counted
from ..render.boxes import KINDS
from ..render.slide import BOTTOM, RIGHT, Rect, Slide
from ..render.style import AMBER, BLUE, GREY, PURPLE

MOST_ROWS = 11
BOXES, WIDTH = 130, 280  # where the boxes begin, and how wide they are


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
    places = {}
    slide.text(800, slide.top + 14, "output shape", 20, BLUE, "left")
    for k, name in enumerate(shown):
        row, y = rows[name], slide.top + 30 + (k + 0.5) * pitch
        place = places[name] = Rect.around(BOXES + WIDTH / 2, y, WIDTH, 0.64 * pitch)
        fill, ink, _ = KINDS[row.kind]
        slide.box(place, fill, GREY, 8)
        slide.text(place.x, y, row.name, 24, ink, bold=True, room=WIDTH - 14)
        slide.text(place.right + 20, y, row.details, 22, align="left", room=355)
        slide.text(800, y, row.shape, 22, BLUE, "left", room=220)
        slide.text(RIGHT, y, row.weights, 22, PURPLE, "right", room=212)
    pairs = dict.fromkeys((stands_for[a], stands_for[b]) for a, b in links)
    for source, target in (pair for pair in pairs if pair[0] != pair[1]):
        a, b = places[source], places[target]
        way = [(a.x, a.bottom), (b.x, b.top)]
        if (skipped := abs(shown.index(target) - shown.index(source))) > 1 or b.y < a.y:
            x = BOXES - min(14 + 14 * skipped, 110)  # longer ways pass further out
            way = [(a.left, a.y + 6), (x, a.y + 6), (x, b.y - 6), (b.left, b.y - 6)]
        slide.arrow(way[::-1] if back else way, AMBER if back else GREY, 2.5, radius=10)
    return slide
