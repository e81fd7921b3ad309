"""What a time step takes in from outside: weights, old states, inputs and constants."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Tensor, Variable
from minigrad.ops.indexing import slice_

from ..links import is_weight, op_name, sources, twin
from ..loops import Unrolled
from ..runs import Recurrence


class Meaning(NamedTuple):
    kind: str  # "weight", "state", "input" or "constant"
    name: str | None = None
    is_cut: bool = False  # truncation lets no gradient back to it


class Operands:
    """Says what each operand of a loop's ops stands for, from how the steps use it."""

    def __init__(self, graph: Unrolled, loop: Recurrence) -> None:
        self.graph, self.loop = graph, loop
        self.step = {node: t for t, nodes in enumerate(loop.steps) for node in nodes}
        self.outside: dict[Tensor, list[Tensor]] = defaultdict(list)  # and its users in the loop
        for node in self.step:
            for x in node.inputs:
                if isinstance(x, Tensor) and x not in self.step:
                    self.outside[x].append(node)
        starts = {name: graph.initial(loop, name) for name in loop.states}
        self.initial = {x: name for name, x in starts.items() if x is not None}
        self.shared = {x: None for x in self.outside if self._is_shared(x)}

    def _is_shared(self, x: Tensor) -> bool:
        """Whether `x` is a weight: the same to every step, as a sequence or an h₀ is not."""
        users = self.outside[x]
        if not x.requires_grad or x in self.initial or not is_weight(x):
            return False
        if all(user.op is slice_ for user in users):
            slices: dict[int, set[str]] = defaultdict(set)
            for user in users:
                slices[self.step[user]].add(repr(user.params))
            first, *rest = slices.values()
            return all(s == first for s in rest) if rest else isinstance(x, Variable)
        steps = {self.step[user] for user in users}
        return len(steps) >= min(2, len(self.loop.steps)) or isinstance(x, Variable)

    def meaning(self, node: Tensor, i: int) -> Meaning:
        """What `node.inputs[i]` is, given that it was not computed in the node's own step."""
        x = node.inputs[i]
        if name := self.state_of(node, i):
            return Meaning("state", name)
        if not isinstance(x, Tensor):
            other = self._elsewhere(node, i)
            changes = other is not None and self._state(other) is None and not _same(other, x)
            return Meaning("input" if changes else "constant")
        if len(self.loop.steps) == 1 and (name := self._only_steps_states().get(x)):
            return Meaning("state", name)
        if x in self.shared or isinstance(x, Variable):
            return Meaning("weight", x.name)
        again = len({self.step[user] for user in self.outside.get(x, [])[:50]}) > 1
        is_factor = again and not x.requires_grad and op_name(node) == "multiply"  # as in dropout
        return Meaning("constant" if is_factor or x.role == "mask" else "input", x.name)

    def state_of(self, node: Tensor, i: int) -> str | None:
        """The state that `node.inputs[i]` is. In a first step that shows only in the second."""
        is_first = self.step[node] == self.loop.first
        return self._state(self._elsewhere(node, i) if is_first else node.inputs[i])

    def _state(self, x: Any) -> str | None:
        """The state that `x` is, or is made from by dropout or a cut."""
        while isinstance(x, Tensor) and x.requires_grad:
            if x in self.graph.state and x in self.step:
                return self.graph.state[x]
            if op_name(x) not in ("multiply", "stop_gradient") or len(sources(x)) != 1:
                break
            x = sources(x)[0]
        return None

    def _elsewhere(self, node: Tensor, i: int) -> Any:
        """The operand in the same place in a neighbouring step, or None."""
        steps, t = self.loop.steps, self.step[node]
        if len(steps) == 1:
            return None
        ours, theirs = steps[t], steps[t + self.loop.stride * (-1 if t == self.loop.last else 1)]
        if [x.op for x in ours] == [x.op for x in theirs]:
            like: Tensor | None = theirs[[x is node for x in ours].index(True)]
        else:
            like = twin(node, ours, theirs)
        return like.inputs[i] if like is not None and i < len(like.inputs) else None

    def _only_steps_states(self) -> dict[Tensor, str]:
        """An RNN of one step marks its input, so what else it reads are its states, in order."""
        if not any(x.role == "input" for x in (*self.step, *self.outside)):
            return {}
        shapes = {nodes[0].shape for nodes in self.loop.states.values() if nodes[0] is not None}
        read = [x for x in self.outside if x.shape in shapes and not x.role]
        read = [x for x in read if not any(isinstance(y, Variable) for y in (x, *x.inputs))]
        return dict(zip(read, self.loop.states, strict=False))


def _same(a: Any, b: Any) -> bool:
    return not isinstance(a, Tensor) and bool(np.array_equal(a, b))
