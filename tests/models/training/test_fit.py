import copy
import pickle
import signal
import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import callbacks, layers
from minigrad.optimizers import NotFiniteError

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(22, 3)).astype("float32"), RNG.normal(size=22).astype("float32")
QUIET = {"verbose": 0}


def net(jit="auto", *middle, optimizer="adam", **options):
    mg.random.seed(1)
    model = mg.Sequential([mg.Input((3,)), layers.Dense(4, "tanh"), *middle, layers.Dense(1)])
    model.compile(optimizer, "mse", jit_compile=jit, **options)
    return model


def passthrough(size, loss, jit, activation=None, **options):
    model = mg.Sequential([mg.Input((size,)), layers.Activation(activation)])
    model.compile("sgd", loss, jit_compile=jit, **options)
    return model


def assert_same(first, second, tolerance=1e-5):
    for a, b in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


def test_a_seeded_fit_with_dropout_is_the_same_eager_and_compiled():
    models = [net(jit, layers.Dropout(0.5, seed=0)) for jit in (False, True)]
    histories = [m.fit(X, Y, 4, 3, validation_split=0.2, **QUIET).history for m in models]
    assert_same(*models)
    np.testing.assert_allclose(histories[0]["val_loss"], histories[1]["val_loss"], rtol=1e-4)


def test_evaluate_does_not_depend_on_the_batch_size(jit):
    model = passthrough(1, "mse", jit, metrics=[mg.metrics.RootMeanSquaredError()])
    found = model.evaluate([[0], [0], [0], [0], [5]], [0] * 5, batch_size=4, **QUIET)
    assert found == pytest.approx([5, 5**0.5])


