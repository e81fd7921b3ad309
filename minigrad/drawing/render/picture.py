"""What every view returns: a Graphviz graph that shows in notebooks and saves to files."""

from __future__ import annotations

import html
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.common.atomic import replacing

from .files import PNG_DPI, render
from .style import FONTS, font_name

if TYPE_CHECKING:
    import graphviz

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".html")


class Picture:
    """A drawing. `graph` is its `graphviz.Digraph`, which can be edited before it is shown.

    Args:
        graph: What to draw.
        page: A function that gives the HTML of the picture's stepper, if it has one.

    >>> w = mg.Variable(0.5, name="w")
    >>> mg.draw(mg.tanh(2 * w)).save("neuron.svg").name
    'neuron.svg'
    """

    def __init__(self, graph: graphviz.Digraph, page: Callable[[], str] | None = None) -> None:
        self.graph = graph
        self.page = page

    def svg(self) -> str:
        """The picture as an `<svg>` element, fit both for a file and for a web page."""
        text = render(self.graph.source, "svg", self.graph.engine).decode()
        text = text.replace(f'font-family="{font_name()}"', f'font-family="{FONTS}"')
        return text[text.index("<svg") :]

    def html(self) -> str:
        """One self-contained page: the stepper or, where there is none, the picture alone."""
        if self.page is not None:
            return self.page()
        return (
            '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>minigrad</title>\n'
            f"<style>svg {{ max-width: 100%; height: auto }}</style>\n{self.svg()}"
        )

    def stepper(self, height: int = 640) -> Inline:
        """The stepper, to show in a notebook, in a frame that is `height` pixels high."""
        return Inline(self.html(), height)

    def save(self, path: str | os.PathLike[str], dpi: float = PNG_DPI) -> Path:
        """Write the picture, and return its path. If that fails, an earlier file stays as it was.

        Args:
            path: Its suffix chooses the format: .svg, .png, .pdf, .dot, or .html for the stepper.
            dpi: The pixels per inch of a PNG.
        """
        path = Path(path).expanduser()
        match suffix := path.suffix.lower():
            case ".svg":
                content = self.svg().encode()
            case ".html":
                content = self.html().encode()
            case ".dot":
                content = self.graph.source.encode()
            case ".png" | ".pdf":
                content = render(self.graph.source, suffix[1:], self.graph.engine, dpi)
            case _:
                raise ValueError(
                    f"Cannot save a picture as {path.name!r}: the suffix chooses the format. "
                    f"End the name with one of {', '.join(SUFFIXES)}."
                )
        with replacing(path) as file:
            file.write(content)
        return path

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return "<Picture: show it in a notebook, or call .save('picture.svg')>"


@dataclass(frozen=True)
class Inline:
    """A web page in a notebook, framed so that its script and style touch nothing else."""

    page: str = field(repr=False)
    height: int

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.page)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: {int(self.height)}px; border: 0"></iframe>'
        )
