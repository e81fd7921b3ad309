"""Resizing, and the layers that vary images. A range of one value makes a random layer exact."""

from itertools import product

import numpy as np

from ..case import Case, data, layers, ops, statistical
from .layers import call, function
from .random_numbers import summary

IMAGES, ONE = data.floats(2, 5, 4, 2), data.floats(4, 6, 1)
PIXELS = data.between(0, 255, 2, 3, 4, 3)


def whole_numbers(library, f, x, *args):
    y = library.array(f(library.tensor(x.astype("uint8")), *args))
    return {"values": y, "type": y.dtype.name}


def in_a_model(library, layer, x):
    """Whether it changes the images when the model is called by hand, predicts and trains."""
    model = library.keras.Sequential([library.keras.Input(x.shape[1:]), layer])
    outputs = [model(x), model.predict(x, verbose=0), model(x, training=True)]
    return {"changed": [not np.allclose(library.array(y), x) for y in outputs]}


@statistical
def spread(library, layer):
    """The values that two pixels of a ramp take, over many draws."""
    ramp = 30 * np.arange(3)[:, None, None] + 20 * np.arange(3)[:, None] + 70
    x = np.broadcast_to(ramp, (20_000, 3, 3, 1)).astype("float32")
    y = library.array(layer(library.tensor(x)))
    return {"corner": summary(y[:, 0, 0]), "edge": summary(y[:, 1, 2])}


def flips(library, layer):
    y = layer(library.tensor(np.tile(np.arange(4.0).reshape(2, 2, 1), (100, 1, 1, 1))))
    return {"outcomes": np.unique(library.array(y).reshape(100, 4), axis=0)}


def crops(library, layer):
    x = library.tensor(np.tile(np.arange(12.0).reshape(3, 4, 1), (2, 1, 1, 1)))
    return {"outcomes": np.unique([library.array(layer(x)) for _ in range(100)], axis=0)}


def cases():
    # Keras' back ends disagree on "nearest" and on plain "bicubic"; see tests/ops/test_image.py.
    for size in ((3, 7), (10, 4), (2, 2)):
        yield Case(function, ops.image.resize, IMAGES, size)
        for kind in ("bilinear", "bicubic", "lanczos3"):
            yield Case(function, ops.image.resize, ONE, size, kind, True)
    yield Case(function, ops.image.resize, ONE, (3, 8), "lanczos5")
    for size in ((2, 6), (6, 2)):
        yield Case(call, layers.Resizing(*size, crop_to_aspect_ratio=True), IMAGES)
        yield Case(call, layers.Resizing(*size, pad_to_aspect_ratio=True, fill_value=2.0), IMAGES)
    yield Case(call, layers.Resizing(2, 3, antialias=True), ONE)
    yield Case(call, layers.Resizing(8, 12, "nearest"), ONE)
    yield Case(whole_numbers, layers.Resizing(2, 3), data.between(0, 255, 1, 7, 7, 1))
    for size in ((2, 3), (5, 1), (6, 6), (2, 8)):
        yield Case(call, layers.CenterCrop(*size), IMAGES)
    yield Case(call, layers.UpSampling2D((2, 3), interpolation="bilinear"), data.floats(1, 3, 2, 2))
    yield Case(function, ops.image.crop_images, IMAGES, 1, 2, target_height=2, target_width=1)
    yield Case(function, ops.image.crop_images, ONE, None, 0, 1, 2, 2)
    yield Case(function, ops.image.pad_images, IMAGES, 1, 0, 2, 3)
    yield Case(function, ops.image.pad_images, ONE, None, 1, 1, None, 9, 12)
    yield Case(function, ops.image.extract_patches, IMAGES, 2)
    yield Case(function, ops.image.extract_patches, ONE, (2, 3), (1, 2), padding="same")
    yield Case(function, ops.image.extract_patches, ONE, 2, 1, 2)

    modes = ("reflect", "wrap", "constant", "nearest")
    for mode, kind in product(modes, ("bilinear", "nearest")):
        options = {"fill_mode": mode, "interpolation": kind, "fill_value": 0.5}
        yield Case(call, layers.RandomRotation((0.11, 0.11), **options), ONE)
        yield Case(call, layers.RandomZoom((0.9, 0.9), (-0.3, -0.3), **options), ONE)
        yield Case(call, layers.RandomTranslation((0.3, 0.3), (-0.9, -0.9), **options), ONE)
    yield Case(call, layers.RandomRotation((-0.3, -0.3)), IMAGES)
    yield Case(call, layers.RandomZoom((0.4, 0.4)), IMAGES)
    yield Case(call, layers.RandomBrightness((0.2, 0.2)), PIXELS)
    yield Case(call, layers.RandomContrast(0.0, (50, 200)), PIXELS)
    for layer in (
        *(layers.RandomRotation(0.1), layers.RandomZoom(0.3), layers.RandomZoom(0.1, (-0.5, 0))),
        *(layers.RandomTranslation(0.2, (0, 0.3)), layers.RandomBrightness(0.2)),
        *(layers.RandomContrast(0.5), layers.RandomContrast((0.3, 0.6))),
    ):
        yield Case(spread, layer)
    yield Case(in_a_model, layers.RandomRotation((0.2, 0.3)), PIXELS)
    for mode in ("horizontal", "vertical", "horizontal_and_vertical"):
        yield Case(flips, layers.RandomFlip(mode))
    yield Case(crops, layers.RandomCrop(2, 2))
