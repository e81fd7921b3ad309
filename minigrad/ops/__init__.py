"""The operations on Tensors, under NumPy's names and with its arguments. One family a file.

Read elementwise.py first: an op is a NumPy function and one rule for each input. The rest are
more of the same.

- activations.py: sigmoid, relu, softmax and their kin.
- reductions.py: sums, means and maxima along axes.
- products.py, contraction.py: matrix products, and einsum. fourier.py: the Fourier transform.
- shapes.py, indexing.py, sliding.py: moving elements about, picking them, and windows of them.
- convolution.py: the product of those windows with a kernel.
- creation.py, keras.py: new Tensors, and the ops that Keras spells differently.
- loops.py: scan, a loop that stays a loop when it is compiled; and Keras' other loops.
- parts.py: reading and replacing blocks. image.py: resizing, and patches.
- nn.py, linalg.py: Keras' second addresses.
- logits.py: how probabilities remember their logits. deferral.py: ops on symbolic tensors.
- results.py: the shape of a result, without computing it. strings.py: arrays of text.
"""

from typing import TYPE_CHECKING

from . import deferral as deferral
from . import image as image
from . import linalg as linalg
from . import nn as nn
from .activations import *
from .contraction import *
from .convolution import *
from .creation import *
from .elementwise import *
from .fourier import *
from .indexing import *
from .keras import *
from .loops import *
from .parts import *
from .products import *
from .reductions import *
from .shapes import *
from .sliding import *

if not TYPE_CHECKING:  # which follows the stars by itself
    __all__ = [name for name, value in globals().items() if callable(value) and name[0] != "_"]

    def __getattr__(name):
        if name[0] == "_" or not hasattr(nn, name):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(nn, name)
