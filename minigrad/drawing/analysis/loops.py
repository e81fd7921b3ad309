"""Finding the recurrent loops in a graph: their steps, and the states that pass between them.

Scopes say which step made a node. Everything else is read from the links, so that a built-in
layer, a user's cell and a hand-written loop are all understood in the same way.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minigrad.engine import Frame, Tensor
from minigrad.engine.backward import topological
from minigrad.ops import multiply, stop_gradient, where
from minigrad.ops.indexing import slice_

_STATE_NAME = re.compile(r"[hca]|s\d+")
_SUMS = ("add", "subtract", "negative", "sum", "mean", "stack", "reshape", "astype", "identity")


@dataclass(eq=False)
class Loop:
    """One run of a recurrent layer. Its lists have an entry a step, in the order of the input."""

    name: str
    kind: str | None
    times: list[int]  # as given to `scope`
    steps: list[list[Tensor]]
    stride: int  # 1, or -1 if it reads the input backwards
    states: dict[str, list[Tensor | None]] = field(default_factory=dict)
    cuts: list[bool] = field(default_factory=list)  # no gradient can come from the next step

    @property
    def first(self) -> int:
        return 0 if self.stride > 0 else len(self.steps) - 1

    @property
    def last(self) -> int:
        return len(self.steps) - 1 - self.first


class Place(NamedTuple):
    loop: Loop | None  # None for the loss
    step: int | None  # None for several


LOSS = Place(None, None)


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
        runs = _runs(self.order)
        _align(runs, self.order)
        self._settle(runs)
        loops = [run for run in runs if self._find_states(run)]
        if not loops and runs and len(runs[0].steps) == 1:  # too short to show what is carried
            runs[0].states = {"h": [max(runs[0].steps[0], key=self._stateliness)]}
            loops = runs[:1]
        if not loops:
            raise ValueError(
                "This graph has no recurrence: nothing is carried from one time step to the next. "
                "Use minigrad.draw(loss) for a feed-forward graph. In a hand-written loop, put "
                "each step inside `with minigrad.scope('rnn', t=t):` and mark its state with "
                ".named('h'). A frozen layer keeps no graph unless its input needs a gradient."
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
        """The nodes that only add up the loss. A running total among them is not a state."""
        sums: set[Tensor] = set()
        for node in reversed(self.order):
            name = node.op and node.op.name
            scales = name in ("multiply", "divide") and len(sources(node)) == 1
            if (scales or name in _SUMS) and all(user in sums for user in self.users[node]):
                sums.add(node)
        return sums

    def _is_running_total(self, node: Tensor, user: Tensor) -> bool:
        return node in self.sums and user.op is not multiply and not _is_state(node)

    def _stateliness(self, node: Tensor) -> tuple[bool, bool, int]:
        return node.op is not None and node.op.name == "tanh", node not in self.sums, node.serial

    def _settle(self, loops: list[Loop]) -> None:
        """Note the place of each node of `loops`, and the places that every node leads to first."""
        self.place: dict[Tensor, Place] = {}
        self.reach: dict[Tensor, frozenset[Place]] = {self.root: frozenset([LOSS])}
        for loop in loops:
            for step, nodes in enumerate(loop.steps):
                place = Place(loop, step)
                self.place.update(dict.fromkeys(nodes, place))
                self.reach.update(dict.fromkeys(nodes, frozenset([place])))
        for node in reversed(self.order):
            if node not in self.reach:
                places = {place for user in self.users[node] for place in self.reach[user]}
                several = len(places) > 1
                self.reach[node] = frozenset(
                    p._replace(step=None) if several else p for p in places
                )

    def continues(self, user: Tensor, loop: Loop, step: int) -> bool:
        """Whether `user` takes a value to the step after `step`, and nowhere else."""
        return self.reach[user] == {(loop, step + loop.stride)}

    def _find_states(self, loop: Loop) -> bool:
        carried = []
        for step, nodes in enumerate(loop.steps):
            links = [
                (node, user)
                for node in nodes
                for user in self.users[node]
                if self.continues(user, loop, step) and not self._is_running_total(node, user)
            ]
            stopped = all(stop_gradient in (node.op, user.op) for node, user in links)
            loop.cuts.append(stopped and step != loop.last)
            found = {node.inputs[0] if node.op is stop_gradient else node for node, _ in links}
            # What a mask carries without a name is the last output, which no step reads.
            carried.append([n for n in nodes if n in found and (n.name or unmasked(n) is n)])

        # The last step hands nothing on, so its states are found by their likeness to another's.
        example = max(reversed(range(len(carried))), key=lambda step: len(carried[step]))
        by_name = [{node.name: node for node in nodes} for nodes in loop.steps]
        models = carried[example] or [n for n in by_name[example].values() if _is_state(n)]
        uses = Counter(name for names in by_name for name in names)
        for i, model in sorted(enumerate(models), key=lambda m: (m[1].name != "h", -m[0])):
            lasting = model.name is not None and uses[model.name] >= min(2, len(carried))
            name = model.name if lasting else f"s{len(loop.states)}" if loop.states else "h"
            states = []
            for nodes, names, handed in zip(loop.steps, by_name, carried, strict=True):
                if len(handed) == len(models):
                    node: Tensor | None = handed[i]
                else:
                    node = names.get(model.name) if lasting else None
                    node = (
                        twin(unmasked(model), loop.steps[example], nodes) if node is None else node
                    )
                states.append(node if node is not None and node.shape == model.shape else None)
            loop.states[unique(str(name), loop.states)] = states
        return bool(models)

    def initial(self, loop: Loop, name: str) -> Tensor | None:
        """Find h₀: it enters the first step where the first step's state enters the second."""
        state, second = loop.states[name][loop.first], loop.first + loop.stride
        if state is None:
            return None
        for user in self.users[state]:
            if self.place.get(user) != (loop, second):
                continue
            like = twin(user, loop.steps[second], loop.steps[loop.first])
            for x, start in zip(user.inputs, () if like is None else like.inputs, strict=False):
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


