"""Every layer and kind of model, through a file: from us to us, to Keras, and from Keras."""

import os

import numpy as np
import pytest

import minigrad as mg
from minigrad.engine import tree


@pytest.fixture(scope="module")
def keras():
    pytest.importorskip(os.environ.setdefault("KERAS_BACKEND", "torch"))
    return pytest.importorskip("keras")


# Each of these builds the same model with either library.


def dense(k, L):
    I, R, C = k.initializers, k.regularizers, k.constraints  # noqa: E741
    return k.Sequential(
        [
            k.Input((5,)),
            L.Normalization(mean=1.0, variance=2.0),
            L.Normalization(),
            L.Rescaling(0.5, 0.25),
            L.Dense(4, "gelu", kernel_regularizer=R.L1L2(0.1, 0.2), bias_regularizer="l1"),
            L.BatchNormalization(momentum=0.5),
            L.Dense(4, use_bias=False, kernel_initializer=I.HeNormal(seed=1), trainable=False),
            L.LeakyReLU(0.1),
            L.Dense(4, bias_initializer=I.Constant(0.5), kernel_constraint=C.MaxNorm(1.0)),
            L.LayerNormalization(center=False),
            L.ELU(0.5),
            L.Dense(4, k.activations.softplus, activity_regularizer=R.L2(0.1)),
            L.ReLU(2.0, 0.1, 0.5),
            L.Dense(4, kernel_initializer=I.RandomNormal(0, 1), bias_constraint=C.NonNeg()),
            L.Dense(4, kernel_initializer=I.VarianceScaling(), kernel_constraint=C.UnitNorm()),
            *(L.Dropout(0.0), L.GaussianNoise(0.0), L.Identity(), L.Lambda(k.ops.sin)),
            *(L.Activation("tanh"), L.Softmax()),
        ]
    )


def images(k, L):
    x = k.Input((8, 8, 2))
    y = L.Conv2D(3, (3, 2), strides=2, padding="same", activation="relu")(L.ZeroPadding2D(1)(x))
    y = L.Conv2D(2, 2, dilation_rate=2)(L.UpSampling2D((1, 2))(L.SpatialDropout2D(0.0)(y)))
    y = L.Conv2DTranspose(2, 2, strides=2)(y)
    y = L.AveragePooling2D(2, padding="same")(L.MaxPooling2D(2, 1)(y))
    parts = [L.Flatten()(y), L.GlobalMaxPooling2D()(y), L.GlobalAveragePooling2D()(y)]
    return k.Model(x, L.Concatenate()(parts))


def rarer(k, L):
    x = k.Input((8, 8, 2))
    y = L.RandomZoom(0.0)(L.RandomRotation(0.0)(L.Resizing(9, 10)(x)))
    y = L.SeparableConv2D(4, 2)(L.DepthwiseConv2D(2)(L.CenterCrop(8, 8)(y)))
    y = L.PReLU("ones")(L.GroupNormalization(2)(L.Cropping2D(1)(L.Conv2D(4, 1, groups=2)(y))))
    y = L.UnitNormalization()(L.Conv1DTranspose(2, 2)(L.Reshape((16, 4))(y)))
    bins = L.Discretization([-0.5, 0.5], output_mode="count")(L.Flatten()(x))
    return k.Model(x, [L.AdditiveAttention()([y, y]), bins])


def signals(k, L):
    x = k.Input((12,))
    y = L.Permute((2, 1))(L.Reshape((2, 6))(x))
    y = L.Conv1D(3, 2, padding="causal")(L.UpSampling1D(2)(L.ZeroPadding1D((1, 0))(y)))
    y = L.AveragePooling1D(2)(L.MaxPooling1D(2)(L.SpatialDropout1D(0.0)(y)))
    a, b = L.GlobalMaxPooling1D()(y), L.GlobalAveragePooling1D()(y)
    merges = (L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum)
    parts = [L.Dense(2)(merge()([a, b])) for merge in merges]
    return k.Model(x, L.Concatenate(axis=1)([*parts, L.Dot(1, normalize=True)([a, b])]))


