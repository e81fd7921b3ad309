"""Legibility, overlap and clipping: on a projector and a phone, from a file and in a notebook."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.render.picture import Inline
from minigrad.drawing.views.bptt import moments

WHEN_OPEN = """async () => {
  while (document.querySelector("#outward").hidden) await new Promise(requestAnimationFrame)
}"""


def loss_of(shape, *stack):
    mg.random.seed(0)
    model = mg.Sequential([mg.Input(shape), *stack, layers.Dense(1)])
    model.compile(loss="mse")
    x = np.random.default_rng(0).normal(size=(1, *shape))
    return model.compute_loss(x, np.ones(model(x).shape))


def both_ways():
    return layers.Bidirectional(layers.GRU(4, return_sequences=True))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    dense = [layers.Dense(4, "tanh") for _ in range(3)]
    small = mg.Sequential([mg.Input((2,)), layers.Dense(2, "sigmoid"), layers.Dense(1)])
    small.compile(loss="mse")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moments, "opens", lambda flow, k: k < 2)  # no other step is looked into
        pictures = {
            "lstm": mg.draw_bptt(loss_of((6, 2), layers.LSTM(16))),
            "deep": mg.draw_bptt(loss_of((40, 2), both_ways(), both_ways())),
            "dense": mg.draw(loss_of((2,), *dense), "layer"),
            "conv": mg.draw_conv(loss_of((4, 4, 1), layers.Conv2D(1, 3))),
            "neurons": mg.draw(small, [0.6, 0.9], [1.0]),
        }
    return {name: picture.save(folder / f"{name}.html") for name, picture in pictures.items()}


@pytest.mark.parametrize("phone", [False, True])
@pytest.mark.parametrize(
    ("name", "stride", "inside"),
    [("lstm", 2, 1), ("deep", 97, 4), ("dense", 2, 1), ("conv", 5, None), ("neurons", 2, None)],
)
def test_the_moments_can_be_read(show, audit, pages, name, stride, inside, phone):
    page = show(pages[name], phone)
    assert audit(page, stride) == []
    if inside:
        page.keyboard.press("Home")
        page.keyboard.press("Enter")
        page.wait_for_selector("#close")
        assert audit(page, inside) == []


@pytest.mark.parametrize("name", ["lstm", "deep"])
def test_a_projector_shows_the_whole_width(show, pages, name):
    figure = show(pages[name]).locator("#stage svg").bounding_box()
    assert figure["x"] >= -1 and 1100 < figure["width"] <= 1281


def test_the_audit_finds_what_is_wrong(show, audit, pages):
    page = show(pages["dense"], phone=True)
    page.add_style_tag(content="#caption { max-height: 30px; min-height: 0 }")
    page.click("#fit")
    assert {fault.split(":")[0] for fault in audit(page, 5)} >= {"small", "cut off"}


@pytest.mark.parametrize("phone", [False, True])
def test_in_a_notebook(show, audit, pages, tmp_path, phone):
    cell = Inline(pages["lstm"].read_text("utf-8"), 640)._repr_html_()
    (notebook := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell}', "utf-8")
    page = show(notebook, phone)
    frame, visits = page.frames[1], page.evaluate("history.length")
    assert audit(frame, 5) == []
    frame.click("#open")
    frame.evaluate(WHEN_OPEN)
    assert audit(frame, 4) == []
    assert (page.url, page.evaluate("history.length")) == (notebook.as_uri(), visits)


def test_firefox(firefox, audit, pages, tmp_path):
    firefox.send("SetWindowRect", width=1280, height=800)
    firefox.send("Navigate", url=pages["lstm"].as_uri())
    assert audit(firefox, 7) == []
    for key in "\ue011\ue00f\ue00f\ue007":  # Home, PageDown twice, Enter
        firefox.press(key)
    firefox.evaluate(WHEN_OPEN)
    firefox.send("Refresh")
    firefox.evaluate(WHEN_OPEN)
    assert "step 2" in firefox.evaluate("document.querySelector('#title').textContent")
    assert audit(firefox, 6) == []

    # Firefox's window cannot be as narrow as a phone, but a notebook's cell can.
    cell = mg.draw(loss_of((2,), layers.Dense(2, "tanh"))).stepper(844)._repr_html_()
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8"><div style="width: 390px">{cell}</div>', "utf-8")
    firefox.send("Navigate", url=notebook.as_uri())
    firefox.send("SwitchToFrame", id=0)
    assert firefox.evaluate("innerWidth") == 390 and audit(firefox, 2) == []
