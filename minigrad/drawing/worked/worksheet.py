"""A tape that writes down a formula for each entry of each op's result, and keeps named steps."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Op, Tensor, mode, wrap
from minigrad.engine.tracing import Listener

from ..analysis.text import subscript, superscript
from .entries import each, formulas_of
from .terms import TESTS, Entry, Operation, Term, UnworkableError, evaluate, term

LONGEST = 50_000  # parts of all the formulas on a sheet


class Name(NamedTuple):
    """What a quantity is called: a letter or word, the number of its layer, and its time step.

    >>> name = Name("W", layer=1, of="L")
    >>> name.symbol(), name.key
    ('∂L/∂W⁽¹⁾', 'dL/dW1')
    """

    stem: str
    layer: int | None = None
    t: int | None = None
    of: str | None = None  # for a gradient: what is differentiated
    new: bool = False  # for a weight after its update

    def symbol(self, index: tuple[int, ...] = (), shape: tuple[int, ...] = ()) -> str:
        """As it is printed; with an `index`, that entry of an array of this `shape`."""
        text = self.stem + ("" if self.layer is None else f"⁽{superscript(self.layer)}⁾")
        text += "" if self.t is None else f"⟨{self.t}⟩"
        text += ("," if max(shape, default=0) > 9 else "").join(subscript(i + 1) for i in index)
        return f"∂{self.of}/∂{text}" if self.of else f"new {text}" if self.new else text

    @property
    def key(self) -> str:
        """As it is typed."""
        text = self.stem.replace("δ", "delta") + ("" if self.layer is None else str(self.layer))
        text = unicodedata.normalize("NFKC", text) + ("" if self.t is None else f"_{self.t}")
        return f"d{self.of}/d{text}" if self.of else f"{text}_new" if self.new else text


class Step(NamedTuple):
    """A quantity. Its array of `entries` has no axis of length 1."""

    name: Name
    entries: Array
    part: str  # the heading that it stands under

    @property
    def values(self) -> Array:
        return np.array([x.value for x in self.entries.flat]).reshape(self.entries.shape)


class UnheardError(ValueError):
    """Code took plain numbers out of a Tensor, so that its formula cannot be followed."""


class Worksheet(Listener):
    """The `givens` and the `steps` of a calculation. It knows a Tensor by the array inside.

    >>> from minigrad.drawing.worked.writing import line
    >>> with Worksheet().writing() as sheet:
    ...     x = sheet.given(Name("x"), [3.0, 4.0])
    ...     _ = sheet.step(Name("s"), x @ x)
    >>> line(sheet.steps[0].entries.item())
    's = x₁ · x₁ + x₂ · x₂ = 3 · 3 + 4 · 4 = 25'
    """

    def __init__(self) -> None:
        super().__init__()
        self.givens: list[Step] = []
        self.steps: list[Step] = []
        self.part = ""  # the heading of the steps to come
        self.shows_tests = False  # whether a comparison is written out, or only its outcome
        self._formulas: dict[int, tuple[Array, Array]] = {}  # holding the array keeps its id taken
        self._length = 0  # of all the formulas written down
        self._opened = 0  # how many composite ops we are inside

    @contextmanager
    def writing(self) -> Iterator[Worksheet]:
        with self.listen(), mode.setting(grad=False, scope=()), np.errstate(all="ignore"):
            yield self

    def formulas(self, x: Any) -> Array:
        """The formula of each entry of `x`. What was not computed here is just its numbers."""
        value = x._value if isinstance(x, Tensor) else x
        return self._formulas[id(value)][0] if id(value) in self._formulas else each(term, value)

    def tensor(self, value: Any, formulas: Array) -> Tensor:
        """A Tensor with these numbers and these formulas."""
        array = np.asarray(value).view()
        self._formulas[id(array)] = formulas, array
        return wrap(array)

    def given(self, name: Name, value: Any) -> Tensor:
        """Add numbers that the calculation starts from."""
        value = np.asarray(value)
        value = value if value.dtype.kind == "f" else value.astype(float)
        return self._add(self.givens, name, value, np.full(value.shape, None))

    def step(self, name: Name, x: Tensor) -> Tensor:
        """Write `x` down. Formulas that use the result then have its symbol, not its formula."""
        formulas = self.formulas(x)
        self._length += sum(formula.size for formula in formulas.flat)
        if self._length > LONGEST:
            raise UnworkableError(f"The formulas of this calculation have over {LONGEST:,} parts.")
        return self._add(self.steps, name, x._value, formulas)

    def _add(self, to: list[Step], name: Name, value: Array, formulas: Array) -> Tensor:
        numbers, formulas = value.squeeze(), formulas.squeeze()
        entries = np.empty(numbers.shape, object)
        for index in np.ndindex(numbers.shape):
            formula = formulas.item(index)
            number = float(str(numbers[index]))  # the digits that a float32 really has
            number = 0.0 if _cancels(formula, numbers[index]) else number
            entries[index] = Entry(name.symbol(index, numbers.shape), number, formula)
        to.append(Step(name, entries, self.part))
        return self.tensor(value, entries.reshape(value.shape))

    def note(self, op: Op, inputs: Any, values: Any, params: dict[str, Any], value: Any) -> Tensor:
        """The result of an op, whose `value` is known, with its formulas."""
        value = np.asarray(value)
        if op in TESTS and not self.shows_tests:
            formulas = each(term, value)
        elif self._opened and op is ops.reductions.max_op:
            formulas = each(term, np.zeros(value.shape))  # softmax's shift, which cancels out
        elif op.is_builtin and op.composite and not op.elementwise:
            self._opened += 1
            formulas = self.formulas(op.forward(*inputs, **params))
            self._opened -= 1
        else:
            formulas = formulas_of(op, list(map(self.formulas, inputs)), values, params, value)
        return self.tensor(value, formulas)

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Array:
        return self.note(op, inputs, values, params, op.forward(*values, **params))._value

    def escape(self, tensor: Tensor) -> NoReturn:
        raise UnheardError("This code works on plain arrays, where it cannot be followed.")


def _cancels(formula: Term | None, value: Any) -> bool:
    """Whether a sum is 0 by hand, as 0.1 + 0.2 − 0.3 is."""
    if not isinstance(formula, Operation) or formula.op not in (ops.add, ops.subtract):
        return False
    return bool(abs(value) < 4 * np.finfo(value.dtype).eps * abs(evaluate(formula.arguments[0])))
