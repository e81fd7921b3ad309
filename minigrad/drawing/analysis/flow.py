"""`time_gradients`: the numbers of backpropagation through time, which every time view reads."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, Tensor, Variable
from minigrad.engine.backward import backpropagate, topological
from minigrad.engine.sparse import Piece
from minigrad.ops.indexing import slice_

from ..render.style import norm
from .loops import Loop, Unrolled, is_weight, unique
from .snapshot import Walk
from .step_losses import StepLosses, start_of


class Shares(NamedTuple):
    """How the steps' parts gₜ make up G = Σ gₜ, the gradient of the weights that they share."""

    total: float  # ‖G‖
    norms: Array  # ‖gₜ‖, which do not add up to it
    fractions: Array  # ⟨gₜ, G⟩ / ‖G‖², which add up to 1

    @property
    def defined(self) -> bool:
        """Whether there is a total to take fractions of."""
        return 0 < self.total < math.inf

    @classmethod
    def of(cls, steps: int, parts: Iterable[Sequence[Array] | Array]) -> Shares:
        """`parts` holds, for each weight, its gradient at every step."""
        pairs = [(part, _total(part)) for part in parts]
        total = math.hypot(*(norm(whole) for _, whole in pairs))
        norms, fractions = np.zeros(steps), np.zeros(steps)
        with np.errstate(all="ignore"):
            for part, whole in pairs:
                norms = np.hypot(norms, [norm(g) for g in part])
                if total:
                    direction = whole / total
                    fractions += [np.vdot(g, direction) / total for g in part]
        return cls(total, norms, fractions)


@dataclass(eq=False, repr=False)
class Flow:
    """What went forward and came back through one recurrent layer, in T steps.

    Every array has time as its first axis, in the order of the input even if the layer read it
    `backwards`. The "next" step is the one that the layer computed next.
    """

    name: str
    kind: str | None
    times: list[int]  # each step's `t`, as given to `scope`
    backwards: bool
    cuts: Array  # (T,): True where truncation lets nothing come back from the next step
    fed: Array  # (T,): True where the step has an input
    read: Array  # (T,): True where a layer above, or the loss, reads its output
    above: Array  # (T,): the norm of the gradient that came back from there
    states: dict[str, Array] = field(default_factory=dict)  # (T, batch, units): all of ∂L/∂hₜ
    carried: dict[str, Array] = field(default_factory=dict)  # the part from the next step
    parts: dict[str, list[Array]] = field(default_factory=dict)  # by weight: each step's part
    values: dict[str, Array] = field(default_factory=dict)  # (T, batch, units): the states
    gates: dict[str, Array] = field(default_factory=dict)  # likewise, all other named values
    mask: Array | None = None  # (T, batch): False at padding
    inputs: Array | None = None  # (T, batch, features): ∂L/∂xₜ, if the input has a gradient
    initial: dict[str, Array] = field(default_factory=dict)  # ∂L/∂h₀, if h₀ has a gradient
    starts_at_zero: set[str] = field(default_factory=set)  # the states whose h₀ is a constant 0
    feeds: set[str | None] = field(default_factory=set)  # who reads its outputs; None is the loss
    feeds_back: bool = False  # each output is the next step's input, as in sampling
    hands_to: set[str] = field(default_factory=set)  # the layers that go on from its last state
    handed: dict[str, Array] = field(default_factory=dict)  # what they sent back, by state
    readout: set[str] = field(default_factory=set)  # weights in the scope that affect no state

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        names = f"states {list(self.states)}, weights {list(self.parts)}"
        return f"<Flow {self.name!r}: {len(self)} steps, {names}>"

    def norms(self, state: str | None = None) -> Array:
        """‖∂L/∂hₜ‖ at each step, over the whole batch, for the main state or the one named."""
        return np.array([norm(g) for g in self.states[state or next(iter(self.states))]])

    @cached_property
    def weights(self) -> dict[str, Array]:
        """(T, *shape) for each weight: the steps' parts, which add up to its gradient."""
        return {name: np.stack(part) for name, part in self.parts.items()}

    @property
    def cell_parts(self) -> dict[str, list[Array]]:
        return {name: part for name, part in self.parts.items() if name not in self.readout}

    @cached_property
    def shares(self) -> Shares:
        """Each step's part in the gradient of the cell's weights, taken together."""
        return Shares.of(len(self), self.cell_parts.values())


