"""Weights reach their own layers, even where the order of a model's layers is not the file's."""

from types import SimpleNamespace

import h5py
import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models, ops

X = np.random.default_rng(0).normal(size=(4, 2)).astype("float32")


def branches(longer, names=(None, None)):
    """Two Dense layers side by side. The branch that has more ops comes first in `layers`."""
    x = mg.Input((2,))
    left, right = [layers.Dense(2, name=name)(x) for name in names]
    if longer == "left":
        return mg.Model(x, layers.Subtract()([left * 1, right]))
    return mg.Model(x, layers.Subtract()([left, ops.negative(-right)]))


def as_keras_would(model, path):
    """Keras notes a layer's name beside its weights, and nothing of the ops."""
    with h5py.File(path, "w") as file:
        dense = [layer for layer in model.layers if layer.weights]
        for key, layer in zip(("dense", "dense_1"), dense, strict=True):
            group = file.create_group(f"layers/{key}/vars")
            group.attrs["name"] = layer.name
            group["0"], group["1"] = layer.get_weights()


savers = pytest.mark.parametrize("save", [mg.saving.save_weights, as_keras_would])


@savers
@pytest.mark.parametrize("names", [("a", "b"), ("a", None)])
def test_chosen_names_come_before_order(tmp_path, save, names):
    model, other = branches("left", names), branches("right", names)
    save(model, path := tmp_path / "m.weights.h5")
    before = other.layers
    other.load_weights(path)
    np.testing.assert_array_equal(other(X), model(X))
    assert other.layers == before


@savers
def test_automatic_names_in_another_order_are_refused(tmp_path, save):
    save(model := branches("left"), path := tmp_path / "m.weights.h5")
    with pytest.raises(ValueError, match="each other's weights"):
        branches("right").load_weights(path)
    (same := branches("left")).load_weights(path)
    np.testing.assert_array_equal(same(X), model(X))


def test_masks_count_as_ops_in_keras_files(tmp_path):
    x = mg.Input((3, 2))
    left, right = layers.Dense(2)(x), layers.Dense(2)(x)
    model = mg.Model(x, [layers.Identity()(left), layers.Masking()(right)])
    as_keras_would(SimpleNamespace(layers=model.layers[::-1]), path := tmp_path / "m.weights.h5")
    with pytest.raises(ValueError, match="each other's weights"):
        model.load_weights(path)


def test_the_optimizers_slots_are_not_swapped_either(tmp_path):
    model, other = branches("left", "ab"), branches("right", "ab")
    model.compile("adam", "mse")
    other.compile("adam", "mse")
    model.train_on_batch(X, X)
    model.save_weights(path := tmp_path / "m.weights.h5")
    with pytest.warns(UserWarning, match="left out"):
        other.load_weights(path)
    assert int(other.optimizer.iterations) == 0


def test_a_whole_model_follows_the_order_in_its_file(tmp_path):
    model = branches("left")
    model._layers = model._layers[::-1]  # as a writer with another rule for the order would have
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    model.save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras")
    for each in (model, loaded):
        each.train_on_batch(X, X)
    np.testing.assert_allclose(loaded(X), model(X), atol=1e-6)


@pytest.mark.parametrize("place", ["layers/dense", "first"])
def test_a_layer_with_two_paths_is_found_at_either(tmp_path, place):
    def make():
        model = models.MLP([2, 2, 2])
        model.first = model.layers[0]
        return model

    as_keras_would(model := make(), path := tmp_path / "m.weights.h5")
    with h5py.File(path, "r+") as file:
        file.move("layers/dense", place)
    (other := make()).load_weights(path)
    np.testing.assert_array_equal(other(X), model(X))
