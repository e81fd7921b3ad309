"""How a program's arguments get in and its results get out.

A small array is copied, to or from its place in the arena. A large one stays where it is: before
the run, its address is written into the table from which the routines take their operands.
"""

from __future__ import annotations

import mmap

import numpy as np

from minigrad.compiler.kernels.routines import Phase, all_parts
from minigrad.compiler.kernels.views import Plan, View
from minigrad.engine import Array

from .arena import aligned

LARGE = 2**18  # bytes that take about as long to copy as it takes to rewrite the table
OVERRUN = 128  # the last vector of a row is read whole: at most this many bytes, 16 lanes of int64


def may_move(plan: Plan[Phase]) -> list[View]:
    """The large arguments and results, but for those that NumPy works on during a run."""
    large = [x for x in (*plan.arguments, *plan.results) if x.buffer.nbytes >= LARGE]
    calls = [part.call for part in all_parts(plan.work)] if large else []
    fixed = {x.buffer for call in calls if callable(call.function) for x in call.views}
    return [x for x in large if x.buffer not in fixed]


class Port:
    """An argument or a result that is copied. `home` is its place in the arena."""

    def __init__(self, home: Array) -> None:
        self.home = home

    def give(self, argument: Array) -> None:
        """Have the next run read this array."""
        self.home[...] = argument

    def take(self) -> Array:
        """After that run, the result, which no later run will change."""
        return self.home.copy()


class Movable(Port):
    """One that is used where it lies. These `slots` of the `table` hold addresses within it."""

    def __init__(self, home: Array, table: Array, slots: list[int]) -> None:
        super().__init__(home)
        self.table, self.slots = table, np.array(slots, np.intp)
        self.home_address = home.ctypes.data
        self.offsets = table[self.slots] - self.home_address
        self.results: list[Array] = []  # the one that is being written

    def move(self, address: int) -> None:
        self.table[self.slots] = self.offsets + address

    def give(self, argument: Array) -> None:
        flags, home = argument.flags, self.home
        is_alike = argument.shape == home.shape and argument.dtype == home.dtype
        if is_alike and flags.c_contiguous and flags.aligned:
            address = argument.ctypes.data
            # Memory is owned in whole pages, so reading on is safe up to the end of the last one.
            if -(address + argument.nbytes) % mmap.PAGESIZE >= OVERRUN:
                return self.move(address)
        self.go_home()
        super().give(argument)

    def expect(self) -> None:
        """Have the next run write the result into a new array."""
        home = self.home
        block = aligned(home.nbytes + OVERRUN, np.empty)
        self.results = [np.ndarray(home.shape, home.dtype, block)]
        self.move(block.ctypes.data)

    def take(self) -> Array:
        return self.results.pop()

    def go_home(self) -> None:
        """Have the next run use the place in the arena."""
        self.move(self.home_address)
