import copy
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models

X = np.random.default_rng(0).normal(size=(8, 3, 2)).astype("float32")
Y = X.sum(axis=(1, 2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.keras"


def reloaded(model, path, **options):
    model.save(path)
    return models.load_model(path, **options)


def assert_same_weights(first, second):
    for a, b in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


def noisy(jit_compile=False, stateful=False):
    """A model with every kind of training state."""
    mg.random.seed(1)
    model = mg.Sequential(
        [
            mg.Input((3, 2), batch_size=4 if stateful else None),
            layers.GRU(3, dropout=0.3, recurrent_dropout=0.3, stateful=stateful, truncate=2),
            layers.BatchNormalization(),
            layers.Dropout(0.3),
            layers.Dense(1),
        ]
    )
    rate = mg.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)
    (optimizer := mg.optimizers.AdamW(rate, 0.1)).exclude_from_weight_decay(var_names=["bias"])
    model.compile(optimizer, "mse", metrics=["mae"], jit_compile=jit_compile)
    return model


def train(model, epochs):
    model.fit(X, Y, batch_size=4, epochs=epochs, verbose=0)
    return model


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize("stateful", [False, True])
def test_three_saved_and_three_more_are_six(path, jit_compile, stateful):
    resumed = train(reloaded(train(noisy(jit_compile, stateful), 3), path), 3)
    assert_same_weights(resumed, train(noisy(jit_compile, stateful), 6))


def test_resuming_from_weights_alone(tmp_path):
    train(noisy(), 3).save_weights(path := tmp_path / "m.weights.h5")
    with pytest.warns(UserWarning, match="learning rate to 0.00625"):
        (model := noisy()).load_weights(path)
    assert_same_weights(train(model, 3), train(noisy(), 6))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_models_pickle_and_deep_copy(duplicate):
    model = train(noisy(True), 3)
    twin = train(duplicate(model), 3)
    assert_same_weights(twin, train(model, 3))


@pytest.mark.parametrize("frozen_first", [False, True])
def test_resuming_when_the_frozen_layers_changed(path, frozen_first):
    model = noisy()
    model.layers[0].trainable = not frozen_first
    train(model, 1).layers[0].trainable = frozen_first
    for _ in range(2):
        assert_same_weights(train(reloaded(model, path), 1), train(model, 1))


def test_a_changed_learning_rate_is_kept(path):
    model = noisy()
    model.compile("sgd", "mse")
    model.optimizer.learning_rate = 0.125
    assert float(reloaded(model, path).optimizer.learning_rate) == 0.125
    assert not models.load_model(path, compile=False).compiled


def test_a_layer_inside_and_outside_a_submodel_stays_one(path):
    shared, x, inner = layers.Dense(2, name="shared"), mg.Input((3, 2)), mg.Input((3, 2))
    deep = mg.Model(inner, mg.Sequential([shared], name="stack")(inner), name="deep")
    model = mg.Model(x, shared(deep(shared(x) * 2)))
    loaded = reloaded(model, path)
    assert loaded.get_layer("shared") is loaded.get_layer("deep").get_layer("stack").layers[0]
    assert loaded.count_params() == 6
    np.testing.assert_array_equal(loaded(X), model(X))


def test_layers_and_ops_that_keras_lacks(path):
    x = mg.Input((3, 2))
    y = layers.SimplifiedGRU(2)(mg.ops.tile(x, (1, 2, 1))[:, [0, 4]])
    model = mg.Model(x, layers.SOM((2, 3), "hexagonal", sigma=(2.0, 0.5))(y * np.array([1, 2])))
    np.testing.assert_array_equal(reloaded(model, path)(X), model(X))


def test_float64_survives_another_floatx(path):
    mg.config.set_floatx("float64")
    x = mg.Input((3, 2))
    model = mg.Model(x, layers.LSTM(2)(x) / 3)
    mg.config.set_floatx("float32")
    np.testing.assert_array_equal(reloaded(model, path)(X), model(X), strict=True)


def test_an_unbuilt_model_stays_unbuilt(path):
    loaded = reloaded(mg.Sequential([layers.Dense(2)]), path)
    assert not loaded.built and loaded(X).shape == (8, 3, 2) and loaded.get_weights()[0].all()


class Scale(layers.Layer):
    def __init__(self, power, **kwargs):
        super().__init__(**kwargs)
        self.power = power

    def build(self, input_shape):
        self.factor = self.add_weight(input_shape[-1:])

    def call(self, x):
        return x * self.factor**self.power


class TwoWay(mg.Model):
    def __init__(self, units):
        super().__init__()
        self.scale, self.head, self.spare = Scale(2), layers.Dense(units), layers.Dense(1)

    def call(self, x, y):
        return self.head(self.scale(x) + y)


class Stack(mg.Sequential):
    def __init__(self, units):
        super().__init__([layers.Dense(units), Scale(1)])


def squash(x):
    return x / (1 + abs(x))


def test_custom_objects_are_asked_for_by_name(path):
    model = mg.Sequential([mg.Input((3, 2)), Scale(3), layers.Activation(squash)])
    model.compile("sgd", lambda y, p: (y - p) ** 2)
    with pytest.warns(UserWarning, match="custom_objects={'compile.loss'"):
        model.save(path)
    custom = {}
    for name, thing in {"Scale": Scale, "squash": squash, "compile.loss": squash}.items():
        with pytest.raises(ValueError, match=f"custom_objects={{'{name}'"):
            models.load_model(path, custom)
        custom[name] = thing
    with mg.saving.custom_object_scope(custom):
        np.testing.assert_array_equal(mg.saving.load_model(path)(X), model(X))


def test_registered_classes_need_no_custom_objects(path):
    @mg.utils.register_keras_serializable("Tests")
    class Registered(Scale):
        pass

    assert type(reloaded(mg.Sequential([Registered(1)]), path).layers[0]) is Registered


def test_subclasses_come_back_as_they_were(path):
    model = TwoWay(4)
    expected = model(X, X)
    model.head.trainable = False
    loaded = reloaded(model, path, custom_objects={"TwoWay": TwoWay})
    assert loaded.built and not loaded.head.trainable and not loaded.spare.built
    np.testing.assert_array_equal(loaded(X, X), expected)

    expected = (model := Stack(4))(X)
    np.testing.assert_array_equal(
        reloaded(model, path, custom_objects={"Stack": Stack})(X), expected
    )


def test_weights_load_all_or_not_at_all(path):
    models.MLP([2, 3, 1]).save(path)
    other = models.MLP([2, 3, 2])
    before = copy.deepcopy(other)
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(3, 1\)"):
        other.load_weights(path)
    assert_same_weights(other, before)
    with pytest.warns(UserWarning, match="skipped"):
        other.load_weights(path, skip_mismatch=True)
    assert_same_weights(other.layers[0], models.load_model(path).layers[0])
    with pytest.raises(ValueError, match="no weights yet"):
        mg.Sequential([layers.Dense(1)]).load_weights(path)


def test_names_and_overwriting(path):
    model = models.MLP([1, 1])
    for save, suffix in ((model.save, ".keras"), (model.save_weights, ".weights.h5")):
        with pytest.raises(ValueError, match=f"end in {suffix}"):
            save(path.with_suffix(".h5"))
        save(new := path.parent / "new" / f"folder{suffix}")
        with pytest.raises(FileExistsError):
            save(new, overwrite=False)


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_again_keeps_a_link_and_a_mode(path):
    models.MLP([1, 1]).save(path)
    path.chmod(0o600)
    (link := path.with_name("link.keras")).symlink_to(path)
    models.MLP([2, 2]).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert models.load_model(path).count_params() == 6


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def full_disk(*args):
        raise OSError("No space left on device")

    models.MLP([1, 1]).save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        models.MLP([2, 2]).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_killed_save_leaves_the_earlier_file(path):
    models.MLP([1, 1]).save(path)
    script = "import os, sys, zipfile, minigrad as mg\n"
    script += "zipfile.ZipFile.close = lambda self: os._exit(9)\n"
    script += "mg.models.MLP([2, 2]).save(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert models.load_model(path).count_params() == 2


def test_a_file_in_format_1_still_opens_and_resumes():
    """The file is `train(noisy(stateful=True), 3)`, from minigrad 0.1.0. It must stay as is."""
    path = Path(__file__).with_name("format-1.keras")
    assert json.loads(zipfile.Path(path, "minigrad.json").read_text())["format"] == 1
    model = models.load_model(path)
    assert int(model.optimizer.iterations) == 6
    losses = model.fit(X, Y, batch_size=4, epochs=2, verbose=0).history["loss"]
    np.testing.assert_allclose(losses, [5.77506, 4.321115], rtol=1e-4)


def test_a_model_with_its_own_compile_loads_uncompiled(path):
    class Rivals(TwoWay):
        def compile(self, first, second):
            super().compile(first)
            self.second_optimizer, self.second_metric = second, mg.metrics.Mean()

    (model := Rivals(1)).compile(mg.optimizers.SGD(), mg.optimizers.Adam())
    expected = model(X, X)
    with pytest.warns(UserWarning, match="own compile"):
        loaded = reloaded(model, path, custom_objects={"Rivals": Rivals})
    np.testing.assert_array_equal(loaded(X, X), expected)


def test_a_subclass_keeps_its_metric(path):
    class Tracked(mg.Model):
        def __init__(self):
            super().__init__()
            self.tracker = mg.metrics.Mean()

    (model := Tracked()).tracker.update_state([1, 2])
    assert reloaded(model, path, custom_objects={"Tracked": Tracked}).tracker.result() == 1.5


def test_the_names_of_columns_are_kept(path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X[:, 0], columns=["rooms", "area"])
    (model := models.MLP([2, 2])).compile("sgd", "mse")
    model.fit(frame, X[:, 1], verbose=0)
    model.save(path)
    (other := models.MLP([2, 2])).load_weights(path)
    assert model.column_names
    assert models.load_model(path).column_names == other.column_names == model.column_names


def test_without_h5py_the_error_names_it_and_the_file_stays(tmp_path, monkeypatch):
    model, path = mg.Sequential([mg.Input((2,)), layers.Dense(1)]), tmp_path / "model.keras"
    model.save(path)
    before = path.read_bytes()
    monkeypatch.setitem(sys.modules, "h5py", None)
    for action in (model.save, model.load_weights, models.load_model):
        with pytest.raises(ImportError, match="pip install h5py"):
            action(path)
    assert path.read_bytes() == before
