import itertools
import math
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.analysis.convolution import Convolutions
from minigrad.drawing.analysis.volumes import volumes
from minigrad.drawing.analysis.working import read

IMAGE = [[1, 2, 1, 3, 3], [1, 0, 0, 3, 2], [1, 2, 2, 3, 3], [3, 3, 2, 0, 1], [2, 1, 2, 3, 0]]


def marked(drawing, name):
    """The texts of the marks of one class."""
    groups = ElementTree.fromstring(drawing.svg()).iterfind(f".//{{*}}g[@class='{name}']/{{*}}text")
    return ["".join(text.itertext()) for text in groups]


def numbers(drawing, name):
    return list(map(read, marked(drawing, name)))


def sum_of_terms(drawing):
    """What a reader gets by multiplying out and adding the printed terms."""
    terms = [term.split(": ")[-1].split("×") for term in marked(drawing, "term")]
    return sum(math.prod(read(x.strip(" ()")) for x in term) for term in terms)


def whole_numbers(layer, shape):
    """A loss of a layer with small whole weights, so that every printed number is exact."""
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, shape).astype("float32")
    weights = rng.integers(-2, 3, layer(x).shape) * 12
    layer.set_weights([rng.integers(-2, 3, w.shape) for w in layer.weights])
    return x, lambda x: (layer(x) * weights).sum()


@pytest.fixture
def loss():
    conv = layers.Conv2D(1, 3, activation="relu", use_bias=False)
    model = mg.Sequential([mg.Input((5, 5, 1)), conv, layers.MaxPooling2D(2, 1, name="pool")])
    model.set_weights([np.reshape([[1, 0, -1], [2, 1, -2], [-1, 2, -1]], (3, 3, 1, 1))])
    return (model(np.reshape(IMAGE, (1, 5, 5, 1)))[0, :, :, 0] * [[-2, -4], [1, 2]]).sum()


def test_the_window_and_its_sum_are_those_worked_by_hand(loss):
    picture = mg.draw_conv(loss, slide=True, show="forward")
    assert numbers(picture, "output") == [3, -8, -2, 2, -2, -4, 2, 7, 5]
    assert numbers(picture, "pool") == [3, 0, 7, 7]
    assert marked(picture, "term")[:4] == ["2 × 1", "2 × 0", "3 × (−1)", "3 × 2"]
    assert marked(picture, "result") == ["7"]


def test_the_way_back_is_that_worked_by_hand(loss):
    picture = mg.draw_conv(loss, slide=True, show="backward")
    assert numbers(picture, "activated") == [-2, -1, -1, 0, -1, -1, 0, 3, 0]  # a tie shares −4
    assert numbers(picture, "kernel") == [4, 2, 7, 7, 6, 0, 1, 2, 5]
    assert numbers(picture, "input")[:10] == [-2, 0, 2, 0, 0, -4, -2, 4, 0, 0]
    assert loss.grad is None


