"""TensorBoard's own reader finds the figures that `fit` reported."""

import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import callbacks, layers

pytest.importorskip("tensorboard")
X, Y = np.linspace(-1, 1, 12)[:, None], np.linspace(0, 3, 12)


def read(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator(str(folder), {"tensors": 0}).Reload()
    return {
        tag: {event.step: make_ndarray(event.tensor_proto).item() for event in events.Tensors(tag)}
        for tag in events.Tags()["tensors"]
    }


def line(**options):
    model = mg.Sequential([layers.Dense(1)])
    model.compile(mg.optimizers.SGD(0.125), "mse", metrics=["mae"], **options)
    return model


def test_each_epochs_figures_are_written_under_keras_names(tmp_path):
    board = callbacks.TensorBoard(tmp_path, write_steps_per_second=True)
    assert not board._watches("train")  # so that many steps still run in one native call
    found = line().fit(X, Y, 4, 3, 0, [board], validation_data=(X, -Y)).history
    train, validation = read(tmp_path / "train"), read(tmp_path / "validation")
    for name in ("loss", "mae"):
        assert train[f"epoch_{name}"] == pytest.approx(dict(enumerate(found[name])))
        assert validation[f"epoch_{name}"] == pytest.approx(dict(enumerate(found[f"val_{name}"])))
    assert train["epoch_learning_rate"] == {0: 0.125, 1: 0.125, 2: 0.125}
    assert list(validation["evaluation_loss_vs_iterations"]) == [3, 6, 9]
    assert min(train["epoch_steps_per_second"].values()) > 0
    assert set(found) == {"loss", "mae", "val_loss", "val_mae"}


@pytest.mark.parametrize(
    ("every", "stride", "steps"),
    [("batch", 1, [1, 2, 3, 4, 5, 6]), (2, 1, [2, 4, 6]), (2, 3, [3, 6])],
)
def test_batches_are_counted_across_epochs(tmp_path, every, stride, steps):
    board = callbacks.TensorBoard(tmp_path, update_freq=every)
    history = line(steps_per_execution=stride).fit(X, Y, 4, 2, 0, [board]).history
    losses = read(tmp_path / "train")["batch_loss"]
    assert list(losses) == steps
    assert losses[6] == pytest.approx(history["loss"][1])
    assert not (tmp_path / "validation").exists()


def test_what_was_written_outlasts_an_error(tmp_path):
    def add(epoch, logs):
        logs.update(per_class=[0.5, 1 / (1 - epoch)], remark="text")

    listeners = [callbacks.LambdaCallback(on_epoch_end=add), callbacks.TensorBoard(tmp_path)]
    with pytest.raises(ZeroDivisionError):
        line().fit(X, Y, epochs=3, verbose=0, callbacks=listeners)
    found = read(tmp_path / "train")
    assert (found["epoch_per_class/0"], found["epoch_per_class/1"]) == ({0: 0.5}, {0: 1})


def test_what_it_cannot_do_is_refused_at_once(monkeypatch):
    for option in ("histogram_freq", "write_graph", "write_images", "profile_batch"):
        with pytest.raises(ValueError, match=f"{option} .* only scalars"):
            callbacks.TensorBoard(**{option: 1})
    monkeypatch.setitem(sys.modules, "tensorboard.summary", None)
    with pytest.raises(ImportError, match="pip install tensorboard"):
        callbacks.TensorBoard()
