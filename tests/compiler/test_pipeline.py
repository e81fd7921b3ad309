"""Every stage prints, what is printed is what runs, and planning needs no back end."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler import kernels, pipeline
from minigrad.compiler.backends import numpy_source
from minigrad.compiler.trace import trace

ARRAYS = [np.arange(240).reshape(40, 6) % 9, np.ones((9, 64), "float32")]
W = mg.Variable(np.eye(64, dtype="float32"))


def step(ids, table):
    """A program with a guard, state, a stacked product, an index, and an op that NumPy runs."""
    if (ids < 0).any():
        raise ValueError

    def loss(w):
        h = table[ids[:, 0]]
        for t in range(1, 6):
            h = mg.tanh(h @ w + table[ids[:, t]])
        return (mg.primitive(np.copy, lambda g, y, x: g)(h).cumsum(1) ** 2).mean()

    W.assign_sub(0 * mg.grad(loss)(W))
    return W.sum()


@pytest.fixture
def program():
    return trace(step, ARRAYS, ["ids", "table"]).program


def test_every_stage_prints_the_same_each_time(program, monkeypatch):
    monkeypatch.setattr(pipeline, "native_runner", lambda: None)
    texts = {x: pipeline.printed(program, "step", x) for x in pipeline.STAGES if x != "llvm"}
    assert texts == {x: pipeline.printed(program, "step", x) for x in texts}
    assert pipeline.printed(program, "step") == texts["numpy"] == texts["prune"] != texts["trace"]
    for word in ("check(", "host(", "cumsum(", "dot(", "then "):
        assert word in texts["products"]
    assert "at byte" in texts["allocate"] and "at byte" not in texts["schedule"]
    assert "thread 0: k0(" in texts["distribute"] and "in vectors of 8" in texts["tile"]
    with pytest.raises(ImportError, match="llvmlite"):
        pipeline.printed(program, "step", "llvm")


def test_a_statement_prints_as_its_loops_and_its_addresses():
    program = trace(lambda x: x.T[1:] + 2, [np.ones((2, 4))], ["x"]).program
    line = "for i < 3, j < 2: b2[2i + j] = add(b0[1 + i + 4j], 2.0)"
    assert line in pipeline.printed(program, "f", "lower").splitlines()


def test_an_unknown_stage_is_an_error_that_lists_the_stages(program):
    with pytest.raises(ValueError, match=r"'fused'.*trace, hoist"):
        pipeline.printed(program, "step", "fused")


def test_what_is_printed_is_what_runs(program, backend, monkeypatch):
    texts = []

    def noting(function):
        return lambda text, *rest: texts.append(text) or function(text, *rest)

    if backend == "numpy":
        monkeypatch.setattr(numpy_source, "compile", noting(compile), raising=False)
    else:
        from minigrad.compiler.backends.llvm import machine, runner

        monkeypatch.setattr(runner, "_compiled", lambda processor: {})  # no code from other tests
        monkeypatch.setattr(machine, "Library", noting(machine.Library))
    mg.jit(step)(*ARRAYS)
    assert texts == [
        pipeline.printed(program, "program", "numpy" if backend == "numpy" else "llvm")
    ]


def test_planning_imports_no_back_end():
    for path in Path(kernels.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                assert not re.search("llvm|backends", ast.unparse(node)), path.name


def test_the_docs_list_the_stages_in_order():
    page = (Path(__file__).parents[2] / "docs" / "pipeline.md").read_text("utf-8")
    assert tuple(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == pipeline.STAGES
