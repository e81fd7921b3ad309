"""Where the parts of a cell go. No cell is known by name: the wires alone decide.

A state that reaches its new value without passing through a layer, like an LSTM's c, runs along a
rail at the top. The layers stand in a row, fed from below, and the other ops lie between.
"""

from __future__ import annotations

import functools
import itertools
from typing import NamedTuple

from minigrad.drawing.analysis.inside.cell import Cell, Exit, Part, Wire
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.marks import Point
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect
from minigrad.drawing.render.wires import Router

FIRST, LAST = 215, 1085  # the columns lie between these
LAYERS, BUS = 3, 4  # the rows under those of the rails and the ops
ROWS, ROWS_WITHOUT_LAYERS = (208, 292, 376, 484, 610), (270, 360, 450, 520, 550)
ROUND, LAYER_HEIGHT = 52, 98
FLOOR = 655  # where an input comes in
MOST_PARTS = 24


class Layout(NamedTuple):
    """A wire with no path, such as an input's, is drawn as a short arrow under its layer."""

    places: dict[Part | Exit, Rect]
    paths: dict[Wire | Exit, list[Point]]  # from the middle of one place to that of another
    rails: list[float]
    frame: Rect


def lay_out(cell: Cell) -> Layout | None:
    """The layout whose wires are simplest, or None if the cell does not fit on a slide."""
    if len(cell.parts) > MOST_PARTS:
        return None
    for peepholes in (True, False):
        if found := [plan for row in (2, 1) if (plan := _Planner(cell, row, peepholes).plan())]:
            return min(found, key=lambda plan: plan[0])[1]
    return None


def heading(part: Part) -> str:
    """What a part's box says."""
    return part.name or "" if part.kind == "layer" else part.label


def _size(part: Part) -> tuple[float, float]:
    if part.kind == "layer":
        texts = text_width(heading(part), 20, bold=True), text_width(f"{part.label} layer", 20)
        least = 146 if part.value.size == 2 else 122  # room for the numbers
        return 2 * round(min(max(*texts, least) + 16, 190) / 2), LAYER_HEIGHT
    width = text_width(part.label, 22) + 26
    return (ROUND, ROUND) if width <= ROUND + 12 else (2 * round(min(width, 250) / 2), 44)


def _rail(cell: Cell, exit: Exit) -> list[Part]:
    """The longest way from an old state to its new value that passes through no layer."""
    ways = {x: [x] for x in cell.parts if x.kind == "state" and x.name == exit.state}
    for part in cell.parts:
        before = [ways[wire.source] for wire in part.wires if wire.source in ways]
        if before and part.kind != "layer":
            ways[part] = [*max(before, key=len), part]
    return ways.get(exit.part, [])


