"""A small writer of LLVM's textual IR, in which every number is a vector.

The elements of a vector are called its lanes.
"""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Vector(NamedTuple):
    """A register or a constant. `dtype` is NumPy's letter for the type of its lanes."""

    name: str
    dtype: str
    lanes: int
    literal: float | None = None  # the value of every lane, if that is known

    @property
    def type(self) -> str:
        return vector_type(self.dtype, self.lanes)

    @property
    def kind(self) -> str:
        return np.dtype(self.dtype).kind

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@functools.cache
def scalar_type(dtype: str) -> str:
    """LLVM's name for the type that has this letter in NumPy."""
    return {"f": "float", "d": "double", "?": "i1"}.get(dtype) or f"i{8 * np.dtype(dtype).itemsize}"


@functools.cache
def vector_type(dtype: str, lanes: int) -> str:
    """LLVM's name for a vector of this many elements."""
    return f"<{lanes} x {scalar_type(dtype)}>"


def suffix(dtype: str, lanes: int) -> str:
    """How an intrinsic's name spells a vector type."""
    return f"v{lanes}" + ({"f": "f32", "d": "f64"}.get(dtype) or scalar_type(dtype))


def _spell(x: float, dtype: str) -> str:
    if dtype not in "fd":
        return str(int(x))
    return "0x" + struct.pack(">d", float(np.dtype(dtype).type(x))).hex()  # exact, as a double


def constant(x: float, dtype: str, lanes: int) -> Vector:
    """A vector with `x` in every lane."""
    return Vector(f"splat ({scalar_type(dtype)} {_spell(x, dtype)})", dtype, lanes, x)


def sequence(values: Iterable[float], dtype: str) -> Vector:
    """A vector with one of these values in each lane."""
    items = [f"{scalar_type(dtype)} {_spell(x, dtype)}" for x in values]
    return Vector(f"<{', '.join(items)}>", dtype, len(items))


class Builder:
    """The body of one function. Each method appends an instruction and returns its result."""

    def __init__(self, declarations: set[str]) -> None:
        self.lines = ["entry:"]
        self.block = "entry"
        self.declarations = declarations
        self.numbers = itertools.count()

    def assign(self, text: str) -> str:
        name = f"%r{next(self.numbers)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def vector(self, text: str, like: Vector, dtype: str | None = None) -> Vector:
        return Vector(self.assign(text), dtype or like.dtype, like.lanes)

    def binary(
        self, instruction: str, a: Vector, b: Vector | float, dtype: str | None = None
    ) -> Vector:
        b = b if isinstance(b, Vector) else constant(b, a.dtype, a.lanes)
        return self.vector(f"{instruction} {a}, {b.name}", a, dtype)

    def convert(self, instruction: str, x: Vector, dtype: str) -> Vector:
        return self.vector(f"{instruction} {x} to {vector_type(dtype, x.lanes)}", x, dtype)

    def select(self, test: Vector, a: Vector | float, b: Vector) -> Vector:
        a = a if isinstance(a, Vector) else constant(a, b.dtype, b.lanes)
        return self.vector(f"select {test}, {a}, {b}", b)

    def shuffle(self, x: Vector, lanes: Sequence[int]) -> Vector:
        text = f"shufflevector {x}, {x.type} poison, {sequence(lanes, 'i')}"
        return Vector(self.assign(text), x.dtype, len(lanes))

    def call(self, result: str, function: str, *arguments: object) -> str:
        """Call an intrinsic. Each argument is a type and then a value."""
        types = [x.type if isinstance(x, Vector) else str(x).rpartition(" ")[0] for x in arguments]
        self.declarations.add(f"declare {result} @llvm.{function}({', '.join(types)})")
        text = f"call {result} @llvm.{function}({', '.join(map(str, arguments))})"
        if result != "void":
            return self.assign(text)
        self.lines.append(f"  {text}")
        return ""

    def intrinsic(self, function: str, x: Vector, *rest: Vector | float) -> Vector:
        others = [y if isinstance(y, Vector) else constant(y, x.dtype, x.lanes) for y in rest]
        name = self.call(x.type, f"{function}.{suffix(x.dtype, x.lanes)}", x, *others)
        return Vector(name, x.dtype, x.lanes)

    def repeat(
        self,
        count: int | str,
        carried: list[Vector],
        body: Callable[[str, list[Vector]], list[Vector]],
    ) -> list[Vector]:
        """`for i in range(count): carried = body(i, carried)`, where count is at least 1."""
        before, head = self.block, f"loop{next(self.numbers)}"
        self.lines += [f"  br label %{head}", f"{head}:", ""]
        self.block, place, i = head, len(self.lines) - 1, f"%{head}.i"
        inside = [Vector(f"%{head}.{k}", x.dtype, x.lanes) for k, x in enumerate(carried)]
        results = body(i, inside)
        following = self.assign(f"add nuw nsw i64 {i}, 1")
        more = self.assign(f"icmp ult i64 {following}, {count}")
        phis = [f"  {i} = phi i64 [0, %{before}], [{following}, %{self.block}]"] + [
            f"  {x.name} = phi {x.type} [{first.name}, %{before}], [{later.name}, %{self.block}]"
            for x, first, later in zip(inside, carried, results, strict=True)
        ]
        self.lines[place] = "\n".join(phis)
        self.block = f"{head}.end"
        self.lines += [f"  br i1 {more}, label %{head}, label %{self.block}", f"{self.block}:"]
        return results
