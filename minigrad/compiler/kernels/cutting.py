"""Cut kernels into parts: one for each thread or, where the data is large, several for each.

Most kernels are cut along the rows of the batch, all at the same places. A thread then takes one
small slice of the batch through kernel after kernel, while that slice is in its cache.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from .fuse import Kernel, Partial
from .loops import Call, Loop, encode
from .views import REDUCTIONS, Buffer, Shape, Statement, View, fresh, neutral

WORTH_THREADS = 60_000  # cycles in a whole program
WORTH_CUTTING = 1_000  # cycles in one kernel, over all its time steps
SLICE = 512 * 1024  # bytes of the batch that one kernel may go through at a time
REREAD = 128 * 1024  # bytes that it may go over again and again

# Which elements of a buffer each part touches: those from its bound up to the next part's. ALONE
# means that the first thread touches them all, and None that there is no such pattern.
Ownership = Shape | None
ALONE: Shape = ()


def cut(kernels: list[Kernel], threads: int, arguments: list[View]) -> list[Call]:
    """The kernels as calls, each with its axis and cuts."""
    cutter = _Cutter(kernels, threads, arguments)
    calls = encode([stage for kernel in kernels for stage in cutter.in_stages(kernel)])
    if cutter.slices > 1 and sum(call.loop.cycles for call in calls) >= WORTH_THREADS:
        repeats = Counter(call.loop for call in calls)
        for call in calls:
            cutter.choose(call, repeats[call.loop])
    return calls


class _Cutter:
    def __init__(self, kernels: list[Kernel], threads: int, arguments: list[View]) -> None:
        self.threads = threads
        self.rows = next((x.shape[0] for x in arguments if x.shape), 1) or 1
        self.owners: dict[Buffer, Ownership] = {}
        self.choices = functools.cache(self._choices)
        self.by_row = {x.buffer for x in arguments}  # the buffers that hold the batch, row by row
        sizes = [0]
        for kernel in kernels:
            if kernel.body[0].op != "host" and self.follows_rows(views := _outside(kernel)):
                targets = (s.target for s in kernel.statements)
                self.by_row.update(x.buffer for x in targets if x and x.strides[0])
                sizes.append(_bytes(views, 0)[0])
        # Slices pay where most of the data goes through large kernels, and not many small ones.
        self.slices = threads
        if 2 * sum(n for n in sizes if n > SLICE * threads) > sum(sizes):
            while max(sizes) > SLICE * self.slices and 2 * self.slices <= self.rows:
                self.slices *= 2

    def follows_rows(self, views: Iterable[View]) -> bool:
        """Whether the first axis of a kernel with these views runs down the batch."""
        return any(
            x.buffer in self.by_row and x.shape and x.strides[0] * x.shape[0] == x.buffer.size
            for x in (view.shift or view for view in views)
        )

    def is_batch(self, shape: Shape, axis: int) -> bool:
        return axis == 0 and shape[0] % self.rows == 0 and self.rows >= self.threads

    def cuts(self, shape: Shape, axis: int, parts: int, unit: int = 1) -> Shape:
        if self.is_batch(shape, axis) and parts <= self.rows:
            unit = shape[0] // self.rows
        return (*[round(shape[axis] * p / parts / unit) * unit for p in range(parts)], shape[axis])

    def in_stages(self, kernel: Kernel) -> list[Kernel]:
        """Turn a long reduction into one partial result for each thread, and a sum of those."""
        root, reduced = kernel.body[-1], kernel.reduced
        if root.op not in REDUCTIONS or not root.target or math.prod(kernel.shape) < REREAD // 8:
            return [kernel]
        axis, inputs = reduced.index(True), _outside(kernel) - {root.target}
        length, size = kernel.shape[axis], root.target.buffer.size
        streamed = sum(x.footprint for x in inputs)
        along = [x.strides for x in inputs if x.strides[axis]]
        outermost = all(abs(strides[axis]) == max(map(abs, strides)) for strides in along)
        outermost |= (
            length >= 4096 and kernel.body[0].op == "multiply"
        )  # no cache holds its columns
        result = root.target.footprint
        if (
            not outermost
            or streamed < max(REREAD, 2 * self.threads * result)
            or length < self.threads
        ):
            return [kernel]
        parts = self.slices
        in_step = length % self.rows == 0 and streamed <= 2 * SLICE * parts
        long = math.prod(kernel.shape) >= 32 * size * parts  # against adding up each part's result
        if not (in_step and long and result <= max(REREAD, streamed // parts)):
            wanted = min(length, streamed // max(REREAD, result))
            parts = self.threads * max(1, wanted // self.threads)
        if parts == 1:
            return [kernel]

        totals = fresh((self.threads, -(-size // 16) * 16), root.target.dtype)  # a row a thread
        total, cuts = root.target._replace(buffer=totals.buffer), self.cuts((length,), 0, parts)
        if parts == self.threads:
            stages = [Kernel(kernel.shape, [*kernel.body[:-1], replace(root, target=total)])]
        else:  # each thread adds up its own parts
            part = total._replace(buffer=fresh((size,), total.dtype).buffer)
            add = replace(root, op=REDUCTIONS[root.op], target=total, sources=(total, part))
            start = total.dtype.type(neutral(root.op, total.dtype))
            stages = [
                Kernel(totals.shape, [Statement("copy", totals.shape, totals, (start,), 0)]),
                Kernel(kernel.shape, [*kernel.body[:-1], replace(root, target=part)], [add]),
            ]
        stages[-1].partial = Partial(totals.buffer, axis, cuts)

        shape = [1 if gone else n for gone, n in zip(reduced, kernel.shape, strict=True)]
        strides = list(total.strides)
        shape[axis], strides[axis] = self.threads, totals.strides[0]
        source = View(totals.buffer, 0, tuple(shape), tuple(strides))
        last = [replace(root, sources=(source,)), *kernel.after]
        last = [s.changed(lambda x: x._replace(shape=source.shape)) for s in last]
        return [*stages, Kernel(source.shape, last[:1], last[1:])]

    def choose(self, call: Call, repeats: int) -> None:
        """Choose an axis. A small kernel is cut only to stay in step with the one that feeds it."""
        large = call.loop.cycles * repeats >= WORTH_CUTTING
        for axis, cuts in [] if call.cuts else self.choices(call.loop):
            call.axis, call.cuts = axis, cuts
            if self.is_batch(call.loop.shape, axis) and self.suits_slices(call, repeats):
                call.cuts = self.cuts(call.loop.shape, axis, self.slices)
            uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
            in_step = any(own and self.owners.get(view.buffer) == own for view, _, own in uses)
            safe = not call.overlaps or all(own for _, stored, own in uses if stored)
            if safe and (in_step or large) and len(call.cuts) > 2:
                break
            call.axis, call.cuts = None, ()
        uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
        self.owners.update((view.buffer, own) for view, stored, own in uses if stored)

    def suits_slices(self, call: Call, repeats: int) -> bool:
        if self.slices == self.threads:
            return False
        own, shared = _bytes(call.views, 0)  # each slice reads all that is shared
        if shared > max(2 * REREAD, own // self.slices) or (repeats > 4 and own < SLICE):
            return False
        straight = all(x.strides[0] in (0, max(x.strides)) for x in call.views)
        return self.follows_rows(call.views) or (straight and not any(call.loop.reduced))

    def _choices(self, loop: Loop) -> list[tuple[int, Shape]]:
        """The axes that could be cut, with the cuts. The first that divides well is best."""
        kept = [i for i, reduced in enumerate(loop.reduced) if not reduced]
        choices = []
        for axis in kept:
            if (n := loop.shape[axis]) >= self.threads:
                unit = 16 if axis == kept[-1] and n >= 32 * self.threads else 1  # whole vectors
                cuts = self.cuts(loop.shape, axis, self.threads, unit)
                longest = max(b - a for a, b in itertools.pairwise(cuts))
                choices.append((max(1.2, longest * self.threads / n), axis, cuts))
        return [choice[1:] for choice in sorted(choices)]


def _outside(kernel: Kernel) -> set[View]:
    """The views that bring data into the kernel's loop, and the last that takes it out."""
    made = {s.target.buffer for s in kernel.body if s.target}
    views = {x for s in kernel.body for x in s.reads() if x.buffer not in made}
    return views | set(filter(None, [kernel.body[-1].target]))


def _bytes(views: Iterable[View], axis: int) -> tuple[int, int]:
    """The bytes in the views that run along an axis, and in those that do not."""
    sizes = [(bool(x.strides[axis]), x.footprint) for x in views]
    return sum(n for along, n in sizes if along), sum(n for along, n in sizes if not along)


def ownerships(call: Call) -> list[Ownership]:
    if call.axis is None:
        return [ALONE] * len(call.views)
    return [
        None if x.shift else _bounds(x.offset, x.shape, x.strides, call.axis, call.cuts)
        for x in call.views
    ]


@functools.lru_cache(4096)
def _bounds(offset: int, shape: Shape, strides: Shape, axis: int, cuts: Shape) -> Ownership:
    reaches = [(n - 1) * s for n, s in zip(shape, strides, strict=True)]
    del reaches[axis]
    low, high = offset + sum(r for r in reaches if r < 0), offset + sum(r for r in reaches if r > 0)
    if 0 <= low <= high < strides[axis]:
        return tuple(cut * strides[axis] for cut in cuts[:-1])
    return None
