"""Where the units of a network go, and where each wire's label can belong to that wire alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from minigrad.drawing.render.marks import Point
from minigrad.drawing.render.slide import Rect

Key = TypeVar("Key", bound=Hashable)
Size = tuple[float, float]
Segment = tuple[Point, Point]
LEAST_GAP, LEAST_SPACE = 56, 8  # between columns, and between the units of one
_ALONG = np.linspace(0.1, 0.9, 33)


def in_columns(
    columns: Sequence[Mapping[Key, Size]], wishes: Sequence[float], room: Rect
) -> tuple[dict[Key, Rect], bool]:
    """Places for boxes of these sizes, and whether they fit. The gaps go by their `wishes`."""
    widths = [max(width for width, _ in column.values()) for column in columns]
    spare = room.width - sum(widths) - LEAST_GAP * len(wishes)
    gaps = [min(LEAST_GAP + spare * wish / sum(wishes), 0.7 * room.width) for wish in wishes]
    left, fits, places = room.x - (sum(widths) + sum(gaps)) / 2, spare >= 0, {}
    for column, width, gap in zip(columns, widths, [*gaps, 0], strict=True):
        heights = sum(height for _, height in column.values())
        space = min((room.height - heights) / (len(column) - 0.8), 0.45 * room.height)
        fits = fits and space >= LEAST_SPACE
        top = room.y - (heights + space * (len(column) - 1)) / 2
        for key, (_, height) in column.items():
            places[key] = Rect(left, top, width, height)
            top += height + space
        left += width + gap
    return places, fits


def in_a_ring(sizes: Mapping[Key, Size], room: Rect) -> dict[Key, Rect]:
    """Places round an ellipse, clockwise from the top left."""
    wide, high = np.max(list(sizes.values()), 0)
    turns = 2 * math.pi * (np.arange(len(sizes)) - 0.5) / len(sizes)
    points = np.stack([np.sin(turns), -np.cos(turns)], 1).round(9)
    points -= (points.max(0) + points.min(0)) / 2
    points *= np.array([room.width - wide, room.height - high]) / np.maximum(np.ptp(points, 0), 1)
    centres = (points + np.array([room.x, room.y])).tolist()
    return {key: Rect.around(x, y, *sizes[key]) for key, (x, y) in zip(sizes, centres, strict=True)}


def rim(place: Rect, towards: Point) -> Point:
    """Where the way from the middle of a box to a point leaves the box."""
    dx, dy = towards[0] - place.x, towards[1] - place.y
    if place.width == place.height:  # it is drawn as a circle
        reach = math.hypot(dx, dy) / (place.width / 2)
    else:
        reach = max(abs(dx) / (place.width / 2), abs(dy) / (place.height / 2))
    return place.x + dx / reach, place.y + dy / reach


def crosses(segment: Segment, place: Rect) -> bool:
    """Whether a straight line passes through a box."""
    first, last = 0.0, 1.0  # the part of the line that is within the box's edges so far
    edges = (place.left, place.right), (place.top, place.bottom)
    for start, end, (low, high) in zip(*segment, edges, strict=True):
        if start != end:
            enters, leaves = sorted(((low - start) / (end - start), (high - start) / (end - start)))
            first, last = max(first, enters), min(last, leaves)
        elif not low <= start <= high:
            return False
    return first <= last


def label_places(
    sizes: Mapping[Key, Size], paths: Mapping[Key, Sequence[Point]], boxes: Sequence[Rect]
) -> dict[Key, Rect] | None:
    """A place on the last stretch of each wire that no other wire, label or box touches.

    None if some label has no such place. `paths` has all the wires that are in the way.
    """
    for margin in (16, 9, 3):
        if (found := _clear_by(margin, sizes, paths, boxes)) is not None:
            return found
    return None


def _clear_by(
    margin: float,
    sizes: Mapping[Key, Size],
    paths: Mapping[Key, Sequence[Point]],
    boxes: Sequence[Rect],
) -> dict[Key, Rect] | None:
    free: dict[Key, dict[float, Rect]] = {}
    for key, size in sizes.items():
        (x, y), (to_x, to_y) = paths[key][-2:]
        others = [s for k, path in paths.items() if k is not key for s in itertools.pairwise(path)]
        free[key] = {}
        for t in _ALONG.tolist():
            place = Rect.around(x + t * (to_x - x), y + t * (to_y - y), *size)
            near, far = place.grown(margin), place.grown(10)
            if not any(map(far.meets, boxes)) and not any(crosses(s, near) for s in others):
                free[key][t] = place
        if not free[key]:
            return None
    for wish in (0.5, 0.3, 0.7, 0.1, 0.9):  # labels read best in a column, so aim all at one spot
        found: dict[Key, Rect] = {}
        for key in sorted(free, key=lambda key: len(free[key])):
            taken = [place.grown(2 * margin) for place in found.values()]
            clear = [t for t, place in free[key].items() if not any(map(place.meets, taken))]
            if not clear:
                break
            found[key] = free[key][clear[np.abs(np.subtract(clear, wish)).argmin()]]
        else:
            return found
    return None
