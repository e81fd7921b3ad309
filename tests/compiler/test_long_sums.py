"""Float32 sums stay accurate along any axis. Adding 0.7 one by one goes wrong soonest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture(params=[1, 3], autouse=True)
def threads(request):
    mg.config.set_threads(request.param)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((16, 301, 299, 3), (0, 1, 2)),
        ((3_000_001,), None),
        ((30_011,), None),
        ((10_007, 2), 0),
        ((5, 100_003), 1),
        ((3, 20_011, 17), 1),
        ((701, 5, 703), (0, 2)),
        ((90, 2, 91, 2, 7), (0, 2, 4)),
    ],
)
def test_sums_and_means(shape, axis):
    def function(x):
        sums = [x.sum(axis), x.mean(axis), (x * x).sum(axis), (x * mg.flip(x, 0)).sum(axis)]
        return [*sums, x.T.sum(), mg.broadcast_to(x[:1], shape).sum(axis)]

    compiled, noise = mg.jit(function), np.random.default_rng(0).random(shape, "float32")
    for x in (0.7 + 0 * noise, noise):
        exact = function(mg.Tensor(x.astype("float64")))
        for got, want in zip(compiled(x), exact, strict=True):
            assert got.dtype == np.float32
            assert_allclose(got.numpy(), want.numpy(), rtol=1e-5)


def test_a_guard_inside_a_long_sum_still_stops_the_run():
    f = mg.jit(lambda x: -x.sum(0) if (x < 0).any() else x.sum(0))
    x = np.ones((1001, 3), "float32")
    assert f(x).numpy().tolist() == [1001] * 3
    x[1000, 2] = -1
    assert f(x).numpy().tolist() == [-1001, -1001, -999]


def test_batch_normalisation_of_many_pixels():
    x = (100.7 + np.random.default_rng(0).normal(size=(8, 200, 200, 3)) / 8).astype("float32")
    layer = mg.layers.BatchNormalization(momentum=0.0)
    mg.jit(lambda x: layer(x, training=True))(x)
    assert_allclose(layer.moving_mean.numpy(), x.mean((0, 1, 2), "float64"), rtol=2e-6)
    assert_allclose(layer.moving_variance.numpy(), x.var((0, 1, 2), "float64"), rtol=1e-4)


@pytest.mark.parametrize(("steps", "rows"), [(1, 400_000), (40, 250)])
def test_the_gradient_of_a_bias(steps, rows):
    def loss(b, x):
        return sum(((x[t] + b) * x[t]).sum() for t in range(steps))

    x = np.full((steps, rows, 2), 0.7, "float32")
    gradient = mg.jit(mg.grad(loss))(np.zeros(2, "float32"), x)
    assert_allclose(gradient.numpy(), [0.7 * steps * rows] * 2, rtol=1e-5)
