"""Drop the steps that nothing needs."""

from __future__ import annotations

from ..program import Program, guard
from ..target import Target


def prune(program: Program, target: Target | None = None) -> Program:
    """The program without the steps that no result, update or guard depends on."""
    needed = {*program.results, *program.updates.values()}
    for step in reversed(program.steps):
        if step in needed or step.op is guard:
            needed.add(step)
            needed.update(step.inputs)
    return program._replace(steps=[step for step in program.steps if step in needed])
