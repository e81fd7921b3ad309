"""A formula as text, with its signs and constant factors gathered as a person would."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from minigrad import ops

from ..analysis.formula import ATOM, POWER, PRODUCT, SIGN, SUM, Phrase, filled, literal, written
from ..analysis.text import decimal
from .terms import TESTS, Constant, Entry, Operation, Term, decided, evaluate

Spell = Callable[[Entry], Phrase]


def numeral(x: float, digits: int = 4) -> str:
    """A number in a worked example. A half rounds away from zero, whatever its last bit is."""
    return decimal(x * (1 + 1e-12) if digits < 11 else x, digits).replace("-", "−")


def in_symbols(x: Term) -> str:
    return filled(_phrase(x, lambda entry: Phrase(literal(entry.symbol))).text, str)


def in_numbers(x: Term, digits: int = 4) -> str:
    phrase = _phrase(decided(x), lambda entry: _number(numeral(entry.value, digits)))
    return filled(phrase.text, str)


def line(entry: Entry, digits: int = 4) -> str:
    """Such as `δ = e · y · (1 − y) = 0.4273 · 0.5727 · (1 − 0.5727) = 0.1046`."""
    formula = entry.formula
    forms = (
        []
        if formula is None
        else [in_symbols(formula), in_numbers(formula, _enough(entry, digits))]
    )
    return " = ".join([entry.symbol, *dict.fromkeys([*forms, numeral(entry.value, digits)])])


def _enough(entry: Entry, digits: int) -> int:
    """The decimals from which a reader gets this entry. For 1 − y², y = 0.99999 needs more."""
    assert entry.formula is not None
    close = min(2 * 10.0**-digits, 0.05 * abs(entry.value) or 1)  # about the last digit shown
    for more in range(digits, digits + 6):
        printed = functools.partial(_as_printed, digits=more)
        if abs(evaluate(entry.formula, printed) - entry.value) <= close:
            return more
    return digits


def _as_printed(entry: Entry, digits: int) -> float:
    return float(numeral(entry.value, digits).replace("−", "-"))


class _Signed(NamedTuple):
    """A phrase with its minus sign kept apart, so that two such signs can cancel."""

    negative: bool
    phrase: Phrase
    opposite: Phrase | None = None  # for a − b, it is b − a


def _number(text: str) -> Phrase:
    return Phrase(text, SIGN if text[0] == "−" or "e" in text else ATOM)


def _constant(value: float) -> Phrase:
    """A number from 0 up. One such as 1/3, which no decimal gives exactly, is a fraction."""
    if math.isfinite(value) and not math.isclose(round(value, 5), value, rel_tol=1e-6):
        fraction = Fraction(value).limit_denominator(100)
        if math.isclose(fraction, value, rel_tol=1e-6):
            return Phrase(str(fraction), SUM)
    return _number(numeral(value, 6))


def _phrase(x: Term, spell: Spell) -> Phrase:
    negative, phrase, opposite = _signed(x, spell)
    return (opposite or Phrase(f"−{_after_sign(phrase)}", SUM)) if negative else phrase


def _after_sign(phrase: Phrase) -> str:
    return f"({phrase.text})" if phrase.text[0] == "−" else phrase.within(PRODUCT)


def _signed(x: Term, spell: Spell) -> _Signed:
    if isinstance(x, Constant):
        return _Signed(x.value < 0, _constant(abs(x.value)))
    if isinstance(x, Entry):
        return _Signed(False, spell(x))
    assert isinstance(x, Operation)
    if x.op in (ops.add, ops.subtract):
        return _sum([_times(sign, _signed(part, spell)) for sign, part in _summands(x)])
    if x.op in (ops.multiply, ops.negative, ops.identity):
        return _product(x, spell)
    if x.op is ops.divide:
        top, bottom = (_signed(part, spell) for part in x.arguments)
        phrase = written(x.op, [top.phrase, bottom.phrase], {}, ())
        return _Signed(top.negative != bottom.negative, phrase)
    phrases = [_phrase(part, spell) for part in x.arguments]
    if x.op in (ops.maximum, ops.minimum):
        return _Signed(False, Phrase(f"{x.op.name[:3]}({', '.join(p.text for p in phrases)})"))
    phrase = written(x.op, phrases, {}, ())
    return _Signed(False, Phrase(f"[{phrase.text}]") if x.op in TESTS else phrase)


def _times(negative: bool, x: _Signed) -> _Signed:
    return x._replace(negative=negative != x.negative)


def _summands(x: Term) -> list[tuple[bool, Term]]:
    """The parts of a sum, each with whether it is taken away."""
    if isinstance(x, Operation) and x.op is ops.subtract:
        return [*_summands(x.arguments[0]), (True, x.arguments[1])]
    if isinstance(x, Operation) and x.op is ops.add:
        return [part for argument in x.arguments for part in _summands(argument)]
    return [(False, x)]


def _sum(parts: list[_Signed]) -> _Signed:
    opposites = [_times(True, part) for part in parts]
    if len({part.negative for part in parts}) > 1:
        return _Signed(False, _joined(parts), _joined(opposites))
    return _Signed(parts[0].negative, _joined(opposites if parts[0].negative else parts))


def _joined(parts: list[_Signed]) -> Phrase:
    """A sum, which starts with a part that is added. At least one is."""
    first = next(i for i, part in enumerate(parts) if not part.negative)
    rest = parts[:first] + parts[first + 1 :]
    signed = [f" {'−' if part.negative else '+'} {_after_sign(part.phrase)}" for part in rest]
    return Phrase(parts[first].phrase.text + "".join(signed), SUM)


def _factors(x: Term) -> list[Term]:
    if isinstance(x, Operation) and x.op in (ops.multiply, ops.negative, ops.identity):
        sign: list[Term] = [Constant(-1.0)] if x.op is ops.negative else []
        return sign + [factor for part in x.arguments for factor in _factors(part)]
    return [x]


def _product(x: Term, spell: Spell) -> _Signed:
    factors = _factors(x)
    constant = math.prod(part.value for part in factors if isinstance(part, Constant))
    others = [_signed(part, spell) for part in factors if not isinstance(part, Constant)]
    negative = (sum(part.negative for part in others) + (constant < 0)) % 2 == 1
    phrases = [part.phrase for part in others]
    if not phrases or not math.isclose(abs(constant), 1, rel_tol=1e-6):
        phrases.insert(0, _constant(abs(constant)))
    if len(phrases) == 1:
        return _Signed(negative, phrases[0], others[0].opposite if others else None)
    return _Signed(negative, Phrase(" · ".join(p.within(POWER) for p in phrases), PRODUCT))
