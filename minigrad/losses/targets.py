"""Lining targets and weights up with predictions, and checking them, for losses and metrics."""

from __future__ import annotations

import numpy as np

from minigrad import config, ops
from minigrad.engine import Operand, Tensor, operand, untraced


def floats(x: Operand, dtype: np.dtype[np.generic] | str | None = None) -> Tensor:
    """`x` as a Tensor of `dtype`, which by default is its own if it holds floats."""
    x = operand(x)
    x = x if isinstance(x, Tensor) else Tensor(x)
    return x.astype(dtype or (x.dtype if x.dtype.kind == "f" else config.floatx()))  # type: ignore[no-any-return]


def cast(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Both as Tensors of the predictions' type."""
    if y_true is None:
        raise ValueError("This loss or metric needs targets, but got none. Pass y as well as x.")
    y_pred = floats(y_pred)
    return floats(y_true, y_pred.dtype), y_pred


def aligned(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """The same, with `(n,)` lined up with `(n, 1)`, which would otherwise broadcast to `(n, n)`."""
    y_true, y_pred = cast(y_true, y_pred)
    if y_pred.shape == (*y_true.shape, 1):
        return y_true.reshape(y_pred.shape), y_pred
    if y_true.shape == (*y_pred.shape, 1):
        return y_true, y_pred[..., None]
    return y_true, y_pred


def pair(y_true: Operand, y_pred: Operand) -> tuple[Tensor, Tensor]:
    """Both as Tensors of one shape."""
    y_true, y_pred = aligned(y_true, y_pred)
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


def mask_of(y_pred: Operand) -> Tensor | None:
    """Which steps of a prediction are real and not padding, if a layer has said."""
    return y_pred.mask if isinstance(y_pred, Tensor) else None


def logits_behind(y_pred: Tensor) -> tuple[str | None, Tensor]:
    """("softmax" or "sigmoid", its input) if one of those made `y_pred`; else (None, y_pred)."""
    return (y_pred.logits.kind, y_pred.logits.value) if y_pred.logits else (None, y_pred)


def spread(weights: Tensor, values: Tensor) -> Tensor:
    """One weight for each value, from one for each row or for each time step."""
    shape = weights.shape[:-1] if weights.shape[values.ndim :] == (1,) else weights.shape
    shape += (1,) * (values.ndim - len(shape))
    if len(shape) > values.ndim or any(
        n not in (1, m) for n, m in zip(shape, values.shape, strict=True)
    ):
        raise ValueError(
            f"Weights of shape {weights.shape} do not fit values of shape {values.shape}. "
            "Give one weight for each row, or one for each row and time step."
        )
    if weights.shape == values.shape:
        return weights
    return ops.broadcast_to(weights.reshape(shape), values.shape)


def weigh(
    values: Tensor, sample_weight: Operand, mask: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The values times their weights and zero where masked, and those weights (None for all 1)."""
    weights = None
    if sample_weight is not None:
        weights = spread(floats(sample_weight, values.dtype), values)
        values = values * weights
    if mask is not None and mask.ndim <= values.ndim:
        mask = spread(mask, values)
        values = ops.where(mask, values, 0)
        weights = mask.astype(values.dtype) if weights is None else ops.where(mask, weights, 0)
    return values, weights


def ratio(numerator: Operand, denominator: Operand) -> Tensor:
    """A quotient of totals, which is 0 when nothing was counted."""
    return numerator / ops.where(denominator == 0, 1, denominator)  # type: ignore[no-any-return]


def refuse(wrong: Tensor, values: Tensor, message: str, mask: Tensor | None = None) -> None:
    """Raise `message` about the first unmasked value that is `wrong`, if there is one."""
    if mask is not None and mask.ndim <= wrong.ndim:
        wrong = wrong & spread(mask, wrong)
    if wrong.any():
        with untraced():
            raise ValueError(message.format(f"{values.numpy()[wrong.numpy()][0]:.7g}"))


def outside_unit_range(x: Tensor) -> Tensor:
    return abs(x - 0.5) > 0.5 + 1e-5  # with room for rounding
