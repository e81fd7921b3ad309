"""A flipped bit is noticed or harmless, and a load that fails changes nothing."""

import io
import zipfile

import h5py
import numpy as np
import pytest
from minigrad.models.saving import hdf5

import minigrad as mg
from minigrad import layers, models

X, Y = np.random.default_rng(0).normal(size=(2, 4, 2)).astype("float32")


def network(optimizer="adam", width=2):
    model = mg.Sequential(
        [mg.Input((2,)), layers.Dense(width), layers.Dropout(0.5), layers.Dense(2)]
    )
    model.compile(optimizer, "mse")
    return model


def trained(*arguments):
    (model := network(*arguments)).train_on_batch(X, Y)
    return model


def all_state(model):
    streams = [model.seed_generator.state, model.layers[1].seed_generator.state]
    return [v.tolist() for v in (*model.weights, *model.optimizer.variables, *streams)]


@pytest.mark.parametrize("suffix", [".weights.h5", ".keras"])
def test_a_flipped_bit_anywhere(tmp_path, suffix):
    model, other, path = trained(), trained(), tmp_path / f"m{suffix}"
    (model.save if suffix == ".keras" else model.save_weights)(path)
    whole, right, generator = path.read_bytes(), all_state(model), np.random.default_rng(1)
    # Places all over the file, in a weight, and every byte of the index or checksum at its end.
    places = [
        *generator.integers(0, len(whole), 200),
        whole.index(model.get_weights()[0].tobytes()),
    ]
    refused = 0
    for place in (*places, *range(len(whole) - 270, len(whole))):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << generator.integers(8)
        path.write_bytes(damaged)
        try:
            loaded = models.load_model(path) if suffix == ".keras" else other
            loaded.load_weights(path)
        except ValueError as error:
            assert str(error).startswith("Cannot load")
            refused += 1
        else:
            assert all_state(loaded) == right
    assert refused > 200


def test_a_hidden_last_member_is_missed(tmp_path):
    trained().save(path := tmp_path / "m.keras")
    content = bytearray(path.read_bytes())
    last = content.rindex(b"PK\x01\x02")
    content[content.rindex(b"PK\x01\x02", 0, last) + 32] ^= 128  # the length of a comment
    path.write_bytes(content)
    assert len(zipfile.ZipFile(io.BytesIO(content)).namelist()) == 3
    with pytest.raises(ValueError, match="it has no"):
        models.load_model(path)


def test_weights_that_were_edited_on_purpose_still_load(tmp_path):
    (model := trained()).save_weights(path := tmp_path / "m.weights.h5")
    with h5py.File(path, "r+") as file:
        file["layers/dense/vars/1"][:] = 7
    model.load_weights(path)
    assert model.get_weights()[1].tolist() == [7, 7]


def test_a_damaged_name_does_no_harm():
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.create_group("layers/dense/vars").attrs["name"] = "left"
    content = bytearray(buffer.getvalue())
    assert hdf5.layer_names(content) == {"layers/dense/vars": "left"}
    content[content.index(b"name\0") + 43] ^= 128  # its length: HDF5 would allocate gigabytes
    content[content.index(b"GCOL") + 24] ^= 64  # its size in the heap: HDF5 would loop forever
    assert hdf5.layer_names(content).get("layers/dense/vars", "left").startswith("left")


def test_an_interrupted_load_changes_nothing(tmp_path, monkeypatch):
    trained().save_weights(path := tmp_path / "m.weights.h5")
    before, assign = all_state(model := trained()), mg.Variable.assign

    def interrupted(variable, value):
        if variable is model.layers[1].seed_generator.state:  # which comes after the weights
            raise KeyboardInterrupt
        return assign(variable, value)

    monkeypatch.setattr(mg.Variable, "assign", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.load_weights(path)
    assert all_state(model) == before


def test_a_refused_load_changes_nothing(tmp_path):
    trained("adam", 3).save_weights(path := tmp_path / "m.weights.h5")
    before = all_state(model := network())
    with pytest.raises(ValueError, match="has shapes"):
        model.load_weights(path)
    assert all_state(model) == before


def test_weights_from_before_training_restart_the_optimizer_too(tmp_path):
    (model := network()).save_weights(path := tmp_path / "m.weights.h5")
    model.train_on_batch(X, Y)
    first = all_state(model)
    model.load_weights(path)
    model.train_on_batch(X, Y)
    assert all_state(model) == first


def test_another_optimizers_slots_are_not_taken_for_ours(tmp_path):
    trained(mg.optimizers.SGD(momentum=0.9)).save_weights(path := tmp_path / "m.weights.h5")
    with pytest.warns(UserWarning, match="left out, as it is SGD's"):
        (model := network("adagrad")).load_weights(path)
    assert int(model.optimizer.iterations) == 0
