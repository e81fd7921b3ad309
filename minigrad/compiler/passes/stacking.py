"""A sum of many products is one product of stacks: Σₜ Aₜᵀ Bₜ = [A₁; A₂; …]ᵀ [B₁; B₂; …].

A weight that every turn of a Python loop uses has such a sum for its gradient. The one long
product keeps its result in registers, and each thread can take the rows that it computed itself.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from minigrad.engine.sparse import scatter
from minigrad.ops.contraction import contract
from minigrad.ops.elementwise import add
from minigrad.ops.products import matmul_op
from minigrad.ops.reductions import sum_op
from minigrad.ops.shapes import stack_op, transpose_op

from ..program import Program, Value
from ..target import Target
from .rewriting import Rewriter

FEWEST = 4  # terms that are worth stacking


def stack(program: Program, target: Target) -> Program:
    """The program with its long sums stacked."""
    stacker = _Stacker(program)
    inner = {x for step in filter(_is_sum, program.steps) for x in step.inputs}

    def rewrite(step: Value) -> Value:
        if _is_sum(step) and (step not in inner or stacker.uses[step] > 1):
            return stacker.rewrite_sum(step)
        return stacker.rewrite_scatter(step) if step.op is scatter else step

    return stacker.rewritten(rewrite)


class _Stacker(Rewriter):
    """Rewrites one sum at a time, and appends the new steps that it needs to `steps`."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.uses = Counter(x for step in program.steps for x in step.inputs)
        self.uses.update([*program.results, *program.updates.values()])
        self.stacks: dict[tuple[Value, ...], Value] = {}

    def rewrite_sum(self, step: Value) -> Value:
        terms, pending = [], list(step.inputs)
        while pending:
            x = pending.pop()
            if _is_sum(x) and self.uses[x] == 1:
                pending += x.inputs
            else:
                terms.append(x)
        if len(fewer := self.stacked(terms)) == len(terms):
            return step
        whole = fewer[0]
        for term in fewer[1:]:
            whole = self.new(add, step.shape, whole, term)
        return whole

    def rewrite_scatter(self, step: Value) -> Value:
        """The pieces that go to one place are a sum too."""
        places: dict[str, tuple[Any, list[Value]]] = {}
        for index, piece in zip(step.params["indices"], step.inputs, strict=True):
            places.setdefault(repr(index), (index, []))[1].append(piece)
        pairs = [(index, x) for index, terms in places.values() for x in self.stacked(terms[::-1])]
        if len(pairs) == len(step.inputs):
            return step
        indices, pieces = zip(*pairs, strict=True)
        return self.new(scatter, step.shape, *pieces, indices=indices, shape=step.shape)

    def stacked(self, terms: list[Value]) -> list[Value]:
        """Terms with the same total, where those of one form have become one."""
        rest, alike = [], defaultdict(list)
        for term in terms:
            if self.uses[term] == 1 and (factors := self.factors(term)):
                alike[tuple((x.shape, x.dtype) for x in factors)].append(term)
            else:
                rest.append(term)
        for group in alike.values():
            if len(group) < FEWEST:
                rest += group
                continue
            stacks = [self.stack(column) for column in zip(*map(self.factors, group), strict=True)]
            if len(stacks) == 2:
                rest.append(self.new(contract, group[0].shape, *stacks, spec=("bti", "btj", "ij")))
            else:
                rest.append(self.new(sum_op, group[0].shape, *stacks, axis=(0, 1), keepdims=False))
        return rest

    def factors(self, term: Value) -> tuple[Value, ...]:
        """The matrices of a term that sums over their rows: (A, B) for Aᵀ B, or (B,) for Σ rows."""
        factors: tuple[Value, ...] = ()
        if term.op is matmul_op and len(term.shape) == 2:
            left, right = term.inputs
            if left.op is transpose_op and left.params["axes"] == (1, 0):
                factors = left.inputs[0], right
            elif left.constant is not None:  # such as h₀, whose transpose has been folded
                factors = self.constant(left.constant.T), right
        elif term.op is sum_op and term.params == {"axis": (0,), "keepdims": False}:
            factors = term.inputs
        usable = all(len(x.shape) == 2 and x.size and x.dtype == term.dtype for x in factors)
        return factors if usable else ()

    def stack(self, parts: tuple[Value, ...]) -> Value:
        if parts not in self.stacks:
            rows, width = parts[0].shape
            self.stacks[parts] = self.new(stack_op, (rows, len(parts), width), *parts, axis=1)
        return self.stacks[parts]


def _is_sum(x: Value) -> bool:
    """Whether it adds two arrays of its own shape and type, which is a float."""
    return (x.op is add and x.dtype.char in "fd") and all(
        isinstance(y, Value) and (y.shape, y.dtype) == (x.shape, x.dtype) for y in x.inputs
    )
