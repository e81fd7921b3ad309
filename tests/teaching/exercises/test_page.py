import numpy as np
import pytest

import minigrad as mg
from minigrad.engine import Op
from minigrad.teaching.exercises import page as pages

FILL = """texts => {
    document.querySelectorAll("input").forEach((box, i) => box.value = texts[i]);
    document.getElementById("check").click();
    return [...document.querySelectorAll("section")].map(
        x => [x.dataset.verdict, x.querySelector(".comment").textContent]);
}"""


@pytest.fixture(scope="module")
def page(browser):
    """A tab whose pages must raise no error and fetch nothing."""
    tab, errors, requests = browser.new_page(offline=True), [], set()
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.add(request.url.split(":")[0]))
    yield tab
    tab.close()
    assert not errors and requests <= {"file", "data"}


@pytest.mark.parametrize(
    ("kind", "slip"),
    [("backpropagation", "early"), ("convolution", None), ("som", "function"), ("bptt", "path")],
)
def test_the_page_marks_as_python_does(page, kind, slip, made, by_hand, tmp_path):
    e = made(kind, 0)
    page.goto(e.save(tmp_path / "e.html", solution=False).as_uri())
    early = list(e.answers)[1]
    for answers, form in [
        (e.answers, "{:.2f}"),
        (by_hand(kind, 0, slip=slip), "{:.4f}"),
        (by_hand(kind, 0, lambda name, x: -x if name == early else x), "{:.3e}"),
    ]:
        texts = {
            name: [form.format(x).replace(".", ",").replace("-", "−") for x in np.ravel(value)]
            for name, value in answers.items()
        }
        shown = page.evaluate(FILL, [text for row in texts.values() for text in row])
        assert shown == [[mark.verdict, mark.comment] for mark in e.check(texts).steps.values()]


def test_steps_are_revealed_one_at_a_time(page, tmp_path):
    e = mg.exercise("a * b + a", values={"a": 0.25, "b": 3})
    page.goto(e.save(tmp_path / "e.html").as_uri())
    page.fill("[name=v1]", "3/4")
    page.fill("[name='dL/da']", "3")
    page.keyboard.press("Enter")
    assert "The first wrong step is ∂L/∂a" in page.inner_text("#result")
    for count in range(len(e.answers)):
        assert page.locator(".working:visible").count() == count
        page.click("#reveal")
    assert page.is_disabled("#reveal") and page.is_visible("#figure")


def test_the_calculator_agrees_with_the_ops(page, made, tmp_path):
    page.goto(made("som", 0).save(tmp_path / "e.html").as_uri())
    page.evaluate("() => { window.KEYS = modules['marking/calculator.js'].KEYS }")
    assert set(page.evaluate("Object.keys(KEYS)")) == set(pages.KEYS)
    cases = {
        key: [0.7, 0.3, 0.5][: len(Op.builtin[key].rules) or 2]
        for key in pages.KEYS
        if key != "argmin"
    }
    found = page.evaluate("cases => cases.map(([key, x]) => KEYS[key](...x))", [*cases.items()])
    wanted = [float(Op.builtin[key].forward(*map(np.float64, x))) for key, x in cases.items()]
    assert found == pytest.approx(wanted)


def test_a_users_op_is_marked_and_a_name_stays_text(page, tmp_path):
    cube = mg.primitive("cube", lambda x: x**3, lambda g, y, x: 3 * g * np.asarray(x) ** 2)
    e = mg.exercise(cube(mg.Variable(2.0, name='</script><b>"x')))
    page.goto(e.save(tmp_path / "e.html").as_uri())
    assert [verdict for verdict, _ in page.evaluate(FILL, ["8", "11"])] == ["right", "wrong"]
    assert '</script><b>"x' in page.inner_text("#result") and not page.locator("b").count()


def test_a_page_without_the_solution_holds_no_answer(made, tmp_path):
    e = made("bptt", 0)
    text = e.save(tmp_path / "e.html", solution=False).read_text("utf-8")
    assert f"{abs(e.answers['dL/dW']):.6f}"[:6] not in text and 'id="reveal"' not in text
