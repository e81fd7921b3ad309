"""Ops that treat each element by itself. In a rule, `y` is the output and `g` its gradient."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..tensor import Op, Operand, Rule, Tensor, lift

# fmt: off
__all__ = [
    "abs", "absolute", "add", "arccos", "arcsin", "arctan", "astype", "bitwise_and", "bitwise_or",
    "bitwise_xor", "ceil", "clip", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "identity", "invert", "isfinite", "isinf", "isnan",
    "less", "less_equal", "log", "log1p", "log2", "log10", "logical_and", "logical_not",
    "logical_or", "maximum", "minimum", "mod", "multiply", "negative", "not_equal", "pow", "power",
    "reciprocal", "remainder", "right_shift", "rint", "round", "sign", "sin", "sinh", "sqrt",
    "square", "stop_gradient", "subtract", "tan", "tanh", "where",
]
# fmt: on


def elementwise(
    name: str, forward: Callable[..., Any], *rules: Rule | None, composite: bool = False
) -> Op:
    return Op(name, forward, rules, elementwise=True, composite=composite)


# Arithmetic

add = elementwise("add", np.add, lambda g, y, a, b: g, lambda g, y, a, b: g)
subtract = elementwise("subtract", np.subtract, lambda g, y, a, b: g, lambda g, y, a, b: -g)
multiply = elementwise("multiply", np.multiply, lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
divide = elementwise("divide", np.divide, lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b)
negative = elementwise("negative", np.negative, lambda g, y, x: -g)
reciprocal = elementwise(
    "reciprocal", lambda x: divide(1, x), lambda g, y, x: -g * y**2, composite=True
)
square = elementwise(
    "square", lambda x: multiply(x, x), lambda g, y, x: g * (2 * x), composite=True
)
sqrt = elementwise("sqrt", np.sqrt, lambda g, y, x: g / (2 * y))
abs = absolute = elementwise("abs", np.abs, lambda g, y, x: g * sign(x))
remainder = mod = elementwise(
    "remainder", np.remainder, lambda g, y, a, b: g, lambda g, y, a, b: -g * floor_divide(a, b)
)


def _base_rule(g: Any, y: Any, x: Any, p: Any) -> Any:
    if isinstance(p, (int, float)):
        return g * 0 if p == 0 else g * (p * x ** (p - 1))
    return g * (p * x ** where((p == 0) & (x == 0), 1, p - 1))  # x⁰ is flat, at 0 too


def _exponent_rule(g: Any, y: Any, x: Any, p: Any) -> Any:
    if isinstance(x, (int, float)):
        return g * y * float(np.log(x or 1))
    return g * y * log(where(x == 0, 1, x))  # 0ᵖ is flat in p


power = pow = elementwise("power", np.power, _base_rule, _exponent_rule)

# Exponentials and trigonometry

exp = elementwise("exp", np.exp, lambda g, y, x: g * y)
expm1 = elementwise("expm1", np.expm1, lambda g, y, x: g * (y + 1))
log = elementwise("log", np.log, lambda g, y, x: g / x)
log1p = elementwise("log1p", np.log1p, lambda g, y, x: g / (1 + x))
log2 = elementwise("log2", np.log2, lambda g, y, x: g / (x * math.log(2)))
log10 = elementwise("log10", np.log10, lambda g, y, x: g / (x * math.log(10)))
sin = elementwise("sin", np.sin, lambda g, y, x: g * cos(x))
cos: Op = elementwise("cos", np.cos, lambda g, y, x: -g * sin(x))
tan = elementwise("tan", np.tan, lambda g, y, x: g * (1 + y**2))
arcsin = elementwise("arcsin", np.arcsin, lambda g, y, x: g / sqrt(1 - x**2))
arccos = elementwise("arccos", np.arccos, lambda g, y, x: -g / sqrt(1 - x**2))
arctan = elementwise("arctan", np.arctan, lambda g, y, x: g / (1 + x**2))
sinh = elementwise("sinh", np.sinh, lambda g, y, x: g * cosh(x))
cosh: Op = elementwise("cosh", np.cosh, lambda g, y, x: g * sinh(x))
tanh = elementwise("tanh", np.tanh, lambda g, y, x: g * (1 - y**2))

# Choices. Where two inputs tie, each gets half.


def _where(condition: Any, a: Any, b: Any) -> Any:
    large = isinstance(a, np.ndarray) and a.dtype.char in "fd" and np.size(condition) > 1000
    if large and type(b) is int and b == 0 and condition.dtype == bool:
        # Rules ask for this all the time. Multiplying the bits by 0 or 1 is many times as fast.
        return (a.view(f"i{a.itemsize}") * condition).view(a.dtype)
    return np.where(condition, a, b)


where: Op = elementwise(
    "where",
    _where,
    None,
    lambda g, y, condition, a, b: where(condition, g, 0),
    lambda g, y, condition, a, b: where(condition, 0, g),
)
maximum = elementwise(
    "maximum",
    np.maximum,
    lambda g, y, a, b: where(a == b, g / 2, where(a < b, 0, g)),
    lambda g, y, a, b: where(a == b, g / 2, where(b < a, 0, g)),
)
minimum = elementwise(
    "minimum",
    np.minimum,
    lambda g, y, a, b: where(a == b, g / 2, where(a > b, 0, g)),
    lambda g, y, a, b: where(a == b, g / 2, where(b > a, 0, g)),
)
_clip = elementwise(
    "clip",
    lambda x, low, high: minimum(maximum(x, low), high),
    lambda g, y, x, low, high: where((x < low) | (x > high), 0, g),
    lambda g, y, x, low, high: where((x < low) & (low <= high), g, 0),
    lambda g, y, x, low, high: where(maximum(x, low) > high, g, 0),
    composite=True,
)


def clip(x: Operand, min: Operand = None, max: Operand = None) -> Tensor:
    """Limit `x` to `[min, max]`. The gradient passes inside that range, its ends included."""
    x = operand(x)
    limits: Any = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
    low, high = (limits.min, limits.max) if limits else (-math.inf, math.inf)
    return _clip(x, low if min is None else min, high if max is None else max)


# Steps, whose slope is zero, and tests, whose result is no number to differentiate

sign: Op = elementwise("sign", np.sign, lambda g, y, x: g * 0)
floor = elementwise("floor", np.floor, lambda g, y, x: g * 0)
ceil = elementwise("ceil", np.ceil, lambda g, y, x: g * 0)
rint = elementwise("rint", np.rint, lambda g, y, x: g * 0)
floor_divide: Op = elementwise("floor_divide", np.floor_divide)
equal = elementwise("equal", np.equal)
not_equal = elementwise("not_equal", np.not_equal)
less = elementwise("less", np.less)
less_equal = elementwise("less_equal", np.less_equal)
greater = elementwise("greater", np.greater)
greater_equal = elementwise("greater_equal", np.greater_equal)
isnan = elementwise("isnan", np.isnan)
isfinite = elementwise("isfinite", np.isfinite)
logical_and = elementwise("logical_and", np.logical_and)
logical_or = elementwise("logical_or", np.logical_or)
logical_not = elementwise("logical_not", np.logical_not)
bitwise_and = elementwise("bitwise_and", np.bitwise_and)
bitwise_or = elementwise("bitwise_or", np.bitwise_or)
bitwise_xor = elementwise("bitwise_xor", np.bitwise_xor)
invert = elementwise("invert", np.invert)
right_shift = elementwise("right_shift", np.right_shift)


def isinf(x: Operand) -> Tensor:
    return equal(abs(x), math.inf)


def round(x: Operand, decimals: int = 0) -> Tensor:
    """Round to the nearest multiple of `10 ** -decimals`, halves to the even one."""
    x = operand(x)
    if x.dtype.kind in "iu":
        return x if decimals >= 0 else astype(round(astype(x, float), decimals), x.dtype)
    return rint(x * 10.0**decimals) / 10.0**decimals if decimals else rint(x)


# The same value again

identity = elementwise("identity", np.asarray, lambda g, y, x: g)
stop_gradient = elementwise(
    "stop_gradient", np.asarray, None
)  # unlike detach, pictures see past it
_astype = elementwise("astype", lambda x, dtype: np.asarray(x, dtype), lambda g, y, x, dtype: g)


def astype(x: Operand, dtype: DTypeLike) -> Tensor:
    x = operand(x)
    return x if x.dtype == dtype else _astype(x, dtype=np.dtype(dtype).name)


def operand(x: Operand) -> Tensor:
    """`x` as something with a shape: a Tensor if it is or holds one, and otherwise an array."""
    if isinstance(x, (Tensor, np.ndarray)):
        return x  # type: ignore[return-value]
    x = lift(x)
    return x if isinstance(x, Tensor) else np.asarray(x)  # type: ignore[return-value]
