"""Each case gives on minigrad what it gave on Keras."""

import functools
import json

import numpy as np
import pytest

import minigrad as mg

from .case import RECORDED, Library, leaves
from .cases import FAMILIES

# Each is a share of the largest number in an array. The first allows for float32 on any processor.
TOLERANCE, STATISTICAL_TOLERANCE = 1e-4, 0.04
NOISE = 5e-6  # where the exact answer is 0, the two libraries may round differently


class Minigrad(Library):
    keras = mg

    def tensor(self, array, requires_grad=False):
        return mg.Tensor(array, requires_grad=requires_grad)

    def has_gradient(self, x):
        return getattr(x, "requires_grad", False)

    def gradient(self, x):
        return np.zeros(x.shape) if x.grad is None else x.grad

    def output_mask(self, layer, output, mask=None):
        return output.mask


@functools.cache
def recorded(family):
    return json.loads((RECORDED / f"{family}.json").read_text("utf-8"))


def is_array_of_floats(value):
    if not all(isinstance(leaf, float) for leaf in leaves(value)):
        return False
    try:
        np.array(value, float)
    except (ValueError, TypeError):  # its parts have different shapes, or are dicts
        return False
    return True


def compare(ours, theirs, tolerance, where="result"):
    if isinstance(theirs, dict):
        assert sorted(ours) == sorted(theirs), where
        for key in theirs:
            compare(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif is_array_of_floats(theirs):
        allowed = tolerance * np.abs(theirs).max(initial=0) + NOISE
        assert np.shape(ours) == np.shape(theirs), where
        np.testing.assert_allclose(ours, theirs, 0, allowed, equal_nan=False, err_msg=where)
    elif isinstance(theirs, list):
        assert isinstance(ours, list), where
        assert len(ours) == len(theirs), where
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            compare(*pair, tolerance, f"{where}[{i}]")
    else:
        assert ours == theirs, where


def check(family, case, **options):
    is_statistical = getattr(case.script, "is_statistical", False)
    tolerance = STATISTICAL_TOLERANCE if is_statistical else TOLERANCE
    compare(case.run(Minigrad, **options), recorded(family)[case.name], tolerance)


@pytest.mark.parametrize(
    ("family", "case"),
    [pytest.param(name, case, id=case.name) for name in FAMILIES for case in FAMILIES[name]],
)
def test_eager(family, case):
    check(family, case)


@pytest.mark.parametrize("case", FAMILIES["fits"], ids=lambda case: case.name)
def test_compiled(case):
    check("fits", case, jit_compile=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_recorded_cases_are_the_listed_ones(family):
    listed = [case.name for case in FAMILIES[family]]
    assert sorted(listed) == sorted(recorded(family)), "Run python -m tests.keras_results.record"
