"""One window of a convolution or a pooling, and the output that it makes."""

from __future__ import annotations

import itertools

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import counted, dimensions
from minigrad.drawing.analysis.windowed import Map, Pair
from minigrad.drawing.analysis.working import added, rounded, working
from minigrad.drawing.render.grids import Grid, draw_array, fit_array
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import BLUE, GREY, INK, PANEL, PURPLE
from minigrad.engine import Array

from . import rows
from .rows import Item, Row, Subject, around, draw_row, outline, ring
from .sums import Sum, draw_result, draw_sum

MIDDLE, TALLEST = 292, 270  # of the row of grids
WORKING = Rect(LEFT, 486, RIGHT - LEFT, BOTTOM - 486)
TITLES = {
    "convolution": "Convolution: each output is one window times the kernel",
    "max": "Max pooling: each output is the largest in its window",
    "average": "Average pooling: each output is the mean of its window",
}


def items_of(subject: Subject, done: Array | None = None) -> list[Item]:
    """The arrays of the forward slide. Only the outputs that are `done` are filled in."""
    layer = subject.layer
    if layer.kernel is None:  # a pool does not read its padding, so that stays blank
        real = np.zeros(layer.padded.value.shape[:2], bool)
        real[layer.inside] = True
        padded = Map(np.where(real[..., None], layer.padded.value, 0), layer.padded.gradient)
        head = [subject.item("input", padded, False, real)]
    else:
        head = [subject.item("input", layer.padded, False)]
        head.append(subject.item("kernel", layer.kernel, False))
    head.append(subject.item("output", layer.output, False, done))
    return rows.fitting(head, subject.tail(False) if done is None else [], TALLEST)


def question(subject: Subject) -> Slide:
    """The input and the kernel, with the output left blank."""
    layer = subject.layer
    slide = subject.slide(TITLES[layer.kind], None)
    blank = np.zeros(layer.output.value.shape[:2], bool)
    row = draw_row(slide, items_of(subject, blank), 380, 400)
    _join(slide, subject, row)
    if layer.bias is not None:
        kernel, bias = around(row["kernel"]), rounded(layer.bias.value[subject.channel], 4)
        slide.text(kernel.x, kernel.bottom + 30, f"bias {bias}", 22, PURPLE)
    return slide


def window(subject: Subject, place: Pair, sliding: bool = False) -> Slide:
    """The window at `place`. While it is `sliding`, the outputs after it are still blank."""
    layer = subject.layer
    shape = layer.output.value.shape[:2]
    done = np.arange(np.prod(shape)).reshape(shape) <= np.ravel_multi_index(place, shape)
    slide = subject.slide(TITLES[layer.kind], None)
    row = draw_row(slide, items_of(subject, done if sliding else None), MIDDLE, TALLEST)
    _join(slide, subject, row)
    blocks = [outline(slide, grid, layer.cells(place)) for grid in row["input"]]
    target = outline(slide, row["output"][0], [place])

    if layer.kernel is None:
        slide.box(WORKING, PANEL, radius=14)
        result = _pool_working(slide, subject, place)
        for cell in layer.winners(place, subject.channel) if layer.kind == "max" else ():
            ring(slide, row["input"][0], cell)
    else:
        result = _products(slide, subject, place, row)
        kernel = around(row["kernel"])
        _down(slide, kernel.x, kernel.bottom, "same for all", PURPLE)
    _down(slide, blocks[0].x, row["input"][0].place.bottom, "window", INK)
    bend, tip = WORKING.top - 12, row["output"][0].place.bottom + 5
    x = min(max(target.x, result.left + 10), result.right - 10)
    slide.arrow([(x, result.top), (x, bend), (target.x, bend), (target.x, tip)], INK, 3, radius=8)
    return slide


def tail(subject: Subject) -> Slide:
    """The output with its activation and its pooling."""
    slide = subject.slide("After the convolution", None)
    items = [subject.item("output", subject.layer.output, False), *subject.tail(False)]
    _join(slide, subject, draw_row(slide, items, 400, 440))
    return slide


def _join(slide: Slide, subject: Subject, row: Row) -> None:
    """The signs and arrows between the grids, the padding, and the winners of a pool."""
    for (before, left), (role, right) in itertools.pairwise(row.items()):
        start, end = around(left), around(right)
        if "kernel" in (before, role):
            sign = "∗" if role == "kernel" else "="
            slide.text((start.right + end.left) / 2, end.y, sign, 36, GREY)
        else:
            slide.arrow([(start.right + 10, end.y), (end.left - 10, end.y)], GREY, 2.5)
        if role == "pool" and subject.pool and left[0].kind == "numbers":
            for cell in sole_winners(subject.pool):
                ring(slide, left[0], cell)
    for grid in row.get("input", ()):
        rows.mark_padding(slide, grid, subject.layer)


def sole_winners(pool: Subject) -> list[Pair]:
    """The cells of a max pool's input that win a window without a tie."""
    layer = pool.layer
    each = [layer.winners(place, pool.channel) for place in layer.places if layer.kind == "max"]
    return rows.unpadded(layer, dict.fromkeys(cells[0] for cells in each if len(cells) == 1))


