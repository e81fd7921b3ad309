"""Imports run one way: models, then layers, then minigrad's modules, then the engine."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = [p for folder in ("minigrad", "layers", "models") for p in (ROOT / folder).rglob("*.py")]
ENGINE = {"engine", "ops", "config"}
MAY_LOOK_UPWARD = {"__init__", "__main__", "cli", "demo"}


def level(parts):
    return {"layers": 2, "models": 3}.get(parts[1], int(parts[1] not in ENGINE))


def imports(path):
    """A file's own dotted name, and each name that it imports, as lists of parts."""
    parts = list(path.relative_to(ROOT).with_suffix("").parts)
    parts = parts if parts[0] == "minigrad" else ["minigrad", *parts]
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            base = importlib.util.resolve_name(relative, ".".join(parts[:-1]))
            names += [f"{base}.{alias.name}" for alias in node.names]
    return parts, [name.split(".") for name in names]


def test_imports_run_one_way():
    upward = [
        (".".join(own), ".".join(name))
        for own, names in map(imports, SOURCES)
        for name in names
        if own[1] not in MAY_LOOK_UPWARD and name[0] == "minigrad" and len(name) > 1
        if level(name) > level(own)
    ]
    assert upward == []


def test_only_the_declared_libraries_are_imported():
    used = {name[0] for path in SOURCES for name in imports(path)[1]} - sys.stdlib_module_names
    declared = {"numpy", "graphviz", "pygraphviz", "h5py", "tqdm", "llvmlite", "matplotlib"}
    assert used <= {"minigrad", *declared, "sklearn"}  # the last in a hook that only it calls


@pytest.mark.parametrize("code", ["pass", "mg.Sequential, mg.layers.LSTM, mg.draw, mg.jit"])
def test_all_but_numpy_load_lazily(code):
    script = f"import sys, minigrad as mg; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"graphviz", "pygraphviz", "h5py", "tqdm", "llvmlite", "matplotlib", "layers", "models"}
    assert heavy.isdisjoint(loaded)
