"""A function that is traced and compiled once for each kind of arguments, when that pays."""

from __future__ import annotations

import functools
import gc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad import random
from minigrad.engine import Array, Tensor, mode, tree
from minigrad.engine.undo import Undo

from .. import pipeline
from ..backends import native_runner
from ..backends.numpy_source import NumPyRunner
from ..results import JIT, as_arrays, as_tensors, mount, riders, without_graph
from ..trace import Trace, TraceError, trace
from . import costs
from .arguments import Call, settings
from .assumptions import Assumptions
from .observer import Observer, described
from .rolling import Roller
from .sketch import NeedsValues, NotWorthIt
from .variant import Variant

MOST_SIGNATURES = 2048  # that are counted
MOST_COMPILED = 512  # programs that one function keeps; the oldest makes way
MOST_VARIANTS = 4  # for one signature: other branches, other attributes
PATIENCE = 8  # after this many compilations, the next ones have to earn their keep


@dataclass
class _Signature:
    """What is known about the calls with one kind of arguments."""

    variants: list[Variant] = field(default_factory=list)
    eager_calls: int = 0
    has_failed: bool = False
    needs_values: bool = False  # whether stand-ins have led a trace astray; see sketch.py
    fewest_calls: float = 0  # that make another trace worth while
    cost: costs.Cost | None = None


