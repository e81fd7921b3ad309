"""Telling minigrad's own code from everyone else's."""

from __future__ import annotations

import types
from typing import Any

from minigrad.engine import Op


def is_ours(thing: Any) -> bool:
    """Whether this op, function, class or module, or this object's class, is defined in minigrad.

    Our own code has no side effects that a trace would miss. Where a file lies does not matter.
    """
    if isinstance(thing, Op):
        return thing.is_builtin
    if isinstance(thing, types.MethodType):
        return is_ours(thing.__func__) and is_ours(thing.__self__)
    if isinstance(thing, types.FunctionType):
        module = thing.__globals__.get("__name__")  # a decorator may have changed `__module__`
    elif isinstance(thing, types.ModuleType):
        module = thing.__name__
    else:
        module = (thing if isinstance(thing, type) else type(thing)).__module__
    return str(module).partition(".")[0] == "minigrad"
