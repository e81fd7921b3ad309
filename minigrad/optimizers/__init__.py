"""Ways to turn gradients into updates.

Read in this order:

1. rules.py: each optimizer's update, beginning with plain gradient descent.
2. optimizer.py: what they all share: checking and clipping the gradients, and weight decay.
3. schedules.py: learning rates that change as training goes on.
4. culprit.py: finds the op that first gave a NaN, for the message of the error.
"""

from typing import Any

from minigrad import saving
from minigrad.common.lookup import lookup
from minigrad.saving import serialize as serialize

from . import rules
from . import schedules as schedules
from .optimizer import NotFiniteError as NotFiniteError
from .optimizer import Optimizer as Optimizer
from .rules import *

_NAMES = {name.lower(): getattr(rules, name) for name in rules.__all__}


def get(identifier: Any) -> Optimizer:
    """A new optimizer of that name, such as "adam". An Optimizer stands for itself.

    >>> mg.optimizers.get("adam").beta_1
    0.9
    """
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    optimizer = lookup(identifier, "optimizer", _NAMES)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"Expected an optimizer or its name, but got {identifier!r:.80}.")
    return optimizer


deserialize = saving.deserializer(get)