def _down(slide: Slide, x: float, top: float, label: str, colour: str) -> None:
    """An arrow from a grid down to the working, with its label on the left if there is room."""
    slide.arrow([(x, top + 3), (x, WORKING.top - 3)], colour, 3)
    side = 1 if x - 14 - text_width(label, 20) < LEFT else -1
    align = "left" if side > 0 else "right"
    slide.text(x + 14 * side, WORKING.top - 34, label, 20, colour, align)


def _products(slide: Slide, subject: Subject, place: Pair, row: Row) -> Rect:
    """The window times the kernel. The pool's windows go beside it, if both have room."""
    layer, f = subject.layer, subject.channel
    assert layer.kernel is not None
    seen = np.array([layer.padded.value[cell] for cell in layer.cells(place)])  # (cells, channels)
    seen = seen[:, subject.read]
    weights = layer.kernel.value[..., f].reshape(seen.shape)
    pairs = np.stack([seen.T.ravel(), weights.T.ravel()], 1)
    columns = layer.size[1] if seen.shape[1] == 1 else len(seen)  # a row for each channel
    total = Sum(pairs, (BLUE, PURPLE), columns, layer.output.value[place][f])
    if layer.bias is not None:
        total.extras["bias"] = layer.bias.value[f]

    room = WORKING
    if subject.pool and "pool" in row:
        left = WORKING._replace(width=max(min(row["output"][0].place.right + 20, 850), 700) - LEFT)
        right = Rect(left.right + 20, left.top, RIGHT - left.right - 20, left.height)
        fits = draw_sum(Slide(""), total, left.grown(-10), BLUE, whole=True)
        if fits and _pool_windows(slide, subject.pool, right, row["pool"][0]):
            room = left
    slide.box(room, PANEL, radius=14)
    result = draw_sum(slide, total, room.grown(-10), BLUE)
    assert result is not None
    return result


def _in_window(pool: Subject, place: Pair) -> tuple[Array, Array]:
    """The values in a pool's window, and which of them are not padding."""
    layer, cells = pool.layer, pool.layer.cells(place)
    real = np.reshape([layer.is_real(cell) for cell in cells], layer.size)
    values = np.reshape([layer.padded.value[cell][pool.channel] for cell in cells], layer.size)
    return np.where(real, values, 0), real


def _draw_window(slide: Slide, pool: Subject, place: Pair, room: Rect) -> Grid:
    """A pool's window by itself, with its winner circled."""
    (values, real), layer = _in_window(pool, place), pool.layer
    top = largest(layer.input.value[..., pool.channel])
    grid = draw_array(slide, values, room, top=top, shown=real, plus=False)
    winners = np.argwhere(layer.shares[place][..., pool.channel]).tolist()
    if layer.kind == "max" and len(winners) == 1:
        ring(slide, grid, (winners[0][0], winners[0][1]))
    return grid


def _pool_windows(slide: Slide, pool: Subject, panel: Rect, pooled: Grid) -> bool:
    """All the windows of a small pool, apart from each other. False if they do not fit."""
    layer = pool.layer
    whole = Rect(panel.left + 12, panel.top + 8, panel.width - 170, panel.height - 16)
    layout = Grid("numbers", whole, *layer.output.value.shape[:2])
    rooms = {place: layout.cell(*place).grown(-4) for place in layer.places}
    if any(fit_array(_in_window(pool, p)[0], room).kind != "numbers" for p, room in rooms.items()):
        return False
    slide.box(panel, PANEL, radius=14)
    for place, room in rooms.items():
        _draw_window(slide, pool, place, room)
    notes = [counted(len(rooms), "window"), f"of {dimensions(layer.how['size'])}"]
    if layer.kind == "max":
        ties = sum(len(layer.winners(place, pool.channel)) > 1 for place in rooms)
        notes += ["◯ winner", counted(ties, "tie") if ties else ""]
    for i, note in enumerate(notes):
        slide.text(whole.right + 14, panel.top + 50 + 38 * i, note, 20, align="left", room=136)
    x = min(pooled.place.x, panel.right - 30)
    slide.arrow([(x, panel.top), (x, pooled.place.bottom + 5)], GREY, 2.5)
    label = "max" if layer.kind == "max" else "mean"
    slide.text(x - 14, panel.top - 34, label, 20, GREY, "right")
    return True


def _pool_working(slide: Slide, pool: Subject, place: Pair) -> Rect:
    """The window by itself, and its maximum or its mean."""
    layer, result = pool.layer, pool.layer.output.value[place][pool.channel]
    grid = _draw_window(slide, pool, place, Rect(LEFT + 20, WORKING.top + 14, 280, 186))
    values, real = _in_window(pool, place)
    values, room = values[real], 640
    if layer.kind == "max":
        equals, answer = "=", rounded(result)
        line = f"max({', '.join(map(rounded, values))})"
        short = f"the largest of {len(values)} values"
    else:
        count = round(1 / layer.shares[place][..., pool.channel].max())
        texts, equals, answer = working(lambda x: sum(x) / count, values.tolist(), result)
        line = f"({added(texts)}) / {count}"
        if text_width(line, 20) > room:
            texts, equals, answer = working(lambda x: x[0] / count, [values.sum()], result)
        short = f"(sum of {len(values)} values: {texts[0]}) / {count}"
    line = line if text_width(line, 20) <= room else short
    written = slide.text(grid.place.right + 40, WORKING.y, line, 28, align="left", room=room)
    return draw_result(slide, written.right, WORKING.y, equals, answer, BLUE, result)
