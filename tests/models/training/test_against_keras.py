"""Options that the recorded conformance cases leave out, against Keras itself."""

import os

import numpy as np
import pytest

import minigrad as mg

os.environ.setdefault("KERAS_BACKEND", "torch")
keras = pytest.importorskip("keras")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(4), 12).astype("float32")
LABELS, WEIGHTS = RNG.integers(4, size=12), RNG.random(12).astype("float32")
HOT = np.eye(4, dtype="float32")[LABELS]


def agree(script):
    theirs = keras.tree.map_structure(keras.ops.convert_to_numpy, script(keras))
    np.testing.assert_allclose(np.asarray(script(mg)), theirs, rtol=2e-4, atol=1e-6)


@pytest.mark.parametrize("reduction", ["mean", "mean_with_sample_weight", "sum", None])
def test_losses(reduction):
    for name in set(mg.losses.loss.__all__) - {"Loss", "LossFunctionWrapper"}:
        y = LABELS if "Sparse" in name else HOT
        options = {"label_smoothing": 0.1} if name[0] in "BC" and "entropy" in name else {}
        options["reduction"] = reduction
        agree(lambda k: getattr(k.losses, name)(**options)(y, P, WEIGHTS))  # noqa: B023


@pytest.mark.parametrize("name", [n for n in mg.metrics._NAMES if n[0].isupper()])
def test_metrics(name):
    options = {"k": 2} if "TopK" in name else {"curve": "PR"} if name == "AUC" else {}
    y, weights = LABELS if "Sparse" in name else HOT, WEIGHTS
    if name in mg.metrics.scores.__all__:
        weights = weights[:, None]
    agree(lambda k: getattr(k.metrics, name)(**options)(y, P, sample_weight=weights))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adadelta", {}),
        ("Adamax", {"weight_decay": 0.1}),
        ("RMSprop", {"centered": True, "momentum": 0.5}),
    ],
)
def test_optimizers(name, options):
    def script(k):
        w, optimizer = k.Variable(P), getattr(k.optimizers, name)(0.1, **options)
        for step in range(3):
            optimizer.apply([k.ops.convert_to_tensor(HOT * step - P)], [w])
        return [w.numpy(), *(slot.numpy() for slot in optimizer.variables[2:])]

    agree(script)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ExponentialDecay", (0.1, 4, 0.5, True)),
        ("InverseTimeDecay", (0.1, 4, 0.5)),
        ("PolynomialDecay", (0.1, 4, 0.01, 2.0, True)),
        ("PolynomialDecay", (0.1, 4)),
        ("CosineDecay", (0.1, 4, 0.2, "cosine", 0.5, 3)),
        ("PiecewiseConstantDecay", ([2, 5], [0.3, 0.2, 0.1])),
    ],
)
def test_schedules(name, arguments):
    agree(
        lambda k: [float(getattr(k.optimizers.schedules, name)(*arguments)(i)) for i in range(10)]
    )


def test_the_history_of_two_outputs_with_callbacks():
    def script(k):
        x = k.Input((4,))
        start = k.initializers.Constant(0.1)
        first = k.layers.Dense(4, "softmax", kernel_initializer=start, name="kind")(x)
        second = k.layers.Dense(1, kernel_initializer=start, name="size")(x)
        model = k.Model(x, [first, second])
        model.compile(
            k.optimizers.SGD(0.05),
            ["sparse_categorical_crossentropy", "mse"],
            loss_weights=[1.0, 3.0],
            metrics=[[], ["mae"]],
            weighted_metrics=[[], ["mae", "mse"]],
        )
        callbacks = [
            k.callbacks.ReduceLROnPlateau(patience=1, min_delta=9, factor=0.5, cooldown=2),
            k.callbacks.EarlyStopping(patience=4, min_delta=9),
        ]
        y, weights = [LABELS, P[:, :1]], [WEIGHTS, WEIGHTS]
        options = {"validation_split": 0.25, "sample_weight": weights, "shuffle": False}
        return model.fit(P, y, 4, 9, 0, callbacks, **options).history

    ours, theirs = script(mg), script(keras)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, err_msg=name)
