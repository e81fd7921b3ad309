"""Tracing a loop by tracing one turn of it, and its gradient by going back through that one turn.

The turn runs on stand-ins for "this turn's carry" and "this turn's item". What is computed from
them is in the loop. All else is the same in every turn, so it is done once, before the loop.

In the graph, the whole loop is one node. Its rule is another loop, which runs the other way and
whose turn is the ordinary backward pass over the traced turn. That loop is a node in its turn, so
derivatives of any order need nothing more.

If the turns could differ, as when Python counts them, `NeedsValues` ends the trace. The next trace
has real values, and every turn written out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import attrgetter, is_
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Op, Tensor, backward, mode, tree, wrap
from minigrad.engine.undo import Undo
from minigrad.ops.logits import Logits
from minigrad.ops.loops import Step, Turn

from .. import loops
from ..program import Loop, Value, is_usual
from ..results import riders
from .sketch import Sketcher

MOST_TRIES = 4  # to find the carries' shapes and types, and the Variables that a turn assigns to

Output = tuple[Op, Tensor]  # `stacked`, `total` or `last`, of a Tensor of the turn
Check = Callable[[Any], AbstractContextManager[None]]


class Roller(Sketcher):
    """A tracer that keeps loops. `check(step)` is a block that fails if its Python has effects."""

    def __init__(self, calls: float, check: Check = lambda step: nullcontext()) -> None:
        super().__init__(calls)
        self.check = check
        self.turn: TracedTurn | None = None  # the one being traced
        self.turns: dict[Loop, TracedTurn] = {}

    @property
    def repeats(self) -> int:
        return self.turn.loop.length if self.turn else 1

    def new(self, array: Array, **fields: Any) -> Value:
        value = super().new(array, **fields)
        if self.turn and value.op and value.op is not loops.stacked:
            varies = any(type(x) is Value and x.loop for x in value.inputs)
            if varies or value.op in (loops.item, loops.carry) or not value.op.is_builtin:
                value.loop = self.turn.loop
                if not is_usual(value):
                    self.inspect()
        return value

    def step(self, op: Op, array: Array, *inputs: Value) -> Value:
        """Write down one of the ops that join a loop to the rest."""
        place = self.turn.number if self.turn and op in (loops.item, loops.carry) else None
        key = op, place, op is loops.carry and len(self.values), *[x.number for x in inputs]
        if key not in self.known:
            self.known[key] = self.new(array, op=op, inputs=inputs)
        return self.known[key]

    def value_of(self, tensor: Tensor) -> Value:
        value = super().value_of(tensor)
        if value.loop is None or (self.turn and value.loop is self.turn.loop):
            return value
        if not (self.turn and self.turn.goes_back):  # Python has carried it out of its loop
            self.inspect()
        rows = self.step(loops.stacked, _rows(tensor._value, value.loop), value)
        return self.step(loops.item, tensor._value, rows)

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        if self.turn and tensor.serial < self.turn.first_serial:
            self.turn.assigned.note(tensor)
        super().assign(tensor, source)

    def keep(self) -> None:
        if self.turn:
            self.inspect()

    def get_grad(self, tensor: Tensor) -> Tensor | None:
        self.keep()
        return super().get_grad(tensor)

    def set_grad(self, tensor: Tensor, grad: Tensor | None) -> None:
        self.keep()
        super().set_grad(tensor, grad)

    def loop(
        self, step: Step, carry: Any, length: int, reverse: bool, axis: int | None
    ) -> tuple[Any, Any] | None:
        if self.turn or length == 1:  # a loop inside a loop is written out
            return None
        self.has_stand_ins = True
        firsts = tree.leaves(carry)
        variables: list[Tensor] = []
        for _ in range(MOST_TRIES):
            with TracedTurn(self, Loop(length, reverse)).tracing() as turn:
                given = [turn.carry(x) if isinstance(x, Tensor) else x for x in firsts]
                states = [turn.carry(variable) for variable in variables]
                for variable, state in zip(variables, states, strict=True):
                    variable.assign(state)
                with self.check(step):
                    new, y = step(tree.pack(carry, given), turn)
                nexts, ends = tree.leaves(new), [variable.detach() for variable in variables]
                outputs = [x for x in (*nexts, *tree.leaves(y)) if isinstance(x, Tensor)]
                outputs += [x for x in tree.leaves(list(map(riders, outputs))) if _is_tensor(x)]
                turn.hand_on([*given, *states], [*nexts, *ends])
            turn.assigned.restore()
            fitted = list(map(self._fitted, firsts, nexts))
            if len(turn.assigned.values) == len(variables) and all(map(is_, fitted, firsts)):
                break
            turn.discard()
            firsts, variables = fitted, list(turn.assigned.values)
            if any(variable.requires_grad for variable in variables):
                self.inspect()
        else:
            self.inspect()

        turn.connect(outputs)
        for variable, end in zip(variables, ends, strict=True):
            variable.assign(turn.output(loops.last, end))

        def last(x: Tensor) -> Tensor:
            return turn.output(loops.last, x)

        def every(x: Tensor) -> Tensor:
            assert axis is not None
            return ops.moveaxis(turn.output(loops.stacked, x)[:: -1 if reverse else 1], 0, axis)

        return _each(last, new), _each(last if axis is None else every, y)

    def _fitted(self, first: Any, later: Any) -> Any:
        """The first value of a carry, in the shape and type that the later ones have."""
        if any(getattr(x, "mask", None) is not None for x in (first, later)):
            self.inspect()
        if not isinstance(later, Tensor):
            if first is not later:
                self.inspect()
        elif not isinstance(first, Tensor):
            return ops.full(later.shape, first, later.dtype)
        elif first.dtype != later.dtype:
            if not np.can_cast(first.dtype, later.dtype):
                self.inspect()
            return first.astype(later.dtype)
        return first


class TracedTurn(Turn):
    """The one turn that stands for all the turns of a loop."""

    def __init__(self, tape: Roller, loop: Loop, goes_back: bool = False) -> None:
        super().__init__(loop.length - 1 if loop.reverse else 0)
        self.tape, self.loop, self.goes_back = tape, loop, goes_back
        self.number = len(tape.turns), loop.length, loop.reverse
        self.first_serial = wrap(np.empty(0)).serial
        self.assigned = Undo()
        self.carries: dict[Tensor, Tensor] = {}  # each stand-in, and what it is handed next
        self.sources: dict[Tensor, Tensor] = {}  # stand-ins, and their first values or their rows
        self.outputs: dict[Output, Tensor] = {}
        self.node: Tensor | None = None  # the loop in the graph
        tape.turns[loop] = self

    @contextmanager
    def tracing(self) -> Iterator[TracedTurn]:
        if self.tape.turn:
            self.tape.inspect()
        self.tape.turn = self
        try:
            yield self
        finally:
            self.tape.turn = None

    def discard(self) -> None:
        """Take the turn's steps out of the trace."""
        for value in self.tape.values:
            if value.loop is self.loop:
                value.op = None

    def loop_of(self, x: Tensor) -> Loop | None:
        """The loop whose turns each have their own `x`, if there is one."""
        return Sketcher.value_of(self.tape, x).loop

    # The way in

    def item(self, x: Tensor, axis: int = 0) -> Tensor:
        rows = ops.moveaxis(x, axis, 0) if axis else x
        item: Tensor = _each(lambda x: self._stand_in(loops.item, x, x._value[self.t, ...]), rows)
        return item

    def cut(self, x: Tensor, cuts: Array) -> Tensor:
        return ops.where(self.item(Tensor(cuts)), ops.stop_gradient(x), x)

    def carry(self, first: Tensor) -> Tensor:
        """A stand-in for a carry. Later turns may need its gradient, even if the first does not."""
        return self._stand_in(loops.carry, first, first._value)

    def _stand_in(self, op: Op, source: Tensor, array: Array) -> Tensor:
        x = wrap(self.tape.bind(self.tape.step(op, array, self.tape.value_of(source)), array))
        if mode.grad and (source.requires_grad or (op is loops.carry and x.dtype.kind == "f")):
            # With an op but no inputs, it ends the trace if a backward pass runs into it.
            x.requires_grad, x.op, x.params = True, op, {}
        self.sources[x] = source
        return x

    def hand_on(self, carries: Sequence[Any], nexts: Sequence[Any]) -> None:
        for carry, new in zip(carries, nexts, strict=True):
            if isinstance(carry, Tensor) and isinstance(new, Tensor):
                self.carries[carry] = new
                self.tape.step(loops.hand_on, new._value, *map(self.tape.value_of, (carry, new)))

    # The way out

    def connect(self, outputs: list[Tensor]) -> None:
        """Make the loop's node. Its inputs are all from outside that `outputs` depend on."""
        entries = {x: self._source(x) for x in self._behind(outputs) if self._is_entry(x)}
        self.entries = [x for x, source in entries.items() if source.requires_grad]
        if self.entries:
            self.node = _node(_LOOP, Tensor(0.0), [entries[x] for x in self.entries], turn=self)

    def _is_entry(self, x: Tensor) -> bool:
        return x in self.sources or self.loop_of(x) is not self.loop

    def _source(self, x: Tensor) -> Tensor:
        """The Tensor outside the loop from which an entry takes its values."""
        if x in self.sources or (other := self.loop_of(x)) is None:
            return self.sources.get(x, x)
        return self.tape.turns[other].output(loops.stacked, x)

    def _behind(self, roots: Sequence[Tensor]) -> list[Tensor]:
        """What `roots` depend on, in this turn or an earlier one, as far back as the entries."""
        seen = set()
        pending: list[Tensor | None] = list(roots)
        while pending:
            if isinstance(x := pending.pop(), Tensor) and x.requires_grad and x not in seen:
                seen.add(x)
                pending += [self.carries.get(x)] if self._is_entry(x) else x.inputs
        return sorted(seen, key=attrgetter("serial"))

    def output(self, op: Op, x: Tensor) -> Tensor:
        """The `stacked`, `total` or `last` of a Tensor of the turn."""
        if (op, x) not in self.outputs:
            array = _rows(x._value, self.loop) if op is loops.stacked else x._value
            with self.tracing():
                value = self.tape.value_of(x)
                if value.loop is None:  # the same in each turn
                    value = self.tape.step(loops.carry, x._value, value)
            y = wrap(self.tape.bind(self.tape.step(op, array, value), array))
            if self.node is not None and x.requires_grad:
                _node(_OUTPUT, y, [self.node], output=(op, x))
            self.outputs[op, x] = y
        return self.outputs[op, x]

    # The way back

    def back(self, given: dict[Output, Tensor]) -> list[Tensor | None]:
        """The gradient for each input of the loop's node, given those at some of its outputs."""
        order = self._behind([x for _, x in given])
        carried = [x for x in order if x in self.carries]
        lasts = {x: g for (op, x), g in given.items() if op is loops.last}
        firsts = [_or_zeros(lasts.pop(self.carries[x], None), x) for x in carried]
        reverse = Loop(self.loop.length, not self.loop.reverse)

        with TracedTurn(self.tape, reverse, goes_back=True).tracing() as turn:
            # What a carry's next value gets, and what a last value gets, in the first turn alone.
            carries = [turn.carry(g) for g in (*firsts, *lasts.values())]
            seeds = list(zip([*map(self.carries.get, carried), *lasts], carries, strict=True))
            seeds += [(x, turn.item(g)) for (op, x), g in given.items() if op is loops.stacked]
            seeds += [(x, g) for (op, x), g in given.items() if op is loops.total]
            grads = self._walk(order, seeds)
            arrived = [grads.get(x) for x in carried] + [None] * len(lasts)
            nexts = list(map(_or_zeros, arrived, carries))
            turn.hand_on(carries, nexts)

        found = [grads.get(x) for x in self.entries]
        turn.connect([*nexts, *[g for g in found if g is not None]])
        pairs = zip(self.entries, found, strict=True)
        return [None if g is None else turn.output(self._gathering(x), g) for x, g in pairs]

    def _walk(self, order: list[Tensor], seeds: list[tuple[Any, Tensor]]) -> dict[Tensor, Any]:
        """The ordinary backward pass, from several nodes at once, as far as the entries."""
        root = _node(_SEEDS, Tensor(0.0), [x for x, _ in seeds], seeds=[g for _, g in seeds])

        def send(node: Tensor, *rest: Any) -> Any:
            goes_on = node is root or not self._is_entry(node)
            return backward.chain_rule(node, *rest) if goes_on else None

        return backward.walk([*order, root], root, send)

    def _gathering(self, entry: Tensor) -> Op:
        """How the turns' gradients at an entry make up the gradient of its source."""
        if entry in self.carries:
            return loops.last
        return loops.stacked if self.loop_of(entry) else loops.total


