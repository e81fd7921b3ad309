"""What is measured, and the names under which it is logged."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops

AS_DICT = {"verbose": 0, "return_dict": True}


def through(size, loss, *inside, **options):
    model = mg.Sequential([mg.Input((size,)), layers.Identity(), *inside])
    model.compile("sgd", loss, **options)
    return model


@pytest.mark.parametrize("low", [-1, 0])
def test_accuracy_under_a_hinge_goes_by_the_sign(jit, low):
    model = through(1, "squared_hinge", metrics=["Accuracy"], jit_compile=jit)
    found = model.evaluate([[0.1], [-4], [-0.1], [0.2]], [1, low, low, low], **AS_DICT)
    assert found["Accuracy"] == 0.75


@pytest.mark.parametrize("y", [[[1.5], [12]], [[1.5, 3], [12, 2]]])
def test_a_regression_has_no_accuracy(y):
    with pytest.raises(ValueError, match="accuracy"):
        through(len(y[0]), "mae", metrics=["acc"]).evaluate(y, y, **AS_DICT)


def test_a_loss_is_not_known_by_its_name():
    def binary_crossentropy(y_true, y_pred):
        return ops.square(y_true - y_pred).mean(-1)

    model = through(2, binary_crossentropy, metrics=["acc"])
    assert model.evaluate([[0.4, 0.1]], [[1, 0]], **AS_DICT)["acc"] == 1


def test_names_keep_their_spelling_and_never_hide_each_other():
    def loss(y_true, y_pred):
        return y_pred[:, 0] * 0 + 9

    model = through(1, "mse", metrics=["MeanAbsoluteError", loss, "mae", "mae"])
    expected = {"loss": 4, "MeanAbsoluteError": 2, "loss_1": 9, "mae": 2, "mae_1": 2}
    assert model.evaluate([[2]], [0], **AS_DICT) == expected


def test_trackers_in_lists_and_dicts_are_logged_and_reset(jit):
    class Ends(layers.Layer):
        def __init__(self):
            super().__init__()
            self.trackers = {"both": [mg.metrics.Mean(), mg.metrics.Mean()]}

        def call(self, x):
            for i, tracker in enumerate(self.trackers["both"]):
                tracker.update_state(x[:, i])
            return x

    model = through(2, "mae", Ends(), jit_compile=jit)
    for x in ([[1, 2]], [[7, 4]]):
        assert model.evaluate(x, x, **AS_DICT) == {"loss": 0, "mean": x[0][0], "mean_1": x[0][1]}


def test_an_unchanged_loss_of_a_subclass_keeps_its_terms(jit):
    class Watching(mg.Model):
        def compute_loss(self, x, y, y_pred, sample_weight=None):
            return super().compute_loss(x, y, y_pred, sample_weight)

    steps = layers.Masking(name="a")(x := mg.Input((3, 1)))
    model = Watching(x, [steps, layers.Dense(1, kernel_initializer="zeros", name="b")(steps)])
    model.compile("sgd", "mae", jit_compile=jit)
    x = np.array([[1, 1, 1], [9, 0, 0]], "float32")[..., None]
    found = model.evaluate(x, [0 * x, 2 * x], batch_size=1, **AS_DICT)
    assert found == {"loss": 9, "a_loss": 3, "b_loss": 6}


def test_a_loss_that_indexes_by_its_labels_is_told_to_cast_them():
    model = through(2, lambda y_true, y_pred: y_pred[0, y_true])
    with pytest.raises((IndexError, TypeError)) as caught:
        model.evaluate([[1, 2]], [1], **AS_DICT)
    assert "ops.cast" in caught.value.__notes__[0]


def test_metrics_leave_out_the_class_that_the_loss_ignores(jit):
    loss = mg.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    model = through(2, loss, metrics=["acc"], jit_compile=jit)
    assert model.evaluate([[1, 0]] * 3, [0, 1, -1], **AS_DICT)["acc"] == 0.5


def test_an_output_without_a_last_axis_is_summed_over_its_rows():
    model = through(1, mg.losses.MeanAbsoluteError(reduction="sum"), layers.Reshape(()))
    assert model.evaluate([[1], [2], [4]], [0, 0, 0], 2, **AS_DICT) == {"loss": 7}
