import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

RNG = np.random.default_rng(0)
T, BATCH, FEATURES, UNITS = 5, 2, 3, 4
X, Y = RNG.normal(size=(BATCH, T, FEATURES)), RNG.normal(size=(BATCH, T, UNITS))
W, U = RNG.normal(size=(FEATURES, UNITS)), RNG.normal(size=(UNITS, UNITS)) / 2


@pytest.fixture(autouse=True)
def double_precision(fresh_settings):
    mg.config.set_floatx("float64")


def hand_bptt(counted=range(T), cut=None, order=range(T)):
    """The textbook's recurrence for h = tanh(x W + h U) and L = Σ ‖h − y‖²."""
    h, before, previous = {}, {}, np.zeros((BATCH, UNITS))
    for t in order:
        before[t] = previous
        h[t] = previous = np.tanh(X[:, t] @ W + previous @ U)
    dh, carried = np.zeros((2, T, BATCH, UNITS))
    dW, dU, back = np.zeros((T, *W.shape)), np.zeros((T, *U.shape)), 0
    for t in reversed(order):
        carried[t] = back
        dh[t] = back + 2 * (h[t] - Y[:, t]) * (t in counted)
        dz = dh[t] * (1 - h[t] ** 2)
        dW[t], dU[t] = X[:, t].T @ dz, before[t].T @ dz
        back = 0 if t == cut else dz @ U.T
    return dh, carried, dW, dU


def loop(start=0, named=True, inside=False, cut=None, transposed=False, stacked=False):
    w = mg.Variable(W, name="W" if named else None)
    u = mg.Variable(U, name="U" if named else None)
    u = u.T.T if transposed else u
    h, loss, outputs = np.zeros((BATCH, UNITS)), 0, []
    for t in range(T):
        h = cut(h) if cut and t == 3 else h
        with mg.scope("rnn", t=t + start):
            h = mg.tanh(X[:, t] @ w + h @ u)
            outputs.append(h.named("h") if named else h)
            loss = loss + ((h - Y[:, t]) ** 2).sum() if inside else loss
        loss = loss if inside else loss + ((h - Y[:, t]) ** 2).sum()
    return ((mg.stack(outputs, 1) - Y) ** 2).sum() if stacked else loss


def assert_matches(flow, expected):
    assert list(flow.states) == ["h"]
    found = flow.states["h"], flow.carried["h"], *flow.weights.values()
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


STYLES = [
    {},
    {"start": 1},
    {"named": False},
    {"named": False, "inside": True},
    {"transposed": True},
    {"stacked": True},
]


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_hand_written_loops_match_hand_bptt(style):
    loss = loop(**style)
    assert_matches(mg.time_gradients(loss)["rnn"], hand_bptt())
    for step in (0, 2, -1):
        assert_matches(mg.time_gradients(loss, follow=step)["rnn"], hand_bptt([step % T]))


@pytest.mark.parametrize("cut", [mg.stop_gradient, mg.Tensor.detach])
@pytest.mark.parametrize("named", [True, False])
def test_a_hand_made_cut(cut, named):
    flow = mg.time_gradients(loop(cut=cut, named=named))["rnn"]
    assert_matches(flow, hand_bptt(cut=3))
    assert flow.cuts.tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    ("options", "by_hand"),
    [({}, {}), ({"truncate": 3}, {"cut": 3}), ({"go_backwards": True}, {"order": range(T)[::-1]})],
)
def test_a_layer_matches_hand_bptt(options, by_hand):
    rnn = layers.SimpleRNN(UNITS, use_bias=False, return_sequences=True, name="rnn", **options)
    rnn(X)
    rnn.set_weights([W, U])
    targets = Y[:, ::-1] if "go_backwards" in options else Y
    flow = mg.time_gradients(((rnn(X) - targets) ** 2).sum())["rnn"]
    assert_matches(flow, hand_bptt(**by_hand))
    assert list(flow.weights) == ["kernel", "recurrent_kernel"]


def test_lstm_states_match_finite_differences():
    lstm = layers.LSTM(UNITS, return_sequences=True, name="lstm")
    flow = mg.time_gradients(((lstm(X) - Y) ** 2).sum())["lstm"]
    kernel, recurrent, bias = lstm.get_weights()

    def loss(nudges):
        h, c, total = *np.zeros((2, BATCH, UNITS)), 0
        for t in range(T):
            z = X[:, t] @ kernel + h @ recurrent + bias
            i, f, _, o = np.split(1 / (1 + np.exp(-z)), 4, 1)
            c = f * c + i * np.tanh(np.split(z, 4, 1)[2]) + nudges[1, t]
            h = o * np.tanh(c) + nudges[0, t]
            total += ((h - Y[:, t]) ** 2).sum()
        return total

    found = np.stack([flow.states["h"], flow.states["c"]])
    for place in np.ndindex(found.shape):
        nudges = np.zeros(found.shape)
        nudges[place] = 1e-6
        assert found[place] == pytest.approx((loss(nudges) - loss(-nudges)) / 2e-6, abs=1e-6)
    assert set(flow.gates) == {"input", "forget", "candidate", "output"}


