"""The shape of an op's result, without computing it."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.engine import Op

from .contraction import contract
from .products import matmul_op

Shape = tuple[int, ...]


def result_shape(op: Op, shapes: list[Shape], params: dict[str, Any]) -> Shape | None:
    """For elementwise ops, reductions, products and ops that are told their shape; else None."""
    if op.elementwise:
        return shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    if "keepdims" in params:
        axes = params["axis"]
        kept = [i for i in range(len(shapes[0])) if params["keepdims"] or i not in axes]
        return tuple(1 if i in axes else shapes[0][i] for i in kept)
    if op is contract:
        left, right, out = params["spec"]
        sizes = dict(zip(left + right, shapes[0] + shapes[1], strict=True))
        return tuple(sizes[letter] for letter in out)
    if op is matmul_op and min(map(len, shapes)) > 1:
        a, b = shapes
        return (*np.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])
    return params.get("shape")