class _Planner:
    """Gives each part a column and a row. Ops on their way up to a rail start in `low_row`.

    Without `peepholes`, a layer that reads a rail besides another state gets no wire from it.
    """

    def __init__(self, cell: Cell, low_row: int, peepholes: bool) -> None:
        self.cell, self.low_row, self.peepholes = cell, low_row, peepholes
        self.rails = [rail for exit in cell.exits if (rail := _rail(cell, exit))][:2]
        self.rows = {part: row for row, rail in enumerate(self.rails) for part in rail}
        self.on_rail, self.after_rail = set(self.rows), set[Part]()
        for part in cell.parts:
            sources = {wire.source for wire in part.wires if wire.source.wires}
            if part not in self.on_rail and sources & (self.on_rail | self.after_rail):
                self.after_rail.add(part)
        self.low = {part for part in cell.parts if part.kind == "layer"}  # and what feeds them
        for part in reversed(cell.parts):
            if part in self.low:
                self.low |= {wire.source for wire in part.wires} - self.on_rail
        self.columns: list[list[Part]] = []
        self.ys = ROWS if self.low else ROWS_WITHOUT_LAYERS
        self.seen: set[Part] = set()
        for exit in sorted(cell.exits, key=lambda exit: exit.part not in self.on_rail):
            self._place(exit.part)

    def _place(self, part: Part) -> None:
        """Place what feeds the part, and then the part: over the last of those if it can be."""
        if part in self.seen or part.kind in ("state", "input"):
            return
        self.seen.add(part)
        sources = [wire.source for wire in part.wires]
        for source in sorted(sources, key=lambda x: (x not in self.on_rail, x in self.after_rail)):
            self._place(source)
        column = self.columns[-1] if self.columns and self.columns[-1][-1] in sources else []
        taken, free = [self.rows[x] for x in column], range(len(self.rails), LAYERS)
        if part in self.on_rail:
            row = self.rows[part]
        elif part in self.low:
            row = LAYERS
        elif part in self.after_rail:
            above = max(self.rows[x] for x in sources if x in self.on_rail | self.after_rail)
            row = min(max(above + 1, free[0]), free[-1])
        else:
            row = max(min([self.low_row, *(r - 1 for r in taken)]), free[0])
        self.rows[part] = row
        falls = part in self.after_rail and part not in self.low
        if column and (row > max(taken) if falls else row < min(taken)):
            column.append(part)
        elif self._fits_under(part):
            self.columns[-1].append(part)
        else:
            self.columns.append([part])

    def _fits_under(self, part: Part) -> bool:
        """A layer that only feeds others in its row can stand under ops that are not its own."""
        stays_low = part in self.low and all(x.target in self.low for x in self.cell.leaving(part))
        last = self.columns[-1] if self.columns else []
        return stays_low and len(last) == 1 and last[0] not in self.low | self.on_rail

    def plan(self) -> tuple[float, Layout] | None:
        cell, ys = self.cell, self.ys
        widths = [max(88, *(_size(part)[0] for part in column)) for column in self.columns]
        if (spare := (LAST - FIRST - sum(widths)) / len(widths)) < 12:
            return None
        edges = [round(x) for x in itertools.accumulate([FIRST, *(w + spare for w in widths)])]
        places: dict[Part | Exit, Rect] = {}
        for column, (left, right) in zip(self.columns, itertools.pairwise(edges), strict=True):
            for part in column:
                places[part] = Rect.around((left + right) // 2, ys[self.rows[part]], *_size(part))
        if not self._add_ports(places):
            return None

        wires = [wire for part in cell.parts for wire in part.wires]
        ends: dict[Wire | Exit, tuple[Rect, Rect, bool]] = {
            wire: (places[wire.source], places[wire.target], _from_below(wire))
            for wire in wires
            if wire.source in places and not self._is_stub(wire)
        }
        ends |= {exit: (places[exit.part], places[exit], False) for exit in cell.exits}
        rails = [float(y) for y in ys[: len(self.rails)]]
        level = {x for x, (start, end, _) in ends.items() if start.y == end.y and end.y in rails}
        order = sorted(ends, key=lambda x: (x not in level, ends[x][2], _distance(*ends[x][:2])))
        lines = FIRST - 12, *edges[1:-1], LAST
        routed = _route(tuple(places.values()), tuple(ends[x] for x in order), lines, ys)
        if routed is None:
            return None
        frame = Rect(FIRST - 40, ys[0] - 76, LAST - FIRST + 68, ys[BUS] - ys[0] + 104)
        paths = dict(zip(order, routed[1], strict=True))
        return routed[0], Layout(places, paths, rails, frame)

    def _add_ports(self, places: dict[Part | Exit, Rect]) -> bool:
        """Old states come in at the left, inputs from below, and results leave at the right."""
        rows = {part.name: self.rows[part] for part, *_ in self.rails}
        spare = [BUS, 2] if self.rails else [BUS, 0, 2]
        for part in self.cell.parts:
            routed = [wire.target for wire in self.cell.leaving(part) if not self._is_stub(wire)]
            if part.kind == "state":
                if part.name not in rows and not spare:
                    return False
                row = rows[part.name] = rows[part.name] if part.name in rows else spare.pop(0)
                places[part] = Rect(LEFT, self.ys[row], 0, 0)
            elif part.kind == "input" and routed:
                places[part] = Rect(min(places[x].x for x in routed), FLOOR, 0, 0)
        for exit in self.cell.exits:
            if exit.state not in rows and not spare:
                return False
            row = rows[exit.state] if exit.state in rows else spare.pop()
            places[exit] = Rect(RIGHT, self.ys[row], 0, 0)
        return len(set(places.values())) == len(places)

    def _is_stub(self, wire: Wire) -> bool:
        others = (x.source for x in wire.target.wires if x.source not in self.on_rail)
        peeps = wire.source in self.on_rail and any(x.kind == "state" for x in others)
        unwired = wire.source.kind == "input" or (peeps and not self.peepholes)
        return unwired and wire.target.kind == "layer"


def _from_below(wire: Wire) -> bool:
    return wire.source.kind == "state" and wire.target.kind == "layer"


def _distance(a: Rect, b: Rect) -> float:
    return abs(a.x - b.x) + abs(a.y - b.y)


@functools.lru_cache(32)  # the steps of one layer all have the same form
def _route(
    boxes: tuple[Rect, ...],
    ends: tuple[tuple[Rect, Rect, bool], ...],
    xs: tuple[float, ...],
    ys: tuple[float, ...],
) -> tuple[float, list[list[Point]]] | None:
    router = Router([*xs, *(box.x for box in boxes)], [*ys, *(box.y for box in boxes)], boxes)
    paths = []
    for start, end, from_below in ends:
        if (path := router.route(start, end, from_below)) is None:
            return None
        paths.append(path)
    return router.cost, paths
