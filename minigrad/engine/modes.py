"""What the current thread is doing: keeping a graph or not, in which scope, on which tape."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from .tracing import Tape

if TYPE_CHECKING:
    from .tensor import Tensor


class Ambient(threading.local):
    """State that holds for a block of code, in one thread. A subclass lists its defaults.

    Whatever must reach deep calls without being passed to them is kept in one of these.
    """

    def setting(self, **values: Any) -> AbstractContextManager[None]:
        """Give some fields other values for the length of a `with` block."""
        return _Setting(self, values)


class _Setting:
    __slots__ = ("before", "state", "values")

    def __init__(self, state: Ambient, values: dict[str, Any]) -> None:
        self.state, self.values = state, values

    def __enter__(self) -> None:
        self.before = {}
        for name in self.values:
            self.before[name] = getattr(self.state, name)
        vars(self.state).update(self.values)

    def __exit__(self, *error: object) -> None:
        vars(self.state).update(self.before)


class Frame(NamedTuple):
    """One level of a node's scope: a layer or block, and its time step if it has one."""

    name: str
    t: int | None = None
    kind: str | None = None


class Mode(Ambient):
    grad: bool = True  # whether ops keep a graph
    scope: tuple[Frame, ...] = ()
    tape: Tape = Tape()
    sources: tuple[Tensor, ...] = ()  # what the enclosing calls of `grad` differentiate by


mode = Mode()


@contextmanager
def no_grad() -> Iterator[None]:
    """Keep no graph in this block (or decorated function), in this thread.

    >>> w = mg.Variable(2.0)
    >>> with mg.no_grad():
    ...     (w * w).requires_grad
    False
    """
    with mode.setting(grad=False):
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
    with mode.setting(scope=(*mode.scope, Frame(name, t, kind))):
        yield


def untraced() -> AbstractContextManager[None]:
    """Step outside any trace: to create weights, or to read values for an error message."""
    return mode.setting(tape=Mode.tape)
