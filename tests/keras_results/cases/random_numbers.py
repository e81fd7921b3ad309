"""Random initializers, layers and functions. Only their statistics can agree with Keras'.

The samples are so large that the tolerance is about five standard errors, whatever the seed.
"""

from itertools import product

import numpy as np

from ..case import Case, initializers, layers, random, statistical

MATRIX, WINDOWS = (300, 500), (3, 5, 60, 170)


def summary(values):
    """Quantiles tell a uniform, a normal and a cut normal distribution apart."""
    values = values.astype("float64")
    return {
        "deviation": values.std(),
        "quantiles": np.quantile(values, [0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995]),
    }


@statistical
def drawn(library, f, *args, **kwargs):
    values = library.array(f(*args, **kwargs))
    return {"shape": values.shape, **summary(values)}


@statistical
def first_weights(library, layer, *shapes, dtype="float32"):
    layer(*(library.tensor(np.zeros(shape, dtype)) for shape in shapes))
    weights = [library.array(weight) for weight in layer.weights]
    return {
        "shapes": [weight.shape for weight in weights],
        "weights": [
            weight.tolist()[::25] if weight.ndim == 1 else summary(weight) for weight in weights
        ],
    }


@statistical
def in_training(library, layer, shape):
    y = library.array(layer(library.tensor(np.ones(shape, "float32")), training=True))
    same_along = [bool((y == y.take([0], axis)).all()) for axis in range(y.ndim)]
    return {"mean": y.mean(dtype="float64"), "same along each axis": same_along, **summary(y)}


@statistical
def classes(library, f, logits):
    picks = library.array(f(library.tensor(np.array(logits, "float32")), 100_000))
    return {"shares": [np.bincount(row) / len(row) for row in picks]}


def cases():
    for family, shape in product(("Glorot", "He", "Lecun"), (MATRIX, WINDOWS)):
        yield Case(drawn, getattr(initializers, f"{family}Normal")(), shape)
        yield Case(drawn, getattr(initializers, f"{family}Uniform")(), shape)
    distributions = ("truncated_normal", "untruncated_normal", "uniform")
    for mode, distribution in product(("fan_in", "fan_out", "fan_avg"), distributions):
        yield Case(drawn, initializers.VarianceScaling(3.0, mode, distribution), MATRIX)
    for initializer in (
        *(initializers.RandomNormal(), initializers.RandomNormal(1.0, 2.0)),
        *(initializers.RandomUniform(), initializers.RandomUniform(-1.0, 3.0)),
        *(initializers.TruncatedNormal(), initializers.TruncatedNormal(1.0, 2.0)),
        *(initializers.VarianceScaling(), initializers.Orthogonal()),
    ):
        yield Case(drawn, initializer, MATRIX)
    yield Case(drawn, initializers.HeNormal(), (150_000,))

    yield Case(first_weights, layers.Dense(300), (1, 500))
    yield Case(first_weights, layers.Embedding(500, 300), (1, 2), dtype="int32")
    yield Case(first_weights, layers.Conv1D(100, 5), (1, 5, 300))
    yield Case(first_weights, layers.Conv2D(100, 3), (1, 3, 3, 170))
    yield Case(first_weights, layers.Conv2DTranspose(100, 3), (1, 1, 1, 170))
    yield Case(first_weights, layers.SimpleRNN(400), (1, 1, 300))
    yield Case(first_weights, layers.GRU(225), (1, 1, 200))
    yield Case(first_weights, layers.LSTM(200), (1, 1, 150))
    yield Case(first_weights, layers.LSTM(200, unit_forget_bias=False), (1, 1, 150))
    yield Case(first_weights, layers.MultiHeadAttention(4, 100), (1, 1, 300), (1, 1, 500))
    yield Case(first_weights, layers.BatchNormalization(), (1, 3))
    yield Case(first_weights, layers.LayerNormalization(), (1, 3))

    yield Case(in_training, layers.Dropout(0.2), MATRIX)
    yield Case(in_training, layers.Dropout(0.4, (None, 1, None)), (300, 2, 400))
    yield Case(in_training, layers.SpatialDropout1D(0.2), (300, 2, 400))
    yield Case(in_training, layers.SpatialDropout2D(0.2), (300, 2, 2, 400))
    yield Case(in_training, layers.AlphaDropout(0.2), MATRIX)
    yield Case(in_training, layers.GaussianNoise(0.7), MATRIX)

    yield Case(drawn, random.normal, MATRIX, 1.0, 2.0, seed=random.SeedGenerator(1))
    yield Case(drawn, random.uniform, MATRIX, -1.0, 3.0)
    yield Case(drawn, random.randint, MATRIX, 2, 200)
    yield Case(classes, random.categorical, [[0.0, 1.0, 2.0], [1.0, -1.0, 1.0]])
