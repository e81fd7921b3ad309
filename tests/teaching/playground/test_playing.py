"""The playground in a real browser, against the same training in Python."""

import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops

pytest.importorskip("llvmlite")

ODD = '</script><img src=x onerror="alert(1)">$x'
CLASSES = "sparse_categorical_crossentropy"


@pytest.fixture(scope="module")
def tab(browser):
    yield (tab := browser.new_page(has_touch=True))
    tab.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page from file://. It must then raise no error and fetch nothing."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda x: x.url.startswith(("file:", "data:")) or faults.append(x.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(page, width=1280, height=720):
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(page.save(tmp_path / "page.html").as_uri())
        tab.evaluate("playground.step(0)")
        return tab

    mg.random.seed(0)
    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def compiled(shape, *stack, optimizer="adam", loss="mse", **options):
    model = mg.Sequential([mg.Input(shape), *stack])
    model.compile(optimizer, loss, jit_compile=False, **options)
    return model


def train(page, steps):
    """Every model's losses so far, after these steps."""
    return page.evaluate(f"playground.step({steps}).then(() => playground.losses)")


def python_losses(model, x, y, size, steps):
    starts = np.resize(np.arange(0, len(x), size), steps)
    batches = [(x[i : i + size], y[i : i + size]) for i in starts]
    return [model.train_on_batch(*batch, return_dict=True)["loss"] for batch in batches]


def numbers(page, selector):
    """The numbers in an element, once the page has drawn all that it was asked to."""
    train(page, 0)
    text = page.locator(selector).first.inner_text()
    return [float(x) for x in re.findall(r"-?[\d.]+(?:e-?\d+)?", text.replace("−", "-"))]


class OwnCell(layers.Layer):
    state_size = 3

    def build(self, shape):
        self.w = self.add_weight((shape[-1], 6))

    def call(self, x, states):
        z = x @ self.w
        keep = ops.sigmoid(z[:, :3]).named(ODD)
        h = keep * states[0] + (1 - keep) * z[:, 3:]
        return h, [h]


def test_a_race_gives_pythons_losses_and_can_be_looked_back_on(show):
    x, y = mg.datasets.adding_task(11, steps=5)
    models = {
        "gru": compiled((5, 2), layers.GRU(3, dropout=0.3), layers.Dense(1), metrics=["mae"]),
        ODD: compiled((5, 2), layers.RNN(OwnCell()), layers.BatchNormalization(), layers.Dense(1)),
    }
    page = show(mg.playground(models, x, y, 4, False, (x[3:], y[3:]), title=ODD))
    before = [numbers(page, selector) for selector in (".score", ".said", ".remark")]
    assert before[0] == pytest.approx(models["gru"].evaluate(x[3:], y[3:], verbose=0), rel=0.01)
    assert before[1][0] == pytest.approx(models["gru"](x[3:4]).item(), rel=0.06)

    losses = train(page, 7)
    for name, model in models.items():
        assert losses[name] == pytest.approx(python_losses(model, x, y, 4, 7), rel=1e-4)
    assert page.inner_text("h1") == ODD and not page.query_selector("img")
    assert ODD in page.locator("option").all_inner_texts()

    page.keyboard.press("]")
    assert numbers(page, ".said")[0] == pytest.approx(models["gru"](x[4:5]).item(), rel=0.06)
    page.keyboard.press("[")
    page.fill("#slider", "0")
    assert [numbers(page, selector) for selector in (".score", ".said", ".remark")] == before
    page.get_by_role("button", name="One step").click()  # which goes on from the latest step
    assert train(page, 0)["gru"][7] == pytest.approx(
        models["gru"].train_on_batch(x[4:8], y[4:8])[0], rel=1e-4
    )
    page.keyboard.press("r")
    assert train(page, 7) == losses


class OwnStep(mg.Model):
    def __init__(self):
        super().__init__(name="own")
        self.dense = layers.Dense(1)

    def call(self, x):
        return self.dense(x["a"] * x["b"])

    def train_step(self, data):
        loss = ops.square(self(data[0]) - data[1]).mean()
        self.optimizer.minimize(loss, self.trainable_weights)
        return {"loss": loss}


def test_a_step_of_ones_own_plays_in_a_notebook_diverges_and_recovers(show, tab):
    model, x, y = OwnStep(), {"a": np.eye(4), "b": np.full((4, 4), 2.0)}, np.ones((4, 1))
    model.compile(mg.optimizers.SGD(0.1))
    tab.set_content(mg.playground(model, x, y)._repr_html_())
    page = tab.query_selector("iframe[sandbox=allow-scripts]").content_frame()
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("playground.steps > 5")
    page.get_by_role("button", name="Pause").click()
    expected = [model.train_on_batch(x, y) for _ in range(5)]
    assert train(page, 0)["own"][:5] == pytest.approx(expected, rel=1e-4)

    page.click("#reset")
    page.fill("#rate", "30")
    assert page.inner_text("#rate-value") == "100"
    page.click("#play")
    page.wait_for_selector("#alert:has-text('own diverged at step')")
    losses = train(page, 5)["own"]
    assert np.isfinite(losses).all() and len(losses) < 20 and page.inner_text("#play") == "Play"
    page.click("#reset")
    assert train(page, 5)["own"] == pytest.approx(expected, rel=1e-4)
    assert not page.is_visible("#alert")


