"""Stopping at a threshold, and stopping a prediction."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import callbacks, layers


def halving(jit=False):
    """Its error halves at every step, so its losses are 16, 4, 1, 1/4 and so on."""
    model = mg.Sequential([layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile(mg.optimizers.SGD(0.25), "mse", metrics=["mae"], jit_compile=jit)
    return model


@pytest.mark.parametrize("jit", [False, True])
def test_training_stops_at_the_first_epoch_that_reaches_the_threshold(jit):
    stop = callbacks.StopAtThreshold(1.0)
    history = halving(jit).fit([[1.0]], [4.0], epochs=50, callbacks=[stop], verbose=0)
    assert (history.history["loss"], stop.stopped_epoch) == ([16, 4, 1], 2)
    halving(jit).fit([[1.0]], [4.0], epochs=2, callbacks=[stop], verbose=0)
    assert stop.stopped_epoch is None


def test_the_threshold_may_be_on_any_figure_and_in_either_direction():
    data = {"x": [[1.0]], "y": [4.0], "epochs": 50, "verbose": 0}
    stop = callbacks.StopAtThreshold(0.6, "val_mae")
    halving().fit(**data, validation_data=([[1.0]], [4.0]), validation_freq=2, callbacks=[stop])
    assert stop.stopped_epoch == 3
    stop = callbacks.StopAtThreshold(10, mode="max")
    assert len(halving().fit(**data, callbacks=[stop]).epoch) == 1
    with pytest.raises(ValueError, match="threshold"):
        callbacks.StopAtThreshold(float("nan"))
    several = callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(f1=[0.5, 0.9]))
    with pytest.raises(ValueError, match="needs one number"):
        halving().fit(**data, callbacks=[several, callbacks.StopAtThreshold(1, "f1", "max")])


@pytest.mark.parametrize("jit", [False, True])
def test_a_callback_stops_one_prediction_and_not_the_next(jit):
    class StopAfterTwo(callbacks.Callback):
        def on_predict_batch_end(self, batch, logs=None):
            self.model.stop_predicting = batch == 1

    model, x = halving(jit), np.ones((20, 1))
    assert len(model.predict(x, 4, verbose=0, callbacks=[StopAfterTwo()])) == 8
    assert len(model.predict(x, 4, verbose=0)) == 20
