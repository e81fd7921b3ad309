"""Drop the steps that nothing needs."""

from __future__ import annotations

from ..loops import hand_on
from ..program import Program, Value, guard
from ..target import Target


def prune(program: Program, target: Target | None = None) -> Program:
    """The program without the steps that no result, update or guard depends on."""
    handed = {step.inputs[0]: step for step in program.steps if step.op is hand_on}
    pending = [*program.results, *program.updates.values()]
    pending += [step for step in program.steps if step.op is guard]
    needed = set()
    while pending:
        if type(x := pending.pop()) is Value and x not in needed:
            needed.add(x)
            pending += x.inputs
            if x in handed:  # a loop's carry also depends on the turn before
                pending.append(handed[x])
    return program._replace(steps=[step for step in program.steps if step in needed])
