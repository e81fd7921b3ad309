"""Sizes in a file that would be allocated before any op or weight could report them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad.common.budget import loading
from minigrad.engine import tree
from minigrad.layers import InputLayer, Lambda, Layer

# These make an array as large as their arguments say.
SIZED = ("arange", "eye", "linspace", "one_hot", "ones", "pad", "repeat", "split", "tile", "zeros")


def check_layer(layer: Layer) -> None:
    """Refuse a layer from a file if its batch, its function's result or its state is too large."""
    check_batch(layer.batch_shape if isinstance(layer, InputLayer) else layer.batch_input_shape)
    if isinstance(layer, Lambda):
        check_call(getattr(layer.function, "__name__", ""), layer.arguments)
    if left := loading.budget:  # a cell's first state may be made before its weights
        sizes = tree.leaves(getattr(layer, "state_size", 0))
        left.take_array(left.rows * sum(n or 0 for n in sizes))


def check_batch(shape: Any) -> None:
    """Refuse a shape from a file if it has too many rows."""
    if shape and (left := loading.budget):
        left.take_batch(shape[0] or 0)


def check_call(function: str, arguments: Any) -> None:
    """Refuse the call of an op in a file if its arguments ask for too large an array."""
    if function in SIZED and (left := loading.budget):
        numbers = [x for x in tree.leaves(arguments) if isinstance(x, int | float | np.ndarray)]
        left.take_array(math.prod(max(int(np.sum(x)), 1) for x in numbers))
