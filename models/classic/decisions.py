"""Classifiers whose discriminant functions come straight from the statistics of each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.engine import Array
from minigrad.layers import competition

from .base import Classifier
from .perceptron import SingleLayer


@dataclass(eq=False)
class MinimumDistanceClassifier(SingleLayer):
    """The class of the nearest mean p. That is a linear machine, with g(x) = p·x − ½ p·p.

    >>> models.MinimumDistanceClassifier().fit([[2, 5], [-1, -3]], ["a", "b"]).boundary("a", "b")
    (array([3., 8.]), -9.5)
    """

    def fit(self, X: Any, y: Any) -> Self:
        X = self._start(X)
        codes = self._encode(y, len(X))
        self.prototypes_ = np.array([X[codes == k].mean(0) for k in range(len(self.classes_))])
        self.coef_ = self.prototypes_.copy()
        self.intercept_ = -0.5 * np.vecdot(self.prototypes_, self.prototypes_)
        for label, w, b in zip(self.classes_, self.coef_, self.intercept_, strict=True):
            self.steps_.record(label=label, w=w, b=b)
        return self

    def predict(self, X: Any) -> Array:
        nearest = competition.winners(self._rows(X), self.prototypes_)
        return self.classes_[nearest]


def bayes_rule(priors: Any, likelihoods: Any) -> Array:
    """P(class | x), from P(class) and the densities p(x | class) along the last axis.

    >>> models.bayes_rule([2 / 3, 1 / 3], [0.1, 0.2])
    array([0.5, 0.5])
    """
    joint = np.multiply(priors, likelihoods)
    if (
        np.shape(priors) != np.shape(likelihoods)[-1:]
        or (joint < 0).any()
        or not joint.any(-1).all()
    ):
        raise ValueError(
            "bayes_rule needs a prior and a likelihood for each class, none negative, and a class "
            f"where both are above 0, but got {priors} and {likelihoods}."
        )
    return joint / joint.sum(-1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(eq=False)
class GaussianBayesClassifier(Classifier):
    """The Bayes rule with a normal density for each class: g(x) = ln p(x | class) + ln P(class).

    `priors` are in the order of the sorted labels, and default to the classes' shares of the rows.
    `covariance` is "full", "diagonal" (naive Bayes) or "shared" (so that boundaries are planes).
    Each feature's variance, times `smoothing`, is added to keep the covariances invertible.

    >>> net = models.GaussianBayesClassifier().fit([[-3], [-1], [1], [3]], ["a", "a", "b", "b"])
    >>> net.predict_proba([[0]]).round(3)
    array([[0.5, 0.5]])
    """

    priors: Any = None
    covariance: str = "full"
    smoothing: float = 1e-9

    def fit(self, X: Any, y: Any) -> Self:
        self._one_of("covariance", ("full", "diagonal", "shared"))
        self._positive("smoothing")
        X = self._start(X)
        codes = self._encode(y, len(X))
        shares = np.bincount(codes) / len(X)
        priors = (
            shares if self.priors is None else self._initial("priors", self.priors, shares.shape)
        )
        valid = priors.min() >= 0 and np.isclose(priors.sum(), 1)
        self._require(valid, f"needs priors that are at least 0 and sum to 1, but got {priors}.")

        groups = [X[codes == k] for k in range(len(shares))]
        self.priors_, self.means_ = priors, np.array([group.mean(0) for group in groups])
        spread = np.array([np.atleast_2d(np.cov(group.T, bias=True)) for group in groups])
        if self.covariance == "diagonal":
            spread *= np.eye(X.shape[1])
        if self.covariance == "shared":
            spread[:] = np.average(spread, axis=0, weights=shares)
        self.covariances_ = spread + self.smoothing * np.diag(np.where(np.ptp(X, 0), X.var(0), 1))
        for k, label in enumerate(self.classes_):
            self.steps_.record(
                label=label, prior=priors[k], mean=self.means_[k], covariance=self.covariances_[k]
            )
        return self

    def log_likelihoods(self, X: Any) -> Array:
        """ln p(x | class), `(rows, classes)`."""
        rows, columns = self._rows(X), []
        for mean, covariance in zip(self.means_, self.covariances_, strict=True):
            root = np.linalg.cholesky(covariance)
            z = np.linalg.solve(root, (rows - mean).T)  # |z|² = (x − μ)ᵀ Σ⁻¹ (x − μ)
            columns.append(-0.5 * (z**2 + np.log(2 * np.pi)).sum(0) - np.log(root.diagonal()).sum())
        return np.column_stack(columns)

    def threshold(self, first: Any, second: Any) -> float:
        """The likelihood ratio p(x | first) / p(x | second) above which `first` is preferred."""
        self._fitted()
        return float(self.priors_[self._code(second)] / self.priors_[self._code(first)])

    def predict_proba(self, X: Any) -> Array:
        """P(class | x), `(rows, classes)`."""
        return np.asarray(ops.softmax(self._discriminants(self._rows(X))))

    @np.errstate(divide="ignore")  # a prior of 0 rules its class out
    def _discriminants(self, rows: Array) -> Array:
        return self.log_likelihoods(rows) + np.log(self.priors_)
