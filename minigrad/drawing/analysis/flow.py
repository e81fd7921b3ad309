"""The numbers of backpropagation through time, which every time view reads."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from minigrad.engine import Array

from .runs import numbering_shift
from .summaries import norm


class Shares(NamedTuple):
    """How the steps' parts gₜ make up G = Σ gₜ, the gradient of the weights that they share."""

    total: float  # ‖G‖
    norms: Array  # ‖gₜ‖, which do not add up to it
    fractions: Array  # ⟨gₜ, G⟩ / ‖G‖², which add up to 1

    @property
    def defined(self) -> bool:
        """Whether there is a total to take fractions of."""
        return 0 < self.total < math.inf

    @classmethod
    def of(cls, steps: int, parts: Iterable[Sequence[Array] | Array]) -> Shares:
        """`parts` holds, for each weight, its gradient at every step."""
        pairs = [(part, sum(part, np.zeros(part[0].shape))) for part in parts]
        total = math.hypot(*(norm(whole) for _, whole in pairs))
        norms, fractions = np.zeros(steps), np.zeros(steps)
        with np.errstate(all="ignore"):
            for part, whole in pairs:
                norms = np.hypot(norms, [norm(g) for g in part])
                if total:
                    direction = whole / total
                    fractions += [np.vdot(g, direction) / total for g in part]
        return cls(total, norms, fractions)


@dataclass(eq=False, repr=False)
class Flow:
    """What went forward and came back through one recurrent layer, in T steps.

    Every array has time as its first axis, in the order of the input even if the layer read it
    `backwards`. The "next" step is the one that the layer computed next. `time_gradients`
    makes these, and the comments on the fields say what each holds.

    >>> flow = mg.time_gradients(layers.LSTM(4, name="lstm")(np.ones((2, 5, 3))).sum())["lstm"]
    >>> flow
    <Flow 'lstm': 5 steps, states ['h', 'c'], weights ['kernel', 'recurrent_kernel', 'bias']>
    >>> flow.states["c"].shape, flow.weights["kernel"].shape
    ((5, 2, 4), (5, 3, 16))
    """

    name: str
    kind: str | None
    times: list[int]  # each step's `t`, as given to `scope`
    backwards: bool
    cuts: Array  # (T,): True where truncation lets nothing come back from the next step
    fed: Array  # (T,): True where the step has an input
    read: Array  # (T,): True where a layer above, or the loss, reads its output
    above: Array  # (T,): the norm of the gradient that came back from there
    states: dict[str, Array] = field(default_factory=dict)  # (T, batch, units): all of ∂L/∂hₜ
    carried: dict[str, Array] = field(default_factory=dict)  # the part from the next step
    from_above: dict[str, Array] = field(default_factory=dict)  # that from a layer or the loss
    parts: dict[str, list[Array]] = field(default_factory=dict)  # by weight: each step's part
    values: dict[str, Array] = field(default_factory=dict)  # (T, batch, units): the states
    gates: dict[str, Array] = field(default_factory=dict)  # likewise, all other named values
    openings: set[str] = field(default_factory=set)  # those of `gates` that lie from 0 to 1
    keepers: set[str] = field(default_factory=set)  # those of `gates` that weigh an old state
    mask: Array | None = None  # (T, batch): False at padding
    inputs: Array | None = None  # (T, batch, features): ∂L/∂xₜ, if the input has a gradient
    initial: dict[str, Array] = field(default_factory=dict)  # ∂L/∂h₀, if h₀ has a gradient
    starts_at_zero: set[str] = field(default_factory=set)  # the states whose h₀ is a constant 0
    feeds: set[str | None] = field(default_factory=set)  # who reads its outputs; None is the loss
    feeds_back: bool = False  # each output is the next step's input, as in sampling
    hands_to: set[str] = field(default_factory=set)  # the layers that go on from its last state
    handed: dict[str, Array] = field(default_factory=dict)  # what they sent back, by state
    readout: set[str] = field(default_factory=set)  # weights in the scope that affect no state

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        names = f"states {list(self.states)}, weights {list(self.parts)}"
        return f"<Flow {self.name!r}: {len(self)} steps, {names}>"

    def norms(self, state: str | None = None) -> Array:
        """‖∂L/∂hₜ‖ at each step, over the whole batch, for the main state or the one named."""
        return np.array([norm(g) for g in self.states[state or next(iter(self.states))]])

    @cached_property
    def weights(self) -> dict[str, Array]:
        """(T, *shape) for each weight: the steps' parts, which add up to its gradient."""
        return {name: np.stack(part) for name, part in self.parts.items()}

    @property
    def cell_parts(self) -> dict[str, list[Array]]:
        """The steps' parts of the gradients of the weights that affect a state."""
        return {name: part for name, part in self.parts.items() if name not in self.readout}

    @cached_property
    def shares(self) -> Shares:
        """Each step's part in the gradient of the cell's weights, taken together."""
        return Shares.of(len(self), self.cell_parts.values())

    @property
    def padded(self) -> Array:
        """(T,): the fraction of the batch that is padding."""
        return np.zeros(len(self)) if self.mask is None else 1 - self.mask.mean(1)

    def decay(self) -> dict[str, float]:
        """For each state, the geometric mean of ‖its gradient‖ / ‖that at the next step‖.

        At a step that gets more from above, only what the next step passed back is counted.
        """
        factors, shift = {}, 1 if self.backwards else -1
        for name, parts in self.carried.items():
            norms, carried = self.norms(name), np.array([norm(g) for g in parts])
            back = np.where((self.above > 0) | (carried == 0), carried, norms)
            with np.errstate(all="ignore"):
                ratios = back / np.roll(norms, shift)
            live = np.isfinite(ratios) & (ratios > 0) & (np.roll(self.padded, shift) < 1)
            if live.any():
                factors[name] = float(np.exp(np.log(ratios[live]).mean()))
        return factors

    def step_number(self, t: int) -> int:
        """The number shown for position `t`, which may lie before or after the loop."""
        inside = min(max(t, 0), len(self) - 1)
        return self.times[inside] + t - inside + numbering_shift(self.times)

    def gate_means(self, example: int | None = None) -> dict[str, Array]:
        """(T,) for each gate: its mean opening in one row of the batch, or in all unpadded rows."""
        means = {}
        for name, values in self.gates.items():
            if name in self.openings:
                rows = values.reshape(
                    len(self), values.shape[1] if values.ndim > 2 else 1, -1
                ).mean(-1)
                masked = self.mask is not None and self.mask.shape == rows.shape
                kept = np.asarray(self.mask) if masked else np.ones(rows.shape, bool)
                mean = rows.sum(1, where=kept) / np.maximum(kept.sum(1), 1)
                means[name] = mean if example is None else rows[:, example]
        return means
