import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, plots

Figure = pytest.importorskip("matplotlib.figure").Figure
X = np.random.default_rng(0).normal(size=(2, 5, 3))


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def test_training_curves_of_several_runs(ax):
    runs = {"$a^": {"loss": [4, 3, 2, 1], "val_loss": [5, 6]}, "b": {"loss": [2]}}
    assert plots.training_curves(runs, ax=ax) is ax
    assert [line.get_xydata().tolist() for line in ax.lines[1:]] == [[[2, 5], [4, 6]], [[1, 2]]]
    with pytest.raises(ValueError, match="val_loss"):
        plots.training_curves(runs, "accuracy")


def test_gradient_by_step_shows_the_geometric_decay(ax):
    w, h = mg.Variable(0.5), 1.0
    for t in range(3):
        with mg.scope("rnn", t=t):
            h = w * h
    plots.gradient_by_step({"halving": h, "none": 0 * h}, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.25], [2, 0.5], [3, 1]]
    assert ax.get_yscale() == "log"


def test_gradient_by_depth_has_a_point_for_each_layer(ax):
    model = mg.Sequential([layers.GRU(3, name="a"), layers.Dense(2, name="b")])
    loss = model(X).sum()
    plots.gradient_by_depth(loss, ax=ax)
    loss.backward()
    norms = [np.sqrt(sum((w.grad**2).sum() for w in layer.weights)) for layer in model.layers]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), norms, rtol=1e-5)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_heat_maps_hold_the_layers_outputs_and_gates(ax):
    outputs = layers.LSTM(4, return_sequences=True, name="lstm")(X)
    plots.heat_map(outputs.sum(), labels="hello", example=1, ax=ax)
    np.testing.assert_array_equal(ax.images[0].get_array(), outputs.numpy()[1].T)
    assert "".join(label.get_text() for label in ax.get_xticklabels()) == "hello"
    plots.heat_map(outputs.sum(), "gates", ax=ax)
    forget = mg.time_gradients(outputs.sum())["lstm"].gates["forget"]
    np.testing.assert_allclose(ax.images[1].get_array()[1], forget[:, 0].mean(1))
    with pytest.raises(ValueError, match="forget"):
        plots.heat_map(outputs.sum(), "reset")


def linear(activation, loss):
    model = mg.Sequential([mg.Input((2,)), layers.Dense(1, activation)])
    model.set_weights([np.array([[1.0], [-1.0]]), np.array([0.5 * (loss == "mse")])])
    model.compile(loss=loss)
    return model


@pytest.mark.parametrize(
    ("make", "y"),
    [
        (lambda: linear("sigmoid", "binary_crossentropy"), [0, 1]),
        (lambda: linear(None, mg.losses.BinaryCrossentropy(from_logits=True)), [0, 1]),
        (lambda: linear(None, "mse"), [[0.0], [1.0]]),
        (lambda: lambda x: np.tanh(x[:, 0] - x[:, 1]), [-1, 1]),
        (lambda: lambda x: x[:, ::-1], np.eye(2)),
        (lambda: lambda x: np.where(x[:, 0] > x[:, 1], "dog", "cat"), ["cat", "dog"]),
    ],
)
def test_the_boundary_is_where_the_model_changes_its_mind(ax, make, y):
    plots.decision_boundary(make(), [[0, 1], [1, 0]], y, ax=ax)
    lines = [c for c in ax.collections if getattr(c, "filled", True) is False]
    points = np.concatenate([path.vertices for line in lines for path in line.get_paths()])
    np.testing.assert_allclose(points[:, 0], points[:, 1], atol=0.01)


def test_filters_and_feature_maps(ax):
    conv = layers.Conv2D(5, 3, activation="relu")
    model = mg.Sequential([conv, layers.MaxPooling2D(name="pool"), layers.Flatten()])
    image = np.random.default_rng(0).normal(size=(8, 8))
    plots.feature_maps(model, image, ax=ax)
    plots.filters(conv, ax=ax)
    plots.feature_maps(model, image, "pool", ax=ax)
    tiles = [tile.get_array() for tile in ax.images]
    np.testing.assert_array_equal(np.stack(tiles[:5], -1), conv(image[None, ..., None]).numpy()[0])
    np.testing.assert_array_equal(np.stack(tiles[5:10], -1), conv.kernel.numpy()[:, :, 0])
    assert tiles[10].shape == (3, 3)
    with pytest.raises(ValueError, match="convolution"):
        plots.filters(layers.Dense(2))


