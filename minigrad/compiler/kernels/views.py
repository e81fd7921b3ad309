"""Buffers, views of them, statements over views, and the Plan that holds a program's work."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from minigrad.engine import Array

from ..program import Loop

Shape = tuple[int, ...]
Work = TypeVar("Work")


@dataclass(eq=False, slots=True)
class Buffer:
    """A run of elements. Its memory is reused once it has been read, unless it is `lasting`."""

    dtype: np.dtype[Any]
    size: int
    lasting: bool = False
    constant: Array | None = None
    carried: bool = False  # each turn of a loop overwrites it, for the next turn or for the end
    written: int = -1  # the position of the last statement that writes to it
    start: int = -1  # its place in the arena, in bytes
    scratch: int = 0  # if each thread holds one slice of it at a time, the bytes between threads

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class View(NamedTuple):
    """Element `i` of a view is `buffer[offset + i · strides]`, plus `shift[i]` if there is one.

    In a loop, the view moves on by `pace` elements with each turn.
    """

    buffer: Buffer
    offset: int
    shape: Shape
    strides: Shape
    shift: View | None = None
    pace: int = 0

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.buffer.dtype

    @property
    def footprint(self) -> int:
        """About how many bytes the view touches."""
        elements = math.prod(
            n for n, stride in zip(self.shape, self.strides, strict=True) if stride
        )
        return min(elements, self.buffer.size) * self.dtype.itemsize

    def select(self, axes: Iterable[int | None], shape: Shape) -> View:
        """The view along `shape`, whose axes are these ones of ours; None is a broadcast axis."""
        axes = tuple(axes)
        strides = tuple([0 if i is None or self.shape[i] == 1 else self.strides[i] for i in axes])
        shift = self.shift and self.shift.select(axes, shape)
        return View(self.buffer, self.offset, shape, strides, shift, self.pace)

    def spread(self, shape: Shape) -> View:
        """Broadcast to `shape`, leaving out its axes of size 1."""
        if self.shape == shape and 1 not in shape:
            return self
        extra = len(shape) - len(self.shape)
        axes = [i - extra if i >= extra else None for i, n in enumerate(shape) if n != 1]
        return self.select(axes, tuple([n for n in shape if n != 1]))

    def turn_of(self, loop: Loop) -> View:
        """Row t, as a view that moves with the loop."""
        step = self.strides[0]
        first = self.offset + (step * (loop.length - 1) if loop.reverse else 0)
        pace = -step if loop.reverse else step
        return View(self.buffer, first, self.shape[1:], self.strides[1:], None, pace)

    def all_turns(self, loop: Loop) -> View:
        """The opposite of `turn_of`."""
        first = self.offset + (self.pace * (loop.length - 1) if loop.reverse else 0)
        step = -self.pace if loop.reverse else self.pace
        return View(self.buffer, first, (loop.length, *self.shape), (step, *self.strides))

    def through(self, function: Callable[[Array], Array]) -> View | None:
        """The view that a NumPy function makes of this one, or None if it would copy."""
        base = np.empty(self.buffer.size, np.uint8)  # never touched; with bytes, strides are counts
        result = function(np.ndarray(self.shape, np.uint8, base, self.offset, self.strides))
        if not np.may_share_memory(result, base):
            return None
        offset = result.__array_interface__["data"][0] - base.__array_interface__["data"][0]
        return View(self.buffer, offset, result.shape, result.strides, None, self.pace)


@functools.lru_cache(1024)
def dense_strides(shape: Shape) -> Shape:
    """The strides of an array that is stored row by row, with no gaps."""
    return tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))


def fresh(shape: Shape, dtype: np.dtype[Any], lasting: bool = False) -> View:
    """All of a new buffer."""
    return View(Buffer(dtype, math.prod(shape), lasting), 0, shape, dense_strides(shape))


# Each reduction, and the op that joins two of its partial results. "dot" is a sum of products.
REDUCTIONS = {"sum": "add", "dot": "add", "max": "maximum", "min": "minimum"}


def neutral(reduction: str, dtype: np.dtype[Any]) -> float:
    """The value that a reduction starts from."""
    low, high = (-math.inf, math.inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return {"sum": 0, "dot": 0, "max": low, "min": high}[reduction]


class RowRoutine(NamedTuple):
    """One of the ops of rows.py, for one type of input."""

    op: str
    dtype: str


class RowCall(NamedTuple):
    """What a "host" statement calls, if the back end has its own routine for it."""

    routine: RowRoutine
    sizes: tuple[int, int, int]  # how many rows there are, and the length of one before and after


@dataclass(eq=False, slots=True)
class Statement:
    """`target[i] = op(*sources[i])` for each `i` in `shape`, which all the views have.

    A reduction's target has stride 0 along the axes that it reduces. The op "check" has no
    target, and fails the run if its source is true anywhere. The op "host" calls `function`.
    """

    op: str
    shape: Shape
    target: View | None
    sources: tuple[View | np.generic, ...]
    position: float  # lowering sorts the statements by this
    loop: Loop | None = None  # in each turn of which it runs
    piece: bool = False  # one of several that fill their own parts of a buffer
    overlaps: bool = False  # the target may name an element twice, so the order matters
    commit: bool = False  # it overwrites state, so it must follow every check
    long_sum: bool = False  # of so many float32 numbers that adding them one by one would drift
    function: Callable[..., Any] | RowCall | None = None  # in NumPy, or of rows.py
    reason: str | None = None  # what a check is for: "nonfinite", "branch" or "index"

    @property
    def hands_on(self) -> bool:
        """Whether it overwrites what the turn before left."""
        return bool(self.loop and self.target and self.target.buffer.carried)

    def reads(self) -> Iterator[View]:
        """The views that it takes values or positions from."""
        for source in self.sources:
            if type(source) is View:
                yield source
                if source.shift:
                    yield source.shift

    def changed(self, change: Callable[[View], View]) -> Statement:
        """The same statement over other views."""
        sources = tuple([change(x) if type(x) is View else x for x in self.sources])
        target = self.target and change(self.target)
        shape = (target or next(x for x in sources if type(x) is View)).shape
        return replace(self, shape=shape, target=target, sources=sources)


@dataclass(eq=False)
class Plan(Generic[Work]):
    """A program as work on buffers. The work is first statements, then kernels, calls and phases.

    A pass may edit the items and buffers of the plan that it is given, so use only what it returns.
    """

    arguments: list[View]
    state: list[View]
    results: list[View]
    updated: list[int]  # the positions in `state` that a run writes to
    work: list[Work]
    # Later passes fill in the rest.
    batch: Any = None  # a Batch; see batch.py
    threads: int = 1  # how many the work is cut for
    arena_bytes: int = 0
    regions: tuple[int, int] = (0, 0)  # where its state ends, and then its constants
    tilings: dict[Any, Any] = field(default_factory=dict)  # the Tiling of each Routine

    def doing(self, work: list[Any]) -> Plan[Any]:
        """The same plan, with its work in a new form."""
        return replace(self, work=work)
