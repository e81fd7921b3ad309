import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, plots

Figure = pytest.importorskip("matplotlib.figure").Figure
Text = pytest.importorskip("matplotlib.text").Text


@pytest.fixture
def ax():
    return Figure().subplots()


def test_slopes_come_from_the_backward_pass(ax):
    plots.activation_functions(["tanh", "step", lambda x: x**3], ax=ax)
    z = ax.lines[0].get_xdata()
    wanted = [np.tanh(z), 1 / np.cosh(z) ** 2, z >= 0, 0 * z, z**3, 3 * z**2]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], wanted, atol=1e-5)
    with pytest.raises(ValueError, match="each number alone"):
        plots.activation_functions("softmax")


def test_the_threshold_is_where_the_likelihood_ratio_is_a_half(ax):
    densities = {m: lambda x, m=m: np.exp(-((x - m) ** 2) / 2) for m in (0, 2)}
    plots.class_densities(densities, [2 / 3, 1 / 3], (-4, 6), ax=ax)
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(1 + np.log(2) / 2)
    with pytest.raises(ValueError, match="add up to 1"):
        plots.class_densities(densities, [1, 1], (-4, 6))


def test_unequal_spreads_give_two_thresholds(ax):
    net = mg.models.GaussianBayesClassifier().fit([[-1], [1], [-2], [2]], list("aabb"))
    plots.class_densities(net, ax=ax)
    edge = np.sqrt(8 / 3 * np.log(2))
    np.testing.assert_allclose([x.get_xdata()[0] for x in ax.lines[2:]], [-edge, edge], 1e-6)


def test_the_path_is_the_optimizers_and_leaves_it_unchanged(ax):
    momentum = mg.optimizers.SGD(0.25, momentum=0.5)
    several = {"momentum": momentum, "wild": mg.optimizers.SGD(9.0)}
    plots.error_surface(lambda w: (w * w).sum(), [4, -8], several, steps=2, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[4, -8], [2, -4], [0, 0]]
    assert "rose" in ax.lines[1].get_label() and ax.get_xlim()[0] > -20
    assert momentum.iterations.item() == 0


def test_attention_is_found_in_the_graph(ax):
    x = np.random.default_rng(0).normal(size=(2, 3, 4))
    attention = layers.MultiHeadAttention(2, 2, dropout=0.5)
    y, scores = attention(x, x, use_causal_mask=True, return_attention_scores=True, training=True)
    plots.attention_map(y.sum(), "a b c", head=1, example=1, ax=ax)
    plots.attention_map(scores, head=1, example=1, ax=ax)
    for image in ax.images:
        np.testing.assert_array_equal(image.get_array(), scores.numpy()[1, 1])
    with pytest.raises(ValueError, match="no attention"):
        plots.attention_map(layers.Dense(2, "softmax")(x).sum())


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (list("aabb"), list("abbb")),
        (np.eye(2)[[0, 0, 1, 1]], [[9, 1], [1, 9], [1, 9], [0, 1]]),
        ([0, 0, 1, 1], [[0.2], [0.6], [0.9], [1.0]]),
    ],
)
def test_confusion_counts(ax, true, predicted):
    plots.confusion_matrix(true, predicted, ax=ax)
    assert ax.images[0].get_array().tolist() == [[1, 1], [0, 2]]
    assert ax.get_title() == "3 of 4 right (75.0%)"


def test_a_class_that_never_occurs_keeps_its_name(ax):
    plots.confusion_matrix([0, 2, 2], [0, 2, 0], ["cat", "dog", "$^"], normalize=True, ax=ax)
    assert ax.images[0].get_array().tolist() == [[1, 0, 0], [None] * 3, [0.5, 0, 0.5]]
    ax.figure.draw_without_rendering()


def test_a_slide_has_large_text_within_its_edges(ax):
    plots.confusion_matrix(
        range(40), range(40), [f"class {i}" for i in range(40)], ax=ax, slide=True
    )
    figure = ax.figure
    figure.draw_without_rendering()
    assert figure.bbox.size.tolist() == [1280, 720]
    assert min(text.get_fontsize() for text in figure.findobj(Text)) * figure.dpi / 72 >= 20
    assert figure.bbox_inches.padded(0.01).count_contains(figure.get_tightbbox().corners()) == 4
