"""Activation functions with their slopes, and an error surface with an optimizer's path."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad import activations, optimizers
from minigrad.common.transfer import TRANSFER
from minigrad.drawing.analysis.walk import Walk, keeping_graph
from minigrad.drawing.render.style import FAINT, GREY, INK
from minigrad.engine import Array, Operand, Tensor, Variable, no_grad

from .common import COLOURS, axes, interval, plain, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_STEPS = 100_000


def activation_functions(
    functions: Any = ("sigmoid", "tanh", "relu"),
    limits: tuple[float, float] = (-3, 3),
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """Each function as a line, and its slope, from the backward pass, as a dashed one.

    Args:
        functions: A name or a function of a Tensor, a list of them, or a dict of them by label.
            The names are Keras', and "step", "sign" and "piecewise_linear".
        limits: The lowest and the highest input.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> function, slope = mg.plots.activation_functions("sigmoid").lines
    >>> float(slope.get_ydata().max())
    0.25
    """
    if isinstance(functions, str) or callable(functions):
        functions = [functions]
    named = functions.items() if isinstance(functions, Mapping) else map(_named, functions)
    z = np.linspace(*interval(limits), 601)
    curves = [(name, *_value_and_slope(name, function, z)) for name, function in named]
    if not curves:
        raise ValueError('There is no function to plot. Pass a name, such as "tanh".')
    ax = axes(ax)
    for i, (name, value, slope) in enumerate(curves):
        colour = COLOURS[i % len(COLOURS)]
        ax.plot(z, value, color=colour, label=plain(name))
        ax.plot(z, slope, "--", color=colour if len(curves) > 1 else COLOURS[1], label="its slope")
    ax.set(xlabel="z", ylabel="f(z) and f′(z)")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return sized(ax, slide)


def _named(given: Any) -> tuple[str, Any]:
    """A function or an optimizer, after the name to show for it."""
    name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
    return "f" if name == "<lambda>" else name, given


def _value_and_slope(name: str, given: Any, z: Array) -> tuple[Array, Array]:
    function = TRANSFER[given] if isinstance(given, str) and given in TRANSFER else given
    function = activations.get(function)
    with keeping_graph():
        x = Tensor(z[:, None], requires_grad=True)
        y, in_a_row = function(x), function(Tensor(z[None]))
    if not isinstance(y, Tensor):
        raise TypeError(
            f"{name} gave a {type(y).__name__}, which has no slope. Write it with Tensor ops."
        )
    same_size = y.size == in_a_row.size == len(z)
    if not same_size or not np.allclose(y.numpy().T, in_a_row.numpy(), 1e-4, 1e-6, equal_nan=True):
        raise ValueError(f"{name} does not act on each number alone, so it has no single curve.")
    grads = Walk.of(y, np.ones(y.shape)).grads if y.requires_grad else {}
    return np.ravel(y.numpy()), np.ravel(grads.get(x, np.zeros(len(z))))


def error_surface(
    error: Callable[[Tensor], Tensor],
    start: Operand,
    optimizer: Any = "sgd",
    steps: int = 30,
    limits: Any = None,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """The contours of an error over two weights, and the path that an optimizer takes down it.

    Args:
        error: A function from the weights, a Tensor of shape (2,), to one number.
        start: The two weights at first.
        optimizer: An optimizer or its name, a list of them, or a dict of them by label. Copies
            make the steps, so yours stay as they are.
        steps: The number of updates.
        limits: `((lowest w₁, highest w₁), (lowest w₂, highest w₂))`; by default around the paths.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> bowl = lambda w: w[0] ** 2 + 2 * w[1] ** 2
    >>> ax = mg.plots.error_surface(bowl, [1, 1], mg.optimizers.SGD(0.125), steps=2)
    >>> ax.lines[0].get_xydata().tolist()
    [[1.0, 1.0], [0.75, 0.5], [0.5625, 0.25]]
    """
    first = np.asarray(start, float)
    if first.shape != (2,) or not np.isfinite(first).all():
        raise ValueError(f"A surface lies over two weights, but start is {start!r:.60}.")
    if not isinstance(steps, (int, np.integer)) or not 0 <= steps <= MOST_STEPS:
        raise ValueError(f"steps is a whole number from 0 to {MOST_STEPS:,}, but got {steps!r}.")
    if limits is not None and np.shape(limits) != (2, 2):
        raise ValueError(f"limits has a (lowest, highest) for each weight, but got {limits!r:.60}.")
    several = optimizer if isinstance(optimizer, (list, tuple)) else [optimizer]
    named = optimizer.items() if isinstance(optimizer, Mapping) else map(_named, several)
    paths = [(name, _descend(error, first, given, steps)) for name, given in named]

    def height(w: Array) -> float:
        with no_grad(), np.errstate(all="ignore"):
            return float(error(Tensor(w)).item())

    if limits is None:  # leave out where a path has shot far up, or the valley would be a dot
        top = height(first) + 3 * abs(height(first))
        points = np.array([first, *(w for _, path in paths for w in path if height(w) <= top)])
        margin = 0.3 * (max(np.ptp(points, axis=0).max(), abs(first).max()) or 3)
        limits = np.stack([points.min(0) - margin, points.max(0) + margin], 1)
    across, up = np.meshgrid(*(np.linspace(*interval(ends), 50) for ends in limits))
    heights = np.ma.masked_invalid(np.apply_along_axis(height, -1, np.stack([across, up], -1)))

    ax = axes(ax, (6.4, 4.8))
    # Levels crowd together near the bottom, so that a bowl's rings are evenly spaced.
    levels = heights.min() + (np.ptp(heights.compressed()) or 1) * np.linspace(0, 1, 13) ** 2
    filled = ax.contourf(across, up, heights, levels, cmap="Greys", alpha=0.4)
    ax.contour(across, up, heights, levels, colors=GREY, linewidths=0.5, linestyles="solid")
    ax.figure.colorbar(filled, ax=ax, label="error", format="{x:.3g}")
    for i, (name, path) in enumerate(paths):
        rose = len(path) <= steps or not height(path[-1]) <= height(first)
        label = plain(f"{name} (the error rose)" if rose else name)
        ax.plot(*path.T, "o-", ms=3, color=COLOURS[i % len(COLOURS)], label=label)
    ax.scatter(first[0], first[1], s=90, color="white", edgecolors=INK, zorder=3, label="start")
    ax.set(xlabel="w₁", ylabel="w₂", xlim=limits[0], ylim=limits[1])
    ax.legend(edgecolor=FAINT)
    return sized(ax, slide)


def _descend(error: Callable[[Tensor], Tensor], start: Array, given: Any, steps: int) -> Array:
    """The weights before and after each update, `(steps + 1, 2)`; fewer if they overflow."""
    optimizer, w, path = copy.deepcopy(optimizers.get(given)), Variable(start, dtype=float), [start]
    with keeping_graph():
        for _ in range(steps):
            loss = error(w)
            if not isinstance(loss, Tensor) or loss.size != 1:
                raise TypeError(f"error must give a Tensor of one number, but gave {loss!r:.60}.")
            try:
                optimizer.minimize(loss, [w])
            except FloatingPointError:
                if len(path) == 1:
                    raise
                break
            path.append(np.array(w.numpy()))
    return np.array(path)
