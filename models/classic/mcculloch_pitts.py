"""McCulloch-Pitts networks: logic in two layers, and finite automata when recurrent."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from minigrad.common.circuits import Logic
from minigrad.engine import Array
from minigrad.steps import Steps

from .base import Classifier, Estimator, in_blocks


class McCullochPittsCell(NamedTuple):
    """Fires if at least `threshold` of its excitatory lines are on, and no inhibitory line is.

    Args:
        threshold: How many excitatory lines must be on.
        excitatory: The names of the lines that count towards the threshold.
        inhibitory: The names of the lines of which any one stops the cell.

    >>> cell = models.McCullochPittsCell(1, ["a"], ["b"])  # a and not b
    >>> int(cell.fires({"a": 1, "b": 0})), int(cell.fires({"a": 1, "b": 1}))
    (1, 0)
    """

    threshold: int
    excitatory: Sequence[Hashable] = ()
    inhibitory: Sequence[Hashable] = ()

    def fires(self, lines: Mapping[Any, Any]) -> Any:
        """1 if the cell fires, or 0. `lines` maps each name to 0 or 1, or to an array of those."""
        excited = sum(lines[name] for name in self.excitatory) >= self.threshold
        inhibited = sum(lines[name] for name in self.inhibitory) > 0
        return np.where(inhibited, 0, excited)


@dataclass(eq=False)
class McCullochPitts(Classifier):
    """Any logic function, built from its truth table.

    The first layer has a cell for each row that fires on that row alone, and the second is an OR
    for each class. The first class needs no cells: it is the answer when nothing fires.
    It has no settings.

    >>> xor = models.McCullochPitts().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> xor.steps_
    cell  threshold  excitatory  inhibitory
      h1          1          x2          x1
      h2          1          x1          x2
      y1          1       h1 h2           -
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Build the cells from rows of bits `(rows, features)` and their labels `(rows,)`."""
        bits = self._bits(self._start(X))
        table: dict[tuple[bool, ...], int] = {}
        for i, (row, code) in enumerate(zip(bits, self._encode(y, len(bits)), strict=True)):
            same = table.setdefault(tuple(row), code) == code
            self._require(same, f"got row {i} twice, with different outputs.")

        self.inputs_ = [f"x{i + 1}" for i in range(self.n_features_in_)]
        self.hidden_: dict[str, McCullochPittsCell] = {}
        members: list[list[str]] = [[] for _ in self.classes_]
        for row, code in table.items():
            if code > 0:
                on = [name for name, bit in zip(self.inputs_, row, strict=True) if bit]
                off = [name for name, bit in zip(self.inputs_, row, strict=True) if not bit]
                members[code].append(name := f"h{len(self.hidden_) + 1}")
                self.hidden_[name] = McCullochPittsCell(len(on), on, off)
        self.outputs_ = {f"y{i}": McCullochPittsCell(1, on) for i, on in enumerate(members) if i}

        for name, (threshold, *lines) in (self.hidden_ | self.outputs_).items():
            excitatory, inhibitory = (" ".join(map(str, names)) or "-" for names in lines)
            self.steps_.record(
                cell=name, threshold=threshold, excitatory=excitatory, inhibitory=inhibitory
            )
        return self

    def _discriminants(self, rows: Array) -> Array:
        return in_blocks(self._fire, self._bits(rows), len(self.hidden_) // 16)

    def _fire(self, bits: Array) -> Array:
        lines = self._lines(bits)
        return np.column_stack([np.full(len(bits), 0.5), *(lines[name] for name in self.outputs_)])

    def _lines(self, bits: Array) -> dict[str, Any]:
        """Whether each input and each cell is on."""
        lines = dict(zip(self.inputs_, bits.T, strict=True))
        for name, cell in (self.hidden_ | self.outputs_).items():
            lines[name] = cell.fires(lines)
        return lines

    def _circuit(self, x: Any) -> Logic:
        rows = () if x is None else self._bits(self._only_row(self._rows(x, single=True)))
        return Logic(self.inputs_, [self.hidden_, self.outputs_], list(map(self._lines, rows)))


@dataclass(eq=False)
class RecurrentMcCullochPitts(Estimator):
    """Cells that may feed each other in loops. At each tick, all read the lines of the last tick.

    Args:
        inputs: The names of the input lines. A data frame's columns are matched to them.
        cells: A dict from each cell's name to its `(threshold, excitatory, inhibitory)`.
        start: The names of the cells that are on at first.

    This latch is set by one input line and cleared by the other:

    >>> latch = models.RecurrentMcCullochPitts(["on", "off"], {"m": (1, ["on", "m"], ["off"])})
    >>> latch.predict([[0, 0], [1, 0], [0, 0], [0, 1]]).ravel()
    array([0, 1, 1, 0])
    """

    inputs: Sequence[Hashable]
    cells: Mapping[Any, tuple[Any, ...]]
    start: Collection[Hashable] = ()

    def _checked_cells(self) -> dict[Any, McCullochPittsCell]:
        cells = {name: McCullochPittsCell(*cell) for name, cell in self.cells.items()}
        used = {line for cell in cells.values() for line in (*cell.excitatory, *cell.inhibitory)}
        unknown = (used - {*self.inputs} | {*self.start}) - {*cells}
        self._require(not unknown, f"has no input or cell called {unknown}.")
        self._require(cells.keys().isdisjoint(self.inputs), "has an input and a cell of one name.")
        return cells

    def _bits_of(self, X: Any) -> Array:
        rows = self._matrix(X, len(self.inputs), [str(name) for name in self.inputs])
        return self._bits(rows).astype(int)

    def _circuit(self, x: Any) -> Logic:
        cells, ticks = self._checked_cells(), []
        if x is not None:
            ticks.append({name: name in self.start for name in cells})
            for row in np.hstack([self._bits_of(x), self.predict(x)]):
                ticks.append(dict(zip([*self.inputs, *cells], row, strict=True)))
        return Logic(self.inputs, [cells], ticks, recurrent=True)

    def predict(self, X: Any) -> Array:
        """The input lines `(ticks, inputs)` to the cells after each tick, `(ticks, cells)`."""
        cells = self._checked_cells()
        state = {name: int(name in self.start) for name in cells}
        self.steps_, states = Steps(), []
        for t, row in enumerate(self._bits_of(X), 1):
            lines = dict(zip(self.inputs, row, strict=True)) | state
            state = {name: int(cell.fires(lines)) for name, cell in cells.items()}
            states.append(list(state.values()))
            firing = ", ".join(str(name) for name in cells if state[name]) or "-"
            self.steps_.record(t=t, x=row, firing=firing)
        return np.array(states)

    @classmethod
    def from_automaton(cls, transitions: Mapping[tuple[Any, Any], Any], start: Hashable) -> Self:
        """The network of a finite automaton, given as `{(state, symbol): next_state}`.

        It has an input line for each symbol, and a cell `(state, symbol, next_state)` for each
        transition. That cell fires when its symbol comes just after a cell that led to its state.
        """
        symbols = list(dict.fromkeys(symbol for _, symbol in transitions))
        first = (None, None, start)
        names = [first, *((*cause, effect) for cause, effect in transitions.items())]
        cells = {first: McCullochPittsCell(1)}  # on at the start, and never again
        for name in names[1:]:
            arrivals = [other for other in names if other[2] == name[0]]
            cells[name] = McCullochPittsCell(2, [name[1], *arrivals])
        return cls(symbols, cells, [first])

    def read(self, symbols: Iterable[Hashable]) -> list[Any]:
        """The cells that fire after these symbols, each of which turns on its own input line."""
        symbols = list(symbols)
        unknown = {*symbols} - {*self.inputs}
        self._require(not unknown, f"has the inputs {self.inputs}, but got {unknown}.")
        if not symbols:
            return list(self.start)
        last = self.predict([[symbol == line for line in self.inputs] for symbol in symbols])[-1]
        return [name for name, on in zip(self.cells, last, strict=True) if on]
