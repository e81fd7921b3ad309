"""Regenerate the pictures in docs/images: `python docs/gallery.py [FOLDER]`."""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from gallery_figures import FIGURES
from matplotlib.figure import Figure
from PIL import Image  # comes with matplotlib

import minigrad as mg
from minigrad import layers, plots
from minigrad.common.atomic import replacing

TEXT = "it was the best of times, it was the worst of times, it was the age of wisdom"
LOGITS = mg.losses.SparseCategoricalCrossentropy(from_logits=True)


def trained_loss(model, x, y, epochs):
    model.compile(mg.optimizers.Adam(0.02), LOGITS, jit_compile=False)
    model.fit(x, y, epochs=epochs, verbose=0)
    return model.compute_loss(x, y)


def next_token(tokens, *recurrent, epochs):
    """The loss of a model, part way through learning to predict each token from those before."""
    vocabulary, ids = np.unique(list(tokens), return_inverse=True)
    model = mg.Sequential([*recurrent, layers.Dense(len(vocabulary), name="Dense")])
    return trained_loss(model, np.eye(len(vocabulary))[ids[None, :-1]], ids[None, 1:], epochs)


def lstm(name, units=8, **options):
    return layers.LSTM(units, return_sequences=True, name=name, **options)


def last_step_loss(recurrent, steps=50):
    x = np.random.default_rng(0).normal(size=(1, steps, 4))
    return LOGITS([0], layers.Dense(3)(recurrent(0.5 * x)))


def simple_rnn(gain, **options):
    return layers.SimpleRNN(32, recurrent_initializer=mg.initializers.Orthogonal(gain), **options)


def readme_losses():
    """Run the README's example, so that its picture is the one that its code draws."""
    text = (Path(__file__).parent.parent / "README.md").read_text("utf-8")
    names = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    return names["losses"]


def rescued():
    return mg.draw_bptt(readme_losses())


def bptt():
    words = ["the", "cat", "sat", "down", "again"]
    loss = next_token(words, lstm("LSTM 1"), lstm("LSTM 2"), epochs=8)
    title = "Backpropagation through time: a 2-layer LSTM learns the next word"
    return mg.draw_bptt(loss, labels=words[:-1], title=title)


def bptt_compared():
    recurrent = {
        "Vanishing": simple_rnn(0.85),
        "Exploding": simple_rnn(3.0),
        "Truncated": simple_rnn(1.2, truncate=35),
    }
    return mg.draw_bptt({name: last_step_loss(layer) for name, layer in recurrent.items()})


def bptt_followed():
    loss = next_token(TEXT[:61], lstm("LSTM", 16), epochs=60)
    return mg.draw_bptt(loss, labels=TEXT[:60], follow=-1)


def bptt_course():
    words = TEXT.split()[:10]
    gru = layers.GRU(8, return_sequences=True, reset_after=False, truncate=3, name="GRU")
    return mg.draw_bptt(next_token(words, gru, epochs=10), labels=words[:-1], notation="course")


def bptt_bidirectional():
    gru = layers.GRU(8, return_sequences=True, name="GRU")
    embedding = layers.Embedding(5, 8, mask_zero=True)
    model = mg.Sequential([embedding, layers.Bidirectional(gru), layers.Dense(2, name="Dense")])
    loss = trained_loss(model, np.array([[1, 2, 3, 4, 0]]), np.array([[0, 1, 1, 0, 0]]), epochs=6)
    return mg.draw_bptt(loss, labels="President Teddy Roosevelt spoke <pad>")


def bptt_encoder_decoder():
    source, target = mg.Input((None, 3)), mg.Input((None, 4))
    _, *states = layers.LSTM(8, return_state=True, name="encoder")(source)
    outputs = layers.Dense(4, name="Dense")(lstm("decoder")(target, initial_state=states))
    x, y = [np.eye(3)[None], np.eye(4)[None]], np.array([[1, 2, 3, 0]])
    loss = trained_loss(mg.Model([source, target], outputs), x, y, epochs=10)
    return mg.draw_bptt(loss, labels={"encoder": "je suis là", "decoder": "<s> I am here"})


def bptt_slide():
    u, v, h, loss = mg.Variable(0.5, name="u"), mg.Variable(2.0, name="v"), 2.0, 0
    for t, (x, y) in enumerate([(3.0, 6.0), (1.0, 9.0), (-2.0, -5.0)]):
        with mg.scope("rnn", t=t):
            h = (x + u * h).named("h")
        loss = loss + 0.5 * (v * h - y) ** 2
    return mg.draw_bptt(
        loss, slide=True, title="Backpropagation through time: the gradients add up"
    )


