"""Single neurons whose weights are given, not learned."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.engine import Array
from minigrad.steps import Steps

from .base import FixedWeights, generator

ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "step": lambda v: np.where(v >= 0, 1, 0),
    "sign": lambda v: np.where(v >= 0, 1, -1),
    "linear": lambda v: v,
    "piecewise_linear": lambda v: np.clip(v + 0.5, 0, 1),
    "sigmoid": ops.sigmoid,
    "tanh": ops.tanh,
    "relu": ops.relu,
}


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
        x = self._matrix(X, len(w))
        return x, net_input(x, w, -self.threshold)


@dataclass(eq=False)
class Neuron(Summing):
    """y = activation(slope · v), where v = weights·x − threshold.

    The activations are step, sign, linear, piecewise_linear, sigmoid, tanh and relu.

    >>> models.Neuron([1, 1], threshold=1.5).predict([[0, 0], [0, 1], [1, 0], [1, 1]])
    array([0, 0, 0, 1])
    """

    activation: str = "step"
    slope: float = 1.0

    def predict(self, X: Any) -> Array:
        self._one_of("activation", ACTIVATIONS)
        x, v = self._sums(X)
        y: Array = ACTIVATIONS[self.activation](self.slope * v)
        self.steps_ = _table(x=x, v=v, y=y)
        return y


@dataclass(eq=False)
class StochasticNeuron(Summing):
    """Fires with probability 1 / (1 + exp(−v / T)). At temperature 0 it is a threshold unit.

    >>> models.StochasticNeuron([1.0], temperature=2.0).probability([[0.0], [2.0]]).round(3)
    array([0.5  , 0.731])
    """

    temperature: float = 1.0
    random_state: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn, but the random numbers start again."""
        self._random = generator(self.random_state)
        return super().fit(X)

    def probability(self, X: Any) -> Array:
        """The chance of firing, for each row."""
        return firing_probability(self._sums(X)[1], self.temperature)

    def predict(self, X: Any) -> Array:
        """1 where it fires and 0 where it does not, drawn afresh at every call."""
        if not hasattr(self, "_random"):
            self.fit(X)
        x, v = self._sums(X)
        p = firing_probability(v, self.temperature)
        y = np.where(self._random.random(len(p)) < p, 1, 0)
        self.steps_ = _table(x=x, v=v, probability=p, y=y)
        return y


def firing_probability(v: Array, temperature: float) -> Array:
    if not temperature >= 0:
        raise ValueError(f"A temperature is at least 0, but got {temperature!r}.")
    return np.asarray(ops.sigmoid(v / temperature) if temperature else v >= 0, float)


def _table(**columns: Array) -> Steps:
    steps = Steps()
    for row in zip(*columns.values(), strict=True):
        steps.record(**dict(zip(columns, row, strict=True)))
    return steps
