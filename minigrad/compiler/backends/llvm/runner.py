"""Put a program through the passes, lay out its tables, and run it."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from operator import is_
from typing import Any

import numpy as np

from minigrad.compiler.kernels import cutting, memory, schedule
from minigrad.compiler.kernels.fuse import fuse
from minigrad.compiler.kernels.loops import Call, Loop
from minigrad.compiler.kernels.lower import Lowering
from minigrad.compiler.kernels.padding import pad
from minigrad.compiler.kernels.views import View
from minigrad.compiler.program import Program
from minigrad.engine import Array

from . import codegen, driver, helpers, machine, tables
from .arithmetic import LIBRARY

CYCLES_A_RUN = 150_000_000  # about a twentieth of a second, between chances for Ctrl-C
BYTES_A_RUN = 16 * 2**20  # of rows and results that one run may copy
WORTH_A_MEETING = 6_000  # cycles in a phase, for the threads to share it
CYCLES_A_TRIAL = 4_000_000
WORTH_WAKING = 300_000  # cycles in a run, for a helper to be there in time

_driver = functools.cache(driver.Driver)
_runners: weakref.WeakSet[NativeRunner] = weakref.WeakSet()


def _after_fork() -> None:
    """A run that another thread had under way will never end in the child."""
    for runner in _runners:
        if runner.lock.locked():
            runner.lock, runner.abandoned = threading.Lock(), True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@functools.cache
def _missing() -> frozenset[str]:
    """Ops whose C function cannot be found. LLVM would end the process over one."""
    return frozenset(
        op for op, c in LIBRARY.items() if not all(map(machine.has_symbol, (c, c + "f")))
    )


def plan(program: Program, threads: int) -> tuple[Lowering, list[list[Call]]]:
    lowered = Lowering(program, _missing())
    kernels = fuse(lowered.statements)
    pad(kernels, lowered.state, dense=[*lowered.arguments, *lowered.results])
    calls = cutting.cut(kernels, threads, lowered.arguments)
    return lowered, schedule.phases(calls, threads)


def module(loops: Sequence[Loop], target: machine.Machine) -> str:
    """The IR of the loops, as the functions k0, k1, and so on."""
    declarations: set[str] = set()
    functions = [
        codegen.function(f"k{i}", loop, target, declarations) for i, loop in enumerate(loops)
    ]
    return "\n".join([*functions, *sorted(declarations)])


def _aligned(size: int) -> Array:
    raw = np.zeros(size + memory.LINE, np.uint8)
    return raw[-raw.ctypes.data % memory.LINE :][:size]


class NativeRunner:
    """A program as machine code. Its state stays in the arena from one run to the next."""

    @staticmethod
    def start() -> None:
        _driver(machine.host())

    def __init__(self, program: Program, threads: int) -> None:
        self.driver = _driver(machine.host())
        lowered, phases = plan(program, threads)
        self.threads = threads if any(call.cuts for phase in phases for call in phase) else 1
        self.cycles = sum(call.loop.cycles for phase in phases for call in phase)
        changing = [lowered.state[i] for i in program.updates]
        lasting = [*changing, *lowered.state, *lowered.arguments, *lowered.results]
        self.arena = _aligned(memory.allocate(phases, [x.buffer for x in lasting], threads))
        for buffer in {x.buffer for phase in phases for call in phase for x in call.views}:
            if buffer.constant is not None:
                self.arena[buffer.start :][: buffer.nbytes] = buffer.constant.reshape(-1).view(
                    np.uint8
                )
        self.arguments, self.state, self.results = (
            [self.array(x) for x in views]
            for views in (lowered.arguments, lowered.state, lowered.results)
        )
        self.changing = list(program.updates)
        self.held: list[Array | None] = [None] * len(self.state)  # what the arena has a copy of
        self.lock, self.abandoned = threading.Lock(), False
        self.pace = helpers.Pace(trial_steps=1 + int(CYCLES_A_TRIAL / (self.cycles + 1)))
        self.errors: list[BaseException] = []
        self.tables = tables.Tables()
        self.board = _aligned(8 * (driver.SEATS + driver.SEAT * threads)).view(np.int64)
        self.phases = self.compile(phases)
        self.one_step = self.tables.add([self.threads, self.board.ctypes.data, *self.phases, 0])
        self.many_steps = self.row_tables()
        _runners.add(self)

    def array(self, x: View) -> Array:
        size = x.dtype.itemsize
        strides = [stride * size for stride in x.strides]
        return np.ndarray(x.shape, x.dtype, self.arena, x.buffer.start + x.offset * size, strides)

    def compile(self, phases: list[list[Call]]) -> list[int]:
        """Make machine code of each distinct loop, and return the address of each phase."""
        work = [tables.lists(phase, self.threads) for phase in phases]
        parts = [part for lists in work for own in lists for part in own]
        loops = list(dict.fromkeys(part.loop for part in parts if not part.call.function))
        self.library = machine.Library(module(loops, machine.host()), machine.host())
        kernels = {loop: self.library[f"k{i}"] for i, loop in enumerate(loops)}
        offsets = np.fromiter((offset for part in parts for offset in part.offsets), np.int64)
        first = self.tables.add(offsets + self.arena.ctypes.data)
        places = itertools.accumulate((8 * len(part.offsets) for part in parts), initial=first)

        def entry(part: tables.Part) -> tuple[int, int]:
            return self.callback(part.call) if part.call.function else kernels[part.loop], next(
                places
            )

        return [
            self.tables.phase(
                [list(map(entry, own)) for own in lists],
                shared=sum(call.loop.cycles for call in phase if call.cuts) > WORTH_A_MEETING,
            )
            for lists, phase in zip(work, phases, strict=True)
        ]

    def callback(self, call: Call) -> int:
        *sources, target = map(self.array, call.views)
        runs = _on_host(call.function, sources, target, self.errors)
        next(runs)
        kernel = driver.CALLBACK(runs.__next__)
        self.tables.kept.append(kernel)
        return ctypes.cast(kernel, ctypes.c_void_p).value or 0

    def row_tables(self) -> int:
        """A plan that feeds each step its rows and collects its results, for `run_rows`."""
        self.feeds = np.zeros((len(self.arguments), self.threads, 9), np.int64)
        for feed, x in zip(self.feeds, self.arguments, strict=True):
            batch = len(x) if x.ndim else 0
            for p in range(self.threads):
                share = [round(batch * k / self.threads) for k in (p, p + 1)]
                feed[p, 4:] = batch, x.ctypes.data, x.nbytes // max(batch, 1), *share
        self.collects = np.array([[0, x.ctypes.data, x.nbytes] for x in self.results], np.int64)
        feeds = [
            [(self.driver.feed, f.ctypes.data) for f in own] for own in self.feeds.swapaxes(0, 1)
        ]
        collects = [(self.driver.collect, c.ctypes.data) for c in self.collects]
        before = self.tables.phase(feeds, shared=sum(x.nbytes for x in self.arguments) > 16 * 1024)
        after = self.tables.phase([collects] + [[]] * (self.threads - 1), shared=False)
        return self.tables.add(
            [self.threads, self.board.ctypes.data, before, *self.phases, after, 0]
        )

    # Running

    def run(
        self, arguments: list[Array], state: list[Array]
    ) -> tuple[list[Array], list[Array]] | None:
        """The results and the updates, or None if the program does not hold for these values."""
        with self.lock:
            for place, array in zip(self.arguments, arguments, strict=True):
                place[...] = array
            if not self.lead(self.one_step, 1, state):
                return None
            return [x.copy() for x in self.results], self.updates()

    def run_rows(
        self, arrays: Sequence[Array], rows: Array, state: list[Array]
    ) -> tuple[int, list[Array], list[Array]]:
        """Run a step on each of the first few `rows`: the number done, the results, the updates."""
        loose = any(not x[:1].flags.c_contiguous or not x.dtype.isnative for x in arrays)
        copied = sum(x.nbytes for x in (*self.results, *self.arguments * loose))
        steps = max(
            1, min(len(rows), int(CYCLES_A_RUN / (self.cycles + 1)), BYTES_A_RUN // (copied + 1))
        )
        rows = np.ascontiguousarray(rows[:steps], np.int64)
        if loose:  # native code copies whole rows only, so NumPy first gathers this run's
            pairs = zip(arrays, self.arguments, strict=True)
            arrays = [np.ascontiguousarray(x[rows.ravel()], place.dtype) for x, place in pairs]
            rows = np.arange(rows.size, dtype=np.int64)
        results = [np.empty((steps, *x.shape), x.dtype) for x in self.results]
        with self.lock:
            for feed, x in zip(self.feeds, arrays, strict=True):
                feed[:, :4] = x.ctypes.data, len(x), x.strides[0], rows.ctypes.data
            for collect, x in zip(self.collects, results, strict=True):
                collect[0] = x.ctypes.data
            done = self.lead(self.many_steps, steps, state)
            return done, [x[:done] for x in results], self.updates() if done else []

    def lead(self, plan: int, steps: int, state: list[Array]) -> int:
        if self.abandoned:
            return 0
        if not all(map(is_, state, self.held)):
            for place, array, held in zip(self.state, state, self.held, strict=True):
                if array is not held:
                    place[...] = array
            self.held = list(state)
        for i in self.changing:  # unknown until `updates` has read them, should Ctrl-C come first
            self.held[i] = None
        if self.threads == 1 or steps * self.cycles < WORTH_WAKING:
            done: int = self.driver.lead(plan, steps)
        else:
            (helped, steps), start = self.pace.choose(steps), time.perf_counter()
            try:
                if helped:
                    self.board[driver.ACTIVE] = 1
                    helpers.wake(self.help, self.threads)
                done = self.driver.lead(plan, steps)
            finally:
                self.board[driver.ACTIVE] = 0
            self.pace.note(helped, done or 1, time.perf_counter() - start)
        if self.errors:
            raise self.errors.pop()
        return done

    def help(self, thread: int) -> None:
        self.driver.help(self.board.ctypes.data, thread)

    def updates(self) -> list[Array]:
        updates = [self.state[i].copy() for i in self.changing]
        for i, array in zip(self.changing, updates, strict=True):
            self.held[i] = array
        return updates


def _on_host(
    function: Callable[..., Any] | None,
    sources: list[Array],
    target: Array,
    errors: list[BaseException],
) -> Iterator[bool]:
    """Run an op in NumPy at each `next`, and yield whether it failed. The eager run says why.

    No exception can pass through native code. A function would meet a waiting Ctrl-C on entry,
    before its `try`; a generator wakes up inside it.
    """
    assert function is not None
    failed = False
    while True:
        try:
            while True:
                yield failed
                with np.errstate(all="ignore"):
                    result = np.asarray(function(*sources))
                failed = result.shape != target.shape or result.dtype != target.dtype
                if not failed:
                    target[...] = result
                del result
        except GeneratorExit:
            return
        except BaseException as error:
            failed = True
            if not isinstance(error, Exception):
                errors.append(error)
