"""One layer of units that learns by gradient descent: ADALINE and the continuous perceptron."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from minigrad import ops
from minigrad.compiler.jit import Compiled
from minigrad.engine import Array, Tensor, Variable, mode
from minigrad.engine.derivatives import gradients

from .base import Approximator, generator
from .neurons import net_input
from .perceptron import SingleLayer


@dataclass(eq=False)
class DeltaRule(SingleLayer):
    """Gradient descent on E = ½ (d − y)², row by row or, with `batch`, on the mean of all rows."""

    learning_rate: float | str = "auto"
    max_epochs: int = 1000
    max_error: float = 0.0
    batch: bool | None = None
    shuffle: bool = False
    random_state: int | None = None

    def _descend(
        self, X: Array, D: Array, start: tuple[Array, Array], activation: Any, steepest: float
    ) -> None:
        """Train units y = activation(v) from the weights `start`. `steepest` is their top slope."""
        batch = self.learning_rate == "auto" if self.batch is None else self.batch
        if self.learning_rate == "auto":  # 1 / the greatest curvature of E
            x = np.column_stack([X, np.ones(len(X))])
            curvature = np.linalg.norm(x, 2) ** 2 / len(x) if batch else np.vecdot(x, x).max()
            rate = float(1 / (curvature * steepest**2))
        else:
            rate = float(self.learning_rate)
        w, b = map(Variable, start)

        def forward(x: Any, d: Any) -> tuple[Tensor, Tensor]:
            y = activation(x @ w.T + b)
            return y, 0.5 * ops.square(d - y).sum() / len(x)

        def step(x: Any, d: Any) -> tuple[Tensor, Tensor]:
            with mode.setting(grad=True):
                y, error = forward(x, d)
            dw, db = cast(list[Tensor], gradients(error, [w, b]))
            w.assign_sub(rate * dw)
            b.assign_sub(rate * db)
            return y, error

        compiled = Compiled(step, "auto", trusted=True)
        order = generator(self.random_state).permutation if self.shuffle else np.arange
        error, self.errors_ = forward(X, D)[1].item(), []
        for epoch in range(1, self.max_epochs + 1):
            batches = order(len(X)).reshape((1, -1) if batch else (-1, 1))
            with np.errstate(over="ignore", invalid="ignore"):
                while len(batches) and not self.steps_.full:
                    x, d, batches = X[batches[0]], D[batches[0]], batches[1:]
                    y, E = (value.numpy() for value in step(x, d))
                    row = {} if batch else {"x": x[0], "d": d[0], "y": y[0]}
                    self.steps_.record(epoch=epoch, **row, E=E, w=w.numpy(), b=b.numpy())
                if len(batches):  # the record is full, so the rest can run compiled
                    for done, _ in compiled.over([X, D], batches, self.max_epochs - epoch + 1):
                        self.steps_.left_out += done
                before, error = error, forward(X, D)[1].item()
            self._require(
                np.isfinite(error), "diverged. Lower learning_rate, or scale the features."
            )
            self.errors_.append(error)
            self.converged_ = error <= self.max_error or abs(before - error) <= 1e-10 * error
            if self.converged_:
                break
        self.coef_, self.intercept_, self.n_iter_ = np.array(w), np.array(b), epoch


@dataclass(eq=False)
class Adaline(DeltaRule, Approximator):
    """Widrow and Hoff's LMS rule: the delta rule on linear units, which finds least squares.

    Labels become targets of ±1. Quantities are fitted as they are.

    Args:
        learning_rate: The rate, or "auto" for the highest rate that is safe.
        max_epochs: The most passes over the rows.
        max_error: Training stops when the mean error, kept in `errors_`, is this low, or when it
            no longer changes.
        batch: Whether each step takes all the rows, or only one. None takes all with the "auto"
            rate, which then ends exactly at the minimum, and one with a given rate.
        shuffle: Whether each pass takes the rows in a random order, and not in the order given.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.
        task: "classification" or "regression". With None, text and categories are labels, and
            fractions or several columns are quantities. Give it if `y` has whole numbers.

    >>> net = models.Adaline().fit([[0], [1], [2]], [0.5, 2.5, 4.5])
    >>> net.coef_.round(3), net.intercept_.round(3)
    (array([[2.]]), array([0.5]))
    """

    task: str | None = None

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Learn from rows `(rows, features)` and their targets, `(rows,)` or `(rows, outputs)`.

        The weights start at `coef_init` and `intercept_init`, or else at zero.
        """
        X = self._start(X)
        if (D := self._quantities(y, len(X))) is None:
            D, _ = self._targets(y, len(X))
        start = self._weights(D.shape[1], coef_init, intercept_init)
        self._descend(X, D, start, lambda v: v, steepest=1)
        return self

    def _outputs(self, rows: Array) -> Array:
        return net_input(rows, self.coef_, self.intercept_)


@dataclass(eq=False)
class ContinuousPerceptron(DeltaRule):
    """The delta rule on sigmoid units.

    For binary targets y = 1 / (1 + exp(−slope · v)), and for bipolar ones twice that, less 1.

    Args:
        learning_rate: The rate, or "auto" for the highest rate that is safe.
        max_epochs: The most passes over the rows.
        max_error: Training stops when the mean error, kept in `errors_`, is this low, or when it
            no longer changes.
        batch: Whether each step takes all the rows, or only one. None takes all with the "auto"
            rate, which then ends exactly at the minimum, and one with a given rate.
        shuffle: Whether each pass takes the rows in a random order, and not in the order given.
        random_state: The seed for random choices. With None, `mg.random.seed` decides.
        slope: The factor on v, which makes the sigmoid steeper or flatter.
        targets: "bipolar" for d = ±1, or "binary" for d = 0 and 1. "auto" is binary when the
            labels are 0 and 1, and bipolar otherwise.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> models.ContinuousPerceptron().fit(X, ["no", "no", "no", "yes"]).predict(X).tolist()
    ['no', 'no', 'no', 'yes']
    """

    max_error: float = 0.005
    slope: float = 1.0
    targets: str = "auto"

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Learn from rows `(rows, features)` and their labels `(rows,)`.

        The weights start at `coef_init` and `intercept_init`, or else at zero.
        """
        X = self._start(X)
        self._require(self.slope > 0, f"needs a slope above 0, but got {self.slope}.")
        D, no = self._targets(y, len(X), self.targets)
        start = self._weights(D.shape[1], coef_init, intercept_init)
        self._descend(X, D, start, lambda v: self._respond(v)[1], (1 - no) * self.slope / 4)
        return self

    def _respond(self, v: Any) -> tuple[str, Any]:
        name = "bipolar sigmoid" if self._no else "sigmoid"
        return name, (1 - self._no) * ops.sigmoid(self.slope * v) + self._no
