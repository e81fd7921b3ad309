"""The web page of an exercise, which marks itself with the scripts in drawing/pages/marking/."""

from __future__ import annotations

import json
from collections.abc import Sequence
from html import escape
from importlib import resources
from typing import Any

import numpy as np

from minigrad.drawing.documents import web
from minigrad.drawing.documents.blocks import Block, Equations, Figure
from minigrad.drawing.pages.page import bundle
from minigrad.drawing.worked.solution import lines
from minigrad.drawing.worked.terms import Constant, Entry, Operation, Term
from minigrad.drawing.worked.worksheet import Step

from .marking import ASKED, FEWEST, VERDICTS
from .problem import Problem
from .slips import COMMENTS, slips

# The keys of calculator.js. A step that needs another one is marked by its right
# answer alone, so an earlier mistake is not carried through it.
KEYS = (
    *("add", "subtract", "multiply", "divide", "negative", "power", "square", "reciprocal"),
    *("identity", "sqrt", "abs", "sign", "exp", "expm1", "log", "log1p", "sin", "cos", "tan"),
    *("tanh", "sigmoid", "relu", "softplus", "maximum", "minimum", "clip", "argmin"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
)


class _Terms:
    """Formulas as one list, in which an operation names its arguments by their places."""

    def __init__(self) -> None:
        self.places: dict[Term, int] = {}
        self.listed: list[dict[str, Any]] = []

    def place(self, x: Term) -> int:
        if x not in self.places:
            described = self._described(x)
            self.places[x] = len(self.listed)
            self.listed.append(described)
        return self.places[x]

    def _described(self, x: Term) -> dict[str, Any]:
        if isinstance(x, Constant):
            return {"constant": repr(x.value).replace("inf", "Infinity")}
        if isinstance(x, Operation):
            return {"op": _key(x), "of": list(map(self.place, x.arguments))}
        assert isinstance(x, Entry)
        if x.formula is None:
            return {"value": x.value}
        entry = {"symbol": x.symbol, "formula": self.place(x.formula)}
        return entry if _is_keyed(x.formula) else entry | {"value": x.value}


def _key(x: Operation) -> str | None:
    is_ours = x.op.is_builtin or x.op.name == "argmin"
    return x.op.name if is_ours and x.op.name in KEYS else None


def _is_keyed(x: Term) -> bool:
    return not isinstance(x, Operation) or (bool(_key(x)) and all(map(_is_keyed, x.arguments)))


def _data(problem: Problem) -> str:
    """What marker.js needs. It works the answers out itself, so they do not stand in the file."""
    terms = _Terms()
    steps = [[terms.place(entry) for entry in step.entries.flat] for step in problem.sheet.steps]
    for step in problem.sheet.steps:
        for entry in step.entries.flat:
            found = slips(entry.formula, step.part, problem.mix_ups)
            terms.listed[terms.place(entry)]["slips"] = [[s, terms.place(x)] for s, x in found]
    data = {"terms": terms.listed, "steps": steps, "comments": COMMENTS, "verdicts": VERDICTS}
    data |= {"fewest": FEWEST, "asked": ASKED}
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _step(step: Step, solution: bool) -> str:
    """A step's name, a box for each of its entries, and its hidden working."""
    key, entries = escape(step.name.key), np.atleast_1d(step.entries)
    boxes = "".join(
        f'<input name="{key}" aria-label="{escape(entry.symbol)}" autocomplete="off"'
        f' placeholder="{escape(entry.symbol) if entries.size > 1 else ""}" autocapitalize="off">'
        for entry in entries.flat
    )
    working = web.fragment([Equations(lines([step]))]) if solution else ""
    return (
        f'<section class="step" data-symbol="{escape(step.name.symbol())}">'
        f'<div class="name">{web.formula(step.name.symbol())}</div>'
        f'<div class="boxes" style="--columns: {min(entries.shape[-1], 6)}">{boxes}</div>'
        f'<div class="comment"></div><div class="working" hidden>{working}</div></section>'
    )


def page(problem: Problem, question: Sequence[Block], solution: bool) -> str:
    """The question, boxes for the answers, and with `solution` a button that reveals each step."""
    body, part = [web.fragment(question)], None
    for step in problem.sheet.steps:
        if step.part != part:
            body.append(f"<h2>{escape(part := step.part)}</h2>")
        body.append(_step(step, solution))
    if solution and problem.worked_figure:
        figure = Figure(problem.worked_figure(), "The solution")
        body.append(f'<div id="figure" hidden>{web.fragment([figure])}</div>')
    reveal = '<button id="reveal">Reveal the next step</button>' if solution else ""
    style = (resources.files("minigrad.drawing.pages") / "marking/exercise.css").read_text("utf-8")
    body += [
        f'<nav><button id="check">Check</button>{reveal}<output id="result"></output></nav>',
        f'<script id="data" type="application/json">{_data(problem)}</script>',
        f"<script>{bundle('marking/exercise.js')}</script>",
    ]
    return web.page(problem.title, "\n".join(body), style)