def recurrent(k, L):
    return k.Sequential(
        [
            k.Input((4, 2)),
            L.SimpleRNN(3, return_sequences=True, go_backwards=True),
            L.GRU(3, return_sequences=True, reset_after=False),
            L.Bidirectional(L.GRU(2, return_sequences=True), merge_mode="sum"),
            L.TimeDistributed(L.Dense(2)),
            L.RNN([L.SimpleRNNCell(2), L.GRUCell(2), L.LSTMCell(3)]),
            L.RepeatVector(2),
            L.LSTM(2, unit_forget_bias=False),
        ]
    )


def masked(k, L):
    ids, steps = k.Input((4,), dtype="int32"), k.Input((None, 2))
    _, *states = L.LSTM(3, return_state=True)(L.Embedding(5, 2, mask_zero=True)(ids))
    y = L.LSTM(3)(L.Masking()(steps), initial_state=states)
    return k.Model([ids, steps], y)


def attention(k, L):
    x, memory = k.Input((3, 4)), k.Input((5, 4))
    y = L.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)
    y, scores = L.MultiHeadAttention(1, 2, 3)(y, memory, return_attention_scores=True)
    return k.Model([x, memory], [L.Attention(use_scale=True)([y, memory]), scores])


def nested(k, L):
    x = k.Input((3,))
    inner = k.Model(x, {"z": L.Dense(3)(x), "a": L.Dense(3)(x)})
    stack, shared = k.Sequential([L.Dense(3), L.Dense(3)]), L.Dense(3)
    left, right = k.Input((3,), name="left"), k.Input((3,), name="right")
    short = L.Dense(3)(right)
    long = shared(inner(stack(shared(left)))["z"])
    y = inner(L.Add()([short, long]))
    return k.Model({"right": right, "left": left}, [L.Identity()(y["a"]), y["z"]])


def operators(k, L):
    x = k.Input((2, 4))
    y = k.ops.tanh(L.Dense(4)(x) + x) * 2 - 1 / (abs(x) + 1)
    y = k.ops.concatenate([k.ops.mean(y, 1), k.ops.max(-y, axis=1), y[:, 0]], axis=-1)
    y = k.ops.clip(k.ops.reshape(k.ops.softmax(y), (-1, 3, 4)), 0.01, 0.2) ** 2
    y = k.ops.where(y > 0.001, y, k.ops.cast(y < 0, "float32"))
    return k.Model(x, L.Dense(2)(k.ops.transpose(y, (0, 2, 1))[..., 1:]))


def branches(k, L):
    """The order of these layers, which have the same shapes, depends on how ops are counted."""
    x, parts = k.Input((2,)), []
    for op in (
        lambda h: k.ops.where(h != 0, h, x),
        lambda h: k.ops.where(~(h > 0) & (h < 1), h, x),
        lambda h: 1 - k.activations.tanh(h),
        lambda h: abs(-h)[:, :: 1 if os.environ.get("KERAS_BACKEND") == "torch" else -1],
        k.activations.softmax,
    ):
        parts += [L.Identity()(L.Identity()(L.Dense(2)(x))), op(L.Dense(2)(x))]
    return k.Model(x, L.Concatenate()(parts))


def subclassed(k, L):
    class Block(L.Layer):
        def __init__(self, units, **kwargs):
            super().__init__(**kwargs)
            self.steps, self.named = [L.Dense(units), [L.Dense(units)]], {"last": L.Dense(units)}

        def build(self, input_shape):
            self.shift = self.add_weight(shape=(1,), initializer="ones", trainable=False)
            self.factor = self.add_weight(shape=input_shape[-1:], initializer="ones")

        def call(self, x):
            x = self.steps[1][0](self.steps[0](x * self.factor + self.shift))
            return self.named["last"](x)

    class Net(k.Model):
        def __init__(self, units, tail, **kwargs):
            super().__init__(**kwargs)
            self.zed, self.block = L.Dense(units), Block(units)
            self._hidden, self.tail = L.Dense(units), tail

        def call(self, x):
            return self.tail(self._hidden(self.block(self.zed(x))))

        def get_config(self):
            tail = k.saving.serialize_keras_object(self.tail)
            return {"units": self.zed.units, "tail": tail}

        @classmethod
        def from_config(cls, config):
            return cls(config["units"], k.saving.deserialize_keras_object(config["tail"]))

    model = Net(3, k.Sequential([L.Dense(2)]))
    model(np.ones((2, 5), "float32"))
    return model


