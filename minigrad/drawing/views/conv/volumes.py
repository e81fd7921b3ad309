"""A convolutional network as a row of volumes, with what each holds for one example."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import dimensions
from minigrad.drawing.analysis.volumes import Volume
from minigrad.drawing.render.grids import Grid, draw_map, thinned
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.marks import Point, Shape
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, FAINT, GREY, ORANGE, PANEL, WHITE, shade
from minigrad.engine import Array

MOST_VOLUMES, MOST_SHEETS, MOST_TILES = 8, 10, 8
MIDDLE, NAMES, TILES = 262, 150, 410  # the heights of the volumes, their names and their maps


def chosen(volumes: list[Volume]) -> list[Volume | int]:
    """The volumes that fit on a slide. A number stands for so many that are left out."""
    if len(volumes) <= MOST_VOLUMES:
        return list(volumes)
    return [*volumes[: MOST_VOLUMES - 3], len(volumes) - MOST_VOLUMES + 1, *volumes[-2:]]


def network(volumes: list[Volume], back: bool, title: str | None) -> Slide:
    """Volume k appears at moment k or, going `back`, at the k-th from the end."""
    usual = (
        "Going back: the gradient at each layer" if back else "What each layer makes of one input"
    )
    caption = "A volume is a stack of maps, and its first ones are below it. "
    caption += "Each layer has its own colour scale."
    slide = Slide(usual if title is None else title, caption)
    shown = chosen(volumes)
    width = min((RIGHT - LEFT) / len(shown), 260)
    start = (LEFT + RIGHT - width * (len(shown) - 1)) / 2
    longest = max(max(v.shape[:-1], default=1) for v in volumes)
    places: dict[Volume | int, Rect] = {}
    for k, volume in enumerate(shown):
        x = start + k * width
        if isinstance(volume, int):
            places[volume] = slide.text(x, MIDDLE, "…", 36, GREY)
            slide.text(x, NAMES, f"{volume} more", 20, GREY)
            continue
        name = volume.name if text_width(volume.name, 20, True) < width - 6 else _short(volume)
        slide.text(x, NAMES, name, 20, ORANGE if back else BLUE, bold=True, room=width - 6)
        size = dimensions(volume.shape) + (" logits" if volume.is_logits else "")
        slide.text(x, TILES - 28, size, 20, room=width - 6)
        array = volume.numbers.gradient if back else volume.numbers.value
        colour, room = AMBER if back else BLUE, Rect(x - width / 2 + 5, TILES, width - 10, 286)
        places[volume], face = _block(slide, volume, x, width - 34, longest)
        slide.box(room, PANEL, radius=8)
        with slide.since(len(shown) - 1 - k if back else k), slide.marking("volume"):
            if array.ndim == 3:
                _paint(slide, array[..., 0], face, colour, largest(array))
                _tiles(slide, array, room.grown(-3), colour)
            else:
                _paint(slide, array[:, None], face, colour, largest(array))
                _vector(slide, array, room.grown(-6), colour)
    _arrows(slide, places, back)
    return slide


def _short(volume: Volume) -> str:
    """What a layer does, for when its name is too long."""
    kind = volume.kind
    for word, short in {
        "Pooling": "Pool",
        "Average": "Avg",
        "Global": "G",
        "Transpose": "T",
    }.items():
        kind = kind.replace(word, short)
    return kind


def _block(slide: Slide, volume: Volume, x: float, room: float, longest: int) -> tuple[Rect, Rect]:
    """A sheet for each channel, one behind another. Returns their place, and the front one's."""
    *space, depth = volume.shape or (1,)
    if not space:
        face = Rect.around(x, MIDDLE, 16, min(24 + 16 * math.log2(depth), 170))
        slide.box(face, WHITE, GREY, width=1)
        return face, face
    sheets = min(depth, round(2 * math.log2(depth)), MOST_SHEETS) or 1
    sides = [0.76 * min(room, 180) * math.sqrt(n / longest) for n in space]
    high, wide = sides if len(sides) == 2 else (16, sides[0])
    step = min(6, (room - wide) / sheets)
    deep = step * (sheets - 1)
    face = Rect.around(x - deep / 2, MIDDLE + deep / 2, wide, high)
    for i in reversed(range(sheets)):
        sheet = face._replace(left=face.left + i * step, top=face.top - i * step)
        slide.box(sheet, FAINT if i % 2 else WHITE, GREY, width=1)
    return Rect.around(x, MIDDLE, wide + deep, high + deep), face


def _paint(slide: Slide, array: Array, face: Rect, colour: str, top: float) -> None:
    """Fill the whole `face` with a map, in colours only."""
    array = thinned(array, face)
    grid, cells = Grid("heat", face, *array.shape), defaultdict(list)
    for (i, j), value in np.ndenumerate(array):
        cells[shade(value / (top or 1), colour)].append(grid.cell(i, j).corners()[1:5])
    for fill, outlines in cells.items():
        slide.add(Shape(outlines, fill))
    slide.box(face, None, GREY, width=1.2)


def _tiles(slide: Slide, array: Array, room: Rect, colour: str) -> None:
    """The first maps of a volume, on one scale."""
    count = min(array.shape[2], MOST_TILES)
    columns = 2 if count > 3 and len(array) > 1 else 1
    layout = Grid("heat", room, math.ceil(count / columns), columns)
    for c in range(count):
        place = layout.cell(*divmod(c, columns)).grown(-2)
        draw_map(slide, array[..., c], place, colour, largest(array))


def _vector(slide: Slide, array: Array, room: Rect, colour: str) -> None:
    """A short vector as numbers beside their positions, and a long one folded into rows."""
    if len(array) <= 10:
        column = room._replace(left=room.left + 22, width=room.width - 22)
        grid = draw_map(slide, array[:, None], column, colour, largest(array))
        for i in range(len(array) if len(array) > 1 else 0):
            slide.text(grid.place.left - 6, grid.cell(i, 0).y, str(i), 20, GREY, "right")
        return
    columns = math.ceil(math.sqrt(len(array) * room.width / room.height))
    real = np.arange(columns * math.ceil(len(array) / columns)) < len(array)
    folded = np.resize(array, real.size).reshape(-1, columns)
    draw_map(slide, folded, room, colour, largest(array), real.reshape(folded.shape))


def _arrows(slide: Slide, places: dict[Volume | int, Rect], back: bool) -> None:
    """An arrow to each volume from those that it was made from. One that skips goes overhead."""
    order = list(places)
    gap = next((x for x in order if isinstance(x, int)), None)
    links: list[tuple[Volume | int, Volume | int]]
    links = [(source, x) for x in order if isinstance(x, Volume) for source in x.inputs]
    links = [(source if source in places or gap is None else gap, x) for source, x in links]
    if gap is not None:
        links.append((order[order.index(gap) - 1], gap))
    for source, target in dict.fromkeys(links):
        a, b = places[source], places[target]
        way: list[Point] = [(a.right + 4, MIDDLE), (b.left - 4, MIDDLE)]
        if order.index(target) - order.index(source) > 1:
            high = NAMES + 22
            way = [(a.x + 8, a.top - 3), (a.x + 8, high), (b.x - 8, high), (b.x - 8, b.top - 3)]
        slide.arrow(way[::-1] if back else way, AMBER if back else GREY, 2.5, radius=8)
