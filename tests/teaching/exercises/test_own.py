import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

WEIGHTS = [[[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]]


def network():
    model = mg.Sequential([mg.Input((2,)), layers.Dense(2, "sigmoid"), layers.Dense(1, "sigmoid")])
    model.set_weights([np.array(w) for w in WEIGHTS])
    return model


def test_the_worked_example_of_a_2_2_1_network():
    model = network()
    e = mg.exercise(model, x=[0.6, 0.9], y=1, learning_rate=0.1)
    book = {"h": "0.754 0.475", "z2": "0,2928", "y": 0.5727, "e": 0.4273, "L": 0.0913}
    book |= {"dL/dW2": [-0.0788, -0.0497], "dL/db2": "−0.1046", "dL/db1": [-0.0136, 0.0156]}
    book |= {"dL/dW1": [[-0.0081, 0.0094], [-0.0122, 0.0141]]}
    assert {e.check(book).steps[name].verdict for name in book} == {"right"}

    model.compile(mg.optimizers.SGD(0.1), lambda t, y: ((t - y) ** 2).sum() / 2)
    model.train_on_batch(np.array([[0.6, 0.9]]), np.ones((1, 1)))
    for name, weight in zip(("W1", "b1", "W2", "b2"), model.get_weights(), strict=True):
        np.testing.assert_allclose(e.answers[f"{name}_new"], weight.squeeze(), rtol=1e-5)


def test_a_seed_draws_tidy_numbers_and_leaves_the_model_alone(tmp_path):
    model = network()
    first, second = mg.exercise(model, 1), mg.exercise(model, 2)
    assert first.question != second.question and first.solution == mg.exercise(model, 1).solution
    numbers = np.concatenate([x.values.ravel() for x in first.problem.sheet.givens])
    np.testing.assert_array_equal(numbers, numbers.round(1))
    for weight, before in zip(model.weights, WEIGHTS, strict=True):
        assert weight.grad is None and np.allclose(weight.numpy(), before)
    assert first.save(tmp_path / "own.html").stat().st_size


def test_the_compiled_loss_is_used():
    model = mg.Sequential([mg.Input((2,)), layers.Dense(3, "softmax")])
    model.compile(loss="sparse_categorical_crossentropy")
    answers = mg.exercise(model, 0, y=2).answers
    p = np.exp(answers["z"]) / np.exp(answers["z"]).sum()
    assert answers["L"] == pytest.approx(-np.log(p[2]), rel=1e-5)
    np.testing.assert_allclose(answers["dL/db"], p - [0, 0, 1], rtol=1e-5)
    with pytest.raises(ValueError, match="needs a target of its own"):
        mg.exercise(model, 0)


def test_arithmetic_a_function_and_a_tensor_agree():
    def formula(w, x):
        return mg.tanh(w * x) * w

    values = {"w": 0.5, "x": 2.0}
    loss = formula(*[mg.Tensor(value, True, name) for name, value in values.items()])
    sheets = [mg.exercise(kind, values=values) for kind in ("tanh(w*x) * w", formula)]
    assert {e.solution for e in sheets} == {mg.exercise(loss).solution}
    assert sheets[0].answers["dL/dw"] == pytest.approx(np.tanh(1) + 1 - np.tanh(1) ** 2)


def test_drawn_values_keep_to_the_domain_and_off_corners():
    for seed in range(8):
        e = mg.exercise("log(a) * sqrt(b) + max(a, c)", seed, values={"c": 1.5})
        a, b, c = ({x.name.key: x.values for x in e.problem.sheet.givens}[name] for name in "abc")
        assert a > 0 and b > 0 and a != c == 1.5


def test_what_cannot_be_set_is_refused_or_warned_about():
    with pytest.warns(UserWarning, match="threshold"):
        mg.exercise("relu(a - b)", values={"a": 1, "b": 1})
    with pytest.raises(ValueError, match="∂L/∂a is inf"):
        mg.exercise("sqrt(a)", values={"a": 0})
    with pytest.raises(ValueError, match="far too many"):
        mg.exercise(mg.Sequential([mg.Input((784,)), layers.Dense(10)]))
    with pytest.raises(ValueError, match="but not seed"):
        mg.exercise(mg.Variable(1.0) * 2, seed=1)
    with pytest.raises(ValueError, match="no argument 'q'"):
        mg.exercise(lambda w: w * w, values={"q": 1})


def test_a_whole_power_is_written_raised():
    question = mg.exercise("a^2 + b**3 + a^2.5", values={"a": 2, "b": 1}).question
    assert "a² + b³ + a^2.5" in question.replace("\\", "")
