"""The filters of a convolution, and the feature maps that they make."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.engine import Array, Operand, Tensor, Variable, mode
from minigrad.engine.backward import topological

from .common import axes, largest, pick, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TILES = 64


def filters(layer: Any, ax: Axes | None = None) -> Axes:
    """The first 64 filters of a convolution, given the layer or its kernel.

    Three input channels are shown as colour, and any other number by their mean.

    Args:
        layer: A built layer, or a kernel of shape (rows, columns, channels, filters).
        ax: The axes to draw on; by default new ones.

    >>> mg.plots.filters(np.ones((3, 3, 1, 8))).get_title()
    'kernel: 8 filters'
    """
    kernel = np.asarray(getattr(layer, "kernel", layer))
    if kernel.ndim not in (3, 4):
        raise ValueError(
            "Expected a built convolution layer, or a kernel of shape (rows, columns, channels, "
            f"filters), but got {layer if kernel.dtype == object else kernel.shape}."
        )
    tiles = np.moveaxis(kernel if kernel.ndim == 4 else kernel[None], -1, 0)
    tiles = 0.5 + tiles / (2 * largest(tiles)) if tiles.shape[-1] == 3 else tiles.mean(-1)
    return _mosaic(axes(ax, (5.6, 4.4)), tiles, getattr(layer, "name", None) or "kernel", "filters")


def feature_maps(
    model: Any, image: Operand, layer: str | None = None, ax: Axes | None = None
) -> Axes:
    """The first 64 channels that the named layer, or the first convolution, makes of one image.

    Args:
        model: A model or a layer.
        image: Of shape (rows, columns) or (rows, columns, channels).
        layer: The name of the layer whose output to show.
        ax: The axes to draw on; by default new ones.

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
    return _mosaic(axes(ax, (5.6, 4.4)), tiles, node.scope[-1].name, "feature maps")


def _is_kernel(x: Any) -> bool:
    """Whether `x` is a weight of shape `(rows, columns, channels, filters)`."""
    return isinstance(x, Variable) and x.ndim == 4


def _mosaic(ax: Axes, tiles: Array, name: str, what: str) -> Axes:
    """Tiles in a grid, on one colour scale with white at 0."""
    shown, (height, width) = tiles[:MOST_TILES], tiles.shape[1:3]
    columns, limit = math.ceil(math.sqrt(len(shown))), largest(shown)
    gap = 0.12 * max(height, width)
    for i, tile in enumerate(shown):
        top, left = np.multiply(divmod(i, columns), (height + gap, width + gap))
        extent = (left, left + width, top + height, top)
        image = ax.imshow(tile, "RdBu_r", vmin=-limit, vmax=limit, extent=extent)
    if tiles.ndim == 3:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
    count = f"{len(shown)} of {len(tiles)}" if len(shown) < len(tiles) else len(tiles)
    ax.set(xlim=(-gap, columns * (width + gap)), ylim=(top + height + gap, -gap))
    ax.set(title=plain(f"{name}: {count} {what}"), xticks=[], yticks=[], facecolor="#d5dbe1")
    ax.spines[:].set_visible(False)
    return ax
