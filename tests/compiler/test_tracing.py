"""What a compiled function follows, what it refuses, and when it compiles."""

import copy
import dataclasses
import random
import sys
import types

import numpy as np
import pytest

import minigrad as mg
from minigrad.common.watched import Watched
from minigrad.compiler.jit import Compiled, function, variant

pytestmark = pytest.mark.usefixtures("backend")
X = np.array([1.0, 2.0])
GAIN = 2.0


def test_the_python_runs_only_to_be_traced():
    calls = []
    f = mg.jit(lambda x: calls.append(1) or x * 2)
    results = [f(X * i) for i in range(4)]
    assert len(calls) == 2
    assert [y.tolist() for y in results] == [[0, 0], [2, 4], [4, 8], [6, 12]]


def test_numbers_that_change_are_followed(monkeypatch):
    class Scale(Watched):
        def __init__(self):
            self.factor = 1.0

    scale, closed, options, table = Scale(), 1.0, types.SimpleNamespace(k=1.0), {"k": 1.0}
    f = mg.jit(lambda x, k: x * k * scale.factor * closed * GAIN * options.k * table["k"])
    assert f(X, 1.0)[0].item() == 2
    assert f(X, 3.0)[0].item() == 6
    scale.factor = 5.0
    assert f(X, 3.0)[0].item() == 30
    closed = 7.0
    assert f(X, 3.0)[0].item() == 210
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    assert f(X, 3.0)[0].item() == 105
    options.k = 2.0
    assert f(X, 3.0)[0].item() == 210
    table["k"] = 0.5
    assert f(X, 3.0)[0].item() == 105


def test_noise_is_fresh_and_the_same_as_eager():
    def noisy(x):
        return mg.random.dropout(x + mg.random.normal(2, dtype=float), 0.3)

    f = mg.jit(noisy)
    mg.random.seed(0)
    compiled = [f(X).tolist() for _ in range(4)]
    mg.random.seed(0)
    np.testing.assert_allclose(compiled, [noisy(X).tolist() for _ in range(4)])
    assert len(set(map(tuple, compiled))) > 2


def test_numpy_s_noise_is_refused():
    rng = np.random.default_rng(0)
    for f in (lambda x: x + rng.normal(size=2), lambda x: x * rng.random()):
        with pytest.raises(TypeError, match=r"np\.random"):
            mg.jit(f)(X)


@pytest.mark.parametrize("read", [float, np.asarray, mg.Tensor.numpy, mg.Tensor.item])
def test_reading_a_value_is_an_error_and_changes_nothing(read):
    w = mg.Variable(1.0)
    with pytest.raises(TypeError, match="cannot turn a Tensor"):
        mg.jit(lambda x: w.assign_add(1) * read(x.sum()))(X)
    assert w.item() == 1


def test_branches_lengths_and_masks():
    f = mg.jit(lambda x: x * 2 if x.sum() > 0 else -x)
    assert [f(x).tolist() for x in (X, -X, X, -X)] == [[2, 4], [1, 2]] * 2
    mean = mg.jit(lambda x: x.sum() / len(x))
    assert (mean(X).item(), mean(np.ones(5)).item()) == (1.5, 1)
    positive = mg.jit(lambda x: x[x > 0].mean())
    for n in range(1, 9):
        assert positive(np.arange(9.0) - 8 + n).item() == (n + 1) / 2


def test_a_failed_check_commits_nothing():
    total = mg.Variable(0.0, trainable=False)

    @mg.jit
    def add(x):
        total.assign_add(x.sum())
        if (x < 0).any():
            raise ValueError("negative")

    add(X)
    with pytest.raises(ValueError, match="negative"):
        add(-X)
    add(X)
    assert total.item() == 6


@pytest.mark.parametrize("clear", ["before", "after", "never"])
def test_backward_and_hand_written_updates(clear):
    def train(wrap):
        w = mg.Tensor([0.5, -0.5], requires_grad=True)

        @wrap
        def step(x):
            if clear == "before":
                w.zero_grad()
            loss = ((w * x - 1) ** 2).sum()
            loss.backward()
            w.data -= 0.01 * w.grad
            if clear == "after":
                w.zero_grad()
            return loss

        return [step(X).item() for _ in range(5)], w.tolist(), w.grad is None or w.grad.tolist()

    for found, wanted in zip(train(mg.jit), train(lambda f: f), strict=True):
        assert found == pytest.approx(wanted)


