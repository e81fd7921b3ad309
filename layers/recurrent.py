"""The one loop over time that serves every cell, and the layers that come with their own cell."""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.common.configurable import argument_names
from minigrad.engine import Tensor, Variable, scope, tree

from .base import checks
from .base.checks import Shape
from .base.layer import Layer, parameters
from .base.tensors import aligned, as_tensor, shape_of
from .cells import Cell, GRUCell, LSTMCell, SimpleRNNCell, SimplifiedGRUCell


class RNN(Layer):
    """Run a cell along `(batch, steps, features)`, giving its last output or all of them.

    A cell is a layer with a `state_size` (one size, or a list) and a method
    `call(x, states) -> (output, new_states)`.

    >>> class Sum(layers.Layer):
    ...     state_size = 1
    ...
    ...     def call(self, x, states):
    ...         total = states[0] + x
    ...         return total, [total]
    >>> layers.RNN(Sum(), return_sequences=True)([[[1], [2], [3]]]).numpy().ravel()
    array([1., 3., 6.], dtype=float32)

    A masked step keeps the states and repeats the output. With `stateful`, each batch starts from
    the states that the last one ended on. With `truncate=k`, the sequence is cut into runs of k
    steps: the states cross the cuts, but their gradients do not. The loop is always unrolled.
    """

    expects: tuple[str, ...] = ("batch", "steps", "...", "features")
    mentions = (*Layer.mentions, "states")  # which are not weights

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        truncate: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.cell: Any = StackedRNNCells(cell) if isinstance(cell, (list, tuple)) else cell
        super().__init__(**kwargs)
        _check_cell(self.cell)
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards, self.stateful, self.unroll = go_backwards, stateful, unroll
        self.zero_output_for_mask = zero_output_for_mask
        self.truncate = None if truncate is None else checks.count(self, "truncate", truncate)
        self.states: list[Variable] = []

    def build(self, input_shape: Shape) -> None:
        batch, _, *features = input_shape
        if self.stateful and batch is None:
            raise ValueError(
                f"{self} is stateful, so it needs a fixed batch size. "
                "Start the model with Input(shape, batch_size=...)."
            )
        if isinstance(self.cell, Cell):
            self.fix_axis(input_shape)
        self.cell.build((batch, *features))
        if self.stateful:
            self.states = [Variable(s, trainable=False) for s in self.get_initial_state(batch)]

    def get_initial_state(self, batch_size: int) -> list[Tensor]:
        if hasattr(self.cell, "get_initial_state"):
            states = tree.leaves(self.cell.get_initial_state(batch_size=batch_size))
            return [as_tensor(state, self.dtype) for state in states]
        return _zero_states(self.cell, batch_size)

    def reset_state(self) -> None:
        """Make a stateful layer start its next batch afresh."""
        if self.states:
            for state, new in zip(
                self.states, self.get_initial_state(len(self.states[0])), strict=True
            ):
                state.assign(new)

    reset_states = reset_state

    def _starting_states(self, batch: int, given: Any) -> list[Tensor]:
        if self.states and len(self.states[0]) != batch:
            raise ValueError(
                f"{self} is stateful and keeps states for batches of {len(self.states[0])} rows, "
                f"but got {batch}. Pass that batch_size, and a number of rows that it divides."
            )
        if given is None:
            return list(self.states) or self.get_initial_state(batch)
        states = [as_tensor(state, self.dtype) for state in tree.leaves(given)]
        wanted = [state.shape for state in self.get_initial_state(batch)]
        if (shapes := [state.shape for state in states]) != wanted:
            raise ValueError(
                f"{self} needs an initial_state of {len(wanted)} tensor(s) with shapes {wanted}, "
                f"but got {shapes[:8]}."
            )
        return states

    def call(
        self,
        sequences: Tensor,
        initial_state: Any = None,
        mask: Tensor | None = None,
        training: bool = False,
    ) -> Any:
        batch, length = sequences.shape[:2]
        if length == 0:
            raise ValueError(f"{self} needs at least one step, but got shape {sequences.shape}.")
        checks.mask(self, mask, (batch, length))
        states = self._starting_states(batch, initial_state)
        options: dict[str, Any] = {}
        if "training" in (takes := parameters(type(self.cell).call)):
            options["training"] = training
        if "noise" in takes and training:
            options["noise"] = self.cell.draw_noise(batch)

        outputs = []
        held: Any = 0.0  # what a masked step outputs
        for done, t in enumerate(range(length)[:: -1 if self.go_backwards else 1]):
            with scope(self.name, t=t, kind=type(self).__name__):
                if self.truncate and done and done % self.truncate == 0:
                    states = [ops.stop_gradient(state) for state in states]
                    held = ops.stop_gradient(held) if isinstance(held, Tensor) else held
                x = sequences[:, t].named("x")
                x.role = "input"
                output, new_states = self._step(x, states, options)
                if mask is not None:
                    real = mask[:, t].reshape(batch, 1).named("mask")
                    real.role = "mask"
                    output, new_states = _skip_padding(real, output, held, new_states, states)
                    held = 0.0 if self.zero_output_for_mask else output
                states = new_states
                outputs.append(output)

        for variable, state in zip(self.states, states, strict=False):
            variable.assign(state)
        result = ops.stack(outputs, axis=1) if self.return_sequences else outputs[-1]
        return (result, *states) if self.return_state else result

    def _step(self, x: Tensor, states: list[Tensor], options: Any) -> tuple[Tensor, list[Tensor]]:
        """Call the cell, and see that each new state is a named node of this step."""
        result = self.cell.call(x, list(states), **options)
        pair = isinstance(result, (tuple, list)) and len(result) == 2
        new_states = tree.leaves(result[1]) if pair else []
        if [getattr(s, "shape", None) for s in new_states] != [s.shape for s in states]:
            raise ValueError(
                f"The call of {self.cell} must return (output, new_states), with states of shapes "
                f"{[s.shape for s in states]} as its state_size says, but gave {shape_of(result)}."
            )
        for i, state in enumerate(new_states):
            if state.serial <= x.serial:  # handed on unchanged
                state = new_states[i] = ops.identity(state)
            state.name = state.name or (f"s{i}" if i else "h")
            state.role = "state"
        return result[0], new_states

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None or not self.return_sequences:
            return None
        return ops.flip(mask, 1) if self.go_backwards else mask

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if self.truncate is None:
            config.pop("truncate", None)  # which Keras does not have
        return config


