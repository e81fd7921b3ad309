"""Numbers and names as text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Container, Iterable

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("t+-0123456789", "ₜ₊₋₀₁₂₃₄₅₆₇₈₉")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_SPELLINGS = dict(zip("∂−─·×≠≤≥∞→⊗ḡ", "d - - * x != <= >= inf -> (x) g_".split(), strict=True))  # noqa: SIM905
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+( +[\u0590-\u08ff]+)*")
_RAISED = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ]+")


def printable(text: object) -> str:
    """`text` on one line, with the characters that XML forbids spelled as Python would."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def left_to_right(text: str) -> str:
    """`text` with an unseen mark after each right-to-left word, so a formula keeps its order."""
    return _RIGHT_TO_LEFT.sub("\\g<0>\u200e", text)


def spelled(text: str, encoding: str) -> str:
    """`text` in characters that `encoding` has. On Windows, piped output lacks most signs.

    >>> spelled("∂L/∂h₂ = 1 − y⁴", "cp1252")
    'dL/dh2 = 1 - y^4'
    """
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        text = unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", text))  # ² and ₂ become 2
        text = text.translate(str.maketrans(_SPELLINGS))
    return text.encode(encoding, "backslashreplace").decode(encoding)


def shorten(text: object, limit: int) -> str:
    """`text`, with its middle left out if it has more than `limit` characters."""
    text = printable(text)
    tail = (limit - 1) // 3
    return text if len(text) <= limit else f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def superscript(n: int) -> str:
    return str(n).translate(_SUPERSCRIPTS)


def subscript(n: int | str) -> str:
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


def decimal(x: float, digits: int = 4) -> str:
    """`x` as in a worked example: to so many decimals, or in powers of ten if that loses it.

    >>> [decimal(x) for x in (2.0, -0.078849, 1.234e-6)]
    ['2', '-0.0788', '1.23e-06']
    """
    if not math.isfinite(x):
        return number(x)
    if x == 0 or 10.0 ** (1 - digits) <= abs(x) < 1e7:
        return f"{x + 0.0:.{digits}f}".rstrip("0").rstrip(".")
    return f"{x:.{max(digits - 1, 1)}g}"


def shown(x: float) -> str:
    """`x` for a picture, with the decimals of a worked example."""
    return decimal(x).replace("-", "−") if 1e-3 <= abs(x) < 1e5 else number(x, 3)


def dimensions(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))


def percent(fraction: float) -> str:
    return f"{round(100 * fraction)}%".replace("-", "−") if math.isfinite(fraction) else "NaN"


def counted(count: int, noun: str) -> str:
    """Such as "1 op" or "1,200 ops"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def unique(name: str, taken: Container[str]) -> str:
    """`name`, or else `name (2)`, `name (3)` and so on."""
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name} ({count})"
    return candidate
