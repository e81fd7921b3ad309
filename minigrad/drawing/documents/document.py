"""Saving a document, in the format that its file's suffix names."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from minigrad.common.atomic import replacing

from . import web
from .blocks import Block, Figure
from .latex import latex
from .markdown import markdown

SUFFIXES = (".md", ".tex", ".html")


def write(path: Path, text: str) -> Path:
    """Replace a file with this text, and return its path."""
    with replacing(path) as file:
        file.write(text.encode())
    return path


def check_suffix(path: Path, *others: str) -> None:
    """Refuse a name that ends neither like a document's nor in one of the `others`."""
    if path.suffix.lower() not in (known := dict.fromkeys([*SUFFIXES, *others])):
        raise ValueError(
            f"Cannot save this as {path.name!r}: the suffix chooses the format. "
            f"End the name with one of {', '.join(known)}."
        )


def save(title: str, blocks: Sequence[Block], path: str | os.PathLike[str]) -> Path:
    """Write a .md, .tex or .html file. The figures of the first two go in files beside it."""
    check_suffix(path := Path(path).expanduser())
    stem = re.sub("[^A-Za-z0-9-]", "-", path.stem)[:80]  # what both LaTeX and a link can name
    if stem != path.stem:
        stem += f"-{zlib.crc32(os.fsencode(path.stem)):08x}"
    figures = [block for block in blocks if isinstance(block, Figure)]

    def beside(figure: Figure, suffix: str) -> str:
        name = f"{stem}-figure-{figures.index(figure) + 1}{suffix}"
        return figure.picture.save(path.with_name(name)).name

    match path.suffix.lower():
        case ".md":
            return write(path, markdown(blocks, lambda figure: beside(figure, ".svg")))
        case ".tex":
            return write(path, latex(blocks, lambda figure: beside(figure, ".pdf")))
    return write(path, web.page(title, web.fragment(blocks)))
