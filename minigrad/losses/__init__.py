"""What training makes smaller: each loss is a function, and a class that holds its options.

Read in this order:

1. functions.py, probabilities.py: the equations, which give a value for each row or time step.
2. loss.py: `Loss` turns those values into one number. classes.py has a subclass for each equation.

Metrics use the other files too.

- targets.py: lining targets up with predictions. weights.py: masks and sample weights.
- declarations.py: what a function says about its targets, and whether higher is better.

as_ops.py has the cross-entropies as `ops` offers them.
"""

from typing import Any

from minigrad import saving
from minigrad.common.lookup import lookup
from minigrad.saving import serialize as serialize

from . import classes, functions, probabilities
from .classes import *
from .functions import *
from .loss import Loss as Loss
from .loss import LossFunctionWrapper as LossFunctionWrapper
from .probabilities import *

_NAMES = {name: globals()[name] for x in (classes, functions, probabilities) for name in x.__all__}


def get(identifier: Any) -> Any:
    """The loss of that name, such as "mse". A Loss or a function stands for itself.

    >>> mg.losses.get("mse") is mg.losses.mean_squared_error
    True
    """
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    return lookup(identifier, "loss", _NAMES)


deserialize = saving.deserializer(get)
