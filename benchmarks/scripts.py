"""Whole Keras-style scripts with default settings, beside Keras on JAX, TensorFlow and PyTorch.

python benchmarks/scripts.py                    all of them, in about six minutes
python benchmarks/scripts.py --alone vae unet   chosen ones, in minigrad alone

Each script runs in a new process. It is given the library as `keras`, and returns a function that
trains for one epoch of `steps` steps. The first epoch includes whatever compiling there is.
"""

import argparse
import inspect
import os
import statistics
import subprocess
import sys
import time
import warnings

import numpy as np
import timing

BACKENDS = ["jax", "tensorflow", "torch"]
SCRIPTS = {}
rng = np.random.default_rng(0)


def script(function):
    SCRIPTS[function.__name__] = function
    return function


def pixels(*shape):
    return rng.random(shape, dtype=np.float32)


def labels(kinds, *shape):
    return rng.integers(kinds, size=shape, dtype=np.int32)


def fitting(model, x, y, batch, **options):
    return lambda: model.fit(x, y, batch_size=batch, verbose=0, **options)


def backend(keras) -> str:
    return "minigrad" if keras.__name__ == "minigrad" else keras.backend.backend()


def descend(keras, optimizer, weights, compute_loss):
    """One update, as each library's guide writes it. JAX's is stateless, and cannot be shared."""
    if backend(keras) == "torch":
        loss = compute_loss()
        library = __import__("torch")
        grads = library.autograd.grad(loss, [w.value for w in weights])
        with library.no_grad():
            optimizer.apply(grads, weights)
        return loss.detach()
    library = keras if backend(keras) == "minigrad" else __import__("tensorflow")
    with library.GradientTape() as tape:
        loss = compute_loss()
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
    return loss


@script
def dense_autoencoder(keras, steps=230):
    dense = [keras.layers.Dense(n, "relu") for n in (128, 64, 32, 64, 128)]
    model = keras.Sequential([keras.Input((784,)), *dense, keras.layers.Dense(784, "sigmoid")])
    model.compile("adam", "binary_crossentropy")
    x = pixels(steps * 128, 784)
    return fitting(model, x, x, 128)


@script
def conv_autoencoder(keras, steps=25):
    layers = keras.layers
    same = {"activation": "relu", "padding": "same"}
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for _ in range(2):
        model.add(layers.Conv2D(32, 3, **same))
        model.add(layers.MaxPooling2D())
    model.add(layers.Conv2DTranspose(32, 3, strides=2, **same))
    model.add(layers.Conv2DTranspose(32, 3, strides=2, **same))
    model.add(layers.Conv2D(1, 3, activation="sigmoid", padding="same"))
    model.compile("adam", "binary_crossentropy")
    x = pixels(steps * 48, 28, 28, 1)
    return fitting(model, np.clip(x + 0.3 * pixels(*x.shape), 0, 1), x, 48)


@script
def vae(keras, steps=150):
    layers, ops = keras.layers, keras.ops

    class VAE(keras.Model):
        def __init__(self):
            super().__init__()
            self.encoder = keras.Sequential([layers.Dense(256, "relu"), layers.Dense(2 * 8)])
            self.decoder = keras.Sequential(
                [layers.Dense(256, "relu"), layers.Dense(400, "sigmoid")]
            )
            self.noise = keras.random.SeedGenerator(1)

        def call(self, x):
            mean, log_variance = ops.split(self.encoder(x), 2, axis=1)
            noise = keras.random.normal(ops.shape(mean), seed=self.noise)
            return self.decoder(mean + ops.exp(log_variance / 2) * noise), mean, log_variance

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
            again, mean, log_variance = y_pred
            divergence = ops.sum(ops.square(mean) + ops.exp(log_variance) - log_variance - 1, 1) / 2
            return ops.mean(400 * keras.losses.binary_crossentropy(x, again) + divergence)

    class SteppedVAE(VAE):
        def __init__(self):
            super().__init__()
            self.total = keras.metrics.Mean(name="total")

        def train_step(self, x):
            def loss():
                return self.compute_loss(x, y_pred=self(x))

            self.total.update_state(descend(keras, self.optimizer, self.trainable_weights, loss))
            return {"total": self.total.result()}

    model, x = VAE() if backend(keras) == "jax" else SteppedVAE(), pixels(steps * 100, 400)
    model(x[:1])
    model.compile("adam")
    return fitting(model, x, None, 100)


