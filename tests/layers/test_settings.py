"""Every setting that is assigned to a built object either takes effect or raises."""

import inspect

import numpy as np
import pytest

import minigrad as mg
from minigrad import constraints, initializers, layers, models, regularizers
from minigrad.common.configurable import argument_names
from minigrad.compiler.jit import variant

SEQUENCE, IMAGE = (4, 2), (4, 4, 2)
# For each class: the arguments that it needs, and the shape of each input.
LAYERS = {
    "Dense": ({"units": 2}, SEQUENCE),
    "Embedding": ({"input_dim": 3, "output_dim": 2}, (4,)),
    "Lambda": ({"function": mg.ops.softmax}, SEQUENCE),
    "Activation": ({"activation": "tanh"}, SEQUENCE),
    "Rescaling": ({"scale": 2.0}, SEQUENCE),
    "GaussianNoise": ({"stddev": 1.0, "seed": 1}, SEQUENCE),
    "Dropout": ({"rate": 0.5, "seed": 1}, SEQUENCE),
    "SpatialDropout1D": ({"rate": 0.5, "seed": 1}, SEQUENCE),
    "SpatialDropout2D": ({"rate": 0.5, "seed": 1}, IMAGE),
    "Conv1D": ({"filters": 2, "kernel_size": 2}, SEQUENCE),
    "Conv2D": ({"filters": 2, "kernel_size": 2}, IMAGE),
    "Conv2DTranspose": ({"filters": 2, "kernel_size": 2}, IMAGE),
    "SeparableConv1D": ({"filters": 2, "kernel_size": 2}, SEQUENCE),
    "PReLU": ({}, SEQUENCE),
    "GroupNormalization": ({"groups": 1}, SEQUENCE),
    "UnitNormalization": ({}, SEQUENCE),
    "ActivityRegularization": ({}, SEQUENCE),
    "Cropping2D": ({}, IMAGE),
    "Resizing": ({"height": 2, "width": 5}, IMAGE),
    "RandomCrop": ({"height": 2, "width": 2, "seed": 1}, IMAGE),
    "RandomFlip": ({"seed": 1}, IMAGE),
    "RandomZoom": ({"height_factor": 0.5, "seed": 1}, IMAGE),
    "RandomContrast": ({"factor": 0.5, "seed": 1}, IMAGE),
    "Reshape": ({"target_shape": (8,)}, SEQUENCE),
    "Permute": ({"dims": (2, 1)}, SEQUENCE),
    "RepeatVector": ({"n": 2}, (2,)),
    "RNN": ({"cell": lambda: layers.GRUCell(2)}, SEQUENCE),
    "Bidirectional": ({"layer": lambda: layers.SimpleRNN(2)}, SEQUENCE),
    "TimeDistributed": ({"layer": lambda: layers.Dense(2)}, SEQUENCE),
    "Concatenate": ({}, SEQUENCE, SEQUENCE),
    "Dot": ({"axes": 2}, SEQUENCE, SEQUENCE),
    "Attention": ({"dropout": 0.5, "seed": 1}, SEQUENCE, SEQUENCE),
    "MultiHeadAttention": ({"num_heads": 2, "key_dim": 2, "dropout": 0.5, "seed": 1}, SEQUENCE),
}
for name in ("SimpleRNN", "LSTM", "GRU", "SimplifiedGRU"):
    LAYERS[name] = {"units": 2, "dropout": 0.5, "seed": 1}, SEQUENCE
for name in ("Masking", "ReLU", "LeakyReLU", "ELU", "Softmax", "Flatten", "Normalization"):
    LAYERS[name] = {}, SEQUENCE
for name in ("BatchNormalization", "LayerNormalization"):
    LAYERS[name] = {}, SEQUENCE
for kind in ("MaxPooling", "AveragePooling"):
    LAYERS[f"{kind}1D"], LAYERS[f"{kind}2D"] = [({"strides": 2}, x) for x in (SEQUENCE, IMAGE)]
for kind in ("GlobalMaxPooling", "GlobalAveragePooling", "ZeroPadding", "UpSampling"):
    LAYERS[f"{kind}1D"], LAYERS[f"{kind}2D"] = ({}, SEQUENCE), ({}, IMAGE)

# fmt: off
OTHER_VALUES = {
    "activation": "softsign", "recurrent_activation": "tanh", "dtype": "float64", "axis": 1,
    "axes": 1, "seed": 5, "max_value": 0.5, "noise_shape": (None, 1, 1), "truncate": 2,
    "merge_mode": "sum", "function": mg.ops.log_softmax, "arguments": {"axis": 1},
    "target_shape": (2, 4), "dims": (1, 2), "mean": 1.0, "variance": 2.0, "mask_value": 1.0,
    "output_shape": 3, "attention_axes": 1, "cell": layers.GRUCell(2), "layer": layers.GRU(2),
    "backward_layer": layers.GRU(2), "weights": [], "score_mode": "dot", "mask": None,
    "minval": -1.0, "strides": 3,
    "pool_size": 3, "kernel_size": 3, "dilation_rate": 2, "size": 3, "name": "other",
    "initializer": "ones", "regularizer": "l1", "constraint": "non_neg",
    "output_padding": 0, "shared_axes": [1], "cropping": 1, "interpolation": "bilinear",
    "fill_mode": "constant", "mode": "vertical", "width_factor": 0.25, "value_range": (-1, 1),
    "data_format": "channels_first",
}
# fmt: on


