"""A layer's arrays side by side, as large as they can be, and the marks that go on them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import dimensions
from minigrad.drawing.analysis.windowed import Map, Pair, Windowed
from minigrad.drawing.render.grids import ROW, Grid, cell_width, draw_map
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.slide import LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, GREY, INK, ORANGE, PURPLE
from minigrad.engine import Array

GAP, CHANNEL_GAP, HEADING = 50, 10, 22
MOST_CHANNELS = 3
COURSE = {"input": "x", "kernel": "w", "output": "z", "activated": "a"}


@dataclass(frozen=True)
class Subject:
    """What is drawn: a layer, and one `channel` of its output, which is one filter's map."""

    layer: Windowed
    channel: int
    course: bool
    title: str | None

    @property
    def read(self) -> list[int]:
        """The channels of the input that this one is made from."""
        return self.layer.channels_read(self.channel)

    @property
    def pool(self) -> Subject | None:
        pool = self.layer.pool
        return Subject(pool, self.channel, self.course, self.title) if pool else None

    def name(self, role: str) -> str:
        """What the "input", "kernel", "output", "activated" or "pool" array is called."""
        layer = self.layer
        if role == "pool" or (role == "output" and layer.kernel is None):
            return "max pool" if (layer.pool or layer).kind == "max" else "mean pool"
        if self.course:
            return COURSE[role]
        return layer.activation if role == "activated" else role

    def item(self, role: str, numbers: Map, back: bool, shown: Array | None = None) -> Item:
        """An array to draw, with its values or, going `back`, its gradient."""
        array = numbers.gradient if back else numbers.value
        array = array[..., self.channel] if role == "kernel" else array
        read = {"input": self.read, "kernel": list(range(len(self.read)))}
        channels = read.get(role, [self.channel])[:MOST_CHANNELS]
        colour = PURPLE if role == "kernel" else AMBER if back else BLUE
        heading = f"∂L/∂{self.name(role).split()[-1]}" if back else self.name(role)
        return Item(role, heading, array[..., channels], colour, shown, back)

    def tail(self, back: bool) -> list[Item]:
        """The activation and the pooling that follow the layer."""
        after = {"activated": self.layer.activated, "pool": self.pool and self.pool.layer.output}
        return [self.item(role, numbers, back) for role, numbers in after.items() if numbers]

    def settings(self) -> str:
        """Such as "conv2d: 3×3 window, stride 2, padding 1, filter 1 of 8"."""
        layer = self.layer

        def sizes(numbers: Iterable[int]) -> str:
            return dimensions(set(numbers) if len(set(numbers)) == 1 else numbers)

        size, strides, dilation = (layer.how[key] for key in ("size", "strides", "dilation"))
        parts = [f"window {dimensions(size)}", f"stride {sizes(strides)}"]
        if max(dilation) > 1:
            parts.append(f"dilation {sizes(dilation)}")
        padded = layer.padded.value.shape != layer.input.value.shape
        parts.append("padded outside the dashes" if padded else "no padding")
        if len(self.read) > MOST_CHANNELS:
            parts.append(f"{MOST_CHANNELS} of {len(self.read)} channels drawn")
        elif len(self.read) > 1:
            parts.append(f"{len(self.read)} channels")
        if layer.kernel and len(self.read) < layer.padded.value.shape[2]:
            parts.append(f"in a group from channel {self.read[0] + 1}")
        if layer.folded and layer.size[0] > 1:
            parts.append("a row for each channel")
        if (count := layer.output.value.shape[2]) > 1:
            parts.append(f"{'filter' if layer.kernel else 'channel'} {self.channel + 1} of {count}")
        return f"{layer.name}: {', '.join(parts)}"

    def slide(self, title: str, caption: str | None) -> Slide:
        return Slide(title if self.title is None else self.title, caption or self.settings())


@dataclass(frozen=True, eq=False)
class Item:
    """An array of shape (rows, columns, channels). Cells that are not `shown` stay blank."""

    role: str
    heading: str
    array: Array
    colour: str
    shown: Array | None = None
    is_gradient: bool = False

    @functools.cached_property
    def cell_width(self) -> float:
        """The width that its longest number needs; infinite if it is far too large for numbers."""
        if self.array.size > 400:
            return math.inf
        channels = np.moveaxis(self.array, 2, 0)
        return 1 + max(cell_width(channel, self.is_gradient) for channel in channels)


Row = dict[str, list[Grid]]  # by role: the grid of each channel


