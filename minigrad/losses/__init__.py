"""What training makes smaller: each loss is a function, and a class that holds its options."""

from typing import Any

from minigrad.common.lookup import lookup

from . import functions, loss
from .functions import *
from .loss import *

_NAMES = {name: globals()[name] for name in (*loss.__all__, *functions.__all__)}


def get(identifier: Any) -> Any:
    """The loss of that name, such as "mse". A Loss or a function stands for itself."""
    return lookup(identifier, "loss", _NAMES)
