"""The head of a recurrent model: each step's own loss, and the weights that lead to it."""

from __future__ import annotations

import operator
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Tensor
from minigrad.engine.backward import backpropagate, topological
from minigrad.engine.sparse import Index
from minigrad.ops.shapes import along

from .links import is_penalty, is_weight, op_name, reverses, sources
from .loops import Unrolled
from .summaries import add_into
from .walk import Walk, keeping_graph


class When(NamedTuple):
    """The time that a node belongs to: one step, every step along an axis, or (neither) a mix."""

    step: int | None = None
    axis: int | None = None
    flipped: bool = False  # the last step comes first along that axis


def _before_mask(node: Tensor) -> Tensor:
    """`x`, if `node` is `where(mask, x, 0)`: the gradient at `x` shows which steps count."""
    masked = node.op is ops.where and np.ndim(node.saved[2]) == 0 and node.saved[2] == 0
    return node.inputs[1] if masked and np.shape(node.saved[1]) == node.shape else node


class StepLosses:
    """L = Σ wₜ Lₜ + the rest, for the steps of the last loop that have a loss of their own.

    `values[t]` is Lₜ and `factors[t]` is wₜ: 1 for a sum over the steps, and 1/T for a mean.
    """

    def __init__(self, graph: Unrolled) -> None:
        self.graph, self.loop = graph, graph.loops[-1]
        self.head = [node for node in graph.order if node in graph.head]
        used = {x for node in self.head for x in sources(node) if x not in graph.head}
        self.weights = topological(*(x for x in used if is_weight(x) and not is_penalty(x)))
        self.terms: dict[int, list[tuple[Tensor, Index, Array]]] = defaultdict(list)
        self.values: dict[int, float] = {}
        self.factors: dict[int, float] = {}
        grads = backpropagate(self.head, np.ones(graph.root.shape, graph.root.dtype))
        for node, when in self._find_terms():
            for t in range(len(self.loop.steps)) if when.step is None else [when.step]:
                index = () if when.axis is None else along(when.axis, ~t if when.flipped else t)
                if node in grads and np.any(slope := np.asarray(grads[node])[index]):
                    self.terms[t].append((node, index, slope))
        with np.errstate(all="ignore"):
            for t, terms in sorted(self.terms.items()):
                self.factors[t] = min(max(float(np.abs(slope).sum()) for *_, slope in terms), 1.0)
                part = sum(np.sum(node._value[i] * g, where=g != 0) for node, i, g in terms)
                self.values[t] = float(part) / self.factors[t]

    def _find_terms(self) -> list[tuple[Tensor, When]]:
        """Go down from the loss, through its sums, to the first nodes that have a time."""
        graph, steps = self.graph, len(self.loop.steps)
        when: dict[Tensor, When] = {}
        for node in self.head:
            when[node] = self._when(node, [when.get(x) or self._own(x) for x in sources(node)])
        marked = [n for n in self.head if n.role == "losses" and n.shape[1:2] == (steps,)]
        if marked and self._reads_every_step():  # a Loss keeps time on axis 1
            return [(_before_mask(node), When(None, 1, when[node].flipped)) for node in marked]
        terms, stack, seen = [], [graph.root], {graph.root}
        while stack:
            node = stack.pop()
            if when[node] != When():
                terms.append((node, when[node]))
            elif node in graph.sums:
                stack += (new := {x for x in sources(node) if x in when} - seen)
                seen |= new
        return terms

    def _reads_every_step(self) -> bool:
        nodes = self.loop.steps[self.loop.first]
        return any(user in self.graph.head for node in nodes for user in self.graph.users[node])

    def _own(self, node: Tensor) -> When | None:
        """The time of a node under the head; None for a weight, which has no time."""
        loop, step = self.graph.place.get(node, (None, None))
        if loop is None:
            return None
        return When(step) if len(loop.steps) == len(self.loop.steps) else When()

    def _when(self, node: Tensor, inputs: list[When | None]) -> When:
        times = [time for time in inputs if time is not None]
        name = op_name(node)
        if name == "stack":
            ordered = [When(t) for t in range(len(self.loop.steps))]
            if ordered in (times, times[::-1]):
                return When(None, node.params["axis"] % node.ndim, times != ordered)
        if len(set(times)) != 1:
            return When() if times else self._own(node) or When()
        if (axis := times[0].axis) is not None:
            before = next(x for x, time in zip(sources(node), inputs, strict=True) if time)
            if name == "transpose":
                return times[0]._replace(axis=list(node.params["axes"]).index(axis))
            if node.shape[: axis + 1] != before.shape[: axis + 1]:
                return When()
            if reverses(node, axis):
                return times[0]._replace(flipped=not times[0].flipped)
        return times[0]

    def followed(self, step: int) -> Tensor:
        """Lₜ alone, as a Tensor. `step` counts from 0, or from the end if it is negative."""
        steps = len(self.loop.steps)
        if not -steps <= operator.index(step) < steps:
            raise ValueError(
                f"follow={step} is not one of the {steps} steps: give 0 to {steps - 1}, or -1 for "
                "the last."
            )
        step %= steps
        if not self.terms and step == steps - 1:
            return self.graph.root
        if step not in self.terms:
            raise ValueError(
                f"Step {step} has no loss of its own to follow. It is padding, or the model has "
                "one loss for the whole sequence: use return_sequences=True and a target for "
                "each step, or leave `follow` out."
            )
        with keeping_graph():
            parts = [
                ops.sum(ops.where(slope != 0, node[index], 0) * (slope / self.factors[step]))
                for node, index, slope in self.terms[step]
            ]
            return ops.sum(ops.stack(parts))

    def weight_gradients(self, root: Tensor) -> dict[Tensor, Array]:
        """The gradient of `root` at the head's weights, going only through what they affect."""
        affected = dict.fromkeys(self.weights)
        for node in topological(root):
            if node is root or any(x in affected for x in sources(node)):
                affected[node] = None
        grads = backpropagate(list(affected), np.ones(root.shape, root.dtype))
        return {x: grads.get(x, np.zeros_like(x._value)) for x in self.weights if x.op is None}

    def weight_parts(self, walk: Walk, factors: dict[int, float]) -> list[Array]:
        """(T, *shape) for each weight of the head: the steps' parts of its gradient in `walk`.

        A step's part is what its own use of the weight sends back. Where one op serves all the
        steps, it is what comes from that step's loss, which counts `factors[t]` times.
        """
        parts = {x: np.zeros((len(self.loop.steps), *x.shape)) for x in self.weights if not x.op}
        by_loss = set(parts)
        for weight, uses in self._uses(walk).items():
            if len(uses) > 1 and None not in uses:
                by_loss.remove(weight)
                for t, gradient in uses.items():
                    parts[weight][t] = gradient
        for t, factor in factors.items():
            if factor and by_loss:
                gradients = self.weight_gradients(self.followed(t))
                for weight in by_loss:
                    parts[weight][t] = factor * gradients[weight]
        return list(parts.values())

    def _uses(self, walk: Walk) -> dict[Tensor, dict[int | None, Array]]:
        """What each weight of the head gets back from its uses at each step (None: no step)."""
        graph, stride = self.graph, self.loop.stride
        weights = set(self.weights)  # and what is made from them alone, such as `V.T`
        latest = {node: t for t, nodes in enumerate(self.loop.steps) for node in nodes}
        for node in walk.order:
            if weights.issuperset(sources(node)) and node.op and is_weight(node):
                weights.add(node)
            elif steps := [latest[x] for x in sources(node) if x in latest]:
                latest.setdefault(node, max(steps, key=lambda t: t * stride))
        uses: dict[Tensor, dict[int | None, Array]] = defaultdict(dict)
        for user, position, _, gradient in walk.edges:
            if (
                (x := user.inputs[position]) in weights
                and user not in weights
                and not is_penalty(x)
            ):
                ahead = [p.step for p in graph.reach.get(user, ()) if p.loop is self.loop]
                t = latest.get(user, ahead[0] if ahead else None)
                add_into(whole := np.zeros(x.shape, x.dtype), gradient)
                for leaf, part in backpropagate(topological(x), whole).items():
                    if leaf.op is None:
                        uses[leaf][t] = uses[leaf].get(t, 0) + part
        return uses

    def layers(self) -> list[str]:
        """The names of the layers and scopes that hold the head's weights."""
        weights = set(self.weights)
        users = [node for node in self.head if node.scope and weights.intersection(sources(node))]
        return list(dict.fromkeys(n.scope[-1].name for n in users if n.scope[-1].t is None))
