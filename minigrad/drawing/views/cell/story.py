"""The moments of a cell: each part on the way forward, and the chain rule on the way back."""

from __future__ import annotations

import math
from collections.abc import Hashable

from minigrad.drawing.analysis.formula import filled
from minigrad.drawing.analysis.inside.cell import Cell, Exit, Part, Wire
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.working import added, factor, rounded, signed, working
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.script import Script
from minigrad.engine import Array


def derivative(part: Part) -> str:
    return f"∂L/∂{part.symbol}" if part.name else f"∂L/∂({part.symbol})"


class Story:
    """`when["value", part]` is the moment at which a part's value appears. There are also
    `when["gradient", part]` for its whole gradient, and `when["gradient", wire]` or an exit.

    Of arrays as long as the state, the captions work out one `unit`.
    """

    def __init__(self, cell: Cell, options: Options, unit: int) -> None:
        self.cell, self.unit, self.units = cell, unit, cell.exits[0].part.value.size
        if unit not in range(self.units):
            raise ValueError(f"unit is a number from 0 to {self.units - 1}, not {unit!r}.")
        self.when: dict[tuple[str, Hashable], int] = {("value", part): 0 for part in cell.parts}
        given = ", ".join(part.symbol for part in cell.parts if not part.wires)
        self.script = Script(options, f"The step starts from {given}")
        for part in cell.parts:
            if options.forward and part.formula:
                self._tell("forward", self._forward(part), "value", part)
        if options.backward:
            self._go_back()

    def equations(self) -> str:
        parts = sorted((exit.part for exit in self.cell.exits), key=self.cell.parts.index)
        return "      ".join(f"{x.symbol} = {x.formula}" for x in parts if x.name)

    def entry(self, array: Array) -> float | None:
        """The element that the captions follow, if the array has it."""
        if array.size not in (1, self.units):
            return None
        return float(array[min(self.unit, array.size - 1)])

    def _tell(self, phase: str, caption: str, what: str, *things: Hashable) -> None:
        moment = self.script.tell(phase, caption)
        self.when |= {(what, thing): moment for thing in things}

    def _number(self, array: Array) -> str:
        x = self.entry(array)
        return f"norm {rounded(norm(array))}" if x is None else signed(x)

    def _of_unit(self, caption: str) -> str:
        return caption if self.units == 1 else f"{caption}   (unit {self.unit + 1})"

    def _forward(self, part: Part) -> str:
        start = f"{part.symbol} = {part.formula}" if part.name else part.formula
        operands = [x for wire in part.wires if (x := self.entry(wire.source.value)) is not None]
        result = self.entry(part.value)
        if part.arithmetic is None or result is None or len(operands) < len(part.wires):
            return self._of_unit(f"{start} = {self._number(part.value)}")
        texts, equals, answer = working(part.arithmetic, operands, result)
        is_call = part.pattern.endswith("({0})")
        numbers = filled(
            part.pattern, lambda k: texts[int(k)] if is_call else factor(texts[int(k)])
        )
        return self._of_unit(f"{start} = {numbers} {equals} {answer}")

    def _go_back(self) -> None:
        for exit in self.cell.exits:
            if exit.gradient is not None:
                origin = " and from ".join(exit.gradients)
                numbers = self.sum_of(list(exit.gradients.values()), exit.gradient)
                caption = self._of_unit(f"{exit.part.symbol} gets from {origin}: {numbers}")
                self._tell("backward", caption, "gradient", exit)
        for part in reversed(self.cell.parts):
            if part.gradient is None:
                continue
            ways = self.ways_out(part)
            if len(ways) > 1:
                numbers = self.sum_of([x.gradient for x in ways], part.gradient)
                caption = self._of_unit(f"Paths meet, so {derivative(part)} = {numbers}")
                self._tell("backward", caption, "gradient", part)
            else:
                self.when["gradient", part] = max(
                    (self.when["gradient", x] for x in ways), default=0
                )
            if wires := [wire for wire in part.wires if wire.gradient is not None]:
                through = (
                    f"the {part.name or part.label} layer" if part.kind == "layer" else part.label
                )
                sent = " and ".join(map(self._sent, wires))
                self._tell(
                    "backward", self._of_unit(f"Back through {through}: {sent}"), "gradient", *wires
                )

    def ways_out(self, part: Part) -> list[Wire | Exit]:
        """The wires and exits along which a gradient comes back to the part."""
        exits = [exit for exit in self.cell.exits if exit.part is part]
        ways: list[Wire | Exit] = [*exits, *self.cell.leaving(part)]
        return [way for way in ways if way.gradient is not None]

    def sum_of(self, parts: list[Array | None], total: Array) -> str:
        """Such as "+0.80 + 0.20 = +1.00"."""
        terms = [x for g in parts if g is not None and (x := self.entry(g)) is not None]
        if len(terms) < 2:
            return self._number(total)
        texts, equals, answer = working(sum, terms, self.entry(total), spare=4, write=signed)
        return f"{added(texts)} {equals} {answer}"

    def _sent(self, wire: Wire) -> str:
        """What a wire carries back: through one op, the gradient that arrived times the slope."""
        part, source = wire.target, wire.source
        assert part.gradient is not None and wire.gradient is not None
        to = source.symbol if source.name else f"the {source.label}"
        arrived, sent = self.entry(part.gradient), self.entry(wire.gradient)
        alike = wire.gradient.size == part.gradient.size
        if part.arithmetic is None or not (alike and arrived) or sent in (None, arrived):
            return f"{self._number(wire.gradient)} to {to}"
        texts, equals, answer = working(math.prod, [arrived, (sent or 0) / arrived], sent)
        return f"{texts[0]} × {factor(texts[1])} {equals} {answer} to {to}"
