"""One model's numbers as the time view needs them: arranged in layers, and put into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad.drawing.analysis import notation
from minigrad.drawing.analysis.flow import Flow, Shares
from minigrad.drawing.analysis.inside.cell import Cell
from minigrad.drawing.analysis.inside.operands import Operands
from minigrad.drawing.analysis.inside.reader import MOST_OPS, Cells
from minigrad.drawing.analysis.loops import Unrolled
from minigrad.drawing.analysis.readouts import SharedWeight, recurrent_weight
from minigrad.drawing.analysis.step_losses import StepLosses
from minigrad.drawing.analysis.text import number, printable
from minigrad.drawing.analysis.through_time import measure
from minigrad.drawing.analysis.walk import Walk, start_of
from minigrad.drawing.render.options import Options
from minigrad.engine import Array, Tensor

from ..step import TimeStep

Losses: TypeAlias = Tensor | Sequence[Tensor] | Mapping[str, Tensor]
Labels: TypeAlias = Sequence[Any] | Mapping[str, Sequence[Any]] | Array
Tier: TypeAlias = list[Flow]  # layers that read the same input, as a Bidirectional's two do
Stage: TypeAlias = list[Tier]  # a stack of tiers from the input up, such as an encoder

_BLANKS = {" ": "␣", "\n": "↵", "\t": "⇥"}


class Network:
    """What is drawn for one loss. `stages` follow one another in time: encoder, then decoder."""

    def __init__(
        self, name: str | None, loss: Tensor, follow: int | None, options: Options
    ) -> None:
        graph = Unrolled(start_of(loss))
        self.name, self.options, self.course = name, options, options.course
        self.losses = StepLosses(graph)
        self.root = graph.root if follow is None else self.losses.followed(follow)
        self.graph, self.walk = graph, Walk.of(self.root)
        self.flows = measure(graph, self.walk)
        self.rows = {flow: f"row{j}" for j, flow in enumerate(self.flows.values())}
        self.last = list(self.flows.values())[-1]  # the steps' losses stand on this one
        self.followed = None if self.root is graph.root else (follow or 0) % len(self.last)
        self.stages = _arrange(list(self.flows.values()))
        self.lengths = [max(len(f) for tier in stage for f in tier) for stage in self.stages]
        self.labels: list[list[str]] = [[] for _ in self.stages]
        self._cells: dict[Flow, Cells] = {}

    def cell(self, flow: Flow, t: int, general: bool = False) -> Cell | None:
        """The inside of the step in position `t`, unless it has too many ops to read."""
        cells = self._cells_of(flow)
        few = len(cells.operands.loop.steps[t]) <= MOST_OPS
        return cells.at(t, general=general) if few else None

    def _cells_of(self, flow: Flow) -> Cells:
        if flow not in self._cells:
            loop = next(loop for loop in self.graph.loops if loop.name == flow.name)
            self._cells[flow] = Cells(Operands(self.graph, loop), self.walk, self.course)
        return self._cells[flow]

    def recurrent_weight(self, flow: Flow) -> SharedWeight | None:
        return recurrent_weight(self._cells_of(flow).operands, flow, self.walk)

    def decay(self, flow: Flow) -> str:
        """How fast the gradient of each state fades or grows, in a sentence."""
        factors = flow.decay().items()
        changes = [f"∂L/∂{self.symbol(name, flow)} by {number(x, 3)}" for name, x in factors]
        if not changes:
            return ""
        text = f"Each step back multiplies {' and '.join(changes)} on average."
        return f"{text} More comes in from above." if np.count_nonzero(flow.above) > 1 else text

    def selector(self, flow: Flow, t: int) -> str:
        """How a page finds a step's marks."""
        return f".{self.rows[flow]}.t{t}"

    def step_title(self, flow: Flow, t: int) -> str:
        return TimeStep(flow.name, flow.times[t], flow.step_number(t), flow.kind).title()

    def label(self, labels: Labels) -> bool:
        """Give each stage the labels that are meant for it. False if some found no place."""
        if isinstance(labels, Mapping):
            placed = 0
            for i, stage in enumerate(self.stages):
                for given in (labels[f.name] for tier in stage for f in tier if f.name in labels):
                    self.labels[i] = step_labels(given, self.lengths[i])
                    placed += bool(self.labels[i])
            return placed == len(labels)
        if joined := step_labels(labels, sum(self.lengths)):
            ends = np.cumsum(self.lengths)
            self.labels = [joined[end - n : end] for end, n in zip(ends, self.lengths, strict=True)]
        else:
            self.labels[0] = step_labels(labels, self.lengths[0])
        return bool(self.labels[0])

    def head_shares(self) -> Shares | None:
        """The gradient of the head's weights: by step if each has a loss, or else as one part."""
        losses = self.losses
        if not losses.weights:
            return None
        if not losses.values:
            return Shares.of(1, [[g] for g in losses.weight_gradients(self.root).values()])
        parts = losses.weight_parts(self.walk, {t: self.factor(t) for t in losses.values})
        return Shares.of(len(self.last), parts)

    def factor(self, t: int) -> float:
        """∂L/∂Lₜ, for the loss that is drawn."""
        return self.losses.factors[t] if self.followed is None else float(t == self.followed)

    def formula(self) -> str:
        """The loss that is drawn, in terms of the steps' own."""
        losses, total = self.losses, float(self.root.item())
        if self.followed is not None:
            return f"L = {self.symbol('L', self.last, self.followed)} alone = {number(total, 3)}"
        if len(losses.values) < 2:
            return f"L = {number(total, 3)}"
        terms = [self.symbol("L", self.last, t) for t in losses.values]
        terms = terms if len(terms) <= 4 else [*terms[:2], "…", terms[-1]]
        factors = np.array(list(losses.factors.values()))
        if np.allclose(factors, 1):
            text = " + ".join(terms)
        elif np.allclose(factors, 1 / len(factors)):
            text = f"({' + '.join(terms)}) / {len(factors)}"
        else:
            text = f"weighted sum of {', '.join(terms)}"
        parts = factors * list(losses.values.values())
        rest = abs(total - sum(parts.tolist())) > 1e-4 * np.abs(parts).sum()
        return f"L = {text}{' + other terms' if rest else ''} = {number(total, 3)}"

    def symbol(self, name: str, flow: Flow, t: int | None = None) -> str:
        """A value's name, at step `t` if one is given: h₃, or a⟨3⟩ in the course's notation."""
        return notation.symbol(name, None if t is None else flow.step_number(t), self.course)

    def input_symbol(self, flow: Flow, t: int) -> str:
        """xₜ, or the step before's output if that is what step `t` reads."""
        before = t + (1 if flow.backwards else -1)
        if flow.feeds_back and 0 <= before < len(flow):
            return self.symbol("ŷ", flow, before)
        return self.symbol("x", flow, t)

    def gates(self, flow: Flow) -> dict[str, Array]:
        """The mean opening of each gate at each step, by the name to show."""
        means = flow.gate_means()
        return notation.in_course(flow, means) if self.course else means

    def description(self) -> str:
        """Such as "2-layer LSTM" or "GRU encoder and decoder"."""
        kinds = list(dict.fromkeys(flow.kind or flow.name for flow in self.flows.values()))
        kind = " + ".join(kinds) if len(kinds) <= 2 else "recurrent network"
        if any(len({f.backwards for f in tier}) > 1 for tier in self.stages[0]):
            kind = f"bidirectional {kind}"
        if len(self.stages) == 2:
            return " → ".join(kinds) if len(kinds) == 2 else f"{kind} encoder and decoder"
        depth = len(self.stages[0])
        return f"{depth}-layer {kind}" if depth > 1 and len(kinds) != 2 else kind


