"""Competition with fixed weights: Maxnet, the Mexican hat and the Hamming net."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minigrad.common.circuits import Lateral
from minigrad.common.rows import blocks
from minigrad.engine import Array
from minigrad.steps import Steps

from .base import Classifier, FixedWeights, best_of_each_class, in_blocks
from .checks import ConvergenceWarning


@dataclass(eq=False)
class Maxnet(FixedWeights):
    """Units that inhibit each other, a ← relu(a − ε · Σ others), until only the largest is on.

    Units that tie stay on together.

    Args:
        epsilon: ε, the strength of the inhibition: at most 1 / (units − 1). None is 1 / units.
        max_iter: The most steps. If they are too few, a ConvergenceWarning says so.

    >>> net = models.Maxnet(epsilon=0.2)
    >>> net.transform([0.2, 0.4, 0.6, 0.8]).round(3), len(net.steps_)
    (array([0.   , 0.   , 0.   , 0.421]), 6)
    """

    epsilon: float | None = None
    max_iter: int = 10_000

    def transform(self, X: Any) -> Array:
        """The final activations, from those of one pattern `(units,)` or many `(rows, units)`."""
        a = self._matrix(X, columns=self._columns, single=True)
        epsilon = self._epsilon(a.shape[1])
        self._require(a.min() >= 0, "needs activations of at least 0. Add a constant to them all.")

        self.steps_ = Steps()
        self.steps_.record(t=0, a=a)
        for t in range(1, self.max_iter + 1):
            if not (rows := _contested(a)).any():
                break
            others = a[rows].sum(1, keepdims=True) - a[rows]
            a[rows] = np.maximum(a[rows] - epsilon * others, 0)
            self.steps_.record(t=t, a=a)
        if _contested(a).any():
            message = f"Maxnet did not converge in {t} steps. Raise epsilon or max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return a.reshape(np.shape(X))

    def predict(self, X: Any) -> Array:
        """The position of the unit that is left on: the first, in a tie."""
        return np.asarray(self.transform(X).argmax(-1))

    def _epsilon(self, units: int) -> float:
        epsilon = 1 / units if self.epsilon is None else self.epsilon
        stable = epsilon * (units - 1) <= 1
        self._require(stable, f"needs 0 < epsilon <= 1 / {units - 1}, but got {epsilon}.")
        return epsilon

    def _circuit(self, x: Any) -> Lateral:
        """Without `x`, it has as many units as it last had, or else up to four."""
        self._check_settings()
        steps, left_out = [], 0
        if x is not None:
            end = self.transform(self._only_row(self._matrix(x, None, self._columns, single=True)))
            steps = [{"state": step["a"]} for step in self.steps_]
            if self.steps_.left_out:
                steps, left_out = [*steps, {"state": end}], self.steps_.left_out - 1
        if last := getattr(self, "steps_", None):
            units = np.atleast_1d(last[0]["a"]).shape[-1]
        else:
            units = getattr(self, "n_features_in_", min(4, 1 + int(1 / (self.epsilon or 0.25))))
        self._require(units <= 2000, f"is drawn with up to 2,000 units, but has {units:,}.")
        epsilon = self._epsilon(units)
        weights = np.where(np.eye(units), 1.0, -epsilon)
        rule = f"Each unit inhibits all the others: a ← relu(a − {epsilon:.4g} · Σ others)."
        return Lateral(weights, np.zeros(units), "a", rule, steps, left_out)


def _contested(a: Array) -> Array:
    """The rows in which a unit other than the leader is still on."""
    return np.asarray(((a > 0) & (a < a.max(1, keepdims=True))).any(1))


@dataclass(eq=False)
class MexicanHat(FixedWeights):
    """Contrast enhancement along a line: near units excite each other and farther ones inhibit.

    Args:
        inner_radius: Units up to this far away excite a unit, and so does the unit itself.
        outer_radius: Units beyond `inner_radius`, and up to this far away, inhibit it.
        excitation: The weight of the near units, above 0.
        inhibition: The weight of the farther units, at most 0.
        maximum: Activations are kept between 0 and this.
        iterations: The number of steps.

    >>> models.MexicanHat(iterations=1).transform([0, 0.5, 0.8, 1, 0.8, 0.5, 0]).round(2)
    array([0.  , 0.38, 1.06, 1.16, 1.06, 0.38, 0.  ])
    """

    inner_radius: int = 1
    outer_radius: int = 2
    excitation: float = 0.6
    inhibition: float = -0.4
    maximum: float = 2.0
    iterations: int = 2

    def transform(self, X: Any) -> Array:
        """The final activations, from those of one pattern `(units,)` or many `(rows, units)`."""
        a = self._matrix(X, columns=self._columns, single=True)
        self._require(self.inner_radius <= self.outer_radius, "needs inner_radius <= outer_radius.")
        reach = min(self.outer_radius, a.shape[1])
        offsets = np.arange(-reach, reach + 1)
        hat = np.where(abs(offsets) <= self.inner_radius, self.excitation, self.inhibition)

        self.steps_ = Steps()
        self.steps_.record(t=0, a=a)
        for t in range(1, self.iterations + 1):
            around = sliding_window_view(np.pad(a, [(0, 0), (reach, reach)]), len(hat), axis=1)
            a = np.clip(around @ hat, 0, self.maximum)
            self.steps_.record(t=t, a=a)
        return a.reshape(np.shape(X))

    def predict(self, X: Any) -> Array:
        """The position of the strongest unit at the end."""
        return np.asarray(self.transform(X).argmax(-1))


@dataclass(eq=False)
class HammingNet(Classifier):
    """The exemplar that agrees with a pattern in most places, as picked by a Maxnet.

    Patterns are of ±1, or of 0 and 1. Without labels, the exemplars are numbered from 0.
    After `predict`, `steps_` shows the Maxnet at work.

    Args:
        epsilon: The Maxnet's inhibition: at most 1 / (exemplars − 1). None is 1 / exemplars.

    >>> net = models.HammingNet().fit([[1, -1, -1, -1], [-1, -1, -1, 1]], ["left", "right"])
    >>> net.matches([[1, 1, -1, -1]]), net.predict([[1, 1, -1, -1]]).tolist()
    (array([[3., 1.]]), ['left'])
    """

    epsilon: float | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the exemplars `(exemplars, features)`, with their labels if there are any."""
        self.exemplars_ = np.where(self._bits(self._start(X)), 1.0, -1.0)
        count = len(self.exemplars_)
        self.codes_ = self._encode(np.arange(count) if y is None else y, count)
        for code, exemplar in zip(self.codes_, self.exemplars_, strict=True):
            self.steps_.record(label=self.classes_[code], w=exemplar / 2, b=len(exemplar) / 2)
        return self

    def matches(self, X: Any) -> Array:
        """The first layer, (x·e + n) / 2: how many bits agree, `(rows, exemplars)`."""
        x = np.where(self._bits(self._rows(X)), 1.0, -1.0)
        return np.asarray((x @ self.exemplars_.T + x.shape[1]) / 2)

    def predict(self, X: Any) -> Array:
        """The label of the best exemplar for each row: `(rows, features)` to `(rows,)`."""
        rows, maxnet, count = self._rows(X), Maxnet(self.epsilon), len(self.exemplars_)
        # A Maxnet takes about one step for each unit, and always ends on the largest. So it is run
        # for the record, and on the first rows only if there are very many.
        maxnet.transform(self.matches(rows[next(blocks(len(rows), count**2))]))
        self.steps_ = maxnet.steps_
        best = in_blocks(lambda x: self.matches(x).argmax(1), rows, count)
        return np.asarray(self.classes_[self.codes_[best]])

    def _discriminants(self, rows: Array) -> Array:
        return in_blocks(
            lambda x: best_of_each_class(self.matches(x), self.codes_), rows, len(self.codes_)
        )
