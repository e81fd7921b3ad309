"""Derivatives as functions of functions. They nest: `grad(grad(f))` is the second derivative."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minigrad as mg

from . import release, tree
from .aliases import Operand
from .backward import Gradients, Send, backpropagate, seed_for, topological, walk
from .conversion import lift
from .folding import folding
from .modes import mode
from .tensor import Tensor, wrap

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def gradients(
    root: Tensor, sources: Sequence[Tensor], seed: Operand = None, *, keep_graph: bool = False
) -> list[Tensor | None]:
    """The gradient of `root` at each source (None if it has no effect), leaving `.grad` alone.

    With `keep_graph`, the gradients have graphs of their own.
    """
    start = seed_for(root, seed)
    if not (order := _between(sources, root)):
        return [None] * len(sources)
    keep = set(sources)

    def lean_walk(order: list[Tensor], seed: Any, send: Send) -> Gradients:
        return walk(order, seed, folding(order, seed, send, keep), keep)

    with mode.setting(grad=keep_graph):
        grads = backpropagate(order, start if keep_graph else mode.tape.operand(start), lean_walk)
    if not keep_graph:
        release.finished_with(order)
    found = map(grads.get, sources)
    return [g if g is None or isinstance(g, Tensor) else wrap(np.asarray(g)) for g in found]


def _between(sources: Sequence[Tensor], root: Tensor) -> list[Tensor]:
    """The nodes on the paths from the sources to `root`, in the order they were made."""
    affected = set(sources)
    order = []
    for node in topological(root, since=min((x.serial for x in sources), default=0)):
        if node in affected or not affected.isdisjoint(node.inputs):
            affected.add(node)
            order.append(node)
    return order


def refuse_cut(x: Tensor, into: str) -> None:
    """Inside `grad`, raise if `x` depends on an argument that is being differentiated."""
    if mode.sources and mode.grad and x.requires_grad and _between(mode.sources, x):
        raise TypeError(
            f"This value is being differentiated, and turning it into {into} would cut it from "
            "the graph, so the gradient would be wrong. Use minigrad's ops on it: mg.sin for "
            "math.sin, mg.stack for np.array or Tensor of a list, mg.mean for np.mean of one. If "
            "you want the value with no gradient, say so: x.item(), x.numpy() or x.detach()."
        )


def _fresh(x: Operand) -> Tensor:
    """A node of its own for an argument, so that nested derivatives cannot confuse theirs."""
    if isinstance(x, Tensor) and x.requires_grad and mode.grad:
        return mg.ops.identity(x)
    return Tensor(x, requires_grad=True)


def map_arguments(function: Function, x: Any) -> Any:
    """Apply `function` to each array in a nest. Nested lists of plain numbers are one array."""
    if isinstance(x, dict):
        return {key: map_arguments(function, item) for key, item in x.items()}
    if isinstance(x, (list, tuple)) and not all(map(np.isscalar, tree.leaves(x))):
        return getattr(x, "_make", type(x))(map_arguments(function, item) for item in x)
    return function(x)


class _Call:
    """One call of `f`, with its graph kept so that gradients can be pulled back through it."""

    def __init__(
        self, f: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> None:
        args = list(args)
        chosen = [argnums] if isinstance(argnums, int) else argnums
        for i in chosen:
            if not -len(args) <= i < len(args):
                raise TypeError(f"argnums names argument {i}, but the call has only {len(args)}.")
        for i in {i % len(args) for i in chosen}:
            args[i] = map_arguments(_fresh, args[i])
        self.nest = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in chosen)
        self.sources: list[Tensor] = tree.leaves(self.nest)
        with mode.setting(grad=True, sources=(*mode.sources, *self.sources)):
            out = lift(f(*args, **kwargs))
        self.out = out if isinstance(out, Tensor) else Tensor(out)
        # If anything else here needs a gradient, this derivative may be differentiated in turn.
        own, first = set(self.sources), min((x.serial for x in self.sources), default=0)
        self.nested = mode.grad and any(
            isinstance(x, Tensor)
            and x.requires_grad
            and x not in own
            and (x.serial < first or not x.op)
            for node in topological(self.out, since=first)
            for x in (node, *node.inputs)
        )

    def pull(self, seed: Operand = None, keep_graph: bool = False) -> list[Tensor]:
        grads = gradients(self.out, self.sources, seed, keep_graph=keep_graph or self.nested)
        pairs = zip(grads, self.sources, strict=True)
        return [mg.ops.zeros_like(x) if g is None else g for g, x in pairs]

    @property
    def value(self) -> Tensor:
        return self.out if self.nested else self.out.detach()


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns `(f(x), gradient)`, for the arguments of `f` at `argnums`.

    >>> [y.item() for y in mg.value_and_grad(lambda x: x**2)(3.0)]
    [9.0, 6.0]
    """

    @functools.wraps(f, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Tensor, Any]:
        call = _Call(f, argnums, args, kwargs)
        return call.value, tree.pack(call.nest, call.pull())

    return both


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a scalar function, with respect to the arguments at `argnums`.

    An argument may be a list or dict of arrays; its gradient has the same form.

    >>> mg.grad(mg.grad(lambda x: x**3))(2.0).item()
    12.0
    """
    both = value_and_grad(f, argnums)
    return functools.wraps(f, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every output's derivative by every input, of shape `(*output.shape, *input.shape)`.

    >>> mg.jacobian(lambda x: x * x[0])([2.0, 3.0]).numpy()
    array([[4., 0.],
           [3., 2.]])
    """

    def matrix(*args: Any, **kwargs: Any) -> Any:
        call = _Call(f, argnums, args, kwargs)
        shape, size = call.out.shape, call.out.size
        rows = [call.pull(np.eye(1, size, i).reshape(shape)) for i in range(size)]
        blocks = [
            mg.ops.stack([row[k] for row in rows]) if rows else Tensor(np.zeros(0, x.dtype))
            for k, x in enumerate(call.sources)
        ]
        pairs = zip(blocks, call.sources, strict=True)
        return tree.pack(call.nest, [block.reshape(shape + x.shape) for block, x in pairs])

    return matrix


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives: the Jacobian of the gradient, or a nest of such blocks.

    >>> mg.hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0]).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    first = jacobian(f, argnums)

    def blocks(*args: Any, **kwargs: Any) -> Any:
        def row(k: int) -> Any:
            return jacobian(lambda *a: tree.leaves(first(*a, **kwargs))[k], argnums)(*args)

        nest = _Call(f, argnums, args, kwargs).nest
        return tree.pack(nest, map(row, range(len(tree.leaves(nest)))))

    return blocks


