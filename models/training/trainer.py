"""The methods that take a model through its data: `fit`, `evaluate` and `predict`."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minigrad.callbacks import Callback, CallbackGroup, History
from minigrad.common.checks import count
from minigrad.common.progress import Progress

from . import loops
from .data import Arrays, Source, gives_batches, unpack
from .loops import BatchLoop
from .one_batch import BatchTrainer
from .sources import DataReader, learning_columns

Callbacks = Iterable[Callback] | None


class Trainer(BatchTrainer):
    """The part of `Model` that goes through many batches."""

    unwatched = (*BatchTrainer.unwatched, *loops.STOP_FLAGS.values())
    mentions = (*BatchTrainer.mentions, "history")
    stop_training = stop_evaluating = stop_predicting = False  # a callback may set these
    history: History | None = None

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Callbacks = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Container[int] = 1,
    ) -> History:
        """Train the model, and return the History of its loss and metrics.

        Ctrl-C stops between steps, and `model.history` keeps the finished epochs.

        Args:
            x: The inputs, `(rows, ...)`: an array, a nested list, a frame or a memory map, or a
                list or dict of those for several inputs. Or else it gives batches `(x, y)` or
                `(x, y, sample_weight)`, as a generator or a PyDataset does.
            y: The targets, `(rows, ...)`, unless `x` gives batches.
            batch_size: The rows in a step. By default 32, or the batch size of the Input.
            epochs: The epoch to stop after. By default 1, but a SOM chooses its own number.
            verbose: 0 is silent, 2 prints a line an epoch, and 1 or "auto" adds a bar.
            callbacks: A list of Callbacks.
            validation_split: The fraction of the rows, at the end, to validate on and not train on.
            validation_data: `(x, y)`, `(x, y, sample_weight)` or batches to validate on. It takes
                the place of `validation_split`.
            shuffle: Whether to reorder the rows, or a PyDataset's batches, for each pass.
            class_weight: A dict from class number to the weight of that class's rows in training.
            sample_weight: A weight for each row, `(rows,)`, or each time step, `(rows, T)`.
            initial_epoch: The number of epochs that are already done.
            steps_per_epoch: The steps in an epoch, if not a whole pass. The next epoch goes on
                from there.
            validation_steps: How many batches to validate on, from the start of that data.
            validation_batch_size: The rows in a validation step. By default `batch_size`.
            validation_freq: Validate after every so many epochs, or after those in a list.

        >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
        >>> model = mg.Sequential([layers.Dense(16, "tanh"), layers.Dense(1, "sigmoid")])
        >>> model.compile(mg.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
        >>> model.fit(x, y, epochs=200, verbose=0).history["accuracy"][-1]
        1.0
        """
        self.history = history = History()
        last = self.layers[-1:] if y is None else []  # type: ignore[attr-defined]
        has_loss = self._objective is not None and self._objective.has_loss
        if last and hasattr(last[0], "unsupervised_fit") and not has_loss:
            given = (validation_data, sample_weight, steps_per_epoch, class_weight)
            if callbacks or validation_split or initial_epoch or any(o is not None for o in given):
                raise ValueError(
                    f"Without a loss, {last[0]} trains by its own rule, and fit takes only x, "
                    "epochs, verbose, and a batch_size for the layers before it."
                )
            with learning_columns(self):
                features = self._last_layers_input(x, batch_size)  # type: ignore[attr-defined]
                history.history = last[0].unsupervised_fit(features, epochs, verbose)
            history.epoch = list(range(len(history.history["loss"])))
            history.epochs_of = dict.fromkeys(history.history, history.epoch)
            return history

        self._compiled("fit")
        epochs = 1 if epochs is None else epochs
        span = range(initial_epoch, epochs and count(self, "epochs", epochs))
        if not isinstance(validation_freq, Container):
            validation_freq = range(
                0, span.stop + 1, count(self, "validation_freq", validation_freq)
            )
        with learning_columns(self):
            reader, held_out = DataReader(self, True, class_weight), None
            source = reader.source((x, y, sample_weight), batch_size)
            if validation_data is not None:
                held_out = self._validation(validation_data, validation_batch_size, batch_size)
            elif validation_split:
                held_out = reader.split(source, validation_split, validation_batch_size)
            elif validation_steps is not None:
                warnings.warn("validation_steps is unused without validation data.", stacklevel=2)
            if stateful := self._runner.refreshed().stateful:
                _require_full_batches(stateful[0], source, held_out)
            elif shuffle:  # a stateful layer's rows go on from those of the batch before
                source.shuffle = functools.partial(loops.shuffle, self.seed_generator)
            params = {"epochs": span.stop, "steps": steps_per_epoch or source.steps}
            params |= {"verbose": verbose, "validates": held_out is not None}  # type: ignore[dict-item]
            listeners = CallbackGroup(callbacks, model=self, params=params, history=history)
            train = BatchLoop("train", self._runner, source, steps_per_epoch, listeners)
            test = None
            if held_out is not None:
                test = replace(train, kind="test", data=held_out, limit=validation_steps)
            self.stop_training = False
            with train.interrupt:
                loops.fit(train, test, span, validation_freq, verbose)
        return history

    def _validation(self, given: Any, size: int | None, training_size: int | None) -> Source:
        if gives_batches(given):
            return DataReader(self).source((given, None), size)
        return DataReader(self).source(unpack(given), training_size if size is None else size)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Callbacks = None,
        return_dict: bool = False,
    ) -> Any:
        """Measure the model. Returns the loss, or `[loss, *metrics]`, whatever the batch size.

        Args:
            x: The inputs, `(rows, ...)`, or batches `(x, y)`, in any form that `fit` takes.
            y: The targets, `(rows, ...)`, unless `x` gives batches.
            batch_size: The rows in a step. By default 32, or the batch size of the Input.
            verbose: 0 is silent, 2 prints a line, and 1 or "auto" adds a bar.
            sample_weight: A weight for each row, `(rows,)`, or each time step, `(rows, T)`.
            steps: How many batches to take, if not all.
            callbacks: A list of Callbacks.
            return_dict: Whether to return a dict by name, in place of the list.

        >>> model = mg.Sequential([mg.Input((1,)), layers.Dense(1, kernel_initializer="ones")])
        >>> model.compile(loss="mse", metrics=["mae"])
        >>> model.evaluate([[1], [3]], [1, 1], verbose=0, return_dict=True)
        {'loss': 2.0, 'mae': 1.0}
        """
        self._compiled("evaluate")
        source = DataReader(self).source((x, y, sample_weight), batch_size)
        loop = self._loop("test", source, steps, callbacks)
        with Progress(loop.total, "", verbose) as progress:
            return _reported(loop.evaluate(progress), return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Callbacks = None,
    ) -> Any:
        """The outputs for all the rows: an array `(rows, ...)`, or a list or dict of them.

        Args:
            x: The inputs, `(rows, ...)`, or batches of them, in any form that `fit` takes.
            batch_size: The rows in a step. By default 32, or the batch size of the Input.
            verbose: 0 is silent, 2 prints a line, and 1 or "auto" adds a bar.
            steps: How many batches to take, if not all.
            callbacks: A list of Callbacks.

        >>> mg.Sequential([layers.Dense(3)]).predict(np.ones((50, 8)), verbose=0).shape
        (50, 3)
        """
        plain = verbose == 0 and steps is None and not callbacks
        if plain and (y := self._replay(x, 32 if batch_size is None else batch_size)) is not None:
            return y
        loop = self._loop("predict", DataReader(self).source((x,), batch_size), steps, callbacks)
        with Progress(loop.total, "", verbose) as progress:
            return loop.predict(progress)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Make one update. Returns this batch's loss and metrics, from before the update.

        The arguments are those of `fit` and `evaluate`. All the rows make one batch.
        """
        self._compiled("train_on_batch")
        with learning_columns(self):
            batch = DataReader(self, True, class_weight).arrays((x, y, sample_weight))
            loop = self._loop("train", batch)
            with loop.interrupt:
                return _reported(loop.logs(Progress(1, "", 0)), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """The loss and metrics of one batch of all the rows. The arguments are `evaluate`'s."""
        self._compiled("test_on_batch")
        loop = self._loop("test", DataReader(self).arrays((x, y, sample_weight)))
        return _reported(loop.logs(Progress(1, "", 0)), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        """The outputs for `x`, `(batch, ...)`, taken as one batch. They are arrays."""
        if (y := self._replay(x, math.inf)) is not None:
            return y
        return self._loop("predict", DataReader(self).arrays((x,))).predict(Progress(1, "", 0))

    def _replay(self, x: Any, most: float) -> Any:
        """Predict one batch of at most so many rows by its compiled program, if there is one.

        For a small model, checking the input costs more than predicting, so this skips the checks
        for a shape that has been seen before.
        """
        step = self._runner.predictor
        if step and type(x) is np.ndarray and x.ndim and len(x) <= most:
            return step.replay(x)
        return None

    def _loop(
        self, kind: str, source: Source, limit: int | None = None, callbacks: Callbacks = None
    ) -> BatchLoop:
        params = {"epochs": 1, "steps": limit or source.steps}
        listeners = CallbackGroup(callbacks, model=self, params=params)
        return BatchLoop(kind, self._runner, source, limit, listeners)


def _require_full_batches(layer: Any, *sources: Source | None) -> None:
    for data in sources:
        if isinstance(data, Arrays) and len(data.rows) % data.batch_size:
            raise ValueError(
                f"{layer} is stateful, so every batch must be full, but {len(data.rows)} rows do "
                f"not divide into batches of {data.batch_size}."
            )


def _reported(logs: dict[str, Any], as_dict: bool) -> Any:
    loops.require(logs)
    values = list(logs.values())
    return logs if as_dict else values[0] if len(values) == 1 else values
