"""Layers that shift and scale their input to a mean of 0 and a variance of 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import config, constraints, initializers, ops, regularizers
from minigrad.engine import Tensor, no_grad, numbers, tree

from .base import checks
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import aligned
from .core import add_configured_weight


class AlongAxes(Layer):
    """A layer whose weights have one value for each position along `axis` (one, or several)."""

    expects = ("batch", "...")
    supports_masking = True
    axis: Any

    def axes(self, shape: Shape) -> tuple[int, ...]:
        given = [] if self.axis is None else tree.leaves(self.axis)
        return tuple(sorted(checks.axis(self, axis, shape) for axis in given))

    def other_axes(self, shape: Shape) -> tuple[int, ...]:
        axes = self.axes(shape)
        return tuple(i for i in range(len(shape)) if i not in axes)

    def weight_shape(self, shape: Shape) -> Shape:
        return tuple(self.fix_axis(shape, axis - len(shape)) for axis in self.axes(shape))

    def lined_up(self, weight: Tensor, x: Tensor) -> Tensor:
        """A weight in a shape that broadcasts against `x`."""
        axes = self.axes(x.shape)
        shape = tuple(n if i in axes else 1 for i, n in enumerate(x.shape))[min(axes, default=0) :]
        return weight if weight.shape == shape else weight.reshape(shape)


class LearntNormalization(AlongAxes):
    """`gamma · (x − mean) / √(variance + epsilon) + beta`, where gamma and beta are learnt."""

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.axis, self.center, self.scale = axis, center, scale
        self.epsilon = checks.amount(self, "epsilon", epsilon)
        self.beta_initializer = initializers.get(beta_initializer)
        self.gamma_initializer = initializers.get(gamma_initializer)
        self.beta_regularizer = regularizers.get(beta_regularizer)
        self.gamma_regularizer = regularizers.get(gamma_regularizer)
        self.beta_constraint = constraints.get(beta_constraint)
        self.gamma_constraint = constraints.get(gamma_constraint)

    def build(self, input_shape: Shape) -> None:
        shape = self.weight_shape(input_shape)
        self.gamma = add_configured_weight(self, "gamma", shape) if self.scale else None
        self.beta = add_configured_weight(self, "beta", shape) if self.center else None

    def normalize(self, deviation: Tensor, variance: Tensor) -> Tensor:
        y = deviation * ops.rsqrt(variance + self.epsilon)
        y = y if self.gamma is None else y * self.lined_up(self.gamma, y)
        return y if self.beta is None else y + self.lined_up(self.beta, y)


class LayerNormalization(LearntNormalization):
    """Normalise each sample by its own mean and variance over `axis`.

    >>> layers.LayerNormalization(epsilon=0)([[1, 5]]).numpy()
    array([[-1.,  1.]], dtype=float32)
    """

    def call(self, inputs: Tensor) -> Tensor:
        axes = self.axes(inputs.shape)
        deviation = inputs - inputs.mean(axes, keepdims=True)
        return self.normalize(deviation, ops.square(deviation).mean(axes, keepdims=True))


class BatchNormalization(LearntNormalization):
    """Normalise each channel: in training over the batch, and otherwise by moving averages.

    Masked steps are not counted. A frozen layer always uses its moving averages.
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        *,
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, epsilon, **kwargs)
        self.momentum = checks.amount(self, "momentum", momentum, most=1)
        self.moving_mean_initializer = initializers.get(moving_mean_initializer)
        self.moving_variance_initializer = initializers.get(moving_variance_initializer)

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        shape = self.weight_shape(input_shape)
        self.moving_mean = add_configured_weight(self, "moving_mean", shape, trainable=False)
        self.moving_variance = add_configured_weight(
            self, "moving_variance", shape, trainable=False
        )

    def call(self, inputs: Tensor, training: bool = False, mask: Tensor | None = None) -> Tensor:
        if not (training and self.trainable):
            deviation = inputs - self.lined_up(self.moving_mean, inputs)
            return self.normalize(deviation, self.lined_up(self.moving_variance, inputs))

        checks.mask(self, mask, inputs.shape[:-1])
        mean = self._average(inputs, mask)
        deviation = inputs - mean
        variance = self._average(ops.square(deviation), mask)
        for moving, batch in ((self.moving_mean, mean), (self.moving_variance, variance)):
            with no_grad():
                moving.assign(
                    self.momentum * moving + (1 - self.momentum) * batch.reshape(moving.shape)
                )
        return self.normalize(deviation, variance)

    def _average(self, x: Tensor, mask: Tensor | None) -> Tensor:
        over = self.other_axes(x.shape)
        if mask is None:
            return x.mean(over, keepdims=True)
        real = ops.broadcast_to(aligned(mask, x), x.shape)
        count = real.astype(x.dtype).sum(over, keepdims=True)
        return ops.where(real, x, 0).sum(over, keepdims=True) / (count + config.epsilon())


class Normalization(AlongAxes):
    """Standardise features by a fixed mean and variance: given, or measured by `adapt(data)`.

    >>> layer = layers.Normalization()
    >>> layer.adapt([[10.0], [30.0]])
    >>> layer([[40.0]]).item()
    2.0
    """

    def __init__(
        self,
        axis: Any = -1,
        mean: Any = None,
        variance: Any = None,
        invert: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if (mean is None) != (variance is None):
            raise ValueError(f"{self} needs both a mean and a variance, or neither.")
        self.axis, self.invert = axis, invert
        self.given = None if mean is None else (numbers(mean).tolist(), numbers(variance).tolist())

    def build(self, input_shape: Shape) -> None:
        shape = self.weight_shape(input_shape)
        if self.given:
            self.mean, self.variance = (ops.full(shape, x, self.dtype) for x in self.given)
        else:
            self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
            self.variance = self.add_weight(shape, "ones", trainable=False, name="variance")
            self.count = self.add_weight((), "zeros", "int32", name="count")

    def adapt(self, data: Any) -> None:
        """Take the mean and variance from an array of samples."""
        x = numbers(data)
        if self.given or not x.size:
            raise ValueError(f"{self} can only adapt to some data, and if given no mean itself.")
        self.build((None, *x.shape[1:]))
        checks.input_shape(self, x.shape)
        self.mean.assign(x.mean(self.other_axes(x.shape), np.float64))
        self.variance.assign(x.var(self.other_axes(x.shape), np.float64))
        self.count.assign(len(x))

    def call(self, inputs: Tensor) -> Tensor:
        mean = self.lined_up(self.mean, inputs)
        deviation = ops.maximum(ops.sqrt(self.lined_up(self.variance, inputs)), config.epsilon())
        return inputs * deviation + mean if self.invert else (inputs - mean) / deviation

    def get_config(self) -> dict[str, Any]:
        mean, variance = self.given or (None, None)
        return super().get_config() | {"mean": mean, "variance": variance}
