"""A model's train, test and predict steps: compiled when that is safe, and undone if they fail."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from minigrad import ops, random
from minigrad.common import parts
from minigrad.common.ownership import is_ours
from minigrad.common.watched import Watched
from minigrad.compiler.jit import Compiled
from minigrad.compiler.jit.assumptions import Assumptions
from minigrad.engine import Tensor, Variable, mode, tree
from minigrad.engine.undo import Undo
from minigrad.layers import calling
from minigrad.optimizers import NotFiniteError
from minigrad.optimizers.culprit import Witness
from minigrad.random import SeedGenerator

from .data import Run, pack

OBJECTS = (Watched, SeedGenerator)  # what has parts of its own
PARTS: Any = (*OBJECTS, Variable, Callable)


def _made_of(roots: Any) -> list[Any]:
    """The objects in a nest, and all the objects, functions and Variables inside them."""
    found = tree.leaves(parts.only(PARTS, [roots]))
    owners = [x for root in found if isinstance(root, OBJECTS) for x in parts.walk(root, OBJECTS)]
    found += tree.leaves([parts.held(owner, PARTS) for owner in owners])
    if hooks := _hooks(found):
        found += _made_of(list(hooks.values()))
    return list({id(x): x for x in found}.values())


def _hooks(things: list[Any]) -> dict[int, Any]:
    """The constraint and the regularizer of each Variable among `things` that has either."""
    found = (x for x in things if isinstance(x, Variable))
    return {id(w): (w.constraint, w.regularizer) for w in found if w.constraint or w.regularizer}


def _flat(logs: Any) -> Any:
    """A step's logs, with the items of any metric that gave a dict among the others."""
    if not isinstance(logs, dict):
        return logs
    groups = [x if isinstance(x, dict) else {name: x} for name, x in logs.items()]
    return {name: x for group in groups for name, x in group.items()}


