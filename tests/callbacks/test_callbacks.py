import inspect
import shutil
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import callbacks, layers

X = np.linspace(0, 1, 4)[:, None]
MONITORS = {
    "EarlyStopping": {},
    "ReduceLROnPlateau": {},
    "ModelCheckpoint": {"filepath": "m.keras", "save_best_only": True},
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(metrics=None, kind=mg.Sequential):
    model = kind([mg.Input((1,)), layers.Dense(1, kernel_initializer="zeros")])
    model.compile(mg.optimizers.SGD(0.1), "mse", metrics=metrics)
    return model


@pytest.mark.parametrize("kind", MONITORS)
@pytest.mark.parametrize(
    ("metric", "name", "best"),
    [
        (lambda: mg.metrics.R2Score(name="my_loss"), "val_my_loss", max),
        (lambda: mg.metrics.MeanAbsoluteError(name="accuracy"), "accuracy", min),
        (lambda: mg.metrics.R2Score(name="val_fit"), "val_fit", max),
        (lambda: "mae", "val_mae", min),
    ],
)
def test_the_metric_says_which_way_is_better(kind, metric, name, best):
    callback = getattr(callbacks, kind)(monitor=name, **MONITORS[kind])
    history = line([metric()]).fit(X, X, 4, 3, 0, [callback], validation_data=(X, X)).history
    assert callback.best == best(history[name]) != history[name][0]


@pytest.mark.parametrize("kind", MONITORS)
@pytest.mark.parametrize("name", ["accuracy", "my_loss"])
def test_a_name_says_nothing(kind, name):
    metric = mg.metrics.MeanMetricWrapper(lambda y, p: p[:, 0], name)
    callback = getattr(callbacks, kind)(monitor=name, **MONITORS[kind])
    with pytest.raises(ValueError, match="mode='max' or mode='min'"):
        line([metric]).fit(X, X, callbacks=[callback], verbose=0)


def test_a_steps_own_loss_and_an_outputs_loss_go_down():
    class Own(mg.Sequential):
        def train_step(self, data):
            self.optimizer.minimize(loss := self.compute_loss(*data), self.weights)
            return {"loss": loss}

    both = mg.Model(x := mg.Input((1,)), [layers.Dense(1, name=n)(x) for n in "ab"])
    both.compile("sgd", "mse")
    for model, y, name in ((line(kind=Own), X, "loss"), (both, [X, X], "b_loss")):
        stop = callbacks.EarlyStopping(name)
        assert model.fit(X, y, 4, 3, 0, [stop]).history[name][2] == stop.best


# For each callback: arguments to start from, and another value for every argument.
WATCHING = {"monitor": "other", "verbose": 1, "mode": "max"}
ARGUMENTS = {
    "EarlyStopping": (
        {"monitor": "figure", "mode": "min", "patience": 2},
        {"min_delta": -2, "patience": 1, "baseline": 0, "restore_best_weights": True}
        | {"start_from_epoch": 4, **WATCHING},
    ),
    "ReduceLROnPlateau": (
        {"monitor": "figure", "mode": "min", "patience": 1},
        {"factor": 0.5, "patience": 2, "min_delta": 2, "cooldown": 2, "min_lr": 0.05, **WATCHING},
    ),
    "ModelCheckpoint": (
        {"filepath": "out/{epoch}.keras", "monitor": "loss", "save_best_only": True},
        {"filepath": Path("out/m.keras"), "save_freq": 4, "initial_value_threshold": 1e-9}
        | {"save_best_only": False, "save_weights_only": True, **WATCHING, "monitor": "absent"},
    ),
    "LearningRateScheduler": (
        {"schedule": lambda epoch: 0.1},
        {"schedule": lambda epoch, rate: rate / 2, "verbose": 1},
    ),
    "CSVLogger": (
        {"filename": "out/log.csv"},
        {"filename": "out/b.csv", "separator": ";", "append": True},
    ),
    "StopAtThreshold": (
        {"threshold": 3, "monitor": "figure", "mode": "min"},
        {"threshold": 4, **WATCHING},
    ),
    "TerminateOnNaN": ({}, {"raise_error": True}),
    "LambdaCallback": (
        {},
        {
            f"on_{x}_{end}": print
            for x in ("epoch", "train", "train_batch")
            for end in ("begin", "end")
        },
    ),
}


def effects(callback, capsys):
    """All that can be seen of a fit with this callback. The last epoch's data has a NaN."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    Path("out/log.csv").write_text("epoch\n9\n")
    model, y = line(), X.copy()

    def script(epoch, logs):
        logs.update(figure=[5, 4, 3, 4, 5, 6, 7][epoch], other=epoch)
        y[0] = {2: 9, 6: np.nan}.get(epoch, y[0, 0])

    given = [callbacks.LambdaCallback(on_epoch_end=script), callback, callbacks.TerminateOnNaN()]
    try:
        history = model.fit(X, y, 2, 8, 0, given, shuffle=False).history
    except ValueError:
        return "refused"
    files = {p.name: p.suffix == ".csv" and p.read_text() for p in Path("out").iterdir()}
    return history, files, model.weights[0].tolist(), capsys.readouterr().out


def test_the_sweep_has_every_argument_of_every_callback():
    for name, kind in vars(callbacks).items():
        if isinstance(kind, type) and callbacks.Callback in kind.__mro__[1:] and name[0] != "_":
            if name in ("TensorBoard", "Recorder"):  # each has a test file that reads its files
                continue
            arguments = set(inspect.signature(kind).parameters) - {"kwargs"}
            assert arguments == set(ARGUMENTS.get(name, ({}, {}))[1]), name


@pytest.mark.parametrize(("kind", "name"), [(k, n) for k in ARGUMENTS for n in ARGUMENTS[k][1]])
def test_assigning_an_argument_later_takes_effect(kind, name, capsys):
    (start, others), make = ARGUMENTS[kind], getattr(callbacks, kind)
    setattr(changed := make(**start), name, others[name])
    found = effects(changed, capsys)
    assert found != effects(make(**start), capsys)
    if found != "refused":
        assert found == effects(make(**start | {name: others[name]}), capsys)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("EarlyStopping", "mode"), ("ReduceLROnPlateau", "factor"), ("ModelCheckpoint", "save_freq")],
)
def test_a_bad_value_is_refused_at_once(kind, name):
    with pytest.raises(ValueError, match=name):
        setattr(getattr(callbacks, kind)(**MONITORS[kind]), name, -1)


def test_a_log_gains_columns_and_outlives_a_failed_fit():
    (path := Path("log.csv")).write_text("epoch,old\n7,1")
    with pytest.raises(ValueError, match="holds nan"):
        line().fit(X, X * np.nan, callbacks=[callbacks.CSVLogger(path)], verbose=0)
    assert path.read_text() == "epoch,old\n7,1"
    log = callbacks.CSVLogger(path, append=True)
    history = line().fit(X, 0 * X, 4, 3, 0, [log], validation_data=(X, 0 * X), validation_freq=2)
    rows = ["epoch,old,loss,val_loss", "7,1,NA,NA", "0,NA,0.0,NA", "1,NA,0.0,0.0", "2,NA,0.0,NA"]
    assert path.read_text().split() == rows
    assert history.epochs_of == {"loss": [0, 1, 2], "val_loss": [1]}


def test_a_checkpoint_counts_its_batches_across_epochs():
    checkpoint = callbacks.ModelCheckpoint("{epoch}-{batch}.keras", save_freq=3)
    line().fit(X, X, 1, 3, 0, [checkpoint])  # four batches in each of three epochs
    assert sorted(path.stem for path in Path().glob("*.keras")) == ["1-3", "2-2", "3-1", "3-4"]


def test_a_checkpoint_with_no_validation_data_keeps_the_best_by_the_training_loss(tmp_path):
    model = mg.Sequential([layers.Dense(1, use_bias=False, kernel_initializer="ones")])
    model.compile(mg.optimizers.SGD(2.0), "mse")  # so the loss grows
    keep = callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras", save_best_only=True)
    with pytest.warns(UserWarning, match="no validation_data"):
        model.fit([[1.0]], [0.0], epochs=3, callbacks=[keep], verbose=0)
    assert [path.name for path in tmp_path.glob("*.keras")] == ["1.keras"]

    keep = callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True)
    model.fit([[1.0]], [0.0], validation_data=([[1.0]], [0.0]), callbacks=[keep], verbose=0)
    with pytest.raises(ValueError, match="validation_data"):  # or that best model would be lost
        model.fit([[1.0]], [0.0], callbacks=[keep], verbose=0)
