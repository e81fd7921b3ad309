import re
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


def texts(picture):
    return [text.text for text in ElementTree.fromstring(picture.svg()).iterfind(".//{*}text")]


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


def test_the_worked_example_fits_one_slide(example):
    before = example.get_weights()
    picture = mg.draw(example, [0.6, 0.9], 1, learning_rate=0.1)
    shown = set(texts(picture))
    gradients = ["−0.0788", "−0.0497", "−0.1046", "−0.0081", "0.0094", "−0.0122", "0.0141"]
    assert {f"∇ {gradient}" for gradient in [*gradients, "−0.0136", "0.0156"]} <= shown
    assert {"h₁ = 0.754", "z = 0.2928", "y = 0.5727", "δ = 0.1046", "0.7 → 0.7079"} <= shown
    assert any("0.4273" in text and "0.0913" in text for text in shown)
    width, height = map(int, re.search(r'width="(\d+)pt" height="(\d+)', picture.svg()).groups())
    assert width < 1280 and height < 720
    assert all(map(np.array_equal, before, example.get_weights()))
    assert all(weight.grad is None for weight in example.weights)


def test_neurons_use_the_compiled_loss_even_if_frozen(example):
    example.layers[0].trainable = False
    example.compile("sgd", "binary_crossentropy")
    shown = texts(mg.draw(example, [[0.6, 0.9]], [1]))
    assert {"δ = 0.4273", "h₂ = 0.475"} <= set(shown)  # t − y, for a sigmoid with cross-entropy


def test_neurons_show_as_much_as_is_known(example):
    assert "w = −0.3" in texts(mg.draw(example, neurons=True))
    shown = texts(mg.draw(example, [0.6, 0.9]))
    assert "y = 0.5727" in shown and not any("δ" in text for text in shown)


def test_what_cannot_be_drawn_neuron_by_neuron(example):
    with pytest.raises(ValueError, match="one example"):
        mg.draw(example, np.ones((4, 2)), np.ones(4))
    with pytest.raises(ValueError, match="up to 16 units"):
        mg.draw(mg.Sequential([mg.Input((784,)), layers.Dense(10)]), neurons=True)
    with pytest.raises(ValueError, match="stack of Dense"):
        mg.draw(mg.Sequential([mg.Input((3, 2)), layers.GRU(2)]), neurons=True)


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
