"""A call that is written for Keras means the same here, or is refused."""

import inspect
import json
from fnmatch import fnmatchcase

import pytest

import minigrad as mg

from .case import RECORDED
from .cases import FAMILIES
from .signatures import REQUIRED, describe, public_callables

THEIRS = json.loads((RECORDED / "signatures.json").read_text("utf-8"))
OURS = {path: value for path, value in public_callables(mg).items() if path in THEIRS}

# The arguments that differ on purpose, and why. A * stands for any class.
DELIBERATE = {
    ("*.add_weight", "shape"): "Keras' None also means ().",
    ("*.compute_loss", "training"): "Called by hand, it should not drop units or move averages.",
    ("*.compute_mask", "mask"): "Keras' base class calls it previous_mask, and its layers mask.",
    ("*.fit", "epochs"): "None means 1, unless the model ends in a SOM, which has its own number.",
    ("callbacks.TensorBoard", "write_graph"): "Only scalars are written, so True is refused.",
    ("ops.arange", "step"): "Keras' None also means 1.",
    ("ops.clip", "min"): "NumPy's name for x_min.",
    ("ops.clip", "max"): "NumPy's name for x_max.",
    ("ops.normalize", "epsilon"): "Keras' None also means 1e-7.",
    ("ops.pad", "constant_values"): "Keras' None also means 0.",
    ("ops.take_along_axis", "axis"): "NumPy's default. Keras' None flattens the array.",
}
# Keras needs TensorFlow for these, so the tests of their own files check them.
TESTED_ELSEWHERE = {
    *("layers.CategoryEncoding", "layers.IntegerLookup", "layers.StringLookup"),
    *("layers.TextVectorization", "layers.Discretization", "layers.Hashing"),
    "callbacks.TensorBoard",
}


def differences(ours, theirs):
    """Each of our arguments whose position or default is not Keras', and how it differs."""
    found = {}
    for i, (name, other) in enumerate(zip(ours["positions"], theirs["positions"], strict=False)):
        if "*" in (name, other):
            break
        # A required argument may have another name: then a call by keyword is refused.
        is_renamed = (
            name not in theirs["defaults"]
            and other not in ours["defaults"]
            and ours["defaults"][name] == theirs["defaults"][other] == REQUIRED
        )
        if name != other and not is_renamed:
            found[name] = f"position {i} is {other} in Keras"
    for name, default in ours["defaults"].items():
        other = theirs["defaults"].get(name, REQUIRED)
        # A default of None for `name` is filled in later. The recorded results compare the names.
        if REQUIRED in (default, other) or (name == "name" and None in (default, other)):
            continue
        if name == "training" and not default and not other:  # None means False
            continue
        if other not in (default, [default] * 2, [default] * 3):  # a size of 2 means (2, 2)
            found[name] = f"the default is {default!r}, but {other!r} in Keras"
    return found


@pytest.mark.parametrize("path", OURS)
def test_positions_and_defaults_are_those_of_keras(path):
    found = differences(describe(OURS[path]), THEIRS[path])
    allowed = {name for pattern, name in DELIBERATE if fnmatchcase(path, pattern)}
    assert {name: how for name, how in found.items() if name not in allowed} == {}


@pytest.mark.parametrize(("pattern", "name"), DELIBERATE)
def test_each_deliberate_difference_still_exists(pattern, name):
    paths = [path for path in OURS if fnmatchcase(path, pattern)]
    assert any(name in differences(describe(OURS[path]), THEIRS[path]) for path in paths)


def test_a_swapped_position_and_another_default_are_noticed():
    theirs = describe(lambda x, size=2, strides=1, padding="valid": None)
    swapped = describe(lambda inputs, strides=1, size=2, *, padding="same": None)
    assert differences(swapped, theirs).keys() == {"strides", "size", "padding"}
    assert not differences(describe(lambda inputs, size=2, *, padding="valid": None), theirs)


def test_every_class_and_activation_that_keras_also_has_is_in_a_case():
    cases = [case for family in FAMILIES.values() for case in family]
    paths = {path.removeprefix("keras.") for case in cases for path in case.paths()}
    # Objects are compared, not names, so that MaxPool2D counts as MaxPooling2D.
    tested = [OURS[path] for path in paths & OURS.keys()]
    needed = [
        path
        for path, value in OURS.items()
        if inspect.isclass(value) or (path.startswith("activations.") and value.__name__ != "get")
    ]
    assert [x for x in needed if OURS[x] not in tested and x not in TESTED_ELSEWHERE] == []