def test_a_handout_has_both_ways_and_a_question_has_no_answers(loss, tmp_path):
    assert marked(mg.draw_conv(loss), "result") == ["7", "4"]
    assert mg.draw_conv(loss).save(tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    question = mg.draw_conv(loss, answers=False, notation="course")
    assert numbers(question, "input") == np.ravel(IMAGE).tolist()
    assert marked(question, "output") == [] and ">w<" in question.svg()


def test_the_frames_slide_the_window(loss):
    frames = mg.draw_conv(loss, show="forward").frames()[1:10]
    assert [numbers(frame, "result")[0] for frame in frames] == [3, -8, -2, 2, -2, -4, 2, 7, 5]
    assert numbers(frames[1], "output") == [3, -8]


LAYERS = [
    (lambda: layers.Conv2D(2, 2, strides=2, padding="same"), (2, 3, 3, 2)),
    (lambda: layers.Conv2D(1, (2, 1), dilation_rate=(2, 1)), (1, 4, 2, 1)),
    (lambda: layers.Conv1D(2, 2, dilation_rate=2, padding="causal"), (2, 4, 2)),
    (lambda: layers.AveragePooling2D(2, padding="same"), (2, 3, 3, 2)),
    (lambda: layers.MaxPooling1D(3, 2, padding="same"), (1, 5, 2)),
]


@pytest.mark.parametrize(("make", "shape"), LAYERS)
def test_every_printed_sum_adds_up_to_the_real_number(make, shape):
    layer = make()
    x, loss_of = whole_numbers(layer, shape)
    tracked = mg.Tensor(x, requires_grad=True)
    loss_of(tracked).backward()
    last = layer(x).shape[-1] - 1
    picture = mg.draw_conv(loss_of(x if layer.weights else tracked), example=-1, filter=last)
    results = {"forward": [], "backward": []}
    for frame in picture.frames()[1:]:
        results[frame.phase] += numbers(frame, "result")
        if layer.weights or frame.phase == "backward":
            assert sum_of_terms(frame) == pytest.approx(results[frame.phase][-1], abs=0.05)

    wanted = [
        np.moveaxis(w.grad[..., last], -1, 0) if w.ndim > 1 else w.grad[last] for w in layer.weights
    ]
    inputs = np.moveaxis(tracked.grad[-1], -1, 0)
    wanted = np.concatenate([*map(np.ravel, wanted), np.ravel(inputs if wanted else inputs[last])])
    np.testing.assert_allclose(
        results["forward"], layer(x).numpy()[-1, ..., last].ravel(), atol=0.01
    )
    np.testing.assert_allclose(results["backward"], wanted, atol=0.01)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers.Conv2D(4, 2, groups=2), (1, 3, 2, 4)),
        (lambda: layers.DepthwiseConv1D(2, depth_multiplier=2), (1, 3, 2)),
    ],
)
def test_a_filter_reads_only_its_own_group(make, shape):
    layer = make()
    x, loss_of = whole_numbers(layer, shape)
    picture = mg.draw_conv(loss_of(mg.Tensor(x, requires_grad=True)), filter=2, show="forward")
    assert numbers(picture, "input") == np.moveaxis(x, -1, 0)[shape[-1] // 2 :].ravel().tolist()
    assert numbers(picture, "output") == layer(x).numpy()[..., 2].ravel().tolist()
    for frame in mg.draw_conv(loss_of(mg.Tensor(x, requires_grad=True)), filter=2).frames()[1:]:
        assert sum_of_terms(frame) == numbers(frame, "result")[0]


@pytest.mark.parametrize(
    "product",
    [
        lambda windows, k: mg.einsum("ocij,brsijc->brso", k.transpose(3, 2, 0, 1), windows),
        lambda windows, k: windows.reshape(-1, 8) @ k.reshape(8, 1),
        lambda windows, k: (windows * k[..., 0]).sum((3, 4, 5)),
    ],
)
def test_a_students_own_convolution_is_found(product):
    builtin = layers.Conv2D(1, 2, strides=2, use_bias=False)
    x, _ = whole_numbers(builtin, (1, 4, 4, 2))
    x = mg.Tensor(x, requires_grad=True)
    own = product(mg.windows(x, (2, 2), (2, 2)), builtin.kernel)
    ours, theirs = (mg.draw_conv((y**2).sum()) for y in (builtin(x), own))
    for name in ("input", "kernel", "output", "term"):
        assert marked(ours, name) == marked(theirs, name) != []


@pytest.fixture
def cnn():
    first = layers.Conv2D(4, 3, padding="same", activation="relu", name="edges")
    rest = [layers.MaxPooling2D(), layers.Conv2D(5, 3), layers.ReLU(), layers.Flatten()]
    return mg.Sequential([mg.Input((14, 14, 3)), first, *rest, layers.Dense(3)])


def test_volumes_hold_each_layers_output(cnn):
    x = np.random.default_rng(0).normal(size=(2, 14, 14, 3))
    found = volumes(Convolutions(cnn(x).sum(), example=1))
    outputs = list(itertools.accumulate(cnn.layers, lambda x, layer: layer(x), initial=x))
    del outputs[3]  # the ReLU joins the convolution's volume
    for volume, output in zip(found, outputs, strict=True):
        np.testing.assert_allclose(volume.numbers.value, np.asarray(output)[1], rtol=1e-6)
    assert "7×7×4" in mg.draw(cnn, x[0]).svg()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"layer": "dense"}, "Choose from .*'pool'"),
        ({"filter": 1}, "maps 0 to 0"),
        ({"example": 1}, "from 0 to 0"),
        ({"at": (3, 0)}, "3×3 output"),
        ({"view": "volumes", "layer": 0}, "every layer"),
        ({"show": "up"}, "'forward'"),
    ],
)
def test_bad_options(loss, options, says):
    with pytest.raises(ValueError, match=says):
        mg.draw_conv(loss, **options)


def test_a_graph_without_windows():
    with pytest.raises(ValueError, match="no convolution"):
        mg.draw_conv(layers.Dense(1)(np.ones((1, 2))))


@pytest.mark.parametrize(
    "make", [lambda: layers.Conv2D(4, 2, groups=2), lambda: layers.DepthwiseConv2D(2)]
)
def test_windows_of_plain_data_are_found_after_a_reshape(make):
    x, loss_of = whole_numbers(make(), (1, 3, 3, 2))
    plain, tracked = (mg.draw_conv(loss_of(y)) for y in (x, mg.Tensor(x, requires_grad=True)))
    assert plain.svg() == tracked.svg()


def test_a_layer_without_weights_is_drawn_at_its_input():
    picture = mg.draw_conv(layers.MaxPooling2D(), x=np.arange(16).reshape(1, 4, 4, 1), slide=True)
    assert numbers(picture, "output") == [5, 7, 13, 15]
    with pytest.raises(TypeError, match="x=inputs"):
        mg.draw_conv(layers.MaxPooling2D())


def test_the_op_graph_writes_a_convolution_as_a_product(loss):
    text = mg.explain(loss)
    assert "windows(x) @ kernel" in text and "windows(x)ᵀ @ g" in text and "einsum" not in text
