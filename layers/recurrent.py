"""The recurrent layers that make their own cell: `LSTM(32)` is `RNN(LSTMCell(32))`."""

from __future__ import annotations

from typing import Any

from minigrad.common.configurable import argument_names

from .base.layer import Layer
from .cells import Cell, GRUCell, LSTMCell, SimpleRNNCell, SimplifiedGRUCell
from .rnn import RNN


class BuiltInRNN(RNN):
    """An RNN that makes its own cell. The cell's settings and weights are its attributes too."""

    expects, not_saved = ("batch", "steps", "features"), ("cell",)
    cell_class: type[Cell]

    def with_cell(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """From a constructor's `locals()`, the arguments for `RNN`: a new cell, and the rest."""
        rest = {
            name: arguments[name] for name in arguments.keys() - {"self", "kwargs", "__class__"}
        }
        rest |= arguments["kwargs"]
        own = {name: rest.pop(name) for name in list(rest) if self._is_the_cells(name)}
        vars(self)["cell"] = cell = self.cell_class(**own, dtype=rest.get("dtype"))
        return {"cell": cell, **rest}

    def _is_the_cells(self, name: str) -> bool:
        names = (*argument_names(self.cell_class), *self.cell_class.weight_names, "seed_generator")
        return name in names and name not in argument_names(Layer)

    def __getattr__(self, name: str) -> Any:
        if self._is_the_cells(name) or name == "output_size":
            return getattr(self.cell, name)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "cell" and value is not self.cell:
            raise AttributeError(f"{self} makes its own cell. For another one, use RNN(cell).")
        if name == "dtype" or self._is_the_cells(name):
            setattr(self.cell, name, value)
        if not self._is_the_cells(name):
            super().__setattr__(name, value)


class SimpleRNN(BuiltInRNN):
    """Elman's recurrent layer, whose one state h is also its output.

    It takes `(batch, steps, features)` to `(batch, units)`, or with `return_sequences` to
    `(batch, steps, units)`. The equations are in `SimpleRNNCell`.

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
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        recurrent_constraint: A limit on the recurrent kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        dropout: The fraction of x that is dropped in training, the same at every step.
        recurrent_dropout: The fraction of h that is dropped in training, the same at every step.
        return_sequences: Whether to return the output of every step, and not only the last.
        return_state: Whether to return the last states too, after the output.
        go_backwards: Whether to read from the end. The outputs stay in that order.
        stateful: Whether each batch starts from the states that the last one ended on.
        unroll: Whether a compiled program has every step written out, which is slow to compile.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        zero_output_for_mask: Whether a masked step outputs zeros, and not the output before it.
        truncate: With k, the states flow on but their gradients stop after every k steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.SimpleRNN(4)(np.ones((2, 5, 3))).shape
    (2, 4)
    """

    cell_class = SimpleRNNCell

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
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        seed: int | None = None,
        *,
        zero_output_for_mask: bool = False,
        truncate: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**self.with_cell(locals()))


class LSTM(BuiltInRNN):
    """Long short-term memory. Its states are h, which is also its output, and the memory c.

    It takes `(batch, steps, features)` to `(batch, units)`, or with `return_sequences` to
    `(batch, steps, units)`. The equations are in `LSTMCell`.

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
        unroll: Whether a compiled program has every step written out, which is slow to compile.
        zero_output_for_mask: Whether a masked step outputs zeros, and not the output before it.
        truncate: With k, the states flow on but their gradients stop after every k steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> outputs, h, c = layers.LSTM(4, return_sequences=True, return_state=True)(np.ones((2, 5, 3)))
    >>> outputs.shape, c.shape
    ((2, 5, 4), (2, 4))
    """

    cell_class = LSTMCell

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
        unroll: bool = False,
        *,
        zero_output_for_mask: bool = False,
        truncate: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**self.with_cell(locals()))


class GRU(BuiltInRNN):
    """The gated recurrent unit, whose one state h is also its output.

    It takes `(batch, steps, features)` to `(batch, units)`, or with `return_sequences` to
    `(batch, steps, units)`. The equations are in `GRUCell`.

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
        unroll: Whether a compiled program has every step written out, which is slow to compile.
        reset_after: Whether the reset gate acts after the product, `r · (h U + b)`, or before it,
            `(r · h) U`.
        zero_output_for_mask: Whether a masked step outputs zeros, and not the output before it.
        truncate: With k, the states flow on but their gradients stop after every k steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.GRU(4)(np.ones((2, 5, 3))).shape
    (2, 4)
    """

    cell_class = GRUCell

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
        unroll: bool = False,
        reset_after: bool = True,
        *,
        zero_output_for_mask: bool = False,
        truncate: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**self.with_cell(locals()))


class SimplifiedGRU(BuiltInRNN):
    """A GRU with an update gate and no reset gate.

    It takes `(batch, steps, features)` to `(batch, units)`, or with `return_sequences` to
    `(batch, steps, units)`. The equations are in `SimplifiedGRUCell`.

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
        unroll: Whether a compiled program has every step written out, which is slow to compile.
        zero_output_for_mask: Whether a masked step outputs zeros, and not the output before it.
        truncate: With k, the states flow on but their gradients stop after every k steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.SimplifiedGRU(4)(np.ones((2, 5, 3))).shape
    (2, 4)
    """

    cell_class = SimplifiedGRUCell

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
        unroll: bool = False,
        *,
        zero_output_for_mask: bool = False,
        truncate: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**self.with_cell(locals()))
