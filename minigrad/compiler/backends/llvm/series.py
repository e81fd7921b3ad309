"""exp, log and the functions built on them, as short series that run on whole vectors.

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


_FORMATS = {"f": _Format("i", 23, 127, 7, 5), "d": _Format("q", 52, 1023, 13, 11)}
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


def log(b: Builder, x: Vector) -> Vector:
    """With x = 2ⁿ m and m near 1, ln x = n ln 2 + 2 artanh(s), where s = (m − 1) / (m + 1)."""
    form = _FORMATS[x.dtype]
    bits = b.convert("bitcast", x, form.integer)
    root_half = int(np.array(math.sqrt(0.5), x.dtype).view(form.integer))
    n = b.binary("ashr", b.binary("sub", bits, root_half), form.fraction)
    m = b.convert("bitcast", b.binary("sub", bits, b.binary("shl", n, form.fraction)), x.dtype)
    s = b.binary("fdiv", b.binary("fsub", m, 1), b.binary("fadd", m, 1))
    terms = _polynomial(b, b.binary("fmul", s, s), [2 / (2 * k + 1) for k in range(form.log_terms)])
    y = b.intrinsic(
        "fmuladd", b.convert("sitofp", n, x.dtype), math.log(2), b.binary("fmul", s, terms)
    )
    for test, against, result in (
        ("oeq", math.inf, math.inf),
        ("oeq", 0, -math.inf),
        ("ult", 0, math.nan),
    ):
        y = b.select(b.binary(f"fcmp {test}", x, against, "?"), result, y)
    return y


def log1p(b: Builder, x: Vector) -> Vector:
    """ln(1 + x), corrected for what the rounding of 1 + x lost."""
    rounded = b.binary("fadd", x, 1)
    lost = b.binary("fdiv", b.binary("fsub", x, b.binary("fsub", rounded, 1)), rounded)
    return b.binary(
        "fadd", log(b, rounded), b.select(b.binary("fcmp uno", lost, lost, "?"), 0, lost)
    )
