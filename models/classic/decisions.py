"""Classifiers whose discriminant functions come straight from the statistics of each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.engine import Array, numbers
from minigrad.layers import competition

from .base import Classifier
from .perceptron import SingleLayer


@dataclass(eq=False)
class MinimumDistanceClassifier(SingleLayer):
    """The class of the nearest mean p. That is a linear machine, with g(x) = p·x − ½ p·p.

    It has no settings. `prototypes_` holds the means, `(classes, features)`, and `coef_` and
    `intercept_` follow from them.

    >>> models.MinimumDistanceClassifier().fit([[2, 5], [-1, -3]], ["a", "b"]).boundary("a", "b")
    (array([3., 8.]), -9.5)
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Take the mean of each class, from rows `(rows, features)` and their labels `(rows,)`."""
        X = self._start(X)
        codes = self._encode(y, len(X))
        self.prototypes_ = np.array([X[codes == k].mean(0) for k in range(len(self.classes_))])
        for label, w, b in zip(self.classes_, self.coef_, self.intercept_, strict=True):
            self.steps_.record(label=label, w=w, b=b)
        return self

    @property
    def coef_(self) -> Array:  # type: ignore[override]
        """The weights of each class's g(x), which are its prototype."""
        return np.asarray(self.prototypes_)

    @property
    def intercept_(self) -> Array:  # type: ignore[override]
        """The bias of each class's g(x), −½ p·p."""
        return np.asarray(-0.5 * np.vecdot(self.coef_, self.coef_))

    def predict(self, X: Any) -> Array:
        """The label of the nearest prototype: `(rows, features)` to `(rows,)`."""
        return self.classes_[competition.winners(self._rows(X), self.coef_)]


def bayes_rule(priors: Any, likelihoods: Any) -> Array:
    """P(class | x), from P(class) and the densities p(x | class) along the last axis.

    Args:
        priors: P(class), `(classes,)`.
        likelihoods: p(x | class), `(classes,)` for one x, or `(rows, classes)`.

    >>> models.bayes_rule([2 / 3, 1 / 3], [0.1, 0.2])
    array([0.5, 0.5])
    """
    priors, likelihoods = numbers(priors), numbers(likelihoods)
    fits = priors.shape == likelihoods.shape[-1:] and (priors >= 0).all()
    if not (fits and (likelihoods >= 0).all() and (joint := priors * likelihoods).any(-1).all()):
        raise ValueError(
            "bayes_rule needs a prior and a likelihood for each class, none negative, and a class "
            f"where both are above 0, but got {priors} and {likelihoods}."
        )
    return joint / joint.sum(-1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(eq=False)
class GaussianBayesClassifier(Classifier):
    """The Bayes rule with a normal density for each class: g(x) = ln p(x | class) + ln P(class).

    Args:
        priors: P(class), in the order of the sorted labels. None takes their shares of the rows.
        covariance: "full" for a matrix of each class's own, "shared" for one matrix (so that
            boundaries are planes), or "diagonal" (naive Bayes). `covariances_` is `(classes,
            features, features)`, but for "diagonal" it holds the variances, `(classes, features)`.
        smoothing: This share of each feature's variance is added to it, so that none is 0.

    >>> net = models.GaussianBayesClassifier().fit([[-3], [-1], [1], [3]], ["a", "a", "b", "b"])
    >>> net.predict_proba([[0]]).round(3)
    array([[0.5, 0.5]])
    """

    priors: Any = None
    covariance: str = "full"
    smoothing: float = 1e-9

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each class's density, from rows `(rows, features)` and their labels `(rows,)`."""
        X = self._start(X)
        codes = self._encode(y, len(X))
        shares = np.bincount(codes) / len(X)
        given = shares if self.priors is None else self.priors
        priors = self._initial("priors", given, shares.shape)
        valid = priors.min() >= 0 and np.isclose(priors.sum(), 1)
        self._require(valid, f"needs priors that are at least 0 and sum to 1, but got {priors}.")

        groups = [X[codes == k] for k in range(len(shares))]
        self.priors_, self.means_ = priors, np.array([group.mean(0) for group in groups])
        floor = self.smoothing * np.where(np.ptp(X, 0), X.var(0), 1)
        centred = [group - mean for group, mean in zip(groups, self.means_, strict=True)]
        if self.covariance == "diagonal":
            self.covariances_ = np.array([(c**2).mean(0) + floor for c in centred])
        elif self.covariance == "shared":
            shared = sum(c.T @ c for c in centred) / len(X) + np.diag(floor)
            self.covariances_ = np.broadcast_to(shared, (len(groups), *shared.shape))
        else:
            self.covariances_ = np.array([c.T @ c / len(c) + np.diag(floor) for c in centred])
        for k, label in enumerate(self.classes_):
            self.steps_.record(
                label=label, prior=priors[k], mean=self.means_[k], covariance=self.covariances_[k]
            )
        return self

    def log_likelihoods(self, X: Any) -> Array:
        """ln p(x | class), `(rows, classes)`."""
        rows, columns = self._rows(X), []
        for mean, covariance in zip(self.means_, self.covariances_, strict=True):
            # z is x − μ in standard deviations: |z|² = (x − μ)ᵀ Σ⁻¹ (x − μ).
            if covariance.ndim == 1:
                scales = np.sqrt(covariance)
                z = (rows - mean) / scales
            else:
                root = np.linalg.cholesky(covariance)
                scales, z = root.diagonal(), np.linalg.solve(root, (rows - mean).T).T
            columns.append(-0.5 * (z**2 + np.log(2 * np.pi)).sum(1) - np.log(scales).sum())
        return np.column_stack(columns)

    def threshold(self, first: Any, second: Any) -> float:
        """The likelihood ratio p(x | first) / p(x | second) above which `first` is preferred."""
        i, j = self._codes([first, second])
        return float(self.priors_[j] / self.priors_[i])

    def predict(self, X: Any) -> Array:
        """The likeliest label for each row: `(rows, features)` to `(rows,)`."""
        return np.asarray(self.classes_[self._discriminants(self._rows(X)).argmax(1)])

    def predict_proba(self, X: Any) -> Array:
        """P(class | x), `(rows, classes)`."""
        return np.asarray(ops.softmax(self._discriminants(self._rows(X))))

    @np.errstate(divide="ignore")  # a prior of 0 rules its class out
    def _discriminants(self, rows: Array) -> Array:
        return self.log_likelihoods(rows) + np.log(self.priors_)
