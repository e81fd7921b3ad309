"""Writing the figures of training for TensorBoard, with TensorBoard's own writer."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.common.checks import as_whole, rule
from minigrad.common.settings import Check, setting

from .base import Callback, FilePath, Logs


def _off(instead: str = "") -> Check:
    """A check for one of Keras' options that asks for more than scalars."""
    wanted = f"left out, as only scalars are written{instead}"
    return rule(wanted, lambda value: not value, lambda value: value)


class TensorBoard(Callback):
    """Writes the loss, the metrics and the learning rate, for `tensorboard --logdir logs` to show.

    It needs the `tensorboard` package. The folders and the names are Keras': "epoch_loss" and so
    on, in `train` and `validation`. A metric with several values gets a curve for each.

    Args:
        log_dir: The folder to write in. Give each run its own, to see the runs side by side.
        histogram_freq, write_graph, write_images: Keras' options for what is not a scalar. They
            must stay off.
        write_steps_per_second: Whether to write the speed of each epoch's training too.
        update_freq: "epoch"; or "batch" or a number of batches, to write "batch_loss" and so on
            that often as well. That slows a small model.
        profile_batch, embeddings_freq, embeddings_metadata: These must stay off too.

    >>> callbacks = [mg.callbacks.TensorBoard("logs/first_try")]  # doctest: +SKIP
    >>> mg.callbacks.TensorBoard(histogram_freq=1)
    Traceback (most recent call last):
    ValueError: TensorBoard needs histogram_freq to be left out, as only scalars are written, ...
    """

    histogram_freq, write_images, profile_batch = setting(_off()), setting(_off()), setting(_off())
    embeddings_freq, embeddings_metadata = setting(_off()), setting(_off())
    write_graph = setting(_off(" (mg.draw draws the graph)"))
    update_freq: int | str = setting(
        rule(
            "'epoch', 'batch' or a number of batches",
            lambda n: n in ("epoch", "batch") or as_whole(n) > 0,
            lambda n: n,
        )
    )

    def __init__(
        self,
        log_dir: FilePath = "logs",
        histogram_freq: int = 0,
        write_graph: bool = False,
        write_images: bool = False,
        write_steps_per_second: bool = False,
        update_freq: int | str = "epoch",
        profile_batch: Any = 0,
        embeddings_freq: int = 0,
        embeddings_metadata: Any = None,
    ) -> None:
        self.log_dir, self.update_freq = log_dir, update_freq
        self.write_steps_per_second, self.write_graph = write_steps_per_second, write_graph
        self.histogram_freq, self.write_images = histogram_freq, write_images
        self.profile_batch, self.embeddings_freq = profile_batch, embeddings_freq
        self.embeddings_metadata = embeddings_metadata
        _writer_class()  # a missing package should be reported before any training
        self._writers: dict[Path, Any] = {}
        self._in_fit = False

    def _watches(self, kind: str) -> bool:
        if type(self) is TensorBoard:  # whose one batch hook has nothing to do between epochs
            return kind == "train" and self.update_freq != "epoch"
        return super()._watches(kind)

    def on_train_begin(self, logs: Any = None) -> None:
        self._close()  # in case the last fit ended in an error
        self._in_fit, self._batches, self._written_at = True, 0, 0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._batches_before, self._updates_before = self._batches, self._updates()
        self._started, self._ended = time.perf_counter(), 0.0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        super().on_train_batch_end(batch, logs)
        self._batches = self._batches_before + batch + 1
        if self.update_freq != "epoch":
            every = 1 if self.update_freq == "batch" else int(self.update_freq)
            if self._batches - self._written_at >= every:
                self._written_at = self._batches
                self._write("train", "batch_{}", logs, self._batches)

    def on_test_begin(self, logs: Any = None) -> None:
        self._ended = time.perf_counter()

    def on_test_end(self, logs: Any = None) -> None:
        self._write("validation", "evaluation_{}_vs_iterations", logs, self._updates())
        if not self._in_fit:
            self._close()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        validation = {name[4:]: x for name, x in logs.items() if name.startswith("val_")}
        training = {name: x for name, x in logs.items() if not name.startswith("val_")}
        if self.model.optimizer is not None:
            training.setdefault("learning_rate", float(self.model.optimizer.learning_rate))
        if self.write_steps_per_second:
            seconds = (self._ended or time.perf_counter()) - self._started
            training["steps_per_second"] = (self._updates() - self._updates_before) / seconds
        self._write("train", "epoch_{}", training, epoch)
        self._write("validation", "epoch_{}", validation, epoch)

    def on_train_end(self, logs: Any = None) -> None:
        self._in_fit = False
        self._close()

    def _updates(self) -> int:
        return int(getattr(self.model.optimizer, "iterations", 0))

    def _write(self, run: str, pattern: str, logs: Logs, step: int) -> None:
        """Write the numbers of `logs`, and flush them, so that they outlast an error."""
        if not logs:
            return
        if (folder := Path(self.log_dir, run).expanduser()) not in self._writers:
            self._writers[folder] = _writer_class()(str(folder))
        for name, value in logs.items():
            if (values := np.asarray(value)).dtype.kind in "biuf":  # a callback may log text too
                for i, number in enumerate(values.ravel().tolist()):
                    tag = pattern.format(name) + (f"/{i}" if values.size > 1 else "")
                    self._writers[folder].add_scalar(tag, number, step)
        self._writers[folder].flush()

    def _close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()


def _writer_class() -> Any:
    try:
        from tensorboard.summary import Writer
    except ImportError as error:
        raise ImportError(
            "The TensorBoard callback needs the tensorboard package: pip install tensorboard"
        ) from error
    return Writer
