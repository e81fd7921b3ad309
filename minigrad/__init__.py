"""minigrad: write each equation once, then differentiate, draw, print and compile it."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# In a checkout, layers/ and models/ stand beside this folder; once installed, they are inside it.
if not os.path.isdir(os.path.join(__path__[0], "layers")):
    __path__.append(os.path.dirname(__path__[0]))

from . import config as config
from . import engine as engine
from . import ops as ops
from . import random as random
from .engine import Tensor as Tensor
from .engine import Variable as Variable
from .engine import no_grad as no_grad
from .engine import scope as scope
from .engine.derivatives import grad as grad
from .engine.derivatives import hessian as hessian
from .engine.derivatives import jacobian as jacobian
from .engine.derivatives import jvp as jvp
from .engine.derivatives import value_and_grad as value_and_grad
from .engine.gradcheck import gradcheck as gradcheck
from .engine.primitive import primitive as primitive
from .ops import *

# Everything above the engine loads on first use, which keeps `import minigrad` quick.
_MODULES = (
    *("activations", "backend", "callbacks", "constraints", "datasets", "initializers", "layers"),
    *("losses", "metrics", "models", "optimizers", "plots", "preprocessing", "regularizers"),
    *("saving", "utils"),
    *("applications", "distribution", "mixed_precision"),  # which only say that they are left out
)
# Second addresses, most of them Keras' own. For each module: the names that it offers, by the
# module that defines them.
_ADDRESSES = {
    "minigrad": {
        "compiler.jit": "jit",
        "drawing": "draw draw_bptt draw_conv draw_step explain time_gradients",
        "engine.gradient_tape": "GradientTape",
        "initializers": "Initializer",
        "layers": "Input Layer",
        "losses": "Loss",
        "metrics": "Metric",
        "models": "Model Sequential",
        "optimizers": "Optimizer",
        "regularizers": "Regularizer",
        "teaching.diagnosis": "diagnose",
        "teaching.exercises": "exercise",
        "teaching.playground": "playground",
    },
    "minigrad.callbacks": {"drawing.pages.recorder": "Recorder"},
    "minigrad.engine.variable": {"initializers": "get"},
    "minigrad.ops.nn": {
        "activations": "hard_sigmoid hard_tanh relu6 selu softsign",
        "losses.as_ops": "binary_crossentropy categorical_crossentropy "
        "sparse_categorical_crossentropy",
    },
    "minigrad.saving": {
        "models.saving": "load_model save_model load_weights save_weights "
        "serialize_keras_object deserialize_keras_object",
    },
    "minigrad.utils": {
        "datasets.download": "get_file",
        "drawing": "plot_model",
        "models.saving": "serialize_keras_object deserialize_keras_object",
        "preprocessing": "array_to_img image_dataset_from_directory img_to_array load_img save_img "
        "Dataset split_dataset text_dataset_from_directory timeseries_dataset_from_array",
        "saving": "register_keras_serializable custom_object_scope get_custom_objects",
    },
}


def _lazy(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which imports each of its second addresses on first use."""

    def find(name: str) -> Any:
        if module == __name__ and name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        for home, names in _ADDRESSES[module].items():
            if name in names.split():
                found = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                setattr(sys.modules[module], name, found)
                return found
        from .common.out_of_scope import no_attribute

        raise no_attribute(module, name)

    return find


def version() -> str:
    """minigrad's version, as in `__version__`."""
    return __version__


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
    from .compiler.jit import jit as jit
    from .drawing import draw as draw
    from .drawing import draw_bptt as draw_bptt
    from .drawing import draw_conv as draw_conv
    from .drawing import draw_step as draw_step
    from .drawing import time_gradients as time_gradients
    from .drawing.views.explain import explain as explain
    from .engine.gradient_tape import GradientTape as GradientTape
    from .initializers import Initializer as Initializer
    from .layers import Input as Input
    from .layers import Layer as Layer
    from .losses import Loss as Loss
    from .metrics import Metric as Metric
    from .models import Model as Model
    from .models import Sequential as Sequential
    from .optimizers import Optimizer as Optimizer
    from .regularizers import Regularizer as Regularizer
    from .teaching.diagnosis import diagnose as diagnose
    from .teaching.exercises import exercise as exercise
    from .teaching.playground import playground as playground
else:
    __getattr__ = _lazy(__name__)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, *" ".join(_ADDRESSES[__name__].values()).split()})
