"""A graph and its backward pass, copied into plain numbers that outlive the graph."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ..autograd import Edge, backpropagate, require_graph, seed_for, topological
from ..modes import Frame
from ..ops.indexing import Piece
from ..tensor import Array, Operand, Tensor
from . import style
from .formula import Formulas, Term, filled, formulas, literal

KEPT = 16  # elements kept of each array


def decimal(x: float, digits: int = 4) -> str:
    """`x` as in a worked example: to so many decimals, or in powers of ten if that loses it.

    >>> [decimal(x) for x in (2.0, -0.078849, 1.234e-6)]
    ['2', '-0.0788', '1.23e-06']
    """
    if not math.isfinite(x):
        return style.number(x)
    if x == 0 or 10.0 ** (1 - digits) <= abs(x) < 1e7:
        return f"{x + 0.0:.{digits}f}".rstrip("0").rstrip(".")
    return f"{x:.{max(digits - 1, 1)}g}"


def shown(x: float) -> str:
    """`x` for a picture, with the decimals of a worked example."""
    return decimal(x).replace("-", "−") if 1e-3 <= abs(x) < 1e5 else style.number(x, 3)


def dimensions(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))


class Numbers(NamedTuple):
    """What is kept of an array. The norm is finite if all the elements are."""

    shape: tuple[int, ...]
    norm: float
    first: list[float]

    @classmethod
    def of(cls, array: Array) -> Numbers:
        squares = float(np.vdot(array, array)) if array.dtype.kind == "f" else 0.0
        norm = math.sqrt(squares) if 1e-30 < squares < 1e30 else style.norm(array)
        return cls(array.shape, norm, array.flat[:KEPT].tolist())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def text(self, digits: int = 4, most: int = KEPT) -> str:
        """The elements if there are at most `most` of them, and otherwise their norm."""
        if not 0 < self.size <= most:
            return f"norm {decimal(self.norm, digits)}"
        return self.nested([decimal(x, digits) for x in self.first])

    def nested(self, items: list[str]) -> str:
        """The texts of all the elements, in brackets."""
        for n in reversed(self.shape):
            items = [f"[{', '.join(items[i : i + n])}]" for i in range(0, len(items), n)]
        return items[0]

    def in_full(self) -> str:
        """All that is known of the array."""
        if self.size == len(self.first) or not self.first:
            return self.text()
        start = ", ".join(map(decimal, self.first[:6]))
        return f"[{start}, …], shape {dimensions(self.shape)}, {self.text()}"


def brief(numbers: Numbers | None, most: int = 4) -> str:
    """For a picture: a number, a few of them, or their norm."""
    if numbers is None:
        return "none"
    if numbers.size == 1:
        return shown(numbers.first[0])
    if 0 < numbers.size <= most:
        flat = numbers._replace(shape=tuple(n for n in numbers.shape if n != 1))
        return flat.nested(list(map(shown, numbers.first)))
    return f"norm {style.number(numbers.norm)}"


@dataclass(eq=False, slots=True)
class Node:
    """One Tensor. `symbol` is its name, or a made-up one, and no other node has the same."""

    serial: int
    name: str | None
    op: str | None
    scope: tuple[Frame, ...]
    value: Numbers
    gradient: Numbers | None
    trainable: bool  # a leaf that gets a gradient
    mean: float | None = None  # of a named value, such as a gate
    symbol: str = ""
    formulas: Formulas | None = None
    inputs: dict[str, Node] = field(default_factory=dict)  # by their field in the formulas
    fault: str = ""  # set where NaN or infinity first arose

    @property
    def step(self) -> Frame | None:
        """The time step in which this node was made."""
        return next((frame for frame in reversed(self.scope) if frame.t is not None), None)

    def computation(self, unfolded: Container[Node] = ()) -> str:
        """Its formula. Inputs go by their symbols, but for those to be `unfolded` into theirs."""

        def term(node: Node) -> Term:
            if node.formulas is None or (node is not self and node not in unfolded):
                return Term(literal(node.symbol))
            terms = [(node.inputs.get(str(i)), x) for i, x in enumerate(node.formulas.terms)]
            return node.formulas.forward([term(source) if source else x for source, x in terms])

        return filled(term(self).text, str) if self.formulas else ""


@dataclass(eq=False, slots=True)
class Link:
    """`node` was computed from `source`, and sent `contribution` back to it, by `rule`.

    `total` is all that `source` had received by then, and `before` what it had until then.
    """

    source: Node
    node: Node
    rule: str | None = None
    contribution: Numbers | None = None
    before: Numbers | None = None
    total: Numbers | None = None

    @property
    def is_cut(self) -> bool:
        """Whether the op lets no gradient through to a source that could have had one."""
        return self.rule is None and (self.source.op is not None or self.source.trainable)

    def worked(self, digits: int = 4) -> str:
        """The rule with its numbers filled in, or "" if they are arrays or it has no arithmetic."""
        node = self.node
        if node.gradient is None or node.value.size != 1 or self.rule in (None, "{g}"):
            return ""
        numbers = {"g": node.gradient, "y": node.value}
        numbers |= {key: x.value for key, x in node.inputs.items()}
        if any(x.shape for x in numbers.values()):
            return ""
        return filled(str(self.rule), lambda key: bracketed(numbers[key].text(digits)))


class Snapshot:
    """The `nodes` behind a tensor in the order they were made, and the `links` in the order that
    the backward pass follows them. `parts` has each contribution in full, for adding them up.
    """

    def __init__(self, root: Tensor, seed: Operand = None) -> None:
        if not isinstance(root, Tensor):
            raise TypeError(
                f"Expected a Tensor with its graph, but got {type(root).__name__}. For a model's "
                "loss, use model.compute_loss(x, y)."
            )
        require_graph(root)
        order = topological(root)
        edges: list[Edge] = []
        grads = backpropagate(order, seed_for(root, seed)._value, edges)
        self.links: list[Link] = []
        self.parts: dict[Link, Any] = {}
        with np.errstate(all="ignore"):
            nodes = _nodes(order, grads)
            self._link(order, nodes, {(e.node, e.position): e.contribution for e in edges})
        self.nodes = [nodes[x] for x in sorted(nodes, key=attrgetter("serial"))]
        self.root = nodes[root]
        _count_steps_from_zero(self.nodes)
        give_symbols(self.nodes, self.root)
        self._find_faults()
        # Rules call the upstream gradient g and the result y, unless those names are taken.
        names = {node.name for node in self.nodes}
        self.g = next(letter for letter in ("g", "ḡ", "upstream") if letter not in names)
        self.y = None if "y" in names else "y"

    def _link(
        self, order: list[Tensor], nodes: dict[Tensor, Node], sent: dict[tuple[Tensor, int], Any]
    ) -> None:
        known: dict[Any, Formulas] = {}
        waiting = Counter(tensor.inputs[i] for tensor, i in sent)
        sums: dict[Tensor, Sum] = {}
        for tensor in reversed(order):
            if tensor.op is None:
                continue
            node = nodes[tensor]
            node.formulas = formulas(tensor, known)
            for i, x in enumerate(tensor.inputs):
                if not isinstance(x, Tensor):
                    continue
                node.inputs[str(i)] = nodes[x]
                link = Link(nodes[x], node, node.formulas.rules[i])
                self.links.append(link)
                if (part := sent.get((tensor, i))) is None:
                    continue
                self.parts[link] = part
                if waiting[x] == 1 and type(part) is not Piece:
                    link.contribution = link.total = link.source.gradient
                    continue
                running = sums[x] if x in sums else sums.setdefault(x, Sum(x.shape))
                link.contribution = Numbers.of(part.value if type(part) is Piece else part)
                link.before, link.total = running.numbers, running.add(part)

    def _find_faults(self) -> None:
        def word(numbers: Numbers) -> str:
            return "NaN" if math.isnan(numbers.norm) else "infinity"

        for is_bad in (lambda norm: not math.isfinite(norm), math.isnan):
            if node := next((node for node in self.nodes if is_bad(node.value.norm)), None):
                node.fault = f"first {word(node.value)}"
        for link in self.links:
            if link.contribution and not math.isfinite(link.contribution.norm):
                if math.isfinite(link.node.value.norm + link.source.value.norm):
                    link.node.fault = f"first {word(link.contribution)} in the gradient"
                break

    def derivative(self, node: Node) -> str:
        top, bottom = (f"({x.symbol})" if "∂" in x.symbol else x.symbol for x in (self.root, node))
        return f"∂{top}/∂{bottom}"

    def rule(self, link: Link) -> str:
        """The link's rule, in symbols."""
        letters = {"g": self.g, "y": self.y or link.node.symbol}
        return filled(link.rule or "", lambda k: letters.get(k) or link.node.inputs[k].symbol)

    def joint(self, links: list[Link]) -> Numbers | None:
        """What these links send back together. For several sources, it is just the joint norm."""
        sent = [link for link in links if link.contribution]
        if len(sent) <= 1:
            return sent[0].contribution if sent else None
        sums = {source: Sum(source.value.shape) for source in {link.source for link in sent}}
        totals = list({x.source: sums[x.source].add(self.parts[x]) for x in sent}.values())
        if len(totals) == 1:
            return totals[0]
        return Numbers((0,), math.hypot(*[total.norm for total in totals]), [])


