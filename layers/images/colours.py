"""Layers that change the contrast or the brightness of each image at random."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.common.checks import as_number, rule
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from .base import RandomImageLayer, factor

_value_range = rule(
    "the lowest and the highest value of a pixel, such as (0, 255)",
    lambda ends: len(ends) == 2 and ends[0] < ends[1],
    lambda ends: tuple(map(as_number, ends)),
)


class RandomColour(RandomImageLayer):
    """The base of the layers that change the pixels' values, and keep them in `value_range`."""

    value_range = setting(_value_range)

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())


class RandomContrast(RandomColour):
    """In training, `(x − mean) · contrast + mean`, with the mean of each image and channel.

    The shape stays the same.

    Args:
        factor: A pair `(a, b)`, the smaller first, for a contrast from `1 − a` to `1 + b`. As in
            Keras 3, a single number `b` means `(0, b)`.
        value_range: The lowest and the highest value of a pixel. The result is kept between them.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> dark, light = layers.RandomContrast(0.5)([[[100], [200]]]).numpy().ravel().tolist()
    >>> 75 <= dark <= 100 and 200 <= light <= 225
    True
    """

    factor = setting(factor(0, 1))

    def vary(self, images: Tensor) -> Tensor:
        less, more = self.factor if isinstance(self.factor, tuple) else (0, self.factor)
        contrast = self.draw(images, (1 - less, 1 + more))[..., None]
        # NumPy is quickest along whole rows, so the mean is found, and then laid out, as a row.
        row = images.mean(1, keepdims=True)
        mean = ops.broadcast_to(row.mean(2, keepdims=True), row.shape)
        return ops.clip(images * contrast + mean * (1 - contrast), *self.value_range)


class RandomBrightness(RandomColour):
    """In training, add one number to all the values of each image. The shape stays the same.

    Args:
        factor: The largest change either way, as a fraction of `value_range`. Or the pair
            `(least, most)`, in which positive numbers brighten.
        value_range: The lowest and the highest value of a pixel. The result is kept between them.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.RandomBrightness((0.5, 0.5), (0, 1))([[[0.25], [0.75]]]).numpy().ravel()
    array([0.75, 1.  ], dtype=float32)
    """

    factor = setting(factor(-1, 1))

    def vary(self, images: Tensor) -> Tensor:
        low, high = self.value_range
        change = self.draw(images, self.factor)[..., None] * (high - low)
        return ops.clip(images + change, low, high)
