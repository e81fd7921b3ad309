"""A formula in plain text, cut into the parts that LaTeX and MathML set differently."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

_RAISED, _LOWERED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾ᵀ", "₋₀₁₂₃₄₅₆₇₈₉"
_LETTER = rf"[^\W\d_{_RAISED}{_LOWERED}]"
_WORD = rf"{_LETTER}(?:{_LETTER}|[\d_\u0300-\u036f]|[.#](?=\w))*"
_ABOVE = rf"[{_RAISED}]+|(?<=\S)⟨\w+⟩"
_BELOW = rf"[{_LOWERED}]+(?:,[{_LOWERED}]+)*"
_SYMBOL = rf"∂{_WORD}(?:{_ABOVE}|{_BELOW})*"
_TOKEN = re.compile(
    rf"(?P<fraction>{_SYMBOL}/{_SYMBOL})|(?P<above>{_ABOVE})|(?P<below>{_BELOW})"
    rf"|(?P<number>[0-9]+(?:\.[0-9]+)?(?:e[-+−][0-9]+)?)|(?P<word>{_WORD})"
    r"|(?P<space>(?<=[\w)\]]) +(?=[\w∂])|(?<=[^\W\d]) +(?=[(\[]))|(?P<sign>\S)"
)


class Token(NamedTuple):
    """A "number", "word", "sign", "space" or "fraction", and the scripts that follow it."""

    kind: str
    text: str
    above: str = ""
    below: str = ""


def tokens(formula: str) -> list[Token]:
    """The parts of a formula.

    >>> [(x.text, x.above, x.below) for x in tokens("2 · W⁽¹⁾₁₂")]
    [('2', '', ''), ('·', '', ''), ('W', '(1)', '12')]
    """
    found: list[Token] = []
    for match in _TOKEN.finditer(formula):
        kind, text = str(match.lastgroup), match[0]
        if kind not in ("above", "below"):
            found.append(Token(kind, "−" if text == "-" else text))
            continue
        last = found.pop() if found else Token("word", "")
        text = unicodedata.normalize("NFKC", text)  # ² and ₂ become 2
        if kind == "below":
            found.append(last._replace(below=last.below + text))
        elif last.above:  # a power of a symbol that has a raised label already
            found += [last, Token("word", "", above=text)]
        else:
            found.append(last._replace(above=text))
    return found
