"""Share the kernels among threads, so that the threads seldom have to wait for each other.

Each kernel is cut along one axis, usually the batch. Where a thread reads only what it wrote
itself, it goes straight on. A phase is a run of such kernels, and threads meet only between
phases: a whole recurrent forward and backward pass is one phase, and its weight gradients another.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter, defaultdict
from dataclasses import replace

from .fuse import Kernel
from .loops import Call, Loop
from .views import REDUCTIONS, Buffer, Shape, Statement, View, fresh

WORTH_THREADS = 60_000  # cycles in a whole program
WORTH_CUTTING = 1_000  # in one kernel, over all its time steps
WORTH_A_MEETING = 6_000  # in one phase
CACHE = 128 * 1024  # bytes that a reduction may go over again and again

# Which elements of a buffer each thread touches: those between its two bounds. ALONE means that
# the first thread touches them all, and None that there is no such pattern.
Ownership = Shape | None
ALONE: Shape = ()


def in_stages(kernel: Kernel, threads: int) -> list[Kernel]:
    """Turn a long reduction into partial ones, which fit the cache and can be shared out."""
    root = kernel.body[-1]
    if root.op not in REDUCTIONS or root.target is None or math.prod(kernel.shape) < CACHE // 8:
        return [kernel]
    made = {s.target.buffer for s in kernel.body if s.target}
    inputs = {x for s in kernel.body for x in s.reads() if x.buffer not in made}
    axis = kernel.reduced.index(True)
    length, streamed = kernel.shape[axis], sum(x.footprint for x in inputs)
    outermost = all(
        abs(x.strides[axis]) == max(map(abs, x.strides)) for x in inputs if x.strides[axis]
    )
    most = min(length, streamed // (3 * root.target.footprint))
    if not outermost or streamed < CACHE or most < max(2, threads):
        return [kernel]
    count = threads * 2 ** int(math.log2(max(1, min(most, streamed / CACHE) / threads)))
    if count < 2:
        return [kernel]

    run = -(-length // count)
    whole, rest = divmod(length, run)
    size = root.target.buffer.size
    buffer = fresh(((whole + bool(rest)) * size,), root.target.dtype).buffer
    strides = tuple(size if i == axis else s for i, s in enumerate(root.target.strides))
    stages = []
    for first, runs, n in [(0, whole, run)] + [(whole, 1, rest)] * bool(rest):
        body = [s.changed(lambda x: x.section(axis, first * run, n, runs)) for s in kernel.body]  # noqa: B023
        target = View(buffer, first * size, body[0].shape, (size, *root.target.strides))
        stages.append(Kernel(target.shape, [*body[:-1], replace(body[-1], target=target)]))

    reduced = kernel.reduced
    shape = tuple(
        whole + bool(rest) if i == axis else 1 if reduced[i] else n
        for i, n in enumerate(kernel.shape)
    )
    partial = View(buffer, 0, shape, strides)
    last: list[Statement] = [replace(root, sources=(partial,)), *kernel.after]
    last = [s.changed(lambda x: x._replace(shape=shape)) for s in last]
    return [*stages, Kernel(shape, last[:1], last[1:])]


def phases(calls: list[Call], threads: int) -> list[list[Call]]:
    """Cut the calls among the threads, and put each into the last phase that it can run in."""
    if threads == 1 or sum(call.loop.cycles for call in calls) < WORTH_THREADS:
        return [calls]
    owners: dict[Buffer, Ownership] = {}
    repeats = Counter(call.loop for call in calls)
    for call in calls:
        _cut(call, threads, owners, call.loop.cycles * repeats[call.loop] >= WORTH_CUTTING)

    # Counted from the end. For each buffer, how early its later readers and writers run.
    readers: dict[Buffer, dict[Ownership, int]] = defaultdict(dict)
    writers: dict[Buffer, dict[Ownership, int]] = defaultdict(dict)
    commits: dict[Ownership, int] = {}
    result: dict[int, list[Call]] = defaultdict(list)
    for call in reversed(calls):
        uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
        whole = ALONE if call.axis is None else None
        later = [(commits, whole)] if call.checks or call.function else []
        for view, stored, own in uses:
            later.append((writers[view.buffer], own))
            later += [(readers[view.buffer], own)] * stored
        depth = max(
            (
                d + (own is None or own != theirs)
                for others, own in later
                for theirs, d in others.items()
            ),
            default=0,
        )
        marks = [((writers if stored else readers)[view.buffer], own) for view, stored, own in uses]
        for others, own in marks + [(commits, whole)] * call.commits:
            others[own] = max(depth, others.get(own, 0))
        result[depth].append(call)
    return [result[depth][::-1] for depth in sorted(result, reverse=True)]


def _cut(call: Call, threads: int, owners: dict[Buffer, Ownership], large: bool) -> None:
    """Choose an axis. A small kernel is cut only to stay in step with the one that feeds it."""
    for choice in _choices(call.loop, threads):
        call.axis, call.cuts = choice
        uses = list(zip(call.views, call.stored, ownerships(call), strict=True))
        if call.overlaps and not all(own for _, stored, own in uses if stored):
            continue
        in_step = any(own and owners.get(view.buffer) == own for view, _, own in uses)
        if in_step or large:
            owners.update((view.buffer, own) for view, stored, own in uses if stored)
            return
    call.axis, call.cuts = None, ()


@functools.lru_cache(1024)
def _choices(loop: Loop, threads: int) -> list[tuple[int, Shape]]:
    """The axes that could be cut, with the cuts: the first axis that divides evenly is best."""
    choices = []
    for axis, n in enumerate(loop.shape):
        if not loop.reduced[axis] and n >= threads:
            last = axis == max(i for i, reduced in enumerate(loop.reduced) if not reduced)
            unit = 16 if last and n >= 32 * threads else 1  # whole vectors
            cuts = (*[round(n * p / threads / unit) * unit for p in range(threads)], n)
            longest = max(b - a for a, b in itertools.pairwise(cuts))
            choices.append((max(1.15, longest * threads / n), axis, cuts))
    return [choice[1:] for choice in sorted(choices)]


def ownerships(call: Call) -> list[Ownership]:
    if call.axis is None:
        return [ALONE] * len(call.views)
    return [
        None if x.shift else _bounds(x.offset, x.shape, x.strides, call.axis, call.cuts)
        for x in call.views
    ]


@functools.lru_cache(4096)
def _bounds(offset: int, shape: Shape, strides: Shape, axis: int, cuts: Shape) -> Ownership:
    reaches = [
        (n - 1) * s for i, (n, s) in enumerate(zip(shape, strides, strict=True)) if i != axis
    ]
    low, high = offset + sum(r for r in reaches if r < 0), offset + sum(r for r in reaches if r > 0)
    return (
        tuple(cut * strides[axis] for cut in cuts[:-1])
        if 0 <= low <= high < strides[axis]
        else None
    )
