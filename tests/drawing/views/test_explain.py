import copy
import html
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad.drawing.analysis.formula import formulas
from minigrad.drawing.analysis.snapshot import Snapshot
from minigrad.drawing.analysis.walk import Walk


def rows(explanation, title):
    table = next(t for t in explanation.tables if t.title.startswith(title))
    return [dict(zip(table.heads, row, strict=True)) for row in table.rows]


def test_worked_example_of_a_2_2_1_network():
    x = mg.Tensor([0.6, 0.9], name="x")
    w = mg.Variable([[0.5, -0.3], [0.8, 0.2]], name="W")
    b, u = mg.Variable([0.1, -0.1], name="b"), mg.Variable([0.7, -0.6], name="u")
    y = mg.sigmoid(mg.sigmoid(x @ w + b) @ u + mg.Variable(0.05, name="c"))
    explanation = mg.explain((1 - y) ** 2 / 2)
    assert {row["of"]: row["value"] for row in rows(explanation, "Gradients")} == {
        "∂L/∂W": "[[-0.0081, 0.0094], [-0.0122, 0.0141]]",
        "∂L/∂b": "[-0.0136, 0.0156]",
        "∂L/∂u": "[-0.0788, -0.0497]",
        "∂L/∂c": "-0.1046",
    }
    assert all(number in explanation for number in ("0.2928", "0.5727", "0.4273", "0.0913"))
    assert w.grad is None


def test_paths_are_summed_where_they_meet():
    x = mg.Variable(3.0, name="x")
    h = (x * x).named("h")
    sums = [row for row in rows(mg.explain(h * h + h), "Backward") if row["local rule"] == "sum"]
    assert [(row["in numbers"], row["contribution"], row["to"]) for row in sums] == [
        ("1 + 9 + 9", "19", "∂L/∂h"),
        ("57 + 57", "114", "∂L/∂x"),
    ]


@pytest.mark.parametrize(
    ("function", "rule"),
    [
        (mg.tanh, "g · (1 − y²)"),
        (mg.relu, "where(y > 0, g, 0)"),
        (lambda x: x**2, "g · (2 · x)"),
        (lambda x: 1 / x, "−g · y / x"),
        (lambda x: x @ mg.Tensor(np.ones((3, 4)), name="W"), "g @ Wᵀ"),
        (lambda x: x + np.ones((5, 2, 3)), "sum(g, axis=0)"),
        (lambda x: x[:, 1], "g placed at [:, 1]"),
        (mg.softmax, "y · (g − sum(g · y, axis=1))"),
        (mg.stop_gradient, "stops here"),
        (mg.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2), "g · 3 · x²"),
        (mg.primitive("{0}", np.sin, lambda g, y, x: g * np.cos(x)), "g · cos(x)"),
        (mg.primitive("f", np.sin, lambda g, y, x: g * np.sinc(x)), "f_backward(g, x)"),
        (mg.primitive("f", np.sin, lambda g, y, x: g * np.asarray(x)), "f_backward(g, x)"),
    ],
)
def test_rules_read_as_mathematics(function, rule):
    x = mg.Variable(np.ones((2, 3)), name="x")
    assert rows(mg.explain(function(x).sum()), "Backward")[-1]["local rule"] == rule


@pytest.mark.parametrize(
    "function",
    [
        *(mg.tanh, mg.sigmoid, mg.sqrt, mg.log, mg.log1p, mg.tan, mg.arccos, mg.erf, mg.reciprocal),
        *(lambda x: (-x) ** 3, lambda x: 2**x, lambda x: x**-0.5, lambda x: (1 - x) / -(x - 2)),
    ],
)
def test_the_printed_arithmetic_gives_the_contribution(function):
    digits = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−·", "-0123456789-*")
    links = [link for link in Snapshot(Walk.of(function(mg.Variable(0.3)))).links if link.worked()]
    assert links
    for link in links:
        text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"**(\g<0>)", link.worked(digits=10))
        value = eval(text.translate(digits).replace("^", "**"), {"sqrt": np.sqrt, "exp": np.exp})
        assert value == pytest.approx(link.contribution.first[0], rel=1e-5)


def test_a_rule_that_branches_on_its_values_is_read_each_time():
    op = mg.primitive("abs", np.abs, lambda g, y, x: g if x > 0 else -g)
    known = {}
    assert [formulas(op(mg.Variable(x)), known).rules[0] for x in (1.0, -1.0)] == ["{g}", "−{g}"]


def test_the_letters_g_and_y_give_way_to_names():
    y, g = mg.Variable(0.5, name="y"), mg.Variable(2.0, name="g")
    rules = [row["local rule"] for row in rows(mg.explain(mg.tanh(g * y).named("h")), "Backward")]
    assert rules == ["ḡ · (1 − h²)", "ḡ · y", "ḡ · g"]


def test_equal_names_are_told_apart():
    a, b, c = (mg.Variable(1.0, name=name) for name in ("w", "w", "v1"))
    names = [row["name"] for row in rows(mg.explain(a * b * c), "Forward")]
    assert names == ["w", "w#2", "v1", "v2", "L"]


def test_values_are_those_that_the_forward_pass_saw():
    w = mg.Variable(3.0, name="w")
    loss = w * w
    w.assign(10.0)
    assert rows(mg.explain(loss), "Forward")[0]["value"] == "3"
    assert rows(mg.explain(loss), "Gradients")[0]["value"] == "6"


def test_a_long_table_loses_its_middle():
    x = w = mg.Variable(1.0, name="w")
    for _ in range(3000):
        x = x + 1
    explanation = mg.explain(x * w, max_rows=10)
    assert len(explanation.splitlines()) < 40 and "more" in explanation
    assert rows(explanation, "Gradients")[0]["value"] == "3002"


def test_names_stay_text_in_every_form(tmp_path):
    name = "<b>{x}&amp;\\N"
    explanation = mg.explain(mg.tanh(mg.Variable(0.5, name=name)))
    assert f"tanh({name})" in repr(explanation)
    assert html.escape(name) in explanation._repr_html_()
    assert name in html.unescape(explanation.save(tmp_path / "e.svg").read_text("utf-8"))
    assert explanation.save(tmp_path / "e.txt").read_text("utf-8") == f"{explanation}\n"
    assert copy.deepcopy(explanation).tables == explanation.tables


def test_errors_say_what_to_do():
    with pytest.raises(ValueError, match="Reduce it first"):
        mg.explain(mg.Variable([1.0, 2.0]) * 2)
    with pytest.raises(RuntimeError, match="no graph"):
        mg.explain(mg.Tensor(1.0) * 2)
    with pytest.raises(TypeError, match="compute_loss"):
        mg.explain(0.5)
    assert "[2, 6]" in mg.explain(mg.Variable([1.0, 2.0]) * 2, seed=[1, 3])


def test_slides_show_and_notation(texts, slide_faults, tmp_path):
    w = mg.Variable(0.5, name="w")
    explanation = mg.explain(w * w * 3, slide=True, show="backward")
    lines = texts(explanation.picture())
    assert "Paths meet: ∂L/∂w = 1.5 + 1.5 = 3" in lines and "Forward" not in explanation
    assert len(explanation.save_frames(tmp_path / "line-{}.svg")) == 4

    loss = mg.layers.LSTM(1)(np.ones((1, 2, 1))).sum()
    explanation = mg.explain(loss, slide=True, show="forward", notation="course")
    assert "∂" not in explanation and "forget" not in explanation and "Γf⟨2⟩" in explanation
    picture = explanation.picture()
    assert slide_faults(picture) == slide_faults(picture.frames()[-1]) == []
