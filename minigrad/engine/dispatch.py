"""NumPy's functions on Tensors: `np.sin(x)` is `mg.sin(x)`, and no graph is ever cut silently.

Functions are matched by identity, since names repeat: `np.outer`, `np.subtract.outer` and
`np.linalg.outer` are three different functions.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg

from . import tree
from .conversion import operand
from .modes import mode
from .op import Op
from .tensor import Tensor

Function = Callable[..., Any]

_READS_ONLY_SHAPE = {np.shape, np.ndim, np.size, np.empty_like, np.full_like, np.result_type}
_WRITES = {np.copyto, np.put, np.put_along_axis, np.putmask, np.place, np.fill_diagonal}


@functools.cache
def _ufuncs() -> dict[np.ufunc, Function]:
    """Each ufunc that we have. Our ops of these names take the same inputs."""
    named = ((getattr(np, name, None), getattr(mg.ops, name)) for name in dir(mg.ops))
    return {ufunc: op for ufunc, op in named if isinstance(ufunc, np.ufunc)}


@functools.cache
def _functions() -> dict[Function, Function]:
    """Each of NumPy's other functions that we have, with those of its parameters that we have."""
    ops = mg.ops

    def reduction(op: Function) -> Function:
        return lambda a, axis=None, *, keepdims=False: op(a, axis, keepdims)

    def spread(op: Function) -> Function:
        return lambda a, axis=None, *, ddof=0, keepdims=False: op(a, axis, keepdims, ddof)

    def clip(a: Any, a_min: Any = None, a_max: Any = None, **limits: Any) -> Tensor:
        return ops.clip(a, **{"min": a_min, "max": a_max} | limits)

    def append(arr: Any, values: Any, axis: int | None = None) -> Any:
        joined = ops.concatenate(
            [x if axis is not None else ops.ravel(x) for x in (arr, values)], axis or 0
        )
        # Scripts collect values with it, and then edit them.
        return joined if joined.requires_grad or mode.tape.listening else np.array(joined)

    return {
        np.all: reduction(ops.all),
        np.amax: reduction(ops.max),
        np.amin: reduction(ops.min),
        np.any: reduction(ops.any),
        np.argmax: reduction(ops.argmax),
        np.argmin: reduction(ops.argmin),
        np.max: reduction(ops.max),
        np.mean: reduction(ops.mean),
        np.min: reduction(ops.min),
        np.prod: reduction(ops.prod),
        np.sum: reduction(ops.sum),
        np.std: spread(ops.std),
        np.var: spread(ops.var),
        np.append: append,
        np.argsort: lambda a, axis=-1: ops.argsort(a, axis),
        np.around: lambda a, decimals=0: ops.round(a, decimals),
        np.astype: ops.astype,
        np.broadcast_to: lambda array, shape: ops.broadcast_to(array, shape),
        np.clip: clip,
        np.concatenate: ops.concatenate,
        np.copy: lambda a: ops.identity(a),
        np.cumsum: lambda a, axis=None: ops.cumsum(a, axis),
        np.dot: ops.dot,
        np.einsum: lambda *operands, optimize=False: ops.einsum(*operands),
        np.expand_dims: lambda a, axis: ops.expand_dims(a, axis),
        np.flip: ops.flip,
        np.hstack: lambda tup: ops.hstack(tup),
        np.linalg.norm: ops.norm,
        np.linspace: lambda start, stop, num=50, endpoint=True: ops.linspace(
            start, stop, num, endpoint
        ),
        np.moveaxis: lambda a, source, destination: ops.moveaxis(a, source, destination),
        np.ones_like: lambda a, dtype=None: ops.ones_like(a, dtype),
        np.outer: ops.outer,
        np.pad: ops.pad,
        np.ravel: lambda a: ops.ravel(a),
        np.repeat: ops.repeat,
        np.reshape: lambda a, shape=None, *, newshape=None: ops.reshape(
            a, newshape if shape is None else shape
        ),
        np.roll: lambda a, shift, axis=None: ops.roll(a, shift, axis),
        np.round: lambda a, decimals=0: ops.round(a, decimals),
        np.sort: lambda a, axis=-1: ops.sort(a, axis),
        np.split: lambda ary, indices_or_sections, axis=0: ops.split(
            ary, indices_or_sections, axis
        ),
        np.squeeze: lambda a, axis=None: ops.squeeze(a, axis),
        np.stack: ops.stack,
        np.swapaxes: lambda a, axis1, axis2: ops.swapaxes(a, axis1, axis2),
        np.take: lambda a, indices, axis=None: ops.take(a, indices, axis),
        np.take_along_axis: lambda arr, indices, axis=-1: ops.take_along_axis(arr, indices, axis),
        np.tensordot: ops.tensordot,
        np.tile: lambda A, reps: ops.tile(A, reps),
        np.trace: lambda a: ops.trace(a),
        np.transpose: lambda a, axes=None: ops.transpose(a, axes),
        np.tril: lambda m, k=0: ops.tril(m, k),
        np.triu: lambda m, k=0: ops.triu(m, k),
        np.vstack: lambda tup: ops.vstack(tup),
        np.where: lambda condition, x, y: ops.where(condition, x, y),
        np.zeros_like: lambda a, dtype=None: ops.zeros_like(a, dtype),
        getattr(np, "unstack", ops.unstack): lambda x, axis=0: tuple(ops.unstack(x, axis=axis)),
    }


