"""Activations, and the layers that are neither recurrent nor attention."""

from itertools import product

from ..case import Case, activations, data, layers, leaves, ops, regularizers


def call(library, layer, *args, input_mask=None, **kwargs):
    """Call a layer with random weights. `input_mask` arrives attached to the first input."""
    args, kwargs = library.tensors(list(args)), library.tensors(kwargs)
    sources = leaves([args, kwargs])

    def run():
        if input_mask is None:
            return layer(*args, **kwargs)
        masking = library.keras.layers.Masking()
        return layer(masking(args[0] * library.tensor(input_mask[..., None])), *args[1:], **kwargs)

    run()
    randomize(library, layer)
    outputs = run()
    return {
        "outputs": outputs,
        "types": [library.array(y).dtype.name for y in leaves(outputs)],
        "mask": library.output_mask(layer, leaves(outputs)[0], kwargs.get("mask")),
        "penalty": sum(layer.losses),
        "state": layer.non_trainable_weights,
        "gradients": library.gradients(outputs, [sources, layer.trainable_weights]),
    }


def randomize(library, layer):
    """Give every weight random values: positive ones if it is not trained, as a variance needs."""
    ranges = [(-0.8, 0.8) if weight.trainable else (0.5, 1.5) for weight in layer.weights]
    pairs = zip(ranges, layer.weights, strict=True)
    layer.set_weights([library.data.between(*limits, *weight.shape) for limits, weight in pairs])


def function(library, f, *args, **kwargs):
    args = library.tensors(list(args))
    outputs = f(*args, **library.tensors(kwargs))
    return {"outputs": outputs, "gradients": library.gradients(outputs, args)}


def adapted(library, layer, examples, x):
    layer.adapt(examples)
    return function(library, layer, x)


def own_layer(library, base):
    class Gain(base):
        def build(self, input_shape):
            self.gain = self.add_weight(shape=input_shape[-1:], regularizer="l1")

        def call(self, x):
            self.add_loss(library.keras.ops.mean(x * x))
            return x * self.gain

    return call(library, Gain(), library.data.floats(2, 3))


ACTIVATIONS = [
    *("elu", "exponential", "gelu", "hard_sigmoid", "hard_tanh", "leaky_relu", "linear"),
    *("log_sigmoid", "log_softmax", "mish", "relu", "relu6", "selu", "sigmoid", "silu"),
    *("softmax", "softplus", "softsign", "swish", "tanh"),
]
ROWS, STEPS, IMAGES = data.floats(2, 3), data.floats(2, 4, 3), data.floats(2, 3, 2, 2)
VOLUMES = data.floats(1, 3, 4, 2, 2)
MASK = data.mask(2, 4)
WIDE = data.array([[-7.0, -3.5, -2.5, -1.5, -0.7, -0.1], [0.2, 0.7, 1.5, 2.5, 3.5, 6.5]])


def cases():
    for family in (elementwise, core, convolution, pooling, reshaping, normalization, merging):
        yield from family()


