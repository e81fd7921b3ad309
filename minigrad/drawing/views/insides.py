"""What a folded box of an op graph opens to in the stepper: its own ops, with their rules."""

from __future__ import annotations

from collections import defaultdict

from ..analysis.folding import Group
from ..analysis.snapshot import Link, Snapshot
from ..pages.show import Show
from ..pages.stepper import scene_show
from ..render.boxes import graph_of
from ..render.options import Options
from .op_graph import bundles_of, scene_of, short

MOST_LINKS = 250  # in a box that opens


def insides_of(snapshot: Snapshot, groups: list[Group], show: str = "both") -> dict[int, Show]:
    """The show inside each folded layer, step or run, by the number of its box.

    `show` is the view's own option: "both", "forward" or "backward".
    """
    home = {node: i for i, group in enumerate(groups) if group.title for node in group.nodes}
    links: dict[int, list[Link]] = defaultdict(list)
    for link in snapshot.links:
        if link.node in home:
            links[home[link.node]].append(link)
    return {
        i: _inside(snapshot, groups[i], own, show)
        for i, own in links.items()
        if len(own) < MOST_LINKS
    }


def _inside(snapshot: Snapshot, group: Group, links: list[Link], show: str) -> Show:
    """A box for each of the group's ops, and for each value that they read."""
    nodes = sorted({x for link in links for x in (link.source, link.node)}, key=lambda x: x.serial)
    home = {node: Group([node]) for node in nodes}
    given = set(nodes) - set(group.nodes)
    bundles = bundles_of(snapshot, links, home)
    scene = scene_of(snapshot, list(home.values()), bundles, "", "", given)
    for node, box in zip(nodes, scene.boxes, strict=True):
        if node.op and node in given:
            box.kind = "input"
    scene = scene.showing(Options(show=show))
    return scene_show(graph_of(scene), scene, {})._replace(heading=f"Inside {short(group.title)}")
