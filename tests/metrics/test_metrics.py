import functools
import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import losses, metrics

both = pytest.mark.parametrize("wrap", [lambda f: f, mg.jit], ids=["eager", "compiled"])


def test_every_metric_knows_which_way_is_better():
    for name in filter(lambda name: name[0].isupper(), metrics._NAMES):
        y = np.array([0, 1, 5]) if "Sparse" in name else np.eye(6)[[0, 1, 5]]
        right, wrong = np.eye(6)[[0, 1, 5]], 1 - np.eye(6)[[0, 1, 5]]
        kind, arguments = metrics._NAMES[name], {"IoU": (2, [1]), "MeanIoU": (2,)}.get(name, ())
        gain = (kind(*arguments)(y, right) - kind(*arguments)(y, wrong)).sum()
        assert gain != 0
        assert kind(*arguments).direction == ("up" if gain > 0 else "down"), name


def test_a_direction_is_declared_and_never_guessed():
    @functools.wraps(losses.mse)
    def negated(y, p):
        return -losses.mse(y, p)

    class ErrorRate(metrics.BinaryAccuracy):
        def result(self):
            return 1 - super().result()

    class Declared(ErrorRate):
        direction = "down"

    def direction(fn):
        return metrics.MeanMetricWrapper(fn).direction

    assert direction(losses.cosine_similarity) == direction(losses.CosineSimilarity()) == "down"
    assert direction(metrics.cosine_similarity) == "up"
    assert direction(functools.partial(metrics.binary_accuracy, threshold=0)) == "up"
    assert direction(negated) is ErrorRate().direction is metrics.Mean("acc").direction is None
    assert Declared().direction == "down"
    assert losses.LossFunctionWrapper(negated).targets is None
    assert losses.LossFunctionWrapper(losses.hinge).targets == losses.Hinge().targets == "signs"
    with pytest.raises(ValueError, match="direction"):
        type("Wrong", (metrics.Metric,), {"direction": "max"})


def test_held_metrics_are_reset_wherever_they_stand():
    class Listing(metrics.Metric):
        def reset_state(self):
            self.seen = []

    class Holder(metrics.Metric):
        def __init__(self):
            super().__init__()
            self.product = self.add_weight(initializer="ones")
            self.parts = {"sums": [metrics.Sum(), (metrics.Sum(),)], "listing": Listing()}

        def update_state(self, x):
            self.product = self.product * x
            self.parts["sums"][0](x)
            self.parts["sums"][1][0](x)
            self.parts["listing"].seen = [x]

    holder = Holder()
    holder.update_state(3)
    assert [x.item() for x in holder.variables] == [3, 3, 3]
    assert len(holder.own_variables) == 1
    holder.reset_state()
    assert [x.item() for x in holder.variables] == [1, 0, 0]
    assert holder.parts["listing"].seen == []
    holder.stray = mg.Variable(0.0)
    with pytest.raises(TypeError, match=r"stray.*add_weight"):
        holder.reset_state()


@both
@pytest.mark.parametrize("k", [1, 2, 3])
def test_ties_rank_as_in_a_stable_sort(k, wrap):
    rng = np.random.default_rng(0)
    y, p = rng.integers(0, 4, 50), rng.integers(0, 2, (50, 4)).astype(float)
    wanted = (np.argsort(-p, kind="stable")[:, :k] == y[:, None]).any(-1)
    np.testing.assert_array_equal(wrap(metrics.sparse_top_k_categorical_accuracy)(y, p, k), wanted)
    np.testing.assert_array_equal(metrics.top_k_categorical_accuracy(np.eye(4)[y], p, k), wanted)


def test_labels_of_minus_one_are_scored():
    assert metrics.BinaryAccuracy(threshold=0)([1, -1, -1, 1], [0.1, -0.2, 0.3, 4]) == 0.75
    assert metrics.CategoricalAccuracy()([[-1, 1], [1, -1]], [[-3.0, -2], [0, 1]]) == 0.5


