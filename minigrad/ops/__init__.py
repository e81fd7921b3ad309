"""The operations on Tensors, under NumPy's names and with its arguments."""

from types import FunctionType as _Function
from typing import TYPE_CHECKING

from .activations import *
from .elementwise import *
from .indexing import *
from .keras import *
from .keras import deferrable as _deferrable
from .products import *
from .reductions import *
from .shapes import *

# Each Op already knows what to do with a model's symbolic tensors; this teaches the functions.
globals().update(
    {
        name: _deferrable(value)
        for name, value in globals().items()
        if isinstance(value, _Function) and not name.startswith("_")
    }
)

if not TYPE_CHECKING:  # `import *` takes the ops, and not the modules that they are in
    __all__ = [name for name, value in globals().items() if callable(value) and name[0] != "_"]
