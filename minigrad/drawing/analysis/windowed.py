"""The numbers of one convolution or pooling layer. Every map is (rows, columns, channels)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from minigrad.engine import Array

Pair = tuple[int, int]  # a row and a column


class Map(NamedTuple):
    """Some numbers, and the loss's gradient at them."""

    value: Array
    gradient: Array


@dataclass(eq=False)
class Windowed:
    """One use of a convolution or pooling layer. `kind` is "convolution", "max" or "average".

    A sequence is a map of one row. But a kernel reads all the channels of a sequence at once, so
    for a convolution without groups they are `folded` into the rows of a single channel.
    """

    name: str
    kind: str
    how: dict[str, tuple[int, ...]]  # the layer's own size, strides and dilation
    padded: Map  # the input, with its padding
    inside: tuple[slice, slice]  # where the real input lies in that
    size: Pair
    strides: Pair
    dilation: Pair
    output: Map
    # ∂output/∂input in each of a pool's windows, (*places, *size, channels)
    shares: Array = field(default_factory=lambda: np.zeros(0))
    folded: bool = False
    kernel: Map | None = None  # (*size, channels of one group, filters)
    bias: Map | None = None  # (filters,)
    elsewhere: str = ""  # what else adds to the weights' gradients
    activation: str = ""
    activated: Map | None = None
    pool: Windowed | None = None  # the pooling that comes next

    @property
    def input(self) -> Map:
        return Map(*(array[self.inside] for array in self.padded))

    @property
    def places(self) -> list[Pair]:
        """Every position of the window, in reading order."""
        return [(i, j) for i, j in np.ndindex(self.output.value.shape[:2])]

    def channels_read(self, channel: int) -> list[int]:
        """The channels of the input that one channel of the output is made from."""
        each = 1 if self.kernel is None else self.kernel.value.shape[2]
        groups = self.padded.value.shape[2] // each
        first = channel * groups // self.output.value.shape[2] * each
        return list(range(first, first + each))

    def cell(self, place: Pair, offset: Pair) -> Pair:
        """The cell of the padded input that lies at `offset` within the window at `place`."""
        row, column = np.multiply(place, self.strides) + np.multiply(offset, self.dilation)
        return int(row), int(column)

    def cells(self, place: Pair) -> list[Pair]:
        return [self.cell(place, (i, j)) for i, j in np.ndindex(self.size)]

    def is_real(self, cell: Pair) -> bool:
        """Whether a cell of the padded input is not padding."""
        return all(side.start <= i < side.stop for i, side in zip(cell, self.inside, strict=True))

    def met_by(self, offset: Pair) -> Array:
        """What one place of the kernel meets in each window, (*places, channels)."""
        (top, left), (down, across) = self.cell((0, 0), offset), self.strides
        rows, columns = self.output.value.shape[:2]
        return self.padded.value[top::down, left::across][:rows, :columns]

    def covering(self, cell: Pair) -> list[tuple[Pair, Pair]]:
        """The place of each window that reads a cell, and the cell's offset within it."""
        found = []
        for i, j in np.ndindex(self.size):
            (row, column), rest = np.divmod(
                np.subtract(cell, self.cell((0, 0), (i, j))), self.strides
            )
            rows, columns = self.output.value.shape[:2]
            if not rest.any() and 0 <= row < rows and 0 <= column < columns:
                found.append(((int(row), int(column)), (i, j)))
        return sorted(found)

    def winners(self, place: Pair, channel: int) -> list[Pair]:
        """The cells of a pool's window that its gradient goes back to."""
        offsets = np.argwhere(self.shares[place][..., channel]).tolist()
        return [self.cell(place, (i, j)) for i, j in offsets]
