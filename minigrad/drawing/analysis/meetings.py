"""The gradients that meet at a state, as sums that pass a hand check."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .flow import Flow
from .working import Working, signed, working

ABOVE, WITHIN, NEXT = "this step's loss", "this step's other state", "the next step"


class Meeting(NamedTuple):
    """Where each gradient is from, and their sum for each element of the state."""

    origins: list[str]
    sums: list[Working]

    @classmethod
    def at(cls, flow: Flow, name: str, t: int, digits: int = 2, spare: int = 1) -> Meeting:
        """The meeting at step `t` of a lone layer that reads forwards."""
        total = flow.states[name][t].ravel()
        above, carried = flow.from_above[name][t].ravel(), flow.carried[name][t].ravel()
        parts = {}
        if above.any() or (flow.read[t] and name == next(iter(flow.states))):
            parts[ABOVE] = above
        if len(flow.states) > 1 and not np.allclose(above + carried, total, 1e-4, 0, True):
            parts[WITHIN] = total - above - carried
        if t < len(flow) - 1 and not flow.cuts[t]:
            parts[NEXT] = carried
        sums = [
            working(sum, [part[i] for part in parts.values()], total[i], digits, spare, signed)
            for i in range(total.size)
        ]
        return cls(list(parts), sums)

    def numbers(self, origin: str) -> list[str]:
        """The printed elements of the gradient that comes from `origin`."""
        return [line.operands[self.origins.index(origin)] for line in self.sums]
