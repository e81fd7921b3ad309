"""From an op on arrays to a formula for each entry of its result.

An op that only moves, adds and multiplies entries is simply run on arrays of formulas.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Op
from minigrad.ops.logits import Rearrangement

from ..analysis.text import subscript
from .terms import TESTS, Constant, Operation, Term, apply, is_constant, term

MOVES = {"windows", "scatter"}
PRODUCTS = {"matmul", "contract"}
_SUMS = {"sum", "overlap_add", "add_at", "cumsum"}
_EXTREMES = {"max": ops.maximum, "min": ops.minimum}


def each(function: Callable[..., Any], *arrays: Any) -> Array:
    """`function` on the entries of arrays, which are broadcast, as an array of objects."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def builtin_name(op: Op | None) -> str | None:
    return op.name if op is not None and op.is_builtin else None


def only_moves(op: Op | None) -> bool:
    """Whether each entry of the op's result is an entry of an input, or zero."""
    return isinstance(op, Rearrangement) or builtin_name(op) in MOVES


def formulas_of(
    op: Op, inputs: Sequence[Array], values: Sequence[Any], params: dict[str, Any], result: Array
) -> Array:
    """The formulas of `result`, from those of the op's `inputs`, whose numbers are `values`."""
    name = builtin_name(op)
    if op in TESTS:
        return each(functools.partial(apply, op), *inputs)
    if result.dtype.kind != "f" or np.result_type(*values).kind != "f":
        return each(term, result)  # such as positions and counts, which are taken as they are
    if op is ops.where:
        return each(_choice, *inputs, values[0])
    if op.elementwise and isinstance(op, Rearrangement):
        return inputs[0]
    if op.elementwise and not params:
        return each(functools.partial(apply, op), *inputs)
    if name in _EXTREMES:
        axis = params["axis"]
        rows = np.moveaxis(inputs[0], axis, range(-len(axis), 0)).reshape(result.size, -1)
        return np.array([_extreme(_EXTREMES[name], list(row)) for row in rows]).reshape(
            result.shape
        )
    if only_moves(op) or name in PRODUCTS or name in _SUMS:
        if name in ("gather", "add_at"):  # whose other inputs are positions
            inputs = [inputs[0], *values[1:]]
        return each(term, op.forward(*inputs, **params))
    return unopened(op.name, functools.partial(op.forward, **params), inputs, result.shape)


def _extreme(op: Op, parts: Sequence[Term]) -> Term:
    """The largest or smallest of the parts. Infinite padding never is, and is left out."""
    real = [x for x in parts if not (isinstance(x, Constant) and np.isinf(x.value))]
    return apply(op, *real or parts)


def _choice(test: Term, yes: Term, no: Term, holds: bool) -> Term:
    """A choice between a gradient and 0 is a factor, such as `[h > 0]`. Any other is just made."""
    if isinstance(test, Operation) and test.op in TESTS:
        if is_constant(no, 0):
            return yes * test
        if is_constant(yes, 0):
            return no * Operation(TESTS[test.op], test.arguments)
    return yes if holds else no


class _Unopened(Op):
    is_builtin = False


def unopened(
    name: str, function: Callable[..., Any], inputs: Sequence[Array], shape: tuple[int, ...]
) -> Array:
    """Formulas that only name a function which cannot be looked into, such as a user's op."""
    edges = np.cumsum([x.size for x in inputs])[:-1]

    def entry(position: int, *numbers: float) -> Any:
        parts = zip(np.split(np.array(numbers), edges), inputs, strict=True)
        return np.ravel(function(*[part.reshape(x.shape) for part, x in parts]))[position]

    def formula(position: int) -> Term:
        label = name + (subscript(position + 1) if positions.size > 1 else "")
        return Operation(_Unopened(label, functools.partial(entry, position)), arguments)

    arguments = [x for array in inputs for x in array.flat]
    positions = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return each(formula, positions)
