"""By default, a user's own layers, losses and steps are compiled only if that changes nothing."""

import itertools
import logging
import random

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops

X = np.random.default_rng(0).normal(size=(64, 4, 3)).astype("float32")
Y = X.sum((1, 2))


def fitted(make, jit):
    """Fit the model that `make(log)` gives. Returns it, and all that a user could observe."""
    mg.utils.set_random_seed(0)
    log = []
    model, loss = made if isinstance(made := make(log), tuple) else (made, "mse")
    model.compile(mg.optimizers.SGD(0.01), loss, jit_compile=jit)
    model.predict(X[:2], verbose=0)
    callbacks = [mg.callbacks.LambdaCallback(on_epoch_end=getattr(model, "between", None))]
    history = model.fit(X, Y, batch_size=2, epochs=12, verbose=0, callbacks=callbacks).history
    weights = np.concatenate([w.ravel() for w in model.get_weights()])
    return model, [history["loss"], weights, log, np.random.rand(), random.random()]


def around(function, between=None):
    body = [layers.Flatten(), layers.Dense(3), layers.Lambda(function), layers.Dense(1)]
    model = mg.Sequential([mg.Input((4, 3)), *body])
    if between:
        model.between = between
    return model


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.parts = [layers.Dense(3, "tanh"), layers.Dropout(0.1), layers.LayerNormalization()]

    def call(self, x):
        seen = [x]
        for part in self.parts:
            seen.append(part(seen[-1]))
        self.add_loss(1e-3 * ops.mean(seen[1] ** 2))
        return x + seen[-1] / np.sqrt(x.shape[-1])


class Cell(layers.Layer):
    state_size = 3

    def build(self, shape):
        self.w = self.add_weight((6, 3))

    def call(self, x, states):
        h = ops.tanh(ops.concatenate([x, states[0]], -1) @ self.w)
        return h, [h]


class OwnStep(mg.Model):
    def __init__(self):
        super().__init__()
        self.head, self.tracker = layers.Dense(1), mg.metrics.Mean("loss")

    def call(self, x):
        return self.head(x.mean(1))

    def train_step(self, data):
        x, y = data
        loss = ops.mean((self(x)[:, 0] - y) ** 2)
        self.optimizer.minimize(loss, self.trainable_weights)
        self.tracker.update_state(loss)
        return {"loss": self.tracker.result()}


class Alternating(OwnStep):
    def train_step(self, data):
        self.head.bias.trainable = not self.head.bias.trainable
        return super().train_step(data)


def edited_array(log):
    gains = np.ones(3, "float32")
    return around(lambda x: x * gains, lambda *_: gains.__imul__(0.9))


def edited_setting(log):
    settings = {"gain": 1.0}
    return around(lambda x: x * settings["gain"], lambda e, _: settings.update(gain=1 / (e + 2)))


def rare_output(log):
    def function(x):
        if x[0, 0] > 2:
            log.append(1)
        return x

    return around(function)


def counting(log):
    ticket = itertools.count()
    return around(lambda x: x * (1 if next(ticket) < 200 else 0.5))


PURE = {
    "block": lambda log: mg.Sequential([Block(), layers.Flatten(), layers.Dense(1)]),
    "cell": lambda log: mg.Sequential([layers.RNN(Cell()), layers.Dense(1)]),
    "loss": lambda log: (around(lambda x: x / 2), lambda y, p: ops.sqrt((y - p[:, 0]) ** 2 + 1)),
    "step": lambda log: OwnStep(),
    "branch": lambda log: around(lambda x: x if x[0, 0] > 0 else x / 2),
}
CHANGING = {"array": edited_array, "setting": edited_setting, "rare output": rare_output}
IMPURE = {
    "log": lambda log: around(lambda x: log.append(len(x)) or x),
    "value": lambda log: around(lambda x: x - x.numpy().mean()),
    "numpy's noise": lambda log: around(lambda x: x + np.random.normal(size=x.shape) / 10),
    "python's noise": lambda log: around(lambda x: x if random.random() < 0.9 else x / 2),
    "logger": lambda log: around(lambda x: logging.getLogger("course").debug("step") or x),
    "iterator": counting,
    "new layer": lambda log: around(lambda x: layers.Dropout(0.2)(x, training=True)),
    "trainable": lambda log: Alternating(),
}


