"""Figures that say how good a model is, without taking part in training it.

Read in this order:

1. metric.py: a `Metric` keeps totals from batch to batch.
2. means.py: the sum and the mean, and the mean of any function of targets and predictions.
3. accuracies.py: how often the predicted class is the right one.
4. errors.py: the losses as metrics, and R².
5. counts.py: counting right and wrong yes-or-no answers. From those counts, confusion.py makes
   precision and recall, f_scores.py joins the two, and auc.py finds the area under a curve.
6. overlap.py: intersection over union.
"""

from typing import Any

from minigrad import saving
from minigrad.common.lookup import lookup
from minigrad.losses import functions, probabilities
from minigrad.losses.functions import *
from minigrad.losses.probabilities import *
from minigrad.saving import serialize as serialize

from . import accuracies, auc, confusion, errors, f_scores, overlap
from .accuracies import *
from .auc import *
from .confusion import *
from .errors import *  # its cosine_similarity replaces the loss, which has the opposite sign
from .f_scores import *
from .means import Mean as Mean
from .means import MeanMetricWrapper as MeanMetricWrapper
from .means import Sum as Sum
from .metric import Metric as Metric
from .overlap import *

_SOURCES = (accuracies, auc, confusion, errors, f_scores, overlap, functions, probabilities)
_NAMES = {name: globals()[name] for source in _SOURCES for name in source.__all__}


def get(identifier: Any) -> Any:
    """The metric of that name, such as "mae". A Metric or a function stands for itself.

    >>> mg.metrics.get("AUC").direction
    'up'
    """
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    return lookup(identifier, "metric", _NAMES)


deserialize = saving.deserializer(get)
