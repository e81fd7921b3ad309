import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.worked.solution import Solution


def network_loss():
    model = mg.Sequential([mg.Input((2,)), layers.Dense(2, "sigmoid"), layers.Dense(1, "sigmoid")])
    weights = [[[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]]
    model.set_weights([np.array(w) for w in weights])
    return ((1 - model(np.array([[0.6, 0.9]]))) ** 2).sum() / 2


def on_a_calculator(text):
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"**(\g<0>)", text).replace("^", "**")
    keys = {"sigmoid": lambda z: 1 / (1 + np.exp(-z)), "relu": lambda z: max(z, 0)}
    keys |= {name: getattr(np, name) for name in ("tanh", "exp", "log", "sqrt")}
    keys["softplus"] = lambda z: np.log(1 + np.exp(z))
    return eval(text.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−·", "-0123456789-*")), keys)


def test_the_2_2_1_network_reads_like_the_textbook():
    explanation = mg.explain(network_loss())
    assert explanation.worked["Backward pass, entry by entry"][:2] == [
        "δ⁽²⁾ = e · y · (1 − y) = 0.4273 · 0.5727 · (1 − 0.5727) = 0.1046",
        "δ⁽¹⁾₁ = δ⁽²⁾ · W⁽²⁾₁ · h₁ · (1 − h₁) = 0.1046 · 0.7 · 0.754 · (1 − 0.754) = 0.0136",
    ]
    backward = explanation.tables[1]
    assert all(row[backward.heads.index("in numbers")] for row in backward.rows)


@pytest.mark.parametrize(
    ("shape", "stack", "loss"),
    [
        ((2,), lambda: [layers.Dense(3, "leaky_relu"), layers.Dense(2, "softmax")], "categorical"),
        ((2,), lambda: [layers.LayerNormalization(), layers.Dense(2, "sigmoid")], "binary"),
        ((3, 1), lambda: [layers.LSTM(1, return_sequences=True), layers.GRU(2)], None),
        ((3, 1), lambda: [layers.Bidirectional(layers.SimpleRNN(1))], None),
        (
            (3, 3, 1),
            lambda: [
                layers.Conv2D(2, 2, padding="same", activation="relu"),
                layers.MaxPooling2D(2, padding="same"),
                layers.GlobalAveragePooling2D(),
            ],
            None,
        ),
    ],
)
def test_each_printed_line_is_true_and_ends_in_the_real_gradients(shape, stack, loss):
    model = mg.Sequential([mg.Input(shape), *stack()])
    model.compile(loss=f"{loss}_crossentropy" if loss else "mse")
    result = model.compute_loss(np.random.default_rng(0).normal(size=(2, *shape)), np.eye(2))
    worked = mg.explain(result, digits=7, max_rows=None).worked
    checked = [x.split(" = ") for part in list(worked)[1:] for x in worked[part] if x[0] != "["]
    for *_, arithmetic, value in [
        forms for forms in checked if not re.search("[∂⁽⟨₁₂]", forms[-2])
    ]:
        if arithmetic[0] in "0123456789(−" or "(" in arithmetic:
            assert on_a_calculator(arithmetic) == pytest.approx(on_a_calculator(value), abs=2e-4)

    solution = Solution(result)
    result.backward()
    for weight in model.trainable_weights:
        np.testing.assert_allclose(solution.gradients[weight].numpy(), weight.grad, atol=1e-5)


def test_a_saturated_unit_gets_the_digits_that_a_reader_needs():
    *_, line = mg.explain(mg.tanh(mg.Variable([6.0], name="z", dtype=float)).sum()).splitlines()
    *_, arithmetic, value = line.split(" = ")
    assert on_a_calculator(arithmetic) == pytest.approx(on_a_calculator(value), rel=0.05)


def test_large_and_broken_graphs_keep_their_tables():
    for loss in (mg.Variable(np.ones(5000)).sum(), mg.sqrt(mg.Variable([0.0, 1.0])).sum()):
        explanation = mg.explain(loss)
        assert explanation.tables and not explanation.worked


def test_a_users_rule_may_work_on_plain_arrays_or_give_one():
    x = mg.Variable([1.0, 2.0], name="x")
    cube = mg.primitive("cube", lambda x: x**3, lambda g, y, x: 3 * g * np.asarray(x) ** 2)
    twice = mg.primitive("twice", lambda x: 2 * x, lambda g, y, x: np.full(x.shape, 2.0))
    assert mg.explain(cube(x).sum()).endswith("= 12")
    assert mg.explain(twice(x).sum()).endswith("∂L/∂x₂ = 2")


def test_a_weight_with_two_values_is_not_given_one_symbol():
    w = mg.Variable([1.0, 2.0])
    first = (w * w).sum()
    assert not mg.explain(first + w.assign([3.0, 4.0]).sum()).worked


def test_a_convolution_is_written_with_the_entries_of_its_input():
    layer = layers.Conv1D(1, 2, padding="causal", use_bias=False, kernel_initializer="ones")
    worked = mg.explain(layer(np.array([[[1.0], [2.0], [4.0]]])).sum()).worked
    assert worked["Given"] == ["x = [1, 2, 4]", "W = [1, 1]"]
    assert worked["Forward pass, entry by entry"][:2] == [
        "y₁ = x₁ · W₂ = 1 · 1 = 1",
        "y₂ = x₁ · W₁ + x₂ · W₂ = 1 · 1 + 2 · 1 = 3",
    ]
