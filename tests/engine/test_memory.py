"""Dropping values, freeing gradients and taking windows in slices save memory, and nothing else."""

import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops
from minigrad.engine import Op, dropping
from minigrad.engine.backward import topological
from minigrad.engine.derivatives import gradients
from minigrad.ops.sliding import overlap_add

rng = np.random.default_rng(0)


@pytest.fixture
def both_ways(monkeypatch):
    """Check that a function gives the same when every value counts as large."""

    def check(function):
        plain = function()
        with monkeypatch.context() as patch:
            patch.setattr(dropping, "LARGE", 16)
            lean = function()
        for got, expected in zip(lean, plain, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-12, equal_nan=False)

    return check


def dropped(root):
    return [x for x in topological(root) if type(x) is dropping._Dropped]


def cnn(convolutions, normalised):
    model = mg.Sequential([mg.Input((48, 48, 3))])
    for filters in (16, 32, 64):
        for _ in range(convolutions):
            model.add(layers.Conv2D(filters, 3, padding="same"))
            model.add(layers.BatchNormalization() if normalised else layers.Identity())
            model.add(layers.ReLU())
        model.add(layers.MaxPooling2D())
    model.add(layers.GlobalAveragePooling2D())
    model.compile("sgd", "mse", jit_compile=False)
    return model


