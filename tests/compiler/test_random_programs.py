"""Random programs give the same values and gradients eager, printed and native."""

import itertools
import os
from types import SimpleNamespace

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler import pipeline
from minigrad.compiler.backends import native_runner
from minigrad.compiler.trace import trace

PROGRAMS = int(os.environ.get("MINIGRAD_RANDOM_PROGRAMS", "30"))
SIZES = [1, 2, 3, 5, 8, 16, 17, 33, 70]
UNARY = [
    *(mg.tanh, mg.sigmoid, mg.relu, mg.abs, mg.softplus, mg.gelu, mg.elu, mg.negative),
    lambda x: mg.sin(mg.tanh(x)),
    lambda x: mg.exp(mg.tanh(x)),
    lambda x: mg.log(1 + x**2),
    lambda x: mg.sqrt(1 + x * x) ** 0.3,
    lambda x: mg.arctan(x),  # see `calling_back`
    lambda x: mg.clip(x, -0.37, 0.81),
    lambda x: x * 1.7 - 0.3,
    lambda x: mg.where(x > 0.11, x, 0.2 * x),
]
BINARY = [mg.add, mg.subtract, mg.multiply, lambda a, b: a / (2 + b * b)]
BINARY += [lambda a, b: mg.maximum(a, b + 0.123)]


@pytest.fixture(autouse=True)
def calling_back(monkeypatch):
    """Have machine code leave one op to NumPy, as it does a user's primitive."""
    if native_runner():
        missing = "minigrad.compiler.backends.llvm.machine._missing"
        monkeypatch.setattr(missing, lambda: frozenset({"arctan"}))


def grow(rng, x, weight):
    """One random op on x. `weight(shape)` is a new input."""

    def pick(items):
        return items[rng.integers(len(items))]

    if x.ndim == 0 or x.size > 60_000:
        return x.sum() / x.size * weight((pick(SIZES), pick(SIZES)))
    axis, n = int(rng.integers(x.ndim)), pick(SIZES)
    length, before = x.shape[axis], (slice(None),) * axis
    match int(rng.integers(23)):
        case 0 | 1:
            return pick(UNARY)(x)
        case 2:
            shape = [pick([1, size, size]) for size in x.shape[rng.integers(x.ndim) :]]
            return pick(BINARY)(x, weight(shape))
        case 3:
            return (x @ weight((x.shape[-1], n))) / x.shape[-1] ** 0.5 + weight((n,))
        case 4:
            axes = tuple(i for i in range(x.ndim) if i == axis or rng.random() < 0.3)
            reduce = pick([mg.sum, mg.mean, mg.var, mg.logsumexp, mg.max, mg.min])
            return reduce(x + weight(x.shape), axes, bool(rng.integers(2)))
        case 5:
            return x.transpose(rng.permutation(x.ndim).tolist())
        case 6:
            return x.reshape(pick([(-1,), (length, -1), (-1, length), (1, length, -1)]))
        case 7:
            start, step = int(rng.integers(length)), pick([1, 1, 2, -1, -3])
            return x[(*before, pick([slice(start, None, step), start]))]
        case 8:
            return pick([mg.concatenate, mg.stack])([x, mg.tanh(x), weight(x.shape)], axis)
        case 9:
            index = [*before, rng.integers(-length, length, pick([(n,), (2, 3), ()]))]
            if x.ndim > 1 and axis and rng.random() < 0.5:
                index[0] = pick([0, rng.integers(len(x), size=index[-1].shape)])
            return x[tuple(index)]
        case 10:
            return mg.pad(x, rng.integers(3, size=(x.ndim, 2)), constant_values=pick([0, 1.5]))
        case 11:
            return pick([mg.softmax, mg.log_softmax, mg.cumsum])(x, axis)
        case 12 if 2 < x.ndim < 5:
            size = tuple(int(rng.integers(1, min(k, 3) + 1)) for k in x.shape[1:-1])
            view = mg.windows(x, size, pick([size, None, (2,) * len(size)]))
            if rng.random() < 0.5:
                return view.mean(tuple(range(-1 - len(size), -1)))
            return mg.tensordot(view, weight((*size, x.shape[-1], n)), len(size) + 1) / 5
        case 13 if x.ndim > 1:
            return x @ mg.tanh(x).swapaxes(-1, -2) / x.shape[-1] if x.shape[-2] < 99 else x
        case 14 if x.ndim < 4:
            return mg.expand_dims(x, axis) * weight((pick(SIZES[:6]), *x.shape[axis:]))
        case 15 | 16 if x.ndim > 1 and x.shape[-1] < 99:  # a loop with shared weights
            h, width = x.reshape(-1, x.shape[-1]), x.shape[-1]
            w, b, states = weight((width, 2 * width)) / width, weight((2, 2 * width)), []
            for _ in range(rng.integers(3, 7)):
                z, y = mg.split(h @ w + b[0], 2, axis=1)
                states.append(h := mg.sigmoid(z) * h + mg.tanh(y + h @ w[:, :width]))
            return mg.stack(states, 1) if rng.random() < 0.5 else h
        case 17 | 18 | 19 if x.size < 20_000:
            return scanned(rng, x, weight)
        case 20 if x.size < 3_000:  # a convolution with 3×3 windows
            rows = x.reshape(length, -1, 1, 1) * weight((pick(SIZES[:4]), pick(SIZES[:4])))
            view = mg.windows(mg.pad(rows, [(0, 0), (1, 1), (2, pick([0, 1])), (0, 0)]), (3, 3))
            return mg.tensordot(view, weight((3, 3, rows.shape[-1], pick(SIZES[:4]))), 3) / 5
        case 21:  # normalised by the batch
            deviation = x - x.mean(0)
            return mg.relu(deviation / mg.sqrt(mg.square(deviation).mean(0) + 0.5) + 0.01)
    return x * mg.sigmoid(x.sum(axis, keepdims=True) / length)


