"""The elementwise ops, on vectors, with NumPy's rules for types and for NaN."""

from __future__ import annotations

import numpy as np

from minigrad.compiler.kernels.elementwise import SERIES

from . import series
from .builder import Builder, Vector, constant

# fmt: off
# The instruction for floats, signed integers, unsigned integers and booleans.
_BINARY = {
    "add": ("fadd", "add", "add", "or"), "subtract": ("fsub", "sub", "sub", None),
    "multiply": ("fmul", "mul", "mul", "and"), "divide": ("fdiv", None, None, None),
    "bitwise_and": (None, "and", "and", "and"), "bitwise_or": (None, "or", "or", "or"),
    "bitwise_xor": (None, "xor", "xor", "xor"),
    "logical_and": (None, None, None, "and"), "logical_or": (None, None, None, "or"),
}
_COMPARISONS = {
    "equal": ("oeq", "eq", "eq", "eq"), "not_equal": ("une", "ne", "ne", "ne"),
    "less": ("olt", "slt", "ult", "ult"), "less_equal": ("ole", "sle", "ule", "ule"),
    "greater": ("ogt", "sgt", "ugt", "ugt"), "greater_equal": ("oge", "sge", "uge", "uge"),
}
# These become calls to the C library, where the processor has no instruction for them.
LIBRARY = {
    "power": "pow", "sin": "sin", "cos": "cos", "floor": "floor", "ceil": "ceil", "rint": "rint",
    "tan": "tan", "log10": "log10", "floor_divide": "fmod", "remainder": "fmod",
}
# fmt: on
def compare(b: Builder, op: str, x: Vector, y: Vector | float) -> Vector:
    """Emit one of the six comparisons, by its NumPy name."""
    test = _COMPARISONS[op]["fiub".index(x.kind)]
    return b.binary(f"{'fcmp' if x.kind == 'f' else 'icmp'} {test}", x, y, "?")


def cast(b: Builder, x: Vector, dtype: str) -> Vector:
    """Emit `x.astype(dtype)`, for a type other than the one that `x` has."""
    old, new = np.dtype(x.dtype), np.dtype(dtype)
    if new.kind == "b":
        return compare(b, "not_equal", x, 0)
    if old.kind == "f" and new.kind == "f":
        return b.convert("fpext" if dtype == "d" else "fptrunc", x, dtype)
    if new.kind == "f":
        return b.convert("sitofp" if old.kind == "i" else "uitofp", x, dtype)
    if old.kind == "f":  # out of range, LLVM's result is undefined until it is frozen
        whole = b.convert("fptosi", x, "i" if np.can_cast(new, np.int32) else "q")
        if new == np.uint64:
            whole = b.select(compare(b, "greater", x, 0), b.convert("fptoui", x, "q"), whole)
        return cast(b, b.vector(f"freeze {whole}", whole), dtype)
    if old.kind != "b" and new.itemsize <= old.itemsize:
        return (
            x._replace(dtype=dtype, literal=None)
            if new.itemsize == old.itemsize
            else b.convert("trunc", x, dtype)
        )
    return b.convert("sext" if old.kind == "i" else "zext", x, dtype)


