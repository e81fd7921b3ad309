"""The usual slips. Each is a small change to the right formula."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from minigrad import ops
from minigrad.drawing.worked.solution import BACKWARD
from minigrad.drawing.worked.terms import ARITHMETIC, CHAINS, Entry, Operation, Term, entries_in

from .problem import MixUp

COMMENTS = {
    "sign": "A sign was lost.",
    "path": "A path was forgotten. Where paths meet, their gradients add.",
    "slope": "The slope of the activation is missing.",
    "early": "A weight was updated too early. The whole backward pass uses the old weights.",
    "stale": "An old value was used. Each step starts from the latest ones.",
    "term": "A term of the sum is missing.",
    "function": "The function was not applied.",
    "rounding": "This is rounded too much. Keep more decimals.",
}

Change = Callable[[Operation], Iterator[Term]]


def slips(formula: Term, part: str, mix_ups: Sequence[MixUp]) -> list[tuple[str, Term]]:
    """What a student who slips computes in place of `formula`, with the name of each slip."""
    found: list[tuple[str, Term]] = [("sign", _minus(formula))]
    for slip, swaps, where in mix_ups:
        if where in (None, part) and any(entry in swaps for entry in entries_in(formula)):
            found.append((slip, _swapped(formula, swaps)))
    changes = _ON_THE_WAY_BACK if part == BACKWARD else _ELSEWHERE
    return found + [(slip, x) for slip, change in changes for x in _anywhere(formula, change)]


def _minus(x: Term) -> Term:
    return Operation(ops.negative, [x])


def _swapped(x: Term, swaps: dict[Entry, Entry]) -> Term:
    if isinstance(x, Operation):
        return Operation(x.op, [_swapped(argument, swaps) for argument in x.arguments])
    return swaps.get(x, x) if isinstance(x, Entry) else x


def _anywhere(x: Term, change: Change) -> Iterator[Term]:
    """Each formula that has one such change in one place."""
    if isinstance(x, Operation):
        yield from change(x)
        for i, argument in enumerate(x.arguments):
            for changed in _anywhere(argument, change):
                yield Operation(x.op, [*x.arguments[:i], changed, *x.arguments[i + 1 :]])


def _lose_a_sign(x: Operation) -> Iterator[Term]:
    if x.op is ops.negative:
        yield x.arguments[0]
    if x.op is ops.subtract:
        yield _minus(x)
    if x.op in (ops.add, ops.subtract):
        for i, argument in enumerate(x.arguments):
            yield Operation(x.op, [*x.arguments[:i], _minus(argument), *x.arguments[i + 1 :]])


def _forget_a_path(x: Operation) -> Iterator[Term]:
    if x.op is ops.add:
        for i, argument in enumerate(x.arguments):
            yield Operation(x.op, [*x.arguments[:i], *x.arguments[i + 1 :]])
            if len(x.arguments) > 2:  # or all but one, as when only the last time step is counted
                yield argument


def _forget_a_term(x: Operation) -> Iterator[Term]:
    if x.op is ops.subtract:
        yield x.arguments[0]
    yield from _forget_a_path(x)


def _forget_the_slope(x: Operation) -> Iterator[Term]:
    if x.upstream is not None:
        yield x.upstream


def _forget_the_function(x: Operation) -> Iterator[Term]:
    if len(x.arguments) == 1 and x.op not in ARITHMETIC | CHAINS:
        yield x.arguments[0]


_ON_THE_WAY_BACK = (("slope", _forget_the_slope), ("path", _forget_a_path), ("sign", _lose_a_sign))
_ELSEWHERE = (("function", _forget_the_function), ("term", _forget_a_term), ("sign", _lose_a_sign))
