"""Symbolic tensors, which have a shape and no values. Calling layers on them wires up a model.

No layer has a formula for its output's shape. It is simply run twice on zeros, with two different
sizes for the unknown axes: an axis of the result that differs between the runs is unknown too.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from minigrad import ops
from minigrad.common.dry_run import dry_run, zeros
from minigrad.engine import Tensor, tree
from minigrad.engine.operators import Operators
from minigrad.ops.deferral import Placeholder

from ..base.checks import Shape
from ..base.tensors import mask_of, masked

if TYPE_CHECKING:
    from ..base.layer import Layer


@dataclass(eq=False, repr=False)
class Node:
    """One call of a layer: its arguments, which hold symbolic tensors, and those that it made."""

    layer: Layer
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: list[Symbolic] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Symbolic(Operators, Placeholder):
    """Stands for output number `index` of the call `node`, in a model that is being wired.

    >>> x = mg.Input((None, 8))
    >>> layers.LSTM(4)(x * 2).shape
    (None, 4)
    """

    shape: Shape
    dtype: np.dtype[Any]
    node: Node
    index: int = 0
    mask_ndim: int = 0  # how many of its leading axes a mask will cover

    @property
    def name(self) -> str:
        return self.node.layer.name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"<symbolic tensor from {self.name!r}: shape {self.shape}, {self.dtype}>"

    def defer(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Note the call of an op, as a layer of the model."""
        from .inputs import Operation  # which is a Layer, and Layer stands on this module

        return Operation.of(function)(*args, **kwargs)

    def _no_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"{self} has no values: it only stands for data while a model is wired. Use layers or "
            "minigrad.ops on it, or put this code in a Lambda or a Layer's call()."
        )

    __array__ = __bool__ = __float__ = __int__ = __iter__ = numpy = _no_value
    __array_ufunc__ = None  # so that `array * x` comes to __rmul__
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        numeric = isinstance(other, (int, float, np.generic))
        return ops.equal(self, other) if numeric else self is other

    def __ne__(self, other: Any) -> Any:
        numeric = isinstance(other, (int, float, np.generic))
        return ops.not_equal(self, other) if numeric else self is not other

    # Keras' files have the logical ops, and not the bitwise ones.
    def __and__(self, other: Any) -> Any:
        return ops.logical_and(self, other)

    def __or__(self, other: Any) -> Any:
        return ops.logical_or(self, other)

    def __invert__(self) -> Any:
        return ops.logical_not(self)


def symbols(nest: Any) -> list[Symbolic]:
    return [x for x in tree.leaves(nest) if isinstance(x, Symbolic)]


def _run_on_zeros(node: Node, batch: int, length: int) -> Any:
    def stand_in(x: Any) -> Any:
        if not isinstance(x, Symbolic):
            return x
        dummy = zeros(x.shape, x.dtype, batch, length)
        return (
            masked(dummy, mask=ops.ones(dummy.shape[: x.mask_ndim], bool)) if x.mask_ndim else dummy
        )

    with dry_run():
        return node.layer(*tree.map(stand_in, node.args), **tree.map(stand_in, node.kwargs))


def _two_runs(node: Node) -> tuple[Any, Any]:
    """Try lengths until some suit: a wide kernel needs long ones, a table of positions short."""
    shapes = [x.shape for x in symbols((node.args, node.kwargs))]
    lengths = [(12, 36)]
    if any(None in shape[1:] for shape in shapes):
        known = sorted({n for shape in shapes for n in shape[1:-1] if n})
        lengths += [(2, 4), *[(n, n) for n in known], (240, 480), (1, 2), (1, 1)]
    batch = max((shape[0] or 0 for shape in shapes if shape), default=0)
    errors = []
    for short, long in lengths:
        try:
            return _run_on_zeros(node, batch or 2, short), _run_on_zeros(node, batch or 3, long)
        except (ValueError, IndexError) as error:
            errors.append(error)
    errors[0].add_note(f"This arose in a trial of {node.layer} on zeros, for shapes {shapes}.")
    raise errors[0]


def outputs_of(node: Node) -> Any:
    """Symbolic tensors for what the call will return, in the same nest."""
    first, second = _two_runs(node)
    results: list[Symbolic] = []
    for a, b in zip(tree.leaves(first), tree.leaves(second), strict=True):
        if not isinstance(a, Tensor):
            raise TypeError(
                f"{node.layer} must return Tensors to be part of a model, but gave {a!r:.60}. "
                "Compute its result from its inputs with minigrad's ops, and return it."
            )
        shape = tuple(m if m == n else None for m, n in zip(a.shape, b.shape, strict=True))
        mask_ndim = getattr(mask_of(a), "ndim", 0)
        results.append(Symbolic(shape, a.dtype, node, len(results), mask_ndim))
    node.outputs = results
    return tree.pack(first, results)
