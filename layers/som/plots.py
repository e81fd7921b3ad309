"""Plots of a self-organising map. Each is a method of the layer, such as `som.plot_hits(x)`.

Each draws on the matplotlib axes `ax`, or on new ones, and returns them. With `slide=True`, the
figure is 16:9 and has large text.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import minigrad as mg
from minigrad.engine import Array

if TYPE_CHECKING:
    from minigrad.drawing.pages.recorder import Recorder

MAX_PLANES = 36
MAX_POINTS = 5000


def u_matrix(som: Any, labels: Any = None, ax: Any = None, *, slide: bool = False) -> Any:
    """Each unit's distance to its neighbours: dark ridges separate the clusters.

    `labels`, such as `som.labels(x, y)`, are written on the units.
    """
    values = som.u_matrix()
    ax = _cells(som, values, "U-matrix", "Blues", "mean distance to neighbours", labels, ax)
    return _sized(ax, slide)


def hits(som: Any, x: Any, ax: Any = None, *, slide: bool = False) -> Any:
    """How many rows of `x` each unit wins."""
    counts = som.hits(x)
    texts = np.where(counts > 0, counts, None) if max(som.shape) <= 20 else None
    return _sized(_cells(som, counts, "Hits", "Oranges", "rows won", texts, ax), slide)


def components(
    som: Any,
    names: Sequence[str] | None = None,
    features: Sequence[int] | None = None,
    ax: Any = None,
    *,
    slide: bool = False,
) -> Any:
    """One plane for each feature, or for those numbered in `features`, showing its weights.

    `names` covers every feature of the data, and is by default the map's `feature_names`.
    `ax`, and the result, hold axes for each plane.
    """
    weights = som.units.reshape(*som.shape, -1)
    count = weights.shape[-1]
    chosen = list(range(count) if features is None else features)
    titles = _names(som) if names is None else list(names)
    if not 0 < len(chosen) <= MAX_PLANES:
        raise ValueError(
            f"{som} plots 1 to {MAX_PLANES} planes, not {len(chosen)}. Pass features=[...]."
        )
    if len(titles) != count or (ax is not None and np.size(ax) < len(chosen)):
        raise ValueError(f"{som} needs {count} names, and axes for each of {len(chosen)} planes.")
    if ax is None:
        columns = len(chosen) if len(chosen) <= 3 else math.ceil(len(chosen) ** 0.5)
        rows = math.ceil(len(chosen) / columns)
        figure = mg.plots.axes(None, (3.6 * columns, 2.9 * rows)).figure
        figure.clear()
        ax = [figure.add_subplot(rows, columns, k + 1) for k in range(len(chosen))]
    for i, axes in zip(chosen, np.ravel(ax), strict=False):
        _cells(som, weights[..., i], str(titles[i]), "viridis", "", None, axes)
    _sized(np.ravel(ax)[0], slide)
    return np.ravel(ax)


def lattice(som: Any, x: Any = None, ax: Any = None, *, slide: bool = False) -> Any:
    """The net of units over the rows of `x`: beyond two features, in its principal plane."""
    units = som.units
    x = units[:0] if x is None else som.check_data(x)
    x = x[np.linspace(0, len(x) - 1, min(len(x), MAX_POINTS), dtype=int)]
    flat, names = _plane(som)
    x, units = flat(x), flat(units)

    ax = mg.plots.axes(ax, (6.0, 4.8))
    from matplotlib.collections import LineCollection  # matplotlib is optional

    links = units[np.column_stack(som.lattice.edges(diagonal=False))]
    ax.scatter(*x.T, s=9 if len(x) > 500 else 18, color="#E69F00", alpha=0.55, linewidths=0)
    ax.add_collection(LineCollection(list(links), colors="#0072B2", linewidths=1))
    ax.scatter(*units.T, s=14, color="#0072B2", zorder=3)
    ax.set_title("Lattice")
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return _sized(ax, slide)


class Stage(NamedTuple):
    """The units after `done` of the `total` updates, each of which is a step or an epoch."""

    units: Array
    kind: str = ""
    done: int = 0
    total: int = 0
    sigma: float = 0


def film(som: Any, x: Any, stages: Iterable[Stage]) -> Recorder:
    """Go through the stages of training, and film some: most of them early, when much moves."""
    from minigrad.drawing.views.films import MOST_FRAMES, unfolding

    x = som.check_data(x, build=True)
    _plane(som)  # refuse before training
    nets: list[tuple[Array, str]] = []
    for units, kind, done, total, sigma in stages:
        if done >= total * (len(nets) / MOST_FRAMES) ** 2 or done == total:
            caption = f"{kind} {done:,} of {total:,}, with the radius σ = {sigma:.3g}"
            nets.append((np.array(units), caption if done else "Before training"))
    flat, names = _plane(som)
    links = np.column_stack(som.lattice.edges(diagonal=False))
    points = flat(x[np.linspace(0, len(x) - 1, min(len(x), MAX_POINTS), dtype=int)])
    return unfolding(points, [(flat(units), text) for units, text in nets], links, names)


def _plane(som: Any) -> tuple[Callable[[Array], Array], list[str]]:
    """A function from rows to points in a plane, and the names of its axes."""
    units = som.units
    if units.shape[1] == 1:
        raise ValueError(f"{som} has one feature, and a plane needs two. Use plot_components.")
    if units.shape[1] == 2:
        return np.asarray, _names(som)
    centre = units.mean(0)
    plane = np.linalg.svd(np.vstack([units - centre, 0 * centre]), full_matrices=False).Vh[:2].T
    return lambda x: (x - centre) @ plane, ["first principal axis", "second principal axis"]


def _sized(ax: Any, slide: bool) -> Any:
    return mg.plots.for_slide(ax) if slide else ax


def _names(som: Any) -> list[str]:
    return som.feature_names or [f"feature {i}" for i in range(som.units.shape[1])]


def _cells(som: Any, values: Array, title: str, colors: str, unit: str, texts: Any, ax: Any) -> Any:
    """A square or a hexagon for each unit, coloured by its value, with row 0 at the top."""
    if texts is not None and np.shape(texts) != som.shape:
        raise ValueError(f"{som} needs labels of shape {som.shape}, as from som.labels(x, y).")
    points, (rows, columns) = som.lattice.points, som.shape
    ax = mg.plots.axes(ax, (6.0, min(1.5 + 4 * rows / columns, 5.0)))
    from matplotlib.collections import PolyCollection  # matplotlib is optional

    sides, radius = (6, 3**-0.5) if som.lattice.hexagonal else (4, 2**-0.5)
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    corners = points[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    cells = PolyCollection(corners, array=values.ravel(), cmap=colors, edgecolors="white")
    cells.set_linewidth(min(0.8, 8 / max(som.shape)))
    ax.add_collection(cells)
    (left, top), (right, bottom) = corners.min((0, 1)), corners.max((0, 1))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", frame_on=False)
    ax.set_title(title, parse_math=False)
    across, down = (np.arange(0, n, math.ceil(n / 8)) for n in (columns, rows))
    ax.set_xticks(across, across)
    ax.set_yticks(points[down * columns, 1], down)
    ax.tick_params(length=0)
    wide = columns > 2 * rows
    ax.figure.colorbar(cells, ax=ax, label=unit, shrink=0.8, location="bottom" if wide else "right")

    if texts is not None:
        box, (width, height) = ax.get_position(), ax.figure.get_size_inches()
        inches = min(box.width * width / (right - left), box.height * height / (bottom - top))
        dark = values.ravel() > values.min() + 0.6 * np.ptp(values)
        _write(ax, points, np.ravel(texts), dark, room=65 * inches)
    return ax


def _write(ax: Any, points: Array, texts: Array, dark: Array, room: float) -> None:
    """Text on cells that are `room` points wide. A few long words are cut short, with a key."""
    words = sorted({str(text) for text in texts if text is not None})
    length = max([1, *map(len, words)])
    if len(words) <= 8 and all(word[:1].isalpha() for word in words):
        length = next(
            (n for n in range(3, length) if len({w[:n] for w in words}) == len(words)), length
        )
        key = [f"{word[:length]}: {word}" for word in words if len(word) > length]
        ax.set_xlabel(textwrap.fill(", ".join(key), 60), parse_math=False)
    looks = {"size": min(11, 0.6 * room, 1.6 * room / length), "ha": "center", "va": "center"}
    for (x, y), text, light in zip(points, texts, dark, strict=True):
        if text is not None:
            ax.text(
                x, y, str(text)[:length], color="w" if light else "k", parse_math=False, **looks
            )
