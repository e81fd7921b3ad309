"""What it costs to start, to compile, to grow, and to share the machine."""

import functools
import resource
import statistics
import subprocess
import sys
import time

import timing
import workloads
from training import step_seconds
from workloads import Workload


def stopwatch(function) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def import_seconds() -> float:
    return stopwatch(lambda: __import__("minigrad"))  # NumPy is loaded already


def eager_op(library: str) -> float:
    module = timing.load(library)
    make = module.Tensor if library == "minigrad" else module.tensor
    x = make([0.5] * 8, requires_grad=True)

    def chain():
        y = x
        for _ in range(100):
            y = module.tanh(y * x + x)
        y.sum().backward()

    return timing.seconds(chain) / 300


def launch(epochs: int, library: str) -> float:
    import with_keras

    workload = Workload((20, 8), (("lstm", 24),), 32)
    with_keras.build(timing.load(library), workload).fit(
        *workload.data(512), epochs=epochs, verbose=0
    )
    return mebibytes()


def model(workload: Workload, **options):
    import with_keras

    return with_keras.build(timing.load("minigrad"), workload, **options)


def first_fits(workload) -> list[float]:
    """Seconds for a first one-batch fit, which compiles, and for a later step; and the memory."""
    workload = Workload(*workload)
    net, (x, y) = model(workload, jit_compile=True), workload.data(10 * workload.batch)
    n = workload.batch
    first = stopwatch(lambda: net.fit(x[:n], y[:n], batch_size=n, verbose=0))
    return [first, timing.seconds(lambda: net.fit(x, y, batch_size=n, verbose=0)) / 10, mebibytes()]


def awkward(job: str, jit_compile) -> float:
    """Seconds for a job that compiling cannot help."""
    workload = Workload((None, 8), (("lstm", 32),), 16)
    net = model(workload, jit_compile=jit_compile)
    lengths = [30] if job == "one batch" else [10 + 7 * i % 41 for i in range(400)]
    batches = [workload._replace(shape=(n, 8)).data(16) for n in lengths]
    return stopwatch(lambda: net.fit(iter(batches), verbose=0))


def peak() -> float:
    """The GFLOP/s of one core on a large product in NumPy, as a yardstick."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    a = np.ones((2048, 2048), np.float32)
    with threadpool_limits(1):
        return 2 * 2048**3 / timing.seconds(lambda: a @ a) / 1e9


def median(function, *args) -> float:
    return statistics.median(timing.elsewhere(function, *args) for _ in range(5))


def main() -> None:
    timing.header("Measure", "Result")
    timing.row("NumPy's matrix product on one core", f"{timing.elsewhere(peak):.0f} GFLOP/s")
    timing.row("`import minigrad`, after NumPy", f"{median(import_seconds) * 1e3:.0f} ms")
    ours, theirs = (timing.elsewhere(eager_op, name) * 1e6 for name in ("minigrad", "torch:1"))
    timing.row("Eager op, forward and backward", f"{ours:.1f} µs; PyTorch {theirs:.1f} µs")
    for library in ("minigrad", "keras"):
        run = functools.partial(timing.elsewhere, launch, 10, library)
        seconds, memory = statistics.median(stopwatch(run) for _ in range(3)), run()
        timing.row(f"Launch to a trained LSTM(24), {library}", f"{seconds:.2f} s, {memory:.0f} MiB")
    firsts = {
        name: timing.elsewhere(first_fits, tuple(w))[0] for name, w in workloads.WORKLOADS.items()
    }
    timing.row("Tracing and compiling, s", ", ".join(f"{k} {s:.2f}" for k, s in firsts.items()))
    for job in ("one batch", "changing lengths"):
        ratio = median(awkward, job, "auto") / median(awkward, job, False)
        timing.row(f"Default against eager: {job}", f"{ratio:.2f}×")
    for steps, batch in ((30, 16), (300, 16), (2000, 16), (30, 160)):
        first, step, memory = timing.elsewhere(first_fits, ((steps, 8), (("lstm", 32),), batch))
        result = f"{timing.micro(step)} µs a step, compiled in {first:.1f} s, {memory:.0f} MiB"
        timing.row(f"LSTM(32), {steps} steps, batch {batch}", result)

    names = ("gru", "mnist_mlp", "lenet", "lstm")
    alone = [timing.elsewhere(step_seconds, "minigrad:1", name) for name in names]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            busy = [timing.elsewhere(step_seconds, "minigrad", name) for name in names]
        finally:
            spinner.kill()
    ratios = [f"{name} {b / a:.2f}×" for name, a, b in zip(names, alone, busy, strict=True)]
    timing.row("With a core kept busy, against one thread", ", ".join(ratios))


if __name__ == "__main__":
    main()
