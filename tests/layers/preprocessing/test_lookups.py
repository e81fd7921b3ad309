"""The lookup layers by themselves. tests/preprocessing/with_tensorflow compares them with Keras."""

import itertools
import random
import re
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from minigrad.layers.preprocessing import finder, strings, vectorization

import minigrad as mg
from minigrad.layers import CategoryEncoding, IntegerLookup, StringLookup, TextVectorization

TEXTS = ["b a b", "c b", "a"]


def batches():
    yield TEXTS[:2], [0, 1]
    yield np.array(TEXTS[2:]), [0]


@pytest.mark.parametrize(
    "data",
    [
        np.array(TEXTS),
        np.array(TEXTS, "S"),
        np.array(TEXTS, "T")[:, None],
        pd.Series(TEXTS, index=[7, 8, 9]),
        pd.DataFrame({"text": TEXTS}),
        mg.utils.Dataset.from_tensor_slices((TEXTS, [0, 1, 0])).batch(2),
        mg.utils.Dataset.from_tensor_slices(TEXTS),
        batches,
    ],
)
def test_every_form_of_text_gives_the_same_weights(data):
    layer = TextVectorization(output_mode="tf_idf")
    layer.adapt(data)
    assert layer.get_vocabulary() == ["[UNK]", "b", "a", "c"]
    np.testing.assert_allclose(layer.idf_weights[1:], np.log([2, 2, 2.5]), 1e-6)


def test_steps_limits_what_is_read():
    layer = TextVectorization()
    layer.adapt(TEXTS, batch_size=1, steps=1)
    assert layer.get_vocabulary(False) == ["b", "a"]


def test_functions_of_the_users_own_standardise_and_split():
    layer = TextVectorization(
        standardize=lambda texts: np.char.replace(np.char.lower(texts), "<br>", ","),
        split=lambda texts: [text.split(",") for text in texts],
    )
    layer.adapt(["ÉTÉ<br>new york,été"] * 300)
    assert layer.get_vocabulary(False) == ["été", "new york"]
    with pytest.raises(AttributeError, match="array of strings"):
        TextVectorization(standardize=lambda text: text.lower()).adapt(TEXTS)


def test_one_hot_gives_padding_no_place():
    layer = TextVectorization(vocabulary=["a"], output_mode="one_hot")
    assert layer(["a z", "a"]).tolist() == [[[0, 1], [1, 0]], [[0, 1], [0, 0]]]
    assert layer(["a"]).shape == (1, 1, 2)


@pytest.mark.parametrize("content", ["3\n10\n", "\ufeff3\r\n10", "3\r10\r\r"])
def test_a_vocabulary_is_read_from_a_file(tmp_path, content):
    (path := tmp_path / "words.txt").write_bytes(content.encode())
    assert StringLookup(vocabulary=path).get_vocabulary(False) == ["3", "10"]
    assert IntegerLookup(vocabulary=str(path)).get_config()["vocabulary"] == [-1, 3, 10]


def test_stray_spaces_in_a_file_are_reported_and_an_empty_one_is_refused(tmp_path):
    (path := tmp_path / "words.txt").write_bytes(b" \nthe \n")
    with pytest.warns(UserWarning, match="Line 2 .* 'the '"):
        assert StringLookup(vocabulary=path).get_vocabulary(False) == [" ", "the "]
    path.write_bytes(b"\n")
    with pytest.raises(ValueError, match="some tokens"):
        StringLookup(vocabulary=path)


def test_a_config_may_not_name_a_file(tmp_path):
    (path := tmp_path / "secret.txt").write_text("secret")
    entry = mg.saving.serialize_keras_object(StringLookup())
    entry["config"]["vocabulary"] = str(path)
    with pytest.raises(ValueError, match="never the path"):
        mg.saving.deserialize_keras_object(entry)


@pytest.mark.parametrize("count", [1, 2, 7, 64, 100])
@pytest.mark.parametrize("spread", [200, 2**63 - 1])
def test_integers_are_found_as_a_dict_finds_them(count, spread):
    generator = np.random.default_rng(count)
    tokens = list(dict.fromkeys(generator.integers(-spread, spread, count).tolist()))
    x = [*tokens, *(token + 1 for token in tokens), -(2**63), 2**63 - 1]
    ids = {token: i + 1 for i, token in enumerate(tokens)}
    assert IntegerLookup(vocabulary=tokens)(x).tolist() == [ids.get(n, 0) for n in x]


@pytest.mark.parametrize("mode", ["int", "one_hot", "multi_hot", "tf_idf"])
def test_integers_compile_and_follow_a_new_vocabulary(mode):
    x, layer = np.array([[2**40 + 1, 5], [2**40, 5]]), IntegerLookup(3, output_mode=mode)
    layer.adapt(x)
    model = mg.Sequential([layer])
    model.compile(jit_compile=True)
    for data in (x, x[1:]):
        layer.adapt(data)
        np.testing.assert_array_equal(model.predict(x, verbose=0), layer(x))
    assert model.jit_status() == {"predict": "compiled"}


