"""Finding the recurrent loops in a graph: their steps, and the states that pass between them.

Scopes say which step made a node. Everything else is read from the links, so that a built-in
layer, a user's cell and a hand-written loop are all understood in the same way. A tensor's name is
only ever its label.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minigrad.engine import Tensor
from minigrad.engine.backward import topological
from minigrad.ops import multiply, stop_gradient

from .links import is_weight, op_name, sources, twin, unmasked
from .runs import Recurrence, find_runs
from .text import unique

_SUMS = ("add", "subtract", "negative", "sum", "mean", "stack", "reshape", "astype", "identity")


class Position(NamedTuple):
    """A step of a loop, or the loss."""

    loop: Recurrence | None  # None for the loss
    step: int | None  # None for several


LOSS = Position(None, None)


class Unrolled:
    """The graph behind a loss, sorted into loops and what lies between and above them."""

    def __init__(self, root: Tensor) -> None:
        self.root = root
        self.order = topological(root)
        self.users: dict[Tensor, list[Tensor]] = {node: [] for node in self.order}
        for node in self.order:
            for x in sources(node):
                self.users[x].append(node)
        self.sums = self._final_sums()
        runs = find_runs(self.order)
        self._settle(runs)
        # A running total, such as that of the loss, is a state only if nothing else is carried.
        loops = [run for run in runs if self._find_states(run, totals=False)]
        loops = loops or [run for run in runs if self._find_states(run, totals=True)]
        if not loops and runs and len(runs[0].steps) == 1:  # too short to show what is carried
            result = max(runs[0].steps[0], key=self._rank_as_state)
            runs[0].states = {str(result.name or "h"): [result]}
            loops = runs[:1]
        if not loops:
            raise ValueError(
                "This graph has no recurrence: nothing is carried from one time step to the next. "
                "Use minigrad.draw(loss) for a feed-forward graph. In a hand-written loop, put "
                "each step inside `with minigrad.scope('rnn', t=t):`. A frozen layer keeps no "
                "graph unless its input needs a gradient."
            )
        if len(loops) < len(runs):
            self._settle(loops)
        taken: set[str] = set()
        for loop in loops:
            loop.name = unique(loop.name, taken)
            taken.add(loop.name)
        self.loops = loops
        self.state = dict(self._state_names())
        self.head = self._head()

    def _final_sums(self) -> set[Tensor]:
        """The nodes that only add up the loss."""
        sums: set[Tensor] = set()
        for node in reversed(self.order):
            name = op_name(node)
            scales = name in ("multiply", "divide") and len(sources(node)) == 1
            if (scales or name in _SUMS) and all(user in sums for user in self.users[node]):
                sums.add(node)
        return sums

    def _is_running_total(self, node: Tensor, user: Tensor) -> bool:
        return node in self.sums and user.op is not multiply and node.role != "state"

    def _rank_as_state(self, node: Tensor) -> tuple[bool, bool, bool, int]:
        """In a loop of one step, the state is best taken to be what the step gives out."""
        leaves = any(user not in self.place for user in self.users[node])
        return node not in self.sums, leaves, op_name(node) == "tanh", node.serial

    def _settle(self, loops: list[Recurrence]) -> None:
        """Note the place of each node of `loops`, and the places that every node leads to first."""
        self.place: dict[Tensor, Position] = {}
        self.reach: dict[Tensor, frozenset[Position]] = {self.root: frozenset([LOSS])}
        for loop in loops:
            for step, nodes in enumerate(loop.steps):
                place = Position(loop, step)
                self.place.update(dict.fromkeys(nodes, place))
                self.reach.update(dict.fromkeys(nodes, frozenset([place])))
        for node in reversed(self.order):
            if node not in self.reach:
                places = {place for user in self.users[node] for place in self.reach[user]}
                several = len(places) > 1
                self.reach[node] = frozenset(
                    p._replace(step=None) if several else p for p in places
                )

    def continues(self, user: Tensor, loop: Recurrence, step: int) -> bool:
        """Whether `user` takes a value to the step after `step`, and nowhere else."""
        return self.reach[user] == {(loop, step + loop.stride)}

    def _find_states(self, loop: Recurrence, totals: bool) -> bool:
        """Fill in the loop's states and cuts. False if it has no state."""
        carried, loop.cuts = [], []
        for step, nodes in enumerate(loop.steps):
            links = [
                (node, user)
                for node in nodes
                for user in self.users[node]
                if self.continues(user, loop, step)
                and (totals or not self._is_running_total(node, user))
            ]
            stopped = all(stop_gradient in (node.op, user.op) for node, user in links)
            loop.cuts.append(stopped and step != loop.last)
            found = {node.inputs[0] if node.op is stop_gradient else node for node, _ in links}
            # A mask also carries the last output, which no step reads, so that is no state.
            carried.append([n for n in nodes if n in found and (n.role or unmasked(n) is n)])

        # The last step hands nothing on, so its states are found by their likeness to another's.
        example = max(reversed(range(len(carried))), key=lambda step: len(carried[step]))
        models = carried[example]
        if not models:
            example, models = loop.first, _unlinked_states(loop)
        uses = Counter(name for nodes in loop.steps for name in {node.name for node in nodes})
        outputs = _read_off(models, loop.steps[example])
        ranks = [(x in outputs, self._first_read(x, loop), i) for i, x in enumerate(models)]
        for *_, i in sorted(ranks):
            model = models[i]
            name = f"s{len(loop.states)}" if loop.states or "h" in [x.name for x in models] else "h"
            if model.name is not None and uses[model.name] >= min(2, len(carried)):
                name = str(model.name)  # not a name that differs from step to step, such as "h3"
            states = []
            for step, (nodes, handed) in enumerate(zip(loop.steps, carried, strict=True)):
                if len(handed) == len(models):
                    node: Tensor | None = handed[i]
                else:
                    node = model if step == example else twin(model, loop.steps[example], nodes)
                states.append(node if node is not None and node.shape == model.shape else None)
            loop.states[unique(name, loop.states)] = states
        return bool(models)

    def _first_read(self, state: Tensor, loop: Recurrence) -> tuple[float, int]:
        """Orders the states as the next step reads them, which puts an LSTM's h before its c."""
        for user in self.users[state]:
            if self.continues(user, loop, self.place[state].step or 0):
                return user.serial, [x is state for x in user.inputs].index(True)
        return np.inf, -unmasked(state).serial

    def initial(self, loop: Recurrence, name: str) -> Tensor | None:
        """Find h₀: it enters the first step where the first step's state enters the second."""
        state, second = loop.states[name][loop.first], loop.first + loop.stride
        if state is None:
            return None
        for user in self.users[state]:
            if self.place.get(user) != (loop, second):
                continue
            like = twin(user, loop.steps[second], loop.steps[loop.first])
            if like is None:
                continue
            for x, start in zip(user.inputs, like.inputs, strict=False):
                outside = self.place.get(start) != (loop, loop.first)
                fits = isinstance(start, Tensor) and start.shape == state.shape
                if x is state and outside and fits:
                    return start  # type: ignore[no-any-return]
        return None

    def _state_names(self) -> Iterator[tuple[Tensor, str]]:
        """The nodes that are a state. So that padding changes nothing, a state counts as one value
        before its mask, after it, and as the output that masked steps repeat."""
        for loop in self.loops:
            for name, nodes in loop.states.items():
                for t, node in enumerate(nodes):
                    if node is None:
                        continue
                    yield from ((node, name), (unmasked(node), name))
                    for output in self.users[node]:
                        if unmasked(output) is node and self.place.get(output) == (loop, t):
                            held = any(self.continues(u, loop, t) for u in self.users[output])
                            if held or isinstance(output.inputs[2], Tensor):
                                yield output, name

    def _head(self) -> set[Tensor]:
        """The nodes on the way from the loops to the loss."""
        before: set[Tensor] = set()
        for node in reversed(self.order):
            if node in self.state or any(user in before for user in self.users[node]):
                before.add(node)
        after: set[Tensor] = set()
        for node in self.order:
            if node in self.place or any(x in after for x in sources(node)):
                after.add(node)
        # An output that is fed back as the next input leads to a state as well as to the loss.
        return {node for node in after if node not in before or LOSS in self.reach[node]}


def _read_off(states: list[Tensor], step: list[Tensor]) -> set[Tensor]:
    """The nodes made from a step's new states and weights alone, such as its output."""
    given, found = set(states), set()
    for node in step:
        inputs = {x for x in sources(node) if not is_weight(x)}
        if inputs and inputs <= given:
            given.add(node)
            found.add(node)
    return found


def _unlinked_states(loop: Recurrence) -> list[Tensor]:
    """The first step's states, in a loop that has one step, or is detached at every step.

    An RNN marks them. Otherwise they are the values that the second step takes as constants.
    """
    nodes = loop.steps[loop.first]
    marked = [node for node in nodes if node.role == "state"]
    if marked or len(loop.steps) == 1:
        return marked
    inputs = {x for node in loop.steps[loop.first + loop.stride] for x in node.inputs}
    constants = [x._value for x in inputs if isinstance(x, Tensor) and not x.requires_grad]
    return [n for n in nodes if any(x.any() and np.array_equal(n._value, x) for x in constants)]
