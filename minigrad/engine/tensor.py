"""The Tensor, which is both a value and a node of the graph."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

import minigrad as mg
from minigrad import engine

from .aliases import Array, Operand
from .interop import Interop
from .modes import Frame, mode
from .operators import Operators

if TYPE_CHECKING:
    from minigrad.ops.logits import Logits

    from .op import Op

_serials = itertools.count()


class Tensor(Operators, Interop):
    """An array that remembers how it was computed, so that gradients can flow back through it.

    A value never changes: data is copied on the way in and is read-only on the way out.
    `assign` gives a leaf a new value, and graphs that used the old one keep it.

    It has an array's `shape`, `ndim`, `size`, `dtype` and `T`, and the common ops as methods, as in
    `x.sum()`. `op` is the op that made it, and `inputs` are the Tensors that it was made from.

    Args:
        data: A number, an array or nested lists, of any shape. From another Tensor it takes the
            value alone.
        requires_grad: Whether to keep the graph of what is computed from it.
        name: Its label in pictures.
        dtype: Its type; by default that of `data`, and a float if it requires a gradient.

    >>> x = mg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    __slots__ = (
        *("_value", "requires_grad", "_grad", "_owns_grad"),
        *("op", "inputs", "saved", "params", "serial"),
        *("name", "scope", "role", "mask", "logits", "layout", "__weakref__"),
    )
    _value: Array
    requires_grad: bool
    _grad: Array | None
    _owns_grad: bool  # False while other nodes may share the array in `_grad`

    # The graph
    op: Op | None  # what made this node; None for a leaf
    inputs: tuple[Any, ...]  # the Tensors and numbers that `op` was given
    saved: Sequence[Any]  # their values at that moment
    params: dict[str, Any]  # its keyword arguments, such as `axis`
    serial: int  # counts up, so a node's is higher than those of its inputs

    # Labels, which backpropagation never reads
    name: str | None  # set by `named`
    scope: tuple[Frame, ...]  # the layers and the time step that it was made in
    role: Literal["input", "state", "mask", "losses"] | None  # set by an RNN or a Loss
    mask: Tensor | None  # False at the steps that are padding; set by layers
    logits: Logits | None  # what probabilities were made from; set by ops/logits.py
    layout: Any  # how it was padded or cut into windows; set by `pad` and `windows`

    def __init__(
        self,
        data: Operand,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        value, source = engine.conversion.leaf_value(data, dtype, requires_grad)
        wrap(value, self)
        self.requires_grad, self.name = bool(requires_grad), name
        mode.tape.create(self, source)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def size(self) -> int:
        return self._value.size

    def numpy(self) -> Array:
        """The value, as a read-only array."""
        mode.tape.escape(self)
        view = self._value.view()
        view.flags.writeable = False
        return view

    def detach(self) -> Tensor:
        """The same value and mask, with no graph behind it."""
        leaf = wrap(self._value)
        leaf.mask = self.mask
        mode.tape.create(leaf, self)
        return leaf

    def named(self, name: str) -> Self:
        """Label this value in pictures and explanations."""
        self.name = name
        return self

    def assign(self, value: Operand) -> Self:
        """Give a leaf a new value of the same shape."""
        engine.variable.assign(self, value)
        return self

    def backward(self, seed: Operand = None) -> None:
        """Add d(self)/d(node) to `node.grad`, for every node that this one was computed from.

        A tensor with several elements needs a `seed` of its own shape: the gradient to start from.
        """
        engine.backward.backward(self, seed)

    @property
    def grad(self) -> Any:
        """The sum of the gradients that have arrived here: an array of its own, or None."""
        return mode.tape.get_grad(self)

    @grad.setter
    def grad(self, value: Operand) -> None:
        if value is not None:
            value = mg.ops.broadcast_to(Tensor(value, dtype=self.dtype), self.shape)
        mode.tape.set_grad(self, value)

    def zero_grad(self) -> None:
        """Forget the gradient, so that the next backward pass starts afresh."""
        self.grad = None


def wrap(value: Array, into: Tensor | None = None) -> Tensor:
    """Make a leaf around an array that nobody else will edit, without copying it."""
    node = object.__new__(Tensor) if into is None else into
    node._value = value
    node.requires_grad = node._owns_grad = False
    node.op = node._grad = None
    node.inputs = node.saved = ()
    node.serial = next(_serials)
    node.name = node.role = node.mask = node.logits = node.layout = None
    node.scope = mode.scope
    return node
