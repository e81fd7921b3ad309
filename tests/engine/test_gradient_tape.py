"""GradientTape against derivatives by hand, with TensorFlow's rules on what a tape has seen."""

import gc
import weakref

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops

both = pytest.mark.parametrize("wrap", [lambda f: f, mg.jit], ids=["eager", "compiled"])


def values(nest):
    return mg.engine.tree.map(lambda x: x if x is None else x.tolist(), nest)


def test_the_result_has_the_form_of_the_sources_and_grad_is_left_alone():
    a, b, unused = mg.Variable([1.0, 2.0]), mg.Variable(3.0), mg.Variable(0.0)
    with mg.GradientTape(persistent=True) as tape:
        y = a * a * b
    found = tape.gradient(y, {"a": a, "rest": [b, unused]})
    assert values(found) == {"a": [6, 12], "rest": [5, None]}
    assert tape.gradient(y, unused, unconnected_gradients="zero").item() == 0
    assert tape.gradient([y, y], b, [np.array([1, 0]), None]).item() == 1 + 5
    assert tape.jacobian(y, a).tolist() == [[6, 0], [0, 12]]
    assert a.grad is None


def test_what_is_computed_outside_the_block_is_a_constant():
    w = mg.Variable(3.0)
    before = w * 2
    with mg.GradientTape(persistent=True) as tape:
        y = before * w
        with tape.stop_recording():
            aside = w * w
        y = y + aside
    assert values(tape.gradient(y, [w, before])) == [6, 3]
    assert tape.gradient(y * 2, w) is None


def test_only_watched_tensors_and_trainable_weights_have_gradients():
    w, frozen, x = mg.Variable(2.0), mg.Variable(5.0, trainable=False), mg.Tensor(7.0)
    with mg.GradientTape() as tape:
        y = w * frozen * x
    assert values(tape.gradient(y, [w, frozen, x])) == [35, None, None]
    with mg.no_grad(), mg.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch([frozen, x])
        y = w * frozen * x
    assert values(tape.gradient(y, [w, frozen, x])) == [None, 14, 10]
    assert not frozen.trainable and not x.requires_grad


@both
def test_tapes_nest(wrap):
    def slopes(x):
        with mg.GradientTape() as outer:
            outer.watch(x)
            with mg.GradientTape() as inner:
                inner.watch(x)
                middle = x * x
                y = middle * x
            first, at_middle = inner.gradient(y, [x, middle])
        return [first, at_middle, outer.gradient(first, x)]

    slopes = wrap(slopes)
    assert values([slopes(mg.Tensor(x)) for x in (2.0, 3.0)]) == [[12, 2, 12], [27, 3, 18]]


def test_a_persistent_tape_outlives_updates_but_old_steps_are_freed():
    weights, losses, firsts = [mg.Variable(2.0) for _ in range(4)], [], []
    for _ in range(5):
        with mg.GradientTape(persistent=True) as tape:
            loss = ops.prod(weights) * 1
        firsts.append(weakref.ref(loss.inputs[0]))
        losses.append(loss)
        slope = weights[0].item() ** 3
        for w in weights:
            w.assign_sub(0.01 * (g := tape.gradient(loss, w)))
            assert g.item() == pytest.approx(slope)
    gc.collect()
    assert [x() is None for x in firsts[:3]] == [True] * 3


class Taped(mg.Sequential):
    def train_step(self, data):
        x, y = data
        with mg.GradientTape() as tape:
            loss = self.compute_loss(y=y, y_pred=self(x, training=True))
        grads = tape.gradient(loss, self.trainable_weights)
        self.optimizer.apply_gradients(zip(grads, self.trainable_weights, strict=True))
        return {"loss": loss}


def test_a_train_step_with_a_tape_compiles_and_trains_as_the_usual_one():
    x, trained = np.random.default_rng(0).normal(size=(8, 4, 3)), []
    for kind, compiled in ((mg.Sequential, False), (Taped, False), (Taped, True)):
        mg.random.seed(0)
        model = kind([mg.Input((4, 3)), layers.SimpleRNN(2), layers.Dense(1)])
        model.compile("nadam", "mse", jit_compile=compiled)
        model.fit(x, x[:, 0, 0], batch_size=4, epochs=2, verbose=0)
        trained.append(np.concatenate([w.ravel() for w in model.get_weights()]))
    assert model.jit_status()["train"] == "compiled"
    np.testing.assert_allclose(trained[1:], [trained[0]] * 2, atol=1e-5)


def test_mistakes_are_named():
    w = mg.Variable(1.0)
    with mg.GradientTape() as tape:
        y = w * w
        with pytest.raises(TypeError, match="convert_to_tensor"):
            tape.watch(np.ones(2))
        with pytest.raises(TypeError, match="Only floats"):
            tape.watch(mg.Tensor([1]))
    tape.gradient(y, w)
    with pytest.raises(RuntimeError, match="persistent=True"):
        tape.gradient(y, w)


def test_one_output_of_a_frozen_model_has_a_gradient_for_another():
    x = mg.Input((3,))
    features = layers.Dense(2)(layers.Dense(4)(x))
    model = mg.Model(x, [features, (features**2).sum(1)])
    model.trainable = False
    with mg.GradientTape() as tape:
        found, score = model(np.ones((1, 3)))
    slope, of_kernel = tape.gradient(score, [found, model.weights[0]])
    np.testing.assert_allclose(slope, 2 * found.numpy())
    assert of_kernel is None and not found.inputs  # no graph is kept for what comes before it
