"""Layers that keep their input's shape and mask: activations, rescaling, dropout and noise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import activations, ops, random
from minigrad.engine import Axis, Tensor, numbers
from minigrad.ops.reductions import axes_of

from .base import checks
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import aligned, mask_of
from .convolution import IMAGE, SEQUENCE
from .core import check_softmax


class Elementwise(Layer):
    expects: tuple[str, ...] = ("...",)
    supports_masking = True


class Activation(Elementwise):
    """An activation function, given by name or itself, as a layer."""

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def build(self, input_shape: Shape) -> None:
        check_softmax(self, self.activation, input_shape[-1] if input_shape else None)

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(Elementwise):
    """max(x, 0), with the options of `activations.relu`."""

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.max_value = None if max_value is None else checks.amount(self, "max_value", max_value)
        self.negative_slope = checks.amount(self, "negative_slope", negative_slope)
        self.threshold = checks.amount(self, "threshold", threshold)

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Elementwise):
    """x where it is positive, and `negative_slope · x` elsewhere; older scripts say `alpha`."""

    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        slope = kwargs.pop("alpha", negative_slope)
        super().__init__(**kwargs)
        self.negative_slope = checks.amount(self, "negative_slope", slope)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.leaky_relu(inputs, self.negative_slope)


class ELU(Elementwise):
    """x where it is positive, and `alpha · (exp(x) − 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.elu(inputs, self.alpha)


def masked_softmax(scores: Tensor, allowed: Any, axis: Axis = -1) -> Tensor:
    """A softmax over the allowed scores. The rest get 0, even in a row with none allowed."""
    lowest = float(np.finfo(scores.dtype).min) / 2
    return ops.where(allowed, ops.softmax(ops.where(allowed, scores, lowest), axis), 0)


class Softmax(Elementwise):
    """Probabilities along `axis`, with none for the positions that a mask leaves out."""

    def __init__(self, axis: Axis = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def build(self, input_shape: Shape) -> None:
        if self.axis == -1 and len(input_shape) == 2:
            check_softmax(self, activations.softmax, input_shape[-1])

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is not None and mask is mask_of(inputs):  # padding, which covers the first axes
            crosses_steps = min(axes_of(inputs, self.axis)) < mask.ndim
            mask = aligned(mask, inputs) if crosses_steps else None
        if mask is None:
            return activations.softmax(inputs, self.axis)
        return masked_softmax(inputs, mask, self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask_of(inputs)


class Rescaling(Elementwise):
    """`x · scale + offset`, with one number for each or one a channel.

    >>> layers.Rescaling(1 / 255)(np.array([0, 255], np.uint8)).numpy()
    array([0., 1.], dtype=float32)
    """

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = numbers(scale).tolist(), numbers(offset).tolist()

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * np.array(self.scale, self.dtype) + np.array(self.offset, self.dtype)


class Dropout(Elementwise):
    """In training, zero a random fraction `rate` of the values and scale up the rest.

    An axis of size 1 in `noise_shape` shares one draw.

    >>> layers.Dropout(0.5)(np.ones(3)).numpy()
    array([1., 1., 1.], dtype=float32)
    """

    def __init__(
        self,
        rate: float,
        noise_shape: Sequence[int | None] | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.rate = checks.rate(self, "rate", rate)
        self.noise_shape = noise_shape and checks.shape(self, "noise_shape", noise_shape)
        self.seed, self.seed_generator = seed, random.SeedGenerator(seed)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        return random.dropout(inputs, self.rate, self.noise_shape, self.seed_generator)


class SpatialDropout(Dropout):
    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(rate, (None, *[1] * (len(self.expects) - 2), None), seed, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "noise_shape"}


class SpatialDropout1D(SpatialDropout):
    """Drop whole channels of a sequence."""

    expects = SEQUENCE


class SpatialDropout2D(SpatialDropout):
    """Drop whole channels of an image."""

    expects = IMAGE


class GaussianNoise(Elementwise):
    """In training, add normal noise of deviation `stddev`."""

    def __init__(self, stddev: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev = checks.amount(self, "stddev", stddev)
        self.seed, self.seed_generator = seed, random.SeedGenerator(seed)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return inputs
        return random.normal(inputs.shape, inputs, self.stddev, self.dtype, self.seed_generator)
