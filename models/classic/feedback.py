"""Networks with symmetric feedback, which go downhill in energy: Hopfield's and Boltzmann's."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.engine import Array
from minigrad.engine.derivatives import grad
from minigrad.steps import Steps

from .base import ConvergenceWarning, Estimator, generator
from .neurons import firing_probability, net_input


def energy(s: Any, w: Any, b: Any) -> Any:
    """E = −½ sᵀ W s − b·s, for each state along the last axis."""
    return -0.5 * ((s @ w) * s).sum(-1) - s @ b


class Feedback(Estimator):
    """Units joined by symmetric `weights_` with a zero diagonal, each with one of the `biases_`."""

    weights_: Array
    biases_: Array

    def set_weights(self, weights: Any, biases: Any = None) -> Self:
        """Take the weights `(units, units)` and biases from an exercise, in place of `fit`."""
        w = self._matrix(weights)
        symmetric = np.array_equal(w, w.T) and not w.diagonal().any()
        self._require(symmetric, "needs symmetric weights with zeros on the diagonal.")
        self.weights_, self.biases_ = w, self._initial("biases", biases, (len(w),))
        self.n_features_in_, self.steps_ = len(w), Steps()
        return self


@dataclass(eq=False)
class Hopfield(Feedback):
    """An associative memory: W = Σ p pᵀ stores patterns, and s ← sign(W s + b) recalls them.

    Units update one at a time, in turn or (with `shuffle`) at random, so the energy never rises.
    With `synchronous` they update together, and may oscillate. A unit whose input is 0 stays as
    it is. Patterns are of ±1, where a probe may have 0 for unknown; or they are of 0 and 1, which
    stand for −1 and 1 inside. About 0.14 patterns a unit can be stored.

    >>> models.Hopfield().fit([[1, 1, 1, -1]]).predict([-1, 1, 1, -1])
    array([ 1,  1,  1, -1])
    """

    synchronous: bool = False
    max_iter: int = 100
    shuffle: bool = False
    random_state: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._start(X)
        patterns = np.where(self._bits(X), 1.0, -1.0)
        self.set_weights(patterns.T @ patterns - len(X) * np.eye(X.shape[1]))
        self.binary_ = bool((X == 0).any())
        for pattern in patterns:
            self.steps_.record(stored=pattern, energy=energy(pattern, self.weights_, self.biases_))
        return self

    def set_weights(self, weights: Any, biases: Any = None) -> Self:
        self.binary_ = False
        return super().set_weights(weights, biases)

    def energy(self, X: Any) -> Array:
        """The energy of one state, or of each row."""
        return energy(self._states(X), self.weights_, self.biases_).reshape(np.shape(X)[:-1])[()]  # type: ignore[no-any-return]

    def predict(self, X: Any) -> Array:
        """Where one probe `(units,)`, or each row, settles. `steps_` has each change on the way."""
        self._positive("max_iter", whole=True)
        states, self.steps_ = self._states(X), Steps()
        order = generator(self.random_state).permutation if self.shuffle else np.arange
        self.converged_ = all([self._settle(s, row, order) for row, s in enumerate(states)])  # noqa: C419
        if not self.converged_:
            message = f"Hopfield did not converge in {self.max_iter} sweeps; it may be oscillating."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return (states > 0 if self.binary_ else states).astype(int).reshape(np.shape(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The share of probes that settle exactly on their pattern in `y`, or else stay put."""
        return float((self.predict(X) == np.asarray(X if y is None else y)).all(-1).mean())

    def _states(self, X: Any) -> Array:
        s = self._rows(np.atleast_2d(X))
        if self.binary_:
            return np.where(self._bits(s, off=[0]), 1.0, -1.0)
        self._bits(np.where(s == 0, 1, s), off=[-1])
        return s

    def _settle(self, s: Array, row: int, order: Any) -> bool:
        """Update `s` in place until a whole sweep changes nothing, and say whether one did."""
        w, b = self.weights_, self.biases_
        E = energy(s, w, b)
        self.steps_.record(row=row, sweep=0, unit="", v="", state=s, energy=E)
        for sweep in range(1, self.max_iter + 1):
            before = s.copy()
            for i in [slice(None)] if self.synchronous else order(len(s)):
                v = net_input(s, w[i], b[i])
                new = np.where(v == 0, s[i], np.sign(v))
                if (change := new - s[i]).any():
                    s[i] = new
                    E = energy(s, w, b) if self.synchronous else E - change * v
                    unit = "all" if self.synchronous else i
                    self.steps_.record(row=row, sweep=sweep, unit=unit, v=v, state=s, energy=E)
            if (s == before).all():
                return True
        return False


