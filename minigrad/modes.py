"""What the current thread is doing: keeping a graph or not, in which scope, on which tape."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from .tensor import Array, Op, Tensor


class Frame(NamedTuple):
    """One level of a node's scope: a layer or block, and its time step if it has one."""

    name: str
    t: int | None = None
    kind: str | None = None


class Tape(Protocol):
    """Whatever listens to the engine while a function is traced; see `compiler/trace.py`."""

    def record(self, op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> Array:
        """Run an op and return its value."""

    def create(self, tensor: Tensor, source: Tensor | None) -> None:
        """A leaf was made, from plain data or from another tensor's value."""

    def assign(self, tensor: Tensor, source: Tensor) -> None:
        """A leaf is about to take the value of `source`."""

    def branch(self, tensor: Tensor) -> None:
        """Python is about to branch on this value."""

    def escape(self, tensor: Tensor) -> None:
        """This value is about to leave the graph, as an array or a number."""

    def get_grad(self, tensor: Tensor) -> Tensor | None:
        """Stand in for reading `tensor.grad`."""

    def set_grad(self, tensor: Tensor, grad: Tensor | None) -> None:
        """Stand in for writing `tensor.grad`."""

    def watch(self, owner: Watched) -> None:
        """The trace depends on this object's attributes."""


class Mode(threading.local):
    grad: bool = True
    scope: tuple[Frame, ...] = ()
    tape: Tape | None = None


mode = Mode()


@contextmanager
def setting(name: str, value: object) -> Iterator[None]:
    """Change one field of this thread's mode for the length of a block."""
    before = getattr(mode, name)
    setattr(mode, name, value)
    try:
        yield
    finally:
        setattr(mode, name, before)


@contextmanager
def no_grad() -> Iterator[None]:
    """Keep no graph in this block (or decorated function), in this thread.

    >>> w = mg.Variable(2.0)
    >>> with mg.no_grad():
    ...     (w * w).requires_grad
    False
    """
    with setting("grad", False):
        yield


@contextmanager
def scope(name: str, t: int | None = None, kind: str | None = None) -> Iterator[None]:
    """Mark the nodes made in this block as part of `name`, at time step `t` (from 0).

    Pictures group nodes by scope, and title the group with `kind` if there is one.

    >>> with mg.scope("my_rnn", t=3):
    ...     h = mg.tanh(mg.Variable(0.5)).named("h")
    >>> h.scope[-1].name, h.scope[-1].t
    ('my_rnn', 3)
    """
    with setting("scope", (*mode.scope, Frame(name, t, kind))):
        yield


def untraced() -> AbstractContextManager[None]:
    """Step outside any trace: to create weights, or to read values for an error message."""
    return setting("tape", None)


class Watched:
    """An object, such as a layer or an optimizer, whose attributes compiled code must follow.

    A trace that called `watch` is dropped when an attribute changes, here or in a Watched object
    that this one holds. Attributes named in `unwatched` are bookkeeping and do not count.
    """

    unwatched: tuple[str, ...] = ()
    changes = object()  # replaced at every change, so that "nothing changed" is quick to see

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name not in self.unwatched:
            Watched.changes = object()

    def watch(self) -> None:
        if mode.tape is not None:
            mode.tape.watch(self)
