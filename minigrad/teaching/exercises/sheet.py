"""`exercise`, and the `Exercise` that it returns."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from minigrad.common import checks
from minigrad.drawing.documents import document
from minigrad.drawing.documents.blocks import Block, Figure, Heading, Math, Paragraph, Piece
from minigrad.drawing.documents.markdown import markdown
from minigrad.drawing.render.picture import Inline, Picture
from minigrad.drawing.worked.solution import working
from minigrad.engine import Array, Tensor, mode
from minigrad.engine.undo import Undo
from minigrad.layers import Layer
from minigrad.models import Model
from minigrad.random import stream

from . import classical, networks, own
from .marking import ASKED, Marks, mark
from .numbers import Draws, clearest
from .page import page
from .problem import Problem

KINDS: dict[str, Callable[[Draws], Problem]] = {
    "chain_rule": networks.chain_rule,
    "perceptron": classical.perceptron,
    "backpropagation": networks.backpropagation,
    "convolution": networks.convolution,
    "bptt": networks.bptt,
    "lstm": networks.lstm,
    "som": classical.som,
    "hopfield": classical.hopfield,
}
ATTEMPTS, OWN_ATTEMPTS = 2000, 60  # draws of the numbers, in search of a clear question


class Exercise:
    """A hand calculation, with its worked solution and its marking. `mg.exercise` makes one.

    In a notebook, it shows as a page that marks itself.

    Args:
        problem: The question and its working.
        seed: The seed that chose its numbers, if one did.

    >>> e = mg.exercise("som", seed=3)
    >>> list(e.answers), e.check(e.answers).right
    (['d', 'c', 'h', 'w_new'], True)
    """

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        self.problem, self.seed = problem, seed

    @property
    def question(self) -> str:
        """The question, as Markdown."""
        return markdown(self.question_blocks(figure=False))

    @property
    def solution(self) -> str:
        """Each entry of each step, in symbols and in numbers, as Markdown."""
        return markdown(working(self.problem.sheet.steps))

    @property
    def answers(self) -> dict[str, float | Array]:
        """The number or array of each step, by name, in the order of the working."""
        values = {step.name.key: step.values for step in self.problem.sheet.steps}
        return {name: value if value.ndim else float(value) for name, value in values.items()}

    @functools.cached_property
    def figure(self) -> Picture:
        """The picture that goes with the question. It gives no answer away."""
        return self.problem.figure()

    def check(self, answers: Mapping[str, Any]) -> Marks:
        """Mark a student's answers. They go by the names in `answers`, and some may be left out.

        A number may be text, as in "0,57", "−0.3", "3/4" or "1e-2". Honest rounding is allowed
        for, and a step that only follows from an earlier mistake is not blamed.
        """
        if not hasattr(answers, "items"):
            raise TypeError(
                f"check takes a dict from the name of a step to its answer, but got "
                f"{type(answers).__name__}. The names are {', '.join(self.answers)}."
            )
        return mark(self.problem, answers)

    def save(self, path: str | os.PathLike[str], solution: bool = True) -> Path:
        """Write the exercise, and return the file's path.

        Args:
            path: A .md or .tex file, whose figures go in files beside it; or a .html page, which
                marks itself with no network.
            solution: Whether the worked solution follows. A page reveals it a step at a time.
        """
        document.check_suffix(path := Path(path).expanduser())
        blocks, problem = self.question_blocks(), self.problem
        if path.suffix.lower() == ".html":
            return document.write(path, page(problem, blocks, solution))
        if solution:
            blocks += [Heading("Solution", 1), *working(problem.sheet.steps)]
        if solution and problem.worked_figure:
            blocks.append(Figure(problem.worked_figure(), "The solution"))
        return document.save(problem.title, blocks, path)

    def question_blocks(self, figure: bool = True) -> list[Block]:
        """The parts of the question, for a document."""
        asked: list[Piece] = [f"Give these, rounded to {ASKED} decimals: "]
        for step in self.problem.sheet.steps:
            asked += [Math(step.name.symbol()), ", "]
        blocks = [Heading(self.problem.title, 1), *self.problem.text, Paragraph([*asked[:-1], "."])]
        return [*blocks, Figure(self.figure, "The question")] if figure else blocks

    def _repr_html_(self) -> str:
        return Inline(page(self.problem, self.question_blocks(), True), 720)._repr_html_()

    def __repr__(self) -> str:
        return self.question


def exercise(
    kind: Any,
    seed: int | None = None,
    *,
    values: Mapping[str, Any] | None = None,
    x: Any = None,
    y: Any = None,
    loss: Callable[[Any, Tensor], Tensor] | None = None,
    learning_rate: float | None = None,
) -> Exercise:
    """Set a hand calculation. No model, gradient or random stream is changed.

    Args:
        kind: "chain_rule", "perceptron", "backpropagation", "convolution", "bptt", "lstm", "som"
            or "hopfield". Or your own: arithmetic such as "tanh(w*x + b)", a function of Tensors,
            a small model, or a Tensor of one number with its graph.
        seed: Chooses tidy numbers, the same on every machine. With None, a model keeps its own
            weights, and all else is as with 0.
        values: For arithmetic or a function: the variables that the seed is not to choose.
        x: For a model: one example, or a small batch. By default the seed chooses one.
        y: For a model: the target. By default the seed chooses 0s and 1s.
        loss: For a model: a function `(y, output)`. By default the compiled loss, or else
            ½ Σ (y − output)².
        learning_rate: For your own exercise: end it with one step of gradient descent.

    >>> e = mg.exercise("a * b + a", values={"a": 2, "b": 3})
    >>> e.answers["dL/da"], e.check({"dL/da": "3"}).slip
    (4.0, 'path')
    """
    seed = checks.optional(checks.whole)(Exercise, "seed", seed)
    rate = checks.optional(checks.positive)(Exercise, "learning_rate", learning_rate)
    options = {"seed": seed, "values": values, "x": x, "y": y, "loss": loss, "learning_rate": rate}
    is_kind = isinstance(kind, str) and kind.isidentifier()
    draws, attempts = Draws(kind if is_kind else "own", seed or 0), OWN_ATTEMPTS
    make: Callable[[], Problem]
    if is_kind and kind in KINDS:
        takes, attempts = "seed", ATTEMPTS
        make = functools.partial(KINDS[kind], draws)
    elif isinstance(kind, Tensor):
        takes, attempts = "learning_rate", 1
        make = functools.partial(own.from_graph, kind, rate)
    elif isinstance(kind, Model):
        takes = "seed x y loss learning_rate"
        attempts = 1 if seed is None and x is not None and y is not None else attempts
        make = functools.partial(own.from_model, kind, x, y, loss, draws, seed is not None, rate)
    elif not is_kind and (isinstance(kind, str) or callable(kind)) and not isinstance(kind, Layer):
        takes = "seed values learning_rate"
        source = own.from_expression if isinstance(kind, str) else own.from_function
        make = functools.partial(source, kind, values or {}, draws, rate)
    else:
        raise ValueError(
            f"There is no exercise {kind!r:.40}. The kinds are {', '.join(KINDS)}. You can also "
            'give arithmetic such as "tanh(w*x + b)", a function, a model or a loss Tensor.'
        )
    if unused := [
        x for x, value in options.items() if value is not None and x not in takes.split()
    ]:
        raise ValueError(f"This exercise takes {takes.replace(' ', ', ')}, but not {unused[0]}.")
    with Undo([stream().state]), mode.setting(grad=True, scope=()):
        return Exercise(clearest(make, attempts), seed)