def test_layers_of_one_name_are_kept_apart(ax):
    first, second = (layers.Conv2D(n, 2, name="x") for n in (2, 3))
    image = np.random.default_rng(0).normal(size=(1, 4, 4, 1))
    loss = second(first(image)).sum()
    plots.gradient_by_depth(loss, ax=ax)
    loss.backward()
    wanted = [np.linalg.norm(np.append(x.kernel.grad, x.bias.grad)) for x in (first, second)]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), wanted, rtol=1e-5)
    ax.clear()
    plots.feature_maps(lambda x: second(first(x)), image, ax=ax)
    assert ax.get_title() == "x: 2 feature maps"


def test_validation_is_plotted_at_the_epochs_where_it_ran(ax):
    model = mg.Sequential([layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    rows = np.eye(2), np.ones(2)
    history = model.fit(*rows, epochs=8, validation_data=rows, validation_freq=3, verbose=0)
    plots.training_curves(history, ax=ax)
    assert ax.lines[1].get_xdata().tolist() == [3, 6]


@pytest.mark.parametrize("trainable", [True, False])
@pytest.mark.parametrize("base", [layers.Conv2D, layers.Conv2DTranspose])
def test_the_first_convolution_is_found_whatever_its_class_is_called(ax, base, trainable):
    class ConvertColours(layers.Rescaling): ...

    class Edges(base): ...

    model = mg.Sequential([ConvertColours(2), Edges(3, 2, name="edges")], trainable)
    plots.feature_maps(model, np.ones((4, 4)), ax=ax)
    assert ax.get_title() == "edges: 3 feature maps"


def test_a_dead_layer_is_marked_on_the_log_axis(ax):
    dead = layers.Dense(2, "relu", bias_initializer=mg.initializers.Constant(-99))
    plots.gradient_by_depth(mg.Sequential([dead, layers.Dense(1)])(X).sum(), ax=ax)
    (marks,) = ax.collections
    assert marks.get_offsets().tolist() == [[1, 0]] and "exactly 0" in marks.get_label()
    assert ax.get_yscale() == "log" and ax.get_xlim()[0] < 1


def test_heat_maps_leave_out_padding_and_turn_the_update_gate(ax):
    model = mg.Sequential([layers.Embedding(4, 3, mask_zero=True), layers.GRU(2)])
    loss = model(np.array([[1, 2, 0]])).sum()
    plots.heat_map(loss, "update", ax=ax)
    plots.heat_map(loss, "update", ax=ax, notation="course")
    keras, course = (image.get_array() for image in ax.images)
    assert keras.mask.tolist() == [[False, False, True]] * 2 and ax.get_title().endswith("Γu")
    np.testing.assert_allclose(course.compressed(), 1 - keras.compressed())
    assert plots.gradient_by_step(loss, ax=ax, notation="course").get_ylabel() == "‖∂L/∂a‖"


def test_opposite_channels_of_a_filter_do_not_cancel(ax):
    sobel = np.outer([1, 2, 1], [1, 0, -1])
    plots.filters(np.stack([sobel, -sobel], -1)[..., None], ax=ax)
    np.testing.assert_array_equal([image.get_array() for image in ax.images], [sobel, -sobel])
    assert "−2" in [text.get_text() for text in ax.texts]


def test_a_transposed_layers_filters_are_its_outputs():
    layer = layers.Conv2DTranspose(4, 3, name="up")
    layer(np.ones((1, 3, 3, 2)))
    ax = mg.plots.filters(layer)
    assert ax.get_title() == "up: 4 filters, 2 channels"
    np.testing.assert_array_equal(ax.images[1].get_array(), layer.kernel.numpy()[:, :, 1, 0])
