"""The elementwise ops that a back end must have code for: their types, and what they cost."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..program import Value

# fmt: off
SERIES = (
    "exp", "expm1", "log", "log1p", "log2", "tanh", "sigmoid", "sinh", "cosh",
    "arcsin", "arccos", "arctan",
)
_SLOW = (
    *SERIES, "power", "sin", "cos", "tan", "log10", "floor", "ceil", "rint",
    "floor_divide", "remainder",
)
_OPS = {  # by the kinds of operand that they take: floats, signed and unsigned integers, booleans
    "f": (*_SLOW, "divide", "sqrt"),  # unless a later line allows more
    "fiub": (
        "add", "multiply", "maximum", "minimum", "abs", "floor", "ceil", "isnan", "isfinite",
        "equal", "not_equal", "less", "less_equal", "greater", "greater_equal",
    ),
    "fiu": ("subtract", "negative", "sign", "power", "floor_divide", "remainder"),
    "iub": ("bitwise_and", "bitwise_or", "bitwise_xor", "invert"), "iu": ("right_shift",),
    "b": ("logical_and", "logical_or", "logical_not"),
}
# fmt: on
_KINDS = {op: kinds for kinds, ops in _OPS.items() for op in ops}


@functools.cache
def cost(op: str) -> int:
    """About how many instructions an op takes."""
    return 20 if op in _SLOW else 6 if op in ("divide", "sqrt") else 1


def operand_types(step: Value) -> tuple[np.dtype[Any], ...] | None:
    """The types to cast an op's inputs to, or None if there is no native code for it."""
    assert step.op is not None
    if step.op.name == "astype":
        return (step.inputs[0].dtype,)
    if step.op.name == "where":
        return np.dtype(bool), step.dtype, step.dtype
    given = [x.dtype if isinstance(x, Value) else type(x) for x in step.inputs]
    if step.op.name.startswith("logical"):
        types = (np.dtype(bool),) * len(given)
    elif isinstance(step.op.forward, np.ufunc):
        types = _resolve(step.op.forward, *[np.dtype(bool) if t is bool else t for t in given])
    else:
        types = (step.dtype,)
    for x, dtype in zip(step.inputs, types, strict=False):
        limits = np.iinfo(dtype.name) if dtype.kind in "iu" else None
        if limits and isinstance(x, int) and not limits.min <= x <= limits.max:
            return None  # such as `bytes < 300`, which NumPy answers without casting 300
    if step.op.name == "power" and types[0].kind == "i" and not _is_natural(step.inputs[1]):
        return None  # NumPy raises an error for a negative one
    usable = all(t.kind in _KINDS.get(step.op.name, "") and t.char != "e" for t in types)
    return types if usable and len(set(types)) == 1 else None


def _is_natural(x: Any) -> bool:
    """Whether an input is known never to be negative."""
    known = x.constant if isinstance(x, Value) else x
    return known is not None and bool(np.all(known >= 0))


@functools.cache
def _resolve(ufunc: np.ufunc, *types: Any) -> tuple[np.dtype[Any], ...]:
    weak = [t if isinstance(t, np.dtype) else float if issubclass(t, float) else int for t in types]
    return ufunc.resolve_dtypes((*weak, None))[:-1]
