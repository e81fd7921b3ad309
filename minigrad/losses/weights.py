"""Which values count, and how much: masks and sample weights, for losses and metrics."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minigrad import ops
from minigrad.common.masks import mask_of, masked
from minigrad.engine import Operand, Tensor, no_grad, operand, untraced

from .targets import floats, same_axes

Shape = tuple[int, ...]


def also_masked(x: Tensor, keep: Tensor | None) -> Tensor:
    """`x` with a mask that also leaves out the rows or steps where `keep` is False."""
    if keep is None or keep is x.mask:
        return x
    if (mask := mask_of(x)) is not None:
        axes = max(mask.ndim, keep.ndim)
        keep = mask.reshape(_padded(mask.shape, axes)) & keep.reshape(_padded(keep.shape, axes))
    return masked(ops.identity(x), keep)


def _padded(shape: Shape, axes: int) -> Shape:
    """The shape with that many axes, if adding or dropping 1s at its end can give it those."""
    return shape[:axes] if set(shape[axes:]) == {1} else shape + (1,) * (axes - len(shape))


def fits(weights: Tensor, values: Tensor) -> bool:
    """Whether the axes of `weights` are the first axes of `values`, or have length 1."""
    shape = _padded(weights.shape, values.ndim)
    pairs = zip(shape, values.shape, strict=False)
    return len(shape) == values.ndim and all(n in (1, m) for n, m in pairs)


def spread(weights: Tensor, values: Tensor) -> Tensor:
    """One weight for each value, from one for each row or for each time step."""
    if weights.shape == values.shape:
        return weights
    if not fits(weights, values):
        raise ValueError(
            f"Weights of shape {weights.shape} do not fit values of shape {values.shape}. "
            "Give one weight for each row, or one for each row and time step."
        )
    return ops.broadcast_to(weights.reshape(_padded(weights.shape, values.ndim)), values.shape)


def weigh(
    values: Tensor, sample_weight: Operand, mask: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The values times their weights and zero where masked, and those weights (None for all 1)."""
    weights = None
    if sample_weight is not None:
        weights = spread(floats(sample_weight, values.dtype), values)
        values = values * weights
    if mask is not None:
        mask = spread(mask, values)
        values = ops.where(mask, values, 0)
        weights = mask.astype(values.dtype) if weights is None else ops.where(mask, weights, 0)
    return values, weights


def values_of(
    function: Callable[..., Tensor],
    name: str,
    y_true: Operand,
    y_pred: Operand,
    sample_weight: Operand,
    dtype: np.dtype[np.generic] | str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """What a loss or metric function returns, and the mask that is still to be applied to it."""
    mask, y_pred = mask_of(y_pred), floats(y_pred, dtype)
    is_weighted = sample_weight is not None and operand(sample_weight).size > 1
    if y_pred.ndim == 1 and (is_weighted or mask is not None):
        y_pred = y_pred[:, None]  # the one axis is the rows, so the function must not average it
    if y_true is not None:
        y_true, y_pred = same_axes(y_true, y_pred)
    result = function(y_true, also_masked(y_pred, mask))
    values = floats(result)
    if (own := mask_of(result)) is not None:
        mask = own if own.ndim else None
    remedy = "Return a value for each row or time step, by averaging over axis=-1 only."
    if is_weighted and values.ndim == 0:
        raise ValueError(
            f"{name} returns one number for the whole batch, so its rows cannot be weighted by "
            f"sample_weight or class_weight. {remedy}"
        )
    if mask is None or fits(mask, values):
        return values, mask
    if not mask.all() and _counts_padding(function, y_true, y_pred, mask):
        returned = f"shape {values.shape}" if values.ndim else "one number"
        raise ValueError(
            f"{name} returns {returned} for predictions with a mask of shape {mask.shape}, so the "
            f"padding cannot be left out, and that result depends on the padding. {remedy}"
        )
    return values, None


def _counts_padding(
    function: Callable[..., Tensor], y_true: Operand, y_pred: Tensor, mask: Tensor
) -> bool:
    """Whether other predictions at the padding would change what the function returns."""
    real = mask.reshape(_padded(mask.shape, y_pred.ndim))
    ramp = np.arange(1, y_pred.shape[-1] + 1, dtype=y_pred.dtype)
    with no_grad():
        other = (ops.flip(y_pred, -1) + ramp / ramp.sum()) / 2  # probabilities stay probabilities
        a, b = (
            floats(function(y_true, masked(ops.where(real, y_pred, padding), mask)))
            for padding in (y_pred, other)
        )
        return bool((abs(a - b) > 1e-6 * abs(a)).any())


def ratio(numerator: Operand, denominator: Operand) -> Tensor:
    """A quotient of totals, which is 0 when nothing was counted."""
    return numerator / ops.where(denominator == 0, 1, denominator)  # type: ignore[no-any-return]


def refuse(wrong: Tensor, values: Tensor, message: str, mask: Tensor | None = None) -> None:
    """Raise `message` about the first unmasked value that is `wrong`, if there is one."""
    if mask is not None and fits(mask, wrong):
        wrong = wrong & spread(mask, wrong)
    if wrong.any():
        with untraced():
            raise ValueError(message.format(f"{values.numpy()[wrong.numpy()][0]:.7g}"))


def require_unit_range(x: Tensor, message: str, mask: Tensor | None, room: float = 1e-5) -> None:
    """Raise `message` about the first unmasked value that is not from 0 to 1, within `room`."""
    refuse(abs(x - 0.5) > 0.5 + room, x, message, mask)
