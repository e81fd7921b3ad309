"""Whether compiling pays, judged by counting work.

No clock is read, so a script makes the same choices, and gives the same bits, on every run.
The figures are rough microseconds on a laptop; only their ratios matter.
"""

from __future__ import annotations

from minigrad.engine import Array

from ..program import Program, Value

TRACING = 25  # for each op
FEWEST_CALLS = 3  # that could repay compiling, if the arrays are large
WORTH_A_TRACE = 24  # calls, whatever the size of the arrays


def eager(x: Value | Array) -> float:
    """The cost of an eager op with this result. NumPy is slow on many short axes, as in windows."""
    return 4 + x.size / (3000 if len(x.shape) < 4 else 700)


def is_worth_tracing(spent: float, eager: float, calls: float) -> bool:
    """Whether to go on with a trace, given what it has cost and what the same ops cost eagerly."""
    return calls >= WORTH_A_TRACE or spent < 2_000 + 0.1 * calls * eager


def break_even(program: Program) -> float:
    """The number of eager calls that take as long as compiling the program."""
    kinds = len({(step.op, step.shape) for step in program.steps})  # repeats share their kernels
    compiling = 55_000 + 1_300 * kinds + 60 * len(program.steps)
    return max(
        FEWEST_CALLS,
        compiling / (100 + sum(eager(x) * (x.loop.length if x.loop else 1) for x in program.steps)),
    )
