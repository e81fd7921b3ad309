"""Ops that treat each element by itself. In a rule, `y` is the output and `g` its gradient."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.engine import Op, Operand, Rule, Tensor, operand

from .deferral import deferrable
from .logits import Rearrangement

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
add.__doc__ = """add(a, b): a + b. As in every op, shapes are broadcast by NumPy's rules."""
subtract = elementwise("subtract", np.subtract, lambda g, y, a, b: g, lambda g, y, a, b: -g)
subtract.__doc__ = "subtract(a, b): a − b."
multiply = elementwise("multiply", np.multiply, lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
multiply.__doc__ = (
    """multiply(a, b): a · b, element by element. For the matrix product, use matmul."""
)
divide = elementwise("divide", np.divide, lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b)
divide.__doc__ = "divide(a, b): a / b."
negative = elementwise("negative", np.negative, lambda g, y, x: -g)
negative.__doc__ = "negative(x): −x."
reciprocal = elementwise(
    "reciprocal", lambda x: divide(1, x), lambda g, y, x: -g * y**2, composite=True
)
reciprocal.__doc__ = "reciprocal(x): 1 / x, as floats even for whole numbers."
square = elementwise(
    "square", lambda x: multiply(x, x), lambda g, y, x: g * (2 * x), composite=True
)
square.__doc__ = "square(x): x²."
sqrt = elementwise("sqrt", np.sqrt, lambda g, y, x: g / (2 * y))
sqrt.__doc__ = "sqrt(x): the square root. Its slope at 0 is infinite."
abs = absolute = elementwise("abs", np.abs, lambda g, y, x: g * sign(x))
abs.__doc__ = "abs(x): the size of x, without its sign. Its slope at 0 is 0."
remainder = mod = elementwise(
    "remainder", np.remainder, lambda g, y, a, b: g, lambda g, y, a, b: -g * floor_divide(a, b)
)
remainder.__doc__ = "remainder(a, b): a % b, which has the sign of b."


def _base_rule(g: Any, y: Any, x: Any, p: Any) -> Any:
    if isinstance(p, (int, float)):
        return g * 0 if p == 0 else g * (p * x ** (p - 1))
    return g * (p * x ** where((p == 0) & (x == 0), 1, p - 1))  # x⁰ is flat, at 0 too


def _exponent_rule(g: Any, y: Any, x: Any, p: Any) -> Any:
    if isinstance(x, (int, float)):
        return g * y * float(np.log(x or 1))
    return g * y * log(where(x == 0, 1, x))  # 0ᵖ is flat in p


power = pow = elementwise("power", np.power, _base_rule, _exponent_rule)
power.__doc__ = "power(x, p): x to the power p. Both can have a gradient."

# Exponentials and trigonometry

exp = elementwise("exp", np.exp, lambda g, y, x: g * y)
exp.__doc__ = "exp(x): e to the power x."
expm1 = elementwise("expm1", np.expm1, lambda g, y, x: g * (y + 1))
expm1.__doc__ = "expm1(x): exp(x) − 1, accurate for x near 0."
log = elementwise("log", np.log, lambda g, y, x: g / x)
log.__doc__ = "log(x): the natural logarithm."
log1p = elementwise("log1p", np.log1p, lambda g, y, x: g / (1 + x))
log1p.__doc__ = "log1p(x): log(1 + x), accurate for x near 0."
log2 = elementwise("log2", np.log2, lambda g, y, x: g / (x * math.log(2)))
log2.__doc__ = "log2(x): the logarithm to base 2."
log10 = elementwise("log10", np.log10, lambda g, y, x: g / (x * math.log(10)))
log10.__doc__ = "log10(x): the logarithm to base 10."
sin = elementwise("sin", np.sin, lambda g, y, x: g * cos(x))
sin.__doc__ = "sin(x): the sine of an angle in radians."
cos: Op = elementwise("cos", np.cos, lambda g, y, x: -g * sin(x))
cos.__doc__ = "cos(x): the cosine of an angle in radians."
tan = elementwise("tan", np.tan, lambda g, y, x: g * (1 + y**2))
tan.__doc__ = "tan(x): the tangent of an angle in radians."
arcsin = elementwise("arcsin", np.arcsin, lambda g, y, x: g / sqrt(1 - x**2))
arcsin.__doc__ = "arcsin(x): the angle from −π/2 to π/2 whose sine is x."
arccos = elementwise("arccos", np.arccos, lambda g, y, x: -g / sqrt(1 - x**2))
arccos.__doc__ = "arccos(x): the angle from 0 to π whose cosine is x."
arctan = elementwise("arctan", np.arctan, lambda g, y, x: g / (1 + x**2))
arctan.__doc__ = "arctan(x): the angle from −π/2 to π/2 whose tangent is x."
sinh = elementwise("sinh", np.sinh, lambda g, y, x: g * cosh(x))
sinh.__doc__ = "sinh(x): the hyperbolic sine, (exp(x) − exp(−x)) / 2."
cosh: Op = elementwise("cosh", np.cosh, lambda g, y, x: g * sinh(x))
cosh.__doc__ = "cosh(x): the hyperbolic cosine, (exp(x) + exp(−x)) / 2."
tanh = elementwise("tanh", np.tanh, lambda g, y, x: g * (1 - y**2))
tanh.__doc__ = "tanh(x): the hyperbolic tangent, an S-shaped curve from −1 to 1."

# Choices. Where two inputs tie, each gets half.


def _where(condition: Any, a: Any, b: Any) -> Any:
    large = isinstance(a, np.ndarray) and a.dtype.char in "fd" and np.size(condition) > 1000
    if large and type(b) in (int, float) and condition.dtype == bool and a.dtype.isnative:
        # Rules ask for this all the time. Multiplying the bits by 0 or 1 is many times as fast.
        bits = a.view(f"i{a.itemsize}")
        if not (other := a.dtype.type(b).view(bits.dtype)):
            return (bits * condition).view(a.dtype)
        chosen = (bits ^ other) * condition
        chosen ^= other
        return chosen.view(a.dtype)
    return np.where(condition, a, b)


where: Op = elementwise(
    "where",
    _where,
    None,
    lambda g, y, condition, a, b: where(condition, g, 0),
    lambda g, y, condition, a, b: where(condition, 0, g),
)
where.__doc__ = (
    """where(condition, a, b): a where it is true, else b. That one gets the gradient."""
)
maximum = elementwise(
    "maximum",
    np.maximum,
    lambda g, y, a, b: where(a == b, g / 2, where(a < b, 0, g)),
    lambda g, y, a, b: where(a == b, g / 2, where(b < a, 0, g)),
)
maximum.__doc__ = (
    """maximum(a, b): the larger of each pair. In a tie, each gets half the gradient."""
)
minimum = elementwise(
    "minimum",
    np.minimum,
    lambda g, y, a, b: where(a == b, g / 2, where(a > b, 0, g)),
    lambda g, y, a, b: where(a == b, g / 2, where(b > a, 0, g)),
)
minimum.__doc__ = (
    """minimum(a, b): the smaller of each pair. In a tie, each gets half the gradient."""
)
_clip = elementwise(
    "clip",
    lambda x, low, high: minimum(maximum(x, low), high),
    lambda g, y, x, low, high: where((x < low) | (x > high), 0, g),
    lambda g, y, x, low, high: where((x < low) & (low <= high), g, 0),
    lambda g, y, x, low, high: where(maximum(x, low) > high, g, 0),
    composite=True,
)


@deferrable
def clip(x: Operand, min: Operand = None, max: Operand = None) -> Tensor:
    """Limit `x` to `[min, max]`. The gradient passes inside that range, its ends included."""
    x = operand(x)
    limits: Any = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
    low, high = (limits.min, limits.max) if limits else (-math.inf, math.inf)
    return _clip(x, low if min is None else min, high if max is None else max)


# Steps, whose slope is zero, and tests, whose result is no number to differentiate

sign: Op = elementwise("sign", np.sign, lambda g, y, x: g * 0)
sign.__doc__ = "sign(x): −1, 0 or 1."
floor = elementwise("floor", np.floor, lambda g, y, x: g * 0)
floor.__doc__ = "floor(x): round down to a whole number."
ceil = elementwise("ceil", np.ceil, lambda g, y, x: g * 0)
ceil.__doc__ = "ceil(x): round up to a whole number."
rint = elementwise("rint", np.rint, lambda g, y, x: g * 0)
rint.__doc__ = "rint(x): round to the nearest whole number, halves to the even one."
floor_divide: Op = elementwise("floor_divide", np.floor_divide)
floor_divide.__doc__ = "floor_divide(a, b): a // b, the quotient rounded down."
equal = elementwise("equal", np.equal)
equal.__doc__ = "equal(a, b): True where a == b."
not_equal = elementwise("not_equal", np.not_equal)
not_equal.__doc__ = "not_equal(a, b): True where a != b."
less = elementwise("less", np.less)
less.__doc__ = "less(a, b): True where a < b."
less_equal = elementwise("less_equal", np.less_equal)
less_equal.__doc__ = "less_equal(a, b): True where a <= b."
greater = elementwise("greater", np.greater)
greater.__doc__ = "greater(a, b): True where a > b."
greater_equal = elementwise("greater_equal", np.greater_equal)
greater_equal.__doc__ = "greater_equal(a, b): True where a >= b."
isnan = elementwise("isnan", np.isnan)
isnan.__doc__ = 'isnan(x): True where x is NaN, "not a number".'
isfinite = elementwise("isfinite", np.isfinite)
isfinite.__doc__ = "isfinite(x): True where x is neither NaN nor infinite."
logical_and = elementwise("logical_and", np.logical_and)
logical_and.__doc__ = "logical_and(a, b): True where neither is 0 or False."
logical_or = elementwise("logical_or", np.logical_or)
logical_or.__doc__ = "logical_or(a, b): True where at least one is not 0 or False."
logical_not = elementwise("logical_not", np.logical_not)
logical_not.__doc__ = "logical_not(x): True where x is 0 or False."
bitwise_and = elementwise("bitwise_and", np.bitwise_and)
bitwise_and.__doc__ = "bitwise_and(a, b): a & b, on booleans or the bits of whole numbers."
bitwise_or = elementwise("bitwise_or", np.bitwise_or)
bitwise_or.__doc__ = "bitwise_or(a, b): a | b, on booleans or the bits of whole numbers."
bitwise_xor = elementwise("bitwise_xor", np.bitwise_xor)
bitwise_xor.__doc__ = "bitwise_xor(a, b): a ^ b, true for each bit in which they differ."
invert = elementwise("invert", np.invert)
invert.__doc__ = "invert(x): ~x, which flips a boolean or each bit of a whole number."
right_shift = elementwise("right_shift", np.right_shift)
right_shift.__doc__ = "right_shift(x, n): x >> n, a whole number without its last n bits."


@deferrable
def isinf(x: Operand) -> Tensor:
    """True where x is plus or minus infinity."""
    return equal(abs(x), math.inf)


@deferrable
def round(x: Operand, decimals: int = 0) -> Tensor:
    """Round to the nearest multiple of `10 ** -decimals`, halves to the even one."""
    x = operand(x)
    if x.dtype.kind in "iu":
        return x if decimals >= 0 else astype(round(astype(x, float), decimals), x.dtype)
    return rint(x * 10.0**decimals) / 10.0**decimals if decimals else rint(x)


# The same value again


def _identity(x: Any) -> Any:
    if type(x) is int:  # NumPy and Keras would make a matrix
        raise TypeError("identity returns the Tensor that it is given. For a matrix, use eye(n).")
    return np.asarray(x)


identity = Rearrangement("identity", _identity, (lambda g, y, x: g,), elementwise=True)
identity.__doc__ = "identity(x): the same value, as a new node of the graph."
stop_gradient = Rearrangement("stop_gradient", np.asarray, (None,), elementwise=True)
stop_gradient.__doc__ = """stop_gradient(x): x with no gradient. Pictures still see past it."""
_astype = Rearrangement("astype", np.asarray, (lambda g, y, x, dtype: g,), elementwise=True)


@deferrable
def astype(x: Operand, dtype: DTypeLike) -> Tensor:
    """`x` in another type. The gradient passes from floats to floats."""
    x = operand(x)
    return x if x.dtype == dtype else _astype(x, dtype=_name_of(np.dtype(dtype)))


@functools.cache  # NumPy takes longer over this than over a small cast
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name
