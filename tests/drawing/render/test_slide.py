import re

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Frame, Picture
from minigrad.drawing.render.slide import Rect, Slide
from minigrad.drawing.render.wires import Router, between

NAMES = ["<in> <out>", "dir\\", "a\\Nb", "R&amp;D", 'a\\"b', "Γ⟨t⟩", '"]']


@pytest.mark.parametrize(
    ("shape", "kind"),
    [((3, 4), "numbers"), ((1, 2, 2, 1), "numbers"), ((28, 28), "heat"), ((900, 9), "norm")],
)
def test_an_array_is_numbers_then_a_heat_map_then_a_norm(shape, kind, texts):
    slide, array = Slide(""), np.arange(np.prod(shape)).reshape(shape) - 2
    assert draw_array(slide, array, Rect(40, 120, 300, 300)).kind == kind
    numbers = [(f"{x:+}" if x else "0").replace("-", "−") for x in array.flat[:12]]
    assert texts(slide) == {"numbers": numbers, "heat": [], "norm": ["norm 4.2×10⁵"]}[kind]


def test_long_text_is_cut_short_and_never_small(slide_faults, texts):
    slide = Slide("A long title " * 30, "A long caption " * 40, lines=2)
    slide.text(640, 300, "W" * 200, 40, room=1200)
    assert slide_faults(slide) == [] and texts(slide)[-1].endswith("W…")
    with pytest.raises(ValueError, match="at least 20"):
        slide.text(0, 0, "small", 19)


def test_names_show_as_typed_in_both_writers(texts):
    slide = Slide("")
    for i, name in enumerate(NAMES):
        slide.text(100, 150 + 40 * i, name)
    picture = Picture(slide)
    assert texts(picture) == NAMES
    picture.graph.node("mine", "added", pos="600,300")  # from now on Graphviz draws it
    assert texts(picture) == [*NAMES, "added"]


def test_a_png_has_the_shapes_where_the_slide_put_them(tmp_path):
    slide = Slide("title")
    slide.box(Rect(100, 500, 50, 50), "#ff0000")
    with Image.open(Picture(slide).save(tmp_path / "a.png", dpi=72)) as image:
        red = np.argwhere((np.array(image.convert("RGB")) == (255, 0, 0)).all(-1))
        assert image.size == (1280, 720)
    assert (*red.min(0), *red.max(0)) == (500, 100, 549, 149)


def test_frames_are_numbered_files_of_the_moments(tmp_path, texts):
    slide = Slide("title", "still")
    with slide.since(1):
        slide.text(100, 200, "stays")
    with slide.only(1):
        slide.text(100, 300, "passes")
    picture = Picture(slide, frames=lambda: [Frame.of(slide, k, f"moment {k}") for k in range(3)])
    found = [texts(x)[1:] for x in (*picture.frames(), picture)]
    assert found == [
        ["moment 0"],
        ["moment 1", "stays", "passes"],
        ["moment 2", "stays"],
        ["still", "stays"],
    ]
    paths = picture.save_frames(tmp_path / "step-{:02}.pdf")
    assert [path.name for path in paths] == ["step-01.pdf", "step-02.pdf", "step-03.pdf"]
    assert all(path.read_bytes().startswith(b"%PDF") for path in paths)


@pytest.mark.parametrize("pattern", ["step.svg", "{}-{}.svg", "{n}.svg", "{.svg", "{}.gif"])
def test_a_bad_pattern_writes_nothing(pattern, tmp_path):
    with pytest.raises(ValueError, match=re.escape("{}") + "|suffix"):
        mg.draw(2 * mg.Variable(1.0)).save_frames(tmp_path / pattern)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("bad", [{"slide": "yes"}, {"show": "all"}, {"notation": "ng"}])
def test_bad_options_are_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        Options(**bad)


def test_a_wire_goes_round_a_box():
    start, wall, end = (Rect.around(x, 0, 40, 40) for x in (0, 200, 400))
    path = Router(range(0, 500, 100), [0, 100], [start, wall, end]).route(start, end)
    assert (path[0], path[-1]) == ((0, 0), (400, 0))
    assert not any(map(wall.meets, map(between, path, path[1:])))
