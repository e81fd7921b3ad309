"""An array on a slide: its signed numbers if they fit, or else a heat map, or else its norm."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minigrad.engine import Array

from ..analysis.summaries import as_matrix, largest, norm
from ..analysis.working import read, rounded
from .lettering import text_width
from .marks import Point, Shape
from .slide import SMALLEST, Rect, Slide
from .style import AMBER, BLUE, FAINT, GREY, INK, WHITE, shade

ROW = 26  # the least height of a row of numbers
FINEST = 1.5  # the least width or height of a heat map's cell
MOST_CELLS = 20_000  # in a heat map


class Grid(NamedTuple):
    """Where an array is on a slide. `kind` is "numbers", "heat" or "norm"."""

    kind: str
    place: Rect
    rows: int
    columns: int

    def cell(self, row: int, column: int, rows: int = 1, columns: int = 1) -> Rect:
        """The place of one element, or of a block that begins with it."""
        wide, high = self.place.width / self.columns, self.place.height / self.rows
        left, top = self.place.left + column * wide, self.place.top + row * high
        return Rect(left, top, columns * wide, rows * high)


def fit_array(array: ArrayLike, room: Rect, cell: float = 56, plus: bool = True) -> Grid:
    """How `draw_array` would show the array, in the middle of `room`."""
    matrix = as_matrix(array)
    rows, columns = matrix.shape
    wide, high = room.width / max(columns, 1), room.height / max(rows, 1)
    if not 0 < matrix.size <= MOST_CELLS or min(wide, high) < FINEST:
        return Grid("norm", room, 1, 1)
    kind, side = "heat", min(wide, high, cell)
    size = side, side
    if high >= ROW and wide >= SMALLEST and (texts := _texts(matrix, wide, plus)):
        kind, size = "numbers", (max(side, min(1.15 * _needed(texts), wide)), max(side, ROW))
    if kind == "heat":  # a long row or column of cells stays thick enough to see
        size = max(side, min(wide, ROW / columns)), max(side, min(high, ROW / rows))
    return Grid(kind, Rect.around(room.x, room.y, columns * size[0], rows * size[1]), rows, columns)


def cell_width(array: Array, plus: bool) -> float:
    """The width that a cell needs for its number. A few long ones may lose their last digits."""
    whole, *shorter = (_needed(texts) for texts in _ways(array, plus)[:2])
    return min(whole, max([90, *shorter]))


def _texts(matrix: Array, room: float, plus: bool) -> list[str]:
    """The elements in print, or none if they are too wide."""
    return next((texts for texts in _ways(matrix, plus) if _needed(texts) <= room), [])


def _ways(matrix: Array, plus: bool) -> list[list[str]]:
    """In full, then with the decimals of the largest, and then those without their plus signs."""
    ways, top = [[rounded(x) for x in matrix.flat]], largest(matrix)
    if 0.01 <= top < 1000 and np.isfinite(matrix).all():
        form = f"z.{2 + (top < 0.1)}f"
        ways.append([f"{x:{form}}".replace("-", "−") if x else "0" for x in matrix.flat])
    if plus:
        ways[:0] = [[f"+{x}" if read(x) > 0 else x for x in texts] for texts in ways]
    return ways


def _needed(texts: list[str]) -> float:
    return 12 + max(text_width(text, SMALLEST) for text in texts)


def draw_array(
    slide: Slide,
    array: ArrayLike,
    room: Rect,
    colour: str = BLUE,
    cell: float = 56,
    top: float | None = None,
    shown: Array | None = None,
    plus: bool = True,
) -> Grid:
    """Draw an array in the middle of `room`. Positive elements are in `colour`, negative ones grey.

    Args:
        slide: Where to draw.
        array: A vector is drawn as a row. With more than two axes, all but the last make the rows.
        room: The space that it may take.
        colour: BLUE for values, AMBER for gradients, PURPLE for weights.
        cell: The largest size of a cell, unless its number needs more.
        top: The size that gets the full colour, for arrays that share one scale.
        shown: True for each element to draw; the others are left blank.
        plus: Whether positive numbers get their sign.
    """
    matrix, grid = as_matrix(array), fit_array(array, room, cell, plus)
    if grid.kind == "norm":
        slide.text(room.x, room.y, f"norm {rounded(norm(matrix))}", room=room.width)
        return grid
    visible = np.ones(matrix.shape, bool) if shown is None else np.reshape(shown, matrix.shape)
    paler = 0.55 if grid.kind == "numbers" else 1  # enough to read dark numbers on
    draw_heat(
        slide, np.where(visible, matrix, 0), grid.place, colour, (top or largest(matrix)) / paler
    )
    if grid.kind == "numbers":
        places = [(i, j) for i, j in np.argwhere(visible).tolist()]
        texts = _texts(matrix, room.width / grid.columns, plus)
        _write_numbers(slide, grid, {(i, j): texts[i * grid.columns + j] for i, j in places})
    return grid


def draw_map(
    slide: Slide,
    array: Array,
    room: Rect,
    colour: str,
    top: float | None = None,
    shown: Array | None = None,
    plus: bool = False,
) -> Grid:
    """Like `draw_array`, for a matrix of any size: it is thinned out, and never a norm."""
    thin = thinned(array if shown is None else np.where(shown, array, 0), room)
    shown = shown if thin.shape == array.shape else None
    grid = draw_array(slide, thin, room, colour, top=top, shown=shown, plus=plus or colour == AMBER)
    return grid._replace(rows=array.shape[0], columns=array.shape[1])


def thinned(array: Array, room: Rect) -> Array:
    """The map itself or, if its cells would be specks, the largest of each block of them."""
    rows, columns = array.shape
    most = 64 if min(rows, columns) > 16 else 400  # along a side, which keeps files small
    down, across = (min(side / (FINEST + 0.1), most) for side in (room.height, room.width))
    every = math.ceil(rows / down), math.ceil(columns / across)
    if min(rows, columns) > 16:  # an image keeps its proportions
        every = max(every), max(every)
    for axis, step in enumerate(every):
        starts = np.arange(0, array.shape[axis], step)
        low, high = (end.reduceat(array, starts, axis) for end in (np.minimum, np.maximum))
        array = np.where(high >= -low, high, low)
    return array


def draw_heat(
    slide: Slide, matrix: Array, place: Rect, colour: str = BLUE, top: float | None = None
) -> None:
    """A heat map that fills `place`, whatever shape that gives its cells."""
    grid, top = Grid("heat", place, *matrix.shape), top or largest(matrix) or 1
    cells: dict[str, list[list[Point]]] = defaultdict(list)
    for (i, j), x in np.ndenumerate(matrix):
        cells[shade(x / top, colour)].append(grid.cell(i, j).corners()[1:5])
    slide.box(place, WHITE)
    for fill, outlines in cells.items():
        if fill != WHITE:
            slide.add(Shape(outlines, fill))
    slide.box(place, None, GREY, width=1.2)


def _write_numbers(slide: Slide, grid: Grid, texts: dict[tuple[int, int], str]) -> None:
    for i in range(1, grid.rows):
        y = grid.cell(i, 0).top
        slide.line([(grid.place.left, y), (grid.place.right, y)], FAINT, 1)
    for j in range(1, grid.columns):
        x = grid.cell(0, j).left
        slide.line([(x, grid.place.top), (x, grid.place.bottom)], FAINT, 1)
    one = grid.cell(0, 0)
    widest = max((text_width(text, 1) for text in texts.values()), default=1)
    size = max(min(26, int(one.height / 1.3), int((one.width - 12) / widest)), SMALLEST)
    for (i, j), text in texts.items():
        place = grid.cell(i, j)
        slide.text(place.x, place.y, text, size, GREY if text == "0" else INK)
