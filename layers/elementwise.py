"""Layers that keep their input's shape and mask: activations and rescaling."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import activations, ops
from minigrad.common.checks import count, not_negative, number, optional, rule
from minigrad.common.masks import aligned, mask_of
from minigrad.common.settings import setting
from minigrad.engine import Axis, Tensor, numbers, tree
from minigrad.ops.reductions import axes_of

from .base import checks, options
from .base.checks import Shape
from .base.layer import Layer
from .core import check_softmax


class Elementwise(Layer):
    """The base of the layers whose output has the shape and the mask of their input."""

    expects: tuple[str, ...] = ("...",)
    supports_masking = True


class Activation(Elementwise):
    """An activation function as a layer. The shape stays the same.

    Args:
        activation: A function, or the name of one, such as "relu".
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Activation("relu")([[-1, 2]]).tolist()
    [[0.0, 2.0]]
    """

    activation: activations.Activation = options.activation()

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation

    def build(self, input_shape: Shape) -> None:
        check_softmax(self, self.activation, input_shape[-1] if input_shape else None)

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(Elementwise):
    """`max(x, 0)` for each value. The shape stays the same.

    Args:
        max_value: The largest output, or None for no limit.
        negative_slope: The slope below the threshold.
        threshold: The value below which the input is cut off.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.ReLU(max_value=6)([[-1, 2, 9]]).tolist()
    [[0.0, 2.0, 6.0]]
    """

    max_value = setting(optional(rule("a number from 0 up", lambda x: x >= 0)))
    negative_slope, threshold = setting(not_negative), setting(not_negative)

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Elementwise):
    """x where it is positive, and `negative_slope · x` elsewhere. The shape stays the same.

    Args:
        negative_slope: The slope below zero. Older scripts call it `alpha`.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.LeakyReLU(0.5)([[-1, 2]]).tolist()
    [[-0.5, 2.0]]
    """

    negative_slope = setting(not_negative)

    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        slope = kwargs.pop("alpha", negative_slope)
        super().__init__(**kwargs)
        self.negative_slope = slope

    def call(self, inputs: Tensor) -> Tensor:
        return ops.leaky_relu(inputs, self.negative_slope)


def _shared_axes(layer: Layer, name: str, value: Any) -> Any:
    return [count(layer, name, axis) for axis in tree.leaves(value)]


class PReLU(Elementwise):
    """x where it is positive, and `alpha · x` elsewhere, where alpha is learnt. The shape stays.

    Alpha has the shape of one sample, with size 1 along the `shared_axes`.

    Args:
        alpha_initializer: How alpha starts.
        alpha_regularizer: A penalty on alpha, which is added to the loss.
        alpha_constraint: A limit on alpha, enforced after each update.
        shared_axes: The axes, counted from 1, along which alpha is the same. For images, `[1, 2]`
            gives one slope for each channel.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.PReLU(mg.initializers.Constant(0.25))([[-4, 2]]).tolist()
    [[-1.0, 2.0]]
    """

    expects = ("batch", "...")
    weight_names = ("alpha",)
    alpha_initializer = options.initializer()
    alpha_regularizer = options.regularizer_of("alpha")
    alpha_constraint = options.constraint_of("alpha")
    shared_axes = options.structural(optional(_shared_axes))

    def __init__(
        self,
        alpha_initializer: Any = "Zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        shared = [checks.axis(self, axis, input_shape) for axis in self.shared_axes or ()]
        axes = range(1, len(input_shape))
        self.alpha = self.add_weight(
            [1 if axis in shared else self.fix_axis(input_shape, axis) for axis in axes],
            self.alpha_initializer,
            regularizer=self.alpha_regularizer,
            constraint=self.alpha_constraint,
            name="alpha",
        )

    def call(self, inputs: Tensor) -> Tensor:
        return ops.where(inputs > 0, inputs, self.alpha * inputs)


class ELU(Elementwise):
    """x where it is positive, and `alpha · (exp(x) − 1)` elsewhere. The shape stays the same.

    Args:
        alpha: How far below zero the output can go.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.ELU()([[-100, 2]]).tolist()
    [[-1.0, 2.0]]
    """

    alpha = setting(number)

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = alpha

    def call(self, inputs: Tensor) -> Tensor:
        return ops.elu(inputs, self.alpha)


def masked_softmax(scores: Tensor, allowed: Any, axis: Axis = -1) -> Tensor:
    """A softmax over the allowed scores. The rest get 0, even in a row with none allowed."""
    lowest = float(np.finfo(scores.dtype).min) / 2
    return ops.where(allowed, ops.softmax(ops.where(allowed, scores, lowest), axis), 0)


class Softmax(Elementwise):
    """Probabilities along `axis`, with 0 where a mask is False. The shape stays the same.

    A `mask` argument only rules choices out. The output keeps the input's own mask, of its padding.

    Args:
        axis: The axis, or tuple of axes, along which the probabilities add up to 1.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Softmax()([[3, 3, 9]], mask=[[True, True, False]]).tolist()
    [[0.5, 0.5, 0.0]]
    """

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
    """`x · scale + offset`. The shape stays the same.

    Args:
        scale: The factor: one number, or a list with one for each channel.
        offset: What is added afterwards: one number, or one for each channel.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Rescaling(1 / 255)(np.array([0, 255], np.uint8)).numpy()
    array([0., 1.], dtype=float32)
    """

    scale = setting(lambda layer, name, value: numbers(value).tolist())
    offset = setting(lambda layer, name, value: numbers(value).tolist())

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = scale, offset

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * np.array(self.scale, self.dtype) + np.array(self.offset, self.dtype)
