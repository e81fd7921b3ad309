"""The code in docstrings, in the README and under docs/ runs, and their links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    ".".join(["minigrad", *path.relative_to(ROOT).with_suffix("").parts])
    .replace("minigrad.minigrad", "minigrad")
    .removesuffix(".__init__")
    for folder in ("minigrad", "layers", "models")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    mg.utils.clear_session(free_memory=False)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    names = {"mg": mg, "np": np, "layers": mg.layers, "models": mg.models, "__name__": "__main__"}
    failed, attempted = doctest.testmod(
        importlib.import_module(name), extraglobs=names, optionflags=doctest.ELLIPSIS
    )
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(compile(block, page.name, "exec"), namespace)
    prose = re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_tour_quotes_the_real_source():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "minigrad").rglob("*.py"))
    tour = (ROOT / "docs" / "engine.md").read_text("utf-8")
    quotes = re.findall(r"^```py\n(.*?)^```", tour, re.MULTILINE | re.DOTALL)
    assert quotes
    assert [quote for quote in quotes if quote not in source] == []


def test_reverse_mode_fits_in_250_lines():
    lines = []
    for name in ("op", "tensor", "backward"):
        text = (ROOT / "minigrad" / "engine" / f"{name}.py").read_text("utf-8")
        lines += re.sub(r'""".*?"""|#[^\n]*', "", text, flags=re.DOTALL).splitlines()
    assert sum(1 for line in lines if line.strip()) <= 250
