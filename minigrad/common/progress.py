"""A progress report that suits terminals, notebooks and log files."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import Any, Self


class Progress:
    """Reports on a job: a bar while its steps run, and a line when they end.

    Args:
        total: The number of steps, or None if that is not known.
        label: The text in front of the bar and the line.
        verbose: 0 for silence, "bar" for the bar alone, 2 for the line alone, and 1 or "auto"
            for both. A log file or a pipe never gets the bar.

    >>> with Progress(10, "Epoch 1/1", verbose=2) as progress:  # doctest: +ELLIPSIS
    ...     progress.update(10, {"loss": 0.25})
    Epoch 1/1 - 10 steps - ... - loss: 0.2500
    """

    def __init__(self, total: int | None, label: str = "", verbose: int | str = "auto") -> None:
        if verbose not in (0, 1, 2, "auto", "bar"):
            raise ValueError(f"verbose is 0, 1, 2, 'auto' or 'bar', but got {verbose!r}.")
        self.total, self.label, self.verbose = total, label, verbose
        self.steps = 0
        self.logs: Mapping[str, Any] = {}
        self._start = time.perf_counter()
        self._live = verbose in (1, "auto", "bar") and is_screen(sys.stdout)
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
        if self.verbose not in (0, "bar") and self.steps and error is None:
            seconds = time.perf_counter() - self._start
            took = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
            steps = f"{self.steps} step{'' if self.steps == 1 else 's'}"
            parts = [self.label, steps, took, *_figures(self.logs)]
            say(" - ".join(filter(None, parts)))


def say(line: str) -> None:
    """Print a line. A character that the output cannot take is escaped, and is no error."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def is_screen(output: Any) -> bool:
    """Whether this is a terminal or a notebook. A program without a console has None."""
    return hasattr(output, "isatty") and (output.isatty() or "ipykernel" in sys.modules)


def _figures(logs: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}: {value:{'.4f' if value == 0 or 1e-3 <= abs(value) < 1e6 else '.4e'}}"
        if isinstance(value, float)
        else f"{name}: {value}"
        for name, value in logs.items()
    ]
