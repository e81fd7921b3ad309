"""From what users pass (numbers, lists, arrays and tables) to arrays and Tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

import minigrad as mg
from minigrad import engine

from .aliases import NUMBER, Array, Operand
from .tensor import Tensor

if TYPE_CHECKING:
    from .op import Op

_PLAIN = {np.ndarray, int, float}
_USUAL_TYPES = set(map(np.dtype, ["float32", "float64", "int32", "int64", "bool"]))


def call_converted(op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> Tensor:
    """Call an op on inputs that are not all Tensors and numbers."""
    if _PLAIN.issuperset(map(type, inputs)):  # as in the rules of a plain backward pass
        return op.forward(*inputs, **params)  # type: ignore[no-any-return]
    has_tensor = False
    for x in inputs:
        if isinstance(x, Tensor):
            has_tensor = True
        elif type(x) is not np.ndarray and not isinstance(x, NUMBER):
            if (placeholder := mg.ops.deferral.placeholder_in(inputs)) is not None:
                return placeholder.defer(op, inputs, params)  # type: ignore[no-any-return]
            return op(*map(lift, inputs), **params)
    if not has_tensor:
        return op.forward(*inputs, **params)  # type: ignore[no-any-return]
    # Tensor() copies, so editing an array later cannot change the gradient.
    return op(*[Tensor(x) if type(x) is np.ndarray else x for x in inputs], **params)


def leaf_value(
    data: Operand, dtype: DTypeLike | None, requires_grad: bool
) -> tuple[Array, Tensor | None]:
    """The array for a new leaf, and the Tensor that it was taken from, if any."""
    data = lift(data)
    value = data._value if isinstance(data, Tensor) else numbers(data)
    dtype = np.dtype(value.dtype if dtype is None else dtype)
    if requires_grad and dtype.kind != "f":
        dtype = np.dtype(float)
    if not isinstance(data, Tensor):
        return numbers(value.astype(dtype, order="C")), None
    source = data if data.dtype == dtype else data.astype(dtype)
    engine.derivatives.refuse_cut(source, "a new Tensor")
    return source._value, source


def lift(x: Operand) -> Any:
    """Leave a Tensor or a number as it is, stack a list of Tensors, and make the rest an array."""
    if type(x) is np.ndarray:
        return numbers(x)
    if isinstance(x, (Tensor, NUMBER)):
        return x
    if isinstance(x, (list, tuple)) and holds(Tensor, x):
        return mg.ops.stack(x)
    return numbers(x)


def operand(x: Operand) -> Tensor:
    """`x` as something with a shape: a Tensor if it is or holds one, and otherwise an array."""
    if isinstance(x, Tensor) or type(x) is np.ndarray:
        return x  # type: ignore[return-value]
    x = lift(x)
    return x if isinstance(x, Tensor) else np.asarray(x)  # type: ignore[return-value]


def holds(kind: type, items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether nested lists have an item of this class. It is quick on long lists of numbers."""
    kinds = set(map(type, items))
    if any(issubclass(found, kind) for found in kinds):
        return True
    nested = list in kinds or tuple in kinds
    return nested and any(holds(kind, x) for x in items if isinstance(x, (list, tuple)))


def numbers(data: Any) -> Array:
    """`np.asarray`, refusing what is not a rectangular block of real numbers."""
    if type(data) is np.ndarray and data.dtype in _USUAL_TYPES:
        return data
    if type(data) is not np.ndarray and _hides_values(data):
        raise ValueError(
            "This masked array has hidden values, which would be used as if they were data. "
            "Fill them in first, with array.filled(value), or drop their rows."
        )
    try:
        array = np.asarray(data)
        if array.dtype == object:  # as from a table whose columns differ in type
            array = np.array(array.tolist())
    except ValueError as error:
        raise ValueError(
            "The rows of this data differ in length. Pad them to one length first, for example "
            "with minigrad.utils.pad_sequences."
        ) from error
    if array.dtype.kind not in "biuf":
        # NumPy makes text of the numbers too, so look for the culprit in what was given.
        wrong = (x for x in np.asarray(data, object).flat if not isinstance(x, (int, float)))
        example = next((f", such as {x!r:.40}" for x in wrong if not isinstance(x, np.number)), "")
        raise TypeError(
            f"Expected real numbers, but got values of type {array.dtype}{example}. "
            "Turn text, missing values and other objects into numbers first."
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _hides_values(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return holds(np.ndarray, data) and any(map(_hides_values, data))
    return isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data)
