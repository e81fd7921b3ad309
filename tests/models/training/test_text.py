"""Models that are given strings. Each is compared with the same layers on ready-made numbers."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from minigrad.models.training import text

import minigrad as mg
from minigrad import layers

TEXTS = ["good film", "bad, bad plot", "", "Good!", "so bad", "a good plot", "bad", "good good"]
Y = np.float32([1, 0, 0, 1, 0, 1, 0, 1])


def words(**options):
    layer = layers.TextVectorization(**options)
    layer.adapt(TEXTS)
    return layer


def head():
    mg.random.seed(1)
    pool = layers.GlobalAveragePooling1D()
    return mg.Sequential([mg.Input((None,)), layers.Embedding(9, 3), pool, layers.Dense(1)])


def trained(model, *data, compiled=True, **options):
    model.compile(mg.optimizers.SGD(0.1), "mse", jit_compile=compiled)
    return model.fit(*data, epochs=2, shuffle=False, verbose=0, **options).history


class Reader(layers.Layer):
    def __init__(self, inner, **kwargs):
        super().__init__(**kwargs)
        self.inner = inner

    def call(self, x):
        return self.inner(x)


class Subclassed(mg.Model):
    def __init__(self, first, rest):
        super().__init__()
        self.first, self.rest = first, rest

    def call(self, x):
        return self.rest(self.first(x))


def functional(first, rest):
    entry = mg.Input((1,), dtype="string")
    return mg.Model(entry, rest(first(entry)))


@pytest.mark.parametrize(
    "make",
    [
        functional,
        Subclassed,
        lambda first, rest: mg.Sequential([first, rest]),
        lambda first, rest: mg.Sequential([mg.Input((), dtype="string"), first, rest]),
        lambda first, rest: mg.Sequential([Reader(first), rest]),
        lambda first, rest: mg.Sequential([functional(first, rest)]),
        lambda first, rest: mg.Sequential([mg.Sequential([first]), rest]),
    ],
)
def test_a_model_on_strings_trains_compiled_as_it_would_on_ids(make):
    first, plain = words(output_sequence_length=3), head()
    model = make(first, head())
    wanted = trained(plain, first(TEXTS), Y, compiled=False)["loss"]
    np.testing.assert_allclose(trained(model, TEXTS, Y)["loss"], wanted, 1e-5)
    assert model.jit_status() == {"train": "compiled"}
    for result in (model(TEXTS), model(np.array(TEXTS)[:, None])):
        np.testing.assert_allclose(result, plain(first(TEXTS)), 1e-4, 1e-6)


def test_without_a_length_each_batch_is_padded_to_its_own_longest_text():
    first, plain = words(), head()
    model = mg.Sequential([first, head()])
    batches = [(first(TEXTS[i : i + 2]), Y[i : i + 2]) for i in range(0, 8, 2)]
    wanted = trained(plain, lambda: batches, compiled=False)["loss"]
    np.testing.assert_allclose(
        trained(model, TEXTS, Y, batch_size=2, compiled=False)["loss"], wanted
    )
    assert model.layers[0].output.shape == (None, None)


@pytest.mark.parametrize("kept", [0, 1000])
def test_splits_weights_and_data_sets_work_with_strings(monkeypatch, kept):
    monkeypatch.setattr(text, "KEPT_VALUES", kept)
    first = words(output_mode="tf_idf")
    options = {"batch_size": 3, "class_weight": {0: 1, 1: 3}, "validation_split": 0.25}
    plain, model = (
        mg.Sequential([*start, layers.Dense(1, "sigmoid", kernel_initializer="ones")])
        for start in ([], [first])
    )
    wanted = trained(plain, first(TEXTS), Y, compiled=False, **options)
    assert trained(model, pd.Series(TEXTS), Y, compiled=False, **options) == wanted
    data = mg.utils.Dataset.from_tensor_slices((TEXTS, Y)).batch(3)
    assert model.evaluate(data, verbose=0) == pytest.approx(
        plain.evaluate(first(TEXTS), Y, verbose=0)
    )
    np.testing.assert_allclose(model.predict(data, verbose=0), plain(first(TEXTS)), 1e-6)


def test_strings_and_numbers_mix_and_one_input_may_have_two_readers():
    bag, whole = words(output_mode="count"), layers.StringLookup(vocabulary=["bad"])
    review, age = mg.Input((1,), dtype="string", name="review"), mg.Input((1,), name="age")
    features = [bag(review), layers.CategoryEncoding(2)(whole(review)), age]
    model = mg.Model([review, age], layers.concatenate(features))
    model.compile(jit_compile=True)
    wanted = np.hstack(
        [bag(TEXTS).numpy(), np.eye(2)[[int(x == "bad") for x in TEXTS]], Y[:, None]]
    )
    frame = pd.DataFrame({"age": Y, "review": TEXTS, "unused": TEXTS})
    for x in (dict(frame), [np.array(TEXTS), Y], [TEXTS, Y]):
        np.testing.assert_array_equal(model.predict(x, verbose=0), wanted)
        np.testing.assert_array_equal(model(x), wanted)


def test_a_vocabulary_may_come_after_the_model_and_stays_with_its_copies(tmp_path):
    first = layers.TextVectorization(split="character", standardize=None, output_sequence_length=3)
    model = mg.Sequential([mg.Input((), dtype="string"), first])
    first.adapt(["\n\n\n\r\r\0"])
    model.save(tmp_path / "m.keras")
    model.save_weights(tmp_path / "m.weights.h5")
    twins = [mg.models.load_model(tmp_path / "m.keras"), mg.models.clone_model(model)]
    twins += [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    for name in ("m.keras", "m.weights.h5"):
        twins.append(twin := mg.models.clone_model(model))
        twin.layers[0].set_vocabulary(["x"])
        twin.load_weights(tmp_path / name)
    for twin in twins:
        assert twin.predict(["\0\r\n", "x"], verbose=0).tolist() == [[4, 3, 2], [1, 0, 0]]


def test_a_failed_load_keeps_the_vocabulary(tmp_path):
    def make(tokens, units, **options):
        first = layers.TextVectorization(vocabulary=tokens, output_sequence_length=2, **options)
        return functional(first, layers.Dense(units))

    make(["a", "b"], 1).save(tmp_path / "m.keras")
    for model, reason in ((make(["x"], 2), "shapes"), (make(["x"], 1, max_tokens=3), "vocabulary")):
        with pytest.raises(ValueError, match=reason):
            model.load_weights(tmp_path / "m.keras")
        assert model([["x"]]).shape and model.layers[1](["x a"]).tolist() == [[2, 1]]


def test_strings_in_the_wrong_place_are_explained():
    model = functional(words(), head())
    with pytest.raises(TypeError, match="in a list"):
        model.predict("good", verbose=0)
    with pytest.raises(TypeError, match="Expected strings"):
        model.predict(np.ones((2, 1)), verbose=0)
    with pytest.raises(ValueError, match="shape"):
        model.predict([["a", "b"]], verbose=0)
    with pytest.raises(TypeError, match="Turn text"):
        head().predict(TEXTS, verbose=0)
    with pytest.raises(ValueError, match=r"\(batch, 1\)"):
        mg.Sequential([layers.StringLookup(vocabulary=["a"], output_mode="count")]).predict(TEXTS)


@pytest.mark.parametrize("column", [["Graz", "Linz", "Oslo", "Graz"], [8020, 4020, 150, 8020]])
def test_a_model_with_bins_compiles_and_is_saved_with_them(column, tmp_path):
    town = mg.Input((1,), dtype="string" if type(column[0]) is str else "int64")
    age, bins = mg.Input((1,)), layers.Discretization(num_bins=2, output_mode="one_hot")
    x = [np.array(column)[:, None], np.array([[5.0], [20], [40], [np.nan]])]
    bins.adapt(x[1])
    assert bins.bin_boundaries == (12.5,)
    x[1][3] = 3
    both = layers.concatenate([layers.Hashing(5, output_mode="one_hot")(town), bins(age)])
    model = mg.Model([town, age], layers.Dense(1)(both))
    model.compile("adam", "mse", jit_compile=True)
    model.fit(x, np.ones(4), verbose=0)
    assert model.jit_status() == {"train": "compiled"}
    model.save(tmp_path / "m.keras")
    again = mg.models.load_model(tmp_path / "m.keras")
    np.testing.assert_allclose(again.predict(x, verbose=0), model(x).numpy(), atol=1e-6)


def test_converted_strings_reach_an_embedding_through_shifted_ids():
    letters = layers.TextVectorization(split="character", vocabulary=["a", "b"])
    table = layers.Embedding(2, 1, weights=np.array([[7.0], [8.0]]))
    model = mg.Sequential([letters, layers.Lambda(lambda ids: ids - 2), table])
    assert model.predict(mg.ops.convert_to_tensor(["ba"]), verbose=0).tolist() == [[[8], [7]]]
    with pytest.raises(ValueError, match="but got -1"):
        model.predict(["c"], verbose=0)
