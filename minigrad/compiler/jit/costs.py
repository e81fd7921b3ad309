"""Whether compiling pays, judged by counting work.

No clock is read, so a script makes the same choices, and gives the same bits, on every run.
The figures are rough microseconds on a laptop; only their ratios matter.
"""

from __future__ import annotations

from typing import NamedTuple

from minigrad.engine import Array
from minigrad.ops.contraction import contract

from ..program import Program, Value

TRACING = 25  # for each op
FEWEST_CALLS = 3  # that could repay compiling, unless the arguments are LARGE
LARGE = 2**19  # elements
WORTH_A_TRACE = 24  # calls, whatever the size of the arrays


def eager(x: Value | Array) -> float:
    """The cost of an eager op with this result. NumPy is slow on many short axes, as in windows."""
    return 3.5 + x.size / (3000 if len(x.shape) < 4 else 1100)


def is_worth_tracing(spent: float, eager: float, calls: float) -> bool:
    """Whether to go on with a trace, given what it has cost and what the same ops cost eagerly."""
    return calls >= WORTH_A_TRACE or spent < 2_000 + 0.1 * calls * eager


class Cost(NamedTuple):
    """What it takes to compile one program, and to do without it."""

    code: float  # to make all of its machine code
    planning: float
    eager: float  # one call
    size: int  # the elements in its arguments

    def break_even(self, programs: int) -> float:
        """The number of eager calls that take as long as compiling.

        If the function has `programs` already, their machine code mostly serves this one too.
        """
        return (self.code / (1 + programs) ** 2 + self.planning) / self.eager


def cost_of(program: Program) -> Cost:
    kinds = {(step.op, step.shape) for step in program.steps}  # repeats share their code
    products = sum(op is contract for op, _ in kinds)  # as in convolutions, which take the most
    return Cost(
        code=40_000 + 1_300 * len(kinds) + 15_000 * products,
        planning=3_000 + 70 * len(program.steps),
        eager=100 + sum(eager(x) * (x.loop.length if x.loop else 1) for x in program.steps),
        size=sum(x.size for x in program.arguments),
    )


class Forecast:
    """What one function's calls so far say about those to come, and about the next compilation."""

    def __init__(self) -> None:
        self.calls = 0
        self.kinds = 0  # of arguments, among those calls
        self.latest: Cost | None = None

    def calls_like(self, seen: int, unknown: int) -> float:
        """How many more calls to expect of a kind that has been `seen` so often.

        It has its share of the `unknown` calls that are sure to come, and its past may repeat
        itself. Both count for less where few calls have been like an earlier one.
        """
        repeating = (self.calls - self.kinds + 1) / (self.calls + 1)
        return repeating * seen * (1 + unknown / self.calls)

    def guess(self, size: int, programs: int) -> float:
        """The break-even for arguments with this many elements, before they have been traced."""
        if self.latest is None:
            return FEWEST_CALLS * min(1, LARGE / (size + 1))
        return self.latest.break_even(programs) * min(1, (self.latest.size + 1) / (size + 1))
