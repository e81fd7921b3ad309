"""Images of many sizes share a few programs, and get the same bits with them as without."""

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.compiler.jit import Compiled
from minigrad.preprocessing import fitting


@pytest.mark.parametrize(
    ("fit", "interpolation"), [("stretch", "bilinear"), ("crop", "nearest"), ("pad", "bicubic")]
)
def test_compiled_resizing_gives_the_very_numbers_of_eager_resizing(
    fit, interpolation, monkeypatch
):
    generator = np.random.default_rng(0)
    sizes = [(1, 1), (12, 40), (24, 20), (64, 7), (33, 64)]
    images = [generator.integers(0, 256, (*size, 3), np.uint8) for size in sizes]
    program, found = Compiled(fitting._resized, trusted=True), []
    monkeypatch.setattr(fitting, "_program", lambda: program)
    for first_images in (np.inf, 0):
        monkeypatch.setattr(fitting, "WORTH_A_LOOK", first_images)
        found.append(
            [fitting.fitted(Image.fromarray(x), 12, 10, interpolation, fit) for x in images]
        )
    np.testing.assert_array_equal(*found, strict=True)
    assert program.compilations == 1
    for x, y in zip(images, found[1], strict=True) if fit != "pad" else ():
        wanted = mg.ops.image.resize(x * 1.0, (12, 10), interpolation, False, fit == "crop")
        np.testing.assert_allclose(y, wanted, atol=1e-3)
