"""A question, and the steps that answer it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minigrad.drawing.documents.blocks import Block
from minigrad.drawing.render import style
from minigrad.drawing.render.picture import Picture
from minigrad.drawing.worked.terms import Entry, entries_in
from minigrad.drawing.worked.worksheet import Step, Worksheet


class MixUp(NamedTuple):
    """A slip that takes some entries for others, in one part of the working or in all."""

    slip: str
    swaps: dict[Entry, Entry]
    part: str | None = None


@dataclass
class Problem:
    """The `text` of a question, and its working on a `sheet`. Figures are drawn when asked for."""

    title: str
    text: list[Block]
    sheet: Worksheet
    figure: Callable[[], Picture]  # which gives no answer away
    worked_figure: Callable[[], Picture] | None = None
    mix_ups: Sequence[MixUp] = ()
    is_dull: bool = False  # such as a perceptron that never has to learn

    def entries(self) -> Iterator[Entry]:
        """Each number to be worked out, in order."""
        for step in self.sheet.steps:
            yield from step.entries.flat


def dependencies(givens: list[Step], steps: list[Step]) -> Picture:
    """A box for each quantity, with an arrow to each that is computed from it."""
    import graphviz

    looks = {"shape": "box", "style": "rounded,filled", "height": "0.4", "width": "0.5"}
    graph = graphviz.Digraph(
        "question",
        graph_attr={"rankdir": "LR", "pad": "0.15", "nodesep": "0.15", "ranksep": "0.35"},
        node_attr=looks | {"fontname": style.font_name(), "fontcolor": style.INK},
        edge_attr={"color": style.GREY, "arrowsize": "0.7"},
    )
    quantities = [*givens, *steps]
    owners = {entry: i for i, step in enumerate(quantities) for entry in step.entries.flat}
    arrows = {
        (owners[source], owners[entry]): None
        for step in steps
        for entry in step.entries.flat
        for source in entries_in(entry.formula)
    }
    for i in sorted({end for arrow in arrows for end in arrow}):
        fill, edge = (
            (style.PALE_LILAC, style.LILAC) if i < len(givens) else (style.WHITE, style.BLUE)
        )
        label = style.escape(quantities[i].name.symbol())
        graph.node(str(i), f"<{label}>", fillcolor=fill, color=edge)
    graph.edges((str(source), str(target)) for source, target in arrows)
    return Picture(graph)
