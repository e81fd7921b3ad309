"""A sum of many products is one product of stacks: Σₜ Aₜᵀ Bₜ = [A₁; A₂; …]ᵀ [B₁; B₂; …].

A weight that every time step uses has such a sum for its gradient. The one long product keeps its
result in registers, and each thread can take the rows that it computed itself.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from minigrad.engine import Op
from minigrad.engine.sparse import scatter
from minigrad.ops import reductions
from minigrad.ops.contraction import contract
from minigrad.ops.elementwise import add
from minigrad.ops.products import matmul_op
from minigrad.ops.shapes import stack_op, transpose_op

from ..program import Program, Value

FEWEST = 4  # terms that are worth stacking


class Stacking:
    """Rewrites the long sums of a program, in place."""

    def __init__(self, program: Program) -> None:
        self.uses = Counter(x for step in program.steps for x in step.inputs)
        self.uses.update([*program.results, *program.updates.values()])
        self.steps: list[Value] = []
        self.stacks: dict[tuple[Value, ...], Value] = {}
        inner = {x for step in filter(_is_sum, program.steps) for x in step.inputs}
        for step in program.steps:
            if _is_sum(step) and (step not in inner or self.uses[step] > 1):
                self.rewrite_sum(step)
            elif step.op is scatter:
                self.rewrite_scatter(step)
            self.steps.append(step)
        program.steps = self.steps
        program.prune()

    def rewrite_sum(self, step: Value) -> None:
        terms, pending = [], list(step.inputs)
        while pending:
            x = pending.pop()
            if _is_sum(x) and self.uses[x] == 1:
                pending += x.inputs
            else:
                terms.append(x)
        if len(fewer := self.stacked(terms)) < len(terms):
            whole = fewer[0]
            for term in fewer[1:]:
                whole = self.new(add, step.shape, whole, term)
            step.op, step.inputs, step.params = whole.op, whole.inputs, whole.params

    def rewrite_scatter(self, step: Value) -> None:
        """The pieces that go to one place are a sum too."""
        places: dict[str, tuple[Any, list[Value]]] = {}
        for index, piece in zip(step.params["indices"], step.inputs, strict=True):
            places.setdefault(repr(index), (index, []))[1].append(piece)
        pairs = [(index, x) for index, terms in places.values() for x in self.stacked(terms[::-1])]
        indices, step.inputs = zip(*pairs, strict=True)
        step.params = {**step.params, "indices": indices}

    def stacked(self, terms: list[Value]) -> list[Value]:
        """Terms with the same total, where those of one form have become one."""
        rest, alike = [], defaultdict(list)
        for term in terms:
            if self.uses[term] == 1 and (factors := _factors(term)):
                alike[tuple((x.shape, x.dtype) for x in factors)].append(term)
            else:
                rest.append(term)
        for group in alike.values():
            if len(group) < FEWEST:
                rest += group
                continue
            stacks = [self.stack(column) for column in zip(*map(_factors, group), strict=True)]
            if len(stacks) == 2:
                rest.append(self.new(contract, group[0].shape, *stacks, spec=("bti", "btj", "ij")))
            else:
                rest.append(
                    self.new(
                        reductions.sum_op, group[0].shape, *stacks, axis=(0, 1), keepdims=False
                    )
                )
        return rest

    def stack(self, parts: tuple[Value, ...]) -> Value:
        if parts not in self.stacks:
            rows, width = parts[0].shape
            self.stacks[parts] = self.new(stack_op, (rows, len(parts), width), *parts, axis=1)
        return self.stacks[parts]

    def new(self, op: Op, shape: tuple[int, ...], *inputs: Value, **params: Any) -> Value:
        self.steps.append(Value(inputs[-1].number, shape, inputs[0].dtype, op, inputs, params))
        return self.steps[-1]


def _is_sum(x: Value) -> bool:
    """Whether it adds two arrays of its own shape and type, which is a float."""
    return (x.op is add and x.dtype.char in "fd") and all(
        isinstance(y, Value) and (y.shape, y.dtype) == (x.shape, x.dtype) for y in x.inputs
    )


def _factors(term: Value) -> tuple[Value, ...]:
    """The matrices of a term that sums over their rows: (A, B) for Aᵀ B, or (B,) for Σ rows."""
    factors: tuple[Value, ...] = ()
    if term.op is matmul_op and len(term.shape) == 2:
        left, right = term.inputs
        if left.op is transpose_op and left.params["axes"] == (1, 0):
            factors = left.inputs[0], right
        elif left.constant is not None:  # such as h₀, whose transpose has been folded
            factors = replace(left, shape=left.shape[::-1], constant=left.constant.T), right
    elif term.op is reductions.sum_op and term.params == {"axis": (0,), "keepdims": False}:
        factors = term.inputs
    usable = all(len(x.shape) == 2 and x.size and x.dtype == term.dtype for x in factors)
    return factors if usable else ()
