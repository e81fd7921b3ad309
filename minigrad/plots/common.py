"""What the plots share: the colours, the axes and the look of a line chart."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.engine import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            'Plots need matplotlib. In a clone of minigrad, run: pip install ".[plot]"'
        ) from error
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain(text: object) -> str:
    """A user's text, kept from being read as a formula."""
    return str(text).replace("$", r"\$")


def add_line(ax: Axes, x: Any, y: Any, label: object, **looks: Any) -> None:
    """Plot a line in the next colour, with dots if it has few points."""
    looks = {"color": COLOURS[len(ax.lines) % len(COLOURS)], **looks}
    ax.plot(x, y, marker="o" if len(x) <= 30 else "", ms=4, label=plain(label), **looks)


def whole_ticks(*sides: Any) -> None:
    """Put ticks only at whole numbers."""
    from matplotlib.ticker import MaxNLocator

    for side in sides:
        side.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))


def finish(ax: Axes, x: str, y: str, log: bool) -> Axes:
    """Give a line chart its axis labels, grid and legend."""
    ax.set(xlabel=x, ylabel=plain(y))
    if log and any(0 < y < math.inf for line in ax.lines for y in np.ravel(line.get_ydata())):
        ax.set_yscale("log", nonpositive="mask")
    whole_ticks(ax.xaxis)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax


def largest(values: Array) -> float:
    """The end of a colour scale: the largest finite magnitude, or 1 if that is 0."""
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0


def pick(table: Mapping[str, Any], name: str, what: str) -> Any:
    """`table[name]`, or an error that lists the choices."""
    if name not in table:
        raise ValueError(f"There is no {what} named {name!r}. Choose from {list(table)}.")
    return table[name]