class StepRunner:
    """Runs the steps of one model. Call `refreshed` first, and after any code of the user's.

    A step's `kind` is "train", "test" or "predict".
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.compiled: dict[Any, Compiled] = {}
        self.predictor: Compiled | None = None  # the latest that takes one bare array
        self.assumptions: Assumptions | None = None
        self.hooks: dict[int, Any] = {}
        self.updates = 0  # how many training steps have succeeded
        self.measuring = False
        self.locks: dict[int, Any] = {}  # by process, since a forked one may inherit a held lock

    def refreshed(self) -> Self:
        """Look through the model again, if anything in it has changed."""
        if not (self.assumptions and self.assumptions.hold() and _hooks(self.state) == self.hooks):
            self._survey()
        return self

    def _survey(self) -> None:
        """Find the model's state, and which of its steps hold no code of the user's."""
        model = self.model
        inside = parts.attributes(model)
        objective, optimizer = inside.pop("_objective", None), inside.pop("optimizer", None)
        found = [model]
        self.ours = {}
        # Each kind of step uses all the parts that the kind before it uses.
        for kind, roots in (("predict", inside), ("test", objective), ("train", optimizer)):
            found += _made_of(roots)
            # A user may have put a method of their own into one of our classes.
            methods = [getattr(type(x), n, x) for x in found for n in ("call", f"{kind}_step")]
            self.ours[kind] = all(map(is_ours, found + methods))
        self.stateful = [x for x in found if getattr(x, "stateful", False)]
        self.state = [x for x in found if isinstance(x, Variable)] + self._recurrent_states()
        self.trackers = model._trackers() if self.ours["predict"] else None
        self.takes_nan = not self.ours["predict"] or any(
            getattr(x, "takes_nan", False) for x in found
        )
        before, self.hooks = self.hooks, _hooks(self.state)
        if before != self.hooks:
            self.forget()
        self.assumptions = Assumptions([x for x in found if isinstance(x, Watched)])

    def forget(self) -> None:
        """Drop the compiled steps."""
        self.compiled, self.predictor = {}, None

    def status(self) -> dict[str, str]:
        """For each kind of step that has run: "compiled", or why it runs eagerly."""
        return {kind: step.status for (kind, *_), step in self.compiled.items()}

    def _recurrent_states(self) -> list[Variable]:
        return tree.leaves(parts.only(Variable, [getattr(x, "states", ()) for x in self.stateful]))

    def states_kept(self) -> Undo:
        """Give stateful layers their present states back at the end of the block."""
        return Undo(self._recurrent_states())

    @contextmanager
    def fresh_metrics(self) -> Iterator[None]:
        """Measure from zero. If a callback does so during a pass, that pass keeps its totals.

        A model has one set of totals, so threads take turns.
        """
        with self.locks.setdefault(os.getpid(), threading.RLock()):
            self.refreshed()
            metrics = self.model._trackers() if (nested := self.measuring) else []
            with Undo([total for metric in metrics for total in metric.variables]):
                if self.trackers is None:  # the user's code may choose what to reset
                    self.model.reset_metrics()
                for metric in self.trackers or ():  # a search would take longer than a small epoch
                    metric.reset_state()
                self.measuring = True
                try:
                    yield
                finally:
                    self.measuring = nested

    def _step(self, kind: str, form: Any) -> Compiled:
        model, ours = self.model, self.ours[kind]
        when = False if model.run_eagerly else model.jit_compile
        key = kind, when, ours, repr(form)
        if key not in self.compiled:

            def step(*arrays: Tensor) -> Any:
                supply = iter(arrays)
                return self._all_or_nothing(
                    kind, tree.map(lambda used: next(supply) if used else None, form)
                )

            self.compiled[key] = Compiled(step, when, trusted=ours)
        if kind == "predict" and form == (True, False, False):
            self.predictor = self.compiled[key]
        return self.compiled[key]

    def _all_or_nothing(self, kind: str, batch: tuple[Any, Any, Any]) -> Any:
        """Take one step; or, if it fails, leave weights, statistics and streams as they were."""
        x, data = batch[0], pack(*batch)
        state = [*self.state, random.stream().state]
        state += getattr(self.model.optimizer, "variables", []) if kind == "train" else []
        undo = Undo(state)
        self.model.watch()
        try:
            with (
                mode.setting(grad=kind == "train"),
                calling.setting(in_step=True),
                np.errstate(all="ignore"),
            ):
                result = getattr(self.model, f"{kind}_step")(data)
                # A NaN may stay out of the loss, if it is dropped out or no window reaches it.
                if kind == "train" and not self.takes_nan and not ops.all_finite(tree.leaves(x)):
                    raise NotFiniteError("An input is NaN or infinite.")
        except BaseException:
            undo.restore()
            raise
        return tree.map(Tensor, result if kind == "predict" else _flat(result))

    def run(
        self, kind: str, run: Run, expected: tuple[int, int], place: str, first: int
    ) -> Iterator[tuple[int, Any]]:
        """Yield `(steps, their results stacked)` until `run` is done. An error names its step.

        `expected` is the `passes` and `unknown` of `Compiled.over`, and `first` is how many steps
        came before.
        """
        done = 0
        try:
            for steps, results in self._step(kind, run.form).over(run.arrays, run.rows, *expected):
                done += steps
                if kind == "train":
                    self.updates += steps
                yield steps, results
        except NotFiniteError as error:
            raise self._explained(error, kind, run, done, f"{first + done + 1}{place}") from None
        except (ValueError, IndexError) as error:
            rows = "" if run.origin is None else f", on rows {sorted(run.origin[done].tolist())}"
            error.add_note(f"This arose at step {first + done + 1}{place}{rows:.300}.")
            raise

    def _explained(
        self, error: NotFiniteError, kind: str, run: Run, step: int, number: str
    ) -> NotFiniteError:
        """The error of a failed step, with its number, its cause and what to try."""
        advice = _bad_row(run, step)
        if not advice and error.culprit and not error.culprit.is_traced:
            try:  # the step has been undone, so it can be taken again, and watched this time
                with Witness().listen():
                    self._step(kind, run.form)(*(array[run.rows[step]] for array in run.arrays))
            except NotFiniteError as again:
                error = again
        if self.updates or int(getattr(self.model.optimizer, "iterations", 0)):
            advice = advice or (
                "If the loss had been growing, try a lower learning rate, inputs scaled to about "
                "1, or an optimizer with clipnorm=1."
            )
            advice += " The weights are those of the last good step." if kind == "train" else ""
        else:
            advice = advice or (
                "No update has been made yet, so check the model's ops, its starting weights and "
                "the scale of the data."
            )
        error.args = (f"At step {number}: {error} {advice}",)
        return error


def _bad_row(run: Run, step: int) -> str | None:
    """Name the row that holds a NaN or an infinity, if there is one."""
    named = zip(("x", "y", "sample_weight"), run.form, strict=True)
    names = [name for name, part in named for used in tree.leaves(part) if used]
    for name, array in zip(names, run.arrays, strict=True):
        batch = array[run.rows[step]]
        for place in np.argwhere(~np.isfinite(batch))[:1]:
            row = f"{place[0]} of this batch" if run.origin is None else run.origin[step][place[0]]
            return (
                f"In {name}, row {row} holds {batch[*place]}. Fill in or drop missing and masked "
                "values, which are read as NaN."
            )
    return None
