"""Objects that are told how training goes, and may stop it, save it or change its pace."""

from __future__ import annotations

import csv
import inspect
import math
import os
from collections.abc import Callable, Iterable
from typing import Any

Logs = dict[str, Any]
Path = str | os.PathLike[str]


class Callback:
    """Override any of the hooks. `self.model` is the model, and `logs` holds the figures so far.

    A batch hook makes training return to Python at every step, which slows a small model a lot.
    """

    model: Any = None
    params: Any = None

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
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


def _overrides(callback: Callback, hook: str) -> bool:
    return getattr(getattr(callback, hook), "__func__", None) is not getattr(Callback, hook)


class CallbackList:
    """The callbacks of one call to `fit`, `evaluate` or `predict`."""

    def __init__(
        self, given: Iterable[Callback] | Callback | None, model: Any, params: Logs, *last: Callback
    ) -> None:
        self.callbacks = [*([given] if isinstance(given, (Callback, type)) else given or ()), *last]
        for callback in self.callbacks:
            if not isinstance(callback, Callback):
                raise TypeError(
                    f"A callback is an object such as EarlyStopping(), but got {callback!r:.80}. "
                    "Wrap a function in LambdaCallback."
                )
            callback.set_model(model)
            callback.set_params(params)

    def call(self, hook: str, *args: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, hook)(*args)

    def watch_batches(self, kind: str) -> bool:
        """Whether any wants to hear of each batch of this kind: "train", "test" or "predict"."""
        stems = (f"on_{kind}_batch", "on_batch") if kind == "train" else (f"on_{kind}_batch",)
        return any(
            _overrides(callback, stem + end)
            for callback in self.callbacks
            for stem in stems
            for end in ("_begin", "_end")
        )


class History(Callback):
    """What `fit` returns: `history["loss"]` and the like, with a value for each epoch."""

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)


class LambdaCallback(Callback):
    """Functions as a callback, named after their hooks: `on_epoch_end=lambda epoch, logs: ...`."""

    def __init__(self, **hooks: Callable[..., Any] | None) -> None:
        for name, hook in hooks.items():
            if not (name.startswith("on_") and hasattr(Callback, name)):
                raise TypeError(f"A callback has no hook {name!r}. One that it has: on_epoch_end.")
            if hook is not None:
                setattr(self, name, hook)


class TerminateOnNaN(Callback):
    """Makes `fit` return, where it would raise, when a loss or a gradient is not finite."""


class _Monitor(Callback):
    """Follows one figure. In "auto" mode, higher is better for accuracies and other scores."""

    SCORES = ("acc", "auc", "precision", "recall", "score", "true_", "cosine_similarity")

    def __init__(self, monitor: str, mode: str, verbose: int, min_delta: float = 0) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"mode is 'auto', 'min' or 'max', but got {mode!r}.")
        self.monitor, self.verbose, self.min_delta = monitor, verbose, abs(min_delta)
        is_error = monitor.endswith(("loss", "error", "mse", "mae", "crossentropy"))
        is_score = not is_error and any(word in monitor.lower() for word in self.SCORES)
        self.sign = -1 if mode == "max" or (mode == "auto" and is_score) else 1
        self.best = self.sign * math.inf

    def current(self, logs: Logs) -> float | None:
        """The figure; None in an epoch that skipped validation."""
        skipped = self.monitor.removeprefix("val_") in logs and (self.params or {}).get("validates")
        if self.monitor not in logs and not skipped:
            hint = " Give fit validation_data or validation_split." * self.monitor.startswith(
                "val_"
            )
            raise ValueError(
                f"{type(self).__name__} monitors {self.monitor!r}, but the logs have only "
                f"{', '.join(logs)}.{hint}"
            )
        return logs.get(self.monitor)

    def beats(self, value: float, other: float) -> bool:
        return self.sign * value + self.min_delta < self.sign * other

    def say(self, epoch: int, text: str) -> None:
        if self.verbose:
            print(f"Epoch {epoch + 1}: {text}")


