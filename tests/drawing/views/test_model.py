import re
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


def texts(picture):
    return [
        "".join(x.itertext()) for x in ElementTree.fromstring(picture.svg()).iterfind(".//{*}text")
    ]


def arrows(picture):
    """Each arrow, by the headings of the boxes at its ends."""
    groups = list(ElementTree.fromstring(picture.svg()).iterfind(".//{*}g"))
    heading = {g.findtext("{*}title"): g.findtext("{*}text") for g in groups}
    edges = [g.findtext("{*}title") for g in groups if g.get("class") == "edge"]
    return {tuple(heading[end].strip() for end in edge.split("->")) for edge in edges}


@pytest.fixture
def example():
    model = mg.Sequential([mg.Input((2,)), layers.Dense(2, "sigmoid"), layers.Dense(1, "sigmoid")])
    weights = [[[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]]
    model.set_weights(list(map(np.array, weights)))
    return model


def test_shapes_counts_branches_and_loops():
    x = mg.Input((None, 8), name="x")
    inner = mg.Sequential([layers.Dense(32, name="a<b")], name="block")
    h = layers.LSTM(32, name="R&amp;D")(x)
    model = mg.Model(x, layers.Add(name="dir\\")([h, inner(h)]))
    assert arrows(mg.draw(model)) == {
        *[("x", "R&amp;D"), ("R&amp;D", "R&amp;D"), ("R&amp;D", "a<b")],
        *[("R&amp;D", "dir\\"), ("a<b", "dir\\"), ("dir\\", "output")],
    }
    assert {"(None, None, 8)", "5,248 parameters", "6,304 parameters"} <= set(texts(mg.draw(model)))
    assert ("block", "dir\\") in arrows(mg.draw(model, expand_nested=False))


def test_plot_model_has_keras_options(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.layers[0].trainable = False
    shown = texts(mg.utils.plot_model(example, show_shapes=False, show_dtype=True))
    assert {"float32", "6 parameters, frozen"} <= set(shown) and "(None, 2)" not in shown
    assert (tmp_path / "model.png").read_bytes().startswith(b"\x89PNG")


def test_subclassed_and_unbuilt_models():
    class Own(mg.Model):
        def __init__(self):
            super().__init__()
            self.first = layers.Dense(3, name="first")

        def call(self, x):
            return self.first(x)

    model = Own()
    with pytest.raises(ValueError, match="not a built model"):
        mg.draw(model)
    model(np.ones((1, 2)))
    assert {"first", "9 parameters"} <= set(texts(mg.draw(model)))
    with pytest.raises(TypeError, match="Tensor with its graph, or a model"):
        mg.draw(np.ones(3))


def test_a_slide_has_a_row_for_each_layer_and_summarises_the_middle():
    x = mg.Input((None, 8))
    h = layers.LSTM(4, name="memory")(x)
    for _ in range(10):
        h = h + layers.Dense(4)(h)
    picture = mg.draw(mg.Model(x, h), slide=True, notation="course", show="backward")
    assert {"memory", "LSTM, ↻ a, c", "208 parameters", "12 more layers"} <= set(texts(picture))


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: [np.ones(3)], "Plain numbers"),
        (lambda: [layers.Dense], "the class Dense"),
        (lambda: [mg.Input((2,))], "symbolic"),
        (lambda: [mg.tanh], "Call it on"),
        (lambda: [mg.callbacks.History()], "training_curves"),
        (lambda: [mg.models.LVQ()], "no picture of a LVQ"),
        (lambda: [mg.models.Perceptron(), [1], [1]], "For a Perceptron, draw takes x, slide"),
    ],
)
def test_draw_says_what_is_wrong(make, says):
    with pytest.raises(TypeError, match=says):
        mg.draw(*make())


class Residual(mg.Model):
    def __init__(self):
        super().__init__()
        self.first, self.drop, self.last = layers.Dense(3), layers.Dropout(0.5), layers.Dense(1)

    def call(self, x):
        self.seen = h = self.first(x + mg.random.normal(x.shape))
        return self.last(h + self.drop(h))


def test_a_subclass_is_wired_by_a_trial_that_leaves_no_trace():
    model = Residual()
    model(np.ones((5, 2)))
    seen, stream = model.seen, mg.random.stream().state.tolist()
    arrows = re.findall(r"(\w+) -> (\w+)", mg.draw(model).graph.source)
    wanted = [("input0", "n0"), ("n0", "n1"), ("n0", "n2"), ("n1", "n2"), ("n2", "n2_out")]
    assert set(wanted) <= set(arrows) and ("input0", "n2") not in arrows
    assert model.seen is seen and mg.random.stream().state.tolist() == stream


def test_a_subclass_that_cannot_run_on_zeros_has_its_layers_listed():
    class Scaled(Residual):
        def call(self, x, factor):
            return self.first(x) * factor

    model = Scaled()
    model(np.ones((5, 2)), 2)
    assert "did not show its wiring" in mg.draw(model).graph.source


def test_plot_model_keeps_its_options_and_long_names_on_a_slide(texts, slide_faults):
    name = "token_and_position_embedding_of_the_encoder"
    model = mg.Sequential([mg.Input((None, 3)), layers.GRU(2, name=name)])
    picture = mg.utils.plot_model(model, None, False, True, slide=True, notation="course")
    found = "".join(texts(picture))
    assert name in found and "↻ a" in found and "float32" in found and "None" not in found
    assert slide_faults(picture) == []
