import functools
import io
import math
import os
import subprocess
import sys
import webbrowser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad.cli import demo, digits, main, play

TEXT = "the <quick> brown fox & the lazy dög.\n" * 5
SEQUENCES = functools.cache(play.sequences)  # every demo makes the same page


@pytest.fixture(autouse=True)
def opened(tmp_path, monkeypatch):
    """Work in an empty folder, with a short demo, and note the pages that would open."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "WORK", demo.WORK // 100)
    monkeypatch.setattr(play, "sequences", SEQUENCES)
    monkeypatch.setattr(webbrowser, "open", (pages := []).append)
    return pages


def complaint(capsys, *words):
    assert main(words) == 1
    out, error = capsys.readouterr()
    assert not out and error.count("\n") == 1
    return error


def svg_text(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def test_the_demo_learns_and_writes_its_files(capsys, opened, monkeypatch):
    monkeypatch.setattr(demo, "WORK", demo.WORK * 5)
    Path("in.txt").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert main(["demo", "in.txt", "--out", "a/b"]) == 0
    assert "brown fox" in capsys.readouterr().out and not opened
    assert "<" in svg_text("a/b/bptt.svg") and "<script" in Path("a/b/bptt.html").read_text("utf-8")
    assert set(mg.models.load_model("a/b/model.keras").vocabulary) == set(TEXT)
    assert '"name":"GRU"' in Path("a/b/sequences.html").read_text("utf-8")


def test_the_demo_does_without_its_playground_if_llvmlite_is_missing(capsys, monkeypatch):
    monkeypatch.setattr(play, "sequences", lambda: __import__("no_llvmlite"))
    monkeypatch.setattr(demo, "train", lambda model, text: model.compile(loss=play.CLASSES))
    assert main(["demo"]) == 0
    assert "pip install llvmlite" in capsys.readouterr().out


def test_play_makes_a_page_for_a_text(capsys):
    Path("in.txt").write_text(TEXT, encoding="utf-16")
    assert main(["play", "text", "in.txt", "--encoding", "utf-16"]) == 0
    assert capsys.readouterr().out == "minigrad-text.html\n"
    assert '"\\u00f6"' in Path("minigrad-text.html").read_text("utf-8")
    assert "cannot be decoded" in complaint(capsys, "play", "text", "in.txt")
    assert "Only play text" in complaint(capsys, "play", "digits", "in.txt")
    assert ".html" in complaint(capsys, "play", "spirals", "--out", "page.png")


def test_the_drawn_digits_differ_and_yet_look_like_their_own_kind():
    x, y = digits.digits(400, seed=1)
    x = x.reshape(400, -1).astype("float32")
    distances = (x * x).sum(1) - 2 * x @ x.T + np.diag(np.full(400, np.inf))
    assert len(np.unique(x, axis=0)) == 400 and np.bincount(y).tolist() == [40] * 10
    assert (y[distances.argmin(1)] == y).mean() > 0.4  # chance is 0.1


def test_the_demo_needs_no_file_and_opens_its_page_on_a_desktop(opened, monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("DISPLAY", ":0")
    assert main(["demo"]) == 0
    assert opened == [Path("minigrad-demo/bptt.html").resolve().as_uri()]
    assert demo.python_manual().count(" the ") > 1000


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b" \n" * 500, "empty"),
        (b"Hello", "too short"),
        (TEXT.encode("cp1252"), "--encoding"),
        (TEXT.encode("utf-16"), "--encoding"),
        (("a" * 500).encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda x: str(x)[:12],
)
def test_a_bad_text_gets_one_line(capsys, content, reason):
    if content is not None:
        Path("in.txt").write_bytes(content)
    error = complaint(capsys, "demo", "in.txt")
    assert reason in error and "in.txt" in error and not Path("minigrad-demo").exists()


def test_other_encodings_and_long_files(monkeypatch, capsys):
    monkeypatch.setattr(demo, "LONGEST", 150)
    (path := Path("in.txt")).write_text("e\N{COMBINING ACUTE ACCENT}" + TEXT, encoding="utf-16")
    assert demo.read(path, "utf-16") == "é" + TEXT[:148]
    assert "klingon" in complaint(capsys, "demo", "in.txt", "--encoding", "klingon")
    assert "in.txt" in complaint(capsys, "demo", "--out", "in.txt")


def test_explain_prints_the_gradients_and_saves_the_graph(capsys):
    assert main(["explain", "tanh(w*x + b)", "w=0.5", "x=2", "b=1", "--out", "g.svg"]) == 0
    assert f"{2 * (1 - math.tanh(2) ** 2):.4f}" in capsys.readouterr().out
    assert "tanh" in svg_text("g.svg")
    assert main(["explain", "--out", "g.txt", "-log(p)", "p=0.4"]) == 0
    assert "2.5" in Path("g.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["open('made', 'w')"], "no function"),
        (["x.real", "x=1"], "not allowed"),
        (["x*y", "x=1"], "y has no value"),
        (["x", "x=one"], "NAME=NUMBER"),
        (["x", "x=1", "x=2"], "two values"),
        (["x*x", "x=1", "--out", "g.gif"], ".svg"),
    ],
)
def test_explain_refuses(capsys, words, reason):
    assert reason in complaint(capsys, "explain", *words)
    assert not os.listdir()


def test_draw(capsys):
    mg.models.MLP([20, 30, 4]).save("m.keras")
    assert main(["draw", "m.keras", "--out", "m.dot"]) == main(["draw", "m.keras"]) == 0
    assert "630" in svg_text("m.svg") and "digraph" in Path("m.dot").read_text("utf-8")
    capsys.readouterr()
    assert "Cannot load m.svg" in complaint(capsys, "draw", "m.svg")


def test_it_runs_as_a_module_in_a_plain_terminal():
    command = [sys.executable, "-m", "minigrad", "explain", "x^2", "x=3"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert done.returncode == 0 and b"6" in done.stdout


def test_piped_output_on_windows_is_spelled_in_plain_letters(monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["explain", "θ^4 - tanh(θ)", "θ=2", "--out", "g.txt"]) == 0
    text = out.buffer.getvalue().decode("cp1252")
    assert "?" not in text and "g * (1 - y^2)" in text and r"dL/d\u03b8" in text
    assert "∂L/∂θ" in Path("g.txt").read_text("utf-8")


def test_it_runs_with_no_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["explain", "x^2", "x=3", "--out", "g.txt"]) == 0 and Path("g.txt").exists()


def test_exercise_writes_different_papers_and_their_key(capsys):
    assert main(["exercise", "bptt", "--copies", "3", "--seed", "7", "--format", "md"]) == 0
    *papers, key = [Path(x).read_text("utf-8") for x in capsys.readouterr().out.splitlines()]
    assert len(set(papers)) == 3
    for seed, paper in enumerate(papers, 7):
        e = mg.exercise("bptt", seed)
        assert e.question.partition("\n")[2].strip() in paper and "Backward pass" not in paper
        assert e.solution.strip() in key


def test_exercise_takes_arithmetic_or_a_model(capsys):
    mg.Sequential([mg.Input((1,)), mg.layers.Dense(1, "tanh")]).save("m.keras")
    assert main(["exercise", "--model", "m.keras", "--out", "model"]) == 0
    assert main(["exercise", "-log(p) * w", "w=2", "--out", "own"]) == 0
    assert "w=2" in Path("own/exercise-01.tex").read_text("ascii")
    assert Path("model/exercise-key.tex").exists()
    capsys.readouterr()
    assert "Only 1 different" in complaint(capsys, "exercise", "x*x", "x=2", "--copies", "2")
    assert "from 1 to" in complaint(capsys, "exercise", "som", "--copies", "0")
    assert "The kinds are" in complaint(capsys, "exercise", "hopfeld")
