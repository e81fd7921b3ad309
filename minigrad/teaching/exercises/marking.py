"""Marking. Each step is worked out again from the student's own earlier numbers.

drawing/pages/marking/marker.js marks in the same way, in a browser.
"""

from __future__ import annotations

import difflib
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from minigrad import ops
from minigrad.drawing.worked.terms import (
    TESTS,
    Constant,
    Entry,
    Operation,
    Term,
    compute,
    decided,
    entries_in,
)
from minigrad.drawing.worked.worksheet import Step

from . import typed
from .problem import Problem
from .slips import COMMENTS, slips
from .typed import Typed

FEWEST, ASKED = 2, 4  # decimals: the fewest that are accepted, and those that questions ask for
VERDICTS = {
    "right": "Right.",
    "follows": "This follows from your earlier mistake, and is not a new one.",
    "missing": "Not answered.",
    "wrong": "Wrong.",
}


class Mark(NamedTuple):
    """One step's `verdict`: "right", "follows", "missing" or "wrong". `slip` is None if unknown."""

    verdict: str
    slip: str | None = None
    comment: str = ""


@dataclass(frozen=True)
class Marks:
    """What `check` found. It prints as a line for each step, and is true if all are right.

    Args:
        steps: The `Mark` of each step, by name, in the order of the working.

    >>> e = mg.exercise("chain_rule", seed=1)
    >>> marks = e.check(e.answers | {"v": -e.answers["v"]})
    >>> marks.right, marks.first_wrong, marks.slip
    (False, 'v', 'sign')
    """

    steps: dict[str, Mark]

    def _named(self, *verdicts: str) -> list[str]:
        return [name for name, mark in self.steps.items() if mark.verdict in verdicts]

    @property
    def right(self) -> bool:
        """Whether every step was answered, and is right."""
        return len(self._named("right")) == len(self.steps)

    @property
    def wrong(self) -> list[str]:
        """The steps that have a mistake of their own."""
        return self._named("wrong")

    @property
    def first_wrong(self) -> str | None:
        """The first step with a mistake or, if there is none, the first that was not answered."""
        return next(iter(self.wrong + self._named("missing")), None)

    @property
    def slip(self) -> str | None:
        """The name of the slip that explains the first mistake, if a usual one does."""
        return self.steps[self.wrong[0]].slip if self.wrong else None

    @property
    def score(self) -> float:
        """The share of the steps that are right, or that follow from an earlier mistake."""
        return len(self._named("right", "follows")) / len(self.steps)

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        width = max(map(len, self.steps))
        lines = [f"{name.ljust(width)}  {mark.comment}" for name, mark in self.steps.items()]
        end = f"The first wrong step is {self.first_wrong}." if self.wrong else "Nothing is wrong."
        earned = len(self._named("right", "follows"))
        return "\n".join([*lines, f"{earned} of {len(self.steps)} steps earn their mark. {end}"])


class Estimate(NamedTuple):
    """A value, and how far from it honest rounding may have taken the student."""

    value: float
    spread: float = 0.0


def _rounding(value: float, unit: float) -> float:
    """What rounding to this unit may do to a value: nothing, if it has no further digits."""
    remainder = abs(value) % unit
    return unit / 2 if min(remainder, unit - remainder) > 1e-9 * unit else 0.0


