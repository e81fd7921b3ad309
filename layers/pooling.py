"""Pooling: the maximum or the mean of each window, channel by channel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.sliding import padded, padding_for

from .base import options
from .base.layer import Layer
from .convolution import IMAGE, SEQUENCE, VOLUME


class Pooling(Layer):
    """The base of the layers that make one value of each window, for each channel."""

    pool_size = setting(options.window_sizes)
    strides = setting(
        lambda layer, name, x: (
            layer.pool_size if x is None else options.window_sizes(layer, name, x)
        )
    )
    padding = setting(one_of("valid", "same", any_case=True))

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    @property
    def window_axes(self) -> tuple[int, ...]:
        """The axes of `windows` that run within one window."""
        rank = len(self.pool_size)
        return tuple(range(rank + 1, 2 * rank + 1))

    def windows(self, x: Any, fill: float) -> Tensor:
        """All the windows of `x`, in which the padding has the value `fill`."""
        widths = padding_for(self, x.shape, self.pool_size, self.strides, self.padding)
        return ops.windows(padded(x, widths, fill), self.pool_size, self.strides)


class MaxPooling(Pooling):
    def call(self, inputs: Tensor) -> Tensor:
        return self.windows(inputs, fill=-math.inf).max(self.window_axes)  # padding never wins


class AveragePooling(Pooling):
    def call(self, inputs: Tensor) -> Tensor:
        windows = self.windows(inputs, fill=0)
        if self.padding == "valid":
            return windows.mean(self.window_axes)
        real = self.windows(np.ones((1, *inputs.shape[1:-1], 1), inputs.dtype), fill=0)
        return windows.sum(self.window_axes) / real.sum(self.window_axes)  # padding is not counted


class MaxPooling1D(MaxPooling):
    """The largest value in each window: `(batch, steps, channels)` to fewer steps.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.MaxPooling1D()([[[1], [3], [9], [4]]]).tolist()
    [[[3.0], [9.0]]]
    """

    expects = SEQUENCE


class MaxPooling2D(MaxPooling):
    """The largest value in each window: `(batch, height, width, channels)` to a smaller image.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.MaxPooling2D()(np.ones((1, 28, 28, 6))).shape
    (1, 14, 14, 6)
    """

    expects = IMAGE


class AveragePooling1D(AveragePooling):
    """The mean of each window: `(batch, steps, channels)` to fewer steps.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.AveragePooling1D(2)([[[1], [3], [9], [4]]]).tolist()
    [[[2.0], [6.5]]]
    """

    expects = SEQUENCE


class AveragePooling2D(AveragePooling):
    """The mean of each window: `(batch, height, width, channels)` to a smaller image.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.AveragePooling2D(2)(np.ones((1, 28, 28, 6))).shape
    (1, 14, 14, 6)
    """

    expects = IMAGE


class MaxPooling3D(MaxPooling):
    """The largest value in each window: `(batch, depth, height, width, channels)`, made smaller.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.MaxPooling3D()(np.ones((1, 8, 8, 8, 6))).shape
    (1, 4, 4, 4, 6)
    """

    expects = VOLUME


class AveragePooling3D(AveragePooling):
    """The mean of each window: `(batch, depth, height, width, channels)`, made smaller.

    Args:
        pool_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time; by default its own size.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.AveragePooling3D(2)(np.ones((1, 8, 8, 8, 6))).shape
    (1, 4, 4, 4, 6)
    """

    expects = VOLUME
