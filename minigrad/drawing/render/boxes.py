"""Boxes and arrows as text and numbers, and the Graphviz graph that lays them out."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from minigrad.engine import Array

from ..analysis.summaries import Numbers, as_matrix, largest
from ..analysis.text import dimensions, number
from ..analysis.working import signed
from . import style
from .lettering import text_width
from .options import Options
from .style import ALARM, AMBER, BLUE, FAINT, GREY, INK, LILAC, ORANGE, PANEL, PURPLE, WHITE, escape

if TYPE_CHECKING:
    import graphviz

# A mark, which of its lines (from 0), and what that now says: None for its text in the picture.
Text = tuple[str, int, str | None]

SKY, PALE_ALARM = "#c4e1f3", "#fde3f0"
FONT = 13.5  # points
WIDEST = 3.4  # points, for the largest gradient
CELLS = 4000  # in all the grids and heat maps of a picture together

# The kinds of box: the fill and ink of the heading, and what the legend says.
KINDS = {
    "input": (WHITE, INK, "input"),
    "weight": (PURPLE, WHITE, "weight or variable"),
    "op": (FAINT, INK, "op"),
    "named": (SKY, INK, "named value"),
    "gate": (BLUE, WHITE, "gate"),
    "group": (GREY, WHITE, "folded ops"),
    "root": (INK, WHITE, "result"),
    "fault": (ALARM, WHITE, "where NaN or ∞ arose"),
    "outside": (PANEL, GREY, ""),
}
# The lines under a heading: their fill and ink.
ROLES = {
    "formula": (WHITE, INK),
    "note": (WHITE, GREY),
    "value": (WHITE, BLUE),
    "gradient": (style.PALE_ORANGE, ORANGE),
    "weight": (LILAC, INK),
    "alarm": (PALE_ALARM, ALARM),
}


@dataclass
class Box:
    kind: str
    heading: str
    lines: list[tuple[str, str]]  # the role and text of each
    tip: str = ""
    cluster: tuple[int, str] | None = None  # its panel's number and title
    arrays: list[tuple[str, Numbers]] = field(default_factory=list)  # to look up, with their names
    numbers: dict[str, Numbers] = field(
        default_factory=dict
    )  # the array behind a line, by its text


@dataclass
class Arrow:
    """A value went from box `source` to box `target`, and a gradient of this `norm` came back."""

    source: int
    target: int
    label: str
    norm: float | None
    cut: bool = False
    tip: str = ""
    clears: bool = False  # it is long enough for the target's panel to begin after the source
    contribution: Numbers | None = None  # that gradient


@dataclass
class Moment:
    """One step of the stepper, in which `marks` light up and then stay, and `texts` change."""

    phase: str  # "start", "forward", "backward" or "done"
    line: str
    remark: str = ""
    marks: list[str] = field(default_factory=list)  # CSS selectors
    texts: list[Text] = field(default_factory=list)


@dataclass
class Scene:
    """One op graph, with the `moments` in which the stepper goes through it."""

    title: str
    subtitle: str
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)

    def showing(self, options: Options) -> Scene:
        """The scene with its values alone, or its gradients alone, if `options` say so."""
        if options.show == "both":
            return self
        hidden = ("value",) if options.backward else ("gradient", "weight")
        boxes = [replace(x, lines=[y for y in x.lines if y[0] not in hidden]) for x in self.boxes]
        arrows = [x if options.backward else replace(x, norm=None) for x in self.arrows]
        moments = [replace(x) for x in self.moments if options.has(x.phase)]
        for moment in moments:  # the lines that change are all below the value, which has gone
            changes = moment.texts if options.backward else []
            moment.texts = [(mark, self._line_left(mark, n), text) for mark, n, text in changes]
        if options.forward:
            return Scene(self.title, self.subtitle.split(" ∇ is")[0], boxes, arrows, moments[:-1])
        first = replace(moments[0], marks=[f".n{i}" for i in range(len(boxes))])
        return Scene(self.title, self.subtitle, boxes, arrows, [first, *moments[1:]])

    def _line_left(self, mark: str, line: int) -> int:
        return line - any(role == "value" for role, _ in self.boxes[int(mark[2:])].lines)


def inked(text: str, ink: str = INK, bold: bool = False, size: int | None = None) -> str:
    """A run of text in an HTML-like label."""
    content = escape(text) or " "
    sized = f' point-size="{size}"' if size else ""
    return f'<font color="{ink}"{sized}>{f"<b>{content}</b>" if bold else content}</font>'


def table(cells: Iterable[tuple[str, str]], how: str = 'border="0"') -> str:
    """An HTML-like label of one column, from the attributes and content of each cell."""
    rows = "".join(f"<tr><td {attributes}>{content}</td></tr>" for attributes, content in cells)
    return f'<<table {how} cellborder="0" cellspacing="0" cellpadding="4">{rows}</table>>'


def card(
    kind: str,
    heading: str,
    lines: Iterable[tuple[str, str]],
    arrays: Mapping[str, Array] | None = None,
) -> str:
    """The label of a box: a heading, and a row for each line. `arrays` are drawn under theirs."""
    fill, ink, _ = KINDS[kind]
    cells, widths = [], [40, text_width(heading, FONT, bold=True)]
    for role, text in lines:
        drawn = []
        if arrays and (array := arrays.get(text)) is not None:
            drawn = [grid(array, BLUE if role == "value" else AMBER)]
            if _is_small(array) and (kind, role) != ("gate", "value"):  # a gate keeps its mean
                text = f"({dimensions(array.shape)})" if role == "value" else before_number(text)
        widths.append(text_width(text, FONT))
        cells += [(f'bgcolor="{ROLES[role][0]}"', x) for x in (inked(text, ROLES[role][1]), *drawn)]
    # A browser sets text a little wider than Graphviz measures it.
    head = f'bgcolor="{fill}" width="{max(widths) + 14:.0f}"', inked(heading, ink, bold=True)
    return table([head, *cells], f'border="1" color="{ALARM if kind == "fault" else GREY}"')


def before_number(line: str) -> str:
    """The start of a gradient's line, such as "kernel  ∇"."""
    return "".join(line.rpartition("∇")[:2])


