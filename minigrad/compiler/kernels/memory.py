"""Give each buffer a place in one arena, reusing the places of those that are no longer needed."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from ..target import Target
from .cutting import Ownership, ownerships
from .routines import Call, Phase
from .views import Buffer, Plan, dense_strides

LINE = 64  # bytes in a cache line, and in the widest vector
MARGIN = 1024  # the last vector of a row is read whole, so reads may run past the last buffer

Place = tuple[int, int]  # a start and a size
Owners = dict[Buffer, Ownership]


def allocate(plan: Plan[Phase], target: Target) -> Plan[Phase]:
    """Set each buffer's `start`, with the lasting ones first, and the size of the arena."""
    phases, threads = [phase.calls for phase in plan.work], plan.threads
    updated = [plan.state[i] for i in plan.updated]
    last_use = {x.buffer: call for phase in phases for call in phase for x in call.views}
    top, ends = 0, []

    for region in (
        dict.fromkeys(x.buffer for x in (*updated, *plan.state)),
        [buffer for buffer in last_use if buffer.constant is not None],
        [x.buffer for x in (*plan.arguments, *plan.results)],
    ):
        for buffer in region:
            buffer.start, top = top, top + _spaced(buffer.nbytes)
        ends.append(top)

    space = _Space(top)
    for phase in phases:
        owners = _owners(phase)
        freed = _place_slices(phase, owners, last_use, space, threads)
        space.give(freed + _place_wholes(phase, owners, last_use, space))
    return replace(plan, arena_bytes=space.top + MARGIN, regions=(ends[0], ends[1]))


def _place_slices(
    phase: list[Call], owners: Owners, last_use: dict[Buffer, Call], space: _Space, threads: int
) -> list[Place]:
    """Place the buffers of which a thread needs one slice at a time, and return what they took.

    Each thread has its own scratch space for these, in which a place is free after its last use.
    """
    calls, scratch = set(phase), _Space(0)
    sizes = {
        b: _spaced(b.dtype.itemsize * max(y - x for x, y in itertools.pairwise((*own, b.size))))
        for b, own in owners.items()
        if own and len(own) > threads and b.start < 0 and last_use[b] in calls
    }
    if not sizes:
        return []
    for call in phase:
        buffers = dict.fromkeys(x.buffer for x in call.views if x.buffer in sizes)
        dying = [b for b in buffers if last_use[b] is call]
        for buffer in [b for b in buffers if b.start < 0]:
            if not _overwrites(call, buffer, dying, lambda b: (sizes[b], b.dtype.itemsize)):
                buffer.start = scratch.take(sizes[buffer])
        scratch.give([(b.start, sizes[b]) for b in dying])
    start = space.take(scratch.top * threads)
    for buffer in sizes:
        buffer.start, buffer.scratch = start + buffer.start, scratch.top
    return [(start, scratch.top * threads)]


def _place_wholes(
    phase: list[Call], owners: Owners, last_use: dict[Buffer, Call], space: _Space
) -> list[Place]:
    """Place the other new buffers, and return the places that are free when the phase ends.

    Within a phase the threads are not in step, so a place can pass only from one buffer to another
    that is shared out in the same way.
    """
    kinds = {b: (_spaced(b.nbytes), b.dtype.itemsize, own) for b, own in owners.items()}
    freed: dict[tuple[int, int, Ownership], list[int]] = defaultdict(list)
    for call in phase:
        buffers = dict.fromkeys(x.buffer for x in call.views if not x.buffer.scratch)
        dying = [b for b in buffers if last_use[b] is call and not b.lasting]
        for buffer in [b for b in buffers if b.start < 0]:
            kind = kinds[buffer]
            if owners[buffer] is None:
                buffer.start = space.take(kind[0])
            elif not _overwrites(call, buffer, dying, kinds.get):
                buffer.start = freed[kind].pop() if freed[kind] else space.take(kind[0])
        for buffer in dying:
            freed[kinds[buffer]].append(buffer.start)
    return [(start, kind[0]) for kind, starts in freed.items() for start in starts]


class _Space:
    """The bytes below `top`, and the gaps among them that are free."""

    def __init__(self, top: int) -> None:
        self.top = top
        self.gaps: list[tuple[int, int]] = []  # the size and start of each, smallest first

    def take(self, size: int) -> int:
        """A place in the smallest gap that is large enough, or else at the top."""
        if (i := bisect.bisect_left(self.gaps, (size, 0))) == len(self.gaps):
            self.top += size
            return self.top - size
        room, start = self.gaps.pop(i)
        if room > size:
            bisect.insort(self.gaps, (room - size, start + size))
        return start

    def give(self, places: list[Place]) -> None:
        """Free these places. Gaps that touch become one."""
        starts: dict[int, int] = {}  # by end
        for start, size in sorted(places + [gap[::-1] for gap in self.gaps]):
            starts[start + size] = starts.pop(start, start)
        self.gaps = sorted((end - start, start) for end, start in starts.items())


def _spaced(size: int) -> int:
    """An odd number of lines, so that buffers of one size spread over the cache's sets."""
    return (-(-size // LINE) | 1) * LINE


def _owners(phase: list[Call]) -> Owners:
    """How each buffer is shared out, if that is the same throughout the phase."""
    owners: Owners = {}
    for call in phase:
        for view, own in zip(call.views, ownerships(call), strict=True):
            if owners.setdefault(view.buffer, own) != own:
                owners[view.buffer] = None
    return owners


def _overwrites(
    call: Call, new: Buffer, dying: list[Buffer], kind: Callable[[Buffer], object]
) -> bool:
    """If that is safe, give `new` the place of a buffer of its kind, which leaves `dying`."""
    alike = [b for b in dying if b.start >= 0 and kind(b) == kind(new)]
    if old := alike and _overwritable(call, new, alike):
        dying.remove(old)
        new.start = old.start
    return bool(old)


def _overwritable(call: Call, new: Buffer, dying: list[Buffer]) -> Buffer | None:
    """A buffer whose every element is read just before the same element of `new` is written."""
    if call.function or call.overlaps or call.body:
        return None
    (target, *others) = [x for x in call.views if x.buffer is new]
    sizes = tuple(n for n, stride in zip(target.shape, target.strides, strict=True) if stride)
    if others or tuple(filter(None, target.strides)) != dense_strides(sizes):
        return None
    if not sizes or sizes[-1] % 16:  # a load would overlap the row before's store, and wait for it
        return None
    inside = {
        step.detail
        for step in call.routine.code[: call.routine.split]
        if step.op in ("load", "store")
    }
    for old in dying:
        uses = [i for i, x in enumerate(call.views) if x.buffer is old]
        if len(uses) == 1 and call.views[uses[0]][1:] == target[1:] and not call.stored[uses[0]]:
            is_shift = any(operand.shift == uses[0] for operand in call.routine.operands)
            if not is_shift and (uses[0] in inside) == (call.views.index(target) in inside):
                return old
    return None
