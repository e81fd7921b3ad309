"""The stepper: one web page that goes through the forward and backward pass, moment by moment.

Python writes every moment down beforehand. The scripts in stepping/ only replay them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..render.boxes import Scene
from .page import Pool, page
from .show import Cue, Marked, Show, Slides, Spot, Writer

if TYPE_CHECKING:
    import graphviz

# The ∂L/ of a derivative counts as a gap, or the loss would be named at every moment.
_BETWEEN_NAMES = re.compile(r"∂\w+/|[\s()\[\],;/^∂−⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ]+")


def stepper_page(title: str, show: Show) -> str:
    """The page that plays a show."""
    writer, pool = Writer(show), Pool()
    main = writer.show(show, pool)
    pieces = list(pool.places)
    runs = main["moments"][0]["figure"] if isinstance(show, Slides) else main["figure"]
    first = "".join("".join(pieces[start:stop]) for start, stop in runs)
    # A show with one figure finds it on the stage.
    data = {"show": main, "pool": pieces if isinstance(show, Slides) else None}
    packed = {"insides": writer.insides, "pool": list(writer.pool.places)}
    return page("stepping/stepper", title, first, data, packed)


def graph_page(
    graph: graphviz.Digraph, scene: Scene, insides: Mapping[int, Show] | None = None
) -> str:
    """The stepper of an op graph. `insides` has what each folded box opens to, by its number."""
    return stepper_page(scene.title, scene_show(graph, scene, insides or {}))


def box_spots(scene: Scene, insides: Mapping[int, Show]) -> list[Spot]:
    return [
        Spot(f".n{i}", box.tip.split("\n")[0], box.arrays, box.heading, insides.get(i))
        for i, box in enumerate(scene.boxes)
    ]


def scene_show(graph: graphviz.Digraph, scene: Scene, insides: Mapping[int, Show]) -> Marked:
    """The show of an op graph, in which each moment is about the box that computes."""
    spots = box_spots(scene, insides)
    spots += [Spot(f".e{j}", arrow.tip) for j, arrow in enumerate(scene.arrows)]
    # For each mark: the box that it belongs to, and then the other boxes that it touches.
    boxes = {f".n{i}": [i] for i in range(len(scene.boxes))}
    for j, arrow in enumerate(scene.arrows):
        boxes[f".e{j}"] = [arrow.target, arrow.source]
    by_heading = {box.heading: i for i, box in enumerate(scene.boxes)}

    cues = [Cue(**vars(moment)) for moment in scene.moments]
    for cue in cues:
        touched = [i for mark in cue.marks for i in boxes.get(mark, ())]
        if touched and cue.phase != "start":
            cue.spot = touched[0]
            quoted = [by_heading[x] for x in _BETWEEN_NAMES.split(cue.line) if x in by_heading]
            cue.named = [f".n{i}" for i in dict.fromkeys([*touched, *quoted])]
    return Marked(graph, cues, spots)
