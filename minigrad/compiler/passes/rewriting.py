"""What the passes that replace steps have in common."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from minigrad.engine import Array, Op

from ..program import Program, Value


class Rewriter:
    """Goes through a program. The steps that it replaces are left for `prune` to drop."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.numbers = itertools.count(program.next_number)
        self.steps: list[Value] = []

    def new(self, op: Op, shape: tuple[int, ...], /, *inputs: Value, **params: Any) -> Value:
        """Append a step, which has the type of its first input, and is in a loop if an input is."""
        loop = next((x.loop for x in inputs if x.loop), None)
        number, dtype = next(self.numbers), inputs[0].dtype
        self.steps.append(Value(number, shape, dtype, op, inputs, params, loop=loop))
        return self.steps[-1]

    def constant(self, array: Array) -> Value:
        return Value(next(self.numbers), array.shape, array.dtype, constant=array)

    def rewritten(self, rewrite: Callable[[Value], Value]) -> Program:
        """The program in which `rewrite(step)`, a new step or that one, stands for each step."""
        replaced: dict[Value, Value] = {}
        for step in self.program.steps:
            if (new := rewrite(step)) is step:
                self.steps.append(step)
            else:
                replaced[step] = new
        if not replaced:
            return self.program
        updated: dict[Value, Value] = {}

        def final(x: Value) -> Value:
            x = replaced.get(x, x)
            return updated.get(x, x)

        for step in self.steps:  # whatever reads a replaced step is replaced in its turn
            if any(x in replaced or x in updated for x in step.inputs):
                updated[step] = replace(step, inputs=tuple(map(final, step.inputs)))
        return self.program._replace(
            steps=list(map(final, self.steps)),
            results=list(map(final, self.program.results)),
            updates={i: final(x) for i, x in self.program.updates.items()},
            next_number=next(self.numbers),
        )
