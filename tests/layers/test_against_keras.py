"""Layers with options drawn at random give what the installed Keras gives."""

import os
import warnings

import numpy as np
import pytest

import minigrad as mg

os.environ.setdefault("KERAS_BACKEND", "torch")
keras = pytest.importorskip("keras")
DRAWS = int(os.environ.get("MINIGRAD_DRAWS", "2"))


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def size(self, low=1, high=4):
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flags(self, *names):
        return {name: self.pick(True, False) for name in names}

    def data(self, *shape):
        return self.rng.normal(size=shape).astype("float32")

    def mask(self, *shape):
        mask = self.rng.random(shape) < 0.6
        mask[..., 0] = mask[..., -1] = True
        return mask

    def grid(self, rank):
        return self.data(2, *[self.size(8, 11) for _ in range(rank)], self.size())

    def sizes(self, rank, high=4):
        return tuple(self.size(1, high) for _ in range(rank))


def simple(name, x, call=None, **options):
    return (lambda layers: getattr(layers, name)(**options)), [x], call or {}


def dense(d):
    activation = d.pick(*mg.activations.BY_NAME)
    x = 3 * d.data(*d.sizes(d.size(2, 4)))
    return simple("Dense", x, units=d.size(2), activation=activation, **d.flags("use_bias"))


def convolution(d):
    rank = d.size(1, 2)
    spacing = {d.pick("strides", "dilation_rate"): d.sizes(rank, 2)}
    padding = d.pick("valid", "same", *["causal"] * (rank == 1))
    options = dict(filters=d.size(), kernel_size=d.sizes(rank), padding=padding, **spacing)
    return simple(f"Conv{rank}D", d.grid(rank), **options)


def transposed_convolution(d):
    options = {"kernel_size": d.sizes(2), "strides": d.sizes(2, 3)}
    padding = d.pick("valid", "same")
    return simple("Conv2DTranspose", d.grid(2), filters=2, padding=padding, **options)


def pooling(d):
    rank, kind = d.size(1, 2), d.pick("Max", "Average")
    options = {"pool_size": d.sizes(rank), "strides": d.pick(None, d.sizes(rank, 3))}
    return simple(f"{kind}Pooling{rank}D", d.grid(rank), padding=d.pick("valid", "same"), **options)


def reshaping(d):
    return d.pick(
        simple("ZeroPadding2D", d.grid(2), padding=d.pick(2, (1, 2), ((0, 1), (2, 3)))),
        simple("ZeroPadding1D", d.grid(1), padding=d.pick(2, (0, 2))),
        simple("UpSampling2D", d.grid(2), size=d.sizes(2)),
        simple("UpSampling1D", d.grid(1), size=d.size()),
        simple("Permute", d.grid(2), dims=(3, 1, 2)),
    )


def elementwise(d):
    x = 3 * d.data(2, 4, 3)
    relu = {"max_value": d.pick(None, 2.0), "negative_slope": d.pick(0, 0.1)}
    return d.pick(
        simple("ReLU", x, threshold=d.pick(0, 0.5), **relu),
        simple("LeakyReLU", x),
        simple("ELU", x, alpha=0.5),
        simple("Softmax", x, axis=d.pick(-1, 1, (1, 2))),
        simple("Softmax", x, {"mask": d.mask(2, 4, 3)}),
        simple("Rescaling", x, scale=d.pick(0.5, [1, 2, 3]), offset=-1),
        simple("Masking", x * d.mask(2, 4)[..., None]),
    )


def normalization(d):
    x, flags = d.data(3, 4, 2), d.flags("center", "scale")
    masked = {"training": True, "mask": d.mask(3, 4)}
    return d.pick(
        simple(
            "BatchNormalization", x, d.flags("training"), axis=d.pick(-1, 1), momentum=0.8, **flags
        ),
        simple("BatchNormalization", x, masked, **flags),
        simple("LayerNormalization", x, axis=d.pick(-1, 1, (1, 2)), **flags),
        simple("Normalization", x, mean=[1.0, 2.0], variance=[4.0, 9.0], **d.flags("invert")),
    )


