"""Convolution: one product of a kernel with every window of the input. Channels come last."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.engine import Operand, Tensor

from .contraction import einsum, tensordot
from .deferral import deferrable
from .keras import convert_to_tensor
from .sliding import padded_windows, sizes_of

__all__ = ["conv"]


def window_product(windows: Tensor, kernel: Tensor, groups: int) -> Tensor:
    """Each filter's weighted sum of each window. The kernel is `(*size, channels, filters)`."""
    if groups == 1:
        return tensordot(windows, kernel, kernel.ndim - 1)
    return grouped_product(windows, kernel, groups)


def grouped_product(windows: Tensor, kernel: Tensor, groups: int) -> Tensor:
    """The product of windows with a kernel, in which each group of filters has its own channels."""
    *size, channels, filters = kernel.shape
    cell = "ijk"[: len(size)]  # the axes within a window
    windows = windows.reshape(*windows.shape[:-1], groups, channels)
    kernel = kernel.reshape(*size, channels, groups, filters // groups)
    product = einsum(f"...{cell}gc,{cell}cgf->...gf", windows, kernel)
    return product.reshape(*product.shape[:-2], filters)


@deferrable
def conv(
    inputs: Operand,
    kernel: Operand,
    strides: int | Sequence[int] = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: int | Sequence[int] = 1,
) -> Tensor:
    """Slide a kernel over a batch of sequences, images or volumes, as `Conv2D` and its kin do.

    Args:
        inputs: `(batch, *space, channels)`.
        kernel: `(*size, channels, filters)`. With a fraction of the channels, it works in groups.
        strides: How far the window moves: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(length / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.

    >>> mg.ops.conv([[[1], [2], [4]]], [[[-1]], [[1]]]).numpy().ravel()
    array([1, 2])
    """
    x, kernel = convert_to_tensor(inputs), convert_to_tensor(kernel)
    if data_format not in (None, "channels_last") or padding.lower() not in ("valid", "same"):
        raise ValueError(
            "conv has the paddings 'valid' and 'same', and only data_format='channels_last', but "
            f"got {padding=} and {data_format=}."
        )
    groups = x.ndim == kernel.ndim > 2 and kernel.size and x.shape[-1] // kernel.shape[-2]
    if not groups or x.shape[-1] % kernel.shape[-2] or kernel.shape[-1] % groups:
        raise ValueError(
            "conv takes inputs (batch, *space, channels) and a kernel (*size, channels, filters), "
            f"but got {x.shape} and {kernel.shape}."
        )
    steps = sizes_of("conv", "strides", strides, x.ndim - 2)
    gaps = sizes_of("conv", "dilation_rate", dilation_rate, x.ndim - 2)
    windows = padded_windows("conv", x, kernel.shape[:-2], steps, gaps, padding.lower())
    return window_product(windows, kernel, groups)
