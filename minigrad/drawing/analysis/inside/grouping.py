"""Which ops of a step are drawn. Weighted sums and slices go into the layer that takes them."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from minigrad.engine import Tensor

from .. import notation
from ..links import op_name, unmasked
from .operands import Meaning, Operands

FEW = 6  # a step of so few ops is drawn op by op
MOVING = {"slice", "reshape", "transpose", "concatenate", "astype", "identity", "stop_gradient"}
_PRODUCTS = {"multiply", "matmul", "contract", "divide"}


class Grouping:
    """The `nodes` that compute the `results` of step `t`, and those of them that are `shown`.

    A mask changes nothing in a row that is not padding, so it is left out unless `is_padding`.
    """

    def __init__(
        self, operands: Operands, t: int, results: dict[Tensor, str], is_padding: bool
    ) -> None:
        self.operands, self.t = operands, t
        self.results = {x: x if is_padding else unmasked(x) for x in results}
        needed = set(self.results.values())
        for node in reversed(operands.loop.steps[t]):
            if node in needed:
                needed.update(filter(self.is_inside, node.inputs))
        self.nodes = [node for node in operands.loop.steps[t] if node in needed]
        self.within = needed | set(results)
        self.names = {x: str(x.name) for x in self.nodes if x.name}
        self.names |= {self.results[x]: name for x, name in results.items()}

        self.meanings: dict[tuple[Tensor, int], Meaning] = {}  # of all that is not computed here
        self.signals: dict[Tensor, list[int]] = {}  # the operands that are no weight or constant
        self._find_meanings()
        self.shown = self._choose()

    def is_inside(self, x: Any) -> bool:
        return isinstance(x, Tensor) and self.operands.step.get(x) == self.t and x.role != "input"

    def kinds(self, node: Tensor) -> list[str]:
        """For each operand: "inside", "state", "input", "weight" or "constant"."""
        found = (self.meanings.get((node, i)) for i in range(len(node.inputs)))
        return [meaning.kind if meaning else "inside" for meaning in found]

    def _find_meanings(self) -> None:
        results = set(self.results.values())
        standing: dict[Tensor, Meaning] = {}  # nodes like `U[:, :n]` and `x[t]`
        for node in self.nodes:
            for i, x in enumerate(node.inputs):
                if not self.is_inside(x):
                    self.meanings[node, i] = self.operands.meaning(node, i)
                elif x in standing:
                    self.meanings[node, i] = standing[x]
            kinds, name = self.kinds(node), op_name(node)
            signals = [i for i, kind in enumerate(kinds) if kind not in ("weight", "constant")]
            is_result = node in results
            if not signals and node not in self.names:
                standing[node] = Meaning("weight")
            elif not is_result and kinds[0] == "input" and name in ("slice", "gather"):
                standing[node] = Meaning("input", node.name)
            elif not is_result and kinds[0] == "state" and name == "stop_gradient":
                standing[node] = self.meanings[node, 0]._replace(is_cut=True)
            else:
                self.signals[node] = signals

    def is_linear(self, node: Tensor) -> bool:
        name, alone = op_name(node), len(self.signals[node]) == 1
        return name in {*MOVING, "add", "subtract", "negative"} or (name in _PRODUCTS and alone)

    def is_plumbing(self, node: Tensor) -> bool:
        """Whether the node only moves numbers about, or applies dropout's fixed factors."""
        pairs = zip(self.kinds(node), node.inputs, strict=True)
        fixed = any(kind == "constant" and isinstance(x, Tensor) for kind, x in pairs)
        return op_name(node) in MOVING or (op_name(node) == "multiply" and fixed)

    def _choose(self) -> set[Tensor]:
        cuts = any(op_name(node) in ("slice", "concatenate") for node in self.signals)
        ops = sum(not self.is_plumbing(node) for node in self.signals)
        by_op = ops <= FEW and not cuts and len(self.names) == len(self.results)
        shown: set[Tensor] = set()
        summed: set[Tensor] = set()
        for node, signals in self.signals.items():
            users = self.operands.graph.users[node]
            inputs = [node.inputs[i] for i in signals if (node, i) not in self.meanings]
            weighted = "weight" in self.kinds(node) or not summed.isdisjoint(inputs)
            if node in self.names or not self.within.issuperset(users):
                shown.add(node)
            elif weighted and self.is_linear(node) and not by_op:
                gated = any(len(self.signals[x]) > 1 and not self.is_linear(x) for x in users)
                (shown if gated else summed).add(node)
            elif not self.is_plumbing(node):
                is_cut_up = all(op_name(user) == "slice" for user in users)
                (summed if is_cut_up else shown).add(node)
        return shown

    def region(self, node: Tensor) -> tuple[list[Tensor], list[tuple[Tensor, int]]]:
        """The nodes that a shown one stands for, and the operands by which values enter them."""
        region, entries = {node}, []
        stack = [(node, i) for i in reversed(self.signals[node])]
        while stack:
            user, i = stack.pop()
            if (user, i) in self.meanings or (x := user.inputs[i]) in self.shown:
                entries.append((user, i))
            elif x not in region:
                region.add(x)
                stack += [(x, j) for j in reversed(self.signals[x])]
        return sorted(region, key=attrgetter("serial")), entries

    def turned_gates(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each gate z for which the course writes 1 − Γu, with the node that computes 1 − z."""
        for gate, name in self.names.items():
            users = [user for user in self.operands.graph.users[gate] if user in self.shown]
            keeps = any(op_name(x) == "multiply" and "state" in self.kinds(x) for x in users)
            rests = [x for x in users if op_name(x) == "subtract" and _is_one(x.inputs[0])]
            if gate in self.shown and rests and notation.is_turned(name, keeps):
                yield gate, rests[0]


def _is_one(x: Any) -> bool:
    return not isinstance(x, Tensor) and x == 1
