"""The feature maps that a layer makes of one real image, and their gradients."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import dimensions
from minigrad.drawing.analysis.windowed import Map
from minigrad.drawing.analysis.working import rounded
from minigrad.drawing.render.grids import Grid, draw_map
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, GREY, ORANGE

from .rows import MOST_CHANNELS, Subject

MOST_MAPS = 6
LABELS = 300  # where the rows' names begin
GRIDS = 470  # and their maps


def feature_maps(subject: Subject, back: bool) -> Slide:
    """The input, and then a column for each filter: its kernel, and the maps that it makes."""
    layer = subject.layer
    count = layer.output.value.shape[2]
    most = 3 if len(layer.how["size"]) == 1 else MOST_MAPS  # a sequence's maps are long
    channels = range(subject.channel, min(subject.channel + most, count))
    what = "filter" if layer.kernel else "channel"
    title = "Each filter makes one feature map" if layer.kernel else "Each map is pooled by itself"
    caption = f"{layer.name}: {len(channels)} of {count} {what}s. "
    caption += "Colour is positive, grey negative and white 0, on one scale for each row."
    slide = subject.slide("Going back: the gradient at each map" if back else title, caption)
    left = LEFT
    if layer.kernel:
        _image(slide, subject, back)
        left = LABELS

    stages = list(_stages(subject))
    table = Rect(left + GRIDS - LABELS, slide.top + 40, 0, BOTTOM - slide.top - 40)
    layout = Grid("heat", table._replace(width=RIGHT - table.left), len(stages), len(channels))
    for j, c in enumerate(channels):
        slide.text(layout.cell(0, j).x, table.top - 18, f"{what} {c + 1}", 20, GREY)
    for i, (role, numbers) in enumerate(stages):
        item, y = subject.item(role, numbers, back), layout.cell(i, 0).y
        array = (numbers.gradient if back else numbers.value)[..., channels]
        array = array[:, :, :MOST_CHANNELS] if role == "kernel" else array[:, :, None]
        shape = dimensions(array.shape[2 - len(layer.how["size"]) : 2])
        top, ink = largest(array), ORANGE if item.colour == AMBER else item.colour
        slide.text(left, y - 26, item.heading, 22, ink, "left", True, room=164)
        slide.text(left, y, shape, 20, GREY, "left")
        slide.text(left, y + 24, f"up to {rounded(top)}", 20, GREY, "left", room=164)
        for j, c in np.ndindex(len(channels), array.shape[2]):
            slots = Grid("heat", layout.cell(i, j).grown(-4), 1, array.shape[2])
            with slide.marking(role):
                draw_map(slide, array[:, :, c, j], slots.cell(0, c).grown(-1), item.colour, top)
    return slide


def _stages(subject: Subject) -> Iterator[tuple[str, Map]]:
    layer = subject.layer
    yield ("kernel", layer.kernel) if layer.kernel else ("input", layer.input)
    yield "output", layer.output
    if layer.activated:
        yield "activated", layer.activated
    if layer.pool:
        yield "pool", layer.pool.output


def _image(slide: Slide, subject: Subject, back: bool) -> None:
    """The first channels of the input, one under another."""
    item = subject.item("input", subject.layer.input, back)
    shown, count = item.array.shape[2], subject.layer.padded.value.shape[2]
    height = min(shown * 220, 450)
    layout = Grid("heat", Rect.around(LEFT + 112, 420, 224, height), shown, 1)
    for c in range(shown):
        room, colour = layout.cell(c, 0).grown(-4), AMBER if back else BLUE
        with slide.marking("input"):
            draw_map(slide, item.array[..., c], room, colour, largest(item.array))
    place = layout.place
    slide.text(place.x, place.top - 20, item.heading, 22, ORANGE if back else BLUE, bold=True)
    note = f"{shown} of {count} channels" if count > 1 else dimensions(item.array.shape[:2])
    slide.text(place.x, place.bottom + 18, note, 20, GREY)
