"""The look that all views share: the font, the colours and the scale of gradients."""

from __future__ import annotations

import functools
import html
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ..analysis.text import left_to_right, printable

FONTS = "DejaVu Sans,Verdana,Helvetica,Arial,sans-serif"

# Blue is for values, orange for gradients and purple for weights. They stay apart under the common
# kinds of colour blindness, and no mark relies on its colour alone.
INK = "#1f2933"
GREY = "#66727f"  # forward arrows and secondary text
FAINT = "#d5dbe1"
PANEL = "#f5f7f9"
WHITE = "#ffffff"
BLUE = "#0072b2"
ORANGE = "#a63c06"  # dark enough for text
AMBER = "#e8820c"  # the cells of a gradient's grid
PALE_BLUE, PALE_ORANGE = "#e4f1f9", "#fdf2df"
SLATE = "#4a5563"  # negative cells
PURPLE = "#6a3d9a"
LILAC = "#d9c9ec"
PALE_LILAC = "#eee7f6"
ALARM = "#d0006f"  # NaN and infinity
PALETTE = (ORANGE, BLUE, PURPLE, "#00795c", INK, "#8a6d00")  # for curves and classes
RAMP = ("#f8cf7a", "#f2a12e", "#dd6b0d", "#b04103", "#6e2204")  # small gradients to large


def font_name() -> str:
    """The font that Graphviz measures and draws text in.

    On macOS it uses Quartz, which would take the list `FONTS` for one unknown name. Every Mac has
    Verdana, whose letters are about as wide as those of DejaVu Sans.
    """
    return "Verdana" if sys.platform == "darwin" else FONTS


def escape(text: object) -> str:
    """`text` for an HTML-like label, `<...>`, where it then shows as typed."""
    # Graphviz expands \N and its like even there, and its parser drops a lone "]".
    return html.escape(left_to_right(printable(text))).replace("\\", "\\\\").replace("]", "&#93;")


@functools.lru_cache(1024)
def blend(colours: tuple[str, ...], fraction: float) -> str:
    """The colour that lies `fraction` of the way along `colours`."""
    place = min(max(fraction, 0), 1) * (len(colours) - 1)
    i = min(int(place), len(colours) - 2)
    pairs = zip(bytes.fromhex(colours[i][1:]), bytes.fromhex(colours[i + 1][1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * (place - i)) for a, b in pairs).hex()


def shade(fraction: float, colour: str) -> str:
    """The fill of a grid's cell: SLATE at −1, white at 0 and `colour` at 1."""
    if not math.isfinite(fraction):
        return ALARM
    return blend((WHITE, colour if fraction > 0 else SLATE), round(32 * abs(fraction)) / 32)


@dataclass(frozen=True)
class Scale:
    """A logarithmic scale from gradient norms to colours and line widths.

    >>> scale = Scale.of([1e-4, 0.0, 1.0])
    >>> scale.fraction(0.01), scale.ticks()
    (0.5, [0.0001, 0.01, 1.0])
    """

    low: float  # log₁₀ of the smallest norm
    high: float

    @classmethod
    def of(cls, norms: Iterable[float], decades: float = 1) -> Self:
        """The scale that spans these norms, and at least so many factors of ten."""
        logs = [math.log10(x) for x in norms if 0 < x < math.inf] or [0.0]
        spare = max(decades - (max(logs) - min(logs)), 0) / 2
        return cls(min(logs) - spare, max(logs) + spare)

    def fraction(self, norm: float) -> float:
        """Where `norm` lies, from 0 to 1. NaN and infinity are at the top."""
        if not 0 < norm < math.inf:
            return float(norm != 0)
        return min(max((math.log10(norm) - self.low) / (self.high - self.low), 0.0), 1.0)

    def colour(self, norm: float) -> str:
        if not 0 < norm < math.inf:
            return ALARM if norm else "#aeb7c0"
        return blend(RAMP, self.fraction(norm))

    def width(self, norm: float, widest: float = 8.0) -> float:
        return 1 + (widest - 1) * self.fraction(norm)

    def ticks(self) -> list[float]:
        """Round norms at the bottom, middle and top, for a legend."""
        logs = (self.low, (self.low + self.high) / 2, self.high)
        return [float(f"{10 ** min(log, 308):.0e}") for log in logs]