@script
def resnet(keras, steps=10):
    layers = keras.layers

    def normalised(x, filters, size, strides=1):
        x = layers.Conv2D(filters, size, strides, "same", use_bias=False)(x)
        return layers.BatchNormalization()(x)

    image = keras.Input((32, 32, 3))
    x = layers.ReLU()(normalised(image, 16, 3))
    for filters, strides in [(16, 1), (32, 2), (64, 2)]:
        y = normalised(layers.ReLU()(normalised(x, filters, 3, strides)), filters, 3)
        x = layers.ReLU()(y + (normalised(x, filters, 1, strides) if strides > 1 else x))
    model = keras.Model(image, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x)))
    sgd = keras.optimizers.SGD(0.05, momentum=0.9)
    model.compile(sgd, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return fitting(model, pixels(steps * 48, 32, 32, 3), labels(10, steps * 48), 48)


@script
def unet(keras, steps=10):
    layers = keras.layers
    x = image = keras.Input((64, 64, 3))
    skipped = []
    for filters in (16, 32):
        skipped.append(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
        x = layers.MaxPooling2D()(skipped[-1])
    for filters in (32, 16):
        x = layers.Concatenate()([layers.UpSampling2D()(x), skipped.pop()])
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
    model = keras.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))
    model.compile("rmsprop", "sparse_categorical_crossentropy")
    return fitting(model, pixels(steps * 12, 64, 64, 3), labels(3, steps * 12, 64, 64), 12)


@script
def attention(keras, steps=20):
    """A small GPT: two causal blocks, and a prediction at every position."""
    layers, words, length, width = keras.layers, 500, 48, 96

    class Positions(layers.Layer):
        def build(self, shape):
            self.table = self.add_weight(shape=shape[1:], initializer="random_normal")

        def call(self, x):
            return x + self.table

    tokens = keras.Input((length,), dtype="int32")
    x = Positions()(layers.Embedding(words, width)(tokens))
    for _ in range(2):
        y = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(4, width // 4, dropout=0.1)(y, y, use_causal_mask=True)
        x = x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(layers.LayerNormalization()(x)))
    model = keras.Model(tokens, layers.Dense(words)(x))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.AdamW(3e-4, clipnorm=1.0), loss)
    text = labels(words, steps * 16, length + 1)
    return fitting(model, text[:, :-1], text[:, 1:], 16)


@script
def wavenet(keras, steps=25):
    layers = keras.layers
    sound = keras.Input((400, 1))
    x = layers.Conv1D(24, 1)(sound)
    for rate in (1, 2, 4, 8, 16, 32):
        causal = {"padding": "causal", "dilation_rate": rate}
        gate = layers.Conv1D(24, 2, activation="sigmoid", **causal)(x)
        x = x + layers.Conv1D(24, 1)(gate * layers.Conv1D(24, 2, activation="tanh", **causal)(x))
    model = keras.Model(sound, layers.Conv1D(1, 1)(x))
    model.compile("adam", "huber", metrics=["mae"])
    waves = pixels(steps * 16, 401, 1)
    return fitting(model, waves[:, :-1], waves[:, 1:], 16)


