"""The stepper: one web page that goes through the forward and backward pass, moment by moment.

Python writes every moment down beforehand. The script in stepper.js only replays them.
"""

from __future__ import annotations

import base64
import dataclasses
import gzip
import html
import json
import re
import string
from collections.abc import Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

from ..analysis.text import printable
from ..render.boxes import Arrow, Box, Moment, Scene, graph_of, stroke
from ..render.picture import Picture
from ..render.style import Scale

if TYPE_CHECKING:
    import graphviz

Show = dict[str, Any]  # what the script plays: a figure's number, and its moments and tips


def _json(data: Any) -> str:
    """JSON that can stand in a <script>, since no `<` in it can end that."""
    return json.dumps(data, separators=(",", ":"), default=vars).replace("<", "\\u003c")


def _page(graphs: Sequence[graphviz.Digraph], main: Show, insides: Sequence[Show] = ()) -> str:
    def source(suffix: str) -> str:
        return resources.files(__package__).joinpath(f"stepper.{suffix}").read_text("utf-8")

    def figure(graph: graphviz.Digraph) -> str:
        """The SVG without Graphviz' own tooltips, and the namespaces that HTML does not need."""
        tag, rest = Picture(graph).svg().split(">", 1)
        rest = re.sub(r"<title>[^<]*</title>\n?|<!--[^<]*?-->\n?", "", rest)
        return re.sub(r' xmlns[:\w]*="[^"]*"', "", tag) + ">" + rest

    first, *others = map(figure, graphs)
    return string.Template(source("html")).substitute(
        title=html.escape(printable(main["title"])),
        style=source("css"),
        script=source("js"),
        figure=first,
        figures="".join(others),
        main=_json(main),
        insides=base64.b64encode(gzip.compress(_json(insides).encode(), 6, mtime=0)).decode(),
    )


def _show(scene: Scene, figure: int = 0) -> Show:
    tips = [(f".n{i}", box.tip) for i, box in enumerate(scene.boxes)]
    tips += [(f".e{j}", arrow.tip) for j, arrow in enumerate(scene.arrows)]
    return {"title": scene.title, "figure": figure, "moments": scene.moments, "tips": tips}


def graph_page(graph: graphviz.Digraph, scene: Scene) -> str:
    """The stepper of an op graph."""
    return _page([graph], _show(scene))


def time_page(
    graph: graphviz.Digraph,
    moments: list[Moment],
    tips: list[tuple[str, str]],
    steps: list[tuple[str, str, Scene]],
) -> str:
    """The stepper of the time view, in which a click opens a step.

    `tips` has a CSS selector and its hover text. `steps` has a selector, a title and what opens.
    """
    graphs, insides = _insides([scene for *_, scene in steps], [title for _, title, _ in steps])
    main = {"title": "Backpropagation through time", "figure": 0, "moments": moments}
    main |= {"tips": tips, "opens": [mark for mark, *_ in steps]}
    return _page([graph, *graphs], main, insides)


def _insides(scenes: list[Scene], titles: list[str]) -> tuple[list[graphviz.Digraph], list[Show]]:
    """Steps of the same form share one figure, into which the script writes each one's numbers."""
    forms: dict[Any, list[int]] = {}
    for i, scene in enumerate(scenes):
        boxes = [(box.kind, *[role for role, _ in box.lines]) for box in scene.boxes]
        arrows = [(x.source, x.target, x.norm is None, x.cut) for x in scene.arrows]
        forms.setdefault((titles[i], *boxes, *arrows), []).append(i)

    graphs, shows = [], [dict[str, Any]() for _ in scenes]
    for (title, *_), members in forms.items():
        alike = [scenes[i] for i in members]
        scale = Scale.of(arrow.norm or 0 for scene in alike for arrow in scene.arrows)
        graphs.append(graph_of(_roomiest(alike, title), scale))
        for i, scene in zip(members, alike, strict=True):
            texts = [(f".n{k}", _texts(box)) for k, box in enumerate(scene.boxes)]
            texts += [
                (f".e{k}", [x.label]) for k, x in enumerate(scene.arrows) if x.norm is not None
            ]
            strokes = [stroke(arrow, scale) for arrow in scene.arrows]
            shows[i] = _show(scene, len(graphs)) | {"texts": texts, "strokes": strokes}
    return graphs, shows


def _texts(box: Box) -> list[str]:
    return [box.heading, *[text for _, text in box.lines]]


def _roomiest(alike: list[Scene], title: str) -> Scene:
    """A scene with the longest of these scenes' texts in each place."""

    def box(versions: tuple[Box, ...]) -> Box:
        heading, *texts = (max(x, key=len) for x in zip(*map(_texts, versions), strict=True))
        roles = [role for role, _ in versions[0].lines]
        return Box(versions[0].kind, heading, list(zip(roles, texts, strict=True)))

    def arrow(versions: tuple[Arrow, ...]) -> Arrow:
        return max(versions, key=lambda x: len(x.label))

    return dataclasses.replace(
        alike[0],
        title=title,
        boxes=list(map(box, zip(*[scene.boxes for scene in alike], strict=True))),
        arrows=list(map(arrow, zip(*[scene.arrows for scene in alike], strict=True))),
    )