@pytest.mark.parametrize("name", PURE | CHANGING | IMPURE)
def test_the_default_gives_the_eager_results(name):
    make = (PURE | CHANGING | IMPURE)[name]
    (_, wanted), (model, found) = fitted(make, False), fitted(make, "auto")
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_allclose(a, b, rtol=2e-3, atol=2e-4)
    status = model.jit_status()["train"]
    if name in PURE:
        assert status == "compiled"
    elif name in IMPURE:
        assert status.startswith("eager")
        assert name == "new layer" or "test_own_code.py, line" in status


def test_a_model_says_why_it_did_not_compile():
    model = mg.Sequential([layers.Dense(1)])
    assert model.jit_status() == {}
    model.predict(X, verbose=0)
    assert "Too few" in model.jit_status()["predict"]


@pytest.mark.parametrize("activation", ["softmax", lambda x: ops.softmax(x)])
def test_a_model_compiles_once_its_data_is_mended(activation):
    model = mg.Sequential([layers.Dense(2, activation)])
    model.compile("sgd", "sparse_categorical_crossentropy")
    for _ in range(3):
        with pytest.raises((ValueError, IndexError)):
            model.fit(X[:, 0], np.full(64, 5), batch_size=2, epochs=20, verbose=0)
    model.fit(X[:, 0], np.ones(64, int), batch_size=2, epochs=20, verbose=0)
    assert model.jit_status()["train"] == "compiled"


@pytest.mark.parametrize("jit", [False, True])
def test_a_step_that_was_written_for_keras_2_trains_as_the_usual_one_does(jit):
    class Older(mg.Sequential):
        def train_step(self, data):
            x, y = data
            with mg.GradientTape() as tape:
                y_pred = self(x, training=True)
                loss = self.compiled_loss(y, y_pred, regularization_losses=self.losses)
            weights = self.trainable_weights
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
            self.compiled_metrics.update_state(y, y_pred)
            return {metric.name: metric.result() for metric in self.metrics}

    def history(kind):
        model = kind([layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")])
        model.compile("sgd", "mse", metrics=["mae"], jit_compile=jit)
        x = np.arange(10.0).reshape(5, 2) / 10
        return model.fit(x, x[:, 0], 2, epochs=2, shuffle=False, verbose=0).history

    older, usual = history(Older), history(mg.Sequential)
    assert older.keys() == usual.keys()
    np.testing.assert_allclose([older[name] for name in usual], list(usual.values()), 1e-5)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_step_that_never_calls_compute_loss_still_has_the_compiled_metrics(jit, batch_size):
    class Own(mg.Model):
        def call(self, x):
            return x

        def test_step(self, data):
            x, y = data
            metrics = [metric for metric in self.metrics if metric.name != "loss"]
            for metric in metrics:
                metric.update_state(y, self(x))
            return {metric.name: metric.result() for metric in metrics}

    model, x = Own(), np.array([[0.0], [1], [1], [1]])
    model.compile(metrics=["mae", "accuracy"], jit_compile=jit)
    for _ in range(2):
        logs = model.evaluate(x, np.ones(4), batch_size, verbose=0, return_dict=True)
        assert logs == {"mae": 0.25, "accuracy": 0.75}


def test_compiled_loss_refuses_penalties_that_it_would_leave_out():
    model = mg.Sequential([layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")])
    model.compile(loss="mse")
    y = model(np.ones((1, 1)))
    assert model.compiled_loss(y, y, None, model.losses).item() == pytest.approx(0.01)
    with pytest.raises(ValueError, match="by itself"):
        model.compiled_loss(y, y, None, [2 * model.losses[0]])
