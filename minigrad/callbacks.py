"""Objects that are told how training goes, and may stop it, save it or change its pace."""

from __future__ import annotations

import csv
import inspect
import io
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from minigrad.common.atomic import replacing
from minigrad.common.checks import as_whole, one_of, real, rule
from minigrad.common.progress import say
from minigrad.common.settings import setting

Logs = dict[str, Any]
Hook = Callable[..., Any] | None
FilePath = str | os.PathLike[str]


class Callback:
    """The base of all callbacks. Override any of the hooks, whose names start with `on_`.

    `self.model` is the model, and `logs` holds the figures so far. Epochs and batches count from
    0. A batch hook makes training return to Python at every step, which slows a small model a lot.

    >>> class StopWhenGood(mg.callbacks.Callback):
    ...     def on_epoch_end(self, epoch, logs=None):
    ...         self.model.stop_training = logs["loss"] < 0.01
    """

    model: Any = None
    params: Any = None

    def set_model(self, model: Any) -> None:
        """Take note of the model, before any hook is called."""
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Take note of the numbers of "epochs" and "steps", before any hook is called."""
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None: ...
    def on_train_end(self, logs: Any = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...
    def on_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_test_begin(self, logs: Any = None) -> None: ...
    def on_test_end(self, logs: Any = None) -> None: ...
    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_test_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_begin(self, logs: Any = None) -> None: ...
    def on_predict_end(self, logs: Any = None) -> None: ...
    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_batch_end(self, batch: int, logs: Any = None) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_batch_end(batch, logs)

    def _watches(self, kind: str) -> bool:
        """Whether it has a hook for the batches of this kind: "train", "test" or "predict"."""
        stems = [f"on_{kind}_batch", "on_batch"] if kind == "train" else [f"on_{kind}_batch"]
        return any(self._overrides(stem + end) for stem in stems for end in ("_begin", "_end"))

    def _overrides(self, hook: str) -> bool:
        return getattr(getattr(self, hook), "__func__", None) is not getattr(Callback, hook)


class CallbackGroup:
    """The callbacks of one call to `fit`, `evaluate` or `predict`, which makes this itself."""

    def __init__(
        self,
        callbacks: Iterable[Callback] | Callback | None = None,
        *,
        model: Any,
        params: Logs,
        history: History | None = None,
    ) -> None:
        self.given = (
            [callbacks] if isinstance(callbacks, (Callback, type)) else [*(callbacks or ())]
        )
        self.callbacks = [*self.given, history] if history else self.given
        for callback in self.callbacks:
            if not isinstance(callback, Callback):
                raise TypeError(
                    f"A callback is an object such as EarlyStopping(), but got {callback!r:.80}. "
                    "Wrap a function in LambdaCallback."
                )
            callback.set_model(model)
            callback.set_params(params)

    def call(self, hook: str, *args: Any) -> None:
        """Call the hook of this name in each callback."""
        for callback in self.callbacks:
            getattr(callback, hook)(*args)

    def watch_batches(self, kind: str) -> bool:
        """Whether any wants to hear of each batch of this kind: "train", "test" or "predict"."""
        return any(callback._watches(kind) for callback in self.given)


class History(Callback):
    """What `fit` returns.

    `history` is a dict with a list of values for each figure, and `epoch` lists the epochs. A
    figure may be missing in some of them, so `epochs_of` has the epochs of each figure's values.

    >>> model = mg.Sequential([layers.Dense(1)])
    >>> model.compile("sgd", "mse")
    >>> len(model.fit([[1.0]], [2.0], epochs=3, verbose=0).history["loss"])
    3
    """

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []
        self.epochs_of: dict[str, list[int]] = {}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)
            self.epochs_of.setdefault(name, []).append(epoch)


class LambdaCallback(Callback):
    """A callback made of functions, which are named after their hooks.

    Args:
        on_epoch_begin, on_epoch_end: Functions `(epoch, logs)`.
        on_train_begin, on_train_end: Functions `(logs)`.
        on_train_batch_begin, on_train_batch_end: Functions `(batch, logs)`.
        **kwargs: Functions for any other hooks of `Callback`.

    >>> show = mg.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: print(logs["loss"]))
    """

    def __init__(
        self,
        on_epoch_begin: Hook = None,
        on_epoch_end: Hook = None,
        on_train_begin: Hook = None,
        on_train_end: Hook = None,
        on_train_batch_begin: Hook = None,
        on_train_batch_end: Hook = None,
        **kwargs: Hook,
    ) -> None:
        hooks = {name: x for name, x in locals().items() if name.startswith("on_")} | kwargs
        for name, hook in hooks.items():
            if not (name.startswith("on_") and hasattr(Callback, name)):
                raise TypeError(f"A callback has no hook {name!r}. One that it has: on_epoch_end.")
            if hook is not None:
                setattr(self, name, hook)


class TerminateOnNaN(Callback):
    """Makes `fit` return, where it would raise, when a loss or a gradient is not finite.

    Args:
        raise_error: If True, `fit` raises after all, as it does without this callback.

    >>> callbacks = [mg.callbacks.TerminateOnNaN()]
    """

    def __init__(self, raise_error: bool = False) -> None:
        self.raise_error = raise_error


class _Monitor(Callback):
    """Follows one figure of the logs. `best` is its best value so far, or None."""

    mode: str = setting(one_of("auto", "min", "max"))

    def __init__(self, monitor: str, mode: str, verbose: int) -> None:
        self.monitor, self.mode, self.verbose = monitor, mode, verbose
        self.best: float | None = None
        self._best_of = monitor, mode

    def _current(self, logs: Logs) -> float | None:
        """The figure; None in an epoch that skipped validation."""
        if self._best_of != (self.monitor, self.mode):  # values of another figure do not count
            self.best, self._best_of = None, (self.monitor, self.mode)
        skipped = self.monitor.removeprefix("val_") in logs and (self.params or {}).get("validates")
        if self.monitor not in logs and not skipped:
            hint = " Give fit validation_data or validation_split."
            raise ValueError(
                f"{type(self).__name__} monitors {self.monitor!r}, but the logs have only "
                f"{', '.join(logs)}.{hint if self.monitor.startswith('val_') else ''}"
            )
        return logs.get(self.monitor)

    def _lower_is_better(self) -> bool:
        if self.mode != "auto":
            return self.mode == "min"
        for name in (self.monitor, self.monitor.removeprefix("val_")):
            if direction := self.model.metric_direction(name):
                return bool(direction == "down")
        raise ValueError(
            f"{type(self).__name__} cannot tell whether a higher or a lower {self.monitor!r} is "
            "better. Give it mode='max' or mode='min'."
        )

    def _beats(self, value: float, other: float | None, margin: float = 0) -> bool:
        sign = 1 if self._lower_is_better() else -1
        return sign * value + abs(margin) < (math.inf if other is None else sign * other)

    def _say(self, epoch: int, text: str) -> None:
        if self.verbose:
            say(f"Epoch {epoch + 1}: {text}")


class EarlyStopping(_Monitor):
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


class ModelCheckpoint(_Monitor):
    """Saves the model during training. A save that fails leaves the earlier file whole.

    Args:
        filepath: Where to save. It may hold `{epoch}`, `{batch}` or a figure, as `{loss:.2f}`.
        monitor: The name in the logs of the figure that decides which model is the best.
        verbose: 1 to print what it does.
        save_best_only: Whether to save only when the figure is the best so far.
        save_weights_only: Whether to write a `.weights.h5` file, in place of a `.keras` file.
        mode: "min" if lower is better, "max" if higher is, or "auto" to ask the metric.
        save_freq: "epoch", or the number of batches between saves.
        initial_value_threshold: With `save_best_only`, a value that the figure must beat.

    >>> keep = mg.callbacks.ModelCheckpoint("best.keras", save_best_only=True)
    """

    save_freq: int | str = setting(
        rule(
            "'epoch' or a number of batches", lambda n: n == "epoch" or as_whole(n) > 0, lambda n: n
        )
    )

    def __init__(
        self,
        filepath: FilePath,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: int | str = "epoch",
        initial_value_threshold: float | None = None,
    ) -> None:
        super().__init__(monitor, mode, verbose)
        self.filepath = os.fspath(filepath)
        if not self.filepath.endswith(ending := ".weights.h5" if save_weights_only else ".keras"):
            raise ValueError(f"With {save_weights_only=}, the path ends in {ending}: {filepath}.")
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.save_freq, self.initial_value_threshold = save_freq, initial_value_threshold
        self._epoch, self._batch, self._unsaved = 0, -1, 0

    def _overrides(self, hook: str) -> bool:
        ours = getattr(getattr(self, hook), "__func__", None) is ModelCheckpoint.on_train_batch_end
        return self.save_freq != "epoch" if ours else super()._overrides(hook)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch, self._batch = epoch, -1

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        super().on_train_batch_end(batch, logs)
        self._unsaved, self._batch = self._unsaved + batch - self._batch, batch
        if self.save_freq != "epoch" and self._unsaved >= int(self.save_freq):
            self._unsaved = 0
            self._save(logs | {"batch": batch + 1})

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.save_freq == "epoch":
            self._save(logs)

    def _save(self, logs: Logs) -> None:
        if self.save_best_only:
            if (value := self._current(logs)) is None or not (
                self._beats(value, self.best) and self._beats(value, self.initial_value_threshold)
            ):
                return
            self.best = value
        try:
            path = os.fspath(self.filepath).format(epoch=self._epoch + 1, **logs)
        except KeyError as error:
            raise ValueError(f"The path names {error}, but the logs have {list(logs)}.") from None
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        self._say(self._epoch, f"saved to {path}")


class ReduceLROnPlateau(_Monitor):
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


class CSVLogger(Callback):
    """Writes a row of figures after each epoch. The file is whole whenever training stops.

    Args:
        filename: Where to write. A figure that an epoch lacks is written as NA.
        separator: The character between columns.
        append: Whether to keep the rows that the file has already.

    >>> log = mg.callbacks.CSVLogger("log.csv")
    """

    def __init__(self, filename: FilePath, separator: str = ",", append: bool = False) -> None:
        self.filename, self.separator, self.append = filename, separator, append
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self._written: tuple[Path, str] | None = None  # the file of this fit, and its separator
        self._columns: list[str] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        path, row = Path(self.filename), {**logs, "epoch": epoch}
        if self._written == (path, self.separator) and row.keys() <= set(self._columns):
            with path.open("ab", buffering=0) as file:
                size, line = file.tell(), self._text([row])
                if file.write(line) < len(line):
                    file.truncate(size)
                    raise OSError(f"There is no room for another row in {path}.")
            return
        # The first row of a fit, or one with a new column, needs the whole file written.
        columns, rows = self._earlier(path)
        self._columns = list(dict.fromkeys([*columns, "epoch", *sorted(logs)]))
        with replacing(path) as draft:
            draft.write(self._text([{name: name for name in self._columns}, *rows, row]))
        self._written = path, self.separator

    def _earlier(self, path: Path) -> tuple[Iterable[str], list[Logs]]:
        """The columns and the rows of the file that are to be kept."""
        ours, separator = self._written or (None, "")
        if not path.is_file() or not (self.append or ours == path):
            return [], []
        with path.open(newline="", encoding="utf-8") as file:
            reader = csv.DictReader(file, delimiter=separator if ours == path else self.separator)
            return reader.fieldnames or [], list(reader)

    def _text(self, rows: list[Logs]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, "NA", delimiter=self.separator).writerows(rows)
        return text.getvalue().encode()
