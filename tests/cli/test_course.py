"""`minigrad course`, on two tiny lessons. tests/test_lessons.py runs the real ones."""

import json
import re
import sys

import pytest

from minigrad.cli import course, main, notebook

FIRST = """# %% [markdown]
# # 1. Squares <b>

# %%
import minigrad as mg

w = mg.Variable(3.0, name="w")
print("w is", w.item())

# %% [markdown]
# ## The graph

# %%
picture = mg.draw(w * w, slide=True)
picture.stepper()

# %% [markdown]
# **By hand.** Multiply
# them.

# %%
exercise = mg.exercise("a * b", seed=1)
exercise.save("01-exercise.html")
exercise
"""
SECOND = """# %% [markdown]
# # 2. Libraries

# %%
from sklearn.datasets import load_digits

import minigrad as mg

print("before")
data = load_digits()
print(len(data))

# %%
model = mg.Sequential([mg.Input((1,)), mg.layers.Dense(1)])
model.compile("sgd", "mse")
page = mg.playground(model, [[1.0]], [[2.0]])
page.save("02-playground.html")
data = "after"
print(data)
"""


@pytest.fixture
def write(tmp_path, monkeypatch, capsys):
    """Runs the command on the folder `out`, and gives its status and all that it printed."""
    (tmp_path / "examples" / "exercises").mkdir(parents=True)
    for name, text in {"01_first.py": FIRST, "02_second.py": SECOND, "exercises/a.py": ""}.items():
        (tmp_path / "examples" / name).write_text(text)
    monkeypatch.setattr(course, "EXAMPLES", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["course", "out", *words]), "".join(capsys.readouterr()))


def cells(path):
    return json.loads(path.read_text("utf-8"))["cells"]


def test_a_lesson_becomes_a_notebook_with_slides_and_sheets(write, tmp_path, browser):
    assert write("--only", "1", "--install", "git+https://example.org/minigrad.git")[0] == 0
    out = tmp_path / "out"
    title, setup, first, *_ = cells(out / "01_first" / "01_first.ipynb")
    assert title["source"] == ["# 1. Squares <b>"] and first["outputs"][0]["text"] == "w is 3.0\n"
    assert '"minigrad[all] @ git+https://example.org/minigrad.git"' in setup["source"][0]
    sheet = (out / "01_first" / "01-exercise.tex").read_text("utf-8")
    assert "Squares" in sheet and "Multiply them." in sheet and "Solution" not in sheet
    assert "Solution" in (out / "solutions" / "01-solution.tex").read_text("utf-8")
    links = re.findall(r'href="(.+?)"', (out / "index.html").read_text("utf-8"))
    assert len(links) == 6 and all((out / link).is_file() for link in links)

    with browser.new_page() as page:
        page.goto((out / "index.html").as_uri())
        assert "1. Squares <b>" in page.inner_text("body")
        page.click("text=slides >> nth=-1")
        page.wait_for_load_state()
        assert page.title() == "1. Squares <b>" and "∇ +6" not in page.inner_text("body")
        page.keyboard.press("End")
        page.wait_for_selector("text=∇ +6")


def test_changed_files_are_kept_until_overwrite(write, tmp_path):
    out, script = tmp_path / "out", tmp_path / "examples" / "01_first.py"
    out.mkdir()
    (index := out / "index.html").write_text("mine from the start")
    write("--only", "1")
    (slides := out / "01_first" / "slides.html").write_text("edited")
    script.write_text(FIRST.replace("w is", "w equals"))
    for _ in range(2):
        status, printed = write("--only", "1")
        assert status == 0 and re.findall(r"\n  (.+)", printed) == [
            "01_first/slides.html",
            "index.html",
        ]
        assert (slides.read_text(), index.read_text()) == ("edited", "mine from the start")
    assert "w equals" in (out / "01_first" / "01_first.ipynb").read_text("utf-8")
    assert "Kept" not in write("--only", "1", "--overwrite")[1]
    assert "<html" in slides.read_text("utf-8") and "<html" in index.read_text("utf-8")


def test_what_needs_a_missing_library_is_left_out(write, tmp_path, monkeypatch):
    for module in ("sklearn.datasets", "minigrad.compiler.backends.wasm.module"):
        monkeypatch.setitem(sys.modules, module, None)
    status, printed = write("--only", "2")
    assert status == 0 and "the playground in lesson 2. To add it, pip install llvmlite" in printed
    assert "pip install scikit-learn" in printed
    *_, first, second = cells(tmp_path / "out" / "02_second" / "02_second.ipynb")
    assert [cell["outputs"][0]["text"] for cell in (first, second)] == ["before\n", "after\n"]
    assert "needs scikit-learn" in first["outputs"][1]["text"]
    assert "playground" not in (tmp_path / "out" / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--only", "3"], "there is no 3"),
        (["--install", "minigrad"], "address of minigrad's wheel"),
        (["--install", 'https://example.org/a" b'], "address of minigrad's wheel"),
    ],
)
def test_bad_options_write_nothing(write, tmp_path, words, message):
    status, printed = write(*words)
    assert status == 1 and message in printed and not (tmp_path / "out").exists()


def test_no_line_of_a_real_lesson_is_lost():
    for script in course.lessons().values():
        text = script.read_text("utf-8")
        kept = "".join(cell.source for cell in notebook.read(text))
        assert re.sub(r"[#\s]", "", kept) == re.sub(r"# %%.*|[#\s]", "", text)
