"""NaN, infinities, odd types and shapes, and bad indices behave as they do in eager code."""

import functools
import itertools
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.kernels.elementwise import SERIES

pytestmark = pytest.mark.usefixtures("backend")
HARD = [
    np.nan,
    np.inf,
    -np.inf,
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    -3.5,
    1e-20,
    80,
    -80,
    800,
    -800,
    1e30,
]
UNARY = """negative abs sign sqrt square exp expm1 log log1p tanh sigmoid relu softplus erf floor
ceil rint isnan isfinite logical_not reciprocal sin cos"""
BINARY = """add subtract multiply divide power maximum minimum equal not_equal less less_equal
greater greater_equal logical_and logical_or"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_numbers(dtype, agree):
    x, agree = np.array(HARD, dtype), functools.partial(agree, scale=1e-3)
    agree(lambda x: [getattr(mg, name)(x) for name in UNARY.split()], x)
    agree(lambda x: [getattr(mg, name)(x[:, None], x) for name in BINARY.split()], x)
    agree(lambda x: [x**p for p in (0, 1, 2, 3, -1, -2, 1.5, 7)], x)
    agree(lambda x: x**0.5, x[x != -np.inf])  # where NumPy's own versions differ
    pairs = np.array(list(itertools.product(HARD, repeat=2)), dtype)
    functions = (mg.sum, mg.max, mg.min, mg.argmax, mg.softmax, mg.log_softmax, mg.logsumexp)
    agree(lambda x: [f(x, 1) for f in functions] + [f(x.T, 0) for f in functions], pairs)


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int8", "int32", "uint32", "int64", "uint64", "float16"]
)
def test_other_types(dtype, agree):
    def function(x):
        casts = [x.astype(t) for t in ("bool", "uint8", "int16", "int64", "float32", "float64")]
        sums = [x + x, x * x, x / 2, x * 0.5, x + 1, mg.maximum(x, x[::-1]), mg.where(x, x, 7)]
        return [*casts, *sums, x < 300, x >= -1, x == 3, x.sum(0), x.max(1), x.mean(), x.any()]

    agree(function, (np.arange(60).reshape(3, 20) * 2 % 101).astype(dtype), tolerance=1e-3)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 5), (5, 1)])
def test_empty_and_single_axes(shape, agree):
    def loss(x, w):
        return mg.tanh(mg.concatenate([x, x[:0]]) @ w).sum(0).sum() + mg.pad(x, 1)[1:].sum()

    agree(mg.value_and_grad(loss, (0, 1)), np.ones(shape), np.ones((shape[1], 2)))


def test_arrays_that_are_not_contiguous(agree):
    x = np.arange(120.0).reshape(4, 5, 6)
    for odd in (x.T, x[::-1, :, ::2], np.broadcast_to(x[0], x.shape), x.astype(">f8")):
        agree(lambda x: (x * x).sum(1), odd)


@pytest.mark.parametrize("bad", [4, -5, 2**40, -(2**63), 2**63 - 1])
def test_a_bad_index_is_an_error(bad):
    table = mg.Variable(np.arange(8.0).reshape(4, 2))
    for f in (lambda i: table[i], lambda i: mg.grad(lambda t: t[i, 0].sum())(table)):
        compiled = mg.jit(f)
        np.testing.assert_array_equal(compiled(np.array([3, -4])), f(np.array([3, -4])))
        with pytest.raises(IndexError):
            compiled(np.array([0, bad]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [name for name in SERIES if name != "sigmoid"])
def test_series_are_within_four_units_in_the_last_place(name, dtype):
    rng, top = np.random.default_rng(0), np.log(np.finfo(dtype).max) - 3
    near = np.exp(rng.uniform(-40, 3, 100_000)) * rng.choice([-1, 1], 100_000)
    wide = rng.uniform(-top, top, 100_000)
    x = {
        **dict.fromkeys(["log", "log2"], np.exp(np.concatenate([near, wide]))),
        **dict.fromkeys(["arcsin", "arccos"], np.sin(np.concatenate([near, wide]))),
        "log1p": np.concatenate([near[near > -1], np.exp(wide / 2)]),
    }.get(name, np.concatenate([near, wide])).astype(dtype)
    exact = getattr(np, name)(x.astype(np.longdouble))
    error = abs(mg.jit(getattr(mg, name))(x).numpy() - exact) / np.spacing(abs(exact).astype(dtype))
    assert error.max() <= 4


def test_denormals_are_flushed_only_inside_a_native_run(backend):
    tiny = np.float32(1e-20)
    assert (mg.jit(mg.square)(tiny).item() == 0) == (backend == "native")
    assert tiny * tiny > 0


def test_denormals_are_flushed_by_every_thread(backend):
    if backend == "numpy":
        pytest.skip("NumPy keeps them")
    mg.config.set_threads(2)
    f, x = mg.jit(lambda x: x @ x), np.full((400, 400), 1e-21, "float32")
    for _ in range(20):
        assert not f(x).numpy().any()


def train(seed=0):
    """A job large enough to be shared among threads."""
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(128, 200)), mg.Variable(rng.normal(size=(200, 200)) / 14)
    step = mg.jit(lambda x: w.assign_sub(mg.grad(lambda w: mg.tanh(x @ w @ w).var())(w)).sum())
    return [step(x).item() for _ in range(10)]


def test_two_python_threads_at_once_give_the_same_bits():
    mg.config.set_threads(2)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(train, [0, 1, 0, 1])) == [train(0), train(1)] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_trains():
    mg.config.set_threads(2)
    expected, context = train(), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(train()), daemon=True)
    child.start()
    assert results.get(timeout=60) == expected
    child.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_in_the_middle_of_another_threads_run():
    context, inside, forked = multiprocessing.get_context("fork"), Event(), Event()
    results = context.Queue()

    def pause(x):
        if x == 1:
            inside.set()
            forked.wait(60)
        return x

    f = mg.jit(mg.primitive(pause, None).__call__)
    f(np.array(0.0))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(f, np.array(1.0))
        inside.wait(60)
        context.Process(target=lambda: results.put(f(np.array(2.0)).item()), daemon=True).start()
        forked.set()
    assert results.get(timeout=60) == 2


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_ctrl_c_is_not_lost_on_its_way_through_an_op_that_runs_in_numpy():
    x, steps = np.eye(400), mg.Variable(0.0)
    f = mg.jit(lambda x: steps.assign_add((x @ x @ x @ x)[0, 0].astype("float16")))
    f(x)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
                for _ in range(500):
                    f(x)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert steps.item() + 1 == f(x).item()


@pytest.mark.parametrize("helpful", [False, True])
def test_help_is_called_only_while_it_is_quicker(helpful):
    pytest.importorskip("llvmlite")
    from minigrad.compiler.backends.llvm.helpers import Timings

    timings = Timings(trial_steps=10)
    for quicker in (helpful, not helpful):  # the machine changes
        done = {True: 0, False: 0}
        for _ in range(200):
            helped, steps = timings.choose(100)
            timings.note(helped, steps, steps * (1.0 if helped == quicker else 3.0))
            done[helped] += steps
        assert done[quicker] > 10 * done[not quicker] > 0


def test_a_slow_first_run_does_not_send_the_helpers_away():
    pytest.importorskip("llvmlite")
    from minigrad.compiler.backends.llvm.helpers import Timings

    timings = Timings(trial_steps=1)
    for extra in (10, 0, 0):
        helped, _ = timings.choose(1)
        timings.note(helped, 1, extra + (1.0 if helped else 2.0))
    assert timings.choose(5) == (True, 5)
