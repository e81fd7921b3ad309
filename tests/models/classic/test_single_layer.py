import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, discriminant_analysis, linear_model, naive_bayes, neighbors

from minigrad import models

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
IRIS = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("step", [0, 1, 1]),
        ("sign", [-1, 1, 1]),
        ("linear", [-2, 0, 0.4]),
        ("piecewise_linear", [0, 0.5, 0.9]),
        ("sigmoid", 1 / (1 + np.exp([2, 0, -0.4]))),
        ("tanh", np.tanh([-2, 0, 0.4])),
        ("relu", [0, 0, 0.4]),
    ],
)
def test_activations_with_a_slope(activation, expected):
    neuron = models.Neuron([1], activation=activation, slope=2)
    assert_allclose(neuron.predict([[-1], [0], [0.2]]), expected)


def test_a_sum_that_is_zero_by_hand_is_zero():
    neuron = models.Neuron([-0.1, -0.2], threshold=-0.3)
    assert neuron.predict([[1, 1]]) == 1
    assert neuron.steps_[0]["v"] == 0


def test_a_stochastic_neuron_fires_at_its_probability():
    neuron = models.StochasticNeuron([1.0], threshold=1, temperature=2, random_state=0)
    x = np.full((20_000, 1), 3.0)
    first = neuron.predict(x)
    assert first.mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.01)
    assert (first != neuron.predict(x)).any()
    assert_array_equal(neuron.set_params(temperature=0).predict([[0.9], [1.1]]), [0, 1])


def test_mcculloch_pitts_makes_every_function_of_three_inputs():
    X = list(itertools.product([0, 1], repeat=3))
    for y in itertools.product([0, 1], repeat=8):
        assert_array_equal(models.McCullochPitts().fit(X, y).predict(X), y)


def test_inhibition_is_absolute():
    cell = models.McCullochPittsCell(1, "abc", "d")
    assert [cell.fires({"a": 1, "b": 1, "c": 1, "d": d}) for d in (0, 1)] == [1, 0]


def test_a_truth_table_must_be_one():
    with pytest.raises(ValueError, match="different outputs"):
        models.McCullochPitts().fit([[0, 1], [0, 1]], [0, 1])
    with pytest.raises(ValueError, match="0 and 1"):
        models.McCullochPitts().fit([[0, 2]], [1])


def test_a_recurrent_net_is_a_finite_automaton():
    remainders = {(r, bit): (2 * r + int(bit)) % 3 for r in range(3) for bit in "01"}
    net = models.RecurrentMcCullochPitts.from_automaton(remainders, start=0)
    for n in range(40):
        [(_, _, state)] = net.read(f"{n:b}")
        assert state == n % 3
    with pytest.raises(ValueError, match="no input or cell"):
        models.RecurrentMcCullochPitts(["x"], {"y": (1, ["z"])}).predict([[1]])


def test_hebb_is_the_correlation_of_targets_and_inputs():
    X, y = IRIS
    net, D = models.Hebb(0.5).fit(X, y), 2 * np.eye(3)[y] - 1
    assert_allclose(net.coef_, 0.5 * D.T @ X)
    assert_allclose(net.intercept_, 0.5 * D.sum(0))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("sign_zero", [1, -1])
@pytest.mark.parametrize("targets", ["bipolar", "binary"])
def test_the_perceptron_converges_on_separable_data(classes, sign_zero, targets):
    X, y = datasets.make_blobs(80, centers=8 * np.eye(classes), random_state=0)
    net = models.Perceptron(sign_zero=sign_zero, targets=targets, shuffle=True).fit(X, y)
    assert net.converged_ and net.score(X, y) == 1
    assert net.coef_.shape == (1 if classes == 2 else 4, classes)


def test_the_perceptron_takes_scikit_learns_steps():
    X, y = datasets.make_classification(60, 5, flip_y=0.2, random_state=0)
    start = {"coef_init": np.ones((1, 5)), "intercept_init": [0.5]}
    with pytest.warns(models.ConvergenceWarning):
        ours = models.Perceptron(0.3, max_epochs=4).fit(X, y, **start)
    theirs = linear_model.Perceptron(eta0=0.3, max_iter=4, tol=None, shuffle=False).fit(
        X, y, **start
    )
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.intercept_, theirs.intercept_)