def time_gradients(loss: Tensor, follow: int | None = None) -> dict[str, Flow]:
    """The gradient at every time step of each recurrent layer or scope behind `loss`, by name.

    `follow=k` takes the gradient of step k's own loss (from 0; -1 is the last), not of the whole.
    No `.grad` is touched.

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

    def __init__(self, graph: Unrolled, loop: Loop) -> None:
        self.graph, self.loop = graph, loop
        cuts, above = np.array(loop.cuts), np.zeros(len(loop.steps))
        fed, read = np.zeros((2, len(cuts)), bool)
        self.flow = Flow(loop.name, loop.kind, loop.times, loop.stride < 0, cuts, fed, read, above)
        self.step = {node: t for t, nodes in enumerate(loop.steps) for node in nodes}
        self.state = graph.state
        self.initial: dict[Tensor, str] = {}
        self.arrived: dict[Tensor, Array] = {}
        self.outside: dict[Tensor, list[Tensor]] = defaultdict(list)  # and its users in the loop
        for node in self.step:
            for x in node.inputs:
                if isinstance(x, Tensor) and x not in self.step:
                    self.outside[x].append(node)
        self._read_values()
        self._read_start()
        self._read_exits()
        self.shared = {x: _Parts(x, len(cuts)) for x in self.outside if self._is_shared(x)}
        self.inputs = {x for x in (*self.step, *self.outside) if x.name == "x"} or {
            user
            for x, users in self.outside.items()
            for user in users
            if user.op is slice_ and x not in self.shared
        }
        for node, t in self.step.items():
            fed[t] |= node not in graph.head and any(self._is_input(x, node) for x in node.inputs)
        if not self.initial and fed.sum() == fed[loop.first] and len(fed) > 1:
            fed[loop.first] &= next(iter(self.flow.states.values())).ndim > 1  # a number, so h₀

    def _is_input(self, x: Any, user: Tensor) -> bool:
        if not isinstance(x, Tensor):
            return user.ndim == 0  # a loop on scalars takes plain numbers
        return x in self.outside and not (x in self.shared or x in self.initial or x.name == "mask")

    def _zeros(self, like: Tensor) -> Array:
        return np.zeros((len(self.flow), *like.shape), like.dtype)

    def _read_values(self) -> None:
        flow = self.flow
        for name, nodes in self.loop.states.items():
            like = next(node for node in nodes if node is not None)
            flow.states[name], flow.carried[name] = self._zeros(like), self._zeros(like)
            blank = np.full(like.shape, np.nan, like.dtype)
            flow.values[name] = np.stack([blank if n is None else n._value for n in nodes])
        named: dict[str, dict[int, Array]] = defaultdict(dict)
        for node, t in self.step.items():
            if node.name and node not in self.graph.head and node not in self.state:
                named[str(node.name)][t] = node._value
        for x, users in self.outside.items():
            if x.name == "mask":
                named["mask"][self.step[users[0]]] = x._value
        for name, found in named.items():
            if len(found) == len(flow) and len({value.shape for value in found.values()}) == 1:
                values = np.stack([found[t] for t in range(len(flow))])
                if name == "mask":
                    flow.mask = values.reshape(len(flow), -1).astype(bool)
                elif name != "x" and name not in flow.states:
                    flow.gates[name] = values

    def _read_start(self) -> None:
        for name in self.loop.states:
            if (start := self.graph.initial(self.loop, name)) is not None:
                self.initial[start] = name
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

    def _is_shared(self, x: Tensor) -> bool:
        """Whether `x` is a weight: the same to every step, as a sequence or an h₀ is not."""
        users = self.outside[x]
        if not x.requires_grad or x.name == "x" or x in self.initial or not is_weight(x):
            return False
        if all(user.op is slice_ for user in users):
            slices: dict[int, set[str]] = defaultdict(set)
            for user in users:
                slices[self.step[user]].add(repr(user.params))
            first, *rest = slices.values()
            return all(s == first for s in rest) if rest else isinstance(x, Variable)
        steps = {self.step[user] for user in users}
        return len(steps) >= min(2, len(self.flow)) or isinstance(x, Variable)

    def sent(self, user: Tensor, source: Tensor, gradient: Any) -> None:
        """A node of this loop sent `gradient` back to `source`."""
        flow, t = self.flow, self.step[user]
        if source in self.shared:
            self.shared[source].add(t, gradient)
        elif source in self.initial:
            _add(flow.initial[self.initial[source]], gradient)
        elif source in self.inputs:
            flow.inputs = self._zeros(source) if flow.inputs is None else flow.inputs
            if flow.inputs.shape[1:] == source.shape:
                _add(flow.inputs[t, ...], gradient)

    def received(self, user: Tensor, source: Tensor, gradient: Any) -> None:
        """A node of this loop was sent `gradient` by `user`."""
        flow, t, name = self.flow, self.step[source], self.state.get(source)
        if name and (self.step.get(user), self.state.get(user)) != (t, name):
            _add(flow.states[name][t, ...], gradient)
        match self._way(user, source):
            case "next step" if name:
                _add(flow.carried[name][t, ...], gradient)
            case "next layer":
                _add(flow.handed.setdefault(name or "y", np.zeros_like(source._value)), gradient)
            case "up":
                _add(self.arrived.setdefault(source, np.zeros_like(source._value)), gradient)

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
            for t in range(len(flow) if x.op else 0):  # as for `W.T`, made before the loop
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
            _add(self.steps[t], gradient)


def _total(parts: Sequence[Array] | Array) -> Array:
    total = np.zeros(parts[0].shape)
    for part in parts:
        total += part
    return total


def _add(total: Array, gradient: Any) -> None:
    where, value = gradient if type(gradient) is Piece else (..., gradient)
    total[where] += value
