"""Every lesson runs as it stands, and shows what its text claims.

A claim must not rest on one seed. `LESSON_SEED=3 pytest tests/test_lessons.py` tries another.
"""

import contextlib
import io
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROOT = Path(__file__).parents[1]
LESSONS = {path.stem[3:]: path for path in sorted((ROOT / "examples").glob("[0-9][0-9]_*.py"))}


@pytest.fixture
def lesson(request, tmp_path, monkeypatch):
    """The variables left by the lesson that the test is named after."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    path = LESSONS[request.node.name.removeprefix("test_")]
    source = path.read_text(encoding="utf-8")
    if "sklearn" in source:
        pytest.importorskip("sklearn")

    # Piped output on Windows is cp1252, which lacks most mathematical signs.
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    seeded = re.sub(r"(?<=seed\()0|(?<=rng\()0", os.environ.get("LESSON_SEED", "0"), source)
    with contextlib.redirect_stdout(output):
        exec(compile(seeded, path, "exec"), variables := {"__name__": "__main__"})
    pyplot.close("all")

    pictures = set(re.findall(r'save(?:fig)?\("(.+?)"\)', source))
    assert pictures and all(name.startswith(path.name[:2]) for name in pictures)
    assert {file.name for file in tmp_path.iterdir() if file.stat().st_size} == pictures
    printed = output.buffer.getvalue().decode("cp1252")
    assert printed and "?" not in printed and "\\u" not in printed
    return SimpleNamespace(**variables, printed=printed)


def test_every_lesson_is_tested_and_listed():
    page = (ROOT / "docs" / "lessons.md").read_text(encoding="utf-8")
    assert re.findall(r"\(\.\./examples/(.+?)\)", page) == [path.name for path in LESSONS.values()]
    assert all(f"test_{name}" in globals() for name in LESSONS)


def test_chain_rule(lesson):
    assert_allclose([lesson.by_hand, lesson.by_nudging], lesson.w.grad.item(), rtol=1e-6)
    assert lesson.a.grad.item() == 7
    assert (np.diff(lesson.losses) < 0).all()


def test_forward_and_reverse_mode(lesson):
    assert_allclose(lesson.forward, lesson.reverse)
    assert_allclose([lesson.velocity, lesson.rows], [[-np.sin(1), np.cos(1), 0.5]] * 2)
    assert "finite differences" in lesson.complaint
    x = lesson.x
    assert_allclose(lesson.second(x), (4 * x**2 - 2) * np.exp(-(x**2)))


def test_perceptron_and_xor(lesson):
    assert lesson.on_and.converged_ and not lesson.on_xor.converged_
    assert sum(step["d"] != step["y"] for step in lesson.on_and.steps_) == 3
    assert_array_equal(lesson.wired, lesson.d_xor > 0)
    assert_allclose(lesson.outputs, lesson.d_xor, atol=0.2)


def test_backpropagation_by_hand(lesson):
    for ours, engine in zip(lesson.by_hand, lesson.by_engine, strict=True):
        assert_allclose(ours, engine, rtol=1e-5)
    assert_allclose(lesson.by_engine[0], [[-0.0081, 0.0094], [-0.0122, 0.0141]], atol=5e-5)
    assert lesson.y[0] < lesson.y_after < lesson.t


def test_momentum_and_overfitting(lesson):
    plain, momentum = (lesson.valley(path[-1]) for path in lesson.paths.values())
    assert momentum < plain / 100

    def accuracies(rows):
        return [model.evaluate(*rows, verbose=0)[1] for model in lesson.runs.values()]

    overfitted, stopped = accuracies(lesson.training)
    assert overfitted > stopped + 0.05
    overfitted, stopped = accuracies(lesson.test)
    assert overfitted < stopped - 0.03
    curve = lesson.overfitted.history.history["val_loss"]
    assert curve[-1] > 2 * curve[lesson.best_epoch - 1]


def test_convolution(lesson):
    assert lesson.cnn.count_params() == pytest.approx(lesson.dense.count_params(), rel=0.05)
    assert min(lesson.centred.values()) > 0.93
    assert lesson.moved["CNN"] > 0.95 and lesson.moved["dense"] < 0.7


def test_rnn_by_hand(lesson):
    assert lesson.difference < 1e-12
    assert lesson.prediction == "ello"


def test_vanishing_and_exploding(lesson):
    vanishing, balanced, exploding = lesson.ratios.values()
    assert vanishing < 1e-10 and 0.1 < balanced < 10 and exploding > 1e4
    assert lesson.unclipped > 100 and lesson.clipped == pytest.approx(0.1, rel=1e-3)
    assert lesson.reached.tolist() == list(range(41, 51))
    assert lesson.truncated.item() == lesson.losses["gain 3.0"].item()


def test_long_memory(lesson):
    assert lesson.errors["SimpleRNN"] > 1 / 12
    assert lesson.errors["GRU"] < 0.01 and lesson.errors["LSTM"] < 0.01
    for name, state in [("GRU", "h"), ("LSTM", "c")]:
        assert np.ptp(np.log10(lesson.late[name].norms(state))) < 1.5
        assert lesson.early[name].norms(state)[0] < lesson.early[name].norms(state)[-1] / 3
    assert lesson.early["SimpleRNN"].norms()[0] < lesson.early["SimpleRNN"].norms()[-1] / 1000
    z = lesson.late["GRU"].gates["update"][:, 0].mean(1)
    assert z[lesson.marks == 1].mean() < z[lesson.marks == 0].mean() - 0.1


def test_language_model(lesson):
    assert lesson.agreement > 0.95
    assert lesson.different[0] == 1 and lesson.different[0.7] > 20
    assert lesson.correct[0.7] > 0.9 and lesson.correct[2] < 0.7
    p = lesson.probabilities[lesson.steps, lesson.ids[0]]
    assert p[4] < 0.5 and min(p[5], p[6], p[-2]) > 0.9  # the letters of "cat", and the last "s"


def test_tagging_and_translation(lesson):
    assert lesson.accuracy == {"one way": 0.5, "both ways": 1}
    assert lesson.spell(317) == ["three", "hundred", "seventeen"]
    assert lesson.exact > 0.95


def test_competition(lesson):
    assert np.flatnonzero(lesson.survivors).tolist() == [3]
    assert lesson.hamming.predict(lesson.probe)[0] == "left"
    assert_allclose(lesson.three.get_weights()[0][0], [[2.3, -1.3], [-1, 2], [1, 1]], rtol=1e-6)
    assert lesson.tangle["Winner alone"] > 0.7 and lesson.tangle["With neighbours"] < 0.05
    assert lesson.purity > 0.9 and lesson.lvq_accuracy > 0.85


def test_hopfield(lesson):
    assert_array_equal(lesson.recalled, lesson.letters)
    assert all((np.diff(energies) < 0).all() for energies in lesson.energies)
    assert lesson.negative_is_stable
    assert lesson.kept[20] >= 0.9 and lesson.kept[60] < 0.2


def test_compiler(lesson):
    assert "exp" not in lesson.simplified and "for " not in lesson.simplified
    assert lesson.simplified.count("tanh") == 1
    assert_allclose(lesson.losses["compiled"], lesson.losses["eager"], rtol=1e-6)
    assert lesson.losses["eager"][-1] < lesson.losses["eager"][0] / 10
    assert lesson.printed.count("tracing for shape (2,)") == 2
    assert lesson.printed.count("tracing for shape (3,)") == 2


def test_a_jupyter_kernel_shows_pictures_plots_and_the_stepper(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    kernel = tmp_path / "kernels" / "lessons"
    kernel.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "lessons"}))
    for name in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)

    names = ["rnn_by_hand", "vanishing_and_exploding"]
    source = "".join(LESSONS[name].read_text(encoding="utf-8") for name in names)
    cells = [cell for cell in re.split(r"^# %%", source, flags=re.M) if cell.startswith("\n")]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="lessons", timeout=120)

    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.outputs]
    shown = [(kind, data[kind]) for data in outputs for kind in data if kind != "text/plain"]
    kinds, (picture, stepper, _, _) = zip(*shown, strict=True)
    assert kinds == ("image/svg+xml", "text/html", "image/png", "image/svg+xml")
    assert "Backpropagation through time" in picture
    assert stepper.startswith("<iframe") and "&lt;script" in stepper and "&lt;svg" in stepper
