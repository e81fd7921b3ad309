"""The formula of one number, as a tree of the engine's own ops."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Op

LARGEST = 3000  # parts of one formula

# Each comparison, and the one that says the opposite. As a factor, one is 1 if it holds, else 0.
_PAIRS = (
    (ops.equal, ops.not_equal),
    (ops.less, ops.greater_equal),
    (ops.greater, ops.less_equal),
)
TESTS = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}
ARITHMETIC = {
    *(ops.add, ops.subtract, ops.multiply, ops.divide, ops.negative, ops.power, ops.square),
}
CHAINS = {ops.add, ops.multiply, ops.maximum, ops.minimum}  # which take any number of arguments


class UnworkableError(ValueError):
    """A calculation cannot be written out entry by entry, usually because it is too large."""


@dataclass(eq=False)
class Term:
    """A formula. It has `+` and `*`, so that NumPy can multiply matrices of formulas."""

    size: int = field(default=1, init=False)

    def __add__(self, other: Any) -> Term:
        return apply(ops.add, self, term(other))

    def __radd__(self, other: Any) -> Term:
        return apply(ops.add, term(other), self)

    def __mul__(self, other: Any) -> Term:
        return apply(ops.multiply, self, term(other))


@dataclass(eq=False)
class Constant(Term):
    value: float


@dataclass(eq=False)
class Entry(Term):
    """A number with a symbol. It is given, or else it was worked out by its `formula`."""

    symbol: str
    value: float
    formula: Term | None = field(default=None, repr=False)


@dataclass(eq=False)
class Operation(Term):
    """An op on some terms. If it applies an activation's slope, `upstream` is what came before."""

    op: Op
    arguments: Sequence[Term]
    upstream: Term | None = None

    def __post_init__(self) -> None:
        self.size = 1 + sum(x.size for x in self.arguments)
        if self.size > LARGEST:
            raise UnworkableError(f"One number's formula has more than {LARGEST:,} parts.")


def term(x: Any) -> Term:
    return x if isinstance(x, Term) else Constant(float(x))


def is_constant(x: Term, value: float) -> bool:
    return isinstance(x, Constant) and x.value == value


@np.errstate(all="ignore")
def compute(op: Op, values: Sequence[float]) -> float:
    """What the op itself makes of these numbers."""
    numbers = list(map(np.float64, values))
    return float(functools.reduce(op.forward, numbers) if op in CHAINS else op.forward(*numbers))


def apply(op: Op, *arguments: Term) -> Term:
    """`op` on the arguments, without what nobody would write, such as `+ 0` and `· 1`."""
    first, last = arguments[0], arguments[-1]
    if len(values := [x.value for x in arguments if isinstance(x, Constant)]) == len(arguments):
        return Constant(compute(op, values))
    if op is ops.multiply and 0 in values:
        return Constant(0.0)
    if op in (ops.add, ops.multiply):
        kept = [x for x in arguments if not is_constant(x, 0 if op is ops.add else 1)]
        parts = [part for x in kept for part in _parts(x, op)]
        return parts[0] if len(parts) == 1 else Operation(op, parts)
    if op is ops.subtract and is_constant(first, 0):
        return Operation(ops.negative, [last])
    changes_nothing = {ops.subtract: 0, ops.divide: 1, ops.power: 1}
    if op in changes_nothing and is_constant(last, changes_nothing[op]):
        return first
    if (op is ops.divide and is_constant(first, 0)) or (op in CHAINS and len(arguments) == 1):
        return first
    return Operation(op, arguments)


def _parts(x: Term, op: Op) -> Sequence[Term]:
    return x.arguments if isinstance(x, Operation) and x.op is op else [x]


def evaluate(x: Term, value_of: Callable[[Entry], float] = lambda entry: entry.value) -> float:
    """The number that a formula gives, with these values for its entries."""
    if isinstance(x, Operation):
        return compute(x.op, [evaluate(argument, value_of) for argument in x.arguments])
    assert isinstance(x, (Entry, Constant))
    return value_of(x) if isinstance(x, Entry) else x.value


def decided(x: Term) -> Term:
    """The formula with each comparison replaced by its outcome, 1 or 0."""
    if not isinstance(x, Operation):
        return x
    return (
        Entry("", evaluate(x)) if x.op in TESTS else Operation(x.op, [*map(decided, x.arguments)])
    )


def operations_in(x: Term | None) -> Iterator[Operation]:
    """Each operation in a formula."""
    if isinstance(x, Operation):
        yield x
        for argument in x.arguments:
            yield from operations_in(argument)


def entries_in(x: Term) -> Iterator[Entry]:
    """Each use of an entry in a formula."""
    if isinstance(x, Entry):
        yield x
    elif isinstance(x, Operation):
        for argument in x.arguments:
            yield from entries_in(argument)
