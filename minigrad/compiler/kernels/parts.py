"""Give each thread its list of work: which routine to call, on which addresses."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ..target import Target
from .routines import Call, Part, Phase, Routine
from .views import Plan

Range = tuple[int, int, int]  # an axis, and a start and an end along it


def distribute(plan: Plan[Phase], target: Target) -> Plan[Phase]:
    """In each phase, a thread runs every call on its first slice, then on its second, and so on."""
    phases = []
    for phase in plan.work:
        turns: list[dict[int, list[Part]]] = [{} for _ in range(plan.threads)]
        for call in phase.calls:
            for thread, turn, part in _parts(call, plan.threads):
                turns[thread].setdefault(turn, []).append(part)
        lists = [[part for turn in sorted(own) for part in own[turn]] for own in turns]
        phases.append(Phase(phase.calls, lists))
    return replace(plan, work=phases)


def _parts(call: Call, threads: int) -> Iterator[tuple[int, int, Part]]:
    """Each part of a call, with the thread that runs it and the turn in which it does."""
    if call.body:  # a loop, whose calls all have one part for each thread, or just one
        for shares in zip(*[_parts(inner, threads) for inner in call.body], strict=True):
            yield shares[0][0], 0, Part(call, call.routine, [], [part for *_, part in shares])
        return
    firsts = [x.buffer.start + x.offset * x.dtype.itemsize for x in call.views]
    routine, axis = call.routine, call.axis
    if axis is None:
        yield 0, 0, Part(call, routine, firsts)
        return
    for thread, turn, ranges in _shares(call, axis, threads):
        offsets = list(firsts)
        for i, x in enumerate(call.views):
            if x.buffer is call.partial:
                offsets[i] += thread * (x.buffer.nbytes // threads)
            elif x.buffer.scratch:
                offsets[i] += thread * x.buffer.scratch
            else:
                offsets[i] += x.dtype.itemsize * sum(x.strides[k] * a for k, a, _ in ranges)
        shape = list(routine.shape)
        for k, start, end in ranges:
            shape[k] = end - start
        yield thread, turn, Part(call, Routine(tuple(shape), *routine[1:]), offsets)


def _shares(call: Call, axis: int, threads: int) -> Iterator[tuple[int, int, list[Range]]]:
    """The thread, the turn and the ranges of each part."""
    for p, (start, end) in enumerate(itertools.pairwise(call.cuts)):
        if call.rows_axis is None:
            yield *divmod(p, (len(call.cuts) - 1) // threads), [(axis, start, end)]
            continue
        rows = call.routine.shape[call.rows_axis]
        for thread in range(threads):
            first, last = (round(rows * k / threads) for k in (thread, thread + 1))
            yield thread, 0, [(axis, start, end), (call.rows_axis, first, last)]
