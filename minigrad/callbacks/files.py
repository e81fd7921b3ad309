"""Callbacks that write the model, or its figures, to a file."""

from __future__ import annotations

import csv
import io
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from minigrad.common.atomic import replacing
from minigrad.common.checks import as_whole, rule
from minigrad.common.settings import setting

from .base import Callback, FilePath, Logs
from .monitor import Monitor


class ModelCheckpoint(Monitor):
    """Saves the model during training. A save that fails leaves the earlier file whole.

    Args:
        filepath: Where to save. It may hold `{epoch}`, `{batch}` or a figure, as `{loss:.2f}`.
        monitor: The name in the logs of the figure that decides which model is the best.
            With no validation data, "val_loss" becomes "loss", with a warning.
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
            validates = "val_loss" in logs or (self.params or {}).get("validates")
            if (
                self.monitor == "val_loss"
                and "loss" in logs
                and not validates
                and self.best is None
            ):
                warnings.warn(
                    "ModelCheckpoint monitors 'val_loss', but fit has no validation_data or "
                    "validation_split. From now on it monitors 'loss', that of the training data.",
                    stacklevel=2,
                )
                self.monitor = "loss"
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
