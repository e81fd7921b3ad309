"""The models in format-1.zip. Running this file with minigrad 0.1.0 wrote that archive.

For each model it holds a `.keras` file, saved after some training, and in an `.npz` file the data,
the outputs, and the loss and weights of the next training step. It must never be rewritten.
"""

import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import minigrad as mg
from minigrad import constraints, initializers, layers, losses, metrics, models, ops, optimizers
from minigrad.optimizers import schedules

ROWS = 4
generator = np.random.default_rng(0)


def floats(*shape):
    return generator.normal(size=(ROWS, *shape)).astype("float32")


def ids(limit, *shape):
    return generator.integers(0, limit, (ROWS, *shape)).astype("int32")


def gelus():
    x = mg.Input((3,))
    h = layers.Dense(3, kernel_initializer=initializers.RandomNormal(0, 2))(x)
    parts = [
        *(ops.gelu(h), ops.gelu(h, True), ops.gelu(h, approximate=False), mg.activations.gelu(h)),
        *(layers.Lambda(ops.gelu)(h), layers.Lambda(ops.gelu, arguments={"approximate": True})(h)),
        *(layers.Activation(ops.gelu)(h), layers.Activation("gelu")(h)),
        layers.Dense(3, ops.gelu)(h),
        mg.Sequential([layers.Lambda(ops.gelu)])(h),
    ]
    model = mg.Model(x, ops.concatenate(parts, -1))
    model.compile(optimizers.SGD(0.1, momentum=0.9, nesterov=True), losses.Huber(0.5))
    return model, [floats(3)], [floats(30)]


def unstacked():
    x = mg.Input((2, 2))
    h = layers.Dense(2)(x)
    (a, b), (c, d) = ops.unstack(h, 1), ops.unstack(h, axis=2)
    e, _ = layers.Lambda(ops.unstack, arguments={"axis": 1})(h)
    model = mg.Model(x, a * c - b / (1 + d**2) + e)
    model.compile(optimizers.Adagrad(0.1, clipnorm=1.0), "mae", metrics=["mse"])
    return model, [floats(2, 2)], [floats(2)]


def operators():
    """Each second branch has an op that used to be several layers, which decided their order."""
    x, parts = mg.Input((2,)), []
    for op in (
        lambda h: ops.where(h != 0, h, x),
        lambda h: ops.where(ops.isinf(h), x, h),
        lambda h: ops.divide_no_nan(x, h) / 100,
        lambda h: -mg.activations.selu(h),
    ):
        parts += [ops.tanh(ops.sin(layers.Dense(2)(x))), op(layers.Dense(2)(x))]
    model = mg.Model(x, layers.Concatenate()(parts))
    model.compile(optimizers.Adam(0.05, amsgrad=True), "mse")
    return model, [floats(2)], [floats(16)]


def dense():
    model = mg.Sequential(
        [
            *(mg.Input((5,)), layers.Normalization(mean=1.0, variance=2.0), layers.Normalization()),
            layers.Rescaling(0.5, 0.25),
            layers.Dense(4, "selu", kernel_regularizer=mg.regularizers.L1L2(0.1, 0.2)),
            *(layers.BatchNormalization(momentum=0.5), layers.LeakyReLU(0.1), layers.Dropout(0.2)),
            layers.Dense(4, use_bias=False, trainable=False),
            layers.Dense(4, kernel_constraint=constraints.MaxNorm(1.0), activity_regularizer="l2"),
            *(layers.LayerNormalization(center=False), layers.ELU(0.5), layers.GaussianNoise(0.1)),
            *(layers.ReLU(2.0, 0.1), layers.Identity(), layers.Dense(1, "sigmoid")),
        ]
    )
    model.layers[1].adapt(floats(5))
    optimizer = optimizers.AdamW(schedules.CosineDecay(0.05, 10), weight_decay=0.1)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    scores = ["accuracy", metrics.AUC(), metrics.Precision(0.4), metrics.Recall(name="found")]
    scores += [metrics.BinaryAccuracy(threshold=0.3, name="low"), metrics.TruePositives()]
    model.compile(optimizer, losses.BinaryCrossentropy(label_smoothing=0.1), metrics=scores)
    return model, [floats(5)], [ids(2, 1)]