def call_ufunc(ufunc: np.ufunc, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    op = None if kwargs else _ufuncs().get(ufunc)
    if op and method == "__call__":
        return op(*args)
    if isinstance(op, Op) and method == "outer":
        a, b = map(operand, args)
        return op(mg.ops.reshape(a, a.shape + (1,) * b.ndim), b)
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    return _on_values(getattr(ufunc, method), name, args, kwargs, writes=method == "at")


def call_function(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = {k: v for k, v in kwargs.items() if v is not None or k not in ("dtype", "out")}
    if (ours := _functions().get(function)) and _takes(ours, len(args), tuple(given)):
        result = ours(*args, **given)
        return result if mode.scope or mode.tape.listening else tree.map(_as_numpy_would, result)
    if function in _READS_ONLY_SHAPE and args and isinstance(first := args[0], Tensor):
        return function(np.broadcast_to(first.dtype.type(0), first.shape), *args[1:], **kwargs)
    return _on_values(function, function.__name__, args, kwargs, writes=function in _WRITES)


def _as_numpy_would(x: Any) -> Any:
    """Whole numbers have no gradient, and scripts use them as keys: `words[np.argmax(y)]`."""
    return np.array(x.numpy())[()] if isinstance(x, Tensor) and x.dtype.kind != "f" else x


@functools.lru_cache(1024)
def _takes(function: Function, positional: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(function).bind(*range(positional), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def _on_values(
    function: Function, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], writes: bool
) -> Any:
    """Let NumPy itself answer, unless its answer would have had a gradient."""
    if writes and args and isinstance(args[0], Tensor):  # `ufunc.at` ignores that it is read-only
        raise TypeError(f"np.{name} cannot change a Tensor's elements in place.")
    in_graph = any(isinstance(x, Tensor) and x.requires_grad for x in tree.leaves((args, kwargs)))
    if in_graph and (writes or kwargs.get("out") is not None):
        raise TypeError(
            f"np.{name} cannot write a Tensor into an array, because its graph would be lost. "
            "Write `a = a + x` in place of `a += x`, or use x.numpy() for the value alone."
        )

    def value_of(x: Any) -> Any:
        return x.numpy() if isinstance(x, Tensor) else x

    result = function(*tree.map(value_of, args), **tree.map(value_of, kwargs))
    if in_graph and any(np.asarray(x).dtype.kind in "fc" for x in tree.leaves(result)):
        raise TypeError(
            f"minigrad cannot differentiate this call of NumPy's {name}. Write it with "
            "minigrad's ops, add it with minigrad.primitive, or pass x.numpy() if you need no "
            "gradient."
        )
    return result