def jvp(f: Function, primals: Any, tangents: Any) -> tuple[Tensor, Tensor]:
    """`f(*primals)`, and how fast it changes as the arguments move along `tangents`.

    Backpropagation gives Jᵀu, which is linear in u. Differentiating that by u gives J v, so
    forward mode needs no rules of its own.

    >>> [float(y) for y in mg.jvp(lambda x: x**2, (3.0,), (1.0,))]
    [9.0, 6.0]
    """
    if not isinstance(primals, (list, tuple)):
        primals, tangents = (primals,), (tangents,)
    call = _Call(f, range(len(primals)), primals, {})
    directions = tree.leaves([map_arguments(_fresh, v) for v in tangents])
    if (got := [v.shape for v in directions]) != (wanted := [x.shape for x in call.sources]):
        raise ValueError(f"The tangents have shapes {got}, but the primals have {wanted}.")
    nested = call.nested or (mode.grad and any(v.op for v in directions))
    u = Tensor(np.ones(call.out.shape, call.out.dtype), requires_grad=True)
    with mode.setting(grad=True):
        pulled = call.pull(u, keep_graph=True)
        total = mg.ops.sum(list(map(_along, pulled, directions)))
    (slope,) = gradients(total, [u], keep_graph=nested)
    return call.value, mg.ops.zeros_like(u) if slope is None else slope


def _along(g: Tensor, v: Tensor) -> Tensor:
    """g · v. An element that does not move adds nothing, even if its slope is infinite."""
    return (mg.ops.where(mg.ops.isfinite(g) | (v != 0), g, 0) * v).sum()
