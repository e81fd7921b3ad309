"""Cut kernels into parts: one for each thread or, where the data is large, several for each.

Most kernels are cut along the rows of the batch, all at the same places. A thread then takes one
small slice of the batch through kernel after kernel, while that slice is in its cache.
"""

from __future__ import annotations

import functools
import itertools
from collections import Counter, defaultdict
from dataclasses import replace

from ..target import Target
from .batch import REREAD, SLICE, Batch, bytes_along
from .routines import Call, Routine
from .views import Buffer, Plan, Shape

WORTH_THREADS = 60_000  # cycles in a whole program
WORTH_CUTTING = 1_000  # cycles in one kernel, over all its time steps

# Which elements of a buffer each part touches: those from its bound up to the next part's. ALONE
# means that the first thread touches them all, and None that there is no such pattern.
Ownership = Shape | None
ALONE: Shape = ()


def cut(plan: Plan[Call], target: Target) -> Plan[Call]:
    """Give each call that is worth it an axis, and the places at which that axis is cut."""
    if plan.batch.slices > 1 and sum(call.cycles for call in plan.work) >= WORTH_THREADS:
        cutter, repeats = _Cutter(plan.batch), Counter(call.routine for call in plan.work)
        for call in plan.work:
            if call.body:
                cutter.choose_for_loop(call)
            else:
                cutter.choose(call, repeats[call.routine])
    return replace(plan, threads=target.threads if any(call.cuts for call in plan.work) else 1)


class _Cutter:
    """Cuts one call after another, and remembers how each buffer was shared out when written."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.owners: dict[Buffer, Ownership] = {}
        self.choices = functools.cache(self._choices)

    def choose(self, call: Call, repeats: int) -> None:
        """Choose an axis. A small kernel is cut only to match the kernel that it reads from."""
        large = call.routine.cycles * repeats >= WORTH_CUTTING
        choices = [] if call.cuts else self.choices(call.routine)  # a split sum is cut already
        if rows_axis := self.batch.axis_after_time(call.routine.shape, call.views):
            choices = sorted(choices, key=lambda choice: choice[0] != rows_axis)
        for axis, cuts in choices:
            call.axis, call.cuts = axis, cuts
            if self.batch.is_axis(call.routine.shape, axis) and self.suits_slices(call, repeats):
                call.cuts = self.batch.cuts(call.routine.shape, axis, self.batch.slices)
            uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
            in_step = any(own and self.owners.get(view.buffer) == own for view, _, own in uses)
            safe = not call.overlaps or all(own for _, stored, own in uses if stored)
            if safe and (in_step or large) and len(call.cuts) > 2:
                break
            call.axis, call.cuts = None, ()
        uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
        self.owners.update((view.buffer, own) for view, stored, own in uses if stored)

    def choose_for_loop(self, loop: Call) -> None:
        """Give each thread its own rows in every turn, if it then needs nothing from another."""
        threads, owners = self.batch.threads, defaultdict(set)
        written = {x.buffer for x, stored in zip(loop.views, loop.stored, strict=True) if stored}
        for call in loop.body:
            shape = call.routine.shape
            if shape and shape[0] >= threads and not call.routine.reduced[0]:
                call.axis, call.cuts = 0, self.batch.cuts(shape, 0, threads)
            for x, own in zip(call.views, ownerships(call), strict=True):
                if x.buffer in written and not x.pace:  # a view that moves has no turn in common
                    owners[x.buffer].add(own)
        if all(call.cuts for call in loop.body) and all(
            len(x) == 1 and all(x) for x in owners.values()
        ):
            loop.axis, loop.cuts = 0, loop.body[0].cuts
        else:
            for call in loop.body:
                call.axis, call.cuts = None, ()
        uses = zip(loop.views, loop.stored, ownerships(loop), strict=True)
        self.owners.update((view.buffer, own) for view, stored, own in uses if stored)

    def suits_slices(self, call: Call, repeats: int) -> bool:
        """Whether a call is better cut into all the batch's slices than into one a thread."""
        if self.batch.slices == self.batch.threads:
            return False
        own, shared = bytes_along(call.views)  # each slice reads all that is shared
        if shared > max(4 * REREAD, own // self.batch.slices) or (repeats > 4 and own < SLICE):
            return False
        straight = all(x.strides[0] in (0, max(x.strides)) for x in call.views)
        return self.batch.follows_rows(call.views) or (straight and not any(call.routine.reduced))

    def _choices(self, routine: Routine) -> list[tuple[int, Shape]]:
        """The axes that could be cut, with the cuts. The first that divides well is best."""
        kept = [i for i, reduced in enumerate(routine.reduced) if not reduced]
        choices = []
        for axis in kept:
            if (n := routine.shape[axis]) >= self.batch.threads:
                unit = (
                    16 if axis == kept[-1] and n >= 32 * self.batch.threads else 1
                )  # whole vectors
                cuts = self.batch.cuts(routine.shape, axis, self.batch.threads, unit)
                longest = max(b - a for a, b in itertools.pairwise(cuts))
                choices.append((max(1.2, longest * self.batch.threads / n), axis, cuts))
        return [choice[1:] for choice in sorted(choices)]


def ownerships(call: Call) -> list[Ownership]:
    """For each of a call's views, how its buffer is shared out among the parts."""
    if call.axis is None:
        return [ALONE] * len(call.views)
    if call.rows_axis:
        return [None] * len(call.views)
    if call.body:
        return [own for inner in call.body for own in ownerships(inner)]
    return [
        None if x.shift or x.pace else _bounds(x.offset, x.shape, x.strides, call.axis, call.cuts)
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
