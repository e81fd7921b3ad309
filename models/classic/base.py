"""What the classical networks share: scikit-learn's conventions, without scikit-learn.

Each network is a dataclass of its settings. `fit` checks them, and sets the attributes that end
in an underscore.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Collection
from typing import Any, Self

import numpy as np

from minigrad import random
from minigrad.common.labels import as_array, as_labels, encode
from minigrad.engine import Array, numbers
from minigrad.steps import Steps


class ConvergenceWarning(UserWarning):
    """A network reached its limit of iterations before it settled."""


class NotFittedError(ValueError, AttributeError):
    """A network was used before `fit`."""


def generator(random_state: int | None) -> np.random.Generator:
    """Random numbers from this seed or, for None, from the stream that `mg.random.seed` sets."""
    return random.stream().numpy() if random_state is None else np.random.default_rng(random_state)


class Estimator:
    """Settings that can be read and changed by name, and checks on what a network is given."""

    steps_: Steps
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            self._require(name in known, f"has no setting {name!r}. It has {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _require(self, condition: Any, complaint: str) -> None:
        if not condition:
            raise ValueError(f"{type(self).__name__} {complaint}")

    def _positive(self, *names: str, whole: bool = False) -> None:
        kind, noun = (
            (int | np.integer, "whole number") if whole else (int | float | np.number, "number")
        )
        for name in names:
            value = getattr(self, name)
            fits = isinstance(value, kind) and 0 < value < np.inf
            self._require(fits, f"needs a {noun} above 0 for {name}, but got {value!r}.")

    def _one_of(self, name: str, choices: Collection[Any]) -> None:
        value, listed = getattr(self, name), ", ".join(map(repr, choices))
        self._require(value in choices, f"takes one of {listed} for {name}, but got {value!r}.")

    def _matrix(self, X: Any, width: int | None = None, missing: bool = False) -> Array:
        """`X` as float64 `(rows, features)`, finite but for NaN where `missing` allows it."""
        if getattr(X, "dtype", None) == np.dtype(object) or hasattr(X, "columns"):
            X = np.asarray(X).tolist()  # a table whose columns differ in type
        rows = numbers(X).astype(float)
        self._require(
            rows.ndim == 2 and rows.size,
            f"needs data of shape (rows, features), but got {rows.shape}. Reshape your data: "
            "[x] is one row, and X.reshape(len(X), -1) flattens each row.",
        )
        self._require(
            width in (None, rows.shape[1]), f"expects {width} features, but got {rows.shape[1]}."
        )
        bad = (np.isinf(rows) if missing else ~np.isfinite(rows)).any(1)
        self._require(not bad.any(), f"got NaN or infinity in row {bad.argmax()}. Fill or drop it.")
        return rows

    def _start(self, X: Any) -> Array:
        """The rows to fit, with a fresh record."""
        rows = self._matrix(X)
        self.n_features_in_, self.steps_ = rows.shape[1], Steps()
        return rows

    def _fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _rows(self, X: Any, missing: bool = False) -> Array:
        """The rows to give to a fitted network."""
        self._fitted()
        return self._matrix(X, self.n_features_in_, missing)

    def _initial(self, name: str, given: Any, shape: tuple[int, ...]) -> Array:
        """Starting weights: zeros for None, one number for all, or all of them."""
        value = numbers(0 if given is None else given).astype(float)
        fits = value.ndim == 0 or value.squeeze().shape == np.empty(shape).squeeze().shape
        self._require(fits, f"needs {name} of shape {shape}, but got {value.shape}.")
        self._require(np.isfinite(value).all(), f"got NaN or infinity in {name}.")
        return value.reshape(shape) if value.ndim else np.full(shape, value)

    def _bits(self, rows: Array, off: Collection[int] = (0, -1)) -> Array:
        """Which entries are 1, where all the others must be one of the `off` values."""
        others = np.unique(rows[(rows != 1) & ~np.isnan(rows)])
        self._require(
            len(others) <= 1 and set(others) <= set(off),
            f"takes patterns of {', or of '.join(f'{low} and 1' for low in off)}, but got the "
            f"values {others[:5].tolist()}. Threshold the data first, as in X > 0.5.",
        )
        return np.asarray(rows == 1)


class FixedWeights(Estimator):
    """A network that has nothing to learn, so that `fit` is needed only inside a pipeline."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._start(X)
        return self


class Classifier(Estimator):
    """A network with one discriminant function for each class. The largest names the class."""

    classes_: Array

    def _discriminants(self, rows: Array) -> Array:
        """`(rows, features)` to `(rows, classes)`."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Array:
        """The discriminants `(rows, classes)`. For two classes, the second's lead, `(rows,)`."""
        g = self._discriminants(self._rows(X))
        return g[:, 1] - g[:, 0] if g.shape[1] == 2 else g

    def predict(self, X: Any) -> Array:
        best = self._discriminants(self._rows(X)).argmax(1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows that get the right label."""
        predicted = self.predict(X)
        return float(np.mean(predicted == as_labels(y, len(predicted), type(self).__name__)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags

    def _encode(self, y: Any, count: int) -> Array:
        """Set `classes_`, and give each row's position in it."""
        self.classes_, codes = encode(as_labels(y, count, type(self).__name__))
        self._require(
            len(self.classes_) <= 20 or not is_real_valued(self.classes_),
            "needs class labels, but got continuous values. Adaline can fit those.",
        )
        return codes

    def _code(self, label: Any) -> int:
        classes = self.classes_.tolist()
        self._require(label in classes, f"has the classes {classes}, but not {label!r}.")
        return int(classes.index(label))


def best_of_each_class(scores: Array, codes: Array) -> Array:
    """`(rows, units)` to `(rows, classes)`, where unit i stands for the class `codes[i]`."""
    return np.column_stack([scores[:, codes == k].max(1) for k in range(codes.max() + 1)])


def is_real_valued(y: Array) -> bool:
    """Whether these are quantities, not labels: floats with fractions, of over two values."""
    return bool(y.dtype.kind == "f" and (y != np.round(y)).any() and len(np.unique(y)) > 2)


class Approximator(Classifier):
    """A classifier that can also fit quantities: fractional targets, or several to a row."""

    target_shape_: tuple[int, ...] | None  # of one row's target; None when it classifies

    def _quantities(self, y: Any, count: int) -> Array | None:
        """The targets `(rows, outputs)`, or None if `y` holds labels."""
        y, self.target_shape_ = as_array(y), None
        if math.prod(y.shape[1:]) == 1 and not is_real_valued(y):
            return None
        self._require(len(y) == count, f"got {count} rows, but {len(y)} targets.")
        self.target_shape_ = y.shape[1:]
        return self._matrix(y.reshape(count, -1))

    def _outputs(self, rows: Array) -> Array:
        return self._discriminants(rows)

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        if self.target_shape_ is None:
            return super().predict(rows)
        return self._outputs(rows).reshape(len(rows), *self.target_shape_)

    def score(self, X: Any, y: Any) -> float:
        """Accuracy for labels. For quantities R², the share of their variance that is explained."""
        predicted = self.predict(X)
        if self.target_shape_ is None:
            return super().score(X, y)
        y = numbers(y).reshape(predicted.shape)
        return float(1 - np.sum((y - predicted) ** 2) / np.sum((y - y.mean(0)) ** 2))