@dataclass(eq=False)
class BoltzmannMachine(Feedback):
    """Stochastic 0/1 neurons, all joined, that visit a state with probability ∝ exp(−E / T).

    The first units are visible, and `hidden_units` more follow. `fit` lowers the energy of the
    states seen with the data clamped, and raises that of those seen running free. The gradient of
    that gap is the rule Δw = rate · (⟨sᵢsⱼ⟩ clamped − ⟨sᵢsⱼ⟩ free). Each epoch runs `chains` of
    each kind.

    >>> net = models.BoltzmannMachine().set_weights([[0, 2], [2, 0]], biases=[-1, -1])
    >>> net.distribution()[1].round(3)  # of 00, 01, 10 and 11
    array([0.366, 0.134, 0.134, 0.366])
    """

    hidden_units: int = 0
    temperature: float = 1.0
    learning_rate: float = 1.0
    max_epochs: int = 1000
    chains: int = 200
    random_state: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self._positive("learning_rate")
        self._positive("max_epochs", "chains", whole=True)
        X = self._bits(self._start(X), off=[0])
        self._require(self.hidden_units >= 0, f"got {self.hidden_units} hidden_units.")
        visible, units = X.shape[1], X.shape[1] + self.hidden_units
        self.set_weights(np.zeros((units, units)))
        noise = np.triu(self._random.normal(0, 2 / units**0.5, (units, units)), 1)
        self.weights_ += noise + noise.T  # or the hidden units would all learn alike

        free = self._random.integers(2, size=(self.chains, units)).astype(float)
        clamped, hidden = free.copy(), np.arange(units) >= visible

        def gap(w: Any, b: Any) -> Any:
            return ops.mean(energy(clamped, w, b) - energy(free, w, b))

        for epoch in range(self.max_epochs):
            clamped[:, :visible] = X[self._random.integers(len(X), size=self.chains)]
            for _ in range(3):
                self._sweep(clamped, self.temperature, hidden)
                self._sweep(free, self.temperature)
            dw, db = map(np.asarray, grad(gap, (0, 1))(self.weights_, self.biases_))
            rate = self.learning_rate * self.temperature * (1 - epoch / self.max_epochs)
            self.weights_ -= rate * (dw + dw.T) * (1 - np.eye(units))  # wᵢⱼ and wⱼᵢ are one weight
            self.biases_ -= rate * db
            self.steps_.record(epoch=epoch + 1, w=self.weights_, b=self.biases_)
        return self

    def set_weights(self, weights: Any, biases: Any = None) -> Self:
        self._positive("temperature")
        self._require(0 <= self.hidden_units < len(weights), "needs at least one visible unit.")
        super().set_weights(weights, biases)
        self.n_features_in_ -= self.hidden_units
        self._random = generator(self.random_state)
        return self

    def energy(self, X: Any) -> Array:
        """The energy of each row, which gives the state of every unit, hidden ones too."""
        self._fitted()
        s = self._bits(self._matrix(X, len(self.weights_)), off=[0])
        return energy(s, self.weights_, self.biases_)  # type: ignore[no-any-return]

    def distribution(self) -> tuple[Array, Array]:
        """Every visible pattern, in binary order, and its exact probability. Up to 18 units."""
        self._fitted()
        units, each = len(self.weights_), 2**self.hidden_units
        self._require(units <= 18, f"lists the states of up to 18 units, not {units}. Use sample.")
        states = np.arange(2**units)[:, None] >> np.arange(units)[::-1] & 1
        p = np.asarray(ops.softmax(-self.energy(states) / self.temperature))
        return states[::each, : self.n_features_in_], p.reshape(-1, each).sum(1)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-probability of the rows, from the exact distribution."""
        bits = self._bits(self._rows(X), off=[0])
        return float(
            np.log(self.distribution()[1][bits @ 2 ** np.arange(bits.shape[1])[::-1]]).mean()
        )

    def sample(self, count: int = 1, sweeps: int = 100) -> Array:
        """Visible patterns `(count, features)`, each from its own run of Gibbs sampling."""
        self._fitted()
        return self.anneal(
            np.full((count, self.n_features_in_), np.nan), [self.temperature] * sweeps
        )

    def predict(self, X: Any) -> Array:
        """The rows with each NaN filled in, by cooling slowly towards a state of low energy."""
        return self.anneal(X, self.temperature * np.geomspace(4, 0.05, 100))

    def anneal(self, X: Any, temperatures: Any) -> Array:
        """One sweep at each temperature. The units given as NaN run free; the rest are clamped."""
        X = self._rows(X, missing=True)
        self._bits(X, off=[0])
        s = np.pad(X, [(0, 0), (0, self.hidden_units)], constant_values=np.nan)
        free, self.steps_ = np.isnan(s), Steps()
        s[free] = self._random.integers(2, size=free.sum())
        for T in temperatures:
            self._sweep(s, T, free)
            self.steps_.record(T=T, state=s[0], energy=energy(s[0], self.weights_, self.biases_))
        return s[:, : self.n_features_in_].astype(int)

    def _sweep(self, s: Array, temperature: float, free: Any = True) -> None:
        """Let each free unit in turn fire as a stochastic neuron, in every row of `s`."""
        free = np.broadcast_to(free, s.shape)
        for i in np.flatnonzero(free.any(0)):
            p = firing_probability(s @ self.weights_[i] + self.biases_[i], temperature)
            s[:, i] = np.where(free[:, i], self._random.random(len(s)) < p, s[:, i])
