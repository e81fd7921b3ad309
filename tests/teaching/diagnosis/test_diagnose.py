"""Each planted fault is found in its layer, a healthy model passes, and nothing changes."""

import html
import random
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import layers, ops, optimizers
from minigrad.initializers import Constant, Identity, RandomNormal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(96, 8)).astype("float32")
Y = X[:, :3].argmax(axis=1)
SEQUENCES = X[..., None]
SPARSE = "sparse_categorical_crossentropy"


def net(*stack, optimizer="adam", loss=SPARSE, head="softmax", **options):
    model = mg.Sequential([*stack, layers.Dense(3, head, name="out")])
    model.compile(optimizer, loss, **{"jit_compile": False} | options)
    return model


def hidden(activation="relu", name="h", **options):
    return layers.Dense(16, activation, name=name, **options)


def found(model, x=X, y=Y, **options):
    return {(f.kind, f.layer) for f in mg.diagnose(model, x, y, **options).findings}


def deep(activation, **options):
    return [hidden(activation, f"h{i}", **options) for i in range(9)]


class OwnCell(layers.Layer):
    state_size = 2

    def __init__(self, gain):
        super().__init__()
        self.gain = gain

    def build(self, input_shape):
        self.w = self.add_weight((1, 2), name="w")

    def call(self, x, states):
        h = x @ self.w + self.gain * states[0]
        return h, [h]


OFF, HUGE = {"bias_initializer": Constant(-20)}, {"kernel_initializer": RandomNormal(0, 30)}
FAULTS = [
    ("dead", "h", lambda: net(hidden(**OFF)), X),
    ("dead", "h", lambda: net(hidden("gelu", **OFF)), X),
    ("dead", "h", lambda: net(hidden("elu", **OFF)), X),
    ("dead", "r", lambda: net(hidden(None, **OFF), layers.ReLU(name="r")), X),
    (
        "dead",
        "c",
        lambda: net(layers.Conv1D(4, 3, activation="relu", name="c", **OFF), layers.Flatten()),
        SEQUENCES,
    ),
    ("saturated", "h", lambda: net(hidden("sigmoid", **HUGE)), X),
    ("saturated", "r", lambda: net(layers.GRU(4, name="r", **HUGE)), SEQUENCES),
    ("vanishing", "h0", lambda: net(*deep("sigmoid")), X),
    ("vanishing", "r", lambda: net(layers.RNN(OwnCell(0.2), name="r")), SEQUENCES),
    ("exploding", "h0", lambda: net(*deep("relu", kernel_initializer=RandomNormal(0, 1))), X),
    ("exploding", "r", lambda: net(layers.RNN(OwnCell(2.0), name="r")), SEQUENCES),
    ("exploding", "r", lambda: net(layers.RNN(OwnCell(1e7), name="r")), SEQUENCES),
    ("input_scale", "h", lambda: net(hidden()), 100 * X),
    ("input_scale", "h", lambda: net(hidden()), X / 1000),
    ("symmetric", "h", lambda: net(hidden("tanh", kernel_initializer="ones")), X),
    (
        "no_gradient",
        "h",
        lambda: net(hidden(kernel_regularizer="l2"), layers.Lambda(ops.stop_gradient)),
        X,
    ),
    ("no_gradient", "h", lambda: net(hidden("tanh"), layers.Lambda(ops.sign)), X),
    ("rate_too_high", None, lambda: net(hidden(), optimizer=optimizers.SGD(100)), X),
    ("rate_too_low", None, lambda: net(hidden(), optimizer=optimizers.Adam(1e-7)), X),
    ("rate_too_low", None, lambda: net(hidden(), optimizer=optimizers.SGD(0.0)), X),
    (
        "rate_too_low",
        None,
        lambda: net(hidden(None), layers.PReLU(), optimizer=optimizers.SGD(1e-5)),
        X,
    ),
    ("wrong_loss", "out", lambda: net(hidden(), head="sigmoid"), X),
    ("wrong_loss", None, lambda: net(hidden(), head=None), X),
    ("not_finite", "log", lambda: net(layers.Lambda(ops.log, name="log"), hidden()), X),
]


@pytest.mark.parametrize(("kind", "layer", "make", "x"), FAULTS)
def test_a_planted_fault_is_found_in_its_layer(kind, layer, make, x):
    assert (kind, layer) in found(make(), x)


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: [hidden(), layers.Dropout(0.3)], X),
        (lambda: [layers.Rescaling(0.01), hidden("silu")], 100 * X),
        (lambda: [layers.BatchNormalization(), hidden("tanh")], 100 * X),
        (lambda: [hidden(trainable=False), hidden(name="second")], X),
        (lambda: [layers.Bidirectional(layers.GRU(4))], SEQUENCES),
    ],
)
def test_a_healthy_model_raises_no_alarm_before_or_after_training(make, x):
    model = net(*make(), optimizer=optimizers.Adam(0.02))
    assert found(model, x) == set()
    model.fit(x, Y, epochs=18, verbose=0)
    assert found(model, x) == set()


