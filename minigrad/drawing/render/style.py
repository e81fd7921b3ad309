"""The look that all views share: font, colours, numbers as text, and the gradient scale."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

FONT = "DejaVu Sans,Verdana,Helvetica,Arial,sans-serif"

# Blue is for values, orange for gradients and purple for weights. They stay apart under the common
# kinds of colour blindness, and no mark relies on its colour alone.
INK = "#1f2933"
GREY = "#66727f"  # forward arrows and secondary text
FAINT = "#d5dbe1"
PANEL = "#f5f7f9"
WHITE = "#ffffff"
BLUE = "#0072b2"
ORANGE = "#a63c06"  # dark enough for text
PURPLE = "#6a3d9a"
LILAC = "#d9c9ec"
PALE_LILAC = "#eee7f6"
ALARM = "#d0006f"  # NaN and infinity
RAMP = ("#f8cf7a", "#f2a12e", "#dd6b0d", "#b04103", "#6e2204")  # small gradients to large

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("-0123456789", "₋₀₁₂₃₄₅₆₇₈₉")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """`text` on one line, with the characters that XML forbids spelled as Python would."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def escape(text: object) -> str:
    """`text` for an HTML-like label, `<...>`, where it then shows as typed."""
    # Graphviz expands \N and its like even there, and its parser drops a lone "]".
    return html.escape(printable(text)).replace("\\", "\\\\").replace("]", "&#93;")


def shorten(text: object, limit: int) -> str:
    """`text`, with its middle left out if it has more than `limit` characters."""
    text = printable(text)
    tail = (limit - 1) // 3
    return text if len(text) <= limit else f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def superscript(n: int) -> str:
    return str(n).translate(_SUPERSCRIPTS)


def subscript(n: int) -> str:
    return str(n).translate(_SUBSCRIPTS)


def number(x: float, digits: int = 2) -> str:
    """`x` to so many significant digits, as it would be written on a slide.

    >>> [number(x) for x in (0, 1, -0.0456, 532.1, 6.1e-7, float("inf"))]
    ['0', '1.0', '−0.046', '532', '6×10⁻⁷', '∞']
    """
    x = float(x)
    if math.isnan(x):
        return "NaN"
    if x < 0:
        return "−" + number(-x, digits)
    if x == 0 or math.isinf(x):
        return "∞" if x else "0"
    exponent = int(f"{x:.{digits - 1}e}".split("e")[1])
    if -3 <= exponent <= 3:
        return f"{x:.{max(digits - 1 - exponent, 0)}f}"
    mantissa, power = f"{x:.{max(digits - 2, 0)}e}".split("e")  # the power takes a digit's room
    return f"{mantissa}×10{superscript(int(power))}"


def norm(array: object) -> float:
    """The Euclidean norm of all the elements, even where their squares would over- or underflow."""
    values = np.asarray(array)
    if (
        values.dtype in (np.float32, np.float64)
        and 1e-24 < (total := np.vdot(values, values)) < 1e36
    ):
        return math.sqrt(total)
    values = np.abs(values, dtype=np.float64)
    largest = float(values.max(initial=0))
    return largest * float(np.linalg.norm(values / largest)) if 0 < largest < math.inf else largest


def blend(colours: tuple[str, ...], fraction: float) -> str:
    """The colour that lies `fraction` of the way along `colours`."""
    place = min(max(fraction, 0), 1) * (len(colours) - 1)
    i = min(int(place), len(colours) - 2)
    pairs = zip(bytes.fromhex(colours[i][1:]), bytes.fromhex(colours[i + 1][1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * (place - i)) for a, b in pairs).hex()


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
