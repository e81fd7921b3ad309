"""Write each routine as an LLVM function. This one generator serves maps, reductions and products.

A function is `i32 k0(ptr operands, i64 turn)`, and returns 1 if a check failed. `operands` holds
the address of each operand, and then the numbers that its pattern left out.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from minigrad.compiler.kernels.tiling import Level
from minigrad.compiler.kernels.views import REDUCTIONS, RowRoutine, neutral

from . import arithmetic, rows
from .builder import Builder, Vector, constant, scalar_type, sequence, suffix, vector_type
from .patterns import Given, Pattern

Extents = dict[int, int]  # the size of the current tile, along the axes where it may exceed 1
Point = tuple[Extents, int]  # a vector's place within the tile, and how many of its lanes count
Body = Callable[[list[str], Extents, list[Vector]], list[Vector]]  # what goes inside some loops


def module(patterns: Iterable[Pattern | RowRoutine]) -> str:
    """The IR of the routines, as the functions k0, k1, and so on."""
    declarations: set[str] = set()
    functions = [
        rows.function(x, f"k{i}", declarations)
        if isinstance(x, RowRoutine)
        else _Writer(x, declarations).function(f"k{i}")
        for i, x in enumerate(patterns)
    ]
    return "\n".join([*functions, *sorted(declarations)])


class _Writer:
    """Writes one function. `carried` is always the vectors that go from one turn to the next."""

    def __init__(self, pattern: Pattern, declarations: set[str]) -> None:
        self.routine, self.axis, self.lanes, self.outer, self.blocks, self.inner = pattern.tiling
        self.turns = pattern.turns
        self.b = Builder(declarations)
        self.split = self.routine.split
        self.root = last if (last := self.routine.code[self.split - 1]).op in REDUCTIONS else None
        self.hoisted: dict[int, Vector] = {}

    def function(self, name: str) -> str:
        b, routine = self.b, self.routine
        wanted = [*self.turns, *[n for x in routine.operands for n in (*x.strides, x.pace)]]
        self.given: dict[object, str] = {
            n: b.assign(
                f"load i64, ptr {self.moved('%operands', 'q', len(routine.operands) + n[0])}"
            )
            for n in dict.fromkeys(wanted)
            if type(n) is Given
        }
        pointers = []
        for i, x in enumerate(routine.operands):
            pointer = b.assign(f"load ptr, ptr {self.moved('%operands', 'q', i)}")
            pointers.append(self.moved(pointer, x.dtype, self.times("%turn", x.pace)))
        # Single numbers are loaded once, before the loops.
        self.hoisted = {
            step.detail: self.load(step.detail, pointers, ({}, self.lanes), self.lanes)
            for step in routine.code[: self.split]
            if step.op == "load"
            and self.routine.operands[step.detail][1:3] == ((0,) * len(routine.shape), None)
        }
        checks = any(step.op == "check" for step in routine.code)
        failed = [constant(0, "?", self.lanes)] if checks else []
        failed = self.loops(self.outer, pointers, {}, failed, self.whole_tile)
        status = "0"
        if checks:
            anywhere = b.call("i1", f"vector.reduce.or.{suffix('?', self.lanes)}", failed[0])
            status = b.assign(f"zext i1 {anywhere} to i32")
        head = f"define i32 @{name}(ptr %operands, i64 %turn) nounwind {{"
        return "\n".join([head, *b.lines, f"  ret i32 {status}", "}\n"])

    def loops(
        self,
        levels: Sequence[Level],
        pointers: list[str],
        extents: Extents,
        carried: list[Vector],
        inside: Body,
    ) -> list[Vector]:
        """Emit a loop for each level, and after it one shorter turn for any remainder."""
        if not levels:
            return inside(pointers, extents, carried)
        axis, step = levels[0]
        count, rest = divmod(extents.get(axis, self.routine.shape[axis]), step)

        def turn(i: str | int, carried: list[Vector], extent: int = step) -> list[Vector]:
            strides = [x.strides[axis] for x in self.routine.operands]
            offsets = {n: self.times(i, self.times(n, step)) for n in dict.fromkeys(strides)}
            moved = [
                self.moved(pointer, x.dtype, offsets[n])
                for pointer, x, n in zip(pointers, self.routine.operands, strides, strict=True)
            ]
            return self.loops(levels[1:], moved, {**extents, axis: extent}, carried, inside)

        turns = count if axis in extents else self.given.get(self.turns[axis], count)
        if count:
            carried = self.b.repeat(turns, carried, turn) if count > 1 else turn(0, carried)
        return turn(turns, carried, rest) if rest else carried

    def times(self, a: Any, b: Any) -> str | int:
        """The product of two whole numbers, each of which may be a register or be Given."""
        a, b = self.given.get(a, a), self.given.get(b, b)
        if type(a) is type(b) is int:
            return a * b
        if 0 in (a, b) or 1 in (a, b):
            return 0 if 0 in (a, b) else b if a == 1 else a
        return self.b.assign(f"mul nsw i64 {a}, {b}")

    def points(self, extents: Extents) -> list[Point]:
        """The vectors of a tile, row by row."""
        rows = [i for i in extents if i != self.axis and extents[i] > 1]
        length = extents.get(self.axis, 1)
        return [
            (
                {**dict(zip(rows, row, strict=True)), self.axis: start},
                min(self.lanes, length - start),
            )
            for row in itertools.product(*[range(extents[i]) for i in rows])
            for start in range(0, length, self.lanes)
        ]

    def whole_tile(
        self, pointers: list[str], extents: Extents, failed: list[Vector]
    ) -> list[Vector]:
        """Compute and store one tile. `failed` marks the lanes in which a check has failed."""
        points = self.points(extents)
        if self.root is None:
            for point in points:
                self.run(
                    range(self.split), {}, pointers, point, self.lanes, {}, failed := list(failed)
                )
            return failed

        dtype = self.root.dtype
        starts = [constant(neutral(self.root.op, np.dtype(dtype)), dtype, self.lanes)] * len(points)

        def add_block(pointers: list[str], extents: Extents, wide: list[Vector]) -> list[Vector]:
            count = len(points)
            block = self.loops(self.inner, pointers, extents, starts + wide[count:], self.reduce)
            for i in range(count):
                block[i] = self.combine(wide[i], arithmetic.cast(self.b, block[i], "d"))
            return block

        if self.blocks:
            zeros = [constant(0, "d", self.lanes)] * len(points)
            carried = self.loops(self.blocks, pointers, extents, zeros + failed, add_block)
            for i in range(len(points)):
                carried[i] = arithmetic.cast(self.b, carried[i], dtype)
        else:
            carried = self.loops(self.inner, pointers, extents, starts + failed, self.reduce)
        for point, total in zip(points, carried, strict=False):
            if self.routine.reduced[
                self.axis
            ]:  # the lanes hold partial results: fold them in halves
                while half := total.lanes // 2:
                    total = self.combine(
                        *[self.b.shuffle(total, range(k, k + half)) for k in (0, half)]
                    )
            after = range(self.split, len(self.routine.code))
            self.run(after, {self.split - 1: total}, pointers, point, total.lanes, {}, [])
        return carried[len(points) :]

    def reduce(self, pointers: list[str], extents: Extents, carried: list[Vector]) -> list[Vector]:
        """One turn of the innermost loop: add to each sum of the tile."""
        assert self.root is not None
        points, totals = self.points(extents), []
        loads: dict[Any, Vector] = {}  # shared by the whole tile
        failed = carried[len(points) :]
        for point, total in zip(points, carried, strict=False):
            values: dict[int, Vector] = {}
            self.run(range(self.split - 1), values, pointers, point, self.lanes, loads, failed)
            terms = [values[i] for i in self.root.inputs]
            if not self.routine.is_product:
                new = self.combine(total, *terms)
            elif total.kind == "f":
                new = self.b.intrinsic("fmuladd", *terms, total)
            else:
                new = self.combine(total, arithmetic.apply(self.b, "multiply", total.dtype, *terms))
            if self.routine.reduced[self.axis] and point[1] < self.lanes:
                new = self.b.select(self.mask(point[1]), new, total)
            totals.append(new)
        return totals + failed

    def combine(self, x: Vector, y: Vector) -> Vector:
        assert self.root is not None
        return arithmetic.apply(self.b, REDUCTIONS[self.root.op], x.dtype, x, y)

    def run(
        self,
        numbers: range,
        values: dict[int, Vector],
        pointers: list[str],
        point: Point,
        lanes: int,
        loads: dict[Any, Vector],
        failed: list[Vector],
    ) -> None:
        """Emit some of the routine's instructions, for one vector."""
        for i in numbers:
            step = self.routine.code[i]
            inputs = [values[k] for k in step.inputs]
            if step.op == "number":
                values[i] = constant(
                    np.frombuffer(step.detail, step.dtype).item(), step.dtype, lanes
                )
            elif step.op == "load" and i < self.split and step.detail in self.hoisted:
                values[i] = self.hoisted[step.detail]
            elif step.op == "load":
                shift = self.routine.operands[step.detail].shift
                key = [self.place(k, point) for k in (step.detail, shift) if k is not None]
                whole = (
                    self.routine.operands[step.detail].strides[self.axis] in (0, 1)
                    and shift is None
                )
                if (place := (step.detail, *key, whole or point[1])) not in loads:
                    loads[place] = self.load(step.detail, pointers, point, lanes)
                values[i] = loads[place]
            elif step.op == "store":
                self.store(step.detail, pointers, point, inputs[0])
            elif step.op == "check":
                counted = self.b.binary("and", inputs[0], self.mask(point[1]))
                failed[0] = self.b.binary("or", failed[0], counted)
            else:
                values[i] = arithmetic.apply(self.b, step.op, step.dtype, *inputs)

    # Memory. Booleans are bytes there.

    def mask(self, count: int) -> Vector:
        return sequence([i < count for i in range(self.lanes)], "?")

    def moved(self, pointer: str, dtype: str, offset: str | int) -> str:
        element = scalar_type(dtype.replace("?", "B"))
        return (
            self.b.assign(f"getelementptr {element}, ptr {pointer}, i64 {offset}")
            if offset
            else pointer
        )

    def place(self, slot: int, point: Point) -> tuple[tuple[Any, int], ...]:
        """The way from a tile's first element of an operand to a point, as (stride, steps)."""
        strides = self.routine.operands[slot].strides
        return tuple([(strides[axis], i) for axis, i in point[0].items() if i and strides[axis]])

    def address(
        self, slot: int, pointers: list[str], point: Point, lanes: int
    ) -> tuple[str, int | Given | None]:
        """A pointer and the stride between lanes, or else a vector of pointers and None."""
        b, x = self.b, self.routine.operands[slot]
        pointer = pointers[slot]
        for stride, steps in self.place(slot, point):
            pointer = self.moved(pointer, x.dtype, self.times(stride, steps))
        stride = x.strides[self.axis] if min(lanes, point[1]) > 1 else 0
        shifts = None
        if x.shift is not None and lanes > 1 and self.routine.operands[x.shift].strides[self.axis]:
            shifts = self.load(x.shift, pointers, point, lanes)
        elif x.shift is not None:
            place = self.address(x.shift, pointers, point, 1)[0]
            pointer = self.moved(pointer, x.dtype, b.assign(f"load i64, ptr {place}"))
        if shifts is None:
            return pointer, stride
        offsets = b.binary(
            "add", shifts._replace(dtype="q"), sequence([i * stride for i in range(lanes)], "q")
        )
        element = scalar_type(x.dtype.replace("?", "B"))
        return b.assign(f"getelementptr {element}, ptr {pointer}, {offsets}"), None

    def load(self, slot: int, pointers: list[str], point: Point, lanes: int) -> Vector:
        b, dtype = self.b, self.routine.operands[slot].dtype
        held = dtype.replace("?", "B")
        kind, element = vector_type(held, lanes), scalar_type(held)
        pointer, stride = self.address(slot, pointers, point, lanes)
        if stride is None:
            name = f"masked.gather.{suffix(held, lanes)}.v{lanes}p0"
            arguments = (
                f"<{lanes} x ptr> {pointer}",
                "i32 1",
                self.mask(point[1]),
                constant(0, held, lanes),
            )
            result = Vector(b.call(kind, name, *arguments), held, lanes)
        elif stride == 1:  # lanes past the end read whatever is there, and are never stored
            result = Vector(b.assign(f"load {kind}, ptr {pointer}, align 1"), held, lanes)
        else:
            result = constant(0, held, lanes)
            for i in range(point[1] if stride else 1):
                one = b.assign(
                    f"load {element}, ptr {self.moved(pointer, held, self.times(i, stride))}"
                )
                result = b.vector(f"insertelement {result}, {element} {one}, i32 {i}", result)
            result = result if stride else b.shuffle(result, [0] * lanes)
        return arithmetic.cast(b, result, "?") if dtype == "?" else result

    def store(self, slot: int, pointers: list[str], point: Point, x: Vector) -> None:
        b, count = self.b, min(x.lanes, point[1])
        x = arithmetic.cast(b, x, "B") if x.dtype == "?" else x
        pointer, stride = self.address(slot, pointers, point, x.lanes)
        assert stride is not None
        if stride != 1:
            for i in range(count):
                one = b.assign(f"extractelement {x}, i32 {i}")
                place = self.moved(pointer, x.dtype, self.times(i, stride))
                b.lines.append(f"  store {scalar_type(x.dtype)} {one}, ptr {place}")
        elif count == x.lanes:
            b.lines.append(f"  store {x}, ptr {pointer}, align 1")
        else:
            name = f"masked.store.{suffix(x.dtype, x.lanes)}.p0"
            b.call("void", name, x, f"ptr {pointer}", "i32 1", self.mask(count))
