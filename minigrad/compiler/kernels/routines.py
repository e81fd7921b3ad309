"""A routine is a kernel without its addresses, and a call gives it the views to work on.

Kernels that differ only in addresses, such as the turns of a Python loop, call the same routine.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from ..program import Loop
from ..target import Target
from .elementwise import cost
from .fuse import Kernel
from .views import REDUCTIONS, Buffer, Plan, RowCall, Shape, Statement, View


class Instruction(NamedTuple):
    """`op` on the results of earlier instructions. A load or a store names an operand too."""

    op: str
    dtype: str
    inputs: tuple[int, ...] = ()
    detail: Any = None  # the operand's number, a number's bytes, if a sum is long, a check's reason


class Operand(NamedTuple):
    """How a routine steps through one of the views that it is given."""

    dtype: str
    strides: Shape
    shift: int | None  # the operand whose values are added to this one's addresses
    pace: int = 0


class Routine(NamedTuple):
    """Loops over `shape`, and the `code` inside them. Equal routines are compiled only once."""

    shape: Shape
    reduced: tuple[bool, ...]
    operands: tuple[Operand, ...]
    code: tuple[Instruction, ...]

    @property
    def split(self) -> int:
        """How many instructions are inside the reduction, itself included."""
        ends = (i + 1 for i, step in enumerate(self.code) if step.op in REDUCTIONS)
        return next(ends, len(self.code))

    @property
    def is_product(self) -> bool:
        return len(self.code) > 2 and self.code[2].op == "dot"  # after its two loads

    @property
    def is_long_sum(self) -> bool:
        return any(step.detail for step in self.code if step.op in REDUCTIONS)

    @property
    def cycles(self) -> float:
        """A rough count of the processor's cycles."""
        kept = [n for n, reduced in zip(self.shape, self.reduced, strict=True) if not reduced]
        vectors = math.prod(self.shape) / min(
            16, max((kept if self.is_product else self.shape)[-1:] or [1])
        )
        each = (
            0.6 if self.is_product else sum(cost(step.op) for step in self.code[: self.split]) / 2
        )
        return 20 + vectors * each


NO_ROUTINE = Routine((), (), (), ())


@dataclass(eq=False, slots=True)
class Call:
    """A Routine, a NumPy function or a loop of such calls, with the views to run it on."""

    routine: Routine
    views: list[View]
    stored: list[bool]  # for each view, whether it is written
    overlaps: bool = False
    commits: bool = False
    checks: bool = False
    function: Callable[..., Any] | RowCall | None = None
    partial: Buffer | None = None  # of partial results, where each thread has its own row
    axis: int | None = None  # along which it is cut into parts
    cuts: Shape = ()  # from 0 to the length of that axis
    rows_axis: int | None = None  # see Partial
    loop: Loop | None = None
    body: Sequence[Call] = ()  # if it is a whole loop, the calls of one turn

    @property
    def cycles(self) -> float:
        if self.body and self.loop:
            return self.loop.length * sum(call.routine.cycles for call in self.body)
        return self.routine.cycles


class Part(NamedTuple):
    """The share of a call that one thread does at one time."""

    call: Call
    routine: Routine
    offsets: list[int]  # of its operands, in bytes from the start of the arena
    body: Sequence[Part] = ()


class Phase(NamedTuple):
    """Calls that the threads can run without waiting for each other."""

    calls: list[Call]
    lists: Sequence[list[Part]] = ()  # the parts of those calls that each thread runs


def all_parts(phases: list[Phase]) -> list[Part]:
    """Every thread's parts of every phase, and those inside loops."""
    parts = [part for phase in phases for own in phase.lists for part in own]
    return parts + [inner for part in parts for inner in part.body]


def encode(plan: Plan[Kernel], target: Target) -> Plan[Call]:
    """Turn each kernel into a call. A result is stored only if it lasts or another one reads it."""
    reads = [{x.buffer for s in kernel.statements for x in s.reads()} for kernel in plan.work]
    readers = Counter(buffer for buffers in reads for buffer in buffers)
    calls = [
        _encode(kernel, lambda b: b.lasting or b.carried or readers[b] > (b in own))  # noqa: B023
        for kernel, own in zip(plan.work, reads, strict=True)
    ]
    return plan.doing(calls)


def gather_loops(plan: Plan[Call], target: Target) -> Plan[Call]:
    """Make one call of each loop. It uses all that its turns use, from its start to its end."""
    calls: list[Call] = []
    for loop, group in itertools.groupby(plan.work, attrgetter("loop")):
        body = list(group)
        if loop is None:
            calls += body
            continue
        views = [x for call in body for x in call.views]
        stored = [is_stored for call in body for is_stored in call.stored]
        checks = any(call.checks or call.function for call in body)
        calls.append(Call(NO_ROUTINE, views, stored, checks=checks, loop=loop, body=body))
    return plan.doing(calls)


def _encode(kernel: Kernel, needed: Callable[[Buffer], bool]) -> Call:
    statements = kernel.statements
    if (first := statements[0]).op == "host":
        views = [*first.reads(), *filter(None, [first.target])]
        stored = [x is first.target for x in views]
        return Call(NO_ROUTINE, views, stored, function=first.function, loop=first.loop)

    slots: dict[View, int] = {}
    code: list[Instruction] = []
    held: dict[Any, int] = {}  # the instruction that has each view's current value
    pending: dict[View, int] = {}

    def slot(view: View) -> int:
        if view.shift:
            slot(view.shift)
        return slots.setdefault(view, len(slots))

    def add(op: str, dtype: str, inputs: tuple[int, ...] = (), detail: Any = None) -> int:
        code.append(Instruction(op, dtype, inputs, detail))
        return len(code) - 1

    def value(x: Any) -> int:
        if type(x) is not View:
            return add("number", x.dtype.char, detail=x.tobytes())
        if x not in held:
            held[x] = add("load", x.dtype.char, detail=slot(x))
        return held[x]

    def store() -> None:  # after every load, so that a target may share memory with a source
        for view, result in pending.items():
            add("store", view.dtype.char, (result,), slot(view))
        pending.clear()

    def run(s: Statement) -> None:
        inputs = tuple(map(value, s.sources))
        if s.op in REDUCTIONS:
            store()
            held.clear()
        if s.target is None:
            add(s.op, "?", inputs, s.reason)
            return
        same = s.op == "copy" and code[inputs[0]].dtype == s.target.dtype.char
        held[s.target] = inputs[0] if same else add(s.op, s.target.dtype.char, inputs, s.long_sum)
        if needed(s.target.buffer):
            pending[s.target] = held[s.target]

    for s in statements:
        run(s)
    store()
    operands = tuple(
        [
            Operand(x.dtype.char, x.strides, slots[x.shift] if x.shift else None, x.pace)
            for x in slots
        ]
    )
    written = {step.detail for step in code if step.op == "store"}
    call = Call(
        Routine(kernel.shape, kernel.reduced, operands, tuple(code)),
        list(slots),
        stored=[i in written for i in range(len(slots))],
        overlaps=any(s.overlaps for s in statements),
        commits=any(s.commit for s in statements),
        checks=any(s.op == "check" for s in statements),
        loop=kernel.loop,
    )
    if kernel.partial:
        call.partial, call.axis, call.cuts, call.rows_axis = kernel.partial
    return call
