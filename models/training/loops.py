"""The loops behind `fit`, `evaluate` and `predict`: over epochs, and over the batches of one."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.callbacks import CallbackList, Logs, TerminateOnNaN
from minigrad.common.progress import Progress
from minigrad.engine import Array, tree
from minigrad.optimizers import NotFiniteError
from minigrad.random import SeedGenerator

from .data import Arrays, Batches, positive
from .steps import DeferredInterrupt, Steps


@dataclass
class Loop:
    """Takes steps of one `kind` ("train", "test" or "predict") through the data, pass by pass."""

    kind: str
    steps: Steps
    data: Arrays | Batches
    limit: int | None  # steps in a pass, if not all of the data
    callbacks: CallbackList
    interrupt: DeferredInterrupt = field(default_factory=DeferredInterrupt)

    def __post_init__(self) -> None:
        self.total = self.data.steps if self.limit is None else positive("steps", self.limit)
        self.stepwise = self.callbacks.watch_batches(self.kind)

    def results(self, progress: Progress, passes: int = 1, place: str = "") -> Iterator[Any]:
        """One pass. Yields the results of as many steps at a time as nobody needs to see apart."""
        model, kind, done = self.steps.model, self.kind, 0
        stride = model.steps_per_execution if self.stepwise else None
        for run in self.data.epoch(self.limit, stride):
            if self.stepwise:
                self.callbacks.call(f"on_{kind}_batch_begin", done, {})
            if self.stepwise or run.origin is None:  # a callback or a generator has had its turn
                self.steps.refreshed()
            alike = passes * ((self.total or 1) // len(run.rows) if self.stepwise else 1)
            for count, results in self.steps.run(kind, run, alike, place, done):
                done += count
                logs = {} if kind == "predict" else {k: v[-1].tolist() for k, v in results.items()}
                progress.update(count, logs)
                self.interrupt.check()
                yield results
            if self.stepwise:
                logs = logs or {"outputs": tree.map(lambda x: x[-1], results)}
                self.callbacks.call(f"on_{kind}_batch_end", done - 1, logs)
                if kind == "train" and model.stop_training:
                    return

    def logs(self, progress: Progress, passes: int = 1, place: str = "") -> Logs:
        """The loss and the metrics of one pass; nothing, if there were no batches."""
        with self.steps.fresh_metrics():
            for _ in self.results(progress, passes, place):
                pass
        return dict(progress.logs)

    def evaluate(self, progress: Progress, passes: int = 1, place: str = "") -> Logs:
        self.callbacks.call("on_test_begin", {})
        logs = self.logs(progress, passes, place)
        self.callbacks.call("on_test_end", logs)
        return logs

    def predict(self, progress: Progress) -> Any:
        self.callbacks.call("on_predict_begin", {})
        runs = list(self.results(progress))
        self.callbacks.call("on_predict_end", {})
        require(runs)
        columns = zip(*map(tree.leaves, runs), strict=True)
        return tree.pack(runs[0], map(_joined, columns))


def _joined(runs: tuple[Array, ...]) -> Array:
    """Arrays of shape `(steps, batch, ...)`, as one of `(rows, ...)`."""
    return np.concatenate([x.reshape(-1, *x.shape[2:]) for x in runs])


def require(results: Any) -> None:
    if not results:
        raise ValueError("The data gave no batches. A generator that is used up must be made anew.")


def fit(train: Loop, test: Loop | None, epochs: range, validate_at: Any, verbose: Any) -> None:
    model, callbacks = train.steps.model, train.callbacks
    logs: Logs = {}
    callbacks.call("on_train_begin", {})
    for epoch in epochs:
        callbacks.call("on_epoch_begin", epoch, {})
        if len(callbacks.callbacks) > 1:  # any but the History may have changed the model
            train.steps.refreshed()
        passes, place = epochs.stop - epoch, f" of epoch {epoch + 1}"
        with Progress(train.total, f"Epoch {epoch + 1}/{epochs.stop}", verbose) as progress:
            try:
                latest = train.logs(progress, passes, place)
            except NotFiniteError as error:
                if not any(isinstance(c, TerminateOnNaN) for c in callbacks.callbacks):
                    raise
                print(f"Training stopped. {error}")
                break
            require(latest or logs)
            if not latest:
                _ran_out("training", epoch)
                break
            logs = latest
            if test and epoch + 1 in validate_at:
                with train.steps.states_kept():
                    found = test.evaluate(Progress(None, "", 0), passes, f"{place}'s validation")
                if not found:
                    _ran_out("validation", epoch)
                logs |= {f"val_{name}": value for name, value in found.items()}
                progress.update(0, logs)
        callbacks.call("on_epoch_end", epoch, logs)
        train.interrupt.check()
        if model.stop_training:
            break
    callbacks.call("on_train_end", logs)


def _ran_out(role: str, epoch: int) -> None:
    warnings.warn(
        f"The {role} data ran out before epoch {epoch + 1}, as a generator gives its batches only "
        "once. Pass the generator function itself, or loop for ever and give a number of steps.",
        stacklevel=4,
    )


def shuffle(stream: SeedGenerator, rows: Array) -> None:
    """Reorder `rows` by the stream's next draw, so that a saved model goes on as it would have."""
    seed, draws = stream.state.tolist()
    stream.state.assign(np.array([seed, (draws + 1) % 2**32], np.uint32))
    np.random.default_rng(seed << 32 | draws).shuffle(rows)