def test_state_that_is_swapped_transposed_or_set_from_outside():
    a, b = mg.Variable([[1.0, 2], [3, 4]]), mg.Variable([[5.0, 6], [7, 8]])

    @mg.jit
    def swap():
        old = a.detach()
        a.assign(b.T + a.T)
        b.assign(old)

    swap()
    assert (a.tolist(), b.tolist()) == ([[6, 10], [8, 12]], [[1, 2], [3, 4]])
    b.assign(a)
    swap()
    assert (a.tolist(), b.tolist()) == ([[12, 16], [20, 24]], [[6, 10], [8, 12]])


def test_gradients_through_a_compiled_function_are_never_cut():
    w = mg.Variable(3.0)
    assert mg.grad(mg.jit(lambda x: x**3))(2.0).item() == 12
    assert mg.grad(lambda x: mg.jit(mg.square)(x * 2))(2.0).item() == 16
    loss = mg.jit(lambda x: (w * x).sum())(X) + w
    with pytest.raises(RuntimeError, match="keeps no graph"):
        loss.backward()


def test_an_op_with_no_native_code_still_runs(agree):
    cube = mg.primitive(lambda x: x**3, lambda g, y, x: 3 * g * x**2)
    agree(mg.value_and_grad(lambda x: mg.sort(cube(mg.tanh(x)))[0]), np.array([3.0, 0.5, 1]))


def test_source_is_a_program_that_runs():
    w = mg.Variable([[1.0], [2.0]], name="import os\n")

    def step(x):
        return mg.grad(lambda w: mg.softmax(mg.tanh(x @ w), 0)[0, 0])(w)

    x = np.array([[0.1, 0.2], [0.3, -0.4]])
    text, namespace = mg.jit(step).source(x), {}
    exec(text, namespace)
    (found,), _ = namespace["step"](x, w.numpy())
    np.testing.assert_allclose(found, step(x))
    assert "def step(x, import_os)" in text
    assert text.count("np.tanh") == 1


def test_many_steps_in_a_run_stop_at_the_bad_one():
    total = mg.Variable(0.0, trainable=False)

    def add(x, y):
        if (x < 0).any():
            raise ValueError("negative")
        return total.assign_add((x * y).sum()).detach()

    x = np.asfortranarray(np.arange(24.0).reshape(12, 2))
    x[9] = -1
    seen = []
    with pytest.raises(ValueError, match="negative"):
        for _, sums in Compiled(add).over(
            [x, np.ones((12, 1), ">u2")], np.arange(12).reshape(6, 2)
        ):
            seen += sums.tolist()
    assert seen == [6, 28, 66, 120]
    assert total.item() == 120


def test_short_jobs_stay_eager_and_caches_are_bounded(monkeypatch):
    monkeypatch.setattr(function, "MOST_SIGNATURES", 64)
    auto = Compiled(lambda x: mg.tanh(x).sum(), "auto")
    list(auto.over([np.ones(10)], np.zeros((10, 2), int)))
    assert auto.compilations == 0
    list(auto.over([np.ones(10)], np.zeros((10, 2), int), passes=10_000))
    assert auto.compilations == 1
    f = mg.jit(lambda x: x.sum())
    for n in range(1, 2 * function.MOST_SIGNATURES):
        assert f(np.ones(n)).item() == n
    assert f.compilations == function.PATIENCE
    assert len(f.signatures) <= function.MOST_SIGNATURES


def test_a_back_end_that_cannot_start_gives_one_notice(backend, monkeypatch):
    if backend == "native":
        monkeypatch.setitem(sys.modules, "minigrad.compiler.backends.llvm", None)
        variant.native_runner.cache_clear()
        try:
            with pytest.warns(RuntimeWarning, match="cannot start") as notices:
                assert [mg.jit(f)(X).item() for f in (mg.sum, mg.max)] == [3, 2]
            assert len(notices) == 1
        finally:
            variant.native_runner.cache_clear()


def test_a_mask_rides_out_of_a_compiled_function():
    embed, lstm = mg.layers.Embedding(4, 2, mask_zero=True), mg.layers.LSTM(3)
    ids = np.array([[3, 1, 0, 0]])
    np.testing.assert_allclose(lstm(mg.jit(embed)(ids)), lstm(embed(ids[:, :2])), rtol=1e-5)


