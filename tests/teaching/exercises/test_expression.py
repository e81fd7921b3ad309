import math

import pytest

import minigrad as mg
from minigrad.teaching.exercises.expression import evaluate


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("tanh(0.5*x + 1)", math.tanh(2)),
        ("-x^2 + 2**-1", -3.5),
        (" max(x, 3) * ln(e) + pi % x", 3 + math.pi - 2),
        ("x / 0", math.inf),
        ("x + 9**9**9**9", math.inf),
        ("x * " + "9" * 500, math.inf),
    ],
)
def test_values(text, value):
    assert evaluate(text, {"x": 2}).item() == pytest.approx(value)


def test_variables_are_named_leaves():
    assert "∂L/∂µ  6" in mg.explain(evaluate("µ * µ", {"µ": 3}))


@pytest.mark.parametrize(
    "text",
    [
        *("open('made', 'w') and x", "x.real", "x[0]", "(lambda: x)()", "[x for x in x]"),
        *("print(x)", "tanh(x=x)", "tanh(*x)", "tanh(x, x)", "'a' * x", "True + x", "1j * x"),
        *("(y := x)", "x if x else x", "x < 1", "x; x", "2x", "", "x\0", "y + x", "1 + 1", "tanh"),
        *("(" * 900 + "x" + ")" * 900, "-" * 1500 + "x", "x" + "+x" * 900, "x" + " " * 5000),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_anything_else_is_refused(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError) as error:
        evaluate(text, {"x": 2})
    assert "\n" not in str(error.value) and len(str(error.value)) < 500
    assert not list(tmp_path.iterdir())


def test_typos_are_pointed_out():
    with pytest.raises(ValueError, match="Did you mean sigmoid"):
        evaluate("sigmod(x)", {"x": 1})
    with pytest.raises(ValueError, match="does not use b"):
        evaluate("2 * x", {"x": 1, "b": 2})
