"""One layer of threshold units, trained by Hebb's rule or by the perceptron's."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad.common.circuits import OneLayer
from minigrad.engine import Array

from .base import Classifier, generator
from .checks import ConvergenceWarning
from .neurons import net_input

if TYPE_CHECKING:
    from minigrad.drawing.pages.recorder import Recorder


class SingleLayer(Classifier):
    """Units v = w·x + b: one for two classes, and otherwise one for each class.

    `coef_` is `(units, features)` and `intercept_` is `(units,)`.
    """

    coef_: Array
    intercept_: Array
    _first: tuple[Array, Array] | None = None  # the weights before training
    _no = -1  # the target that means no

    def boundary(self, first: Any, second: Any) -> tuple[Array, float]:
        """`(w, c)` of the plane w·x + c = 0 between two classes, positive on `first`'s side."""
        w, b = self.coef_, self.intercept_
        if len(w) == 1:
            w, b = np.vstack([0 * w, w]), np.hstack([0, b])
        i, j = self._codes([first, second])
        return w[i] - w[j], float(b[i] - b[j])

    def film(self, X: Any, y: Any, **start: Any) -> Recorder:
        """`fit` on two features, and return a film of the line between the classes as it moves.

        >>> models.Perceptron().film([[1, 1], [1, -1], [-1, 1]], [1, -1, -1]).save("and.html").name
        'and.html'
        """
        from minigrad.drawing.views.films import moving_line

        self._require(np.shape(X)[1:] == (2,), f"films rows of two features, not {np.shape(X)}.")
        self.fit(X, y, **start)
        self._require(self._role() == "classifier", "has no line to film in a regression.")
        title = f"{type(self).__name__}: the line moves as the weights change"
        rows, codes = self._rows(X), self._codes(np.ravel(y))
        return moving_line(self._circuit(None), rows, codes, title, self.steps_.left_out)

    def _discriminants(self, rows: Array) -> Array:
        v = net_input(rows, self.coef_, self.intercept_)
        return np.hstack([0 * v, v]) if len(self.coef_) == 1 else v

    def _targets(self, y: Any, count: int, style: str = "bipolar") -> tuple[Array, int]:
        """What each unit should say of each row, and the value that means no: −1 or 0."""
        codes = self._encode(y, count)
        labels = self.classes_.tolist()
        if labels in ([-1], [0], [1]):  # an exercise may show one side only
            self.classes_ = np.array([0 if labels == [0] else -1, 1])
            codes = self._codes(labels)[codes]
        self._require(len(self.classes_) > 1, f"needs two classes, but got one class: {labels}.")
        binary = style == "binary" or (style == "auto" and self.classes_.tolist() == [0, 1])
        units = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        no = self._no = 0 if binary else -1
        return np.where(codes[:, None] == units, 1.0, no), no

    def _weights(self, units: int, coef_init: Any, intercept_init: Any) -> tuple[Array, Array]:
        w = self._initial("coef_init", coef_init, (units, self.n_features_in_), self._columns)
        b = self._initial("intercept_init", intercept_init, (units,))
        self._first = w.copy(), b.copy()
        return w, b

    def _respond(self, v: Array) -> tuple[str, Array]:
        """The name of the units' activation, and their outputs for the sums `v`."""
        return "linear", v

    def _circuit(self, x: Any) -> OneLayer:
        w, b, response = self.coef_, self.intercept_, None
        if x is not None:
            (row,) = self._only_row(self._rows(x, single=True))
            v = net_input(row, w, b)
            response = row, v, self._respond(v)[1]
        classes = getattr(self, "classes_", ())
        return OneLayer(w, b, self._respond(b)[0], response, classes, self._first, self.steps_)


@dataclass(eq=False)
class Hebb(SingleLayer):
    """Hebb's rule, w += rate · d · x, in one pass with targets d = ±1.

    Args:
        learning_rate: The rate.

    >>> net = models.Hebb().fit([[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, -1])
    >>> net.coef_, net.intercept_
    (array([[2., 2.]]), array([-2.]))
    """

    learning_rate: float = 1.0

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Learn from rows `(rows, features)` and their labels `(rows,)`.

        The weights start at `coef_init` and `intercept_init`, or else at zero.
        """
        X = self._start(X)
        D, _ = self._targets(y, len(X))
        w, b = self._weights(D.shape[1], coef_init, intercept_init)
        for x, d in zip(X, D, strict=True):
            w += self.learning_rate * np.outer(d, x)
            b += self.learning_rate * d
            self.steps_.record(x=x, d=d, w=w, b=b)
        self.coef_, self.intercept_ = w, b
        return self


def corrected(w: Any, b: Any, x: Any, error: Any, rate: Any) -> tuple[Any, Any]:
    """The weights and biases after one row `x`, on which the units' errors d − y were `error`."""
    return w + rate * np.outer(error, x), b + rate * error


@dataclass(eq=False)
class Perceptron(SingleLayer):
    """Rosenblatt's rule, w += rate · (d − y) · x with y = sign(v), until a pass has no mistake.

    If mistakes are left after `max_epochs`, `fit` warns, and `converged_` is False.

    Args:
        learning_rate: The rate.
        max_epochs: The most passes over the rows.
        sign_zero: sign(0), which is 1 in some books and −1 in others.
        targets: "bipolar" for d = ±1, or "binary" for d = 0 and 1. "auto" is binary when the
            labels are 0 and 1, and bipolar otherwise.
        shuffle: Whether each pass takes the rows in a random order, and not in the order given.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.

    >>> X, d = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, -1]
    >>> models.Perceptron().fit(X, d).predict(X)
    array([ 1, -1, -1, -1])
    """

    learning_rate: float = 0.1
    max_epochs: int = 1000
    sign_zero: int = 1
    targets: str = "auto"
    shuffle: bool = False
    random_state: int | None = None

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Learn from rows `(rows, features)` and their labels `(rows,)`.

        The weights start at `coef_init` and `intercept_init`, or else at zero.
        """
        X = self._start(X)
        D, _ = self._targets(y, len(X), self.targets)
        w, b = self._weights(D.shape[1], coef_init, intercept_init)
        order = generator(self.random_state).permutation if self.shuffle else np.arange

        for epoch in range(1, self.max_epochs + 1):
            mistakes = 0
            for i in order(len(X)):
                x, d = X[i], D[i]
                v = net_input(x, w, b)
                _, output = self._respond(v)
                if np.count_nonzero(d - output):
                    w, b = corrected(w, b, x, d - output, self.learning_rate)
                    mistakes += 1
                self.steps_.record(epoch=epoch, x=x, d=d, v=v, y=output, w=w, b=b)
            if not mistakes:
                break

        self.coef_, self.intercept_ = w, b
        wrong = (self._fires(net_input(X, w, b)) != (D == 1)).any(1).sum()
        self.converged_, self.n_iter_ = not wrong, epoch
        if wrong:
            warnings.warn(
                f"Perceptron did not converge in {self.max_epochs} epochs: a unit is wrong on "
                f"{wrong} of {len(X)} rows. Either the classes are not linearly separable (as with "
                "XOR, which needs a hidden layer), or max_epochs is too low.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row: `(rows, features)` to `(rows,)`."""
        v = self.decision_function(X)
        return np.asarray(self.classes_[self._fires(v).astype(int) if v.ndim == 1 else v.argmax(1)])

    def _respond(self, v: Array) -> tuple[str, Array]:
        return "sign" if self._no else "step", np.where(self._fires(v), 1, self._no)

    def _fires(self, v: Array) -> Array:
        return v >= 0 if self.sign_zero == 1 else v > 0