def data(model):
    generator = np.random.default_rng(0)

    def sample(x):
        shape = [4, *[n or 3 for n in x.shape[1:]]]
        values = (
            generator.integers(0, 5, shape)
            if "int" in str(x.dtype)
            else generator.normal(size=shape)
        )
        return values.astype(x.dtype)

    if not hasattr(model, "inputs"):
        return generator.normal(size=(4, 5)).astype("float32")
    arrays = [sample(x) for x in model.inputs]
    if model.inputs[0].name in ("left", "right"):
        return dict(zip(["left", "right"], arrays, strict=True))
    return arrays if len(arrays) > 1 else arrays[0]


def scrambled(model):
    generator = np.random.default_rng(1)
    model.set_weights([w + generator.uniform(0, 0.3, w.shape) for w in model.get_weights()])
    for layer in model.layers:  # Keras' Normalization works from a copy of its weights
        getattr(layer, "finalize_state", bool)()
    return model


def assert_close(first, second, tolerance=2e-5):
    for a, b in zip(tree.leaves(first), tree.leaves(second), strict=True):
        a, b = (x.detach() if hasattr(x, "detach") else x for x in (a, b))  # torch's, or ours
        np.testing.assert_allclose(np.array(a), np.array(b), rtol=tolerance, atol=tolerance)


BUILDERS = [
    dense,
    images,
    rarer,
    signals,
    recurrent,
    masked,
    attention,
    nested,
    operators,
    subclassed,
]
BUILDERS += [branches]
every_model = pytest.mark.parametrize("build", BUILDERS)


def exchange(build, writer, reader, path):
    model, twin = scrambled(build(writer, writer.layers)), build(reader, reader.layers)
    model.save(path / "m.keras")
    loaded = reader.models.load_model(path / "m.keras", custom_objects={"Net": type(twin)})
    assert_close(loaded.get_weights(), model.get_weights(), 0)
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    x = data(model)
    assert_close(loaded(x), model(x))
    assert_close(sum(loaded.losses), sum(model.losses))

    model.save_weights(path / "m.weights.h5")
    twin.load_weights(path / "m.weights.h5")
    assert_close(twin.get_weights(), model.get_weights(), 0)


@every_model
def test_we_open_ours(build, tmp_path):
    exchange(build, mg, mg, tmp_path)


@every_model
def test_keras_opens_ours(build, keras, tmp_path):
    exchange(build, mg, keras, tmp_path)


@every_model
def test_we_open_keras(build, keras, tmp_path):
    exchange(build, keras, mg, tmp_path)


OPTIMIZERS = {
    "sgd": lambda o: o.SGD(0.1, momentum=0.9, nesterov=True),
    "rmsprop": lambda o: o.RMSprop(0.01, momentum=0.5, centered=True),
    "adagrad": lambda o: o.Adagrad(0.1, clipnorm=1.0),
    "adam": lambda o: o.Adam(o.schedules.ExponentialDecay(0.01, 2, 0.5), amsgrad=True),
    "nadam": lambda o: o.Nadam(0.01, use_ema=True, ema_momentum=0.5),
    "adamw": lambda o: o.AdamW(0.01, weight_decay=0.1),
}


