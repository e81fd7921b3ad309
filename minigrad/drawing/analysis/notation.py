"""Keras' names for states and gates, and those of the course: a⟨t⟩, c̃⟨t⟩, Γu, Γf."""

from __future__ import annotations

from minigrad.engine import Array

from .flow import Flow
from .text import subscript, unique

COURSE_GATES = {"update": "Γu", "input": "Γu", "reset": "Γr", "forget": "Γf", "output": "Γo"}
COURSE_VALUES = {"h": "a", "candidate": "c̃"}


def symbol(name: str, step: int | str | None = None, course: bool = False) -> str:
    """A value's name, with the number of its step if one is given.

    >>> symbol("h", 3), symbol("h", 3, course=True), symbol("h", "t-1")
    ('h₃', 'a⟨3⟩', 'hₜ₋₁')
    """
    name = COURSE_VALUES.get(name, name) if course else name
    if step is None:
        return name
    return f"{name}⟨{str(step).replace('-', '−')}⟩" if course else name + subscript(step)


def is_turned(name: str | None, keeps: bool) -> bool:
    """Whether the course's gate is 1 minus this one, which `keeps` the old state or does not.

    Keras' update gate weighs the old state, and the course's Γu weighs the new one.
    """
    return name == "update" and keeps


def in_course(flow: Flow, gates: dict[str, Array]) -> dict[str, Array]:
    """`flow.gates` or `flow.gate_means()`, under the course's names and with its Γu."""
    shown: dict[str, Array] = {}
    for name, values in gates.items():
        is_gate = name in flow.openings
        new_name = COURSE_GATES.get(name, name) if is_gate else symbol(name, course=True)
        turned = is_gate and is_turned(name, name in flow.keepers)
        shown[unique(new_name, shown)] = 1 - values if turned else values
    return shown
