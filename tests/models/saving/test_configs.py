"""Models from their descriptions alone, and what a file declares about its own paths."""

import json
import zipfile

import h5py
import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models


class Scale(layers.Layer):
    factor = 2

    def call(self, x):
        return self.factor * x


class Triple(Scale):
    factor = 3


def sequential():
    return mg.Sequential([mg.Input((1,)), Scale(), layers.Lambda(mg.ops.square)])


def functional():
    entry = mg.Input((1,))
    return mg.Model(entry, Scale()(entry) ** 2)


@pytest.mark.parametrize("make", [sequential, functional])
def test_custom_objects_supply_or_replace_classes(make):
    model = make()
    text, kind = model.to_json(indent=1), type(model)
    assert text.startswith('{\n "')
    for scale, wanted in ((Scale, 4), (Triple, 9)):
        known = {"Scale": scale}
        assert models.model_from_json(text, known)([[1.0]]).item() == wanted
        assert kind.from_config(model.get_config(), custom_objects=known)([[1.0]]).item() == wanted
        assert kind.from_config(json.loads(text)["config"], known)([[1.0]]).item() == wanted
    with pytest.raises(ValueError, match="custom_objects"):
        models.model_from_json(text)


@pytest.mark.parametrize("text", ["", "[1]", '{"class_name": "Sequential", "config": 3}'])
def test_other_json_is_refused(text):
    with pytest.raises(ValueError, match="Cannot make a model"):
        models.model_from_json(text)


class Holder(mg.Model):
    def __init__(self, **parts):
        super().__init__()
        self.first = layers.Dense(1)
        for name, part in parts.items():
            setattr(self, name, part)
        self.build((None, 1))

    def call(self, x):
        return sum(layer(x) for layer in self.layers)


def written_by(writer, model, path):
    """Our file, as we write it now, as we did before it listed its optimizers, or as Keras does."""
    model.save_weights(path)
    with (
        h5py.File(path, "r") as source,
        h5py.File(other := path.with_name("b.weights.h5"), "w") as file,
    ):
        for name in set(source) - {"minigrad.json"}:
            source.copy(name, file)
        extras = json.loads(source["minigrad.json/0"][()].tobytes())
        del extras["training"]
        if writer == "earlier":
            file["minigrad.json/0"] = np.frombuffer(json.dumps(extras).encode(), np.uint8)
    return path if writer == "now" else other


@pytest.mark.parametrize("writer", ["now", "earlier", "keras"])
@pytest.mark.parametrize("name", ["biometric", "eye_tracker", "a_learned_optimizer"])
def test_a_layer_is_never_dropped_for_its_name(tmp_path, name, writer):
    path = written_by(writer, Holder(**{name: layers.Dense(1)}), tmp_path / "a.weights.h5")
    with pytest.raises(ValueError, match=f"no place .*{name}"):
        Holder().load_weights(path)


@pytest.mark.parametrize("writer", ["now", "earlier"])
def test_the_state_of_training_is_spare_under_any_name(tmp_path, writer):
    saved, model = Holder(score=mg.metrics.Mean(), teacher=mg.optimizers.Adam()), Holder()
    model.load_weights(written_by(writer, saved, tmp_path / "a.weights.h5"))
    assert model([[1.0]]).item() == saved([[1.0]]).item()


def test_a_second_optimizer_in_a_file_of_keras_is_left_out_with_a_warning(tmp_path):
    saved, model = Holder(teacher=mg.optimizers.Adam()), Holder()
    saved.compile("sgd", "mse")
    with pytest.warns(UserWarning, match="teacher") as caught:
        model.load_weights(written_by("keras", saved, tmp_path / "a.weights.h5"))
    assert len(caught) == 1 and model([[1.0]]).item() == saved([[1.0]]).item()


def test_many_packed_vocabularies_count_as_one(tmp_path):
    sequential().save(path := tmp_path / "m.keras")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        for i in range(3):
            archive.writestr(f"assets/{i}/vocabulary.txt", bytes(2**23))
    with pytest.raises(ValueError, match="too large for its packed size"):
        models.load_model(path)


def test_an_older_file_of_keras_augments_only_in_training(tmp_path):
    image = mg.Input((4, 4, 1))
    mg.Model(image, layers.RandomRotation((0.2, 0.3))(image)).save(tmp_path / "ours.keras")
    with zipfile.ZipFile(tmp_path / "ours.keras") as ours:
        config, weights = json.loads(ours.read("config.json")), ours.read("model.weights.h5")
    rotation = config["config"]["layers"][1]  # as Keras 3.3 writes it
    rotation["inbound_nodes"][0]["kwargs"]["training"] = True
    rotation["config"]["value_range"] = [0, 255]
    with zipfile.ZipFile(tmp_path / "theirs.keras", "w") as theirs:
        theirs.writestr("config.json", json.dumps(config))
        theirs.writestr("metadata.json", json.dumps({"keras_version": "3.3.3"}))
        theirs.writestr("model.weights.h5", weights)
    model, x = models.load_model(tmp_path / "theirs.keras"), np.arange(16.0).reshape(1, 4, 4, 1)
    assert (model.predict(x, verbose=0) == x).all() and (model(x, training=True) != x).any()


def test_a_layer_keeps_its_name_if_its_config_leaves_that_out(tmp_path):
    class Times(layers.Layer):
        def __init__(self, factor):
            super().__init__()
            self.factor = factor

        def call(self, x):
            return x * self.factor

        def get_config(self):
            return {"factor": self.factor}

    model = mg.Model(x := mg.Input((1,)), Times(3)(x))
    model.save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras", {"Times": Times})
    assert loaded([[2]]).item() == 6 and loaded.output_names == model.output_names


@pytest.mark.parametrize("hook", ["save_own_variables", "save_assets"])
def test_what_only_a_hook_of_keras_would_save_is_not_lost_silently(tmp_path, hook):
    model = mg.Sequential([mg.Input((1,)), type("Own", (Scale,), {hook: print})()])
    for save in (lambda: model.save(tmp_path / "a.keras"), lambda: model.save_weights("a")):
        with pytest.raises(TypeError, match=f"{hook}, which minigrad never calls"):
            save()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("[UNK]\r\na\r\nb", ["a", "b"]),
        ("[UNK]\na\r\nb", ["a\r", "b"]),
        ("[UNK]\na\nb\nc", None),
    ],
)
def test_a_vocabulary_of_keras_is_read_with_its_own_line_ends(tmp_path, text, tokens):
    lookup = layers.StringLookup(vocabulary=["x", "y"])
    mg.Sequential([mg.Input((1,), dtype="string"), lookup]).save(tmp_path / "ours.keras")
    with zipfile.ZipFile(tmp_path / "ours.keras") as ours:
        members = {name: ours.read(name) for name in ours.namelist() if name != "minigrad.json"}
    config = json.loads(members["config.json"])
    config["config"]["layers"][1]["config"] |= {"vocabulary": None, "vocabulary_size": 3}
    members |= {
        "config.json": json.dumps(config),
        "assets/layers/string_lookup/vocabulary.txt": text,
    }
    with zipfile.ZipFile(path := tmp_path / "theirs.keras", "w") as theirs:
        for name, content in members.items():
            theirs.writestr(name, content)
    if tokens:
        assert models.load_model(path).layers[0].get_vocabulary(False) == tokens
    else:
        with pytest.raises(ValueError, match="line break"):
            models.load_model(path)
