"""Recurrent cells. A cell is one step, `(x, states)` to `(output, new states)`; `RNN` loops it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import activations, constraints, initializers, ops, random, regularizers
from minigrad.engine import Tensor

from .base import checks
from .base.checks import Shape
from .core import Affine, add_configured_weight

Step = tuple[Tensor, list[Tensor]]
Noise = tuple[Tensor | None, Tensor | None]


class Cell(Affine):
    """The weights and the dropout that the built-in cells share.

    The gates' matrices stand side by side: `kernel` is `(features, gates * units)` and
    `recurrent_kernel` is `(units, gates * units)`.
    """

    expects = ("batch", "features")
    gates = 1
    state_names: tuple[str, ...] = ("h",)

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        *,
        recurrent_initializer: Any = "orthogonal",
        recurrent_regularizer: Any = None,
        recurrent_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(activation, **kwargs)
        self.units = self.output_size = checks.count(self, "units", units)
        self.state_size = [self.units] * len(self.state_names)
        self.recurrent_initializer = initializers.get(recurrent_initializer)
        self.recurrent_regularizer = regularizers.get(recurrent_regularizer)
        self.recurrent_constraint = constraints.get(recurrent_constraint)
        self.dropout = checks.rate(self, "dropout", dropout)
        self.recurrent_dropout = checks.rate(self, "recurrent_dropout", recurrent_dropout)
        self.seed, self.seed_generator = seed, random.SeedGenerator(seed)

    def build(self, input_shape: Shape) -> None:
        width = self.gates * self.units
        self.kernel = add_configured_weight(self, "kernel", (self.fix_axis(input_shape), width))
        self.recurrent_kernel = add_configured_weight(self, "recurrent_kernel", (self.units, width))
        self.bias = (
            add_configured_weight(self, "bias", self.bias_shape()) if self.use_bias else None
        )

    def bias_shape(self) -> Shape:
        return (self.gates * self.units,)

    def get_initial_state(self, batch_size: int) -> list[Tensor]:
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
    ) -> Step:
        states = states if isinstance(states, (list, tuple)) else [states]
        x_noise, h_noise = noise or (self.draw_noise(len(inputs)) if training else (None, None))
        x = inputs if x_noise is None else inputs * x_noise
        h = states[0] if h_noise is None else states[0] * h_noise
        new = self.step(x, h, states)
        return new[0], [s.named(name) for s, name in zip(new, self.state_names, strict=True)]

    def step(self, x: Tensor, h: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        """The new states. `x` and `h` have been through dropout, and `states` have not."""
        raise NotImplementedError

    def add_bias(self, z: Tensor) -> Tensor:
        return z if self.bias is None else z + self.bias

    def split(self, z: Tensor) -> list[Tensor]:
        """Cut columns into one block for each gate."""
        return [z[:, start : start + self.units] for start in range(0, z.shape[1], self.units)]


class SimpleRNNCell(Cell):
    """`h = tanh(x W + h U + b)`."""

    def step(self, x: Tensor, h: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        return [self.activate(x @ self.kernel + h @ self.recurrent_kernel)]


class GatedCell(Cell):
    """A cell with gates: values from 0 to 1 that say how much of something passes."""

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, **kwargs)
        self.recurrent_activation = activations.get(recurrent_activation)

    def gate(self, z: Tensor, name: str) -> Tensor:
        return self.recurrent_activation(z).named(name)

    def candidate(self, z: Tensor) -> Tensor:
        return self.activation(z).named("candidate")


class LSTMCell(GatedCell):
    """Long short-term memory: `c = f · c + i · candidate` and `h = o · tanh(c)`.

    >>> h, (h, c) = layers.LSTMCell(4)(np.ones((2, 3)), [np.zeros((2, 4)), np.zeros((2, 4))])
    >>> c.shape
    (2, 4)
    """

    gates = 4
    state_names = ("h", "c")

    def __init__(self, *args: Any, unit_forget_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.unit_forget_bias = unit_forget_bias

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        if self.bias is not None and self.unit_forget_bias:  # start out remembering
            bias = self.bias.numpy().copy()
            bias[self.units : 2 * self.units] = 1
            self.bias.assign(bias)

    def step(self, x: Tensor, h: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        zi, zf, zc, zo = self.split(self.add_bias(x @ self.kernel + h @ self.recurrent_kernel))
        i, f, o = self.gate(zi, "input"), self.gate(zf, "forget"), self.gate(zo, "output")
        c = f * states[1] + i * self.candidate(zc)
        return [o * self.activation(c), c]


class GRUCell(GatedCell):
    """The gated recurrent unit: `h = z · h + (1 − z) · candidate`.

    The reset gate r says how much of h the candidate sees: `r · (h U + b)` with `reset_after`,
    where that b is a second row of the bias, and otherwise `(r · h) U`.
    """

    gates = 3

    def __init__(self, *args: Any, reset_after: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reset_after = reset_after

    def bias_shape(self) -> Shape:
        return (2, 3 * self.units) if self.reset_after else (3 * self.units,)

    def step(self, x: Tensor, h: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        W, U, b, n = self.kernel, self.recurrent_kernel, self.bias, self.units
        if self.reset_after:
            xz, xr, xc = self.split(x @ W if b is None else x @ W + b[0])
            hz, hr, hc = self.split(h @ U if b is None else h @ U + b[1])
        else:
            xz, xr, xc = self.split(self.add_bias(x @ W))
            hz, hr = self.split(h @ U[:, : 2 * n])
        z, r = self.gate(xz + hz, "update"), self.gate(xr + hr, "reset")
        candidate = self.candidate(xc + (r * hc if self.reset_after else (r * h) @ U[:, 2 * n :]))
        return [z * states[0] + (1 - z) * candidate]


class SimplifiedGRUCell(GatedCell):
    """A GRU with no reset gate. As there, z weighs the old state: the textbook's Γu is 1 − z."""

    gates = 2

    def step(self, x: Tensor, h: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        zu, zc = self.split(self.add_bias(x @ self.kernel + h @ self.recurrent_kernel))
        z = self.gate(zu, "update")
        return [z * states[0] + (1 - z) * self.candidate(zc)]
