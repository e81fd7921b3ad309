"""Compile a finished Plan, lay out its memory and its tables, and run it."""

from __future__ import annotations

import ctypes
import functools
import itertools
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minigrad.compiler.kernels.routines import Call, Part, Phase
from minigrad.compiler.kernels.views import Buffer, Plan, RowCall, RowRoutine, View
from minigrad.compiler.target import Target
from minigrad.engine import Array

from . import codegen, driver, helpers, machine
from .arena import Arena, Shared, aligned
from .patterns import Pattern, kernels
from .ports import Movable, Port, may_move

CYCLES_A_RUN = 150_000_000  # about a twentieth of a second, between chances for Ctrl-C
BYTES_A_RUN = 16 * 2**20  # of rows and results that one run may copy
WORTH_SHARING = 6_000  # cycles in a phase, for the threads to share it
CYCLES_A_TRIAL = 4_000_000
WORTH_WAKING = 300_000  # cycles in a run, for a helper to be there in time

_driver = functools.cache(driver.Driver)


@dataclass(eq=False)
class _Code:
    """The machine code of one pattern. All programs may call it, while one of them is alive."""

    address: int
    library: machine.Library


@functools.cache
def _compiled(
    processor: machine.Machine,
) -> weakref.WeakValueDictionary[Pattern | RowRoutine, _Code]:
    return weakref.WeakValueDictionary()


