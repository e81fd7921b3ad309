"""Putting earlier values back into Variables, after a trial run or a step that failed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from .aliases import Array

if TYPE_CHECKING:
    from .tensor import Tensor


class Undo:
    """Remembers the values of some leaves. As a `with` block, it restores them at the end.

    An assignment replaces a leaf's array and never edits it, so nothing needs to be copied.

    >>> w = mg.Variable(1.0)
    >>> with Undo([w]):
    ...     _ = w.assign(5.0)
    >>> w.item()
    1.0
    """

    def __init__(self, leaves: Iterable[Tensor] = ()) -> None:
        self.values: dict[Tensor, Array] = {leaf: leaf._value for leaf in leaves}

    def note(self, leaf: Tensor) -> None:
        """Remember one more leaf, unless an earlier value of it is already known."""
        self.values.setdefault(leaf, leaf._value)

    def restore(self) -> None:
        for leaf, value in self.values.items():
            leaf._value = value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.restore()
