"""Where a model's wiring starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.common.settings import setting

from ..base import checks
from ..base.layer import Layer
from ..base.shapes import Spec
from .symbolic import Node, Symbolic


class InputLayer(Layer):
    """The start of a model. Its `output` is the symbolic tensor that `Input` returns.

    Args:
        shape: The shape of one sample, without the batch axis. None is an axis of any length.
        batch_size: The number of rows in a batch, if that is fixed.
        dtype: The type of the values, such as "int32" or "string"; by default floatx.
        sparse: Not supported.
        ragged: Not supported.
        batch_shape: The shape with the batch axis, in place of `shape` and `batch_size`.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.InputLayer((8,)).output.shape
    (None, 8)
    """

    dtypes = (
        *(*Layer.dtypes, "bool", "string"),
        *[f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)],
    )
    batch_shape = setting(checks.shape, fixed=True)

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: DTypeLike | None = None,
        sparse: None = None,
        ragged: None = None,
        batch_shape: Sequence[int | None] | None = None,
        **kwargs: Any,
    ) -> None:
        dtype = "string" if dtype in (str, "str") else dtype
        super().__init__(dtype=dtype, batch_size=batch_size, sparse=sparse, ragged=ragged, **kwargs)
        if shape is not None and batch_shape is None:
            batch_shape = (batch_size, *checks.shape(self, "shape", shape))
        elif shape is not None or not (batch_shape := batch_shape or self.batch_input_shape):
            raise ValueError("An Input needs either a shape, such as (784,), or a batch_shape.")
        self.batch_shape = batch_shape
        self.built, self._node = True, Node(self, (), {})
        held = np.dtype(str if self.dtype == "string" else self.dtype)
        self._node.outputs = [Symbolic(Spec(self.batch_shape, held), self._node)]

    def _wired(self, side: int) -> Symbolic:
        return self._node.outputs[0]

    def get_config(self) -> dict[str, Any]:
        return {"batch_shape": self.batch_shape, "dtype": self.dtype, "name": self.name}


def Input(
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    sparse: None = None,
    ragged: None = None,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Any:
    """A symbolic batch of samples of this `shape`, in which None is an axis of any length.

    Args:
        shape: The shape of one sample, without the batch axis. None is an axis of any length.
        batch_size: The number of rows in a batch, if that is fixed.
        dtype: The type of the values, such as "int32" or "string"; by default floatx.
        sparse: Not supported.
        ragged: Not supported.
        batch_shape: The shape with the batch axis, in place of `shape` and `batch_size`.
        name: Its name, by which data can be given in a dict.
        **kwargs: Keras' `optional`, which must be False.

    >>> mg.Input((None, 8)).shape
    (None, None, 8)
    """
    return InputLayer(
        shape, batch_size, dtype, sparse, ragged, batch_shape, name=name, **kwargs
    ).output
