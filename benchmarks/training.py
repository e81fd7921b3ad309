"""One float32 Adam step through `fit`, shuffling included, beside PyTorch, JAX and Keras.

python benchmarks/training.py                    the nine workloads
python benchmarks/training.py lstm random{0..5}  chosen ones, and sizes drawn at random
"""

import argparse
import statistics

import timing
import workloads


def step_seconds(library: str, name: str) -> float:
    workload = workloads.find(name)
    steps = int(min(2000, max(8, 1e10 // workload.flops())))
    x, y = workload.data(steps * workload.batch)
    contender = timing.contender(library, workload)
    return timing.seconds(lambda: contender.fit(x, y)) / steps


def chart(ratios: dict[str, float], path: str) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 0.9 + 0.32 * len(ratios)), layout="constrained").subplots()
    axes.bar_label(axes.barh(list(ratios), ratios.values(), color="#0072b2"), fmt=" %.1f×")
    axes.axvline(1, color="#1f2933", linestyle="--", linewidth=1)
    axes.set(xlabel="times as fast as the fastest of PyTorch, JAX and Keras (dashed: level)")
    axes.set(xscale="log", xlim=(0.8, 1.6 * max(ratios.values())))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(workloads.WORKLOADS))
    parser.add_argument("--chart", help="a file to draw the ratios in")
    parser.add_argument("--rounds", type=int, default=3, help="of minigrad and the two best peers")
    options = parser.parse_args()
    libraries = ["minigrad", "minigrad:1", "numpy", *timing.TRAINING_PEERS]
    timing.header(
        *("Workload", "minigrad", "1 thread", "No llvmlite", "PyTorch", "JAX"),
        *("JAX, one scan", "Keras", "Ratio", "GFLOP/s"),
    )
    ratios = {}
    for name in options.names:
        t = {library: timing.elsewhere(step_seconds, library, name) for library in libraries}
        # A virtual machine's speed comes and goes, so the closest rivals take turns again.
        rivals = ["minigrad", *sorted(timing.TRAINING_PEERS, key=t.__getitem__)[:2]]
        for library in rivals * (options.rounds - 1):
            t[library] = min(t[library], timing.elsewhere(step_seconds, library, name))
        ratios[name] = t[timing.fastest(t)] / t["minigrad"]
        torch, flops = min(t["torch:1"], t["torch:2"]), workloads.find(name).flops()
        times = [t["minigrad"], t["minigrad:1"], t["numpy"], torch]
        times += [t["jax"], t["jax:scan"], t["keras"]]
        label = name if name in workloads.WORKLOADS else workloads.find(name)[:3]
        timing.row(
            label,
            *map(timing.micro, times),
            f"{ratios[name]:.1f}×",
            round(flops / t["minigrad"] / 1e9),
        )
    print(f"\nµs a step. Geometric mean ratio: {statistics.geometric_mean(ratios.values()):.1f}×")
    if options.chart:
        chart(ratios, options.chart)


if __name__ == "__main__":
    main()