def bptt_slide_deep():
    words = ["the", "cat", "sat", "down", "again"]
    loss = next_token(words, lstm("LSTM 1"), lstm("LSTM 2"), epochs=8)
    return mg.draw_bptt(loss, labels=words[:-1], slide=True)


def op_graph(**options):
    w, b = mg.Variable(0.5, name="w"), mg.Variable(1.0, name="b")
    y = mg.tanh(w * mg.Tensor(2.0, name="x") + b).named("y")
    return mg.draw(((y - 1) ** 2).named("L"), **options)


def op_graph_slide():
    return op_graph(slide=True)


def one_unit(layer):
    return ((layer(np.array([[[1.5], [-2.0], [1.0]]])) - 1) ** 2).sum()


def step():
    return mg.draw_step(one_unit(lstm("lstm", 1)), t=1)


def step_gru():
    gru = layers.GRU(1, return_sequences=True, reset_after=False, name="gru")
    return mg.draw_step(one_unit(gru), t=1, notation="course")


def model_view():
    words = mg.Input((None,), dtype="int32", name="words")
    vectors = layers.Embedding(1000, 16, name="vectors")(words)
    text = layers.Bidirectional(layers.LSTM(32), name="reader")(vectors)
    topic, mood = layers.Dense(5, "softmax", name="topic"), layers.Dense(1, "sigmoid", name="mood")
    return mg.draw(mg.Model(words, [topic(text), mood(text)], name="classifier"))


def neurons():
    hidden = layers.Dense(2, "sigmoid", name="hidden")
    net = mg.Sequential([mg.Input((2,)), hidden, layers.Dense(1, "sigmoid", name="output")])
    weights = [[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]
    net.set_weights([np.array(w) for w in weights])
    return mg.draw(net, [[0.6, 0.9]], [[1.0]])


def plot_sheet():
    figure = Figure((14, 7.4), layout="constrained")
    curves, boundary, depth, steps, gates, maps = figure.subplots(2, 3).flat
    rng = np.random.default_rng(0)

    x = rng.uniform(-1, 1, (160, 2))
    y = (x.prod(1) + rng.normal(0, 0.08, 160) > 0).astype(int)
    model = mg.Sequential([layers.Dense(16, "tanh"), layers.Dense(2)])
    model.compile(mg.optimizers.Adam(0.02), LOGITS, jit_compile=False)
    plots.training_curves(model.fit(x, y, epochs=60, validation_split=0.3, verbose=0), ax=curves)
    plots.decision_boundary(model, x, y, ax=boundary)

    deep = {f: mg.Sequential([layers.Dense(16, f) for _ in range(10)]) for f in ("sigmoid", "tanh")}
    plots.gradient_by_depth({f: net(x).mean() for f, net in deep.items()}, ax=depth)
    loss = next_token(TEXT[:25], lstm("LSTM", 12), epochs=80)
    plots.heat_map(loss, "forget", labels=TEXT[:24], ax=gates)

    radius = np.hypot(*np.mgrid[-12:12, -12:12])
    plots.feature_maps(layers.Conv2D(9, 3, name="Conv2D"), abs(radius - 7) < 2, ax=maps)
    plots.gradient_by_step(readme_losses(), ax=steps).set_title("After the same training")
    return figure


def save(picture, path):
    """Write a PNG with a palette, which is a third of the size."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, path.name)
        if isinstance(picture, Figure):
            picture.savefig(source, dpi=100)
        else:
            picture.save(source, dpi=108)
        with Image.open(source) as image, replacing(path) as file:
            few = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
            few.save(file, "PNG", optimize=True)


GALLERY = [
    rescued,
    *(bptt, bptt_compared, bptt_followed, bptt_course, bptt_bidirectional, bptt_encoder_decoder),
    *(bptt_slide, bptt_slide_deep, op_graph, op_graph_slide, step, step_gru),
    *(model_view, neurons, plot_sheet, *FIGURES),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "images"
    folder.mkdir(parents=True, exist_ok=True)
    for make in GALLERY:
        mg.utils.set_random_seed(0)
        path = folder / f"{make.__name__.replace('_', '-')}.png"
        save(make(), path)
        print(path)
