"""A report as one slide: the layers from left to right, and a strip for each of their figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from minigrad.drawing.analysis.text import number, percent, printable, superscript
from minigrad.drawing.render import style
from minigrad.drawing.render.lettering import runs_of, width_of
from minigrad.drawing.render.picture import Picture
from minigrad.drawing.render.slide import BOTTOM, LEFT, RIGHT, SMALLEST, Rect, Slide

Marked = set[tuple[str | None, str]]  # the layer and the kind of each finding
PLOT_LEFT = LEFT + 250
NARROWEST = 92  # a column that has room for a number


class Strip(NamedTuple):
    figure: str  # a field of LayerFigures
    label: str
    colour: str
    kinds: tuple[str, ...]  # the findings that it is evidence for
    is_share: bool = False


STRIPS = (
    Strip("dead", "Dead units", style.SLATE, ("dead",), True),
    Strip("saturated", "Saturated", style.SLATE, ("saturated",), True),
    Strip("activation", "Spread of activations", style.BLUE, ("input_scale", "not_finite")),
    Strip(
        "gradient", "Norm of the gradient", style.ORANGE, ("vanishing", "exploding", "no_gradient")
    ),
    Strip("per_step", "Its factor for a step back", style.ORANGE, ("vanishing", "exploding")),
    Strip(
        "update_ratio",
        "Update ÷ weight",
        style.PURPLE,
        ("rate_too_high", "rate_too_low"),
    ),
)


def draw(title: str, caption: str, layers: Sequence[Any], marked: Marked) -> Picture:
    slide = Slide(printable(title), caption)
    strips = [s for s in STRIPS if any(getattr(layer, s.figure) is not None for layer in layers)]
    if not strips:
        return Picture(slide)
    column = (RIGHT - PLOT_LEFT) / len(layers)
    xs = [PLOT_LEFT + (i + 0.5) * column for i in range(len(layers))]
    names_top = BOTTOM - 56
    shares = [0.6 if strip.is_share else 1.0 for strip in strips]
    unit, top = min((names_top - slide.top) / sum(shares), 170), float(slide.top)
    for strip, share in zip(strips, shares, strict=True):
        place = Rect(PLOT_LEFT, top, RIGHT - PLOT_LEFT, unit * share - 10)
        slide.box(place, style.PANEL, radius=6)
        label = Rect(LEFT, place.y - (25 if share == 1 else 12), 170, 52)
        slide.paragraph(label, strip.label, SMALLEST, strip.colour)
        values = [getattr(layer, strip.figure) for layer in layers]
        faults = [
            any((name, kind) in marked for kind in strip.kinds for name in (layer.name, None))
            and not (strip.figure == "gradient" and layer.per_step is not None)
            for layer in layers
        ]
        (_bars if strip.is_share else _dots)(slide, place, xs, values, faults, strip.colour)
        top += unit * share
    _names(slide, xs, top + 10, [layer.name for layer in layers], {name for name, _ in marked})
    return Picture(slide)


def _bars(
    slide: Slide, place: Rect, xs: list[float], values: list[Any], faults: list[bool], colour: str
) -> None:
    """Shares from 0 to 1."""
    column = place.width / len(xs)
    width = min(0.6 * column, 22)
    _ticks(slide, place, "0%", "100%")
    for x, value, is_fault in zip(xs, values, faults, strict=True):
        if value is not None:
            ink, height = style.ALARM if is_fault else colour, max(value * place.height, 2)
            x -= 26 if column >= NARROWEST else 0
            slide.box(Rect(x - width / 2, place.bottom - height, width, height), ink)
            if column >= NARROWEST:
                slide.text(x + width / 2 + 5, place.y, percent(value), SMALLEST, ink, "left")


def _dots(
    slide: Slide, place: Rect, xs: list[float], values: list[Any], faults: list[bool], colour: str
) -> None:
    """Sizes on a logarithmic scale. A 0 is a hollow dot at the bottom, and a NaN one at the top."""
    logs = [math.log10(v) for v in values if v is not None and 0 < v < math.inf] or [0.0]
    low = math.floor(min(logs))
    high = max(math.ceil(max(logs)), low + 1)
    column = place.width / len(xs)
    _ticks(slide, place, f"10{superscript(low)}", f"10{superscript(high)}")

    def height(value: float) -> float:
        share = (math.log10(value) - low) / (high - low) if 0 < value < math.inf else value != 0
        return place.bottom - 10 - share * (place.height - 20)

    dots = [
        (x, height(v), v, f) for x, v, f in zip(xs, values, faults, strict=True) if v is not None
    ]
    if len(dots) > 1:
        slide.line([dot[:2] for dot in dots], style.FAINT, 3)
    for x, y, value, is_fault in dots:
        ink = style.ALARM if is_fault else colour
        slide.circle(x, y, min(7, column / 2), ink if 0 < value < math.inf else style.WHITE, ink)
        if column >= NARROWEST:
            side = -22 if y > place.y else 22
            slide.text(x, y + side, number(value), SMALLEST, ink, bold=is_fault)


def _ticks(slide: Slide, place: Rect, low: str, high: str) -> None:
    for y, text in ((place.bottom - 10, low), (place.top + 10, high)):
        slide.text(place.left - 8, y, text, SMALLEST, style.GREY, "right")


def _names(slide: Slide, xs: list[float], y: float, names: list[str], marked: set[Any]) -> None:
    """The layers' names on two lines. Where they do not all fit, those with a finding go first."""
    taken: list[Rect] = []
    room = max(2 * (RIGHT - PLOT_LEFT) / len(xs) - 16, 150)
    for i in sorted(range(len(xs)), key=lambda i: names[i] not in marked):
        name, is_marked = printable(names[i]), names[i] in marked
        width = min(width_of(runs_of(name, bold=is_marked), SMALLEST), room)
        x = min(xs[i], RIGHT + 30 - width / 2)
        places = (Rect.around(x, y + line, width + 12, 24) for line in (0, 28))
        if place := next((p for p in places if not any(map(p.meets, taken))), None):
            taken.append(place)
            ink = style.ALARM if is_marked else style.INK
            slide.text(x, place.y, name, SMALLEST, ink, bold=is_marked, room=room)