def test_a_new_layer_is_allowed_less_saturation_than_a_trained_one():
    model = net(hidden("tanh", kernel_initializer=RandomNormal(0, 0.9, seed=0)))
    report = mg.diagnose(model, X, Y)
    assert 0.3 < report.layers[0].saturated < 0.5 and ("saturated", "h") in found(model)
    model.fit(X, Y, verbose=0)
    assert ("saturated", "h") not in found(model)


@pytest.mark.parametrize("every_step", [False, True])
def test_trained_gates_may_forget_if_every_step_has_a_target(every_step):
    shut = {"bias_initializer": Constant(-3), "unit_forget_bias": False}
    model = net(layers.LSTM(4, name="r", return_sequences=every_step, **shut))
    y = (X > 0).astype(int) if every_step else Y
    assert ("vanishing", "r") in found(model, SEQUENCES, y)
    model.fit(SEQUENCES, y, verbose=0)
    assert (("vanishing", "r") in found(model, SEQUENCES, y)) != every_step


def test_a_last_layer_may_start_at_zero():
    model = mg.Sequential([hidden(), layers.Dense(3, "softmax", kernel_initializer="zeros")])
    model.compile("adam", SPARSE)
    assert found(model) == set()


def test_a_rate_that_has_already_wrecked_the_model_is_found():
    model = net(hidden(), hidden(name="second"), optimizer=optimizers.Adam(5.0))
    model.fit(X, Y, epochs=3, verbose=0)
    model.get_layer("second").bias.assign(np.full(16, -1e9))  # now the steps do little
    assert ("rate_too_high", None) in found(model)


def test_only_a_trained_model_is_said_to_guess():
    x, y = np.tile(X[:32], (3, 1)), np.repeat([0, 1, 2], 32)  # each row has every label
    model = net(hidden(), optimizer=optimizers.Adam(0.01))
    assert found(model, x, y) == set()
    model.fit(x, y, epochs=20, verbose=0)
    report = mg.diagnose(model, x, y)
    assert [finding.kind for finding in report.findings] == ["guessing"]
    assert report.guess == pytest.approx(np.log(3))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_slow_starter_is_told_from_one_with_nothing_to_learn(shuffled):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(512, 8))
    y = rng.permutation(x[:, :3].argmax(1)) if shuffled else x[:, :3].argmax(1)
    mg.utils.set_random_seed(0)
    model = net(hidden("sigmoid"), optimizer=optimizers.SGD(0.01))
    model.build((None, 8))
    model.layers[-1].kernel.assign(np.zeros((16, 3)))
    model.optimizer.iterations = 60
    assert (("guessing", None) in found(model, x, y)) == shuffled
    model.optimizer.iterations = 600
    assert ("guessing", None) in found(model, x, y)


def test_a_bad_label_is_reported_in_whichever_batch_it_is():
    model = net(hidden())
    model.optimizer.iterations = 100
    for place in (0, 3):
        batches = ((X, Y + 5 * (i == place)) for i in range(5))
        assert ("wrong_loss", None) in found(model, batches, None)


def test_targets_that_the_output_cannot_reach_are_found():
    assert ("wrong_loss", "out") in found(net(hidden(), head="relu", loss="mse"), X, X[:, :3])
    several = net(hidden(), loss="categorical_crossentropy")
    assert ("wrong_loss", "out") in found(several, X, X[:, :3] > 0)


def test_the_figures_are_those_of_a_calculation_by_hand():
    x, y = X[:20], X[:20, :3]
    stack = [mg.Input((8,)), hidden(), hidden("tanh", "t", kernel_initializer=RandomNormal(0, 1))]
    model = net(*stack, head=None, loss="mse", optimizer=optimizers.SGD(1e-4))
    model.layers[0].bias.assign(np.repeat([-99, 0], [4, 12]))
    w1, b1, w2, b2, w3, b3 = model.get_weights()
    h = np.maximum(x @ w1 + b1, 0)
    t = np.tanh(h @ w2 + b2)
    d_out = 2 * (t @ w3 + b3 - y) / y.size
    d_h = (d_out @ w3.T * (1 - t**2)) @ w2.T
    update = 1e-4 * np.linalg.norm(np.vstack([t.T @ d_out, d_out.sum(0)]))
    report = mg.diagnose(model, x, y)
    first, second, last = report.layers
    assert (first.dead, second.saturated) == (0.25, np.mean(1 - t**2 < 0.05))
    assert_allclose([first.activation, first.gradient], [h.std(), np.linalg.norm(d_h)], 1e-4)
    assert_allclose(last.update_ratio, update / np.linalg.norm(w3), 0.02)
    assert_allclose(
        [report.guess, report.loss], [y.var(0).mean(), model.evaluate(x, y, verbose=0)], 1e-5
    )


