"""A compiled loop stays a loop, and gives what the Python loop gives."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.engine import tree
from minigrad.engine.derivatives import gradients

RNG = np.random.default_rng(0)
XS, W = RNG.normal(size=(7, 4, 3)), RNG.normal(size=(3, 3))


def loops_in(function, *arrays):
    return mg.jit(function).source(*arrays).count("for t in")


def recur(w, xs, **options):
    def turn(h, x):
        h = mg.tanh(h @ w + x)
        return h, h * x

    last, every = mg.scan(turn, xs[0], xs, **options)
    return (last * last).sum() + mg.sin(every).sum()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_derivatives_of_any_order_are_loops(order, reverse, backend, agree):
    def size_of_gradient(f):
        return lambda w, xs: sum(mg.tanh(g).sum() for g in mg.grad(f, (0, 1))(w, xs))

    def function(w, xs):
        return recur(w, xs, reverse=reverse)

    for _ in range(order - 1):
        function = size_of_gradient(function)
    agree(mg.grad(function, (0, 1)), W, XS, tolerance=1e-9)
    assert loops_in(mg.grad(function), W, XS) == 2**order


def test_forward_mode(backend, agree):
    agree(lambda w, xs: mg.jvp(recur, (w, xs), (w * w, mg.cos(xs))), W, XS)


def test_the_program_does_not_grow_with_the_length():
    texts = [mg.jit(mg.grad(recur)).source(W, np.ones((n, 4, 3))) for n in (10, 10_000)]
    assert texts[0].count(" = ") == texts[1].count(" = ")
    assert loops_in(lambda w, xs: recur(w, xs, unroll=True), W, XS) == 0


ROLLED = {
    "a carry that changes type": lambda xs: mg.scan(lambda c, x: (c + x.sum(), c), 0, xs),
    "carries that swap": lambda xs: mg.scan(lambda c, x: (c[::-1], c[0] * x), (xs[0], xs[1]), xs),
    "outputs from outside": lambda xs: mg.scan(lambda c, x: (xs[2], (c, xs[1], x)), xs[0], xs),
    "a sum over the batch": lambda xs: mg.scan(lambda c, x: (c.mean(0) * x, c), xs[0], xs),
    "an op in NumPy": lambda xs: mg.scan(lambda c, x: (mg.cumsum(x, 1) * c, c), xs[0], xs),
    "a loop inside": lambda xs: mg.scan(
        lambda c, x: mg.scan(lambda d, y: (d * y + 1, d), c, x), xs[0, 0], xs
    ),
    "a gradient inside": lambda xs: mg.scan(
        lambda c, x: (c - 0.1 * mg.grad(lambda c: mg.sin(c * x).sum())(c), c), xs[0], xs
    ),
    "a table": lambda xs: mg.scan(
        lambda c, i: (mg.tanh(c + xs[i]), c), xs[:2], np.array([[0, 3], [3, 3], [6, 1]])
    ),
    "an index in the carry": lambda xs: mg.scan(lambda i, _: (i + 2, xs[i]), 0, length=3),
}


@pytest.mark.parametrize("name", ROLLED)
def test_values_and_gradients(name, backend, agree):
    def loss(xs):
        return sum(mg.sin(1.0 * y).sum() for y in tree.leaves(ROLLED[name](xs)))

    def both(xs):
        return ROLLED[name](xs), mg.grad(loss)(xs)

    mg.config.set_threads(2)
    agree(both, XS)
    assert loops_in(both, XS) == 3 or name == "an index in the carry"


def counting(xs):
    t = 0

    def turn(c, x):
        nonlocal t
        t += 1
        return (c * x if t == 5 else c + x), c

    return mg.scan(turn, xs[0], xs)


def collecting(xs):
    seen = []
    mg.scan(lambda c, x: (seen.append(c) or c + x, None), xs[0], xs)
    return seen


def branching(xs):
    return mg.scan(lambda c, x: (c + x if x.sum() > 0 else c * x, c), xs[0], xs)


def iterating(xs):
    factors = iter(range(len(xs)))
    return mg.scan(lambda c, x: (c * next(factors) + x, c), xs[0], xs)


def with_unselected_nans(xs):
    def loss(xs):
        return mg.scan(lambda c, x: (c + mg.where(x > 0, mg.sqrt(x), 0), None), xs[0], xs)[0].sum()

    return mg.grad(loss)(xs)


@pytest.mark.parametrize("function", [counting, collecting, branching, with_unselected_nans])
def test_turns_that_differ_are_written_out(function, backend, agree):
    agree(function, XS)
    assert loops_in(function, XS) == 0


def test_an_iterator_is_not_frozen():
    model = mg.Sequential([layers.Lambda(lambda xs: iterating(xs)[1])])
    rows = np.tile(XS, (60, 1, 1)).astype("float32")
    found = model.predict(rows, batch_size=7, verbose=0)
    np.testing.assert_allclose(found[-7:], iterating(mg.Tensor(XS))[1].numpy(), 1e-4, 1e-4)


def test_a_check_inside_holds_for_every_turn(backend):
    look_up = mg.jit(
        lambda places: mg.scan(lambda c, i: (c + W[0] * mg.Tensor(W)[i], c), W[0], places)
    )
    look_up(np.array([0, 1, 2, 1]))
    with pytest.raises(IndexError):
        look_up(np.array([0, 1, 3, 1]))


def test_printing_shows_real_values(capsys):
    mg.jit(lambda xs: print(mg.scan(lambda c, x: (c + x, c), 0.0, xs)[0]))(np.ones(5))
    assert set(capsys.readouterr().out.split()) == {"Tensor(5.)"}


class OwnCell(layers.Layer):
    """With a layer that draws, a layer that has its own weights, and an output that is no state."""

    state_size = 5

    def __init__(self, penalty=0.0):
        super().__init__()
        self.mix, self.norm, self.drop = (
            layers.Dense(5),
            layers.LayerNormalization(),
            layers.Dropout(0.3),
        )
        self.penalty = penalty

    def build(self, shape):
        self.mix.build((None, shape[-1] + 5))
        self.norm.build((None, 5))

    def call(self, x, states, training=False):
        z = self.mix(mg.concatenate([self.drop(x, training=training), states[0]], 1))
        if self.penalty:
            self.add_loss(self.penalty * self.mix.kernel.sum())
        return mg.softmax(z), [mg.tanh(self.norm(z))]


LAYERS = {
    "lstm": lambda: layers.LSTM(5, dropout=0.2, recurrent_dropout=0.2),
    "gru": lambda: layers.GRU(5, return_sequences=True, reset_after=False, go_backwards=True),
    "truncated": lambda: layers.LSTM(5, return_sequences=True, truncate=3, go_backwards=True),
    "both ways": lambda: layers.Bidirectional(layers.GRU(5, return_sequences=True)),
    "stateful": lambda: layers.SimpleRNN(5, stateful=True),
    "stacked": lambda: layers.RNN([layers.LSTMCell(4), layers.SimplifiedGRUCell(5)]),
    "own cell": lambda: layers.RNN(OwnCell(), return_sequences=True),
    "own cell with a loss": lambda: layers.RNN(OwnCell(0.01)),
}


def trained(name, masked, compiled, lengths=(8, 11, 8)):
    mg.utils.set_random_seed(1)
    rng = np.random.default_rng(1)
    first = layers.Embedding(9, 4, mask_zero=masked)
    model = mg.Sequential([mg.Input((None,), batch_size=6, dtype="int32"), first, LAYERS[name]()])
    model.compile(
        mg.optimizers.SGD(0.5),
        "sparse_categorical_crossentropy" if "own" in name else "mse",
        jit_compile=compiled,
    )
    losses = []
    for length in lengths:
        x = rng.integers(0, 9, (6, length)) * (rng.random((6, length)) < 0.7)
        shape = (6, length, model.output_shape[-1])[:: 1 if len(model.output_shape) == 3 else 2]
        losses.append(
            model.train_on_batch(x, rng.integers(0, 5, shape[:-1] if "own" in name else shape))
        )
    return model, [losses, *model.get_weights()]


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_recurrent_layers_train_as_they_do_eagerly(name, masked, backend):
    model, found = trained(name, masked, compiled=True)
    for got, wanted in zip(found, trained(name, masked, compiled=False)[1], strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4)
    (step,) = model._runner.compiled.values()
    assert [x.needs_values for x in step.signatures.values()] == ["a loss" in name] * 2


def test_other_lengths_share_the_code_and_the_weights():
    pytest.importorskip("llvmlite")
    model, _ = trained("both ways", False, compiled=True, lengths=(48, 96))
    (step,) = model._runner.compiled.values()
    first, second = (variant.runner for _, variant, _ in step.compiled)
    assert first.arena.kept is second.arena.kept
    assert len(second.code.keys() - first.code.keys()) < len(second.code) / 4


@pytest.mark.parametrize(("threads", "rows", "steps"), [(2, 7, 90), (3, 8, 64), (4, 12, 12)])
def test_threads_that_keep_their_rows_give_the_eager_gradients(threads, rows, steps, agree):
    pytest.importorskip("llvmlite")
    mg.config.set_threads(threads)
    layers = [mg.layers.GRU(48, return_sequences=True), mg.layers.Dense(40), mg.layers.LSTM(32)]
    model = mg.Sequential([mg.Input((steps, 24)), *layers])
    x = np.random.default_rng(0).normal(size=(rows, steps, 24)).astype("float32")
    agree(lambda x: gradients(mg.square(model(x)).sum(), model.weights), x)
