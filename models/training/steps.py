"""A model's train, test and predict steps: compiled when that is safe, and undone if they fail."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from minigrad import ops, random
from minigrad.common.ownership import is_ours
from minigrad.common.watched import Watched
from minigrad.compiler.jit import Compiled
from minigrad.compiler.jit.assumptions import Assumptions
from minigrad.engine import Tensor, Variable, mode, tree
from minigrad.engine.undo import Undo
from minigrad.optimizers import NotFiniteError
from minigrad.random import SeedGenerator

from .data import Run


def _parts(root: Any, found: dict[int, Any]) -> dict[int, Any]:
    """Add to `found` the objects, functions and Variables that `root` is made of."""
    for x in tree.leaves(root):
        if id(x) not in found and (
            callable(x) or isinstance(x, (Watched, Variable, SeedGenerator))
        ):
            found[id(x)] = x
            if isinstance(x, Variable):
                _parts([x.constraint, x.regularizer], found)
            elif isinstance(x, (Watched, SeedGenerator)):
                skip = {*getattr(x, "mentions", ()), *getattr(x, "unwatched", ()), "optimizer"} - {
                    "states"
                }
                _parts([value for name, value in vars(x).items() if name not in skip], found)
    return found


class Steps:
    """The compiled steps of one model, kept for as long as it is made of the same parts."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.compiled: dict[Any, Compiled] = {}
        self.predictor: Compiled | None = None  # the latest that takes one bare array
        self.hooks: list[Any] = []
        self.measuring = False
        self.survey()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy of the model makes its own

    def survey(self) -> None:
        """Find the model's state, and which of its steps hold no code of the user's."""
        model, objective = self.model, self.model._objective
        measures = objective and [objective.losses, objective.wanted]
        found: dict[int, Any] = {}
        self.ours = {
            kind: all(map(is_ours, _parts(root, found).values()))
            for kind, root in (("predict", model), ("test", measures), ("train", model.optimizer))
        }
        self.state = [x for x in found.values() if isinstance(x, Variable)]
        self.takes_nan = not self.ours["predict"] or any(
            getattr(x, "takes_nan", False) for x in found.values()
        )
        self.stateful = [x for x in found.values() if getattr(x, "stateful", False)]
        self.assumptions = Assumptions([x for x in found.values() if isinstance(x, Watched)], None)
        before, self.hooks = self.hooks, self._hooks()
        if before != self.hooks:
            self.compiled.clear()

    def _hooks(self) -> list[Any]:
        return [(w.constraint, w.regularizer) for w in self.state]

    def refreshed(self) -> Self:
        if not self.assumptions.hold() or self._hooks() != self.hooks:
            self.survey()
        return self

    def states_kept(self) -> Undo:
        """Give stateful layers their present states back at the end of the block."""
        return Undo([state for layer in self.stateful for state in layer.states])

    @contextmanager
    def fresh_metrics(self) -> Iterator[None]:
        """Measure from zero. If a callback does so during a pass, that pass keeps its totals."""
        metrics = self.model._trackers() if (nested := self.measuring) else []
        with Undo([total for metric in metrics for total in metric.variables]):
            self.model.reset_metrics()
            self.measuring = True
            try:
                yield
            finally:
                self.measuring = nested

    def _step(self, kind: str, form: Any) -> Compiled:
        model, ours = self.model, self.ours[kind]
        when = False if model.run_eagerly else model.jit_compile
        if when == "auto" and not ours:
            when = False
        key = kind, when, ours, repr(form)
        if key not in self.compiled:

            def step(*arrays: Tensor) -> Any:
                supply = iter(arrays)
                return self._whole(
                    kind, tree.map(lambda used: next(supply) if used else None, form)
                )

            self.compiled[key] = Compiled(step, when, trusted=ours)
        if kind == "predict" and form == (True, False, False):
            self.predictor = self.compiled[key]
        return self.compiled[key]

    def _whole(self, kind: str, parts: tuple[Any, Any, Any]) -> Any:
        """Take one step; or, if it fails, leave weights, statistics and streams as they were."""
        x, y, weight = parts
        data = parts if weight is not None else x if y is None else (x, y)
        state = [*self.state, random.stream().state]
        state += getattr(self.model.optimizer, "variables", []) if kind == "train" else []
        undo = Undo(state)
        self.model.watch()
        try:
            with mode.setting(grad=kind == "train"), np.errstate(all="ignore"):
                result = getattr(self.model, f"{kind}_step")(data)
                # A NaN may stay out of the loss, if it is dropped out or no window reaches it.
                if kind == "train" and not self.takes_nan and not ops.all_finite(tree.leaves(x)):
                    raise NotFiniteError("An input is NaN or infinite.")
        except BaseException:
            undo.restore()
            raise
        return tree.map(Tensor, result)

    def run(
        self, kind: str, run: Run, passes: int, place: str, first: int
    ) -> Iterator[tuple[int, Any]]:
        """Yield `(steps, their results stacked)` until `run` is done. An error names its step."""
        done = 0
        try:
            for steps, results in self._step(kind, run.form).over(run.arrays, run.rows, passes):
                done += steps
                yield steps, results
        except NotFiniteError as error:
            kept = " The weights are those of the last good step." * (kind == "train")
            where = f"step {first + done + 1}{place}"
            raise NotFiniteError(f"At {where}: {error} {_cause(run, done)}{kept}") from None
        except (ValueError, IndexError) as error:
            rows = "" if run.origin is None else f", on rows {sorted(run.origin[done].tolist())}"
            error.add_note(f"This arose at step {first + done + 1}{place}{rows:.300}.")
            raise


def _cause(run: Run, step: int) -> str:
    """Name the row that holds a NaN or an infinity, if there is one."""
    named = zip(("x", "y", "sample_weight"), run.form, strict=True)
    names = [name for name, part in named for used in tree.leaves(part) if used]
    for name, array in zip(names, run.arrays, strict=True):
        batch = array[run.rows[step]]
        for place in np.argwhere(~np.isfinite(batch))[:1]:
            row = f"{place[0]} of this batch" if run.origin is None else run.origin[step][place[0]]
            return f"In {name}, row {row} holds {batch[*place]}. Fill in or drop missing values."
    return "Try a lower learning rate, inputs scaled to about 1, or an optimizer with clipnorm=1."


class DeferredInterrupt:
    """Holds Ctrl-C back until `check`, so that it never lands in the middle of an update.

    A second Ctrl-C is obeyed at once.
    """

    def __init__(self) -> None:
        self.pending = False
        self.usual: Any = None

    def __enter__(self) -> Self:
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and callable(signal.getsignal(signal.SIGINT)):
            self.usual = signal.signal(signal.SIGINT, self._receive)
        return self

    def _receive(self, *_: Any) -> None:
        self.check()
        self.pending = True

    def check(self) -> None:
        if self.pending:
            self.pending = False
            self.usual(signal.SIGINT, None)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self.usual is not None:
            signal.signal(signal.SIGINT, self.usual)
        if error is None:
            self.check()
