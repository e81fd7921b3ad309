"""The legend of the time view: one entry for each kind of mark that the picture holds."""

from __future__ import annotations

import math

from minigrad.drawing.analysis.text import number
from minigrad.drawing.render.canvas import Canvas
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.style import BLUE, FAINT, GREY, INK, LILAC, PURPLE, WHITE, blend

from .strip import BARS, WASH

_SHARE = "the step's signed share of ∂L/∂W"
_MEANINGS = {
    "forward": "forward value",
    "backward": "gradient norm (log scale)",
    "wash": "higher is larger",
    "zero": "zero gradient",
    "broken": "NaN or infinite",
    "strip cell": "a step, coloured by its gradient (white: none)",
    "cut": "truncation: the state goes on, the gradient stops",
    "gate": "mean gate opening, 0 to 1",
    "short gate": "mean gate opening, 0 to 1",
    "gate shade": "mean gate opening, 0 to 1",
    "loss bar": "the step's own loss",
    "skipped": "masked step: the state passes through",
    "tier": "layers side by side: arrows at the frame are for all of them",
    "weights": "weights that all steps share",
    "share and norm": f"{_SHARE}, and its norm. Shares add up; norms do not.",
    "share": f"{_SHARE}; the shares add up to 100%",
    "share bar": f"{_SHARE}; the shares add up to 100%",
}
_SWATCHES = {
    "wash": WASH,
    "tier": FAINT,
    "weights": PURPLE,
    "share and norm": LILAC,
    "share": LILAC,
    "share bar": BARS,
    "loss bar": GREY,
}
FONT, ICON, LINE = 13, 30, 26


def draw_legend(canvas: Canvas, left: float, top: float, width: float, notes: list[str]) -> float:
    """Lay the entries out in lines, then the notes. Returns the bottom of the last line."""
    canvas.line((left, top), (left + width, top), FAINT, 1)
    ticks = {tick: ICON + text_width(number(tick, 1), FONT) + 16 for tick in canvas.scale.ticks()}
    entries = [(key, text) for key, text in _MEANINGS.items() if key in canvas.keys]
    x, y = left, top + 20
    for key, text in entries + [("", note) for note in notes]:
        icon = sum(ticks.values()) if key == "backward" else ICON + 8 if key else 0
        if x > left and x + icon + text_width(text, FONT) > left + width:
            x, y = left, y + LINE
        if key == "backward":
            start = x
            for tick, room in ticks.items():
                canvas.backward((start + ICON, y), (start, y), tick)
                canvas.text(start + ICON + 5, y, number(tick, 1), FONT, align="left")
                start += room
        elif key:
            _icon(canvas, key, x, y)
        x += icon + canvas.text(x + icon, y, text, FONT, align="left", room=width - icon) + 26
    return y + 10


def _icon(canvas: Canvas, key: str, x: float, y: float) -> None:
    match key:
        case "forward":
            canvas.forward((x, y), (x + ICON, y))
        case "zero" | "broken":
            canvas.backward((x + ICON, y), (x, y), 0 if key == "zero" else math.nan)
        case "cut":
            canvas.line((x + ICON - 6, y - 10), (x + ICON - 6, y + 10), INK, 2, dashed=True)
        case "gate" | "short gate":
            canvas.box(x, y - 6, ICON, 12, FAINT)
            canvas.box(x, y - 6, 0.6 * ICON, 12, BLUE)
        case "gate shade":
            for i in range(3):
                canvas.box(x + 10 * i, y - 6, 10, 12, blend((WHITE, BLUE), i / 2), FAINT)
        case "strip cell":
            canvas.box(
                x + ICON - 14, y - 9, 14, 18, canvas.scale.colour(canvas.scale.ticks()[1]), GREY
            )
        case "skipped":
            canvas.box(x, y - 8, ICON, 16, WHITE, GREY, dashed=True)
        case "wash" | "share bar" | "loss bar":
            canvas.box(x + ICON - 12, y - 9, 12, 18, _SWATCHES[key])
        case _:
            canvas.box(x, y - 8, ICON, 16, _SWATCHES[key], rounded=key in ("tier", "weights"))
