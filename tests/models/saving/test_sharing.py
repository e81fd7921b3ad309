"""Layers that share a weight or a layer come back sharing it, or are refused when saved."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models

X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")


class Mirror(layers.Layer):
    def __init__(self, source, **kwargs):
        super().__init__(**kwargs)
        self.source = source

    def call(self, x):
        return x @ getattr(self.source, "kernel", self.source).T


class Eager(Mirror):
    def __init__(self, source, **kwargs):
        super().__init__(source.kernel, **kwargs)


class Gain(layers.Layer):
    def __init__(self, gain, **kwargs):
        super().__init__(**kwargs)
        self.gain = mg.Variable(gain)

    def call(self, x):
        return layers.Dropout(0.0)(x) * self.gain


CUSTOM = {cls.__name__: cls for cls in (Mirror, Eager, Gain)}


def tied(decoder, functional):
    x, encoder = mg.Input((3,)), layers.Dense(2)
    code = encoder(x)
    if functional:
        return mg.Model(x, decoder(encoder)(code))
    return mg.Sequential([x, encoder, decoder(encoder)])


@pytest.mark.parametrize("functional", [False, True])
def test_a_handed_layer_stays_shared_in_training(tmp_path, functional):
    model = tied(Mirror, functional)
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    model.save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras", CUSTOM)
    assert loaded.layers[-1].source is loaded.layers[-2] and loaded.count_params() == 8
    for each in (model, loaded):
        each.train_on_batch(X, X)
    np.testing.assert_array_equal(loaded(X), model(X))


def assigned_later(encoder):
    (twin := Gain(np.ones(2, "float32"))).gain = encoder.bias
    return twin


@pytest.mark.parametrize("functional", [False, True])
@pytest.mark.parametrize("decoder", [lambda e: Mirror(e.kernel), Eager, assigned_later])
def test_a_handed_weight_is_refused_but_its_numbers_can_be_saved(tmp_path, decoder, functional):
    model, twin = tied(decoder, functional), tied(decoder, functional)
    with pytest.raises(ValueError, match=r"Cannot save.*share a weight.*save_weights"):
        model.save(tmp_path / "m.keras")
    assert not list(tmp_path.iterdir())
    model.save_weights(tmp_path / "m.weights.h5")
    twin.load_weights(tmp_path / "m.weights.h5")
    np.testing.assert_array_equal(twin(X), model(X))


@pytest.mark.parametrize("use", [lambda h, e: h + e.bias, lambda h, e: h @ e.kernel.T])
def test_a_weight_between_layers_is_refused(tmp_path, use):
    model = tied(lambda encoder: lambda code: use(code, encoder), functional=True)
    with pytest.raises(ValueError, match=r"Cannot save.*between its layers"):
        model.save(tmp_path / "m.keras")


def test_an_argument_that_became_a_weight_is_no_sharing_and_draws_no_numbers(tmp_path):
    model = mg.Sequential([mg.Input((3,)), Gain(2.0), layers.Dropout(0.5)])
    before = mg.random.stream().state.tolist()
    model.save(tmp_path / "m.keras")
    assert mg.random.stream().state.tolist() == before
    np.testing.assert_array_equal(models.load_model(tmp_path / "m.keras", CUSTOM)(X), 2 * X)


def test_two_functions_with_one_name_stay_two(tmp_path):
    def times(factor):
        def scale(x):
            return factor * x

        return scale

    stack = [layers.Lambda(times(2)), layers.Lambda(times(3), name="second")]
    with pytest.warns(UserWarning, match="'second.function'"):
        mg.Sequential([mg.Input((3,)), *stack]).save(tmp_path / "m.keras")
    custom = {"scale": times(2), "second.function": times(3)}
    np.testing.assert_allclose(models.load_model(tmp_path / "m.keras", custom)(X), 6 * X)


class Wired(mg.Model):
    def __init__(self, units, **kwargs):
        x, first = mg.Input((3,)), layers.Dense(units)
        super().__init__(x, layers.Dense(units)(first(x)), **kwargs)
        self.first = first


def test_a_wired_subclass_that_also_names_a_layer(tmp_path):
    (model := Wired(3)).save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras", {"Wired": Wired})
    assert loaded.first is loaded.layers[1]
    np.testing.assert_array_equal(loaded(X), model(X))
