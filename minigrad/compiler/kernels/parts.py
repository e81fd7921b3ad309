"""Give each thread its list of work: which routine to call, on which addresses."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ..target import Target
from .routines import Call, Part, Phase, Routine
from .views import Plan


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
    moves = [  # in bytes: for each thread, and for each step along the axis
        (x.buffer.nbytes // threads, 0)
        if x.buffer is call.partial
        else (x.buffer.scratch, 0 if x.buffer.scratch else x.strides[axis] * x.dtype.itemsize)
        for x in call.views
    ]
    for p, (start, end) in enumerate(itertools.pairwise(call.cuts)):
        thread, turn = divmod(p, (len(call.cuts) - 1) // threads)
        offsets = [
            first + a * thread + b * start for first, (a, b) in zip(firsts, moves, strict=True)
        ]
        shape = (*routine.shape[:axis], end - start, *routine.shape[axis + 1 :])
        yield thread, turn, Part(call, Routine(shape, *routine[1:]), offsets)
