"""Numbers for worked examples, rounded so that a reader who checks them gets the same result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .text import number, superscript

_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")


def rounded(x: float, digits: int = 2) -> str:
    """`x` to so many decimals, or significant digits if it is small. Exact numbers stay short.

    >>> [rounded(x) for x in (4, -4.5, 0.8004, 0.01234, 123.456, 3.33e-6)]
    ['4', '−4.5', '0.80', '0.012', '123', '3.3×10⁻⁶']
    """
    x = float(x)
    if x == 0 or not math.isfinite(x):
        return number(x)
    mantissa, power = f"{x:.{digits - 1}e}".split("e")
    if -3 <= int(power) <= 4:
        decimals = digits - int(power) - (int(power) < 0)
        text, tail = f"{x:.{max(decimals, 0)}f}", ""
    else:
        text, tail = mantissa, f"×10{superscript(int(power))}"
    if not tail and decimals >= 0 and _is_halfway(x, decimals):  # readers round it either way
        text = f"{x:.{decimals + 1}f}"
    if "." in text and digits < 6 and math.isclose(read(text + tail), x, rel_tol=2e-7):
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", "−") + tail


def _is_halfway(x: float, decimals: int) -> bool:
    text = f"{x:.{decimals + 1}f}"
    return decimals < 6 and text.endswith("5") and math.isclose(float(text), x, rel_tol=2e-7)


def signed(x: float, digits: int = 2) -> str:
    """`x` rounded, with its sign even if that is +."""
    return ("+" if x > 0 else "") + rounded(x, digits)


def read(text: str) -> float:
    """The number that a reader takes `text` for."""
    return float(text.replace("×10", "e").replace("∞", "inf").translate(_PLAIN))


def factor(text: str) -> str:
    """A printed number as one factor of a product: in brackets if it has a sign or a power."""
    return f"({text})" if text[0] in "+-−" or "×" in text or "e" in text else text


def added(terms: Iterable[str]) -> str:
    """Printed numbers as a sum.

    >>> added(["+4", "−1", "+2"])
    '+4 − 1 + 2'
    """
    first, *others = terms
    return " ".join([first, *(f"{'−' if x[0] in '-−' else '+'} {x.lstrip('+-−')}" for x in others)])


class Working(NamedTuple):
    """One line of arithmetic in print. `equals` is "≈" if the reader would get another result."""

    operands: list[str]
    equals: str
    result: str


def working(
    compute: Callable[[list[float]], float],
    operands: Sequence[float],
    result: float | None = None,
    digits: int = 2,
    spare: int = 8,
    write: Callable[[float, int], str] = rounded,
) -> Working:
    """Print `operands` with the fewest digits from which `compute` gives the printed result.

    Args:
        compute: The arithmetic that the reader does, from a list of numbers.
        operands: The numbers that go in.
        result: What the graph really computed; by default `compute(operands)`.
        digits: The digits of the result, and the fewest of the operands.
        spare: How many more digits the operands have room for.
        write: Prints a number to so many digits, as `rounded` and `signed` do.

    >>> working(sum, [1 / 3, 1 / 3])
    Working(operands=['0.333', '0.333'], equals='=', result='0.67')
    >>> working(lambda y: 1 - y[0] ** 2, [math.tanh(7)])
    Working(operands=['0.99999834'], equals='=', result='3.3×10⁻⁶')
    """
    with np.errstate(all="ignore"):
        exact = compute([np.float64(x) for x in operands]) if result is None else result
        answer = write(exact, digits)
        tries: dict[
            str, list[str]
        ] = {}  # the first way of printing the operands that leads to each result
        for more in range(spare + 1):
            texts = [write(x, digits + more) for x in operands]
            by_hand = write(compute([np.float64(read(x)) for x in texts]), digits)
            if by_hand == answer or read(by_hand) == read(answer):
                return Working(texts, "=", answer)
            tries.setdefault(by_hand, texts)
    return Working(tries[by_hand], "≈", answer)  # as near as the graph's own rounding allows
