import copy
import itertools
import math
from collections import Counter

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models
from minigrad.compiler.jit import costs

CELLS = ["rnn", "gru", "simplified_gru", "lstm"]


def trained(model, x, y, epochs, rate=0.02, loss="sparse_categorical_crossentropy"):
    model.compile(mg.optimizers.Adam(rate), loss)
    model.fit(x, y, epochs=epochs, verbose=0)
    return model


def opinionated(model):
    """Large random weights, so that the next token depends on the earlier ones."""
    generator = np.random.default_rng(0)
    model.set_weights([generator.normal(size=w.shape) for w in model.weights])
    return model


def test_an_mlp_learns_xor():
    x, y = mg.datasets.logic_gate("xor")
    model = trained(
        models.MLP([2, 8, 1], "tanh", "sigmoid"), x, y, 200, 0.05, "binary_crossentropy"
    )
    assert model.predict(x, verbose=0).round().ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("side", [28, 32])
def test_lenet_has_the_shapes_of_the_paper(side):
    shapes = [layer.output.shape[1:] for layer in models.LeNet5((side, side, 1)).layers]
    assert shapes == [
        (28, 28, 6),
        (14, 14, 6),
        (10, 10, 16),
        (5, 5, 16),
        (400,),
        (120,),
        (84,),
        (10,),
    ]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("cell", CELLS)
def test_carrying_the_state_equals_rereading_the_text(cell, compiled):
    model = opinionated(models.LanguageModel("abcde", units=6, cell=cell, depth=2))
    model.sample(length=0)
    model._sampler.compiled.when = compiled
    ids = [0, *model.encode("bad")]
    for _ in range(8):
        ids.append(1 + int(model(np.array([ids]))[0, -1, 1:].argmax()))
    assert model.sample("bad", 8, temperature=0) == model.decode(ids[1:])


def test_each_token_costs_one_step(monkeypatch):
    model, steps, step = models.LanguageModel("ab", units=2), [], layers.LSTMCell.step
    monkeypatch.setattr(layers.LSTMCell, "step", lambda *args: steps.append(1) or step(*args))
    monkeypatch.setattr(costs, "FEWEST_CALLS", 100)  # or a trace would be counted too
    assert len(model.sample("ab", 10)) == len(steps) == 12


@pytest.mark.parametrize("temperature", [0.5, 2.0])
def test_tokens_are_drawn_by_the_tempered_softmax(temperature):
    model = models.LanguageModel("abc", units=2)
    model.layers[-1].set_weights([np.zeros((2, 4)), np.log([50, 1, 2, 4])])
    counts = Counter(model.sample(length=3000, temperature=temperature, seed=0))
    wanted = np.array([1, 2, 4]) ** (1 / temperature)
    np.testing.assert_allclose([counts[c] / 3000 for c in "abc"], wanted / wanted.sum(), atol=0.025)
    assert model.sample(seed=1) == model.sample(seed=1) != model.sample(seed=2)


def test_the_probabilities_of_all_sequences_sum_to_one():
    model = opinionated(models.LanguageModel("ab", units=3))
    total = sum(model.probability(text) for text in itertools.product("ab?", repeat=3))
    assert total == pytest.approx(1, abs=1e-5) and model.probability("") == 1
    model.compile(loss="sparse_categorical_crossentropy")
    loss = model.evaluate(*model.examples("abba", steps=4), verbose=0)
    assert model.log_probability("abba") == pytest.approx(-4 * loss, rel=1e-5)
    assert -math.inf < model.log_probability("ab" * 500) < -100


def test_words_and_rare_tokens():
    model = models.LanguageModel.for_text("It's a cat, a cat, it is.", True, max_tokens=3, units=2)
    assert model.vocabulary == [",", "a", "cat"]
    assert model.decode(model.encode("a dog, a cat")) == "a �, a cat"
    x, y = model.examples(["a", "cat", ",", "a"], steps=3, stride=1)
    assert x.tolist() == [[0, 2, 3], [0, 3, 1]] and y.tolist() == [[2, 3, 1], [3, 1, 2]]


def test_a_language_model_keeps_its_vocabulary_in_files_and_copies(tmp_path):
    model = opinionated(models.LanguageModel(["é", "\n", "b"], units=3, cell="gru"))
    text = model.sample(length=20, seed=0)
    model.save(tmp_path / "m.keras")
    for twin in (models.load_model(tmp_path / "m.keras"), copy.deepcopy(model)):
        assert twin.sample(length=20, seed=0) == text


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_an_encoder_decoder_learns_to_reverse(cell, tmp_path):
    rows = [list(row) for n in (1, 2, 3) for row in itertools.product([1, 2, 3], repeat=n)]
    reversed_rows = [row[::-1] for row in rows]
    model = models.EncoderDecoder(4, 4, units=24, cell=cell)
    trained(model, *model.examples(rows, reversed_rows), 100).save(tmp_path / "m.keras")
    assert models.load_model(tmp_path / "m.keras").decode(rows) == reversed_rows
    assert model.decode([[1, 2, 3]], max_length=2) == [[3, 2]] and model.decode([]) == []


def test_decoding_many_rows_keeps_their_order():
    model, random = (
        opinionated(models.EncoderDecoder(5, 9, units=6, dtype="float64")),
        np.random.default_rng(0),
    )
    rows = [random.integers(1, 5, n).tolist() for n in random.integers(1, 7, 600)]
    answers = model.decode(rows, max_length=3)
    assert answers[::40] == [model.decode([row], max_length=3)[0] for row in rows[::40]]
    assert len(set(map(tuple, answers[::40]))) > 1


def test_a_transformer_learns_to_look_back_and_cannot_look_ahead(tmp_path):
    x = np.random.default_rng(0).integers(0, 4, (256, 5))
    y = np.repeat(x[:, :1], 5, axis=1)
    model = trained(models.Transformer(4, 5, width=16, heads=2, depth=1), x, y, 15, 0.01)
    model.save(tmp_path / "m.keras")
    assert (models.load_model(tmp_path / "m.keras")(x).numpy().argmax(-1) == y).mean() > 0.99
    np.testing.assert_allclose(model(x[:, :3]), model(x)[:, :3], atol=1e-5)


@pytest.mark.parametrize("max_length", [4, 40])
def test_a_transformer_classifier_ignores_padding(max_length):
    model = models.Transformer(5, max_length, width=8, heads=2, classes=3)
    np.testing.assert_allclose(model([[3, 1]]), model([[3, 1, 0]]), atol=1e-6)
    assert not np.allclose(model([[3, 1]]), model([[1, 3]]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: models.MLP(3), "list of sizes"),
        (lambda: models.LanguageModel("hello"), "for_text"),
        (lambda: models.LanguageModel("ab", cell="lsmt"), "lstm"),
        (lambda: models.LanguageModel("ab").sample("c"), "'c'"),
        (lambda: models.LanguageModel("ab").sample(temperature=-1), "temperature"),
        (lambda: models.LanguageModel("ab").examples("ab"), "too few"),
        (lambda: models.LanguageModel("ab").decode([-1]), "0 to 2"),
        (lambda: models.EncoderDecoder(3, 3).decode([[1.5]]), "1.5"),
        (lambda: models.EncoderDecoder.examples(np.ma.masked_equal([[1, 2]], 2), [[1]]), "masked"),
        (lambda: models.Transformer(5, 4, heads=3), "3 heads"),
        (lambda: models.Transformer(5, 2, depth=1)([[1, 2, 3]]), "max_length"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
