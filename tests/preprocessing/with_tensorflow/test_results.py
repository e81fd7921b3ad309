"""minigrad gives the results that were recorded from Keras, and exchanges files with it."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg

from . import inputs, models
from .cases import CASES, plain

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with zipfile.ZipFile(HERE / "models.zip") as archive:
        archive.extractall(folder)
    inputs.write_texts(folder / "texts")
    inputs.write_images(folder / "images")
    return folder


@pytest.fixture(scope="module")
def mirror(folder):
    with pytest.MonkeyPatch.context() as patch:
        for name, content in inputs.downloads().items():
            (folder / name).write_bytes(content)
            module = name.replace("-100-python", "100").partition(".")[0]
            patch.setattr(
                getattr(mg.datasets, module), "SHA256", hashlib.sha256(content).hexdigest()
            )
        patch.setenv("MINIGRAD_DATA_URL", folder.as_uri())
        patch.setenv("MINIGRAD_HOME", str(folder / "home"))
        yield


def assert_same(ours, theirs, tolerance=2e-5, where="result"):
    if isinstance(theirs, list | dict):
        assert type(ours) is type(theirs) and len(ours) == len(theirs), (where, ours, theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key], tolerance, f"{where}[{key}]")
    elif isinstance(theirs, float):
        assert abs(ours - theirs) <= tolerance * (1 + abs(theirs)), where
    else:
        assert ours == theirs, where


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_the_results_of_keras(name, folder, mirror):
    place = {kind: str(folder / kind) for kind in ("texts", "images")}
    tolerance = 3e-4 if name.startswith("image_folder") else 2e-5
    assert_same(plain(CASES[name](mg, place)), RECORDED[name], tolerance)


@pytest.mark.parametrize("make", models.WITH_VOCABULARIES)
def test_a_file_of_keras_brings_its_vocabularies(make, folder, tmp_path):
    path, wanted = folder / f"{make.__name__}.keras", RECORDED[make.__name__]
    own, batch = make(mg)
    loaded = mg.models.load_model(path)
    assert_same(loaded.predict(batch, verbose=0).tolist(), wanted)
    loaded.save(tmp_path / "again.keras")
    assert_same(mg.models.load_model(tmp_path / "again.keras")(batch).tolist(), wanted)
    own.load_weights(path)
    assert_same(own(batch).tolist(), wanted)


@pytest.mark.parametrize("make", models.WITH_VOCABULARIES)
def test_keras_opens_our_file_with_its_vocabularies(make, tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "tensorflow")
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    model, batch = make(mg)
    model.save(tmp_path / "ours.keras")
    theirs = keras.models.load_model(tmp_path / "ours.keras")
    assert_same(plain(theirs(tf.nest.map_structure(tf.constant, batch))), model(batch).tolist())
    assert keras.models.model_from_json(model.to_json()).count_params() == model.count_params()


@pytest.mark.parametrize("policy", models.HALF_PRECISION)
def test_half_precision_loads_as_float32_and_trains_on(policy, folder):
    model = mg.models.load_model(folder / f"{policy}.keras")
    (output,), weights, state = RECORDED[policy]
    assert {x.dtype.name for x in [*model.weights, *model.inputs, *model.outputs]} == {"float32"}
    assert_same(plain(model.get_weights()), weights)
    assert_same([x.tolist() for x in model.optimizer.variables], state, 1e-4)
    assert_same(model(models.NUMBERS).tolist(), output, 2e-2)
    losses = model.fit(models.NUMBERS, np.ones(3), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_the_json_and_the_config_of_keras_give_its_architecture():
    text = RECORDED["json"]
    for model in (
        mg.models.model_from_json(text),
        mg.Model.from_config(json.loads(text)["config"]),
    ):
        kinds = [type(layer).__name__ for layer in model.layers]
        assert kinds == ["InputLayer", "TextVectorization", "Embedding", "GRU"]
        assert model.count_params() == 20 * 3 + 3 * (3 * 2 + 2 * 2 + 2 * 2)
