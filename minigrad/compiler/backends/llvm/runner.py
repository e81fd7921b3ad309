"""Compile a finished Plan, lay out its memory and its tables, and run it."""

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
from typing import Any, ClassVar

import numpy as np

from minigrad.compiler.kernels import memory
from minigrad.compiler.kernels.routines import Call, Part, Phase
from minigrad.compiler.kernels.views import Plan, View
from minigrad.compiler.target import Target
from minigrad.engine import Array

from . import codegen, driver, helpers, machine

CYCLES_A_RUN = 150_000_000  # about a twentieth of a second, between chances for Ctrl-C
BYTES_A_RUN = 16 * 2**20  # of rows and results that one run may copy
WORTH_SHARING = 6_000  # cycles in a phase, for the threads to share it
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


def _aligned(size: int) -> Array:
    raw = np.zeros(size + memory.LINE, np.uint8)
    return raw[-raw.ctypes.data % memory.LINE :][:size]


class NativeRunner:
    """The back end that runs a program as machine code. See `Backend` for its public methods.

    The state stays in the arena from one run to the next, and is copied in only if it has changed.
    """

    last_pass: ClassVar[str] = "tile"

    @staticmethod
    def start() -> None:
        """Compile the driver, which raises an error if LLVM cannot work here."""
        _driver(machine.host())

    @staticmethod
    def target(threads: int) -> Target:
        return machine.host().target(threads)

    @staticmethod
    def source(form: Plan[Phase], name: str) -> str:
        return codegen.module(form.tilings.values())

    def __init__(self, form: Plan[Phase]) -> None:
        self.driver, self.threads = _driver(machine.host()), form.threads
        calls = [call for phase in form.work for call in phase.calls]
        self.cycles = sum(call.routine.cycles for call in calls)
        self.arena = _aligned(form.arena_bytes)
        for buffer in {x.buffer for call in calls for x in call.views}:
            if buffer.constant is not None:
                data = buffer.constant.reshape(-1).view(np.uint8)
                self.arena[buffer.start :][: buffer.nbytes] = data
        self.arguments, self.state, self.results = (
            [self.array(x) for x in views] for views in (form.arguments, form.state, form.results)
        )
        self.updated = form.updated
        self.held: list[Array | None] = [None] * len(self.state)  # what the arena has a copy of
        self.lock, self.abandoned = threading.Lock(), False
        self.timings = helpers.Timings(trial_steps=1 + int(CYCLES_A_TRIAL / (self.cycles + 1)))
        self.errors: list[BaseException] = []
        self.tables = driver.Tables()
        counters = driver.RECORDS + driver.RECORD_SIZE * self.threads
        self.counters = _aligned(8 * counters).view(np.int64)
        self.phases = self.compile(form)
        self.one_step = self.tables.add([self.threads, self.counters.ctypes.data, *self.phases, 0])
        self.many_steps = self.row_tables()
        _runners.add(self)

    def array(self, x: View) -> Array:
        size = x.dtype.itemsize
        strides = [stride * size for stride in x.strides]
        return np.ndarray(x.shape, x.dtype, self.arena, x.buffer.start + x.offset * size, strides)

    def compile(self, plan: Plan[Phase]) -> list[int]:
        """Make machine code of each routine, and return the address of each phase's table."""
        self.library = machine.Library(self.source(plan, "program"), machine.host())
        functions = {routine: self.library[f"k{i}"] for i, routine in enumerate(plan.tilings)}
        parts = [part for phase in plan.work for own in phase.lists for part in own]
        offsets = np.fromiter((offset for part in parts for offset in part.offsets), np.int64)
        first = self.tables.add(offsets + self.arena.ctypes.data)
        places = itertools.accumulate((8 * len(part.offsets) for part in parts), initial=first)

        def entry(part: Part) -> tuple[int, int]:
            function = self.callback(part.call) if part.call.function else functions[part.routine]
            return function, next(places)

        return [
            self.tables.phase(
                [list(map(entry, own)) for own in lists],
                shared=sum(call.routine.cycles for call in calls if call.cuts) > WORTH_SHARING,
            )
            for calls, lists in plan.work
        ]

    def callback(self, call: Call) -> int:
        """The address of a function that runs this call in NumPy."""
        *sources, target = map(self.array, call.views)
        runs = _on_host(call.function, sources, target, self.errors)
        next(runs)
        function = driver.CALLBACK(runs.__next__)
        self.tables.kept.append(function)
        return ctypes.cast(function, ctypes.c_void_p).value or 0

    def row_tables(self) -> int:
        """A job that feeds each step its rows and collects its results, for `run_rows`."""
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
            [self.threads, self.counters.ctypes.data, before, *self.phases, after, 0]
        )

    # Running

    def run(
        self, arguments: list[Array], state: list[Array]
    ) -> tuple[list[Array], list[Array]] | None:
        with self.lock:
            for place, array in zip(self.arguments, arguments, strict=True):
                place[...] = array
            if not self.lead(self.one_step, 1, state):
                return None
            return [x.copy() for x in self.results], self.updates()

    def run_rows(
        self, arrays: Sequence[Array], rows: Array, state: list[Array]
    ) -> tuple[int, list[Array], list[Array]]:
        scattered = any(not x[:1].flags.c_contiguous or not x.dtype.isnative for x in arrays)
        copied = sum(x.nbytes for x in self.results)
        if scattered:
            copied += sum(x.nbytes for x in self.arguments)
        steps = max(
            1, min(len(rows), int(CYCLES_A_RUN / (self.cycles + 1)), BYTES_A_RUN // (copied + 1))
        )
        rows = np.ascontiguousarray(rows[:steps], np.int64)
        if scattered:  # native code copies whole rows only, so NumPy first gathers this run's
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

    def lead(self, job: int, steps: int, state: list[Array]) -> int:
        """Run a job up to `steps` times, with this thread as the leader. Returns how many held."""
        if self.abandoned:
            return 0
        if not all(map(is_, state, self.held)):
            for place, array, held in zip(self.state, state, self.held, strict=True):
                if array is not held:
                    place[...] = array
            self.held = list(state)
        for i in self.updated:  # unknown until `updates` has read them, should Ctrl-C come first
            self.held[i] = None
        if self.threads == 1 or steps * self.cycles < WORTH_WAKING:
            done: int = self.driver.lead(job, steps)
        else:
            (helped, steps), start = self.timings.choose(steps), time.perf_counter()
            try:
                if helped:
                    self.counters[driver.ACTIVE] = 1
                    helpers.wake(self.help, self.threads)
                done = self.driver.lead(job, steps)
            finally:
                self.counters[driver.ACTIVE] = 0
            self.timings.note(helped, done or 1, time.perf_counter() - start)
        if self.errors:
            raise self.errors.pop()
        return done

    def help(self, thread: int) -> None:
        self.driver.help(self.counters.ctypes.data, thread)

    def updates(self) -> list[Array]:
        updates = [self.state[i].copy() for i in self.updated]
        for i, array in zip(self.updated, updates, strict=True):
            self.held[i] = array
        return updates


def _on_host(
    function: Callable[..., Any] | None,
    sources: list[Array],
    target: Array,
    errors: list[BaseException],
) -> Iterator[bool]:
    """Run an op in NumPy at each `next`, and yield whether it failed. The eager run says why.

    No exception can pass through native code, so all must be caught here. Python raises a waiting
    Ctrl-C as soon as it runs again. In a function that would be before the `try`, but a generator
    goes on from its `yield`, which is inside the `try`.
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
