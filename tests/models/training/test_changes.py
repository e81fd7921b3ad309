"""Whatever is changed during or between fits takes effect, eager and compiled alike."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.callbacks import LambdaCallback

RNG = np.random.default_rng(3)
X, Y = RNG.normal(size=(8, 2)).astype("float32"), [*RNG.normal(size=(2, 8, 1)).astype("float32")]


def two_heads(jit):
    mg.random.seed(0)
    x = mg.Input((2,))
    h = layers.Rescaling([1.0, 2.0], name="scale")(x)
    options = {"kernel_regularizer": "l2", "kernel_constraint": mg.constraints.MaxNorm(9)}
    h = layers.Dense(3, "tanh", name="hidden", **options)(h)
    model = mg.Model(x, [layers.Dense(1, name=name)(h) for name in "ab"])
    rate = mg.optimizers.schedules.PiecewiseConstantDecay([1], [0.2, 0.1])
    losses, metrics = [mg.losses.Huber(), "mse"], {"a": [mg.metrics.MeanMetricWrapper(off, by=1)]}
    model.compile(mg.optimizers.SGD(rate), losses, [1, 2], metrics, jit_compile=jit)
    return model, rate


def off(y_true, y_pred, by):
    return abs(y_true - y_pred + by)[:, 0]


def put(items, key, value):
    items[key] = value


def hidden(model):
    return model.get_layer("hidden")


CHANGES = {
    "loss weights": lambda m, _: put(m.compile_arguments["loss_weights"], 1, 0.1),
    "loss": lambda m, _: setattr(m, "loss", "mae"),
    "loss's setting": lambda m, _: setattr(m.loss[0], "delta", 0.1),
    "metric's options": lambda m, _: put(m.metrics[1].options, "by", 5),
    "optimizer": lambda m, _: setattr(m, "optimizer", "adam"),
    "optimizer's setting": lambda m, _: setattr(m.optimizer, "clipvalue", 0.01),
    "compile": lambda m, _: m.compile("adam", "mae", jit_compile=m.jit_compile),
    "schedule's setting": lambda _, rate: setattr(rate, "values", (0.2, 0.3)),
    "layer's list": lambda m, _: put(m.get_layer("scale").scale, 0, 5.0),
    "activation": lambda m, _: setattr(hidden(m), "activation", mg.relu),
    "frozen weight": lambda m, _: setattr(hidden(m).kernel, "trainable", False),
    "new constraint": lambda m, _: setattr(hidden(m).bias, "constraint", mg.constraints.UnitNorm()),
    "constraint's setting": lambda m, _: setattr(hidden(m).kernel.constraint, "max_value", 0.1),
    "no regularizer": lambda m, _: setattr(hidden(m).kernel, "regularizer", None),
    "regularizer's setting": lambda m, _: setattr(hidden(m).kernel.regularizer, "l2", 0.5),
    "weight decay": lambda m, _: setattr(m.optimizer, "weight_decay", 0.5),
}


def figures(jit, change, hook="on_epoch_end"):
    model, rate = two_heads(jit)
    calls = []

    def once(*_):
        calls.append(None)
        if len(calls) == 2:
            change(model, rate)

    options = {"callbacks": [LambdaCallback(**{hook: once})], "validation_data": (X, Y)}
    history = model.fit(X, Y, epochs=3, verbose=0, **options).history
    return np.concatenate([*history.values(), *[w.ravel() for w in model.get_weights()]])


@pytest.mark.parametrize("name", CHANGES)
def test_a_callbacks_change_takes_effect(name):
    eager, unchanged = figures(False, CHANGES[name]), figures(False, lambda *_: None)
    assert eager.shape != unchanged.shape or not np.allclose(eager, unchanged, atol=1e-4)
    np.testing.assert_allclose(figures(True, CHANGES[name]), eager, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("hook", ["on_test_begin", "on_batch_end"])
def test_so_does_one_just_before_validation(hook):
    eager, compiled = (figures(jit, CHANGES["no regularizer"], hook) for jit in (False, True))
    np.testing.assert_allclose(compiled, eager, rtol=1e-4, atol=1e-6)


def test_a_repeated_prediction_follows_an_edited_list():
    model = mg.Sequential([mg.Input((2,)), scale := layers.Rescaling([1.0, 2.0])])
    model.jit_compile = True
    for first in (1.0, 1.0, 5.0):
        scale.scale[0] = first
        assert model.predict_on_batch(np.ones((1, 2), "float32")).tolist() == [[first, 2]]


def test_a_loss_weight_may_be_a_variable(jit):
    model, factor = mg.Sequential([layers.Identity()]), mg.Variable(2.0, trainable=False)
    model.compile("sgd", "mae", [factor], jit_compile=jit)
    for value in (1.0, 3.0):
        factor.assign(value)
        assert model.test_on_batch([[2.0]], [0.0]) == 2 * value


def compiled_model(**options):
    mg.random.seed(0)
    model = mg.Sequential([mg.Input((2,)), layers.Dense(1)])
    model.compile(**{"optimizer": "sgd", "loss": "mse", "jit_compile": True} | options)
    return model


SETTINGS = {
    "optimizer": "adam",
    "loss": "mae",
    "jit_compile": False,
    "run_eagerly": True,
    "steps_per_execution": 4,
}


def behaviour(model, monkeypatch):
    """The loss of a fit, the batches that a callback hears of, and whether every step is Python."""
    batches, steps, step = [], [], type(model).train_step
    with monkeypatch.context() as patch:
        patch.setattr(mg.Sequential, "train_step", lambda m, data: steps.append(1) or step(m, data))
        count = LambdaCallback(on_batch_end=lambda batch, logs: batches.append(batch))
        loss = model.fit(X, Y[0], 1, 1, 0, [count]).history["loss"][0]
    return round(loss, 4), batches, len(steps) == len(X)


@pytest.mark.parametrize("name", SETTINGS)
def test_assigning_a_setting_is_like_compiling_with_it(name, monkeypatch, tmp_path):
    model, given = compiled_model(), compiled_model(**{name: SETTINGS[name]})
    model.evaluate(X, Y[0], verbose=0)
    setattr(model, name, SETTINGS[name])
    model.save(tmp_path / "m.keras")
    expected = behaviour(given, monkeypatch)
    assert expected != behaviour(compiled_model(), monkeypatch)
    for each in (model, mg.models.load_model(tmp_path / "m.keras")):
        assert behaviour(each, monkeypatch) == expected
    if name != "run_eagerly":
        with pytest.raises(ValueError, match="nonsense"):
            setattr(model, name, "nonsense")


def test_every_other_attribute_of_a_model_is_refused_or_read_afresh():
    model, layer = compiled_model(), layers.Identity()
    names = {n for n in dir(model) if n[0] != "_" and not callable(getattr(type(model), n, None))}
    read_afresh = {"stop_training", "stop_evaluating", "stop_predicting", "seed_generator"}
    read_afresh |= {"column_names", "any_length", "input_names", "output_names", "history"}
    for name in names - {*dir(layer), *SETTINGS, *read_afresh}:
        with pytest.raises(AttributeError, match=name):
            setattr(model, name, None)


@pytest.mark.parametrize("hook", ["on_epoch_begin", "on_batch_begin", "on_batch_end"])
def test_stop_training_ends_after_one_more_step(jit, hook):
    model = compiled_model(jit_compile=jit)
    stop = LambdaCallback(**{hook: lambda *_: setattr(model, "stop_training", True)})
    model.fit(X, Y[0], 1, 5, 0, [stop])
    assert model.optimizer.iterations == 1


def test_evaluating_and_predicting_can_be_stopped_too():
    model = compiled_model(jit_compile=False)
    stop = LambdaCallback(
        on_test_batch_end=lambda *_: setattr(model, "stop_evaluating", True),
        on_predict_batch_end=lambda *_: setattr(model, "stop_predicting", True),
    )
    assert model.evaluate(X, Y[0], 2, 0, callbacks=[stop]) == model.test_on_batch(X[:2], Y[0][:2])
    assert len(model.predict(X, 2, 0, callbacks=[stop])) == 2
    assert len(model.predict(X, 2, 0)) == len(X)


@pytest.mark.parametrize("hook", ["on_epoch_end", "on_batch_end"])
@pytest.mark.parametrize("key", ["b", 1])
def test_an_edit_of_the_losses_counts(jit, hook, key):
    x = mg.Input((1,))
    model = mg.Model(x, [mg.layers.Dense(1, name=n, kernel_initializer="ones")(x) for n in "ab"])
    chosen = ["mae", "mae"] if key == 1 else {"a": "mae", "b": "mae"}
    model.compile(mg.optimizers.SGD(0.0), chosen, jit_compile=jit)
    edit = mg.callbacks.LambdaCallback(**{hook: lambda *_: chosen.__setitem__(key, "mse")})
    history = model.fit([[3.0]], [[0.0], [0.0]], epochs=3, callbacks=[edit], verbose=0).history
    assert history["loss"] == [3 + 3, 3 + 9, 3 + 9]
    chosen[key] = "mae"
    assert model.evaluate([[2.0]], [[0.0], [0.0]], verbose=0) == [4, 2, 2]
