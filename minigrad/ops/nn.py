"""Keras' second address for the ops of neural networks, as in `ops.nn.relu`."""

from typing import Any

import minigrad as mg

from .activations import elu as elu
from .activations import gelu as gelu
from .activations import leaky_relu as leaky_relu
from .activations import log_sigmoid as log_sigmoid
from .activations import log_softmax as log_softmax
from .activations import relu as relu
from .activations import sigmoid as sigmoid
from .activations import silu as silu
from .activations import softmax as softmax
from .activations import softplus as softplus
from .convolution import conv as conv
from .keras import moments as moments
from .keras import normalize as normalize
from .keras import one_hot as one_hot
from .keras import swish as swish


def __getattr__(name: str) -> Any:
    """The cross-entropies and the rarer activations are built on the ops, and load on first use."""
    return mg._lazy(__name__)(name)
