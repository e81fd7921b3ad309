"""The regions that a classifier of two features gives to each class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.engine import Array, Operand, no_grad

from .common import COLOURS, axes, plain, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def decision_boundary(
    model: Any,
    x: Operand,
    y: Operand,
    threshold: float | None = None,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """The points `x`, of shape (n, 2), over the regions that `model` gives to each class.

    Args:
        model: Something with a `predict`, or a function. It gives labels, a score for each class,
            or one score.
        x: The points, of shape (n, 2).
        y: Their labels, of shape (n,), or one-hot rows.
        threshold: Where one score is cut. By default 0 for logits and for ±1 labels, or else 0.5.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> ax = mg.plots.decision_boundary(lambda x: x[:, 0] > x[:, 1], [[0, 1], [1, 0]], [0, 1])
    """
    x, y = np.asarray(x, float), np.asarray(y)
    if x.ndim != 2 or x.shape[1] != 2 or not len(x) or y.shape[:1] != (len(x),):
        raise ValueError(
            f"A boundary needs points of shape (n, 2) and n labels, but got {x.shape} and "
            f"{y.shape}. With more features, pass a function that fills in the others."
        )
    y = y.argmax(1) if y.size > len(y) else y.ravel()
    pad = 0.15 * np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    across, up = np.meshgrid(*np.linspace(x.min(0) - pad, x.max(0) + pad, 300).T)
    chosen = _classify(model, np.stack([across.ravel(), up.ravel()], 1), np.unique(y), threshold)

    ax, size = axes(ax, (5.2, 4.4)), np.clip(2000 / len(x), 36, 250)  # few points are drawn large
    for i, label in enumerate(np.union1d(y, chosen)):
        colour, region = COLOURS[i % len(COLOURS)], (chosen == label).reshape(across.shape)
        if region.any():
            ax.contourf(across, up, region, [0.5, 1.5], colors=[colour], alpha=0.15)
        if region.any() and not region.all():
            ax.contour(across, up, region, [0.5], colors="#1f2933", linewidths=1)
        if np.any(y == label):
            name = plain(f"{label:g}" if isinstance(label, np.floating) else label)
            looks: Any = {"marker": "os^Dv"[i % 5], "s": size, "edgecolors": "white", "lw": 0.6}
            ax.scatter(*x[y == label].T, color=colour, label=name, zorder=3, **looks)
    ax.set(xlabel="x₁", ylabel="x₂")
    ax.legend(title="class", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return sized(ax, slide)


def _classify(model: Any, points: Array, classes: Array, threshold: float | None) -> Array:
    compiled = getattr(model, "compile_arguments", None) or {}
    with no_grad():
        if hasattr(model, "compute_loss"):
            out = np.asarray(model.predict(points, batch_size=4096, verbose=0))
        else:
            out = np.asarray(getattr(model, "predict", model)(points))
    if out.size > len(points):
        winners: Array = out.reshape(len(points), -1).argmax(1)
        return classes[winners] if out.size == len(points) * len(classes) else winners
    out = out.ravel()
    if out.dtype.kind not in "fb" or (threshold is None and np.isin(out, classes).all()):
        return out
    if threshold is None:
        signed = classes.dtype.kind in "if" and classes[0] < 0
        unbounded = out.min() < 0 or out.max() > 1
        logits = getattr(compiled.get("loss"), "from_logits", not compiled and unbounded)
        threshold = 0 if signed or logits else 0.5
    low, high = classes if len(classes) == 2 else (0, 1)
    return np.where(out > threshold, high, low)
