"""The op graph: each value with its gradient, and on each edge what the chain rule sent back."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Container, Hashable
from typing import NamedTuple

from ..analysis.folding import LONGEST, Group, columns, drawn, pairs, place, title_of
from ..analysis.snapshot import Link, NodeCopy, Snapshot
from ..analysis.summaries import Numbers, brief
from ..analysis.text import counted, dimensions, number, shorten
from ..render.boxes import Arrow, Box, Moment, Scene, Text

LISTED = 4  # weights in a folded box


class Bundle(NamedTuple):
    """Links from one box to another, and what they send back together.

    It is drawn as an arrow, as a row of the target if the source is among its weights, or not.
    """

    source: Group
    target: Group
    links: list[Link]
    contribution: Numbers | None
    has_arrow: bool = True


def short(text: object) -> str:
    return shorten(text, LONGEST)


def _box(group: Group, snapshot: Snapshot) -> Box:
    """A single node, or a folded group, which shows the last value that it computed."""
    if not group.nodes:
        return Box("outside", short(group.title), [])
    node = group.nodes[-1]
    value = brief(node.value)
    if group.title:
        kind, heading = "group", group.title
        counts = Counter(x.op or "leaves" for x in group.nodes)
        about = ", ".join(f"{n:,} {op}" for op, n in counts.most_common(12))
        steps = len({x.step for x in group.nodes} - {None})
        size = counted(len(group.nodes), "op") + (f" in {steps:,} steps" if steps > 1 else "")
        note = f"{size}, giving" if node.op else "the last is"
        lines = [("note", f"{note} {short(node.symbol)}")]
    elif node.op:
        is_gate = node.name and node.step and node.mean is not None
        kind = "gate" if is_gate else "named" if node.name else "op"
        kind, heading, about = "root" if node is snapshot.root else kind, node.symbol, node.op
        lines = [("formula", short(node.computation(group.nodes)))]
        if is_gate and node.mean is not None and node.value.size > 1:
            value = f"mean {number(node.mean)}"
    else:
        kind = about = "weight" if node.trainable else "input"
        heading, lines = node.symbol, []
    value = f"({dimensions(node.value.shape)}) {value}" if node.value.shape else value
    lines.append(("value" if math.isfinite(node.value.norm) else "alarm", value))
    for x in (x for x in group.nodes if x.fault):
        kind = "fault"
        lines.append(("alarm", x.fault))
        if group.title:
            lines.append(("alarm", short(f"{x.symbol} = {x.computation() or brief(x.value)}")))
    arrays, numbers = [(node.symbol, node.value)], {value: node.value}
    if node.op or node.trainable:
        lines.append(("gradient", f"∇ {brief(node.gradient)}"))
    if node.gradient:
        arrays.append((snapshot.derivative(node), node.gradient))
        numbers[f"∇ {brief(node.gradient)}"] = node.gradient
    for weight in group.weights[:LISTED]:
        arrays.append((weight.symbol, weight.value))
        arrays += [(snapshot.derivative(weight), weight.gradient)] if weight.gradient else []
    return Box(kind, short(heading), lines, f"{heading}: {about}", None, arrays, numbers)


def _equation(*parts: str, result: Numbers | None) -> str:
    """`a = b = 0.5`, or for a large array `a = b, of norm 0.5`."""
    left, right = " = ".join(filter(None, parts)), result.text(most=6) if result else "0"
    if not right.startswith("norm"):
        return f"{left} = {right}"
    return f"{left}, of {right}" if any(parts[1:]) else f"{left} has {right}"


def _chain_rule(bundle: Bundle, snapshot: Snapshot) -> tuple[str, str]:
    """The line of the chain rule that a bundle stands for, and a remark on it."""
    link, last, node = bundle.links[0], bundle.links[-1], bundle.links[0].node
    target, rule = snapshot.derivative(link.source), [f"what {bundle.target.title} sends back"]
    if len({x.source for x in bundle.links}) > 1:
        return _equation(f"The gradient to {bundle.source.title}", result=bundle.contribution), ""
    if not bundle.target.nodes:
        rule = [f"what comes back from {bundle.target.title.removeprefix('to ')}"]
    remark = ""
    if not bundle.target.title or (bundle.target.nodes and link is last):
        rule = [snapshot.rule(link), link.worked()] if link is last else ["the sum over its uses"]
        upstream = _equation(snapshot.g, snapshot.derivative(node), result=node.gradient)
        result = f"y = {node.symbol} and " if "{y}" in (link.rule or "") and snapshot.y else ""
        remark = f"Back through {node.symbol} = {node.computation()}, where {result}{upstream}. "
    line = _equation(target, *rule, result=bundle.contribution)
    if link.before and last.total:
        line = f"{target} +={line.removeprefix(f'{target} =')}"
        before, after = link.before.text(most=6), last.total.text(most=6)
        remark += f"Paths meet, so {target} goes from {before} to {after}."
    return line, remark.strip()


def scene_of(
    snapshot: Snapshot,
    groups: list[Group],
    bundles: list[Bundle],
    title: str,
    subtitle: str,
    given: Container[NodeCopy] = (),
) -> Scene:
    """The boxes and arrows, with a moment for each box on the way forward and each bundle back.

    Leaves, and the nodes that are `given`, are there from the start.
    """
    boxes = {group: _box(group, snapshot) for group in groups}
    scene = Scene(title, subtitle, list(boxes.values()))
    index = {group: i for i, group in enumerate(groups)}
    total_line = {group: len(box.lines) for group, box in boxes.items()}
    rows = {group: set(group.weights[:LISTED]) for group in groups}
    arriving: dict[Group, list[str]] = defaultdict(list)
    start, backward = Moment("start", "The inputs and weights"), []
    begun: set[Group] = set()

    def total(group: Group, gradient: Numbers | None) -> Text:
        return f".n{index[group]}", total_line[group], f"∇ {brief(gradient) if gradient else '…'}"

    for bundle in bundles:
        source, target, links, contribution, has_arrow = bundle
        origin = links[0].source
        moment = Moment("backward", *_chain_rule(bundle, snapshot)) if contribution else None
        marks = [f".n{index[target]}", f".n{index[source]}"]
        if has_arrow:
            label = f"◀ {brief(contribution, 1).removeprefix('norm ')}"
            if source.title and origin.name and len({x.source for x in links}) == 1:
                label = f"{label} to {shorten(origin.name, 16)}"
            norm, cut = contribution and contribution.norm, all(x.is_cut for x in links)
            tip = f"{moment.line}\n{moment.remark}" if moment else "No gradient comes back."
            marks = [f".e{len(scene.arrows)}"]
            scene.arrows.append(Arrow(index[source], index[target], label, norm, cut, tip))
            scene.arrows[-1].contribution = contribution
            arriving[target] += marks
        elif origin in rows[target]:
            clear = [x.name for x in rows[target]].count(origin.name) == 1
            row = f"{short(origin.name if clear and origin.name else origin.symbol)}  ∇ "
            text = row + brief(contribution, 2)
            boxes[target].lines.append(("weight", text))
            if moment and contribution:
                boxes[target].numbers[text] = contribution
                start.texts.append((marks[0], len(boxes[target].lines), row + "…"))
                moment.texts.append((marks[0], len(boxes[target].lines), text))
        if moment:
            moment.marks = marks
            backward.append(moment)
            if own := [x for x in links if x.source is source.nodes[-1] and x.total]:
                moment.texts.append(total(source, own[-1].total))
                if source not in begun:
                    start.texts.append(total(source, own[0].before))
                    begun.add(source)

    scene.moments = [start]
    for group, box in boxes.items():
        if len(group.weights) > LISTED:
            box.lines.append(("note", f"and {len(group.weights) - LISTED:,} more weights"))
        marks = [f".n{index[group]}", *arriving[group]]
        if not group.nodes:
            scene.moments.append(Moment("forward", f"On {group.title}", "", marks))
        elif (node := group.nodes[-1]).op and node not in given:
            formula = f"the result of {group.title}" if group.title else node.computation()
            text = _equation(node.symbol, formula, result=node.value)
            remark = "; ".join(filter(None, [box.tip.split("\n")[0], node.fault]))
            scene.moments.append(Moment("forward", text, remark, marks))
        else:
            start.marks += marks
    root = snapshot.root
    for group in (group for group in groups if root in group.nodes[-1:]):
        start.texts.append(total(group, None))
        text = f"{snapshot.derivative(root)} = {brief(root.gradient)}"
        marks, texts = [f".n{index[group]}"], [total(group, root.gradient)]
        backward.insert(0, Moment("backward", text, "The backward pass starts.", marks, texts))
    scene.moments += [*backward, Moment("done", "The backward pass is complete")]
    return scene


def bundles_of(snapshot: Snapshot, links: list[Link], home: dict[NodeCopy, Group]) -> list[Bundle]:
    """The links between boxes, in the order of the backward pass: a bundle for each value sent."""
    rows = {group: {x: i for i, x in enumerate(group.weights)} for group in set(home.values())}
    joined: dict[tuple[Group, Group], dict[Hashable, list[Link]]] = defaultdict(dict)
    weights = defaultdict(list)
    for link in links:
        x, target = link.source, home[link.node]
        if x in rows[target]:
            if rows[target][x] < LISTED or x in home:
                weights[x, target].append(link)
        elif home.get(x, target) is not target:
            is_op = len(target.nodes) == 1 and not target.title
            joined[home[x], target].setdefault(link if is_op else x, []).append(link)
    bundles = [
        Bundle(home.get(x, target), target, part, snapshot.joint(part), has_arrow=False)
        for (x, target), part in weights.items()
    ]
    for (source, target), arrows in joined.items():
        parts = list(arrows.values())
        if len(parts) > 3 and (source.title or target.title):
            parts = [list(itertools.chain(*parts))]
        bundles += [Bundle(source, target, part, snapshot.joint(part)) for part in parts]
    turn = {link: i for i, link in enumerate(links)}
    return sorted(bundles, key=lambda bundle: turn[bundle.links[-1]])


def op_scene(snapshot: Snapshot, groups: list[Group], level: str, title: str | None) -> Scene:
    """The whole graph, in the boxes that `fold` gave for `level`."""
    results = sorted((group.nodes[-1] for group in groups), key=lambda x: x.serial)
    snapshot.give_symbols(results if level == "equation" else snapshot.nodes)
    home = {node: group for group in groups for node in group.nodes}
    joined = pairs(groups)
    hidden = set(joined) - drawn(joined, columns(groups))
    bundles = [
        bundle._replace(has_arrow=False) if bundle[:2] in hidden else bundle
        for bundle in bundles_of(snapshot, snapshot.links, home)
    ]
    note = f", folded by {level}" if any(len(group.nodes) > 1 for group in groups) else ""
    root, count = snapshot.root, sum(node.op is not None for node in snapshot.nodes)
    result = short(root.symbol) if root.value.size == 1 else f"the sum of {short(root.symbol)}"
    subtitle = f"{counted(count, 'op')}{note}. ∇ is the gradient of {result}."
    if hidden:
        subtitle += f" {len(hidden):,} long arrows to and from much-used boxes are left out."
    title = f"The graph of {short(root.symbol)}" if title is None else title
    scene = scene_of(snapshot, groups, bundles, title, subtitle)
    _cluster(scene, groups)
    return scene


def _cluster(scene: Scene, groups: list[Group]) -> None:
    """Single ops go in a panel for their step or layer, with the leaves that only they use."""
    boxes = list(zip(groups, scene.boxes, strict=True))
    ops = [(place(g.nodes[0]), box) for g, box in boxes if g.nodes[0].op and not g.title]
    for i, (scope, run) in enumerate(itertools.groupby(ops, lambda pair: pair[0]), 1):
        for _, box in run:
            box.cluster = (i, short(title_of(scope[-1]))) if scope else None
    users: dict[int, set[tuple[int, str] | None]] = defaultdict(set)
    for arrow in scene.arrows:
        users[arrow.source].add(scene.boxes[arrow.target].cluster)
        arrow.clears = bool(groups[arrow.source].nodes[0].op)
    shared = {x for group in groups for x in group.weights if x.trainable}
    for i, (group, box) in enumerate(boxes):
        if group.nodes[0] in shared and not users[i]:
            box.cluster = 0, "shared weights"
        elif not group.nodes[0].op and len(users[i]) == 1:
            box.cluster = users[i].pop()