class Leaky(layers.Layer):
    """A cell that names nothing, and whose output is not a state."""

    state_size = (UNITS, UNITS)

    def build(self, input_shape):
        self.mix, self.out = layers.Dense(UNITS, "tanh"), layers.Dense(UNITS)

    def call(self, x, states):
        fast = self.mix(mg.concatenate([x, *states], 1))
        slow = 0.9 * states[1] + 0.1 * fast
        return self.out(fast + slow), [fast, slow]


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.LSTM(UNITS, return_sequences=True, truncate=2),
        lambda: layers.GRU(UNITS, return_sequences=True),
        lambda: layers.GRU(UNITS, reset_after=False),
        lambda: layers.RNN(Leaky(), return_sequences=True),
        lambda: layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)]),
        lambda: layers.Bidirectional(layers.LSTM(UNITS)),
    ],
)
@pytest.mark.parametrize("steps", [1, 2, T])
def test_the_steps_parts_add_up_to_the_gradient(make, steps):
    below, layer = layers.GRU(3, return_sequences=True), make()
    loss = (layer(below(X[:, :steps])) ** 2).sum()
    flows = mg.time_gradients(loss).values()
    weights = below.weights + layer.weights
    assert all(w.grad is None for w in weights)
    loss.backward()
    parts = [part for flow in flows for part in flow.weights.values()]
    for w, part in zip(weights, parts, strict=True):
        assert len(part) == steps
        np.testing.assert_allclose(part.sum(0), w.grad, atol=1e-12)
    assert [flow.shares.fractions.sum() for flow in flows] == pytest.approx([1] * len(flows))


@pytest.mark.parametrize("kind", [layers.GRU, layers.LSTM])
@pytest.mark.parametrize("ids", [[3, 1, 0, 0], [0, 0, 3, 1], [3, 0, 1, 0], [0, 3, 0, 1]])
def test_padding_changes_nothing(kind, ids):
    embed, rnn = layers.Embedding(4, 3, mask_zero=True), kind(UNITS, name="rnn")
    padded = mg.time_gradients(rnn(embed(np.array([ids]))).sum())["rnn"]
    plain = mg.time_gradients(rnn(mg.take(embed.weights[0], [[3, 1]], 0)).sum())["rnn"]
    real = np.array(ids) > 0
    assert padded.mask[:, 0].tolist() == real.tolist()
    assert padded.read.tolist() == [False, False, False, True]
    for name, gradients in plain.states.items():
        np.testing.assert_allclose(padded.states[name][real], gradients, atol=1e-12)
    np.testing.assert_allclose(padded.weights["kernel"][real], plain.weights["kernel"], atol=1e-12)


def test_an_encoder_gets_back_what_the_decoder_sends_to_its_first_state():
    _, *states = layers.LSTM(UNITS, return_state=True, name="encoder")(X)
    loss = layers.LSTM(UNITS, name="decoder")(X[:, :3], initial_state=states).sum()
    encoder, decoder = mg.time_gradients(loss).values()
    assert (encoder.hands_to, encoder.feeds, decoder.feeds) == ({"decoder"}, set(), {None})
    loss.backward()
    np.testing.assert_allclose(encoder.handed["h"], states[0].grad)
    np.testing.assert_allclose(encoder.states["c"][-1], states[1].grad)
    np.testing.assert_allclose(encoder.handed["c"], decoder.initial["c"])


def test_a_layer_used_twice_has_two_flows():
    rnn = layers.GRU(UNITS, name="gru")
    flows = mg.time_gradients((rnn(X) * rnn(X[:, :3])).sum())
    assert {name: len(flow) for name, flow in flows.items()} == {"gru": T, "gru (2)": 3}


def test_a_layer_called_one_step_at_a_time_is_one_loop():
    rnn, h = layers.GRU(UNITS, name="gru"), None
    for t in range(T):
        h = rnn(X[:, t : t + 1], initial_state=h)
    whole = mg.time_gradients(rnn(X).sum())["gru"]
    np.testing.assert_allclose(mg.time_gradients(h.sum())["gru"].states["h"], whole.states["h"])


def test_a_leaky_sum_is_a_state_but_a_running_total_only_if_nothing_else_is():
    w, h, total = mg.Variable(1.0), 0, 0
    for t in range(3):
        with mg.scope("rnn", t=t):
            h, total = 0.5 * h + w * w, total + w * w
    states = mg.time_gradients(h + total)["rnn"].states
    assert {name: g.tolist() for name, g in states.items()} == {"h": [0.25, 0.5, 1]}
    assert mg.time_gradients(total)["rnn"].states["h"].tolist() == [1, 1, 1]


