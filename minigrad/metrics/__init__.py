"""Figures that say how good a model is, without taking part in training it.

Read in this order:

1. metric.py: a `Metric` keeps totals from batch to batch.
2. means.py: the sum and the mean, and the mean of any function of targets and predictions.
3. accuracies.py: how often the predicted class is the right one.
4. errors.py: the losses as metrics, and R².
5. confusion.py: precision, recall and AUC, from the counts of right and wrong answers.
"""

from typing import Any

from minigrad.common.lookup import lookup
from minigrad.losses import functions, probabilities
from minigrad.losses.functions import *
from minigrad.losses.probabilities import *

from . import accuracies, confusion, errors
from .accuracies import *
from .confusion import *
from .errors import *  # its cosine_similarity replaces the loss, which has the opposite sign
from .means import Mean as Mean
from .means import MeanMetricWrapper as MeanMetricWrapper
from .means import Sum as Sum
from .metric import Metric as Metric

_SOURCES = (accuracies, confusion, errors, functions, probabilities)
_NAMES = {name: globals()[name] for source in _SOURCES for name in source.__all__}


def get(identifier: Any) -> Any:
    """The metric of that name, such as "mae". A Metric or a function stands for itself.

    >>> mg.metrics.get("AUC").direction
    'up'
    """
    return lookup(identifier, "metric", _NAMES)
