"""An LSTM for sequences of images: the same equations, with a convolution for each product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad import ops, random
from minigrad.common.checks import count, one_of
from minigrad.engine import Tensor, Variable
from minigrad.ops.sliding import padded_windows

from .base import options
from .base.checks import Shape
from .cells import Drop, LSTMCell, Noise
from .convolution import IMAGE
from .recurrent import BuiltInRNN


class _Windows(NamedTuple):
    """The windows of some images. For these, `@ kernel` is a convolution."""

    windows: Tensor

    def __matmul__(self, kernel: Tensor) -> Tensor:
        return ops.tensordot(self.windows, kernel, 3)


class ConvLSTMCell(LSTMCell):
    """One step of `ConvLSTM2D`. Its x and both its states are images."""

    expects = IMAGE  # type: ignore[assignment]
    filters, kernel_size = options.structural(count), options.structural(options.window_sizes)
    strides = options.structural(options.window_sizes)
    dilation_rate = options.structural(options.window_sizes)
    padding = options.structural(one_of("valid", "same", any_case=True))
    units = property(lambda self: self.filters, lambda self, n: setattr(self, "filters", n))

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        dilation_rate: Any = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, **kwargs)
        self.kernel_size, self.strides = kernel_size, strides
        self.padding, self.dilation_rate = padding, dilation_rate

    def build(self, input_shape: Shape) -> None:
        self.image_shape = tuple(self.fix_axis(input_shape, axis) for axis in (-3, -2, -1))
        super().build(input_shape)

    def add_weight(self, shape: Sequence[int] = (), *args: Any, **kwargs: Any) -> Variable:
        """Each of an LSTM's matrices becomes a kernel: a matrix for each place in the window."""
        shape = (*self.kernel_size, *shape) if len(shape) == 2 else shape
        return super().add_weight(shape, *args, **kwargs)

    def _input_windows(self, x: Tensor) -> Tensor:
        how = self.kernel_size, self.strides, self.dilation_rate
        return padded_windows(self, x, *how, self.padding)

    def _state_shape(self, batch: int) -> Shape:
        of_no_rows = self._input_windows(np.empty((0, *self.image_shape)))  # type: ignore[arg-type]
        return (batch, *of_no_rows.shape[1:3], self.filters)

    def get_initial_state(self, batch_size: int) -> list[Tensor]:
        return [ops.full(self._state_shape(batch_size), 0, self.dtype) for _ in self.state_names]

    def draw_noise(self, batch: int) -> Noise:
        shapes = (batch, *self.image_shape), self._state_shape(batch)
        for_x, for_h = (
            random.dropout(ops.ones(shape, self.dtype), rate, seed=self.seed_generator)
            if rate
            else None
            for shape, rate in zip(shapes, (self.dropout, self.recurrent_dropout), strict=True)
        )
        return for_x, for_h

    def split(self, z: Tensor) -> list[Tensor]:
        return ops.split(z, self.gates, -1)

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        def state_windows(h: Tensor) -> Any:
            return _Windows(padded_windows(self, drop(h), self.kernel_size, (1, 1), (1, 1), "same"))

        input_windows: Any = _Windows(self._input_windows(x))
        return super().step(input_windows, states, state_windows)


class ConvLSTM2D(BuiltInRNN):
    """An LSTM over the frames of a film, whose states are images.

    It takes `(batch, steps, height, width, channels)` to `(batch, new height, new width, filters)`,
    or with `return_sequences` to one such image for each step. The strides, padding and dilation
    are those of the input's convolution; that of the state keeps its size.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window: one number, or one for each axis.
        strides: How far the window moves at a time: one number, or one for each axis.
        padding: "valid" for none, or "same" for `ceil(size / strides)` outputs along each axis.
        data_format: Only "channels_last" is supported, which None also means.
        dilation_rate: The distance between the values that a window reads.
        activation: The function that the equations call tanh.
        recurrent_activation: The function of the gates.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        recurrent_initializer: How the recurrent kernel starts.
        bias_initializer: How the bias starts.
        unit_forget_bias: Whether the forget gate's bias starts at 1, so that it first remembers.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        recurrent_regularizer: A penalty on the recurrent kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        return_sequences: Whether to return the output of every step, and not only the last.
        return_state: Whether to return the last states too, after the output.
        go_backwards: Whether to read from the end. The outputs stay in that order.
        stateful: Whether each batch starts from the states that the last one ended on.
        **kwargs: The other options of `RNN`, and those of every `Layer`, such as `name`.

    >>> layers.ConvLSTM2D(4, 3, padding="same")(np.ones((2, 5, 8, 8, 1))).shape
    (2, 8, 8, 4)
    """

    expects = ("batch", "steps", "height", "width", "channels")  # type: ignore[assignment]
    cell_class = ConvLSTMCell

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**self.with_cell(locals()))

    def build(self, input_shape: Shape) -> None:
        for axis in (-3, -2):  # the states have these sizes
            self.fix_axis(input_shape, axis)
        super().build(input_shape)
