"""Lining targets up with predictions, for losses and metrics."""

from __future__ import annotations

import numpy as np

from minigrad import config, ops
from minigrad.engine import Operand, Tensor, operand


def floats(x: Operand, dtype: np.dtype[np.generic] | str | None = None) -> Tensor:
    """`x` as a Tensor of `dtype`, which by default is its own if it holds floats."""
    x = operand(x)
    x = x if isinstance(x, Tensor) else Tensor(x)
    return x.astype(dtype or (x.dtype if x.dtype.kind == "f" else config.floatx()))  # type: ignore[no-any-return]


def cast(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Targets and predictions as Tensors of the predictions' type."""
    if y_true is None:
        raise ValueError("This loss or metric needs targets, but got none. Pass y as well as x.")
    y_pred = floats(y_pred)
    return floats(y_true, y_pred.dtype), y_pred


def same_axes(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Targets and predictions, with `(n,)` made `(n, 1)` where they would broadcast to `(n, n)`."""
    y_true, y_pred = cast(y_true, y_pred)
    if y_pred.shape == (*y_true.shape, 1):
        return y_true.reshape(y_pred.shape), y_pred
    if y_true.shape == (*y_pred.shape, 1):
        return y_true, y_pred[..., None]
    return y_true, y_pred


def pair(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Targets and predictions as Tensors of one shape and type."""
    y_true, y_pred = same_axes(y_true, y_pred)
    if not y_true.ndim:  # one target for all
        y_true = ops.broadcast_to(y_true, y_pred.shape)
    if y_true.shape != y_pred.shape:
        remedy = "Give the last layer as many units as a target has values."
        if y_true.shape in (y_pred.shape[:-1], (*y_pred.shape[:-1], 1)):
            remedy += (
                " If the targets are class numbers, use 'sparse_categorical_crossentropy', or "
                "make them one-hot with minigrad.utils.to_categorical."
            )
        raise ValueError(_mismatch(y_true, y_pred, y_pred.shape, remedy))
    return y_true, y_pred


def class_numbers(y_true: Operand, y_pred: Operand) -> Tensor:
    """Labels of shape `(...)`, for predictions of shape `(..., classes)`."""
    y_true, y_pred = cast(y_true, y_pred)
    shape = y_pred.shape[:-1]
    if y_true.shape not in (shape, (*shape, 1)):
        remedy = "A sparse loss or metric takes one class number for each prediction."
        if y_true.shape == y_pred.shape:
            remedy += " For one-hot labels, use 'categorical_crossentropy', or y.argmax(-1)."
        raise ValueError(_mismatch(y_true, y_pred, shape, remedy))
    return y_true if y_true.shape == shape else y_true.reshape(shape)  # type: ignore[no-any-return]


def _mismatch(y_true: Tensor, y_pred: Tensor, expected: tuple[int, ...], remedy: str) -> str:
    if min(y_true.ndim, y_pred.ndim - 1) > 0 and y_true.ndim < y_pred.ndim > 2:
        remedy += (
            " For one prediction a row, put Flatten or a pooling layer before the last layer, or "
            "drop return_sequences=True."
        )
    return (
        f"Predictions of shape {y_pred.shape} need targets of shape {expected}, "
        f"but got {y_true.shape}. {remedy}"
    )


def logits_behind(y_pred: Tensor) -> tuple[str | None, Tensor]:
    """("softmax" or "sigmoid", its input) if one of those made `y_pred`; else (None, y_pred)."""
    return (y_pred.logits.kind, y_pred.logits.value) if y_pred.logits else (None, y_pred)