def scanned(rng, x, weight):
    """A loop over the rows of x, whose turn is itself a few random ops."""
    seed, weights = rng.integers(2**30), []

    def turn(carry, row):
        own, used = np.random.default_rng(seed), itertools.count()

        def shared(shape):
            if (i := next(used)) == len(weights):
                weights.append(weight(shape))
            return weights[i]

        y = carry[0] * mg.sigmoid(row) + carry[1] * shared(row.shape[-1:])
        z = y
        for _ in range(own.integers(3)):
            z = grow(own, z, shared)
        new = mg.tanh(y + (z if z.shape == y.shape else mg.tanh(z).mean()))
        return [(new, carry[0]), (new, row), (carry[1], new)][own.integers(3)], z

    init = mg.zeros_like(x[0]), x[-1]
    turn(init, x[0])  # which finds the weights, so that the loop's own turns change nothing
    (first, second), ys = mg.scan(turn, init, x[:6], reverse=bool(rng.integers(2)))
    return [ys, first + second, second + ys.mean()][rng.integers(3)]


def random_program(seed, dtype):
    """A function that returns a loss and all its gradients, and inputs for it."""
    values, arrays = np.random.default_rng(seed), []

    def forward(supply):
        rng = np.random.default_rng(seed)
        made = [supply(rng.choice(SIZES, rng.integers(1, 4)).tolist())]
        for _ in range(rng.integers(3, 12)):
            made.append(grow(rng, made[-1 - rng.integers(min(2, len(made)))], supply))
        return sum(mg.tanh(x).mean() for x in made[-3:]), made[-1]

    def draw(shape):
        arrays.append(values.normal(size=shape).astype(dtype))
        return mg.Tensor(arrays[-1])

    def function(*inputs):
        def run(inputs):
            supply = iter(inputs)
            return forward(lambda shape: next(supply))

        return mg.value_and_grad(lambda inputs: run(inputs)[0])(list(inputs)), run(inputs)[1]

    forward(draw)
    return function, arrays


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_program(seed, backend, agree):
    mg.config.set_threads(1 + seed % 3)
    function, arrays = random_program(seed, ["float64", "float32"][seed % 2])
    agree(function, *arrays)


