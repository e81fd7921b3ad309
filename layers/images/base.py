"""What the image layers share."""

from __future__ import annotations

from typing import Any

from minigrad import random
from minigrad.common.checks import as_number, rule
from minigrad.common.settings import Check
from minigrad.engine import Tensor
from minigrad.ops.deferral import Placeholder

from ..base import checks, options
from ..base.layer import Layer, calling
from ..base.repeated import compiled_if_repeated
from ..base.tensors import as_tensor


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
    keeps_whole_numbers = False  # or else they become floats

    def convert_input(self, x: Any) -> Any:
        if isinstance(x, dict):
            raise TypeError(f"{self} takes images alone, and no dict with their boxes or masks.")
        checks.one_input(self, x)
        x = as_tensor(x, self.dtype, floats_only=self.keeps_whole_numbers)
        # An Input of grey images without their last axis would pass for a single image. Within
        # another call it may really be one: a Sequential wires itself for what it is first given.
        is_batch = isinstance(x, Placeholder) and calling.enclosing is None
        if x.ndim > 4 or (is_batch and x.ndim == 3):
            raise ValueError(
                f"{self} expects inputs of shape (batch, height, width, channels), but got "
                f"{x.shape}. Grey images need one channel too: add it with x[..., None], and to "
                "the Input's shape."
            )
        return x


class RandomImageLayer(ImageLayer):
    """The base of the layers that change each image at random, unless `training` is False.

    So they act in `fit`, and when they are called by hand, but not in `evaluate` or `predict`.
    """

    seed = options.seed()
    seed_generator: random.SeedGenerator

    def call(self, inputs: Tensor, training: bool = True) -> Tensor:
        return self._varied(inputs) if training else inputs

    @compiled_if_repeated
    def _varied(self, inputs: Tensor) -> Tensor:
        return self.vary(inputs) if inputs.ndim > 3 else self.vary(inputs[None])[0]

    def vary(self, images: Tensor) -> Tensor:
        """Change a batch, `(batch, height, width, channels)`."""
        raise NotImplementedError

    def draw(self, images: Tensor, extent: Any) -> Tensor:
        """A number for each image, `(batch, 1, 1)`: between a pair, or within ± one number."""
        low, high = extent if isinstance(extent, tuple) else (-abs(extent), abs(extent))
        return random.uniform((len(images), 1, 1), low, high, self.dtype, self.seed_generator)
