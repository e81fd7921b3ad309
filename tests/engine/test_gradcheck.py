import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

X = np.random.default_rng(0).normal(size=(2, 3, 2))


@pytest.mark.parametrize(
    "rule",
    [
        lambda g, y, x: 3 * x**2,
        lambda g, y, x: abs(g) * 3 * x**2,
        lambda g, y, x: g * g * 3 * x**2,
        lambda g, y, x: g.mean() * 3 * x**2 if g.size > 1 else 0 * x,
    ],
)
@pytest.mark.parametrize("point", [1.5, [0.5, -2.0]])
def test_a_rule_that_misuses_the_upstream_gradient_fails(rule, point):
    with pytest.raises(AssertionError, match="input 0"):
        mg.gradcheck(mg.primitive(lambda x: x**3, rule), point)


def test_a_wrong_rule_fails_even_if_the_numbers_are_small():
    with pytest.raises(AssertionError):
        mg.gradcheck(mg.primitive(lambda x: 1e-6 * x**3, lambda g, y, x: g * 1e-6 * x**2), 1.5)


def test_a_wrong_second_derivative_fails():
    cube = mg.primitive(lambda x: x**3, lambda g, y, x: g * 3 * x * mg.stop_gradient(x))
    assert mg.gradcheck(cube, [0.5, 2.0])
    with pytest.raises(AssertionError):
        mg.gradcheck(cube, [0.5, 2.0], order=2)


def wired():
    x = mg.Input((3, 2))
    return mg.Model(x, {"a": layers.GRU(2)(x), "b": mg.tanh(layers.Conv1D(2, 2)(x)) * 2})


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: layers.Dense(2, "softmax"), X),
        (lambda: layers.LSTM(2, return_state=True), X),
        (lambda: layers.LSTMCell(2), X[0]),
        (layers.LayerNormalization, X),
        (layers.Multiply, [X, X + 1]),
        (lambda: mg.Sequential([layers.Embedding(4, 2, mask_zero=True), layers.GRU(2)]), [[3, 0]]),
        (wired, X),
    ],
)
def test_layers_cells_and_models_pass(make, x):
    assert mg.gradcheck(make(), x)


def test_a_function_around_float32_layers_passes_and_nothing_changes():
    model = mg.Sequential([layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5)])
    model(X)
    before = model.get_weights()
    assert mg.gradcheck(lambda x: model(x, training=True), X)
    assert mg.gradcheck(model, X, order=2)
    for old, weight in zip(before, model.weights, strict=True):
        np.testing.assert_array_equal(weight, old, strict=True)
        assert weight.grad is None


@pytest.mark.parametrize("cut", [mg.Tensor.numpy, mg.Tensor.detach, mg.stop_gradient])
def test_a_weight_that_is_cut_from_the_graph_is_named(cut):
    class Shift(layers.Layer):
        def build(self, shape):
            self.shift = self.add_weight(shape[-1:], name="shift")

        def call(self, x):
            return mg.tanh(x + cut(self.shift))

    with pytest.raises(AssertionError, match="shift"):
        mg.gradcheck(mg.Sequential([layers.Dense(2), Shift()]), X)