def images():
    x = mg.Input((6, 6, 1))
    y = layers.Conv2D(2, (3, 2), strides=2, padding="same")(layers.ZeroPadding2D(1)(x))
    y = layers.UpSampling2D((1, 2))(layers.SpatialDropout2D(0.2)(y))
    y = layers.Conv2DTranspose(2, 2, strides=2)(layers.Conv2D(2, 2, dilation_rate=2)(y))
    y = layers.AveragePooling2D(2, padding="same")(layers.MaxPooling2D(2, 1)(y))
    pools = (layers.Flatten, layers.GlobalMaxPooling2D, layers.GlobalAveragePooling2D)
    y = layers.Dense(3)(layers.Concatenate()([pool()(y) for pool in pools]))
    model = mg.Model(x, layers.Softmax()(y))
    optimizer = optimizers.RMSprop(0.01, momentum=0.5, centered=True)
    scores = ["accuracy", metrics.TopKCategoricalAccuracy(2)]
    model.compile(optimizer, "categorical_crossentropy", metrics=scores)
    return model, [floats(6, 6, 1)], [np.eye(3, dtype="float32")[ids(3)]]


def signals():
    x = mg.Input((12,))
    y = layers.ZeroPadding1D((1, 0))(layers.Permute((2, 1))(layers.Reshape((2, 6))(x)))
    y = layers.Conv1D(3, 2, padding="causal")(layers.UpSampling1D(2)(y))
    y = layers.AveragePooling1D(2)(layers.MaxPooling1D(2)(layers.SpatialDropout1D(0.2)(y)))
    pair = [layers.GlobalMaxPooling1D()(y), layers.GlobalAveragePooling1D()(y)]
    merges = (layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum)
    outputs = [layers.Minimum()([merge()(pair) for merge in merges]), layers.Dot(1)(pair)]
    model = mg.Model(x, outputs)
    scores = [[metrics.RootMeanSquaredError(), metrics.R2Score()], [losses.log_cosh]]
    optimizer = optimizers.Adadelta(1.0)
    model.compile(optimizer, ["mse", losses.LogCosh()], loss_weights=[1, 0.5], metrics=scores)
    return model, [floats(12)], [floats(3), floats(1)]


def recurrent():
    model = mg.Sequential(
        [
            mg.Input((3, 2), batch_size=ROWS),
            layers.SimpleRNN(2, return_sequences=True, go_backwards=True),
            layers.GRU(2, return_sequences=True, reset_after=False, dropout=0.2),
            layers.Bidirectional(layers.GRU(2, return_sequences=True), merge_mode="sum"),
            layers.TimeDistributed(layers.Dense(2)),
            layers.SimplifiedGRU(2, return_sequences=True, truncate=2),
            layers.RNN([layers.LSTMCell(2), layers.GRUCell(3)], stateful=True),
            layers.RepeatVector(2),
            layers.LSTM(2, recurrent_dropout=0.2, stateful=True),
        ]
    )
    model.compile(optimizers.Adamax(schedules.ExponentialDecay(0.05, 2, 0.5)), "mse")
    return model, [floats(3, 2)], [floats(2)]


def stacked_states():
    def stack(**options):
        return layers.RNN([layers.LSTMCell(2), layers.GRUCell(3), layers.LSTMCell(2)], **options)

    words, steps = mg.Input((3,), dtype="int32"), mg.Input((None, 2))
    _, *states = stack(return_state=True)(layers.Embedding(4, 2, mask_zero=True)(words))
    y = stack()(layers.Masking()(steps), initial_state=states)
    model = mg.Model([words, steps], [y, states[2]])
    model.compile(optimizers.SGD(schedules.PiecewiseConstantDecay([1], [0.1, 0.5])), "mse")
    return model, [ids(4, 3), floats(2, 2)], [floats(2), floats(3)]