@pytest.mark.parametrize("backwards", [False, True])
def test_padding_counts_for_nothing(backwards):
    rnn = layers.SimpleRNN(4, None, recurrent_initializer=Identity(0.5), go_backwards=backwards)
    model = net(layers.Masking(), rnn, layers.Dense(4, "tanh"))
    model.build((None, None, 1))
    plain = mg.diagnose(model, SEQUENCES, Y).layers
    padded = mg.diagnose(model, np.pad(SEQUENCES, [(0, 0), (2, 3), (0, 0)]), Y).layers
    assert plain[1].per_step == pytest.approx(0.5)
    for ours, theirs in zip(plain, padded, strict=True):
        assert_allclose(np.array(ours[2:], float), np.array(theirs[2:], float), 1e-3)


def test_blank_first_steps_do_not_hide_what_the_others_do():
    start = {"kernel_initializer": "ones", "recurrent_initializer": Identity(2)}
    x = np.pad(abs(SEQUENCES), [(0, 0), (2, 0), (0, 0)])
    report = mg.diagnose(net(layers.SimpleRNN(4, "relu", **start)), x, Y)
    assert report.layers[0].per_step == pytest.approx(2)


class Noisy(layers.Layer):
    """It changes all that a layer can: an attribute, a list, and Python's and NumPy's streams."""

    def __init__(self):
        super().__init__()
        self.calls, self.sizes = 0, []

    def call(self, x):
        self.calls += 1
        self.sizes.append(len(x))
        self.add_loss(0.01 * (x * x).mean())
        return x + np.random.rand() + random.random() + mg.random.normal(x.shape) + self.calls / 99


@pytest.mark.parametrize("is_built", [True, False])
def test_training_goes_on_exactly_as_if_there_had_been_no_diagnosis(is_built):
    def story(is_diagnosed):
        mg.utils.set_random_seed(1)
        start = [mg.Input((8, 1), batch_size=32)] if is_built else []
        rnn = layers.LSTM(3, stateful=is_built, dropout=0.2)
        model = net(
            *start, rnn, noisy := Noisy(), layers.BatchNormalization(), metrics=["accuracy"]
        )
        seen = []
        for _ in range(2):
            if is_diagnosed:
                mg.diagnose(model, SEQUENCES, Y)
            seen += [model.built, len(noisy.sizes), *map(float, model.losses)]
            seen += [float(metric.result()) for metric in model.metrics]
            seen += model.fit(SEQUENCES, Y, verbose=0).history["loss"]
        assert all(w.grad is None for w in model.weights)
        return [seen, *model.get_weights(), *rnn.states, *model.optimizer.variables]

    for ours, theirs in zip(story(True), story(False), strict=True):
        assert_array_equal(ours, theirs)


def test_several_inputs_and_outputs_a_shared_layer_and_batches():
    a, b, shared = mg.Input((8,), name="a"), mg.Input((8,), name="b"), hidden()
    outputs = {
        "kind": layers.Dense(3, "softmax")(shared(a) + shared(b)),
        "size": layers.Dense(1)(mg.Sequential([hidden(name="inner", **OFF)])(b)),
    }
    model = mg.Model({"a": a, "b": b}, outputs)
    model.compile("adam", {"kind": SPARSE, "size": "mse"})

    def batches():
        while True:
            yield {"a": X, "b": X[::-1]}, {"kind": Y, "size": X[:, 0]}

    assert found(model, batches(), None) == {("dead", "inner"), ("no_gradient", "inner")}


def test_the_report_shows_names_as_typed_in_every_form():
    name = "<b>&h"
    report = mg.diagnose(net(hidden(name=name, **OFF)), X, Y)
    assert f"1. Units are dead in '{name}'." in str(report)
    assert name in ElementTree.fromstring(report.draw().svg()).itertext()
    assert name not in report._repr_html_() and html.escape(name) in report._repr_html_()


def test_what_cannot_be_diagnosed_is_refused():
    with pytest.raises(TypeError, match="takes a Model"):
        mg.diagnose(hidden(), X, Y)
    with pytest.raises(RuntimeError, match="compiled before diagnose"):
        mg.diagnose(mg.Sequential([hidden()]), X, Y)
    with pytest.raises(ValueError, match="same number of rows"):
        mg.diagnose(net(), X, Y[:5])
    with pytest.raises(ValueError, match="target"):
        mg.diagnose(net(), X)
