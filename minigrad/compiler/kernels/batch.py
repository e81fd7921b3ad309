"""Find the rows of the batch in the buffers, and split the long sums that run over them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from minigrad.ops.reductions import SHORT_SUM

from ..target import Target
from .fuse import Kernel, Partial
from .views import REDUCTIONS, Buffer, Plan, Shape, Statement, View, fresh, neutral

SLICE = 512 * 1024  # bytes of the batch that one kernel may go through at a time
REREAD = 128 * 1024  # bytes that it may go over again and again
DEEP = 1024  # terms for each result of a sum


class Batch(NamedTuple):
    """The first axis of the arguments, and how it is shared out. This decides only the speed."""

    rows: int
    threads: int
    slices: int  # a multiple of `threads`
    buffers: set[Buffer]  # that hold the batch, row by row
    turns: set[Buffer]  # that a loop goes through

    def follows_rows(self, views: Iterable[View]) -> bool:
        """Whether the first axis of a kernel with these views runs down the batch."""
        return any(
            x.buffer in self.buffers and x.shape and x.strides[0] * x.shape[0] == x.buffer.size
            for x in (view.shift or view for view in views)
        )

    def is_axis(self, shape: Shape, axis: int) -> bool:
        """Whether this axis can be cut at the same places as the batch."""
        return axis == 0 and shape[0] % self.rows == 0 and self.rows >= self.threads

    def axis_after_time(self, shape: Shape, views: Iterable[View], time: int = 0) -> int | None:
        """The axis of the rows, if these views hold a loop's turns, each with all the rows.

        In the loop each thread has its own rows, so those are the ones in its cache.
        """
        fits = shape[time + 1 : time + 2] == (self.rows,) and self.rows >= self.threads
        return time + 1 if fits and any(x.buffer in self.turns for x in views) else None

    def cuts(self, shape: Shape, axis: int, parts: int, unit: int = 1) -> Shape:
        """Where to cut an axis into nearly equal parts, each a whole number of units or rows."""
        if self.is_axis(shape, axis) and parts <= self.rows:
            unit = shape[0] // self.rows
        return (*[round(shape[axis] * p / parts / unit) * unit for p in range(parts)], shape[axis])


def slice_batch(plan: Plan[Kernel], target: Target) -> Plan[Kernel]:
    """Choose how many slices to take the batch in: one for each thread, or more if it is large."""
    rows = next((x.shape[0] for x in plan.arguments if x.shape), 1) or 1
    slices = target.threads
    inside = [s for kernel in plan.work if kernel.loop for s in kernel.statements]
    turns = {x.buffer for s in inside for x in (*s.reads(), s.target) if x and x.pace}
    batch = Batch(rows, target.threads, slices, {x.buffer for x in plan.arguments}, turns)
    sizes = [0]
    for kernel in plan.work:
        if kernel.body[0].op != "host" and batch.follows_rows(views := _outside(kernel)):
            targets = (s.target for s in kernel.statements)
            batch.buffers.update(x.buffer for x in targets if x and x.strides[0])
            sizes.append(bytes_along(views)[0])
    # Slices pay where most of the data goes through large kernels, and not many small ones.
    if 2 * sum(n for n in sizes if n > SLICE * target.threads) > sum(sizes):
        while max(sizes) > SLICE * slices and 2 * slices <= rows:
            slices *= 2
        # Slices of one size need only one routine for each kernel.
        even = [n for n in range(slices, 2 * slices, target.threads) if rows % n == 0]
        slices = min(even, default=slices)
    return replace(plan, batch=batch._replace(slices=slices))


def split_sums(plan: Plan[Kernel], target: Target) -> Plan[Kernel]:
    """Turn each long reduction into one partial result for each thread, and a sum of those."""
    return plan.doing([stage for kernel in plan.work for stage in _in_stages(kernel, plan.batch)])


def _in_stages(kernel: Kernel, batch: Batch) -> list[Kernel]:
    """The kernels that take the place of this one: just itself, unless it is worth splitting."""
    root, reduced = kernel.body[-1], kernel.reduced
    if root.op not in REDUCTIONS or not root.target or kernel.loop:
        return [kernel]
    if math.prod(kernel.shape) < REREAD // 8:
        return [kernel]
    axis, inputs = reduced.index(True), _outside(kernel) - {root.target}
    length, size = kernel.shape[axis], root.target.buffer.size
    streamed = sum(x.footprint for x in inputs)  # the bytes that it reads
    # Splitting pays where each part reads one stretch of memory, much larger than its result.
    along = [x.strides for x in inputs if x.strides[axis]]
    outermost = all(abs(strides[axis]) == max(map(abs, strides)) for strides in along)
    outermost |= length >= 4096 and kernel.is_product  # no cache holds its columns
    result = root.target.footprint
    is_deep = math.prod(kernel.shape) > DEEP * size  # so parts also keep its columns in the cache
    if (
        not outermost
        or streamed < max(REREAD, (2 if is_deep else 4) * batch.threads * result)
        or length < batch.threads
    ):
        return [kernel]
    parts = batch.slices  # if it can be, it is cut like the kernels that made its inputs
    in_step = length % batch.rows == 0 and streamed <= 2 * SLICE * parts
    long = math.prod(kernel.shape) >= 32 * size * parts  # so adding the parts costs little
    if not (in_step and long and result <= max(REREAD, streamed // parts)):
        wanted = min(length, streamed // max(REREAD, result))
        parts = batch.threads * max(1, wanted // batch.threads)
    if root.long_sum:  # a thread adds its parts one by one, so that sum must be a short one
        parts = min(parts, SHORT_SUM * batch.threads)
    if parts == 1:
        return [kernel]

    totals = fresh((batch.threads, -(-size // 16) * 16), root.target.dtype)  # a row for each
    total, cuts = root.target._replace(buffer=totals.buffer), batch.cuts((length,), 0, parts)
    if parts == batch.threads:
        stages = [Kernel(kernel.shape, [*kernel.body[:-1], replace(root, target=total)])]
    else:  # each thread adds up its own parts
        part = total._replace(buffer=fresh((size,), total.dtype).buffer)
        add = Statement(REDUCTIONS[root.op], root.shape, total, (total, part), 0)
        start = total.dtype.type(neutral(root.op, total.dtype))
        stages = [
            Kernel(totals.shape, [Statement("copy", totals.shape, totals, (start,), 0)]),
            Kernel(kernel.shape, [*kernel.body[:-1], replace(root, target=part)], [add]),
        ]
    stages[-1].partial = Partial(totals.buffer, axis, cuts)
    if (rows_axis := batch.axis_after_time(kernel.shape, inputs, axis)) and reduced[rows_axis]:
        cuts = batch.cuts((length,), 0, parts // batch.threads)
        stages[-1].partial = Partial(totals.buffer, axis, cuts, rows_axis)

    # The last kernel reduces the threads' rows, and does the work that followed the reduction.
    shape = [1 if gone else n for gone, n in zip(reduced, kernel.shape, strict=True)]
    strides = list(total.strides)
    shape[axis], strides[axis] = batch.threads, totals.strides[0]
    source = View(totals.buffer, 0, tuple(shape), tuple(strides))
    op = "sum" if kernel.is_product else root.op
    last = [replace(root, op=op, sources=(source,), long_sum=False), *kernel.after]
    last = [s.changed(lambda x: x._replace(shape=source.shape)) for s in last]
    return [*stages, Kernel(source.shape, last[:1], last[1:])]


def _outside(kernel: Kernel) -> set[View]:
    """The views that bring data into the kernel's loop, and the last that takes it out."""
    made = {s.target.buffer for s in kernel.body if s.target}
    views = {x for s in kernel.body for x in s.reads() if x.buffer not in made}
    return views | set(filter(None, [kernel.body[-1].target]))


def bytes_along(views: Iterable[View]) -> tuple[int, int]:
    """The bytes in the views that run along the first axis, and in those that do not."""
    sizes = [(bool(x.strides[0]), x.footprint) for x in views]
    return sum(n for along, n in sizes if along), sum(n for along, n in sizes if not along)