def test_nor_does_it_under_a_mask(jit):
    model = mg.Sequential([layers.Embedding(4, 3, mask_zero=True), layers.Dense(2, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["acc"], jit_compile=jit)
    x, y = np.array([[1, 2, 3], [2, 0, 0], [3, 0, 0]]), np.array([[0, 1, 0], [1, -1, 0], [0, 0, 0]])
    p = model.predict(x, **QUIET)[x > 0]
    expected = -np.log(p[range(5), y[x > 0]]).mean(), (p.argmax(-1) == y[x > 0]).mean()
    for size in (1, 2):
        assert model.evaluate(x, y, size, **QUIET) == pytest.approx(expected, rel=1e-5)


def test_accuracy_suits_the_loss(jit):
    logits = passthrough(1, mg.losses.BinaryCrossentropy(True), jit, metrics=["accuracy"])
    assert logits.evaluate([[0.2], [-0.2]], [1, 0], **QUIET)[1] == 1
    labels = passthrough(3, "binary_crossentropy", jit, metrics=["accuracy"])
    assert labels.evaluate([[0.6, 0.9, 0.1]], [[1, 1, 0]], **QUIET)[1] == 1


def test_a_nan_names_its_row_and_leaves_the_last_good_step(jit):
    x = X.copy()
    x[9, 1] = np.nan
    model, twin = (
        net(jit, layers.BatchNormalization(), layers.Dropout(0.5, seed=0)) for _ in range(2)
    )
    with pytest.raises(ValueError, match=r"step 3 of epoch 1.*row 9 holds nan"):
        model.fit(x, Y, 4, shuffle=False, **QUIET)
    twin.fit(X[:8], Y[:8], 4, shuffle=False, **QUIET)
    for each in (model, twin):
        each.fit(X, Y, 4, shuffle=False, **QUIET)
    assert_same(model, twin, 0)


def test_a_diverging_loss_stops_with_finite_weights(jit):
    model = net(jit, optimizer=mg.optimizers.SGD(1e4))
    with pytest.raises(FloatingPointError, match="lower learning rate"):
        model.fit(X, Y, 11, 50, **QUIET)
    assert all(np.isfinite(w).all() for w in model.get_weights())
    assert model.fit(X, Y, 11, 50, 0, [callbacks.TerminateOnNaN()]).epoch == []


def test_dicts_are_matched_by_name(jit):
    b, a = mg.Input((1,), name="b"), mg.Input((1,), name="a")
    model = mg.Model([b, a], [layers.Activation(None, name=n)(x) for n, x in (("q", b), ("p", a))])
    model.compile("sgd", {"p": "mae", "q": "mse"}, {"p": 10}, {"q": ["mae"]}, jit_compile=jit)
    x, y = {"a": [[2.0]], "b": [[3.0]]}, {"p": [0.0], "q": [0.0]}
    found = model.evaluate(x, y, return_dict=True, **QUIET)
    assert found == {"loss": 29, "q_loss": 9, "p_loss": 2, "q_mae": 3}
    assert model.compute_loss(x, y).item() == 29
    with pytest.raises(ValueError, match="no such output"):
        model.evaluate(x, {"p": [0.0], "r": [0.0]}, **QUIET)


def test_a_class_that_is_never_trained_on_is_warned_of():
    model = mg.Sequential([layers.Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    with pytest.warns(UserWarning, match="class 2, which is never trained on"):
        model.fit(X[:6], [0, 0, 1, 1, 2, 2], validation_split=0.34, **QUIET)


def test_every_kind_of_data_gives_the_same_weights(jit, tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.setattr(mg.models.training.data, "CHUNK", 30)
    np.save(tmp_path / "x.npy", X.astype(float))
    reference = net(jit)
    reference.fit(X, Y, 4, 2, shuffle=False, **QUIET)

    def batches():
        yield from ((X[i : i + 4], Y[i : i + 4]) for i in range(0, 22, 4))

    def endless():
        while True:
            yield from batches()

    for x, y, steps in [
        (X.tolist(), Y.tolist(), None),
        (list(X), mg.Tensor(Y), None),
        (np.asfortranarray(X), Y[:, None], None),
        (pandas.DataFrame(X).astype({0: float}), pandas.Series(Y, index=range(22, 0, -1)), None),
        (np.load(tmp_path / "x.npy", mmap_mode="r"), Y.astype(">f4"), None),
        (batches, None, None),
        (endless(), None, 6),
    ]:
        model = net(jit)
        model.fit(x, y, None if y is None else 4, 2, shuffle=False, steps_per_epoch=steps, **QUIET)
        assert_same(model, reference)
    with pytest.warns(UserWarning, match="ran out before epoch 2"):
        model.fit(batches(), epochs=2, **QUIET)
    np.testing.assert_allclose(model.predict(batches(), **QUIET), model(X), atol=1e-5)


@pytest.mark.parametrize("frame", [False, True])
def test_the_data_is_not_copied(jit, frame):
    x, y = np.ones((80_000, 100)), np.ones(80_000)
    x = pytest.importorskip("pandas").DataFrame(x).astype({0: int}) if frame else x[:, ::-1]
    model = mg.Sequential([layers.Dense(1)])
    model.compile("adam", "mse", jit_compile=jit)
    model.fit(x[:1000], y[:1000], 1000, **QUIET)
    tracemalloc.start()
    model.fit(x, y, 1000, **QUIET)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # of 64e6


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y[:5], "x has 22, y has 5"),
        ([], [], "empty"),
        ([[1, 2, 3], [1]], [0, 1], "pad_sequences"),
        (["a", "b"], [0, 1], "into numbers"),
        (X, None, "needs targets"),
        (3.0, 1.0, "batch axis"),
    ],
)
def test_mistakes_in_the_data_are_explained(x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        net().fit(x, y, **QUIET)


def test_fit_needs_compile():
    with pytest.raises(RuntimeError, match=r"model\.compile"):
        mg.Sequential([layers.Dense(1)]).fit(X, Y)


def test_a_stateful_layer_keeps_its_rows_in_order_and_its_state_through_validation(jit):
    def stateful():
        mg.random.seed(2)
        rnn = layers.SimpleRNN(1, stateful=True)
        model = mg.Sequential([mg.Input((3, 1), batch_size=2), rnn])
        model.compile("sgd", "mse", jit_compile=jit)
        return model, rnn

    (model, rnn), (twin, _), x = stateful(), stateful(), X[..., None]
    model.fit(x, Y, epochs=2, validation_data=(x[:4], Y[:4]), **QUIET)
    twin.fit(x, Y, epochs=2, shuffle=False, **QUIET)
    assert_same(model, twin, 0)
    before = rnn.states[0].tolist()
    model.compute_loss(x[:2], Y[:2]).backward()
    assert rnn.states[0].tolist() == before
    with pytest.raises(ValueError, match="stateful"):
        model.fit(x, Y, 11, **QUIET)


def test_later_changes_are_obeyed(jit):
    model = net(jit)
    first = model.layers[0]
    model.fit(X, Y, **QUIET)
    first.trainable = False
    before = first.kernel.tolist()
    model.fit(X, Y, **QUIET)
    assert first.kernel.tolist() == before
    first.trainable = True
    model.fit(X, Y, **QUIET)
    first.kernel.constraint = mg.constraints.NonNeg()
    model.fit(X, Y, **QUIET)
    assert first.kernel.numpy().min() == 0


def test_a_users_python_runs_at_every_step():
    model, calls = net(), []
    x, y = np.tile(X, (20, 1)), np.tile(Y, 20)
    model.fit(x, y, 1, **QUIET)
    assert all(model._runner.ours.values())
    model.layers[0].activation = lambda z: calls.append(1) or z
    model.fit(x, y, 1, **QUIET)
    assert len(calls) == len(x)


def test_a_subclass_may_replace_the_loss_or_the_step(jit):
    class Plain(mg.Sequential):
        def compute_loss(self, x, y, y_pred, sample_weight=None):
            return 2 * super().compute_loss(x, y, y_pred)

    class Custom(mg.Sequential):
        def train_step(self, data):
            loss = 2 * self.compute_loss(*data)
            self.optimizer.minimize(loss, self.trainable_weights)
            return {"loss": self.metrics[0](loss)}

    for kind in (Plain, Custom):
        model = kind([layers.Dense(1, kernel_initializer="zeros")])
        model.compile("sgd", "mse", jit_compile=jit)
        assert model.train_on_batch(X, Y) == pytest.approx(2 * np.mean(Y**2))
        np.testing.assert_allclose(model.weights[0].ravel(), 0.04 * Y @ X / 22, rtol=1e-4)


def test_ctrl_c_lands_between_steps(jit, request):
    # A process that a script starts in the background ignores Ctrl-C, so install the usual handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupt(batch, logs):
        if batch == 2:
            signal.raise_signal(signal.SIGINT)

    model, twin, usual = net(jit), net(jit), signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        model.fit(
            X, Y, 4, 9, 0, [callbacks.LambdaCallback(on_batch_begin=interrupt)], shuffle=False
        )
    twin.fit(X[:12], Y[:12], 4, shuffle=False, **QUIET)
    assert_same(model, twin)
    assert signal.getsignal(signal.SIGINT) is usual


def test_a_copy_goes_on_as_the_model_would(jit, tmp_path):
    model = net(
        jit, layers.Dropout(0.5, seed=0), metrics=["mae", mg.metrics.RootMeanSquaredError()]
    )
    model.fit(X, Y, 11, 2, **QUIET)
    model.save(tmp_path / "m.keras")
    loaded = mg.models.load_model(tmp_path / "m.keras")
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model)), loaded]
    for each in (model, *copies):
        each.fit(X, Y, 11, 2, **QUIET)
        assert_same(model, each, 0)


