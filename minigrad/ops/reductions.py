"""Ops that combine the elements along some axes. `axis=None` means all of them."""

from __future__ import annotations

import builtins
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..tensor import Axis, Op, Operand, Rule, Tensor
from .elementwise import abs, astype, isfinite, isnan, operand, sqrt, square, where
from .shapes import broadcast_to, concatenate, flip, moveaxis, ravel, reshape

# fmt: off
__all__ = [
    "all", "all_finite", "amax", "amin", "any", "argmax", "argmin", "cumsum", "max", "mean", "min",
    "norm", "prod", "std", "sum", "var",
]
# fmt: on


def axes_of(x: Tensor, axis: Axis) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(x.ndim))
    return _normalized(tuple(axis) if isinstance(axis, list) else axis, x.ndim)


@functools.lru_cache(256)
def _normalized(axis: int | tuple[int, ...], ndim: int) -> tuple[int, ...]:
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def count(x: Tensor, axis: Axis) -> int:
    return math.prod(map(x.shape.__getitem__, axes_of(x, axis)))


def kept(y: Tensor, x: Tensor, axis: tuple[int, ...]) -> Tensor:
    """A reduction of `x` with its axes put back as size 1, so that it lines up with `x`."""
    if y.ndim in (0, x.ndim):
        return y
    return reshape(y, [1 if i in axis else n for i, n in enumerate(x.shape)])


class Reduction:
    """An op that takes NumPy's arguments, from a rule `(g, y, x, axis)` on lined-up shapes."""

    def __init__(
        self, name: str, forward: Callable[..., Any], rule: Rule, composite: bool = False
    ) -> None:
        def lined_up(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
            return rule(kept(g, x, axis), kept(y, x, axis), x, axis)

        self.op, self.__name__ = Op(name, forward, (lined_up,), composite=composite), name

    def __call__(self, x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
        x = operand(x)
        return self.op(x, axis=axes_of(x, axis), keepdims=bool(keepdims))


def _share_among_ties(g: Any, y: Any, x: Any, axis: tuple[int, ...]) -> Any:
    winners = x == y
    return where(winners, g / sum(astype(winners, g.dtype), axis, keepdims=True), 0)


def _mean(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return sum(x, axis, keepdims) / count(x, axis)


sum = Reduction("sum", np.add.reduce, lambda g, y, x, axis: broadcast_to(g, x.shape))
mean = Reduction(
    "mean", _mean, lambda g, y, x, axis: broadcast_to(g / count(x, axis), x.shape), composite=True
)
max = amax = Reduction("max", np.maximum.reduce, _share_among_ties)
min = amin = Reduction("min", np.minimum.reduce, _share_among_ties)


def prod(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The product, taken pair by pair: with no division, zeros need no special care."""
    x = operand(x)
    axes = axes_of(x, axis)
    rest = [n for i, n in enumerate(x.shape) if i not in axes]
    y = reshape(moveaxis(x, axes, range(len(axes))), (count(x, axes), *rest))
    y = astype(y, np.prod(np.ones(1, x.dtype)).dtype)
    while (half := len(y) // 2) > 0:
        pairs = y[:half] * y[half : 2 * half]
        y = concatenate([pairs, y[-1:]]) if len(y) % 2 else pairs
    y = y[0] if len(y) else sum(y, 0) + 1
    return reshape(y, [1 if i in axes else n for i, n in enumerate(x.shape)]) if keepdims else y


def var(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: float = 0) -> Tensor:
    x = operand(x)
    return sum(square(x - mean(x, axis, keepdims=True)), axis, keepdims) / (count(x, axis) - ddof)


def _root(x: Tensor, degree: float = 2) -> Tensor:
    """A root with slope 0 at 0, in place of infinity: the corner of a norm, as that of |x|."""
    safe = where(x == 0, 1, x)
    return where(x == 0, 0, sqrt(safe) if degree == 2 else safe ** (1 / degree))


def std(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: float = 0) -> Tensor:
    return _root(var(x, axis, keepdims, ddof))


def norm(x: Operand, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The Euclidean (for a matrix, Frobenius) norm, or the vector norm of order `ord`."""
    x = operand(x)
    x = x if x.dtype.kind == "f" else astype(x, float)  # the squares of bytes would wrap around
    if ord in (None, "fro"):
        return _root(sum(square(x), axis, keepdims))
    if len(axes_of(x, axis)) != 1 or isinstance(ord, str) or ord <= 0:
        raise ValueError(f"norm has positive orders along one axis, but got {ord=} and {axis=}.")
    if ord == math.inf:
        return max(abs(x), axis, keepdims)
    return _root(sum(abs(x) ** ord, axis, keepdims), ord)


def any(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    x = astype(x, bool)
    return max(x, axis, keepdims) if x.size else sum(x, axis, keepdims) > 0


def all(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return ~any(~astype(x, bool), axis, keepdims)


def all_finite(values: Iterable[Operand]) -> bool:
    """Whether there is no NaN or infinity in any of the values."""
    return builtins.all(isfinite(x).all() for x in values)


def _position(extreme: Reduction, x: Operand, axis: int | None, keepdims: bool) -> Tensor:
    x = operand(x)
    positions = np.arange(count(x, axis)).reshape(
        [n if i in axes_of(x, axis) else 1 for i, n in enumerate(x.shape)]
    )
    found = (x == extreme(x, axis, keepdims=True)) | isnan(x)
    return min(where(found, positions, positions.size), axis, keepdims)


def argmax(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first position of the largest value."""
    return _position(max, x, axis, keepdims)


def argmin(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first position of the smallest value."""
    return _position(min, x, axis, keepdims)


_cumsum = Op("cumsum", np.cumsum, (lambda g, y, x, axis: flip(cumsum(flip(g, axis), axis), axis),))


def cumsum(x: Operand, axis: int | None = None) -> Tensor:
    x = ravel(x) if axis is None else operand(x)
    return _cumsum(x, axis=normalize_axis_index(axis or 0, x.ndim))
