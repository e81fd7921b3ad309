"""A playground's size, the time to make it, its speed while it draws, and its memory over time.

    python benchmarks/playground.py [--seconds 5] [--minutes 2]

It needs playwright, and `chromium` on PATH.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import minigrad as mg
from minigrad import layers
from minigrad.cli import demo, play

RATES = """async (seconds) => {
  const look = () => [performance.now(), playground.steps, playground.frames];
  const before = look();
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  const [time, steps, frames] = look().map((x, i) => x - before[i]);
  return [1000 * steps / time, 1000 * frames / time];
}"""


def lstm():
    model = mg.Sequential([mg.Input((20, 2)), layers.LSTM(16), layers.Dense(1)])
    model.compile("adam", "mse")
    validation = mg.datasets.adding_task(128, 20)
    return mg.playground(model, *mg.datasets.adding_task(512, 20), validation_data=validation)


PAGES = {"LSTM(16), 20 steps, 512 sequences": lstm, **play.MADE_UP}
PAGES["text"] = lambda: play.text(demo.python_manual())


def start(tab, path):
    tab.goto(path.as_uri())
    tab.select_option("#speed", label="Fastest")
    tab.click("#play")
    tab.wait_for_timeout(1000)  # the browser optimises the code meanwhile


def watch_memory(tab, minutes):
    tools = tab.context.new_cdp_session(tab)
    for tenth in range(11):
        tools.send("HeapProfiler.collectGarbage")
        used = tools.send("Runtime.getHeapUsage")
        print(
            f"{minutes * tenth / 10:5.1f} minutes, {tab.evaluate('playground.steps'):>11,} steps: "
            f"heap {used['usedSize'] / 1e6:.1f} MB, "
            f"buffers {used.get('backingStorageSize', float('nan')) / 1e6:.1f} MB"
        )
        tab.wait_for_timeout(6000 * minutes * (tenth < 10))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="to time each page for")
    parser.add_argument("--minutes", type=float, default=2, help="to watch the LSTM's memory for")
    arguments = parser.parse_args()
    mg.random.seed(0)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1280, "height": 720})
        for number, (name, make) in enumerate(PAGES.items()):
            tab.goto("about:blank")  # so that the last page has stopped training
            before = time.perf_counter()
            path = make().save(Path(folder, f"{number}.html"))
            took = time.perf_counter() - before
            start(tab, path)
            steps, frames = tab.evaluate(RATES, arguments.seconds)
            print(
                f"{name}: {path.stat().st_size / 1000:.0f} kB, made in {took:.2f} s, "
                f"{steps:,.0f} steps and {frames:.0f} frames a second"
            )
        start(tab, Path(folder, "0.html"))
        watch_memory(tab, arguments.minutes)


if __name__ == "__main__":
    main()
