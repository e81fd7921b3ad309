"""exp, log, arctan and the functions built on them, as short series that run on whole vectors.

They are within 4 units in the last place of the true value, and results too small to be normal
numbers are zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .builder import Builder, Vector, constant


class _Format(NamedTuple):
    integer: str  # the integer type of the same width
    fraction: int  # bits
    bias: int  # of the exponent
    exp_terms: int
    log_terms: int
    arctan_terms: int


_FORMATS = {"f": _Format("i", 23, 127, 7, 5, 9), "d": _Format("q", 52, 1023, 13, 11, 20)}
# ln 2 in two parts. The first has so few bits that multiplying it by an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094172321e-6


def _polynomial(b: Builder, x: Vector, coefficients: Sequence[float]) -> Vector:
    """Horner's rule, for coefficients from the constant term up."""
    total = constant(coefficients[-1], x.dtype, x.lanes)
    for coefficient in coefficients[-2::-1]:
        total = b.intrinsic("fmuladd", total, x, coefficient)
    return total


def _clamp(b: Builder, x: Vector, low: float, high: float) -> Vector:
    x = b.select(b.binary("fcmp olt", x, low, "?"), low, x)  # NaN fails both tests, and stays
    return b.select(b.binary("fcmp ogt", x, high, "?"), high, x)


def _exp_parts(b: Builder, x: Vector) -> tuple[Vector, Vector]:
    """With x = n ln 2 + r and |r| ≤ ln 2 / 2, these are 2ⁿ⁻¹ and exp(r) − 1."""
    form = _FORMATS[x.dtype]
    # Adding 1.5 · 2^fraction rounds to a whole number, and leaves it in the lowest bits.
    magic = 1.5 * 2**form.fraction + form.bias - 1
    rounded = b.intrinsic("fmuladd", x, 1 / math.log(2), magic)
    n = b.binary("fsub", rounded, magic)
    r = b.intrinsic("fmuladd", n, -_LN2_LOW, b.intrinsic("fmuladd", n, -_LN2_HIGH, x))
    bits = b.binary("shl", b.convert("bitcast", rounded, form.integer), form.fraction)
    tail = _polynomial(b, r, [1 / math.factorial(k) for k in range(1, form.exp_terms + 1)])
    return b.convert("bitcast", bits, x.dtype), b.binary("fmul", tail, r)


def _in_range(b: Builder, x: Vector) -> Vector:
    """Beyond these ends, exp is 0 or infinite."""
    bias = _FORMATS[x.dtype].bias
    return _clamp(b, x, (1 - bias) * math.log(2), (bias + 1.25) * math.log(2))


def exp(b: Builder, x: Vector) -> Vector:
    """eˣ."""
    half, tail = _exp_parts(b, _in_range(b, x))
    return b.binary("fmul", b.intrinsic("fmuladd", tail, 2, 2), half)


def _half_expm1(b: Builder, x: Vector) -> Vector:
    half, tail = _exp_parts(b, x)
    return b.intrinsic("fmuladd", half, tail, b.binary("fsub", half, 0.5))


def expm1(b: Builder, x: Vector) -> Vector:
    """eˣ − 1, which is accurate near 0 too."""
    return b.binary("fmul", _half_expm1(b, _in_range(b, x)), 2)


def sigmoid(b: Builder, x: Vector) -> Vector:
    """1 / (1 + e⁻ˣ)."""
    below = b.binary("fadd", exp(b, b.vector(f"fneg {x}", x)), 1)
    return b.binary("fdiv", constant(1, x.dtype, x.lanes), below)


def tanh(b: Builder, x: Vector) -> Vector:
    """(e²ˣ − 1) / (e²ˣ + 1), by way of expm1 so that it is accurate near 0."""
    top = _half_expm1(b, _clamp(b, b.binary("fadd", x, x), -40, 40))
    return b.binary("fdiv", top, b.binary("fadd", top, 1))


def _hyperbolic(b: Builder, x: Vector) -> tuple[Vector, Vector]:
    """sinh |x| and cosh x. Far out both are e^|x| / 2, which is finite for longer than e^|x|."""
    size = b.intrinsic("fabs", x)
    is_far = b.binary("fcmp ogt", size, 40, "?")
    less_one = expm1(b, b.select(is_far, b.binary("fmul", size, 0.5), size))
    e = b.binary("fadd", less_one, 1)
    half = b.binary("fmul", e, 0.5)
    far = b.binary("fmul", half, e)
    odd = b.binary("fmul", b.binary("fadd", less_one, b.binary("fdiv", less_one, e)), 0.5)
    even = b.binary("fadd", half, b.binary("fdiv", constant(0.5, x.dtype, x.lanes), e))
    return b.select(is_far, far, odd), b.select(is_far, far, even)