@script
def characters(keras, steps=20):
    layers = keras.layers
    stack = [layers.Embedding(65, 48), layers.GRU(192, return_sequences=True), layers.Dropout(0.2)]
    model = keras.Sequential([*stack, layers.Dense(65, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    text = labels(65, steps * 32, 81)
    return fitting(model, text[:, :-1], text[:, 1:], 32)


@script
def translation(keras, steps=30):
    """Sequence to sequence, with padded sentences on both sides."""
    layers, words, rows = keras.layers, 800, steps * 48

    def sentences(longest):
        filled = np.arange(longest) < 3 + labels(longest - 2, rows, 1)
        return (1 + labels(words - 1, rows, longest)) * filled

    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    read, written = (layers.Embedding(words, 48, mask_zero=True)(x) for x in (source, target))
    _, *state = layers.LSTM(96, return_state=True)(read)
    decoded = layers.LSTM(96, return_sequences=True)(written, initial_state=state)
    model = keras.Model([source, target], layers.Dense(words, "softmax")(decoded))
    model.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    answers = sentences(19)
    return fitting(model, [sentences(15), answers[:, :-1]], answers[:, 1:], 48)


@script
def changing_lengths(keras, steps=80):
    """Each batch is padded only to the longest of its own rows."""
    layers = keras.layers
    batches = [(labels(3000, 24, 20 + 4 * n), labels(2, 24, 1)) for n in labels(12, steps)]

    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return steps

        def __getitem__(self, i):
            return batches[i]

    stack = [layers.Embedding(3000, 32, mask_zero=True), layers.Bidirectional(layers.GRU(24))]
    model = keras.Sequential([*stack, layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return fitting(model, Batches(), None, None)


@script
def wide_mlp(keras, steps=20):
    model = keras.Sequential([keras.Input((600,))])
    for _ in range(3):
        model.add(keras.layers.Dense(1024, "relu"))
        model.add(keras.layers.Dropout(0.3))
    model.add(keras.layers.Dense(20, "softmax"))
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    y = keras.utils.to_categorical(labels(20, steps * 256), 20)
    return fitting(model, pixels(steps * 256, 600), y, 256)


@script
def recommender(keras, steps=300):
    layers, users, films = keras.layers, 6000, 9000

    class Recommender(keras.Model):
        def __init__(self):
            super().__init__()
            small = {"embeddings_regularizer": keras.regularizers.L2(1e-6)}
            self.users, self.films = (layers.Embedding(n, 40, **small) for n in (users, films))
            self.mood, self.fame = layers.Embedding(users, 1), layers.Embedding(films, 1)

        def call(self, pairs):
            user, film = pairs[:, 0], pairs[:, 1]
            match = keras.ops.sum(self.users(user) * self.films(film), axis=1, keepdims=True)
            return keras.ops.sigmoid(match + self.mood(user) + self.fame(film))

    model, rows = Recommender(), steps * 64
    model.compile("adam", "mse")
    pairs = np.stack([labels(users, rows), labels(films, rows)], axis=1)
    return fitting(model, pairs, pixels(rows, 1), 64)


@script
def batch_callbacks(keras, steps=500):
    """A table of numbers, a rate that is set before each batch, and a loss noted after it."""

    class Cycle(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            self.losses = []

        def on_train_batch_begin(self, batch, logs=None):
            self.model.optimizer.learning_rate = 1e-3 * (1 + abs(batch % 100 - 50) / 10)

        def on_train_batch_end(self, batch, logs=None):
            self.losses.append(float(logs["loss"]))

    layers, rows = keras.layers, steps * 40
    stack = [layers.Dense(48, "relu"), layers.BatchNormalization(), layers.Dense(24, "relu")]
    model = keras.Sequential([keras.Input((30,)), *stack, layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", metrics=["accuracy", keras.metrics.AUC()])
    options = {"callbacks": [Cycle()], "validation_split": 0.2, "class_weight": {0: 1.0, 1: 3.0}}
    return fitting(model, pixels(rows, 30), labels(2, rows), 32, **options)


@script
def own_loop(keras, steps=400):
    """No `fit`: a step under `jit` or `tf.function`, called from a plain loop."""
    dense = [keras.layers.Dense(80, "tanh") for _ in range(2)]
    model = keras.Sequential([keras.Input((50,)), *dense, keras.layers.Dense(5)])
    optimizer, weights = keras.optimizers.Adam(), model.trainable_weights
    optimizer.build(weights)
    entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def step(x, y):
        return descend(keras, optimizer, weights, lambda: entropy(y, model(x, training=True)))

    if backend(keras) == "minigrad":
        step = keras.jit(step)
    elif backend(keras) == "tensorflow":
        step = __import__("tensorflow").function(step)
    elif backend(keras) == "jax":
        step = stateless_step(model, optimizer, entropy)
    batches = list(zip(pixels(steps, 64, 50), labels(5, steps, 64), strict=True))
    return lambda: [float(step(x, y)) for x, y in batches]


def stateless_step(model, optimizer, loss_function):
    import jax

    def loss(weights, x, y):
        return loss_function(y, model.stateless_call(weights, [], x, training=True)[0])

    @jax.jit
    def update(weights, slots, x, y):
        value, grads = jax.value_and_grad(loss)(weights, x, y)
        return value, *optimizer.stateless_apply(slots, grads, weights)

    state = [[v.value for v in group] for group in (model.trainable_weights, optimizer.variables)]

    def step(x, y):
        value, *state[:] = update(*state, x, y)
        return value

    return step


def measure(runner: str, name: str, steps: int | None) -> tuple[float, float, float]:
    """The seconds of the first epoch, the milliseconds of a later step, and the peak in MB."""
    os.environ.update(KERAS_BACKEND=runner, TF_CPP_MIN_LOG_LEVEL="3")
    warnings.filterwarnings("ignore", module="keras")
    keras = __import__("minigrad" if runner == "minigrad" else "keras")
    steps = steps or inspect.signature(SCRIPTS[name]).parameters["steps"].default
    epoch, times = SCRIPTS[name](keras, steps), []
    while len(times) < 2 or (len(times) < 6 and sum(times[1:]) < 1):
        start = time.perf_counter()
        epoch()
        times.append(time.perf_counter() - start)
    return times[0], 1000 * min(times[1:]) / steps, timing.peak_megabytes()


def peer(runner: str, name: str, steps: int | None) -> tuple[float, float, float]:
    try:
        return timing.elsewhere(measure, runner, name, steps)
    except subprocess.CalledProcessError:
        print(f"Keras on {runner} could not run {name}, and is left out.", file=sys.stderr)
        return np.inf, np.inf, np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(SCRIPTS), help=", ".join(SCRIPTS))
    parser.add_argument("--alone", action="store_true", help="leave Keras out")
    parser.add_argument("--steps", type=int, help="in an epoch, in place of each script's own")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCRIPTS):
        parser.error(f"there is no script called {', '.join(sorted(unknown))}")

    titles, styles = ("First fit, s", "Later step, ms", "Peak, MB"), (".2f", ",.2f", ",.0f")
    beside = [] if options.alone else ["Best Keras", "Ratio"]
    timing.header("Script", *[cell for title in titles for cell in (title, *beside)])
    ratios = {title: [] for title in titles}
    for name in options.names:
        results = [timing.elsewhere(measure, "minigrad", name, options.steps)]
        results += [peer(who, name, options.steps) for who in BACKENDS if not options.alone]
        cells = []
        for title, style, (ours, *theirs) in zip(
            titles, styles, zip(*results, strict=True), strict=True
        ):
            cells.append(format(ours, style))
            if theirs:
                best, who = min(zip(theirs, BACKENDS, strict=True))
                ratios[title].append(best / ours)
                cells += [f"{best:{style}} ({who})", f"{best / ours:.1f}×"]
        timing.row(name, *cells)
    if not options.alone:
        means = (f"{title}: {statistics.geometric_mean(r):.1f}×" for title, r in ratios.items())
        print("\nGeometric mean ratios.", "; ".join(means))


if __name__ == "__main__":
    main()
