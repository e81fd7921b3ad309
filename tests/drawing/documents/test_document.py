import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.documents import document, latex, markdown, web
from minigrad.drawing.documents.blocks import Equations, Heading, Math, Paragraph
from minigrad.steps import Steps

NAMES = [r"\input{x}", "50%_a^b", "$#&~}", "<b>&amp;", "Γ⟨t⟩", "é中", "[a](b)|*c*", "a^^5c", "²"]


def som_steps():
    som = layers.SOM((1, 3))
    som.build((None, 2))
    som.set_weights([np.array([[[2.0, -1], [-1, 2], [1, 1]]])])
    som.update([[3, -2]], learning_rate=0.3, sigma=1)
    return som.steps_


def test_formulas_are_set_as_mathematics():
    assert latex.formula("δ⁽¹⁾₂ = tanh(1e−05)²") == (
        r"{\delta }^{(1)}_{2}=\text{tanh}({1\times10^{-5}}{)}^{2}"
    )
    tree = ElementTree.fromstring(web.formula("∂L/∂h⟨2⟩"))
    assert tree[0].tag == "mfrac" and "".join(tree.find(".//msup").itertext()) == "h⟨2⟩"


@pytest.mark.parametrize("name", NAMES[:-1])
def test_text_stays_text(name):
    assert re.sub(r"\\(.)", r"\1", markdown.escape(name)) == name
    assert not re.search(r"(?<!\\)[*_<|$]|(?<!\\)\]\(", markdown.escape(name))
    assert "".join(ElementTree.fromstring(web.formula(name)).itertext()) == name
    assert r"\input" not in latex.formula(name) + latex.escape(name)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH.")
def test_pdflatex_takes_every_kind_of_document(tmp_path):
    loss = mg.tanh(sum(mg.Variable([0.1, -1e-6], name=name) for name in NAMES)).sum()
    blocks = [Heading(NAMES[0]), Paragraph([*NAMES, *map(Math, NAMES)]), Equations(NAMES)]
    paths = [
        mg.explain(loss).save(tmp_path / "explain.tex"),
        som_steps().save(tmp_path / "steps.tex"),
        mg.exercise("backpropagation").save(tmp_path / "week 1 #2.tex"),
        document.save("Names", blocks, tmp_path / "names.tex"),
    ]
    start, *_ = (texts := [path.read_text("ascii") for path in paths])[0].partition("\\raggedright")
    bodies = [x.partition("\\raggedright")[2].removesuffix("\\end{document}\n") for x in texts]
    (tmp_path / "all.tex").write_text("".join([start, *bodies, "\\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0 and b"-figure-2.pdf" in done.stdout.replace(b"\n", b"")


def test_a_soms_steps_list_each_neighbour_and_its_update(tmp_path):
    (step,) = steps = som_steps()
    h = np.exp([0, -0.5, -2])
    np.testing.assert_allclose(step["h"], h)
    change = 0.3 * h[:, None] * [[1, -1], [4, -4], [2, -3]]
    np.testing.assert_allclose(step["change"], change, rtol=1e-5)
    last = ["(0, 2)", "0.1353", "(0.0812, -0.1218)", "(1.0812, 0.8782)"]
    assert " | ".join(last) in steps.save(tmp_path / "s.md").read_text("utf-8")
    assert re.split(r"\s\s+", repr(steps))[-4:] == last
    assert "<mn>0.1353</mn>" in steps.save(tmp_path / "s.html").read_text("utf-8")


def test_saving_says_what_is_left_out_and_which_suffixes_there_are(tmp_path):
    steps = Steps()
    assert "no steps" in steps.save(tmp_path / "s.md").read_text("utf-8")
    steps.max_rows = 1
    for epoch in range(3):
        steps.record(epoch=epoch)
    assert "2 more steps" in steps.save(tmp_path / "s.tex").read_text("utf-8")
    with pytest.raises(ValueError, match=r"\.md, \.tex, \.html, \.txt"):
        steps.save(tmp_path / "s.png")
