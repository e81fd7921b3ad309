"""Products of matrices and vectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad.engine import Array, Op, Operand, Tensor, operand

from .contraction import tensordot
from .deferral import deferrable
from .reductions import sum
from .shapes import ravel, reshape

# fmt: off
__all__ = [
    "dot", "matmul", "outer", "trace",
]
# fmt: on

# C = A B sends G Bᵀ back to A, and Aᵀ G to B.


def _flipped(x: Any) -> Any:
    return x.swapaxes(-1, -2)


def _rows(x: Any) -> Any:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _product(a: Array, b: Array) -> Any:
    if a.ndim > 2 and b.ndim == 2 and a.shape[-1] == len(b):  # one large product, not many small
        return (_rows(a) @ b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b


def _to_left(g: Any, y: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g[..., None] * b if g.ndim else g * b
    return matmul_op(g, _flipped(b))


def _to_right(g: Any, y: Any, a: Any, b: Any) -> Any:
    if a.ndim == 1:
        return a[:, None] * g if g.ndim else a * g
    return _rows(a).T @ _rows(g) if a.ndim > b.ndim == 2 else _flipped(a) @ g


matmul_op: Op = Op("matmul", _product, (_to_left, _to_right))


@deferrable
def matmul(a: Operand, b: Operand) -> Tensor:
    """`a @ b`, for matrices, vectors and stacks of matrices."""
    a, b = operand(a), operand(b)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ValueError(
            f"Cannot multiply shapes {a.shape} @ {b.shape}: the first needs as many columns as "
            "the second has rows. Is one of them transposed? For elementwise products, use *."
        )
    if min(a.ndim, b.ndim) > 1 or max(a.ndim, b.ndim) <= 2:
        return matmul_op(a, b)
    return matmul_op(a[None], b)[..., 0, :] if a.ndim == 1 else matmul_op(a, b[:, None])[..., 0]


@deferrable
def dot(a: Operand, b: Operand) -> Tensor:
    """NumPy's `dot`: the inner product of two vectors, or the product of two matrices."""
    a, b = operand(a), operand(b)
    if not a.ndim or not b.ndim:
        return a * b  # type: ignore[no-any-return]
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@deferrable
def outer(a: Operand, b: Operand) -> Tensor:
    """Each element of `a` times each of `b`: `(m,)` and `(n,)` give `(m, n)`."""
    return reshape(a, (-1, 1)) * ravel(b)


@deferrable
def trace(x: Operand) -> Tensor:
    """The sum along the diagonal of the first two axes."""
    x = operand(x)
    diagonal = np.arange(min(x.shape[:2]))
    return sum(x[diagonal, diagonal], 0)