# In units of the first layer's output. With nothing dropped or sliced, they are 12 and 51.
@pytest.mark.parametrize("convolutions, normalised, most", [(1, False, 7), (2, True, 21)])
def test_an_eager_step_holds_few_copies_of_an_image(monkeypatch, convolutions, normalised, most):
    monkeypatch.setattr(dropping, "LARGE", 2**17)
    model, x = cnn(convolutions, normalised), rng.random((16, 48, 48, 3), dtype=np.float32)
    model.train_on_batch(x[:1], np.zeros((1, 64)))
    tracemalloc.start()
    try:
        model.train_on_batch(x, np.zeros((16, 64)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / (16 * 48 * 48 * 16 * 4) < most


HOW = {"size": (2,), "strides": (1,), "dilation": (1,)}
CALLS = {
    "astype": lambda x: x.astype("float32"),
    "reshape": lambda x: x.reshape(-1),
    "broadcast_to": lambda x: ops.broadcast_to(x, (2, *x.shape)),
    "sum": lambda x: x.sum(1),
    "mean": lambda x: x.mean(1),
    "stack": lambda x: ops.stack([x, x + 1]),
    "concatenate": lambda x: ops.concatenate([x, x + 1]),
    "slice": lambda x: x[1:],
    "scatter": lambda x: ops.pad(x, 1),
    "windows": lambda x: ops.windows(x, (2,)),
    "overlap_add": lambda x: overlap_add(ops.windows(x, (2,)), shape=x.shape, **HOW),
    "where": lambda x: ops.where(x > 1, x, x + 2),
    "contract": lambda x: ops.tensordot(x, x + 1),
}


@pytest.mark.parametrize("name", dropping.READS)
def test_rules_read_no_more_than_is_listed(name, both_ways):
    op, w = Op.builtin[name], mg.Variable(rng.uniform(0.5, 1.5, (3, 3, 3)))
    two = len(op.rules) == 2
    call = CALLS.get(name, lambda x: op(x, x.T - 0.1) if two else getattr(ops, name)(x))

    def gradient():
        loss = ops.sin(-(call(w + 0) + 0)).sum()
        (node,) = [x for x in topological(loss) if x.op is op][:1]
        if dropping.LARGE == 16 and dropping.RESULT not in dropping.READS[name]:
            assert type(node) is dropping._Dropped
        return gradients(loss, [w])

    both_ways(gradient)


def pooled_twice(x):
    windows = ops.windows(x, (2, 2))
    return windows.max((3, 4)) + windows[:, :, :, 0, 1] + windows.mean(0).sum((2, 3))


STACKS = {
    "strided": lambda: [layers.Conv2D(3, 3, 2, "same", activation="relu"), layers.MaxPooling2D()],
    "dilated": lambda: [layers.Conv2D(3, 2, dilation_rate=2), layers.BatchNormalization()],
    "grouped": lambda: [layers.Conv2D(4, 3, groups=2), layers.AveragePooling2D(3, 1, "same")],
    "separable": lambda: [layers.SeparableConv2D(3, 3), layers.Conv2DTranspose(2, 3, 2)],
    "shared windows": lambda: [layers.Lambda(pooled_twice)],
    "windows of windows": lambda: [
        layers.Lambda(lambda x: ops.windows(ops.windows(x, (2, 2)), (2, 2, 2, 2)).max(-1))
    ],
}


@pytest.mark.parametrize("name", STACKS)
def test_every_kind_of_derivative_is_unchanged(name, both_ways):
    first = layers.Conv2D(2, 1, dtype="float64")
    stack = [first, *STACKS[name]()]
    for layer in stack:
        layer.dtype = "float64"
    x = mg.Variable(rng.normal(size=(3, 5, 6, 2)))

    def loss(x):
        for layer in stack:
            x = layer(x, training=True)
        return ops.sin(x).sum()

    def derivatives():
        with mg.GradientTape() as tape:
            total = loss(x)
        weights = [w for layer in stack for w in layer.trainable_weights]
        found = [total, *tape.gradient(total, weights), *gradients(total, [x, *weights])]
        total.backward()
        found += [node.grad for node in topological(total) if node.op]
        found += [node.numpy() for node in topological(total) if node.op]
        return [*found, mg.grad(lambda x: (mg.grad(loss)(x) ** 2).sum())(x.numpy())]

    both_ways(derivatives)


def test_windows_that_are_asked_for_get_their_own_gradient(both_ways):
    x = mg.Variable(rng.normal(size=(2, 5, 2)))

    def gradient():
        windows = ops.windows(x, (3,))
        return gradients(windows.max(2).sum(), [windows, x]) + gradients(windows, [x], windows)

    both_ways(gradient)


def test_an_unselected_nan_still_adds_nothing(both_ways):
    x = mg.Variable([[[-1.0], [0.0], [2.0], [3.0]]])

    def gradient():
        logs = ops.where(x > 0, ops.log(x + 0) + 1, 0)
        return gradients(ops.windows(logs + 1, (2,)).sum(2).sum(), [x])

    with np.errstate(all="ignore"):
        both_ways(gradient)


def test_a_dropped_value_comes_back_as_it_was_and_can_be_drawn(monkeypatch):
    def graph():
        w = mg.Variable([1.0, 2.0, 3.0], name="w")
        loss = ops.tanh((w * w).named("square") + 1 - 2).sum()
        loss.backward()
        w.assign([0, 0, 0])
        return loss

    explained, drawn = str(mg.explain(graph())), mg.draw(graph()).graph.source
    monkeypatch.setattr(dropping, "LARGE", 16)
    loss = graph()
    assert len(dropped(loss)) == 2
    assert dropped(loss)[1].tolist() == [2, 5, 10]
    assert not dropped(loss)
    assert str(mg.explain(graph())) == explained
    assert mg.draw(graph()).graph.source == drawn


def test_a_value_that_is_held_is_kept_and_a_long_chain_comes_back(monkeypatch):
    monkeypatch.setattr(dropping, "LARGE", 16)
    total = held = mg.Variable([0.0, 1.0]) + 0
    for _ in range(1200):
        total = total + 1
    assert type(held) is mg.Tensor
    assert len(dropped(total)) == 1198
    assert dropped(total)[-1].tolist() == [1198, 1199]


def test_a_past_step_is_released_without_computing_it_again(monkeypatch):
    monkeypatch.setattr(dropping, "LARGE", 16)
    monkeypatch.setattr(dropping, "_compute_again", None)
    w, optimizer, losses = mg.Variable([1.0, 2.0]), mg.optimizers.SGD(0.25), []
    for _ in range(3):
        losses.append(((w + 1) + 1 + 1).sum())
        optimizer.minimize(losses[-1], [w])
    assert w.tolist() == [0.25, 1.25]
    assert not losses[0].inputs
