"""Recurrent cells. A cell is one step, `(x, states)` to `(output, new states)`; `RNN` loops it.

Each cell's equations are in its method `step`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minigrad import ops, random
from minigrad.common.checks import below_one, count
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from .base import options
from .base.checks import Shape
from .core import Affine

Noise = tuple[Tensor | None, Tensor | None]  # dropout's factors for x and for h
Drop = Callable[[Tensor], Tensor]


class Cell(Affine):
    """The weights and the dropout that the built-in cells share.

    The gates' matrices stand side by side: `kernel`, the W of the equations, has shape
    `(features, gates * units)`, and `recurrent_kernel`, their U, has `(units, gates * units)`.
    """

    expects = ("batch", "features")
    gates = 1
    state_names: tuple[str, ...] = ("h",)
    weight_names = (*Affine.weight_names, "recurrent_kernel")

    units: int = options.structural(count)
    recurrent_initializer = options.initializer()
    recurrent_regularizer = options.regularizer_of("recurrent_kernel")
    recurrent_constraint = options.constraint_of("recurrent_kernel")
    dropout, recurrent_dropout = setting(below_one), setting(below_one)
    seed = options.seed()
    seed_generator: random.SeedGenerator

    output_size = property(lambda self: self.units)
    state_size = property(lambda self: [self.units for _ in self.state_names])

    def build(self, input_shape: Shape) -> None:
        width = self.gates * self.units
        self.add_kernel((self.fix_axis(input_shape), width))
        self.recurrent_kernel = self.add_weight(
            (self.units, width),
            self.recurrent_initializer,
            regularizer=self.recurrent_regularizer,
            constraint=self.recurrent_constraint,
            name="recurrent_kernel",
        )
        self.add_bias(self.bias_shape())

    def bias_shape(self) -> Shape:
        """One bias for each unit of each gate."""
        return (self.gates * self.units,)

    def get_initial_state(self, batch_size: int) -> list[Tensor]:
        """The states before the first step: zeros."""
        return [ops.zeros((batch_size, size), self.dtype) for size in self.state_size]

    def draw_noise(self, batch: int) -> Noise:
        """Dropout's factors for x and for h. A sequence keeps the same ones at every step."""

        def factors(width: int, rate: float) -> Tensor | None:
            if not rate:
                return None
            ones = ops.ones((batch, width), self.dtype)
            return random.dropout(ones, rate, seed=self.seed_generator)

        return factors(len(self.kernel), self.dropout), factors(self.units, self.recurrent_dropout)

    def call(
        self, inputs: Tensor, states: Any, training: bool = False, noise: Noise | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        states = states if isinstance(states, (list, tuple)) else [states]
        x_noise, h_noise = noise or (self.draw_noise(len(inputs)) if training else (None, None))
        x = inputs if x_noise is None else inputs * x_noise
        new = self.step(x, states, lambda h: h if h_noise is None else h * h_noise)
        return new[0], [s.named(name) for s, name in zip(new, self.state_names, strict=True)]

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        """The new states, the output first. `drop(h)` applies the recurrent dropout, if any."""
        raise NotImplementedError

    def split(self, z: Tensor) -> list[Tensor]:
        """Cut columns into one block for each gate."""
        return [z[:, start : start + self.units] for start in range(0, z.shape[1], self.units)]


class SimpleRNNCell(Cell):
    """One step of Elman's network: `h = tanh(x W + h U + b)`.

    It takes x `(batch, features)` and `[h]`, and returns h and the new states.
    Each state has shape `(batch, units)`.

    Args:
        units: The size of the output, and of each state.
        activation: The function of the new state.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        recurrent_initializer: How the recurrent kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        recurrent_regularizer: A penalty on the recurrent kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> h, states = layers.SimpleRNNCell(4)(np.ones((2, 3)), [np.zeros((2, 4))])
    >>> h.shape, len(states)
    ((2, 4), 1)
    """

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        (h,) = states
        W, U = self.kernel, self.recurrent_kernel
        return [self.activation(self.biased(x @ W + drop(h) @ U))]


class LSTMCell(Cell):
    """One step of long short-term memory: `c = f · c + i · g` and `h = o · tanh(c)`.

    The gates i, f and o lie between 0 and 1, and say how much passes. g is the candidate for c.

    It takes x `(batch, features)` and `[h, c]`, and returns h and the new states.
    Each state has shape `(batch, units)`.

    Args:
        units: The size of the output, and of each state.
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
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> h, states = layers.LSTMCell(4)(np.ones((2, 3)), [np.zeros((2, 4)), np.zeros((2, 4))])
    >>> h.shape, len(states)
    ((2, 4), 2)
    """

    gates = 4
    state_names = ("h", "c")
    recurrent_activation = options.activation()
    unit_forget_bias = options.structural()

    def __init__(
        self,
        units: int,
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
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        h, c = states
        W, U = self.kernel, self.recurrent_kernel
        sigmoid, tanh = self.recurrent_activation, self.activation

        zi, zf, zg, zo = self.split(self.biased(x @ W + drop(h) @ U))
        i = sigmoid(zi).named("input")
        f = sigmoid(zf).named("forget")
        o = sigmoid(zo).named("output")
        g = tanh(zg).named("candidate")
        c = f * c + i * g
        h = o * tanh(c)
        return [h, c]

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        if self.bias is not None and self.unit_forget_bias:  # start out remembering
            bias = self.bias.numpy().copy()
            bias[self.units : 2 * self.units] = 1
            self.bias.assign(bias)


class GRUCell(Cell):
    """One step of the gated recurrent unit: `h = z · h + (1 − z) · g`.

    z is the update gate. The reset gate r says how much of h the candidate g sees.

    It takes x `(batch, features)` and `[h]`, and returns h and the new states.
    Each state has shape `(batch, units)`.

    Args:
        units: The size of the output, and of each state.
        activation: The function that the equations call tanh.
        recurrent_activation: The function of the gates.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        recurrent_initializer: How the recurrent kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        recurrent_regularizer: A penalty on the recurrent kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        reset_after: Whether the reset gate acts after the product, `r · (h U + b)`, or before it,
            `(r · h) U`.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> h, states = layers.GRUCell(4)(np.ones((2, 3)), [np.zeros((2, 4))])
    >>> h.shape, len(states)
    ((2, 4), 1)
    """

    gates = 3
    recurrent_activation = options.activation()
    reset_after = options.structural()

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        reset_after: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        (h,) = states
        W, U, b, n = self.kernel, self.recurrent_kernel, self.bias, self.units
        sigmoid, tanh = self.recurrent_activation, self.activation

        seen = drop(h)
        if self.reset_after:  # x and h each have a row of the bias
            xz, xr, xg = self.split(x @ W if b is None else x @ W + b[0])
            hz, hr, hg = self.split(seen @ U if b is None else seen @ U + b[1])
        else:
            xz, xr, xg = self.split(self.biased(x @ W))
            hz, hr = self.split(seen @ U[:, : 2 * n])
        z = sigmoid(xz + hz).named("update")
        r = sigmoid(xr + hr).named("reset")
        recalled = r * hg if self.reset_after else (r * seen) @ U[:, 2 * n :]
        g = tanh(xg + recalled).named("candidate")
        return [z * h + (1 - z) * g]

    def bias_shape(self) -> Shape:
        return (2, 3 * self.units) if self.reset_after else (3 * self.units,)


class SimplifiedGRUCell(Cell):
    """One step of a GRU with no reset gate: `h = z · h + (1 − z) · g`.

    The update gate z weighs the old state, so the Γu of many textbooks is 1 − z.

    It takes x `(batch, features)` and `[h]`, and returns h and the new states.
    Each state has shape `(batch, units)`.

    Args:
        units: The size of the output, and of each state.
        activation: The function that the equations call tanh.
        recurrent_activation: The function of the gates.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        recurrent_initializer: How the recurrent kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        recurrent_regularizer: A penalty on the recurrent kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> h, states = layers.SimplifiedGRUCell(4)(np.ones((2, 3)), [np.zeros((2, 4))])
    >>> h.shape, len(states)
    ((2, 4), 1)
    """

    gates = 2
    recurrent_activation = options.activation()

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def step(self, x: Tensor, states: Sequence[Tensor], drop: Drop) -> list[Tensor]:
        (h,) = states
        W, U = self.kernel, self.recurrent_kernel
        sigmoid, tanh = self.recurrent_activation, self.activation

        zu, zg = self.split(self.biased(x @ W + drop(h) @ U))
        z = sigmoid(zu).named("update")
        g = tanh(zg).named("candidate")
        return [z * h + (1 - z) * g]
