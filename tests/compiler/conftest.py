import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.jit import variant
from minigrad.engine import tree


@pytest.fixture(params=["numpy", "native"])
def backend(request, monkeypatch):
    """Run the test once on the printed NumPy source and once on machine code."""
    if request.param == "numpy":
        monkeypatch.setattr(variant, "native_runner", lambda: None)
    else:
        pytest.importorskip("llvmlite")
        assert variant.native_runner()
    return request.param


@pytest.fixture
def agree():
    """Check that compiled code, with no falling back, gives what eager code gives."""

    def check(function, *arrays, tolerance=None, scale=None):
        def refuse(*_):
            raise AssertionError("the compiled program did not run")

        compiled = mg.jit(function)
        compiled._eagerly = refuse
        with np.errstate(all="ignore"):
            wanted = tree.leaves(function(*map(mg.Tensor, arrays)))
            compiled(*arrays)
            found = tree.leaves(compiled(*arrays))  # the second run starts on a used arena
        single = any(x.dtype == np.float32 for x in (*arrays, *wanted))
        limit = tolerance or (2e-4 if single else 1e-10)
        for got, want in zip(found, wanted, strict=True):
            got, want = got.numpy(), want.numpy()
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            if want.dtype.kind != "f":
                np.testing.assert_array_equal(got, want)
                continue
            size = scale or np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, rtol=limit, atol=limit * size)

    return check
