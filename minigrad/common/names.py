"""The names of layers: dense, dense_1, dense_2 and so on, unless one is chosen."""

from __future__ import annotations

import itertools
from collections import defaultdict

_counters: defaultdict[str, itertools.count[int]] = defaultdict(itertools.count)
_taken: set[str] = set()


def name_for(kind: str, chosen: str | None = None) -> str:
    """The chosen name, or the next for this kind that no layer (a loaded one, say) has had."""
    if chosen is not None and not isinstance(chosen, str):
        raise TypeError(f"A layer's name is a string, but got {chosen!r:.80}.")
    if chosen:
        _taken.add(chosen)
        return chosen
    names = (f"{kind}_{n}" if n else kind for n in _counters[kind])
    return next(name for name in names if name not in _taken)


def forget_names() -> None:
    """Start the automatic names again."""
    _counters.clear()
    _taken.clear()