def elementwise():
    for name in ACTIVATIONS:
        yield Case(function, getattr(activations, name), WIDE)
        yield Case(call, layers.Dense(2, name), ROWS)
    yield Case(function, activations.relu, WIDE, negative_slope=0.1, max_value=3.0, threshold=0.5)
    yield Case(function, activations.elu, WIDE, 0.4)
    yield Case(function, activations.leaky_relu, WIDE, 0.4)
    yield Case(function, activations.gelu, WIDE, True)
    yield Case(function, activations.softmax, STEPS, 1)
    yield Case(function, activations.log_softmax, STEPS, 1)
    for top, slope, threshold in product((None, 2.0), (0.0, 0.1), (0.0, 0.5)):
        yield Case(call, layers.ReLU(top, slope, threshold), WIDE)
    for layer in (layers.LeakyReLU(), layers.LeakyReLU(0.1), layers.ELU(), layers.ELU(0.5)):
        yield Case(call, layer, WIDE)
    for axis in (-1, 1, (1, 2)):
        yield Case(call, layers.Softmax(axis), STEPS)
    yield Case(function, layers.Softmax(), STEPS, mask=data.mask(2, 4, 3))
    for shared in (None, 1, [1, 2]):
        yield Case(call, layers.PReLU(shared_axes=shared, alpha_regularizer="l2"), IMAGES)
    yield Case(call, layers.ActivityRegularization(0.1, 0.2), STEPS, input_mask=MASK)
    yield Case(call, layers.Rescaling(0.5), ROWS)
    yield Case(call, layers.Rescaling([1, 2, 3], -1), ROWS)
    for layer in (
        *(layers.Activation("tanh"), layers.ReLU(), layers.LeakyReLU(), layers.ELU()),
        *(layers.Identity(), layers.Dense(2), layers.Dropout(0.5), layers.GaussianNoise(1.0)),
        *(layers.SpatialDropout1D(0.5), layers.LayerNormalization(), layers.BatchNormalization()),
    ):
        yield Case(call, layer, STEPS, input_mask=MASK)


def core():
    yield Case(call, layers.Dense(2, use_bias=False), IMAGES)
    yield Case(call, layers.Dense(2, kernel_regularizer="l2", bias_regularizer="l1"), ROWS)
    yield Case(call, layers.Dense(2, activity_regularizer=regularizers.L2(0.3)), ROWS)
    yield Case(call, layers.Dense(2, trainable=False), ROWS)
    ids = data.array([[1, 0, 3, 1], [2, 2, 0, 0]], "int32")
    yield Case(call, layers.Embedding(5, 2), ids)
    yield Case(call, layers.Embedding(5, 2, mask_zero=True, embeddings_regularizer="l2"), ids)
    yield Case(call, layers.Masking(), data.padded(2, 4, 3))
    yield Case(call, layers.Masking(2.0), data.array([[[2, 2], [2, 1], [0, 0]]]))
    yield Case(call, layers.Lambda(ops.square), ROWS)
    yield Case(call, layers.Lambda(ops.sum, arguments={"axis": 1}), STEPS)
    yield Case(call, layers.SpatialDropout2D(0.5), IMAGES)
    yield Case(own_layer, layers.Layer)


