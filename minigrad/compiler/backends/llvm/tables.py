"""The tables that tell the driver which kernel to call on which addresses; see driver.py."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.compiler.kernels.loops import Call, Loop


class Part(NamedTuple):
    """One part of a call."""

    call: Call
    loop: Loop
    offsets: list[int]  # of its operands, in bytes from the start of the arena


def lists(phase: list[Call], threads: int) -> list[list[Part]]:
    """What each thread does in a phase: every call on its first slice, then on its second ..."""
    rounds: list[dict[int, list[Part]]] = [{} for _ in range(threads)]
    for call in phase:
        for thread, turn, part in _parts(call, threads):
            rounds[thread].setdefault(turn, []).append(part)
    return [[part for turn in sorted(own) for part in own[turn]] for own in rounds]


def _parts(call: Call, threads: int) -> Iterator[tuple[int, int, Part]]:
    firsts = [x.buffer.start + x.offset * x.dtype.itemsize for x in call.views]
    loop, axis = call.loop, call.axis
    if axis is None:
        yield 0, 0, Part(call, loop, firsts)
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
        shape = (*loop.shape[:axis], end - start, *loop.shape[axis + 1 :])
        yield thread, turn, Part(call, Loop(shape, *loop[1:]), offsets)


class Tables:
    """Runs of 64-bit words for native code to read. They last as long as this object."""

    def __init__(self) -> None:
        self.kept: list[Any] = []

    def add(self, words: Any) -> int:
        """Store the words, and return their address."""
        self.kept.append(np.array(words, np.int64))
        return int(self.kept[-1].ctypes.data)

    def phase(self, lists: Sequence[Sequence[tuple[int, int]]], shared: bool) -> int:
        """A phase, from each thread's `(kernel, operands)` pairs."""
        base = self.add([word for calls in lists for word in (*itertools.chain(*calls), 0)])
        places = itertools.accumulate((16 * len(calls) + 8 for calls in lists[:-1]), initial=base)
        return self.add([shared and len(lists) > 1, *places])
