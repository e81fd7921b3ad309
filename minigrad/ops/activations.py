"""The nonlinearities of neural networks, each one node in a picture."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..tensor import Array, Axis, Op, Operand, Tensor
from .elementwise import (
    abs,
    elementwise,
    exp,
    expm1,
    isfinite,
    log,
    log1p,
    maximum,
    minimum,
    operand,
    sign,
    tanh,
    where,
)
from .reductions import Reduction, axes_of, max, sum
from .shapes import squeeze

# fmt: off
__all__ = [
    "elu", "erf", "gelu", "leaky_relu", "log_sigmoid", "log_softmax", "logsumexp", "relu",
    "sigmoid", "silu", "softmax", "softplus",
]
# fmt: on


@np.errstate(over="ignore")  # exp overflows to infinity, and 1 / infinity is the right 0
def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-1.0 * x))


_sigmoid_op = elementwise("sigmoid", _sigmoid, lambda g, y, x: g * (y * (1 - y)))


def _from_logits(op: Op, logits: Tensor, **params: Any) -> Tensor:
    """Probabilities that remember their logits, where a cross-entropy cannot saturate."""
    probabilities = op(logits, **params)
    if isinstance(probabilities, Tensor):
        probabilities.notes = {"logits": (op.name, logits)}
    return probabilities


def sigmoid(x: Operand) -> Tensor:
    """1 / (1 + exp(−x))."""
    return _from_logits(_sigmoid_op, operand(x))


relu = elementwise(
    "relu", lambda x: maximum(x, 0), lambda g, y, x: where(y > 0, g, 0), composite=True
)
softplus = elementwise(
    "softplus",
    lambda x: maximum(x, 0) + log1p(exp(-abs(x))),
    lambda g, y, x: g * sigmoid(x),
    composite=True,
)


def log_sigmoid(x: Operand) -> Tensor:
    return -softplus(-operand(x))


def leaky_relu(x: Operand, negative_slope: float = 0.2) -> Tensor:
    x = operand(x)
    return where(x >= 0, x, negative_slope * x)


def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    x = operand(x)
    return where(x > 0, x, alpha * expm1(where(x > 0, 0, x)))


def silu(x: Operand) -> Tensor:
    return operand(x) * sigmoid(x)


def gelu(inputs: Operand, approximate: bool = False) -> Tensor:
    """x · Φ(x), where Φ is the normal distribution function, or its tanh approximation."""
    x = operand(inputs)
    if approximate:
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


@functools.cache
def _erfc_polynomial(degree: int) -> list[float]:
    """exp(x²) · erfc(x) for x from 0 to 6, where it is smooth in u = (2x - 3) / (x + 3)."""

    def scaled(u: Array) -> Array:
        return np.array([math.exp(x * x) * math.erfc(x) for x in 3 * (1 + u) / (2 - u)])

    chebyshev: Any = np.polynomial.chebyshev
    return list(map(float, chebyshev.cheb2poly(chebyshev.chebinterpolate(scaled, degree))))


def _erf(x: Any) -> Any:
    size = minimum(abs(x), 6.0)  # beyond 6, erf is 1 to the last bit
    u = (2 * size - 3) / (size + 3)
    total: Any = 0.0
    for coefficient in reversed(_erfc_polynomial(18 if size.dtype == np.float64 else 9)):
        total = total * u + coefficient
    return sign(x) * (1 - exp(-size * size) * total)


erf = elementwise(
    "erf", _erf, lambda g, y, x: g * (2 / math.sqrt(math.pi) * exp(-(x**2))), composite=True
)

# Softmax and its kin take the largest value off first, so that exp cannot overflow.


def _logsumexp(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    top = max(x, axis, keepdims=True)
    top = where(isfinite(top), top, 0)
    with np.errstate(divide="ignore"):
        y = log(sum(exp(x - top), axis, keepdims=True)) + top
    return y if keepdims else squeeze(y, axis)


def _softmax(x: Any, axis: tuple[int, ...]) -> Any:
    e = exp(x - max(x, axis, keepdims=True))
    return e / sum(e, axis, keepdims=True)


def _log_softmax(x: Any, axis: tuple[int, ...]) -> Any:
    shifted = x - max(x, axis, keepdims=True)
    return shifted - log(sum(exp(shifted), axis, keepdims=True))


logsumexp = Reduction("logsumexp", _logsumexp, lambda g, y, x, axis: g * exp(x - y), composite=True)
_softmax_op = Op(
    "softmax",
    _softmax,
    (lambda g, y, x, axis: y * (g - sum(g * y, axis, keepdims=True)),),
    composite=True,
)
_log_softmax_op = Op(
    "log_softmax",
    _log_softmax,
    (lambda g, y, x, axis: g - exp(y) * sum(g, axis, keepdims=True),),
    composite=True,
)


def softmax(x: Operand, axis: Axis = -1) -> Tensor:
    """Probabilities in proportion to exp(x).

    >>> mg.softmax(mg.Tensor([0.0, 0.0])).numpy()
    array([0.5, 0.5])
    """
    x = operand(x)
    if (axes := axes_of(x, axis)) == (x.ndim - 1,):
        return _from_logits(_softmax_op, x, axis=axes)
    return _softmax_op(x, axis=axes)


def log_softmax(x: Operand, axis: Axis = -1) -> Tensor:
    x = operand(x)
    return _log_softmax_op(x, axis=axes_of(x, axis))
