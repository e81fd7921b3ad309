"""The base of losses, metrics, optimizers and schedules, which refuses a misspelt option."""

from __future__ import annotations

import difflib
import inspect
from typing import Any, ClassVar

from .checks import one_of
from .configurable import Configurable, argument_names
from .ownership import is_ours


class Strict(Configurable):
    """An object that refuses a new attribute which nothing would read, such as a misspelt option.

    A user's subclass can have any attribute that its own code names, and any other that does not
    look like one of its options.
    """

    _other_names: ClassVar[dict[str, str]] = {}  # advice on other libraries' names for options
    _choices: ClassVar[dict[str, tuple[Any, ...]]] = {}  # for what a class body can declare too

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, choices in cls._choices.items():
            one_of(*choices)(cls, name, getattr(cls, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._choices:
            one_of(*self._choices[name])(self, name, value)
        elif name[0] != "_" and name not in vars(self) and not hasattr(type(self), name):
            self._check_new(name)
        super().__setattr__(name, value)

    def _check_new(self, name: str) -> None:
        cls = type(self)
        if name in argument_names(cls) or any(_declares(base, name) for base in cls.__mro__):
            return
        if is_ours(cls) or self._advice(name):
            raise AttributeError(self._no_such_option(name))

    def _advice(self, name: str) -> str | None:
        close = difflib.get_close_matches(
            name.lower(), [*argument_names(type(self)), *self._choices], 1, 0.8
        )
        return self._other_names.get(name, f"Did you mean {close[0]}?" if close else None)

    def _no_such_option(self, name: str) -> str:
        advice = self._advice(name) or f"It has {', '.join(argument_names(type(self)))}."
        return f"{type(self).__name__} has no option {name!r}. {advice}"


def _declares(cls: type, name: str) -> bool:
    """Whether the class annotates that name, or is a user's with a method that spells it out."""
    if name in inspect.get_annotations(cls):
        return True
    methods = (inspect.unwrap(x) for x in vars(cls).values() if inspect.isfunction(x))
    return not is_ours(cls) and any(name in method.__code__.co_names for method in methods)
