"""A traced function as plain data: a flat list of ops, with no branches or objects."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, Op
from minigrad.ops.elementwise import isfinite
from minigrad.ops.reductions import SHORT_SUM


@dataclass(eq=False, frozen=True, slots=True)
class Loop:
    """A turn for each position from 0 to `length - 1`, or the other way. See loops.py."""

    length: int
    reverse: bool = False


@dataclass(eq=False, slots=True)
class Value:
    """An input, a constant, or the result of one op. A pass makes new Values, and edits none."""

    number: int  # no other Value of the program has the same
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    op: Op | None = None
    inputs: tuple[Any, ...] = ()  # Values and Python numbers
    params: dict[str, Any] = field(default_factory=dict)
    constant: Array | None = None
    name: str | None = None
    loop: Loop | None = None  # if each turn of one computes it anew

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Program(NamedTuple):
    """`steps` turn `arguments` and `state` into `results`, and into `updates` for that state."""

    arguments: list[Value]
    state: list[Value]
    steps: list[Value]
    results: list[Value]
    updates: dict[int, Value]  # by position in `state`
    next_number: int  # higher than that of every Value


# What `if tensor:` leaves in a program. Unless every element of its input has the truth that is
# `expected`, the run stops and changes nothing.
guard = Op("guard", lambda x, expected: np.all(x == expected))

VIEWS = ("reshape", "transpose", "broadcast_to", "slice", "windows")  # ops that move no data


def guard_reason(test: Value, expected: bool) -> str:
    """Whether a guard is a check for NaN and infinity, "nonfinite", or any other, "branch"."""
    return "nonfinite" if expected and test.op is isfinite else "branch"


def compact(array: Array) -> Array:
    """A constant without its repeats: each axis that was broadcast has size 1 again."""
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def is_usual(step: Value) -> bool:
    """Whether it has no empty array, float16 or long double, which are left to NumPy."""
    values = [step, *[x for x in step.inputs if isinstance(x, Value)]]
    return all(x.dtype.char not in "eg" and 0 not in x.shape for x in values)


def is_long_sum(step: Value) -> bool:
    """Whether a sum has so many terms for each result that plain float32 adding would drift."""
    return bool(step.inputs[0].size > SHORT_SUM * step.size)


def fills_exactly(scatter: Value) -> bool:
    """Whether the pieces of a scatter fill it exactly, so that nothing needs adding or zeroing."""
    if sum(piece.size for piece in scatter.inputs) != scatter.size:
        return False
    if len(scatter.inputs) == 1:
        return True
    covered = np.zeros(scatter.shape, bool)
    for index in scatter.params["indices"]:
        covered[index] = True
    return bool(covered.all())
