"""Convolution: one product of a kernel with every window of the input. Channels come last."""

from __future__ import annotations

from typing import Any

from minigrad import activations, ops
from minigrad.common.checks import count, one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.sliding import overlap_add

from .base import options
from .base.checks import Shape
from .base.layer import Layer
from .core import Affine, check_softmax

SEQUENCE = ("batch", "steps", "channels")
IMAGE = ("batch", "height", "width", "channels")


def padding_for(
    layer: Layer, shape: Shape, spans: Shape, strides: Shape, padding: str
) -> list[tuple[int, int]]:
    """How many values to add before and after each axis of `shape`, for windows that cover `spans`.

    "same" gives `ceil(n / stride)` windows, with any odd one at the end. "causal" pads only the
    start, so that no output sees the future.
    """
    widths = [(0, 0)]
    for n, span, stride in zip(shape[1:-1], spans, strides, strict=True):
        total = max(0, (n - 1) // stride * stride + span - n)
        choices = {"same": (total // 2, total - total // 2), "causal": (span - 1, 0)}
        widths.append(choices.get(padding, (0, 0)))
        if n + sum(widths[-1]) < span:
            raise ValueError(
                f"{layer} has windows of {spans}, which do not fit in an input of {shape[1:-1]}. "
                'Use padding="same", a smaller window, or fewer layers that shrink the input.'
            )
    return [*widths, (0, 0)]


def padded(x: Any, widths: list[tuple[int, int]], value: float = 0) -> Tensor:
    """`x` with `value` added before and after each axis, as often as `widths` says."""
    return ops.pad(x, widths, constant_values=value) if any(map(any, widths)) else x


class Conv(Affine):
    """The base of the convolutions. The kernel is not flipped."""

    filters, kernel_size = (
        options.structural(count),
        options.structural(options.window_sizes),
    )
    strides, dilation_rate = setting(options.window_sizes), setting(options.window_sizes)
    padding = setting(one_of("valid", "same", any_case=True))
    activation: activations.Activation = setting(
        lambda layer, name, value: check_softmax(layer, value, layer.filters)
    )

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

    @property
    def spans(self) -> Shape:
        """How far a window reaches along each axis, gaps included."""
        pairs = zip(self.kernel_size, self.dilation_rate, strict=True)
        return tuple(dilation * (size - 1) + 1 for size, dilation in pairs)

    def build(self, input_shape: Shape) -> None:
        self.add_kernel((*self.kernel_size, self.fix_axis(input_shape), self.filters))
        self.add_bias((self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        x = padded(inputs, padding_for(self, inputs.shape, self.spans, self.strides, self.padding))
        windows = ops.windows(x, self.kernel_size, self.strides, self.dilation_rate)
        return self.activation(self.biased(ops.tensordot(windows, self.kernel, inputs.ndim - 1)))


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
        groups: Only 1 is supported.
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
        groups: Only 1 is supported.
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


class Conv2DTranspose(Conv):
    """Each pixel paints a window of the output, so that a stride enlarges the image.

    The kernel is `(*kernel_size, filters, channels)`, that of the Conv2D which this transposes.
    It takes `(batch, height, width, channels)` to `(batch, new height, new width, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How many times larger the output is, along each axis.
        padding: "valid" keeps all that was painted, and "same" gives `size * strides` pixels.
        output_padding: Not supported.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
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

    >>> layers.Conv2DTranspose(3, 3, strides=2, padding="same")(np.ones((1, 7, 7, 8))).shape
    (1, 14, 14, 3)
    """

    expects = IMAGE

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        output_padding: None = None,
        data_format: str | None = None,
        dilation_rate: Any = 1,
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
        Layer.__init__(self, **kwargs)  # Keras orders these arguments differently from Conv's
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        self.add_kernel((*self.kernel_size, self.filters, self.fix_axis(input_shape)))
        self.add_bias((self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        axes = zip(inputs.shape[1:-1], self.spans, self.strides, strict=True)
        space = [
            n * s + (max(span - s, 0) if self.padding == "valid" else 0) for n, span, s in axes
        ]
        shape = (len(inputs), *space, self.filters)
        widths = padding_for(self, shape, self.spans, self.strides, self.padding)
        whole = overlap_add(
            ops.tensordot(inputs, self.kernel, (-1, -1)),
            shape=tuple(n + sum(pair) for n, pair in zip(shape, widths, strict=True)),
            size=self.kernel_size,
            strides=self.strides,
            dilation=self.dilation_rate,
        )
        inside = tuple(slice(a, a + n) for n, (a, _) in zip(shape, widths, strict=True))
        return self.activation(self.biased(whole[inside]))
