"""The ops that Keras has and NumPy lacks, Variables made by initializers, and `serialize`."""

from ..case import (
    Case,
    Recipe,
    activations,
    constraints,
    data,
    initializers,
    layers,
    losses,
    metrics,
    ops,
    optimizers,
    regularizers,
)
from .layers import function

BLOCK, ROWS = data.floats(3, 4, 2), data.floats(4, 3)


def top(library, f, x, k):
    x = library.tensors(x)
    values, positions = f(x, k)
    return {"values": values, "positions": positions, "gradient": library.gradients(values, x)}


def loops(library, cond, fori_loop, while_loop, x):
    x = library.tensors(x)
    y = fori_loop(1, 4, lambda i, y: y * x + i, cond(x.sum() > 0, lambda: x, lambda: -x))
    turns, y = while_loop(lambda i, y: i < 5, lambda i, y: (i + 1, y * x), (0, y), 2)
    return {"turns": turns, "result": y, "gradient": library.gradients(y, x)}


def variable(library, kind, **options):
    v = kind(**options)
    return {"value": v, "type": library.array(v).dtype.name, "trainable": v.trainable}


def described(library, serialize, deserialize, thing):
    entry = serialize(thing)
    twin = deserialize(entry)
    name = entry if isinstance(entry, str) else entry["class_name"]
    return {"name": name, "comes back as": getattr(twin, "__name__", type(twin).__name__)}


def cases():
    yield Case(top, ops.top_k, BLOCK, 1)
    yield Case(top, ops.top_k, ROWS, 2)
    yield Case(function, ops.slice, BLOCK, (1, 0, 0), (2, 3, 2))
    yield Case(function, ops.slice_update, BLOCK, (1, 1, 0), data.floats(1, 2, 2))
    places = data.array([[2, 1], [0, 3]], "int32")
    yield Case(function, ops.scatter_update, BLOCK, places, data.floats(2, 2))
    twice = data.array([[1], [3], [1]], "int32")
    yield Case(function, ops.scatter_update, ROWS, twice, data.floats(3, 3), "add")
    for shift, axis in ((5, None), (-1, 1), ((1, 6), (0, 1)), (1, (0, 2))):
        yield Case(function, ops.roll, BLOCK, shift, axis)
    for indexing in ("xy", "ij"):
        yield Case(function, ops.meshgrid, *map(data.floats, (2, 3, 1)), indexing=indexing)
    yield Case(loops, ops.cond, ops.fori_loop, ops.while_loop, ROWS)
    yield Case(function, ops.conv, BLOCK, data.floats(2, 2, 3), dilation_rate=2)
    yield Case(function, ops.conv, data.floats(2, 5, 4, 4), data.floats(3, 2, 2, 6), (2, 1), "same")
    yield Case(function, ops.count_nonzero, data.ids(2, 3, 4), 1)
    yield Case(function, ops.vectorized_map, ops.softmax, BLOCK)
    yield Case(function, ops.fft, [ROWS, ROWS])
    yield Case(function, ops.fft2, [BLOCK, BLOCK])
    yield Case(function, ops.linalg.norm, ROWS, axis=1)
    for name in ("relu", "sigmoid", "softmax", "selu", "relu6", "softsign", "hard_sigmoid"):
        yield Case(function, getattr(ops.nn, name), ROWS)
    for logits, outputs in ((False, data.probabilities(4, 3)), (True, ROWS)):
        yield Case(function, ops.binary_crossentropy, data.between(0, 1, 4, 3), outputs, logits)
        yield Case(
            function, ops.categorical_crossentropy, data.probabilities(4, 3), outputs, logits
        )
        yield Case(function, ops.sparse_categorical_crossentropy, data.ids(3, 4), outputs, logits)

    kind = Recipe("keras.Variable")
    yield Case(variable, kind, initializer="ones", shape=(2, 1))
    yield Case(variable, kind, initializer=initializers.Constant(2.0), shape=(), trainable=False)
    yield Case(variable, kind, initializer="zeros", shape=(2,), dtype="int32", trainable=False)
    yield Case(variable, kind, initializer=ROWS)
    for module, thing in (
        *((activations, activations.relu), (initializers, initializers.HeNormal())),
        *((regularizers, regularizers.L2(0.1)), (constraints, constraints.MaxNorm())),
        *((layers, layers.Dense(2)), (losses, losses.Huber()), (metrics, metrics.AUC())),
        (optimizers, optimizers.SGD()),
    ):
        yield Case(described, module.serialize, module.deserialize, thing)
