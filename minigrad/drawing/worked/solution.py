"""A graph and the engine's own backward pass, written out on a worksheet."""

from __future__ import annotations

from collections.abc import Callable, Set
from itertools import groupby
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Operand, Tensor
from minigrad.engine.backward import chain_rule, seed_for, topological, walk
from minigrad.engine.sparse import Piece
from minigrad.ops.sliding import Sliding

from ..analysis.walk import require_loss
from ..documents.blocks import Block, Equations, Heading, Math, Matrix, Paragraph
from ..documents.blocks import Piece as Part
from .entries import each, unopened
from .outline import Outline, is_function
from .terms import TESTS, Constant, Entry, Operation, Term, UnworkableError, operations_in
from .worksheet import Name, Step, UnheardError, Worksheet
from .writing import line, numeral

MOST_NUMBERS = 3000  # in all the nodes of a graph
FORWARD, BACKWARD = "Forward pass", "Backward pass"


class Solution:
    """The forward and backward pass of `loss`, as the steps of its `sheet`.

    Args:
        loss: A Tensor with its graph.
        seed: The gradient to start from, as for `backward`.
        weights: The leaves whose gradients are wanted; by default all that have one.
        every_op: Whether each op and its gradient get a line. `sent` then has the formulas of what
            each node sends back to each input.
        rename: Given a node and its letter, returns the letter to write.
    """

    def __init__(
        self,
        loss: Tensor,
        seed: Operand = None,
        weights: Set[Tensor] | None = None,
        every_op: bool = False,
        rename: Callable[[Tensor, str], str] | None = None,
    ) -> None:
        require_loss(loss)
        self.order, start = topological(loss), seed_for(loss, seed).detach()
        nodes = {x for node in self.order for x in (node, *node.inputs) if isinstance(x, Tensor)}
        if (count := sum(x.size for x in nodes)) > MOST_NUMBERS:
            raise UnworkableError(
                f"This calculation has {count:,} numbers, and at most {MOST_NUMBERS:,} can be "
                "written out. Take a smaller model, or fewer examples."
            )
        self.outline, self.every_op = Outline(self.order, every_op, rename), every_op
        self.names, self.weights = self.outline.names, weights
        self.values: dict[Tensor, Tensor] = {}  # for each node, its stand-in on the sheet
        self.gradients: dict[Tensor, Tensor] = {}
        self.sent: dict[tuple[int, int], Array] = {}  # by the node's serial and the input's place
        with Worksheet().writing() as self.sheet:
            self._forward()
            self._backward(start)

    def _is_weight(self, leaf: Tensor) -> bool:
        return leaf.requires_grad if self.weights is None else leaf in self.weights

    def _inputs(self, node: Tensor) -> list[Any]:
        return [self.values[x] if isinstance(x, Tensor) else x for x in node.inputs]

    def _given(self, leaf: Tensor, value: Array) -> Tensor:
        """State a leaf's numbers. For the windows of an image, state the image."""
        if leaf not in self.names:
            return Tensor(value)
        if not isinstance(leaf.layout, Sliding):
            return self.sheet.given(self.names[leaf], value)
        padded, border, how = leaf.layout
        widths = border or [[0, 0]] * padded.ndim
        inside = tuple(slice(a, n - b) for (a, b), n in zip(widths, padded.shape, strict=True))
        formulas = self.sheet.formulas(padded)
        formulas[inside] = self.sheet.formulas(self.sheet.given(self.names[leaf], padded[inside]))
        return ops.windows(self.sheet.tensor(padded, formulas), **how)

    def _forward(self) -> None:
        sheet = self.sheet
        sheet.part = FORWARD
        saved = _leaf_values(self.order)
        for leaf in sorted(self.outline.leaves, key=lambda x: (self._is_weight(x), x.serial)):
            self.values[leaf] = self._given(leaf, saved[leaf])
        for node in self.order:
            if node.op is not None:
                x = sheet.note(node.op, self._inputs(node), node.saved, node.params, node._value)
                self.values[node] = sheet.step(self.names[node], x) if node in self.names else x

    def _backward(self, seed: Tensor) -> None:
        self.sheet.part, self.sheet.shows_tests = BACKWARD, True
        grads = walk(self.order, seed, self._send)
        for leaf in self.values:
            if leaf.op is None and leaf in grads and self._is_weight(leaf):
                self.gradients[leaf] = self.sheet.step(self._gradient_name(leaf), grads[leaf])

    def _gradient_name(self, node: Tensor) -> Name:
        return self.names[node]._replace(of=self.names[self.order[-1]].key)

    def _written(self, node: Tensor, g: Tensor) -> Tensor:
        """The gradient at `node`, on a line of its own if the outline says so."""
        if self.every_op:
            return self.sheet.step(Name("g"), g)
        if node in self.outline.signals:
            name = Name("δ", self.outline.layer_of(node))
            return -self.sheet.step(name, -g)
        if node in self.outline.gradients:
            return self.sheet.step(self._gradient_name(node), g)
        return g

    def _send(self, node: Tensor, i: int, g: Tensor, *_: Any) -> Any:
        """The engine's chain rule, on the stand-ins."""
        if node not in self.gradients:
            self.gradients[node] = self._written(node, g)
        g, out, inputs = self.gradients[node], self.values[node], self._inputs(node)
        try:
            part = chain_rule(node, i, g, out, inputs)
        except (UnheardError, TypeError, AttributeError):  # a user's rule need only work on arrays
            part = self._unheard(node, i, g, out, inputs)
        if part is None:
            return None
        if not isinstance(part, (Tensor, Piece)):  # a rule that gives plain numbers
            part = Tensor(part)
        formulas = self.sheet.formulas(part.value if type(part) is Piece else part)
        self.sent[node.serial, i] = formulas
        if is_function(node) and node.op and node.op.elementwise and len(inputs) == 1:
            return self.sheet.tensor(part._value, each(_sloped, formulas, self.sheet.formulas(g)))
        return part

    def _unheard(self, node: Tensor, i: int, *arguments: Any) -> Tensor:
        """What a rule sends that works on plain arrays. Its formula only names it."""
        g, out, inputs = arguments

        def rule(g: Any, out: Any, *inputs: Any) -> Any:
            return chain_rule(node, i, g, out, inputs)

        assert node.op is not None
        value = rule(g._value, node._value, *node.saved)
        formulas = list(map(self.sheet.formulas, (g, out, *inputs)))
        name = f"{node.op.name}_backward"
        return self.sheet.tensor(value, unopened(name, rule, formulas, value.shape))


