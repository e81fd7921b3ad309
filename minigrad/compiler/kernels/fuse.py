"""From statements to kernels: loops that do several statements' work while it is in registers."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..program import Loop
from ..target import Target
from .elementwise import cost
from .views import REDUCTIONS, Buffer, Plan, Shape, Statement, View, dense_strides

MOST_STATEMENTS = 64  # in one kernel
MOST_AFTER = 5  # statements after a reduction, where each is repeated for the whole register tile


class Partial(NamedTuple):
    """A reduced axis is cut into parts, and each thread has its own share of `buffer` for them."""

    buffer: Buffer
    axis: int
    cuts: Shape
    rows_axis: int | None = None  # if given, each thread takes its own rows of every part


@dataclass(eq=False, slots=True)
class Kernel:
    """One loop nest over `shape`. If it reduces, `after` then works on each finished result."""

    shape: Shape
    body: list[Statement]
    after: list[Statement] = field(default_factory=list)
    partial: Partial | None = None

    @property
    def statements(self) -> list[Statement]:
        return self.body + self.after

    @property
    def loop(self) -> Loop | None:
        return self.body[0].loop

    @property
    def is_product(self) -> bool:
        return self.body[-1].op == "dot"

    @property
    def reduced(self) -> tuple[bool, ...]:
        """For each axis, whether it is reduced."""
        last = self.body[-1]
        if last.op not in REDUCTIONS or last.target is None:
            return (False,) * len(self.shape)
        return tuple([not stride for stride in last.target.strides])


def attach_epilogues(plan: Plan[Statement], target: Target) -> Plan[Kernel]:
    """A kernel for each statement, where a reduction takes along the cheap work that follows it.

    That is how a bias, a ReLU, or the `+=` of a gradient is done before a product is stored.
    """
    statements, readers = plan.work, _readers(plan.work)
    kernels: dict[Statement, Kernel | None] = {s: Kernel(s.shape, [s]) for s in statements}
    taken: set[Statement] = set()
    for root in reversed(statements):
        if root.op not in REDUCTIONS:
            continue
        kernel, last = Kernel(root.shape, [root]), root
        kept = [i for i, reduced in enumerate(kernel.reduced) if not reduced]
        shape = tuple([root.shape[i] for i in kept])
        axes = [kept.index(i) if i in kept else None for i in range(len(root.shape))]
        while last.target and len(kernel.after) < MOST_AFTER:
            result = View(last.target.buffer, 0, shape, dense_strides(shape))
            whole = last is root or (last.target == result and not (last.piece or last.overlaps))
            if (
                not whole
                or result.buffer.size != math.prod(shape)
                or len(readers[result.buffer]) != 1
            ):
                break
            (s,) = readers[result.buffer]
            cheap = s.op not in (*REDUCTIONS, "host", "check") and cost(s.op) == 1 and not s.commit
            cheap &= s.loop is root.loop and not s.hands_on
            elsewhere = any(
                x.shift or (x.buffer is result.buffer and x != result) for x in s.reads()
            )
            if not cheap or elsewhere or s.shape != shape or s in taken or s.target == result:
                break
            kernel.after.append(s.changed(lambda x: x.select(axes, root.shape)))  # noqa: B023
            taken.add(s)
            kernels[last], last = None, s
        kernels[last] = kernel
    return plan.doing([kernel for kernel in kernels.values() if kernel])


def fuse(plan: Plan[Kernel], target: Target) -> Plan[Kernel]:
    """Walk backward, and move each statement into the first kernel that needs it, if it can go."""
    kernels: list[_Growing] = []  # the last to run comes first
    first_reader: dict[Buffer, int] = {}
    first_writer: dict[Buffer, int] = {}
    readers = _readers([s for kernel in plan.work for s in kernel.statements])
    for kernel in reversed(plan.work):
        s = kernel.body[0]
        home = len(kernels)
        if s.op not in REDUCTIONS and s.op != "host" and not s.overlaps:
            conflicts = [first_writer.get(x.buffer, -1) for x in s.reads()]
            if s.target:
                conflicts.append(first_reader.get(s.target.buffer, -1))
                conflicts.append(-1 if s.piece else first_writer.get(s.target.buffer, -1))
            limit = max(conflicts, default=-1)  # it must run no later than this kernel
            kept = s.target is not None and (
                s.target.buffer.lasting or len(readers[s.target.buffer]) > 1
            )
            if limit >= 0 and kernels[limit].can_feed(s, kept):
                home = limit
            else:
                nearby = range(
                    len(kernels) - 1, max(limit, len(kernels) - (2 if s.piece else 4)), -1
                )
                home = next((i for i in nearby if kernels[i].can_accompany(s)), home)
        if home == len(kernels):
            kernels.append(_Growing(kernel))
        else:
            kernels[home].prepend(s)
        for s in kernel.statements:
            for x in s.reads():
                first_reader[x.buffer] = max(home, first_reader.get(x.buffer, -1))
            if s.target:
                first_writer[s.target.buffer] = max(home, first_writer.get(s.target.buffer, -1))
    return plan.doing([growing.kernel for growing in reversed(kernels)])


def find_products(plan: Plan[Kernel], target: Target) -> Plan[Kernel]:
    """Write a kernel that only multiplies two arrays and sums as one statement, "dot".

    This is the one place that recognises a product, whether it was written as `@`, a convolution,
    an einsum or `(a * b).sum()`. The later passes ask `is_product`.
    """
    sources = [x for kernel in plan.work for s in kernel.statements for x in s.sources]
    uses = Counter([x.buffer for x in sources if type(x) is View])
    for kernel in plan.work:
        first, total = kernel.body[0], kernel.body[-1]
        if len(kernel.body) == 2 and (first.op, total.op) == ("multiply", "sum") and first.target:
            terms = first.target.buffer
            only_summed = total.sources == (first.target,) and uses[terms] == 1
            if only_summed and not terms.lasting and len(set(first.reads())) == 2:
                kernel.body = [replace(total, op="dot", sources=first.sources)]
    return plan


def _readers(statements: list[Statement]) -> dict[Buffer, list[Statement]]:
    readers: dict[Buffer, list[Statement]] = defaultdict(list)
    for s in statements:
        for buffer in {x.buffer for x in s.reads()}:
            readers[buffer].append(s)
    return readers


class _Growing:
    """A kernel, with the views through which it uses each buffer."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        root = kernel.body[-1]
        self.plain = root.op not in REDUCTIONS and not root.overlaps
        self.open = root.op != "host"
        self.commits = root.commit
        # None stands for any use but the simple one: one element in each turn of the loop.
        self.reads: dict[Buffer, set[View | None]] = defaultdict(set)
        self.writes: dict[Buffer, set[View | None]] = defaultdict(set)
        for s in kernel.statements:
            self.note(s, simple=s is root and not s.overlaps)

    def note(self, s: Statement, simple: bool = True) -> None:
        for x in s.reads():
            direct = not x.shift and any(x is source for source in s.sources)
            own = simple or (s is self.kernel.body[-1] and x != s.target)
            self.reads[x.buffer].add(x if direct and own else None)
        if s.target:
            self.writes[s.target.buffer].add(s.target if simple else None)

    def prepend(self, s: Statement) -> None:
        self.kernel.body.insert(0, s)
        self.commits |= s.commit
        self.note(s)

    def has_room(self, s: Statement) -> bool:
        fits = s.shape == self.kernel.shape and len(self.kernel.body) < MOST_STATEMENTS
        fits &= s.loop is self.kernel.loop
        return fits and self.open and not (self.commits and s.op == "check")

    def can_feed(self, s: Statement, kept: bool) -> bool:
        """Whether whatever passes between `s` and this kernel does so within one turn."""
        if not self.has_room(s):
            return False
        # A sum down the columns is an awkward loop. Work that is stored anyway joins it only to
        # save a pass over much memory.
        if (
            kept
            and self.kernel.reduced[:1] == (True,)
            and (math.prod(s.shape) < 2**18 or s.shape[-1] < 16)
        ):
            return False
        if s.target:
            uses = self.reads.get(s.target.buffer, set())
            if not s.piece:
                uses = uses | self.writes.get(s.target.buffer, set())
            if not uses <= {s.target}:
                return False
        return all(self.writes.get(x.buffer, set()) <= {x} for x in s.reads())

    def can_accompany(self, s: Statement) -> bool:
        """Whether `s`, which is independent of this kernel, would gain from sharing its loop."""
        if not (self.plain and self.has_room(s)) or self.commits != s.commit:
            return False
        views = [*s.reads(), *filter(None, [s.target])]
        if s.commit or s.hands_on or math.prod(s.shape) == 1:
            return True
        return any(x.buffer in self.reads or x.buffer in self.writes for x in views)
