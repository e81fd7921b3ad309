"""The way back: the gradients of a layer, and the sum that gives one of them."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import counted
from minigrad.drawing.analysis.windowed import Pair
from minigrad.drawing.render.grids import Grid, draw_map, fit_array
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, Rect, Slide
from minigrad.drawing.render.style import AMBER, BLUE, GREY, INK, ORANGE, PANEL, PURPLE
from minigrad.engine import Array

from . import rows
from .forward import sole_winners
from .rows import Item, Row, Subject, around, draw_row, outline, ring
from .sums import Sum, draw_sum

MIDDLE, TALLEST = 276, 240  # of the row of grids
WORKING = Rect(LEFT, 456, RIGHT - LEFT, BOTTOM - 456)


class Entry(NamedTuple):
    """One number of the "kernel", the "bias" or the "input"."""

    role: str
    cell: Pair = (0, 0)
    channel: int = 0  # among those that are drawn


def items_of(subject: Subject, with_tail: bool = True) -> list[Item]:
    """The arrays of the backward slide."""
    layer = subject.layer
    arrays = {"input": layer.input, "kernel": layer.kernel, "output": layer.output}
    head = [subject.item(role, numbers, True) for role, numbers in arrays.items() if numbers]
    return rows.fitting(head, subject.tail(True) if with_tail else [], TALLEST)


def gradient(subject: Subject, entry: Entry) -> Slide:
    """All the gradients of the layer, with the sum that gives `entry`."""
    kind = subject.layer.kind
    titles = {
        "convolution": "Going back: an input collects from each window that read it",
        "max": "Going back: each gradient goes to its window's winner",
        "average": "Going back: each gradient is shared out over its window",
    }
    is_input = entry.role == "input"
    title = titles[kind] if is_input else "Going back: a weight's gradient is a sum over its uses"
    slide = subject.slide(title, None)
    row = draw_row(slide, items_of(subject), MIDDLE, TALLEST)
    _join(slide, subject, row)
    if entry.role in row:
        outline(slide, row[entry.role][entry.channel], [entry.cell])
    slide.box(WORKING, PANEL, radius=14)
    (_input_sum if is_input else _weight_sum)(slide, subject, entry, row)
    return slide


def tail(subject: Subject) -> Slide:
    """The way back through the pooling and the activation."""
    slide = subject.slide("Going back to the convolution", None)
    items = [subject.item("output", subject.layer.output, True), *subject.tail(True)]
    _join(slide, subject, draw_row(slide, items, 380, 400))
    return slide


def _join(slide: Slide, subject: Subject, row: Row) -> None:
    """The arrows between the grids, and a remark on what each does."""
    places = {role: around(grids) for role, grids in row.items()}
    y = max(place.bottom for role, place in places.items() if role != "input") + 24
    for (before, left), (role, right) in itertools.pairwise(places.items()):
        if role != "kernel":
            slide.arrow([(right.left - 8, left.y), (left.right + 8, left.y)], AMBER, 6)
        if role == "activated":
            for i, line in enumerate(_stopped(subject)):
                slide.text(left.x, y + 23 * i, line, 20, room=170)
        if role == "pool" and subject.pool:
            remark = _through_pool(slide, subject.pool, row[before][0])
            for i, line in enumerate(remark):
                slide.text((left.left + right.right) / 2, y + 23 * i, line, 20, ORANGE)
    if "kernel" in row:
        first, kernel, last = (places[role] for role in ("input", "kernel", "output"))
        low, x = kernel.bottom + 16, first.right + 8
        way = [(last.left - 8, last.bottom - 12), (last.left - 32, last.bottom - 12)]
        way += [(last.left - 32, low), (x, low)]
        if low > first.bottom - 8:  # the input is no taller than the kernel, so come up beside it
            way[-1:] = [(x + 30, low), (x + 30, first.y), (x, first.y)]
        slide.arrow(way, AMBER, 5, radius=12)
        slide.text(max(kernel.x - 30, x + 104), low + 22, "through the kernel", 20, ORANGE)


def _stopped(subject: Subject) -> list[str]:
    """Two lines on what the activation does to the gradient."""
    layer = subject.layer
    assert layer.activated is not None
    after, before = (x.gradient[..., subject.channel] for x in (layer.activated, layer.output))
    stopped = int(np.sum((after != 0) & (before == 0)))
    return (
        ["a slope of 0", f"stops {counted(stopped, 'cell')}"] if stopped else ["times the", "slope"]
    )


def _through_pool(slide: Slide, pool: Subject, grid: Grid) -> list[str]:
    """Mark the winners and the ties on the pool's input, and say where the gradient goes."""
    layer = pool.layer
    if layer.kind != "max":
        return ["shared out equally"]
    if grid.kind != "numbers":
        return ["to the winners"]
    for cell in sole_winners(pool):
        ring(slide, grid, cell)
    each = [rows.unpadded(layer, layer.winners(place, pool.channel)) for place in layer.places]
    ties = [cells for cells in each if len(cells) > 1]
    for cells in ties:
        outline(slide, grid, cells, dashed=True)
    return ["to each ◯ winner", "dashes: a tie shares it" if ties else ""]