def test_errors_say_what_to_do():
    w = mg.Variable([1.0, 2.0])
    with pytest.raises(ValueError, match=r"no recurrence.*draw\(loss\).*scope"):
        mg.time_gradients((w * w).sum())
    with pytest.raises(ValueError, match=r"\.sum\(\)"):
        mg.time_gradients(w * w)
    with pytest.raises(TypeError, match="compute_loss"):
        mg.time_gradients(layers.GRU(2))
    with pytest.raises(ValueError, match="0 to 4"):
        mg.time_gradients(loop(), follow=5)
    with pytest.raises(ValueError, match="no loss of its own"):
        mg.time_gradients(layers.GRU(2)(X).sum(), follow=1)


@pytest.mark.parametrize("again", [False, True])
def test_a_layer_on_a_reversed_sequence_keeps_the_order_of_the_input(again):
    below = layers.GRU(UNITS, return_sequences=True, go_backwards=True, name="below")
    above = layers.SimpleRNN(UNITS, return_sequences=True, go_backwards=again, name="above")
    y = above(layers.Dense(UNITS)(below(X)))
    flow = mg.time_gradients(y.sum())["above"]
    assert flow.backwards != again
    by_step = y.numpy().swapaxes(0, 1)
    np.testing.assert_allclose(flow.values["h"], by_step if again else by_step[::-1])
    assert (
        f"from step {1 if again else 3}"
        in mg.draw_step(y.sum(), 1, "above", fold="op").graph.source
    )


def test_a_layer_on_a_bidirectional_one_is_not_turned_round():
    both = layers.Bidirectional(layers.GRU(2, return_sequences=True))
    assert not mg.time_gradients(layers.GRU(2, name="top")(both(X)).sum())["top"].backwards


def test_a_plain_number_as_the_first_state_is_not_an_input():
    w, h = mg.Variable(0.5), 1.0
    for t in range(3):
        with mg.scope("rnn", t=t):
            h = (w * h).named("h")
    assert not mg.time_gradients(h)["rnn"].fed.any()


@pytest.mark.parametrize("cut", [mg.stop_gradient, mg.Tensor.detach, mg.Tensor.numpy])
def test_a_state_that_is_cut_at_every_step_is_still_found(cut):
    w, u = mg.Variable(W), mg.Variable(U)
    h, loss, errors = mg.zeros((BATCH, UNITS)), 0, []
    for t in range(T):
        with mg.scope("rnn", t=t):
            h = mg.tanh(X[:, t] @ w + cut(h) @ u)
        loss = loss + ((h - Y[:, t]) ** 2).sum()
        errors.append(h.numpy() - Y[:, t])
    flow = mg.time_gradients(loss)["rnn"]
    np.testing.assert_allclose(flow.states["h"], 2 * np.array(errors))
    assert flow.cuts[:-1].all()


def test_the_last_state_is_found_though_the_first_step_has_fewer_ops():
    w, h = mg.Variable(3.0), 2.0
    for t in range(2):
        with mg.scope("rnn", t=t):
            h = w * (0.5 * h)
    flow = mg.time_gradients(h)["rnn"]
    assert (flow.values["h"].tolist(), flow.states["h"].tolist()) == ([3, 4.5], [1.5, 1])


def test_a_hand_written_loop_gives_the_gradient_of_its_inputs():
    xs = [mg.Tensor(X[:, t], requires_grad=True) for t in range(T)]
    w, u, h = mg.Variable(W), mg.Variable(U), np.zeros((BATCH, UNITS))
    for t, x in enumerate(xs):
        with mg.scope("rnn", t=t):
            h = mg.tanh(x @ w + h @ u)
    flow = mg.time_gradients(loss := h.sum())["rnn"]
    loss.backward()
    np.testing.assert_allclose(flow.inputs, [x.grad for x in xs])


def test_an_input_without_a_gradient_is_not_given_a_zero():
    w, u, h, y = mg.Variable(U), mg.Variable(U), np.zeros(UNITS), np.ones(UNITS)
    for t in range(3):
        with mg.scope("rnn", t=t):
            h = mg.tanh(y @ w + h @ u)
        y = mg.softmax(h)
    assert mg.time_gradients(y[0])["rnn"].inputs is None


@pytest.mark.parametrize("name", [None, "h", "x"])
def test_an_output_that_is_fed_back_is_not_the_main_state(name):
    w, u, v = (mg.Variable(U) for _ in range(3))
    h, y, states = np.zeros(UNITS), np.ones(UNITS), []
    for t in range(3):
        with mg.scope("rnn", t=t):
            states.append(h := mg.tanh(y @ w + h @ u).named(name))
            y = mg.softmax(h @ v)
    flow = mg.time_gradients(y[0])["rnn"]
    y[0].backward()
    assert list(flow.states) == [name or "h", "s1"]
    np.testing.assert_allclose(flow.norms(), [np.linalg.norm(h.grad) for h in states])
