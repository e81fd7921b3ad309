"""The method that every benchmark shares: a process for each library, one after another."""

import json
import os
import statistics
import subprocess
import sys
import time

PEERS = ["torch:1", "torch:2", "jax", "keras"]  # a number is a count of threads
TRAINING_PEERS = [*PEERS, "jax:scan"]  # JAX with a whole epoch in one `lax.scan`


def seconds(function, repeats: int = 5, at_least: float = 0.1) -> float:
    """The median time of a call, after warming up for as long as it is then timed."""
    function()
    times = []
    for _ in range(repeats + 2):
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < at_least:
            function()
            calls += 1
        times.append(elapsed / calls)
    return statistics.median(times[2:])


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    import resource  # Windows has none

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def load(library: str):
    """Import a library such as "torch:2", "minigrad" or "numpy": minigrad without llvmlite."""
    name, _, threads = library.partition(":")
    os.environ["KERAS_BACKEND"] = "jax"
    if name == "numpy":
        sys.modules["llvmlite"], name = None, "minigrad"
    module = __import__(name)
    if threads:
        (module.set_num_threads if name == "torch" else module.config.set_threads)(int(threads))
    return module


def contender(library: str, workload):
    """An object with `fit`, `evaluate` and `predict` for the workload."""
    if library == "jax:scan":
        return __import__("with_jax").WholeEpoch(workload)
    module = load(library)
    if module.__name__ in ("torch", "jax"):
        return __import__(f"with_{module.__name__}").Contender(workload)
    return __import__("with_keras").Contender(module, workload)


def elsewhere(function, *args):
    """Call a function of the running script in a new process, and return its result."""
    script = os.path.abspath(sys.argv[0])
    name = os.path.basename(script).removesuffix(".py")
    code = f"import json, {name}; print(json.dumps({name}.{function.__name__}(*{args!r})))"
    # The peers get a malloc that keeps its memory: page faults can double PyTorch's time.
    keep = {"MALLOC_MMAP_THRESHOLD_": str(2**31 - 1), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=os.path.dirname(script),
        env=os.environ | (keep if any(x in TRAINING_PEERS for x in args[:1]) else {}),
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def fastest(times: dict[str, float]) -> str:
    return min((name for name in times if name in TRAINING_PEERS), key=times.__getitem__)


def row(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def micro(seconds: float) -> str:
    return f"{seconds * 1e6:,.{int(seconds < 1e-4)}f}"
