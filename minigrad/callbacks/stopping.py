"""Callbacks that end training."""

from __future__ import annotations

import math
from typing import Any

from minigrad.common.checks import real
from minigrad.common.settings import setting

from .base import Callback
from .monitor import Monitor


class StopAtThreshold(Monitor):
    """Stops training after the first epoch in which a figure is as good as `threshold`.

    This is the textbook's rule: go on until the error is small enough. `stopped_epoch` is then
    that epoch, from 0; it is None if the threshold was never reached.

    Args:
        threshold: The value to reach: at most this for an error, at least this for an accuracy.
        monitor: The figure's name in the logs.
        mode: "min" if lower is better, "max" if higher is, or "auto" to ask the metric.
        verbose: 1 to print what it does.

    >>> model = mg.Sequential([layers.Dense(1)])
    >>> model.compile(mg.optimizers.SGD(0.1), "mse")
    >>> stop = mg.callbacks.StopAtThreshold(0.01)
    >>> losses = model.fit([[1.0]], [4.0], epochs=500, callbacks=[stop], verbose=0).history["loss"]
    >>> losses[-1] <= 0.01 < losses[-2]
    True
    """

    threshold: float = setting(real("a number", math.isfinite))

    def __init__(
        self, threshold: float, monitor: str = "loss", mode: str = "auto", verbose: int = 0
    ) -> None:
        super().__init__(monitor, mode, verbose)
        self.threshold = threshold
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.stopped_epoch: int | None = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (value := self._current(logs)) is None:
            return
        if value == self.threshold or self._beats(value, self.threshold):
            self.stopped_epoch, self.model.stop_training = epoch, True
            self._say(epoch, f"{self.monitor} has reached {self.threshold:g}, so training stops")


class EarlyStopping(Monitor):
    """Stops training when a figure has not improved for `patience` epochs.

    Args:
        monitor: The figure's name in the logs.
        min_delta: The smallest change that counts as an improvement.
        patience: The number of epochs without improvement to wait for.
        verbose: 1 to print what it does.
        mode: "min" if lower is better, "max" if higher is, or "auto" to ask the metric.
        baseline: A value that the figure must beat, for the waiting to start again.
        restore_best_weights: Whether to end on the best epoch's weights, stopped early or not.
        start_from_epoch: The number of epochs to ignore at the start.

    >>> stop = mg.callbacks.EarlyStopping("val_accuracy", patience=3, restore_best_weights=True)
    """

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, mode, verbose)
        self.patience, self.baseline, self.start_from_epoch = patience, baseline, start_from_epoch
        self.min_delta, self.restore_best_weights = min_delta, restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best = self.best_weights = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (value := self._current(logs)) is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if self._beats(value, self.best, self.min_delta):
            self.best, self.best_epoch = value, epoch
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            if self._beats(value, self.baseline, self.min_delta):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True
            self._say(epoch, "early stopping")

    def on_train_end(self, logs: Any = None) -> None:
        if self.restore_best_weights and self.best_weights is not None:
            self.model.set_weights(self.best_weights)
            self._say(self.best_epoch, "the best, so its weights are restored")


class TerminateOnNaN(Callback):
    """Makes `fit` return, where it would raise, when a loss or a gradient is not finite.

    Args:
        raise_error: If True, `fit` raises after all, as it does without this callback.

    >>> callbacks = [mg.callbacks.TerminateOnNaN()]
    """

    def __init__(self, raise_error: bool = False) -> None:
        self.raise_error = raise_error
