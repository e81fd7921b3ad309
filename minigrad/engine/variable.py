"""Leaves whose values are replaced: the Variable, assignment, and the values from before it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from numpy.typing import DTypeLike

import minigrad as mg

from .aliases import Array, Operand
from .conversion import lift
from .modes import mode
from .tensor import Tensor, wrap


class Variable(Tensor):
    """A leaf that is meant to be updated: a weight or, with `trainable=False`, other state.

    Args:
        value: Its first value, of any shape; later values must have the same shape. Or else an
            initializer, or the name of one, which needs a `shape`.
        trainable: Whether it gets a gradient.
        name: Its label in pictures.
        dtype: Its type; by default that of `value`, and a float if it is trainable.
        shape: The shape for an initializer to fill.
        initializer: Keras' name for `value`.

    >>> w = mg.Variable([1.0, 2.0])
    >>> w.assign_sub([0.5, 0.5]).numpy()
    array([0.5, 1.5])
    >>> mg.Variable(initializer="ones", shape=(2,)).numpy()
    array([1., 1.], dtype=float32)
    """

    __slots__ = ("constraint", "regularizer")

    def __init__(
        self,
        value: Operand = None,
        trainable: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        shape: Sequence[int] | None = None,
        initializer: Any = None,
    ) -> None:
        if (value is None) == (initializer is None) or isinstance(trainable, (tuple, list)):
            raise TypeError(
                "A Variable takes either a value, as in Variable([1.0, 2.0]), or an initializer "
                'and a shape by name, as in Variable(initializer="zeros", shape=(2,)).'
            )
        value = initializer if value is None else value
        if isinstance(value, str) or callable(value):
            value = _initialized(value, shape, dtype)
        super().__init__(value, trainable, name, dtype)
        if shape is not None and self.shape != tuple(shape):
            raise ValueError(f"A Variable of shape {shape} got a value of shape {self.shape}.")
        self.constraint: Callable[[Tensor], Tensor] | None = None  # applied after each update
        self.regularizer: Callable[[Tensor], Tensor] | None = None  # its penalty in the loss

    @property
    def trainable(self) -> bool:
        return self.requires_grad

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.requires_grad = bool(value)

    @property
    def value(self) -> Self:
        """Keras' way to the tensor in a Variable. Here the Variable is that tensor."""
        return self

    def assign_add(self, step: Operand) -> Self:
        """Add `step` to the value, as `assign(self + step)` does."""
        return self.assign(self + step)

    def assign_sub(self, step: Operand) -> Self:
        """Subtract `step` from the value, as `assign(self - step)` does."""
        return self.assign(self - step)

    def __getstate__(self) -> tuple[Any, ...]:
        return super().__getstate__(), self.constraint, self.regularizer

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state[0])
        self.constraint, self.regularizer = state[1:]


def _initialized(initializer: Any, shape: Sequence[int] | None, dtype: DTypeLike | None) -> Any:
    if not isinstance(shape, (tuple, list)) or None in shape:
        raise ValueError(
            f"The initializer {initializer!r:.60} needs a tuple of known sizes to fill, as in "
            f"Variable(initializer=..., shape=(2, 3)), but got shape={shape!r}."
        )
    get = mg._lazy(__name__)("get")  # initializers are built on the engine, and load on first use
    return get(initializer)(tuple(shape), dtype=dtype or mg.config.floatx())


def assign(leaf: Tensor, value: Operand) -> None:
    """Give `leaf` another array. Nodes that were computed from it have saved the old one."""
    if leaf.op is not None:
        raise ValueError(
            f"Only a leaf can be assigned to, and this tensor is the result of {leaf.op.name}. "
            "Use detach() to make a leaf of it."
        )
    value, old = lift(value), leaf._value
    new = value.detach() if isinstance(value, Tensor) else Tensor(value, dtype=old.dtype)
    if new._value.dtype != old.dtype:
        new = new.astype(old.dtype)
    if new._value.shape != old.shape:
        raise ValueError(
            f"Cannot assign a value of shape {new.shape} to {leaf.name or 'a tensor'}, "
            f"which has shape {leaf.shape}."
        )
    mode.tape.assign(leaf, new)
    leaf._value, leaf.logits = new._value, None


def update(x: Tensor, result: Tensor) -> Tensor:
    """What `x += ...` leaves in `x`: a weight takes the result as its value, in place."""
    if x.op is not None or not (x.requires_grad or isinstance(x, Variable)):
        return result
    if x.requires_grad and mode.grad:
        raise RuntimeError(
            "A leaf that requires a gradient cannot be updated while a graph is being kept. "
            "Update weights inside `with minigrad.no_grad():`, or write `y = x + ...`."
        )
    return x.assign(result)


def _past(x: Any, value: Array) -> Any:
    """`x` as it was when it held `value`. Gradients that reach the result go on to `x`."""
    if not isinstance(x, Tensor) or x._value is value:
        return x
    then = wrap(value)
    then.requires_grad = x.requires_grad
    then.op, then.inputs, then.saved, then.params = mg.ops.identity, (x,), (value,), {}
    return then


def past_values(node: Tensor) -> tuple[Tensor, Sequence[Any]]:
    """A node and its inputs as the forward pass saw them, even if a weight has changed since."""
    return node, tuple(map(_past, node.inputs, node.saved))
