"""Global pooling: the maximum or the mean of a whole sequence or image, channel by channel."""

from __future__ import annotations

import math
from typing import Any

from minigrad import ops
from minigrad.common.checks import flag, one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from .base import checks
from .base.layer import Layer
from .convolution import IMAGE, SEQUENCE, VOLUME


def _channels_place(layer: Layer, name: str, value: Any) -> Any:
    value = one_of("channels_last", "channels_first")(layer, name, value or "channels_last")
    batch, *space, channels = type(layer).expects
    is_first = value == "channels_first"
    layer.expects = (batch, channels, *space) if is_first else (batch, *space, channels)
    return value


class GlobalPooling(Layer):
    """One value a channel, from the steps that are not masked; 0 if all of them are."""

    data_format = setting(_channels_place)
    keepdims = setting(flag)

    def __init__(
        self, data_format: str | None = None, keepdims: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.data_format, self.keepdims = data_format, keepdims

    @property
    def over(self) -> tuple[int, ...]:
        """The axes that are pooled: all but the batch and the channels."""
        return tuple(i for i, name in enumerate(self.expects) if i and name != "channels")

    def real(self, mask: Tensor, inputs: Tensor) -> Tensor:
        """The mask, which has no axis for the channels, in a shape that broadcasts against them."""
        checks.mask(self, mask, tuple(inputs.shape[i] for i in (0, *self.over)))
        return ops.expand_dims(mask, self.expects.index("channels"))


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
    """`(batch, steps, channels)` to `(batch, channels)`, by the largest real step.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalMaxPooling1D()([[[1], [3], [9]]], mask=[[True, True, False]]).item()
    3.0
    """

    expects = SEQUENCE


class GlobalMaxPooling2D(GlobalMaxPooling):
    """`(batch, height, width, channels)` to `(batch, channels)`, by the largest pixel.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalMaxPooling2D()(np.ones((1, 7, 7, 6))).shape
    (1, 6)
    """

    expects = IMAGE


class GlobalAveragePooling1D(GlobalAveragePooling):
    """`(batch, steps, channels)` to `(batch, channels)`, by the mean of the real steps.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalAveragePooling1D()([[[1], [3], [9]]], mask=[[True, True, False]]).item()
    2.0
    """

    expects = SEQUENCE


class GlobalAveragePooling2D(GlobalAveragePooling):
    """`(batch, height, width, channels)` to `(batch, channels)`, by the mean pixel.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalAveragePooling2D()(np.ones((1, 7, 7, 6))).shape
    (1, 6)
    """

    expects = IMAGE


class GlobalMaxPooling3D(GlobalMaxPooling):
    """`(batch, depth, height, width, channels)` to `(batch, channels)`, by the largest value.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalMaxPooling3D()(np.ones((1, 7, 7, 7, 6))).shape
    (1, 6)
    """

    expects = VOLUME


class GlobalAveragePooling3D(GlobalAveragePooling):
    """`(batch, depth, height, width, channels)` to `(batch, channels)`, by the mean value.

    Args:
        data_format: "channels_last", which None also means, or "channels_first" if the channels
            come straight after the batch.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GlobalAveragePooling3D()(np.ones((1, 7, 7, 7, 6))).shape
    (1, 6)
    """

    expects = VOLUME
