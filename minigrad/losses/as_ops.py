"""The cross-entropies with the arguments that they have in Keras' `ops`. They reduce no rows."""

from __future__ import annotations

from minigrad.engine import Operand, Tensor

from . import probabilities
from .targets import pair


def binary_crossentropy(target: Operand, output: Operand, from_logits: bool = False) -> Tensor:
    """The loss of each element by itself. Both arguments and the result have one shape."""
    y, p = pair(target, output)
    return probabilities.binary_crossentropy(y[..., None], p[..., None], from_logits)


def categorical_crossentropy(
    target: Operand, output: Operand, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """The loss of each row: one-hot targets and outputs `(..., classes)` give `(...)`."""
    return probabilities.categorical_crossentropy(target, output, from_logits, axis=axis)


def sparse_categorical_crossentropy(
    target: Operand, output: Operand, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """The loss of each row: class numbers `(...)` and outputs `(..., classes)` give `(...)`."""
    return probabilities.sparse_categorical_crossentropy(target, output, from_logits, axis=axis)