class EarlyStopping(_Monitor):
    """Stops when the figure has not improved for `patience` epochs.

    With `restore_best_weights`, training ends on the best epoch's weights, stopped early or not.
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
        super().__init__(monitor, mode, verbose, min_delta)
        self.patience, self.baseline, self.start_from_epoch = patience, baseline, start_from_epoch
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best = self.sign * math.inf
        self.best_weights = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (value := self.current(logs)) is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if self.beats(value, self.best):
            self.best, self.best_epoch = value, epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if self.baseline is None or self.beats(value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True
            self.say(epoch, "early stopping")

    def on_train_end(self, logs: Any = None) -> None:
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)
            self.say(self.best_epoch, "the best, so its weights are restored")


class ModelCheckpoint(_Monitor):
    """Saves each epoch, or every `save_freq` batches. The path may hold `{epoch}` or a figure."""

    def __init__(
        self,
        filepath: Path,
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
        self.save_freq, self.epoch, self.batches = save_freq, 0, 0
        if initial_value_threshold is not None:
            self.best = initial_value_threshold
        if isinstance(save_freq, int) and save_freq > 0:
            self.on_train_batch_end = self._count_batch  # type: ignore[method-assign]
        elif save_freq != "epoch":
            raise ValueError(f"save_freq is 'epoch' or a number of batches, not {save_freq!r}.")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch, self.batch = epoch, -1

    def _count_batch(self, batch: int, logs: Any = None) -> None:
        self.batches, self.batch = self.batches + batch - self.batch, batch
        if self.batches >= int(self.save_freq):
            self.batches = 0
            self._save(logs | {"batch": batch + 1})

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.save_freq == "epoch":
            self._save(logs)

    def _save(self, logs: Logs) -> None:
        if self.save_best_only:
            if (value := self.current(logs)) is None or not self.beats(value, self.best):
                return
            self.best = value
        try:
            path = self.filepath.format(epoch=self.epoch + 1, **logs)
        except KeyError as error:
            raise ValueError(f"The path names {error}, but the logs have {list(logs)}.") from None
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        self.say(self.epoch, f"saved to {path}")


class ReduceLROnPlateau(_Monitor):
    """Multiplies the learning rate by `factor` when the figure stalls for `patience` epochs."""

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
        if not 0 < factor < 1:
            raise ValueError(f"ReduceLROnPlateau's factor is between 0 and 1, but got {factor}.")
        super().__init__(monitor, mode, verbose, min_delta)
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr

    def on_train_begin(self, logs: Any = None) -> None:
        self.best, self.wait, self.resting = self.sign * math.inf, 0, 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = rate = float(self.model.optimizer.learning_rate)
        if (value := self.current(logs)) is None:
            return
        if self.resting:
            self.resting, self.wait = self.resting - 1, 0
        if self.beats(value, self.best):
            self.best, self.wait = value, 0
        elif not self.resting:
            self.wait += 1
            if self.wait >= self.patience and rate > self.min_lr:
                self.model.optimizer.learning_rate = rate = max(rate * self.factor, self.min_lr)
                self.resting, self.wait = self.cooldown, 0
                self.say(epoch, f"the learning rate falls to {rate:g}")


class LearningRateScheduler(Callback):
    """Before each epoch (from 0), sets the rate to `schedule(epoch, rate)` or `schedule(epoch)`."""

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
            print(f"Epoch {epoch + 1}: the learning rate is {rate:g}")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = float(self.model.optimizer.learning_rate)


class CSVLogger(Callback):
    """Writes a row of figures after each epoch. The file is whole whenever training stops."""

    def __init__(self, filename: Path, separator: str = ",", append: bool = False) -> None:
        self.filename, self.separator, self.append = filename, separator, append

    def on_train_begin(self, logs: Any = None) -> None:
        with open(
            self.filename, "a+" if self.append else "w+", newline="", encoding="utf-8"
        ) as file:
            file.seek(0)
            self.columns = next(csv.reader(file, delimiter=self.separator), [])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with open(self.filename, "a", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=self.separator)
            if not self.columns:
                names = set(logs)
                if self.params.get("validates") and not any(n.startswith("val_") for n in logs):
                    names |= {f"val_{name}" for name in logs}
                self.columns = ["epoch", *sorted(names)]
                writer.writerow(self.columns)
            writer.writerow([epoch, *(logs.get(name, "NA") for name in self.columns[1:])])
