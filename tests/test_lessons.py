"""Every lesson runs as it stands, and shows what its text claims.

A claim must not rest on one seed. `LESSON_SEED=3 pytest tests/test_lessons.py` tries another.
That also makes the three larger playgrounds, which are otherwise left out to save time.
"""

import contextlib
import io
import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minigrad.cli import main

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
    wants_playground = "LESSON_SEED" in os.environ or path.stem.endswith("xor")
    if not (wants_playground and find_spec("llvmlite")):
        source = source.partition("# ## Playground")[0]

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
    exercise = variables["exercise"]
    assert len(exercise.answers) > 2 and exercise.check(exercise.answers).right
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


def test_neurons(lesson):
    assert lesson.neuron.predict(lesson.bits).tolist() == [0, 0, 1, 0]
    assert lesson.xor.predict(lesson.bits).tolist() == [0, 1, 1, 0]
    for temperature, share in lesson.fired.items():
        assert share == pytest.approx(1 / (1 + np.exp(-1 / temperature)), abs=0.05)
    assert re.findall(r"(\d{4}): .* to (\w+),", lesson.printed) == [
        ("1101", "odd"),
        ("1001", "even"),
    ]


def test_perceptron_and_xor(lesson):
    assert [rule.score(lesson.x, lesson.d_and) for rule in lesson.rules] == [1, 1, 1]
    assert lesson.on_and.converged_ and not lesson.on_xor.converged_
    assert sum(step["d"] != step["y"] for step in lesson.on_and.steps_) == 3
    assert_array_equal(lesson.wired, lesson.d_xor > 0)
    assert_allclose(lesson.outputs, lesson.d_xor, atol=0.2)


def test_decisions(lesson):
    assert "A against B: 8 x1 +7 x2 -37.5 = 0" in lesson.printed
    assert lesson.bayes.threshold("herring", "mackerel") == pytest.approx(0.5)
    assert lesson.bayes.predict([[29], [31]]).tolist() == ["herring", "mackerel"]
    assert lesson.errors["Bayes rule"] < lesson.errors["nearest prototype"] - 0.015
    assert lesson.exercise.answers["dL/dx"].tolist() == [3, 8]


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


def test_debugging(lesson):
    firsts = [kinds[:1] for kinds in lesson.found.values()]
    assert firsts == [["input_scale"], ["vanishing"], ["rate_too_low"], []]
    *faulty, mended = lesson.accuracy.values()
    assert max(faulty) < 0.5 and mended > 0.9


def test_convolution_by_hand(lesson):
    assert_array_equal(lesson.z, [[1, 5, -1], [3, 3, -4], [4, -1, -4]])
    assert_allclose(lesson.output.numpy().squeeze(), lesson.z)
    assert_allclose(np.squeeze(lesson.conv.kernel.grad), lesson.d_kernel)
    assert_allclose(np.squeeze(lesson.x.grad), lesson.d_image)
    assert lesson.values[np.squeeze(lesson.maps.grad) == 1].tolist() == [5, 7, 8, 4]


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


def test_attention(lesson):
    assert_allclose(lesson.by_layer, lesson.by_hand, rtol=1e-5)
    assert lesson.weights[2, 0] > 0.85
    assert lesson.accuracy["without positions"] < 0.4 and lesson.accuracy["with positions"] > 0.98
    assert lesson.looks.images[0].get_array().argmax(1).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert lesson.changed.tolist() == [False] * 5 + [True]
    assert not np.triu(lesson.masked.images[0].get_array(), 1).any()


def test_competition(lesson):
    assert lesson.sharper[3] > lesson.bump[3] and lesson.sharper[1] < lesson.bump[1]
    assert lesson.table.tolist() == [0, 1, 1, 0]
    assert [len(set(found)) for found in lesson.clusters.values()] == [2, 4]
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
    assert_allclose(list(lesson.agree.values()), [0.982, 0.731, 0.562], atol=0.05)


def test_compiler(lesson):
    assert "exp" not in lesson.simplified and "for " not in lesson.simplified
    assert lesson.simplified.count("tanh") == 1
    assert_allclose(lesson.losses["compiled"], lesson.losses["eager"], rtol=1e-6)
    assert lesson.losses["eager"][-1] < lesson.losses["eager"][0] / 10
    assert lesson.printed.count("tracing for shape (2,)") == 2
    assert lesson.printed.count("tracing for shape (3,)") == 2


def test_a_jupyter_kernel_shows_what_the_written_notebook_holds(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    pytest.importorskip("matplotlib")
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    kernel = tmp_path / "kernels" / "lessons"
    kernel.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "lessons"}))
    for name in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)

    assert main(["course", str(tmp_path), "--only", "3"]) == 0
    notebook = nbformat.read(tmp_path / "03_neurons" / "03_neurons.ipynb", as_version=4)
    nbformat.validate(notebook)

    def shown():
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        printed = "".join(output.get("text", "") for output in outputs)
        kinds = [kind for output in outputs for kind in output.get("data", ())]
        return printed, [kind for kind in kinds if kind != "text/plain"]

    written = shown()
    assert written[1] == ["image/svg+xml", "image/png", "text/html", "text/html"]
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="lessons", timeout=120)
    assert shown() == written