def test_each_epoch_is_shuffled_and_the_history_stays_small(show):
    still = mg.optimizers.SGD(0.0)  # so the loss of a row says which row it is
    model = compiled((1,), layers.Dense(1, kernel_initializer="zeros"), optimizer=still, loss="mae")
    page = show(mg.playground({"m": model}, np.ones((6, 1)), np.arange(6.0), batch_size=1))
    epochs = np.reshape(train(page, 600)["m"], (100, 6))
    assert (np.sort(epochs) == np.arange(6)).all() and len(np.unique(epochs, axis=0)) > 80
    count = page.evaluate("playground.step(1_000_000).then(() => playground.losses.m.length)")
    assert count == 500_600 and page.inner_text("#steps") == "1,000,600"
    assert 128 <= page.eval_on_selector("#slider", "slider => slider.max / slider.step") <= 256


def pixel(page, selector, across, down):
    code = """(canvas, [x, y]) => [...canvas.getContext('2d')
        .getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
    return page.eval_on_selector(selector, code, [across, down])[:3]


def test_points_that_are_added_to_the_plane_are_learnt(show):
    x, y = np.array([[0, 0], [1, 1], [0, 1]]), np.array([0, 1, 0])
    stack = layers.Dense(8, "tanh"), layers.Dense(2, "softmax")
    model = compiled((2,), *stack, optimizer=mg.optimizers.Adam(0.05), loss=CLASSES)
    page = show(mg.playground(model, x, y, 2), 390, 844)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    side = page.locator(".plane").bounding_box()["width"]
    for label in (0, 1):
        page.select_option("#views select", index=label)
        page.tap(".plane", position={"x": 0.9 * side, "y": 0.9 * side})
        page.click("#reset")
        train(page, 300)
        red, _, blue = pixel(page, ".plane", 0.96, 0.96)
        assert (red > blue) == label  # class 0 is blue, and class 1 is orange
        page.get_by_text("Remove added points").click()


def test_an_image_model_reads_a_drawing_and_counts_its_mistakes(show):
    x, y = np.zeros((10, 8, 8, 1), "uint8"), np.arange(10) % 2
    x[y == 1, :, 4], x[y == 0, 4, :] = 255, 255  # 1 is a line down, and 0 a line across
    y[-1] = 0
    stack = (
        layers.Rescaling(1 / 255),
        layers.Conv2D(2, 3),
        layers.Flatten(),
        layers.Dense(2, "softmax"),
    )
    model = compiled((8, 8, 1), *stack, optimizer=mg.optimizers.Adam(0.02), loss=CLASSES)
    page = show(mg.playground(model, x, y))
    train(page, 100)
    assert "1 of 10 are wrong" in page.inner_text(".verdicts")
    assert "2 filters" in page.inner_text(".tiles") and "answers 0" in page.inner_text(".verdicts")
    box = page.locator(".pad").bounding_box()
    page.mouse.move(across := box["x"] + box["width"] * 4.5 / 8, box["y"] + 1)
    page.mouse.down()
    page.mouse.move(across, box["y"] + box["height"] - 1)
    page.mouse.up()
    train(page, 0)
    assert "answers 1" in page.inner_text(".verdicts")


def test_a_language_model_writes_what_python_would(show):
    text = "<b> to be, or not. " * 8
    model = mg.models.LanguageModel.for_text(text, words=True, units=6, embedding_dim=4, cell="rnn")
    model.compile(mg.optimizers.Adam(0.1), CLASSES, jit_compile=False)
    x, y = model.examples(text, steps=4)
    page = show(mg.playground(model, x, y))
    page.get_by_label("Temperature").fill("0")
    page.get_by_label("Start with").press_sequentially("or not")  # r and Space are no commands here
    assert page.evaluate("playground.steps") == 0
    train(page, 20)
    python_losses(model, x, y, 32, 20)
    assert page.inner_text(".writing").startswith(model.sample("or not", 12, temperature=0))


def test_any_model_of_the_next_token_writes_if_it_is_given_the_vocabulary(show):
    runs = (np.arange(3)[:, None] + np.arange(3)) % 3  # abc, bca and cab
    x, y = np.eye(3)[runs[:, :2]], runs[:, 2]
    stack = layers.Flatten(), layers.Dense(3, "softmax")
    model = compiled((2, 3), *stack, optimizer=mg.optimizers.Adam(0.2), loss=CLASSES)
    page = show(mg.playground(model, x, y, vocabulary=["a", "b", "c"]))
    page.get_by_label("Start with").fill("ca")
    train(page, 100)
    assert page.inner_text(".writing").startswith("cab" * 20)
    assert page.inner_text(".said").startswith("answers c")
