"""The Python values that a trace took for granted, so that it is not used once one has changed."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from operator import call
from typing import Any

from minigrad.common.watched import Watched

from .places import Place, RandomState, same
from .reach import Reach, followed


class Assumptions:
    """The attributes of the `watched` objects, and all else that is in `reach`, as they are now."""

    def __init__(self, watched: Iterable[Watched], reach: Reach | None = None) -> None:
        reach = reach or Reach()
        reach.follow(*watched)
        self.watched = reach.watched
        self.changes = Watched.changes
        self.attributes = self._attributes()
        # A program draws nothing from NumPy's generators, so others are free to.
        places: list[Place] = [p for p in reach.places if not isinstance(p, RandomState)]
        self.readers = [place.reader() for place in places]
        self.values = self._values()

    def _attributes(self) -> list[Any]:
        return [value for owner in self.watched for value in followed(owner).values()]

    def _values(self) -> list[Any]:
        return list(chain.from_iterable(map(call, self.readers)))

    def hold(self) -> bool:
        if (changes := Watched.changes) is not self.changes:  # some attribute was set, somewhere
            if not same(self._attributes(), self.attributes):
                return False
            self.changes = changes
        return not self.readers or same(self._values(), self.values)
