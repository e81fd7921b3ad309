"""The API reference is read from the package, and docs/api.md is its current index."""

import pkgutil
import re

import pytest
from website import ROOT, reference

import minigrad as mg

ENTRIES = [entry for found in reference.entries().values() for entry in found]


def test_the_index_is_current():
    written = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert written == reference.index(), "Run: python -m docs.website.reference"


def test_every_spelling_leads_to_its_entry_and_every_entry_has_a_docstring():
    for entry in ENTRIES:
        for address in (f"{entry.module}.{entry.name}", *entry.others):
            assert pkgutil.resolve_name("minigrad:" + address.removeprefix("mg.")) is entry.value
    assert [entry.name for entry in ENTRIES if not entry.value.__doc__] == []


@pytest.mark.parametrize("module", ["layers", "models", "optimizers"])
def test_every_class_is_listed(module):
    members = vars(getattr(mg, module))
    listed = {entry.value for entry in ENTRIES if entry.module == f"mg.{module}"}
    kinds = (mg.Layer, mg.optimizers.Optimizer)
    classes = {x for x in members.values() if isinstance(x, type) and issubclass(x, kinds)}
    assert {x.__name__ for x in classes - listed} <= {"Lookup", "TextLayer"}  # which are only bases


def test_an_entry_has_its_signature_arguments_example_and_methods():
    pages = reference.pages()
    adam = pages["docs/api/mg.optimizers.md"].partition("{#Adam}")[2].partition("\n## ")[0]
    assert "mg.optimizers.Adam(learning_rate=0.001, beta_1=0.9," in adam
    assert "```text\nm = beta_1 * m + (1 - beta_1) * g\n" in adam
    assert "\n- `beta_2`: The share" in adam
    assert "```pycon\n>>> w = mg.Variable(3.0)" in adam
    file, line = re.search(r"\[Source\]\(../../(.+?)#L(\d+)\)", adam).groups()
    assert (ROOT / file).read_text("utf-8").splitlines()[int(line) - 1].startswith("class Adam(")
    assert "{#Model.fit}" in pages["docs/api/mg.models.md"]
    assert "{#Sequential.fit}" not in pages["docs/api/mg.models.md"]


def test_a_docstring_stays_text():
    assert reference.plain("x * y < a[0], `x * y`") == r"x \* y &lt; a\[0\], `x * y`"
