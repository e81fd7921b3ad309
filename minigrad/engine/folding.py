"""The gradient of large windows is never built whole.

Windows are a view of an image, and take no memory. But the gradient of 3 by 3 windows is a real
array, nine times the size of the image. So a few examples at a time go through the rule that makes
that gradient, and straight on through the windows' own rule, which folds it back onto the image.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from . import dropping
from .aliases import Array
from .backward import Send, chain_rule
from .op import Op
from .sparse import dense
from .tensor import Tensor


def slices_of(x: Array, axis: int = 0) -> list[slice]:
    """Cut one axis into runs that are each about twice `LARGE`, or as short as they can be."""
    length = x.shape[axis]
    run = max(1, 2 * dropping.LARGE * length // x.nbytes)
    return [slice(start, start + run) for start in range(0, length, run)]


def folding(order: list[Tensor], seed: Any, send: Send, keep: Collection[Tensor]) -> Send:
    """`send`, but large windows that are not in `keep` get the gradient of their image instead."""
    if send is not chain_rule or isinstance(seed, Tensor):  # only the plain pass, on arrays
        return send
    if (windows_op := Op.builtin["windows"]) not in map(attrgetter("op"), order):
        return send
    folded: dict[Tensor, Tensor] = {}  # for windows, and for other shapes of them: the windows
    for node in order[:-1]:
        if node.op in (windows_op, Op.builtin["reshape"]):
            source, (value, _) = node.inputs[0], dropping.values_at_hand(node)
            if node in keep or value.nbytes < dropping.LARGE:
                continue
            if node.op is windows_op and source not in folded:
                folded[node] = node
            elif node.op is not windows_op and source in folded and len(value) == source.shape[0]:
                folded[node] = folded[source]

    def send_folded(node: Tensor, i: int, g: Any, out: Any, inputs: Sequence[Any]) -> Any:
        if node in folded:
            return g
        if (windows := folded.get(node.inputs[i])) is None:
            return send(node, i, g, out, inputs)
        view, (image,) = dropping.values_at_hand(windows)
        if not _keeps_examples_apart(node, i):
            if (part := send(node, i, g, out, inputs)) is None:
                return None
            part = dense(part, node.inputs[i])
            return send(windows, 0, part.reshape(view.shape), view, [image])
        whole = np.empty(image.shape, image.dtype)
        for rows in slices_of(view):
            few = [x[rows] if k == i else x for k, x in enumerate(inputs)]
            part = send(node, i, g[rows], out[rows], few).reshape(view[rows].shape)
            whole[rows] = send(windows, 0, part, view[rows], [image[rows]])
        return whole

    return send_folded if folded else send


def _keeps_examples_apart(node: Tensor, i: int) -> bool:
    """Whether row n of the result comes from row n of input `i`, and from all of any other."""
    assert node.op is not None
    if node.op.is_builtin and node.op.name == "contract":
        spec = node.params["spec"]
        return bool(spec[2].startswith(spec[i][0]) and spec[i][0] not in spec[1 - i])
    is_reduction = node.op.is_builtin and node.op.name in ("max", "min", "sum", "mean")
    return is_reduction and 0 not in node.params["axis"]
