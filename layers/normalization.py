"""Layers that shift and scale their input to a mean of 0 and a variance of 1."""

from __future__ import annotations

from typing import Any

from minigrad import config, ops
from minigrad.common.checks import fraction, not_negative
from minigrad.common.masks import aligned
from minigrad.common.settings import setting
from minigrad.engine import Tensor, no_grad, tree

from .base import checks, options
from .base.checks import Shape
from .base.layer import Layer


class AlongAxes(Layer):
    """A layer whose weights have one value for each position along `axis` (one, or several)."""

    expects = ("batch", "...")
    supports_masking = True
    axis = options.structural()

    def axes(self, shape: Shape) -> tuple[int, ...]:
        """The axes that `axis` names, counted from the front."""
        given = [] if self.axis is None else tree.leaves(self.axis)
        return tuple(sorted(checks.axis(self, axis, shape) for axis in given))

    def other_axes(self, shape: Shape) -> tuple[int, ...]:
        """The axes that `axis` does not name."""
        axes = self.axes(shape)
        return tuple(i for i in range(len(shape)) if i not in axes)

    def weight_shape(self, shape: Shape) -> Shape:
        """The sizes of the `axes`, which later inputs must have too."""
        return tuple(self.fix_axis(shape, axis - len(shape)) for axis in self.axes(shape))

    def lined_up(self, weight: Tensor, x: Tensor) -> Tensor:
        """A weight in a shape that broadcasts against `x`."""
        axes = self.axes(x.shape)
        shape = tuple(n if i in axes else 1 for i, n in enumerate(x.shape))[min(axes, default=0) :]
        return weight if weight.shape == shape else weight.reshape(shape)


class LearntNormalization(AlongAxes):
    """`gamma · (x − mean) / √(variance + epsilon) + beta`, where gamma and beta are learnt."""

    weight_names: tuple[str, ...] = ("gamma", "beta")
    epsilon = setting(not_negative)
    center, scale = options.structural(), options.structural()
    gamma_initializer, beta_initializer = options.initializer(), options.initializer()
    gamma_regularizer, beta_regularizer = map(options.regularizer_of, weight_names)
    gamma_constraint, beta_constraint = map(options.constraint_of, weight_names)

    def add_gamma_and_beta(self, shape: Shape) -> None:
        """Make those of the two weights that `scale` and `center` ask for."""
        self.gamma = self.beta = None
        if self.scale:
            self.gamma = self.add_weight(
                shape,
                self.gamma_initializer,
                regularizer=self.gamma_regularizer,
                constraint=self.gamma_constraint,
                name="gamma",
            )
        if self.center:
            self.beta = self.add_weight(
                shape,
                self.beta_initializer,
                regularizer=self.beta_regularizer,
                constraint=self.beta_constraint,
                name="beta",
            )

    def normalize(self, deviation: Tensor, variance: Tensor) -> Tensor:
        """Apply the equation, given `x − mean` as the `deviation`."""
        y = deviation * ops.rsqrt(variance + self.epsilon)
        y = y if self.gamma is None else y * self.lined_up(self.gamma, y)
        return y if self.beta is None else y + self.lined_up(self.beta, y)


class LayerNormalization(LearntNormalization):
    """Normalise each sample by its own mean and variance. The shape stays the same.

    The result is `gamma · (x − mean) / √(variance + epsilon) + beta`.

    Args:
        axis: The axis, or list of axes, over which the mean and variance are taken.
        epsilon: A small number that keeps the division safe.
        center: Whether to add beta, which is learnt.
        scale: Whether to multiply by gamma, which is learnt.
        beta_initializer: How beta starts.
        gamma_initializer: How gamma starts.
        beta_regularizer: A penalty on beta, which is added to the loss.
        gamma_regularizer: A penalty on gamma, which is added to the loss.
        beta_constraint: A limit on beta, enforced after each update.
        gamma_constraint: A limit on gamma, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.LayerNormalization(epsilon=0)([[1, 5]]).numpy()
    array([[-1.,  1.]], dtype=float32)
    """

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
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        self.add_gamma_and_beta(self.weight_shape(input_shape))

    def call(self, inputs: Tensor) -> Tensor:
        axes = self.axes(inputs.shape)
        deviation = inputs - inputs.mean(axes, keepdims=True)
        return self.normalize(deviation, ops.square(deviation).mean(axes, keepdims=True))


class BatchNormalization(LearntNormalization):
    """Normalise each channel: in training over the batch, and otherwise by moving averages.

    The result is `gamma · (x − mean) / √(variance + epsilon) + beta`, in the input's shape.
    Masked steps are not counted. A frozen layer always uses its moving averages.

    Args:
        axis: The axis of the channels. The mean and variance are taken over all the others.
        momentum: How much of a moving average is kept at each batch.
        epsilon: A small number that keeps the division safe.
        center: Whether to add beta, which is learnt.
        scale: Whether to multiply by gamma, which is learnt.
        beta_initializer: How beta starts.
        gamma_initializer: How gamma starts.
        moving_mean_initializer: How the moving mean starts.
        moving_variance_initializer: How the moving variance starts.
        beta_regularizer: A penalty on beta, which is added to the loss.
        gamma_regularizer: A penalty on gamma, which is added to the loss.
        beta_constraint: A limit on beta, enforced after each update.
        gamma_constraint: A limit on gamma, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.BatchNormalization(epsilon=0)([[1], [5]], training=True).tolist()
    [[-1.0], [1.0]]
    """

    weight_names = (*LearntNormalization.weight_names, "moving_mean", "moving_variance")
    momentum = setting(fraction)
    moving_mean_initializer = options.initializer()
    moving_variance_initializer = options.initializer()

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        shape = self.weight_shape(input_shape)
        self.add_gamma_and_beta(shape)
        self.moving_mean = self.add_weight(
            shape, self.moving_mean_initializer, trainable=False, name="moving_mean"
        )
        self.moving_variance = self.add_weight(
            shape, self.moving_variance_initializer, trainable=False, name="moving_variance"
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
