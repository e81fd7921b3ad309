"""Ways to turn gradients into updates."""

from typing import Any

from minigrad.common.lookup import lookup

from . import rules
from . import schedules as schedules
from .optimizer import NotFiniteError as NotFiniteError
from .optimizer import Optimizer as Optimizer
from .rules import *

_NAMES = {name.lower(): getattr(rules, name) for name in rules.__all__}


def get(identifier: Any) -> Optimizer:
    """A new optimizer of that name, such as "adam". An Optimizer stands for itself."""
    optimizer = lookup(identifier, "optimizer", _NAMES)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"Expected an optimizer or its name, but got {identifier!r:.80}.")
    return optimizer
