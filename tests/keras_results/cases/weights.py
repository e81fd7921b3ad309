"""Regularizers, constraints, and the initializers that draw no random numbers."""

import numpy as np

from ..case import Case, constraints, data, initializers, regularizers
from .layers import function

KERNEL = data.floats(3, 4, scale=1.5)


def constrained(library, constraint, weight):
    return {"weight": constraint(library.tensor(weight))}


def initial(library, initializer, shape):
    return {"weight": initializer(shape)}


def orthogonality(library, initializer, shape):
    matrix = library.array(initializer(shape)).reshape(-1, shape[-1]).astype("float64")
    return {"singular values": np.linalg.svd(matrix, compute_uv=False)}


def own_parts(library, regularizer, constraint, initializer):
    """One step on a Dense layer whose three parts are a user's subclasses."""
    keras = library.keras

    class Cubes(regularizer):
        def __call__(self, x):
            return keras.ops.sum(x**3)

    class Capped(constraint):
        def __call__(self, w):
            return keras.ops.minimum(w, 0.5)

    class Halves(initializer):
        def __call__(self, shape, dtype=None):
            return keras.ops.ones(shape, dtype) / 2

    layer = keras.layers.Dense(
        2, kernel_initializer=Halves(), kernel_regularizer=Cubes(), kernel_constraint=Capped()
    )
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile(keras.optimizers.SGD(0.1), "mse", jit_compile=False)
    loss = model.train_on_batch(library.data.floats(4, 3), library.data.floats(4, 2, scale=5))
    return {"loss": float(loss), "weights": model.get_weights()}


def cases():
    for regularizer in (
        *(regularizers.L1(), regularizers.L1(0.3), regularizers.L2(), regularizers.L2(0.3)),
        *(regularizers.L1L2(0.2, 0.3), regularizers.L1L2(l2=0.3)),
    ):
        yield Case(function, regularizer, KERNEL)
    for constraint in (
        *(constraints.MaxNorm(), constraints.MaxNorm(1.5, 1), constraints.MaxNorm(1, [0, 1])),
        *(constraints.MinMaxNorm(), constraints.MinMaxNorm(2.5, 3.0, 0.6, 1)),
        *(constraints.NonNeg(), constraints.UnitNorm(), constraints.UnitNorm(1)),
    ):
        yield Case(constrained, constraint, KERNEL)
    for initializer in (
        *(initializers.Zeros(), initializers.Ones(), initializers.Constant()),
        *(initializers.Constant(0.3), initializers.Identity(), initializers.Identity(2.0)),
    ):
        yield Case(initial, initializer, (2, 3))
    for shape in ((4, 4), (3, 6), (6, 3), (2, 2, 3)):
        yield Case(orthogonality, initializers.Orthogonal(), shape)
    yield Case(orthogonality, initializers.Orthogonal(1.5), (3, 3))
    yield Case(
        own_parts, regularizers.Regularizer, constraints.Constraint, initializers.Initializer
    )
