"""The memory that a program runs in. The programs of one function share most of it.

They take turns, so they can work in the same space, and use the same copy of the weights.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from operator import is_
from typing import Any

import numpy as np

from minigrad.compiler.kernels import memory
from minigrad.compiler.kernels.views import Plan, View
from minigrad.engine import Array

_all: weakref.WeakSet[Shared] = weakref.WeakSet()


def _after_fork() -> None:
    """A run that another thread had under way will never end in the child."""
    for shared in _all:
        if shared.lock.locked():
            shared.lock, shared.abandoned = threading.Lock(), True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def aligned(size: int, make: Callable[..., Array] = np.zeros) -> Array:
    """Bytes that begin on a cache line. They take up no real memory until they are used."""
    raw = make(size + memory.LINE, np.uint8)
    return raw[-raw.ctypes.data % memory.LINE :][:size]


class State:
    """A copy of some Variables' values, which stays from one run to the next."""

    def __init__(self, size: int, count: int) -> None:
        self.block = aligned(size + memory.MARGIN)
        self.held: list[Array | None] = [None] * count  # the arrays that it is a copy of


class Shared:
    """What the programs of one function have in common."""

    def __init__(self) -> None:
        self.lock, self.abandoned = threading.Lock(), False
        self.states: weakref.WeakValueDictionary[Any, State] = weakref.WeakValueDictionary()
        self.space = aligned(0)
        _all.add(self)


class Arena:
    """A plan's three regions: its state, its constants, and the space for all the rest."""

    def __init__(self, plan: Plan[Any], shared: Shared) -> None:
        self.shared, self.starts = shared, (0, *plan.regions)
        state_end, constants_end = plan.regions
        layout = tuple([(x.buffer.start, x.dtype, *x[1:]) for x in plan.state])
        self.kept = shared.states.get(layout) or State(state_end, len(plan.state))
        shared.states[layout] = self.kept
        if (size := plan.arena_bytes - constants_end) > len(shared.space):
            shared.space = aligned(max(size, 2 * len(shared.space)))  # older programs keep theirs
        constants = aligned(constants_end - state_end + memory.MARGIN)
        self.blocks = self.kept.block, constants, shared.space
        self.state, self.updated = list(map(self.array, plan.state)), plan.updated

    def array(self, x: View) -> Array:
        region = sum(x.buffer.start >= start for start in self.starts) - 1
        size = x.dtype.itemsize
        first = x.buffer.start - self.starts[region] + x.offset * size
        strides = [stride * size for stride in x.strides]
        return np.ndarray(x.shape, x.dtype, self.blocks[region], first, strides)

    def addresses(self, offsets: list[int]) -> list[int]:
        """Where these bytes of the plan's arena really are."""
        shifts = np.array([x.ctypes.data for x in self.blocks], np.int64) - self.starts
        found: list[int] = (
            shifts[np.searchsorted(self.starts, offsets, "right") - 1] + offsets
        ).tolist()
        return found

    def load(self, state: list[Array]) -> None:
        """Before a run, copy in those values that are not here already."""
        held = self.kept.held
        if not all(map(is_, state, held)):
            for i, array in enumerate(state):
                if array is not held[i]:
                    held[i] = None
                    self.state[i][...] = held[i] = array
        for i in self.updated:  # unknown until `updates` has read them, should Ctrl-C come first
            held[i] = None

    def updates(self) -> list[Array]:
        """After a run, the new values."""
        updates, held = [], self.kept.held
        for i in self.updated:
            updates.append(array := self.state[i].copy())
            held[i] = array
        return updates