@contextmanager
def _no_collection() -> Iterator[None]:
    """A long graph has no cycles, but so many objects that looking for some doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Compiled:
    """`function`, compiled: at once (`when=True`), never (False), or once that pays ("auto").

    A function that is `trusted` holds only minigrad's own code, and so is traced once, not twice.
    Its programs use so many `threads`; by default `config.threads()`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        when: bool | str = True,
        trusted: bool = False,
        threads: int | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.when, self.trusted, self.threads = function, when, trusted, threads
        self.signatures: dict[Any, _Signature] = {}
        self.compiled: list[tuple[_Signature, Variant, object]] = []
        self.compilations = 0
        self.forecast = costs.Forecast()
        self.obstacle: str | None = None  # what last kept it from being compiled
        self.locks: dict[int, threading.RLock] = {}  # by process: a forked child needs a new one

    def __get__(self, owner: object, kind: type | None = None) -> Any:
        return self if owner is None else functools.partial(self, owner)  # as a method

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy compiles for itself."""
        return Compiled, (self.function, self.when, self.trusted, self.threads)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.when or mode.tape.listening or (call := Call(args, kwargs)).eager:
            return self._eagerly(*args, **kwargs)
        for variant in self._variants(call, planned=1):
            if (results := variant.run(call.arrays)) is not None:
                return as_tensors(variant.form, iter(results))
        result = self._eagerly(*args, **kwargs)
        return result if call.has_leaves else without_graph(result)

    def replay(self, x: Array) -> Any:
        """The result for one array, as arrays, if its program is ready and holds; or else None."""
        signature = self.signatures.get(((x.shape, x.dtype), None, *settings()))
        for variant in signature.variants if signature and not mode.tape.listening else ():
            if variant.applies() and (results := variant.run([x])) is not None:
                return as_arrays(variant.form, iter(results))
        return None

    def over(
        self, arrays: Sequence[Array], rows: Array, passes: int = 1, unknown: int = 0
    ) -> Iterator[tuple[int, Any]]:
        """Call the function on `[a[r] for a in arrays]` for each `r` in `rows`, (steps, batch).

        Yields `(steps, results)` after each run of steps, with each result stacked over them.
        `passes` says how many calls like this one to expect, and `unknown` how many more steps
        there will be, whose shapes may be others.
        """
        start = 0
        while start < len(rows):
            batch = tuple(array[rows[start]] for array in arrays)
            done = 0
            if self.when and not mode.tape.listening:
                for variant in self._variants(Call(batch, {}), len(rows) * passes - start, unknown):
                    done, results = variant.run_rows(arrays, rows[start:])
                    if done:
                        yield done, as_arrays(variant.form, iter(results))
                        break
            if not done:
                with _no_collection():
                    results = tree.map(lambda x: np.asarray(x)[None], self._eagerly(*batch))
                yield 1, results
            start += done or 1

    @property
    def status(self) -> str:
        """Whether it has a program: "compiled", or "eager" and the reason."""
        if self.compiled and not self.obstacle:
            return "compiled"
        reason = "Too few calls to repay compiling." if self.when else "Compiling is turned off."
        return f"eager: {self.obstacle or reason}"

    def source(self, *args: Any, stage: str | None = None, **kwargs: Any) -> str:
        """The program for these arguments, as NumPy source. Nothing is updated.

        `stage` asks for it at another point on its way to machine code, such as "trace" or "llvm".
        """
        name = getattr(self.function, "__name__", "program")
        return pipeline.printed(self.traced(*args, **kwargs).program, name, stage)

    def traced(self, *args: Any, **kwargs: Any) -> Trace:
        """A trace whose guards hold for these arguments. Nothing is updated."""
        call = Call(args, kwargs)
        with _no_collection(), suppress(Exception, NeedsValues):  # real values will say more
            traced = self._trace(call, np.inf)[0]
            state = [x._value for x in traced.state]
            state += [np.asarray(x._grad) for x, had in traced.grads_read.items() if had]
            if NumPyRunner(traced.program).run(call.arrays, state):
                return traced
        with _no_collection():
            return self._trace(call)[0]

    def _eagerly(self, *args: Any, **kwargs: Any) -> Any:
        def as_traced(x: Any) -> Any:
            if isinstance(x, Tensor) and x.op is JIT:
                x = mount(x.detach(), tree.map(as_traced, riders(x)))
            return Tensor(x) if isinstance(x, (np.ndarray, np.generic)) else x

        args, kwargs = tree.map(as_traced, (args, kwargs))
        try:
            return self.function(*args, **kwargs)
        except Exception:  # such as a bad label, which is no reason to give up compiling
            for signature in list(self.signatures.values()):
                signature.has_failed = False
            raise

    def _variants(self, call: Call, planned: int, unknown: int = 0) -> Iterator[Variant]:
        """The variants to try in turn: those that apply and then, if it is worth it, a new one."""
        signature = self.signatures.get(call.key)
        self.forecast.calls += 1
        tried = 0
        for variant in signature.variants if signature else ():
            if variant.applies():
                tried += 1
                yield variant
        # In our own code a guard fails on bad data only, which is no reason to trace again.
        if not (tried and self.trusted) and tried < MOST_VARIANTS:
            for _ in range(2):  # first with stand-ins, and if that program fails, with real values
                with self.locks.setdefault(os.getpid(), threading.RLock()):
                    new = self._compile(call, planned, unknown)
                if not new:
                    return
                yield new
                signature = self.signatures[call.key]
                if signature.needs_values:
                    return
                signature.needs_values, signature.variants = True, signature.variants[1:]

    def _compile(self, call: Call, planned: int, unknown: int) -> Variant | None:
        self.forecast.kinds += call.key not in self.signatures
        signature = self.signatures.setdefault(call.key, _Signature())
        if len(self.signatures) > MOST_SIGNATURES:
            del self.signatures[next(k for k, s in self.signatures.items() if not s.variants)]
        signature.eager_calls += 1
        calls = planned + self.forecast.calls_like(signature.eager_calls, unknown)
        at_once = self.when is True and self.compilations < PATIENCE
        if signature.fewest_calls == np.inf or not (at_once or self._pays(call, signature, calls)):
            return None
        with _no_collection():
            return self._build(call, signature, np.inf if at_once else calls)

    def _pays(self, call: Call, signature: _Signature, calls: float) -> bool:
        if signature.cost:
            return calls >= signature.cost.break_even(len(self.compiled))
        guess = self.forecast.guess(sum(x.size for x in call.arrays), len(self.compiled))
        return calls >= max(guess, signature.fewest_calls)

    def _build(self, call: Call, signature: _Signature, calls: float) -> Variant | None:
        seeds = Undo([random.stream().state])  # a layer that is made in a trace takes a seed
        sketching = not signature.needs_values
        try:
            budget = np.inf if self.forecast.latest else calls  # only a first trace is a gamble
            traced, assumptions = self._trace(call, budget if sketching else None)
        except NotWorthIt:
            seeds.restore()
            signature.fewest_calls = costs.WORTH_A_TRACE
            return None
        except (Exception, NeedsValues) as error:
            if sketching and not isinstance(error, TraceError):  # stand-ins may fail a check
                seeds.restore()
                signature.needs_values = True
                return self._build(call, signature, calls)
            if self.when is True and not (self.trusted and isinstance(error, TraceError)):
                raise
            seeds.restore()
            # If the function itself is at fault, the eager run will raise this again.
            if signature.has_failed or not signature.variants:
                self.obstacle = described(error)
            if signature.has_failed:  # one failure may come from a first call that fills a cache
                signature.fewest_calls = np.inf
            signature.has_failed = True
            return None
        if not assumptions.hold():  # this call sets something up, as in `if self.is_first:`
            seeds.restore()
            signature.eager_calls, self.compilations = 0, self.compilations + 1
            return None
        signature.cost = self.forecast.latest = costs.cost_of(traced.program)
        writes = traced.program.updates or traced.grads_written
        if call.has_leaves and traced.has_graph and not writes:  # as in grad(jit(f))
            signature.fewest_calls, self.compilations = np.inf, self.compilations + 1
            return None
        if not self._pays(call, signature, calls):
            return None

        sibling = self.compiled[-1][1] if self.compiled else None
        variant = Variant(traced, assumptions, sibling, self.threads)
        self.compilations, self.obstacle = self.compilations + 1, None
        signature.eager_calls, signature.has_failed = 0, False
        signature.variants = [variant, *signature.variants[: MOST_VARIANTS - 1]]
        self.compiled = [entry for entry in self.compiled if entry[1] in entry[0].variants]
        self.compiled.append((signature, variant, call.objects))
        if len(self.compiled) > MOST_COMPILED:
            owner, oldest, _ = self.compiled.pop(0)
            owner.variants = [v for v in owner.variants if v is not oldest]
        return variant

    def _trace(self, call: Call, calls: float | None = None) -> tuple[Trace, Assumptions]:
        """Trace with real values; or with stand-ins, given the number of `calls` to expect."""

        def once(*check: Any) -> Trace:
            arrays = [np.array(array) for array in call.arrays]
            tape = None if calls is None else Roller(calls, *check)
            on_tensors = functools.partial(call.on, self.function)
            with np.errstate(all="ignore"):  # a stand-in's 0 / 0 is nothing to warn of
                return trace(on_tensors, arrays, call.names(self.function), tape)

        if self.trusted:
            traced = once()
            return traced, Assumptions(traced.watched)
        earlier = None
        with ExitStack() as at_the_end:
            for _ in range(3):  # the first trace may differ, since it builds what is lazy
                observer = Observer([self.function, *call.objects], strict=self.when is not True)
                with observer.observing():
                    later = once(observer.repeatable)
                    objection = observer.objection(set(later.state))
                    if objection and (observer.strict or earlier):
                        raise TraceError(objection)
                if objection:
                    at_the_end.callback(observer.restore)
                if earlier and later.fingerprint == earlier.fingerprint:
                    return later, Assumptions(later.watched, observer.settled())
                earlier = later
        raise TraceError(
            "This function does something different each time it is traced, which a compiled "
            "program would freeze. Draw noise from minigrad.random and not np.random, keep "
            "counters and carried state in Variables, make layers outside the function, or pass "
            "what changes as an argument."
        )


def native_if_it_pays(function: Callable[..., Any], threads: int | None = None) -> Compiled | None:
    """One of our own functions, compiled once that pays; or None without a native back end."""
    return Compiled(function, "auto", True, threads) if native_runner() else None


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function of Tensors, with any gradients and weight updates that it makes.

    The Python runs only to be traced, for each new shape of arguments, so `print` does not recur.
    Later calls follow the arguments, every Variable, and all Python values that the function
    reads: if one of those changes, it is traced again. What a program could not repeat, such as a
    counter that the function advances or a draw from `np.random`, is an error that names it.

    >>> w = mg.Variable(0.0)
    >>> @mg.jit
    ... def step(x):
    ...     w.assign_sub(0.25 * mg.grad(lambda w: (w - x) ** 2)(w))
    >>> for _ in range(3):
    ...     step(np.array(8.0))
    >>> w.item()
    7.0
    """
    return Compiled(function)