def nested():
    x, memory = mg.Input((3, 2), name="x"), mg.Input((4, 2), name="memory")
    shared, inner = layers.Dense(2), mg.Input((None, 2))
    block = mg.Model(inner, inner + mg.Sequential([shared, layers.Dense(2)])(inner))
    y = layers.MultiHeadAttention(2, 2, dropout=0.1)(block(x), shared(x), use_causal_mask=True)
    model = mg.Model([x, memory], layers.Attention(use_scale=True)([y, block(memory)]))
    model.compile(optimizers.SGD(schedules.InverseTimeDecay(0.1, 1, 0.5), clipvalue=0.5), "mse")
    return model, [floats(3, 2), floats(4, 2)], [floats(3, 2)]


def som():
    grid = layers.SOM((2, 3), "hexagonal", sigma=(2.0, 0.5))
    model = mg.Sequential([mg.Input((2,)), grid, layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse")
    return model, [floats(2)], [floats(1)]


class Counting(layers.Layer):
    """In format 1, a Variable in an attribute that is `unwatched` was not saved."""

    unwatched = (*layers.Layer.unwatched, "calls")

    def __init__(self, power, **kwargs):
        super().__init__(**kwargs)
        self.power, self.calls = power, mg.Variable(0.0, trainable=False)

    def build(self, input_shape):
        self.factor = self.add_weight(input_shape[-1:], "ones")

    def call(self, x):
        return x * self.factor**self.power


class Own(mg.Model):
    def __init__(self, units):
        super().__init__()
        self.steps, self.top = [layers.Dense(units), Counting(2)], layers.Dense(1)

    def call(self, x):
        return self.top(self.steps[1](self.steps[0](x)))


def subclassed():
    (model := Own(2)).compile("rmsprop", "mse")
    return model, [floats(3)], [floats(1)]


def _classifier(model, x, y):
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model, x, [y]


def mlp():
    return _classifier(models.MLP([2, 3, 3], output_activation="softmax"), [floats(2)], ids(3))


def language_model():
    model = models.LanguageModel(["it's", "a", "."], True, 2, 2, "gru", depth=2)
    return _classifier(model, [ids(4, 3)], ids(4, 3))


def encoder_decoder():
    return _classifier(models.EncoderDecoder(4, 4, 2, 2), [ids(4, 3), ids(4, 2)], 1 + ids(3, 2))


def transformer():
    model = models.Transformer(4, 3, width=4, heads=2, depth=1, classes=2, dropout=0.1)
    return _classifier(model, [1 + ids(3, 3)], ids(2))


BUILDERS = [
    *(gelus, unstacked, operators, dense, images, signals, recurrent, stacked_states, nested, som),
    *(subclassed, mlp, language_model, encoder_decoder, transformer),
]


def record(model, x, y):
    """The outputs, and then the logs and the trainable weights after one more step."""
    x, y = (part if len(part) > 1 else part[0] for part in (x, y))
    outputs = model(x)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    logs = model.fit(x, y, batch_size=ROWS, shuffle=False, verbose=0).history
    return {
        **{f"output {i}": output.numpy() for i, output in enumerate(outputs)},
        **{f"log {name}": np.array(values) for name, values in logs.items()},
        **{f"weight {i}": w.numpy() for i, w in enumerate(model.trainable_weights)},
    }


def write(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for build in BUILDERS:
            mg.random.seed(0)
            name, (model, x, y) = build.__name__, build()
            record(model, x, y)
            model.save(f"{name}.keras")
            if build in (operators, subclassed, nested):
                model.save_weights(f"{name}.weights.h5")
            data = {f"x {i}": a for i, a in enumerate(x)} | {f"y {i}": a for i, a in enumerate(y)}
            np.savez(f"{name}.npz", **data, **record(model, x, y))
        for name in sorted(os.listdir()):
            archive.write(name)


if __name__ == "__main__":
    destination = Path(__file__).resolve().with_name("format-1.zip")
    os.chdir(tempfile.mkdtemp())
    write(destination)
