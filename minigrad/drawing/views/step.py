"""`draw_step`: one time step, opened to its gates, or to a box for each equation or op."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from minigrad.engine import Tensor

from ..analysis.folding import LARGEST, Group, equations
from ..analysis.inside.operands import Operands
from ..analysis.inside.reader import Cells
from ..analysis.loops import Unrolled
from ..analysis.notation import symbol
from ..analysis.runs import numbering_shift
from ..analysis.snapshot import Link, NodeCopy, Snapshot
from ..analysis.summaries import Numbers
from ..analysis.text import printable
from ..analysis.walk import Walk, start_of
from ..pages.stepper import box_spots, graph_page
from ..render.boxes import Scene, graph_of
from ..render.cards import graph_slide
from ..render.options import Options
from ..render.picture import Picture
from .cell.view import cell_slide
from .decks import deck
from .graph import scene_frames
from .op_graph import Bundle, bundles_of, scene_of, short


def draw_step(
    loss: Tensor,
    t: int = -1,
    layer: str | None = None,
    *,
    fold: str = "cell",
    example: int | None = None,
    unit: int | None = None,
    title: str | None = None,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
) -> Picture:
    """Draw the inside of one time step of a recurrent layer: its gates, values and gradients.

    Args:
        loss: A Tensor of one number, with its graph.
        t: The step, from 0; -1 is the last.
        layer: The name of the layer or scope; by default the first one.
        fold: "cell" for a textbook's diagram of gates and wires, "equation" for a box for each
            equation, or "op" for a box for each op. The boxes hold the whole batch.
        example: The row of the batch that the diagram shows; by default the first unmasked one.
        unit: The unit whose numbers the diagram works out, from 0; by default the first.
        title: Your own title.
        slide: Draw a 16:9 slide with large text, as the diagram always is. Boxes that do not fit
            give way to the diagram.
        show: "forward" for the values, "backward" for the gradients, or "both".
        notation: "keras" (h, forget) or "course" (a⟨t⟩, Γf).

    >>> loss = layers.LSTM(4)(np.ones((1, 3, 2))).sum()
    >>> "c₂ = forget₂ · c₁ + input₂ · candidate₂" in mg.draw_step(loss, t=1).svg()
    True
    """
    options = Options(slide, show, notation)
    if fold not in ("cell", "equation", "op"):
        raise ValueError(f"fold is 'cell', 'equation' or 'op', but got {fold!r}.")
    if fold != "cell" and (example, unit) != (None, None):
        raise ValueError(f"fold={fold!r} draws whole arrays, so it takes no example or unit.")
    graph, walk = Unrolled(start_of(loss)), Walk.of(loss)
    step = find_step(steps_of(graph), layer, t)
    title = step.title() if title is None else title
    if fold != "cell":
        steps = OpenedSteps(graph, walk, lambda _: [step], options.course)
        if picture := _boxes(steps, step, fold, title, options):
            return picture
    loop = next(loop for loop in graph.loops if loop.name == step.layer)
    cell = Cells(Operands(graph, loop), walk, options.course).at(loop.times.index(step.t), example)
    drawing, frames = cell_slide(cell, title, options, unit or 0)
    return deck([drawing], lambda: frames)


def _boxes(
    steps: OpenedSteps, step: TimeStep, fold: str, title: str, options: Options
) -> Picture | None:
    """The stepper of a picture of equations goes through their ops, as the chain rule does."""
    ops = steps.scene(step, title=title)
    scene = ops if fold == "op" else steps.scene(step, True, title)
    frames = functools.cache(lambda: scene_frames(ops, options))
    if options.slide:
        drawing = graph_slide(scene, options)
        return deck([drawing], frames, lambda: box_spots(ops, {})) if drawing else None
    stepped = ops.showing(options)
    graph = graph_of(scene.showing(options), grids=True)
    return Picture(graph, lambda: graph_page(graph_of(stepped), stepped), frames)


class TimeStep(NamedTuple):
    layer: str  # as in `time_gradients`
    t: int  # as given to `scope`
    number: int  # as shown: pictures count from 1
    kind: str | None

    def title(self) -> str:
        kind = f" ({self.kind})" if self.kind else ""
        return f"Inside {short(self.layer)}{kind}, step {self.number}"


StepsByLayer = dict[str, dict[int, TimeStep]]


def steps_of(graph: Unrolled) -> StepsByLayer:
    return {
        loop.name: {
            t: TimeStep(loop.name, t, t + numbering_shift(loop.times), loop.kind)
            for t in loop.times
        }
        for loop in graph.loops
    }


def find_step(layers: StepsByLayer, layer: str | None, t: int) -> TimeStep:
    """The step that a user means: by default in the first layer, and from the end if t < 0."""
    if layer is not None and layer not in layers:
        raise ValueError(f"There is no recurrent layer {layer!r}, only {list(layers)}.")
    steps = layers[next(iter(layers)) if layer is None else layer]
    times = list(steps)
    if t not in steps and t not in range(-len(times), 0):
        raise ValueError(f"The steps are t = {times[0]} to {times[-1]}, but got t = {t!r}.")
    return steps[t if t in steps else times[t]]


class OpenedSteps:
    """The numbers of some time steps, from which the inside of each can be drawn.

    `choose` is given all the steps, by layer and `t`, and returns those to keep.
    """

    def __init__(
        self,
        graph: Unrolled,
        walk: Walk,
        choose: Callable[[StepsByLayer], list[TimeStep]],
        course: bool = False,
    ) -> None:
        layers = steps_of(graph)
        places: dict[Tensor, TimeStep] = {}
        for loop in graph.loops:
            for t, tensors in zip(loop.times, loop.steps, strict=True):
                places |= dict.fromkeys(tensors, layers[loop.name][t])
        self.links: dict[TimeStep, list[Link]] = {step: [] for step in choose(layers)}
        inside = [x for x, step in places.items() if step in self.links]
        users = [user for x in inside for user in graph.users[x]]
        self.snapshot = Snapshot(walk, {*inside, *users}, course)

        nodes = {node.serial: node for node in self.snapshot.nodes}
        self.step_of = {nodes[x.serial]: step for x, step in places.items() if x.serial in nodes}
        for node, step in self.step_of.items():  # a loop that was turned round has other numbers
            frame = node.step
            node.scope = tuple(
                x._replace(t=step.number - 1) if x is frame else x for x in node.scope
            )
        for loop in graph.loops:
            before = 0 if loop.stride > 0 else len(loop.steps) + 1
            for name in loop.states:
                first = graph.initial(loop, name)
                if first is not None and not first.name and first.serial in nodes:
                    nodes[first.serial].name = symbol(printable(name), before, course)

        leaving: dict[tuple[TimeStep, NodeCopy, str], list[Link]] = defaultdict(list)
        for link in self.snapshot.links:
            here, there = self.step_of.get(link.source), self.step_of.get(link.node)
            if there in self.links:
                self.links[there].append(link)
            if here in self.links and here != there:
                leaving[here, link.source, _seen_from(here, there, "the output")].append(link)
        self.exits: dict[TimeStep, list[tuple[str, list[Link], Numbers | None]]] = defaultdict(list)
        for (step, _, where), links in leaving.items():
            self.exits[step].append((f"to {where}", links, self.snapshot.joint(links)))

    def scene(self, step: TimeStep, by_equation: bool = False, title: str | None = None) -> Scene:
        """A box for each op or, `by_equation`, for each line that a textbook would write."""
        links = self.links[step]
        nodes = sorted(
            {x for link in links for x in (link.source, link.node)}, key=lambda x: x.serial
        )
        if len(nodes) > LARGEST[0]:
            raise ValueError(f"This step has {len(nodes):,} nodes, but {LARGEST[0]} is the limit.")
        self.snapshot.give_symbols(nodes)  # afresh, so that every step reads alike
        leaving = [link for _, out, _ in self.exits[step] for link in out]
        groups = equations(nodes, leaving + links if by_equation else [])
        if by_equation:
            self.snapshot.give_symbols([group.nodes[-1] for group in groups])
        home = {node: group for group in groups for node in group.nodes}
        outside = {where: Group([], where) for where, _, _ in reversed(self.exits[step])}
        bundles = [
            Bundle(home[out[0].source], outside[where], out, joint)
            for where, out, joint in self.exits[step]
        ]
        bundles += bundles_of(self.snapshot, links, home)
        scene = scene_of(
            self.snapshot,
            [*groups, *outside.values()],
            bundles,
            step.title() if title is None else title,
            "A weight's ∇ is summed over the steps. Its arrow carries this step's part.",
            given={node for node in nodes if self.step_of.get(node) != step},
        )
        for group, box in zip(groups, scene.boxes, strict=False):
            if (node := group.nodes[-1]).op and self.step_of.get(node) != step:
                layer = short(node.scope[-1].name) if node.scope else "before"
                origin = _seen_from(step, self.step_of.get(node), layer)
                box.kind, box.lines[0] = "input", ("note", f"from {origin}")
        return scene


def _seen_from(here: TimeStep, there: TimeStep | None, otherwise: str) -> str:
    if there is None:
        return otherwise
    return f"step {there.number}" if there.layer == here.layer else short(there.layer)
