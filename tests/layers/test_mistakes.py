"""A beginner's mistakes get errors that say how to mend them."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


def ones(*shape):
    return np.ones(shape)


def built(layer, *shape):
    layer(ones(*shape))
    return layer


def image_model():
    return mg.Sequential([mg.Input((8, 8, 1)), layers.Conv2D(2, 3)])


def disconnected():
    return mg.Model(mg.Input((2,)), layers.Dense(1)(mg.Input((2,))))


def twice_named():
    x = mg.Input((2,))
    return mg.Model(x, layers.Dense(1, name="a")(layers.Dense(1, name="a")(x)))


def two_inputs():
    a, b = mg.Input((2,), name="a"), mg.Input((2,), name="b")
    return mg.Model([a, b], a + b)


MISTAKES = [
    (lambda: layers.Dense(2)(ones(3)), r"x\[None\]"),
    (lambda: layers.Conv2D(2, 3)(ones(4, 8, 8)), r"channels axis.*x\[\.\.\., None\]"),
    (lambda: layers.Conv2D(2, 9)(ones(4, 8, 8, 1)), 'padding="same"'),
    (lambda: layers.LSTM(2)(ones(4, 8)), "return_sequences=True"),
    (lambda: layers.LSTM(2)(ones(4, 0, 3)), "at least one step"),
    (lambda: layers.LSTM(2)(ones(4, 5, 3), initial_state=ones(4, 2)), "2 tensor"),
    (lambda: layers.LSTM(2)(ones(4, 5, 3), mask=ones(4, 6)), r"mask of shape \(4, 5\)"),
    (lambda: layers.LSTM(2, stateful=True)(mg.Input((5, 3))), "batch_size"),
    (lambda: layers.LSTM(2, return_sequence=True), "Did you mean 'return_sequences'"),
    (lambda: layers.LSTM(2, recurent_dropout=0.1), "Did you mean 'recurrent_dropout'"),
    (lambda: layers.RNN(layers.LSTM(2)), "LSTMCell"),
    (lambda: layers.Bidirectional(layers.LSTM), r"LSTM\(32\)"),
    (lambda: built(layers.Dense(2), 1, 3)(ones(1, 4)), "built for 3 features, but got 4"),
    (lambda: built(layers.GRU(2), 1, 5, 3)(ones(1, 5, 4)), "built for 3 features, but got 4"),
    (lambda: layers.Dense(2)(layers.Flatten()(mg.Input((None, 3)))), "global pooling"),
    (lambda: layers.Dense(2)(layers.GRU(2, return_state=True)(ones(1, 5, 3))), "one tensor"),
    (lambda: layers.Dense(2)(layers.Flatten()), "Call that layer first"),
    (lambda: layers.Dense(2, activation="rleu"), "Did you mean 'relu'"),
    (lambda: layers.Dense(2, activation=layers.ReLU), r"ReLU\(\)"),
    (lambda: layers.Dense(1, activation="softmax"), "sigmoid"),
    (lambda: layers.Activation("softmax")(ones(4, 1)), "sigmoid"),
    (lambda: layers.Dense(2.5), "whole number"),
    (lambda: layers.Dense(2, dtype="mixed_float16"), "float32"),
    (lambda: layers.Dense(2)([[1, 2], [3]]), "pad_sequences"),
    (lambda: layers.Embedding(5, 2)([[1, 2], [3]]), "pad_sequences"),
    (lambda: layers.Embedding(5, 2)([["a", "b"]]), "into numbers"),
    (lambda: layers.Dropout(50), "below 1"),
    (lambda: layers.Conv2D(2, 3, padding="causal"), "'valid', 'same'"),
    (lambda: layers.Conv2D(2, 3, data_format="channels_first"), "does not support"),
    (lambda: layers.Conv2D(2, 1, groups=2)(ones(1, 2, 2, 3)), "equal groups"),
    (lambda: layers.UpSampling2D(interpolation="area"), "'bilinear'"),
    (lambda: layers.GroupNormalization()(ones(1, 6)), "6 channels into 32"),
    (lambda: mg.config.set_dtype_policy("mixed_float16"), "Mixed precision"),
    (lambda: mg.Variable(initializer="ones"), "known sizes"),
    (lambda: mg.Variable("ones", (2,)), "shape by name"),
    (lambda: mg.Variable([1.0], shape=(2,)), r"value of shape \(1,\)"),
    (lambda: layers.Cropping1D(2)(ones(1, 4, 1)), "Crop less"),
    (lambda: layers.Conv1DTranspose(1, 3, output_padding=1)(ones(1, 4, 1)), "below its strides"),
    (lambda: layers.PReLU()(mg.Input((None, 3))), "size of axis 1"),
    (lambda: layers.RandomFlip("sideways"), "'horizontal'"),
    (lambda: layers.RandomRotation(30), "from -1 to 1"),
    (lambda: layers.RandomFlip()(mg.Input((28, 28))), "one channel"),
    (lambda: layers.Resizing(10**9, 1)(ones(2, 2, 1)), "65,536"),
    (lambda: layers.Reshape((5,))(ones(2, 6)), "6 values"),
    (lambda: layers.Flatten(mg.Input((2,))), r"Flatten\(\)\(x\)"),
    (lambda: layers.Add()(ones(2, 3), ones(2, 3)), r"\[a, b\]"),
    (lambda: layers.Add()([ones(2, 3), ones(2, 4)]), "Concatenate"),
    (lambda: layers.Concatenate()([ones(2, 3, 1), ones(2, 4, 1)]), "differ on axis -1 only"),
    (lambda: layers.MultiHeadAttention(2, 2)(ones(1, 3, 4)), r"layer\(x, x\)"),
    (lambda: mg.Input(784), r"\(784,\)"),
    (lambda: np.sin(mg.Input((2,))), "ufuncs|Lambda"),
    (lambda: np.asarray(mg.Input((2,))), "Lambda"),
    (lambda: mg.Sequential([layers.Flatten]), r"Flatten\(\.\.\.\)"),
    (lambda: mg.Sequential(layers.Dense(2), layers.Dense(2)), "in a list"),
    (lambda: mg.Sequential([mg.relu]), "Lambda"),
    (lambda: mg.Sequential()(ones(1, 2)), "no layers"),
    (lambda: image_model()(ones(8, 8, 1)), r"x\[None\]"),
    (lambda: image_model()(ones(8, 8)), r"x\[None\]"),
    (lambda: image_model()(ones(4, 64)), r"\(None, 8, 8, 1\), but got \(4, 64\)"),
    (lambda: image_model().get_layer("nothing"), "no layer 'nothing'"),
    (lambda: mg.Model(mg.Input((2,)), layers.Dense(2)), r"Dense\(8\)\(x\)"),
    (lambda: two_inputs()(ones(1, 2)), "takes 2 input"),
    (lambda: two_inputs()({"a": ones(1, 2), "c": ones(1, 2)}), r"named \['a', 'b'\]"),
    (disconnected, "not among the model's inputs"),
    (twice_named, "2 layers named 'a'"),
]


@pytest.mark.parametrize(("mistake", "advice"), MISTAKES)
def test_the_error_gives_advice(mistake, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        mistake()


def test_a_layer_that_wraps_another_library_is_said_to_be_left_out():
    with pytest.raises(AttributeError, match="out of minigrad's scope"):
        layers.TFSMLayer("folder")
