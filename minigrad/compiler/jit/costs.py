"""Whether compiling pays, judged by counting work.

No clock is read, so a script makes the same choices, and gives the same bits, on every run.
The figures are rough microseconds on a laptop; only their ratios matter.
"""

from __future__ import annotations

from ..program import Program

WORTH_A_TRACE = 24  # calls; a trace alone costs about four eager ones


def break_even(program: Program) -> float:
    """The number of eager calls that take as long as compiling the program."""
    steps = len(program.steps)
    # NumPy is slower on arrays of many short axes, such as windows.
    eager = 100 + sum(4 + x.size / (3000 if len(x.shape) < 4 else 700) for x in program.steps)
    kinds = len({(step.op, step.shape) for step in program.steps})  # repeats share their kernels
    return max(WORTH_A_TRACE, (55_000 + 1_300 * kinds + 60 * steps) / eager)
