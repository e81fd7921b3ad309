"""Competitive units that learn prototypes: LVQ, counterpropagation and ART1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad.common.labels import as_labels
from minigrad.engine import Array
from minigrad.layers import competition

from .base import Approximator, Classifier, Estimator, best_of_each_class, generator


@dataclass(eq=False)
class LVQ(Classifier):
    """Learning vector quantisation: the winner moves towards a row of its class, or else away.

    Each class starts with prototypes spread over its rows, unless `fit` is given `prototypes_init`
    and their `prototype_labels`. The rate falls in equal steps from one epoch to the next.

    >>> models.LVQ().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"]).predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    prototypes_per_class: int = 1
    learning_rate: float = 0.1
    max_epochs: int = 20
    distance: str = "euclidean"
    shuffle: bool = False
    random_state: int | None = None

    def fit(
        self, X: Any, y: Any, prototypes_init: Any = None, prototype_labels: Any = None
    ) -> Self:
        self._positive("learning_rate")
        self._positive("prototypes_per_class", "max_epochs", whole=True)
        X, random = self._start(X), generator(self.random_state)
        if prototypes_init is None:
            self._require(prototype_labels is None, "got prototype_labels but no prototypes_init.")
            codes = self._encode(y, len(X))
            groups = [X[codes == k] for k in range(len(self.classes_))]
            w = np.vstack([spread_over(rows, self.prototypes_per_class, random) for rows in groups])
            self.codes_ = np.arange(len(groups)).repeat(self.prototypes_per_class)
        else:
            w = self._matrix(prototypes_init, X.shape[1])
            self.codes_ = self._encode(prototype_labels, len(w))
            codes = np.array([self._code(label) for label in as_labels(y, len(X), "LVQ")])
        self.prototypes_, self.prototype_labels_ = w, self.classes_[self.codes_]

        for epoch in range(self.max_epochs):
            rate = self.learning_rate * (1 - epoch / self.max_epochs)
            for i in random.permutation(len(X)) if self.shuffle else range(len(X)):
                j = competition.winner(X[i], w, self.distance)
                signed = rate if self.codes_[j] == codes[i] else -rate
                w[j] = competition.kohonen(w[j], X[i], signed)
                label = self.classes_[codes[i]]
                self.steps_.record(
                    epoch=epoch + 1, x=X[i], label=label, winner=j, rate=signed, w=w[j]
                )
        return self

    def _discriminants(self, rows: Array) -> Array:
        return best_of_each_class(
            -competition.distances(rows, self.prototypes_, self.distance), self.codes_
        )


@dataclass(eq=False)
class Counterpropagation(Approximator):
    """A Kohonen layer that finds the nearest prototype w, and a Grossberg layer that recalls its u.

    The winner learns both by Kohonen's rule: w moves towards the row, and u towards its target.
    It classifies labels, and is a look-up table for fractional targets or target vectors. Both
    rates fall in equal steps from one epoch to the next.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> models.Counterpropagation(units=4).fit(X, [0, 1, 1, 0]).predict(X)
    array([0, 1, 1, 0])
    """

    units: int = 16
    learning_rate: float = 0.3
    output_rate: float = 0.1
    max_epochs: int = 20
    distance: str = "euclidean"
    shuffle: bool = False
    random_state: int | None = None

    def fit(self, X: Any, y: Any, prototypes_init: Any = None, outputs_init: Any = None) -> Self:
        self._positive("learning_rate", "output_rate")
        self._positive("units", "max_epochs", whole=True)
        X, random = self._start(X), generator(self.random_state)
        if (D := self._quantities(y, len(X))) is None:
            codes = self._encode(y, len(X))
            D = np.eye(len(self.classes_))[codes]
        if prototypes_init is None:
            prototypes_init = spread_over(X, self.units, random)
        w = self._initial("prototypes_init", prototypes_init, (self.units, X.shape[1]))
        if outputs_init is None:
            outputs_init = D[
                competition.winners(w, X, self.distance)
            ]  # the target of the nearest row
        u = self._initial("outputs_init", outputs_init, (self.units, D.shape[1]))
        self.prototypes_, self.outputs_ = w, u

        for epoch in range(self.max_epochs):
            decay = 1 - epoch / self.max_epochs
            for i in random.permutation(len(X)) if self.shuffle else range(len(X)):
                j = competition.winner(X[i], w, self.distance)
                w[j] = competition.kohonen(w[j], X[i], self.learning_rate * decay)
                u[j] = competition.kohonen(u[j], D[i], self.output_rate * decay)
                self.steps_.record(epoch=epoch + 1, x=X[i], d=D[i], winner=j, w=w[j], u=u[j])
        return self

    def _discriminants(self, rows: Array) -> Array:
        return self.outputs_[competition.winners(rows, self.prototypes_, self.distance)]


