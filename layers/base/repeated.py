"""A layer that prepares data is often called outside any model, batch after batch, as by `map`.

No gradient is wanted there, so the method that does its work is compiled once that pays.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from contextlib import nullcontext
from threading import Lock
from typing import Any, TypeVar, cast

from minigrad.common.ownership import is_ours
from minigrad.engine import Tensor, mode

from .layer import Layer, calling

Method = TypeVar("Method", bound=Callable[..., Any])

WORTH_A_LOOK = 2**21  # elements that a layer works through before it even loads the compiler
A_CALL = 2**13  # what a call counts as, besides its elements


class Repeated:
    """One layer's method, and how much work it has done."""

    def __init__(self, layer: Layer, method: Callable[..., Any]) -> None:
        self.layer, self.method = layer, method
        self.elements = 0
        self.compiled: Any = None  # False if there can be no machine code
        self.locks: dict[int, Any] = {}  # by process, since a forked one may inherit a held lock

    def eagerly(self, *args: Any, **kwargs: Any) -> Any:
        self.layer.watch()
        return self.method(self.layer, *args, **kwargs)

    def __call__(self, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        if self.compiled is None and self.elements >= WORTH_A_LOOK:
            from minigrad.compiler.jit import native_if_it_pays

            self.compiled = native_if_it_pays(self.eagerly) or False
        # A program moves its random stream on only when it ends, so threads must take turns.
        has_program = self.compiled and self.compiled.compiled
        with self.locks.setdefault(os.getpid(), Lock()) if has_program else nullcontext():
            result = (self.compiled or self.eagerly)(x, *args, **kwargs)
        self.elements += A_CALL + max(x.size, result.size)
        return result


def compiled_if_repeated(method: Method) -> Method:
    """Mark the one method of a layer that does its work. It uses no weights, and adds no loss."""

    @functools.wraps(method)
    def marked(self: Layer, inputs: Tensor, *args: Any, **kwargs: Any) -> Any:
        given = (inputs, *args, *kwargs.values())
        has_graph = mode.tape.listening or any(getattr(x, "requires_grad", 0) for x in given)
        # A step of `fit` is compiled as a whole, or not at all. A subclass may have any Python.
        if has_graph or calling.in_step or not is_ours(self):
            return method(self, inputs, *args, **kwargs)
        if self._repeated is None:
            self._repeated = Repeated(self, method)
        return self._repeated(inputs, *args, **kwargs)

    return cast(Method, marked)
