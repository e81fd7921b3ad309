"""`minigrad play`: four ready playgrounds. Each is an ordinary use of `mg.playground`."""

from __future__ import annotations

from typing import Any

import minigrad as mg
from minigrad import layers
from minigrad.teaching.playground import Playground

from . import digits as handwriting

CLASSES = "sparse_categorical_crossentropy"
STEPS, BATCH = 32, 32  # of the text
MOST_RUNS = 4096  # of that many characters
MAX_TOKENS = 200  # rarer characters count as one


def sequences() -> Playground:
    """Three recurrent networks race to add two marked numbers of a long sequence."""
    mg.random.seed(3)
    models = {}
    for kind in (layers.SimpleRNN, layers.GRU, layers.LSTM):
        model = models[kind.__name__] = mg.Sequential(
            [mg.Input((30, 2)), kind(16), layers.Dense(1)]
        )
        model.compile(mg.optimizers.Adam(0.01), "mse")
    return mg.playground(
        models,
        *mg.datasets.adding_task(1024, steps=30),
        validation_data=mg.datasets.adding_task(128, steps=30),
        title="Add the marked numbers",
        steps_per_second=100,
    )


def spirals() -> Playground:
    """A small dense network tells three spirals apart."""
    mg.random.seed(0)
    hidden = [layers.Dense(16, "tanh", name=f"hidden_{i}") for i in (1, 2)]
    model = mg.Sequential([mg.Input((2,)), *hidden, layers.Dense(3, "softmax", name="classes")])
    model.compile(mg.optimizers.Adam(0.01), CLASSES, metrics=["accuracy"])
    return mg.playground(
        {"Dense network": model},
        *mg.datasets.spirals(320),
        validation_data=mg.datasets.spirals(160),
        title="Tell three spirals apart",
        steps_per_second=100,
    )


def digits() -> Playground:
    """A convolutional network reads digits."""
    mg.random.seed(0)
    stack: list[Any] = [
        mg.Input((handwriting.SIZE, handwriting.SIZE, 1)),
        layers.Conv2D(8, 5, padding="same", activation="relu", name="conv_1"),
        layers.MaxPooling2D(name="pool_1"),
        layers.Conv2D(16, 3, activation="relu", name="conv_2"),
        layers.MaxPooling2D(name="pool_2"),
        layers.Flatten(name="flatten"),
        layers.Dense(32, "relu", name="hidden"),
        layers.Dense(10, "softmax", name="digits"),
    ]
    model = mg.Sequential(stack)
    model.compile(mg.optimizers.Adam(0.003), CLASSES, metrics=["accuracy"])
    x, y = handwriting.digits(3328, seed=0)
    x = x / 255
    return mg.playground(
        {"ConvNet": model},
        x[256:],
        y[256:],
        validation_data=(x[:256], y[:256]),
        title="Read a digit",
        steps_per_second=30,
    )


def text(content: str) -> Playground:
    """An LSTM learns the start of a text, one character at a time."""
    mg.random.seed(0)
    content = content[: MOST_RUNS * STEPS]
    model = mg.models.LanguageModel.for_text(
        content, max_tokens=MAX_TOKENS, units=64, embedding_dim=16
    )
    model.compile(mg.optimizers.Adam(0.01, clipnorm=1.0), CLASSES, metrics=["accuracy"])
    x, y = model.examples(content, STEPS)
    held = min(len(x) // 10, 4 * BATCH)  # the last runs; a very short text has none to spare
    kept = len(x) - held
    return mg.playground(
        {"LSTM": model},
        x[:kept],
        y[:kept],
        BATCH,
        validation_data=(x[kept:], y[kept:]) if held else None,
        title="Learn to write",
    )


MADE_UP = {"sequences": sequences, "spirals": spirals, "digits": digits}
