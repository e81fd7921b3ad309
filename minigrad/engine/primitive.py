"""Ops that users add, from a NumPy function and its rules."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import tree
from .aliases import Array, Rule
from .op import Op


class Primitive(Op):
    """A user's op. It may have side effects, so the compiler never merges two calls of it."""

    is_builtin = False

    def __init__(
        self, name: str, function: Callable[..., Any], rules: list[Rule | None], elementwise: bool
    ) -> None:
        checked = [rule and partial(_checked, name, i, rule) for i, rule in enumerate(rules)]
        super().__init__(name, self.compute, tuple(checked), elementwise)
        self.function = function

    def compute(self, *values: Any, **params: Any) -> Array:
        if len(values) != (count := len(self.rules)):
            raise TypeError(f"{self.name} has rules for {count} inputs, but got {len(values)}.")
        # Copies both ways: a function that works in place must not change a Tensor's value.
        values = tuple(x.copy() if isinstance(x, np.ndarray) else x for x in values)
        if (result := self.function(*values, **params)) is None:
            raise TypeError(f"The forward function of {self.name} returned nothing. Add `return`.")
        return np.array(result)


def _checked(name: str, i: int, rule: Rule, /, *arguments: Any, **params: Any) -> Any:
    """Apply a user's rule, and see that it gives a gradient."""
    part = rule(*arguments, **params)
    if not hasattr(part, "shape"):
        raise TypeError(
            f"The rule of {name} for input {i} returned "
            f"{'nothing (None)' if part is None else f'{part!r:.60}'}. It must `return` that "
            "input's gradient: one array, such as g times the slope. For an input that gets no "
            "gradient, give primitive None in place of the rule."
        )
    return part


def primitive(*definition: Any, name: str | None = None, elementwise: bool = False) -> Op:
    """Add an op: `primitive(forward, *rules)`, optionally with a name first.

    `forward` takes arrays. There is one rule `(g, out, *inputs)` for each input, or None for an
    input with no gradient. Rules written with minigrad's ops also give higher derivatives.

    >>> cube = mg.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2)
    >>> mg.grad(cube)(2.0).item()
    12.0
    """
    if definition and isinstance(definition[0], str):
        name, definition = definition[0], definition[1:]
    rules: list[Rule | None] = tree.leaves(definition[1:])
    if not rules or not all(callable(f) for f in (definition[0], *filter(None, rules))):
        raise TypeError("primitive needs a forward function, and then a rule for each input.")
    forward = definition[0]
    label = name or str(getattr(forward, "__name__", "op")).strip("<>")
    return Primitive(label, forward, rules, elementwise)
