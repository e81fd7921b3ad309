"""The nonlinearities of neural networks, each one node in a picture."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from minigrad.engine import Array, Axis, Op, Operand, Tensor, operand

from .deferral import deferrable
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
    sign,
    tanh,
    where,
)
from .logits import remembering
from .reductions import axes_of, max, reduce, reduction, sum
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


@deferrable
def sigmoid(x: Operand) -> Tensor:
    """1 / (1 + exp(−x))."""
    x = operand(x)
    return remembering("sigmoid", x, _sigmoid_op(x))


relu = elementwise(
    "relu", lambda x: maximum(x, 0), lambda g, y, x: where(y > 0, g, 0), composite=True
)
relu.__doc__ = "relu(x): max(x, 0). Its slope at 0 is 0."
softplus = elementwise(
    "softplus",
    lambda x: maximum(x, 0) + log1p(exp(-abs(x))),
    lambda g, y, x: g * sigmoid(x),
    composite=True,
)
softplus.__doc__ = "softplus(x): log(1 + exp(x)), a smooth relu."


@deferrable
def log_sigmoid(x: Operand) -> Tensor:
    """log(sigmoid(x)), accurate for very negative x too."""
    return -softplus(-operand(x))


@deferrable
def leaky_relu(x: Operand, negative_slope: float = 0.2) -> Tensor:
    """x where it is at least 0, and `negative_slope` · x below that."""
    x = operand(x)
    return where(x >= 0, x, negative_slope * x)


@deferrable
def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and `alpha` · (exp(x) − 1) below that."""
    x = operand(x)
    return where(x > 0, x, alpha * expm1(where(x > 0, 0, x)))


@deferrable
def silu(x: Operand) -> Tensor:
    """x · sigmoid(x), which is also called swish."""
    return operand(x) * sigmoid(x)


@deferrable
def gelu(x: Operand, approximate: bool = True) -> Tensor:
    """x · Φ(x), where Φ is the normal distribution function; by default its tanh approximation.

    As in Keras, the activation "gelu" has the other default: it is exact.
    """
    z = operand(x)
    if approximate:
        return 0.5 * z * (1 + tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3)))
    return 0.5 * z * (1 + erf(z * math.sqrt(0.5)))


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
erf.__doc__ = "erf(x): the error function, an S-shaped curve from −1 to 1."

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


_logsumexp_op = reduction(
    "logsumexp", _logsumexp, lambda g, y, x, axis: g * exp(x - y), composite=True
)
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


@deferrable
def logsumexp(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """log(Σ exp(x)) along `axis`, without overflow."""
    return reduce(_logsumexp_op, x, axis, keepdims)


@deferrable
def softmax(x: Operand, axis: Axis = -1) -> Tensor:
    """Probabilities in proportion to exp(x).

    >>> mg.softmax(mg.Tensor([0.0, 0.0])).numpy()
    array([0.5, 0.5])
    """
    x = operand(x)
    if (axes := axes_of(x, axis)) == (x.ndim - 1,):
        return remembering("softmax", x, _softmax_op(x, axis=axes))
    return _softmax_op(x, axis=axes)


@deferrable
def log_softmax(x: Operand, axis: Axis = -1) -> Tensor:
    """log(softmax(x)) along `axis`, accurate even where a probability rounds to 0."""
    x = operand(x)
    return _log_softmax_op(x, axis=axes_of(x, axis))
