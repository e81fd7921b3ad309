"""The inside of one time step: a cell opened to its named gates and ops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from minigrad.engine import Tensor

from ..analysis.folding import LARGEST, Group, equations
from ..analysis.loops import Unrolled
from ..analysis.runs import numbering_shift
from ..analysis.snapshot import Link, NodeCopy, Snapshot, give_symbols
from ..analysis.summaries import Numbers
from ..analysis.text import printable, subscript
from ..analysis.walk import Walk
from ..render.boxes import Scene
from .op_graph import Bundle, bundles_of, scene_of, short


class TimeStep(NamedTuple):
    layer: str  # as in `time_gradients`
    t: int  # as given to `scope`
    number: int  # as shown: pictures count from 1
    kind: str | None

    def title(self) -> str:
        return f"Inside {short(self.layer)}" + (f" ({self.kind})" if self.kind else "")


StepsByLayer = dict[str, dict[int, TimeStep]]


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
        self, graph: Unrolled, walk: Walk, choose: Callable[[StepsByLayer], list[TimeStep]]
    ) -> None:
        layers: StepsByLayer = {loop.name: {} for loop in graph.loops}
        places: dict[Tensor, TimeStep] = {}
        for loop in graph.loops:
            shift = numbering_shift(loop.times)
            for t, tensors in zip(loop.times, loop.steps, strict=True):
                layers[loop.name][t] = TimeStep(loop.name, t, t + shift, loop.kind)
                places |= dict.fromkeys(tensors, layers[loop.name][t])
        self.links: dict[TimeStep, list[Link]] = {step: [] for step in choose(layers)}
        inside = [x for x, step in places.items() if step in self.links]
        users = [user for x in inside for user in graph.users[x]]
        self.snapshot = Snapshot(walk, only={*inside, *users})

        nodes = {node.serial: node for node in self.snapshot.nodes}
        self.step_of = {nodes[x.serial]: step for x, step in places.items() if x.serial in nodes}
        for node, step in self.step_of.items():  # a loop that was turned round has other numbers
            frame = node.step
            node.scope = tuple(
                x._replace(t=step.number - 1) if x is frame else x for x in node.scope
            )
        for loop in graph.loops:
            before = subscript(0 if loop.stride > 0 else len(loop.steps) + 1)
            for name in loop.states:
                first = graph.initial(loop, name)
                if first is not None and not first.name and first.serial in nodes:
                    nodes[first.serial].name = printable(name) + before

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
        links, root = self.links[step], self.snapshot.root
        nodes = sorted(
            {x for link in links for x in (link.source, link.node)}, key=lambda x: x.serial
        )
        if len(nodes) > LARGEST[0]:
            raise ValueError(f"This step has {len(nodes):,} nodes, but {LARGEST[0]} is the limit.")
        give_symbols(nodes, root)  # afresh, so that every step reads alike
        leaving = [link for _, out, _ in self.exits[step] for link in out]
        groups = equations(nodes, leaving + links if by_equation else [])
        if by_equation:
            give_symbols([group.nodes[-1] for group in groups], root)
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
            f"{step.title()}, step {step.number}" if title is None else title,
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
