"""Competitive units that learn prototypes: LVQ, counterpropagation and ART1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad.common.labels import as_labels
from minigrad.engine import Array
from minigrad.layers import competition

from .base import Approximator, Classifier, Estimator, best_of_each_class, generator, in_blocks


@dataclass(eq=False)
class LVQ(Classifier):
    """Learning vector quantisation: the winner moves towards a row of its class, or else away.

    Args:
        prototypes_per_class: How many prototypes each class starts with, spread over its rows.
        learning_rate: The first rate. It falls in equal steps from one epoch to the next.
        max_epochs: The number of passes over the rows.
        distance: "euclidean", "manhattan", "cosine" or "dot", as for the SOM.
        shuffle: Whether each pass takes the rows in a random order, and not in the order given.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.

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
        """Learn from rows `(rows, features)` and their labels `(rows,)`.

        An exercise may give the starting prototypes, `(prototypes, features)`, and their labels.
        """
        X, random = self._start(X), generator(self.random_state)
        order = random.permutation if self.shuffle else np.arange
        if prototypes_init is None:
            self._require(prototype_labels is None, "got prototype_labels but no prototypes_init.")
            codes = self._encode(y, len(X))
            groups = [X[codes == k] for k in range(len(self.classes_))]
            w = np.vstack([spread_over(rows, self.prototypes_per_class, random) for rows in groups])
            owners = np.arange(len(groups)).repeat(self.prototypes_per_class)
        else:
            w = self._rows(prototypes_init)
            owners = self._encode(prototype_labels, len(w))
            codes = self._codes(as_labels(y, len(X), "LVQ").tolist())
        self.prototypes_, self.prototype_labels_ = w, self.classes_[owners]

        for epoch in range(1, self.max_epochs + 1):
            rate = self.learning_rate * (1 - (epoch - 1) / self.max_epochs)
            for i in order(len(X)):
                j = competition.winner(X[i], w, self.distance)
                signed = rate if owners[j] == codes[i] else -rate
                w[j] = competition.kohonen(w[j], X[i], signed)
                label = self.classes_[codes[i]]
                self.steps_.record(epoch=epoch, x=X[i], label=label, winner=j, rate=signed, w=w[j])
        return self

    def _discriminants(self, rows: Array) -> Array:
        w, owners = self.prototypes_, self._codes(np.asarray(self.prototype_labels_).tolist())

        def nearness(x: Array) -> Array:
            return best_of_each_class(-competition.distances(x, w, self.distance), owners)

        return in_blocks(nearness, rows, len(w))


@dataclass(eq=False)
class Counterpropagation(Approximator):
    """A Kohonen layer that finds the nearest prototype w, and a Grossberg layer that recalls its u.

    The winner learns both by Kohonen's rule: w moves towards the row, and u towards its target.
    So it classifies, or is a look-up table for quantities.

    Args:
        units: The number of prototypes.
        learning_rate: The first rate for w. Both rates fall in equal steps from epoch to epoch.
        output_rate: The first rate for u.
        max_epochs: The number of passes over the rows.
        distance: "euclidean", "manhattan", "cosine" or "dot", as for the SOM.
        shuffle: Whether each pass takes the rows in a random order, and not in the order given.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.
        task: "classification" or "regression". With None, text and categories are labels, and
            fractions or several columns are quantities. Give it if `y` has whole numbers.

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
    task: str | None = None

    def fit(self, X: Any, y: Any, prototypes_init: Any = None, outputs_init: Any = None) -> Self:
        """Learn from rows `(rows, features)` and their targets, `(rows,)` or `(rows, outputs)`.

        An exercise may give the starting w, `(units, features)`, and u, `(units, outputs)`.
        """
        X, random = self._start(X), generator(self.random_state)
        order = random.permutation if self.shuffle else np.arange
        if (D := self._quantities(y, len(X))) is None:
            codes = self._encode(y, len(X))
            D = (codes[:, None] == np.arange(len(self.classes_))).astype(np.int8)
        w = spread_over(X, self.units, random) if prototypes_init is None else prototypes_init
        w = self._initial("prototypes_init", w, (self.units, X.shape[1]), self._columns)
        if outputs_init is None:  # each takes the target of the row nearest to it
            outputs_init = D[competition.winners(w, X, self.distance)]
        u = self._initial("outputs_init", outputs_init, (self.units, D.shape[1]), self._y_columns)
        self.prototypes_, self.outputs_ = w, u

        for epoch in range(self.max_epochs):
            decay = 1 - epoch / self.max_epochs
            for i in order(len(X)):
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

    Args:
        vigilance: From 0 to 1. The higher it is, the more alike the patterns of a cluster are.
        L: The constant in the rule for b, above 1.
        max_clusters: The most clusters. None sets no limit.
        max_epochs: The most passes over the patterns. It stops when a pass changes no template.

    >>> models.ART1(vigilance=0.6).fit_predict([[1, 1, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0]])
    array([0, 1, 0])
    """

    vigilance: float = 0.5
    L: float = 2.0
    max_clusters: int | None = None
    max_epochs: int = 100

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of 0/1 patterns, `(rows, features)`."""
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
        """Fit, and give the cluster of each pattern, `(rows,)`."""
        return self.fit(X).labels_

    def _role(self) -> str:
        return "clusterer"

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
