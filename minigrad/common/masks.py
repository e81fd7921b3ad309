"""A Tensor's mask says which of its steps are real. Layers hand it on, and losses obey it."""

from __future__ import annotations

from typing import Any

from minigrad.engine import Tensor


def mask_of(x: Any) -> Tensor | None:
    """True at the real steps of `x` and False at its padding; None if all of it is real."""
    mask = x.mask if isinstance(x, Tensor) else None
    return mask if mask is None or isinstance(mask, Tensor) else Tensor(mask)


def masked(x: Tensor, mask: Tensor | None) -> Tensor:
    """Put a mask on a new Tensor."""
    x.mask = mask
    return x


def aligned(mask: Tensor, x: Tensor) -> Tensor:
    """The mask with axes added at its end, so that it broadcasts against `x`."""
    extra = x.ndim - mask.ndim
    return mask.reshape(mask.shape + (1,) * extra) if extra else mask
