"""What the classical networks share: scikit-learn's conventions, without scikit-learn.

Each network is a dataclass of its settings. They are checked whenever it is given data, and those
that concern learning take effect at the next `fit`. What `fit` learns is kept in attributes that
end in an underscore.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Collection
from typing import Any, NoReturn, Self

import numpy as np

from minigrad import random
from minigrad.common.circuits import Circuit
from minigrad.common.configurable import argument_names
from minigrad.common.labels import as_array, as_labels, encode
from minigrad.common.rows import blocks, read_rows
from minigrad.common.tables import column_names
from minigrad.engine import Array
from minigrad.steps import Steps

from .checks import SETTINGS, NotFittedError


def generator(random_state: int | None) -> np.random.Generator:
    """Random numbers from this seed or, for None, from the stream that `mg.random.seed` sets."""
    return random.stream().numpy() if random_state is None else np.random.default_rng(random_state)


class Estimator:
    """Settings that can be read and changed by name, and checks on what a network is given."""

    steps_: Steps
    n_features_in_: int
    _columns: list[str] | None = None  # their names, if `fit` was given a data frame
    _stream: tuple[int | None, np.random.Generator] | None = None  # a seed and its generator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name. No network holds another, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in argument_names(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change settings by name, and return the network."""
        known = self.get_params()
        for name, value in params.items():
            self._require(name in known, f"has no setting {name!r}. It has {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this method, so it is loaded already

        role = self._role()
        return utils.Tags(
            estimator_type=role,
            target_tags=utils.TargetTags(required=role in ("classifier", "regressor")),
            classifier_tags=utils.ClassifierTags() if role == "classifier" else None,
            regressor_tags=utils.RegressorTags() if role == "regressor" else None,
        )

    def _role(self) -> str | None:
        """What scikit-learn calls this kind of network."""
        return None

    def _circuit(self, x: Any) -> Circuit:
        """What `mg.draw` shows: the units and weights, and what they do with `x` if it is given."""
        raise TypeError(
            f"draw has no picture of a {type(self).__name__}. Print its steps_, or for two "
            "features use mg.plots.decision_boundary. Of the classical networks it draws single "
            "layers such as the Perceptron and Adaline, McCulloch-Pitts nets, Maxnet and Hopfield."
        )

    def _only_row(self, rows: Array) -> Array:
        self._require(len(rows) == 1, f"is drawn for one row, but got {len(rows)}. Pick one: X[0].")
        return rows[:1]

    def __getattr__(self, name: str) -> NoReturn:
        """Python calls this for an attribute that is missing, such as a result before `fit`."""
        kind = type(self).__name__
        if name.endswith("_") and not name.startswith("_"):
            raise NotFittedError(f"This {kind} is not fitted yet, or its fit makes no {name}.")
        raise AttributeError(f"{kind} has no attribute {name!r}.")

    def _require(self, condition: Any, complaint: str) -> None:
        if not condition:
            raise ValueError(f"{type(self).__name__} {complaint}")

    def _check_settings(self) -> None:
        for name, value in self.get_params().items():
            if name in SETTINGS and value != getattr(type(self), name, None):
                SETTINGS[name](self, name, value)

    def _matrix(
        self,
        X: Any,
        width: int | None = None,
        columns: list[str] | None = None,
        missing: bool = False,
        single: bool = False,
    ) -> Array:
        """`X` as float64 `(rows, width)`, with a frame's columns in the order of `columns`.

        `missing` allows NaN, and `single` allows one row without its first axis.
        """
        self._check_settings()
        rows = read_rows(X, columns, type(self).__name__).astype(float)
        rows = rows[None] if single and rows.ndim == 1 else rows
        self._require(
            rows.ndim == 2 and rows.size,
            f"needs data of shape (rows, features), but got {rows.shape}. Reshape your data: "
            "[x] is one row, and X.reshape(len(X), -1) flattens each row.",
        )
        self._require(
            width in (None, rows.shape[1]), f"expects {width} features, but got {rows.shape[1]}."
        )
        if (bad := np.isinf(rows) if missing else ~np.isfinite(rows)).any():
            i, j = divmod(int(bad.argmax()), rows.shape[1])
            column = (columns or column_names(X) or range(j + 1))[j]
            raise ValueError(
                f"{type(self).__name__} got NaN or infinity in row {i}, column {column!r}. A "
                "masked value or pd.NA is missing, and counts as NaN. Fill it in, or drop the row."
            )
        return rows

    def _start(self, X: Any) -> Array:
        """The rows to fit. All that was learned is dropped, so a fit that fails leaves no mix."""
        rows = self._matrix(X)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.n_features_in_, self.steps_ = rows.shape[1], Steps()
        self._columns, self._stream = column_names(X), None
        return rows

    def _rows(self, X: Any, missing: bool = False, single: bool = False) -> Array:
        """The rows to give to a fitted network."""
        return self._matrix(X, self.n_features_in_, self._columns, missing, single)

    def _generator(self, seed: int | None) -> np.random.Generator:
        """Random numbers that go on from call to call, until `fit` or a new seed restarts them."""
        if self._stream is None or self._stream[0] != seed:
            self._stream = seed, generator(seed)
        return self._stream[1]

    def _initial(
        self, name: str, given: Any, shape: tuple[int, ...], columns: list[str] | None = None
    ) -> Array:
        """Starting weights: zeros for None, one number for all, or all of them."""
        value = read_rows(0 if given is None else given, columns, name).astype(float)
        fits = value.ndim == 0 or value.squeeze().shape == np.empty(shape).squeeze().shape
        self._require(fits, f"needs {name} of shape {shape}, but got {value.shape}.")
        self._require(np.isfinite(value).all(), f"got NaN, infinity or a masked value in {name}.")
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
        """Note the columns of `X`, `(rows, features)`. There is nothing else to learn."""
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
        """The label of each row: `(rows, features)` to `(rows,)`."""
        rows, width = self._rows(X), len(self.classes_)
        return self.classes_[in_blocks(lambda x: self._discriminants(x).argmax(1), rows, width)]

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows that get the right label."""
        predicted = self.predict(X)
        return float(np.mean(predicted == as_labels(y, len(predicted), type(self).__name__)))

    def _role(self) -> str:
        return "classifier"

    def _encode(self, y: Any, count: int) -> Array:
        """Set `classes_`, and give each row's position in it."""
        classes, codes = encode(as_labels(y, count, type(self).__name__))
        self._require(
            len(classes) <= 20 or not _has_fractions(classes),
            "needs class labels, but got continuous values. Adaline can fit those.",
        )
        self.classes_ = classes
        return codes

    def _codes(self, labels: Any) -> Array:
        """The position of each label in `classes_`."""
        position = {label: i for i, label in enumerate(self.classes_.tolist())}
        unknown = [label for label in labels if label not in position]
        self._require(not unknown, f"has the classes {list(position)}, but not {unknown[:1]}.")
        return np.array([position[label] for label in labels])


def in_blocks(function: Callable[[Array], Array], rows: Array, width: int) -> Array:
    """`function(rows)` in bounded memory, if it needs `width` numbers for each row."""
    return np.concatenate([function(rows[block]) for block in blocks(len(rows), width)])


def best_of_each_class(scores: Array, codes: Array) -> Array:
    """`(rows, units)` to `(rows, classes)`, where unit i stands for the class `codes[i]`."""
    order = codes.argsort()
    _, starts = np.unique(codes[order], return_index=True)
    return np.maximum.reduceat(scores[:, order], starts, axis=1)


def _has_fractions(y: Array) -> bool:
    return bool(y.dtype.kind == "f" and (y != np.round(y)).any())


class Approximator(Classifier):
    """A network that can either classify or fit quantities, as its `task` says."""

    task: str | None
    target_shape_: tuple[int, ...] | None  # of one row's target; None when it classifies
    _y_columns: list[str] | None = None

    def _quantities(self, y: Any, count: int) -> Array | None:
        """The targets `(rows, outputs)`, or None if `y` holds labels."""
        self.target_shape_, self._y_columns = None, column_names(y)
        if (self.task or self._plain_task(y, count)) == "classification":
            return None
        self.target_shape_ = np.shape(y)[1:]
        return self._targets_as_rows(y, count)

    def _plain_task(self, y: Any, count: int) -> str:
        """The task that the targets suggest. Whole numbers could be meant either way."""
        if math.prod(as_array(y).shape[1:]) > 1:
            return "regression"
        labels = as_labels(y, count, type(self).__name__)
        values = encode(labels)[0].tolist()
        if hasattr(y, "cat") or not all(isinstance(value, (int, float)) for value in values):
            return "classification"
        if _has_fractions(np.array(values)):
            return "regression"
        if len(values) > 2:  # a line through two values makes the same decisions either way
            doubt = f"cannot tell whether the targets {values[:5]} are classes or quantities"
            remedy = "Make it with task='classification' or task='regression'."
            # Classes have more than a row or two each.
            self._require(2 * len(values) < count, f"{doubt}. {remedy}")
            name = type(self).__name__
            warnings.warn(f"{name} {doubt}, and takes them for classes. {remedy}", stacklevel=4)
        return "classification"

    def _targets_as_rows(self, y: Any, count: int) -> Array:
        values = read_rows(y, self._y_columns if np.ndim(y) > 1 else None, type(self).__name__)
        self._require(values.shape[:1] == (count,), f"got {count} rows, but y is {values.shape}.")
        return self._matrix(values.reshape(count, -1), math.prod(self.target_shape_ or ()))

    def _outputs(self, rows: Array) -> Array:
        return self._discriminants(rows)

    def _role(self) -> str:
        fitted = getattr(self, "target_shape_", None) is not None
        regresses = self.task == "regression" or (self.task is None and fitted)
        return "regressor" if regresses else "classifier"

    def predict(self, X: Any) -> Array:
        """For each row, its label, or its quantities in the shape that `fit` was given."""
        if self.target_shape_ is None:
            return super().predict(X)
        return self._outputs(self._rows(X)).reshape(-1, *self.target_shape_)

    def score(self, X: Any, y: Any) -> float:
        """Accuracy for labels. For quantities R², the share of their variance that is explained."""
        if self.target_shape_ is None:
            return super().score(X, y)
        predicted = self._outputs(self._rows(X))
        y = self._targets_as_rows(y, len(predicted))
        return float(1 - np.sum((y - predicted) ** 2) / np.sum((y - y.mean(0)) ** 2))