def grid(array: Array, colour: str) -> str:
    """An array as a table: of signed numbers if it is small, or else a heat map."""
    matrix = as_matrix(array)
    top, side = largest(matrix) or 1, int(np.clip(160 / max(matrix.shape), 3, 12))

    def cell(x: float) -> str:
        if _is_small(array):
            return f'<td bgcolor="{style.shade(0.55 * x / top, colour)}">{signed(x)}</td>'
        size = f'width="{side}" height="{side}" fixedsize="true" cellpadding="0"'
        return f'<td bgcolor="{style.shade(x / top, colour)}" {size}></td>'

    rows = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in matrix)
    frame = f'border="1" color="{FAINT}" cellborder="0" cellspacing="0" cellpadding="3"'
    inner = f"<table {frame}>{rows}</table>"
    return f'<table border="0" cellpadding="0"><tr><td></td><td>{inner}</td><td></td></tr></table>'


def _is_small(array: Array) -> bool:
    rows, columns = as_matrix(array).shape
    return bool(rows <= 8 and columns <= 6)


def _largest_drawn(boxes: list[Box]) -> int:
    """The size up to which arrays are drawn: as many of the smallest as leave Graphviz quick."""
    sizes = sorted(x.size for box in boxes for x in box.numbers.values())
    spent = zip(sizes, itertools.accumulate(sizes), strict=True)
    return min((size - 1 for size, total in spent if total > CELLS), default=CELLS)


def key(mark: str, colour: str, meaning: str) -> str:
    """One entry of a legend."""
    return inked(mark, colour) + inked(f" {meaning}      ")


def swatch(colour: str, meaning: str) -> str:
    return key("□", GREY, meaning) if colour == WHITE else key("██", colour, meaning)


def framed(
    title: str, subtitle: str, legend: Iterable[str], body: graphviz.Digraph, **layout: str
) -> graphviz.Digraph:
    """`body`, between a title and the rows of a legend."""
    import graphviz

    def left(*rows: str) -> str:
        return table(('align="left"', row) for row in rows if row)

    font = {"fontname": style.font_name(), "fontsize": str(FONT), "fontcolor": INK}
    heading = left(inked(title, bold=True, size=22), inked(subtitle, GREY))
    graph = graphviz.Digraph(
        "minigrad",
        graph_attr={"label": heading, "labelloc": "t", "labeljust": "l", "pad": "0.2"}
        | font
        | layout,
        node_attr={"shape": "plain"} | font,
        edge_attr=font | {"color": GREY, "fontsize": "12", "arrowsize": "0.7"},
    )
    body.name = "cluster_all"
    body.graph_attr.update(label=left(" ", *legend), labelloc="b", peripheries="0", margin="8")
    graph.subgraph(body)
    return graph


def panel(number: int, title: str) -> graphviz.Digraph:
    """A cluster of boxes."""
    import graphviz

    look = {"style": "rounded,filled", "fillcolor": PANEL, "color": FAINT, "peripheries": "1"}
    look |= {"label": f"<{inked(title, bold=True)}>", "labelloc": "t", "labeljust": "c"}
    return graphviz.Digraph(f"cluster_{number}", graph_attr=look)


