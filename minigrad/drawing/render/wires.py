"""Wires along the lines of a grid, which go round boxes, and places for their labels."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence

from .marks import Point
from .slide import Rect

BEND, CROSSING, BACKWARDS, WRONG_SIDE = 70, 160, 2, 400  # what each costs, in pixels of wire
CLEARANCE = 20  # from the middle of a wire to a box that it passes
_ALONG = sorted((n / 20 for n in range(19, 0, -1)), key=lambda x: round(abs(x - 0.5), 2))


class Router:
    """Lays one wire after another. Only wires from the same source may run together."""

    def __init__(self, xs: Sequence[float], ys: Sequence[float], boxes: Sequence[Rect]) -> None:
        self.xs, self.ys, self.boxes = sorted(set(xs)), sorted(set(ys)), boxes
        self.stretches: dict[tuple[Point, Point], Hashable] = {}  # by the source whose wire it is
        self.points: dict[Point, Hashable] = {}
        self.cost = 0.0

    def route(self, start: Rect, end: Rect, from_below: bool = False) -> list[Point] | None:
        """The cheapest way from the middle of one box to that of another, by Dijkstra's method."""
        first, goal = (start.x, start.y), (end.x, end.y)
        others = [box.grown(CLEARANCE) for box in self.boxes if box not in (start, end)]
        queue: list[tuple[float, list[Point]]] = [(0, [first])]
        seen = set()
        while queue:
            cost, path = heapq.heappop(queue)
            if path[-1] == goal:
                self.cost += cost
                self.stretches |= dict.fromkeys(itertools.pairwise(path), start)
                self.points |= dict.fromkeys(path[1:-1], start)
                return path
            if tuple(path[-2:]) in seen:
                continue
            seen.add(tuple(path[-2:]))
            for point in self._neighbours(path[-1]):
                if not any(between(path[-1], point).meets(box) for box in others):
                    more = self._price(path, point, start, end)
                    if point == goal and from_below and point[1] >= path[-1][1]:
                        more += WRONG_SIDE
                    if more < math.inf:
                        heapq.heappush(queue, (cost + more, [*path, point]))
        return None

    def _neighbours(self, point: Point) -> Iterator[Point]:
        i, j = self.xs.index(point[0]), self.ys.index(point[1])
        yield from ((x, point[1]) for x in self.xs[max(i - 1, 0) : i + 2] if x != point[0])
        yield from ((point[0], y) for y in self.ys[max(j - 1, 0) : j + 2] if y != point[1])

    def _price(self, path: list[Point], point: Point, start: Rect, end: Rect) -> float:
        here = path[-1]
        owner, length = self.stretches.get((here, point)), math.dist(here, point)
        if (point, here) in self.stretches or owner not in (None, start) or point in path:
            return math.inf
        if owner == start:
            return 0.2 * length
        if self.points.get(point) == start:  # branches of one wire never join again
            return math.inf
        price = length * (BACKWARDS if point[0] < here[0] else 1)
        if len(path) > 1 and (path[-2][0] == here[0]) != (here[0] == point[0]):
            near = any(box.grown(CLEARANCE).meets(between(here, here)) for box in (start, end))
            if near or self.points.get(here, start) != start:
                return math.inf
            price += BEND
        return price + (CROSSING if point in self.points else 0)


def between(a: Point, b: Point) -> Rect:
    return Rect(min(a[0], b[0]), min(a[1], b[1]), abs(a[0] - b[0]), abs(a[1] - b[1]))


def corners(path: Sequence[Point]) -> list[complex]:
    """A wire's two ends and its bends, as complex numbers, with which turning is multiplying."""
    points = [complex(*point) for point in path]
    triples = zip(points, points[1:], points[2:], strict=False)
    bends = [b for a, b, c in triples if (a.real == b.real) != (b.real == c.real)]
    return [points[0], *bends, points[-1]]


def beside(
    path: Sequence[Point], by: float, start: Rect | None = None, end: Rect | None = None
) -> list[Point]:
    """A wire moved to the right of its direction, from the edge of `start` to that of `end`."""
    points = corners(path)
    ways = [(b - a) / abs(b - a) for a, b in itertools.pairwise(points)]
    turns = [ways[0], *(a + b for a, b in itertools.pairwise(ways)), ways[-1]]
    moved = [point + 1j * by * turn for point, turn in zip(points, turns, strict=True)]
    for i, box, way in ((0, start, ways[0]), (-1, end, -ways[-1])):
        if box is not None:
            reach = (box.width if way.real else box.height) / 2
            moved[i] += way * (reach - (1.5 if 0 < box.width == box.height else 0))
    return [(z.real, z.imag) for z in moved]


def places_beside(
    path: Sequence[Point], width: float, height: float, gap: float, side: int
) -> Iterator[Rect]:
    """Where a label could stand beside a wire, the best first. `side` is 1 for right, -1 left."""
    legs = list(itertools.pairwise(corners(path)))[::-1]  # the leg nearest the target first
    for turn in (side, -side):
        for fraction in _ALONG:
            for a, b in legs:
                out = turn * 1j * (b - a) / abs(b - a)
                middle = a + fraction * (b - a) + out * (gap + (width if out.real else height) / 2)
                yield Rect.around(middle.real, middle.imag, width, height)
