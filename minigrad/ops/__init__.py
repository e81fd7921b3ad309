"""The operations on Tensors, under NumPy's names and with its arguments."""

from typing import TYPE_CHECKING

from ..tensor import Op as _Op
from .activations import *
from .elementwise import *
from .indexing import *
from .keras import *
from .keras import deferrable as _deferrable
from .products import *
from .reductions import *
from .shapes import *

if not TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if callable(value) and name[0] != "_"]

    # An Op already knows what to do with a model's symbolic tensors; this teaches the functions.
    for _name in __all__:
        if not isinstance(globals()[_name], _Op):
            _function = globals()[_name] = _deferrable(globals()[_name])
            _function.__module__, _function.__qualname__ = __name__, _name  # where pickle looks