def apply(b: Builder, op: str, dtype: str, x: Vector, *rest: Vector) -> Vector:
    """Emit `op(x, *rest)`, whose result has type `dtype`."""
    is_float, zero = x.kind == "f", constant(0, x.dtype, x.lanes)
    if op in _BINARY:
        return b.binary(str(_BINARY[op]["fiub".index(x.kind)]), x, rest[0])
    if op in _COMPARISONS:
        return compare(b, op, x, rest[0])
    if op in SERIES:
        return getattr(series, op)(b, x)  # type: ignore[no-any-return]
    match op:
        case "copy":
            return cast(b, x, dtype)
        case "where":
            return b.select(x, *rest)
        case "maximum" | "minimum":
            test = "greater" if op == "maximum" else "less"
            result = b.select(compare(b, test, rest[0], x), rest[0], x)  # x, if either is NaN
            known = not is_float or rest[0].literal is not None
            return result if known else b.select(apply(b, "isnan", "?", rest[0]), rest[0], result)
        case "negative":
            return b.vector(f"fneg {x}", x) if is_float else b.binary("sub", zero, x)
        case "abs" if is_float:
            return b.intrinsic("fabs", x)
        case "floor" | "ceil" if not is_float:
            return x
        case "floor_divide" | "remainder":
            return (_divide_floats if is_float else _divide_integers)(b, x, *rest)[
                op == "remainder"
            ]
        case "abs":
            return b.select(compare(b, "less", x, 0), b.binary("sub", zero, x), x)
        case "sign":
            return b.select(
                compare(b, "greater", x, 0), 1, b.select(compare(b, "less", x, 0), -1, x)
            )
        case "invert" | "logical_not":
            return b.binary("xor", x, 1 if x.kind == "b" else -1)
        case "right_shift":
            bits = 8 * np.dtype(x.dtype).itemsize
            fits = b.binary("icmp ult", rest[0], bits, "?")
            if x.kind == "u":
                return b.select(fits, b.binary("lshr", x, rest[0]), zero)
            return b.select(fits, b.binary("ashr", x, rest[0]), b.binary("ashr", x, bits - 1))
        case "isnan":
            return compare(b, "not_equal", x, x)
        case "isfinite":
            return (
                compare(b, "less", b.intrinsic("fabs", x), np.inf)
                if is_float
                else constant(1, "?", x.lanes)
            )
        case "power" if not is_float:
            return _whole_power(b, x, *rest)
        case "power" if rest[0].literal == 0.5:
            return b.intrinsic("sqrt", x)
        case "power" if (exponent := rest[0].literal) is not None:  # a small whole number
            one = result = constant(1, x.dtype, x.lanes)
            for _ in range(abs(int(exponent))):
                result = b.binary("fmul", result, x)
            return b.binary("fdiv", one, result) if exponent < 0 else result
    return b.intrinsic(LIBRARY.get(op, op), x, *rest)


def _divide_integers(b: Builder, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """`divmod(x, y)`. Both are 0 if y is."""
    by_zero = compare(b, "equal", y, 0)
    if x.kind == "u":
        y = b.select(by_zero, 1, y)
        return b.select(by_zero, 0, b.binary("udiv", x, y)), b.binary("urem", x, y)
    flips = compare(b, "equal", y, -1)  # the processor traps on the lowest integer over -1
    x = b.select(flips, apply(b, "negative", x.dtype, x), x)
    y = b.select(b.binary("or", by_zero, flips), 1, y)
    quotient, rest = b.binary("sdiv", x, y), b.binary("srem", x, y)
    quotient, rest = _rounded_down(b, quotient, rest, y)
    return b.select(by_zero, 0, quotient), rest


def _divide_floats(b: Builder, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """`divmod(x, y)`. The remainder is exact, and the quotient is found from it."""
    rest, plain = b.binary("frem", x, y), b.binary("fdiv", x, y)
    nearly = b.binary("fdiv", b.binary("fsub", x, rest), y)
    nearly, rest = _rounded_down(b, nearly, rest, y)
    whole = b.intrinsic("floor", nearly)
    is_low = compare(b, "greater", b.binary("fsub", nearly, whole), 0.5)
    whole = b.intrinsic("copysign", b.select(is_low, b.binary("fadd", whole, 1), whole), plain)
    return b.select(compare(b, "equal", y, 0), plain, whole), b.intrinsic("copysign", rest, y)


def _rounded_down(b: Builder, quotient: Vector, rest: Vector, y: Vector) -> tuple[Vector, Vector]:
    """From a division that rounds towards 0, the one whose remainder has the sign of y."""
    differs = b.binary("xor", compare(b, "less", rest, 0), compare(b, "less", y, 0))
    is_high = b.binary("and", differs, compare(b, "not_equal", rest, 0))
    lower = apply(b, "subtract", y.dtype, quotient, constant(1, y.dtype, y.lanes))
    higher = apply(b, "add", y.dtype, rest, y)
    return b.select(is_high, lower, quotient), b.select(is_high, higher, rest)


def _whole_power(b: Builder, x: Vector, exponent: Vector) -> Vector:
    """xⁿ for integers, by squaring x once for each bit of n."""

    def turn(_: str, carried: list[Vector]) -> list[Vector]:
        result, x, n = carried
        result = b.select(b.convert("trunc", n, "?"), b.binary("mul", result, x), result)
        return [result, b.binary("mul", x, x), b.binary("lshr", n, 1)]

    most = np.iinfo(x.dtype).max if exponent.literal is None else int(exponent.literal)
    return b.repeat(most.bit_length() or 1, [constant(1, x.dtype, x.lanes), x, exponent], turn)[0]
