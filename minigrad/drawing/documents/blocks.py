"""What a document is made of. All its text is shown as it is typed, in every format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..analysis.text import spelled
from ..render.picture import Picture

Row = tuple[str, ...]


class Math(str):
    """A formula inside a paragraph."""


class Matrix(NamedTuple):
    """`name = ` and rows of numbers, inside a paragraph."""

    name: str
    rows: Sequence[Sequence[str]]


Piece = str | Math | Matrix


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    pieces: Sequence[Piece]


class Equations(NamedTuple):
    """Formulas, each on a line of its own."""

    lines: Sequence[str]


class Figure(NamedTuple):
    picture: Picture
    description: str


class Table(NamedTuple):
    """A title, the heads of the columns, and rows of formulas. A cell may have several lines."""

    title: str
    heads: Row
    rows: list[Row]

    def lines(self) -> list[Row]:
        """The rows, with one more for each further line of a cell."""
        found: list[Row] = []
        for row in self.rows:
            cells = [cell.split("\n") for cell in row]
            for i in range(max(map(len, cells))):
                found.append(tuple(cell[i] if i < len(cell) else "" for cell in cells))
        return found

    def text(self, encoding: str = "utf-8") -> str:
        """The table in aligned columns, in characters that `encoding` has."""
        heads, *rows = [[spelled(x, encoding) for x in row] for row in (self.heads, *self.lines())]
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        rows = [heads, [spelled("─", encoding) * width for width in widths], *rows]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([spelled(self.title, encoding), *lines])


Block = Heading | Paragraph | Equations | Figure | Table


def prose(text: str) -> Paragraph:
    """A paragraph from a sentence of our own, in which formulas stand between dollar signs."""
    return Paragraph([Math(x) if i % 2 else x for i, x in enumerate(text.split("$")) if x])
