"""Losses, as classes and as functions, with the gradient for the predictions."""

from ..case import Case, data, losses

FLOATS, POSITIVE = data.floats(4, 3, scale=1.5), data.between(0.2, 3, 4, 3)
BITS, CHANCES = data.bits(4, 3), data.between(0.05, 0.95, 4, 3)
ONE_HOT, LABELS, SHARES = data.one_hot(4, 3), data.ids(3, 4), data.probabilities(4, 3)
WEIGHTS = data.between(0, 2, 4)

# For each loss: its function, and targets and predictions that suit it.
LOSSES = {
    "BinaryCrossentropy": ("binary_crossentropy", BITS, CHANCES),
    "CategoricalCrossentropy": ("categorical_crossentropy", ONE_HOT, SHARES),
    "CategoricalHinge": ("categorical_hinge", ONE_HOT, FLOATS),
    "CosineSimilarity": ("cosine_similarity", FLOATS, FLOATS),
    "Hinge": ("hinge", BITS, FLOATS),
    "Huber": ("huber", FLOATS, FLOATS),
    "KLDivergence": ("kl_divergence", SHARES, SHARES),
    "LogCosh": ("log_cosh", FLOATS, FLOATS),
    "MeanAbsoluteError": ("mean_absolute_error", FLOATS, FLOATS),
    "MeanAbsolutePercentageError": ("mean_absolute_percentage_error", FLOATS, FLOATS),
    "MeanSquaredError": ("mean_squared_error", FLOATS, FLOATS),
    "MeanSquaredLogarithmicError": ("mean_squared_logarithmic_error", POSITIVE, POSITIVE),
    "Poisson": ("poisson", POSITIVE, POSITIVE),
    "SparseCategoricalCrossentropy": ("sparse_categorical_crossentropy", LABELS, SHARES),
    "SquaredHinge": ("squared_hinge", BITS, FLOATS),
}


def loss(library, f, y_true, y_pred, *weights):
    y_pred = library.tensors(y_pred)
    value = f(library.tensor(y_true), y_pred, *map(library.tensor, weights))
    return {"value": value, "gradient": library.gradients(value, y_pred)}


def named_loss(library, f, y_true, y_pred):
    return {"name": f.name, **loss(library, f, y_true, y_pred)}


def own_loss(library, base, y_true, y_pred, weights):
    class Quartic(base):
        def call(self, y_true, y_pred):
            return library.keras.ops.mean((y_true - y_pred) ** 4, axis=-1)

    return loss(library, Quartic(), y_true, y_pred, weights)


def cases():
    for name, (function, y_true, y_pred) in LOSSES.items():
        kind = getattr(losses, name)
        yield Case(loss, getattr(losses, function), y_true, y_pred)
        yield Case(named_loss, kind(), y_true, y_pred)
        smoothed = name in ("BinaryCrossentropy", "CategoricalCrossentropy")
        options = {"label_smoothing": 0.1} if smoothed else {}
        for reduction in ("sum_over_batch_size", "mean", "mean_with_sample_weight", "sum", None):
            yield Case(loss, kind(reduction=reduction, **options), y_true, y_pred, WEIGHTS)
    for smoothing in (0.0, 0.2):
        yield Case(loss, losses.BinaryCrossentropy(True, smoothing), BITS, FLOATS)
        yield Case(loss, losses.CategoricalCrossentropy(True, smoothing), ONE_HOT, FLOATS)
    sparse = losses.SparseCategoricalCrossentropy
    yield Case(loss, sparse(True), LABELS, FLOATS)
    yield Case(loss, sparse(True, label_smoothing=0.2), LABELS, FLOATS)
    yield Case(loss, sparse(ignore_class=1, label_smoothing=0.2), LABELS, SHARES)
    yield Case(loss, sparse(), data.ids(3, 4, 1), SHARES)
    yield Case(loss, sparse(True), data.ids(3, 2, 4), data.floats(2, 4, 3), data.bits(2, 4))
    yield Case(loss, sparse(ignore_class=-1), data.array([0, -1, 2, 1], "int32"), SHARES)
    yield Case(loss, sparse(True, axis=1), data.ids(3, 2, 4), data.floats(2, 3, 4))
    yield Case(loss, losses.CategoricalCrossentropy(), SHARES, SHARES)
    yield Case(loss, losses.CategoricalCrossentropy(True, axis=0), CHANCES, FLOATS)
    yield Case(loss, losses.BinaryCrossentropy(axis=0, reduction=None), BITS, CHANCES)
    yield Case(loss, losses.CosineSimilarity(0), FLOATS, FLOATS)
    yield Case(loss, losses.Huber(0.4), FLOATS, FLOATS)
    yield Case(loss, losses.Hinge(), data.array([[-1, 1, 1]] * 4), FLOATS)
    yield Case(loss, losses.KLDivergence(), ONE_HOT, SHARES)
    yield Case(loss, losses.MeanSquaredError(), data.floats(4), data.floats(4, 1))
    yield Case(own_loss, losses.Loss, FLOATS, FLOATS, WEIGHTS)
