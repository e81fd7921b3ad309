"""The marks that a slide is made of, and the two forms in which they are written out.

We write SVG ourselves, which is quick. For PNG and PDF, Graphviz paints the same marks, with all
text on top. Lengths are in pixels, and y runs down the page.
"""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..analysis.text import left_to_right
from .lettering import Run, width_of
from .style import FONTS, escape, font_name

if TYPE_CHECKING:
    import graphviz

Point = tuple[float, float]
BASELINE = 0.35  # how far a line's baseline is below its middle, as a fraction of the font's size


class Shape(NamedTuple):
    """Some `outlines` in one style. A `curved` one is a start and then three points a Bézier."""

    outlines: list[list[Point]]
    fill: str | None
    stroke: str | None = None
    width: float = 1
    dashed: bool = False
    curved: bool = False


class Words(NamedTuple):
    """One line of text. `anchor` says where along it `x` is: 0 at its start, 1 at its end."""

    x: float
    y: float
    runs: list[Run]
    size: float
    anchor: float


class Mark(NamedTuple):
    """A shape or some words, which show at the `moments` given, and in the still if `stays`."""

    what: Shape | Words
    moments: range
    stays: bool
    classes: str
    tip: str


def as_svg(marks: Iterable[Mark], width: float, height: float) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="{FONTS}" stroke-linejoin="round" '
        'style="white-space: pre">\n' + "\n".join(map(element, marks)) + "\n</svg>\n"
    )


def element(mark: Mark) -> str:
    what = mark.what
    drawn = _text(what) if isinstance(what, Words) else _path(what)
    if not mark.classes and not mark.tip:
        return drawn
    tip = f"<title>{html.escape(mark.tip)}</title>" if mark.tip else ""
    return f'<g class="{html.escape(mark.classes)}">{tip}{drawn}</g>'


def _text(words: Words) -> str:
    def span(run: Run) -> str:
        weight = ' font-weight="bold"' if run.bold else ""
        return f'<tspan fill="{run.colour}"{weight}>{html.escape(left_to_right(run.text))}</tspan>'

    anchor = ("start", "middle", "end")[round(2 * words.anchor)]
    return (
        f'<text x="{words.x:.1f}" y="{words.y + BASELINE * words.size:.1f}" '
        f'font-size="{words.size:g}" text-anchor="{anchor}">{"".join(map(span, words.runs))}</text>'
    )


def _path(shape: Shape) -> str:
    def outline(points: list[Point]) -> str:
        start, *rest = (f"{x:.1f},{y:.1f}" for x, y in points)
        return f"M{start}{'C' if shape.curved else 'L'}{' '.join(rest)}"

    look = f'fill="{shape.fill or "none"}"'
    if shape.stroke:
        look += f' stroke="{shape.stroke}" stroke-width="{shape.width:.1f}"'
    if shape.dashed:
        look += ' stroke-dasharray="6 5"'
    if len(shape.outlines) > 1 and not shape.stroke:  # no hairlines between a heat map's cells
        look += ' shape-rendering="crispEdges"'
    return f'<path d="{"".join(map(outline, shape.outlines))}" {look}/>'


def as_graph(marks: Sequence[Mark], width: float, height: float) -> graphviz.Digraph:
    """A graph with a node for each text, and the shapes as its background, in the xdot language."""
    import graphviz

    graph = graphviz.Digraph(
        engine="neato",
        graph_attr={"layout": "nop2", "pad": "0", "margin": "0", "notranslate": "true"},
        node_attr={"shape": "plaintext", "fixedsize": "shape", "fontname": font_name()},
    )
    graph.graph_attr["viewport"] = f"{width},{height},1,{width / 2},{height / 2}"
    shapes = [mark.what for mark in marks if isinstance(mark.what, Shape)]
    commands = (command for shape in shapes for command in _paint(shape, height))
    graph.body.append('\t_background="{}"\n'.format(" \\\n".join(commands)))  # DOT limits a line
    size = {"width": f"{width / 72:.5f}", "height": f"{height / 72:.5f}"}
    graph.node("sheet", "", pos=f"{width / 2},{height / 2}", **size)
    for i, (words, *_) in enumerate(marks):
        if isinstance(words, Words):
            frame = 1.2 * width_of(words.runs, words.size)  # to spare, so that `align` holds
            place = f"{words.x + (0.5 - words.anchor) * frame:.1f},{height - words.y:.1f}"
            graph.node(f"n{i}", _label(words, frame), pos=place, fontsize=f"{words.size:g}")
    return graph


def _label(words: Words, width: float) -> str:
    def span(run: Run) -> str:
        text = f"<b>{escape(run.text)}</b>" if run.bold else escape(run.text)
        return f'<font color="{run.colour}">{text}</font>'

    align = ("left", "center", "right")[round(2 * words.anchor)]
    cell = f'<td width="{width:.0f}" align="{align}">{"".join(map(span, words.runs))}</td>'
    return f'<<table border="0" cellpadding="0" cellspacing="0"><tr>{cell}</tr></table>>'


def _counted(text: str) -> str:
    return f"{len(text)} -{text}"


def _paint(shape: Shape, height: float) -> Iterator[str]:
    yield f"c {_counted(shape.stroke or '#ffffff00')} C {_counted(shape.fill or '#ffffff00')}"
    yield f"S {_counted(f'setlinewidth({shape.width:.1f})')}"
    yield f"S {_counted('dashed' if shape.dashed else 'solid')}"
    letter = ("b" if shape.fill else "B") if shape.curved else ("P" if shape.fill else "L")
    for points in shape.outlines:
        yield f"{letter} {len(points)} " + " ".join(f"{x:.1f} {height - y:.1f}" for x, y in points)
