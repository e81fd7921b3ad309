"""Objects whose attributes compiled code must follow."""

from __future__ import annotations

from typing import Any

from minigrad.engine import mode


class Watched:
    """An object, such as a layer or an optimizer, whose attributes compiled code must follow.

    A trace that called `watch` is dropped when an attribute changes, here or in a Watched object
    that this one holds. A subclass can declare two kinds of exception.
    """

    unwatched: tuple[str, ...] = ()  # bookkeeping, on which no computed number depends
    mentions: tuple[str, ...] = ()  # references to things that are not its parts; see parts.py
    changes = object()  # replaced at every change, so that "nothing changed" is quick to see

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name not in self.unwatched and name not in self.mentions:
            Watched.changes = object()

    def watch(self) -> None:
        """Tell the trace, if there is one, that it depends on this object's attributes."""
        mode.tape.watch(self)
