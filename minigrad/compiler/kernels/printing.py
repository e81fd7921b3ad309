"""A Plan as text. `b3[5 + 64i + j]` is that element of buffer 3, in loops over `i` and `j`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .fuse import Kernel
from .routines import Call, Part, Phase, Routine
from .views import Buffer, Plan, RowCall, Shape, Statement, View


def listing(plan: Plan[Any], name: str) -> str:
    """The plan's buffers, then its routines if it has any yet, and then its work."""
    names = _Names()
    lines = [f"{name}:"]
    for role in ("arguments", "state", "results"):
        lines.append(f"    {role}: {', '.join(map(names.view, getattr(plan, role))) or None}")
    if plan.batch:
        lines.append(f"    batch: rows={plan.batch.rows}, slices={plan.batch.slices}")
    work = names.block(plan.work)
    for x, label in names.buffers.items():
        place = f" at byte {x.start}" if x.start >= 0 else ""
        lines.append(f"    {label}: {x.dtype}[{x.size}]{place}")
    for routine, label in names.routines.items():
        lines += ["", f"def {label}: {_loops(routine.shape)}", *_indented(_code(routine))]
        if tiling := plan.tilings.get(routine):
            lines.append(f"    # run over {tiling.routine.shape}, in vectors of {tiling.lanes}")
            for axis, step in (*tiling.outer, *tiling.blocks, *tiling.inner):
                lines.append(f"    #   loop over axis {axis}, {step} at a time")
    return "\n".join([*lines, "", *work]) + "\n"


class _Names:
    """Spells the items of a plan. Buffers and routines are numbered as they first appear."""

    def __init__(self) -> None:
        self.buffers: dict[Buffer, str] = {}
        self.routines: dict[Routine, str] = {}

    def view(self, x: Any) -> str:
        if not isinstance(x, View):
            return str(x)
        name = self.buffers.setdefault(x.buffer, f"b{len(self.buffers)}")
        return f"{name}[{_position(x.strides, x.offset, x.shift and self.view(x.shift), x.pace)}]"

    def statement(self, s: Statement) -> str:
        text = f"{_name(s.function, s.op)}({', '.join(map(self.view, s.sources))})"
        return f"{self.view(s.target)} = {text}" if s.target else text

    def call(self, x: Call | Part, operands: Iterable[str]) -> str:
        name = _name((x.call if isinstance(x, Part) else x).function, "host")
        if x.routine.code:
            name = self.routines.setdefault(x.routine, f"k{len(self.routines)}")
        return f"{name}({', '.join(operands)})"

    def block(self, items: Iterable[Any]) -> list[str]:
        """The lines of some items, with those of each loop under a heading."""
        lines = []
        for loop, group in itertools.groupby(items, lambda x: getattr(x, "loop", None)):
            inside = [line for item in group for line in self.lines(item)]
            lines += [f"for turn < {loop.length}:", *_indented(inside)] if loop else inside
        return lines

    def part(self, x: Part) -> str:
        if x.call.loop and x.body:
            return f"for turn < {x.call.loop.length}: {'; '.join(map(self.part, x.body))}"
        return self.call(x, map(str, x.offsets))

    def lines(self, x: Statement | Kernel | Call | Phase) -> list[str]:
        if isinstance(x, Statement):
            return [f"{_loops(x.shape)} {self.statement(x)}"]
        if isinstance(x, Kernel):
            after = [f"then {self.statement(s)}" for s in x.after]
            return [_loops(x.shape), *_indented([*map(self.statement, x.body), *after])]
        if isinstance(x, Call) and x.body:
            return [line for call in x.body for line in self.lines(call)]
        if isinstance(x, Call):
            cuts = "" if x.axis is None else f"  # cut along {_letter(x.axis)} at {x.cuts}"
            return [self.call(x, map(self.view, x.views)) + cuts]
        lines = [] if x.lists else self.block(x.calls)
        for thread, parts in enumerate(x.lists):
            lines += [f"thread {thread}: {self.part(p)}" for p in parts]
        return ["phase:", *_indented(lines)]


def _code(routine: Routine) -> Iterable[str]:
    for i, step in enumerate(routine.code):
        inputs = [f"r{k}" for k in step.inputs]
        if step.op in ("load", "store"):
            _, strides, shift, pace = routine.operands[step.detail]
            moved = None if shift is None else f"operand{shift}"
            inputs.append(f"operand{step.detail}[{_position(strides, 0, moved, pace)}]")
        elif step.op == "number":
            inputs.append(str(np.frombuffer(step.detail, step.dtype)[0]))
        result = "" if step.op in ("store", "check") else f"r{i} = "
        yield f"{result}{step.op}({', '.join(inputs)})"


def _name(function: object, otherwise: str) -> str:
    return function.routine.op if isinstance(function, RowCall) else otherwise


def _letter(axis: int) -> str:
    return "ijklmnpq"[axis] if axis < 8 else f"i{axis}"


def _loops(shape: Shape) -> str:
    limits = ", ".join(f"{_letter(axis)} < {n}" for axis, n in enumerate(shape))
    return f"for {limits}:" if shape else "once:"


def _position(strides: Shape, offset: int, shift: str | None, pace: int) -> str:
    terms = [f"{'' if n == 1 else n}{_letter(axis)}" for axis, n in enumerate(strides) if n]
    return (
        " + ".join(str(term) for term in (offset, *terms, shift, pace and f"{pace}turn") if term)
        or "0"
    )


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