def _code_for(patterns: list[Pattern | RowRoutine]) -> dict[Pattern | RowRoutine, _Code]:
    known = _compiled(machine.host())
    found = {pattern: code for pattern in patterns if (code := known.get(pattern))}
    if new := [pattern for pattern in patterns if pattern not in found]:
        library = machine.Library(codegen.module(new), machine.host())
        for i, pattern in enumerate(new):
            found[pattern] = known[pattern] = _Code(library[f"k{i}"], library)
    return found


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
        return codegen.module(dict.fromkeys(pattern for _, pattern, _ in kernels(form)))

    def __init__(self, form: Plan[Phase], sibling: Any = None) -> None:
        self.driver, self.threads = _driver(machine.host()), form.threads
        calls = [call for phase in form.work for call in phase.calls]
        self.cycles = sum(call.cycles for call in calls)
        self.shared: Shared = sibling.shared if isinstance(sibling, NativeRunner) else Shared()
        self.arena = Arena(form, self.shared)
        for buffer in {x.buffer for call in calls for x in call.views}:
            if buffer.constant is not None:
                self.arena.array(View(buffer, 0, (buffer.size,), (1,)))[:] = buffer.constant.ravel()
        self.arguments = list(map(self.arena.array, form.arguments))
        self.results = list(map(self.arena.array, form.results))
        self.timings = helpers.Timings(trial_steps=1 + int(CYCLES_A_TRIAL / (self.cycles + 1)))
        # Each run ends by copying out the state, which must be a small part of its work.
        copying = sum(form.state[i].buffer.nbytes for i in form.updated) / 2
        self.steps_a_run = int(max(CYCLES_A_RUN, 30 * copying) / (self.cycles + 1))
        self.errors: list[BaseException] = []
        self.tables = driver.Tables()
        counters = driver.RECORDS + driver.RECORD_SIZE * self.threads
        self.counters = aligned(8 * counters).view(np.int64)
        self.phases = self.compile(form)
        self.inlets, self.outlets = (
            [self.movable.get(x.buffer) or Port(self.arena.array(x)) for x in views]
            for views in (form.arguments, form.results)
        )
        self.large_outlets = [x for x in self.outlets if isinstance(x, Movable)]
        self.one_step = self.tables.add([self.threads, self.counters.ctypes.data, *self.phases, 0])
        self.many_steps = self.row_tables()

    def compile(self, plan: Plan[Phase]) -> list[int]:
        """Find or make machine code for each routine, and return the address of each phase."""
        parts = kernels(plan)
        self.code = _code_for(list(dict.fromkeys(pattern for _, pattern, _ in parts)))
        addresses = iter(self.arena.addresses([x for part, *_ in parts for x in part.offsets]))
        words: list[int] = []
        places = {}
        movable = may_move(plan)
        slots: dict[Buffer, list[int]] = {x.buffer: [] for x in movable}
        for part, pattern, numbers in parts:
            places[id(part)] = self.code[pattern].address, 8 * len(words)
            for slot, x in enumerate(part.call.views, len(words)) if slots else ():
                slots.get(x.buffer, []).append(slot)
            words += [*itertools.islice(addresses, len(part.offsets)), *numbers]
        first = self.tables.add(words)
        table = self.tables.kept[-1]
        self.movable = {
            x.buffer: Movable(self.arena.array(x), table, slots[x.buffer]) for x in movable
        }

        def entry(part: Part) -> tuple[int, int]:
            if part.body and part.call.loop:
                turn = self.tables.phase([list(map(entry, part.body))], shared=False)
                return self.driver.repeat, self.tables.add([part.call.loop.length, turn])
            if callable(part.call.function):
                return self.callback(part.call), 0
            function, place = places[id(part)]
            return function, first + place

        return [
            self.tables.phase(
                [list(map(entry, own)) for own in lists],
                shared=sum(call.cycles for call in calls if call.cuts) > WORTH_SHARING,
            )
            for calls, lists in plan.work
        ]

    def callback(self, call: Call) -> int:
        """The address of a function that runs this call in NumPy."""
        *sources, target = map(self.arena.array, call.views)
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
        with self.shared.lock:
            for i, inlet in enumerate(self.inlets):
                inlet.give(arguments[i])
            for outlet in self.large_outlets:
                outlet.expect()
            done = self.lead(self.one_step, 1, state)
            results = [outlet.take() for outlet in self.outlets]
            return (results, self.arena.updates()) if done else None

    def run_rows(
        self, arrays: Sequence[Array], rows: Array, state: list[Array]
    ) -> tuple[int, list[Array], list[Array]]:
        scattered = any(not x[:1].flags.c_contiguous or not x.dtype.isnative for x in arrays)
        copied = sum(x.nbytes for x in self.results)
        if scattered:
            copied += sum(x.nbytes for x in self.arguments)
        steps = max(1, min(len(rows), self.steps_a_run, BYTES_A_RUN // (copied + 1)))
        rows = np.ascontiguousarray(rows[:steps], np.int64)
        if scattered:  # native code copies whole rows only, so NumPy first gathers this run's
            pairs = zip(arrays, self.arguments, strict=True)
            arrays = [np.ascontiguousarray(x[rows.ravel()], place.dtype) for x, place in pairs]
            rows = np.arange(rows.size, dtype=np.int64)
        results = [np.empty((steps, *x.shape), x.dtype) for x in self.results]
        with self.shared.lock:
            for port in self.movable.values():
                port.go_home()
            for feed, x in zip(self.feeds, arrays, strict=True):
                feed[:, :4] = x.ctypes.data, len(x), x.strides[0], rows.ctypes.data
            for collect, x in zip(self.collects, results, strict=True):
                collect[0] = x.ctypes.data
            done = self.lead(self.many_steps, steps, state)
            return done, [x[:done] for x in results], self.arena.updates() if done else []

    def lead(self, job: int, steps: int, state: list[Array]) -> int:
        """Run a job up to `steps` times, with this thread as the leader. Returns how many held."""
        if self.shared.abandoned:
            return 0
        self.arena.load(state)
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


def _on_host(
    function: Callable[..., Any] | RowCall | None,
    sources: list[Array],
    target: Array,
    errors: list[BaseException],
) -> Iterator[bool]:
    """Run an op in NumPy at each `next`, and yield whether it failed. The eager run says why.

    No exception can pass through native code, so all must be caught here. Python raises a waiting
    Ctrl-C as soon as it runs again. In a function that would be before the `try`, but a generator
    goes on from its `yield`, which is inside the `try`.
    """
    assert callable(function)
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
