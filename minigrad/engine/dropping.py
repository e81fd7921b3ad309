"""Large values that no rule reads are dropped, and computed again if anyone asks for them.

In `relu(x @ w + b)` the backward pass reads only `x`, `w` and the result. So once nothing but the
graph holds the nodes of the product and the sum, they give up their arrays. That changes no result:
a picture, which does read them, gets them back by running their ops again.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minigrad import engine

from .aliases import Array
from .modes import mode
from .tensor import Tensor, wrap

LARGE = 2**22  # bytes; a smaller value is not worth the search
RECENT = 64  # how many nodes back the search goes

# The values that an op's rules read: its result, and its inputs by number. Of the others they need
# only the shape and type. An op that is not listed is taken to read them all.
RESULT = -1
READS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["add", "subtract", "negative", "sum", "mean", "astype", "identity"], ()),
    **dict.fromkeys(["reshape", "transpose", "broadcast_to", "stack", "concatenate"], ()),
    **dict.fromkeys(["slice", "scatter", "windows", "overlap_add"], ()),
    **dict.fromkeys(["relu", "sigmoid", "tanh", "exp", "expm1", "sqrt"], (RESULT,)),
    **dict.fromkeys(["softmax", "log_softmax"], (RESULT,)),
    **dict.fromkeys(["square", "abs", "log", "log1p", "softplus", "erf", "where"], (0,)),
    **dict.fromkeys(["multiply", "matmul", "contract", "maximum", "minimum"], (0, 1)),
    "divide": (RESULT, 1),
}


class _Saved(Sequence[Any]):
    """The `saved` of a node that has a stand-in for its result or for one of its inputs."""

    def __init__(self, node: Tensor) -> None:
        self.inputs, self.result, self.at_hand = node.inputs, node._value, list(node.saved)

    def __iter__(self) -> Iterator[Any]:
        for x, value in zip(self.inputs, self.at_hand, strict=True):
            yield x._value if isinstance(x, Tensor) and x.op else value  # only a leaf's changes

    def __getitem__(self, i: Any) -> Any:
        return list(self)[i]

    def __len__(self) -> int:
        return len(self.inputs)


class _Dropped(Tensor):
    """What a Tensor becomes while it has no `_value`."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return _saved(self).result.shape

    def __getattr__(self, name: str) -> Any:
        if name == "_value":
            _compute_again(self)
        return object.__getattribute__(self, name)


def values_at_hand(node: Tensor) -> tuple[Array, Sequence[Any]]:
    """A node's result and inputs, for its rules. A stand-in takes the place of a dropped one."""
    saved = node.saved
    return (saved.result, saved.at_hand) if type(saved) is _Saved else (node._value, saved)


def drop_behind(newest: Tensor) -> None:
    """Drop what can be dropped among the nodes just behind this one."""
    if mode.tape.listening:  # a trace knows each value by its array
        return
    users = _users_behind(newest)
    # Python counts the references to each object. Take off those of the graph, and compare with a
    # node that nobody holds. To drop one that is still in use would waste time, and no more.
    users[wrap(np.empty(0))] = []
    *holders, nobody = [sys.getrefcount(x) - len(links) for x, links in users.items()]
    for (x, links), count in zip(users.items(), holders, strict=False):
        is_large = type(x) is Tensor and x.inputs and x._value.nbytes >= LARGE
        if is_large and count == nobody and not any(_reads(*use) for use in [(x, RESULT), *links]):
            _drop(x, links)


def _users_behind(newest: Tensor) -> dict[Tensor, list[tuple[Tensor, int]]]:
    """For each recent node, the nodes that it is an input of, and which input.

    A user is listed by a weak proxy, so that the list adds nothing to its count of references.
    """
    users: dict[Tensor, list[tuple[Tensor, int]]] = {}
    stack = [newest]
    while stack:
        node = stack.pop()
        for i, x in enumerate(node.inputs):
            if isinstance(x, Tensor) and x.serial >= newest.serial - RECENT:
                if x not in users:
                    stack.append(x)
                users.setdefault(x, []).append((weakref.proxy(node), i))
    return users


def _reads(node: Tensor, which: int) -> bool:
    assert node.op is not None
    reads = READS.get(node.op.name) if node.op.is_builtin else None
    return reads is None or which in reads


def _saved(node: Tensor) -> _Saved:
    if not node.inputs:
        raise engine.release.error_for(node)
    if not isinstance(node.saved, _Saved):
        node.saved = _Saved(node)
    return node.saved


def _drop(x: Tensor, links: list[tuple[Tensor, int]]) -> None:
    stand_in = _saved(x).result = np.broadcast_to(x.dtype.type("nan"), x.shape)  # takes no memory
    for user, i in links:
        _saved(user).at_hand[i] = stand_in
    x.__class__ = _Dropped
    del x._value


def _compute_again(node: Tensor) -> None:
    """Give a node its value back, after those of the dropped nodes that it was computed from."""
    missing, stack = {node}, [node]
    while stack:
        found = {x for x in stack.pop().inputs if type(x) is _Dropped} - missing
        missing |= found
        stack += found
    for x in sorted(missing, key=lambda x: x.serial):
        assert x.op is not None
        with np.errstate(all="ignore"):  # any warning was given the first time
            x._value = np.asarray(x.op.forward(*_saved(x), **x.params))
        x.__class__ = Tensor