def widths(items: list[Item], height: float, as_heat: Iterable[Item] = ()) -> list[float] | None:
    """The width of each item's grids if the row has room for its numbers, and otherwise None."""
    roles = {item.role for item in as_heat}
    needs = [0 if item.role in roles else item.cell_width for item in items]
    if any(need and len(x.array) * ROW > height for x, need in zip(items, needs, strict=True)):
        return None
    for side in range(56, 12, -2):
        found = []
        for item, need in zip(items, needs, strict=True):
            rows, columns, _ = item.array.shape
            widest = side * (8 if columns > 4 * rows else 5)  # of a heat map
            cell = max(min(side, height / rows), need)
            found.append(columns * cell if need else min(widest, columns * cell))
        if sum(map(_slot, items, found)) + GAP * (len(items) - 1) <= RIGHT - LEFT:
            return found if side >= 20 or not roles else None
    return None


def _slot(item: Item, width: float) -> float:
    channels = item.array.shape[2]
    grids: float = channels * width + (channels - 1) * CHANNEL_GAP
    return max(grids, text_width(item.heading, HEADING, bold=True) - 24)


def fitting(head: list[Item], tail: list[Item], height: float) -> list[Item]:
    """`head` with its `tail`, unless the tail would crowd out the numbers."""
    return head + tail if widths(head + tail, height) else head


def draw_row(slide: Slide, items: list[Item], middle: float, height: float) -> Row:
    """The items from left to right. As few numbers as can be give way to heat maps."""
    subsets = (x for n in range(len(items) + 1) for x in itertools.combinations(items, n))
    # The input's gradient goes first, since the working needs the other gradients.
    worth = {x: 1 if x.is_gradient and x.role == "input" else x.array.size for x in items}
    by_loss = sorted(subsets, key=lambda hidden: sum(worth[item] for item in hidden))
    choices = (widths(items, height, hidden) for hidden in by_loss)
    sizes = next(filter(None, choices), [70.0] * len(items))
    slots = list(map(_slot, items, sizes))
    gap = min((RIGHT - LEFT - sum(slots)) / max(len(items) - 1, 1), 160)
    left = (LEFT + RIGHT - sum(slots) - gap * (len(items) - 1)) / 2
    row: Row = {}
    for item, width, slot in zip(items, sizes, slots, strict=True):
        channels, top = item.array.shape[2], largest(item.array)
        row[item.role] = []
        for c in range(channels):
            x = left + slot / 2 + (c - (channels - 1) / 2) * (width + CHANNEL_GAP)
            room = Rect.around(x, middle, width, height)
            with slide.marking(item.role):
                look = item.colour, top, item.shown, item.is_gradient
                grid = draw_map(slide, item.array[..., c], room, *look)
            row[item.role].append(grid)
        ink = ORANGE if item.colour == AMBER else item.colour
        slide.text(left + slot / 2, grid.place.top - 24, item.heading, HEADING, ink, bold=True)
        left += slot + gap
    return row


def around(grids: list[Grid]) -> Rect:
    """The place of all of an item's channels."""
    first, last = grids[0].place, grids[-1].place
    return first._replace(width=last.right - first.left)


def outline(
    slide: Slide, grid: Grid, cells: list[Pair], colour: str = INK, dashed: bool = False
) -> Rect:
    """Frame some cells: together if they fill a block, and otherwise one by one."""
    (top, left), (bottom, right) = np.min(cells, 0), np.max(cells, 0)
    block = grid.cell(top, left, bottom - top + 1, right - left + 1)
    is_block = len(cells) == (bottom - top + 1) * (right - left + 1) or grid.kind != "numbers"
    with slide.marking("window"):
        for place in [block] if is_block else [grid.cell(*cell) for cell in cells]:
            slide.box(place, None, colour, 3, 2 if dashed or grid.kind != "numbers" else 4, dashed)
    return block


def mark_padding(slide: Slide, grid: Grid, layer: Windowed) -> None:
    """Dashes round the real part of a padded input."""
    rows, columns, _ = layer.input.value.shape
    if (rows, columns) != (grid.rows, grid.columns):
        real = grid.cell(layer.inside[0].start, layer.inside[1].start, rows, columns)
        slide.box(real, None, GREY, width=2, dashed=True)


def ring(slide: Slide, grid: Grid, cell: Pair) -> None:
    """Circle a pool's winner."""
    place = grid.cell(*cell).grown(-2 if grid.kind == "numbers" else 1)
    with slide.marking("winner"):
        slide.box(place, None, INK, min(place.width, place.height) / 2, 2)


def unpadded(layer: Windowed, cells: Iterable[Pair]) -> list[Pair]:
    """The real ones among cells of the padded input, as cells of the input itself."""
    top, left = (side.start for side in layer.inside)
    return [(i - top, j - left) for i, j in cells if layer.is_real((i, j))]


def position(layer: Windowed, cell: Pair) -> str:
    """A cell in words, counted from 1."""
    if len(layer.how["size"]) == 1:
        return f"step {cell[1] + 1}"
    return f"row {cell[0] + 1}, column {cell[1] + 1}"