def bracketed(number: str) -> str:
    return f"({number})" if number[0] in "-−" or "e" in number else number


class Sum:
    """Contributions added one by one. Adding a Piece costs as much as the piece, not the whole."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.array = np.zeros(shape)
        self.numbers: Numbers | None = None

    def add(self, part: Any) -> Numbers:
        where, value = part if type(part) is Piece else (..., part)
        old = Numbers.of(np.asarray(self.array[where])) if type(part) is Piece else None
        with np.errstate(all="ignore"):
            self.array[where] += value
        norm = Numbers.of(np.asarray(self.array[where])).norm
        if old and self.numbers and (rest := self.numbers.norm - old.norm) > 0:
            norm = math.hypot(norm, math.sqrt(rest) * math.sqrt(self.numbers.norm + old.norm))
        self.numbers = Numbers(self.array.shape, norm, self.array.flat[:KEPT].tolist())
        return self.numbers


def _nodes(order: list[Tensor], grads: dict[Tensor, Any]) -> dict[Tensor, Node]:
    """A node for each tensor and each constant input, with the value that the forward pass saw."""
    values = {order[-1]: order[-1]._value}
    scopes = {}
    for tensor in reversed(order):
        for x, value in zip(tensor.inputs, tensor.saved, strict=True):
            if isinstance(x, Tensor):
                values[x] = value
                if x.op is None and x.requires_grad:  # a weight belongs to the layer that uses it
                    scopes[x] = tuple(frame._replace(t=None) for frame in tensor.scope)
    return {
        x: Node(
            x.serial,
            None if x.name is None else style.printable(x.name),
            x.op.name if x.op else None,
            scopes.get(x, x.scope),
            Numbers.of(value),
            Numbers.of(grads[x]) if x in grads else None,
            trainable=x.requires_grad and x.op is None,
            mean=float(value.mean()) if x.name and x.op and value.size else None,
        )
        for x, value in values.items()
    }


def _count_steps_from_zero(nodes: list[Node]) -> None:
    """Pictures number steps from 1, so a loop that already does must not be moved on to 2."""
    steps = {node.step for node in nodes if node.op} - {None}
    from_one = {x.name for x in steps if x and x.t == 1} - {x.name for x in steps if x and x.t == 0}
    for node in nodes if from_one else ():
        node.scope = tuple(
            x._replace(t=x.t - 1) if x.t and x.name in from_one else x for x in node.scope
        )


def give_symbols(nodes: list[Node], root: Node) -> None:
    """Names get their time step and then, while they clash, their layer and a count."""
    for node in nodes:
        node.symbol = node.name or "L" * (node is root)
        if node.name and node.step and node.step.t is not None:
            node.symbol += style.subscript(node.step.t + 1)
    named = [node for node in nodes if node.name]
    counts = Counter(node.symbol for node in named)
    for node in named:
        if counts[node.symbol] > 1 and node.scope:
            node.symbol = f"{style.printable((node.step or node.scope[-1]).name)}.{node.symbol}"

    taken: set[str] = set()
    tally: Counter[str] = Counter()
    for node in sorted(nodes, key=lambda node: not node.name):
        kind = "v" if node.op else "w" if node.trainable else "data" if node.value.norm else "zeros"
        stem = f"{node.symbol}#" if node.symbol else kind
        while not node.symbol or node.symbol in taken:
            tally[stem] += 1
            node.symbol = f"{stem}{tally[stem] + stem.endswith('#')}"
        taken.add(node.symbol)