@pytest.mark.parametrize("to_keras", [True, False])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_training_goes_on_in_the_other_library(optimizer, to_keras, keras, tmp_path):
    writer, reader = (mg, keras) if to_keras else (keras, mg)
    model = nested(writer, writer.layers)
    model.compile(
        OPTIMIZERS[optimizer](writer.optimizers),
        [writer.losses.Huber(0.5), writer.losses.mean_squared_error],
        loss_weights=[1.0, 0.5],
        metrics=[["mae"], [writer.metrics.RootMeanSquaredError()]],
    )
    x, y = data(model), [np.ones((4, 3)), np.zeros((4, 3))]
    model.fit(x, y, epochs=2, verbose=0)
    model.save(tmp_path / "m.keras")
    loaded = reader.models.load_model(tmp_path / "m.keras")
    assert_close(loaded.optimizer.variables, model.optimizer.variables, 1e-7)
    losses = [m.fit(x, y, epochs=2, verbose=0).history["loss"] for m in (loaded, model)]
    assert_close(*losses)
    assert_close(loaded.get_weights(), model.get_weights(), 1e-4)


@pytest.mark.parametrize("module", ["losses", "metrics", "initializers", "optimizers"])
def test_every_class_that_both_have_is_understood_by_both(module, keras):
    ours, theirs = getattr(mg, module), getattr(keras, module)
    names = [name for name in dir(ours) if name[0].isupper() and hasattr(theirs, name)]
    names = set(names) - {"Loss", "Metric", "Initializer", "Optimizer", "MeanMetricWrapper"}
    assert len(names) >= 5
    for name in names:
        for writer, reader in ((mg, keras), (keras, mg)):
            arguments = {"IoU": (2, [0]), "MeanIoU": (2,)}.get(name, ())
            made = getattr(getattr(writer, module), name)(*arguments)
            entry = writer.saving.serialize_keras_object(made)
            thing = reader.saving.deserialize_keras_object(entry)
            assert isinstance(thing, getattr(getattr(reader, module), name))


@pytest.mark.parametrize("module", ["activations", "losses", "metrics"])
def test_every_function_that_both_have_is_understood_by_both(module, keras):
    helpers = {"get", "serialize", "deserialize"}
    for writer, reader in ((mg, keras), (keras, mg)):
        for name in set(dir(getattr(mg, module))) & set(dir(getattr(keras, module))) - helpers:
            if name[0].islower():
                entry = writer.saving.serialize_keras_object(getattr(getattr(writer, module), name))
                thing = reader.saving.deserialize_keras_object(entry)
                assert thing is getattr(getattr(reader, module), name)


def test_keras_opens_the_ready_made_networks_as_plain_models(keras, tmp_path):
    ids = np.array([[1, 2, 0]])
    for model, x in [
        (mg.models.LanguageModel("ab", units=3, depth=2), ids),
        (mg.models.EncoderDecoder(3, 3, units=3), [ids, ids]),
    ]:
        model.save(tmp_path / "m.keras")
        assert_close(keras.models.load_model(tmp_path / "m.keras")(x), model(x))


@pytest.mark.parametrize(
    ("module", "name", "config", "ours"),
    [
        ("keras.src.backend.torch.optimizers.torch_adam", "Adam", {}, "Adam"),
        ("keras.initializers", "OrthogonalInitializer", {"gain": 1.0}, "Orthogonal"),
        ("keras", "Sequential", {"layers": [], "build_input_shape": [None, 2]}, "Sequential"),
    ],
)
def test_what_other_versions_and_back_ends_write(module, name, config, ours):
    entry = {"module": module, "class_name": name, "config": config}
    assert type(mg.saving.deserialize_keras_object(entry)).__name__ == ours


def test_what_keras_has_and_we_lack_is_named(keras, tmp_path):
    L, path = keras.layers, tmp_path / "m.keras"
    for layer, fault in [
        (L.Conv1D(2, 1, data_format="channels_first"), "channels_first"),
        (L.GaussianDropout(0.1), "GaussianDropout"),
        (L.Lambda(lambda x: x), "never run"),
    ]:
        keras.Sequential([keras.Input((4, 2)), layer]).save(path)
        with pytest.raises(ValueError, match=fault):
            mg.models.load_model(path)

    model = keras.Sequential([keras.Input((2,)), L.Dense(1)])
    model.compile(keras.optimizers.SGD(gradient_accumulation_steps=2), "mse")
    model.save(path)
    with pytest.raises(ValueError, match=r"accumulation_steps.*compile=False"):
        mg.models.load_model(path)
    assert mg.models.load_model(path, compile=False).count_params() == 3
