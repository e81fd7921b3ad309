"""The loss or a metric, epoch by epoch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.engine import Array

from .common import COLOURS, add_line, axes, finish, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def training_curves(
    history: Any,
    metric: str = "loss",
    log: bool = False,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """A metric against the epoch, dashed for validation.

    Args:
        history: What `fit` returned, its dict of lists, or a dict of several histories by name.
        metric: The name of what to plot, without "val_".
        log: Whether the vertical axis is logarithmic.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> ax = mg.plots.training_curves({"loss": [3, 2, 1], "val_loss": [3, 2, 4]})
    >>> [line.get_label() for line in ax.lines]
    ['training', 'validation']
    """
    runs = history if isinstance(history, Mapping) else {}
    if not runs or not all(isinstance(getattr(r, "history", r), Mapping) for r in runs.values()):
        runs = {"": history}
    curves = {str(name): _curves(run, metric) for name, run in runs.items()}
    ax = axes(ax)
    for i, (name, (training, validation)) in enumerate(curves.items()):
        colour = COLOURS[i % len(COLOURS)]
        add_line(ax, *training, name or "training", color=colour)
        if len(validation[1]):
            label = f"{name}, validation" if name else "validation"
            add_line(ax, *validation, label, color=colour if name else COLOURS[1], linestyle="--")
    return sized(finish(ax, "epoch", metric, log), slide)


def _curves(run: Any, metric: str) -> list[tuple[Array, Any]]:
    """The epochs (from 1) and the values, in training and in validation."""
    logs, noted = getattr(run, "history", run), getattr(run, "epochs_of", {})
    if metric not in logs:
        raise ValueError(f"This history has no {metric!r}. It has {list(logs)}.")
    curves = []
    for name in (metric, f"val_{metric}"):
        values = logs.get(name, [])
        if len(noted.get(name, ())) == len(values):
            epochs = np.add(noted.get(name, ()), 1)
        else:  # a plain dict does not say which epochs were validated, so spread them evenly
            epochs = len(logs[metric]) // len(values) * np.arange(1, len(values) + 1)
        curves.append((epochs, values))
    return curves
