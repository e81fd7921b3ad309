"""Files that minigrad 0.1.0 wrote give the outputs, and the next step, that they gave there."""

import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

from minigrad import Input, Model, layers, models

HERE = Path(__file__).parent
OLD = runpy.run_path(str(HERE / "format_1_models.py"))
CUSTOM = {name: OLD[name] for name in ("Own", "Counting")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with zipfile.ZipFile(HERE / "format-1.zip") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("format-1"))
    return folder


def assert_goes_on(model, path, any_order=False):
    with np.load(path) as file:
        then = dict(file)
    x, y = ([then.pop(key) for key in list(then) if key[0] == side] for side in "xy")
    now = OLD["record"](model, x, y)
    assert sorted(now) == sorted(then)
    if any_order:
        for found in (then, now):
            weights = [found.pop(key).ravel() for key in list(found) if key.startswith("weight")]
            found["weights"] = np.sort(np.concatenate(weights))
    for key in then:
        np.testing.assert_allclose(now[key], then[key], rtol=2e-5, atol=2e-5, err_msg=key)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", [build.__name__ for build in OLD["BUILDERS"]])
def test_a_model_opens_and_trains_on(folder, tmp_path, name, saved_again):
    model = models.load_model(folder / f"{name}.keras", CUSTOM)
    if saved_again:  # now in the current format, which must not be migrated a second time
        model.save(tmp_path / "again.keras")
        model = models.load_model(tmp_path / "again.keras", CUSTOM)
    assert_goes_on(model, folder / f"{name}.npz")


@pytest.mark.filterwarnings("ignore:.*has set the learning rate")
@pytest.mark.parametrize("suffix", ["weights.h5", "keras"])
@pytest.mark.parametrize("name", ["operators", "subclassed", "nested"])
def test_the_same_program_takes_its_old_weights(folder, name, suffix):
    model, x, _ = OLD[name]()
    model(x if len(x) > 1 else x[0])
    model.load_weights(folder / f"{name}.{suffix}")
    assert_goes_on(model, folder / f"{name}.npz", any_order=True)


def test_old_weights_are_refused_if_their_order_cannot_be_known(folder):
    x = Input((2,))
    without_ops = Model(x, layers.Concatenate()([layers.Dense(2)(x) for _ in range(8)]))
    with pytest.raises(ValueError, match="each other's weights"):
        without_ops.load_weights(folder / "operators.weights.h5")
