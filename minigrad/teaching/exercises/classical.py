"""The three kinds of exercise that have no gradient.

The real network is run first, and gives the answers. The functions that it is made of are then run
on a worksheet, which gives the formulas.
"""

# mypy: disable-error-code="import-not-found"
# (It sees only the tops of layers/ and models/; see docs/architecture.md.)

from __future__ import annotations

import functools
import warnings
from typing import Any

import numpy as np

from minigrad import drawing, layers, ops
from minigrad.drawing.analysis.text import subscript
from minigrad.drawing.documents.blocks import Block, Table, prose
from minigrad.drawing.worked.entries import unopened
from minigrad.drawing.worked.solution import listed
from minigrad.drawing.worked.worksheet import Name, Worksheet
from minigrad.drawing.worked.writing import numeral
from minigrad.engine import Tensor
from minigrad.layers.som.competition import distance, kohonen
from minigrad.layers.som.lattice import NEIGHBORHOODS
from minigrad.models.classic.checks import ConvergenceWarning
from minigrad.models.classic.feedback import Hopfield, energy
from minigrad.models.classic.neurons import net_input
from minigrad.models.classic.perceptron import Perceptron, corrected

from .numbers import Draws
from .problem import MixUp, Problem, dependencies


def _step(sheet: Worksheet, name: Name, formula: Any, answer: Any) -> Any:
    """Write down a `formula`, with the `answer` that the real network gave."""
    answer = np.round(np.reshape(answer, formula.shape).astype(float), 12) + 0.0
    return sheet.step(name, sheet.tensor(answer, sheet.formulas(formula)))


def _swaps(sheet: Worksheet, right: Tensor, wrong: Tensor) -> dict[Any, Any]:
    return dict(zip(sheet.formulas(right).flat, sheet.formulas(wrong).flat, strict=True))


def perceptron(draws: Draws) -> Problem:
    rows, targets = draws.array([-2, -1, 1, 2], 4, 2), draws.array([-1, 1], 4)
    weights, bias, rate = draws.tenths(1, 2), draws.tenths(1), draws.pick([0.1, 0.2, 0.5])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        net = Perceptron(rate, max_epochs=1).fit(rows, targets, weights, bias)

    stale: dict[Any, Any] = {}
    with Worksheet().writing() as sheet:
        w = first_w = sheet.given(Name("w", t=0), weights)
        b = first_b = sheet.given(Name("b", t=0), bias)
        eta: Any = sheet.given(Name("η"), rate)
        for t, real in enumerate(net.steps_, 1):
            sheet.part = f"Row {t}"
            x: Any = sheet.given(Name("x", t=t), real["x"])
            d = sheet.given(Name("d", t=t), real["d"])
            v = _step(sheet, Name("v", t=t), net_input(x, w, b), real["v"])
            y = _step(sheet, Name("y", t=t), ops.sign(v), real["y"])
            w, b = corrected(w, b, x, d - y, eta)
            w = _step(sheet, Name("w", t=t), w, real["w"])
            b = _step(sheet, Name("b", t=t), b, real["b"])
            stale |= _swaps(sheet, w, first_w) | _swaps(sheet, b, first_b)

    cells = [tuple(map(numeral, (i + 1, *rows[i], targets[i]))) for i in range(len(rows))]
    text: list[Block] = [
        prose(
            "A perceptron has the sum $v = w · x + b$ and the output $y = sign(v)$, which is −1 "
            "or 1. Make one pass over the rows, in order. After each row, whose target is $d$, add "
            "$η · (d − y) · x$ to $w$, and $η · (d − y)$ to $b$. $w⟨2⟩$ is $w$ after row 2."
        ),
        listed(sheet.givens[:3]),
        Table("", ("row", "x₁", "x₂", "d"), cells),
    ]
    mistakes = sum(real["y"] != real["d"] for real in net.steps_)
    is_dull = mistakes not in (2, 3) or len(np.unique(rows, axis=0)) < 4 or np.ptp(targets) == 0
    figure = functools.partial(dependencies, sheet.givens, sheet.steps[:4])
    drawn = functools.partial(drawing.draw, net, title="The perceptron after one pass")
    return Problem("The perceptron", text, sheet, figure, drawn, [MixUp("stale", stale)], is_dull)


