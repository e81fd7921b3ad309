"""Checked options for losses, metrics, optimizers and schedules: each takes effect, or raises."""

from __future__ import annotations

import difflib
import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from minigrad.common.configurable import Configurable, argument_names
from minigrad.common.ownership import is_ours
from minigrad.engine import Variable

Check = Callable[[Any, str, Any], Any]  # (owner, name, value) to the value to keep; see `setting`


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


def _rule(wanted: str, holds: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Check:
    def check(owner: Any, name: str, value: Any) -> Any:
        try:
            if holds(kept := convert(value)):
                return kept
        except (TypeError, ValueError):
            pass
        kind = getattr(owner, "__name__", type(owner).__name__)
        raise ValueError(f"{kind}'s {name} is {wanted}, but got {value!r:.80}.")

    return check


def one_of(*choices: Any) -> Check:
    """A check that the value is among `choices`."""
    return _rule(f"one of {choices}", lambda _: True, lambda x: choices[choices.index(x)])


def _as_number(value: Any) -> float:
    if isinstance(value, (str, Variable)):  # later changes of a Variable would be missed
        raise TypeError
    return value if type(value) is int else float(value)


def optional(check: Check) -> Check:
    """A check that also lets None through."""
    return lambda owner, name, value: None if value is None else check(owner, name, value)


def fixed(check: Check | None = None) -> Check:
    """A check that also refuses any change after the first assignment."""

    def check_once(owner: Any, name: str, value: Any) -> Any:
        value = check(owner, name, value) if check else value
        if vars(owner).get(name, value) != value:
            raise AttributeError(
                f"The {name} of a {type(owner).__name__} cannot change. Make a new one with "
                f"{name}={value!r:.80}."
            )
        return value

    return check_once


def whole_from(least: int) -> Check:
    """A check for a whole number that is `least` or more."""
    return _rule(f"a whole number from {least} up", lambda x: x >= least, _as_whole)


def _as_whole(value: Any) -> int:
    if _as_number(value) % 1:
        raise ValueError
    return int(value)


flag = one_of(False, True)
text = _rule("a string", lambda x: isinstance(x, str), lambda x: x)
float_type = _rule(
    "'float32' or 'float64'", ("float32", "float64").__contains__, lambda x: np.dtype(x).name
)
whole = _rule("a whole number", lambda _: True, _as_whole)
number = _rule("a finite number", math.isfinite, _as_number)
numbers = _rule(
    "a list of numbers", lambda xs: not np.isnan(xs).any(), lambda xs: tuple(map(_as_number, xs))
)
positive = _rule("a finite number above 0", lambda x: 0 < x < math.inf, _as_number)
not_negative = _rule("a number from 0 up", lambda x: 0 <= x < math.inf, _as_number)
fraction = _rule("a number from 0 to 1", lambda x: 0 <= x <= 1, _as_number)
below_one = _rule("at least 0 and below 1", lambda x: 0 <= x < 1, _as_number)
