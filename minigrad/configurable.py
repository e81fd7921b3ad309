"""Objects that can describe themselves as a dict of arguments, and names that stand for them."""

from __future__ import annotations

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

from .modes import Watched


class Configurable(Watched):
    """An object that keeps each argument of its constructor in an attribute of the same name.

    That is all that saving needs, so a new layer, loss or optimizer has no table to join.

    >>> mg.regularizers.L2(0.5).get_config()
    {'l2': 0.5}
    """

    def get_config(self) -> dict[str, Any]:
        """The arguments that would make this object again."""
        names = argument_names(type(self))
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(**config)


def _argument_names(cls: type) -> tuple[str, ...]:
    """The names that a constructor takes, following `**kwargs` up into the base classes."""
    names: dict[str, None] = {}
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            for parameter in parameters:
                if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    names[parameter.name] = None
            if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
                break
    return tuple(names)


argument_names: Callable[[type], tuple[str, ...]] = functools.lru_cache(1024)(_argument_names)


def snake_case(name: str) -> str:
    """`SimpleRNN` to `simple_rnn`, and `Conv2D` to `conv2d`."""
    words = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", re.sub(r"\W", "", name))
    return words.lower()


def suggestion(name: str, known: Any) -> str:
    """The end of an error message about a name that is not among the `known` ones."""
    close = difflib.get_close_matches(name[:100].lower(), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(sorted(known))}."


def lookup(identifier: Any, kind: str, table: Mapping[str, Any]) -> Any:
    """What `identifier` stands for: a name in `table`, or else an object or function itself.

    A class in the table is called with its defaults. Case and underscores in a name don't matter.
    """
    if isinstance(identifier, str):
        loose = {name.replace("_", "").lower(): entry for name, entry in table.items()}
        found = table.get(identifier, loose.get(identifier.replace("_", "").lower()))
        if found is None:
            raise ValueError(f"There is no {kind} {identifier!r}. {suggestion(identifier, table)}")
        return found() if isinstance(found, type) else found
    if isinstance(identifier, type):
        name = identifier.__name__
        raise TypeError(f"The {kind} is the class {name} itself. Make one of it: {name}().")
    if not callable(identifier) and not isinstance(identifier, Configurable):
        raise TypeError(f"The {kind} is a name, an object or a function, not {identifier!r:.80}.")
    return identifier
