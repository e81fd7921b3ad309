"""The one loop over time that serves every cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import count, optional
from minigrad.common.masks import aligned
from minigrad.common.settings import setting
from minigrad.engine import Tensor, Variable, scope, tree
from minigrad.ops.loops import Turn, loop

from .base import checks, options
from .base.checks import Shape
from .base.layer import Layer, parameters
from .base.tensors import as_tensor, shape_of
from .cells import Cell
from .stacked_cells import StackedRNNCells, check_cell, initial_states


def _cell(layer: Layer, name: str, value: Any) -> Any:
    return StackedRNNCells(value) if isinstance(value, (list, tuple)) else check_cell(value)


def _states(layer: Any, name: str, value: Any) -> list[Variable]:
    """Once a layer is built, assigning to `states` gives its Variables new values."""
    if not layer.built:
        return list(value)
    if not layer.states:
        raise AttributeError(f"{layer} is not stateful. Call it with initial_state=... instead.")
    new = layer._starting_states(len(layer.states[0]), value)
    return [state.assign(x) for state, x in zip(layer.states, new, strict=True)]


class RNN(Layer):
    """Run a cell along `(batch, steps, features)`, giving its last output or all of them.

    A cell is a layer with a `state_size` (one size, or a list) and a method
    `call(x, states) -> (output, new_states)`. A masked step keeps the states and repeats the
    output. The result is `(batch, outputs)`, or with `return_sequences` `(batch, steps, outputs)`.

    Args:
        cell: The cell; or a list of cells, each of which feeds the next.
        return_sequences: Whether to return the output of every step, and not only the last.
        return_state: Whether to return the last states too, after the output.
        go_backwards: Whether to read from the end. The outputs stay in that order.
        stateful: Whether each batch starts from the states that the last one ended on.
        unroll: Whether a compiled program has every step written out, which is slow to compile.
        zero_output_for_mask: Whether a masked step outputs zeros, and not the output before it.
        truncate: With k, the states flow on but their gradients stop after every k steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> class Sum(layers.Layer):
    ...     state_size = 1
    ...
    ...     def call(self, x, states):
    ...         total = states[0] + x
    ...         return total, [total]
    >>> layers.RNN(Sum(), return_sequences=True)([[[1], [2], [3]]]).numpy().ravel()
    array([1., 3., 6.], dtype=float32)
    """

    expects: tuple[str, ...] = ("batch", "steps", "...", "features")
    mentions = (*Layer.mentions, "states")  # which are not weights
    saved_if_set = (*Layer.saved_if_set, "truncate")  # which Keras does not have

    cell, stateful, states = options.structural(_cell), options.structural(), setting(_states)
    truncate = setting(optional(count))
    return_sequences: bool
    return_state: bool
    go_backwards: bool
    unroll: bool
    zero_output_for_mask: bool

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
        super().__init__(**kwargs)
        self.keep_arguments(locals())
        self.states = []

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
        """The states before the first step, in a flat list: zeros, unless the cell has others."""
        return [
            as_tensor(s, self.dtype) for s in tree.leaves(initial_states(self.cell, batch_size))
        ]

    def reset_state(self) -> None:
        """Make a stateful layer start its next batch afresh."""
        if self.states:
            fresh = self.get_initial_state(len(self.states[0]))
            for state, new in zip(self.states, fresh, strict=True):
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
        extras: dict[str, Any] = {}  # the same for the cell at every step
        if "training" in (takes := parameters(type(self.cell).call)):
            extras["training"] = training
        if "noise" in takes and training:
            extras["noise"] = self.cell.draw_noise(batch)

        done = np.arange(length)[:: -1 if self.go_backwards else 1]  # before the step at each t
        cuts = (done > 0) & (done % (self.truncate or length) == 0)

        def step(carry: Any, turn: Turn) -> tuple[Any, Tensor]:
            states, held = carry  # `held` is what a masked step outputs
            with scope(self.name, t=turn.t, kind=type(self).__name__):
                if self.truncate:
                    states = [turn.cut(state, cuts) for state in states]
                    held = turn.cut(held, cuts) if isinstance(held, Tensor) else held
                real = None if mask is None else turn.item(mask, axis=1).reshape(batch, 1)
                return self._step(states, held, turn.item(sequences, axis=1), real, extras)

        axis = 1 if self.return_sequences else None
        (states, _), result = loop(
            step, (states, 0.0), length, self.go_backwards, axis, self.unroll
        )
        for variable, state in zip(self.states, states, strict=False):
            variable.assign(state)
        if not self.return_state:
            return result
        return result, *(
            self.cell.by_cell(states) if isinstance(self.cell, StackedRNNCells) else states
        )

    def _step(
        self, states: list[Tensor], held: Any, x: Tensor, real: Tensor | None, extras: Any
    ) -> tuple[Any, Tensor]:
        """One step: the new states and held output, and the output. `real` is False at padding."""
        x.name, x.role = "x", "input"
        output, new_states = self._call_cell(x, states, extras)
        if real is not None:
            output, new_states = _skip_padding(real.named("mask"), output, held, new_states, states)
            held = 0.0 if self.zero_output_for_mask else output
        return (new_states, held), output

    def _call_cell(
        self, x: Tensor, states: list[Tensor], extras: Any
    ) -> tuple[Tensor, list[Tensor]]:
        """Call the cell, and see that each new state is a named node of this step."""
        result = self.cell.call(x, list(states), **extras)
        if self.cell.activity_regularizer is not None:
            self.cell.penalize_activity(result)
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


def _skip_padding(
    real: Tensor, output: Tensor, held: Any, new_states: list[Tensor], states: list[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """Undo a step for the rows where it was padding."""

    def choose(new: Tensor, old: Any) -> Tensor:
        condition = aligned(real, new)
        condition.role = "mask"
        return ops.where(condition, new, old)

    kept = []
    for new, old in zip(new_states, states, strict=True):
        kept.append(choose(new, old))
        kept[-1].name, new.name = new.name, None
        kept[-1].role, new.role = "state", None
        output = kept[-1] if output is new else output
    return choose(output, held), kept
