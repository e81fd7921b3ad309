import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models
from minigrad.drawing.render.marks import Shape
from minigrad.drawing.render.style import BLUE, INK

X, D = [[1, 1], [1, -1], [-1, -1], [-1, 1]], [1, -1, -1, -1]


def shapes(still, **look):
    found = (mark.what for mark in still.content.marks if isinstance(mark.what, Shape))
    return [x for x in found if all(getattr(x, name) == value for name, value in look.items())]


def test_the_perceptrons_line_is_where_the_hand_calculation_puts_it(slide_faults):
    network = models.Perceptron(learning_rate=0.1, sign_zero=-1)
    film = network.film(X, D, coef_init=0.1, intercept_init=0.1)
    assert [still.caption for still in film.stills[:2]] == [
        "Before training: v = 0.1 x₁ + 0.1 x₂ + 0.1",
        "Step 2, in epoch 1: v = −0.1 x₁ + 0.3 x₂ − 0.1",
    ]
    assert network.predict(X).tolist() == D and slide_faults(film.stills[1].content) == []
    # Read the line's ends off the slide. The rows are at ±1, which gives the scale.
    positive, negatives = (shapes(film.stills[1], fill=ink)[0] for ink in (BLUE, "#a63c06"))
    one, minus_one = np.mean(positive.outlines[0], 0), np.mean(negatives.outlines[1], 0)
    (line,) = shapes(film.stills[1], stroke=INK, width=4)
    ends = 2 * (np.array(line.outlines[0])[[0, -1]] - minus_one) / (one - minus_one) - 1
    np.testing.assert_allclose(ends @ [-0.1, 0.3] - 0.1, 0, atol=1e-9)


@pytest.mark.parametrize(("method", "features"), [("batch", 3), ("online", 2)])
def test_filming_a_map_trains_it_as_fit_does(method, features, slide_faults):
    x = np.random.default_rng(0).random((40, features))
    filmed, fitted = (layers.SOM((3, 4), method=method, seed=1) for _ in range(2))
    film = filmed.film(x, epochs=3)
    np.testing.assert_array_equal(filmed.units, fitted.fit(x, epochs=3).units)
    last = film.stills[-1]
    assert last.caption.startswith("Epoch 3 of 3" if method == "batch" else "Step 120 of 120")
    assert len(film.stills) <= 62 and slide_faults(last.content) == []
    assert len(shapes(last, stroke=BLUE, fill=None)[0].outlines) == 3 * 3 + 2 * 4  # neighbours


def test_a_recall_shows_each_change_and_its_energy(texts, slide_faults):
    film = models.Hopfield().fit([[1, 1, 1, -1]]).film([[-1, 1], [1, -1]])
    assert [still.caption for still in film.stills] == [
        "At the start, the energy is 0",
        "After 1 change, the energy is −6",
    ]
    assert "+1 +1 +1 −1 the state" in " ".join(texts(film.stills[1].content))
    assert slide_faults(film.stills[1].content) == []
    assert isinstance(film, mg.callbacks.Recorder)


def test_what_cannot_be_filmed_is_refused():
    with pytest.raises(ValueError, match="two features"):
        models.Perceptron().film(np.eye(3), [0, 1, 1])
    with pytest.raises(ValueError, match="regression"):
        models.Adaline().film(X, [0.5, 0.1, 0.2, 0.7])
    with pytest.raises(ValueError, match="one feature"):
        layers.SOM(4).film(np.arange(9.0)[:, None])
