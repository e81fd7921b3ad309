"""Layers that flip, turn, zoom or shift each image at random, so a model sees more variety."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import number, one_of, optional
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor

from .base import RandomImageLayer, factor
from .sampling import FILL_MODES, sample

_FLIPPED_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (1, 2)}


class RandomFlip(RandomImageLayer):
    """In training, mirror each image with probability 1/2. The shape stays the same.

    Args:
        mode: "horizontal" swaps left and right, and "vertical" top and bottom.
            "horizontal_and_vertical" does both or neither; for separate chances, use two layers.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> flipped = layers.RandomFlip("horizontal")(np.tile([[[1], [2]]], (100, 1, 1, 1)))
    >>> np.unique(flipped.numpy().reshape(100, 2), axis=0).tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """

    mode = setting(one_of(*_FLIPPED_AXES))

    def __init__(
        self,
        mode: str = "horizontal_and_vertical",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def vary(self, images: Tensor) -> Tensor:
        chosen = self.draw(images, 1)[..., None] < 0
        return ops.where(chosen, ops.flip(images, _FLIPPED_AXES[self.mode]), images)


class RandomWarp(RandomImageLayer):
    """The base of the layers that read each new pixel from another place in the old image."""

    fill_mode = setting(one_of(*FILL_MODES))
    interpolation = setting(one_of("bilinear", "nearest"))
    fill_value = setting(number)

    def vary(self, images: Tensor) -> Tensor:
        height, width = images.shape[1:3]
        middle_row, middle_column = (height - 1) / 2, (width - 1) / 2
        y = np.arange(height, dtype=self.dtype)[:, None] - middle_row
        x = np.arange(width, dtype=self.dtype) - middle_column
        old_y, old_x = self.source(images, y, x)
        rows, columns = old_y + middle_row, old_x + middle_column
        return sample(images, rows, columns, self.interpolation, self.fill_mode, self.fill_value)

    def source(self, images: Tensor, y: Array, x: Array) -> tuple[Tensor, Tensor]:
        """Where the pixel that is `y` below the centre and `x` to its right is read from."""
        raise NotImplementedError


class RandomRotation(RandomWarp):
    """In training, turn each image about its centre. The shape stays the same.

    Args:
        factor: The largest angle either way, as a fraction of a whole turn: 0.1 is 36°. Or the
            pair `(least, most)`, in which positive angles are anticlockwise.
        fill_mode: What lies beyond the edges: "reflect" for a mirror image, "wrap" for the opposite
            side, "nearest" for the last pixel again, or "constant" for `fill_value`.
        interpolation: How to read between pixels: "bilinear" or "nearest".
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        fill_value: What lies beyond the edges, for "constant".
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> image = np.array([[[1], [2]], [[3], [4]]])
    >>> layers.RandomRotation((0.25, 0.25), interpolation="nearest")(image)[..., 0].tolist()
    [[2.0, 4.0], [1.0, 3.0]]
    """

    factor = setting(factor(-1, 1))

    def __init__(
        self,
        factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def source(self, images: Tensor, y: Array, x: Array) -> tuple[Tensor, Tensor]:
        angle = 2 * math.pi * self.draw(images, self.factor)
        sin, cos = ops.sin(angle), ops.cos(angle)
        return sin * x + cos * y, cos * x - sin * y


class RandomZoom(RandomWarp):
    """In training, zoom in on the centre of each image, or out from it. The shape stays the same.

    Args:
        height_factor: How much more or less of the height may be shown: 0.2 shows 80% to 120%.
            Or the pair `(least, most)`, in which positive numbers zoom out.
        width_factor: Likewise for the width. With None, it is zoomed just as the height is.
        fill_mode: What lies beyond the edges: "reflect" for a mirror image, "wrap" for the opposite
            side, "nearest" for the last pixel again, or "constant" for `fill_value`.
        interpolation: How to read between pixels: "bilinear" or "nearest".
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        fill_value: What lies beyond the edges, for "constant".
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.RandomZoom((-0.5, -0.5))([[[0], [4], [8]]]).numpy().ravel()
    array([2., 4., 6.], dtype=float32)
    """

    height_factor, width_factor = setting(factor(-1, 1)), setting(optional(factor(-1, 1)))

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any = None,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def source(self, images: Tensor, y: Array, x: Array) -> tuple[Tensor, Tensor]:
        down = 1 + self.draw(images, self.height_factor)
        across = down if self.width_factor is None else 1 + self.draw(images, self.width_factor)
        return down * y, across * x


class RandomTranslation(RandomWarp):
    """In training, shift each image. The shape stays the same.

    Args:
        height_factor: The largest shift up or down, as a fraction of the height. Or the pair
            `(least, most)`, in which positive numbers are downwards.
        width_factor: Likewise for the width. Positive numbers are to the right.
        fill_mode: What lies beyond the edges: "reflect" for a mirror image, "wrap" for the opposite
            side, "nearest" for the last pixel again, or "constant" for `fill_value`.
        interpolation: How to read between pixels: "bilinear" or "nearest".
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        fill_value: What lies beyond the edges, for "constant".
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.RandomTranslation(0, (0.5, 0.5), "constant")([[[7], [8]]]).numpy().ravel()
    array([0., 7.], dtype=float32)
    """

    height_factor, width_factor = setting(factor(-1, 1)), setting(factor(-1, 1))

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def source(self, images: Tensor, y: Array, x: Array) -> tuple[Tensor, Tensor]:
        down = self.draw(images, self.height_factor) * len(y)
        across = self.draw(images, self.width_factor) * len(x)
        return -down + y, -across + x
