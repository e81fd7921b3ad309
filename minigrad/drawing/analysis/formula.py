"""Ops and their rules as mathematics, read off by running the real rule on named Tensors.

A formula is a template: `{g}` is the upstream gradient, `{y}` the op's result, and `{0}`, `{1}`...
its inputs. The same template takes names, `g · (1 − y²)`, or numbers, `1 · (1 − 0.964²)`.
"""

from __future__ import annotations

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from minigrad.engine import Array, Op, Tensor, wrap
from minigrad.engine.backward import unbroadcast
from minigrad.engine.sparse import Piece
from minigrad.engine.tracing import Listener
from minigrad.ops.indexing import fill

from .text import printable, superscript

LONGEST = 300  # characters; a longer rule is named, not written out

# How tightly each form binds, which decides where brackets are needed.
LOGIC, TEST, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)
_INFIX = {
    "bitwise_or": ("or", LOGIC),
    "bitwise_and": ("and", LOGIC),
    "equal": ("=", TEST),
    "not_equal": ("≠", TEST),
    "less": ("<", TEST),
    "less_equal": ("≤", TEST),
    "greater": (">", TEST),
    "greater_equal": ("≥", TEST),
    "add": ("+", SUM),
    "subtract": ("−", SUM),
    "multiply": ("·", PRODUCT),
    "divide": ("/", PRODUCT),
    "matmul": ("@", PRODUCT),
}


class Phrase(NamedTuple):
    """A piece of a formula."""

    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def literal(text: object) -> str:
    """`text` as part of a template."""
    return printable(text).replace("{", "{{").replace("}", "}}")


def filled(template: str, text_of: Callable[[str], str]) -> str:
    """`template`, with each field replaced by its text."""
    parts = string.Formatter().parse(template)
    return "".join(text + (text_of(key) if key else "") for text, key, _, _ in parts)


def _constant(value: Any) -> Phrase:
    if np.size(value) != 1:
        return Phrase("constant")
    text = f"{float(np.ravel(value)[0]):.6g}".replace("inf", "∞")
    return Phrase(text.replace("-", "−"), SIGN if text[0] == "-" or "e" in text else ATOM)


def _index(index: Sequence[Any]) -> str:
    def item(i: Any) -> str:
        if isinstance(i, slice):
            ends = (i.start, i.stop, i.step)[: 2 if i.step is None else 3]
            return ":".join("" if end is None else str(end) for end in ends)
        return "…" if i is ... else str(i)

    return f"[{', '.join(map(item, index))}]"


def _infix(a: Phrase, sign: str, b: Phrase, binding: int) -> Phrase:
    right = b.within(ATOM if b.binding == SIGN else binding + 1)
    return Phrase(f"{a.within(binding)} {sign} {right}", binding)


def _transposed(a: Phrase) -> Phrase:
    return Phrase(f"{a.within(ATOM)}ᵀ", POWER)


def _contraction(a: Phrase, b: Phrase, left: str, right: str, out: str) -> Phrase:
    """An einsum, as a matrix or outer product if it is one.

    Several axes may make the rows or the columns, so a convolution reads `windows @ kernel`.
    """
    if out == left + right:
        return _infix(a, "⊗" if left and right else "·", b, PRODUCT)
    inner = "".join(x for x in left if x in right)
    rows, columns = left.replace(inner, ""), right.replace(inner, "")
    first = {inner + rows: _transposed(a), rows + inner: a}.get(left)
    second = {columns + inner: _transposed(b), inner + columns: b}.get(right)
    if inner and first and second and out == rows + columns:
        return _infix(first, "@", second, PRODUCT)
    return Phrase(f"einsum({left},{right}→{out}; {a.text}, {b.text})")


