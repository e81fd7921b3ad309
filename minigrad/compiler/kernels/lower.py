"""From ops to statements over strided views.

Slices, transposes, reshapes and windows cost nothing: they are new views of the same buffer.
A matrix product, a convolution and an einsum are all one thing: a multiply, and then a sum.
"""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from minigrad.engine import Array
from minigrad.ops.shapes import along
from minigrad.ops.sliding import side_by_side, window_view

from .. import loops
from ..program import (
    VIEWS,
    Loop,
    Program,
    Value,
    fills_exactly,
    guard,
    guard_reason,
    is_long_sum,
    is_usual,
)
from ..target import Target
from .elementwise import operand_types
from .rows import RowWriter
from .views import REDUCTIONS, Buffer, Plan, Shape, Statement, View, dense_strides, fresh
from .writer import Source

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)


def lower(program: Program, target: Target) -> Plan[Statement]:
    """The statements of a program, and the views through which data goes in and out."""
    arguments, state, results = (
        [fresh(x.shape, x.dtype, lasting=True) for x in values]
        for values in (program.arguments, program.state, program.results)
    )
    inputs = zip([*program.arguments, *program.state], [*arguments, *state], strict=True)
    writer = _OpWriter(dict(inputs), target.missing)
    for block in loops.blocks(program):
        if isinstance(block, loops.Body):
            writer.lower_loop(block)
        else:
            writer.views[block] = writer.lower(block)
    for result, x in zip(results, program.results, strict=True):
        writer.place(result, writer.view(x))
    updates = sorted(program.updates.items(), key=lambda update: update[1].number)
    # By way of a copy, in case one piece of state takes another's value. Fusion removes it.
    copies = [(state[i], writer.copy(writer.view(x))) for i, x in updates if x.size]
    for old, new in copies:
        writer.emit("copy", old, new).commit = True
    statements = sorted(writer.statements, key=attrgetter("position"))
    return Plan(arguments, state, results, list(program.updates), statements)


def drop_unread(plan: Plan[Statement], target: Target) -> Plan[Statement]:
    """Drop what fills a buffer that nothing reads, as when a stack was built in another place."""
    read: set[Buffer] = set()
    kept = []
    for s in reversed(plan.work):
        if s.target is None or s.target.buffer.lasting or s.target.buffer in read or s.hands_on:
            kept.append(s)
            read.update([x.buffer for x in s.reads()])
    return plan.doing(kept[::-1])