def _leaf_values(order: list[Tensor]) -> dict[Tensor, Array]:
    """The value that each leaf had in the forward pass."""
    found: dict[Tensor, Array] = {}
    for node in order:
        for x, value in zip(node.inputs, node.saved, strict=True):
            if isinstance(x, Tensor) and x.op is None and found.setdefault(x, value) is not value:
                raise UnworkableError(f"{x.name or 'A weight'} changed during the forward pass.")
    return found


def _sloped(formula: Term, upstream: Term) -> Term:
    """Mark a formula as the `upstream` gradient times the slope of an activation."""
    return (
        formula if isinstance(formula, Constant) else Operation(ops.identity, [formula], upstream)
    )


def stated(step: Step, digits: int = 4) -> list[Part]:
    """A quantity's numbers: one, a row, a matrix, or a matrix for each of its further indices."""
    texts, symbol = each(lambda x: numeral(x.value, digits), step.entries), step.name.symbol()
    if texts.ndim == 0:
        return [Math(f"{symbol} = {texts.item()}")]
    if texts.ndim <= 2:
        return [Matrix(symbol, np.atleast_2d(texts).tolist())]
    return [
        Matrix(f"{symbol}[:, :, {', '.join(str(i + 1) for i in rest)}]", texts[..., *rest].tolist())
        for rest in np.ndindex(texts.shape[2:])
    ]


def listed(steps: list[Step], digits: int = 4) -> Paragraph:
    """The numbers of several quantities, one after another."""
    parts = [part for step in steps for part in stated(step, digits)]
    return Paragraph([piece for part in parts for piece in (part, ",  ")][:-1])


def lines(steps: list[Step], digits: int = 4) -> list[str]:
    entries: list[Entry] = [entry for step in steps for entry in step.entries.flat]
    has_tests = any(x.op in TESTS for entry in entries for x in operations_in(entry.formula))
    key = ["[condition] = 1 if it holds, and otherwise 0"] if has_tests else []
    return key + [line(entry, digits) for entry in entries]


def working(steps: list[Step], digits: int = 4) -> list[Block]:
    """A line for each entry, under the heading of each part."""
    blocks: list[Block] = []
    for part, together in groupby(steps, lambda step: step.part):
        blocks += [Heading(part), Equations(lines(list(together), digits))]
    return blocks
