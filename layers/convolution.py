"""Convolution: one product of a kernel with every window of the input. Channels come last."""

from __future__ import annotations

from typing import Any

from minigrad import activations
from minigrad.common.checks import count, one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.convolution import window_product
from minigrad.ops.sliding import padded_windows

from .base import options
from .base.checks import Shape
from .core import Affine, check_softmax

SEQUENCE = ("batch", "steps", "channels")
IMAGE = ("batch", "height", "width", "channels")
VOLUME = ("batch", "depth", "height", "width", "channels")


class SlidingKernel(Affine):
    """The base of all the layers that slide a kernel over their input. It is not flipped."""

    filters, kernel_size = options.structural(count), options.structural(options.window_sizes)
    strides, dilation_rate = setting(options.window_sizes), setting(options.window_sizes)
    padding = setting(one_of("valid", "same", any_case=True))
    activation: activations.Activation = setting(
        lambda layer, name, value: check_softmax(layer, value, vars(layer).get("filters"))
    )

    def windows(self, inputs: Tensor) -> Tensor:
        """Every window of the padded input: `(batch, *places, *kernel_size, channels)`."""
        how = self.kernel_size, self.strides, self.dilation_rate
        return padded_windows(self, inputs, *how, self.padding)


class Conv(SlidingKernel):
    """The base of the ordinary convolutions."""

    groups = options.structural(count)

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        groups: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        channels = self.fix_axis(input_shape)
        if channels % self.groups or self.filters % self.groups:
            raise ValueError(
                f"{self} cannot split both {channels} channels and {self.filters} filters into "
                f"{self.groups} equal groups."
            )
        self.add_kernel((*self.kernel_size, channels // self.groups, self.filters))
        self.add_bias((self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(self.biased(self.convolution_op(inputs, self.kernel)))

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """The convolution alone, with no bias or activation. A subclass may change the kernel."""
        return window_product(self.windows(inputs), kernel, self.groups)


class Conv1D(Conv):
    """Convolution along a sequence: `(batch, steps, channels)` to `(batch, new steps, filters)`.

    The kernel has shape `(kernel_size, channels, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, "same" for `ceil(steps / strides)` outputs, or "causal", which
            pads only the start so that no output sees the future.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        groups: Into how many equal groups the channels and the filters are split. A filter reads
            only the channels of its own group, so the kernel has `channels / groups` of them.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Conv1D(4, 3, padding="causal")(np.ones((1, 10, 2))).shape
    (1, 10, 4)
    """

    expects = SEQUENCE
    padding = setting(one_of("valid", "same", "causal", any_case=True))


class Conv2D(Conv):
    """`(batch, height, width, channels)` to `(batch, new height, new width, filters)`.

    Each filter slides over the image. The kernel has shape `(*kernel_size, channels, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        groups: Into how many equal groups the channels and the filters are split. A filter reads
            only the channels of its own group, so the kernel has `channels / groups` of them.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Conv2D(6, 5, activation="relu")(np.ones((1, 28, 28, 1))).shape
    (1, 24, 24, 6)
    """

    expects = IMAGE


class Conv3D(Conv):
    """`(batch, depth, height, width, channels)` to a new volume, with `filters` channels.

    Each filter slides through the volume. The kernel has shape `(*kernel_size, channels, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        groups: Into how many equal groups the channels and the filters are split. A filter reads
            only the channels of its own group, so the kernel has `channels / groups` of them.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Conv3D(6, 3)(np.ones((1, 8, 8, 8, 1))).shape
    (1, 6, 6, 6, 6)
    """

    expects = VOLUME
