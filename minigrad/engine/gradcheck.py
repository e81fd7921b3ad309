"""Checking derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg

from . import tree
from .aliases import Array
from .conversion import lift, numbers
from .derivatives import gradients, map_arguments
from .modes import mode
from .op import Op
from .tensor import Tensor
from .tracing import Listener
from .undo import Undo


def gradcheck(
    f: Callable[..., Any], *inputs: Any, order: int = 1, eps: float = 1e-6, tolerance: float = 1e-5
) -> bool:
    """Compare the derivatives of `f` with central differences, all in float64.

    Returns True, or raises an AssertionError that names the first element to disagree. The
    backward pass starts from a random gradient, so a rule that forgets to use `g` is caught.

    Args:
        f: A function, or a layer, cell or model. For those, the trainable weights are checked as
            well, whole-number inputs such as token ids are not, and nothing is left changed. A
            cell that is given no states gets random ones.
        inputs: Its arguments: arrays, or lists or dicts of them.
        order: 2 checks the second derivatives too, and so on.
        eps: How far each element is moved, up and down.
        tolerance: The largest difference that passes, absolute or relative.

    >>> mg.gradcheck(lambda x, w: mg.tanh(x @ w), [[1.0, 2.0]], [[0.3], [-0.2]], order=2)
    True
    >>> mg.gradcheck(layers.LSTM(2), np.ones((1, 3, 2)))
    True
    """
    rng = np.random.default_rng(0)
    is_layer = hasattr(f, "trainable_weights")

    def as_leaf(x: Any) -> Tensor:
        value = numbers(x)
        if is_layer and value.dtype.kind != "f":
            return Tensor(value)
        return Tensor(value, requires_grad=True, dtype=float)

    if is_layer and len(inputs) == 1 and (sizes := getattr(f, "state_size", None)):
        sizes = sizes if isinstance(sizes, (list, tuple)) else [sizes]
        inputs += ([rng.normal(size=(len(inputs[0]), *tree.leaves(n))) for n in sizes],)
    arguments = [map_arguments(as_leaf, x) for x in inputs]
    leaves = {x: f"input {k}" for k, x in enumerate(tree.leaves(arguments)) if x.requires_grad}

    def compute() -> Any:
        return f(*arguments)

    _in_float64(compute)  # a layer makes its weights when it is first called
    for k, weight in enumerate(getattr(f, "trainable_weights", ())):
        leaves[weight] = f"weight {k}, {weight.name}"
    with Undo(leaves):
        for leaf in leaves:
            leaf._value = leaf._value.astype(float)
        for _ in range(order):
            compute = _check(compute, leaves, rng, eps, tolerance)
    return True


def _check(
    compute: Callable[[], Any],
    leaves: dict[Tensor, str],
    rng: np.random.Generator,
    eps: float,
    tolerance: float,
) -> Callable[[], Any]:
    """Check the first derivatives of `compute`, and return a function that computes them."""
    out = _in_float64(compute)
    upstream = rng.uniform(0.5, 1.5, out.size) * rng.choice([-1, 1], out.size)
    seeds = upstream, -upstream  # so that each element is tried with both signs
    floor = tolerance * np.clip(abs(out.numpy()).max(initial=0), 1e-3, 1)  # less for small results
    passes = [gradients(out, list(leaves), seed) for seed in seeds]
    for (leaf, label), *grads in zip(leaves.items(), *passes, strict=True):
        for index in np.ndindex(leaf.shape):
            slope = _slope(compute, leaf, index, eps)
            for seed, grad in zip(seeds, grads, strict=True):
                exact, numeric = 0.0 if grad is None else grad.numpy()[index], slope @ seed
                if not np.isclose(exact, numeric, rtol=tolerance, atol=floor):
                    raise AssertionError(_report(label, index, exact, numeric, seed))
    return lambda: gradients(_joined(compute()), list(leaves), upstream, keep_graph=True)


def _slope(compute: Callable[[], Any], leaf: Tensor, index: tuple[int, ...], eps: float) -> Array:
    """How fast each output changes with one element of a leaf."""
    ends = []
    for step in (eps, -eps):
        with Undo([leaf]):
            leaf._value = leaf._value.copy()
            leaf._value[index] += step
            ends.append(_in_float64(compute).numpy())
    return np.asarray((ends[0] - ends[1]) / (2 * eps))


def _report(label: str, index: tuple[int, ...], exact: float, numeric: float, seed: Array) -> str:
    scale = seed[0] if seed.size == 1 else 1
    what = "derivative" if seed.size == 1 else "derivative of a randomly weighted sum of outputs"
    return (
        f"The {what} by {label}{list(index) or ''} is {exact / scale:.6g}, but finite differences "
        f"give {numeric / scale:.6g}. Check that each rule multiplies by its upstream gradient g, "
        "and that no value leaves the graph through numpy(), item() or detach()."
    )


class _Float64(Listener):
    """Computes in float64 whatever asks for float32, such as a layer."""

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Any:
        if "dtype" in params and op.is_builtin and np.dtype(params["dtype"]).kind == "f":
            params = params | {"dtype": "float64"}
        return op.forward(*values, **params)


def _in_float64(compute: Callable[[], Any]) -> Tensor:
    """One evaluation. Its changes to states and random streams are undone, so all are alike."""
    with _Float64().listen(), mode.setting(grad=True):
        return _joined(compute())


def _joined(result: Any) -> Tensor:
    """All the outputs in one vector."""
    parts = [mg.ops.ravel(lift(x)) for x in tree.leaves(result) if x is not None]
    return mg.ops.concatenate([Tensor(np.zeros(0)), *parts])