def merging(d):
    pair = [d.data(2, 3, 4), d.data(*d.pick((2, 3, 4), (2, 1, 4), (2, 4)))]
    axes, shapes = d.pick(
        (1, [(2, 3), (2, 3)]),
        (-1, [(2, 4, 3), (2, 3)]),
        ((1, 2), [(2, 5, 3), (2, 4, 5)]),
        ((2, 1), [(2, 3, 5, 4), (2, 5, 2, 6)]),
    )
    return d.pick(
        simple(d.pick("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"), pair),
        simple("Dot", [d.data(*shape) for shape in shapes], axes=axes, **d.flags("normalize")),
    )


def attention(d):
    q, v, k = d.data(2, 4, 3), d.data(2, 4, 5), d.data(2, 4, 3)
    call = d.flags("use_causal_mask", "return_attention_scores")
    if d.size() == 1:
        return simple("Attention", [q, v, k], call, **d.flags("use_scale"))
    options = {"value_dim": d.pick(None, 2), "output_shape": d.pick(None, (6,), (2, 3))}
    call |= d.pick({}, {"attention_mask": d.mask(2, 4, 4)}, {"value_mask": d.mask(2, 4)})
    call["return_attention_scores"] = True
    make, _, _ = simple("MultiHeadAttention", q, num_heads=d.size(), key_dim=d.size(), **options)
    return make, d.pick([q, v], [q, v, k]), call


def recurrent(d):
    name, both = d.pick("SimpleRNN", "GRU", "LSTM"), d.pick(True, False)
    flags = d.flags("return_sequences", "return_state", "go_backwards", "use_bias")
    flags |= d.flags("reset_after") if name == "GRU" else {}
    flags |= (
        {} if name == "SimpleRNN" else {"recurrent_activation": d.pick("sigmoid", "hard_sigmoid")}
    )
    merge = d.pick("concat", "sum", "mul", "ave", None)
    flags["go_backwards"] &= not both  # which Keras refuses
    states = [d.data(2, 3) for _ in range((1 + (name == "LSTM")) * (1 + both))]
    call = d.pick({}, {"mask": d.mask(2, 6)}) | d.pick({}, {"initial_state": states})

    def make(layers):
        layer = getattr(layers, name)(3, **flags)
        return layers.Bidirectional(layer, merge) if both else layer

    return make, [d.data(2, 6, d.size())], call


def stacked_cells(d):
    return (lambda layers: layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)])), [d.grid(1)], {}


FAMILIES = [
    *(dense, convolution, transposed_convolution, pooling, reshaping, elementwise),
    *(normalization, merging, attention, recurrent, stacked_cells),
]


@pytest.mark.parametrize("seed", range(DRAWS))
@pytest.mark.parametrize("family", FAMILIES)
def test_outputs_and_weights(family, seed):
    d = Draw(seed)
    make, args, kwargs = family(d)
    ours, theirs = make(mg.layers), make(keras.layers)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        converted = mg.tree.map(
            lambda x: keras.ops.convert_to_tensor(x) if isinstance(x, np.ndarray) else x,
            (args, kwargs),
        )
        ours(*args, **kwargs), theirs(*converted[0], **converted[1])
        weights = [np.abs(d.data(*w.shape)) - 0.5 * w.trainable for w in theirs.weights]
        ours.set_weights(weights), theirs.set_weights(weights)
        got, wanted = ours(*args, **kwargs), theirs(*converted[0], **converted[1])
    pairs = zip(
        mg.tree.leaves([got, ours.weights]), mg.tree.leaves([wanted, theirs.weights]), strict=True
    )
    for a, b in pairs:
        b = keras.ops.convert_to_numpy(b)
        np.testing.assert_allclose(a.numpy(), b, rtol=2e-4, atol=2e-5, strict=True)


@pytest.mark.parametrize("seed", range(DRAWS))
def test_a_branching_model_orders_its_layers_and_weights_as_keras_does(seed):
    def make(library):
        d = Draw(seed)
        inputs = [library.Input((2,), name=f"in{i}") for i in range(2)]
        pool = [library.layers.Dense(2, name=f"dense{i}") for i in range(6)]
        tensors = list(inputs)
        for i in range(10):
            a, b = d.pick(*tensors), d.pick(*tensors)
            tensors.append(
                d.pick(*pool)(a) if d.size() > 1 else library.layers.Add(name=f"add{i}")([a, b])
            )
        last = library.layers.Add(name="last")([tensors[-1], *inputs])
        return library.Model(inputs, {"z": last, "a": tensors[-2], "m": tensors[-4]})

    assert [x.name for x in make(mg).layers] == [x.name for x in make(keras).layers]
