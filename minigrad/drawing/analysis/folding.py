"""Which nodes of a large graph share a box: by equation, step or layer, or in runs of those."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from minigrad.engine import Frame

from .snapshot import Link, NodeCopy, Snapshot

# For each level, the most boxes that can be read, and the most in a row.
READABLE = {"op": (90, 22), "equation": (120, 26), "step": (30, 18), "layer": (40, 24)}
SLIDE = 2400  # points across, beyond which a coarser level is preferred
LARGEST = (500, 300)  # the same for a level that was asked for; Graphviz is slow beyond it
LONGEST = 48  # characters in a name or formula
RUNS = 6  # boxes for a graph that no level makes small enough
REACH = 4000  # columns crossed by all the arrows together, which is what Graphviz spends time on
HUB = 10  # arrows on one side of a box, beyond which a large graph draws only the shortest


@dataclass(eq=False)
class Group:
    """What one box stands for: a node with those written into its formula or, if it has a
    `title`, a whole step, layer or run. The node that it gives is the last.
    """

    nodes: list[NodeCopy]
    title: str = ""
    weights: list[NodeCopy] = field(default_factory=list)  # drawn as rows of the box, with no arrow


def place(node: NodeCopy, level: str = "step") -> tuple[Frame, ...]:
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
    """The boxes, each after those that it is computed from, and the level that was used."""
    if level not in ("auto", *READABLE):
        raise ValueError(f"fold is 'auto' or one of {list(READABLE)}, but got {level!r}.")
    ops = [node for node in snapshot.nodes if node.op]
    wide = []
    for choice in READABLE if level == "auto" else (level,):
        if choice in ("step", "layer"):
            inner = _by_scope(ops[:-1], choice)
        elif len(snapshot.nodes) <= LARGEST[0]:
            inner = equations(ops, snapshot.links if choice == "equation" else [])
        else:
            continue
        groups = _with_leaves(snapshot, inner)
        most, longest = READABLE[choice] if level == "auto" else LARGEST
        if len(groups) <= most:
            column = columns(groups)
            spans = [column[b] - column[a] for a, b in drawn(pairs(groups), column)]
            if max(column.values()) < longest and sum(map(abs, spans)) <= REACH:
                if (width := _width(column)) <= SLIDE:
                    return groups, choice
                wide.append((width, groups, choice))
    if wide:
        return min(wide, key=lambda found: found[0])[1:]
    if level in ("op", "equation"):
        raise ValueError(
            f"This graph of {len(snapshot.nodes):,} nodes is too large for fold={level!r}: the "
            f"limit is {LARGEST[0]}, with {LARGEST[1]} in a row, and fewer if many arrows are "
            "long. Use fold='auto', or draw_step."
        )
    return _with_leaves(snapshot, _runs(inner), crowded=RUNS), "run"


def coarser(snapshot: Snapshot, level: str) -> Iterator[tuple[list[Group], str]]:
    """The folds from `level` on, each coarser than the last, down to one box for all the ops."""
    ops, levels = [node for node in snapshot.nodes if node.op], list(READABLE)
    for choice in levels[levels.index(level) :]:
        if choice in ("step", "layer"):
            inner = _by_scope(ops[:-1], choice)
        elif len(snapshot.nodes) <= READABLE[choice][0]:
            inner = equations(ops, snapshot.links if choice == "equation" else [])
        else:
            continue
        if len(inner) <= READABLE["step"][0]:
            yield _with_leaves(snapshot, inner), choice
    for count in (4, 3, 2, 1):
        yield _with_leaves(snapshot, _runs(inner, count), crowded=max(count - 1, 1)), "run"


def _width(column: dict[Group, int]) -> int:
    """Roughly how many points wide the picture will be, from the longest text in each column."""
    letters: dict[int, int] = defaultdict(int)
    for group, i in column.items():
        node = group.nodes[-1]
        text = group.title or node.computation(group.nodes)
        letters[i] = max(letters[i], min(len(text), LONGEST), 22 if node.value.shape else 7)
    return sum(110 + 8 * count for count in letters.values())


def unfolded(snapshot: Snapshot) -> list[Group]:
    return _with_leaves(snapshot, [Group([node]) for node in snapshot.nodes if node.op])


def equations(nodes: list[NodeCopy], links: list[Link]) -> list[Group]:
    """Write each unnamed value that these links use just once into the formula of its user."""
    groups = {node: Group([node]) for node in nodes}
    uses = Counter(link.source for link in links)
    for link in reversed(links):
        x, user = link.source, link.node
        plain = x.op and uses[x] == 1 and not (x.name or x.fault or link.is_cut)
        if plain and user in groups and place(x) == place(user):
            joined = groups[x].nodes + groups[user].nodes
            if len(user.computation(joined)) <= LONGEST:
                groups[user].nodes = joined
                del groups[x]
    return list(groups.values())


def _by_scope(ops: list[NodeCopy], level: str) -> list[Group]:
    """A group for each visit to a scope. A loop is one layer, even if others take turns with it."""
    loops = {place(node, level) for node in ops if node.step}
    groups: dict[Hashable, Group] = {}
    for visit, (scope, nodes) in enumerate(itertools.groupby(ops, lambda x: place(x, level))):
        if scope:
            key = scope if level == "layer" and scope in loops else visit
            groups.setdefault(key, Group([], title_of(scope[-1]))).nodes.extend(nodes)
        else:
            groups |= {node: Group([node]) for node in nodes}
    return list(groups.values())


def _runs(groups: list[Group], count: int = RUNS) -> list[Group]:
    length = max(-(-len(groups) // count), 1)
    runs, done = [], 0
    for start in range(0, len(groups), length):
        run = groups[start : start + length]
        nodes = [node for group in run for node in group.nodes]
        title = f"ops {done + 1:,} to {done + len(nodes):,}"
        if all(ends := (place(nodes[0]), place(nodes[-1]))):
            names = dict.fromkeys(title_of(scope[-1]._replace(kind=None)) for scope in ends)
            title = " to ".join(names) if len(names) > 1 else title
        runs.append(Group(nodes, title) if len(run) > 1 else run[0])
        done += len(nodes)
    return runs


def _with_leaves(
    snapshot: Snapshot, groups: list[Group], crowded: int | None = None
) -> list[Group]:
    """Add the root and the leaves. A leaf that just one folded box uses goes into that box.

    An arrow from a shared weight to every time step would tangle, so each user gets a row for it.
    """
    groups = [Group(group.nodes, group.title) for group in groups]
    if not groups or groups[-1].nodes[-1] is not snapshot.root:
        groups.append(Group([snapshot.root]))
    home = {node: group for group in groups for node in group.nodes}
    users: dict[NodeCopy, dict[Group, Frame | None]] = defaultdict(dict)
    for link in snapshot.links:
        if not link.source.op:
            users[link.source][home[link.node]] = link.node.step
    loose = []
    for leaf in (node for node in snapshot.nodes if node not in home):
        first, *others = users[leaf]
        inside = bool(first.title and not others)
        folded = sum(bool(group.title) for group in users[leaf])
        shared = folded > 2 or len(set(users[leaf].values()) - {None}) > 1
        if leaf.trainable and (inside or shared):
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