def test_early_stopping_restores_the_best_weights_and_starts_afresh():
    stop = callbacks.EarlyStopping(patience=50, restore_best_weights=True)
    for scale in (1, 100):
        model = net(optimizer=mg.optimizers.Adam(0.3))
        seen = model.fit(X, Y, 4, 6, 0, [stop], validation_data=(X, -scale * Y)).history["val_loss"]
        assert model.evaluate(X, -scale * Y, **QUIET) == pytest.approx(min(seen))
    with pytest.raises(ValueError, match="validation_data"):
        model.fit(X, Y, callbacks=[stop], **QUIET)


def test_callbacks_pace_log_and_save(jit, tmp_path, capsys):
    given = [
        callbacks.LearningRateScheduler(lambda epoch: 0.5**epoch),
        callbacks.CSVLogger(tmp_path / "log.csv"),
        callbacks.ModelCheckpoint(tmp_path / "new" / "{epoch}.keras", save_best_only=True),
    ]
    net(jit).fit(X, Y, epochs=2, callbacks=given, validation_split=0.2, validation_freq=2)
    rows = [line.split(",") for line in (tmp_path / "log.csv").read_text().split()]
    assert [row[:2] for row in rows] == [["epoch", "learning_rate"], ["0", "1.0"], ["1", "0.5"]]
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["2.keras"]
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 2 and lines[1].startswith("Epoch 2/2") and "val_loss" in lines[1]


def test_two_outputs_of_one_layer_are_measured_apart(jit):
    x = mg.Input((3, 1))
    model = mg.Model(x, layers.SimpleRNN(1, return_state=True, kernel_initializer="zeros")(x))
    model.compile("sgd", "mse", loss_weights=[1, 0.5], jit_compile=jit)
    assert model.evaluate(X[:2, :, None], [[1, 1], [2, 2]], **QUIET) == [3, 1, 4]


