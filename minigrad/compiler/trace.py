"""Run a function once, on real values, and write down each op that it uses.

The engine reports to the Tape. Work on constants is done now, repeated work is written down once,
and whatever the function assigned is put back at the end: a trace changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.watched import Watched
from minigrad.engine import Array, Op, Tensor, mode, tree, wrap
from minigrad.engine.tracing import Listener
from minigrad.ops import reductions

from .passes.pruning import prune
from .program import Program, Value, compact, guard
from .results import form_of


class TraceError(TypeError):
    """The function does something that a compiled program could not repeat."""


@dataclass
class Trace:
    """A program, and how it is tied to the Tensors around it."""

    program: Program
    state: list[Tensor]  # leaves from outside, whose values are the first part of `program.state`
    grads_read: dict[Tensor, bool]  # whether each had a `.grad`; those are the second part
    grads_written: dict[Tensor, bool]  # whether each is left with one; those end `program.results`
    form: Any  # of what the function returned
    has_graph: bool  # whether some of that could be differentiated
    watched: list[Watched]
    fingerprint: list[Any]  # equal for two traces that do the same
    fixed: dict[Tensor, Array]  # leaves that must keep these values; see `Tracer.add_grads`


class Tracer(Listener):
    """The tape that writes the ops down. It recognises a Value by the array object it has."""

    def __init__(self) -> None:
        super().__init__()
        self.values: list[Value] = []
        self.known: dict[Any, Value] = {}  # by what they compute
        self.made: dict[int, tuple[Value, Array]] = {}  # by id, which holds while the array is kept
        self.outside: dict[Tensor, tuple[Value, Array]] = {}
        self.arguments: dict[Tensor, Value] = {}
        self.local: set[Tensor] = set()
        self.grads_read: dict[Tensor, Value | None] = {}
        self.watched: dict[int, Watched] = {}
        self.fixed: dict[Tensor, Array] = {}
        self.refusal: TraceError | None = None  # kept, since the function may catch it
        self.first_serial = wrap(np.empty(0)).serial  # an older node was made outside the trace

    def new(self, array: Array, **fields: Any) -> Value:
        self.values.append(Value(len(self.values), array.shape, array.dtype, **fields))
        return self.values[-1]

    def bind(self, value: Value, array: Array) -> Array:
        """A new array object by which `value` will be recognised."""
        handle = array.view()
        self.made[id(handle)] = value, handle
        return handle

    def constant(self, array: Array) -> Value:
        stored = compact(array)
        key = (array.shape, stored.shape, array.dtype, stored.tobytes())
        if key not in self.known:
            self.known[key] = self.new(array, constant=array)
        return self.known[key]

    def value_of(self, tensor: Tensor) -> Value:
        array = tensor._value
        if found := self.made.get(id(array)):
            found[0].name = found[0].name or tensor.name
            return found[0]
        if tensor.op is ops.identity and tensor.inputs:  # a stand-in for a leaf's earlier value
            found = self.outside.get(tensor.inputs[0])
            if found and found[1] is array:
                return found[0]
            if tensor.serial > self.first_serial:  # for a value from before the trace
                return self.constant(array)
        if tensor not in self.outside:
            name = tensor.name and "_".join([*[f.name for f in tensor.scope[-1:]], tensor.name])
            self.outside[tensor] = self.new(array, name=name), array
        return self.outside[tensor][0]

    # What the engine reports; see `engine/tracing.py`.

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Array:
        if op.composite:
            with mode.setting(grad=False):
                result: Tensor = op.forward(*inputs, **params)
            return self.bind(self.value_of(result), result._value)
        operands = []
        key: list[Any] = [op, repr(params) if params else None]
        pure = constant = op.is_builtin
        for x in inputs:
            if isinstance(x, (Tensor, np.generic)):
                x = self.value_of(x) if isinstance(x, Tensor) else self.constant(np.asarray(x))
                constant = constant and x.constant is not None
            operands.append(x)
            key.append(x.number if isinstance(x, Value) else repr(x))
        array = self.compute(op, values, params, constant)
        if constant:
            return self.bind(self.constant(array), array)
        signature = tuple(key) if pure else (op.name, len(self.values), *key[1:])
        value = _unchanged(op, operands, array) or self.known.get(signature)
        if value is None:
            value = self.new(array, op=op, inputs=tuple(operands), params=params)
            self.known[signature] = value
        return self.bind(value, array)

    def compute(
        self, op: Op, values: list[Any], params: dict[str, Any], is_constant: bool
    ) -> Array:
        """The result of one op. jit/sketch.py has a tracer that skips the large ones."""
        return np.asarray(op.forward(*values, **params))

    def create(self, tensor: Tensor, source: Tensor | None) -> None:
        value = self.constant(tensor._value) if source is None else self.value_of(source)
        tensor._value = self.bind(value, tensor._value)
        self.local.add(tensor)

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        if tensor in self.arguments:
            raise TraceError(
                "A compiled function cannot assign to an argument that is a plain Tensor. "
                "Make it a Variable, or return the new value."
            )
        self.value_of(tensor)
        super().assign(tensor, source)

    def branch(self, tensor: Tensor) -> None:
        value = self.value_of(tensor.astype(bool))
        if value.constant is None:
            truth = bool(tensor._value)
            # A guard checks a whole array, so `not any(x)` can be checked as "all of x is false".
            while value.op is ops.invert or (value.op is reductions.max_op and not truth):
                value, truth = value.inputs[0], truth != (value.op is ops.invert)
            if (key := ("guard", value.number, truth)) not in self.known:
                self.known[key] = self.new(
                    np.array(truth), op=guard, inputs=(value,), params={"expected": truth}
                )

    def escape(self, tensor: Tensor) -> None:
        if self.value_of(tensor).constant is None:
            self.refusal = TraceError(
                "A compiled function cannot turn a Tensor into an array or a number, because later "
                "calls would reuse this call's value. Keep it a Tensor and return it, then read it "
                "outside; or run the function without compiling it."
            )
            raise self.refusal

    def get_grad(self, tensor: Tensor) -> Tensor | None:
        if tensor in self.grads or not self.is_outside(tensor):
            return self.grads.get(tensor)
        if tensor._grad is None:
            self.grads_read[tensor] = None
            return None
        array = np.asarray(tensor._grad)
        value = self.grads_read[tensor] = self.grads_read.get(tensor) or self.new(array)
        return wrap(self.bind(value, array))

    def add_grads(self, grads: dict[Tensor, Any]) -> None:
        # A graph from before the trace is differentiated at the values that it saved. Where a leaf
        # still had that value, the program reads the leaf, and so holds only until it changes.
        for node in [node for node in grads if node.serial < self.first_serial]:
            for x, saved in zip(node.inputs, node.saved, strict=True):
                if x in self.outside and self.outside[x][1] is saved:
                    self.fixed[x] = saved
        super().add_grads(grads)

    def watch(self, owner: Watched) -> None:
        self.watched[id(owner)] = owner

    def is_outside(self, tensor: Tensor) -> bool:
        """Whether this Tensor was there before the trace began."""
        if tensor in self.local or tensor in self.arguments:
            return False
        if tensor not in self.undo.values:
            self.value_of(tensor)
        return tensor in self.outside


def _unchanged(op: Op, operands: list[Any], result: Array) -> Value | None:
    """The input that this op merely passes on, if that is all it does."""
    first = operands[0]
    if op is ops.identity or op is ops.stop_gradient:
        return first if isinstance(first, Value) else None
    neutral = {"add": 0, "multiply": 1, "power": 1, "divide": 1, "subtract": 0}.get(op.name)
    if neutral is None or not op.is_builtin:
        return None
    for x, other in (operands, operands[::-1]) if op.name in ("add", "multiply") else (operands,):
        if isinstance(other, Value):
            other = (
                other.constant.item() if other.constant is not None and other.size == 1 else None
            )
        same = isinstance(x, Value) and x.shape == result.shape and x.dtype == result.dtype
        if same and other == neutral:
            return x  # type: ignore[no-any-return]
    return None


def _refuse_hidden(result: Any, tape: Tracer) -> None:
    """Only lists, tuples and dicts are filled anew by each run; an object would keep its values."""
    for x in tree.leaves(result):
        held = () if isinstance(x, (Tensor, Watched, type)) else tree.leaves(object.__getstate__(x))
        if any(isinstance(y, Tensor) and not tape.is_outside(y) for y in held):
            raise TraceError(
                f"A compiled function cannot return Tensors inside a {type(x).__name__}. "
                "Return them in a tuple, a named tuple, a list or a dict."
            )


def trace(
    function: Callable[..., Any], arrays: list[Array], names: list[str], tape: Tracer | None = None
) -> Trace:
    """Trace `function(*tensors)`, with one Tensor for each of the arrays."""
    tape = tape or Tracer()
    for array, name in zip(arrays, names, strict=True):
        value = tape.new(array, name=name)
        tape.arguments[wrap(tape.bind(value, array))] = value
    with tape.listen():
        result = function(*tape.arguments)
        if tape.refusal:
            raise tape.refusal
        written = {x: g for x, g in tape.grads.items() if tape.is_outside(x)}
        _refuse_hidden(result, tape)
        returned: list[Tensor] = []
        form = form_of(result, returned)
        results = [tape.value_of(x) for x in (*returned, *written.values()) if x is not None]
        state = list(tape.outside)
        updates = {i: tape.value_of(x) for i, x in enumerate(state) if x in tape.undo.values}

    program = Program(
        arguments=list(tape.arguments.values()),
        state=[tape.outside[x][0] for x in state] + [g for g in tape.grads_read.values() if g],
        steps=[value for value in tape.values if value.op],
        results=results,
        updates=updates,
        next_number=len(tape.values),
    )
    ends = [value.number for value in (*results, *updates.values())]
    return Trace(
        prune(program),
        state,
        grads_read={x: g is not None for x, g in tape.grads_read.items()},
        grads_written={x: g is not None for x, g in written.items()},
        form=form,
        has_graph=any(x.requires_grad for x in returned),
        watched=list(tape.watched.values()),
        fingerprint=[list(tape.known), ends, list(map(id, state))],
        fixed=tape.fixed,
    )