class _Gradients(Tensor):
    """The gradient at a loop's node: those at its outputs, gathered as `+` would add them."""

    def __init__(self, given: dict[Output, Tensor]) -> None:
        super().__init__(0.0)
        self.given = given
        self.found: list[Tensor | None] | None = None

    def __add__(self, other: Any) -> Tensor:
        return _Gradients(self.given | other.given)


def _to_input(g: _Gradients, y: Tensor, inputs: Any, i: int, turn: TracedTurn) -> Tensor:
    g.found = g.found or turn.back(g.given)
    if (found := g.found[i]) is None:  # which a rule cannot say, and zeros would not be the same
        turn.tape.inspect()
    return found


_LOOP = Op("loop", np.asarray, (_to_input,), variadic=True)
_OUTPUT = Op("loop_output", np.asarray, (lambda g, y, loop, output: _Gradients({output: g}),))
_SEEDS = Op("seeds", np.asarray, (lambda g, y, inputs, i, seeds: seeds[i],), variadic=True)


def _node(op: Op, y: Tensor, inputs: Sequence[Tensor], **params: Any) -> Tensor:
    """Link `y`, whose value is in the trace already, into the graph."""
    y.requires_grad, y.op, y.params = True, op, params
    y.inputs, y.saved = tuple(inputs), [x._value for x in inputs]
    return y


def _each(function: Callable[[Tensor], Tensor], nest: Any) -> Any:
    """Apply `function` to each Tensor of a nest, and to the logits that it remembers."""

    def one(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        y = function(x)
        if x.logits:
            _, kind, logits = riders(x)
            y.logits = Logits.of(kind, function(logits))
        return y

    return tree.map(one, nest)


def _rows(array: Array, loop: Loop) -> Array:
    """A stand-in for the values of all the turns."""
    return np.broadcast_to(array, (loop.length, *array.shape))


def _or_zeros(g: Tensor | None, like: Tensor) -> Tensor:
    return ops.zeros(like.shape, like.dtype) if g is None else g


def _is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)
