"""What the image layers share."""

from __future__ import annotations

from typing import Any

from minigrad import random
from minigrad.common.checks import as_number, rule
from minigrad.common.settings import Check
from minigrad.engine import Tensor

from ..base import options
from ..base.checks import Shape
from ..base.layer import Layer


def factor(least: float, most: float) -> Check:
    """A check for the extent of a random change: one number, or a pair, within these limits."""

    def convert(value: Any) -> Any:
        is_pair = isinstance(value, (tuple, list)) and len(value) == 2
        return tuple(sorted(map(as_number, value))) if is_pair else as_number(value)

    return rule(
        f"a number from {least} to {most}, or a pair of them",
        lambda x: all(least <= n <= most for n in (x if isinstance(x, tuple) else (x,))),
        convert,
    )


class ImageLayer(Layer):
    """The base of the layers that take one image, or a batch of images."""

    expects = ("...", "height", "width", "channels")

    def build(self, input_shape: Shape) -> None:
        # An Input of grey images without their last axis would pass for a single image.
        if len(input_shape) > 4 or (len(input_shape) == 3 and input_shape[0] is None):
            raise ValueError(
                f"{self} expects inputs of shape (batch, height, width, channels), but got "
                f"{input_shape}. Grey images need one channel too: add it with x[..., None], and "
                "to the Input's shape."
            )


class RandomImageLayer(ImageLayer):
    """The base of the layers that change each image at random, unless `training` is False.

    So they act in `fit`, and when they are called by hand, but not in `evaluate` or `predict`.
    """

    seed = options.seed()
    seed_generator: random.SeedGenerator

    def call(self, inputs: Tensor, training: bool = True) -> Tensor:
        if not training:
            return inputs
        return self.vary(inputs) if inputs.ndim > 3 else self.vary(inputs[None])[0]

    def vary(self, images: Tensor) -> Tensor:
        """Change a batch, `(batch, height, width, channels)`."""
        raise NotImplementedError

    def draw(self, images: Tensor, extent: Any) -> Tensor:
        """A number for each image, `(batch, 1, 1)`: between a pair, or within ± one number."""
        low, high = extent if isinstance(extent, tuple) else (-abs(extent), abs(extent))
        return random.uniform((len(images), 1, 1), low, high, self.dtype, self.seed_generator)
