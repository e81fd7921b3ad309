"""Metrics, over several batches and after a reset."""

from itertools import product

from ..case import Case, data, metrics
from .losses import LOSSES

# The first axis counts the batches.
FLOATS, POSITIVE = data.floats(2, 12, 4), data.between(0.2, 3, 2, 12, 4)
BITS, CHANCES = data.bits(2, 12, 4), data.between(0, 1, 2, 12, 4)
ONE_HOT, LABELS, SHARES = data.one_hot(2, 12, 4), data.ids(4, 2, 12), data.probabilities(2, 12, 4)
WEIGHTS, COLUMN_OF_WEIGHTS = data.between(0, 2, 2, 12), data.between(0, 2, 2, 12, 1)


def metric(library, m, *arrays, weights=None):
    def update(batch):
        options = {} if weights is None else {"sample_weight": library.tensor(weights[batch])}
        m.update_state(*(library.tensor(array[batch]) for array in arrays), **options)
        return library.array(m.result())

    results = [update(0), update(1)]
    m.reset_state()
    return {"name": m.name, "results": results, "after a reset": update(1)}


def values(library, f, y_true, y_pred, **options):
    result = f(library.tensor(y_true), library.tensor(y_pred), **options)
    return {"values": library.array(result).ravel()}


def own_metric(library, base, y_true, y_pred):
    class TotalError(base):
        def __init__(self):
            super().__init__(name="total_error")
            self.total = self.add_weight(shape=(), initializer="zeros", name="total")

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.total.assign_add(library.keras.ops.sum(abs(y_true - y_pred)))

        def result(self):
            return self.total * 1

    return metric(library, TotalError(), y_true, y_pred)


def cases():
    for m, *arrays in (
        (metrics.Accuracy(), LABELS, LABELS),
        (metrics.BinaryAccuracy(), BITS, CHANCES),
        (metrics.BinaryAccuracy(threshold=0.7), BITS, CHANCES),
        (metrics.BinaryCrossentropy(), BITS, CHANCES),
        (metrics.BinaryCrossentropy(from_logits=True, label_smoothing=0.2), BITS, FLOATS),
        (metrics.CategoricalAccuracy(), ONE_HOT, SHARES),
        (metrics.CategoricalCrossentropy(), ONE_HOT, SHARES),
        (metrics.CategoricalCrossentropy(from_logits=True, label_smoothing=0.2), ONE_HOT, FLOATS),
        (metrics.CosineSimilarity(), FLOATS, FLOATS),
        (metrics.Hinge(), BITS, FLOATS),
        (metrics.KLDivergence(), SHARES, SHARES),
        (metrics.Mean(), data.floats(2, 12)),
        (metrics.MeanAbsoluteError(), FLOATS, FLOATS),
        (metrics.MeanAbsolutePercentageError(), POSITIVE, FLOATS),
        (metrics.MeanMetricWrapper(metrics.huber, name="huber", delta=0.5), FLOATS, FLOATS),
        (metrics.MeanSquaredError(), FLOATS, FLOATS),
        (metrics.MeanSquaredLogarithmicError(), POSITIVE, POSITIVE),
        (metrics.Poisson(), POSITIVE, POSITIVE),
        (metrics.RootMeanSquaredError(), FLOATS, FLOATS),
        (metrics.SparseCategoricalAccuracy(), LABELS, SHARES),
        (metrics.SparseCategoricalCrossentropy(), LABELS, SHARES),
        (metrics.SparseCategoricalCrossentropy(from_logits=True), LABELS, FLOATS),
        (metrics.SparseTopKCategoricalAccuracy(2), LABELS, SHARES),
        (metrics.SparseTopKCategoricalAccuracy(), data.ids(9, 2, 12), data.floats(2, 12, 9)),
        (metrics.Sum(), data.floats(2, 12)),
        (metrics.TopKCategoricalAccuracy(2), ONE_HOT, SHARES),
    ):
        yield Case(metric, m, *arrays)
        yield Case(metric, m, *arrays, weights=WEIGHTS)

    counts = ("TruePositives", "TrueNegatives", "FalsePositives", "FalseNegatives")
    scores = [
        (getattr(metrics, name)(*thresholds), BITS, CHANCES)
        for name in (*counts, "Precision", "Recall")
        for thresholds in ((), (0.3,), ([0.2, 0.8],))
    ]
    for m, *arrays in (
        *scores,
        (metrics.AUC(), BITS, CHANCES),
        (metrics.AUC(5), BITS, CHANCES),
        (metrics.AUC(curve="PR"), ONE_HOT, SHARES),
        (metrics.AUC(20, from_logits=True), BITS, FLOATS),
        (metrics.AUC(thresholds=[0.6, 0.2, 0.3]), BITS, CHANCES),
        *[
            (metrics.AUC(9, curve, method), BITS, CHANCES)
            for curve, method in product(("ROC", "PR"), ("minoring", "majoring"))
        ],
        *[
            (metrics.AUC(9, curve, multi_label=apart, label_weights=weights), BITS, CHANCES)
            for curve, apart, weights in (
                *(("ROC", True, None), ("PR", True, [1, 2, 0, 3]), ("ROC", False, [1, 2, 0, 3])),
            )
        ],
        *[
            (kind(**options), ONE_HOT, SHARES)
            for kind in (metrics.Precision, metrics.Recall)
            for options in (
                {"top_k": 2},
                {"thresholds": 0.3, "top_k": 1},
                {"top_k": 2, "class_id": 1},
            )
        ],
        (metrics.Recall(class_id=3), BITS, CHANCES),
        *[(metrics.F1Score(how), ONE_HOT, SHARES) for how in (None, "micro", "macro", "weighted")],
        (metrics.F1Score(threshold=0.4), BITS, CHANCES),
        (metrics.FBetaScore("macro", 2.0, 0.5), BITS, CHANCES),
        (metrics.R2Score(), FLOATS, FLOATS),
    ):
        yield Case(metric, m, *arrays)
        yield Case(metric, m, *arrays, weights=COLUMN_OF_WEIGHTS)

    pixels = data.ids(3, 2, 4, 5)
    for m, *arrays in (
        (metrics.IoU(3, [0, 2]), pixels, pixels),
        (metrics.IoU(4, [1], sparse_y_true=False, sparse_y_pred=False), ONE_HOT, SHARES),
        (metrics.MeanIoU(5), pixels, pixels),
        (metrics.MeanIoU(4, ignore_class=2, sparse_y_pred=False), LABELS, SHARES),
        (metrics.BinaryIoU(threshold=0.3), BITS, CHANCES),
    ):
        yield Case(metric, m, *arrays)
    yield Case(metric, metrics.MeanIoU(4, dtype="float32"), LABELS, LABELS, weights=WEIGHTS)

    for function, y_true, y_pred in LOSSES.values():
        if function != "cosine_similarity":  # Keras has it only among the losses
            yield Case(values, getattr(metrics, function), y_true, y_pred)
    labels, one_hot, scores = data.ids(3, 9), data.one_hot(9, 3), data.probabilities(9, 3)
    yield Case(
        values, metrics.binary_accuracy, data.bits(9, 1), data.between(0, 1, 9, 1), threshold=0.3
    )
    yield Case(values, metrics.categorical_accuracy, one_hot, scores)
    yield Case(values, metrics.sparse_categorical_accuracy, labels, scores)
    yield Case(values, metrics.top_k_categorical_accuracy, one_hot, scores, k=2)
    yield Case(values, metrics.sparse_top_k_categorical_accuracy, labels, scores, k=2)
    yield Case(own_metric, metrics.Metric, FLOATS, FLOATS)
