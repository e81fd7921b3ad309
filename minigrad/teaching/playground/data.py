"""The examples, as the page keeps them: one array for each input, target and weight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.compiler.backends import wasm
from minigrad.engine import Array, Tensor, tree
from minigrad.models.training import data, sources  # type: ignore[import-not-found]

from ..diagnosis.patient import Batch

MOST_VALUES = 5_000_000  # in the training data, and again in the validation data


class Examples(NamedTuple):
    """Arrays with a row for each example. `form` is the nest `(x, y, weight)` that they make."""

    form: Any
    arrays: list[Array]
    batch_size: int

    @classmethod
    def read(cls, model: Any, parts: Any, batch_size: int, is_single: bool, role: str) -> Examples:
        """Read `(x, y, sample_weight)` as `fit` would. `role` names them in an error.

        If `is_single`, the models use only float32, so the page need not hold float64.
        """
        if data.gives_batches(parts) or data.gives_batches((parts := data.unpack(parts))[0]):
            raise TypeError(
                f"A page holds its {role} as arrays, and cannot read batches from a generator or "
                "a Dataset. Join some batches with np.concatenate, and pass those."
            )
        found = sources.DataReader(model, training=True).arrays(parts, batch_size)
        rows, width = len(found.rows), sum(math.prod(a.shape[1:]) for a in found.arrays)
        if rows * width > MOST_VALUES:
            raise ValueError(
                f"The {role} is too large for a page: {rows * width:,} numbers, and the limit is "
                f"{MOST_VALUES:,}. Pass fewer rows, such as x[:{MOST_VALUES // width}] and "
                f"y[:{MOST_VALUES // width}], or smaller ones."
            )
        arrays = [_narrowed(data.whole(array), is_single) for array in found.arrays]
        takes_floats = model.is_wired and np.dtype(model.inputs[0].dtype).kind == "f"
        if takes_floats and arrays[0].shape[1:] == (2,):  # a point may be added anywhere
            arrays[0] = _narrowed(arrays[0].astype(np.float64), is_single)
        for array in arrays:
            for row, *_ in np.argwhere(~np.isfinite(array))[:1]:
                raise ValueError(
                    f"Row {row} of the {role} holds a NaN or an infinity. Fill it in, or drop it."
                )
        return cls(found.form, arrays, min(batch_size, rows))

    @property
    def rows(self) -> int:
        return len(self.arrays[0])

    @property
    def inputs(self) -> list[Array]:
        """The arrays of x, which come first."""
        return self.arrays[: len(tree.leaves(self.form[0]))]

    def sizes(self) -> dict[str, int]:
        """The sizes of the batches of an epoch. Each has a program, whose name ends in its key."""
        left = self.rows % self.batch_size
        return {"": self.batch_size} | ({" (short batch)": left} if left else {})

    def first(self, rows: int) -> tuple[Array, ...]:
        """So many rows of each array, starting over if there are too few."""
        return tuple(array[np.arange(rows) % self.rows] for array in self.arrays)

    def extremes(self) -> list[Batch]:
        """Batches with each array's least and greatest value, so any id that is out of range."""
        flat = [array.reshape(self.rows, -1) for array in self.arrays]
        rows = [row for a in flat for row in (a.max(1).argmax(), a.min(1).argmin())]
        rows += range(-len(rows) % self.batch_size)
        batches = np.reshape(rows, (-1, self.batch_size))
        return [self.batch([array[chosen] for array in self.arrays]) for chosen in batches]

    def batch(self, arrays: Sequence[Any]) -> Batch:
        """Put one Tensor or array for each of our arrays in its place."""
        supply = (x if isinstance(x, Tensor) else Tensor(x) for x in arrays)
        return Batch(*tree.map(lambda used: next(supply) if used else None, self.form))

    def only_input(self, x: Tensor) -> Any:
        """`x` as a model with one input is given it, which may be in a list or a dict."""
        return tree.pack(self.form[0], [x])

    def equals(self, other: Examples) -> bool:
        return self.form == other.form and all(map(np.array_equal, self.arrays, other.arrays))

    def written(self) -> dict[str, Any]:
        """What playing/examples.js reads."""
        columns = [column(array) for array in self.arrays]
        return {"rows": self.rows, "batchSize": self.batch_size, "columns": columns}


def column(array: Array) -> dict[str, Any]:
    """An array, as text for the page."""
    content = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"type": array.dtype.name, "shape": array.shape[1:], "bytes": wasm.packed(content)}


def _narrowed(array: Array, is_single: bool) -> Array:
    """The array in one of the few types that the page reads. The model sees the same values."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return array.astype(np.float32 if is_single or array.itemsize <= 4 else np.float64)
    if array.dtype in (np.bool_, np.uint8):
        return array
    if not np.array_equal(narrow := array.astype(np.int32), array):
        raise ValueError(
            "A page holds whole numbers of 32 bits, but the data has larger ones. "
            "Number its ids from 0, or pass it as floats."
        )
    return narrow
