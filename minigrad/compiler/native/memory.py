"""Give each buffer a place in one arena, reusing the places of those that are no longer needed."""

from __future__ import annotations

from collections import defaultdict

from .loops import Call
from .schedule import Ownership, ownerships
from .views import Buffer, dense_strides

LINE = 64  # bytes in a cache line, and in the widest vector
MARGIN = 1024  # the last vector of a row is read whole, so reads may run past the last buffer


def allocate(phases: list[list[Call]], lasting: list[Buffer]) -> int:
    """Set each buffer's `start`, the lasting ones first and in order. Returns the arena's size."""
    top = 0

    def extend(buffer: Buffer) -> None:
        nonlocal top
        lines = -(-buffer.nbytes // LINE)
        buffer.start, top = top, top + (lines | 1) * LINE  # odd, to spread over the cache's sets

    last_use = {x.buffer: call for phase in phases for call in phase for x in call.views}
    for buffer in [*lasting, *[b for b in last_use if b.lasting]]:
        if buffer.start < 0:
            extend(buffer)

    free: dict[int, list[int]] = defaultdict(list)  # by size
    for phase in phases:
        # Within a phase the threads are not in step, so a place can pass only from one buffer to
        # another that is shared out in the same way.
        patterns: dict[Buffer, tuple[int, int, Ownership]] = {}
        for call in phase:
            for view, own in zip(call.views, ownerships(call), strict=True):
                pattern = view.buffer.nbytes, view.dtype.itemsize, own
                if patterns.setdefault(view.buffer, pattern) != pattern:
                    patterns[view.buffer] = (*pattern[:2], None)
        freed: dict[tuple[int, int, Ownership], list[int]] = defaultdict(list)
        for call in phase:
            buffers = dict.fromkeys(x.buffer for x in call.views)
            dying = [b for b in buffers if last_use[b] is call and not b.lasting]
            for buffer in buffers:
                if buffer.start >= 0:
                    continue
                pattern = patterns[buffer]
                heirs = [b for b in dying if b.start >= 0 and patterns[b] == pattern]
                if pattern[2] is not None and (old := _overwritable(call, buffer, heirs)):
                    dying.remove(old)
                    buffer.start = old.start
                elif places := (pattern[2] is not None and freed[pattern]) or free[buffer.nbytes]:
                    buffer.start = places.pop()
                else:
                    extend(buffer)
            for buffer in dying:
                freed[patterns[buffer]].append(buffer.start)
        for (size, _, _), places in freed.items():
            free[size] += places
    return top + MARGIN


def _overwritable(call: Call, new: Buffer, dying: list[Buffer]) -> Buffer | None:
    """A buffer whose every element is read just before the same element of `new` is written."""
    if call.function or call.overlaps:
        return None
    (target, *others) = [x for x in call.views if x.buffer is new]
    sizes = tuple(n for n, stride in zip(target.shape, target.strides, strict=True) if stride)
    if others or tuple(filter(None, target.strides)) != dense_strides(sizes):
        return None
    inside = {
        step.detail for step in call.loop.code[: call.loop.split] if step.op in ("load", "store")
    }
    for old in dying:
        uses = [i for i, x in enumerate(call.views) if x.buffer is old]
        if len(uses) == 1 and call.views[uses[0]][1:] == target[1:] and not call.stored[uses[0]]:
            is_shift = any(operand.shift == uses[0] for operand in call.loop.operands)
            if not is_shift and (uses[0] in inside) == (call.views.index(target) in inside):
                return old
    return None