def named_losses(losses: Losses) -> list[tuple[str | None, Any]]:
    """Each loss with the name of its model; one loss alone needs none."""
    if isinstance(losses, (list, tuple)):
        losses = {f"Model {i}": loss for i, loss in enumerate(losses, 1)}
    if not isinstance(losses, Mapping):
        return [(None, losses)]
    if not losses:
        raise ValueError("There is no loss to draw. Pass a Tensor, or a dict of them by name.")
    return [(str(name), loss) for name, loss in losses.items()]


def _arrange(flows: list[Flow]) -> list[Stage]:
    """Put each layer above those that feed it, and after those that hand it their last state."""
    places: dict[Flow, tuple[int, int]] = {}
    for flow in flows:
        above = [(s, depth + 1) for f, (s, depth) in places.items() if flow.name in f.feeds]
        after = [(s + 1, 0) for f, (s, _) in places.items() if flow.name in f.hands_to]
        places[flow] = max([(0, 0), *above, *after])
    stages: dict[int, dict[int, Tier]] = {}
    for flow, (stage, depth) in sorted(places.items(), key=lambda item: item[1]):
        stages.setdefault(stage, {}).setdefault(depth, []).append(flow)
    return [list(tiers.values()) for tiers in stages.values()]


def step_labels(labels: Sequence[Any] | Array, count: int) -> list[str]:
    """`count` labels, from a sequence or from a text's characters or words; none if they differ."""
    if isinstance(labels, str) and len(labels) != count:
        labels = labels.split()
    tokens = [_BLANKS.get(str(label)) or printable(label) for label in labels]
    return tokens if len(tokens) == count else []
