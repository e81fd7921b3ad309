"""Large convolutions: the error of Winograd's method, and the memory of a whole training step."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.compiler import pipeline
from minigrad.compiler.passes import winograd
from minigrad.compiler.target import Target


def all_three(x, w, g):
    """A convolution's result, and the gradients for its image and its kernel."""

    def convolve(x, w):
        return mg.tensordot(mg.windows(x, (3, 3)), w, 3)

    return convolve(x, w), *mg.grad(lambda x, w: (convolve(x, w) * g).sum(), (0, 1))(x, w)


@pytest.mark.parametrize("side", [2, 4])
@pytest.mark.parametrize(("height", "width", "mean"), [(10, 10, 0), (9, 16, 0), (13, 7, 1)])
def test_the_error_is_within_twenty_millionths_of_a_typical_result(
    side, height, width, mean, backend, monkeypatch
):
    monkeypatch.setattr(winograd.Sizes, "cost", property(lambda sizes: sizes.side != side))
    rng = np.random.default_rng(height)
    shapes = (3, height, width, 64), (3, 3, 64, 48), (3, height - 2, width - 2, 48)
    arrays = [rng.normal(mean * (i == 0), 1, s).astype("float32") for i, s in enumerate(shapes)]
    compiled = mg.jit(all_three)
    assert f"(3, {side + 2}, {side + 2}," in compiled.source(*arrays, stage="winograd")
    exact = all_three(*[mg.Tensor(x, dtype="float64") for x in arrays])
    for got, want in zip(compiled(*arrays), exact, strict=True):
        assert np.abs(got.numpy() - want.numpy()).max() < 2e-5 * want.numpy().std()


def network(side, filters):
    mg.utils.set_random_seed(0)
    body = [mg.Input((side, side, 3))]
    for n in filters:
        for _ in range(2):
            body += [
                layers.Conv2D(n, 3, padding="same"),
                layers.BatchNormalization(),
                layers.ReLU(),
            ]
        body.append(layers.MaxPooling2D())
    return mg.Sequential([*body, layers.GlobalAveragePooling2D(), layers.Dense(1)])


def test_a_step_keeps_about_two_arrays_for_each_normalised_convolution(monkeypatch):
    class Planned(BaseException):
        pass

    def only_plan(program, *_):
        raise Planned(pipeline.run(program, Target(2), "allocate"))

    monkeypatch.setattr(pipeline, "compile", only_plan)
    model = network(96, (32, 64))
    model.compile("sgd", "mse", jit_compile=True)
    with pytest.raises(Planned) as planned:
        model.train_on_batch(np.zeros((32, 96, 96, 3), "float32"), np.zeros(32))
    outputs = 2 * 4 * 32 * (96 * 96 * 32 + 48 * 48 * 64)  # the bytes of all four convolutions
    assert outputs < planned.value.args[0].arena_bytes < 2.6 * outputs


def test_normalised_convolutions_train_as_they_do_eagerly():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 32, 32, 3)), rng.normal(size=8)
    mg.config.set_floatx("float64")
    weights = []
    for compiled in (False, True):
        model = network(32, [32])
        model.compile("sgd", "mse", jit_compile=compiled)
        model.train_on_batch(x, y)
        weights.append(model.get_weights())
    for want, got in zip(*weights, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-10)
