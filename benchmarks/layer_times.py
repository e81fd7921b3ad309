"""The image layers and the rarer ones, each by itself, beside Keras on JAX.

    python benchmarks/layer_times.py [part of a layer's name ...]

A time is that of one call in training, in microseconds. "Eager" is the layer called on an array.
"Compiled" is its output and, unless it only prepares images, the gradients of a weighted sum of
that output for its input and its weights. It needs the `peers` extra.
"""

import sys

import numpy as np
import timing

PHOTOS, MAPS = [(8, 32, 32, 3), (32, 180, 180, 3)], [(8, 8, 8, 16), (32, 32, 32, 64)]
SIGNALS, FILMS = [(8, 32, 16), (32, 512, 64)], [(2, 4, 8, 8, 4), (4, 8, 32, 32, 16)]
# Each layer, and the shapes of a small and a large input.
LAYERS = {
    "Resizing(24, 24)": PHOTOS,
    "Resizing(224, 224)": PHOTOS,
    "CenterCrop(24, 24)": PHOTOS,
    "RandomCrop(24, 24)": PHOTOS,
    "RandomFlip('horizontal')": PHOTOS,
    "RandomRotation(0.1)": PHOTOS,
    "RandomZoom(0.2)": PHOTOS,
    "RandomTranslation(0.1, 0.1)": PHOTOS,
    "RandomContrast(0.2)": PHOTOS,
    "RandomBrightness(0.2)": PHOTOS,
    "DepthwiseConv2D(3, padding='same')": MAPS,
    "SeparableConv2D(64, 3, padding='same')": MAPS,
    "Conv2D(64, 3, groups=4)": MAPS,
    "UpSampling2D(interpolation='bilinear')": MAPS,
    "Cropping2D(1)": MAPS,
    "PReLU(shared_axes=[1, 2])": MAPS,
    "GroupNormalization(4)": MAPS,
    "Conv1DTranspose(32, 7, 2, 'same')": SIGNALS,
    "UnitNormalization()": SIGNALS,
    "AlphaDropout(0.2)": SIGNALS,
    "ActivityRegularization(0.1, 0.1)": SIGNALS,
    "GlobalAveragePooling1D('channels_first')": SIGNALS,
    "Conv3D(16, 3)": FILMS,
    "ConvLSTM2D(16, 3, padding='same')": FILMS,
}


def minigrad_steps(mg, layer, x, weights):
    """The eager step and the compiled one. `weights` is None if no gradient is wanted."""

    def step(x, weights):
        with mg.GradientTape() as tape:
            tape.watch([] if weights is None else x)
            y = layer(x, training=True)
        if weights is None:
            return y
        return y, tape.gradient(y, [x, *layer.trainable_weights], weights)

    compiled, arguments = mg.jit(step), [a if a is None else mg.Tensor(a) for a in (x, weights)]
    return lambda: layer(x, training=True), lambda: compiled(*arguments)


def keras_steps(keras, layer, x, weights):
    import jax

    def step(trained, others, x, weights):
        def forward(trained, x):
            return layer.stateless_call(trained, others, x, training=True)[0]

        if weights is None:
            return forward(trained, x)
        y, pull = jax.vjp(forward, trained, x)
        return y, pull(weights)

    variables = layer.trainable_variables, layer.non_trainable_variables
    arguments = [[v.value for v in group] for group in variables] + jax.device_put([x, weights])
    is_crop = isinstance(layer, keras.layers.RandomCrop)  # which JAX cannot compile
    compiled = step if is_crop else jax.jit(step)
    return (
        lambda: jax.block_until_ready(layer(x, training=True)),
        lambda: jax.block_until_ready(compiled(*arguments)),
    )


def measure(library, names):
    """For each layer and size, the eager time and the compiled time."""
    module, rng, times = timing.load(library), np.random.default_rng(0), []
    steps = keras_steps if library == "keras" else minigrad_steps
    for name in names:
        for shape in LAYERS[name]:
            layer = eval(f"layers.{name}", {"layers": module.layers})
            x = rng.random(shape, "float32")
            y = layer(x, training=True)
            weights = None if LAYERS[name] is PHOTOS else rng.random(y.shape, "float32")
            times.append([timing.seconds(f, 1, 0.03) for f in steps(module, layer, x, weights)])
    return times


def main(words):
    names = [name for name in LAYERS if any(word in name for word in words or [""])]
    ours, theirs = (timing.elsewhere(measure, x, names) for x in ("minigrad", "keras"))
    timing.header("Layer", "Input", "Eager", "Keras, eager", "Compiled", "Keras, compiled")
    cases = [(name, shape) for name in names for shape in LAYERS[name]]
    for (name, shape), a, b in zip(cases, ours, theirs, strict=True):
        timing.row(f"`{name}`", shape, *map(timing.micro, (a[0], b[0], a[1], b[1])))


if __name__ == "__main__":
    main(sys.argv[1:])