def spread_over(rows: Array, count: int, random: np.random.Generator) -> Array:
    """Starting prototypes: the mean if one is wanted, or rows that tend to lie far apart."""
    if count == 1:
        return np.asarray(rows.mean(0, keepdims=True))
    chosen, gaps = [], np.full(len(rows), np.inf)
    for _ in range(count):
        odds = gaps / gaps.sum() if 0 < gaps.sum() < np.inf else None
        chosen.append(random.choice(rows, p=odds))
        gaps = np.minimum(gaps, ((rows - chosen[-1]) ** 2).sum(1))
    return np.array(chosen)


@dataclass(eq=False)
class ART1(Estimator):
    """Adaptive resonance: clusters of 0/1 patterns, with a new one for a pattern that fits none.

    Clusters are tried in order of b·x. One resonates if its template t covers the share `vigilance`
    of the pattern, and then learns: t ← t ∧ x, and b ← L t / (L − 1 + |t|). A pattern that is
    blank, or finds no place among `max_clusters`, has the label −1.

    >>> models.ART1(vigilance=0.6).fit_predict([[1, 1, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0]])
    array([0, 1, 0])
    """

    vigilance: float = 0.5
    L: float = 2.0
    max_clusters: int | None = None
    max_epochs: int = 100

    def fit(self, X: Any, y: Any = None) -> Self:
        self._require(0 <= self.vigilance <= 1, f"needs 0 <= vigilance <= 1, not {self.vigilance}.")
        self._require(self.L > 1, f"needs L > 1, but got {self.L}.")
        self._positive(
            "max_epochs", *["max_clusters"] * (self.max_clusters is not None), whole=True
        )
        X = self._bits(self._start(X), off=[0]).astype(float)
        self.templates_, self.labels_ = np.zeros((0, X.shape[1])), np.full(len(X), -1)
        for epoch in range(1, self.max_epochs + 1):
            before = self.templates_.copy()
            for i, x in enumerate(X):
                j, reset = self._search(x)
                if j < 0 and x.any() and len(self.templates_) != self.max_clusters:
                    j, self.templates_ = len(self.templates_), np.vstack([self.templates_, x])
                learned = {}
                if j >= 0:
                    self.templates_[j] *= x
                    learned = {"t": self.templates_[j], "b": self._bottom_up(self.templates_[j])}
                self.labels_[i] = j
                self.steps_.record(epoch=epoch, x=x, reset=reset, cluster=j, **learned)
            self.converged_, self.n_iter_ = np.array_equal(before, self.templates_), epoch
            if self.converged_:
                break
        return self

    def predict(self, X: Any) -> Array:
        """The cluster that resonates with each pattern, or −1. Nothing is learned."""
        return np.array([self._search(x)[0] for x in self._bits(self._rows(X), off=[0]) * 1.0])

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).labels_

    def _bottom_up(self, t: Array) -> Array:
        return np.asarray(self.L * t / (self.L - 1 + t.sum(-1, keepdims=True)))

    def _search(self, x: Array) -> tuple[int, list[int]]:
        """The cluster that resonates, or −1, and those that won before it but were reset."""
        if not x.any() or not len(self.templates_):
            return -1, []
        shared = self.templates_ @ x
        resonates = (shared / x.sum() >= self.vigilance) & (shared > 0)
        scores = competition.distances(x[None], self._bottom_up(self.templates_), "dot")[0]
        order = scores.round(12).argsort(kind="stable").tolist()  # rounded, so that ties are ties
        tried = next((k for k, j in enumerate(order) if resonates[j]), None)
        return -1 if tried is None else order[tried], order[:tried]
