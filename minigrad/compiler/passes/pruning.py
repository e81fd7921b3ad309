"""Drop the steps that nothing needs."""

from __future__ import annotations

from minigrad import ops

from ..loops import hand_on
from ..program import Program, Value, guard, guard_reason
from ..target import Target


def prune(program: Program, target: Target | None = None) -> Program:
    """The program without the steps that no result, update or guard depends on."""
    handed = {step.inputs[0]: step for step in program.steps if step.op is hand_on}
    pending = [*program.results, *program.updates.values()]
    pending += _needed_guards(program)
    needed = set()
    while pending:
        if type(x := pending.pop()) is Value and x not in needed:
            needed.add(x)
            pending += x.inputs
            if x in handed:  # a loop's carry also depends on the turn before
                pending.append(handed[x])
    return program._replace(steps=[step for step in program.steps if step in needed])


def _needed_guards(program: Program) -> list[Value]:
    """The guards, but for a check that `x` is finite where a later one checks such as `x * y`."""
    guards = []
    implied: set[Value] = set()
    for step in reversed(program.steps):
        assert step.op is not None
        if step.op is guard:
            (test,) = step.inputs
            if guard_reason(test, **step.params) != "nonfinite":
                guards.append(step)
            elif test.inputs[0] not in implied:
                guards.append(step)
                implied.add(test.inputs[0])
        elif step.op in (ops.add, ops.multiply) and step in implied and step.size:
            implied.update(x for x in step.inputs if type(x) is Value)
        elif not step.op.is_builtin or step.op.name in ("gather", "add_at"):
            implied.clear()  # an index or a user's op may rely on the earlier check
    return guards
