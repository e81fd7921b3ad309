"""Large arithmetic is skipped in a trace that "auto" makes, and the results are still right."""

import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.compiler.jit import Compiled
from minigrad.compiler.jit.sketch import Sketcher
from minigrad.compiler.trace import trace

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(16, 40, 40, 3)).astype("float32")


def convnet():
    mg.random.seed(0)
    body = [layers.Conv2D(16, 3, padding="same"), layers.BatchNormalization(), layers.ReLU()]
    body += [layers.MaxPool2D(), layers.Conv2D(16, 3), layers.Dropout(0.2), layers.Flatten()]
    return mg.Sequential([mg.Input(IMAGES.shape[1:]), *body, layers.Dense(3, "softmax")])


def test_a_sketch_writes_down_the_same_program_in_little_memory():
    model, optimizer, steps, peaks = convnet(), mg.optimizers.SGD(), [], []

    def step(x):
        loss = mg.losses.SparseCategoricalCrossentropy()(np.zeros(16), model(x, training=True))
        optimizer.minimize(loss, model.trainable_weights)

    for tape in (None, Sketcher(calls=100)):
        tracemalloc.start()
        program = trace(step, [IMAGES], ["x"], tape).program
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        steps.append([(x.op, x.shape, x.dtype, x.params) for x in program.steps])
    assert steps[0] == steps[1]
    assert peaks[1] < peaks[0] / 5


def test_a_few_large_steps_are_compiled_and_agree_with_eager():
    weights = []
    for jit in (False, "auto"):
        model = convnet()
        model.compile(mg.optimizers.SGD(1e-3), "sparse_categorical_crossentropy", jit_compile=jit)
        model.fit(IMAGES, np.arange(16) % 3, epochs=20, verbose=0)
        weights.append(np.concatenate([w.ravel() for w in model.get_weights()]))
    assert model.jit_status() == {"train": "compiled"}
    np.testing.assert_allclose(*weights, atol=2e-4)


def checked(x):
    if x.std() == 0:
        raise ValueError("The data is constant.")
    return x.sum()


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(
    "f",
    [
        lambda x: x.sum() if x.max() > x.min() else -x.sum(),
        lambda x: x[x > 0].sum(),
        checked,
    ],
)
def test_a_branch_that_stand_ins_get_wrong_is_traced_again(f):
    auto, x = Compiled(f, "auto"), RNG.normal(size=(1, 20_000))
    runs = list(auto.over([x], np.zeros((3, 1), int), passes=10_000))
    np.testing.assert_allclose(np.concatenate([y for _, y in runs]), f(mg.Tensor(x)).item())
    assert auto.status == "compiled"
    assert auto.replay(x) == pytest.approx(f(mg.Tensor(x)).item())


def test_a_long_trace_for_a_few_calls_is_given_up():
    done = []

    def chain(x):
        for _ in range(5000):
            x = mg.tanh(x)
        done.append(1)
        return x

    list(Compiled(chain, "auto", trusted=True).over([np.ones(2)], np.zeros((5, 1), int)))
    assert len(done) == 5
