"""Training steps a second in Chromium, with nothing drawn, and the size and cost of each bundle.

    python benchmarks/webassembly.py

It needs playwright, and `chromium` on PATH.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import minigrad as mg
from minigrad import layers
from minigrad.compiler.backends import wasm

MODELS = {
    "LSTM(16), 20 steps": ((20, 1), [layers.LSTM(16)]),
    "MLP 2-64-64": ((2,), [layers.Dense(64, "relu"), layers.Dense(64, "relu")]),
}
RATE = """async ([source, bundle, arrays, seconds]) => {
  const {load} = await import(URL.createObjectURL(new Blob([source], {type: "text/javascript"})));
  const {train} = (await load(bundle)).programs;
  arrays.forEach((x, i) => train.inputs[i].values.set(x));
  const rate = () => {
    let steps = 0;
    for (const end = performance.now() + 1000 * seconds; performance.now() < end; steps++)
      train.run();
    return steps / seconds;
  };
  return rate(), rate();  // the browser optimises the code during the first
}"""


def measure(page, shape, hidden, seconds):
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(32, *shape)).astype("float32"), rng.integers(3, size=32, dtype="i")
    model = mg.Sequential([mg.Input(shape), *hidden, layers.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    start = time.perf_counter()
    bundle = wasm.bundle({"train": wasm.Function(lambda *batch: model.train_step(batch), arrays)})
    took = time.perf_counter() - start
    source = Path(wasm.__file__).with_name("machine.js").read_text("utf-8")
    rate = page.evaluate(RATE, [source, bundle, [x.ravel().tolist() for x in arrays], seconds])
    return (
        f"{rate:,.0f} steps a second, {len(json.dumps(bundle)) / 1000:.0f} kB, made in {took:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each model")
    seconds = parser.parse_args().seconds
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, model in MODELS.items():
            print(f"{name}: {measure(page, *model, seconds)}")