@pytest.mark.parametrize(
    ("name", "y", "p", "message"),
    [
        ("BinaryAccuracy", [1, -1], [0.9, 0.1], "got -1.*threshold=0"),
        ("BinaryAccuracy", [1, 0.3], [0.9, 0.3], "got 0.3.*regression"),
        ("Accuracy", [1, 0], [0.9, 0.1], "got 0.9"),
        ("SparseCategoricalAccuracy", [2], [[0.9, 0.1]], "0 to 1, but got 2"),
        ("SparseCategoricalAccuracy", [0], [[0.9]], "binary_accuracy"),
        ("SparseTopKCategoricalAccuracy", [0.5], [[0.9, 0.1]], "got 0.5"),
        ("CategoricalAccuracy", [[12, 3]], [[12, 3]], "got 12.*regression"),
        ("CategoricalAccuracy", [[1, 1, 0]], [[0, 1, 0]], "2 equal"),
        ("TopKCategoricalAccuracy", [[0, 0, 0]], [[1, 0, 0]], "3 equal"),
        ("Precision", [1, -1], [0.9, 0.1], "got -1"),
        ("Recall", [1, 0], [0.2, -3], "thresholds=0"),
        ("AUC", [1, 0], [0.2, -3], "from_logits"),
    ],
)
def test_what_cannot_be_scored_is_named(name, y, p, message):
    with pytest.raises(ValueError, match=message):
        metrics.get(name)(y, p)


def test_a_label_of_weight_zero_is_not_checked():
    assert metrics.SparseCategoricalAccuracy()([1, -1], [[0.0, 1], [1, 0]], [1, 0]) == 1
    assert metrics.Recall()([1, -1], [0.9, 0.9], [1, 0]) == 1


def test_a_prediction_of_nan_is_never_right():
    assert metrics.BinaryAccuracy()([0, 1], [np.nan, np.nan]) == 0
    assert metrics.SparseCategoricalAccuracy()([0], [[np.nan, np.nan]]) == 0
    assert metrics.SparseTopKCategoricalAccuracy(1)([0], [[np.nan, np.nan]]) == 0
    for name in ("Precision", "Recall", "AUC", "TrueNegatives", "R2Score"):
        assert np.isnan(metrics.get(name)([0, 1], [np.nan, 0.9]).item())


@pytest.mark.parametrize("dtype", [None, "float32"])
def test_counting_goes_on_past_float32(dtype):
    total, hits, one = metrics.Sum(dtype=dtype), metrics.TruePositives(dtype=dtype), np.float32([1])
    for weight in (2**24, 1, 1):
        total.update_state(one, weight)
        hits.update_state(one, one, weight)
    assert total.result().item() == hits.result().item() == 2**24 + 2
    assert total.result().dtype == hits.result().dtype == (dtype or "float64")
    assert metrics.Sum()(np.float32([2**24, 1])).item() == 2**24 + 1
    assert metrics.Accuracy()([2**24], [2**24 + 1]) == 0


@both
@pytest.mark.parametrize("rows", [50, 3000])
def test_counts_at_many_thresholds(rows, wrap):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 2, rows), rng.random(rows)
    p, cuts = (rng.integers(0, 65, n) / 64 for n in (rows, 100))  # with ties, and in no order
    metric, above = metrics.FalsePositives(cuts), p > cuts[:, None]
    wrap(metric.update_state)(y, p, weights)
    cells = [above * y, above * (1 - y), ~above * (1 - y), ~above * y]
    np.testing.assert_allclose(metric.variables, np.array(cells) @ weights, atol=1e-9)


def test_memory_does_not_grow_with_thresholds_times_rows():
    p, metric = np.linspace(0, 1, 20_000), metrics.AUC(2000)
    tracemalloc.start()
    area = metric(p > 0.5, p).item()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert area == pytest.approx(1, abs=1e-5)
    assert peak < 10e6


def test_r2_keeps_its_digits_far_from_zero():
    y, p, r2 = np.array([0.0, 1, 2, 5]), np.array([0.0, 2, 2, 4]), metrics.R2Score()
    r2.update_state(1e9 + y[:1], 1e9 + p[:1])
    assert r2(1e9 + y[1:], 1e9 + p[1:]).item() == pytest.approx(1 - 2 / 14)
    assert metrics.R2Score()([0.1] * 7, [0.2] * 7) == 0
    with pytest.raises(ValueError, match="1 output"):
        r2(np.ones((2, 3)), np.ones((2, 3)))


def test_scores_match_scikit_learn():
    reference = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    p = rng.random(500)
    y = (rng.random(500) < p).astype(int)
    for metric, expected in [
        (metrics.Precision(), reference.precision_score(y, p > 0.5)),
        (metrics.Recall(), reference.recall_score(y, p > 0.5)),
        (metrics.AUC(5000), reference.roc_auc_score(y, p)),
        (metrics.R2Score(), reference.r2_score(y, p)),
        (metrics.RootMeanSquaredError(), np.sqrt(np.mean((y - p) ** 2))),
    ]:
        for rows in np.split(np.arange(500), [7, 300]):
            metric.update_state(y[rows], p[rows])
        assert metric.result().item() == pytest.approx(expected, abs=2e-4)
