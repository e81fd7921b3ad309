"""minigrad: write each equation once, then differentiate, draw, print and compile it."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# In a checkout, layers/ and models/ stand beside this folder; once installed, they are inside it.
if not os.path.isdir(os.path.join(__path__[0], "layers")):
    __path__.append(os.path.dirname(__path__[0]))

from .tensor import Tensor as Tensor  # isort: skip
from .tensor import Variable as Variable  # isort: skip
from . import config as config
from . import ops as ops
from . import random as random
from .derivatives import grad as grad
from .derivatives import gradcheck as gradcheck
from .derivatives import hessian as hessian
from .derivatives import jacobian as jacobian
from .derivatives import jvp as jvp
from .derivatives import primitive as primitive
from .derivatives import value_and_grad as value_and_grad
from .modes import no_grad as no_grad
from .modes import scope as scope
from .ops import *

# Everything above the engine loads on first use, which keeps `import minigrad` quick.
_MODULES = (
    *("activations", "backend", "callbacks", "constraints", "datasets", "initializers", "layers"),
    *("losses", "metrics", "models", "optimizers", "plots", "preprocessing", "regularizers"),
    *("saving", "utils"),
)
_NAMES = {
    "jit": "compiler",
    "Input": "layers",
    "Layer": "layers",
    "Model": "models",
    "Sequential": "models",
    "draw": "drawing",
    "draw_bptt": "drawing",
    "draw_step": "drawing",
    "explain": "drawing",
    "time_gradients": "drawing",
}

if TYPE_CHECKING:
    from . import activations as activations
    from . import backend as backend
    from . import callbacks as callbacks
    from . import constraints as constraints
    from . import datasets as datasets
    from . import initializers as initializers
    from . import layers as layers
    from . import losses as losses
    from . import metrics as metrics
    from . import models as models
    from . import optimizers as optimizers
    from . import plots as plots
    from . import preprocessing as preprocessing
    from . import regularizers as regularizers
    from . import saving as saving
    from . import utils as utils
    from .compiler import jit as jit
    from .drawing import draw as draw
    from .drawing import draw_bptt as draw_bptt
    from .drawing import draw_step as draw_step
    from .drawing import time_gradients as time_gradients
    from .drawing.explain import explain as explain
    from .layers import Input as Input
    from .layers import Layer as Layer
    from .models import Model as Model
    from .models import Sequential as Sequential
else:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name in _NAMES:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{_NAMES[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module 'minigrad' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, *_NAMES})
