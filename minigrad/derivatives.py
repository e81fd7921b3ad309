"""Derivatives as functions of functions. They nest: `grad(grad(f))` is the second derivative."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import ops, tree
from .autograd import gradients, topological
from .modes import mode, no_grad, setting
from .tensor import Array, Op, Operand, Rule, Tensor, lift

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def _fresh(x: Operand) -> Tensor:
    """A node of its own for an argument, so that nested derivatives cannot confuse theirs."""
    if isinstance(x, Tensor) and x.requires_grad and mode.grad:
        return ops.identity(x)
    return Tensor(x, requires_grad=True)


def _argument(x: Any) -> Any:
    """A list of plain numbers is one array; any other nest is a collection of arguments."""
    if isinstance(x, dict):
        return {key: _argument(item) for key, item in x.items()}
    if isinstance(x, (list, tuple)) and not all(map(np.isscalar, tree.leaves(x))):
        return getattr(x, "_make", type(x))(map(_argument, x))
    return _fresh(x)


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
            args[i] = _argument(args[i])
        self.nest = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in chosen)
        self.sources: list[Tensor] = tree.leaves(self.nest)
        with setting("grad", True):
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
        return [ops.zeros_like(x) if g is None else g for g, x in pairs]

    @property
    def value(self) -> Tensor:
        return self.out if self.nested else self.out.detach()


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the function returns `(f(x), gradient)`."""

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
            ops.stack([row[k] for row in rows]) if rows else Tensor(np.zeros(0, x.dtype))
            for k, x in enumerate(call.sources)
        ]
        pairs = zip(blocks, call.sources, strict=True)
        return tree.pack(call.nest, [block.reshape(shape + x.shape) for block, x in pairs])

    return matrix


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives: the Jacobian of the gradient, or a nest of such blocks."""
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
    directions = tree.leaves([_argument(v) for v in tangents])
    if (got := [v.shape for v in directions]) != (wanted := [x.shape for x in call.sources]):
        raise ValueError(f"The tangents have shapes {got}, but the primals have {wanted}.")
    nested = call.nested or (mode.grad and any(v.op for v in directions))
    u = Tensor(np.ones(call.out.shape, call.out.dtype), requires_grad=True)
    with setting("grad", True):
        pulled = call.pull(u, keep_graph=True)
        total = ops.sum([(g * v).sum() for g, v in zip(pulled, directions, strict=True)])
    (slope,) = gradients(total, [u], keep_graph=nested)
    return call.value, ops.zeros_like(u) if slope is None else slope


def gradcheck(
    f: Function, *inputs: Operand, order: int = 1, eps: float = 1e-6, tolerance: float = 1e-5
) -> bool:
    """Compare the derivatives of `f`, up to `order`, with central differences in float64.

    Returns True, or raises an AssertionError that names the first element to disagree.

    >>> mg.gradcheck(lambda x, w: mg.tanh(x @ w), [[1.0, 2.0]], [[0.3], [-0.2]], order=2)
    True
    """
    points = [np.array(x, dtype=float) for x in inputs]

    def at(k: int, index: tuple[int, ...], step: float) -> Array:
        moved = [x.copy() for x in points]
        moved[k][index] += step
        with no_grad():
            return np.asarray(f(*map(Tensor, moved)), dtype=float)

    for k, point in enumerate(points):
        exact = np.asarray(jacobian(f, k)(*map(Tensor, points)))
        for index in np.ndindex(point.shape):
            numeric = (at(k, index, eps) - at(k, index, -eps)) / (2 * eps)
            if not np.allclose(exact[..., *index], numeric, rtol=tolerance, atol=tolerance):
                raise AssertionError(
                    f"The derivative by input {k}{list(index) or ''} is "
                    f"{np.array2string(exact[..., *index], precision=6)}, but finite differences "
                    f"give {np.array2string(np.asarray(numeric), precision=6)}."
                )
        if order > 1:
            gradcheck(jacobian(f, k), *points, order=order - 1, eps=eps, tolerance=tolerance)
    return True


def primitive(*definition: Any, name: str | None = None, elementwise: bool = False) -> Op:
    """Add an op: `primitive(forward, *rules)`, optionally with a name first.

    `forward` takes arrays. There is one rule `(g, out, *inputs)` for each input, or None for an
    input with no gradient. Rules written with minigrad's ops also give higher derivatives.

    >>> cube = mg.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2)
    >>> mg.grad(cube)(2.0).item()
    12.0
    """
    if definition and isinstance(definition[0], str):
        name, definition = definition[0], definition[1:]
    rules: list[Rule | None] = tree.leaves(definition[1:])
    if not rules or not all(callable(f) for f in (definition[0], *filter(None, rules))):
        raise TypeError("primitive needs a forward function, and then a rule for each input.")
    forward = definition[0]
    label = name or str(getattr(forward, "__name__", "op")).strip("<>")

    def own_result(*values: Any, **params: Any) -> Array:
        if len(values) != len(rules):
            raise TypeError(f"{label} has rules for {len(rules)} inputs, but got {len(values)}.")
        # Copies both ways: a function that works in place must not change a Tensor's value.
        values = tuple(x.copy() if isinstance(x, np.ndarray) else x for x in values)
        return np.array(forward(*values, **params))

    return Op(label, own_result, tuple(rules), elementwise=elementwise)
