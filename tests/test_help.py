"""`help` answers a student's question about every class in docs/api.md."""

import inspect
import re

import pytest
from website import reference

import minigrad as mg

LISTED = {
    f"{entry.module}.{entry.name}": entry.value
    for found in reference.entries().values()
    for entry in found
}
CLASSES = {
    name: x for name, x in LISTED.items() if inspect.isclass(x) and not issubclass(x, Exception)
}


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_spells_out_and_describes_its_arguments_and_has_an_example(name):
    cls = CLASSES[name]
    text = inspect.cleandoc(cls.__doc__ or "")
    arguments = list(inspect.signature(cls).parameters.values())
    if cls.__init__ is mg.Layer.__init__:  # its *args only explains the mistake Add([a, b])
        arguments = arguments[1:] if cls is mg.Layer else arguments[-1:]
    assert [p.name for p in arguments if p.kind is p.VAR_POSITIONAL] == []
    described = " ".join(re.findall(r"^    (\S.*?):", text.partition("Args:")[2], re.MULTILINE))
    assert [p.name for p in arguments if p.name not in re.findall(r"\w+", described)] == []
    assert ">>> " in text
