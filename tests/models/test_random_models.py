"""Random models of every layer family learn the same, whether compiled or not."""

import copy

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, optimizers, regularizers
from minigrad.compiler.jit import Compiled

ROWS, BATCH, STEPS = 8, 4, 4


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def recurrent(rng, sequences):
    kind = pick(rng, layers.SimpleRNN, layers.GRU, layers.LSTM, layers.SimplifiedGRU)
    layer = kind(
        3,
        return_sequences=sequences,
        dropout=pick(rng, 0, 0.3),
        recurrent_dropout=pick(rng, 0, 0.3),
        go_backwards=pick(rng, False, True),
        stateful=pick(rng, False, False, True),
        truncate=pick(rng, None, 2),
    )
    return pick(rng, layer, layer, layers.Bidirectional(layer))


def anywhere(rng, x):
    return pick(
        rng,
        layers.BatchNormalization(momentum=0.5),
        layers.LayerNormalization(),
        layers.Dropout(0.3),
        layers.GaussianNoise(0.1),
        layers.LeakyReLU(),
        layers.Dense(3, "gelu", kernel_regularizer="l2", kernel_constraint="unit_norm"),
        layers.Dense(3, "tanh", activity_regularizer=regularizers.L1(0.01)),
        lambda x: pick(rng, layers.add, layers.multiply, layers.concatenate)([x, mg.tanh(x)]),
    )(x)


def sequence_model(rng):
    if rng.random() < 0.5:
        data, entry = rng.integers(0, 4, (ROWS, STEPS)), mg.Input((STEPS,), BATCH, "int32")
        x = layers.Embedding(4, 3, mask_zero=True)(entry)
    else:
        data = rng.normal(size=(ROWS, STEPS, 2)) * (rng.random((ROWS, STEPS, 1)) < 0.7)
        x = layers.Masking()(entry := mg.Input((STEPS, 2), BATCH))
    x = pick(
        rng,
        recurrent(rng, True),
        lambda x: layers.MultiHeadAttention(2, 2, dropout=0.2)(x, x, use_causal_mask=True),
        layers.Conv1D(3, 2, padding="causal", dilation_rate=2),
        layers.TimeDistributed(layers.Dense(3, "tanh")),
    )(anywhere(rng, x))
    last = pick(rng, recurrent(rng, False), layers.GlobalAveragePooling1D(), layers.Identity())
    return data, entry, last(anywhere(rng, x))


def image_model(rng):
    entry = mg.Input((6, 5, 2), BATCH)
    kind = pick(rng, layers.Conv2D, layers.Conv2DTranspose)
    x = kind(3, 2, pick(rng, 1, 2), pick(rng, "same", "valid"), activation="tanh")(entry)
    x = pick(
        rng,
        layers.MaxPooling2D(2, padding="same"),
        layers.AveragePooling2D(2, 1, "same"),
        layers.UpSampling2D(),
        layers.ZeroPadding2D(),
        layers.SpatialDropout2D(0.3),
    )(anywhere(rng, x))
    last = pick(rng, layers.Flatten(), layers.GlobalMaxPooling2D(), layers.GlobalAveragePooling2D())
    return rng.normal(size=(ROWS, 6, 5, 2)), entry, last(x)


def random_task(rng):
    """A model that is not compiled yet, the arguments of its `compile`, and those of its `fit`."""
    x, entry, features = pick(rng, sequence_model, sequence_model, image_model)(rng)
    labels = rng.integers(0, 3, (ROWS, *features.shape[1:-1]))
    activation, loss, y, metric = pick(
        rng,
        ("softmax", "sparse_categorical_crossentropy", labels, "accuracy"),
        ("softmax", "categorical_crossentropy", np.eye(3)[labels], "categorical_crossentropy"),
        ("sigmoid", "binary_crossentropy", np.eye(3)[labels], "precision"),
        (None, pick(rng, "mse", "huber"), np.eye(3)[labels], "mae"),
    )
    model = mg.Model(entry, layers.Dense(3, activation)(anywhere(rng, features)))
    rule = pick(rng, optimizers.SGD, optimizers.Adam, optimizers.AdamW, optimizers.RMSprop)
    optimizer = rule(0.01, **pick(rng, {}, {"clipnorm": 0.1}, {"global_clipnorm": 0.1}))
    how = {"optimizer": optimizer, "loss": loss, "metrics": [metric], "weighted_metrics": [metric]}
    weights = pick(rng, None, rng.random(ROWS), rng.random(labels.shape))
    return model, how, {"x": x, "y": y, "sample_weight": weights, "validation_data": (x, y)}


def two_fits(task, jit):
    """The histories and the weights, with a layer frozen and settings changed half way."""
    model, how, data = copy.deepcopy(task)
    mg.random.seed(0)
    model.compile(**how, jit_compile=jit)
    first = model.fit(**data, epochs=2, verbose=0).history
    model.optimizer.learning_rate = 0.02
    model.layers[1].trainable = False
    for layer in model.walk():
        if isinstance(layer, layers.Dropout):
            layer.rate = 0.1
    second = model.fit(**data, verbose=0).history
    return [*first.values(), *second.values(), *model.get_weights()]


@pytest.mark.parametrize("seed", range(10))
def test_compiled_and_eager_fits_agree(seed, monkeypatch):
    mg.config.set_floatx("float64")  # in float32, Adam turns a gradient's rounding into a step
    task = random_task(np.random.default_rng(seed))
    eager = two_fits(task, False)
    monkeypatch.setattr(Compiled, "_eagerly", None)  # so that falling back fails
    for found, wanted in zip(two_fits(task, True), eager, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-7)
