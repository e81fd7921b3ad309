"""The filters of a convolution, and the feature maps that they make."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.text import counted
from minigrad.drawing.render.style import INK
from minigrad.engine import Array, Operand, Tensor, Variable, mode
from minigrad.engine.backward import topological

from .common import axes, pick, plain, sized, write_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TILES, MOST_FILTERS, MOST_CHANNELS = 64, 16, 8


def filters(
    layer: Any, ax: Axes | None = None, *, colour: bool = True, slide: bool = False
) -> Axes:
    """The first filters of a convolution, given the layer or its kernel.

    Each input channel has its own row of tiles, and a few small tiles show their numbers.

    Args:
        layer: A built layer, or a kernel of shape (rows, columns, channels, filters).
        ax: The axes to draw on; by default new ones.
        colour: Whether three input channels are shown together, as red, green and blue.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> mg.plots.filters(np.ones((3, 3, 1, 8))).get_title()
    'kernel: 8 filters'
    """
    kernel = np.asarray(getattr(layer, "kernel", layer))
    if kernel.ndim not in (3, 4):
        raise ValueError(
            "Expected a built convolution layer, or a kernel of shape (rows, columns, channels, "
            f"filters), but got {layer if kernel.dtype == object else kernel.shape}."
        )
    kernel = kernel if kernel.ndim == 4 else kernel[None]
    kernel = np.moveaxis(kernel, getattr(layer, "filter_axis", -1), -1)
    ax, name = axes(ax, (5.6, 4.4)), getattr(layer, "name", None) or "kernel"
    tiles = np.moveaxis(kernel, -1, 0)
    if tiles.shape[-1] == 1:
        _square(ax, tiles[..., 0], name, "filter")
    elif tiles.shape[-1] == 3 and colour:
        _square(ax, 0.5 + tiles / (2 * largest(tiles) or 1), name, "filter")
    else:
        _by_channel(ax, kernel, name)
    return sized(ax, slide)


def feature_maps(
    model: Any,
    image: Operand,
    layer: str | None = None,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """The first 64 channels that the named layer, or the first convolution, makes of one image.

    Args:
        model: A model or a layer.
        image: Of shape (rows, columns) or (rows, columns, channels).
        layer: The name of the layer whose output to show.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> mg.plots.feature_maps(layers.Conv2D(4, 3, name="edges"), np.eye(8)).get_title()
    'edges: 4 feature maps'
    """
    pixels = np.asarray(image, float)
    with mode.setting(grad=True):
        batch = pixels if pixels.ndim == 4 else np.atleast_3d(pixels)[None]
        output = model(Tensor(batch[:1], requires_grad=True))
    # A layer's output is the last node made in its scope. Two layers may have one name.
    nodes = [node for node in topological(output) if node.op and node.scope]
    last = {id(node.scope[-1]): node for node in nodes}
    maps = [node for node in last.values() if node.ndim == 4]
    if not maps:
        raise ValueError("No layer of this model gives maps of shape (rows, columns, channels).")
    if layer is None:
        convolutions = {id(node.scope[-1]) for node in nodes if any(map(_is_kernel, node.inputs))}
        node = next((node for node in maps if id(node.scope[-1]) in convolutions), maps[0])
    else:
        node = pick({node.scope[-1].name: node for node in maps}, layer, "layer with maps")
    tiles = np.moveaxis(node.numpy()[0], -1, 0)
    ax = axes(ax, (5.6, 4.4))
    _square(ax, tiles, node.scope[-1].name, "feature map")
    return sized(ax, slide)


def _is_kernel(x: Any) -> bool:
    """Whether `x` is a weight of shape `(rows, columns, channels, filters)`."""
    return isinstance(x, Variable) and x.ndim == 4


def _mosaic(ax: Axes, tiles: Array, columns: int, title: str) -> float:
    """Tiles in a grid, on one colour scale with white at 0. Returns the gap between them."""
    from matplotlib.patches import Rectangle

    (height, width), limit = tiles.shape[1:3], largest(tiles) or 1
    gap = max(0.12 * max(height, width), 0.7)
    is_small = max(columns * width, math.ceil(len(tiles) / columns) * height) <= 9
    for i, tile in enumerate(tiles):
        top, left = np.multiply(divmod(i, columns), (height + gap, width + gap))
        extent = (left, left + width, top + height, top)
        image = ax.imshow(tile, "RdBu_r", vmin=-limit, vmax=limit, extent=extent)
        ax.add_patch(Rectangle((left, top), width, height, fill=False, color=INK, linewidth=0.8))
        if is_small and tile.ndim == 2:
            write_numbers(ax, image)
            ax.set_aspect(0.7)  # numbers are wider than they are high
    if tiles.ndim == 3:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
    ax.set(xlim=(-gap, columns * (width + gap)), ylim=(top + height + gap, -gap))
    ax.set(title=plain(title), xticks=[], yticks=[], facecolor="#d5dbe1", anchor="C")
    ax.spines[:].set_visible(False)
    return float(gap)


def _square(ax: Axes, tiles: Array, name: str, what: str) -> None:
    """The first tiles, in a grid that is about as wide as it is high."""
    shown = tiles[:MOST_TILES]
    title = f"{name}: {_some(len(shown), len(tiles), what)}"
    _mosaic(ax, shown, math.ceil(math.sqrt(len(shown))), title)


def _by_channel(ax: Axes, kernel: Array, name: str) -> None:
    """A column for each filter, and a row for each channel that it reads."""
    shown = kernel[:, :, :MOST_CHANNELS, :MOST_FILTERS]
    height, width, channels, count = shown.shape
    title = f"{name}: {_some(count, kernel.shape[3], 'filter')}, "
    title += _some(channels, kernel.shape[2], "channel")
    gap = _mosaic(ax, shown.transpose(2, 3, 0, 1).reshape(-1, height, width), count, title)
    for side, n, size in ((ax.xaxis, count, width), (ax.yaxis, channels, height)):
        side.set_ticks(np.arange(n) * (size + gap) + size / 2, [str(i + 1) for i in range(n)])
    ax.set(xlabel="filter", ylabel="input channel")


def _some(shown: int, total: int, noun: str) -> str:
    return (f"{shown} of " if shown < total else "") + counted(total, noun)
