"""The operations on Tensors, under NumPy's names and with its arguments."""

from .activations import *
from .elementwise import *
from .indexing import *
from .products import *
from .reductions import *
from .shapes import *
