"""Which nodes of a large graph share a box: from op to step to layer, and then runs of those."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from ..modes import Frame
from .snapshot import Node, Snapshot

LEVELS = ("op", "step", "layer")
READABLE = {"op": (120, 50), "step": (30, 18), "layer": (40, 24)}  # boxes, and boxes in a row
LARGEST = (500, 300)  # the same for a level that was asked for; Graphviz is slow beyond it
RUNS = 8  # boxes for a graph that no level makes small enough
REACH = 4000  # columns crossed by all the arrows together, which is what Graphviz spends time on
HUB = 10  # arrows on one side of a box, beyond which a large graph draws only the shortest


@dataclass(eq=False)
class Group:
    """What one box stands for: a single node or, if it has a `title`, several."""

    nodes: list[Node]
    title: str = ""
    weights: list[Node] = field(default_factory=list)  # drawn as rows of the box, with no arrow


def place(node: Node, level: str = "step") -> tuple[Frame, ...]:
    """The scope of the node's time step or, if it has none or `level` is "layer", of its layer."""
    if (step := node.step) is None:
        return node.scope
    outer = node.scope[: node.scope.index(step)]
    outer = outer[:-1] if outer and outer[-1].name == step.name else outer
    return (*outer, step if level == "step" else step._replace(t=None))


def title_of(frame: Frame) -> str:
    if frame.t is not None:
        return f"{frame.name}, step {frame.t + 1}"
    return str(frame.name) + (f" ({frame.kind})" if frame.kind else "")


def fold(snapshot: Snapshot, level: str) -> tuple[list[Group], str]:
    """The boxes, each after those that it is computed from, and a note on how they were folded."""
    if level not in ("auto", *LEVELS):
        raise ValueError(f"fold is 'auto', 'op', 'step' or 'layer', but got {level!r}.")
    ops = [node for node in snapshot.nodes if node.op and node is not snapshot.root]
    for choice in LEVELS if level == "auto" else (level,):
        inner = _by_scope(ops, choice)
        groups = _with_leaves(snapshot, inner)
        most, longest = READABLE[choice] if level == "auto" else LARGEST
        if len(groups) <= most:
            column = columns(groups)
            spans = [column[b] - column[a] for a, b in drawn(pairs(groups), column)]
            if max(column.values()) < longest and sum(map(abs, spans)) <= REACH:
                return groups, f", folded by {choice}" * any(group.title for group in groups)
    if level == "op":
        raise ValueError(
            f"This graph of {len(snapshot.nodes):,} nodes is too large to draw op by op: the limit "
            f"is {LARGEST[0]}, with {LARGEST[1]} in a row. Leave fold='auto', or use draw_step."
        )
    return _with_leaves(snapshot, _runs(inner), crowded=RUNS), ", folded into runs"


def _by_scope(ops: list[Node], level: str) -> list[Group]:
    """A group for each visit to a scope. A loop is one layer, even if others take turns with it."""
    if level == "op":
        return [Group([node]) for node in ops]
    loops = {place(node, level) for node in ops if node.step}
    groups: dict[Hashable, Group] = {}
    for visit, (scope, nodes) in enumerate(itertools.groupby(ops, lambda x: place(x, level))):
        if scope:
            key = scope if level == "layer" and scope in loops else visit
            groups.setdefault(key, Group([], title_of(scope[-1]))).nodes.extend(nodes)
        else:
            groups |= {node: Group([node]) for node in nodes}
    return list(groups.values())


def _runs(groups: list[Group]) -> list[Group]:
    length = max(-(-len(groups) // RUNS), 1)
    runs, done = [], 0
    for start in range(0, len(groups), length):
        run = groups[start : start + length]
        nodes = [node for group in run for node in group.nodes]
        title = f"ops {done + 1:,} to {done + len(nodes):,}"
        if run[0].title and run[-1].title:
            title = f"{run[0].title} … {run[-1].title}"
        runs.append(Group(nodes, title) if len(run) > 1 else run[0])
        done += len(nodes)
    return runs


def _with_leaves(
    snapshot: Snapshot, groups: list[Group], crowded: int | None = None
) -> list[Group]:
    """Add the root and the leaves. A leaf that just one folded box uses goes into that box.

    An arrow from a shared weight to every time step would tangle, so each user gets a row for it.
    """
    groups = [*[Group(group.nodes, group.title) for group in groups], Group([snapshot.root])]
    home = {node: group for group in groups for node in group.nodes}
    users: dict[Node, dict[Group, Frame | None]] = defaultdict(dict)
    for link in snapshot.links:
        if not link.source.op:
            users[link.source][home[link.node]] = link.node.step
    loose = []
    for leaf in (node for node in snapshot.nodes if node not in home):
        first, *others = users[leaf]
        inside = bool(first.title and not others)
        if leaf.trainable and (inside or len(set(users[leaf].values()) - {None}) > 1):
            for group in users[leaf]:
                group.weights.append(leaf)
        if not inside or leaf.fault or (leaf.name and not leaf.step and not leaf.trainable):
            loose.append(leaf)
    if crowded and len(loose) > crowded:
        return [Group(loose, f"{len(loose):,} inputs and weights"), *groups]
    return [*[Group([leaf]) for leaf in loose], *groups]


def pairs(groups: list[Group]) -> list[tuple[Group, Group]]:
    """Each two boxes of which the second is computed from the first, in the order of the second."""
    home = {node: group for group in groups for node in group.nodes}
    rows = {group: set(group.weights) for group in groups}
    found = (
        (home.get(x, group), group)
        for group in groups
        for node in group.nodes
        for x in node.inputs.values()
        if x not in rows[group]
    )
    return [(a, b) for a, b in dict.fromkeys(found) if a is not b]


def columns(groups: list[Group]) -> dict[Group, int]:
    """How far from the left each box stands: a leaf just before its first use."""
    column = dict.fromkeys(groups, 0)
    first_use: dict[Group, int] = {}
    for a, b in (joined := pairs(groups)):
        column[b] = max(column[b], column[a] + 1)
    for a, b in joined:
        if not column[a]:
            first_use[a] = min(first_use.get(a, column[b]), column[b])
    return column | {leaf: use - 1 for leaf, use in first_use.items()}


def drawn(
    joined: Iterable[tuple[Group, Group]], column: dict[Group, int]
) -> set[tuple[Group, Group]]:
    """The pairs that get an arrow: all, unless long ones to and from hubs would hide the rest."""
    span = {(a, b): abs(column[b] - column[a]) for a, b in joined}
    if sum(span.values()) <= REACH // 8:
        return set(span)
    ends = Counter(end for pair in span for end in enumerate(pair))
    seen: Counter[tuple[int, Group]] = Counter()
    kept = set()
    for pair in sorted(span, key=span.__getitem__):
        seen.update(enumerate(pair))
        if span[pair] == 1 or all(ends[end] <= HUB or seen[end] <= 3 for end in enumerate(pair)):
            kept.add(pair)
    return kept
