"""The code in docstrings, in the README and under docs/ runs, and their links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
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
    mg.utils.clear_session()


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    names = {"mg": mg, "np": np, "layers": mg.layers, "models": mg.models}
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
