"""One time step as a few parts, such as gates, × and +, that are joined by wires."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from minigrad.engine import Array


def total(gradients: Iterable[Array | None]) -> Array | None:
    """The sum of those gradients that exist, or None if none does."""
    found = [gradient for gradient in gradients if gradient is not None]
    with np.errstate(all="ignore"):
        return np.sum(found, axis=0) if found else None


@dataclass(eq=False)
class Part:
    """A value in the cell. `kind` is "state" (an old one), "input", "layer", "weight" or "op".

    A "weight" is one op that applies a weight. A "layer" is several, and then an activation.
    """

    kind: str
    label: str  # what computes it, such as "×" or "σ"
    name: str | None  # without the step's number
    symbol: str  # its name with that number, or else its formula
    value: Array
    gradient: Array | None = None
    formula: str = ""
    wires: list[Wire] = field(default_factory=list)  # those that come in
    is_gate: bool = False  # it lies between 0 and 1
    arithmetic: Callable[[list[float]], float] | None = None  # one unit's value, from its wires
    pattern: str = ""  # that arithmetic as a formula, with {0}, {1}... for the wires


@dataclass(eq=False)
class Wire:
    source: Part
    target: Part
    gradient: Array | None  # what the target sends back


@dataclass(eq=False)
class Exit:
    """A value that leaves the step, and what comes back to it from "step 3" or from "above"."""

    part: Part
    state: str | None
    gradients: dict[str, Array]

    @property
    def gradient(self) -> Array | None:
        return total(self.gradients.values())


@dataclass
class Cell:
    """The `parts` of a step, each after those that feed it. Arrays are one example's, and flat."""

    parts: list[Part]
    exits: list[Exit]
    example: int
    examples: int
    is_padding: bool

    def leaving(self, part: Part) -> list[Wire]:
        return [wire for user in self.parts for wire in user.wires if wire.source is part]

    def turn(self, gate: Part, complement: Part) -> None:
        """Let `gate` hold 1 − z and not z. Its `complement`, 1 minus it, then holds z."""
        (link,) = complement.wires
        direct = [wire for wire in self.leaving(gate) if wire is not link]
        for wire in self.leaving(complement):
            wire.source = gate
        for wire in direct:
            wire.source = complement
        gate.value, complement.value = complement.value, gate.value
        complement.symbol = complement.formula = f"1 − {gate.symbol}"
        complement.gradient = total(wire.gradient for wire in direct)
        if gate.gradient is not None and complement.gradient is not None:
            gate.gradient, link.gradient = -gate.gradient, -complement.gradient
        self.parts.remove(complement)
        self.parts.insert(self.parts.index(gate) + 1, complement)
