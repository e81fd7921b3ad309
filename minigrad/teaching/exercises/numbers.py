"""Tidy numbers from a seed, drawn again until a question is clear and worth doing."""

from __future__ import annotations

import math
import random
import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from minigrad import ops
from minigrad.drawing.worked.terms import Operation, evaluate, operations_in
from minigrad.engine import Array

from .problem import Problem

T = TypeVar("T")

# These limits are untidy, so that no result lands on one, where processors could round either way.
NEAREST = 0.0213  # to a threshold or a tie
SMALLEST, LARGEST = 0.00213, 213.7  # of a result that is not 0


class Draws:
    """Random choices that are the same on every machine, and in every version of Python.

    >>> Draws("bptt", 3).tenths(2).tolist() == Draws("bptt", 3).tenths(2).tolist()
    True
    """

    def __init__(self, kind: str, seed: int) -> None:
        self._next = random.Random(f"{kind} {seed}").random  # Python keeps only this one fixed

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._next() * len(choices))]

    def array(self, choices: Sequence[float], *shape: int) -> Array:
        return np.array([self.pick(choices) for _ in range(math.prod(shape))], float).reshape(shape)

    def tenths(self, *shape: int, least: int = 1, most: int = 9) -> Array:
        """Numbers such as 0.3 and −0.8, of a size from `least` to `most` tenths."""
        return self.array([n / 10 for n in range(-most, most + 1) if abs(n) >= least], *shape)


def _gap(x: Operation) -> float:
    """How far an op's arguments are from a corner or a jump, where its slope is a convention."""
    if x.op in (ops.relu, ops.abs, ops.sign):
        return abs(evaluate(x.arguments[0]))
    if x.op in (ops.maximum, ops.minimum):
        first, second, *_ = sorted(map(evaluate, x.arguments), reverse=x.op is ops.maximum)
        return abs(first - second)
    if x.op in (ops.floor, ops.ceil, ops.remainder):
        value, period = [*map(evaluate, x.arguments), 1.0][:2]
        return abs(math.remainder(value, period))
    if x.op.name == "clip":
        value, *ends = map(evaluate, x.arguments)
        return min(abs(value - end) for end in ends)
    return math.inf


def ties(problem: Problem, within: float = NEAREST) -> list[str]:
    """The symbols of the entries that stand on a threshold, or depend on a tie."""
    entries = problem.entries()
    return [x.symbol for x in entries if any(_gap(op) < within for op in operations_in(x.formula))]


def _blemishes(problem: Problem) -> int:
    """Count what makes a poor question: results that are tiny or huge, and steps of only zeros."""
    sizes = [abs(entry.value) for entry in problem.entries()]
    awkward = sum(0 < size < SMALLEST or size > LARGEST for size in sizes)
    zeros = sum(not step.values.any() for step in problem.sheet.steps)
    return problem.is_dull + awkward + zeros


def clearest(make: Callable[[], Problem], attempts: int) -> Problem:
    """The first problem from `make` that has no fault, or else the best of so many attempts."""
    best: tuple[tuple[int, int], Problem] | None = None
    for _ in range(attempts):
        problem = make()
        if all(math.isfinite(entry.value) for entry in problem.entries()):
            faults = len(ties(problem)), _blemishes(problem)
            if faults == (0, 0):
                return problem
            best = best if best and best[0] <= faults else (faults, problem)
    if best is None:
        broken = next(x for x in problem.entries() if not math.isfinite(x.value))
        raise ValueError(
            f"This cannot be set as an exercise, because {broken.symbol} is {broken.value}. "
            "Give numbers at which every value and every gradient is finite."
        )
    if tied := ties(best[1], within=1e-6):
        warnings.warn(
            f"{tied[0]} stands on a threshold or depends on a tie, where books differ about the "
            "gradient. Choose other numbers, or tell the students which convention holds.",
            stacklevel=3,
        )
    return best[1]
