"""Reading a `Cell` off the graph: the value, formula and gradients of each part.

The gradient on a wire comes from the engine's backward pass, run through its target's ops alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from minigrad.engine import Array, Tensor
from minigrad.engine.backward import chain_rule, walk

from .. import notation
from ..formula import SIGN, SUM, Phrase, filled, literal, written
from ..links import op_name, unmasked
from ..runs import numbering_shift
from ..summaries import add_into
from ..text import shorten, unique
from ..walk import Edge, Walk
from ..working import rounded
from .cell import Cell, Exit, Part, Wire, total
from .grouping import Grouping
from .operands import Operands

MOST_OPS = 500  # in a step
SIGNS = {"add": "+", "subtract": "−", "multiply": "×", "matmul": "×", "contract": "×"}
SIGNS |= {"divide": "÷", "negative": "−", "sigmoid": "σ", "identity": "="}


class Cells:
    """The cells of one loop, with the gradients of a backward pass, in either notation."""

    def __init__(self, operands: Operands, backward: Walk, course: bool = False) -> None:
        self.operands, self.grads, self.course = operands, backward.grads, course
        self.arrivals: dict[Tensor, list[Edge]] = defaultdict(list)
        for edge in backward.edges:
            if (x := edge.node.inputs[edge.position]) in operands.step:
                self.arrivals[x].append(edge)

    def at(self, t: int, example: int | None = None, general: bool = False) -> Cell:
        """The step in position `t`, for one row of the batch: by default the first real one.

        If `general`, its symbols are hₜ and hₜ₋₁ and not those of its own number.
        """
        if (count := len(self.operands.loop.steps[t])) > MOST_OPS:
            raise ValueError(f"This step has {count:,} nodes, but {MOST_OPS} is the limit.")
        with np.errstate(all="ignore"):
            return _Reader(self, t, example, general).cell()


class _Reader:
    def __init__(self, cells: Cells, t: int, example: int | None, general: bool) -> None:
        self.cells, self.t, self.loop = cells, t, cells.operands.loop
        self.number = None if general else self.loop.times[t] + numbering_shift(self.loop.times)
        found = {name: nodes[t] for name, nodes in self.loop.states.items()}
        self.states = {node: name for name, node in found.items() if node is not None}
        self._choose_example(example)
        self.groups = Grouping(cells.operands, t, self.states | self._outputs(), self.is_padding)
        self.turned = dict(self.groups.turned_gates()) if cells.course else {}
        self.parts: dict[Hashable, Part] = {}
        self.phrases: dict[Tensor, Phrase] = {}  # how later formulas refer to each node

    def _choose_example(self, example: int | None) -> None:
        state = next(iter(self.states), self.loop.steps[self.t][-1])
        batched = state.ndim > 1 and (state.role == "state" or state.shape[-1] > 1)
        self.examples = len(state) if batched else 1
        masked = unmasked(state) is not state
        real = np.ravel(state.saved[0]).tolist() if masked else [True] * self.examples
        if example is None:
            example = real.index(True) if any(real) else 0
        if example not in range(self.examples):
            raise ValueError(f"example is a row from 0 to {self.examples - 1}, not {example!r}.")
        self.example, self.is_padding = example, not real[example]

    def _outputs(self) -> dict[Tensor, str]:
        """What an RNN's cell gives out besides its states. A hand-written step may hold a loss."""
        operands = self.cells.operands
        if not any(state.role == "state" for state in self.states):
            return {}
        return {
            node: unmasked(node).name or "y"
            for node in self.loop.steps[self.t]
            if node.ndim > 1
            and node not in operands.graph.state
            and unmasked(node) not in operands.graph.state
            and any(operands.step.get(user) != self.t for user in operands.graph.users[node])
        }

    def _row(self, array: Any) -> Array:
        array = np.asarray(array)
        batched = array.ndim > 1 and len(array) == self.examples
        return np.ravel(array[self.example] if batched else array).astype(float)

    def cell(self) -> Cell:
        for node in self.groups.nodes:
            terms = [self._term(node, i) for i in range(len(node.inputs))]
            self.phrases[node] = _written(node, terms)
            if node in self.groups.shown:
                self._add_part(node, terms)
        parts = sorted(self.parts.values(), key=lambda part: bool(part.formula))
        cell = Cell(parts, self._exits(), self.example, self.examples, self.is_padding)
        for gate, complement in self.turned.items():
            cell.turn(self.parts[gate], self.parts[complement])
        for part in (part for part in parts if not part.formula):
            part.gradient = total(wire.gradient for wire in cell.leaving(part))
        return cell

    def _symbol(self, name: str, is_old: bool = False) -> str:
        shift = -self.loop.stride if is_old else 0
        step = f"t{shift:+}".removesuffix("+0") if self.number is None else self.number + shift
        return notation.symbol(name, step, self.cells.course)

    def _source(self, node: Tensor, i: int) -> Part:
        """The part that gives an operand: an old state, an input, or one made earlier."""
        x = node.inputs[i]
        if (node, i) not in self.groups.meanings:
            return self.parts[x]
        kind, name, _ = self.groups.meanings[node, i]
        key = name if kind == "state" else x if isinstance(x, Tensor) else float(x)
        if key not in self.parts:
            if kind == "input":
                name = unique(name or "x", {str(p.name) for p in self.parts.values()})
            symbol = self._symbol(str(name), is_old=kind == "state")
            short = notation.symbol(str(name), course=self.cells.course)
            self.parts[key] = Part(kind, "", short, symbol, self._row(node.saved[i]))
        return self.parts[key]

    def _term(self, node: Tensor, i: int) -> Phrase:
        kind, x = self.groups.kinds(node)[i], node.inputs[i]
        if kind in ("state", "input") and node in self.groups.signals:
            return Phrase(literal(self._source(node, i).symbol))
        if self.groups.is_inside(x):
            return self.phrases[x]
        if isinstance(x, Tensor):
            return Phrase(literal(x.name or ("W" if kind == "weight" else "constant")))
        return Phrase(rounded(x, 3), SIGN) if x < 0 else Phrase(rounded(x, 3))

    def _add_part(self, node: Tensor, terms: list[Phrase]) -> None:
        groups = self.groups
        region, entries = groups.region(node)
        wires = self._send_back(node, region, entries)
        kind, label = self._describe(region, terms)
        taken = ", ".join(literal(source.symbol) for source in wires)
        in_brief = Phrase(f"{literal(label)}{'-layer' if kind == 'layer' else ''}({taken})")
        if any(op_name(x) == "slice" for x in region):  # only where it came from can be read
            self.phrases[node] = in_brief
        formula, value = filled(self.phrases[node].text, str), self._row(node._value)
        part = self.parts[node] = Part(kind, label, None, formula, value, formula=formula)
        part.wires = [Wire(source, part, gradient) for source, gradient in wires.items()]
        part.gradient = self._row(self.cells.grads[node]) if node in self.cells.grads else None
        part.is_gate = label in ("σ", "clip") and bool(np.all((value >= 0) & (value <= 1)))
        if len(region) == 1 and kind == "op":
            self._add_arithmetic(part, node, terms)

        if name := groups.names.get(node) or self._letter(kind, label):
            if self.cells.course and (part.is_gate or node in self.turned):
                name = notation.COURSE_GATES.get(name, name)
            part.name, part.symbol = (
                notation.symbol(name, None, self.cells.course),
                self._symbol(name),
            )
            self.phrases[node] = Phrase(literal(part.symbol))
        elif kind == "layer":
            part.symbol, self.phrases[node] = filled(in_brief.text, str), in_brief
        if node in self.turned:
            self.phrases[node] = Phrase(f"1 − {part.symbol}", SUM)
        elif node in set(self.turned.values()):
            self.phrases[node] = Phrase(part.wires[0].source.symbol)

    def _letter(self, kind: str, label: str) -> str | None:
        """A, B and so on for nameless gates, which their formulas might not tell apart."""
        if kind != "layer" or label == "linear":
            return None
        taken = {*self.groups.names.values(), *(part.name for part in self.parts.values())}
        return next((letter for letter in "ABCDEFGHIJK" if letter not in taken), None)

    def _describe(self, region: list[Tensor], terms: list[Phrase]) -> tuple[str, str]:
        """A part's kind, and its label: a sign, with any constant or weight, as in "1 −"."""
        groups, node = self.groups, region[-1]
        working = [x for x in region if not groups.is_plumbing(x)] or [node]
        weighted = any("weight" in groups.kinds(x) for x in region)
        if weighted and any(x is not node for x in working):
            bends = [x for x in working if not groups.is_linear(x)]
            return "layer", _sign(bends[-1]) if bends else "linear"
        kind, sign, signals = (
            "weight" if weighted else "op",
            _sign(working[-1]),
            groups.signals[node],
        )
        if unmasked(node) is not node:
            return kind, "mask"
        if len(terms) != 2 or len(signals) != 1 or op_name(node) not in SIGNS:
            return kind, sign
        other = filled(terms[1 - signals[0]].text, str)
        return kind, f"{other} {sign}" if signals == [1] and sign in "−÷" else f"{sign} {other}"

    def _send_back(
        self, node: Tensor, region: list[Tensor], entries: list[tuple[Tensor, int]]
    ) -> dict[Part, Array | None]:
        """What each part that feeds the region gets back through it."""
        sources = {entry: self._source(*entry) for entry in entries}
        arrived: dict[Part, Array] = {}

        def send(user: Tensor, i: int, *values: Any) -> Any:
            part, meaning = chain_rule(user, i, *values), self.groups.meanings.get((user, i))
            if (user, i) not in sources:
                return part
            if part is not None and not (meaning and meaning.is_cut):
                add_into(arrived.setdefault(sources[user, i], np.zeros(user.saved[i].shape)), part)
            return None

        if node in self.cells.grads:
            feeding = [user.inputs[i] for user, i in entries]
            wanted = [x for x in feeding if isinstance(x, Tensor) and x.requires_grad]
            walk([*wanted, *region], self.cells.grads[node], send)
        return {x: self._row(arrived[x]) if x in arrived else None for x in sources.values()}

    def _add_arithmetic(self, part: Part, node: Tensor, terms: list[Phrase]) -> None:
        """Let a reader check one unit of a part that is one elementwise op."""
        op, signals, params = node.op, self.groups.signals[node], node.params
        constants = {i: x for i, x in enumerate(node.inputs) if i not in signals}
        if op is None or not op.elementwise or len(signals) != len(part.wires):
            return
        if any(isinstance(x, Tensor) for x in constants.values()):
            return

        def merged(given: list[Any], fixed: dict[int, Any]) -> list[Any]:
            by_place = fixed | dict(zip(signals, given, strict=True))
            return [by_place[i] for i in range(len(by_place))]

        fields = [Phrase(f"{{{k}}}") for k in range(len(signals))]
        part.pattern = _written(node, merged(fields, dict(enumerate(terms)))).text
        part.arithmetic = lambda values: float(op.forward(*merged(values, constants), **params))

    def _exits(self) -> list[Exit]:
        graph, groups, exits = self.cells.operands.graph, self.groups, []
        then = "the next step" if self.number is None else f"step {self.number + self.loop.stride}"
        inner = groups.shown - set(groups.results.values())
        for node in (*groups.results, *(x for x in groups.nodes if x in inner)):
            gradients: dict[str, Array] = {}
            for user, _, _, sent in self.cells.arrivals.get(node, []):
                if user not in groups.within:
                    onward = user in graph.reach and graph.continues(user, self.loop, self.t)
                    where = then if onward else "above"
                    add_into(gradients.setdefault(where, np.zeros(node.shape)), sent)
            if gradients or node in groups.results:
                rows = {where: self._row(gradient) for where, gradient in gradients.items()}
                part = self.parts[groups.results.get(node, node)]
                exits.append(Exit(part, part.name if node in self.states else None, rows))
        return exits


def _sign(node: Tensor) -> str:
    return SIGNS.get(op_name(node) or "") or (node.op.name if node.op else "")


def _written(node: Tensor, terms: list[Phrase]) -> Phrase:
    """The node's op applied to `terms`. An op that changes no number is left out."""
    assert node.op is not None
    if op_name(node) in ("reshape", "astype", "identity", "stop_gradient"):
        return terms[0]
    if op_name(node) == "concatenate":
        return Phrase(f"[{', '.join(term.text for term in terms)}]")
    phrase = written(node.op, terms, node.params, np.shape(node.saved[0]))
    if len(phrase.text) > 300:
        return Phrase(literal(shorten(filled(phrase.text, str), 200)))
    return phrase
