"""Bundles run in Chromium, and give what eager Python gives."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.backends import wasm
from minigrad.compiler.trace import TraceError
from minigrad.engine import tree

from .test_random_programs import PROGRAMS, random_program

pytest.importorskip("llvmlite")

LOAD = """async ([source, bundle]) => {
  window.wasm ??= await import(URL.createObjectURL(new Blob([source], {type: "text/javascript"})));
  window.machine = await wasm.load(JSON.parse(bundle));
}"""
RUN = """async ([name, inputs]) => {
  const bytes = ({values}) => new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  const program = machine.programs[name];
  for (const [i, text] of inputs.entries())
    bytes(program.inputs[i]).set(new Uint8Array(await wasm.unpacked(text)));
  const sent = (_, x) => x?.shape ? [x.values.constructor.name, x.shape, bytes(x).join()] : x;
  try {
    return JSON.stringify({result: program.run()}, sent);
  } catch (error) {
    if (!(error instanceof wasm.GuardError)) throw error;
    return JSON.stringify({reasons: error.reasons, message: error.message});
  }
}"""


class GuardError(Exception):
    """Its arguments are the message and the reasons."""


class Machine:
    """A bundle that is loaded in a page."""

    def __init__(self, page, functions, **variables):
        functions = {name: wasm.Function(f, arrays) for name, (f, *arrays) in functions.items()}
        self.bundle, self.evaluate = wasm.bundle(functions, variables), page.evaluate
        source = Path(wasm.__file__).with_name("machine.js").read_text("utf-8")
        page.evaluate(LOAD, [source, json.dumps(self.bundle)])

    def run(self, name, *arrays):
        sent = json.loads(self.evaluate(RUN, [name, [wasm.packed(x.tobytes()) for x in arrays]]))
        if "reasons" in sent:
            raise GuardError(sent["message"], sent["reasons"])
        return received(sent["result"])


def received(x):
    match x:
        case [str(kind), shape, text] if kind.endswith("Array"):
            dtype = kind.removeprefix("Big").removesuffix("Array").lower()
            return np.fromstring(text, np.uint8, sep=",").view(dtype).reshape(shape)
        case list():
            return list(map(received, x))
        case dict():
            return {key: received(item) for key, item in x.items()}
    return x


@pytest.fixture(scope="module")
def load(browser):
    page = browser.new_page()
    return lambda functions, **variables: Machine(page, functions, **variables)


@pytest.mark.parametrize("seed", range(3000, 3000 + PROGRAMS // 4))
def test_random_program(seed, load):
    dtype, limit = [("float64", 1e-10), ("float32", 2e-4)][seed % 2]
    function, arrays = random_program(seed, dtype)
    machine = load({"f": (function, *arrays)})
    machine.run("f", *[x / 2 for x in arrays])  # the next run starts on used memory
    wanted = tree.leaves(function(*map(mg.Tensor, arrays)))
    for got, want in zip(tree.leaves(machine.run("f", *arrays)), wanted, strict=True):
        size = np.abs(want.numpy()).max(initial=1)
        np.testing.assert_allclose(got, want.numpy(), limit, limit * size, strict=True)


@pytest.fixture
def training(load):
    """An LSTM with dropout, its data, and a machine that trains it and predicts with it."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(4, 8, 20, 2)).astype("f"), rng.integers(3, size=(4, 8), dtype="i")
    layers = [mg.layers.LSTM(4), mg.layers.Dropout(0.3), mg.layers.Dense(3, "softmax")]
    model = mg.Sequential([mg.Input((20, 2)), *layers])
    model.compile(mg.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    model.optimizer.build(model.trainable_weights)

    def train(x, y):
        loss = mg.losses.sparse_categorical_crossentropy(y, model(x, training=True)).mean()
        model.optimizer.minimize(loss, model.trainable_weights)
        return {"loss": loss}

    functions = {"train": (train, x[0], y[0]), "predict": (model, x[0, :3])}
    return load(functions, rate=model.optimizer.learning_rate), model, train, x, y


def test_programs_share_their_variables_and_train_as_python_does(training):
    machine, model, train, x, y = training
    assert int(model.optimizer.iterations) == 0
    for step, batch in enumerate(zip(x, y, strict=True)):
        if step == 2:
            machine.evaluate("machine.variables.rate.values[0] = 0.2")
            model.optimizer.learning_rate = 0.2
        want = train(*map(mg.Tensor, batch))["loss"].item()
        assert machine.run("train", *batch)["loss"] == pytest.approx(want, rel=1e-4)
    np.testing.assert_allclose(machine.run("predict", x[1, :3]), model(x[1, :3]), atol=1e-4)

    # Going back, and a step that fails
    machine.evaluate("void (window.saved = machine.snapshot())")
    losses = [machine.run("train", x[0], y[0])["loss"] for _ in range(2)]
    machine.evaluate("machine.restore(saved)")
    with pytest.raises(GuardError, match="NaN") as caught:
        machine.run("train", x[0] * np.nan, y[0])
    assert caught.value.args[1] == ["nonfinite"]
    with pytest.raises(GuardError):
        machine.run("train", x[0], y[0] + 3)
    assert machine.evaluate("machine.snapshot().every((byte, i) => byte === saved[i])")
    assert [machine.run("train", x[0], y[0])["loss"] for _ in range(2)] == losses
    assert losses[0] != losses[1]
    machine.evaluate("machine.reset()")
    assert machine.evaluate("machine.variables.rate.values[0]") == np.float32(0.05)
    with pytest.raises(Exception, match="A snapshot of this machine"):
        machine.evaluate("machine.restore(saved.subarray(1))")


def test_a_guard_that_fails_gives_its_reason_and_changes_nothing(load):
    count, table = mg.Variable(0.0), mg.Variable([1.0, 2.0, 4.0])

    def looked_up(i):
        count.assign_add(1.0)
        return mg.scan(lambda total, i: (total + table[i], None), mg.zeros(()), i)[0]

    def branching(x):
        count.assign_add(1.0)
        return x * 2 if x > 0 else x

    rows, one = np.arange(30, dtype="i") % 3, np.array(1, "f")
    machine = load({"loop": (looked_up, rows), "if": (branching, one)}, count=count)
    assert (machine.run("loop", rows), machine.run("if", one)) == (70, 2)
    for name, bad, reason in (
        ("loop", rows + (np.arange(30) == 17), "index"),
        ("if", -one, "branch"),
    ):
        with pytest.raises(GuardError, match=f'"{name}" stopped') as caught:
            machine.run(name, bad.astype("i" if name == "loop" else "f"))
        assert caught.value.args[1] == [reason]
    assert machine.evaluate("machine.variables.count.values[0]") == 2
    assert count.item() == 0


def test_wide_weights_are_shared_and_each_program_keeps_its_inputs_and_results(load):
    rng = np.random.default_rng(0)
    w, x = mg.Variable(rng.normal(size=(8, 256)).astype("f")), rng.normal(size=(5, 8)).astype("f")
    spare = mg.Variable([1, 2], False, dtype="int32")
    functions = {
        "product": (lambda x: {"y": [mg.tanh(x @ w), None], "name": "</script>"}, x),
        "halve": (lambda: w.assign(w / 2).sum(),),
    }
    machine = load(functions, w=w, spare=spare)
    first = machine.run("product", x)
    assert (first["y"][1], first["name"]) == (None, "</script>")
    machine.run("halve")
    assert machine.evaluate("machine.programs.product.result.y[0].values[7]") == first["y"][0][0, 7]
    np.testing.assert_allclose(
        machine.run("product")["y"][0], np.tanh(x @ w.numpy() / 2), atol=1e-5
    )
    assert machine.evaluate("[...machine.variables.w.values]") == (w / 2).ravel().tolist()
    assert machine.evaluate("[...machine.variables.spare.values]") == [1, 2]


def test_a_variable_that_decays_ends_at_zero_and_not_among_the_denormals(load):
    w = mg.Variable([1.5e-38, -1.5e-38, 3e-38, np.inf], dtype="float32")
    machine = load({"decay": (lambda: mg.log(abs(w.assign(w / 2))),)}, w=w)
    halves = w.numpy() / 2
    np.testing.assert_allclose(machine.run("decay"), np.log(abs(halves)), rtol=1e-6)
    assert machine.evaluate("[...machine.variables.w.values]") == [0, 0, halves[2], np.inf]


def test_what_a_page_cannot_run_is_refused_by_name():
    cube = mg.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2)
    w = mg.Variable(1.0)
    refused = {
        "primitive 'cube'": cube,
        "random numbers": lambda x: x + np.random.rand(),
        "into an array or a number": lambda x: x * float(x.sum()),
        "'astype' with float32 .* float16": lambda x: x.astype("float16"),
        "`.grad` that an earlier call left": lambda x: (w * x).sum().backward(),
    }
    for message, function in refused.items():
        with pytest.raises(TraceError, match=f"'mine' cannot run in a web page.*{message}"):
            wasm.bundle({"mine": wasm.Function(function, [np.ones(3, "f")])})
    assert w.grad is None
    with pytest.raises(TypeError, match="'rate' is no Variable"):
        wasm.bundle({}, {"rate": w * 2})


def test_a_missing_llvmlite_is_named():
    script = "import sys; sys.modules['llvmlite'] = None\n"
    script += "from minigrad.compiler.backends import wasm; wasm.bundle({})"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ImportError: Making WebAssembly needs a working llvmlite" in error
