"""A sum of products, term by term, with the digits that a hand check needs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.working import factor, working
from minigrad.drawing.render.lettering import Run, text_width, width_of
from minigrad.drawing.render.slide import SMALLEST, Rect, Slide
from minigrad.drawing.render.style import FAINT, GREY, INK, WHITE, shade
from minigrad.engine import Array

PITCH = 38  # the least height of a row of terms
MOST_TERMS = 36


@dataclass
class Sum:
    """Σ a × b over `pairs`, of shape (terms, 2), plus `extras` such as a bias, is `result`."""

    pairs: Array
    inks: tuple[str, str]
    columns: int  # how many terms belong in a row
    result: float
    extras: dict[str, float] = field(default_factory=dict)

    def printed(self, kept: int, sign: str) -> Printed:
        """The `kept` largest terms in their order, with all the others as one number."""
        products = self.pairs.prod(1, dtype=float)
        chosen = np.sort(np.argsort(-abs(products), kind="stable")[:kept])
        extras = dict(self.extras)
        if kept < len(products):
            others = f"{len(products) - kept:,} smaller terms"
            extras = {others: float(np.delete(products, chosen).sum())} | extras

        def by_hand(x: Sequence[float]) -> float:
            return sum(x[i] * x[i + 1] for i in range(0, 2 * kept, 2)) + sum(x[2 * kept :])

        operands = [*self.pairs[chosen].flat, *extras.values()]
        texts, equals, result = working(by_hand, operands, self.result, spare=3)
        terms: list[list[Run]] = []
        for a, b in zip(texts[: 2 * kept : 2], texts[1 : 2 * kept : 2], strict=True):
            counts = "0" not in (a, b)
            first, second = self.inks if counts else (GREY, GREY)
            a = factor(a) if terms else a  # it follows a plus sign
            terms.append([Run(a, first, counts), Run(sign, GREY), Run(factor(b), second, counts)])
        named = zip(extras, texts[2 * kept :], strict=True)
        rest = [[Run(f"{name}: ", GREY), Run(text, INK, True)] for name, text in named]
        return Printed(terms, rest, equals, result)


class Printed(NamedTuple):
    terms: list[list[Run]]
    extras: list[list[Run]]
    equals: str
    result: str

    @property
    def result_width(self) -> float:
        return max(72, text_width(self.result, 30, bold=True) + 20)


def _attempts(total: Sum) -> Iterator[tuple[Printed, int, int]]:
    """Ways to print a sum, best first, each with its font's size and its number of columns."""
    count = len(total.pairs)
    for kept in [n for n in range(min(count, MOST_TERMS), -1, -1) if n == count or n <= 16]:
        tight = total.printed(kept, "×")
        if kept == count:
            spaced = total.printed(kept, " × ")
            yield from ((spaced, size, total.columns) for size in (26, 22))
            yield tight, SMALLEST, total.columns
        for columns in range(min(kept, 8), 0, -1) or [1]:
            yield tight, SMALLEST, columns


def draw_sum(slide: Slide, total: Sum, room: Rect, colour: str, whole: bool = False) -> Rect | None:
    """Write the sum in `room`, and return the place of its result.

    With `whole`, nothing is drawn, and None returned, unless every term has room.
    """
    for text, size, columns in _attempts(total):
        pad, gap = (24, 34) if size > SMALLEST else (10, 22)
        pill = pad + max((width_of(term, size) for term in text.terms), default=0)
        terms = [(term, pill) for term in text.terms]
        rows = [terms[i : i + columns] for i in range(0, len(terms), columns)]
        extras = [(term, pad + width_of(term, size)) for term in text.extras]
        free = room.width - text.result_width - 56

        def length(row: list[tuple[list[Run], float]], gap: float = gap) -> float:
            return sum(width + gap for _, width in row)

        if len(rows) == 1 and length(rows[0] + extras) <= free:
            rows[0] += extras
        elif length(extras) <= free:
            rows += [extras] if extras else []
        else:
            rows += [[extra] for extra in extras]
        width = max(map(length, rows), default=0)
        if width <= free and len(rows) * PITCH <= room.height:
            break
    if whole and len(text.terms) < len(total.pairs):
        return None

    pitch = min(room.height / max(len(rows), 1), 60)
    start = room.left + max(free - width, 0) / 2
    for i, row in enumerate(rows):
        y = room.y + (i - (len(rows) - 1) / 2) * pitch
        lefts = itertools.accumulate((wide + gap for _, wide in row), initial=start + gap)
        for j, ((term, wide), left) in enumerate(zip(row, lefts, strict=False)):
            if i or j:
                slide.text(left - gap / 2, y, "+", size, GREY)
            with slide.marking("term"):
                slide.box(Rect(left, y - 0.42 * pitch, wide, 0.84 * pitch), WHITE, FAINT, 9)
                slide.text(left + wide / 2, y, term, size)
    return draw_result(slide, start + width, room.y, text.equals, text.result, colour, total.result)


def draw_result(
    slide: Slide, left: float, y: float, equals: str, text: str, colour: str, value: float
) -> Rect:
    """An equals sign, and then the result in a cell of its own."""
    slide.text(left + 28, y, equals, 30)
    place = Rect(left + 56, y - 34, max(72, text_width(text, 30, bold=True) + 20), 68)
    with slide.marking("result"):
        slide.box(place, shade(math.copysign(0.45, value) if value else 0, colour), INK, 3, 4)
        slide.text(place.x, place.y, text, 30, bold=True)
    return place
