"""Finding the op that first gave a NaN or an infinity. This runs only after a step has failed.

The search starts at the bad loss or gradient, and follows the bad values to where they came from.
So a NaN that did no harm, such as one that a `where` left out, is not blamed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Array, Op, Tensor, mode, untraced
from minigrad.engine.backward import Gradients, Send, backpropagate, topological, walk
from minigrad.engine.sparse import Piece
from minigrad.engine.tracing import Listener


class Culprit(NamedTuple):
    """Where a bad value began."""

    layer: str | None
    account: str  # a sentence for the error's message
    is_traced: bool = True  # False if the graph ended before the op that made it was reached


class _Making(NamedTuple):
    op: Op | None
    inputs: Sequence[Any]
    values: Sequence[Any]


class Witness(Listener):
    """Remembers how each bad value was made, since what needs no gradient has no graph."""

    def __init__(self) -> None:
        super().__init__()
        self.made: dict[int, tuple[Array, _Making]] = {}  # holding the array keeps its id its own

    def run(
        self, op: Op, inputs: tuple[Any, ...], values: list[Any], params: dict[str, Any]
    ) -> Any:
        value = np.asarray(op.forward(*values, **params))
        if _is_bad(value):
            self.made.setdefault(id(value), (value, _Making(op, inputs, values)))
        return value


def of_value(node: Tensor) -> Culprit:
    """Where the NaN or infinity in `node` began, in the forward pass.

    >>> of_value(mg.exp(mg.Variable(np.nan, name="w")) * 2).account
    "It began with 'w', which already held nan."
    """
    made = mode.tape.made if isinstance(mode.tape, Witness) else {}
    user, value = node, node._value
    while True:
        making = _Making(node.op, node.inputs, node.saved)
        op, inputs, values = made[id(value)][1] if id(value) in made else making
        if op is None or not inputs:
            name, bad_value = repr(node.name) if node.name else "an input", _first_bad(value)
            account = f"It began with {name}, which already held {bad_value}{_place(user)}."
            return Culprit(_layer(user), account, is_traced=False)
        bad = [(x, v) for x, v in zip(inputs, values, strict=True) if _is_bad(v)]
        bad = [(x, v) for x, v in bad if isinstance(x, Tensor)]
        nans = [(x, v) for x, v in bad if np.isnan(v).any()]
        # An infinity that the code itself supplied, as a mask does, is not a fault.
        overflows = [(x, v) for x, v in bad if not _is_supplied(x, v, made)]
        if not (causes := nans or overflows):
            account = f"It began in {op.name}{_place(node)}, which {_gave(value, op, values)}."
            return Culprit(_layer(node), account)
        user, (node, value) = node, causes[0]


def _is_supplied(x: Tensor, value: Array, made: dict[int, tuple[Array, _Making]]) -> bool:
    """Whether an op got this infinity as a plain number, as in `where(mask, scores, -np.inf)`."""
    inputs = made[id(value)][1].inputs if id(value) in made else x.inputs
    return any(isinstance(number, float) and np.isinf(number) for number in inputs)


def of_gradient(loss: Tensor, weight: Tensor) -> Culprit | None:
    """Where the NaN or infinity in a weight's gradient began, in the backward pass."""
    senders: dict[Tensor, tuple[Tensor, Array]] = {}  # who first sent each node something bad

    def watched(order: list[Tensor], seed: Any, send: Send) -> Gradients:
        def noting(node: Tensor, i: int, *values: Any) -> Any:
            part = send(node, i, *values)
            if _is_bad(sent := part.value if type(part) is Piece else part):
                senders.setdefault(node.inputs[i], (node, sent))
            return part

        senders.clear()  # the engine walks again, without what was not selected
        return walk(order, seed, noting)

    with untraced():
        backpropagate(order := topological(loss), np.ones(loss.shape, loss.dtype), watched)
    if weight not in senders:  # no one op is at fault: the gradient is large, or its sum is
        users = [node for node in order if node.scope and any(x is weight for x in node.inputs)]
        return (
            Culprit(_layer(users[0]), f"That weight is used{_place(users[0])}.") if users else None
        )
    node, sent = senders[weight]
    while node in senders:
        node, sent = senders[node]
    assert node.op is not None
    gave = _gave(np.asarray(sent), node.op, node.saved)
    account = f"It began in the backward pass, where the rule of {node.op.name}{_place(node)}"
    return Culprit(_layer(node), f"{account} {gave}.")


def _is_bad(value: Any) -> bool:
    is_float = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind == "f"
    return is_float and not np.isfinite(value).all()


def _first_bad(value: Array) -> Any:
    return value[~np.isfinite(value)][0]


def _gave(result: Array, op: Op, values: Sequence[Any]) -> str:
    """Such as "gave nan for the input -2"."""
    bad = f"gave {_first_bad(result)}"
    if op.elementwise and result.shape == np.broadcast_shapes(*map(np.shape, values)):
        place = tuple(np.argwhere(~np.isfinite(result))[0])
        numbers = [f"{float(np.broadcast_to(v, result.shape)[place]):.4g}" for v in values]
        return f"{bad} for the input{'s' if len(numbers) > 1 else ''} {' and '.join(numbers)}"
    sizes = [float(np.abs(np.asarray(v, float)).max(initial=0)) for v in values]
    return f"{bad} for inputs as large as {max(sizes):.4g}"


def _layer(node: Tensor) -> str | None:
    return node.scope[-1].name if node.scope else None


def _place(node: Tensor) -> str:
    """Such as " in layer 'lstm' (LSTM) at time step 3"."""
    if not node.scope:
        return ""
    name, _, kind = node.scope[-1]
    steps = [frame.t for frame in node.scope if frame.t is not None]
    when = f" at time step {steps[-1] + 1}" if steps else ""
    return (f" in layer {name!r} ({kind})" if kind else f" in {name!r}") + when
