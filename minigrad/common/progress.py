"""A progress report that suits terminals, notebooks and log files."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import Any, Self


class Progress:
    """Reports on `total` steps (None if unknown): a bar while they run, and a line when they end.

    `verbose` is 0 for silence, 2 for the line alone, and 1 or "auto" for both. A log file or a
    pipe never gets the bar.

    >>> with Progress(10, "Epoch 1/1", verbose=2) as progress:  # doctest: +ELLIPSIS
    ...     progress.update(10, {"loss": 0.25})
    Epoch 1/1 - 10 steps - ... - loss: 0.2500
    """

    def __init__(self, total: int | None, label: str = "", verbose: int | str = "auto") -> None:
        if verbose not in (0, 1, 2, "auto"):
            raise ValueError(f"verbose is 0, 1, 2 or 'auto', but got {verbose!r}.")
        self.total, self.label, self.verbose = total, label, verbose
        self.steps = 0
        self.logs: Mapping[str, Any] = {}
        self._start = time.perf_counter()
        self._live = verbose in (1, "auto") and (sys.stdout.isatty() or "ipykernel" in sys.modules)
        self._bar: Any = None

    def update(self, steps: int = 1, logs: Mapping[str, Any] | None = None) -> None:
        """Count `steps` more as done, and show `logs` from now on."""
        self.steps += steps
        self.logs = logs or self.logs
        if self._bar is not None:
            self._bar.set_postfix_str(", ".join(_figures(self.logs)), refresh=False)
            self._bar.update(steps)
        elif self._live and time.perf_counter() - self._start > 0.1:  # quick work needs no bar
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self.label,
                total=self.total,
                initial=self.steps,
                unit="step",
                leave=False,
                file=sys.stdout,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if self.verbose and self.steps and error is None:
            seconds = time.perf_counter() - self._start
            took = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
            steps = f"{self.steps} step{'s' * (self.steps != 1)}"
            parts = [self.label, steps, took, *_figures(self.logs)]
            print(" - ".join(filter(None, parts)), flush=True)


def _figures(logs: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}: {value:{'.4f' if value == 0 or 1e-3 <= abs(value) < 1e6 else '.4e'}}"
        if isinstance(value, float)
        else f"{name}: {value}"
        for name, value in logs.items()
    ]
