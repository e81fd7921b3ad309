"""`time_gradients`: sorting the edges of one backward pass by loop and by time step."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np

from minigrad.engine import Array, Tensor
from minigrad.engine.backward import backpropagate, topological
from minigrad.engine.sparse import Piece
from minigrad.ops.indexing import slice_

from .flow import Flow
from .inside.operands import Operands
from .links import op_name
from .loops import Unrolled
from .runs import Recurrence
from .step_losses import StepLosses
from .summaries import add_into, norm
from .text import unique
from .walk import Walk, start_of


def time_gradients(loss: Tensor, follow: int | None = None) -> dict[str, Flow]:
    """The gradient at every time step of each recurrent layer or scope behind `loss`, by name.

    No `.grad` is touched.

    Args:
        loss: A Tensor of one number, with its graph.
        follow: Take the gradient of this step's own loss (from 0; -1 is the last), and not that
            of the whole loss.

    >>> w, h = mg.Variable(0.5, name="w"), 1.0
    >>> for t in range(3):
    ...     with mg.scope("rnn", t=t):
    ...         h = (w * h).named("h")
    >>> flow = mg.time_gradients(h)["rnn"]
    >>> flow.states["h"], flow.weights["w"]
    (array([0.25, 0.5 , 1.  ]), array([0.25, 0.25, 0.25]))
    """
    graph = Unrolled(start_of(loss))
    root = graph.root if follow is None else StepLosses(graph).followed(follow)
    return measure(graph, Walk.of(root))


def measure(graph: Unrolled, walk: Walk) -> dict[str, Flow]:
    """Sort the edges of a backward pass by loop and step."""
    meters = {loop: _Meter(graph, loop) for loop in graph.loops}
    with np.errstate(all="ignore"):
        for user, position, _, gradient in reversed(walk.edges):
            source = user.inputs[position]
            if user in graph.place and (loop := graph.place[user].loop):
                meters[loop].sent(user, source, gradient)
            if source in graph.place and (loop := graph.place[source].loop):
                meters[loop].received(user, source, gradient)
        return {loop.name: meter.finish() for loop, meter in meters.items()}


class _Meter:
    """Fills in the Flow of one loop, edge by edge."""

    def __init__(self, graph: Unrolled, loop: Recurrence) -> None:
        self.graph, self.loop = graph, loop
        cuts, above = np.array(loop.cuts), np.zeros(len(loop.steps))
        fed, read = np.zeros((2, len(cuts)), bool)
        self.flow = Flow(loop.name, loop.kind, loop.times, loop.stride < 0, cuts, fed, read, above)
        operands = Operands(graph, loop)
        self.step, self.outside, self.initial = operands.step, operands.outside, operands.initial
        self.state = graph.state
        self.arrived: dict[Tensor, Array] = {}
        self._read_values()
        self._read_start()
        self._read_exits()
        self.shared = {x: _Parts(x, len(cuts)) for x in operands.shared}
        self.inputs = self._find_inputs()
        self._read_gates()
        for node, t in self.step.items():
            fed[t] |= node not in graph.head and any(self._is_input(x, node) for x in node.inputs)
        if not self.initial and fed.sum() == fed[loop.first] and len(fed) > 1:
            fed[loop.first] &= next(iter(self.flow.states.values())).ndim > 1  # a number, so h₀

    def _find_inputs(self) -> set[Tensor]:
        """Each step's xₜ: what an RNN marks as such, or else the one thing that a step takes in."""
        if marked := {x for x in (*self.step, *self.outside) if x.role == "input"}:
            return marked if len({x.shape for x in marked}) == 1 else set()
        taken: dict[int, Tensor] = {}
        inputs = set()
        for x, users in self.outside.items():
            for user in users:
                if x.requires_grad and user not in self.graph.head and self._is_input(x, user):
                    if taken.setdefault(self.step[user], x) is not x:
                        return set()  # the gradients of different inputs do not add up
                    inputs.add(user if user.op is slice_ else x)
        alike = len(taken) == len(self.flow) and len({x.shape for x in inputs}) == 1
        return inputs if alike else set()

    def _is_input(self, x: Any, user: Tensor) -> bool:
        if not isinstance(x, Tensor):
            return user.ndim == 0  # a loop on scalars takes plain numbers
        return x in self.outside and not (x in self.shared or x in self.initial or x.role == "mask")

    def _zeros(self, like: Tensor) -> Array:
        return np.zeros((len(self.flow), *like.shape), like.dtype)

    def _read_values(self) -> None:
        flow = self.flow
        for name, nodes in self.loop.states.items():
            like = next(node for node in nodes if node is not None)
            flow.states[name], flow.carried[name] = self._zeros(like), self._zeros(like)
            blank = np.full(like.shape, np.nan, like.dtype)
            flow.from_above[name] = self._zeros(like)
            flow.values[name] = np.stack([blank if n is None else n._value for n in nodes])
        masks = {self.step[users[0]]: x for x, users in self.outside.items() if x.role == "mask"}
        if len(masks) == len(flow):
            flow.mask = np.stack([masks[t]._value.ravel() for t in range(len(flow))]).astype(bool)

    def _read_gates(self) -> None:
        """Collect the other values that have a name at every step."""
        flow = self.flow
        named: dict[str, list[Tensor]] = defaultdict(list)
        for nodes in self.loop.steps:
            taken = set(flow.states)
            for node in nodes:
                known = node in self.graph.head or node in self.state or node in self.inputs
                if node.name and not known:
                    taken.add(name := unique(str(node.name), taken))
                    named[name].append(node)
        for name, nodes in named.items():
            if len(nodes) == len(flow) and len({node.shape for node in nodes}) == 1:
                values = flow.gates[name] = np.stack([node._value for node in nodes])
                # A tanh or a relu can lie between 0 and 1 only by chance.
                if op_name(nodes[0]) not in ("tanh", "relu") and not np.any(
                    (values < 0) | (values > 1)
                ):
                    flow.openings.add(name)
                if any(map(self._weighs_old_state, nodes)):
                    flow.keepers.add(name)

    def _weighs_old_state(self, gate: Tensor) -> bool:
        products = [user for user in self.graph.users[gate] if op_name(user) == "multiply"]
        factors = [x for user in products for x in user.inputs if isinstance(x, Tensor)]
        return any(self.step.get(x) != self.step[gate] and x not in self.shared for x in factors)

    def _read_start(self) -> None:
        for start, name in self.initial.items():
            if start.requires_grad:
                self.flow.initial[name] = np.zeros_like(start._value)
            elif not start._value.any():
                self.flow.starts_at_zero.add(name)

    def _read_exits(self) -> None:
        """Tell the layers stacked on this one from those that start where it ends."""
        loop, graph, flow = self.loop, self.graph, self.flow
        links = [(user, node) for node in self.step for user in graph.users[node]]
        exits = {(self.step[node], p.loop) for user, node in links for p in graph.reach[user]}
        for t, other in exits:
            stacked = other is None or t != loop.last or len(other.steps) == len(flow) == 1
            if stacked and other is not loop:
                flow.feeds.add(None if other is None else other.name)
        flow.hands_to = {o.name for _, o in exits if o and o is not loop} - flow.feeds
        for user, node in links:
            if self._way(user, node) == "up":
                flow.read[self.step[node]] = True
                flow.feeds_back |= user not in self.step and (loop, None) in graph.reach[user]

    def _way(self, user: Tensor, source: Tensor) -> str:
        """Where the link from a node of this loop to its `user` goes."""
        graph, t = self.graph, self.step[source]
        if source in graph.head or (self.step.get(user) == t and user not in graph.head):
            return "inside"
        if user in graph.head or user not in graph.reach:
            return "up"
        if graph.continues(user, self.loop, t):
            return "next step"
        handed = all(p.loop and p.loop.name in self.flow.hands_to for p in graph.reach[user])
        return "next layer" if handed else "up"

    def sent(self, user: Tensor, source: Tensor, gradient: Any) -> None:
        """A node of this loop sent `gradient` back to `source`."""
        flow, t = self.flow, self.step[user]
        if source in self.shared:
            self.shared[source].add(t, gradient)
        elif source in self.initial:
            add_into(flow.initial[self.initial[source]], gradient)
        elif source in self.inputs:
            flow.inputs = self._zeros(source) if flow.inputs is None else flow.inputs
            add_into(flow.inputs[t, ...], gradient)

    def received(self, user: Tensor, source: Tensor, gradient: Any) -> None:
        """A node of this loop was sent `gradient` by `user`."""
        flow, t, name = self.flow, self.step[source], self.state.get(source)
        if name and (self.step.get(user), self.state.get(user)) != (t, name):
            add_into(flow.states[name][t, ...], gradient)
        match self._way(user, source):
            case "next step" if name:
                add_into(flow.carried[name][t, ...], gradient)
            case "next layer":
                add_into(
                    flow.handed.setdefault(name or "y", np.zeros_like(source._value)), gradient
                )
            case "up":
                add_into(self.arrived.setdefault(source, np.zeros_like(source._value)), gradient)
                if name:
                    add_into(flow.from_above[name][t, ...], gradient)

    def finish(self) -> Flow:
        flow = self.flow
        for node, gradient in self.arrived.items():
            flow.above[self.step[node]] = math.hypot(flow.above[self.step[node]], norm(gradient))
        parts = {x: part for x, part in self.shared.items() if x.op is None}
        in_cell = set()
        for x, part in self.shared.items():
            order = topological(x)
            if any(user not in self.graph.head for user in self.outside[x]):
                in_cell.update(order)
            if x.op is None:
                continue
            for t in range(len(flow)):  # back from a value like `W.T` to the weights themselves
                for node, gradient in backpropagate(order, part.steps[t]).items():
                    if node.op is None:
                        parts[node] = parts.get(node) or _Parts(node, len(flow))
                        parts[node].add(t, gradient)
        for i, x in enumerate(sorted(parts, key=lambda x: x.serial), 1):
            name = unique(f"w{i}" if x.name is None else str(x.name), flow.parts)
            flow.parts[name] = parts[x].steps
            if x not in in_cell:
                flow.readout.add(name)
        return flow


class _Parts:
    """A weight's gradient at each step. These are large, so the walk's own arrays are kept."""

    def __init__(self, weight: Tensor, steps: int) -> None:
        self.zero = np.zeros_like(weight._value)
        self.steps = [self.zero] * steps

    def add(self, t: int, gradient: Any) -> None:
        if self.steps[t] is self.zero and type(gradient) is not Piece:
            self.steps[t] = gradient
        else:
            self.steps[t] = np.array(self.steps[t])
            add_into(self.steps[t], gradient)
