"""The building blocks of lowering: constants, copies, parts of views, and single statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.engine import Array

from ..program import Loop, compact
from .views import Buffer, RowCall, Shape, Statement, View, fresh

Source = View | np.generic


class Writer:
    """A growing list of statements."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.loop: Loop | None = None  # that is being written
        self.carries: set[Buffer] = set()
        self.before_loop = 0.0  # the position just before its first statement
        self.cache: dict[Any, Any] = {}
        self.pieces: dict[View, list[tuple[Any, View]]] = {}  # of what is made by joining

    def constant(self, array: Array) -> View:
        """A view of a new buffer that holds this array from the start."""
        stored = np.array(compact(array), order="C")
        view = fresh(stored.shape, stored.dtype, lasting=True)
        view.buffer.constant = stored
        return view.select(range(array.ndim), array.shape)

    def number(self, x: float, dtype: np.dtype[Any]) -> Source:
        """Common numbers go into the code. Others are data, so that more kernels share code."""
        with np.errstate(over="ignore"):
            array = np.asarray(x).astype(dtype)
        if x in (0, 1, 2, 3, -1, -2, 0.5) or dtype == np.uint32:
            scalar: Any = array[()]
            return scalar  # type: ignore[no-any-return]
        if (key := (dtype, array.tobytes())) not in self.cache:
            self.cache[key] = self.constant(array)
        return self.cache[key]  # type: ignore[no-any-return]

    def emit(self, op: str, target: View | None, *sources: Source) -> Statement:
        """Append `target = op(*sources)`, with the sources broadcast to the shape of the target."""
        whole = target or sources[0]
        spread = tuple([x.spread(whole.shape) if type(x) is View else x for x in sources])
        target = target and target.spread(whole.shape)
        shape = (target or spread[0]).shape
        position = len(self.statements)
        self.statements.append(Statement(op, shape, target, spread, position, self.loop))
        if target:
            target.buffer.written = position
        return self.statements[-1]

    def apply(self, op: str, shape: Shape, dtype: np.dtype[Any], *sources: Source) -> View:
        """Compute `op(*sources)` into a new buffer."""
        self.emit(op, target := fresh(shape, dtype), *sources)
        return target

    def call(
        self, function: Callable[..., Any] | RowCall, target: View, sources: tuple[View, ...]
    ) -> View:
        """Append `target = function(*sources)`, which works on the whole arrays."""
        target.buffer.written = position = len(self.statements)
        self.statements.append(
            Statement("host", target.shape, target, sources, position, self.loop, function=function)
        )
        return target

    def copy(self, x: View) -> View:
        return self.apply("copy", x.shape, x.dtype, x)

    def copy_once(self, x: View) -> View:
        """A copy that all who ask for it share. If no turn changes `x`, it precedes the loop."""
        maker = self.maker(x)
        varies = x.pace or x.buffer in self.carries or (maker and maker.loop is self.loop)
        if (key := (x, self.loop if varies else None)) not in self.cache:
            self.cache[key] = self.copy(x)
            if self.loop and not varies:
                self.statements[-1].loop, self.statements[-1].position = None, self.before_loop
        return self.cache[key]  # type: ignore[no-any-return]

    @contextmanager
    def repeated(self, loop: Loop, carries: Iterable[View]) -> Iterator[None]:
        """What is written in this block is one turn of a loop, which changes these carries."""
        self.loop, self.carries = loop, {x.buffer for x in carries}
        self.before_loop = len(self.statements) - 1 / 1024
        yield
        self.loop = None

    def cast(self, x: View, dtype: np.dtype[Any], shape: Shape | None = None) -> View:
        return x if x.dtype == dtype else self.apply("copy", shape or x.shape, dtype, x)

    def place(self, target: View, source: View) -> None:
        """Copy into a part of a buffer as soon as the source is there, so that the two can fuse."""
        if source in self.pieces:
            for index, piece in self.pieces[source]:
                self.place(self.part(target, index), piece)
        elif 0 not in target.shape:
            statement = self.emit("copy", target, source)
            statement.piece = True
            if (maker := self.maker(source)) and not maker.piece and maker.loop is self.loop:
                statement.position = maker.position + 1 / 2048

    def maker(self, x: View) -> Statement | None:
        """The last statement so far that writes to the buffer of `x`."""
        return self.statements[x.buffer.written] if x.buffer.written >= 0 else None

    def part(self, whole: View, index: tuple[Any, ...]) -> View:
        """`whole[index]`, for an index of numbers and slices."""
        return self.seen_through(
            whole, repr(index), lambda x: x[index if ... in index else (*index, ...)]
        )

    def seen_through(self, x: View, key: Any, function: Callable[[Array], Array]) -> View:
        """The view that a NumPy function makes of `x`, or of a copy if it must. `key` names it."""
        key = (key, x.shape, x.strides)
        if key not in self.cache:
            self.cache[key] = x.offset, x.through(function)
        offset, view = self.cache[key]
        if view is None:
            return self.seen_through(self.copy(x), key[0], function)
        return View(
            x.buffer, x.offset + view.offset - offset, view.shape, view.strides, None, x.pace
        )
