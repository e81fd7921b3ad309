import itertools
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models
from minigrad.drawing.render.lettering import Run
from minigrad.drawing.render.slide import Rect
from minigrad.drawing.views.neurons.diagram import Diagram, Unit, Wire

BITS, SIGNS = [[0, 0], [0, 1], [1, 0], [1, 1]], [[1, 1], [1, -1], [-1, 1], [-1, -1]]


def texts(drawing):
    found = ElementTree.fromstring(drawing.svg()).iterfind(".//{*}text")
    return {"".join(text.itertext()) for text in found}


def captions(picture):
    return "\n".join(frame.caption for frame in picture.frames())


@pytest.fixture
def example():
    model = mg.Sequential([mg.Input((2,)), layers.Dense(2, "sigmoid"), layers.Dense(1, "sigmoid")])
    weights = [[[0.5, -0.3], [0.8, 0.2]], [0.1, -0.1], [[0.7], [-0.6]], [0.05]]
    model.set_weights(list(map(np.array, weights)))
    return model


def test_the_worked_example_fits_one_slide(example):
    before = example.get_weights()
    picture = mg.draw(example, [0.6, 0.9], 1, learning_rate=0.1)
    shown = texts(picture)
    gradients = ["−0.0788", "−0.0497", "−0.1046", "−0.0081", "0.0094", "−0.0122", "0.0141"]
    assert {f"∇ {gradient}" for gradient in [*gradients, "−0.0136", "0.0156"]} <= shown
    assert {"h₁ = 0.754", "z = 0.2928", "y = 0.5727", "δ = 0.1046", "w′₁₁ = 0.7 → 0.7079"} <= shown
    assert any("0.4273" in text and "0.0913" in text for text in shown)
    assert 'width="1280" height="720"' in picture.svg()
    assert all(map(np.array_equal, before, example.get_weights()))
    assert all(weight.grad is None for weight in example.weights)


def test_each_frame_works_out_one_neuron(example):
    picture = mg.draw(example, [0.6, 0.9], 1)
    first = picture.frames()[1]
    assert "0.5 × 0.6 + 0.8 × 0.9 + 0.1 = 1.12" in first.caption
    assert {"h₁ = 0.754", "h₂", "y"} <= texts(first)
    assert "0.1855 × (0.7 × 0.1046) = 0.0136" in captions(picture)
    assert "≈" not in captions(picture)


def test_the_compiled_loss_is_used_even_if_a_layer_is_frozen(example):
    example.layers[0].trainable = False
    example.compile("sgd", "binary_crossentropy")
    shown = texts(mg.draw(example, [[0.6, 0.9]], [1]))
    assert {"δ = 0.4273", "h₂ = 0.475"} <= shown  # t − y, for a sigmoid with cross-entropy


def test_as_much_is_shown_as_is_known_and_asked_for(example):
    assert "w₁₂ = −0.3" in texts(mg.draw(example, neurons=True))
    for picture in (mg.draw(example, [0.6, 0.9]), mg.draw(example, [0.6, 0.9], 1, show="forward")):
        assert "y = 0.5727" in texts(picture) and "δ" not in picture.svg()
    shown = texts(mg.draw(example, [0.6, 0.9], 1, show="backward", notation="course"))
    assert {"a₁ = 0.754", "δ = 0.1046"} <= shown and "z = 1.12" not in shown


def test_xor_with_inputs_that_skip_the_hidden_unit():
    x = mg.Input((2,))
    model = mg.Model(x, layers.Dense(1)(layers.Concatenate()([x, layers.Dense(1, "relu")(x)])))
    model.set_weights([np.ones((2, 1)), -np.ones(1), np.array([[1.0], [1], [-2]]), np.zeros(1)])
    picture = mg.draw(model, [1, 1], 1)
    assert {"h = 1", "y = 0", "w′₁₁ = 1", "w′₃₁ = −2", "δ = −2"} <= texts(picture)
    assert "x₂ to y" in picture.svg()


def test_a_subclass_with_a_residual_sum():
    class Residual(mg.Model):
        def __init__(self):
            super().__init__()
            self.inner = layers.Dense(2, kernel_initializer="ones")

        def call(self, x):
            return x + mg.relu(self.inner(x))

    model = Residual()
    model(np.ones((1, 2)))
    picture = mg.draw(model, [1, 2], [0, 0], slide=True)
    assert {"y₁ = 4", "y₂ = 5", "δ = −5"} <= texts(picture)
    assert "z = x₂ + h₂ = 2 + 3 = 5" in captions(picture)


