"""A Dataset's parts stay apart, its functions keep their variables, and its text acts as text."""

import numpy as np
import pandas as pd
import pytest

import minigrad as mg
from minigrad import layers, ops, utils
from minigrad.preprocessing import Dataset


def numbers(count=20):
    return Dataset.from_tensor_slices(np.arange(count))


def flat(data):
    return [n for x in data for n in np.ravel(x.numpy()).tolist()]


def series():
    return utils.timeseries_dataset_from_array(np.arange(40), None, 1, batch_size=4, shuffle=True)


@pytest.mark.parametrize(
    "make",
    [
        series,
        lambda: series().map(lambda x: x + 0).prefetch(1),
        lambda: series().cache(),
        lambda: series().shuffle(3),
        lambda: numbers(40).shuffle(40).batch(4),
        lambda: Dataset.zip(numbers(40).shuffle(40), numbers(40)).map(lambda x, _: x).batch(4),
    ],
)
def test_take_and_skip_never_share_an_example(make):
    data = make()
    train, test = data.take(7), data.skip(7)
    seen = [{n for _ in range(4) for n in flat(part)} for part in (train, test)]
    assert sorted([*seen[0], *seen[1]]) == list(range(40))


def test_parts_stay_apart_through_other_steps_and_are_still_shuffled():
    data = numbers(64).shuffle(64, seed=0)
    test, rest = data.batch(8).take(2), data.skip(16)
    parts = test, rest.take(16), data.skip(32).batch(8)
    seen = [{n for _ in range(4) for n in flat(part)} for part in parts]
    assert sorted(n for part in seen for n in part) == list(range(64))
    assert flat(rest) != flat(rest)
    twice = flat(data.repeat(2).cache())
    assert twice[:64] != twice[64:]


def test_a_folder_is_parted_even_if_skip_comes_after_the_training(tmp_path):
    for i in range(30):
        (tmp_path / f"{i}.txt").write_text(str(i))
    data = utils.text_dataset_from_directory(tmp_path, None, batch_size=3, verbose=False)
    seen = {x for _ in range(4) for x in flat(data.take(7))}
    assert len(seen) == 21 and seen.isdisjoint(flat(data.skip(7)))
    assert flat(data) != flat(data)


def test_take_alone_draws_afresh_from_a_shuffle():
    sample = numbers(1000).shuffle(1000, seed=0).take(5)
    assert flat(sample) != flat(sample)


def test_a_function_keeps_the_variables_of_the_moment_when_it_was_mapped():
    data = numbers(3)
    for k in (2, 3):
        data = data.map(lambda x: x * k).filter(lambda x: x >= k)  # noqa: B023
    assert flat(data) == [6, 12]

    script = {"data": numbers(3)}
    exec(
        "def shifted(x, by=1): return sum([x + offset for _ in range(by)])\n"
        "offset = 10\n"
        "first = data.map(lambda x: shifted(x))\n"
        "early = data.map(lambda x: x + later)\n"
        "offset, later = 20, 5",
        script,
    )
    assert (flat(script["first"]), flat(script["early"])) == ([10, 11, 12], [5, 6, 7])


def test_a_function_may_still_count_its_calls():
    calls = 0

    def count():
        nonlocal calls
        calls += 1

    assert flat(numbers(3).map(lambda x: count() or x + calls)) == [1, 3, 5] and calls == 3


def test_zip_and_concatenate():
    pairs = Dataset.zip((numbers(3), numbers(5).map(lambda x: -x)))
    assert [(a.item(), b.item()) for a, b in pairs] == [(0, 0), (1, -1), (2, -2)]
    assert next(iter(Dataset.zip({"a": numbers()}))).keys() == {"a"}
    both = numbers(2).concatenate(numbers(3))
    assert (flat(both), len(pairs), both.cardinality().item()) == ([0, 1, 0, 1, 2], 3, 5)
    assert both.concatenate(both.filter(bool)).cardinality() == -2
    with pytest.raises(TypeError, match="takes Datasets"):
        Dataset.zip(numbers(), [1, 2])


def test_a_list_of_tensors_is_a_list_of_rows():
    rows = Dataset.from_tensor_slices([mg.Tensor([1.0, 2, 3]), mg.Tensor([4.0, 5, 6])])
    assert [x.tolist() for x in rows] == [[1, 2, 3], [4, 5, 6]]
    pairs = Dataset.from_tensor_slices((list(rows), [0, 1]))
    assert [x.tolist() for x, _ in pairs] == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("kind", [list, pd.Series, pd.Index, lambda x: pd.array(x, "string")])
def test_text_has_the_methods_that_scripts_call(kind):
    data = Dataset.from_tensor_slices(kind(["été", "two"]))
    one, batch = next(iter(data)), next(iter(data.batch(2)))
    assert one.numpy().decode("utf-8") == batch[0].numpy() == batch.numpy()[0].decode() == "été"
    assert [x.decode() for x in batch.numpy()] == ["été", "two"]
    assert next(data.as_numpy_iterator())[:2] == "ét"
    assert round((batch.numpy() == "two").mean(), 1) == 0.5


def test_strings_can_be_given_another_axis_before_a_model_and_inside_one():
    words = layers.StringLookup(vocabulary=["a", "b"], output_mode="multi_hot")
    data = Dataset.from_tensor_slices(["b", "a"]).batch(2)
    assert flat(data.map(lambda x: words(ops.expand_dims(x, -1)))) == [0, 0, 1, 0, 1, 0]
    assert ops.squeeze([["a"], ["b"]], 1).tolist() == ["a", "b"]

    word = mg.Input((), dtype="string")
    model = mg.Model(word, words(ops.expand_dims(word, 1)))
    model.compile(jit_compile=True)
    wanted = [[0, 0, 1], [0, 1, 0]]
    assert model.predict(data, verbose=0).tolist() == model(["b", "a"]).tolist() == wanted
