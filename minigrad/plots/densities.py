"""The densities of the classes along one feature, and where the Bayes rule changes its mind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.text import shown
from minigrad.drawing.render.style import GREY, INK
from minigrad.engine import Array

from .common import COLOURS, axes, interval, plain, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Joint = Callable[[Array], Array]  # from n points to P(class) · p(x | class), (n, classes)


def class_densities(
    classes: Any,
    priors: Any = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """P(class) · p(x | class) for each class, with a line at each of the Bayes rule's thresholds.

    The hatched area is where the rule is wrong.

    Args:
        classes: A `GaussianBayesClassifier` that was fitted to one feature, or a dict from each
            class's name to its density, a function of an array.
        priors: P(class), in the same order. By default the classifier's own, or all equal.
        limits: The lowest and the highest x. A dict of densities needs them.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> net = models.GaussianBayesClassifier().fit([[0], [2], [3], [5]], ["a", "a", "b", "b"])
    >>> mg.plots.class_densities(net).lines[-1].get_label()
    'threshold: x = 2.5'
    """
    if isinstance(classes, Mapping):
        names, usual = list(classes), np.ones(len(classes)) / len(classes)
    elif hasattr(classes, "log_likelihoods") and classes.n_features_in_ == 1:
        names, usual = list(classes.classes_), classes.priors_
        means, reach = classes.means_.ravel(), 4 * np.sqrt(classes.covariances_.ravel())
        limits = ((means - reach).min(), (means + reach).max()) if limits is None else limits
    else:
        raise ValueError(
            "Densities are drawn for a GaussianBayesClassifier of one feature, or a dict of "
            f"functions, but got {classes!r:.60}. For two features, use decision_boundary."
        )
    priors = np.asarray(usual if priors is None else priors, float)
    if priors.shape != (len(names),) or (priors < 0).any() or not np.isclose(priors.sum(), 1):
        raise ValueError(f"Expected {len(names)} priors that add up to 1, but got {priors}.")

    def joint(x: Array) -> Array:
        if isinstance(classes, Mapping):
            densities = np.column_stack([density(x) for density in classes.values()])
        else:
            densities = np.exp(classes.log_likelihoods(x[:, None]))
        return np.asarray(priors * densities)

    x = np.linspace(*interval(limits), 1001)
    heights, ax = joint(x), axes(ax, (7.2, 4.0))
    for i, name in enumerate(names):
        colour = COLOURS[i % len(COLOURS)]
        ax.plot(x, heights[:, i], color=colour, label=plain(f"{name}: prior {priors[i]:.3g}"))
        ax.fill_between(x, heights[:, i], where=heights.argmax(1) == i, color=colour, alpha=0.12)
    wrong = heights.sum(1) - heights.max(1)
    ax.fill_between(x, wrong, facecolor="none", edgecolor=GREY, hatch="///", lw=0, label="errors")
    for threshold in _thresholds(joint, x):
        label = f"threshold: x = {shown(round(threshold, 10))}"
        ax.axvline(threshold, color=INK, linestyle="--", label=label)
    ax.set(xlabel="x", ylabel="P(class) · p(x | class)", xlim=(x[0], x[-1]), ylim=(0, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return sized(ax, slide)


def _thresholds(joint: Joint, x: Array) -> list[float]:
    """Where the likeliest class changes, found by halving the gap between two points."""
    x = x[joint(x).any(1)]  # where every density is 0, no class is the likeliest
    best = joint(x).argmax(1)
    changes = np.flatnonzero(best[1:] != best[:-1])
    low, high = x[changes], x[changes + 1]
    for _ in range(50 if len(changes) else 0):
        middle = (low + high) / 2
        same = joint(middle).argmax(1) == best[changes]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return list(map(float, high))
