"""What `playground` does in Python: its probes' numbers, its refusals, and what it leaves alone."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.compiler.trace import TraceError
from minigrad.teaching.diagnosis.patient import Batch
from minigrad.teaching.playground import probes

pytest.importorskip("llvmlite")

X, Y = np.linspace(-1, 1, 24).reshape(8, 3), np.arange(8.0)


def compiled(shape, *stack, loss="mse", **options):
    model = mg.Sequential([mg.Input(shape, **options), *stack])
    model.compile("adam", loss)
    return model


def batch_of(x, y):
    return Batch(mg.Tensor(x), mg.Tensor(y), None)


def test_the_gradients_through_time_are_those_of_time_gradients():
    recurrent = layers.Bidirectional(layers.LSTM(3))
    model = compiled((6,), layers.Embedding(9, 4, mask_zero=True), recurrent, layers.Dense(1))
    x, y = np.array([[3, 1, 4, 1, 0, 0]]), np.ones((1, 1))
    batch = batch_of(x, y)
    loops = probes.through_time(probes.Call(model, batch.x), batch, 6)
    flows = mg.time_gradients(model.compute_loss(x, y))
    assert [loop["name"] for loop in loops] == list(flows)
    for loop, flow in zip(loops, flows.values(), strict=True):
        assert [state["name"] for state in loop["states"]] == ["h", "c"]
        for state in loop["states"]:
            norms = np.linalg.norm(flow.states[state["name"]][:4, 0], axis=1)
            np.testing.assert_allclose(state["gradient"].numpy(), [*norms, 0, 0], rtol=1e-4)
        for gate in loop["gates"]:
            np.testing.assert_allclose(gate["values"].numpy(), flow.gates[gate["name"]][:, 0])
        gates = {gate["name"]: gate for gate in loop["gates"]}
        assert [name for name in gates if gates[name]["keeps"]] == ["forget"]
        # h = o · tanh(c), so the gradient at o is that at h, times tanh(c).
        at_o = np.linalg.norm((flow.states["h"] * np.tanh(flow.values["c"]))[:4, 0], axis=1)
        np.testing.assert_allclose(gates["output"]["gradient"].numpy()[:4], at_o, rtol=1e-4)


def test_each_layer_has_its_activations_and_its_gradient_even_above_a_frozen_one():
    frozen, last = layers.Embedding(5, 2, trainable=False), layers.Dense(1, use_bias=False)
    inner = mg.Sequential([frozen, layers.Dropout(0.5), layers.Flatten(name="flat")])
    model, x, y = compiled((2,), inner, last), np.array([[1, 4], [2, 0]]), np.ones((2, 1))
    found = probes.layers(model, batch_of(x, y), has_loss=True)
    assert [layer["name"] for layer in found] == [frozen.name, "flat", last.name]
    h = frozen.get_weights()[0][x].reshape(2, 4)
    np.testing.assert_array_equal(found[1]["sample"].numpy(), h.ravel())
    gradient = h.T @ (h @ last.get_weights()[0] - y)
    assert found[0]["gradient"] is None
    assert found[2]["gradient"].item() == pytest.approx(np.sqrt(np.mean(gradient**2)), rel=1e-5)


def test_the_model_is_left_as_it_was():
    def train(is_shown):
        mg.random.seed(1)
        stack = [layers.Dense(4), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1)]
        model = mg.Sequential(stack)
        model.compile("adam", "mse", metrics=["mae"])
        history = []
        for is_built in (False, True):
            if is_shown:
                mg.playground(model, X, Y)
            assert model.built == model.optimizer.built == is_built
            history += [metric.result().item() for metric in model.metrics]
            history += model.fit(X, Y, 4, verbose=0).history["loss"]
        return history, mg.random.uniform(()).item(), [w.tolist() for w in model.weights]

    assert train(True) == train(False)


def test_a_view_that_cannot_call_the_model_is_left_out_with_a_warning():
    model = compiled(
        (2,), layers.Dense(1), layers.Lambda(lambda x: x.reshape(8, 1), (1,)), batch_size=8
    )
    with pytest.warns(UserWarning, match="leaves out the plane view"):
        assert '"views":{"layers":{"hasLoss":true}}' in mg.playground(model, X[:, :2], Y).html()


def test_what_a_page_cannot_do_is_refused():
    def refused(error, words, model, *data, **options):
        with pytest.raises(error, match=words):
            mg.playground(model, *(data or (X, Y)), **options)

    model = compiled((3,), layers.Dense(1))
    refused(TypeError, "compiled Model", layers.Dense(1))
    refused(RuntimeError, "must be compiled", mg.Sequential([layers.Dense(1)]))
    refused(ValueError, "1 to 6 models", {})
    refused(ValueError, "batch_size", model, batch_size=0)
    refused(ValueError, "same number of rows", model, X, Y[:3])
    refused(
        ValueError,
        "Row 2 of the validation",
        model,
        validation_data=(X, np.where(Y == 2, np.nan, Y)),
    )
    refused(ValueError, "vocabulary of 2 tokens", model, vocabulary="ab")
    refused(TypeError, "generator", model, iter([(X, Y)]))
    many = np.broadcast_to(0.0, (2_000_000, 3))
    refused(ValueError, r"limit is 5,000,000.*x\[:1250000\]", model, many, many[:, 0])
    classes = compiled((3,), layers.Dense(7, "softmax"), loss="sparse_categorical_crossentropy")
    refused(
        (ValueError, IndexError), "7", classes, batch_size=4
    )  # the last label, in a later batch
    stateful = compiled((3, 1), layers.GRU(1, stateful=True), batch_size=3)
    refused(ValueError, "must be full", stateful, X[..., None], Y, batch_size=3)
    noisy = compiled((3,), layers.Dense(1), layers.Lambda(lambda x: x * np.random.rand()))
    refused(TraceError, "random numbers", noisy)
