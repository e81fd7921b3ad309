"""The question "run this graph forward and backward", for any graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from minigrad import ops
from minigrad.drawing.documents.blocks import Block, Equations, prose
from minigrad.drawing.worked.solution import BACKWARD, FORWARD, Solution, listed
from minigrad.drawing.worked.terms import Entry, Operation, UnworkableError
from minigrad.drawing.worked.worksheet import Name
from minigrad.drawing.worked.writing import in_symbols
from minigrad.engine import Tensor

from .problem import MixUp, Problem, dependencies

MOST_ANSWERS = 500  # numbers that one exercise asks for


def half_squared_error(target: Any, output: Tensor) -> Tensor:
    """The loss of the textbooks, ½ Σ (t − y)²."""
    return ((Tensor(target, name="t", dtype=output.dtype) - output) ** 2).sum() / 2


def gradient_problem(
    title: str,
    story: Sequence[Block],
    loss: Tensor,
    weights: Sequence[Tensor] | None = None,
    rate: float | None = None,
    shown: Callable[[Sequence[Any]], Sequence[Any]] = list,
) -> Problem:
    """Ask for the forward pass of `loss`, the gradients of `weights`, and an update at this `rate`.

    The question states the `story`, the forward equations and the given numbers. `shown` picks
    the entries of a quantity whose equations are stated.
    """
    solution = Solution(loss, weights=None if weights is None else set(weights))
    sheet = solution.sheet
    forward = [step for step in sheet.steps if step.part == FORWARD]
    task = "Do the forward pass, and then the backward pass."
    if solution.outline.signals:
        task += " The error signal of a neuron whose sum is $z$ is $δ = −∂L/∂z$."
    mix_ups = []
    if rate is not None:
        mix_ups.append(_update(solution, rate))
        task += " Finish with one step of gradient descent, at the learning rate $η$."
    if (count := sum(step.entries.size for step in sheet.steps)) > MOST_ANSWERS:
        raise UnworkableError(
            f"This exercise would ask for {count:,} numbers, and the limit is {MOST_ANSWERS}. "
            "Take a smaller model, or fewer examples."
        )

    entries = [entry for step in forward for entry in shown(list(step.entries.flat))]
    equations = Equations([f"{entry.symbol} = {in_symbols(entry.formula)}" for entry in entries])
    text = [*story, equations, prose("The numbers are:"), listed(sheet.givens), prose(task)]
    figure = functools.partial(dependencies, sheet.givens, forward)
    is_dull = any(_is_a_sum_of_zero(entry) for step in forward for entry in step.entries.flat)
    return Problem(title, text, sheet, figure, None, mix_ups, is_dull)


def _is_a_sum_of_zero(entry: Entry) -> bool:
    """Such a sum is on the threshold of most activations, or is an error with nothing to teach."""
    is_sum = isinstance(entry.formula, Operation) and entry.formula.op in (ops.add, ops.subtract)
    return is_sum and entry.value == 0


def _update(solution: Solution, rate: float) -> MixUp:
    """Add each weight's update to the sheet. The slip is to use a new weight on the way back."""
    swaps: dict[Entry, Entry] = {}
    with solution.sheet.writing() as sheet:
        sheet.part = "Update"
        eta = sheet.given(Name("η"), rate)
        for leaf, gradient in solution.gradients.items():
            if leaf.op is None:
                old = solution.values[leaf]
                new = sheet.step(solution.names[leaf]._replace(new=True), old - eta * gradient)
                swaps |= dict(zip(sheet.formulas(old).flat, sheet.formulas(new).flat, strict=True))
    return MixUp("early", swaps, BACKWARD)
