"""Imports run one way, from the models down to the engine, and never in a circle."""

import ast
import graphlib
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Each level may import from those before it. The engine and its ops need each other.
LEVELS = [
    {"engine", "ops", "config"},
    {"common", "random", "applications", "distribution", "mixed_precision"},
    {"compiler"},
    {"activations", "constraints", "initializers", "regularizers", "steps", "utils", "saving"}
    | {"losses", "metrics", "optimizers", "callbacks", "datasets", "backend", "preprocessing"}
    | {"drawing", "plots"},
    {"layers"},
    {"models"},
    {"teaching"},
    {"cli", "__main__"},
]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "minigrad" else ["minigrad", *parts])


SOURCES = {
    module_name(path).removesuffix(".__init__"): path
    for folder in ("minigrad", "layers", "models")
    for path in (ROOT / folder).rglob("*.py")
}


def level(module):
    return next(i for i, names in enumerate(LEVELS) if module.split(".")[1] in names)


def imported(module):
    """Every module that a file imports: anywhere in it, as `mg.name`, or by a string."""
    package = module_name(SOURCES[module]).rpartition(".")[0]
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            full = [f"{base}.{alias.name}" for alias in node.names]
            names |= {name if name in SOURCES else base for name in full}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("mg", "minigrad"):
            names.add(name if (name := f"minigrad.{node.attr}") in SOURCES else "minigrad")
        elif isinstance(node, ast.Call) and module != "minigrad":  # which has the second addresses
            by_string = r"import_module|__import__|resolve_name|attrgetter\(.*\)$"
            is_lookup = re.search(by_string, ast.unparse(node.func))
            assert not is_lookup or "minigrad" not in ast.unparse(node).replace("mg", "minigrad")
    return names - {module}


OURS = {name: imported(name) & (SOURCES.keys() - {"minigrad"}) for name in SOURCES}


def test_imports_run_one_way():
    edges = [(user, used) for user in OURS if user != "minigrad" for used in OURS[user]]
    assert [(user, used) for user, used in edges if level(used) > level(user)] == []


def test_imports_above_the_engine_have_no_circle():
    above = {name: used for name, used in OURS.items() if name != "minigrad" and level(name)}
    assert len(list(graphlib.TopologicalSorter(above).static_order())) >= len(above)


def test_each_folder_says_what_its_files_are_for():
    for name, path in SOURCES.items():
        if path.name == "__init__.py" and name != "minigrad":
            text = ast.get_docstring(ast.parse(path.read_text("utf-8")))
            inside = {x.rpartition(".")[2] for x in SOURCES if x.rpartition(".")[0] == name}
            assert [part for part in inside if part not in text] == [], name


def test_only_the_declared_libraries_are_imported():
    used = {x.partition(".")[0] for name in SOURCES for x in imported(name)}
    declared = {"numpy", "graphviz", "pygraphviz", "h5py", "tqdm", "llvmlite", "matplotlib"}
    declared |= {"PIL", "tensorboard"}
    # scikit-learn is imported in a hook that only it calls.
    assert used - sys.stdlib_module_names <= {"minigrad", *declared, "sklearn"}


@pytest.mark.parametrize("code", ["pass", "mg.Sequential, mg.layers.LSTM, mg.draw, mg.jit"])
def test_all_but_numpy_load_lazily(code):
    script = f"import sys, minigrad as mg; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"graphviz", "pygraphviz", "h5py", "tqdm", "llvmlite", "matplotlib", "layers", "models"}
    heavy |= {"PIL", "tensorboard"}
    assert heavy.isdisjoint(loaded)
