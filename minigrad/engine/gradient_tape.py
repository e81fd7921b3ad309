"""`GradientTape`, for training loops that were written for TensorFlow.

Nothing is copied onto a tape: every Tensor already remembers how it was made. A GradientTape only
notes when its block began and ended, and reads the part of the graph that was made in between.
"""

from __future__ import annotations

import math
import weakref
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Self

import numpy as np

import minigrad as mg

from . import release, tree
from .aliases import Operand
from .backward import Gradients, Send, backpropagate, seed_for, topological, walk
from .folding import folding
from .modes import Ambient, mode, no_grad
from .tensor import Tensor, wrap


class _Tapes(Ambient):
    def __init__(self) -> None:
        self.open: tuple[GradientTape, ...] = ()  # those whose blocks are running
        self.used: dict[int, weakref.ref[Tensor]] = {}  # the nodes that tapes have read, by serial


_tapes = _Tapes()


class GradientTape:
    """Gives the gradients of what is computed in its `with` block.

    What was computed before or after the block counts as a constant. A gradient that is taken
    inside the block of another tape can be differentiated by that one.

    Args:
        persistent: Whether it may be asked for gradients more than once.
        watch_accessed_variables: Whether trainable weights have gradients without `watch`.

    >>> w = mg.Variable(3.0)
    >>> with mg.GradientTape() as tape:
    ...     loss = w * w
    >>> tape.gradient(loss, w).item()
    6.0
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self.persistent, self.watch_accessed_variables = persistent, watch_accessed_variables
        self._spans: list[list[float]] = []  # the first and last serial number of each block
        self._watched: set[Tensor] = set()
        self._spent = False
        self._on_exit = ExitStack()

    def __enter__(self) -> Self:
        if self in _tapes.open:
            raise RuntimeError("This GradientTape is open already. To nest tapes, make another.")
        if not _tapes.open and not mode.tape.listening:  # a new step, so the last ones are over
            used, _tapes.used = _tapes.used, {}
            release.finished_with([x for i in sorted(used) if (x := used[i]()) is not None])
        self._on_exit.enter_context(_tapes.setting(open=(*_tapes.open, self)))
        self._on_exit.enter_context(mode.setting(grad=True))
        self._spans.append([_next_serial(), math.inf])
        self.watch(list(self._watched))
        return self

    def __exit__(self, *error: object) -> None:
        self._spans[-1][1] = _next_serial()
        self._on_exit.close()

    def watch(self, tensor: Any) -> None:
        """From here on, follow a Tensor that is no trainable weight, or a list or dict of them."""
        for x in _tensors(tensor, "watch"):
            if x.dtype.kind != "f":
                raise TypeError(f"Only floats have gradients, but watch got a Tensor of {x.dtype}.")
            self._watched.add(x)
            if self in _tapes.open and not x.requires_grad:
                x.requires_grad = True
                self._on_exit.callback(setattr, x, "requires_grad", False)

    def stop_recording(self) -> AbstractContextManager[None]:
        """A block in which no graph is kept, for this tape or any other: it is `no_grad`."""
        return no_grad()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: str = "none",
    ) -> Any:
        """The gradient of the sum of `target`, for each source. No `.grad` is touched.

        Args:
            target: A Tensor of any shape, or a list of them.
            sources: A Tensor, or a list or dict of them. The result has the same form and shapes.
            output_gradients: The gradient to start from at each target; by default ones.
            unconnected_gradients: What a source gets if it has no effect: "none" or "zero".
        """
        if unconnected_gradients not in ("none", "zero"):
            raise ValueError(
                f"unconnected_gradients is 'none' or 'zero', but got {unconnected_gradients!r}."
            )
        targets, wanted = _tensors(target, "gradient"), _tensors(sources, "gradient")
        seeds = [output_gradients] if isinstance(target, Tensor) else output_gradients
        self._spend()
        pairs = zip(targets, seeds or [None] * len(targets), strict=True)
        found = [self._pull(y, wanted, seed) for y, seed in pairs]
        totals: list[Tensor | None] = []
        for x in wanted:
            if parts := [grads[x] for grads in found if x in grads]:
                totals.append(sum(parts[1:], parts[0]))
            else:
                totals.append(mg.ops.zeros_like(x) if unconnected_gradients == "zero" else None)
        return tree.pack(sources, totals)

    def jacobian(self, target: Tensor, sources: Any) -> Any:
        """Each element's own gradient, `(*target.shape, *source.shape)`, for each source."""
        wanted, shape, size = _tensors(sources, "jacobian"), target.shape, target.size
        self._spend()
        rows = [self._pull(target, wanted, np.eye(1, size, i).reshape(shape)) for i in range(size)]

        def matrix(x: Tensor) -> Any:
            parts = [row[x] for row in rows if x in row]
            return mg.ops.stack(parts).reshape(shape + x.shape) if parts else None

        return tree.map(matrix, sources)

    def _spend(self) -> None:
        if not self._spans:
            raise RuntimeError("Compute the target inside `with GradientTape() as tape:` first.")
        if self._spent and not self.persistent:
            raise RuntimeError(
                "This GradientTape has given its gradients already. To ask it more than once, "
                "make it with persistent=True."
            )
        self._spent = True

    def _recorded(self, node: Tensor) -> bool:
        return node.op is not None and any(a < node.serial < b for a, b in self._spans)

    def _follows(self, x: Tensor) -> bool:
        if x in self._watched or self._recorded(x):
            return True
        return x.requires_grad and self.watch_accessed_variables

    def _between(self, sources: list[Tensor], root: Tensor) -> list[Tensor]:
        """The sources and the recorded nodes that lead from them to `root`, oldest first."""
        affected = {x for x in sources if self._follows(x) and x.serial <= root.serial}
        if self._recorded(root):
            for node in topological(root, since=int(self._spans[0][0])):
                if self._recorded(node) and not affected.isdisjoint(node.inputs):
                    affected.add(node)
        return sorted(affected, key=lambda x: x.serial) if root in affected else []

    def _pull(self, root: Tensor, sources: list[Tensor], seed: Operand) -> dict[Tensor, Tensor]:
        """The gradients of one target, for those of the sources that have one."""
        if not (order := self._between(sources, root)):
            return {}
        keep, constants = set(sources), {x for x in sources if not self._recorded(x)}

        def walk_recorded(order: list[Tensor], seed: Any, send: Send) -> Gradients:
            send = folding(order, seed, send, keep)
            return walk(order, seed, lambda x, *a: None if x in constants else send(x, *a), keep)

        start = seed_for(root, np.ones(root.shape, root.dtype) if seed is None else seed)
        watchers = [tape for tape in _tapes.open if tape is not self or self.persistent]
        keep_graph = mode.grad and bool(watchers or mode.sources)
        with mode.setting(grad=keep_graph):
            first = start if keep_graph else mode.tape.operand(start)
            grads = backpropagate(order, first, walk_recorded)
        if not mode.tape.listening:
            _tapes.used |= {x.serial: weakref.ref(x) for x in order}
        found = {x: grads[x] for x in sources if x in grads}
        return {x: g if isinstance(g, Tensor) else wrap(np.asarray(g)) for x, g in found.items()}


def follow(x: Any) -> None:
    """If a tape is open, keep a graph from this value on, even if it comes from frozen weights."""
    if _tapes.open and mode.grad and isinstance(x, Tensor) and x.dtype.kind == "f":
        _tapes.open[-1].watch([] if x.requires_grad else x)


def _next_serial() -> int:
    """A number above the serial of every node so far, and below that of every later one."""
    return wrap(np.empty(0)).serial


def _tensors(nest: Any, method: str) -> list[Tensor]:
    for x in (leaves := tree.leaves(nest)):
        if not isinstance(x, Tensor):
            raise TypeError(
                f"GradientTape.{method} takes Tensors, but got {type(x).__name__}. Make one with "
                "ops.convert_to_tensor, and compute with minigrad's ops, not through .numpy()."
            )
    return leaves
