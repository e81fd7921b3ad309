"""Symbolic tensors, which have a shape and no values. Calling layers on them wires up a model.

No layer has a formula for its output's shape. It is simply run twice on zeros, with two different
sizes for the unknown axes: an axis of the result that differs between the runs is unknown too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from minigrad import budget, ops, tree
from minigrad.modes import no_grad, setting
from minigrad.ops.keras import NoValueError
from minigrad.tensor import Array, Op, Tensor, wrap

from .checks import Shape
from .notes import annotate, mask_of

if TYPE_CHECKING:
    from .base import Layer

LARGEST_SAMPLE = 2**26  # values in one row of a symbolic tensor


@dataclass(eq=False, repr=False)
class Node:
    """One call of a layer: its arguments, which hold symbolic tensors, and those that it made."""

    layer: Layer
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: list[Symbolic] = field(default_factory=list)


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbolic, *others: Any) -> Any:
        return self.defer(getattr(ops, name), (*others, self) if reflected else (self, *others), {})

    return method


@dataclass(eq=False, repr=False)
class Symbolic:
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
        raise NoValueError(
            f"{self} has no values: it only stands for data while a model is wired. Use layers or "
            "minigrad.ops on it, or put this code in a Lambda or a Layer's call()."
        )

    __array__ = __bool__ = __float__ = __int__ = __iter__ = numpy = _no_value
    __array_ufunc__ = None  # so that `array * x` comes to __rmul__
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        numeric = isinstance(other, (int, float, np.generic))
        return self.defer(ops.equal, (self, other), {}) if numeric else self is other

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return ~same if isinstance(same, Symbolic) else not same

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __floordiv__, __mod__ = _operator("floor_divide"), _operator("remainder")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")
    __neg__, __abs__, __invert__ = _operator("negative"), _operator("abs"), _operator("logical_not")
    __getitem__ = _operator("getitem")


def symbols(nest: Any) -> list[Symbolic]:
    return [x for x in tree.leaves(nest) if isinstance(x, Symbolic)]


class Rehearsal:
    """A tape that remembers what is assigned, so that a run can leave no trace."""

    def __init__(self) -> None:
        self.before: dict[Tensor, Array] = {}

    def record(self, op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> Any:
        if loading := budget.current.get():
            loading.take_op(op, inputs, params)
        return op.forward(*[x._value if isinstance(x, Tensor) else x for x in inputs], **params)

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        self.before.setdefault(tensor, tensor._value)

    def watch(self, layer: object) -> None:
        if loading := budget.current.get():
            loading.take_call()

    def __getattr__(self, event: str) -> Callable[..., None]:
        return lambda *args: None


@contextmanager
def rehearsal() -> Iterator[None]:
    """Undo this block's changes to states, statistics and random streams. New weights stay."""
    tape = Rehearsal()
    try:
        with setting("tape", tape), no_grad(), np.errstate(all="ignore"):
            yield
    finally:
        for tensor, value in tape.before.items():
            tensor._value = value


def _run_on_zeros(node: Node, batch: int, length: int) -> Any:
    def zeros(x: Any) -> Any:
        if not isinstance(x, Symbolic):
            return x
        shape = [(length if i else batch) if n is None else n for i, n in enumerate(x.shape)]
        if math.prod(shape[1:]) > LARGEST_SAMPLE:
            raise ValueError(f"{x} has more than {LARGEST_SAMPLE:,} values a sample, the limit.")
        dummy = wrap(np.zeros(shape, x.dtype))
        return annotate(dummy, mask=ops.ones(shape[: x.mask_ndim], bool)) if x.mask_ndim else dummy

    with rehearsal():
        return node.layer(*tree.map(zeros, node.args), **tree.map(zeros, node.kwargs))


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