def test_a_long_text_among_short_ones_pads_nothing():
    texts, layer = ["a " * 20_000, *["a"] * 1000], TextVectorization(output_mode="count")
    tracemalloc.start()
    layer.adapt(texts)
    assert layer(texts)[:2].tolist() == [[0, 20_000], [0, 1]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_count_weights_have_a_gradient():
    weights = mg.Variable([[1.0, 2.0, 3.0]])
    (
        CategoryEncoding(3, "count")([[2, 0, 2]], count_weights=weights) * [1, 10, 100]
    ).sum().backward()
    assert weights.grad.tolist() == [[100, 1, 100]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: TextVectorization()(["a"]), "no vocabulary yet"),
        (lambda: TextVectorization().adapt(["?", ""]), "no tokens"),
        (lambda: TextVectorization().adapt(["a", None]), r"\[1\] is None"),
        (lambda: TextVectorization().adapt(pd.Series([np.nan, "a"])), r"\[0\] is nan"),
        (lambda: TextVectorization().adapt([["a", "b"]]), "split=None"),
        (lambda: TextVectorization().adapt(TEXTS, steps=1), "one array"),
        (lambda: TextVectorization(vocabulary=["a"])([1, 2]), "Expected strings"),
        (lambda: TextVectorization(vocabulary=["a"])(mg.Input((1,))), "dtype='string'"),
        (lambda: TextVectorization(ngrams=10**9), "ngrams"),
        (lambda: TextVectorization(output_sequence_length=10**12), "up to"),
        (lambda: TextVectorization(output_mode="count", output_sequence_length=3), "only with"),
        (lambda: TextVectorization(ragged=True), "ragged"),
        (lambda: TextVectorization(encoding="klingon"), "encoding"),
        (lambda: TextVectorization(vocabulary=["a", ""]), "mask or OOV"),
        (lambda: StringLookup(vocabulary=["a", "a"]), r"repeats \['a'\]"),
        (lambda: StringLookup(2, vocabulary=["a", "b"]), "needs 3 ids"),
        (lambda: StringLookup(vocabulary=["a"], output_mode="tf_idf"), "idf_weights"),
        (lambda: StringLookup(vocabulary=["a"], num_oov_indices=0)(["a", "z"]), "got 'z'"),
        (lambda: StringLookup().adapt([["a"], ["b", "c"]]), "differ in length"),
        (lambda: StringLookup(pad_to_max_tokens=True), "max_tokens"),
        (lambda: StringLookup(salt=1), "salt"),
        (lambda: StringLookup(invert=True, output_mode="count"), "invert"),
        (lambda: IntegerLookup(vocabulary=[1], num_oov_indices=0)([1, 4]), "got 4"),
        (lambda: IntegerLookup(vocabulary=[1])([1.5]), "got 1.5"),
        (lambda: IntegerLookup(vocabulary=[1])(np.float32([2**24 + 1])), "use int64"),
        (lambda: CategoryEncoding(3)([[0, 3]]), "0 to 2, but got 3"),
        (lambda: CategoryEncoding(3)([[0]], count_weights=np.ones((1, 1))), "count_weights"),
        (lambda: CategoryEncoding(), "num_tokens"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


@pytest.mark.parametrize("compiled", [False, True])
def test_numbers_are_found_even_if_their_hashes_collide(compiled):
    inverse = pow(finder.SCRAMBLE, -1, 2**64)
    crowded = np.array([k * inverse % 2**64 for k in range(1, 41)], np.uint64).view(np.int64)
    known = [*crowded[:30].tolist(), -(2**63), 2**63 - 1, 0]
    layer, x = IntegerLookup(vocabulary=known), [*crowded.tolist(), *known, 1, -2]
    ids = (mg.jit(layer) if compiled else layer)(np.array(x))
    assert ids.tolist() == [known.index(n) + 1 if n in known else 0 for n in x]


def plain_tokens(text, split, sizes):
    """What TextVectorization should make of a text, worked out with Python's strings."""
    words = list(text) if split == "character" else re.findall("[^ \t\n\v\f\r]+", text)
    return [" ".join(words[i : i + n]) for n in sizes for i in range(len(words) - n + 1)]


@pytest.mark.parametrize("split", ["whitespace", "character"])
@pytest.mark.parametrize("sizes", [(1,), (1, 2), (3, 1)])
def test_odd_texts_give_the_ids_that_plain_python_gives(split, sizes, monkeypatch):
    monkeypatch.setattr(vectorization, "PART", 200)
    pieces = ["a", "b", "abcdefg", "abcdefgh" * 3, "\0", "ÿ", "\ud83d", "😀", "\xa0", "\x1f"]
    choose = random.Random(0).choices
    texts = ["".join(choose([*pieces, *"   \t\n\r"], k=n % 20)) for n in range(120)]
    layer = TextVectorization(standardize=None, split=split, ngrams=sizes)
    layer.adapt(texts[:60])
    counts = Counter(x for text in texts[:60] for x in plain_tokens(text, split, sizes))
    known = sorted(counts, key=lambda x: (counts[x], x), reverse=True)
    assert layer.get_vocabulary(False) == known
    ids = {token: i for i, token in enumerate(known, 2)}
    for row, text in zip(layer(texts).tolist(), texts, strict=True):
        wanted = [ids.get(x, 1) for x in plain_tokens(text, split, sizes)]
        assert row == wanted + [0] * (len(row) - len(wanted))


def test_strings_that_differ_in_one_byte_or_in_their_order_get_different_ids(monkeypatch):
    monkeypatch.setattr(strings, "PART", 50)
    known = ["x" * i + end + "x" * k for i in range(26) for end in "\0y" for k in (0, 1, 7, 8)]
    known += ["".join(order) for order in itertools.permutations(["a" * 8, "b" * 8, "c" * 8])]
    layer = StringLookup(vocabulary=known)
    assert layer(known).tolist() == list(range(1, len(known) + 1))
    assert layer([x.encode() for x in known]).tolist() == list(range(1, len(known) + 1))
    assert not layer(["x" * i for i in range(40)]).numpy().any()
