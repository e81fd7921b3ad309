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
    *("activations", "callbacks", "constraints", "datasets", "initializers", "layers", "losses"),
    *("metrics", "models", "optimizers", "plots", "regularizers", "saving", "utils"),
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name in _NAMES:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{_NAMES[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module 'minigrad' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, *_NAMES})
