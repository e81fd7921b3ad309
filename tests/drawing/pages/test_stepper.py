import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.analysis.text import number


@pytest.fixture
def show(browser, tmp_path):
    """Opens a picture's page, which must then raise no error and fetch nothing."""
    page, errors, requests = browser.new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.add(request.url.split(":")[0]))

    def show(picture):
        page.goto(picture.save(tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()
    assert not errors and requests <= {"file"}


def box(page, heading):
    lines = page.locator("#stage .box").evaluate_all(
        "boxes => boxes.map(box => [...box.querySelectorAll('text')].map(t => t.textContent))"
    )
    return next(rest for first, *rest in lines if first == heading)


def neuron():
    w, x = mg.Variable(0.5, name="w"), mg.Tensor(2.0, name="x")
    return mg.draw(mg.tanh(w * x).named("h") * w)


def recurrence(steps):
    """h = w · h from h = 1, so at w = 2 each step adds 2 ** (steps - 1) to the gradient of w."""
    w, h = mg.Variable(2.0, name="w"), 1.0
    for t in range(steps):
        with mg.scope("rnn", t=t):
            h = (w * h).named("h")
    return h * 1


def test_forward_and_then_backward(show):
    page, seen = show(neuron()), []
    for _ in range(8):
        page.click("#next")
        seen.append((page.inner_text("#line"), box(page, "w")[-1]))
    assert seen == [
        ("v1 = w · x = 1", "∇ …"),
        ("h = tanh(v1) = 0.7616", "∇ …"),
        ("L = h · w = 0.3808", "∇ …"),
        ("∂L/∂L = 1", "∇ …"),
        ("∂L/∂h = g · w = 1 · 0.5 = 0.5", "∇ …"),
        ("∂L/∂w = g · h = 1 · 0.7616 = 0.7616", "∇ 0.7616"),
        ("∂L/∂v1 = g · (1 − y²) = 0.5 · (1 − 0.7616²) = 0.21", "∇ 0.7616"),
        ("∂L/∂w += g · x = 0.21 · 2 = 0.42", "∇ 1.1816"),
    ]
    assert page.locator(".lit.arrow text").all_text_contents() == ["◀ 0.42"]
    page.click("#previous")
    assert box(page, "w")[-1] == "∇ 0.7616"


def test_keys_slider_and_play(show):
    page = show(neuron())
    for key, count in [
        ("ArrowRight", 1),
        ("End", 9),
        ("ArrowRight", 9),
        ("ArrowLeft", 8),
        ("Home", 0),
    ]:
        page.keyboard.press(key)
        assert page.inner_text("#count") == f"{count} / 9"
    page.locator("#slider").fill("5")
    assert page.inner_text("#phase") == "backward"
    page.clock.install()
    page.click("#play")
    page.clock.run_for(1100)
    page.keyboard.press("Space")
    paused = page.inner_text("#count")
    page.clock.run_for(9000)
    assert page.inner_text("#count") == paused != "5 / 9"
    page.click("#play")
    page.clock.run_for(9000)
    assert (page.inner_text("#count"), page.inner_text("#play")) == ("9 / 9", "Play")


def test_hover_pan_and_zoom(show):
    page = show(neuron())
    weight = page.locator(".box.weight")
    weight.hover()
    assert "∂L/∂w = 1.1816" in page.inner_text("#tip")
    start = weight.bounding_box()
    page.mouse.down()
    page.mouse.move(start["x"] + start["width"] / 2 + 50, start["y"] + start["height"] / 2)
    page.mouse.up()
    assert weight.bounding_box()["x"] == pytest.approx(start["x"] + 50, abs=2)
    page.click("#in")
    assert weight.bounding_box()["width"] == pytest.approx(1.25 * start["width"], rel=0.01)
    page.click("#fit")
    assert weight.bounding_box() == pytest.approx(start, abs=1)


@pytest.mark.parametrize("fold", ["op", "equation", "step"])
def test_a_shared_weight_gathers_its_gradient(show, fold):
    page, totals = show(mg.draw(recurrence(3), fold)), []
    while page.inner_text("#phase") != "done":
        page.keyboard.press("ArrowRight")
        totals.append(box(page, "w")[-1])
    assert list(dict.fromkeys(totals)) == ["∇ …", "∇ 4", "∇ 8", "∇ 12"]


def test_the_time_view(show):
    page, totals, lines = show(mg.draw_bptt(recurrence(3))), [], []
    assert page.locator(".t0.backward:not(.pending)").count() == 0
    while page.inner_text("#phase") != "done":
        page.keyboard.press("ArrowRight")
        totals.append(page.locator(".row0.total text").text_content().split()[-1])
        lines.append(page.inner_text("#line"))
        assert page.locator(".lit").count() or "L" in lines[-1] or "complete" in lines[-1]
    assert list(dict.fromkeys(totals)) == ["0", "4.0", "8.0", "12"]
    assert "∂L/∂h₁ = ∂L/∂h₂ · ∂h₂/∂h₁ = 4" in lines
    assert page.locator(".pending").count() == 0


@pytest.mark.parametrize("steps", [4, 80])
def test_a_click_opens_a_step(show, steps):
    x = np.random.default_rng(0).normal(size=(2, steps, 3))
    loss = (layers.LSTM(5, name="lstm", return_sequences=True)(x) ** 2).sum()
    flow, page = mg.time_gradients(loss)["lstm"], show(mg.draw_bptt(loss))
    page.locator(".row0.t2.cell").first.click(force=True)
    for t, h in [(2, "h₃"), (3, "h₄")]:
        page.wait_for_selector(f"#title:text-is('Inside lstm (LSTM), step {t + 1}')")
        page.keyboard.press("End")
        assert box(page, h)[-1] == f"∇ norm {number(flow.norms('h')[t])}"
        page.click("#later") if t == 2 else page.keyboard.press("Escape")
    assert page.locator("#stage .row0.total").count() == 1 and not page.is_visible("#close")


def test_names_stay_text(show):
    names = ["</script><i id=x>", "<!--", "dir\\", "a\\Nb", "R&amp;D", "$main", "Γ⟨t⟩"]
    weights, h = [mg.Variable(0.5, name=name) for name in names], 1.0
    for t in range(2):
        with mg.scope(names[0], t=t):
            h = (h * mg.stack(weights).sum()).named("h")
    page = show(mg.draw(h, title=names[0]))
    assert page.title() == names[0] and all(box(page, name) for name in names)
    assert page.locator("#x").count() == 0
    page = show(mg.draw_bptt(h))
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#line").startswith(names[0])
    page.locator(".row0.t1.cell").first.click(force=True)
    page.wait_for_selector("#close")
    assert all(box(page, name) for name in names) and page.locator("#x").count() == 0


def test_inline_in_a_notebook(show):
    page = show(neuron())
    page.set_content(mg.draw_bptt(recurrence(2)).stepper()._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#next").click()
    assert frame.locator("#line").inner_text() == "rnn, step 1: h₁ = 2"
    frame.locator(".row0.t1.cell").first.click(force=True)
    frame.locator("#close").wait_for()
    assert frame.locator("#title").inner_text() == "Inside rnn, step 2"
