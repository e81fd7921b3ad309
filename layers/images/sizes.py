"""Layers that bring images to one size: `(..., height, width, channels)`, whatever they were."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops, random
from minigrad.common.checks import count, flag, number, one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.image import INTERPOLATIONS, middle

from ..base.repeated import compiled_if_repeated
from .base import ImageLayer, RandomImageLayer


class Resizing(ImageLayer):
    """Stretch or shrink images to `(batch, height, width, channels)`. Whole numbers stay whole.

    Args:
        height: The new number of rows.
        width: The new number of columns.
        interpolation: "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5".
        crop_to_aspect_ratio: Whether to cut off two edges first, so that nothing is stretched.
        pad_to_aspect_ratio: Whether to add two borders first, so that nothing is stretched.
        fill_mode: Only "constant" is supported.
        fill_value: The value of those borders.
        antialias: Whether to take the mean over a wider area when shrinking, so that no old pixel
            is skipped.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Resizing(32, 32)(np.ones((5, 60, 80, 3))).shape
    (5, 32, 32, 3)
    """

    keeps_whole_numbers = True
    height, width = setting(count), setting(count)
    interpolation = setting(one_of(*INTERPOLATIONS))
    crop_to_aspect_ratio, pad_to_aspect_ratio = setting(flag), setting(flag)
    fill_mode, fill_value = setting(one_of("constant")), setting(number)
    antialias = setting(flag)

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False,
        pad_to_aspect_ratio: bool = False,
        fill_mode: str = "constant",
        fill_value: float = 0.0,
        antialias: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    @compiled_if_repeated
    def call(self, inputs: Tensor) -> Tensor:
        return ops.image.resize(
            inputs,
            (self.height, self.width),
            self.interpolation,
            self.antialias,
            self.crop_to_aspect_ratio,
            self.pad_to_aspect_ratio,
            fill_value=self.fill_value,
        )


class CenterCrop(ImageLayer):
    """Keep the middle of each image: `(batch, height, width, channels)`.

    From an image that is too small, the largest part with these proportions is enlarged.

    Args:
        height: The number of rows to keep.
        width: The number of columns to keep.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.CenterCrop(1, 2)([[[1], [2], [3], [4]]]).tolist()
    [[[2.0], [3.0]]]
    """

    height, width = setting(count), setting(count)

    def __init__(
        self, height: int, width: int, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def call(self, inputs: Tensor) -> Tensor:
        if inputs.shape[-3] < self.height or inputs.shape[-2] < self.width:
            return ops.image.resize(inputs, (self.height, self.width), crop_to_aspect_ratio=True)
        return middle(inputs, self.height, self.width)


class RandomCrop(RandomImageLayer):
    """In training, keep a random part of the images, the same for all of a batch.

    The result is always `(batch, height, width, channels)`. Outside training, and for images that
    are too small, it is the largest part with these proportions, resized.

    Args:
        height: The number of rows to keep.
        width: The number of columns to keep.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.RandomCrop(28, 28)(np.ones((5, 32, 32, 3))).shape
    (5, 28, 28, 3)
    """

    height, width = setting(count), setting(count)

    def __init__(
        self,
        height: int,
        width: int,
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def call(self, inputs: Tensor, training: bool = True) -> Tensor:
        if not training or inputs.shape[-3] < self.height or inputs.shape[-2] < self.width:
            return ops.image.resize(inputs, (self.height, self.width), crop_to_aspect_ratio=True)
        return super().call(inputs)

    def vary(self, images: Tensor) -> Tensor:
        batch, rows, columns, channels = images.shape
        top = random.randint((), 0, rows - self.height + 1, seed=self.seed_generator)
        left = random.randint((), 0, columns - self.width + 1, seed=self.seed_generator)
        # A slice needs Python numbers, which compiled code cannot draw. So pick the pixels.
        kept = (top + np.arange(self.height)[:, None]) * columns + (left + np.arange(self.width))
        return images.reshape(batch, rows * columns, channels)[:, kept]
