"""Convolutions that filter each channel by itself, which takes far fewer weights."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.common.checks import count
from minigrad.engine import Tensor, Variable
from minigrad.ops.convolution import grouped_product

from .base import options
from .base.checks import Shape
from .convolution import IMAGE, SEQUENCE, SlidingKernel


class ChannelByChannel(SlidingKernel):
    """What the depthwise and the separable convolutions share."""

    depth_multiplier = options.structural(count)
    depthwise_initializer = options.initializer()

    def add_named_kernel(self, kind: str, shape: Shape, name: str) -> Variable:
        """Make a kernel, with the initializer, regularizer and constraint of this `kind`."""
        return self.add_weight(
            shape,
            getattr(self, f"{kind}_initializer"),
            regularizer=getattr(self, f"{kind}_regularizer"),
            constraint=getattr(self, f"{kind}_constraint"),
            name=name,
        )

    def filtered(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """A convolution in which each channel is a group of its own."""
        one_channel_each = kernel.reshape(*self.kernel_size, 1, -1)
        return grouped_product(self.windows(inputs), one_channel_each, groups=inputs.shape[-1])


class DepthwiseConv(ChannelByChannel):
    """The base of the depthwise convolutions."""

    depthwise_regularizer = options.regularizer_of("kernel")
    depthwise_constraint = options.constraint_of("kernel")

    def __init__(
        self,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        depth_multiplier: int = 1,
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        channels = self.fix_axis(input_shape)
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.kernel = self.add_named_kernel("depthwise", shape, "kernel")
        self.add_bias((channels * self.depth_multiplier,))

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(self.biased(self.filtered(inputs, self.kernel)))


class SeparableConv(ChannelByChannel):
    """The base of the separable convolutions."""

    weight_names = ("depthwise_kernel", "pointwise_kernel", "bias")
    pointwise_initializer = options.initializer()
    depthwise_regularizer, pointwise_regularizer = map(options.regularizer_of, weight_names[:2])
    depthwise_constraint, pointwise_constraint = map(options.constraint_of, weight_names[:2])

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        channels = self.fix_axis(input_shape)
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.depthwise_kernel = self.add_named_kernel("depthwise", shape, "depthwise_kernel")
        shape = (*[1] * len(self.kernel_size), channels * self.depth_multiplier, self.filters)
        self.pointwise_kernel = self.add_named_kernel("pointwise", shape, "pointwise_kernel")
        self.add_bias((self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        filtered = self.filtered(inputs, self.depthwise_kernel)
        mixed = ops.matmul(filtered, self.pointwise_kernel.reshape(-1, self.filters))
        return self.activation(self.biased(mixed))


class DepthwiseConv1D(DepthwiseConv):
    """Filter each channel of `(batch, steps, channels)` by itself.

    The result is `(batch, new steps, channels · depth_multiplier)`, and the kernel
    `(*kernel_size, channels, depth_multiplier)`.

    Args:
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        depth_multiplier: How many filters each input channel has to itself.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        depthwise_initializer: How the depthwise kernel starts.
        bias_initializer: How the bias starts.
        depthwise_regularizer: A penalty on the depthwise kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        depthwise_constraint: A limit on the depthwise kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.DepthwiseConv1D(3, depth_multiplier=2)(np.ones((1, 10, 3))).shape
    (1, 8, 6)
    """

    expects = SEQUENCE


class SeparableConv1D(SeparableConv):
    """Filter each channel by itself (depthwise), and then mix the channels (pointwise).

    It takes `(batch, steps, channels)` to `(batch, new steps, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        depth_multiplier: How many filters each input channel has to itself.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        depthwise_initializer: How the depthwise kernel starts.
        pointwise_initializer: How the pointwise kernel starts.
        bias_initializer: How the bias starts.
        depthwise_regularizer: A penalty on the depthwise kernel, which is added to the loss.
        pointwise_regularizer: A penalty on the pointwise kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        depthwise_constraint: A limit on the depthwise kernel, enforced after each update.
        pointwise_constraint: A limit on the pointwise kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.SeparableConv1D(16, 3)(np.ones((1, 10, 3))).shape
    (1, 8, 16)
    """

    expects = SEQUENCE


class DepthwiseConv2D(DepthwiseConv):
    """Filter each channel of `(batch, height, width, channels)` by itself.

    The result is `(batch, new height, new width, channels · depth_multiplier)`, and the kernel
    `(*kernel_size, channels, depth_multiplier)`.

    Args:
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        depth_multiplier: How many filters each input channel has to itself.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        depthwise_initializer: How the depthwise kernel starts.
        bias_initializer: How the bias starts.
        depthwise_regularizer: A penalty on the depthwise kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        depthwise_constraint: A limit on the depthwise kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.DepthwiseConv2D(3, depth_multiplier=2)(np.ones((1, 8, 8, 3))).shape
    (1, 6, 6, 6)
    """

    expects = IMAGE


class SeparableConv2D(SeparableConv):
    """Filter each channel by itself (depthwise), and then mix the channels (pointwise).

    It takes `(batch, height, width, channels)` to `(batch, new height, new width, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        depth_multiplier: How many filters each input channel has to itself.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        depthwise_initializer: How the depthwise kernel starts.
        pointwise_initializer: How the pointwise kernel starts.
        bias_initializer: How the bias starts.
        depthwise_regularizer: A penalty on the depthwise kernel, which is added to the loss.
        pointwise_regularizer: A penalty on the pointwise kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        depthwise_constraint: A limit on the depthwise kernel, enforced after each update.
        pointwise_constraint: A limit on the pointwise kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.SeparableConv2D(16, 3)(np.ones((1, 8, 8, 3))).shape
    (1, 6, 6, 16)
    """

    expects = IMAGE
