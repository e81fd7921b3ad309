"""Keras' and NumPy's second address for `norm`. There are no inverses or decompositions."""

from .reductions import norm as norm
