"""What the plots share: the colours, the axes and the look of a line chart."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.text import decimal, number, shorten
from minigrad.drawing.render.style import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.image import AxesImage

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SLIDE_TEXT = 17  # points, which are 24 pixels at 100 to the inch


def brief(x: float) -> str:
    """A number for a small cell: two decimals, or two digits if it is far from 1."""
    return decimal(x, 2).replace("-", "−") if 0.1 <= abs(x) < 100 else number(x, 1 + (abs(x) > 1))


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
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
    _mark_what_is_off_the_axis(ax)
    whole_ticks(ax.xaxis)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax


def _mark_what_is_off_the_axis(ax: Axes) -> None:
    """Put a mark on the edge for each point that the axis has no place for, so none is lost."""
    for line in ax.lines:
        x, y = np.asarray(line.get_xydata()).T
        is_log = ax.get_yscale() == "log"
        kinds = [
            ("exactly 0", "v", 0, (y == 0) & is_log),
            ("below 0", "s", 0, (y < 0) & np.isfinite(y) & is_log),
            ("NaN or ∞", "^", 1, ~np.isfinite(y)),
        ]
        for meaning, marker, edge, lost in kinds:
            if lost.any():
                label = f"{line.get_label()}: {meaning}"
                looks: Any = {"color": line.get_color(), "marker": marker, "clip_on": False}
                looks["transform"] = ax.get_xaxis_transform()  # heights run from 0 to 1
                ax.scatter(x[lost], np.full(lost.sum(), edge), 70, label=label, zorder=3, **looks)
                for place in x[lost] if marker == "v" and lost.sum() <= 30 else ():
                    ax.text(place, 0.04, "0", ha="center", transform=looks["transform"])
                ax.margins(y=0.25)  # so that the edge is well clear of the other points
                ax.update_datalim(np.c_[x[lost], x[lost]], updatey=False)
    ax.autoscale_view()


def for_slide(ax: Axes) -> Axes:
    """Make the figure of any plot 16:9, with no text under 20 pixels when it is 1280 wide.

    Args:
        ax: The axes of a finished plot.

    >>> ax = mg.plots.for_slide(mg.plots.training_curves({"loss": [3, 2, 1]}))
    >>> (ax.figure.get_size_inches() * ax.figure.dpi).tolist()
    [1280.0, 720.0]
    """
    from matplotlib.collections import PathCollection
    from matplotlib.text import Text

    figure: Any = ax.figure.figure  # the whole figure, even from one of its subfigures
    figure.set(size_inches=(12.8, 7.2), dpi=100)
    if figure.get_layout_engine() is None:  # larger text needs wider margins
        figure.set_layout_engine("tight")
    figure.get_layout_engine().set(w_pad=0.2, h_pad=0.2)
    for text in figure.findobj(Text):
        text.set_fontsize(SLIDE_TEXT)
    for part in figure.axes:
        part.tick_params(which="both", labelsize=SLIDE_TEXT)
        part.title.set(fontsize=SLIDE_TEXT + 4, fontweight="bold")
        for points in part.findobj(PathCollection):
            if len(points.get_offsets()) <= 200:  # a crowd of large points would hide the rest
                points.set_sizes(np.maximum(points.get_sizes(), 130))
        legend = part.get_legend()
        for line in (*part.lines, *(legend.get_lines() if legend else ())):
            line.set(linewidth=3, markersize=8)
    return ax


def sized(ax: Axes, slide: bool) -> Axes:
    """The finished plot, for a slide or as it is."""
    return for_slide(ax) if slide else ax


def write_numbers(ax: Axes, image: AxesImage, texts: Callable[[float], str] = brief) -> None:
    """Write each cell's number on a heat map, in white where the colour is dark."""
    table: Any = image.get_array()
    left, right, bottom, top = image.get_extent()
    for (i, j), value in np.ndenumerate(table):
        if np.ma.getmaskarray(table)[i, j]:
            continue
        x = left + (right - left) * (j + 0.5) / table.shape[1]
        y = top + (bottom - top) * (i + 0.5) / table.shape[0]
        red, green, blue, opaque = image.to_rgba(value)
        is_dark = opaque and 0.3 * red + 0.6 * green + 0.1 * blue < 0.5
        ax.text(x, y, texts(value), color="white" if is_dark else INK, ha="center", va="center")


def name_ticks(side: Axis, names: Sequence[object], most: int, first: int = 0) -> None:
    """Label the rows or columns of a heat map. Beyond `most` names, only some are written."""
    every = math.ceil(len(names) / most)
    texts = [shorten(name, 18) for name in names[::every]]
    looks: Any = {}
    if side is side.axes.xaxis and max(map(len, texts)) * len(texts) > 1.5 * most:
        looks = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    side.set_ticks(range(first, first + len(names), every), list(map(plain, texts)), **looks)


def interval(limits: Any) -> tuple[float, float]:
    """The two ends of an axis, checked."""
    if np.shape(limits) != (2,) or not -math.inf < limits[0] < limits[1] < math.inf:
        raise ValueError(
            f"An axis' limits are two numbers, the lower first, but got {limits!r:.60}."
        )
    return float(limits[0]), float(limits[1])


def pick(table: Mapping[str, Any], name: str, what: str) -> Any:
    """`table[name]`, or an error that lists the choices."""
    if name not in table:
        raise ValueError(f"There is no {what} named {name!r}. Choose from {list(table)}.")
    return table[name]