def convolution():
    spacings = [{}, {"strides": 2}, {"strides": 3}, {"dilation_rate": 2}]
    for size, padding, spacing in product((1, 2, 3), ("valid", "same", "causal"), spacings):
        yield Case(call, layers.Conv1D(2, size, padding=padding, **spacing), data.floats(1, 7, 2))
    spacings = [{}, {"strides": 2}, {"strides": (1, 2)}, {"dilation_rate": (2, 1)}]
    for size, padding, spacing in product((3, (2, 4)), ("valid", "same"), spacings):
        layer = layers.Conv2D(2, size, padding=padding, **spacing)
        yield Case(call, layer, data.floats(1, 5, 4, 2))
    for size, strides, padding in product((3, (1, 4), 2), (1, 2, (3, 1)), ("valid", "same")):
        yield Case(call, layers.Conv2DTranspose(2, size, strides, padding), data.floats(1, 2, 3, 2))
    options = {"activation": "tanh", "use_bias": False, "kernel_regularizer": "l2"}
    yield Case(call, layers.Conv1D(2, 2, **options), STEPS, input_mask=MASK)
    yield Case(call, layers.Conv2D(3, 2, **options), IMAGES)
    yield Case(call, layers.Conv2DTranspose(3, 2, **options), IMAGES)
    yield Case(call, layers.Conv2DTranspose(1, 2, dilation_rate=2), IMAGES)
    yield Case(call, layers.Conv1D(4, 2, padding="causal", groups=2), data.floats(1, 5, 6))
    yield Case(call, layers.Conv2D(3, 2, 2, "same", groups=3), data.floats(1, 3, 4, 6))
    film = data.floats(1, 3, 3, 4, 1)
    yield Case(call, layers.ConvLSTM2D(2, 2, padding="same", return_sequences=True), film)
    yield Case(call, layers.ConvLSTM2D(1, 2, 2, return_state=True, go_backwards=True), film)
    yield Case(call, layers.ConvLSTM2D(1, (1, 2), dilation_rate=2, activation="relu"), film)
    yield Case(call, layers.Conv3D(2, (2, 1, 2), (1, 2, 1), "same"), VOLUMES)
    for size, padding, extra in product((1, 3, 4), ("valid", "same"), (None, 0, 1)):
        yield Case(call, layers.Conv1DTranspose(2, size, 2, padding, extra), data.floats(1, 3, 2))
    yield Case(call, layers.Conv2DTranspose(1, 3, (2, 3), "same", (0, 2)), IMAGES)
    spacings = [{}, {"strides": 2, "padding": "same"}, {"dilation_rate": 2}]
    for (rank, x), spacing in product(((1, STEPS), (2, data.floats(1, 4, 3, 2))), spacings):
        for multiplier in (1, 2):
            options = {"depth_multiplier": multiplier, "depthwise_regularizer": "l2", **spacing}
            yield Case(call, getattr(layers, f"DepthwiseConv{rank}D")(2, **options), x)
        options |= {"pointwise_regularizer": "l1", "activation": "tanh"}
        yield Case(call, getattr(layers, f"SeparableConv{rank}D")(3, 2, **options), x)


def pooling():
    for kind, padding in product(("Max", "Average"), ("valid", "same")):
        for size, strides in ((2, None), (3, 1), (4, 3), (1, 2)):
            layer = getattr(layers, f"{kind}Pooling1D")(size, strides, padding)
            yield Case(call, layer, data.floats(2, 7, 1))
        for size, strides in ((2, None), (3, 2), ((2, 3), (3, 1))):
            layer = getattr(layers, f"{kind}Pooling2D")(size, strides, padding)
            yield Case(call, layer, data.floats(1, 5, 4, 2))
    for kind, keepdims in product(("Max", "Average"), (False, True)):
        yield Case(call, getattr(layers, f"Global{kind}Pooling1D")(keepdims=keepdims), STEPS)
        yield Case(call, getattr(layers, f"Global{kind}Pooling2D")(keepdims=keepdims), IMAGES)
        for rank, x in ((1, STEPS), (2, IMAGES), (3, VOLUMES)):
            layer = getattr(layers, f"Global{kind}Pooling{rank}D")("channels_first", keepdims)
            yield Case(call, layer, x)
    for kind in ("Max", "Average"):
        yield Case(call, getattr(layers, f"{kind}Pooling3D")(2), VOLUMES)
        yield Case(call, getattr(layers, f"Global{kind}Pooling3D")(), VOLUMES)
    layer = layers.GlobalAveragePooling1D("channels_first")
    yield Case(call, layer, data.floats(2, 3, 4), mask=MASK)
    yield Case(call, layers.MaxPooling2D(), IMAGES)
    yield Case(call, layers.MaxPooling1D(), STEPS, input_mask=MASK)
    yield Case(call, layers.GlobalAveragePooling1D(), STEPS, mask=MASK)


