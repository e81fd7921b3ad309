"""Tensors as layers hand them on: in the layer's type, and with a mask."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import ops
from minigrad.common.masks import mask_of, masked
from minigrad.engine import Tensor, lift, tree
from minigrad.ops.deferral import Placeholder


def as_tensor(x: Any, dtype: DTypeLike | None, floats_only: bool = False) -> Any:
    """Data as a Tensor of this type (None: its own), with its graph and its mask."""
    if isinstance(x, Placeholder):
        return x
    x = lift(x)
    if dtype is None or (floats_only and np.result_type(getattr(x, "dtype", x)).kind != "f"):
        return x if isinstance(x, Tensor) else Tensor(x)
    if not isinstance(x, Tensor):
        return Tensor(x, dtype=dtype)
    return x if x.dtype == dtype else masked(x.astype(dtype), x.mask)


def as_mask(mask: Any, keep_floats: bool) -> Any:
    """A mask as a boolean Tensor, or a list of masks as a list of them."""

    def one(given: Any) -> Any:
        x = given if given is None else as_tensor(given, None)
        return x if x is None or (keep_floats and x.dtype.kind == "f") else as_tensor(x, bool)

    return (
        one(mask) if all(isinstance(x, Number) for x in tree.leaves(mask)) else tree.map(one, mask)
    )


def with_masks(outputs: Any, masks: Any, inputs: Any) -> Any:
    """Put the masks on the first outputs, unless those already have their own."""
    results = tree.leaves(outputs)
    for i, (y, mask) in enumerate(zip(results, tree.leaves(masks), strict=False)):
        if mask is not None and isinstance(y, Tensor) and mask_of(y) is None:
            if any(y is x for x in tree.leaves(inputs)):  # the caller's tensor stays as it is
                y = ops.identity(y)
            results[i] = masked(y, mask=as_tensor(mask, bool))
    return tree.pack(outputs, results)


def shape_of(nest: Any) -> Any:
    """The shape of each tensor in a nest."""
    return tree.map(lambda x: getattr(x, "shape", None), nest)


def map_shapes(function: Callable[[tuple[Any, ...]], Any], shapes: Any) -> Any:
    """`tree.map` for a nest whose leaves are shapes, and so tuples themselves."""
    if isinstance(shapes, dict):
        return {key: map_shapes(function, shape) for key, shape in shapes.items()}
    if any(isinstance(shape, (list, tuple, dict)) for shape in shapes):
        return [map_shapes(function, shape) for shape in shapes]
    return function(tuple(shapes))
