"""One compiled trace, tied to the Variables that it reads and writes."""

from __future__ import annotations

import functools
import importlib.util
import warnings
from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import config, tree
from ..tensor import Array, Op, Tensor, wrap
from .assumptions import Assumptions
from .program import Program
from .source import NumPyRunner
from .trace import Trace

if TYPE_CHECKING:
    from .native import NativeRunner

_value, _requires_grad = attrgetter("_value"), attrgetter("requires_grad")
_JIT = Op("jit", np.asarray, (None,))
_NO_GRAPH = (
    "A compiled function keeps no graph behind its results. Take the gradient inside it, as in "
    "jit(grad(f)), or use `result.detach()` if no gradient should flow through it."
)


@functools.cache
def native_runner() -> type[NativeRunner] | None:
    """The native back end, if llvmlite is installed and works on this machine."""
    try:
        if importlib.util.find_spec("llvmlite") is None:
            return None
        from .native import NativeRunner

        NativeRunner.start()
    except Exception as error:
        warnings.warn(
            f"minigrad's native back end cannot start here ({error}), so NumPy does the work.",
            RuntimeWarning,
            stacklevel=2,
        )
        return None
    return NativeRunner


def runner_for(program: Program) -> NativeRunner | NumPyRunner:
    native = native_runner()
    return native(program, config.threads()) if native else NumPyRunner(program)


class Variant:
    def __init__(self, trace: Trace, assumptions: Assumptions) -> None:
        self.runner = runner_for(trace.program)
        self.assumptions = assumptions
        self.state, self.grads_read, self.grads_written = (
            trace.state,
            trace.grads_read,
            trace.grads_written,
        )
        self.trainable = list(map(_requires_grad, self.state))
        self.updated = [self.state[i] for i in trace.program.updates]
        # Of the traced result, only its form is kept, and which of its Tensors had a graph.
        self.result = tree.map(
            lambda x: _Slot(x.requires_grad, x.name) if isinstance(x, Tensor) else x, trace.result
        )

    def applies(self) -> bool:
        return (
            list(map(_requires_grad, self.state)) == self.trainable
            and self.assumptions.hold()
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
        self.commit(updates)
        for tensor, has_grad in reversed(self.grads_written.items()):
            tensor._grad, tensor._owns_grad = results.pop() if has_grad else None, False
        return results

    def run_rows(self, arrays: Sequence[Array], rows: Array) -> tuple[int, list[Array]]:
        """Run on the first few of `rows`. Returns how many were done, and their stacked results."""
        if isinstance(self.runner, NumPyRunner) or self.grads_read or self.grads_written:
            results = self.run([array[rows[0]] for array in arrays])
            return (0, []) if results is None else (1, [x[None] for x in results])
        done, results, updates = self.runner.run_rows(arrays, rows, list(map(_value, self.state)))
        if done:
            self.commit(updates)
        return done, results

    def commit(self, updates: list[Array]) -> None:
        pairs = list(zip(self.updated, updates, strict=True))
        try:
            for tensor, array in pairs:
                tensor._value = array
        except KeyboardInterrupt:  # never leave half of a step's updates
            for tensor, array in pairs:
                tensor._value = array
            raise

    def arrays(self, results: list[Array]) -> Any:
        """What the function returned, with `results` in the places of its Tensors."""
        supply = iter(results)
        return tree.map(lambda x: next(supply) if type(x) is _Slot else x, self.result)

    def tensors(self, results: list[Array]) -> Any:
        """The same, as Tensors."""
        if type(self.result) is _Slot:
            return self.result.filled(results[0])
        supply = iter(results)
        return tree.map(lambda x: x.filled(next(supply)) if type(x) is _Slot else x, self.result)


class _Slot:
    def __init__(self, had_graph: bool, name: str | None) -> None:
        self.had_graph, self.name = had_graph, name

    def filled(self, array: Array) -> Tensor:
        tensor = wrap(array)
        tensor.name = self.name
        if self.had_graph:  # going back into it is then an error, and not a silently cut gradient
            tensor.requires_grad, tensor.op, tensor.params = True, _JIT, {"released": _NO_GRAPH}
        return tensor
