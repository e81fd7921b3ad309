"""Symbolic tensors, which have a shape and no values. Calling layers on them wires up a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from minigrad import ops
from minigrad.engine import tree
from minigrad.engine.operators import Operators
from minigrad.ops.deferral import Placeholder

from ..base.layer import Layer
from ..base.shapes import Spec, output_specs
from .operation import Operation


@dataclass(eq=False, repr=False)
class Node:
    """One call of a layer: its arguments, which hold symbolic tensors, and those that it made."""

    layer: Layer
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: list[Symbolic] = field(default_factory=list)

    @cached_property
    def inputs(self) -> list[Symbolic]:
        """The symbolic tensors in its arguments."""
        return symbols((self.args, self.kwargs))


class Symbolic(Spec, Operators, Placeholder):
    """Stands for output number `index` of the call `node`, in a model that is being wired.

    Args:
        spec: Its shape and type, and how many axes its mask covers.
        node: The call that made it.
        index: Which of that call's outputs it is.

    >>> x = mg.Input((None, 8))
    >>> layers.LSTM(4)(x * 2).shape
    (None, 4)
    """

    def __init__(self, spec: Spec, node: Node, index: int = 0) -> None:
        super().__init__(spec.shape, spec.dtype, spec.mask_ndim)
        self.node, self.index = node, index

    @property
    def name(self) -> str:
        """The name of the layer that made it."""
        return self.node.layer.name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def _keras_mask(self) -> Spec | None:
        """Under Keras' name, what is known of its mask."""
        return Spec(self.shape[: self.mask_ndim], np.dtype(bool)) if self.mask_ndim else None

    def __repr__(self) -> str:
        return f"<symbolic tensor from {self.name!r}: shape {self.shape}, {self.dtype}>"

    def defer(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Note the call of a layer, or of an op as a new layer. Returns its symbolic outputs."""
        if not isinstance(function, Layer):
            return Operation.of(function)(*args, **kwargs)
        node, specs = Node(function, args, kwargs), output_specs(function, args, kwargs)
        node.outputs = [Symbolic(spec, node, i) for i, spec in enumerate(tree.leaves(specs))]
        outputs = tree.pack(specs, node.outputs)
        if function._first_call is None:
            function._first_call = args[0], list(outputs) if isinstance(outputs, tuple) else outputs
        return outputs

    def _no_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"{self} has no values: it only stands for data while a model is wired. Use layers or "
            "minigrad.ops on it, or put this code in a Lambda or a Layer's call()."
        )

    __array__ = __bool__ = __float__ = __int__ = __iter__ = numpy = _no_value
    __array_ufunc__ = None  # so that `array * x` comes to __rmul__
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        """As in Keras, two symbolic tensors are equal if they are the same one. See `ops.equal`."""
        return self is other if isinstance(other, Symbolic) else Operators.__eq__(self, other)

    def __round__(self, ndigits: int = 0) -> Any:
        return ops.round(self, ndigits)

    # Keras' files have the logical ops, and not the bitwise ones.
    def __and__(self, other: Any) -> Any:
        return ops.logical_and(self, other)

    def __or__(self, other: Any) -> Any:
        return ops.logical_or(self, other)

    def __rand__(self, other: Any) -> Any:
        return ops.logical_and(other, self)

    def __ror__(self, other: Any) -> Any:
        return ops.logical_or(other, self)

    def __invert__(self) -> Any:
        return ops.logical_not(self)


def symbols(nest: Any) -> list[Symbolic]:
    """The symbolic tensors in a nest."""
    return [x for x in tree.leaves(nest) if isinstance(x, Symbolic)]