def written(op: Op, terms: list[Phrase], params: dict[str, Any], shape: tuple[int, ...]) -> Phrase:
    """One op applied to `terms`, the first of which has this `shape`."""
    texts = [term.text for term in terms]
    match op.name if op.is_builtin else None, terms, params:
        case name, [a, b], _ if name in _INFIX:
            sign, binding = _INFIX[name]
            return _infix(a, sign, b, binding)
        case "negative", [a], _:
            return Phrase(f"−{a.within(POWER)}", SIGN)
        case "power", [a, Phrase("1")], _:
            return a
        case "power", [a, b], _ if b.text.removeprefix("−").isdecimal():
            return Phrase(a.within(ATOM) + superscript(int(b.text.replace("−", "-"))), POWER)
        case "power", [a, b], _:
            return Phrase(f"{a.within(ATOM)}^{b.within(ATOM)}", POWER)
        case "square", [a], _:
            return Phrase(f"{a.within(ATOM)}²", POWER)
        case "transpose", [a], {"axes": axes} if axes == (*range(len(axes) - 2), *axes[-2:]):
            return a if sorted(axes) == list(axes) else _transposed(a)
        case "contract", [a, b], {"spec": spec}:
            return _contraction(a, b, *spec)
        case "slice" | "gather", [a, *_], {"index": index}:
            return Phrase(a.within(ATOM) + _index(fill(index, texts[1:])))
    if len(texts) > 4:
        texts[2:-1] = ["…"]
    if (axis := params.get("axis")) is not None and op.name != "softmax":
        axes = np.ravel(axis).tolist()
        if len(axes) < len(shape) or op.variadic:
            texts.append(f"axis={axes[0] if len(axes) == 1 else tuple(axes)}")
    return Phrase(f"{literal(op.name)}({', '.join(texts)})")


class _FormulaTape(Listener):
    """A tape that writes down each op as it runs. It knows a Tensor by the array inside."""

    def __init__(self) -> None:
        super().__init__()
        self.terms: dict[int, tuple[Phrase, Array]] = {}  # holding the array keeps its id taken
        self.branched = False

    def named(self, value: Any, term: Phrase) -> Array:
        array: Array = np.asarray(value).view()
        self.terms[id(array)] = term, array
        return array

    def term(self, x: Any) -> Phrase:
        value = x._value if isinstance(x, Tensor) else x
        return self.terms[id(value)][0] if id(value) in self.terms else _constant(value)

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Array:
        term = written(op, list(map(self.term, inputs)), params, np.shape(values[0]))
        if len(term.text) > LONGEST:
            raise ValueError("Too long to read.")
        return self.named(op.forward(*values, **params), term)

    def branch(self, tensor: Tensor) -> None:
        self.branched = True

    def escape(self, tensor: Tensor) -> NoReturn:
        raise ValueError("The rule works on plain arrays, where it cannot be followed.")


class Formulas(NamedTuple):
    """How an op is computed, and its rule for each input (None where it sends nothing back)."""

    forward: Callable[[list[Phrase]], Phrase]  # from the terms of its inputs
    terms: list[Phrase]  # a field for each Tensor among them, and each plain number as it is
    rules: tuple[str | None, ...]


def formulas(node: Tensor, known: dict[Any, Formulas]) -> Formulas:
    """The formulas of the op that made `node`. `known` remembers them for ops of the same form.

    >>> formulas(mg.tanh(mg.Variable(0.5)), {}).rules
    ('{g} · (1 − {y}²)',)
    """
    op, params = node.op, node.params
    assert op is not None
    form = [(x.shape, x.requires_grad) if isinstance(x, Tensor) else x for x in node.inputs]
    key = (op, repr(params), *form)
    if key in known:
        return known[key]

    printer = _FormulaTape()
    g = wrap(printer.named(np.ones_like(node._value), Phrase("{g}")))
    y = wrap(printer.named(node._value, Phrase("{y}")))
    inputs = [
        wrap(printer.named(value, Phrase(f"{{{i}}}"))) if isinstance(x, Tensor) else x
        for i, (x, value) in enumerate(zip(node.inputs, node.saved, strict=True))
    ]
    terms = list(map(printer.term, inputs))

    def rule_for(i: int, x: Any) -> str | None:
        rule = op.rules[0 if op.variadic else i]
        if rule is None or not isinstance(x, Tensor) or not x.requires_grad:
            return None
        try:
            part = rule(g, y, *((inputs, i) if op.variadic else inputs), **params)
            if type(part) is Piece:
                return f"{printer.term(part.value).text} placed at {_index(part.where)}"
            return printer.term(unbroadcast(part, x.shape)).text
        except Exception:  # a user's rule need only work on arrays
            return f"{literal(op.name)}_backward({{g}}, {', '.join(t.text for t in terms)})"

    with printer.listen(), np.errstate(all="ignore"):
        rules = tuple(rule_for(i, x) for i, x in enumerate(node.inputs))
    forward = functools.partial(written, op, params=params, shape=np.shape(node.saved[0]))
    found = Formulas(forward, terms, rules)
    if not printer.branched:
        known[key] = found
    return found