def som(draws: Draws) -> Problem:
    units, row = draws.array(range(-3, 4), 4, 2), draws.array(range(-3, 4), 2)
    rate = draws.pick([0.2, 0.3, 0.4, 0.5])
    layer = layers.SOM((1, 4), name="som", dtype="float64")
    layer.build((None, 2))
    layer.set_weights([units[None]])
    layer.update(row[None], rate, sigma=1)
    (real,) = layer.steps_

    with Worksheet().writing() as sheet:
        w: Any = sheet.given(Name("w"), units)
        x: Any = sheet.given(Name("x"), row)
        eta, sigma = sheet.given(Name("η"), rate), sheet.given(Name("σ"), real["sigma"])
        sheet.part = "Competition"
        d = _step(sheet, Name("d"), distance(x, w), real["distances"])
        nearest = unopened("argmin", lambda d: d.argmin() + 1, [sheet.formulas(d)], ())
        c = _step(sheet, Name("c"), sheet.tensor(0.0, nearest), real["winner"][1] + 1)
        sheet.part = "Update"
        gaps = (np.arange(1.0, 5) - c) ** 2 / sigma**2
        h = _step(sheet, Name("h"), NEIGHBORHOODS[layer.neighborhood](gaps), real["h"])
        _step(sheet, Name("w", new=True), kohonen(w, x, eta * h[:, None]), real["moved"])

    text: list[Block] = [
        prose(
            "A self-organising map has four units in a line, numbered 1 to 4. Row $j$ of $w$ is "
            "unit $j$. Find each unit's Euclidean distance $d$ from the input $x$, and the number "
            "$c$ of the winner. Unit $j$ has the neighbourhood value "
            "$h = exp(−(j − c)² / (2 · σ²))$, and moves by $η · h · (x − w)$."
        ),
        listed(sheet.givens),
    ]
    first, second = np.sort(real["distances"])[:2]
    is_dull = first == 0 or second - first < 0.213 or len(np.unique(units, axis=0)) < 4
    figure = functools.partial(dependencies, sheet.givens, sheet.steps)
    return Problem("A self-organising map", text, sheet, figure, is_dull=is_dull)


def hopfield(draws: Draws) -> Problem:
    patterns, biases = draws.array([-1, 1], 2, 5), draws.array([-1, 1], 5)  # so no sum is 0
    probe = patterns[draws.pick([0, 1])].copy()
    probe[[draws.pick(range(5)), draws.pick(range(5))]] *= -1
    net = Hopfield().set_weights(Hopfield().fit(patterns).weights_, biases)
    recalled = net.predict(probe)

    with Worksheet().writing() as sheet:
        p = sheet.given(Name("p"), patterns)
        b: Any = sheet.given(Name("b"), biases)
        s: Any = sheet.given(Name("s"), probe)
        start = s
        sheet.part = "Storing"
        w = _step(sheet, Name("W"), p.T @ p * (1 - np.eye(5)), net.weights_)
        sheet.part = "Recall"
        _step(sheet, Name("E"), energy(s, w, b), net.energy(probe))
        for i in range(5):
            v: Any = sheet.step(Name(f"v{subscript(i + 1)}"), net_input(s, w[i], b[i]))
            new = _step(sheet, Name(f"s{subscript(i + 1)}", new=True), ops.sign(v), recalled[i])
            s = ops.where(np.arange(5) == i, new, s)
        _step(sheet, Name("E", new=True), energy(s, w, b), net.energy(recalled))

    text: list[Block] = [
        prose(
            "A Hopfield network of five units stores the two rows of $p$ by Hebb's rule: "
            "$W = pᵀ p$, with zeros on the diagonal. Its biases are $b$, and it starts in the "
            "state $s$. Update units 1 to 5 in turn, each from the latest state: a unit's sum $v$ "
            "is its entry of $W s + b$, and its new state is $sign(v)$. Find the energy "
            "$E = −½ sᵀ W s − b · s$ before and after."
        ),
        listed(sheet.givens),
    ]
    sweeps = max(real["sweep"] for real in net.steps_)
    is_stored = (recalled == patterns).all(1).any()
    is_dull = sweeps != 1 or not is_stored or abs(patterns[0] @ patterns[1]) == 5
    figure = functools.partial(dependencies, sheet.givens, sheet.steps[:4])
    mix_ups = [MixUp("stale", _swaps(sheet, s, start))]
    drawn = functools.partial(drawing.draw, net, probe)
    return Problem("A Hopfield network", text, sheet, figure, drawn, mix_ups, is_dull)
