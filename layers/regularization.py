"""Layers against overfitting: dropout, noise, and a penalty. They keep the shape and the mask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import activations, ops, random, regularizers
from minigrad.common.checks import below_one, not_negative, optional
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from .base import checks, options
from .convolution import IMAGE, SEQUENCE
from .elementwise import Elementwise


class Dropout(Elementwise):
    """In training, zero a random fraction `rate` of the values and scale up the rest.

    The shape stays the same. Outside training, so do the values.

    Args:
        rate: The fraction of the values that are dropped, at least 0 and below 1.
        noise_shape: The shape of the random draw. Along an axis of size 1, the values are kept or
            dropped together. None stands for the input's size.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Dropout(0.5)(np.ones(3)).numpy()
    array([1., 1., 1.], dtype=float32)
    """

    rate = setting(below_one)
    noise_shape = setting(optional(checks.shape))
    seed = options.seed()
    seed_generator: random.SeedGenerator

    def __init__(
        self,
        rate: float,
        noise_shape: Sequence[int | None] | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        return random.dropout(inputs, self.rate, self.noise_shape, self.seed_generator)


class SpatialDropout1D(Dropout):
    """In training, drop whole channels of `(batch, steps, channels)`. The shape stays the same.

    Args:
        rate: The fraction of the channels that are dropped.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> y = layers.SpatialDropout1D(0.5)(np.ones((1, 2, 8)), training=True)
    >>> y[0, 0].tolist() == y[0, 1].tolist()
    True
    """

    expects, not_saved = SEQUENCE, ("noise_shape",)
    noise_shape = setting(fixed=True)

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(rate, (None, 1, None), seed, **kwargs)


class SpatialDropout2D(Dropout):
    """In training, drop whole channels of `(batch, height, width, channels)`. The shape stays.

    Args:
        rate: The fraction of the channels that are dropped.
        data_format: Only "channels_last" is supported, which None also means.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.SpatialDropout2D(0.5)(np.ones((1, 4, 4, 8)), training=True).shape
    (1, 4, 4, 8)
    """

    expects, not_saved = IMAGE, ("noise_shape",)
    noise_shape = setting(fixed=True)

    def __init__(
        self, rate: float, data_format: str | None = None, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(rate, (None, 1, 1, None), seed, data_format=data_format, **kwargs)


class AlphaDropout(Dropout):
    """Dropout for networks of SELU units, which keeps a mean of 0 and a variance of 1.

    In training, a dropped value becomes the lowest that a SELU can give. All the values are then
    scaled and shifted back to that mean and variance. The shape stays the same.

    Args:
        rate: The fraction of the values that are dropped, at least 0 and below 1.
        noise_shape: The shape of the random draw. Along an axis of size 1, the values are kept or
            dropped together. None stands for the input's size.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> y = layers.AlphaDropout(0.2)(mg.random.normal((100_000,)), training=True)
    >>> round(y.std().item(), 1)
    1.0
    """

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        lowest = -activations.SELU_SCALE * activations.SELU_ALPHA
        keep = random.kept(inputs.shape, self.rate, self.noise_shape, self.seed_generator)
        mean, variance = self.rate * lowest, (1 - self.rate) * (1 + self.rate * lowest**2)
        return (ops.where(keep, inputs, lowest) - mean) * variance**-0.5  # type: ignore[no-any-return]


class GaussianNoise(Elementwise):
    """In training, add normal noise to each value. The shape stays the same.

    Args:
        stddev: The standard deviation of the noise.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GaussianNoise(0.1)([[1, 2]], training=False).tolist()
    [[1.0, 2.0]]
    """

    stddev = setting(not_negative)
    seed = options.seed()
    seed_generator: random.SeedGenerator

    def __init__(self, stddev: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev, self.seed = stddev, seed

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return inputs
        return random.normal(inputs.shape, inputs, self.stddev, self.dtype, self.seed_generator)


class ActivityRegularization(Elementwise):
    """Hand the input on, and add `l1 · Σ|x| + l2 · Σx²` to the loss, as a mean over the rows.

    Args:
        l1: The factor of the sum of absolute values.
        l2: The factor of the sum of squares.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layer = layers.ActivityRegularization(l1=0.5)
    >>> layer([[3, -4]]).tolist(), layer.losses[0].item()
    ([[3.0, -4.0]], 3.5)
    """

    l1, l2 = setting(not_negative), setting(not_negative)

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.l1, self.l2 = l1, l2

    def call(self, inputs: Tensor) -> Tensor:
        self.penalize_activity(inputs, regularizers.L1L2(self.l1, self.l2))
        return inputs
