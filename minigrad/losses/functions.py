"""The equations of the losses for regression and for margins.

Each takes targets y and predictions p of one shape `(..., outputs)`, and reduces the last axis.
That leaves a value for each row or time step.
"""

from __future__ import annotations

import math

from minigrad import config, ops
from minigrad.common.masks import mask_of
from minigrad.engine import Operand, Tensor

from .declarations import declares
from .targets import pair
from .weights import refuse

# fmt: off
__all__ = [
    "categorical_hinge", "cosine_similarity", "hinge", "huber", "log_cosh", "mae", "mape",
    "mean_absolute_error", "mean_absolute_percentage_error", "mean_squared_error",
    "mean_squared_logarithmic_error", "mse", "msle", "poisson", "squared_hinge",
]
# fmt: on

# Regression


@declares(targets="values")
def mean_squared_error(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of (p - y)².

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.mean_squared_error([[0.0, 0.0]], [[1.0, 3.0]]).numpy()
    array([5.])
    """
    y, p = pair(y_true, y_pred)
    return ops.square(p - y).mean(-1)


@declares(targets="values")
def mean_absolute_error(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of |p - y|.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.mean_absolute_error([[0.0, 0.0]], [[1.0, -3.0]]).numpy()
    array([2.])
    """
    y, p = pair(y_true, y_pred)
    return abs(p - y).mean(-1)


@declares(targets="values")
def mean_absolute_percentage_error(y_true: Operand, y_pred: Operand) -> Tensor:
    """100 times the mean of |p - y| / |y|.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.mean_absolute_percentage_error([[4.0]], [[5.0]]).numpy()
    array([25.])
    """
    y, p = pair(y_true, y_pred)
    return 100 * (abs(p - y) / ops.maximum(abs(y), config.epsilon())).mean(-1)


@declares(targets="values")
def mean_squared_logarithmic_error(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of (log(1 + p) - log(1 + y))². A negative prediction counts as 0.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.mean_squared_logarithmic_error([[1.0]], [[3.0]]).numpy().round(3)
    array([0.48])
    """
    y, p = pair(y_true, y_pred)
    message = "mean_squared_logarithmic_error takes targets from 0 up, but got {}."
    refuse(y < 0, y, message, mask_of(y_pred))
    return mean_squared_error(*(ops.log1p(ops.maximum(x, config.epsilon())) for x in (y, p)))


@declares(targets="values")
def huber(y_true: Operand, y_pred: Operand, delta: float = 1.0) -> Tensor:
    """The mean of half the squared error up to `delta`, and of a straight line beyond it.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.huber([[0.0]], [[3.0]], delta=1.0).numpy()
    array([2.5])
    """
    y, p = pair(y_true, y_pred)
    error, delta = abs(p - y), float(delta)
    return ops.where(error <= delta, 0.5 * ops.square(error), delta * (error - delta / 2)).mean(-1)


@declares(targets="values")
def log_cosh(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of log(cosh(p - y)): about half the squared error if small, and |p - y| if large.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.log_cosh([[0.0]], [[1.0]]).numpy().round(3)
    array([0.434])
    """
    y, p = pair(y_true, y_pred)
    error = p - y
    return (error + ops.softplus(-2 * error) - math.log(2)).mean(-1)  # cosh itself would overflow


@declares(targets="values")
def poisson(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of p - y·log(p), for counts y and predicted rates p above 0.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.poisson([[2.0]], [[1.0]]).numpy().round(3)
    array([1.])
    """
    y, p = pair(y_true, y_pred)
    return (p - y * ops.log(p + config.epsilon())).mean(-1)


@declares(targets="values")
def cosine_similarity(y_true: Operand, y_pred: Operand, axis: int = -1) -> Tensor:
    """Minus the cosine of the angle between y and p along `axis`, so that lower is better.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.cosine_similarity([[1.0, 0.0]], [[3.0, 4.0]]).numpy().round(3)
    array([-0.6])
    """
    y, p = (
        x / ops.maximum(x.norm(axis=axis, keepdims=True), config.epsilon())
        for x in pair(y_true, y_pred)
    )
    return -(y * p).sum(axis)


# Margins


def _shortfall(y_true: Operand, y_pred: Operand) -> Tensor:
    """How far each prediction falls short of a margin of 1 on its label's side."""
    y, p = pair(y_true, y_pred)
    signs = ops.where(y == 0, -1, y)
    message = "A hinge loss takes labels of -1 and 1, or of 0 and 1, but got {}."
    refuse(abs(signs) != 1, y, message, mask_of(y_pred))
    return ops.maximum(1 - signs * p, 0)


@declares(targets="signs")
def hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of max(1 - y·p, 0), for labels of -1 and 1. A label of 0 counts as -1.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.hinge([[1, -1]], [[2.0, 0.5]]).numpy()
    array([0.75])
    """
    return _shortfall(y_true, y_pred).mean(-1)


@declares(targets="signs")
def squared_hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    """The mean of max(1 - y·p, 0)², for labels of -1 and 1. A label of 0 counts as -1.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.squared_hinge([[1, -1]], [[2.0, 0.5]]).numpy()
    array([1.125])
    """
    return ops.square(_shortfall(y_true, y_pred)).mean(-1)


@declares(targets="one_hot")
def categorical_hinge(y_true: Operand, y_pred: Operand) -> Tensor:
    """max(1 + the best wrong score - the right score, 0), for one-hot targets.

    Targets y and predictions p are `(..., outputs)`, and the result is `(...)`.

    >>> mg.losses.categorical_hinge([[0, 1]], [[0.5, 1.0]]).numpy()
    array([0.5])
    """
    y, p = pair(y_true, y_pred)
    return ops.maximum(1 + ((1 - y) * p).max(-1) - (y * p).sum(-1), 0)


mse, mae = mean_squared_error, mean_absolute_error
mape, msle = mean_absolute_percentage_error, mean_squared_logarithmic_error
