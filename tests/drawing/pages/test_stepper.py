import io
import re

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad import layers

expect = pytest.importorskip("playwright.sync_api").expect


def box(page, heading):
    lines = page.locator("#stage .box").evaluate_all(
        "boxes => boxes.map(box => [...box.querySelectorAll('text')].map(t => t.textContent))"
    )
    return next(rest for first, *rest in lines if first == heading)


def at_each_moment(page, selector):
    """The text of an element after each press of Next."""
    script = """selector => Array.from({length: slider.max}, () => {
      document.querySelector("#next").click();
      return document.querySelector(selector).textContent;
    })"""
    return page.evaluate(script, selector)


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
        page.keyboard.press("ArrowRight")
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


def test_keys_slider_and_play(browser):
    page = browser.new_page()  # of its own, since its clock is stopped
    page.set_content(neuron().html())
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
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.click("#play")
    page.clock.run_for(1100)
    page.keyboard.press("Space")
    paused = page.inner_text("#count")
    page.clock.run_for(9000)
    assert page.inner_text("#count") == paused != "5 / 9"
    page.click("#play")
    page.clock.run_for(9000)
    assert (page.inner_text("#count"), page.inner_text("#play")) == ("9 / 9", "Play")
    for speed, count in [("0.5", 1), ("4", 8)]:
        page.keyboard.press("Home")
        page.select_option("#speed", speed)
        page.click("#play")
        page.clock.run_for(2100)
        assert page.inner_text("#count") == f"{count} / 9"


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
    totals = at_each_moment(show(mg.draw(recurrence(3), fold)), ".box.weight text:last-of-type")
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


def test_a_click_opens_a_step(show):
    x = np.random.default_rng(0).normal(size=(1, 4, 3))
    loss = (layers.LSTM(2, name="lstm", return_sequences=True)(x) ** 2).sum()
    flow, page = mg.time_gradients(loss)["lstm"], show(mg.draw_bptt(loss))
    page.locator(".row0.t2.cell").first.click(force=True)
    page.click("#inspect")
    for t, h in [(2, "h₃"), (3, "h₄")]:
        expect(page.locator("#title")).to_have_text(f"Inside lstm (LSTM), step {t + 1}")
        assert {"forget", h} <= set(page.locator("#stage text").all_text_contents())
        expect(page.locator("#values")).to_contain_text(f"∂L/∂{h} (1×2)")
        np.testing.assert_allclose(tables(page)[f"∂L/∂{h}"], flow.states["h"][t], atol=1e-4)
        page.click("#later") if t == 2 else page.keyboard.press("Escape")
    assert page.locator("#stage .row0.total").count() == 1 and not page.is_visible("#close")


@pytest.mark.parametrize(("units", "steps"), [(1, 3), (5, 4), (5, 9)])  # each kind of slide
def test_a_slides_steps_open(show, units, steps):
    page = show(
        mg.draw_bptt(layers.GRU(units, name="gru")(np.ones((1, steps, 2))).sum(), slide=True)
    )
    page.locator("#stage .row0.t1").click()
    expect(page.locator("#title")).to_have_text("Inside gru (GRU), step 2")
    page.keyboard.press("Escape")
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    label = page.inner_text("#open").removeprefix("Open ")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(f"Inside gru (GRU), {label}")
    assert label == ("step 3" if steps == 9 else "step 1")  # where the gradient has come back to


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
    page.keyboard.press("v")
    expect(page.locator("#values")).to_contain_text(f"∂L/∂{names[0]}")
    assert names[0] in page.inner_text("#title") and page.locator("#x").count() == 0


