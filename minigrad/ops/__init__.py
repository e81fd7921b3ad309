"""The operations on Tensors, under NumPy's names and with its arguments. One family a file.

Read elementwise.py first: an op is a NumPy function and one rule for each input. The rest are
more of the same.

- activations.py: sigmoid, relu, softmax and their kin.
- reductions.py: sums, means and maxima along axes.
- products.py, contraction.py: matrix products, and einsum.
- shapes.py, indexing.py, sliding.py: moving elements about, picking them, and windows of them.
- creation.py, keras.py: new Tensors, and the ops that Keras spells differently.
- logits.py: how probabilities remember their logits. deferral.py: ops on symbolic tensors.
- results.py: the shape of a result, without computing it.
"""

from typing import TYPE_CHECKING

from . import deferral as deferral
from .activations import *
from .contraction import *
from .creation import *
from .elementwise import *
from .indexing import *
from .keras import *
from .products import *
from .reductions import *
from .shapes import *
from .sliding import *

if not TYPE_CHECKING:  # which follows the stars by itself
    __all__ = [name for name, value in globals().items() if callable(value) and name[0] != "_"]
