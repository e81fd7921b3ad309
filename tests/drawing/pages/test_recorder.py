import numpy as np
import pytest
from PIL import Image, ImageSequence

import minigrad as mg
from minigrad import layers
from minigrad.drawing.pages.recorder import Recorder

pyplot = pytest.importorskip("matplotlib.pyplot")


def halving():
    """Under SGD at rate 0.25, the loss w² halves w at each epoch."""
    dense = layers.Dense(1, use_bias=False, kernel_initializer=mg.initializers.Constant(64.0))
    model = mg.Sequential([mg.Input((1,)), dense])
    model.compile(mg.optimizers.SGD(0.25), "mse")
    return model


def fit(model, film, **options):
    model.fit([[1.0]], [[0.0]], verbose=0, callbacks=[film], **options)


def weight(model):
    return mg.draw(mg.Variable(model.get_weights()[0].item(), name="w") * 1)


def sheet(colour, size=(1, 1)):
    figure = pyplot.figure(figsize=size)
    ax = figure.add_axes((0, 0, 1, 1), facecolor=colour)
    return ax


def test_a_page_shows_the_view_as_it_was_at_each_epoch(show, audit):
    film, model = Recorder(weight, every=2), halving()
    fit(model, film, epochs=5)
    page, seen = show(film, phone=True), []
    for _ in range(4):
        value = page.locator("#stage .weight text").nth(1).text_content()
        seen.append((page.inner_text("#line"), value))
        page.keyboard.press("PageDown")
    assert seen == [
        ("Before training", "64"),
        ("Epoch 2, loss 1024", "16"),
        ("Epoch 4, loss 64.0", "4"),
        ("Epoch 5, loss 16.0", "2"),
    ]
    page.reload()
    assert page.inner_text("#count") == "3 / 3" and audit(page) == []


def test_a_gif_has_each_plot_in_order(tmp_path):
    film, before = Recorder(), pyplot.get_fignums()
    film.add(sheet("red"))
    film.add(sheet("lime", (2, 1)).figure, "a caption that is far too long for its picture $x^")
    film.add(np.array([sheet("blue")]))
    film.add(weight(halving()))
    with Image.open(film.save(tmp_path / "film.gif", fps=10)) as gif:
        frames = [(x.convert("RGB"), x.info["duration"]) for x in ImageSequence.Iterator(gif)]
    colours = [frame.getpixel((60, 60)) for frame, _ in frames[:3]]
    assert colours == [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    assert [pause for _, pause in frames] == [100, 100, 100, 1500]
    assert pyplot.get_fignums() == before


def test_a_loop_draws_its_view_only_when_a_frame_is_due(show):
    drawn, film = [], Recorder(lambda: drawn.append(step) or sheet("red"), every=3)
    for step in range(7):
        film.add(caption=f"</script><i id=x>{step}")
    page = show(film)
    page.keyboard.press("End")
    assert drawn == [0, 3, 6] and page.inner_text("#line") == "</script><i id=x>6"
    assert page.locator("#stage image").bounding_box()["width"] == pytest.approx(240)


def test_too_long_a_film_is_refused_before_training():
    film, model = Recorder(weight), halving()
    with pytest.raises(ValueError, match=r"at most 2,000 frames.*2,001"):
        fit(model, film, epochs=2000)
    assert model.get_weights()[0].item() == 64


def test_mistakes_are_named(tmp_path):
    for error, message, mistake in [
        (ValueError, "view to be a function", lambda: Recorder(weight(halving()))),
        (ValueError, "every to be a whole number", lambda: Recorder(weight, every=0)),
        (ValueError, "no view", lambda: fit(halving(), Recorder())),
        (ValueError, "needs a model", lambda: Recorder(weight).add()),
        (TypeError, "got NoneType", lambda: Recorder(lambda: None).add()),
        (TypeError, "got ndarray", lambda: Recorder().add(np.ones((2, 2)))),
        (ValueError, "no frames", lambda: Recorder().save(tmp_path / "film.gif")),
    ]:
        with pytest.raises(error, match=message):
            mistake()
    film = Recorder()
    film.add(sheet("red"))
    with pytest.raises(ValueError, match=r"\.html or \.gif"):
        film.save(tmp_path / "film.mp4")
    with pytest.raises(ValueError, match="fps"):
        film.save(tmp_path / "film.gif", fps=0)
    assert list(tmp_path.iterdir()) == []
