"""Networks with symmetric feedback, which go downhill in energy: Hopfield's and Boltzmann's."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad import ops
from minigrad.common.circuits import Lateral
from minigrad.engine import Array
from minigrad.engine.derivatives import grad
from minigrad.steps import Steps

from .base import Estimator, generator
from .checks import ConvergenceWarning
from .neurons import firing_probability, net_input

if TYPE_CHECKING:
    from minigrad.drawing.pages.recorder import Recorder


def energy(s: Any, w: Any, b: Any) -> Any:
    """E = −½ sᵀ W s − b·s, for each state along the last axis."""
    return -0.5 * ((s @ w) * s).sum(-1) - s @ b


class Feedback(Estimator):
    """Units joined by symmetric `weights_` with a zero diagonal, each with one of the `biases_`."""

    weights_: Array
    biases_: Array

    def set_weights(self, weights: Any, biases: Any = None) -> Self:
        """Take the weights `(units, units)` and biases from an exercise, in place of `fit`."""
        w = self._start(weights)
        symmetric = np.array_equal(w, w.T) and not w.diagonal().any()
        self._require(symmetric, "needs symmetric weights with zeros on the diagonal.")
        self.weights_, self.biases_ = w, self._initial("biases", biases, (len(w),))
        return self


@dataclass(eq=False)
class Hopfield(Feedback):
    """An associative memory: W = Σ p pᵀ stores patterns, and s ← sign(W s + b) recalls them.

    Patterns are of ±1, where a probe may have 0 for unknown; or they are of 0 and 1, which stand
    for −1 and 1 inside. A unit whose input is 0 stays as it is. About 0.14 patterns for each unit
    can be stored.

    Args:
        synchronous: Whether all units update together, which may oscillate. If not, they update
            one at a time, and the energy never rises.
        max_iter: The most sweeps over the units. If they are too few, a warning says so.
        shuffle: Whether each sweep takes the units in a random order, and not in turn.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.

    >>> models.Hopfield().fit([[1, 1, 1, -1]]).predict([-1, 1, 1, -1])
    array([ 1,  1,  1, -1])
    """

    synchronous: bool = False
    max_iter: int = 100
    shuffle: bool = False
    random_state: int | None = None
    binary_ = False  # whether the stored patterns were of 0 and 1

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the patterns, `(patterns, units)`."""
        X = self._start(X)
        patterns = np.where(self._bits(X), 1.0, -1.0)
        self.weights_, self.biases_ = patterns.T @ patterns, np.zeros(X.shape[1])
        np.fill_diagonal(self.weights_, 0)
        self.binary_ = bool((X == 0).any())
        for pattern in patterns:
            self.steps_.record(stored=pattern, energy=energy(pattern, self.weights_, self.biases_))
        return self

    def energy(self, X: Any) -> Array:
        """The energy of one state, or of each row."""
        return energy(self._states(X), self.weights_, self.biases_).reshape(np.shape(X)[:-1])[()]  # type: ignore[no-any-return]

    def predict(self, X: Any) -> Array:
        """Where one probe `(units,)`, or each row, settles. `steps_` has each change on the way."""
        states, self.steps_ = self._states(X), Steps()
        order = generator(self.random_state).permutation if self.shuffle else np.arange
        settled = [self._settle(s, row, order) for row, s in enumerate(states)]
        self.converged_ = all(settled)
        if not self.converged_:
            message = f"Hopfield did not converge in {self.max_iter} sweeps; it may be oscillating."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return (states > 0 if self.binary_ else states).astype(int).reshape(np.shape(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The share of probes that settle exactly on their pattern in `y`, or else stay put."""
        wanted = self._rows(X if y is None else y, single=True)
        return float((self.predict(X) == wanted).all(-1).mean())

    def film(self, probe: Any) -> Recorder:
        """A film of the recall from `probe`, with the energy. A 2-D probe is drawn as an image.

        >>> memory = models.Hopfield().fit([[1, 1, 1, -1]])
        >>> memory.film([[-1, 1], [1, -1]]).save("recall.html").name
        'recall.html'
        """
        from minigrad.drawing.views.films import recall

        self._require(np.ndim(probe) in (1, 2), f"films a row or an image, not {np.shape(probe)}.")
        net = self._circuit(np.ravel(probe) if np.ndim(probe) == 2 else probe)
        energies = [energy(step["state"], self.weights_, self.biases_) for step in net.steps]
        rows, columns = np.atleast_2d(probe).shape
        return recall(net, (rows, columns), energies)

    def _circuit(self, x: Any) -> Lateral:
        rule = "Each unit takes the sign of v = Σ w s + b, until none changes."
        net = Lateral(self.weights_, self.biases_, "s", rule)
        if x is None:
            return net
        end = self._states(self.predict(self._only_row(self._rows(x, single=True))))[0]
        last = [{"state": end}] if self.steps_.left_out else []
        return net._replace(steps=[*self.steps_, *last], left_out=self.steps_.left_out - len(last))

    def _states(self, X: Any) -> Array:
        s = self._rows(X, single=True)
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
    that gap is the rule Δw = rate · (⟨sᵢsⱼ⟩ clamped − ⟨sᵢsⱼ⟩ free).

    Args:
        hidden_units: The number of hidden units, for `fit` and `set_weights`.
        temperature: T, above 0.
        learning_rate: The first rate. It falls in equal steps from one epoch to the next.
        max_epochs: The number of updates of the weights.
        chains: How many clamped states, and how many free ones, each update takes the mean of.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.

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
        """Learn the distribution of 0/1 patterns, `(rows, features)`."""
        X, random = self._bits(self._start(X), off=[0]), self._generator(self.random_state)
        visible, units = X.shape[1], X.shape[1] + self.hidden_units
        # The weights start as noise, or the hidden units would all learn alike.
        noise = np.triu(random.normal(0, 2 / units**0.5, (units, units)), 1)
        self.weights_, self.biases_ = noise + noise.T, np.zeros(units)

        free = random.integers(2, size=(self.chains, units)).astype(float)
        clamped, hidden = free.copy(), np.arange(units) >= visible

        def gap(w: Any, b: Any) -> Any:
            return ops.mean(energy(clamped, w, b) - energy(free, w, b))

        for epoch in range(self.max_epochs):
            clamped[:, :visible] = X[random.integers(len(X), size=self.chains)]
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
        """Take the weights `(units, units)` and biases from an exercise, hidden units last."""
        self._require(self.hidden_units < len(weights), "needs at least one visible unit.")
        super().set_weights(weights, biases)
        self.n_features_in_ -= self.hidden_units
        self._columns = self._columns and self._columns[: self.n_features_in_]
        return self

    def _circuit(self, x: Any) -> Lateral:
        self._require(x is None, "moves at random, so it is drawn without an input.")
        rule = "Each unit turns on with the probability 1 / (1 + exp(−v / T)), where v = Σ w s + b."
        return Lateral(self.weights_, self.biases_, "s", rule)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require(self.temperature > 0, "needs a temperature above 0.")

    def energy(self, X: Any) -> Array:
        """The energy of each row, which gives the state of every unit, hidden ones too."""
        columns = self._columns if len(self.weights_) == self.n_features_in_ else None
        s = self._bits(self._matrix(X, len(self.weights_), columns), off=[0])
        return energy(s, self.weights_, self.biases_)  # type: ignore[no-any-return]

    def distribution(self) -> tuple[Array, Array]:
        """Every visible pattern, in binary order, and its exact probability. Up to 18 units."""
        units = len(self.weights_)
        each = 2 ** (units - self.n_features_in_)  # hidden states to one visible pattern
        self._require(units <= 18, f"lists the states of up to 18 units, not {units}. Use sample.")
        states = np.arange(2**units)[:, None] >> np.arange(units)[::-1] & 1
        p = np.asarray(ops.softmax(-self.energy(states) / self.temperature))
        return states[::each, : self.n_features_in_], p.reshape(-1, each).sum(1)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-probability of the rows, from the exact distribution."""
        bits = self._bits(self._rows(X), off=[0])
        positions = bits @ 2 ** np.arange(bits.shape[1])[::-1]  # each row as a binary number
        return float(np.log(self.distribution()[1][positions]).mean())

    def sample(self, count: int = 1, sweeps: int = 100) -> Array:
        """Visible patterns `(count, features)`, each from its own run of Gibbs sampling."""
        unknown = np.full((count, self.n_features_in_), np.nan)
        return self.anneal(unknown, [self.temperature] * sweeps)

    def predict(self, X: Any) -> Array:
        """The rows with each NaN filled in, by cooling slowly towards a state of low energy."""
        self._check_settings()
        return self.anneal(X, self.temperature * np.geomspace(4, 0.05, 100))

    def anneal(self, X: Any, temperatures: Any) -> Array:
        """One sweep at each temperature. The units given as NaN run free; the rest are clamped."""
        X = self._rows(X, missing=True)
        self._bits(X, off=[0])
        s = np.pad(X, [(0, 0), (0, len(self.weights_) - X.shape[1])], constant_values=np.nan)
        free, self.steps_ = np.isnan(s), Steps()
        s[free] = self._generator(self.random_state).integers(2, size=free.sum())
        for T in temperatures:
            self._sweep(s, T, free)
            self.steps_.record(T=T, state=s[0], energy=energy(s[0], self.weights_, self.biases_))
        return s[:, : self.n_features_in_].astype(int)

    def _sweep(self, s: Array, temperature: float, free: Any = True) -> None:
        """Let each free unit in turn fire as a stochastic neuron, in every row of `s`."""
        free, random = np.broadcast_to(free, s.shape), self._generator(self.random_state)
        for i in np.flatnonzero(free.any(0)):
            p = firing_probability(s @ self.weights_[i] + self.biases_[i], temperature)
            s[:, i] = np.where(free[:, i], random.random(len(s)) < p, s[:, i])
