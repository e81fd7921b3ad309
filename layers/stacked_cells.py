"""Several cells as one, and what any cell must have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad.common.dry_run import dry_run, zeros
from minigrad.engine import Tensor, tree

from .base import options
from .base.checks import Shape
from .base.layer import Layer, parameters


def check_cell(cell: Any) -> Any:
    """Return `cell`, unless it is not one."""
    if not isinstance(cell, Layer) or not hasattr(cell, "state_size"):
        raise TypeError(
            "RNN needs a cell: a layer with a state_size and a call(x, states), such as "
            f"LSTMCell(32). It got {cell!r:.80}."
        )
    return cell


def initial_states(cell: Any, batch: int) -> Any:
    """A cell's states before the first step: its own choice, or else zeros of its `state_size`."""
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(batch_size=batch)
    if isinstance(cell.state_size, (list, tuple)):
        return [ops.zeros((batch, *tree.leaves(size)), cell.dtype) for size in cell.state_size]
    return ops.zeros((batch, cell.state_size), cell.dtype)


class StackedRNNCells(Layer):
    """Several cells as one: at each step, the output of one is the input of the next.

    Its states are a list with those of each cell. `RNN` makes one when it is given a list of cells.

    Args:
        cells: The cells, from the one that reads the input to the one that gives the output.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> cells = layers.StackedRNNCells([layers.LSTMCell(3), layers.GRUCell(4)])
    >>> y, (h1, c1), (h2,) = layers.RNN(cells, return_state=True)(np.ones((2, 5, 8)))
    >>> y.shape, c1.shape
    ((2, 4), (2, 3))
    """

    cells = options.structural(lambda layer, name, cells: [check_cell(cell) for cell in cells])

    def __init__(self, cells: Sequence[Layer], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = cells

    @property
    def state_size(self) -> list[Any]:
        """The size of every state of every cell, in one flat list."""
        sizes = [cell.state_size for cell in self.cells]
        return [n for size in sizes for n in (size if isinstance(size, (list, tuple)) else [size])]

    def get_initial_state(self, batch_size: int) -> list[Any]:
        """For each cell, its states before the first step."""
        return [initial_states(cell, batch_size) for cell in self.cells]

    def by_cell(self, states: list[Tensor]) -> list[Any]:
        """Group a flat list of states by cell. As in Keras, those of a single cell stay flat."""
        if len(self.cells) == 1:
            return states
        return list(tree.pack(self.get_initial_state(0), states))

    def build(self, input_shape: Shape) -> None:
        with dry_run():  # which shows each cell the width of the output before it
            x = zeros(input_shape, self.dtype, batch=2, length=2)
            self.call(x, self.get_initial_state(len(x)))

    def draw_noise(self, batch: int) -> list[Any]:
        """For each cell that takes them, dropout's factors for a whole sequence."""
        return [
            cell.draw_noise(batch) if "noise" in parameters(type(cell).call) else None
            for cell in self.cells
        ]

    def call(
        self, inputs: Tensor, states: Any, training: bool = False, noise: Any = None
    ) -> tuple[Tensor, list[Any]]:
        remaining, new_states = iter(tree.leaves(states)), []
        for depth, cell in enumerate(self.cells):
            count = len(cell.state_size) if isinstance(cell.state_size, (list, tuple)) else 1
            extras = {"noise": noise[depth]} if noise and noise[depth] is not None else {}
            inputs, new = cell(
                inputs, [next(remaining) for _ in range(count)], training=training, **extras
            )
            for state in tree.leaves(new):
                state.name = f"{state.name or 'h'}{depth or ''}"
            new_states.append(new)
        return inputs, new_states
