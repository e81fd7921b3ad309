"""What rides along on a Tensor from layer to layer: its mask, and the logits behind it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad.tensor import Tensor


def mask_of(x: Any) -> Tensor | None:
    """True at the real steps of `x` and False at its padding; None if all of it is real."""
    return x.notes.get("mask") if isinstance(x, Tensor) and x.notes else None


def annotate(x: Tensor, **notes: Any) -> Tensor:
    x.notes = {**(x.notes or {}), **notes}
    return x


def aligned(mask: Tensor, x: Tensor) -> Tensor:
    """The mask with axes added at its end, so that it broadcasts against `x`."""
    extra = x.ndim - mask.ndim
    return mask.reshape(mask.shape + (1,) * extra) if extra else mask


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Reshape probabilities together with their logits, so that a loss can still reach those."""
    y = ops.reshape(x, shape)
    kind, logits = (x.notes or {}).get("logits", (None, None))
    if kind == "sigmoid" or (kind == "softmax" and y.shape[-1] == x.shape[-1]):
        annotate(y, logits=(kind, ops.reshape(logits, shape)))
    return y
