"""The gradient of a slice: zero everywhere but in one place, and kept without its zeros.

If each were padded with zeros, `x[:, t]` in a loop over time would make the backward pass
quadratic. So a tensor's pieces are collected, and meet in a single `scatter`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .aliases import Array
from .op import Op
from .tensor import Tensor

Index = tuple[Any, ...]


class Piece(NamedTuple):
    """A gradient that is `value` at the index `where`, and zero elsewhere."""

    where: Index
    value: Any


@dataclass
class _Collected:
    """A sum of gradients: the total of the whole ones, if any, and the pieces."""

    whole: Any
    pieces: list[Piece]


_IN_PIECES = {Piece, _Collected}


def accumulate(total: Any, part: Any) -> Any:
    """`total + part`, where either may be a Piece."""
    if type(total) not in _IN_PIECES and type(part) is not Piece:
        return total + part
    total = _collected(total)
    if type(part) is Piece:
        total.pieces.append(part)
    else:
        total.whole = part if total.whole is None else total.whole + part
    return total


def dense(total: Any, node: Tensor) -> Any:
    """What `accumulate` has added up for `node`, as one gradient of its shape."""
    if type(total) not in _IN_PIECES:
        return total
    total = _collected(total)
    assembled = assemble(total.pieces, node.shape)
    return assembled if total.whole is None else total.whole + assembled


def _collected(total: Any) -> _Collected:
    if type(total) is _Collected:
        return total
    return _Collected(None, [total]) if type(total) is Piece else _Collected(total, [])


def _scatter(*pieces: Array, indices: Sequence[Index], shape: tuple[int, ...]) -> Array:
    whole = np.zeros(shape, pieces[0].dtype)
    for index, piece in zip(indices, pieces, strict=True):
        whole[index] += piece
    return whole


scatter = Op(
    "scatter", _scatter, (lambda g, y, pieces, i, indices, shape: g[indices[i]],), variadic=True
)


def assemble(pieces: Sequence[Piece], shape: tuple[int, ...]) -> Tensor:
    """Zeros of this shape, with each piece added in its place."""
    indices, values = zip(*pieces, strict=True)
    return scatter(*values, indices=indices, shape=shape)
