"""What a trace leaves behind: a flat list of ops, with no loops, branches or objects."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.engine import Array, Op


@dataclass(eq=False, slots=True)
class Value:
    """An input, a constant, or the result of one op."""

    number: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    op: Op | None = None
    inputs: tuple[Any, ...] = ()  # Values and Python numbers
    params: dict[str, Any] = field(default_factory=dict)
    constant: Array | None = None
    name: str | None = None
    expected: bool | None = None  # a guard: every element of its input must have this truth

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def compact(array: Array) -> Array:
    """A constant without its repeats: each axis that was broadcast has size 1 again."""
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def tiles(scatter: Value) -> bool:
    """Whether the pieces of a scatter fill it exactly, so that nothing needs adding or zeroing."""
    if sum(piece.size for piece in scatter.inputs) != scatter.size:
        return False
    covered = np.zeros(scatter.shape, bool)
    for index in scatter.params["indices"]:
        covered[index] = True
    return bool(covered.all())


@dataclass
class Program:
    """`steps` turn `arguments` and `state` into `results`, and into `updates` for that state.

    If a guard among the steps fails, the run counts for nothing.
    """

    arguments: list[Value]
    state: list[Value]
    steps: list[Value]
    results: list[Value]
    updates: dict[int, Value]  # by position in `state`

    def prune(self) -> None:
        """Drop the steps that no result, update or guard depends on."""
        needed = {*self.results, *self.updates.values()}
        for step in reversed(self.steps):
            if step in needed or step.expected is not None:
                needed.add(step)
                needed.update(x for x in step.inputs if isinstance(x, Value))
        self.steps = [step for step in self.steps if step in needed]
