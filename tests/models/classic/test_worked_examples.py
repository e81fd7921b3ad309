"""The course's nine worked examples, with the values that its notes print."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import layers, models

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def test_1_perceptron_one_pass():
    X, d = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, -1]
    with pytest.warns(models.ConvergenceWarning):
        p = models.Perceptron(learning_rate=0.1, max_epochs=1).fit(
            X, d, coef_init=[0.5, -0.5], intercept_init=0
        )
    assert (p.coef_.shape, p.intercept_.shape) == ((1, 2), (1,))
    assert_allclose([*p.coef_[0], *p.intercept_], [0.3, -0.3, -0.2])
    assert str(p.steps_).splitlines() == [
        "epoch         x   d     v   y            w     b",
        "    1    (1, 1)   1     0   1  (0.5, -0.5)     0",
        "    1   (1, -1)  -1     1   1  (0.3, -0.3)  -0.2",
        "    1   (-1, 1)  -1  -0.8  -1  (0.3, -0.3)  -0.2",
        "    1  (-1, -1)  -1  -0.2  -1  (0.3, -0.3)  -0.2",
    ]


def test_2_and_to_convergence():
    X, d = [[1, 1], [1, -1], [-1, -1], [-1, 1]], [1, -1, -1, -1]
    p = models.Perceptron(0.1, sign_zero=-1).fit(X, d, coef_init=0.1, intercept_init=0.1)
    updates = [(step["b"], *step["w"]) for step in p.steps_ if step["y"] != step["d"]]
    assert_allclose(updates, [(-0.1, -0.1, 0.3), (-0.3, 0.1, 0.1), (-0.1, 0.3, 0.3)])
    assert p.converged_


def test_3_a_binary_neuron():
    neuron = models.Neuron([0.5, -0.4], threshold=0.3)
    assert_array_equal(neuron.predict(BITS), [0, 0, 1, 0])
    assert_allclose([step["v"] for step in neuron.steps_], [-0.3, -0.7, 0.2, -0.2])
    assert_array_equal(models.Neuron([1, 1], threshold=1.5).predict(BITS), [0, 0, 0, 1])


def test_4_xor_by_thresholds():
    hidden = models.Neuron([1, 1], threshold=1.5).predict(BITS)
    output = models.Neuron([1, 1, -2], threshold=0.5).predict(np.column_stack([BITS, hidden]))
    assert_array_equal(output, [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("prototypes", "second", "w", "c"),
    [
        ([[2, 5], [-1, -3]], 2, [3, 8], -9.5),
        ([[10, 2], [2, -5], [-5, 5]], 2, [8, 7], -37.5),
        ([[10, 2], [2, -5], [-5, 5]], 3, [15, -3], -27),
    ],
)
def test_5_minimum_distance(prototypes, second, w, c):
    net = models.MinimumDistanceClassifier().fit(prototypes, [1, 2, 3][: len(prototypes)])
    assert_array_equal(np.hstack(net.boundary(1, second)), [*w, c])
    assert_array_equal(-np.hstack(net.boundary(second, 1)), [*w, c])


@pytest.mark.parametrize("jit_compile", [False, True])
def test_6_a_sigmoid_network(jit_compile):
    hidden, output = layers.Dense(2, "sigmoid"), layers.Dense(1, "sigmoid")
    model = mg.Sequential([mg.Input((2,)), hidden, output])
    model.set_weights([[[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]])
    model.compile(mg.optimizers.SGD(0.1), lambda t, y: 0.5 * (t - y) ** 2, jit_compile=jit_compile)
    x, t = np.array([[0.6, 0.9]]), np.array([[1.0]])

    assert_allclose(hidden(x), [[0.754, 0.475]], atol=5e-4)
    assert_allclose(hidden(x) @ output.kernel + output.bias, [[0.2928]], atol=5e-5)
    assert_allclose([model(x).item(), 1 - model(x).item()], [0.5727, 0.4273], atol=5e-5)
    loss = model.compute_loss(x, t)
    assert loss.item() == pytest.approx(0.0913, abs=5e-5)
    loss.backward()
    printed = [
        [[-0.0081, 0.0094], [-0.0122, 0.0141]],
        [-0.0136, 0.0156],
        [[-0.0788], [-0.0497]],
        [-0.1046],
    ]
    for weight, gradient in zip(model.weights, printed, strict=True):
        assert_allclose(weight.grad, gradient, atol=5e-5)

    before = model.get_weights()
    model.fit(x, t, verbose=0)
    for new, old, gradient in zip(model.get_weights(), before, printed, strict=True):
        assert_allclose(new, old - 0.1 * np.array(gradient), atol=6e-6)


def test_7_som_winner():
    som, x = layers.SOM((1, 3), topology="rectangular"), [[3, -2]]
    som.build((None, 2))
    som.set_weights([[[[2, -1], [-1, 2], [1, 1]]]])
    assert_allclose(som(x), [[1.414, 5.657, 3.606]], atol=5e-4)
    assert_array_equal(som.winner(x), [[0, 0]])
    som.update(x, learning_rate=0.3, sigma=0)
    assert_allclose(som.get_weights()[0], [[[2.3, -1.3], [-1, 2], [1, 1]]], rtol=1e-6)
    assert "(1.4142, 5.6569, 3.6056)" in str(som.steps_)
    assert str(som.steps_).endswith("(2.3, -1.3)")


def test_8_som_in_three_dimensions():
    som = layers.SOM((1, 2))
    som.build((None, 3))
    som.set_weights([[[[2, -1, 3], [-2, 0, 1]]]])
    assert_array_equal(som.winner([[1, -2, 2], [-1, -2, 0]]), [[0, 0], [0, 1]])
    som.update([1, -2, 2], learning_rate=0.5, sigma=0)
    assert_array_equal(som.units, [[1.5, -1.5, 2.5], [-2, 0, 1]])


def test_9_bayes():
    priors = [2 / 3, 1 / 3]
    assert_array_equal(models.bayes_rule(priors, [[0.51, 1], [0.49, 1]]).argmax(1), [0, 1])
    net = models.GaussianBayesClassifier(priors).fit([[-2], [0], [0], [2]], [1, 1, 2, 2])
    assert net.threshold(1, 2) == pytest.approx(1 / 2)
    x = np.linspace(-2, 2, 101)[:, None]
    ratio = np.exp(net.log_likelihoods(x) @ [1, -1])
    assert_array_equal(net.predict(x), np.where(ratio > 1 / 2, 1, 2))
