"""Machine code and WebAssembly give NumPy's results at the edges, and never call NumPy for them."""

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.backends import native_runner

from .test_wasm import GuardError, Machine

FLOATS = [np.nan, np.inf, 0, 1e-20, 0.1, 0.5, 1, 1.0000001, 2.5, 3, 8, 41, 89.3, 710.3, 1000, 1e30]


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture(params=["native", "wasm"])
def compiled(request, monkeypatch):
    """`compiled(f, *examples)` is f on arrays. If a guard fails, it raises a GuardError."""

    def in_a_page(function, *examples):
        machine = Machine(page, {"f": (function, *examples)})
        return lambda *arrays: machine.run("f", *arrays)

    def natively(function, *examples):
        def refuse(*_):
            raise GuardError

        jitted = mg.jit(function)
        jitted._eagerly = refuse
        jitted(*examples)
        jitted._compile = lambda *_: None
        return lambda *arrays: [np.array(x) for x in jitted(*arrays)]

    if request.param == "wasm":
        page = request.getfixturevalue("page")
    monkeypatch.delattr(native_runner(), "callback")
    with np.errstate(all="ignore"):
        yield in_a_page if request.param == "wasm" else natively


def assert_same(found, wanted, units=0):
    """Equal to within so many units in the last place, and with the same sign on each zero."""
    for got, want in zip(found, wanted, strict=True):
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want, strict=want.dtype != bool)
            continue
        np.testing.assert_allclose(got, want, units * np.finfo(want.dtype).eps, strict=True)
        assert (np.signbit(got) == np.signbit(want))[want == 0].all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_of_floats(dtype, compiled):
    x = np.array([*FLOATS, *np.negative(FLOATS)], dtype)
    names = ["tan", "sinh", "cosh", "arcsin", "arccos", "arctan", "log2", "log10", "sin", "cos"]

    def functions(module, x):
        return [*[getattr(module, name)(x) for name in names], x[:, None] ** x[:, None].T]

    found = compiled(lambda x: functions(mg, x), x)(x)
    found[-1][abs(found[-1]) < np.finfo(dtype).tiny] *= 0  # machine code flushes these
    wanted = [y.astype(dtype) for y in functions(np, x.astype(np.longdouble))]
    wanted[-1][abs(wanted[-1]) < np.finfo(dtype).tiny] *= 0
    assert_same(found, wanted, units=4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_division_and_whole_logarithms_are_exact(dtype, compiled):
    x, n = np.array([*FLOATS, *np.negative(FLOATS)], dtype), np.arange(11, dtype=dtype)
    arrays = x[:, None], x, 2 ** (n * 9 - 45), np.array([10**k for k in range(11)], dtype)
    run = compiled(lambda a, b, c, d: [a // b, a % b, mg.log2(c), mg.log10(d)], *arrays)
    assert_same(run(*arrays), [*np.divmod(x[:, None], x), n * 9 - 45, n])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64", "uint64"])
def test_integers(dtype, compiled):
    limits = np.iinfo(dtype)
    x = np.array([0, 0, -7, -2, -1, 0, 1, 2, 3, 7, 33]).astype(dtype)
    x[:2] = limits.min, limits.max

    def functions(module, a, b):
        unary = [getattr(module, name)(b) for name in ("abs", "sign", "cumsum", "sum", "max")]
        unary += [module.argsort(b[1:3]), (b / 4 * 3).astype(dtype)[1]]
        return [a // b, a % b, b // 3, b % 5, module.right_shift(a, b), b**0, b**3, b**21, *unary]

    run = compiled(lambda a, b: [*functions(mg, a, b), mg.floor(b)], x[:, None], x)
    assert_same(run(x[:, None], x), [*functions(np, x[:, None], x), np.floor(x)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int8", "bool"])
def test_sorting_is_stable_and_running_sums_do_not_drift(dtype, compiled):
    rng = np.random.default_rng(0)
    values = [-1, 0, 2, 100, *{"int64": [2**62, 2**62 + 1, -(2**63)]}.get(dtype, [])]
    values += [np.nan, -np.nan, np.inf, -np.inf, -0.0] * dtype.startswith("float")
    shapes = [(3, 1, 17), (2, 8, 5, 4), (1000,)]
    arrays = [rng.choice(np.array(values, dtype), shape) for shape in shapes]
    arrays.append(np.full(5000, 0.1).astype(dtype))

    def function(*arrays):
        along = [(x, axis) for x in arrays for axis in (None, *range(-1, x.ndim - 1))]
        return [f(x, axis) for f in (mg.argsort, mg.cumsum) for x, axis in along]

    wanted = [y.numpy() for y in function(*map(mg.Tensor, arrays))]
    np.testing.assert_array_equal(wanted[1], np.argsort(arrays[0], kind="stable"))
    assert_same(compiled(function, *arrays)(*arrays), wanted)


def test_rows_in_a_loop_and_in_a_wide_product(compiled):
    x = np.random.default_rng(0).normal(size=(20, 4, 256)).astype("f")

    def function(x):
        def turn(total, row):
            return total + mg.sort(row).cumsum(0), mg.argsort(row + total[0, 0] * 0)

        return [*mg.scan(turn, x[0], x), x[0].cumsum(1) @ x[1].T, *mg.ops.top_k(x, 3)]

    for got, want in zip(compiled(function, x)(x), function(mg.Tensor(x)), strict=True):
        np.testing.assert_allclose(got, want.numpy(), 1e-4, 1e-3)


def test_a_mask_may_pick_other_elements_but_not_another_number_of_them(compiled):
    x = np.random.default_rng(0).permutation(24).reshape(2, 3, 4) - 17.5
    run = compiled(lambda x: [x[x > 0], mg.grad(lambda x: (x[x.T.T > 0] ** 2).sum())(x)], x)
    y = x[::-1, :, ::-1].copy()
    assert_same(run(y), [y[y > 0], np.where(y > 0, 2 * y, 0)])
    for other in (x + 1, x - 1, abs(x), -abs(x)):
        with pytest.raises(GuardError):
            run(other)
