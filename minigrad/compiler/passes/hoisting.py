"""Take sums of products out of loops: Σₜ Aₜᵀ Bₜ is one long product of all the Aₜ and all the Bₜ.

That is the gradient of a weight that every turn uses. Inside the loop, each turn would read and
write the whole of it, and the threads would have to wait for each other to do so.
"""

from __future__ import annotations

import functools

from minigrad.engine import Op
from minigrad.ops.contraction import contract
from minigrad.ops.indexing import ARRAY, add_at
from minigrad.ops.products import matmul_op
from minigrad.ops.reductions import sum_op

from .. import loops
from ..program import Program, Value
from ..target import Target
from .rewriting import Rewriter

# The total of one of these is the same op, applied to the totals of its inputs.
_LINEAR = {"add", "subtract", "negative", "reshape", "transpose", "slice", "scatter"}
_TIME = "τ"  # a letter that no einsum uses


def hoist(program: Program, target: Target) -> Program:
    """The program with each loop's totals computed after it, where that can be done."""
    hoister = _Hoister(program)
    return hoister.rewritten(lambda x: hoister.total(*x.inputs) if x.op is loops.total else x)


class _Hoister(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.after = functools.cache(self._after)

    def total(self, x: Value) -> Value:
        """The sum of `x` over the turns of its loop."""
        assert x.op is not None
        if not (x.op.is_builtin and all(_varies(y, like=x) for y in x.inputs[:1])):
            return self.after(loops.total, x)
        all_vary = all(_varies(y, like=x) for y in x.inputs)
        if all_vary and x.op.name in _LINEAR:
            return self.new(x.op, x.shape, *map(self.total, x.inputs), **x.params)
        if x.op is sum_op:
            axes = (0, *[axis + 1 for axis in x.params["axis"]])
            rows = self.after(loops.stacked, x.inputs[0])
            kept = tuple(n for i, n in enumerate(rows.shape) if i not in axes)
            whole = self.new(sum_op, kept, rows, axis=axes, keepdims=False)
            return self.new(Op.builtin["reshape"], x.shape, whole, shape=x.shape)
        if all_vary and (spec := _spec(x)):
            rows_of = [self.after(loops.stacked, y) for y in x.inputs]
            return self.new(
                contract, x.shape, *rows_of, spec=(_TIME + spec[0], _TIME + spec[1], spec[2])
            )
        if x.op is add_at and x.params["index"] == (ARRAY,) and x.inputs[1].loop:  # of an embedding
            rows_of = [self.after(loops.stacked, y) for y in x.inputs]
            return self.new(add_at, x.shape, *rows_of, **x.params)
        return self.after(loops.total, x)

    def _after(self, op: Op, x: Value) -> Value:
        assert x.loop is not None
        shape = (x.loop.length, *x.shape) if op is loops.stacked else x.shape
        self.steps.append(Value(next(self.numbers), shape, x.dtype, op, (x,)))
        return self.steps[-1]


def _varies(x: object, like: Value) -> bool:
    return isinstance(x, Value) and x.loop is like.loop and x.dtype == like.dtype


def _spec(x: Value) -> tuple[str, str, str] | None:
    """The letters of a product's two inputs and of its result, if it is a product."""
    if x.op is matmul_op and all(len(y.shape) == 2 for y in x.inputs):
        return "ik", "kj", "ij"
    return x.params["spec"] if x.op is contract else None
