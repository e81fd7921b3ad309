"""Put the kernels in phases, so that the threads seldom have to wait for each other.

Where each part of a kernel reads only what the same part of an earlier kernel wrote, a thread goes
straight on. A phase is a run of such kernels, and threads wait only between phases: a whole
recurrent forward and backward pass is one phase, and its weight gradients are another.
"""

from __future__ import annotations

from collections import defaultdict

from ..target import Target
from .cutting import ALONE, Ownership, ownerships
from .routines import Call, Phase
from .views import Buffer, Plan

Depths = dict[Ownership, int]  # for each way of sharing a buffer, the deepest call that does so


def schedule(plan: Plan[Call], target: Target) -> Plan[Phase]:
    """Put each call into the last phase that it can run in, but keep a slice's calls together."""
    calls = plan.work
    if not any(call.cuts for call in calls):
        return plan.doing([Phase(calls)])
    from_end = _depths(calls[::-1], {})
    sliced = [call for call in calls if len(call.cuts) > plan.threads + 1]
    if not all(call.partial for call in sliced):
        from_start, last = _depths(calls, {}), max(from_end.values())
        first = max(from_end[call] for call in sliced)
        from_end = _depths(calls[::-1], {c: min(first, last - from_start[c]) for c in sliced})
    result: dict[int, list[Call]] = defaultdict(list)
    for call in calls:
        result[from_end[call]].append(call)
    return plan.doing([Phase(result[depth]) for depth in sorted(result, reverse=True)])


def _depths(calls: list[Call], early: dict[Call, int]) -> dict[Call, int]:
    """For each call, how many times the threads must wait for each other before it.

    Given the calls from the last to the first, `early` has the depths at which some would find
    their inputs in the cache.
    """
    readers: dict[Buffer, Depths] = defaultdict(dict)
    writers: dict[Buffer, Depths] = defaultdict(dict)
    checks: Depths = {}
    commits: Depths = {}
    result = {}
    for call in calls:
        whole = ALONE if call.axis is None else None
        conflicts, marks = [], []
        if call.checks or call.function:  # it may fail the run
            conflicts, marks = [(commits, whole)], [(checks, whole)]
        elif call.commits:  # it writes state, so it must wait until no check can fail
            conflicts, marks = [(checks, whole)], [(commits, whole)]
        for view, stored, own in zip(call.views, call.stored, ownerships(call), strict=True):
            conflicts.append((writers[view.buffer], own))
            if stored:
                conflicts.append((readers[view.buffer], own))
            marks.append(((writers if stored else readers)[view.buffer], own))
        depth = 0
        for depths, own in conflicts:
            for theirs, d in depths.items():
                depth = max(depth, d if own is not None and own == theirs else d + 1)
        if depth < early.get(call, 0) and not _is_better_late(call, depth, readers):
            depth = early[call]
        for depths, own in marks:
            depths[own] = max(depth, depths.get(own, 0))
        result[call] = depth
    return result


def _is_better_late(call: Call, depth: int, readers: dict[Buffer, Depths]) -> bool:
    """Whether keeping its inputs until that phase takes less memory than keeping its results."""
    uses = {(x.buffer, stored) for x, stored in zip(call.views, call.stored, strict=True)}
    inputs = [buffer for buffer, stored in uses if not stored and not buffer.lasting]
    extra = [x for x in inputs if all(d > depth for d in readers[x].values())]
    return sum(x.nbytes for x in extra) < sum(x.nbytes for x, stored in uses if stored)
