import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import graphviz
import numpy as np
import pytest

import minigrad as mg
from minigrad.drawing import Picture
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.text import number
from minigrad.drawing.render import files as render
from minigrad.drawing.render import style


def picture(text="a", page=None):
    graph = graphviz.Digraph()
    graph.node("n", f"<{style.escape(text)}>")
    return Picture(graph, page)


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        (".svg", b"<svg"),
        (".PNG", b"\x89PNG"),
        (".pdf", b"%PDF"),
        (".dot", b"digraph"),
        (".html", b"<!DOCTYPE html>"),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, suffix, start):
    assert picture().save(tmp_path / "new" / f"a{suffix}").read_bytes().startswith(start)


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf, \.dot, \.html"):
        picture().save(tmp_path / "a.jpg")
    assert not list(tmp_path.iterdir())


def test_edits_to_the_graph_show():
    edited = picture()
    edited.graph.node("extra")
    assert ">extra</text>" in edited._repr_svg_()


def test_the_stepper_is_framed_in_a_notebook():
    inline = picture(page=lambda: '<p id="a">').stepper()
    assert 'srcdoc="&lt;p id=&quot;a&quot;&gt;"' in inline._repr_html_()


def test_threads_get_their_own_pictures():
    with ThreadPoolExecutor(8) as pool:
        drawn = list(pool.map(lambda i: picture(f"text {i}").svg(), range(64)))
    assert all(f">text {i}</text>" in svg for i, svg in enumerate(drawn))


def test_drawing_prints_nothing():
    code = "import minigrad as mg; mg.draw(2 * mg.Variable(1.0)).svg()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


@pytest.fixture
def no_graphviz(monkeypatch, tmp_path):
    monkeypatch.setattr(render, "_bundled", lambda: None)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_without_graphviz_the_error_has_the_install_line(no_graphviz, tmp_path):
    with pytest.raises(RuntimeError, match=r"(?i)install graphviz"):
        picture().svg()
    assert picture().save(tmp_path / "a.dot").exists()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for dot is a shell script")
def test_dot_on_the_path_is_the_fallback(no_graphviz, tmp_path):
    (tmp_path / "dot").write_text('#!/bin/sh\nread first\necho "<svg $* $first"\n')
    (tmp_path / "dot").chmod(0o755)
    assert picture().svg() == "<svg -Kdot -Tsvg digraph {\n"


@pytest.mark.parametrize(
    ("x", "text"),
    [(0.0996, "0.10"), (9.96, "10"), (9.6e-7, "1×10⁻⁶"), (-np.inf, "−∞"), (np.nan, "NaN")],
)
def test_numbers_round_across_powers_of_ten(x, text):
    assert number(x) == text


@pytest.mark.parametrize("size", [np.float32(1e-30), np.float32(1e30), 1e-300, 1e300])
def test_norms_survive_where_squares_do_not(size):
    assert norm([3 * size, 4 * size]) / float(size) == pytest.approx(5)


@pytest.mark.parametrize("suffix", [".svg", ".png", ".pdf", ".dot", ".html", ".txt"])
def test_a_save_that_fails_keeps_the_earlier_file(tmp_path, monkeypatch, suffix):
    def full_disk(_):
        raise OSError("No space left")

    (path := tmp_path / f"a{suffix}").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        mg.explain(2 * mg.Variable(1.0)).save(path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_a_mac_gets_one_font_name_and_its_svg_still_lists_them_all(monkeypatch):
    monkeypatch.setattr(style, "sys", SimpleNamespace(platform="darwin"))
    loss = mg.layers.GRU(2)(np.ones((1, 2, 1))).sum()
    for drawn in (mg.draw(loss), mg.draw_bptt(loss), mg.explain(loss).picture()):
        assert set(re.findall(r"fontname=([^ \]]+)", drawn.graph.source)) == {"Verdana"}
        assert set(re.findall(r'font-family="(.*?)"', drawn.svg())) == {style.FONTS}