def _legend(scene: Scene, scale: style.Scale) -> list[str]:
    kinds = {box.kind for box in scene.boxes}
    boxes = [
        swatch(fill, text) for kind, (fill, _, text) in KINDS.items() if kind in kinds and text
    ]
    roles = {role for box in scene.boxes for role, _ in box.lines}
    lines = [key("blue:", BLUE, "(shape) and value")] if "value" in roles else []
    lines += [key("∇", ORANGE, "its gradient")] if "gradient" in roles else []
    if "weight" in roles:
        lines.append(swatch(LILAC, "what this box adds to a weight's gradient"))
    lines.append(key("⟶", GREY, "a value goes forward"))
    if any(arrow.cut for arrow in scene.arrows):
        lines.append(key("- - -", GREY, "no gradient passes"))
    arrows = [key("◀", ORANGE, "the gradient that comes back (for an array, its norm)")]
    norms = [arrow.norm for arrow in scene.arrows if arrow.norm]
    if any(map(math.isfinite, norms)):
        for norm, mark in zip(scale.ticks(), ("──", "━━", "▬"), strict=True):
            arrows += [inked(mark, scale.colour(norm)), inked(f" {number(norm, 1)}   ")]
    if not all(map(math.isfinite, norms)):
        arrows.append(key("──", ALARM, "NaN or ∞"))
    return ["".join(row) for row in (boxes, lines, arrows if "gradient" in roles else [])]


def stroke(arrow: Arrow, scale: style.Scale) -> tuple[str, float]:
    """The colour and width that show an arrow's gradient."""
    if not arrow.norm:
        return GREY, 1
    if not math.isfinite(arrow.norm):
        return ALARM, 1.6
    return scale.colour(arrow.norm), round(0.6 + scale.width(arrow.norm, WIDEST), 2)


def graph_of(
    scene: Scene, scale: style.Scale | None = None, grids: bool = False
) -> graphviz.Digraph:
    """The scene from left to right. Box i has the class `n<i>`, and arrow j `e<j>`.

    With `grids`, the boxes draw their arrays. The stepper, which rewrites their lines, has none.
    """
    import graphviz

    body = graphviz.Digraph()
    panels = {box.cluster: panel(*box.cluster) for box in scene.boxes if box.cluster}
    most = _largest_drawn(scene.boxes) if grids else 0
    for i, box in enumerate(scene.boxes):
        parent = panels[box.cluster] if box.cluster else body
        kept = {text: x.array for text, x in box.numbers.items() if x.array is not None}
        arrays = {
            text: x
            for text, x in kept.items()
            if 1 < x.size <= most and max(as_matrix(x).shape) <= 64
        }
        label = card(box.kind, box.heading, box.lines, arrays)
        parent.node(f"n{i}", label, _attributes={"class": f"n{i} box {box.kind}"})
    scale = scale or style.Scale.of(arrow.norm or 0 for arrow in scene.arrows)
    entering = Counter(arrow.target for arrow in scene.arrows)
    leaving = Counter(arrow.source for arrow in scene.arrows)
    for j, arrow in enumerate(scene.arrows):
        colour, width = stroke(arrow, scale)
        start, end = scene.boxes[arrow.source].cluster, scene.boxes[arrow.target].cluster
        look = {"class": f"e{j} arrow", "color": colour, "penwidth": str(width)}
        look |= {"style": "dashed"} if arrow.cut else {}
        head = {"arrowsize": "0.55" if width > 2.5 else "0.7"}
        # Heavier arrows are kept shorter: those in a panel, and those to an op's only input.
        weight = (2 if entering[arrow.target] == 1 else 1) + (3 if start and start == end else 0)
        extra = 2 if start and end and start != end and arrow.clears else 0
        source, target = f"n{arrow.source}", f"n{arrow.target}"
        if arrow.norm is None:
            body.edge(source, target, weight=str(weight), minlen=str(2 + extra), **look, **head)
            continue
        # The number is a node on the arrow, so it cannot stray, and it is at the quieter end.
        early = start == end and entering[arrow.target] > leaving[arrow.source] + 1
        label = table([("", inked(arrow.label, ORANGE, size=12))])
        (panels[end] if end else body).node(f"e{j}", label, **{"class": look["class"]})
        near, far = {"weight": str(weight + 1)}, {"weight": str(weight), "minlen": str(1 + extra)}
        body.edge(source, f"e{j}", dir="none", **look, **near if early else far)
        body.edge(f"e{j}", target, **look, **head, **far if early else near)
    for cluster in panels.values():
        body.subgraph(cluster)
    layout = {"rankdir": "LR", "ranksep": "0.24", "nodesep": "0.14"}
    return framed(scene.title, scene.subtitle, _legend(scene, scale), body, **layout)
