"""A program that was compiled for one case is not used for another."""

import numpy as np

import minigrad as mg


def test_zero_and_minus_zero_are_different_arguments(backend):
    divide = mg.jit(lambda x, zero: x / zero)
    with np.errstate(divide="ignore"):
        assert [divide(np.ones(1), zero).item() for zero in (0.0, -0.0)] == [np.inf, -np.inf]


def test_a_change_of_floatx_reaches_compiled_code(backend):
    add_ones = mg.jit(lambda x: x + mg.ones(2))
    for dtype in ("float32", "float64"):
        mg.config.set_floatx(dtype)
        assert add_ones(np.ones(2, "float32")).dtype == dtype
