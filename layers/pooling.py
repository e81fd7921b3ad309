"""Pooling: the maximum or the mean of each window, or of the whole input, channel by channel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Tensor

from .base import checks
from .base.layer import Layer
from .base.tensors import aligned
from .convolution import IMAGE, SEQUENCE, padded, padding_for


class Pooling(Layer):
    """Windows of `pool_size`, by default side by side."""

    def __init__(
        self, pool_size: Any = 2, strides: Any = None, padding: str = "valid", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        rank = len(self.expects) - 2
        self.pool_size = checks.sizes(self, "pool_size", pool_size, rank)
        self.strides = checks.sizes(
            self, "strides", pool_size if strides is None else strides, rank
        )
        self.padding = checks.choice(self, "padding", padding, ("valid", "same"))
        self.window_axes = tuple(range(rank + 1, 2 * rank + 1))

    def windows(self, x: Any, fill: float) -> Tensor:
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
    """The largest value in each window along `(batch, steps, channels)`."""

    expects = SEQUENCE


class MaxPooling2D(MaxPooling):
    """The largest value in each window of `(batch, height, width, channels)`.

    >>> layers.MaxPooling2D()(np.ones((1, 28, 28, 6))).shape
    (1, 14, 14, 6)
    """

    expects = IMAGE


class AveragePooling1D(AveragePooling):
    """The mean of each window along `(batch, steps, channels)`."""

    expects = SEQUENCE


class AveragePooling2D(AveragePooling):
    """The mean of each window of `(batch, height, width, channels)`."""

    expects = IMAGE


class GlobalPooling(Layer):
    """One value a channel, from the steps that are not masked; 0 if all of them are."""

    def __init__(self, *, keepdims: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.keepdims = keepdims
        self.over = tuple(range(1, len(self.expects) - 1))

    def real(self, mask: Tensor, inputs: Tensor) -> Tensor:
        checks.mask(self, mask, inputs.shape[:-1])
        return aligned(mask, inputs)


class GlobalMaxPooling(GlobalPooling):
    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None:
            return inputs.max(self.over, self.keepdims)
        real = self.real(mask, inputs)
        largest = ops.where(real, inputs, -math.inf).max(self.over, self.keepdims)
        return ops.where(real.any(self.over, self.keepdims), largest, 0)


class GlobalAveragePooling(GlobalPooling):
    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None:
            return inputs.mean(self.over, self.keepdims)
        real = self.real(mask, inputs)
        count = real.astype(inputs.dtype).sum(self.over, self.keepdims)
        return ops.where(real, inputs, 0).sum(self.over, self.keepdims) / ops.maximum(count, 1)


class GlobalMaxPooling1D(GlobalMaxPooling):
    """`(batch, steps, channels)` to `(batch, channels)`, by the largest real step."""

    expects = SEQUENCE


class GlobalMaxPooling2D(GlobalMaxPooling):
    """`(batch, height, width, channels)` to `(batch, channels)`, by the largest pixel."""

    expects = IMAGE


class GlobalAveragePooling1D(GlobalAveragePooling):
    """`(batch, steps, channels)` to `(batch, channels)`, by the mean of the real steps.

    >>> layers.GlobalAveragePooling1D()([[[1], [3], [9]]], mask=[[True, True, False]]).item()
    2.0
    """

    expects = SEQUENCE


class GlobalAveragePooling2D(GlobalAveragePooling):
    """`(batch, height, width, channels)` to `(batch, channels)`, by the mean pixel."""

    expects = IMAGE
