import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.engine.backward import topological

KINDS = [layers.SimpleRNN, layers.GRU, layers.SimplifiedGRU, layers.LSTM]
X = np.random.default_rng(0).normal(size=(2, 6, 3)).astype("float32")


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
@pytest.mark.parametrize("kind", KINDS)
def test_padding_changes_nothing(kind, wrap):
    stack = [
        layers.Embedding(4, 3, mask_zero=True),
        kind(3, return_sequences=True, go_backwards=True),
        layers.Bidirectional(kind(2, return_sequences=True)),
        layers.TimeDistributed(layers.Dense(3)),
        layers.Dropout(0.5),
        kind(3),
    ]

    @wrap
    def forward(x):
        for layer in stack:
            x = layer(x)
        return x

    padded = forward(np.array([[3, 1, 0, 0], [0, 0, 3, 1], [3, 0, 1, 0]]))
    np.testing.assert_allclose(padded, np.tile(forward(np.array([[3, 1]])), (3, 1)), atol=1e-6)


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
@pytest.mark.parametrize("option", ["dropout", "recurrent_dropout"])
@pytest.mark.parametrize("kind", KINDS)
def test_dropout_differs_between_calls_in_training_only(kind, option, wrap):
    layer = kind(8, **{option: 0.5})
    train = wrap(lambda x: layer(x, training=True))
    assert not np.allclose(train(X), train(X))
    np.testing.assert_array_equal(layer(X), layer(X))


def test_a_sequence_keeps_its_dropout_at_every_step():
    x = mg.Tensor(np.ones((4, 5, 10), "float32"), requires_grad=True)
    layers.LSTM(3, dropout=0.5)(x, training=True).sum().backward()
    dropped = x.grad == 0
    assert dropped.any() and (dropped == dropped[:, :1]).all()


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
def test_stateful_batches_continue_one_sequence(wrap):
    layer = layers.LSTM(4, stateful=True)
    step = wrap(lambda x: layer(x))
    whole = step(X)
    layer.reset_state()
    step(X[:, :3])
    np.testing.assert_allclose(step(X[:, 3:]), whole, atol=1e-6)
    assert len(layer.weights) == 3
    with pytest.raises(ValueError, match="batches of 2 rows, but got 1"):
        step(X[:1])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_truncation_is_detaching_the_state_every_k_steps(kind, masked):
    layer = kind(3, return_sequences=True, return_state=True, truncate=4)
    mask = np.ones((2, 6), bool) if masked else None
    layer(X, mask=mask)[0].sum().backward()
    truncated = [w.grad.copy() for w in layer.weights]
    for w in layer.weights:
        w.zero_grad()
    first, *states = layer(X[:, :4])
    second, *_ = layer(X[:, 4:], initial_state=[s.detach() for s in states])
    (first.sum() + second.sum()).backward()
    for w, grad in zip(layer.weights, truncated, strict=True):
        np.testing.assert_allclose(w.grad, grad, atol=1e-5)


def test_simplified_gru_follows_the_textbook():
    layer = layers.SimplifiedGRU(2, bias_initializer="normal")
    y = layer(X)
    W, U, b = layer.get_weights()
    c = np.zeros((2, 2))
    for x in X.swapaxes(0, 1):
        z = x @ W + c @ U + b
        update = 1 - 1 / (1 + np.exp(-z[:, :2]))
        c = update * np.tanh(z[:, 2:]) + (1 - update) * c
    np.testing.assert_allclose(y, c, atol=1e-6)


@pytest.mark.parametrize("mask", [None, np.ones((2, 6), bool)])
def test_each_step_names_its_gates_and_states_once(mask):
    y = layers.LSTM(2, name="memory")(mg.Tensor(X, requires_grad=True), mask=mask)
    nodes = [n for n in topological(y) if n.name and n.scope and n.scope[-1].t == 3]
    assert sorted(n.name for n in nodes) == [
        "c",
        "candidate",
        "forget",
        "h",
        "input",
        "output",
        "x",
    ]
    assert {n.scope[-1] for n in nodes} == {("memory", 3, "LSTM")}


def test_a_users_cell_with_two_states():
    class Delay(layers.Layer):
        state_size = (3, 3)

        def call(self, x, states):
            return states[1], [x, states[0]]

    y, last, before = layers.RNN(Delay(), return_sequences=True, return_state=True)(X)
    np.testing.assert_array_equal(y[:, 2:], X[:, :-2])
    assert (last.name, before.name) == ("h", "s1")


def test_starting_weights():
    layer = layers.LSTM(3)
    layer(X)
    assert layer.cell.bias.tolist() == [0] * 3 + [1] * 3 + [0] * 6
    U = layer.cell.recurrent_kernel.numpy()
    np.testing.assert_allclose(U @ U.T, np.eye(3), atol=1e-6)


def test_the_cells_options_are_the_layers():
    layer = layers.GRU(3, dropout=0.1, reset_after=False, return_sequences=True)
    layer.dropout = 0.2
    again = layers.GRU.from_config(layer.get_config())
    assert (again.units, again.cell.dropout, again.reset_after) == (3, 0.2, False)
    assert again.return_sequences


def test_the_two_directions_have_weights_of_their_own():
    both = layers.Bidirectional(layers.RNN(layers.LSTMCell(2), name="rnn"))
    both(X)
    assert (both.forward_layer.name, both.backward_layer.name) == ("forward_rnn", "backward_rnn")
    assert not np.allclose(both.weights[0], both.weights[3])
