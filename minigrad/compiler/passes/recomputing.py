"""Compute a large, cheap array again where it is needed later, and do not keep it until then.

A sum over the whole batch, as in batch normalisation, divides a program into stretches. Within one,
each slice of the batch stays in the cache. What passes to a later stretch goes out to memory and
back, which takes far longer than a few additions. So of `x`, `x - mean`, `(x - mean) / spread` and
its ReLU, only `x` is kept.
"""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import NamedTuple

from ..kernels.elementwise import cost
from ..program import VIEWS, Program, Value
from ..target import Target
from .pruning import prune
from .rewriting import Rewriter

LARGE = 2**18  # elements
MOST_OPS = 8  # that are done again for one array


class Recipe(NamedTuple):
    """How a value is had: by doing some `steps` again, from the large arrays that are `kept`."""

    kept: frozenset[Value]
    steps: frozenset[Value] = frozenset()


def recompute(program: Program, target: Target) -> Program:
    """The program in which each stretch has its own copy of the cheap steps that it reads."""
    rewriter = _Recomputer(program)
    rewritten = rewriter.rewritten(rewriter.rewrite)
    return program if rewritten is program else prune(rewritten)


class _Recomputer(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.stretch: dict[Value, int] = {}  # the first in which a value can be had
        self.recipes: dict[Value, Recipe] = {}  # of the cheap values
        self.again = functools.cache(self._again)

    def rewrite(self, step: Value) -> Value:
        stretch = max([self.stretch.get(x, 0) for x in step.inputs], default=0)
        self.stretch[step] = stretch + _sums_batch(step)
        if recipe := self.recipe(step):
            self.recipes[step] = recipe
        if step.loop or all(self.stretch[x] == stretch for x in step.inputs if x in self.recipes):
            return step
        return self.copy(step, stretch)

    def recipe(self, step: Value) -> Recipe | None:
        """Its recipe, if it is large, and comes cheaply from one large array at most."""
        op = step.op
        if step.size < LARGE or step.loop or not (op and op.is_builtin):
            return None
        if not (op.name in VIEWS or (op.elementwise and cost(op.name) == 1)):
            return None
        large = [x for x in step.inputs if isinstance(x, Value) and x.size >= LARGE]
        parts = [self.recipes.get(x) or Recipe(frozenset([x])) for x in large]
        kept = frozenset().union(*[part.kept for part in parts])
        steps = frozenset([step]).union(*[part.steps for part in parts])
        return Recipe(kept, steps) if len(kept) <= 1 and len(steps) <= MOST_OPS else None

    def _again(self, x: Value, stretch: int) -> Value:
        return x if self.stretch[x] == stretch else self.copy(x, stretch)

    def copy(self, step: Value, stretch: int) -> Value:
        inputs = tuple([self.again(x, stretch) if x in self.recipes else x for x in step.inputs])
        self.steps.append(replace(step, number=next(self.numbers), inputs=inputs))
        return self.steps[-1]


def _sums_batch(step: Value) -> bool:
    is_sum = step.op is not None and step.op.is_builtin and step.op.name == "sum"
    return is_sum and 0 in step.params["axis"] and step.inputs[0].size >= LARGE and not step.loop
