"""The record that a classical network keeps of its work, which prints as a table."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np


class Steps(list[dict[str, Any]]):
    """A list of steps, each a dict from column to value.

    It keeps the first `max_rows` steps, or fewer if they hold over `max_numbers` numbers, and
    counts the others in `left_out`. It is made like any list, and is usually empty at first.

    >>> from minigrad.steps import Steps
    >>> steps = Steps()
    >>> steps.record(epoch=1, w=np.array([0.1 + 0.2, -1.0]))
    >>> steps
    epoch          w
        1  (0.3, -1)
    """

    max_rows = 1000
    max_numbers = 1_000_000
    numbers = 0
    left_out = 0

    @property
    def full(self) -> bool:
        """Whether further steps are only counted, and not kept."""
        return len(self) >= self.max_rows or self.numbers >= self.max_numbers

    def record(self, **columns: Any) -> None:
        """Add a step, with a copy of each value under its column's name."""
        if self.full:
            self.left_out += 1
            return
        self.numbers += sum(getattr(value, "size", 1) for value in columns.values())
        self.append({name: _kept(value) for name, value in columns.items()})

    def __repr__(self) -> str:
        names = list(dict.fromkeys(name for step in self for name in step))
        table = [names, *([_text(step.get(name, "")) for name in names] for step in self)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in table]
        if self.left_out:
            lines.append(f"... and {self.left_out:,} more steps, which were not kept")
        return "\n".join(lines) if names else "(no steps)"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:  # or IPython shows a plain list
        printer.text(repr(self))


def _kept(value: Any) -> Any:
    """A copy that later updates cannot change. The row of a network's only unit stands alone."""
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    value = np.array(value)
    value = value[0, ...] if value.shape[:1] == (1,) else value
    return value if value.ndim else value.item()


def _text(value: Any) -> str:
    if isinstance(value, (float, np.floating)):
        value = float(str(value))  # the digits that a float32 really has
        return f"{value + 0.0:.4g}" if 1e-12 < abs(value) < 1 else f"{round(value, 4) + 0.0:.10g}"
    if not isinstance(value, np.ndarray):
        return str(value)
    text = np.array2string(
        value, sys.maxsize, separator=", ", formatter={"all": _text}, threshold=32, edgeitems=2
    )
    return " ".join(text.split()).replace("[", "(").replace("]", ")")
