"""Figures that say how good a model is, without taking part in training it."""

from typing import Any

from minigrad.common.lookup import lookup
from minigrad.losses import functions
from minigrad.losses.functions import *

from . import means, scores
from .means import *
from .metric import *
from .scores import *

_NAMES = {name: globals()[name] for name in (*scores.__all__, *means.__all__, *functions.__all__)}


def get(identifier: Any) -> Any:
    """The metric of that name, such as "mae". A Metric or a function stands for itself."""
    return lookup(identifier, "metric", _NAMES)
