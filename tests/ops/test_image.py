"""`resize` against Pillow, whose pixels lie where those of Keras on JAX and TensorFlow do."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import ops

IMAGE = np.random.default_rng(0).uniform(0, 255, (9, 7, 1)).astype("float32")


@pytest.mark.parametrize("size", [(20, 8), (4, 1), (5, 16)], ids=str)
@pytest.mark.parametrize("kind", ["nearest", "bilinear", "bicubic", "lanczos3"])
def test_resize_agrees_with_pillow(kind, size):
    pillow = pytest.importorskip("PIL.Image")
    how = getattr(pillow.Resampling, kind.rstrip("3").upper())
    wanted = pillow.fromarray(IMAGE[..., 0]).resize(size[::-1], how)
    np.testing.assert_allclose(ops.image.resize(IMAGE, size, kind, True)[..., 0], wanted, atol=1e-3)


def test_whole_numbers_stay_in_their_range():
    edge = np.array([[[0], [0], [255], [255]]], np.uint8)
    y = ops.image.resize(edge, (1, 16), "bicubic").numpy().ravel()
    assert y.dtype == np.uint8
    assert y[0] == 0 and y[-1] == 255 and (np.diff(y.astype(int)) >= 0).all()


def test_the_image_ops_are_steps_of_a_model(tmp_path):
    x = mg.Input((None, None, 1))
    model = mg.Model(x, ops.image.extract_patches(ops.image.resize(x, (4, 6)), 2))
    model.save(tmp_path / "m.keras")
    y = mg.models.load_model(tmp_path / "m.keras")(np.ones((1, 3, 9, 1)))
    np.testing.assert_allclose(y, np.ones((1, 2, 3, 4)))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: ops.image.resize(IMAGE[..., 0], (2, 2)), r"x\[..., None\]"),
        (lambda: ops.image.resize(IMAGE, (2, 0)), "from 1 up"),
        (lambda: ops.image.resize(IMAGE, (2, 2), "area"), "bilinear"),
        (lambda: ops.image.resize(IMAGE, (2, 2), data_format="channels_first"), "not support"),
        (lambda: ops.image.extract_patches(IMAGE, 8), "do not fit"),
    ],
)
def test_the_error_gives_advice(mistake, advice):
    with pytest.raises(ValueError, match=advice):
        mistake()