def sinh(b: Builder, x: Vector) -> Vector:
    """(eˣ − e⁻ˣ) / 2."""
    return b.intrinsic("copysign", _hyperbolic(b, x)[0], x)


def cosh(b: Builder, x: Vector) -> Vector:
    """(eˣ + e⁻ˣ) / 2."""
    return _hyperbolic(b, x)[1]


def log(b: Builder, x: Vector, base: float = math.e) -> Vector:
    """With x = 2ⁿ m and m near 1, ln x = n ln 2 + 2 artanh(s), where s = (m − 1) / (m + 1)."""
    form = _FORMATS[x.dtype]
    is_tiny = b.binary("fcmp olt", x, 2.0 ** (1 - form.bias), "?")  # its bits have no exponent
    normal = b.select(is_tiny, b.binary("fmul", x, 2.0**form.fraction), x)
    bits = b.convert("bitcast", normal, form.integer)
    root_half = int(np.array(math.sqrt(0.5), x.dtype).view(form.integer))
    n = b.binary("ashr", b.binary("sub", bits, root_half), form.fraction)
    m = b.convert("bitcast", b.binary("sub", bits, b.binary("shl", n, form.fraction)), x.dtype)
    n = b.convert("sitofp", b.select(is_tiny, b.binary("sub", n, form.fraction), n), x.dtype)
    s = b.binary("fdiv", b.binary("fsub", m, 1), b.binary("fadd", m, 1))
    factors = [2 / (2 * k + 1) / math.log(base) for k in range(form.log_terms)]
    terms = _polynomial(b, b.binary("fmul", s, s), factors)
    y = b.intrinsic("fmuladd", n, math.log(2, base), b.binary("fmul", s, terms))
    for test, against, result in (
        ("oeq", math.inf, math.inf),
        ("oeq", 0, -math.inf),
        ("ult", 0, math.nan),
    ):
        y = b.select(b.binary(f"fcmp {test}", x, against, "?"), result, y)
    return y


def log2(b: Builder, x: Vector) -> Vector:
    """It is exact for a power of 2, where s is 0."""
    return log(b, x, base=2)


def log1p(b: Builder, x: Vector) -> Vector:
    """ln(1 + x), corrected for what the rounding of 1 + x lost."""
    rounded = b.binary("fadd", x, 1)
    lost = b.binary("fdiv", b.binary("fsub", x, b.binary("fsub", rounded, 1)), rounded)
    return b.binary(
        "fadd", log(b, rounded), b.select(b.binary("fcmp uno", lost, lost, "?"), 0, lost)
    )


def _angle(b: Builder, y: Vector, x: Vector) -> Vector:
    """arctan(y / x), where neither is negative. The point is first turned to within π/8 of flat."""
    top, bottom, turned = y, x, constant(0, x.dtype, x.lanes)
    for eighths, new_top, new_bottom in (
        (1, b.binary("fsub", y, x), b.binary("fadd", y, x)),
        (3, b.vector(f"fneg {x}", x), y),
    ):
        edge = b.binary("fmul", x, math.tan(eighths * math.pi / 8))
        is_past = b.binary("fcmp ogt", y, edge, "?")
        top, bottom = b.select(is_past, new_top, top), b.select(is_past, new_bottom, bottom)
        turned = b.select(is_past, (eighths + 1) * math.pi / 8, turned)
    r = b.binary("fdiv", top, bottom)
    square = b.binary("fmul", r, r)
    factors = [(-1) ** k / (2 * k + 1) for k in range(1, _FORMATS[x.dtype].arctan_terms)]
    tail = b.binary("fmul", square, _polynomial(b, square, factors))
    return b.binary("fadd", turned, b.intrinsic("fmuladd", r, tail, r))


def _other_side(b: Builder, x: Vector) -> Vector:
    """√(1 − x²), which is accurate near 1 too."""
    below = b.binary("fsub", constant(1, x.dtype, x.lanes), x)
    return b.intrinsic("sqrt", b.binary("fmul", below, b.binary("fadd", x, 1)))


def arctan(b: Builder, x: Vector) -> Vector:
    """The angle of the point (1, x)."""
    angle = _angle(b, b.intrinsic("fabs", x), constant(1, x.dtype, x.lanes))
    return b.intrinsic("copysign", angle, x)


def arcsin(b: Builder, x: Vector) -> Vector:
    """The angle of the point (√(1 − x²), x)."""
    return b.intrinsic("copysign", _angle(b, b.intrinsic("fabs", x), _other_side(b, x)), x)


def arccos(b: Builder, x: Vector) -> Vector:
    """The angle of the point (x, √(1 − x²))."""
    angle = _angle(b, _other_side(b, x), b.intrinsic("fabs", x))
    mirrored = b.binary("fsub", constant(math.pi, x.dtype, x.lanes), angle)
    return b.select(b.binary("fcmp olt", x, 0, "?"), mirrored, angle)
