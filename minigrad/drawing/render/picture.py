"""What every view returns: a drawing that shows in notebooks and saves to files."""

from __future__ import annotations

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.common.atomic import replacing

from .files import PNG_DPI, render
from .slide import Slide
from .style import FONTS, font_name

if TYPE_CHECKING:
    import graphviz

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".html")


@dataclass(frozen=True)
class Frame:
    """One moment of a view, as a whole slide. It is drawn only when it is needed.

    Args:
        draw: Gives the slide, with the caption on it.
        caption: What happens at this moment, in one line.
        phase: "start", "forward", "backward" or "done".
        remark: More about it, for which the stepper has room.
        about: The selector of the marks that it is about, which the stepper offers to open.
    """

    draw: Callable[[], Slide]
    caption: str
    phase: str = "forward"
    remark: str = ""
    about: str = ""

    @classmethod
    def of(
        cls, slide: Slide, moment: int, caption: str, phase: str = "forward", about: str = ""
    ) -> Frame:
        """One moment of a slide whose marks were drawn with `since` and `only`."""
        return cls(lambda: slide.at(moment, caption), caption, phase, about=about)

    def svg(self) -> str:
        return self.draw().svg()


class Picture:
    """A drawing. `graph` is its `graphviz.Digraph`, which can be edited before it is shown.

    Args:
        drawing: A graph for Graphviz to draw, or a slide.
        page: A function that gives the HTML of the picture's stepper, if it has one.
        frames: A function that gives the picture's moments, if it has any.

    >>> w = mg.Variable(0.5, name="w")
    >>> mg.draw(mg.tanh(2 * w)).save("neuron.svg").name
    'neuron.svg'
    """

    def __init__(
        self,
        drawing: graphviz.Digraph | Slide,
        page: Callable[[], str] | None = None,
        frames: Callable[[], Sequence[Frame]] | None = None,
    ) -> None:
        self.drawing, self.page, self._frames = drawing, page, frames

    @property
    def graph(self) -> graphviz.Digraph:
        if isinstance(self.drawing, Slide):  # it may now be edited, so it takes the slide's place
            self.drawing = self.drawing.graph()
        return self.drawing

    @graph.setter
    def graph(self, graph: graphviz.Digraph) -> None:
        self.drawing = graph

    def frames(self) -> Sequence[Frame]:
        """The picture's moments in order, each a slide with a caption. A still has none."""
        return self._frames() if self._frames else []

    def svg(self) -> str:
        """The picture as an `<svg>` element, fit both for a file and for a web page."""
        if isinstance(self.drawing, Slide):
            return self.drawing.svg()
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
                content = self._as_graph().source.encode()
            case ".png" | ".pdf":
                graph = self._as_graph()
                content = render(graph.source, suffix[1:], graph.engine, dpi)
            case _:
                raise ValueError(
                    f"Cannot save a picture as {path.name!r}: the suffix chooses the format. "
                    f"End the name with one of {', '.join(SUFFIXES)}."
                )
        with replacing(path) as file:
            file.write(content)
        return path

    def save_frames(self, pattern: str | os.PathLike[str], dpi: float = PNG_DPI) -> list[Path]:
        """Write each moment as a numbered slide, and return the paths. A still gives one file.

        Args:
            pattern: A path with `{}` where the number goes, counted from 1. `{:02}` gives 01, 02
                and so on. Its suffix chooses the format, as for `save`.
            dpi: The pixels per inch of a PNG.

        >>> w = mg.Variable(0.5, name="w")
        >>> mg.draw(mg.tanh(2 * w)).save_frames("step-{}.svg")[0].name
        'step-1.svg'
        """
        pattern = os.fspath(pattern)
        try:
            numbered = pattern.format(1) != pattern.format(2)
        except (AttributeError, LookupError, TypeError, ValueError):
            numbered = False
        if not numbered:
            raise ValueError(
                "The pattern needs one {} for each frame's number, as in 'step-{}.pdf', "
                f"but got {pattern!r}."
            )
        frames = self.frames()
        pictures = (Picture(frame.draw()) for frame in frames) if frames else [self]
        return [picture.save(pattern.format(n), dpi) for n, picture in enumerate(pictures, 1)]

    def _as_graph(self) -> graphviz.Digraph:
        return self.drawing.graph() if isinstance(self.drawing, Slide) else self.drawing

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