class _OpWriter(RowWriter):
    """Writes the statements for each kind of op. An op called `x` may have a method `lower_x`."""

    def __init__(self, views: dict[Value, View], missing: frozenset[str]) -> None:
        super().__init__()
        self.views, self.missing = views, missing

    def lower(self, step: Value) -> View:
        assert step.op is not None
        if step.op is guard:
            return self.guard(step.inputs[0], **step.params)
        if step.op.is_builtin and is_usual(step):
            name = step.op.name
            if step.op.elementwise:
                return self.elementwise(step) or self.host(step)
            if name in REDUCTIONS:
                return self.reduction(step)
            if name in VIEWS:
                return self.rearrangement(step)
            if method := getattr(self, f"lower_{name}", None):
                return method(step, *map(self.view, step.inputs), **step.params)  # type: ignore[no-any-return]
        return self.host(step)

    def lower_loop(self, body: loops.Body) -> None:
        """The statements of one turn. A carry has one buffer, which each turn ends by filling."""
        for step in body.carries:
            self.views[step] = self.carried(self.copy(self.view(step.inputs[0])))
        totals = {x: self.carried(self.zeros(x)) for x in body.outputs if x.op is loops.total}
        with self.repeated(body.loop, map(self.view, body.carries)):
            for step in body.steps:
                self.views[step] = self.lower(step)
            for step in body.outputs:
                x = self.view(step.inputs[0])
                if step.op is loops.total:
                    self.accumulate(x := totals[step], self.view(step.inputs[0]))
                elif step.op is loops.last:
                    x = self.carried(self.copy(x))
                elif x.pace:  # it comes from rows that are there already
                    x = x.all_turns(body.loop)
                else:
                    x = self.stacked(x, body.loop)
                self.views[step] = x
            # By way of a copy, in case one carry takes another's value. Fusion removes it.
            handed = [(x.inputs[0], self.copy(self.view(x.inputs[1]))) for x in body.hand_ons]
            for carry, new in handed:
                self.emit("copy", self.views[carry], new)

    def carried(self, x: View) -> View:
        x.buffer.carried = True
        return x

    def stacked(self, x: View, loop: Loop) -> View:
        """Keep every turn's `x`. Its axes stay in the order that they have in memory."""
        order = sorted(range(len(x.shape)), key=lambda i: -abs(x.strides[i]))
        x = x.select(order, tuple([x.shape[i] for i in order]))
        if (key := (loop, x)) not in self.cache:
            self.cache[key] = fresh((loop.length, *x.shape), x.dtype)
            self.place(self.cache[key].turn_of(loop), x)
        rows: View = self.cache[key]
        axes = [0, *[1 + order.index(i) for i in range(len(order))]]
        return rows.select(axes, tuple([rows.shape[i] for i in axes]))

    def lower_item(self, step: Value, rows: View) -> View:
        """A turn reads one stretch of memory, so that no stride in it depends on the length."""
        assert self.loop is not None
        if 0 < abs(rows.strides[0]) < max(map(abs, rows.strides)):
            rows = self.copy_once(rows)
        return rows.turn_of(self.loop)

    def view(self, x: Value) -> View:
        if x not in self.views:
            assert x.constant is not None
            self.views[x] = self.constant(x.constant)
        return self.views[x]

    def guard(self, test: Value, expected: bool) -> View:
        x = self.view(test)
        if 0 not in x.shape:
            wrong = self.apply("invert", x.shape, BOOL, x) if expected else x
            self.emit("check", None, wrong).reason = guard_reason(test, expected)
        return x

    def elementwise(self, step: Value) -> View | None:
        assert step.op is not None
        types = None if step.op.name in self.missing else operand_types(step)
        if types is None:
            return None
        sources = [
            self.cast(self.view(x), dtype, step.shape)
            if isinstance(x, Value)
            else self.number(x, dtype)
            for x, dtype in zip(step.inputs, types, strict=True)
        ]
        name = "copy" if step.op.name == "astype" else step.op.name
        return self.apply(name, step.shape, step.dtype, *sources)

    def rearrangement(self, step: Value) -> View:
        op, x = step.op, self.view(step.inputs[0])
        assert op is not None
        if op.name == "slice":
            return self.part(x, step.params["index"])
        return self.seen_through(x, (op, repr(step.params)), lambda a: op.forward(a, **step.params))

    def reduce(self, op: str, target: View, source: View) -> Statement:
        reduces = any(n > 1 and not s for n, s in zip(target.shape, target.strides, strict=True))
        return self.emit(op if reduces else "copy", target, source)

    def reduction(self, step: Value) -> View:
        assert step.op is not None
        x, axes = self.cast(self.view(step.inputs[0]), step.dtype), step.params["axis"]
        out = fresh(tuple([1 if i in axes else n for i, n in enumerate(x.shape)]), step.dtype)
        s = self.reduce(step.op.name, out.select(range(len(x.shape)), x.shape), x)
        if s.op == "sum" and step.dtype == np.float32:
            s.long_sum = is_long_sum(step)
        return View(out.buffer, 0, step.shape, dense_strides(step.shape))

    def lower_matmul(self, step: Value, a: View, b: View) -> View:
        stack = string.ascii_uppercase[: max(len(a.shape), len(b.shape), 2) - 2]
        left = (stack + "ik")[-len(a.shape) :]
        right = (stack + "kj")[-len(b.shape) :] if len(b.shape) > 1 else "k"
        out = "".join(c for c in stack + "ij" if c in left + right)
        return self.lower_contract(step, a, b, (left, right, out))

    def lower_contract(self, step: Value, a: View, b: View, spec: tuple[str, str, str]) -> View:
        letters = spec[2] + "".join(c for c in spec[0] if c not in spec[2])
        shape = (*step.shape, *[a.shape[spec[0].index(c)] for c in letters[len(spec[2]) :]])
        out = fresh(step.shape, step.dtype)
        a, b, target = (
            self.cast(x, step.dtype)
            .select([own.index(c) if c in own else None for c in letters], shape)
            .spread(shape)
            for x, own in zip((a, b, out), spec, strict=True)
        )
        a, b = self.packed(a, target), self.packed(b, target)
        self.reduce("sum", target, self.apply("multiply", target.shape, step.dtype, a, b))
        return out

    def packed(self, x: View, target: View) -> View:
        """A product reads whole vectors along its result's last axis, many times over.

        If those elements of `x` are not side by side, they are copied so that they are: once,
        however many time steps use the same weights.
        """
        kept = [i for i, stride in enumerate(target.strides) if stride]
        reuse = math.prod(x.shape[i] for i in kept if not x.strides[i])
        if not kept or x.strides[kept[-1]] in (0, 1) or reuse < 4:
            return x
        axes = [i for i, stride in enumerate(x.strides) if stride and i not in kept]
        shared = [i for i in kept if x.strides[i]]
        axes = [*[i for i in shared if i < kept[0] + 1 < len(kept)], *axes]
        axes += [i for i in shared if i not in axes]
        source = x.select(axes, tuple([x.shape[i] for i in axes]))
        order = [axes.index(i) if i in axes else None for i in range(len(x.shape))]
        return self.copy_once(source).select(order, x.shape)

    def lower_stack(self, step: Value, *parts: View, axis: int) -> View:
        first, gap = parts[0], parts[-1].offset - parts[len(parts) - 2].offset
        if all(x == first._replace(offset=first.offset + i * gap) for i, x in enumerate(parts)):
            strides = (*first.strides[:axis], gap, *first.strides[axis:])  # they lie in a row
            return first._replace(shape=step.shape, strides=strides)
        return self.joined(step, parts, [along(axis, i) for i in range(len(parts))])

    def lower_concatenate(self, step: Value, *parts: View, axis: int, edges: Shape) -> View:
        return self.joined(
            step, parts, [along(axis, slice(*edges[i : i + 2])) for i in range(len(parts))]
        )

    def joined(self, step: Value, parts: Sequence[View], indices: Sequence[Any]) -> View:
        out = fresh(step.shape, step.dtype)
        self.pieces[out] = list(zip(indices, parts, strict=True))
        self.place(out, out)
        return out

    def lower_scatter(
        self, step: Value, *parts: View, indices: Sequence[Any], shape: Shape
    ) -> View:
        if len(parts) == 1 and all(type(i) is slice for i in indices[0]):
            if parts[0].shape == shape:  # it can only flip some axes
                return self.part(parts[0], indices[0])
            if borders := _borders(indices[0], shape):  # it is padding
                zero = self.constant(np.zeros((), step.dtype))
                return self.joined(step, [*parts, *[zero] * len(borders)], [*indices, *borders])
        if fills_exactly(step):
            return self.joined(step, parts, indices)
        out = self.zeros(step)
        for index, part in zip(indices, parts, strict=True):
            self.accumulate(self.part(out, index), part)
        return out

    def zeros(self, step: Value) -> View:
        return self.apply("copy", step.shape, step.dtype, step.dtype.type(0))

    def accumulate(self, target: View, source: View) -> Statement:
        return self.emit("add", target, target, self.cast(source, target.dtype))

    def lower_overlap_add(self, step: Value, g: View, shape: Shape, **how: Shape) -> View:
        apart = side_by_side(**how)
        out = (
            fresh(shape, step.dtype)
            if apart and math.prod(g.shape) == step.size
            else self.zeros(step)
        )
        target = self.seen_through(out, repr(how), lambda x: window_view.forward(x, **how))
        if apart:
            self.emit("copy", target, g)
        else:
            self.accumulate(target, g).overlaps = True
        return out

    def lower_gather(self, step: Value, x: View, *arrays: View, index: tuple[Any, ...]) -> View:
        return self.copy(self.indexed(x, arrays, index))

    def lower_add_at(
        self, step: Value, g: View, *arrays: View, index: tuple[Any, ...], shape: Shape
    ) -> View:
        out = self.zeros(step)
        self.accumulate(self.indexed(out, arrays, index), g).overlaps = True
        return out

    def indexed(self, x: View, arrays: Sequence[View], index: tuple[Any, ...]) -> View:
        """`x[index]`, as a view shifted by offsets that are computed from the index arrays."""
        picks = [i for i, item in enumerate(index) if isinstance(item, (str, int))]
        supply = iter(arrays)
        positions = [
            next(supply) if isinstance(index[i], str) else self.constant(np.array(index[i]))
            for i in picks
        ]
        x = self.part(x, tuple(slice(None) if i in picks else item for i, item in enumerate(index)))
        dots = index.index(...) if ... in index else len(index)
        axes = [i if i < dots else i + len(x.shape) - len(index) for i in picks]
        block = np.broadcast_shapes(*[p.shape for p in positions])
        shift: Source = np.int64(0)
        for axis, position in zip(axes, positions, strict=True):
            stride = self.number(x.strides[axis], INDEX)
            term = self.apply(
                "multiply", block, INDEX, self.checked(position, x.shape[axis]), stride
            )
            shift = self.apply("add", block, INDEX, shift, term)

        # NumPy puts the picked axes where they stood, or first if something stands between them.
        rest = [i for i in range(len(x.shape)) if i not in axes]
        at = axes[0] if picks[-1] - picks[0] < len(picks) else 0
        sizes = [x.shape[i] for i in rest]
        shape = (*sizes[:at], *block, *sizes[at:])
        assert isinstance(shift, View)
        shift = shift.select([*[None] * at, *range(len(block)), *[None] * (len(rest) - at)], shape)
        return x.select([*rest[:at], *[None] * len(block), *rest[at:]], shape)._replace(shift=shift)

    def checked(self, position: View, length: int) -> View:
        """Positions from 0 to `length - 1`. Any other fails the run, and is never followed."""
        shape, i, n = position.shape, self.cast(position, INDEX), self.number(length, INDEX)
        negative = self.apply("less", shape, BOOL, i, np.int64(0))
        i = self.apply("where", shape, INDEX, negative, self.apply("add", shape, INDEX, i, n), i)
        low = self.apply("less", shape, BOOL, i, np.int64(0))
        bad = self.apply(
            "bitwise_or", shape, BOOL, low, self.apply("greater_equal", shape, BOOL, i, n)
        )
        self.emit("check", None, bad).reason = "index"
        return self.apply("where", shape, INDEX, bad, np.int64(0), i)

    def host(self, step: Value) -> View:
        """An op with no native code runs in NumPy, called back from the middle of the run."""
        op, params, out = step.op, step.params, fresh(step.shape, step.dtype)
        numbers = [None if isinstance(x, Value) else x for x in step.inputs]
        sources = tuple(self.view(x) for x in step.inputs if isinstance(x, Value))
        sources = tuple(self.copy(x) if x.pace else x for x in sources)  # its arrays cannot move
        assert op is not None

        def function(*arrays: Array) -> Any:
            supply = iter(arrays)
            return op.forward(*[next(supply) if x is None else x for x in numbers], **params)

        function.__name__ = op.name
        return self.call(function, out, sources)


def _borders(inside: tuple[slice, ...], shape: Shape) -> list[tuple[slice, ...]]:
    """Blocks that make up all that lies around a block, or none if that one has gaps in it."""
    ranges = [range(n)[part] for part, n in zip(inside, shape, strict=False)]
    if any(r.step != 1 for r in ranges):
        return []
    return [
        (*inside[:axis], slice(start, stop))
        for axis, r in enumerate(ranges)
        for start, stop in ((0, r.start), (r.stop, shape[axis]))
        if start < stop
    ]
