"""Objects that can describe themselves as a dict of arguments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from .watched import Watched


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