def _skip_padding(
    real: Tensor, output: Tensor, held: Any, new_states: list[Tensor], states: list[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """Undo a step for the rows where it was padding."""
    kept = []
    for new, old in zip(new_states, states, strict=True):
        kept.append(ops.where(aligned(real, new), new, old))
        kept[-1].name, new.name = new.name, None
        kept[-1].role, new.role = "state", None
        output = kept[-1] if output is new else output
    return ops.where(aligned(real, output), output, held), kept


def _check_cell(cell: Any) -> None:
    if not isinstance(cell, Layer) or not hasattr(cell, "state_size") or isinstance(cell, RNN):
        raise TypeError(
            "RNN needs a cell: a layer with a state_size and a call(x, states), such as "
            f"LSTMCell(32). It got {cell!r:.80}."
        )


def _zero_states(cell: Any, batch: int) -> list[Tensor]:
    sizes = cell.state_size if isinstance(cell.state_size, (list, tuple)) else [cell.state_size]
    return [ops.zeros((batch, *tree.leaves(size)), cell.dtype) for size in sizes]


class StackedRNNCells(Layer):
    """Several cells as one: at each step, the output of one is the input of the next."""

    def __init__(self, cells: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = list(cells)
        for cell in self.cells:
            _check_cell(cell)
        self.state_size = [s.shape[1:] for cell in self.cells for s in _zero_states(cell, 0)]

    def call(self, inputs: Tensor, states: Any) -> tuple[Tensor, list[Tensor]]:
        remaining, new_states = iter(states), []
        for depth, cell in enumerate(self.cells):
            inputs, new = cell(inputs, [next(remaining) for _ in _zero_states(cell, 0)])
            for state in tree.leaves(new):
                new_states.append(state.named(f"{state.name or 'h'}{depth or ''}"))
        return inputs, new_states


class BuiltInRNN(RNN):
    """An RNN that makes its own cell. It takes the arguments of both, and shows the cell's."""

    expects = ("batch", "steps", "features")
    cell_class: type[Cell]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        options = {name: kwargs.pop(name) for name in list(kwargs) if self._is_the_cells(name)}
        cell = self.cell_class(*args, **options, dtype=kwargs.get("dtype"))
        super().__init__(cell, **kwargs)

    def _is_the_cells(self, name: str) -> bool:
        return name in argument_names(self.cell_class) and name not in argument_names(Layer)

    def __getattr__(self, name: str) -> Any:
        if name in vars(vars(self).get("cell", Layer)) and not name.startswith("_"):
            return getattr(self.cell, name)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        Layer.__setattr__(self.cell if self._is_the_cells(name) else self, name, value)

    def get_config(self) -> dict[str, Any]:
        config: dict[str, Any] = self.cell.get_config() | super().get_config()
        config.pop("cell", None)
        return config


class SimpleRNN(BuiltInRNN):
    """Elman's recurrent layer: `RNN(SimpleRNNCell(units))`."""

    cell_class = SimpleRNNCell


class GRU(BuiltInRNN):
    """`RNN(GRUCell(units))`."""

    cell_class = GRUCell


class SimplifiedGRU(BuiltInRNN):
    """`RNN(SimplifiedGRUCell(units))`: a GRU with an update gate and no reset gate."""

    cell_class = SimplifiedGRUCell


class LSTM(BuiltInRNN):
    """`RNN(LSTMCell(units))`. Its states are h and c.

    >>> outputs, h, c = layers.LSTM(4, return_sequences=True, return_state=True)(np.ones((2, 5, 3)))
    >>> outputs.shape, c.shape
    ((2, 5, 4), (2, 4))
    """

    cell_class = LSTMCell
