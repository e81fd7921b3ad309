import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


def table(model, **options):
    printed = []
    model.summary(print_fn=printed.append, **options)
    return printed[0]


@pytest.mark.parametrize(
    ("first", "shape"),
    [
        (lambda: layers.Dense(2, input_shape=(3,)), (None, 3)),
        (lambda: layers.Dense(2, input_dim=3), (None, 3)),
        (lambda: layers.Embedding(9, 2, input_length=5), (None, 5)),
        (lambda: layers.GRU(2, batch_input_shape=(4, 5, 3), stateful=True), (4, 5, 3)),
        (lambda: layers.Bidirectional(layers.GRU(2, input_shape=(5, 3))), (None, 5, 3)),
        (lambda: layers.InputLayer(input_shape=(3,)), (None, 3)),
    ],
)
def test_older_ways_to_give_the_input_shape(first, shape):
    model = mg.Sequential([first(), layers.Dense(1)])
    assert model.built and model.input_shape == shape


def test_without_an_input_it_is_built_by_its_first_data():
    model = mg.Sequential([layers.GRU(2), layers.Dense(1)])
    assert "unbuilt" in table(model) and model.weights == []
    model(np.ones((4, 5, 3)))
    assert model.input_shape == (None, 5, 3)
    assert model(np.ones((1, 9, 3))).shape == (1, 1)


def test_add_and_pop():
    model = mg.Sequential()
    model.add(mg.Input((3,)))
    model.add(layers.Dense(4, name="hidden"))
    model.add(layers.Dense(2))
    x = np.ones((1, 3))
    model.pop()
    assert model.output_shape == (None, 4) and model.count_params() == 16
    np.testing.assert_array_equal(model(x), model.get_layer("hidden")(x))


def test_a_last_axis_of_size_one_is_supplied():
    model = mg.Sequential([mg.Input((4, 4, 1)), layers.Conv2D(1, 3)])
    x = np.arange(32, dtype="uint8").reshape(2, 4, 4)
    np.testing.assert_array_equal(model(x), model(x[..., None]))


def test_summary():
    inner = mg.Sequential([layers.BatchNormalization(name="norm")], name="inner")
    model = mg.Sequential([mg.Input((None, 8)), layers.LSTM(32, name="memory"), inner], name="net")
    lines = [line.split() for line in table(model, expand_nested=True).splitlines()]
    assert ["memory", "(LSTM)", "(None,", "32)", "5,248"] in lines
    assert [">", "norm", "(BatchNormalization)", "(None,", "32)", "128"] in lines
    assert [line[-1] for line in lines[-3:]] == ["5,376", "5,312", "64"]