def reshaping():
    for layer in (
        *(layers.Flatten(), layers.Reshape((4, 3)), layers.Reshape((-1, 2))),
        *(layers.Permute((3, 1, 2)), layers.UpSampling2D(), layers.UpSampling2D((1, 3))),
        *(layers.ZeroPadding2D(size) for size in (2, (1, 2), ((0, 1), (2, 3)))),
    ):
        yield Case(call, layer, IMAGES)
    for layer in (
        *(layers.UpSampling1D(), layers.UpSampling1D(3)),
        *(layers.ZeroPadding1D(), layers.ZeroPadding1D(2), layers.ZeroPadding1D((0, 2))),
    ):
        yield Case(call, layer, STEPS)
    yield Case(call, layers.Flatten(), STEPS, input_mask=MASK)
    yield Case(call, layers.RepeatVector(2), ROWS)
    for layer in (layers.Cropping1D(), layers.Cropping1D((2, 0))):
        yield Case(call, layer, STEPS)
    for cropping in (1, (1, 0), ((0, 1), (2, 0))):
        yield Case(call, layers.Cropping2D(cropping), data.floats(1, 4, 3, 2))


def normalization():
    for options in ({}, {"center": False}, {"scale": False}, {"center": False, "scale": False}):
        for axis, training in product((-1, 1), (False, True)):
            layer = layers.BatchNormalization(axis, 0.8, **options)
            yield Case(call, layer, STEPS, training=training)
        yield Case(call, layers.BatchNormalization(**options), STEPS, training=True, mask=MASK)
        for axis in (-1, 1, (1, 2)):
            yield Case(call, layers.LayerNormalization(axis, **options), STEPS)
    options = {"epsilon": 0.5, "gamma_regularizer": "l2", "beta_regularizer": "l1"}
    yield Case(call, layers.BatchNormalization(**options), IMAGES, training=True)
    yield Case(call, layers.LayerNormalization(**options), ROWS)
    yield Case(call, layers.BatchNormalization(trainable=False), ROWS, training=True)
    for groups in (1, 2, -1):
        yield Case(call, layers.GroupNormalization(groups, **options), data.floats(2, 3, 2, 4))
    yield Case(call, layers.GroupNormalization(2, 1, center=False), STEPS)
    yield Case(call, layers.GroupNormalization(2, scale=False), data.floats(2, 6))
    for axis in (-1, (1, 2)):
        yield Case(call, layers.UnitNormalization(axis), STEPS)
    for invert in (False, True):
        layer = layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 9.0], invert=invert)
        yield Case(call, layer, IMAGES)
    for axis in (-1, None, (1, 2)):
        yield Case(adapted, layers.Normalization(axis), data.between(1, 5, 9, 4, 3), STEPS)


def merge_masked(library, layer, x, y):
    masking = library.keras.layers.Masking()
    inputs = library.tensors([x, y])
    outputs = layer([masking(tensor) for tensor in inputs])
    mask = library.output_mask(layer, outputs)
    return {"mask": mask, "real steps": library.array(outputs)[library.array(mask)]}


def merging():
    for name in ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"):
        layer = getattr(layers, name)()
        for other in (STEPS, data.floats(2, 1, 3), ROWS):
            yield Case(call, layer, [STEPS, other])
        if name != "Subtract":
            yield Case(call, layer, [ROWS, ROWS, ROWS])
        yield Case(function, getattr(layers, name.lower()), [ROWS, ROWS])
    for name in ("Add", "Subtract", "Multiply", "Average"):
        yield Case(merge_masked, getattr(layers, name)(), *[data.padded(3, 6, 2)] * 2)
    yield Case(call, layers.Concatenate(), [STEPS, data.floats(2, 4, 1)])
    yield Case(call, layers.Concatenate(1), [STEPS, data.floats(2, 1, 3), STEPS])
    yield Case(function, layers.concatenate, [ROWS, ROWS], axis=0)
    yield Case(function, layers.dot, [ROWS, ROWS], axes=1)
    for normalize in (False, True):
        yield Case(call, layers.Dot(1, normalize), [ROWS, ROWS])
        yield Case(call, layers.Dot(-1, normalize), [STEPS, ROWS])
        yield Case(call, layers.Dot((1, 2), normalize), [STEPS, data.floats(2, 2, 4)])
        yield Case(call, layers.Dot((2, 1), normalize), [IMAGES, data.floats(2, 2, 1, 3)])
