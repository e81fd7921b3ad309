"""Each starter fails with a hint, its solution passes, and each usual slip is named."""

import re
import sys
import textwrap
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "examples" / "exercises"
GAP = re.compile(
    r"^( +)(raise NotImplementedError\((\n(.*\n)+? +|.*)\)|d\w+ = None)$", re.MULTILINE
)
# What a student writes in each gap of each starter, from the top.
SOLUTIONS = {
    "1_engine": [
        """
        order = []
        def visit(value):
            if value not in order:
                for x, _ in value.slopes:
                    visit(x)
                order.append(value)
        visit(self)
        self.grad = 1.0
        for value in reversed(order):
            for x, slope in value.slopes:
                x.grad += value.grad * slope
        """,
        "return Value(self.data * other.data, [(self, other.data), (other, self.data)])",
        "return Value(y := math.tanh(self.data), [(self, 1 - y * y)])",
    ],
    "2_rules": [
        "return g * -2 * x * y",
        "return g / b",
        "return -g * y / b",
        "return np.outer(g, vector)",
        "return g @ matrix",
    ],
    "3_dense": ["dz = dy * (1 - y * y)", "dW = x.T @ dz", "db = dz.sum(0)", "dx = dz @ W.T"],
    "4_bptt": [
        """
        dh[t] = h[t] - target[t] + (U @ dz if t < len(x) - 1 else 0)
        dz = dh[t] * (1 - h[t] ** 2)
        dW += np.outer(x[t], dz)
        dU += np.outer(h[t - 1], dz) if t else 0
        db += dz
        """
    ],
    "5_cell": [
        """
        (h,) = states
        update = mg.sigmoid(x @ self.Wu + h @ self.Uu + self.bu)
        candidate = mg.tanh(x @ self.Wc + h @ self.Uc + self.bc)
        h = update * candidate + (1 - update) * h
        return h, [h]
        """
    ],
}


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an exercise's source as a script. Gives whether it passed, and what it printed."""
    monkeypatch.syspath_prepend(FOLDER)

    def run(name, source):
        try:
            exec(compile(source, f"{name}.py", "exec"), {"__name__": "__main__"})
        except SystemExit as end:
            return not end.code, capsys.readouterr().out
        return True, capsys.readouterr().out

    yield run
    sys.modules.pop("checks", None)


def starter(name):
    return (FOLDER / f"{name}.py").read_text("utf-8")


def solved(name):
    answers = map(textwrap.dedent, SOLUTIONS[name])
    return GAP.sub(lambda gap: textwrap.indent(next(answers), gap[1]), starter(name))


def test_every_exercise_is_tested_and_listed():
    assert sorted(path.stem for path in FOLDER.glob("[0-9]*.py")) == list(SOLUTIONS)
    page = (FOLDER.parents[1] / "docs" / "programming.md").read_text("utf-8")
    assert re.findall(r"examples/exercises/(\d\w+)\.py\)", page) == list(SOLUTIONS)


@pytest.mark.parametrize("name", SOLUTIONS)
def test_the_starter_says_what_to_write_and_the_solution_passes(run, name):
    passed, printed = run(name, starter(name))
    assert not passed and re.fullmatch(r"Still to write: .*\nHint: .*\n", printed)
    passed, report = run(name, solved(name))
    assert passed and report.endswith("All is right.\n")
    assert (printed + report).isascii()  # so that any console can show it


@pytest.mark.parametrize(
    ("name", "right", "slip", "said"),
    [
        ("1_engine", "x.grad +=", "x.grad =", r"dy/da in y = a \* a .* used twice"),
        ("1_engine", "value.grad * slope", "slope", r"dy/db in p = a \* b; y = tanh\(p\)"),
        ("1_engine", "if value not in order", "if True", "dy/d. in h = .* just once"),
        ("1_engine", "return Value(y :=", "Value(y :=", "must return a Value"),
        ("2_rules", "g * -2", "-2", "bell_by_x .* Multiply it by g"),
        ("2_rules", "-g * y", "g * y", "ratio_by_b .* sign"),
        ("2_rules", "return g / b", "g / b", "ratio_by_a.* returned nothing"),
        ("2_rules", "outer(g, vector)", "outer(vector, g)", r"shape \(3, 2\), not \(2, 3\)"),
        ("3_dense", "dy * (1 - y * y)", "dy", "dz at .* slope of tanh is missing"),
        ("3_dense", "dz.sum(0)", "dz.mean(0)", "db at .* 0.25 times"),
        ("3_dense", "dz @ W.T", "dy @ W.T", r"wrong: dx at \[0, 0\]"),
        ("4_bptt", "U @ dz if", "0 if", r"dh\[2\] .* from the next step is missing"),
        ("4_bptt", "U @ dz if", "dz @ U if", r"wrong: dh\[2\]"),
        ("4_bptt", "dW +=", "dW =", "dW .* step 0 alone"),
        ("4_bptt", " if t else 0", "", r"dU .* not h\[-1\]"),
        ("4_bptt", "outer(h[t - 1], dz)", "outer(dz, h[t - 1])", "dU .* transpose"),
        (
            "5_cell",
            "update * candidate + (1 - update) * h",
            "update * h + (1 - update) * candidate",
            "step 1 .* weigh",
        ),
        ("5_cell", "h @ self.Uc", "h.numpy() @ self.Uc", "dL/dh after step 3 .* path was cut"),
        ("5_cell", "+ self.bc", "+ self.bc.detach()", "dL/dbc .* path was cut"),
    ],
)
def test_the_first_wrong_gradient_is_named(run, name, right, slip, said):
    assert right in solved(name)
    passed, printed = run(name, solved(name).replace(right, slip))
    complaint = re.sub(r"(?m)^right: .*\n", "", printed)
    assert not passed and re.search(said, complaint, re.DOTALL)
