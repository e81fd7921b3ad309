"""Text in several colours: how wide it is, and how it is cut short or broken into lines."""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from ..analysis.text import shorten
from .style import INK

# The letters of DejaVu Sans by width, in hundredths of the font's size. Its stand-ins are no wider.
_PLAIN = {
    28: "'ijl",
    32: " ,.IJ·ₜ’",
    36: "-/:;\\f|",
    40: "!()[]rt⟨⟩₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ",
    48: '"',
    52: "*?_`sz₋₊⁻‖∂",
    56: "Lc",
    60: "FPTYakovxy",
    64: "$0123456789ESbdeghnpqu{}",
    68: "ABKVXZ∇",
    72: "CRU",
    76: "DHN",
    80: "&GOQ",
    84: "#+<=>^w~×−∞→←≈⊙",
    88: "M",
    96: "%½",
    100: "@Wm…—",
}
_BOLD = {
    32: "'",
    36: " /IJ\\ijl|",
    40: ",.:;·ₜ’",
    44: "-f₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ",
    48: "!()[]rt⟨⟩",
    52: '"*_`₋₊⁻‖',
    56: "∂",
    60: "?csz",
    64: "Lvxy",
    68: "EFTaeko",
    72: "$0123456789CPSYZbdghnpqu{}∇",
    76: "ABRVX",
    80: "KU",
    84: "#+<=>DGHNOQ^~×−∞→←≈⊙",
    88: "&",
    92: "w",
    100: "%@M…—",
    104: "m½",
    112: "W",
}
LONGEST = 1000  # characters in a run, which is more than a slide has room for


class Run(NamedTuple):
    """A stretch of text in one style."""

    text: str
    colour: str = INK
    bold: bool = False


Line: TypeAlias = str | Run | Sequence[str | Run]  # such as ["h = ", Run("+4", BLUE, bold=True)]


@functools.cache
def _letter_width(letter: str, bold: bool) -> float:
    base = unicodedata.normalize("NFD", letter)[0]  # ŷ is as wide as y
    for width, letters in (_BOLD if bold else _PLAIN).items():
        if base in letters:
            return width / 100
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.1
    return (0.76 if letter.isupper() else 0.66) * (1.12 if bold else 1)


def text_width(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_letter_width(letter, bold) for letter in text)


def runs_of(line: Line, colour: str = INK, bold: bool = False) -> list[Run]:
    """The runs of a line, fit to print. Its plain strings take the style that is given."""
    parts = [line] if isinstance(line, (str, Run)) else line
    runs = (Run(part, colour, bold) if isinstance(part, str) else part for part in parts)
    return [run._replace(text=shorten(run.text, LONGEST)) for run in runs if run.text]


def width_of(line: Line, size: float) -> float:
    return sum(text_width(run.text, size, run.bold) for run in runs_of(line))


def clipped(runs: list[Run], size: float, room: float) -> list[Run]:
    """The runs if they fit in `room`, and otherwise as much as fits before a "…"."""
    if width_of(runs, size) <= room + 0.01:
        return runs
    letters = [run._replace(text=letter) for run in runs for letter in run.text]
    ends = itertools.accumulate(width_of(letter, size) for letter in letters)
    kept = [letter for letter, end in zip(letters, ends, strict=True) if end + size <= room]
    return _joined([*kept, (kept or runs)[-1]._replace(text="…")]) if runs else []


def wrapped(line: Line, size: float, room: float, most: int | None = None) -> list[list[Run]]:
    """A text broken at spaces into lines. The last of `most` lines takes all that is left."""
    lines: list[list[Run]] = [[]]
    for run in runs_of(line):
        for word in _words(run, size, room):
            full = width_of([*lines[-1], run._replace(text=word)], size) > room
            if full and lines[-1] and len(lines) != most:
                lines.append([run._replace(text=word.lstrip(" "))])
            else:
                lines[-1].append(run._replace(text=word))
    return [_joined(words) for words in lines]


def _words(run: Run, size: float, room: float) -> Iterator[str]:
    """A name that is too long for a line comes apart after its underscores and dots."""
    for word in re.findall(" *[^ ]+| +", run.text):
        fits = text_width(word, size, run.bold) <= room
        yield from [word] if fits else re.split(r"(?<=[_.])(?=[^\W\d])", word)


def _joined(runs: Iterable[Run]) -> list[Run]:
    groups = itertools.groupby(runs, lambda run: (run.colour, run.bold))
    return [Run("".join(run.text for run in alike), *look) for look, alike in groups]
