"""A graph and its backward pass, copied into plain numbers that outlive the graph."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from minigrad.engine import Frame, Tensor
from minigrad.engine.sparse import Piece

from . import notation
from .data import data_letters
from .formula import Formulas, Phrase, filled, formulas, literal
from .links import op_name
from .summaries import Numbers, RunningSum
from .text import decimal, printable
from .walk import Edge, Walk
from .working import factor, working


@dataclass(eq=False, slots=True)
class NodeCopy:
    """What is kept of a Tensor. `symbol` is its name or a made-up one, and is unique."""

    serial: int
    name: str | None
    op: str | None
    scope: tuple[Frame, ...]
    value: Numbers
    gradient: Numbers | None
    trainable: bool  # a leaf that gets a gradient
    mean: float | None = None  # if it is a gate
    letter: str | None = None  # "x" for a nameless input, and "y" for a target
    symbol: str = ""
    formulas: Formulas | None = None
    inputs: dict[str, NodeCopy] = field(default_factory=dict)  # by their field in the formulas
    fault: str = ""  # set where NaN or infinity first arose

    @property
    def step(self) -> Frame | None:
        """The time step in which this node was made."""
        return next((frame for frame in reversed(self.scope) if frame.t is not None), None)

    def computation(self, unfolded: Container[NodeCopy] = ()) -> str:
        """Its formula. Inputs go by their symbols, but for those to be `unfolded` into theirs."""

        def term(node: NodeCopy) -> Phrase:
            if node.formulas is None or (node is not self and node not in unfolded):
                return Phrase(literal(node.symbol))
            terms = [(node.inputs.get(str(i)), x) for i, x in enumerate(node.formulas.terms)]
            return node.formulas.forward([term(source) if source else x for source, x in terms])

        return filled(term(self).text, str) if self.formulas else ""


@dataclass(eq=False, slots=True)
class Link:
    """`node` was computed from `source`, and sent `contribution` back to it, by `rule`.

    `total` is all that `source` had received by then, and `before` what it had until then.
    """

    source: NodeCopy
    node: NodeCopy
    rule: str | None = None
    contribution: Numbers | None = None
    before: Numbers | None = None
    total: Numbers | None = None
    apply: Callable[[dict[str, Any]], Any] | None = None  # the rule itself, on its fields' numbers

    @property
    def is_cut(self) -> bool:
        """Whether the op lets no gradient through to a source that could have had one."""
        return self.rule is None and (self.source.op is not None or self.source.trainable)

    def worked(self, digits: int = 4) -> str:
        """The rule with its numbers filled in, or "" if they are arrays or it has no arithmetic.

        They get more than `digits` decimals where a reader would otherwise get another result.
        """
        node = self.node
        if node.gradient is None or node.value.size != 1 or self.rule in (None, "{g}"):
            return ""
        numbers = {"g": node.gradient, "y": node.value}
        numbers |= {key: x.value for key, x in node.inputs.items()}
        if any(x.shape for x in numbers.values()):
            return ""
        apply, result = self.apply, self.contribution
        texts = [x.text(digits) for x in numbers.values()]
        if apply and result:
            texts = working(
                lambda given: apply(dict(zip(numbers, given, strict=True))),
                [x.first[0] for x in numbers.values()],
                result.first[0],
                digits,
                spare=17,
                write=decimal,
            ).operands
        return filled(str(self.rule), lambda key: factor(texts[list(numbers).index(key)]))


def _rule_on_numbers(node: Tensor, i: int) -> Callable[[dict[str, Any]], Any] | None:
    op, saved, params = node.op, node.saved, node.params
    if op is None or op.variadic or not op.is_builtin or node.shape or not (rule := op.rules[i]):
        return None

    def apply(fields: dict[str, Any]) -> Any:
        inputs = (
            np.asarray(fields[str(k)]) if str(k) in fields else x for k, x in enumerate(saved)
        )
        part = rule(np.asarray(fields["g"]), np.asarray(fields["y"]), *inputs, **params)
        return float(part.value if type(part) is Piece else part)

    return apply


class Snapshot:
    """The `nodes` behind a tensor in the order they were made, and the `links` in the order that
    the backward pass follows them. `parts` has each contribution in full, for adding them up.

    `only` limits it to those ops and their inputs. `course` gives states and gates its names.
    """

    def __init__(self, walk: Walk, only: set[Tensor] | None = None, course: bool = False) -> None:
        order, grads, edges = walk
        root = order[-1]
        self.links: list[Link] = []
        self.parts: dict[Link, Any] = {}
        with np.errstate(all="ignore"):
            tensors = [x for x in order if x.op and (only is None or x in only)]
            nodes = _nodes(root, tensors, grads)
            self._link(tensors, nodes, edges)
        self.nodes = [nodes[x] for x in sorted(nodes, key=attrgetter("serial"))]
        self.root = nodes[root]
        _count_steps_from_zero(self.nodes)
        for x, letter in data_letters(order).items():
            if x in nodes:
                nodes[x].letter = letter
        self.course = course
        if course:
            self._name_gates()
        self.give_symbols(self.nodes)
        self._find_faults()
        # Rules call the upstream gradient g and the result y, unless those names are taken.
        names = {name for node in self.nodes for name in (node.name, node.symbol)}
        self.g = next(letter for letter in ("g", "ḡ", "upstream") if letter not in names)
        self.y = None if "y" in names else "y"

    def _link(
        self, tensors: list[Tensor], nodes: dict[Tensor, NodeCopy], edges: list[Edge]
    ) -> None:
        known: dict[Any, Formulas] = {}
        links = {}
        for tensor in reversed(tensors):
            node = nodes[tensor]
            node.formulas = formulas(tensor, known)
            for i, x in enumerate(tensor.inputs):
                if isinstance(x, Tensor):
                    node.inputs[str(i)] = nodes[x]
                    links[tensor, i] = Link(nodes[x], node, node.formulas.rules[i])
                    links[tensor, i].apply = _rule_on_numbers(tensor, i)
        self.links = list(links.values())

        paths = Counter(edge.node.inputs[edge.position] for edge in edges)
        sums: dict[Tensor, RunningSum] = {}
        for tensor, i, _, part in edges:
            x, link = tensor.inputs[i], links.get((tensor, i))
            if link:
                self.parts[link] = part
            if link and paths[x] == 1 and type(part) is not Piece:
                link.contribution = link.total = link.source.gradient
            elif x in nodes:
                running = sums[x] if x in sums else sums.setdefault(x, RunningSum(x.shape, x.dtype))
                before = running.numbers() if link and not running.is_empty else None
                running.add(part)
                if link:
                    link.contribution = Numbers.of(part.value if type(part) is Piece else part)
                    link.before, link.total = before, running.numbers()

    def _name_gates(self) -> None:
        keepers = {
            link.source
            for link in self.links
            if link.node.op == "multiply"
            and any(
                x.step != link.node.step or (x.op in (None, "stop_gradient") and not x.trainable)
                for x in link.node.inputs.values()
            )
        }
        for node in self.nodes:
            if node.step and node.mean is not None and node.name in notation.COURSE_GATES:
                turned, gate = (
                    notation.is_turned(node.name, node in keepers),
                    notation.COURSE_GATES[node.name],
                )
                node.name = f"(1 − {gate})" if turned else gate

    def give_symbols(self, nodes: list[NodeCopy]) -> None:
        """Give these nodes symbols that differ, numbering the nameless ones from 1."""
        give_symbols(nodes, self.root, self.course)

    def _find_faults(self) -> None:
        def word(numbers: Numbers) -> str:
            return "NaN" if math.isnan(numbers.norm) else "infinity"

        for is_bad in (lambda norm: not math.isfinite(norm), math.isnan):
            node = next((node for node in self.nodes if is_bad(node.value.norm)), None)
            if node and (node.formulas or not node.op):  # or else it arose outside this snapshot
                node.fault = f"first {word(node.value)}"
        for link in self.links:
            if link.contribution and not math.isfinite(link.contribution.norm):
                around = (link.node.value, link.node.gradient, link.source.value)
                if all(x and math.isfinite(x.norm) for x in around):
                    link.node.fault = f"first {word(link.contribution)} in the gradient"
                break

    def derivative(self, node: NodeCopy) -> str:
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
        sums = {x: RunningSum(x.value.shape) for x in dict.fromkeys(link.source for link in sent)}
        for link in sent:
            sums[link.source].add(self.parts[link])
        totals = [total.numbers() for total in sums.values()]
        if len(totals) == 1:
            return totals[0]
        return Numbers((0,), math.hypot(*[total.norm for total in totals]), [])


def _nodes(root: Tensor, tensors: list[Tensor], grads: dict[Tensor, Any]) -> dict[Tensor, NodeCopy]:
    """A node for each tensor and each of its inputs, with the value that the forward pass saw."""
    values = {x: x._value for x in (root, *tensors)}
    scopes, users = {}, defaultdict(list)
    for tensor in reversed(tensors):
        for x, value in zip(tensor.inputs, tensor.saved, strict=True):
            if isinstance(x, Tensor):
                values[x] = value
                users[x].append(tensor)
                if x.op is None and x.requires_grad:  # a weight belongs to the layer that uses it
                    scopes[x] = tuple(frame._replace(t=None) for frame in tensor.scope)
    return {
        x: NodeCopy(
            x.serial,
            None if x.name is None else printable(x.name),
            x.op.name if x.op else None,
            scopes.get(x, x.scope),
            Numbers.of(value),
            Numbers.of(grads[x]) if x in grads else None,
            trainable=x.requires_grad and x.op is None,
            mean=float(value.mean()) if _is_gate(x, users[x]) and value.size else None,
        )
        for x, value in values.items()
    }


def _is_gate(x: Tensor, users: list[Tensor]) -> bool:
    """A sigmoid (a hard one ends in a clip), or a tanh that is only a factor: a candidate."""
    factor = bool(users) and all(op_name(u) == "multiply" and u.scope == x.scope for u in users)
    return op_name(x) in ("sigmoid", "clip") or (op_name(x) == "tanh" and factor)


def _count_steps_from_zero(nodes: list[NodeCopy]) -> None:
    """Pictures number steps from 1, so a loop that already does must not be moved on to 2."""
    steps = {node.step for node in nodes if node.op} - {None}
    from_one = {x.name for x in steps if x and x.t == 1} - {x.name for x in steps if x and x.t == 0}
    for node in nodes:
        node.scope = tuple(
            x._replace(t=x.t - 1) if x.t and x.name in from_one else x for x in node.scope
        )


def give_symbols(nodes: list[NodeCopy], root: NodeCopy, course: bool = False) -> None:
    """Names get their time step and then, while they clash, their layer and a count."""
    letters = Counter(node.name or node.letter for node in nodes if not node.step)
    for node in nodes:
        node.symbol = node.name or ("L" if node is root else "")
        name = node.name or node.letter
        if name and node.step and node.step.t is not None:
            node.symbol = notation.symbol(name, node.step.t + 1, course)
        elif name and letters[name] == 1:
            node.symbol = name
    named = [node for node in nodes if node.name]
    counts = Counter(node.symbol for node in named)
    for node in named:
        if counts[node.symbol] > 1 and node.scope:
            node.symbol = f"{printable((node.step or node.scope[-1]).name)}.{node.symbol}"

    taken: set[str] = set()
    tally: Counter[str] = Counter()
    for node in sorted(nodes, key=lambda node: not node.name):
        constant = node.letter or ("constant" if node.value.norm else "zeros")
        kind = "v" if node.op else "w" if node.trainable else constant
        stem = f"{node.symbol}#" if node.symbol else kind
        while not node.symbol or node.symbol in taken:
            tally[stem] += 1
            node.symbol = f"{stem}{tally[stem] + (1 if stem.endswith('#') else 0)}"
        taken.add(node.symbol)