@pytest.mark.parametrize("seed", range(1000, 1000 + PROGRAMS // 2))
def test_every_kernel_shared_among_threads(seed, agree, monkeypatch):
    """With no threshold in the way, small programs go through each path that large ones do."""
    pytest.importorskip("llvmlite")
    from minigrad.compiler.backends.llvm import runner
    from minigrad.compiler.kernels import batch, cutting, padding
    from minigrad.compiler.passes import recomputing, winograd

    small = {"WORTH_THREADS": 0, "WORTH_CUTTING": 0, "SLICE": 512, "REREAD": 256 * (1 + seed % 7)}
    for name, value in small.items():
        monkeypatch.setattr(cutting, name, value)
        if hasattr(batch, name):
            monkeypatch.setattr(batch, name, value)
    for name in ("WORTH_WAKING", "WORTH_SHARING"):
        monkeypatch.setattr(runner, name, 0)
    monkeypatch.setattr(padding, "CRITICAL", 64)
    monkeypatch.setattr(recomputing, "LARGE", 4 ** (seed % 4))
    monkeypatch.setattr(winograd, "TRANSFORMING", -1)
    mg.config.set_threads(1 + seed % 4)
    function, arrays = random_program(seed, "float64")
    agree(function, *arrays)


@pytest.mark.parametrize("cpu", ["haswell", "x86-64"])
@pytest.mark.parametrize("seed", range(2000, 2000 + PROGRAMS // 4))
def test_smaller_instruction_sets(seed, cpu, agree, monkeypatch):
    pytest.importorskip("llvmlite")
    from minigrad.compiler.backends.llvm import machine

    host = machine.host()
    if "+avx2" not in host.features:
        pytest.skip("needs a processor with AVX2")
    features = {"haswell": "+avx,+avx2,+fma", "x86-64": "+sse2"}[cpu]
    monkeypatch.setattr(machine, "host", lambda: host._replace(cpu=cpu, features=features))
    function, arrays = random_program(seed, ["float64", "float32"][seed % 2])
    agree(function, *arrays)


@pytest.mark.parametrize("system", [os.name, "nt"])
@pytest.mark.parametrize(
    ("triple", "magic", "processor"),
    [
        ("aarch64-unknown-linux-gnu", b"\x7fELF", 183),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe", 183),
        ("x86_64-pc-windows-msvc", b"\x64\x86", 62),
    ],
)
def test_code_compiles_for_other_platforms(triple, magic, processor, system, monkeypatch):
    llvm = pytest.importorskip("llvmlite.binding")
    from minigrad.compiler.backends.llvm import NativeRunner, driver, machine

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    monkeypatch.setattr(llvm.targets, "os", SimpleNamespace(name=system))
    other = machine.Machine(triple, "", "")
    texts = [driver.text(other)]
    for seed in range(3):
        function, arrays = random_program(seed, "float32")
        program = trace(function, arrays, ["x"] * len(arrays)).program
        plan = pipeline.run(program, other.target(1), NativeRunner.last_pass)
        texts.append(NativeRunner.source(plan, "program"))
    for text in texts:
        module = llvm.parse_assembly(text)
        module.triple = triple
        module.verify()
        code = other.generator().emit_object(module)
        if system == "nt":  # there, llvmlite's just-in-time code is ELF for every platform
            assert code.startswith(b"\x7fELF") and code[18] == processor
        else:
            assert code.startswith(magic)


def test_arm_waits_with_isb_and_flushes_denormals():
    llvm = pytest.importorskip("llvmlite.binding")
    from minigrad.compiler.backends.llvm import driver, machine

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = machine.Machine("aarch64-unknown-linux-gnu", "", "")
    assembly = arm.generator().emit_assembly(llvm.parse_assembly(driver.text(arm))).lower()
    assert "\tisb" in assembly and "\tyield" not in assembly
    assert "msr\tfpcr" in assembly and "#0x1000000" in assembly  # the flush-to-zero bit
