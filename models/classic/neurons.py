"""Single neurons whose weights are given, not learned."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.circuits import OneLayer
from minigrad.common.transfer import TRANSFER
from minigrad.engine import Array
from minigrad.steps import Steps

from .base import FixedWeights


def net_input(x: Array, w: Array, b: Any) -> Array:
    """v = w·x + b. What is 0 by hand, such as 0.1 + 0.2 − 0.3, is exactly 0 here too."""
    v = x @ w.T + b
    return v * (abs(v) > 1e-13 * (abs(x) @ abs(w.T) + abs(b)))  # type: ignore[no-any-return]


@dataclass(eq=False)
class Summing(FixedWeights):
    """The first half of a neuron: v = weights·x − threshold."""

    weights: Any
    threshold: float = 0.0

    def _sums(self, X: Any) -> tuple[Array, Array]:
        w = self._initial("weights", self.weights, (np.size(self.weights),))
        x = self._matrix(X, len(w), self._columns)
        return x, net_input(x, w, -self.threshold)

    def _one_unit(self, x: Any, activation: str, output: Callable[[Array], Array]) -> OneLayer:
        w, response = self._initial("weights", self.weights, (1, np.size(self.weights))), None
        if x is not None:
            row = self._only_row(self._matrix(x, w.size, self._columns, single=True))
            response = row[0], self._sums(row)[1], output(row)
        return OneLayer(w, np.array([-self.threshold]), activation, response)


@dataclass(eq=False)
class Neuron(Summing):
    """y = activation(slope · v), where v = weights·x − threshold.

    Args:
        weights: One for each input, `(features,)`.
        threshold: What is taken off the weighted sum.
        activation: "step", "sign", "linear", "piecewise_linear", "sigmoid", "tanh" or "relu".
        slope: The factor on v, which makes the activation steeper or flatter.

    >>> models.Neuron([1, 1], threshold=1.5).predict([[0, 0], [0, 1], [1, 0], [1, 1]])
    array([0, 0, 0, 1])
    """

    activation: str = "step"
    slope: float = 1.0

    def predict(self, X: Any) -> Array:
        """The output for each row: `(rows, features)` to `(rows,)`."""
        known = self.activation in TRANSFER
        self._require(known, f"has no activation {self.activation!r}, only {list(TRANSFER)}.")
        x, v = self._sums(X)
        y: Array = TRANSFER[self.activation](self.slope * v)
        self.steps_ = _table(x=x, v=v, y=y)
        return y

    def _circuit(self, x: Any) -> OneLayer:
        return self._one_unit(x, self.activation, self.predict)


@dataclass(eq=False)
class StochasticNeuron(Summing):
    """Fires with probability 1 / (1 + exp(−v / T)), where v = weights·x − threshold.

    Args:
        weights: One for each input, `(features,)`.
        threshold: What is taken off the weighted sum.
        temperature: T. The higher it is, the more random the neuron. At 0 it is a threshold unit.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.

    >>> models.StochasticNeuron([1.0], temperature=2.0).probability([[0.0], [2.0]]).round(3)
    array([0.5  , 0.731])
    """

    temperature: float = 1.0
    random_state: int | None = None

    def probability(self, X: Any) -> Array:
        """The chance of firing, for each row: `(rows, features)` to `(rows,)`."""
        return firing_probability(self._sums(X)[1], self.temperature)

    def predict(self, X: Any) -> Array:
        """1 where it fires and 0 where it does not, drawn afresh at every call."""
        x, v = self._sums(X)
        p = firing_probability(v, self.temperature)
        y = np.where(self._generator(self.random_state).random(len(p)) < p, 1, 0)
        self.steps_ = _table(x=x, v=v, probability=p, y=y)
        return y

    def _circuit(self, x: Any) -> OneLayer:
        return self._one_unit(x, "chance of firing", self.probability)


def firing_probability(v: Array, temperature: float) -> Array:
    """1 / (1 + exp(−v / T)), which at temperature 0 is a step."""
    if not temperature >= 0:
        raise ValueError(f"A temperature is at least 0, but got {temperature!r}.")
    return np.asarray(ops.sigmoid(v / temperature) if temperature else v >= 0, float)


def _table(**columns: Array) -> Steps:
    steps = Steps()
    while len(steps) < len(columns["x"]) and not steps.full:
        steps.record(**{name: column[len(steps)] for name, column in columns.items()})
    steps.left_out = len(columns["x"]) - len(steps)
    return steps
