"""Callbacks that change the learning rate."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from minigrad.common.checks import real
from minigrad.common.progress import say
from minigrad.common.settings import setting

from .base import Callback
from .monitor import Monitor


class LearningRateScheduler(Callback):
    """Sets the learning rate before each epoch.

    Args:
        schedule: A function `(epoch, rate)` or `(epoch)` that gives the new rate. Epochs count
            from 0.
        verbose: 1 to print each rate.

    >>> halve = mg.callbacks.LearningRateScheduler(lambda epoch: 0.1 * 0.5**epoch)
    """

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        optimizer = self.model.optimizer
        arguments: tuple[float, ...] = (epoch, float(optimizer.learning_rate))
        try:
            inspect.signature(self.schedule).bind(*arguments)
        except TypeError:
            arguments = (epoch,)
        optimizer.learning_rate = rate = float(self.schedule(*arguments))
        if self.verbose:
            say(f"Epoch {epoch + 1}: the learning rate is {rate:g}")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = float(self.model.optimizer.learning_rate)


class ReduceLROnPlateau(Monitor):
    """Lowers the learning rate when a figure has not improved for `patience` epochs.

    Args:
        monitor: The figure's name in the logs.
        factor: What the rate is multiplied by, between 0 and 1.
        patience: The number of epochs without improvement to wait for.
        verbose: 1 to print what it does.
        mode: "min" if lower is better, "max" if higher is, or "auto" to ask the metric.
        min_delta: The smallest change that counts as an improvement.
        cooldown: The number of epochs after a change before the waiting starts again.
        min_lr: The lowest rate.

    >>> slow_down = mg.callbacks.ReduceLROnPlateau(factor=0.5, patience=2)
    """

    factor: float = setting(real("between 0 and 1", lambda x: 0 < x < 1))

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        super().__init__(monitor, mode, verbose)
        self.min_delta = min_delta
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr

    def on_train_begin(self, logs: Any = None) -> None:
        self.best, self.wait, self.cooldown_counter = None, 0, 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = rate = float(self.model.optimizer.learning_rate)
        if (value := self._current(logs)) is None:
            return
        if self.cooldown_counter:
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._beats(value, self.best, self.min_delta):
            self.best, self.wait = value, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and rate > self.min_lr:
                self.model.optimizer.learning_rate = rate = max(rate * self.factor, self.min_lr)
                self.cooldown_counter, self.wait = self.cooldown, 0
                self._say(epoch, f"the learning rate falls to {rate:g}")
