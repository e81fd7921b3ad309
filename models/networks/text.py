"""Text to tokens and back, in any script.

A token is a character or, with `words`, a word or a sign. Words and signs are joined by a space,
but for the punctuation that ends a phrase. Where the text has another gap, as around the hyphen
of "well-known", that gap is a token too. So joining the tokens gives the text back.

>>> from minigrad.models.networks.text import join, split
>>> split("It's well-known, no?", words=True)
["It's", 'well', '', '-', '', 'known', ',', 'no', '?']
>>> join(_, words=True)
"It's well-known, no?"
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence

Text = str | Sequence[str]  # a string, or the tokens that it was already split into

NO_SPACE_AFTER = tuple("。、，；：！？")
NO_SPACE_BEFORE = (*".,;:!?।॥،؛؟", *NO_SPACE_AFTER)
SKIN_TONES, FLAG_LETTERS = "\U0001f3fb-\U0001f3ff", "\U0001f1e6-\U0001f1ff"
PLAIN_PIECES = re.compile(r"\w+(?:['’]\w+)*|\S")  # cuts a word at each of its combining marks


def split(text: Text, words: bool) -> Sequence[str]:
    """The tokens of a text. Between words, a run of spaces and line breaks counts as one space."""
    if not words or not isinstance(text, str):
        return text
    # Accents, vowel signs and invisible joiners belong to the character before them.
    marks = [c for c in sorted(set(text)) if unicodedata.category(c) in ("Mn", "Mc", "Me", "Cf")]
    mark = "".join(marks).replace("\N{ZERO WIDTH SPACE}", "") + SKIN_TONES
    word = rf"\w[\w{mark}]*(?:['’]\w[\w{mark}]*)*"
    sign = rf"(?:[{FLAG_LETTERS}]{{2}}|\S)(?:\N{{ZERO WIDTH JOINER}}[^\w\s]|[{mark}])*"
    tokens: list[str] = []
    for gap, token in re.findall(rf"(\s*)({word}|{sign})", re.sub(r"(?a)\s+", " ", text.strip())):
        if tokens and gap != _usual_gap(tokens[-1], token):
            tokens.append(gap)
        tokens.append(token)
    return tokens


def join(tokens: Sequence[str], words: bool) -> str:
    """The text that `split` would cut into these tokens."""
    if not words:
        return "".join(tokens)
    return "".join(_usual_gap(a, b) + b for a, b in zip(["", *tokens], tokens, strict=False))


def _usual_gap(left: str, right: str) -> str:
    if not left.strip() or not right.strip():  # one of them is itself a gap
        return ""
    return "" if left.endswith(NO_SPACE_AFTER) or right.startswith(NO_SPACE_BEFORE) else " "


def split_for(known: Container[str], text: Text, words: bool) -> list[str]:
    """The tokens of a text, spelled as a vocabulary spells them.

    Unicode writes "é" as one character (NFC), or as "e" and an accent (NFD), and both look the
    same. The text is taken as it is, unless one of those forms leaves fewer unknown tokens.
    """
    spellings = [text if isinstance(text, str) else list(text)]
    for form in ("NFC", "NFD"):
        respell = functools.partial(unicodedata.normalize, form)
        other = respell(text) if isinstance(text, str) else list(map(respell, spellings[0]))
        if other not in spellings:
            spellings.append(other)
    choices = [list(_pieces(known, spelling, words)) for spelling in spellings]
    return min(choices, key=lambda tokens: sum(token not in known for token in tokens))


def _pieces(known: Container[str], text: Text, words: bool) -> Iterator[str]:
    for token in split(text, words):
        if token in known or not words or not isinstance(text, str):
            yield token
        elif token.strip():  # a gap that the vocabulary lacks is left out
            # A vocabulary may list combining marks alone. It then expects words cut at them.
            pieces = PLAIN_PIECES.findall(token)
            cut = any(piece in known and not re.match(r"\w", piece) for piece in pieces)
            yield from pieces if cut else [token]
