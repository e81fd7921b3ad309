"""The loops behind `fit`, `evaluate` and `predict`: over epochs, and over the batches of one."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.callbacks import CallbackGroup, Logs, TerminateOnNaN
from minigrad.common.checks import count
from minigrad.common.progress import Progress, say
from minigrad.engine import Array, tree
from minigrad.optimizers import NotFiniteError
from minigrad.random import SeedGenerator

from .data import Source
from .interrupt import DeferredInterrupt
from .runner import StepRunner

# For each kind of step, the model's attribute that a callback sets to stop them.
STOP_FLAGS = {"train": "stop_training", "test": "stop_evaluating", "predict": "stop_predicting"}


@dataclass
class BatchLoop:
    """Takes steps of one `kind` ("train", "test" or "predict") through the data."""

    kind: str
    runner: StepRunner
    data: Source
    limit: int | None  # steps in an epoch, if not all of the data
    callbacks: CallbackGroup
    interrupt: DeferredInterrupt = field(default_factory=DeferredInterrupt)

    @property
    def total(self) -> int | None:
        """The number of steps in an epoch, if that is known."""
        return (
            self.data.steps if self.limit is None else count(self.runner.model, "steps", self.limit)
        )

    def results(self, progress: Progress, epochs: int = 1, place: str = "") -> Iterator[Any]:
        """One epoch. Yields the stacked results of as many steps as could run in one go.

        `epochs` says how many are still to come, and `place` describes this one in an error.
        """
        model, kind, done = self.runner.model, self.kind, 0
        if kind != "train":
            setattr(model, STOP_FLAGS[kind], False)
        stepwise = self.callbacks.watch_batches(kind) or getattr(model, STOP_FLAGS[kind])
        for run in self.data.epoch(self.limit, model.steps_per_execution if stepwise else None):
            if stepwise:
                self.callbacks.call(f"on_{kind}_batch_begin", done, {})
            if stepwise or run.origin is None:  # a callback or a generator has had its turn
                self.runner.refreshed()
            # Only a run of all the rows of some arrays is sure to come again in each epoch.
            is_whole = not stepwise and run.origin is not None
            left = max(0, epochs * (progress.total or 1) - done - len(run.rows))
            expected = (epochs, 0) if is_whole else (1, left)
            for steps, results in self.runner.run(kind, run, expected, place, done):
                done += steps
                logs = {} if kind == "predict" else {k: _logged(v[-1]) for k, v in results.items()}
                progress.update(steps, logs)
                self.interrupt.check()
                yield results
                if not stepwise and getattr(model, STOP_FLAGS[kind]):  # by the user's own step
                    return
            if stepwise:
                logs = logs or {"outputs": tree.map(lambda x: x[-1], results)}
                self.callbacks.call(f"on_{kind}_batch_end", done - 1, logs)
                if getattr(model, STOP_FLAGS[kind]):
                    return

    def logs(self, progress: Progress, epochs: int = 1, place: str = "") -> Logs:
        """The loss and the metrics of one epoch; nothing, if there were no batches."""
        with self.runner.fresh_metrics():
            for _ in self.results(progress, epochs, place):
                pass
        return dict(progress.logs)

    def evaluate(self, progress: Progress, epochs: int = 1, place: str = "") -> Logs:
        """Measure the model from the start of the data, so on the same rows every time."""
        self.data.rewind()
        self.callbacks.call("on_test_begin", {})
        logs = self.logs(progress, epochs, place)
        self.callbacks.call("on_test_end", logs)
        return logs

    def predict(self, progress: Progress) -> Any:
        """The model's outputs for all the batches, joined."""
        self.callbacks.call("on_predict_begin", {})
        self.runner.refreshed()
        runs = list(self.results(progress))
        self.callbacks.call("on_predict_end", {})
        require(runs)
        columns = zip(*map(tree.leaves, runs), strict=True)
        return tree.pack(runs[0], map(_joined, columns))


def _logged(value: Array) -> Any:
    """A metric as a number, or as a list if it has several, such as one for each class."""
    return value.item() if value.size == 1 else value.tolist()


def _joined(runs: tuple[Array, ...]) -> Array:
    """Arrays of shape `(steps, batch, ...)`, as one of `(rows, ...)`."""
    if len(shapes := {x.shape[2:] for x in runs}) > 1:
        raise ValueError(
            f"The batches gave rows of different shapes, {sorted(shapes)[:5]}, which do not fit "
            "in one array. Pad the batches to one length, or call predict_on_batch for each."
        )
    return np.concatenate([x.reshape(-1, *x.shape[2:]) for x in runs])


def require(results: Any) -> None:
    """Refuse the empty results of data that had no batches."""
    if not results:
        raise ValueError("The data gave no batches. A generator that is used up must be made anew.")


def fit(
    train: BatchLoop, test: BatchLoop | None, epochs: range, validate_at: Any, verbose: Any
) -> None:
    """The loop over epochs: train, validate, and tell the callbacks."""
    model, callbacks = train.runner.model, train.callbacks
    logs: Logs = {}
    callbacks.call("on_train_begin", {})
    for epoch in epochs:
        callbacks.call("on_epoch_begin", epoch, {})
        left, place = epochs.stop - epoch, f" of epoch {epoch + 1}"
        with Progress(train.total, f"Epoch {epoch + 1}/{epochs.stop}", verbose) as progress:
            try:
                latest = train.logs(progress, left, place)
            except NotFiniteError as error:
                enders = [c for c in callbacks.given if isinstance(c, TerminateOnNaN)]
                if not enders or any(c.raise_error for c in enders):
                    raise
                say(f"Training stopped. {error}")
                break
            require(latest or logs)
            if not latest:
                _ran_out("training", epoch)
                break
            logs = latest
            if test and epoch + 1 in validate_at:
                with train.runner.states_kept():
                    found = test.evaluate(
                        Progress(test.total, "", 0), left, f"{place}'s validation"
                    )
                if not found:
                    _ran_out("validation", epoch)
                logs |= {f"val_{name}": value for name, value in found.items()}
                progress.update(0, logs)
        callbacks.call("on_epoch_end", epoch, logs)
        train.interrupt.check()
        if model.stop_training:
            break
    if epochs and model.optimizer:
        model.optimizer.finalize_variable_values(model.trainable_weights)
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
