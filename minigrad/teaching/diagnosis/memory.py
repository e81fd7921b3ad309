"""How much of a gradient survives the way back through a recurrent layer."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.engine import Array


class Memory(NamedTuple):
    """What going back through a recurrent layer does to a gradient."""

    factor: float  # that one step back multiplies its norm by, on average
    steps: float  # back from the end to the start of a typical row
    is_gated: bool
    is_read_once: bool  # so that all that its early steps learn has to come back from the end

    @property
    def total(self) -> float:
        return float(np.float64(self.factor) ** self.steps)

    @classmethod
    def of(cls, flow: Flow) -> Memory | None:
        """Compare what each step sends back with what it got, leaving out the padding."""

        def squares(by_state: dict[str, Array]) -> Array:
            rows = 1 if flow.mask is None else flow.mask.shape[1]
            parts = (g.astype(float).reshape(len(flow), rows, -1) for g in by_state.values())
            return np.asarray(sum((part * part).sum(-1) for part in parts))

        if len(flow) < 2 or not flow.states:
            return None
        order = slice(None, None, -1 if flow.backwards else 1)
        got, sent = squares(flow.states)[order][1:], squares(flow.carried)[order][:-1]
        real = np.ones(got.shape, bool) if flow.mask is None else flow.mask[order][1:]
        linked = real & ~flow.cuts[order][:-1, None]
        known = linked & (got > 1e-60) & (got < math.inf) & (sent < math.inf)  # not overflowed
        if not known.any():
            return None
        # A ReLU sends nothing back from a blank step, which says nothing about the other steps.
        ratios = (sent / got)[known & (sent > 0)]
        factor = math.exp(np.log(ratios).mean() / 2) if ratios.size else 0.0
        steps = linked.sum(axis=0).mean() / (1 + flow.cuts[order][:-1].sum())
        return cls(factor, float(steps), bool(flow.keepers), np.count_nonzero(flow.above) == 1)
