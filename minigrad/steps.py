"""The record that a classical network keeps of its work, which prints as a table."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:  # the drawing package is loaded only when a table is made
    from minigrad.drawing.documents.blocks import Block, Table

MOST_LINES = 16  # in one cell


class Stacked(np.ndarray[Any, Any]):
    """An array that a table prints one row under another. Make one with `array.view(Stacked)`."""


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

    def save(self, path: str | os.PathLike[str], title: str = "Steps") -> Path:
        """Write the table as a .md, .tex, .html or .txt file, and return its path."""
        from minigrad.drawing.documents import document
        from minigrad.drawing.documents.blocks import prose

        document.check_suffix(path := Path(path).expanduser(), ".txt")
        if path.suffix.lower() == ".txt":
            return document.write(path, f"{self!r}\n")
        blocks: list[Block] = [self._table(title) if any(self) else prose("There are no steps.")]
        if self.left_out:
            blocks.append(prose(f"{self.left_out:,} more steps were not kept."))
        return document.save(title, blocks, path)

    def _table(self, title: str = "") -> Table:
        from minigrad.drawing.documents.blocks import Table

        names = tuple(dict.fromkeys(name for step in self for name in step))
        return Table(title, names, [tuple(_text(x.get(name, "")) for name in names) for x in self])

    def __repr__(self) -> str:
        if not any(self):
            return "(no steps)"
        cells = self._table()
        table = [cells.heads, *cells.lines()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in table]
        if self.left_out:
            lines.append(f"... and {self.left_out:,} more steps, which were not kept")
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:  # or IPython shows a plain list
        printer.text(repr(self))


def _kept(value: Any) -> Any:
    """A copy that later updates cannot change. The row of a network's only unit stands alone."""
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    if isinstance(value, Stacked):
        return value.copy()
    value = np.array(value)
    value = value[0, ...] if value.shape[:1] == (1,) else value
    return value if value.ndim else value.item()


def _text(value: Any) -> str:
    if isinstance(value, (float, np.floating)):
        value = float(str(value))  # the digits that a float32 really has
        return f"{value + 0.0:.4g}" if 1e-12 < abs(value) < 1 else f"{round(value, 4) + 0.0:.10g}"
    if not isinstance(value, np.ndarray):
        return str(value)
    if isinstance(value, Stacked):
        lines = [_text(row) for row in np.asarray(value[:MOST_LINES])]
        return "\n".join([*lines, "..."] if len(value) > MOST_LINES else lines)
    text = np.array2string(
        value, sys.maxsize, separator=", ", formatter={"all": _text}, threshold=32, edgeitems=2
    )
    return " ".join(text.split()).replace("[", "(").replace("]", ")")