def drag(page, *paths):
    """Move some fingers, each from a first point to a second."""
    device = page.context.new_cdp_session(page)
    for kind, i in [("touchStart", 0), ("touchMove", 1)]:
        points = [{"x": path[i][0], "y": path[i][1], "id": n} for n, path in enumerate(paths)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_fingers_pinch_pan_and_tap(show):
    page = show(neuron(), phone=True)
    weight = page.locator("#stage .box.weight")
    weight.tap()
    expect(page.locator("#values")).to_contain_text("∂L/∂w = 1.1816")
    page.tap("#inspect")
    start = weight.bounding_box()
    drag(page, [(150, 300), (100, 300)], [(250, 300), (300, 300)])
    zoomed = weight.bounding_box()
    assert zoomed["width"] == pytest.approx(2 * start["width"], rel=0.01)
    assert zoomed["x"] - 200 == pytest.approx(2 * (start["x"] - 200), abs=2)
    drag(page, [(200, 300), (160, 330)])
    moved = weight.bounding_box()
    assert (moved["x"], moved["y"]) == pytest.approx((zoomed["x"] - 40, zoomed["y"] + 30), abs=1)
    assert not page.is_visible("#values")


def test_keys_alone_step_open_pan_and_show_values(show):
    page = show(mg.draw_bptt(recurrence(3)))
    for key in ["PageDown", "PageDown", "PageDown", "PageUp", "v"]:
        page.keyboard.press(key)
    expect(page.locator("#values")).to_contain_text("h₂ = 4")
    start = page.locator("#stage svg").bounding_box()
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("ArrowUp")
    moved = page.locator("#stage svg").bounding_box()
    assert (moved["x"], moved["y"]) == pytest.approx((start["x"] - 80, start["y"] + 80), abs=1)
    page.keyboard.press("n")
    expect(page.locator("#values")).to_contain_text("h₃ = 8")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_contain_text("step 3")
    page.keyboard.press(".")
    expect(page.locator("#line")).to_have_text("rnn, step 2: h₂ = 4")


def test_a_step_opens_at_its_start_and_ends_with_what_it_derived(show):
    page = show(mg.draw_bptt(recurrence(3)))
    page.locator("#stage .row0.t1.cell").first.click(force=True)
    page.wait_for_selector("#close")
    assert page.inner_text("#count").startswith("0 / ")
    page.keyboard.press("End")
    at_the_end = set(page.locator("#stage text").all_text_contents())
    page.keyboard.press("ArrowLeft")
    numbers = {x for x in page.locator("#stage text").all_text_contents() if re.search(r"\d", x)}
    assert numbers and numbers <= at_the_end


def test_the_lit_step_of_a_long_sequence(show):
    w, h = mg.Variable(0.5, name="w"), 1.0
    for t in range(130):
        with mg.scope("rnn", t=t):
            h = mg.tanh(w * h + 1).named("h")
    page = show(mg.draw_bptt(h))
    unlit = """() => [...Array(392).keys()].filter(moment => {
      if (moment % 13 !== 1) return false;
      slider.value = moment, slider.oninput();
      return !document.querySelector("#stage .lit:not(.pending)");
    })"""
    assert page.evaluate(unlit) == []
    for step in (123, 125):
        page.locator("#slider").fill(str(step))
        page.locator("#stage .lit.cell").first.click(force=True)
        expect(page.locator("#title")).to_have_text(re.compile(f"step {step}$"))
        page.click("#close")


def tables(page):
    page.wait_for_selector("#values table")
    return page.locator("#values table").evaluate_all(
        """tables => Object.fromEntries(tables.map(table => [
          table.parentElement.previousElementSibling.textContent.split(" (")[0],
          [...table.rows].map(row => [...row.cells].map(x => +x.textContent.replace("−", "-"))),
        ]))"""
    )


def test_a_matrix_is_shown_whole(show):
    kernel, x = np.random.default_rng(0).normal(size=(4, 8)), np.array([[1.0, -2, 3, 0.5]])
    page = show(mg.draw((x @ mg.Variable(kernel, name="W")).sum()))
    page.locator("#stage .box.weight").click()
    np.testing.assert_allclose(tables(page)["W"], kernel, atol=1e-4)
    np.testing.assert_allclose(tables(page)["∂L/∂W"], x.T @ np.ones((1, 8)))


@pytest.mark.parametrize("slide", [False, True])
def test_a_layer_opens_to_its_rules(show, slide):
    hidden = [layers.Dense(4, "tanh", name=f"hidden{i}") for i in range(3)]
    model = mg.Sequential([mg.Input((2,)), *hidden, layers.Dense(1)])
    page = show(mg.draw(model(np.ones((1, 2))).sum(), "layer", slide=slide))
    page.locator("#slider").fill("2")
    page.click("#open") if slide else page.locator("#stage .box", has_text="hidden1").click()
    expect(page.locator("#title")).to_have_text("Inside hidden1 (Dense)")
    lines = at_each_moment(page, "#line")
    assert any("g · (1 − y²)" in line for line in lines)
    assert any("g @ hidden1.kernelᵀ" in line for line in lines)


def test_the_place_is_kept(show):
    page = show(mg.draw_bptt(recurrence(3)))
    page.locator("#slider").fill("2")
    page.click("#open")
    page.wait_for_selector("#close")
    page.click("#next")
    inside = page.inner_text("#line")
    page.reload()
    expect(page.locator("#line")).to_have_text(inside)
    page.go_back()
    expect(page.locator("#line")).to_have_text("rnn, step 2: h₂ = 4")
    page.go_forward()
    expect(page.locator("#line")).to_have_text(inside)
    page.goto(page.url.split("#")[0] + "#at=999&open=77&in=x")
    expect(page.locator("#phase")).to_have_text("done")


def test_an_arabic_name_leaves_its_formula_in_order(show):
    w, x = mg.Variable(0.5, name="وزن"), mg.Tensor(2.0, name="دخل")
    page = show(mg.draw((w * x).named("y") + 1))
    page.click("#next")
    lefts = """(element, words) => words.map(word => {
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
      while (walker.nextNode() && !walker.currentNode.data.includes(word));
      const start = walker.currentNode.data.indexOf(word);
      range.setStart(walker.currentNode, start), range.setEnd(walker.currentNode, start + 1);
      return range.getBoundingClientRect().left;
    })"""
    caption = page.locator("#line").evaluate(lefts, ["y", "وزن", "·", "دخل", "1"])
    figure = page.locator("#stage text", has_text=re.compile("وزن.*دخل"))
    figure = figure.evaluate(lefts, ["وزن", "·", "دخل"])
    assert caption == sorted(caption) and figure == sorted(figure)


def test_dark_mode(show):
    def brightness():
        return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))

    page = show(neuron(), color_scheme="dark")
    assert np.median(brightness()) < 40 and brightness()[50:500].max() > 200
    page.click("#theme")
    assert np.median(brightness()) > 240
