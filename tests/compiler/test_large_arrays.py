"""Machine code reads a large argument where it lies, and writes a large result in a new array."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.jit import Compiled

pytest.importorskip("llvmlite")

SHAPE = (4096, 17)  # of float32, a whole number of pages; and each row ends in a short vector
X = np.random.default_rng(0).random(SHAPE, np.float32)


def scaled(x):
    y = x[:, 1:] * x[:, :1]
    return x * x.sum(1, keepdims=True), y + y.sum()


def check(results, x):
    for got, wanted in zip(results, scaled(x), strict=True):
        np.testing.assert_allclose(got, wanted, 1e-4)


def test_results_outlast_later_runs_and_arguments_are_unchanged():
    step, arrays = mg.jit(scaled), [X + i for i in range(3)]
    results = [step(x) for x in arrays]
    for i, (x, found) in enumerate(zip(arrays, results, strict=True)):
        np.testing.assert_array_equal(x, X + i)
        check(found, x)
    same = mg.jit(lambda x: x)(arrays[0])
    arrays[0][:] = 0
    np.testing.assert_array_equal(same, X)


def test_arguments_may_lie_in_memory_in_any_way():
    step = mg.jit(scaled)
    askew = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(SHAPE)
    for x in (X, X[::-1], np.asfortranarray(X + 1), askew, np.broadcast_to(X[0], SHAPE), X + 2):
        check(step(x), x)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no mprotect")
@pytest.mark.parametrize("gap", [0, 4, 60, 128])
def test_nothing_is_read_beyond_the_last_page_of_an_argument(gap):
    size = (X.nbytes // mmap.PAGESIZE + 2) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    closed = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(closed, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    x = memory[size - gap - X.nbytes : size - gap].view(np.float32).reshape(SHAPE)
    x[...] = X
    check(mg.jit(scaled)(x), X)


def test_single_calls_and_runs_over_rows_can_take_turns():
    step, rows = Compiled(scaled), np.stack([np.arange(len(X)), np.arange(len(X))[::-1]])
    first = step(X + 1)
    for steps, results in step.over([X], rows):
        for i in range(steps):
            check([x[i] for x in results], X[rows[i]])
        rows = rows[steps:]
    check(first, X + 1)
    check(step(X + 2), X + 2)
    assert step.compilations == 1


def test_an_op_in_numpy_sees_the_argument_of_each_call():
    doubled = mg.primitive("doubled", lambda x: 2 * x, None)
    step = mg.jit(lambda x: (doubled(x), x + 1))
    for x in (X, X + 1):
        np.testing.assert_array_equal(np.stack(step(x)), [2 * x, x + 1])