def _runs(order: list[Tensor]) -> list[Loop]:
    """The nodes of each scope that has time steps. A step that comes again starts another run."""
    timed = {node: found for node in order if node.op and (found := list(_timed(node.scope)))}
    times: dict[tuple[str, ...], set[int | None]] = defaultdict(set)
    for found in timed.values():
        for path, frame in found:
            times[path].add(frame.t)

    runs: list[tuple[Frame, dict[int, list[Tensor]]]] = []
    current: dict[tuple[str, ...], tuple[Frame, dict[int, list[Tensor]]]] = {}
    for node, found in timed.items():
        path, frame = next((f for f in reversed(found) if len(times[f[0]]) > 1), found[0])
        latest, steps = current.get(path, (frame, {}))
        t = int(frame.t or 0)
        if frame.kind and len(times[path]) == 1 and steps:  # a layer called one step at a time
            t = next(reversed(steps)) + (frame is not latest)
        if not steps or (t in steps and t != next(reversed(steps))):
            runs.append((frame, steps := {}))
        steps.setdefault(t, []).append(node)
        current[path] = frame, steps
    return [
        Loop(
            str(frame.name),
            frame.kind,
            sorted(steps),
            [steps[t] for t in sorted(steps)],
            -1 if next(iter(steps)) > next(reversed(steps)) else 1,
        )
        for frame, steps in runs
    ]


def _align(loops: list[Loop], order: list[Tensor]) -> None:
    """Turn round each loop that reads a reversed sequence, as a `go_backwards` layer gives, so that
    a step has the same place in every layer."""
    if len(loops) < 2 or all(loop.stride > 0 for loop in loops):
        return
    home = {node: loop for loop in loops for nodes in loop.steps for node in nodes}
    flipped: dict[Tensor, bool] = {}  # of each sequence that a loop's outputs make
    turned: set[Loop] = set()
    for node in order:
        inputs = sources(node)
        if loop := home.get(node):
            reads = node.name == "x" and inputs and flipped.get(inputs[0])
            if reads and loop not in turned and inputs[0].shape[1] == len(loop.steps):
                loop.steps.reverse()
                loop.stride *= -1
                turned.add(loop)
        elif node.op and node.op.name == "stack" and inputs and (loop := home.get(inputs[0])):
            flipped[node] = inputs[0] in set(loop.steps[-1]) and len(inputs) > 1
        elif any(x in flipped for x in inputs):
            found = {flipped.get(x) for x in inputs if not is_weight(x)}
            if len(found) == 1:
                flipped[node] = found.pop() != reverses(node, axis=1)


def reverses(node: Tensor, axis: int) -> bool:
    return node.op is slice_ and node.params["index"][axis : axis + 1] == (slice(None, None, -1),)


def _timed(scope: tuple[Frame, ...]) -> Iterator[tuple[tuple[str, ...], Frame]]:
    for depth, frame in enumerate(scope, 1):
        if frame.t is not None:
            yield tuple(outer.name for outer in scope[:depth]), frame


def _is_state(node: Tensor) -> bool:
    return bool(_STATE_NAME.fullmatch(str(node.name)))


def sources(node: Tensor) -> list[Tensor]:
    """The inputs of `node` that are in the graph."""
    return [x for x in node.inputs if isinstance(x, Tensor) and x.requires_grad]


def unmasked(node: Tensor) -> Tensor:
    """`new`, if `node` is `where(mask, new, old)`; otherwise `node` itself."""
    if node.op is where and getattr(node.inputs[0], "name", None) == "mask":
        return node.inputs[1] if isinstance(node.inputs[1], Tensor) else node
    return node


def twin(node: Tensor, step: list[Tensor], other_step: list[Tensor]) -> Tensor | None:
    """The node that plays the same part in another step: the n-th with that op and shape."""

    def alike(nodes: list[Tensor]) -> list[Tensor]:
        return [n for n in nodes if n.op is node.op and n.shape == node.shape]

    pairs = zip(alike(step), alike(other_step), strict=False)
    return next((other for own, other in pairs if own is node), None)


def unique(name: str, taken: Container[Any]) -> str:
    """`name`, or else `name (2)`, `name (3)` and so on."""
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name} ({count})"
    return candidate


def is_weight(x: Tensor) -> bool:
    """Whether `x` is a leaf, or is made from trainable leaves alone in a few ops, like `W.T`."""
    stack = [x]
    for _ in range(16):
        if not stack:
            return True
        node = stack.pop()
        if not node.requires_grad or any(frame.t is not None for frame in node.scope if node.op):
            return False
        stack += [source for source in node.inputs if isinstance(source, Tensor)]
    return False