class _Marker:
    """Goes through the entries in order. `known` has the student's value of each.

    `usual` and `digits` are the decimals and the significant digits that the student mostly writes.
    """

    def __init__(self, problem: Problem, given: dict[Entry, Typed]) -> None:
        self.problem, self.given = problem, given
        written = [x.decimals for x in given.values()] or [0]
        self.usual = min(max(statistics.median_low(written), FEWEST), ASKED)
        self.digits = max(statistics.median_low([x.digits for x in given.values()] or [0]), 3)
        self.known: dict[Term, Estimate] = {
            entry: Estimate(entry.value, _rounding(entry.value, 10.0**-ASKED))
            for step in problem.sheet.givens
            for entry in step.entries.flat
        }
        for entry in problem.entries():  # a weight that is updated too early is used out of turn
            self.known[entry] = Estimate(given[entry].value if entry in given else entry.value)
        self.spoiled: set[Entry] = set()  # wrong, or computed from what is wrong

    def unit(self, x: Typed) -> float:
        """The size of the last digit that counts. In a short 0.5, zeros were left off the end."""
        is_short = x.decimals < 1 or x.digits < 2 or (x.decimals < FEWEST and x.digits < 3)
        padded = min(self.usual, x.decimals - x.digits + self.digits) if x.value else self.usual
        three_digits = x.decimals - x.digits + 3 if x.value else FEWEST
        decimals = max(x.decimals, padded, min(FEWEST, three_digits)) if is_short else x.decimals
        return 10.0 ** -min(decimals, max(ASKED, three_digits), 15)

    def estimate(self, x: Term, unit: float) -> Estimate:
        """A formula on the student's numbers. They may round the terms of a sum to this `unit`."""
        if not isinstance(x, Operation):
            assert isinstance(x, (Entry, Constant))
            return self.known.get(x, Estimate(x.value))
        parts = [self.estimate(argument, unit) for argument in x.arguments]
        values = [part.value for part in parts]
        value, spread = compute(x.op, values), 0.0
        for i, (argument, part) in enumerate(zip(x.arguments, parts, strict=True)):
            if x.op in (ops.add, ops.subtract):
                is_computed = isinstance(argument, Operation)
                spread += part.spread + is_computed * _rounding(part.value, unit)
            elif part.spread and x.op not in TESTS:
                moved = [*values[:i], part.value + part.spread, *values[i + 1 :]]
                spread += abs(compute(x.op, moved) - value)
        return Estimate(value, spread)

    def entry(self, entry: Entry, part: str) -> Mark:
        assert entry.formula is not None
        x = self.given.get(entry)
        unit = self.unit(x) if x else 10.0**-self.usual
        expected = self.estimate(entry.formula, unit)
        if x and not _agrees(x.value, expected, unit):  # a miscopied maximum keeps its place
            expected = self.estimate(decided(entry.formula), unit)
        after_a_mistake = not self.spoiled.isdisjoint(entries_in(entry.formula))
        if x is None:
            verdict, spread = "missing", expected.spread + _rounding(expected.value, unit)
        elif _agrees(x.value, Estimate(entry.value), unit):
            verdict, spread = "right", abs(x.value - entry.value)
        elif _agrees(x.value, expected, unit):
            verdict = "follows" if after_a_mistake else "right"
            spread = abs(x.value - expected.value)
        else:
            verdict, spread = "wrong", unit / 2
        self.known[entry] = Estimate(x.value if x else expected.value, spread)
        if verdict == "wrong" or (after_a_mistake and verdict != "right"):
            self.spoiled.add(entry)
        return Mark(verdict, self.slip(entry, part, x) if x and verdict == "wrong" else None)

    def slip(self, entry: Entry, part: str, x: Typed) -> str | None:
        """The slip whose result is nearest to the student's number, if one agrees with it."""
        assert entry.formula is not None
        unit = self.unit(x)
        fitting: list[tuple[float, int, str]] = []
        for slip, formula in slips(entry.formula, part, self.problem.mix_ups):
            if _agrees(x.value, estimate := self.estimate(formula, unit), unit):
                fitting.append((round(abs(x.value - estimate.value), 9), len(fitting), slip))
        if fitting:
            return min(fitting)[2]
        is_rounded = x.decimals and abs(x.value - entry.value) <= 0.5 * 10.0**-x.decimals
        return "rounding" if is_rounded else None

    def step(self, step: Step) -> Mark:
        """The mark of a step's worst entry."""
        marks = [(self.entry(entry, step.part), entry) for entry in step.entries.flat]
        mark, entry = max(marks, key=lambda pair: list(VERDICTS).index(pair[0].verdict))
        comment = VERDICTS[mark.verdict]
        if mark.verdict == "wrong":
            comment = f"{entry.symbol} is wrong. {COMMENTS.get(mark.slip or '', '')}".strip()
        return mark._replace(comment=comment)


def _agrees(value: float, expected: Estimate, unit: float) -> bool:
    """Whether `value` is the expected one, rounded or cut off after its last digit."""
    return abs(value - expected.value) <= max(0.999999 * unit, 0.5 * unit + expected.spread)


def mark(problem: Problem, answers: Mapping[str, Any]) -> Marks:
    """Mark the answers, which go by the steps' names, as they are typed or as they are printed."""
    steps = {step.name.key: step for step in problem.sheet.steps}
    keys = {step.name.symbol(): key for key, step in steps.items()} | {key: key for key in steps}
    given: dict[Entry, Typed] = {}
    unreadable: dict[str, Mark] = {}
    for name, answer in answers.items():
        if name not in keys:
            close = difflib.get_close_matches(str(name), steps, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(steps)}."
            raise ValueError(f"This exercise has no step {name!r:.40}. {hint}")
        entries = steps[keys[name]].entries
        try:
            read = zip(entries.flat, typed.numbers(answer, entries.shape), strict=True)
            given |= {entry: x for entry, x in read if x}
        except ValueError as error:
            unreadable[keys[name]] = Mark("wrong", None, str(error))
    marker = _Marker(problem, given)
    return Marks({key: marker.step(step) for key, step in steps.items()} | unreadable)
