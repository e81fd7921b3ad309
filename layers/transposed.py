"""Transposed convolution: the backward pass of a convolution, used forwards to enlarge an input."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.common.checks import optional
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.sliding import overlap_add, spans_of

from .base import checks
from .base.checks import Shape
from .convolution import IMAGE, SEQUENCE, SlidingKernel


def _extra_outputs(layer: SlidingKernel, name: str, value: Any) -> Any:
    return checks.sizes(len(layer.expects) - 2, least=0)(layer, name, value)


class ConvTranspose(SlidingKernel):
    """The base of the transposed convolutions."""

    output_padding = setting(optional(_extra_outputs))
    filter_axis = -2  # of the kernel, whose last axis is the input's channels

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        output_padding: Any = None,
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
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        self.add_kernel((*self.kernel_size, self.filters, self.fix_axis(input_shape)))
        self.add_bias((self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        extras = self.output_padding or [None] * len(self.strides)
        spans = spans_of(self.kernel_size, self.dilation_rate)
        extents = map(self._extent, inputs.shape[1:-1], spans, self.strides, extras)
        painted, kept = zip(*extents, strict=True)
        whole = overlap_add(
            ops.tensordot(inputs, self.kernel, (-1, -1)),
            shape=(len(inputs), *painted, self.filters),
            size=self.kernel_size,
            strides=self.strides,
            dilation=self.dilation_rate,
        )
        return self.activation(self.biased(whole[:, *kept]))

    def _extent(self, n: int, span: int, stride: int, extra: int | None) -> tuple[int, slice]:
        """For one axis of `n` inputs: the length to paint on, and the part of it that is kept."""
        if extra is not None and extra >= stride:
            raise ValueError(
                f"{self} needs an output_padding below its strides {self.strides}, but got "
                f"{self.output_padding}."
            )
        reached = (n - 1) * stride + span
        if self.padding == "valid":
            start, length = 0, max(reached, n * stride) if extra is None else reached + extra
        else:
            length = n * stride if extra is None else reached - span // 2 * 2 + extra
            start = max(reached - length, 0) // 2
        return max(reached, start + length), slice(start, start + length)


class Conv1DTranspose(ConvTranspose):
    """Each step paints a window of the output, so that a stride lengthens the sequence.

    The kernel is `(kernel_size, filters, channels)`, that of the Conv1D which this transposes.
    It takes `(batch, steps, channels)` to `(batch, new steps, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How many times larger the output is, along each axis.
        padding: "valid" keeps all that was painted, and "same" gives `size * strides` steps.
        output_padding: How many outputs to add at the end of each axis, to choose among the sizes
            that the convolution shrinks alike. It is below `strides`. None follows `padding`.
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

    >>> layers.Conv1DTranspose(3, 3, strides=2, padding="same")(np.ones((1, 7, 8))).shape
    (1, 14, 3)
    """

    expects = SEQUENCE


class Conv2DTranspose(ConvTranspose):
    """Each pixel paints a window of the output, so that a stride enlarges the image.

    The kernel is `(*kernel_size, filters, channels)`, that of the Conv2D which this transposes.
    It takes `(batch, height, width, channels)` to `(batch, new height, new width, filters)`.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How many times larger the output is, along each axis.
        padding: "valid" keeps all that was painted, and "same" gives `size * strides` pixels.
        output_padding: How many outputs to add at the end of each axis, to choose among the sizes
            that the convolution shrinks alike. It is below `strides`. None follows `padding`.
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
