"""keras-2.zip holds models that Keras 2.15.0 saved, its outputs for them, and their input."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from minigrad import models


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with zipfile.ZipFile(Path(__file__).with_name("keras-2.zip")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("keras-2"))
    return folder


@pytest.mark.parametrize("name", ["recurrent", "wired"])
def test_common_models_open(folder, name):
    model = models.load_model(folder / f"{name}.keras")
    expected = np.load(folder / f"{name}.npy")
    np.testing.assert_allclose(model(np.load(folder / "x.npy")), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["hard_sigmoid", "operator", "nested", "states"])
def test_the_others_name_their_version(folder, name):
    with pytest.raises(ValueError, match=r"from Keras 2\.15\.0"):
        models.load_model(folder / f"{name}.keras")
