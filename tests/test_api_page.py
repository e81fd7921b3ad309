"""docs/api.md lists only names that exist, and leaves out no layer or model."""

import pkgutil
import re
from pathlib import Path

import pytest

import minigrad as mg

PAGE = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
ROWS = [
    (owner, re.findall(r"`(\w+)`", names))
    for owner, names in re.findall(r"^\| `mg([.\w]*)` \|.*\|(.*)\|$", PAGE, re.MULTILINE)
]


def test_every_listed_name_exists():
    assert len(ROWS) == PAGE.count("\n| `")
    for owner, names in ROWS:
        found = pkgutil.resolve_name(f"minigrad:{owner[1:]}")
        assert names
        assert [name for name in names if not hasattr(found, name)] == []


@pytest.mark.parametrize("module", ["layers", "models", "optimizers"])
def test_every_class_is_listed(module):
    members = vars(getattr(mg, module))
    listed = {members[name] for owner, names in ROWS if owner == f".{module}" for name in names}
    kinds = (mg.Layer, mg.optimizers.Optimizer)
    classes = {x for x in members.values() if isinstance(x, type) and issubclass(x, kinds)}
    assert {x.__name__ for x in classes - listed} <= {"Lookup", "TextLayer"}  # which are only bases