def test_rows_and_layers_are_elided():
    wide = mg.Sequential([mg.Input((100,)), *[layers.Dense(n, "tanh") for n in (30, 10, 3)]])
    picture = mg.draw(wide, neurons=True, slide=True)
    assert {"x₁", "x₁₀₀", "h₃₀", "h′₁₀", "y₃", "⋮", "30 tanh"} <= texts(picture)
    assert "x₅₀" not in texts(picture)
    deep = mg.Sequential([mg.Input((3,)), *[layers.Dense(4, "tanh") for _ in range(12)]])
    picture = mg.draw(deep, np.ones(3), np.ones(4), slide=True)
    assert "more layers" in texts(picture)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 2), (2, 4), (3, 3)])
def test_only_its_own_wire_passes_through_a_label(sizes):
    left, right = ([Unit("x") for _ in range(n)] for n in sizes)
    wires = [Wire(a, b, 1, [[Run("w₁₂ = −0.25")]]) for a, b in itertools.product(left, right)]
    diagram = Diagram([left, right], wires, Rect(0, 0, 900, 540))
    assert len(diagram.labels) == len(wires)
    for wire, (place, _) in diagram.labels.items():
        for other in wires:
            x, y = np.linspace(*diagram.paths[other], 2000).T
            inside = (abs(x - place.x) < place.width / 2) & (abs(y - place.y) < place.height / 2)
            assert inside.any() == (other is wire)


def test_what_cannot_be_drawn_neuron_by_neuron(example):
    with pytest.raises(ValueError, match="one example"):
        mg.draw(example, np.ones((4, 2)), np.ones(4))
    with pytest.raises(ValueError, match="drawn for Dense layers"):
        mg.draw(mg.Sequential([mg.Input((3, 2)), layers.GRU(2)]), neurons=True)
    with pytest.raises(ValueError, match="not a built model"):
        mg.draw(mg.Sequential([layers.Dense(1)]), neurons=True)
    with pytest.raises(ValueError, match="its target"):
        mg.draw(example, [0, 0], show="backward")


def test_the_perceptrons_frames_replay_its_training():
    net = models.Perceptron(0.1, sign_zero=-1)
    net.fit([[1, 1], [1, -1], [-1, -1], [-1, 1]], [1, -1, -1, -1], [0.1, 0.1], 0.1)
    changes = {"w₁ = 0.1 → −0.1", "w₂ = 0.1 → 0.3", "b = 0.1 → −0.1"}
    assert changes <= texts(mg.draw(net).frames()[2])
    assert "0.3 × 1 + 0.3 × (−1) − 0.1 = −0.1, so y = sign(v) = −1" in captions(
        mg.draw(net, [1, -1])
    )


def test_a_hopfield_network_goes_downhill_and_keeps_its_steps():
    net = models.Hopfield().fit([[1, 1, 1, -1]])
    steps = net.steps_
    picture = mg.draw(net, [-1, 1, 1, -1])
    assert {"s₁ = 1", "s₄ = −1", "w₁₄ = −1", "w₂₃ = 1"} <= texts(picture)
    assert "= 3, so it turns to 1. The energy is −6." in captions(picture)
    assert net.steps_ is steps and len(steps) == 1


@pytest.mark.parametrize(
    ("make", "x", "wanted"),
    [
        (lambda: models.Maxnet(0.2), [0.2, 0.4, 0.6, 0.8], {"a₄ = 0.421", "a₃ = 0", "w₁₂ = −0.2"}),
        (lambda: models.Maxnet(0.5), None, {"a₃", "w₁₃ = −0.5"}),
        (lambda: models.Adaline().fit([[0], [1], [2]], [0.5, 2.5, 4.5]), [1], {"y = 2.5"}),
        (lambda: models.Neuron([1, 1], 1.5), [1, 1], {"y = 1", "b = −1.5"}),
        (lambda: models.McCullochPitts().fit(BITS, [0, 1, 1, 0]), [1, 0], {"h2 = 1", "y1 = 1"}),
        (lambda: models.Hopfield().fit([[1, -1] * 50]), [1, -1] * 50, {"W: 100×100"}),
        (
            lambda: models.RecurrentMcCullochPitts(["on", "off"], {"m": (1, ["on", "m"], ["off"])}),
            [[1, 0], [0, 0]],
            {"m = 1", "θ = 1"},
        ),
    ],
)
def test_classical_networks(make, x, wanted):
    picture = mg.draw(make(), x, slide=True)
    assert wanted <= texts(picture)


def test_classical_networks_say_what_is_wrong():
    with pytest.raises(models.NotFittedError):
        mg.draw(models.Perceptron())
    with pytest.raises(ValueError, match="one row"):
        mg.draw(models.Hebb().fit(SIGNS, [1, -1, -1, -1]), SIGNS)
    with pytest.raises(ValueError, match="no backward pass"):
        mg.draw(models.Maxnet(), show="backward")
