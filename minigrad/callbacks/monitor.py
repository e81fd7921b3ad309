"""What the callbacks share that follow one figure of the logs."""

from __future__ import annotations

import math

from minigrad.common.checks import one_of
from minigrad.common.progress import say
from minigrad.common.settings import setting

from .base import Callback, Logs


class Monitor(Callback):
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
        if isinstance(logs.get(self.monitor), list):
            raise ValueError(
                f"{type(self).__name__} needs one number to compare, but {self.monitor!r} is a "
                "list, such as a score for each class. Make the metric give their mean, as in "
                "F1Score(average='macro')."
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
