"""Attributes that are checked at every assignment, so that none is accepted and then ignored."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Check = Callable[[Any, str, Any], Any]  # from (owner, name, value) to the value to keep


def setting(
    check: Check | None = None, *, fixed_once_built: bool = False, fixed: bool = False
) -> Any:
    """Declare an attribute in a class body. The constructor and later code assign it as usual.

    Args:
        check: A function `(owner, name, value)` that returns the value to keep, or raises.
        fixed_once_built: Whether the owner's weights or state depend on it, so that it cannot
            change once `owner.built` is true.
        fixed: Whether it keeps for ever the first value that it is given.

    >>> class Dropout:
    ...     rate = setting(lambda owner, name, value: float(value))
    >>> layer = Dropout()
    >>> layer.rate = 1
    >>> layer.rate
    1.0
    """
    return _Setting(check, fixed_once_built, fixed)


class _Setting:
    """It has no `__get__`, so reading finds the value in the object itself, at no extra cost."""

    def __init__(self, check: Check | None, once_built: bool, fixed: bool) -> None:
        self.check, self.once_built, self.fixed = check, once_built, fixed

    def __set_name__(self, kind: type, name: str) -> None:
        self.name = name

    def __set__(self, owner: Any, value: Any) -> None:
        name, kept = self.name, vars(owner)
        if self.check:
            value = self.check(owner, name, value)
        if self.fixed and kept.get(name, value) != value:
            raise AttributeError(f"The {name} of a {type(owner).__name__} cannot change.")
        if self.once_built and getattr(owner, "built", False) and kept.get(name, value) != value:
            raise AttributeError(
                f"{owner} is already built, so its {name} cannot change. Make a new "
                f"{type(owner).__name__} with {name}={value!r:.80}."
            )
        kept[name] = value
