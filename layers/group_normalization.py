"""Two more ways to normalise each sample by itself: in groups of channels, or to length 1."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.common.checks import as_whole, rule, whole
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from .base import checks, options
from .base.checks import Shape
from .normalization import AlongAxes, LearntNormalization


class GroupNormalization(LearntNormalization):
    """Normalise each group of a sample's channels by its own mean and variance. The shape stays.

    The result is `gamma · (x − mean) / √(variance + epsilon) + beta`. Gamma and beta have one value
    for each channel.

    Args:
        groups: Into how many equal groups the channels are split. With -1, each is a group.
        axis: The axis of the channels.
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

    >>> layers.GroupNormalization(2, epsilon=0)([[1, 5, 30, 10]]).tolist()
    [[-1.0, 1.0, 1.0, -1.0]]
    """

    groups = options.structural(
        rule("a whole number from 1 up, or -1", lambda n: n > 0 or n == -1, as_whole)
    )
    axis = options.structural(whole)

    def __init__(
        self,
        groups: int = 32,
        axis: int = -1,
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
        if checks.axis(self, self.axis, input_shape) == 0:
            raise ValueError(f"{self} needs an axis of channels, but its axis is the batch's.")
        (channels,) = self.weight_shape(input_shape)
        if channels % self.groups:
            raise ValueError(
                f"{self} cannot split {channels} channels into {self.groups} equal groups."
            )
        self.add_gamma_and_beta((channels,))

    def call(self, inputs: Tensor) -> Tensor:
        deviation = inputs - self._group_mean(inputs)
        return self.normalize(deviation, self._group_mean(ops.square(deviation)))

    def _group_mean(self, x: Tensor) -> Tensor:
        """For each sample and channel, the mean of all the values in that channel's group."""
        means = x.mean(self.other_axes(x.shape)[1:], keepdims=True)
        if self.groups == -1:
            return means
        size = x.shape[self.axis] // self.groups
        of_groups = means.reshape(len(x), self.groups, size).mean(-1)
        return ops.repeat(of_groups, size, 1).reshape(means.shape)


class UnitNormalization(AlongAxes):
    """Divide by the Euclidean length along `axis`, so that it becomes 1. The shape stays the same.

    Args:
        axis: The axis, or list of axes, along which the length is measured.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.UnitNormalization()([[3, 4]]).numpy()
    array([[0.6, 0.8]], dtype=float32)
    """

    axis = setting()

    def __init__(self, axis: Any = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def call(self, inputs: Tensor) -> Tensor:
        return ops.normalize(inputs, self.axes(inputs.shape), epsilon=1e-12)
