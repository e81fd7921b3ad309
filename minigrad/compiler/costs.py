"""Whether compiling pays, judged by counting work.

No clock is read, so a script makes the same choices, and gives the same bits, on every run.
The figures are rough microseconds on a laptop; only their ratios matter.
"""

from __future__ import annotations

from .program import Program

WORTH_A_TRACE = 16  # calls; a trace alone costs about three eager ones


def break_even(program: Program) -> float:
    """The number of eager calls that take as long as compiling the program."""
    steps = len(program.steps)
    eager = 40 + 3 * steps + sum(step.size for step in program.steps) / 2000
    kinds = len({(step.op, step.shape) for step in program.steps})  # repeats share their kernels
    return max(WORTH_A_TRACE, (20_000 + 2_000 * kinds + 60 * steps) / eager)