@pytest.mark.parametrize("sign_zero", [1, -1])
def test_sign_of_zero_holds_in_predict(sign_zero):
    net = models.Perceptron(sign_zero=sign_zero).fit([[-1], [1]], [-1, 1], coef_init=1)
    assert net.predict([[0]]) == sign_zero


def test_xor_stops_and_says_so_with_a_capped_record():
    with pytest.warns(models.ConvergenceWarning, match="did not converge"):
        net = models.Perceptron().fit(BITS, [0, 1, 1, 0])
    assert not net.converged_
    assert len(net.steps_) == 1000
    assert "3,000 more steps" in str(net.steps_)


@pytest.mark.parametrize("learning_rate", ["auto", 0.0005])
@pytest.mark.parametrize("labels", [False, True])
def test_adaline_finds_least_squares(learning_rate, labels):
    X, y = datasets.make_regression(60, 3, noise=20, bias=10, random_state=0)
    y = np.sign(y) if labels else y / 100
    net = models.Adaline(learning_rate).fit(X, y)
    exact = linear_model.LinearRegression().fit(X, y)
    assert net.converged_
    assert_allclose([*net.coef_[0], *net.intercept_], [*exact.coef_, exact.intercept_], atol=3e-3)
    assert labels or net.score(X, y) == pytest.approx(exact.score(X, y), abs=1e-4)


@pytest.mark.parametrize(
    ("net", "f", "slope"),
    [
        (models.Adaline(0.01, 12), lambda v: v, lambda y: 1),
        (models.ContinuousPerceptron(0.01, 12, slope=2), np.tanh, lambda y: 1 - y**2),
    ],
)
def test_the_delta_rule_is_the_textbooks(net, f, slope):
    X, y = datasets.make_classification(100, 4, random_state=0)
    w = np.zeros(5)
    for x, d in 12 * list(zip(np.column_stack([X, np.ones(100)]), 2 * y - 1, strict=True)):
        w += 0.01 * (d - f(w @ x)) * slope(f(w @ x)) * x
    net.fit(X, 2 * y - 1)
    assert_allclose([*net.coef_[0], *net.intercept_], w)
    assert len(net.steps_) + net.steps_.left_out == 1200


def test_training_stops_at_the_error_threshold():
    net = models.ContinuousPerceptron(1.0, max_error=0.02).fit(BITS, [0, 1, 1, 1])
    assert net.errors_[-1] <= 0.02 < net.errors_[-2]


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="Lower learning_rate"):
        (net := models.Adaline(learning_rate=1.0, task="classification")).fit(*IRIS)
    with pytest.raises(models.NotFittedError):
        net.predict(IRIS[0])


def test_minimum_distance_is_the_nearest_centroid():
    X, y = IRIS
    net = models.MinimumDistanceClassifier().fit(X, y)
    assert_array_equal(net.predict(X), neighbors.NearestCentroid().fit(X, y).predict(X))
    assert_array_equal(net.predict(X), net.decision_function(X).argmax(1))


@pytest.mark.parametrize(
    ("covariance", "peer", "tolerance"),
    [
        ("diagonal", naive_bayes.GaussianNB(), 1e-6),
        ("shared", discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"), 1e-6),
        ("full", discriminant_analysis.QuadraticDiscriminantAnalysis(), 0.02),  # n or n − 1
    ],
)
def test_gaussian_bayes_agrees_with_scikit_learn(covariance, peer, tolerance):
    X, y = IRIS[0][20:], IRIS[1][20:]
    ours = models.GaussianBayesClassifier(covariance=covariance).fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.fit(X, y).predict_proba(X), atol=tolerance)


def test_gaussian_bayes_bears_constant_features_and_single_rows():
    X = [[0, 5, 0], [1, 5, 2], [9, 5, 18]]
    assert_array_equal(models.GaussianBayesClassifier().fit(X, [0, 0, 1]).predict(X), [0, 0, 1])
