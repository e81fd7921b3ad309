"""Many tokens as stretches of one run of bytes, so that NumPy can work on all of them at once.

Making a Python string for each word would take several times as long.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from minigrad.engine import Array

SPACE = ord(" ")
_ERRORS = "surrogatepass"  # half of an emoji, as in a tweet that was cut short, is let through
# UTF-8 has no byte 255. So it can fill a piece of n bytes up to 8, and no two pieces become one.
_FILLING = np.array([2**64 - 256**n for n in range(9)], np.uint64)
_FACTORS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


def encode(text: str) -> bytes:
    """A string as the bytes that Tokens hold."""
    return text.encode("utf-8", _ERRORS)


def translated(text: str, table: bytes | None, dropped: bytes) -> str:
    """`bytes.translate`, for a string. It is much quicker than `str.translate`."""
    return encode(text).translate(table, dropped).decode("utf-8", _ERRORS)


@dataclass
class Tokens:
    """Token i is `data[starts[i] : ends[i]]`. They are in order, and fall into rows."""

    data: Array
    starts: Array
    ends: Array
    lengths: Array  # how many tokens each row has

    @staticmethod
    def of(strings: list[str], lengths: Array | None = None) -> Tokens:
        """Each string as a token, with a space after it. By default each is a row of its own."""
        data = np.frombuffer(bytearray(encode("\0".join(strings) + "\0")), np.uint8)
        if len(ends := np.flatnonzero(data == 0)) != len(strings):  # some hold that character
            ends = np.cumsum([len(encode(x)) + 1 for x in strings], dtype=np.int64) - 1
        data[ends] = SPACE
        lengths = np.ones(len(ends), np.int64) if lengths is None else lengths
        return Tokens(data, _after(ends), ends, lengths)

    def words(self) -> Tokens:
        """Each token as a row of its words, which are parted by ASCII's white space."""
        is_space = (self.data == SPACE) | (self.data - np.uint8(9) < 5)  # "\t\n\v\f\r"
        is_kept = ~is_space
        is_kept[1:] |= ~is_space[:-1]  # one space after each word
        ends = np.flatnonzero(is_space & is_kept)
        lengths = np.diff(np.searchsorted(ends, self.ends, "right"), prepend=0)
        data, ends = self.data[is_kept], np.flatnonzero(is_space[is_kept])
        data[ends] = SPACE
        return Tokens(data, _after(ends), ends, lengths)

    def ngrams(self, sizes: tuple[int, ...]) -> Tokens:
        """For each size in turn, every run of so many tokens in a row, with spaces between them."""
        beyond, firsts = np.array(sizes) - 1, (np.cumsum(self.lengths) - self.lengths)[:, None]
        counts = np.maximum(self.lengths[:, None] - beyond, 0)  # for each row and size
        first, last = (_runs((firsts + n).ravel(), counts.ravel()) for n in (0 * beyond, beyond))
        return Tokens(self.data, self.starts[first], self.ends[last], counts.sum(1))

    def cut(self, most: int) -> Tokens:
        """The first `most` tokens of each row."""
        lengths = np.minimum(self.lengths, most)
        kept = _runs(np.cumsum(self.lengths) - self.lengths, lengths)
        return replace(self.picked(kept), lengths=lengths)

    def picked(self, places: Array) -> Tokens:
        """The tokens at these places, as one row."""
        return Tokens(self.data, self.starts[places], self.ends[places], np.array([len(places)]))

    def keys(self) -> Array:
        """A number for each token, which stands for it.

        For up to 8 bytes it is those very bytes. Each later piece of 8 is scrambled and added, so
        two longer tokens have the same key only by a chance of one in 2⁶⁴.
        """
        data = np.append(self.data, np.zeros(8, np.uint8))
        at_each_byte = np.ndarray(len(self.data) + 1, "<u8", data, strides=(1,))

        def pieces(starts: Array, ends: Array) -> Array:
            filled: Array = at_each_byte[starts] | _FILLING.take(ends - starts, mode="clip")
            return filled

        keys = pieces(self.starts, self.ends)
        if len(long := np.flatnonzero(self.ends - self.starts > 8)):
            starts, ends = self.starts[long], self.ends[long]
            counts = (ends - starts - 1) >> 3
            number = _runs(1, counts)
            later = pieces(np.repeat(starts, counts) + 8 * number, np.repeat(ends, counts))
            later += number.view(np.uint64) * _FACTORS[0]
            for factor in _FACTORS[1:]:
                later = (later ^ later >> 31) * factor
            totals = np.cumsum(later ^ later >> 31)[np.cumsum(counts) - 1]
            keys[long] += np.diff(totals, prepend=np.uint64(0))
        return keys.view(np.int64)

    def strings(self) -> list[str]:
        """The tokens as Python's strings."""
        spans = map(slice, self.starts.tolist(), self.ends.tolist())
        pieces = map(self.data.tobytes().__getitem__, spans)
        return list(map(str, pieces, repeat("utf-8"), repeat(_ERRORS)))

    def distinct(self) -> tuple[list[str], Array]:
        """The different tokens, and which of them stands at each place."""
        keys, which = np.unique(self.keys(), return_inverse=True)
        examples = np.empty(len(keys), np.int64)
        examples[which] = np.arange(len(which))
        return self.picked(examples).strings(), which


def _after(ends: Array) -> Array:
    """Where tokens start, if one byte lies between each and the next."""
    return np.concatenate([[0], ends + 1])[:-1]


def _runs(firsts: Any, counts: Array) -> Array:
    """So many numbers from each first one up: `[10, 0], [2, 3]` gives `[10, 11, 0, 1, 2]`."""
    runs: Array = np.arange(counts.sum()) + np.repeat(firsts + counts - np.cumsum(counts), counts)
    return runs
