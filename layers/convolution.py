"""Convolution: one product of a kernel with every window of the input. Channels come last."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.engine import Tensor
from minigrad.ops.sliding import overlap_add

from .base import checks
from .base.checks import Shape
from .base.layer import Layer
from .core import Affine, check_softmax

SEQUENCE = ("batch", "steps", "channels")
IMAGE = ("batch", "height", "width", "channels")


def padding_for(
    layer: Layer, shape: Shape, spans: Shape, strides: Shape, padding: str
) -> list[tuple[int, int]]:
    """The cells to add before and after each axis of `shape`, for windows that cover `spans`.

    "same" gives `ceil(n / stride)` windows, with an odd cell at the end. "causal" pads only the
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
    return ops.pad(x, widths, constant_values=value) if any(map(any, widths)) else x


class Conv(Affine):
    """The kernel is `(*kernel_size, channels, filters)`, and is not flipped."""

    paddings: tuple[str, ...] = ("valid", "same")

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        *,
        dilation_rate: Any = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.rank = len(self.expects) - 2
        self.filters = checks.count(self, "filters", filters)
        self.kernel_size = checks.sizes(self, "kernel_size", kernel_size, self.rank)
        self.strides = checks.sizes(self, "strides", strides, self.rank)
        self.dilation_rate = checks.sizes(self, "dilation_rate", dilation_rate, self.rank)
        self.padding = checks.choice(self, "padding", padding, self.paddings)
        check_softmax(self, self.activation, self.filters)

    @property
    def spans(self) -> Shape:
        """How far a window reaches along each axis, gaps included."""
        pairs = zip(self.kernel_size, self.dilation_rate, strict=True)
        return tuple(dilation * (size - 1) + 1 for size, dilation in pairs)

    def build(self, input_shape: Shape) -> None:
        channels = self.fix_axis(input_shape)
        self.add_kernel_and_bias((*self.kernel_size, channels, self.filters), (self.filters,))

    def call(self, inputs: Tensor) -> Tensor:
        x = padded(inputs, padding_for(self, inputs.shape, self.spans, self.strides, self.padding))
        windows = ops.windows(x, self.kernel_size, self.strides, self.dilation_rate)
        return self.activate(ops.tensordot(windows, self.kernel, self.rank + 1))


class Conv1D(Conv):
    """`(batch, steps, channels)` to `(batch, new steps, filters)`; padding may be "causal" too."""

    expects = SEQUENCE
    paddings = (*Conv.paddings, "causal")


class Conv2D(Conv):
    """`(batch, height, width, channels)` to `(batch, new height, new width, filters)`.

    >>> layers.Conv2D(6, 5, activation="relu")(np.ones((1, 28, 28, 1))).shape
    (1, 24, 24, 6)
    """

    expects = IMAGE


class Conv2DTranspose(Conv):
    """Each pixel paints a window of the output, so that a stride enlarges the image.

    The kernel is `(*kernel_size, filters, channels)`, that of the Conv2D which this transposes.

    >>> layers.Conv2DTranspose(3, 3, strides=2, padding="same")(np.ones((1, 7, 7, 8))).shape
    (1, 14, 14, 3)
    """

    expects = IMAGE

    def build(self, input_shape: Shape) -> None:
        channels = self.fix_axis(input_shape)
        self.add_kernel_and_bias((*self.kernel_size, self.filters, channels), (self.filters,))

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
        return self.activate(whole[inside])
