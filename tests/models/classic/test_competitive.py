import numpy as np
import pytest
from minigrad.layers.som import competition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, metrics

from minigrad import models


@pytest.mark.parametrize("metric", competition.METRICS)
@pytest.mark.parametrize("rows", [5, 900])  # by differences, and by matrix products
def test_distances_and_winners_skip_missing_values(metric, rows):
    random = np.random.default_rng(0)
    x, units = random.normal(size=(rows, 20)), random.normal(size=(30, 20))
    x[::2, :3] = np.nan
    peer = (
        (lambda a, b: -a @ b.T)
        if metric == "dot"
        else lambda a, b: metrics.pairwise_distances(a, b, metric)
    )
    expected = np.zeros((rows, 30))
    expected[::2], expected[1::2] = peer(x[::2, 3:], units[:, 3:]), peer(x[1::2], units)
    assert_allclose(competition.distances(x, units, metric), expected, atol=1e-9)
    assert_array_equal(competition.winners(x, units, metric), expected.argmin(1))


def test_close_calls_between_far_units_are_right_in_float32():
    units = np.array([[0], [1e4], [1e4 + 0.25], [1e4 + 0.25]], np.float32)
    x = np.tile(units, (30_000, 1))
    assert_array_equal(competition.winners(x, units), np.tile([0, 1, 2, 2], 30_000))


def test_maxnet_leaves_only_the_largest():
    a = np.random.default_rng(0).random((30, 6))
    final = models.Maxnet().transform(a)
    assert_array_equal(final > 0, a == a.max(1, keepdims=True))
    net = models.Maxnet(0.2)
    assert net.predict([0.2, 0.4, 0.6, 0.8]) == 3
    assert_allclose(net.steps_[1]["a"], [0, 0.08, 0.32, 0.56])


def test_maxnet_ends_on_ties_and_refuses_too_much_inhibition():
    assert_array_equal(
        models.Maxnet().transform([[1, 1, 0.5], [0, 0, 0]]) > 0, [[1, 1, 0], [0, 0, 0]]
    )
    with pytest.raises(ValueError, match="epsilon"):
        models.Maxnet(0.9).predict([1, 2, 3])
    with pytest.warns(models.ConvergenceWarning):
        models.Maxnet(max_iter=2).predict([1, 1.001, 0])


def test_the_mexican_hat_sharpens_a_bump():
    a = models.MexicanHat().transform([0, 0.5, 0.8, 1, 0.8, 0.5, 0])
    assert_allclose(a, [0, 0.4, 1.136, 1.664, 1.136, 0.4, 0], atol=1e-12)


@pytest.mark.parametrize("low", [0, -1])
def test_the_hamming_net_picks_the_nearest_exemplar(low):
    random = np.random.default_rng(0)
    exemplars, x = random.choice([low, 1], (6, 25)), random.choice([low, 1], (50, 25))
    agreements = (x[:, None] == exemplars).sum(-1)
    net = models.HammingNet().fit(exemplars)
    assert_array_equal(net.matches(x), agreements)
    assert_array_equal(net.predict(x), agreements.argmax(1))


def test_lvq_attracts_and_repels():
    X, y = [[0, 0, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0]], [2, 1, 2]
    start = {"prototypes_init": [[1, 1, 0, 0], [0, 0, 0, 1]], "prototype_labels": [1, 2]}
    net = models.LVQ(learning_rate=0.1, max_epochs=1).fit(X, y, **start)
    assert_allclose(net.prototypes_, [[1.1, 0.89, -0.1, 0], [0, 0, 0.1, 1]])


@pytest.mark.parametrize("net", [models.LVQ(6), models.Counterpropagation(20)])
def test_prototypes_follow_a_curved_boundary(net):
    X, y = datasets.make_moons(400, noise=0.08, random_state=0)
    assert net.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_counterpropagation_is_a_look_up_table():
    x = np.random.default_rng(0).uniform(0, 6, (200, 1))
    y = np.hstack([np.sin(x), np.cos(x)])
    net = models.Counterpropagation(30).fit(x, y)
    assert net.score(x, y) > 0.99
    assert len(np.unique(net.predict(x), axis=0)) <= 30
    assert net.fit(x, y[:, 0]).predict(x).shape == (200,)


def test_art1_by_hand():
    X = [[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]]
    low, high = models.ART1(0.4).fit(X), models.ART1(0.7, max_epochs=1).fit(X)
    assert_allclose(low.steps_[0]["b"], [2 / 3, 2 / 3, 0, 0])
    assert_array_equal(high.labels_, [0, 1, 0, 2])
    assert high.steps_[3]["reset"][0] == 1
    assert_array_equal(low.templates_, [[1, 0, 0, 0], [0, 0, 0, 1]])


def test_art1_settles_with_every_pattern_above_vigilance():
    X = np.random.default_rng(0).random((40, 12)) < 0.5
    counts = []
    for vigilance in (0.2, 0.6, 1):
        net = models.ART1(vigilance).fit(X)
        assert net.converged_
        assert_array_equal(net.predict(X), net.labels_)
        assert ((net.templates_[net.labels_] * X).sum(1) / X.sum(1) >= vigilance).all()
        counts.append(len(net.templates_))
    assert counts[0] < counts[1] < counts[2]
    assert_array_equal(
        models.ART1(max_clusters=1).fit_predict([[1, 0], [0, 1], [0, 0]]), [0, -1, -1]
    )
