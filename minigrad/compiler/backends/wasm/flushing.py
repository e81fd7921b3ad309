"""Keep denormal numbers, those too small to have all their digits, out of the Variables.

A processor is very slow with them, and an optimizer's average for a dead unit shrinks to one and
stays there. Machine code tells the processor to count them as zero, which WebAssembly cannot do.
"""

from __future__ import annotations

import itertools

import numpy as np

from minigrad.compiler.program import Program, Value
from minigrad.ops import elementwise


def flushed(program: Program) -> Program:
    """The program in which each update `x` of floats is `where(abs(x) < tiny, 0, x)`."""
    numbers = itertools.count(program.next_number)
    steps, updates = list(program.steps), dict(program.updates)
    for i, x in program.updates.items():
        if x.dtype.kind == "f" and x.size:
            tiny = float(np.finfo(x.dtype).tiny)
            size = Value(next(numbers), x.shape, x.dtype, elementwise.abs, (x,))
            is_tiny = Value(next(numbers), x.shape, np.dtype(bool), elementwise.less, (size, tiny))
            updates[i] = Value(next(numbers), x.shape, x.dtype, elementwise.where, (is_tiny, 0, x))
            steps += [size, is_tiny, updates[i]]
    return program._replace(steps=steps, updates=updates, next_number=next(numbers))
