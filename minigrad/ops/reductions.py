"""Ops that combine the elements along some axes. `axis=None` means all of them."""

from __future__ import annotations

import builtins
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minigrad.engine import Array, Axis, Op, Operand, Rule, Tensor, mode, operand

from .deferral import deferrable
from .elementwise import abs, astype, isfinite, isnan, sqrt, square, where
from .shapes import broadcast_to, concatenate, flip, moveaxis, ravel, reshape

# fmt: off
__all__ = [
    "all", "all_finite", "amax", "amin", "any", "argmax", "argmin", "cumsum", "max", "mean", "min",
    "norm", "prod", "std", "sum", "var",
]
# fmt: on

SHORT_SUM = 256  # this many float32 numbers, added one by one, are right to 5 digits at worst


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


def reduction(name: str, forward: Callable[..., Any], rule: Rule, composite: bool = False) -> Op:
    """An op from a rule `(g, y, x, axis)`, in which `g` and `y` broadcast against `x`."""

    def lined_up(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
        return rule(kept(g, x, axis), kept(y, x, axis), x, axis)

    return Op(name, forward, (lined_up,), composite=composite)


def reduce(op: Op, x: Operand, axis: Axis, keepdims: bool) -> Tensor:
    """Call a reduction with NumPy's arguments."""
    x = operand(x)
    return op(x, axis=axes_of(x, axis), keepdims=bool(keepdims))


def _sum(x: Any, axis: tuple[int, ...], keepdims: Any) -> Any:
    # NumPy adds in pairs only along memory. Any other long sum of float32 numbers would drift.
    if x.size > SHORT_SUM and x.dtype.char in "ef" and count(x, axis) > SHORT_SUM:
        along_memory = x.flags.c_contiguous and axis[0] == x.ndim - len(axis)
        if not along_memory:
            if len(axis) > 1 and x.shape[axis[0]] <= SHORT_SUM:  # such as the batch: much quicker
                x = np.add.reduce(x, axis[0], keepdims=True)
            return np.add.reduce(x, axis, np.float64, keepdims=keepdims).astype(x.dtype)
    elif x.size > 2**12 and x.dtype.char == "f" and axis == (x.ndim - 1,) and x.strides[-1] == 4:
        total = np.einsum("...i->...", x)  # many short rows, which this adds several times as fast
        return total[..., None] if keepdims else total
    return np.add.reduce(x, axis, keepdims=keepdims)


def _share_among_ties(g: Any, y: Any, x: Any, axis: tuple[int, ...]) -> Any:
    winners = x == y
    return where(winners, g / sum(astype(winners, g.dtype), axis, keepdims=True), 0)


def _mean(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    if x.dtype == np.float16:  # whose sums overflow at 65,504
        return astype(_mean(astype(x, np.float32), axis, keepdims), x.dtype)
    return sum(x, axis, keepdims) / count(x, axis)


sum_op = reduction("sum", _sum, lambda g, y, x, axis: broadcast_to(g, x.shape))
mean_op = reduction(
    "mean", _mean, lambda g, y, x, axis: broadcast_to(g / count(x, axis), x.shape), composite=True
)
max_op = reduction("max", np.maximum.reduce, _share_among_ties)
min_op = reduction("min", np.minimum.reduce, _share_among_ties)


@deferrable
def sum(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The total along `axis`, or of everything. `keepdims` leaves those axes in, with size 1."""
    return reduce(sum_op, x, axis, keepdims)


@deferrable
def mean(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The average along `axis`, or of everything. `keepdims` leaves those axes in, with size 1."""
    return reduce(mean_op, x, axis, keepdims)


@deferrable
def max(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The largest value along `axis`, or of all. Tied values share the gradient equally."""
    return reduce(max_op, x, axis, keepdims)


@deferrable
def min(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The smallest value along `axis`, or of all. Tied values share the gradient equally."""
    return reduce(min_op, x, axis, keepdims)


amax, amin = max, min


@deferrable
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


@deferrable
def var(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: float = 0) -> Tensor:
    """The variance along `axis`: the sum of squared deviations, divided by n − `ddof`."""
    x = operand(x)
    return sum(square(x - mean(x, axis, keepdims=True)), axis, keepdims) / (count(x, axis) - ddof)


def _root(x: Tensor, degree: float = 2) -> Tensor:
    """A root with slope 0 at 0, in place of infinity: the corner of a norm, as that of |x|."""
    safe = where(x == 0, 1, x)
    return where(x == 0, 0, sqrt(safe) if degree == 2 else safe ** (1 / degree))


@deferrable
def std(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: float = 0) -> Tensor:
    """The standard deviation along `axis`: the root of `var`. Where it is 0, its slope is 0."""
    return _root(var(x, axis, keepdims, ddof))


@deferrable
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


@deferrable
def any(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """Whether at least one value along `axis` is not 0 or False."""
    x = astype(x, bool)
    return max(x, axis, keepdims) if x.size else sum(x, axis, keepdims) > 0


@deferrable
def all(x: Operand, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """Whether no value along `axis` is 0 or False."""
    return ~any(~astype(x, bool), axis, keepdims)


def all_finite(values: Iterable[Operand]) -> bool:
    """Whether there is no NaN or infinity in any of the values."""
    return builtins.all(_is_finite(x) for x in values)


def _is_finite(x: Operand) -> Any:
    x = mode.tape.operand(x) if isinstance(x, Tensor) else x  # an array, unless it is traced
    if type(x) is np.ndarray:  # every backward pass asks this, and counting is quickest
        return np.count_nonzero(np.isfinite(x)) == x.size
    return isfinite(x).all()


def _position(
    extreme: Callable[..., Tensor], x: Operand, axis: int | None, keepdims: bool
) -> Tensor:
    x = operand(x)
    positions = np.arange(count(x, axis)).reshape(
        [n if i in axes_of(x, axis) else 1 for i, n in enumerate(x.shape)]
    )
    found = (x == extreme(x, axis, keepdims=True)) | isnan(x)
    return min(where(found, positions, positions.size), axis, keepdims)


@deferrable
def argmax(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first position of the largest value."""
    return _position(max, x, axis, keepdims)


@deferrable
def argmin(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first position of the smallest value."""
    return _position(min, x, axis, keepdims)


def _running_sum(x: Array, axis: int) -> Array:
    if x.dtype.char in "ef":  # which would drift
        return np.cumsum(x, axis, np.float64).astype(x.dtype)
    return np.cumsum(x, axis)


_cumsum = Op(
    "cumsum", _running_sum, (lambda g, y, x, axis: flip(cumsum(flip(g, axis), axis), axis),)
)


@deferrable
def cumsum(x: Operand, axis: int | None = None) -> Tensor:
    """The running total along `axis`; None flattens `x` first."""
    x = ravel(x) if axis is None else operand(x)
    return _cumsum(x, axis=normalize_axis_index(axis or 0, x.ndim))