def test_predict_on_one_batch_follows_every_change():
    model = mg.Sequential([mg.Input((2,)), mg.layers.Dense(1, kernel_initializer="ones")])
    model.compile(jit_compile=True)
    x, dense = np.array([[1.0, -3.0]]), model.layers[0]

    def twice():
        return [model.predict(x, verbose=0).tolist(), model.predict_on_batch(x).tolist()]

    assert twice() == [[[-2]]] * 2
    dense.bias.assign([1.0])
    assert twice() == [[[-1]]] * 2
    dense.activation = mg.activations.relu
    assert twice() == [[[0]]] * 2
    model.add(mg.layers.Rescaling(1, offset=5))
    assert twice() == [[[5]]] * 2


def test_a_mask_rides_into_a_compiled_function():
    embed, lstm = mg.layers.Embedding(4, 2, mask_zero=True), mg.layers.LSTM(3)
    compiled = mg.jit(lstm)
    with mg.no_grad():
        for padded, plain in (([3, 1, 0], [3, 1]), ([0, 2, 0], [2])):
            np.testing.assert_allclose(compiled(embed([padded])), lstm(embed([plain])), rtol=1e-5)
    assert compiled.compilations == 1


@pytest.mark.parametrize("compiled", [False, True])
def test_a_bare_softmax_keeps_its_logits_without_a_graph(compiled):
    model = mg.Sequential([mg.Input((2,)), mg.layers.Lambda(mg.softmax)])
    model.compile(loss="sparse_categorical_crossentropy", jit_compile=compiled)
    assert model.evaluate([[40.0, 0.0]], [1], verbose=0) == 40


@dataclasses.dataclass(slots=True)
class Slotted:
    gain: object = 1.0


@pytest.mark.parametrize("kind", ["class", "default", "module", "slots", "namespace"])
def test_named_attributes_are_followed_at_any_depth(kind):
    settings = type("Settings", (), {"gain": 1.0})
    inner = {
        "class": settings,
        "default": settings(),
        "module": types.ModuleType("settings"),
        "slots": Slotted(),
        "namespace": types.SimpleNamespace(),
    }[kind]
    if kind != "default":
        inner.gain = 1.0
    outer = types.SimpleNamespace(inner=inner)
    f = mg.jit(lambda x: x * outer.inner.gain)
    assert f(X).tolist() == [1, 2]
    inner.gain = 3.0
    assert f(X).tolist() == [3, 6]


def test_what_a_users_layer_names_is_followed():
    gain = 1.0

    class Scale(mg.Layer):
        def call(self, x):
            return x * gain

    layer = Scale()
    f = mg.jit(lambda x: layer(x))
    assert f(X).tolist() == [1, 2]
    gain = 3.0
    assert f(X).tolist() == [3, 6]


def test_a_setting_is_followed_beside_a_log():
    state = {"gain": 1.0, "calls": 0}

    @mg.jit
    def f(x):
        state["calls"] += 1
        return x * state["gain"]

    f(X)
    state["gain"] = 3.0
    assert f(X).tolist() == [3, 6]


class Net:
    def __init__(self):
        self.w, self.part, self.history = mg.Variable(1.0), Slotted(), []
        self.step = mg.jit(self.forward)

    def forward(self, x):
        return x * self.w * self.part.gain


def test_a_plain_object_is_followed_only_where_it_is_read():
    net = Net()
    for _ in range(3):
        net.history.append(net.step(X))
    assert net.step.compilations == 1
    net.part.gain = 3.0
    assert net.step(X).tolist() == [3, 6]


def test_a_copy_uses_its_own_weights():
    net = Net()
    net.step(X)
    twin = copy.deepcopy(net)
    twin.w.assign(3.0)
    assert (net.step(X).tolist(), twin.step(X).tolist()) == ([1, 2], [3, 6])


def test_a_coin_is_refused_even_if_it_falls_the_same_way_twice():
    rng = np.random.default_rng(0)
    for coin in (lambda: random.random(), lambda: np.random.rand(), lambda: rng.random()):
        with pytest.raises(TypeError, match="different each time"):
            mg.jit(lambda x, coin: x if coin() < 0.999 else -x)(X, coin)


def test_tensors_returned_inside_an_object_are_refused():
    for box in (Slotted, lambda y: types.SimpleNamespace(y=[y])):
        with pytest.raises(TypeError, match="cannot return Tensors inside"):
            mg.jit(lambda x, box: box(x * 2))(X, box)
