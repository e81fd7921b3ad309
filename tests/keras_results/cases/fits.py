"""Whole models: their wiring, and fits with callbacks.

The fits are short and their activations smooth, so that rounding on another processor stays small.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np

from ..case import Case, callbacks, data, layers, losses, metrics, models, optimizers, utils
from .layers import randomize

ROWS, LABELS = data.floats(14, 3), data.ids(3, 14)
SPARSE = "sparse_categorical_crossentropy"


def prepare(library, model, optimizer, loss, **options):
    randomize(library, model)
    model.compile(optimizer, loss, jit_compile=library.jit_compile, **options)
    return model


def fit(library, model, compiling, x, y, **options):
    prepare(library, model, **compiling)
    options = {"batch_size": 4, "epochs": 3, "shuffle": False, "verbose": 0} | options
    history = model.fit(x, y, **options)
    return {
        "history": history.history,
        "epochs": history.epoch,
        "weights": model.get_weights(),
        "evaluated": model.evaluate(x, y, batch_size=len(x), verbose=0, return_dict=True),
        "predicted": model.predict(x[:2], verbose=0),
    }


def two_outputs(library, kind_of_model, watching):
    keras, draw = library.keras, library.data
    x = keras.Input((4,))
    outputs = [
        keras.layers.Dense(4, "softmax", name="kind")(x),
        keras.layers.Dense(1, name="size")(x),
    ]
    model = prepare(
        library,
        kind_of_model(x, outputs),
        keras.optimizers.SGD(0.05),
        [SPARSE, "mse"],
        loss_weights=[1.0, 3.0],
        metrics=[[], ["mae"]],
        weighted_metrics=[[], ["mae", "mse"]],
    )
    x, y = draw.floats(12, 4), [draw.ids(4, 12), draw.floats(12, 1)]
    weights = [draw.between(0, 1, 12)] * 2
    options = {"validation_split": 0.25, "sample_weight": weights, "shuffle": False}
    history = model.fit(x, y, 4, 9, 0, watching, **options)
    return {"history": history.history, "weights": model.get_weights()}


def line(library):
    """A compiled model of one unit, and data for it."""
    keras = library.keras
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    prepare(library, model, keras.optimizers.SGD(0.1), "mse")
    return model, library.data.floats(8, 3), library.data.floats(8, 1)


def hooks(library, base):
    """The order in which a callback's methods are called, with each one's epoch or batch."""
    calls = []

    def noting(name):
        def hook(self, *args, logs=None):
            numbers = [arg for arg in args if isinstance(arg, int)]
            calls.append(f"{name} {numbers}")

        return hook

    stages = ("train", "epoch", "train_batch", "test", "test_batch", "predict", "predict_batch")
    names = [f"on_{stage}_{edge}" for stage in stages for edge in ("begin", "end")]
    listener = type("Listener", (base,), {name: noting(name) for name in names})()
    model, x, y = line(library)
    model.fit(x, y, 4, 3, 0, [listener], validation_data=(x, y), validation_freq=2, initial_epoch=1)
    model.predict(x, 4, 0, callbacks=[listener])
    return {"calls": calls}


def written_by_callbacks(library, logger, checkpoint, from_functions, schedule):
    model, x, y = line(library)
    seen = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        watching = [
            schedule(lambda epoch, rate: rate / (1 + epoch)),
            logger(str(folder / "log.csv"), separator=";"),
            checkpoint(str(folder / "{epoch:02d}.weights.h5"), "loss", 0, True, True, "max"),
            checkpoint(str(folder / "{epoch}.keras")),
            from_functions(on_epoch_end=lambda epoch, logs: seen.append([epoch, logs["loss"]])),
        ]
        model.fit(x, y, 8, 3, 0, watching, validation_data=(x, -y), shuffle=False)
        header, *rows = csv.reader((folder / "log.csv").read_text().splitlines(), delimiter=";")
        files = sorted(path.name for path in folder.iterdir())
    return {"header": header, "rows": np.array(rows, float), "files": files, "seen": seen}


def from_batches(library, base):
    model, x, y = line(library)

    class Batches(base):
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return x, y

    history = model.fit(Batches(), epochs=3, verbose=0, shuffle=False)
    return {"history": history.history, "weights": model.get_weights()}


def order_of_layers(library, seed):
    """A model that branches at random and shares layers. Their order is that of saved weights."""
    keras = library.keras

    def pick(choices):
        return choices[library.data.ids(len(choices), 1)[0]]

    inputs = [keras.Input((2,), name=f"in{i}") for i in range(2)]
    shared = [keras.layers.Dense(2, name=f"dense{i}") for i in range(6)]
    tensors = list(inputs)
    for i in range(10):
        a, b = pick(tensors), pick(tensors)
        if pick(range(4)) == 0:
            tensors.append(keras.layers.Add(name=f"add{i}")([a, b]))
        else:
            tensors.append(pick(shared)(a))
    last = keras.layers.Add(name="last")([tensors[-1], *inputs])
    model = keras.Model(inputs, {"z": last, "a": tensors[-2], "m": tensors[-4]})
    return {"layers": [layer.name for layer in model.layers]}


def stack(shape, *parts):
    return models.Sequential([layers.InputLayer(shape), *parts])


def cases():
    hidden = layers.Dense(4, "tanh", kernel_regularizer="l2")
    classifier = stack((3,), hidden, layers.Dense(3, "softmax"))
    compiling = {"optimizer": optimizers.Adam(0.05), "loss": SPARSE, "metrics": ["accuracy"]}
    yield Case(fit, classifier, compiling, ROWS, LABELS, validation_split=0.25)
    yield Case(fit, classifier, compiling, ROWS, LABELS, class_weight={0: 3.0, 1: 0.5, 2: 1.0})

    model = stack((3,), layers.Dense(1, "sigmoid"))
    scores = ["accuracy", metrics.Precision(), metrics.AUC(10)]
    compiling = {"optimizer": "rmsprop", "loss": "binary_crossentropy", "metrics": scores}
    yield Case(fit, model, compiling, ROWS, data.bits(14, 1), sample_weight=data.between(0, 2, 14))

    model = stack(
        (5, 5, 1),
        *(layers.Conv2D(2, 2, use_bias=False), layers.BatchNormalization(momentum=0.7)),
        *(layers.Activation("tanh"), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(3)),
    )
    loss = losses.CategoricalCrossentropy(from_logits=True)
    compiling = {"optimizer": optimizers.SGD(0.05, 0.9), "loss": loss}
    yield Case(fit, model, compiling, data.floats(8, 5, 5, 1), data.one_hot(8, 3))

    words = layers.Embedding(4, 2, mask_zero=True)
    for recurrent in (layers.LSTM(2), layers.Bidirectional(layers.GRU(2))):
        compiling = {"optimizer": optimizers.Adagrad(0.2), "loss": "mse", "metrics": ["mae"]}
        model = stack((4,), words, recurrent, layers.Dense(1))
        yield Case(fit, model, compiling, data.ids(4, 8, 4), data.floats(8, 1))

    # This one fits the opposite of its validation targets, so val_loss soon gets worse.
    model = stack((1,), layers.Dense(1))
    x, y = data.array([[1.0], [-1.0]]), data.array([[3.0], [-3.0]])
    compiling = {"optimizer": optimizers.SGD(0.1), "loss": "mse"}
    for callback in (
        callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        callbacks.EarlyStopping(patience=1, start_from_epoch=3),
        callbacks.EarlyStopping("loss", min_delta=1.0, mode="min"),
        callbacks.EarlyStopping("loss", patience=2, baseline=0.01, mode="min"),
        callbacks.ReduceLROnPlateau(factor=0.5, patience=2, min_lr=0.03),
        callbacks.TerminateOnNaN(),
        callbacks.History(),
    ):
        options = {"validation_data": (y, data.array([[-9.0], [9.0]])), "callbacks": [callback]}
        yield Case(fit, model, compiling, x, y, epochs=8, **options)

    watching = [
        callbacks.ReduceLROnPlateau(patience=1, min_delta=99, factor=0.5, cooldown=2),
        callbacks.EarlyStopping(patience=4, min_delta=99),
    ]
    yield Case(two_outputs, models.Model, watching)
    yield Case(hooks, callbacks.Callback)
    yield Case(
        written_by_callbacks,
        *(callbacks.CSVLogger, callbacks.ModelCheckpoint),
        *(callbacks.LambdaCallback, callbacks.LearningRateScheduler),
    )
    yield Case(from_batches, utils.PyDataset)
    for seed in range(8):
        yield Case(order_of_layers, seed)
