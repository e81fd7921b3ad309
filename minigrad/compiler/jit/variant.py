"""One compiled trace, tied to the Variables that it reads and writes."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from minigrad.engine import Array

from .. import pipeline
from ..backends import Backend, native_runner
from ..backends.numpy_source import NumPyRunner
from ..trace import Trace
from .assumptions import Assumptions

_value, _requires_grad = attrgetter("_value"), attrgetter("requires_grad")


class Variant:
    """One of the programs that a compiled function keeps. It runs while its assumptions hold."""

    def __init__(
        self, trace: Trace, assumptions: Assumptions, sibling: Variant | None, threads: int | None
    ) -> None:
        backend = native_runner() or NumPyRunner
        self.runner: Backend = pipeline.compile(
            trace.program, backend, sibling.runner if sibling else None, threads
        )
        self.assumptions = assumptions
        self.state, self.form, self.fixed = trace.state, trace.form, trace.fixed
        self.grads_read, self.grads_written = trace.grads_read, trace.grads_written
        self.trainable = list(map(_requires_grad, self.state))
        self.updated = [self.state[i] for i in trace.program.updates]

    def applies(self) -> bool:
        """Whether all that the trace relied on, apart from its guards, is still so."""
        return (
            list(map(_requires_grad, self.state)) == self.trainable
            and self.assumptions.hold()
            and (not self.fixed or all(x._value is value for x, value in self.fixed.items()))
            and (
                not self.grads_read
                or all((x._grad is not None) == had for x, had in self.grads_read.items())
            )
        )

    def run(self, arguments: list[Array]) -> list[Array] | None:
        """Run once and assign the updates. None means that a guard failed and nothing changed."""
        state = list(map(_value, self.state))
        if self.grads_read:  # copied, since a `.grad` may be edited in place
            state += [np.array(x._grad) for x, had in self.grads_read.items() if had]
        if (outcome := self.runner.run(arguments, state)) is None:
            return None
        results, updates = outcome
        if updates:
            self.commit(updates)
        if self.grads_written:
            for tensor, has_grad in reversed(self.grads_written.items()):
                tensor._grad, tensor._owns_grad = results.pop() if has_grad else None, False
        return results

    def run_rows(self, arrays: Sequence[Array], rows: Array) -> tuple[int, list[Array]]:
        """Run on the first few of `rows`. Returns how many were done, and their stacked results."""
        if self.grads_read or self.grads_written:
            results = self.run([array[rows[0]] for array in arrays])
            return (0, []) if results is None else (1, [x[None] for x in results])
        done, results, updates = self.runner.run_rows(arrays, rows, list(map(_value, self.state)))
        if done:
            self.commit(updates)
        return done, results

    def commit(self, updates: list[Array]) -> None:
        """Give the Variables their new values."""
        try:
            for i, tensor in enumerate(self.updated):
                tensor._value = updates[i]
        except KeyboardInterrupt:  # never leave half of a step's updates
            for i, tensor in enumerate(self.updated):
                tensor._value = updates[i]
            raise