def _weight_sum(slide: Slide, subject: Subject, entry: Entry, row: Row) -> None:
    """A weight meets one input in each window, and the bias meets a 1."""
    layer, f = subject.layer, subject.channel
    delta = layer.output.gradient[..., f]
    assert layer.kernel is not None
    if entry.role == "bias" and layer.bias is not None:
        met, result, left = np.ones(delta.shape), layer.bias.gradient[f], WORKING.left
    else:
        met = layer.met_by(entry.cell)[..., subject.read[entry.channel]]
        result = layer.kernel.gradient[entry.cell][entry.channel, f]
        whole = layer.padded.value[..., subject.read[entry.channel]]
        last = len(delta) - 1, delta.shape[1] - 1  # on a heat map, only the corners are framed
        places = layer.places if delta.size <= 100 else [(0, 0), last]
        cells = [layer.cell(place, entry.cell) for place in places]
        left = _factors(slide, subject, whole, cells, met)
    total = Sum(np.stack([met.ravel(), delta.ravel()], 1), (BLUE, ORANGE), delta.shape[1], result)
    if layer.elsewhere:
        total.extras[layer.elsewhere] = result - np.sum(met * delta, dtype=float)
    heading = f"one term for each of the {delta.size:,} windows"
    heading = f"the bias: {heading}" if entry.role == "bias" else heading
    _write(slide, total, left, heading if delta.size > 1 else "one window, so one term", PURPLE)


def _factors(slide: Slide, subject: Subject, whole: Array, cells: list[Pair], met: Array) -> float:
    """The inputs that a weight met, in their place if there is room. Returns where they end."""
    delta = subject.layer.output.gradient[..., subject.channel]
    first = Rect(LEFT + 14, WORKING.top + 44, 210, WORKING.height - 54)
    second = first._replace(left=first.right + 36, width=170)
    if len(delta) == 1:  # a sequence needs the width for its terms
        return WORKING.left
    if fit_array(whole, first).kind != "numbers" == fit_array(met, first).kind:
        draw_map(slide, met, first, BLUE, largest(whole))
    else:
        pale = draw_map(slide, whole, first, BLUE, 2 * largest(whole))  # so the frame stands out
        outline(slide, pale, cells, BLUE)
    draw_map(slide, delta, second, AMBER)
    slide.text(first.x, first.top - 20, "inputs it met", 22, BLUE, bold=True)
    slide.text(first.right + 18, first.y, "×", 28, GREY)
    slide.text(second.x, first.top - 20, f"∂L/∂{subject.name('output')}", 22, ORANGE, bold=True)
    slide.line([(second.right + 16, first.top - 30), (second.right + 16, first.bottom)], GREY, 1)
    return second.right + 16


def _input_sum(slide: Slide, subject: Subject, entry: Entry, row: Row) -> None:
    """An input gets, from each window that read it, that window's gradient times its weight."""
    layer, f, c = subject.layer, subject.channel, subject.read[entry.channel]
    cell = entry.cell[0] + layer.inside[0].start, entry.cell[1] + layer.inside[1].start
    reads, result = layer.covering(cell), layer.padded.gradient[cell][c]
    if layer.kernel is None:
        weights = [layer.shares[place][offset][c] for place, offset in reads]
        what = "its gradient × this input's share"
    else:
        weights = [layer.kernel.value[offset][entry.channel, f] for _, offset in reads]
        what = "its gradient × the weight"
    for place, _ in reads:
        outline(slide, row["output"][0], [place], ORANGE)
    deltas = [layer.output.gradient[place][f] for place, _ in reads]
    columns = len({place[1] for place, _ in reads}) or 1
    inks = ORANGE, INK if layer.kernel is None else PURPLE
    total = Sum(np.stack([deltas, weights], 1), inks, columns, result)
    if layer.kernel is not None and layer.output.value.shape[2] > 1:
        total.extras["other filters"] = result - total.pairs.prod(1, dtype=float).sum()
    heading = f"{counted(len(reads), 'window')} read it. For each: {what}"
    _write(slide, total, WORKING.left, heading if reads else "no window read it", AMBER)


def _write(slide: Slide, total: Sum, left: float, heading: str, colour: str) -> None:
    room = Rect(left + 4, WORKING.top + 44, RIGHT - left - 18, WORKING.height - 52)
    slide.text(room.x, room.top - 20, heading, 22, bold=True, room=room.width)
    draw_sum(slide, total, room, colour)
