"""Convolutions, neurons and models on slides: no text is small, cut off or under other text."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def cnn(side):
    first = layers.Conv2D(4, 3, padding="same", activation="relu")
    rest = [layers.MaxPooling2D(), layers.Conv2D(5, 2), layers.Flatten(), layers.Dense(3)]
    return mg.Sequential([first, *rest])(noise(2, side, side, 2)).sum()


def dense(*sizes):
    return mg.Sequential([mg.Input(sizes[:1]), *[layers.Dense(n, "tanh") for n in sizes[1:]]])


def residual():
    h = x = mg.Input((2,))
    for _ in range(2):
        h = h + layers.Dense(2, "relu")(h)
    return mg.Model(x, h)


@pytest.mark.parametrize("show", ["forward", "backward"])
@pytest.mark.parametrize(
    "make",
    [
        lambda **how: mg.draw_conv(cnn(4), **how),
        lambda **how: mg.draw_conv(cnn(4), 1, **how),
        lambda **how: mg.draw_conv(cnn(14), **how),
        lambda **how: mg.draw_conv(cnn(14), 0, **how),
        lambda **how: mg.draw_conv(layers.Conv1D(2, 3, 2)(noise(1, 7, 2)).sum(), **how),
        lambda **how: mg.draw(dense(2, 2, 1), noise(2), 1, **how),
        lambda **how: mg.draw(dense(100, 30, 10, 3), noise(100), noise(3), **how),
        lambda **how: mg.draw(dense(*[3] * 13), noise(3), noise(3), **how),
        lambda **how: mg.draw(residual(), noise(2), noise(2), **how),
        lambda **how: mg.draw(dense(*[3] * 20), **how),
        lambda **how: mg.draw(residual(), **how),
    ],
)
def test_networks(make, show, slide_faults):
    picture = make(slide=True, show=show)
    assert [slide_faults(x) for x in (picture, *picture.frames()[2:3])] in ([[]], [[], []])


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: models.Perceptron().fit(np.eye(3), list("abc")), [1, 0, 0]),
        (lambda: models.McCullochPitts().fit(np.eye(3), [0, 1, 1]), [0, 1, 0]),
        (lambda: models.Maxnet(), [0.2, 0.4, 0.6, 0.8, 0.5]),
        (lambda: models.Hopfield().fit(noise(2, 9) > 0), [1] * 9),
    ],
)
def test_classical_networks(make, x, slide_faults):
    picture = mg.draw(make(), x, slide=True)
    assert slide_faults(picture) == slide_faults(picture.frames()[1]) == []
