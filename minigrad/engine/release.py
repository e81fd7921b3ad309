"""Freeing the graphs of past training steps.

A graph stays whole after `backward`, so that it can be drawn. Once its weights have been updated
and a later backward pass has run, its links are cut. That is why `losses.append(loss)` in a
training loop keeps one number a step, and not one graph.
"""

from __future__ import annotations

import weakref

from .dropping import values_at_hand
from .modes import Ambient, mode
from .tensor import Tensor

Nodes = list[weakref.ref[Tensor]]

_RELEASED = (
    "This graph was released, because its weights were updated and a later backward pass has run. "
    "Compute the result again; or, if a state is carried from one training step to the next, "
    "carry `state.detach()`."
)


class _KeptGraphs(Ambient):
    """The nodes that this thread's backward passes have been through, and that are still linked."""

    def __init__(self) -> None:
        self.latest: Nodes = []
        self.older: Nodes = []
        self.rescan_at = 0


_kept = _KeptGraphs()


def finished_with(order: list[Tensor]) -> None:
    """Keep the graph of this backward pass, and cut the earlier ones that are out of date."""
    if mode.tape.listening:
        return
    # Rescan old graphs only when their number has doubled, so that the total work is linear.
    if len(_kept.older) >= _kept.rescan_at:
        _kept.older = _cut_outdated(_kept.older)
        _kept.rescan_at = 2 * len(_kept.older)
    _kept.older += _cut_outdated(_kept.latest)
    _kept.latest = list(map(weakref.ref, order))


def _cut_outdated(nodes: Nodes) -> Nodes:
    """Cut each node that comes from an updated weight or from a cut node. Returns the others."""
    linked = {}
    for reference in nodes:
        if (node := reference()) is not None and node.inputs:
            if any(map(_is_outdated, node.inputs, values_at_hand(node)[1])):
                node.inputs = node.saved = ()
            else:
                linked[id(node)] = reference
    return list(linked.values())


def _is_outdated(x: object, saved: object) -> bool:
    if not (isinstance(x, Tensor) and x.requires_grad):
        return False
    return x._value is not saved if x.op is None else not x.inputs


def error_for(node: Tensor) -> RuntimeError:
    """What going back into a node without links raises. The compiler gives a reason of its own."""
    return RuntimeError(node.params.get("released", _RELEASED))
