"""The textbook's activation functions. Each takes an array, or a Tensor for its slope."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops

TRANSFER: dict[str, Callable[[Any], Any]] = {
    "step": lambda v: ops.where(v >= 0, 1, 0),
    "sign": lambda v: ops.where(v >= 0, 1, -1),
    "linear": lambda v: v,
    "piecewise_linear": lambda v: ops.minimum(ops.maximum(v + 0.5, 0), 1),
    "sigmoid": ops.sigmoid,
    "tanh": ops.tanh,
    "relu": ops.relu,
}
