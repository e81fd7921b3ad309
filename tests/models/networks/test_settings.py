"""A ready-made network's arguments are kept in files and clones, and cannot be changed in vain."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models

COMMON = {"name": "mine", "dtype": "float64", "trainable": False}
SIZES = {"units": 3, "embedding_dim": 2, "cell": "gru"}
ARGUMENTS = {
    models.LanguageModel: {"vocabulary": ["x", "y"], "words": True, "depth": 2, **SIZES},
    models.EncoderDecoder: {"source_size": 4, "target_size": 5, **SIZES},
}


def twins(model, path):
    model.save(path / "m.keras")
    return models.load_model(path / "m.keras"), models.clone_model(model)


@pytest.mark.parametrize("kind", ARGUMENTS)
def test_arguments_survive(kind, tmp_path):
    given = ARGUMENTS[kind] | COMMON
    for twin in (model := kind(**given), *twins(model, tmp_path)):
        assert type(twin) is kind
        assert {name: getattr(twin, name) for name in given} == given
        assert all(w.dtype == np.float64 and not w.trainable for w in twin.weights)


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: models.MLP([2, 3, 2], "tanh", "softmax", "mine"), np.ones((1, 2))),
        (lambda: models.LeNet5((16, 16, 2), 3, "relu", "mine"), np.ones((1, 16, 16, 2))),
        (lambda: models.Transformer(5, 4, 6, 3, 1, 2, 0.5, "mine"), np.array([[1, 2, 0]])),
    ],
)
def test_the_plain_models_survive(make, x, tmp_path):
    for twin in twins(model := make(), tmp_path):
        twin.set_weights(model.get_weights())
        assert twin.name == "mine"
        np.testing.assert_array_equal(twin(x), model(x))


@pytest.mark.parametrize("kind", [*ARGUMENTS, models.PositionEmbedding])
def test_what_the_weights_depend_on_is_fixed(kind):
    given = ARGUMENTS.get(kind, {"max_length": 4})
    model = kind(**given)
    if kind is models.PositionEmbedding:
        model.build((None, 3, 2))
    plain = mg.Sequential([mg.Input((1,)), layers.Dense(1)])
    own = {name for name in vars(model).keys() - set(dir(plain)) if not name.startswith("_")}
    assert own - {"embeddings"} == given.keys()
    for name in given.keys() - {"words", "vocabulary"}:
        with pytest.raises(AttributeError, match=name):
            setattr(model, name, "lstm" if name == "cell" else 7)
        assert getattr(model, name) == given[name]


def test_the_text_settings_take_effect(tmp_path):
    model = models.LanguageModel(["a", "b"], units=1)
    assert model.encode("ab").tolist() == [1, 2]
    model.vocabulary = ["ab", "b"]
    model.words = True
    model.vocabulary[1] = "c"
    for twin in (model, *twins(model, tmp_path)):
        assert twin.encode("ab c").tolist() == [1, 2] and twin.decode([2, 1]) == "c ab"
    with pytest.raises(ValueError, match="2 tokens"):
        model.vocabulary = ["a", "b", "c"]


def test_sampling_and_scoring_follow_a_change_of_layers():
    model = models.LanguageModel("ab", units=2)
    model.sample(length=2)
    model.pop()
    model.add(layers.Dropout(0.5))
    model.add(head := layers.Dense(3, "softmax"))
    head.set_weights([np.zeros((2, 3)), np.array([0, 0, 50.0])])
    assert model.sample(length=30) == "b" * 30
    assert model.log_probability("ba") == pytest.approx(-50)