def other_value(name, value):
    for key in (name, name.rpartition("_")[2]):
        if key in OTHER_VALUES:
            return OTHER_VALUES[key]
    if isinstance(value, bool):
        return not value
    if name == "padding":
        return "same" if isinstance(value, str) else 2
    return value + 1 if isinstance(value, int) else value / 2 + 0.125


def make(kind, **changes):
    arguments = {k: x() if k in ("cell", "layer") else x for k, x in LAYERS[kind][0].items()}
    return getattr(layers, kind)(**arguments | changes)


class Probe(mg.Model):
    """It reports all that a layer's settings can change: outputs, gradients and losses."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def call(self, xs):
        if isinstance(self.layer, layers.MultiHeadAttention):
            return self.layer(xs[0], xs[0], training=True)
        return self.layer(xs if len(xs) > 1 else xs[0], training=True)

    def report(self, xs):
        ys = mg.engine.tree.leaves(self(xs))
        loss = sum((y * y).sum() for y in ys) + sum(self.losses)
        weights = self.trainable_weights
        grads = mg.engine.derivatives.gradients(loss, weights) if weights else []
        limited = [w.constraint(w) for w in weights if w.constraint]
        masks = [y.mask for y in ys if y.mask is not None]
        return [*ys, loss, *grads, *limited, *masks]


def assert_same(got, wanted, what):
    assert len(got) == len(wanted), what
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, err_msg=what)


@pytest.mark.parametrize("kind", LAYERS)
def test_a_layers_setting_takes_effect_or_raises(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(variant, "native_runner", lambda: None)  # NumPy source compiles sooner
    rng = np.random.default_rng(0)
    xs = [rng.integers(-2, 3, (2, *shape)).astype("float32") for shape in LAYERS[kind][1:]]
    xs = [abs(x) for x in xs] if kind == "Embedding" else xs
    for name in argument_names(getattr(layers, kind)):
        probe = Probe(layer := make(kind))
        probe(xs)
        if not hasattr(layer, name):
            continue
        compiled = mg.jit(probe.report)
        compiled(xs)
        value = other_value(name, getattr(layer, name))
        try:
            setattr(layer, name, value)
        except AttributeError:
            continue
        twin = Probe(make(kind, **{name: value}))
        twin(xs)
        twin.set_weights(probe.get_weights())
        probe.save(tmp_path / "m.keras")
        loaded = models.load_model(tmp_path / "m.keras", {"Probe": Probe})
        reports = []
        for model, run in (twin, twin.report), (loaded, loaded.report), (probe, compiled):
            if hasattr(layer, "seed"):  # start the random numbers at the same place
                model.layer.seed = model.layer.seed
            reports.append(run(xs))
        for report in reports[1:]:
            assert_same(report, reports[0], name)


def classes(module, base):
    found = {x for name, x in vars(module).items() if name[0].isupper() and inspect.isclass(x)}
    return sorted((x for x in found if issubclass(x, base) and x is not base), key=str)


@pytest.mark.parametrize(
    "kind",
    classes(initializers, initializers.Initializer)
    + classes(regularizers, regularizers.Regularizer)
    + classes(constraints, constraints.Constraint),
)
def test_a_parts_setting_is_saved_or_raises(kind):
    x = (3, 4) if issubclass(kind, initializers.Initializer) else mg.Tensor([[3.0, -4], [1, 0]])
    special = {"mode": "fan_out", "distribution": "uniform", "input_axes": [1], "output_axes": [0]}
    for name in [name for name in vars(kind()) if name[0] != "_"]:
        part = kind()
        try:
            setattr(part, name, special.get(name) or other_value(name, getattr(part, name)))
        except AttributeError:
            continue
        results = []
        for twin in (part, kind.from_config(part.get_config())):
            mg.random.seed(0)
            results.append([twin(x)])
        assert_same(*results, name)


def test_a_wrong_value_is_refused_as_in_the_constructor():
    with pytest.raises(ValueError, match="below 1"):
        layers.Dropout(0.5).rate = 2
    with pytest.raises(ValueError, match="Did you mean 'relu'"):
        layers.LSTM(2).activation = "rleu"


@pytest.mark.parametrize("layer", [layers.Dense(2), layers.GRU(2)])
def test_a_weight_is_assigned_to_and_not_replaced(layer):
    layer(np.ones((1, 2, 3)))
    with pytest.raises(AttributeError, match=r"kernel\.assign"):
        layer.kernel = np.zeros(layer.kernel.shape)


def test_assigned_states_are_where_the_next_batch_starts():
    rnn = layers.SimpleRNN(1, None, False, "ones", "ones", stateful=True)
    rnn(x := np.ones((1, 2, 1)))
    rnn.states = [np.array([[10.0]])]
    assert rnn(x).item() == 12