def test_a_nan_that_never_reaches_the_loss_is_named_too(jit):
    x = X[..., None].copy()
    x[9, 2] = np.nan  # which the pooling leaves out
    model = mg.Sequential([layers.MaxPooling1D(2), layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=jit)
    with pytest.raises(NotFiniteError, match=r"step 3 .* row 9 "):
        model.fit(x, Y, batch_size=4, shuffle=False, **QUIET)
    assert model.optimizer.iterations == 2
    masked = mg.Sequential([layers.Masking(np.nan), layers.GRU(1)])
    masked.compile("sgd", "mse", jit_compile=jit)
    assert np.isfinite(masked.fit(x, Y, **QUIET).history["loss"]).all()


@pytest.mark.parametrize("rule", [mg.optimizers.SGD, mg.optimizers.Adam])
def test_an_update_that_would_overflow_is_not_made(jit, rule):
    model = net(jit, optimizer=rule(1e38))
    with pytest.raises(NotFiniteError, match=r"step 1 .* too large"):
        model.fit(X, 100 * Y, **QUIET)
    assert_same(model, net(), 0)


def test_evaluating_in_a_callback_leaves_the_epochs_totals_alone(jit):
    plain, watched = net(jit, metrics=["mae"]), net(jit, metrics=["mae"])
    peek = callbacks.LambdaCallback(on_batch_end=lambda *_: watched.evaluate(X, 9 * Y, **QUIET))
    found = watched.fit(X, Y, 11, callbacks=[peek], **QUIET).history
    for name, values in plain.fit(X, Y, 11, **QUIET).history.items():
        assert found[name] == pytest.approx(values)


def test_a_model_may_have_a_step_and_no_call(jit):
    class Autoencoder(mg.Model):
        def __init__(self):
            super().__init__()
            self.code, self.tracker = layers.Dense(3), mg.metrics.Mean("loss")

        def train_step(self, x):
            loss = ((self.code(x) - x) ** 2).mean()
            self.zero_grad()
            loss.backward()
            self.optimizer.apply([w.grad for w in self.weights], self.weights)
            return {"loss": self.tracker(loss)}

    model = Autoencoder()
    model.compile(mg.optimizers.SGD(0.5), jit_compile=jit)
    assert model.fit(X, epochs=60, **QUIET).history["loss"][-1] < 1e-4


def test_a_subclasss_step_finds_the_compiled_metrics(jit):
    class ByHand(mg.Sequential):
        def train_step(self, data):
            x, y = data
            loss = self.compute_loss(y=y, y_pred=(y_pred := self(x)))
            self.optimizer.minimize(loss, self.weights)
            return {m.name: m(loss) if m.name == "loss" else m(y, y_pred) for m in self.metrics}

    model = ByHand([layers.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mse", metrics=["mae"], jit_compile=jit)
    assert model.fit(X, Y, **QUIET).history["mae"] == pytest.approx([abs(Y).mean()])


def test_a_layers_own_metric_is_reported_and_reset(jit):
    class Counter(layers.Layer):
        def __init__(self):
            super().__init__()
            self.rows = mg.metrics.Sum("rows")

        def call(self, x):
            self.rows.update_state(len(x))
            return x

    assert net(jit, Counter()).fit(X, Y, 11, epochs=2, **QUIET).history["rows"] == [22, 22]


def test_weights_that_cannot_learn_are_warned_of():
    with pytest.warns(UserWarning, match="new Dense that it does not keep"):
        layers.Lambda(lambda x: layers.Dense(2)(x))(X)
    model = net()
    model.trainable = False
    with pytest.warns(UserWarning, match="no trainable weights"):
        model.fit(X, Y, **QUIET)


def test_a_som_takes_a_batch_size():
    def units(**options):
        mg.random.seed(0)
        model = mg.Sequential([layers.Rescaling(2), layers.SOM((2, 2))])
        model.fit(X, epochs=2, **options, **QUIET)
        return model.get_weights()

    np.testing.assert_array_equal(units(batch_size=5), units())


@pytest.mark.parametrize("jit", [False, True])
def test_fit_ends_on_the_moving_average_of_the_weights(jit):
    model = mg.Sequential([layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile(mg.optimizers.SGD(0.25, use_ema=True, ema_momentum=0.5), "mse", jit_compile=jit)
    model.fit(np.ones((3, 1)), np.ones(3), batch_size=1, verbose=0)
    assert model.weights[0].item() == 0.75  # of the steps to 0.5, 0.75 and 0.875


def test_compile_leaves_a_subclass_its_own_loss():
    class Denoiser(mg.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.loss = layers.Dense(1, kernel_initializer="zeros"), mg.losses.mae

        def call(self, x):
            return self.dense(x)

        def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
            return self.loss(x, y_pred).mean()

    model = Denoiser()
    for _ in range(2):
        model.compile(mg.optimizers.SGD(0.0))
        assert model.fit(np.full((2, 1), 3.0), verbose=0).history["loss"] == [3]


def test_a_score_of_one_class_is_logged_as_a_number_and_a_list_cannot_be_monitored():
    def fit(classes):
        model = mg.Sequential([layers.Dense(classes, "sigmoid")])
        model.compile("sgd", "binary_crossentropy", metrics=[mg.metrics.F1Score(threshold=1e-6)])
        stop = mg.callbacks.EarlyStopping("f1_score")
        return model.fit(np.eye(2), np.ones((2, classes)), callbacks=[stop], verbose=0).history

    assert fit(1)["f1_score"] == [1]
    with pytest.raises(ValueError, match="average='macro'"):
        fit(2)
