"""Leave a gap after each long row of a matrix that is multiplied.

A cache has only a few places for addresses that lie a multiple of 1 KB apart, so the columns of a
matrix with 256 or 1,024 of them would keep evicting each other. One more line a row ends that.
"""

from __future__ import annotations

from dataclasses import replace

from ..target import Target
from .fuse import Kernel
from .views import Buffer, Plan, View

CRITICAL, GAP = 1024, 64  # bytes


def pad(plan: Plan[Kernel], target: Target) -> Plan[Kernel]:
    """Widen the rows that need it. Arguments and results are NumPy's arrays, so get no gaps."""
    rows: dict[Buffer, int] = {}  # the number of elements in a row
    for kernel in [kernel for kernel in plan.work if kernel.is_product]:
        for x in kernel.body[0].reads():
            row = min((s for s in x.strides if s * x.dtype.itemsize >= CRITICAL), default=1)
            if row * x.dtype.itemsize % CRITICAL == 0 and x.buffer.constant is None:
                rows[x.buffer] = row
    if not rows:
        return plan
    statements = [s for kernel in plan.work for s in kernel.statements]
    for x in {*plan.state, *[x for s in statements for x in (*s.reads(), s.target) if x]}:
        if x.buffer in rows and not _keeps_to_rows(x, rows[x.buffer]):
            del rows[x.buffer]
    for x in (*plan.arguments, *plan.results, *(() if target.pads_state else plan.state)):
        rows.pop(x.buffer, None)

    def widen(n: int, buffer: Buffer) -> int:
        return n + int(n / rows[buffer]) * (GAP // buffer.dtype.itemsize)

    def padded(x: View) -> View:
        if x.buffer not in rows:
            return x
        strides = tuple([widen(stride, x.buffer) for stride in x.strides])
        return View(
            x.buffer, widen(x.offset, x.buffer), x.shape, strides, None, widen(x.pace, x.buffer)
        )

    for s in statements:
        s.sources = tuple([padded(x) if type(x) is View else x for x in s.sources])
        s.target = s.target and padded(s.target)
    for buffer in rows:
        buffer.size = widen(buffer.size, buffer)
    return replace(plan, state=list(map(padded, plan.state)))


def _keeps_to_rows(x: View, row: int) -> bool:
    """Whether each axis of the view either steps by whole rows or stays within one."""
    reaches = [(n - 1) * s for n, s in zip(x.shape, x.strides, strict=True) if s % row]
    first = x.offset % row
    low, high = first + sum(r for r in reaches if r < 0), first + sum(r for r in reaches if r > 0)
    whole_rows = x.buffer.size % row == 0 and x.pace % row == 0
    return x.shift is None and low >= 0 and high < row and whole_rows
