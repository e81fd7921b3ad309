"""A document as Markdown. Formulas stay plain text, which reads well in any viewer or terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from .blocks import Block, Equations, Figure, Heading, Matrix, Paragraph, Piece, Table

# What Markdown would act on: marks, the middle of a link, and the start of a list or a quotation.
_SPECIAL = re.compile(r"[\\`*_<|$&#~]|\](?=[(\[:])|^[-+](?![0-9])|^[>=]")
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")


def escape(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", " ".join(text.split())))


def plain(piece: Piece) -> str:
    """A piece of a paragraph as plain text."""
    if not isinstance(piece, Matrix):
        return piece
    rows = [f"[{', '.join(row)}]" for row in piece.rows]
    return f"{piece.name} = " + (rows[0] if len(rows) == 1 else f"[{', '.join(rows)}]")


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"


def markdown(blocks: Iterable[Block], file_of: Callable[[Figure], str] | None = None) -> str:
    """The text. `file_of` gives the name of a figure's file; without it, figures are left out."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text, level):
                parts.append(f"{'#' * level} {escape(text)}")
            case Paragraph(pieces):
                parts.append(escape("".join(map(plain, pieces))))
            case Equations(lines):
                parts.append("\n".join(f"- {escape(line)}" for line in lines))
            case Table(title, heads, _):
                rows = [_row(heads), "|" + " --- |" * len(heads), *map(_row, block.lines())]
                parts.append((title and f"## {escape(title)}\n\n") + "\n".join(rows))
            case Figure(_, description) if file_of:
                parts.append(f"![{escape(description)}]({file_of(block)})")
    return "\n\n".join(parts) + "\n"
