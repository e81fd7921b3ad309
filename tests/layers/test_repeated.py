"""A layer that prepares batch after batch is compiled, and nothing else about it changes."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from minigrad.layers.base import repeated

import minigrad as mg
from minigrad import layers
from minigrad.compiler.jit import Compiled, costs

IMAGES = np.random.default_rng(0).random((4, 6, 6, 3), np.float32)
IDS = np.array([[0, 3, 3], [2, 1, 0]])


@pytest.fixture(autouse=True)
def compiling_always_pays(monkeypatch):
    pytest.importorskip("llvmlite")
    monkeypatch.setattr(repeated, "WORTH_A_LOOK", 0)
    monkeypatch.setattr(Compiled, "_pays", lambda *_: True)
    monkeypatch.setattr(costs, "WORTH_A_TRACE", 0)


def is_compiled(layer):
    return layer._repeated is not None and layer._repeated.compiled.status == "compiled"


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: layers.RandomFlip(seed=1), IMAGES),
        (lambda: layers.RandomRotation(0.2, seed=1), IMAGES[0]),
        (lambda: layers.Resizing(4, 9), IMAGES),
        (lambda: layers.CategoryEncoding(4), IDS),
        (lambda: layers.IntegerLookup(vocabulary=[3, 1]), IDS),
    ],
)
def test_it_gives_what_the_eager_layer_gives(make, x):
    layer, eager = make(), make()
    for _ in range(3):
        with layers.calling.setting(in_step=True):
            wanted = eager(x)
        np.testing.assert_allclose(layer(x), wanted, atol=1e-5)
    assert is_compiled(layer) and not is_compiled(eager)
    twins = copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))
    wanted = layer(x)
    for twin in twins:
        np.testing.assert_allclose(twin(x), wanted, atol=1e-5)


def test_a_new_setting_or_vocabulary_is_followed_and_bad_input_is_refused():
    resizing, lookup = layers.Resizing(4, 9), layers.IntegerLookup(vocabulary=[3])
    encoding = layers.CategoryEncoding(4)
    resizing(IMAGES), lookup(IDS), encoding(IDS)
    resizing.height = 2
    lookup.set_vocabulary([2, 3])
    assert resizing(IMAGES).shape == (4, 2, 9, 3)
    assert lookup(IDS).tolist() == [[0, 2, 2], [1, 0, 0]]
    with pytest.raises(ValueError, match="ids from 0 to 3, but got 4"):
        encoding(IDS + 1)


def test_a_gradient_still_passes():
    layer, x = layers.Resizing(12, 12), mg.Variable(IMAGES)
    layer(IMAGES)
    layer(x).sum().backward()
    np.testing.assert_allclose(x.grad, 4, 1e-5)
    weights, counting = mg.Variable(np.ones(IDS.shape)), layers.CategoryEncoding(4, "count")
    for _ in range(2):
        counting(IDS, count_weights=weights).sum().backward()
    np.testing.assert_array_equal(weights.grad, 2)


def test_a_subclass_and_a_model_that_must_be_eager_are_left_alone():
    class Counting(layers.RandomFlip):
        def vary(self, images):
            calls.append(len(images))
            return images

    calls, own = [], Counting()
    own(IMAGES), own(IMAGES), own(IMAGES)
    assert calls == [4, 4, 4]
    model = mg.Sequential([resizing := layers.Resizing(3, 3)])
    model.compile(jit_compile=False)
    model.predict(IMAGES, verbose=0)
    assert not is_compiled(resizing)


def test_threads_never_get_the_same_draw():
    layer, x = layers.RandomBrightness(0.5, (-9, 9), seed=0), np.zeros((4, 64, 64, 3))
    layer(x)
    with ThreadPoolExecutor(4) as pool:
        draws = set(pool.map(lambda _: tuple(layer(x)[:, 0, 0, 0].tolist()), range(200)))
    assert is_compiled(layer) and len(draws) == 200
