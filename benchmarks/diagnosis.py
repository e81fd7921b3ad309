"""How often `diagnose` finds a planted fault, and how often it raises a false alarm.

    python benchmarks/diagnosis.py DATA_FOLDER [--models tuning] [--seeds 0 1] [--only FAULT ...]
    python benchmarks/diagnosis.py DATA_FOLDER --time

The folder is that of real_data.py. The limits in minigrad/teaching/diagnosis/ were chosen on the
"tuning" models, and the rates are reported on the others. Each model is examined healthy, both new
and trained, and then with each fault: some as it starts, and some after training with the fault.
"""

import argparse
import functools
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from real_data import encode, read_table, repeated_words

import minigrad as mg
from minigrad import initializers, layers, ops, optimizers

SPARSE, BINARY = "sparse_categorical_crossentropy", "binary_crossentropy"
STEPS = 120  # of training


@functools.cache
def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The inputs, scaled to about 1, and the targets."""
    if name in ("images", "pixels", "rows"):
        with np.load(folder / "mnist_5k.npz") as data:
            x, y = data["x"].astype("float32") / 255, data["y"]
        return {"images": x[..., None], "pixels": x.reshape(-1, 784), "rows": x}[name], y
    if name == "sunspots":
        counts = np.loadtxt(folder / "sunspots.csv", delimiter=",", skiprows=1)[:, 1]
        windows = np.lib.stride_tricks.sliding_window_view(counts / 100, 21)[:288]
        return windows[:, :20, None], windows[:, 20]
    if name == "characters":
        text = (folder / "tinyshakespeare.txt").read_text(encoding="utf-8")[:120_001]
        ids = np.unique(list(text), return_inverse=True)[1]
        return ids[:-1].reshape(-1, 30), ids[1:].reshape(-1, 30)
    if name == "reviews":
        rows = read_table(folder / "sentence_polarity.tsv")[:4000]
        sentences = [text.split() for _, text in rows]
        return encode(sentences, repeated_words(sentences), 30), np.array([int(r[0]) for r in rows])
    table: dict[str, list[list[str]]] = {}
    for split, sentence, word, tag, _ in read_table(folder / "ud_ewt_pos.tsv"):
        table.setdefault(split + sentence, []).append([word.lower(), tag])
    words, tags = ([[pair[i] for pair in pairs] for pairs in table.values()] for i in (0, 1))
    return encode(words, repeated_words(words), 25), encode(tags, repeated_words(tags), 25)


@dataclass(frozen=True)
class Plan:
    """A model: a `front`, hidden layers of one `kind` and these `widths`, a `neck` and a head."""

    data: str
    kind: Callable[..., Any]
    widths: tuple[int, ...]
    activation: str
    optimizer: Any = optimizers.Adam
    rate: float = 1e-3
    front: Callable[[], list[Any]] = list
    after: Callable[[], list[Any]] = list  # follows each hidden layer
    neck: Callable[[], list[Any]] = list
    options: tuple[tuple[str, Any], ...] = ()  # for each hidden layer
    head: tuple[tuple[str, Any], ...] = ()
    loss: str | None = None
    scale: float = 1
    shuffled: bool = False

    @property
    def is_recurrent(self) -> bool:
        return self.kind in (layers.SimpleRNN, layers.GRU, layers.LSTM, two_way)

    def using(self, **options: Any) -> "Plan":
        return replace(self, options=(*self.options, *options.items()))

    def build(self, x: np.ndarray, y: np.ndarray) -> mg.Model:
        stack = [mg.Input(x.shape[1:], dtype=x.dtype.name if x.dtype.kind == "i" else None)]
        stack += self.front()
        for i, width in enumerate(self.widths, 1):
            options = {"activation": self.activation, **dict(self.options)}
            if self.is_recurrent:
                options["return_sequences"] = y.ndim > 1 or i < len(self.widths)
            stack += [self.kind(width, **options), *(self.after() if i < 3 else [])]
        units, activation, loss = int(y.max()) + 1, "softmax", SPARSE
        if self.data in ("sunspots", "reviews"):
            units, activation, loss = (
                (1, None, "mse") if self.data == "sunspots" else (1, "sigmoid", BINARY)
            )
        head = layers.Dense(units, **{"activation": activation, **dict(self.head)})
        model = mg.Sequential([*stack, *self.neck(), head])
        model.compile(self.optimizer(self.rate), self.loss or loss)
        return model


def conv(width: int, **options: Any) -> Any:
    return layers.Conv2D(width, 3, padding="same", **options)


def conv_5(width: int, **options: Any) -> Any:
    return layers.Conv2D(width, 5, padding="same", **options)


def conv_1d(width: int, **options: Any) -> Any:
    return layers.Conv1D(width, 3, padding="same", **options)


def two_way(width: int, **options: Any) -> Any:
    return layers.Bidirectional(layers.LSTM(width, **options))


def of(*recipes: Any) -> Callable[[], list[Any]]:
    """Makes new layers each time. A recipe is a class, or a tuple of one and its arguments."""
    return lambda: [r[0](*r[1:]) if isinstance(r, tuple) else r() for r in recipes]


def words(width: int, masked: bool = True) -> Callable[[], list[Any]]:
    return lambda: [layers.Embedding(6000, width, mask_zero=masked)]


Dense, SGD, RMSprop = layers.Dense, optimizers.SGD, optimizers.RMSprop
FLAT, POOL, LETTERS = of(layers.Flatten), of(layers.MaxPooling2D), of((layers.Embedding, 70, 16))
MOMENTUM = functools.partial(SGD, momentum=0.9)
MODELS = {
    "tuning": {
        "dense relu": Plan("pixels", Dense, (64, 32), "relu"),
        "dense sigmoid": Plan("pixels", Dense, (32,), "sigmoid", SGD, 0.5),
        "dense series": Plan("sunspots", Dense, (16, 16), "tanh", SGD, 0.02, FLAT),
        "conv": Plan("images", conv, (8, 16), "relu", RMSprop, after=POOL, neck=FLAT),
        "conv text": Plan(
            "reviews",
            conv_1d,
            (32,),
            "relu",
            rate=3e-3,
            front=words(16, False),
            neck=of(layers.GlobalMaxPooling1D),
        ),
        "rnn series": Plan("sunspots", layers.SimpleRNN, (16,), "tanh", rate=3e-3),
        "lstm rows": Plan("rows", layers.LSTM, (32,), "tanh", rate=1e-2),
        "gru text": Plan("reviews", layers.GRU, (16,), "tanh", rate=3e-3, front=words(16)),
        "rnn letters": Plan(
            "characters", layers.SimpleRNN, (48,), "tanh", rate=1e-2, front=LETTERS
        ),
    },
    "held_out": {
        "dense dropout": Plan(
            "pixels", Dense, (128, 64, 32), "relu", MOMENTUM, 0.02, after=of((layers.Dropout, 0.2))
        ),
        "dense tanh": Plan("pixels", Dense, (100, 50), "tanh", RMSprop),
        "dense gelu": Plan("sunspots", Dense, (32, 32), "gelu", rate=5e-3, front=FLAT),
        "dense text": Plan(
            "reviews",
            Dense,
            (24,),
            "relu",
            rate=5e-3,
            front=lambda: [*words(24)(), layers.GlobalAveragePooling1D()],
        ),
        "lenet": Plan(
            "images",
            conv_5,
            (6, 12),
            "tanh",
            SGD,
            0.1,
            after=of((layers.AveragePooling2D, 2)),
            neck=FLAT,
        ),
        "conv norm": Plan(
            "images",
            conv,
            (8, 12),
            "relu",
            rate=2e-3,
            after=of(layers.BatchNormalization, layers.MaxPooling2D),
            neck=FLAT,
        ),
        "conv series": Plan("sunspots", conv_1d, (16, 16), "relu", rate=2e-3, neck=FLAT),
        "rnn rows": Plan("rows", layers.SimpleRNN, (64,), "tanh", rate=2e-3),
        "gru series": Plan("sunspots", layers.GRU, (16, 16), "tanh", RMSprop, 5e-3),
        "lstm letters": Plan("characters", layers.LSTM, (64,), "tanh", rate=1e-2, front=LETTERS),
        "lstm tags": Plan("tags", two_way, (24,), "tanh", rate=1e-2, front=words(24)),
    },
}


def faults(plan: Plan, seed: int) -> dict[str, Plan]:
    """The plan with each fault that it can have. The seed chooses among ways and strengths."""

    def pick(*choices: Any) -> Any:
        return choices[seed % len(choices)]

    def scaled(variance: float) -> Any:
        return initializers.VarianceScaling(variance)

    constant, width = initializers.Constant, plan.widths[-1]
    rectified = replace(plan, activation="relu")
    squashed = plan if plan.is_recurrent else replace(plan, activation=pick("tanh", "sigmoid"))
    cut = pick(ops.stop_gradient, lambda x: x.detach(), lambda x: (x > 0).astype("float32"))
    found = {
        "dead": rectified.using(bias_initializer=constant(pick(-5, -10, -3))),
        "saturated": squashed.using(
            kernel_initializer=initializers.RandomNormal(
                0, pick(5, 20, 10) * (1 if plan.data in ("pixels", "rows") else 10)
            )
        ),
        "symmetric": replace(plan, head=(("kernel_initializer", constant(0.05)),)).using(
            kernel_initializer=constant(pick(0.02, 0.1, 0.01))
        ),
        "no_gradient": replace(plan, neck=lambda: [*plan.neck(), layers.Lambda(cut)]),
        "rate_too_high": replace(plan, rate=plan.rate * pick(1000, 300, 3000)),
        "rate_too_low": replace(plan, rate=plan.rate / pick(1e4, 1e3, 1e5)),
        "guessing": replace(plan, shuffled=True),
    }
    if plan.is_recurrent:
        simple = replace(plan, kind=layers.SimpleRNN)
        found["vanishing"] = simple.using(
            recurrent_initializer=initializers.Orthogonal(pick(0.2, 0.4, 0.05))
        )
        found["exploding"] = replace(simple, activation=pick("tanh", "relu", "linear")).using(
            recurrent_initializer=initializers.Orthogonal(pick(3, 2.5, 1.5))
        )
    else:
        deep = replace(plan, widths=(min(width, 32),) * pick(8, 10, 7))
        found["vanishing"] = pick(
            replace(deep, activation="sigmoid"), deep.using(kernel_initializer=scaled(0.05))
        )
        found["exploding"] = replace(deep, activation="relu").using(
            kernel_initializer=scaled(pick(20, 10, 50))
        )
    if plan.data in ("pixels", "images", "rows", "sunspots"):
        found["input_scale"] = replace(plan, scale=pick(255, 100, 1e-3))
    if plan.data == "sunspots":
        found["wrong_loss"] = replace(plan, head=(("activation", pick("sigmoid", "tanh")),))
    else:
        found["wrong_loss"] = replace(plan, head=(("activation", pick("tanh", None, "relu")),))
    return found


def examine(plan: Plan, folder: Path, seed: int, trained: bool) -> tuple[Any, float]:
    mg.utils.set_random_seed(seed)
    x, y = load(folder, plan.data)
    x = x if plan.scale == 1 else x * plan.scale
    model = plan.build(x, y)
    if plan.shuffled:  # few rows would be learnt by heart, so give each several wrong targets
        rng = np.random.default_rng(seed)
        x = x[rng.integers(len(x), size=32 * STEPS * 3)]
        y = y[rng.integers(len(y), size=len(x))]
    if trained:
        rows = np.resize(np.random.permutation(len(x)), 32 * STEPS)
        try:
            model.fit(x[rows], y[rows], verbose=0)
        except ValueError as error:  # a NaN, or a loss that refuses the output
            if not isinstance(error, optimizers.NotFiniteError) and not plan.head:
                raise
    start = time.perf_counter()
    return mg.diagnose(model, x, y), time.perf_counter() - start


def time_it(folder: Path) -> None:
    """The seconds of a diagnosis of each new model: healthy, and with the fault that costs most."""
    for name, plan in MODELS["held_out"].items():
        cases = plan, faults(plan, 0)["rate_too_high"]
        healthy, faulty = (examine(case, folder, 0, trained=False)[1] for case in cases)
        print(f"{name:<14} healthy {healthy:.2f} s, rate too high {faulty:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plant faults, and count what diagnose finds.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", choices=MODELS, default="held_out")
    parser.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8])
    parser.add_argument("--only", nargs="*", help="the faults to plant, or healthy; by default all")
    parser.add_argument("--time", action="store_true", help="only time it, on each model")
    arguments = parser.parse_args()
    if arguments.time:
        return time_it(arguments.folder)
    runs: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for place, (name, plan) in enumerate(MODELS[arguments.models].items()):
        for seed in arguments.seeds:
            cases = [("healthy", plan, False), ("healthy", plan, True)]
            for i, (kind, faulty) in enumerate(faults(plan, seed).items()):
                cases.append((kind, faulty, kind == "guessing" or (place + seed + i) % 3 == 0))
            for kind, case, trained in cases:
                if arguments.only and kind not in arguments.only:
                    continue
                report, _ = examine(case, arguments.folder, seed, trained)
                kinds = sorted({finding.kind for finding in report.findings})
                is_right = not kinds if kind == "healthy" else kind in kinds
                runs[kind] += 1
                right[kind] += is_right
                if not is_right:
                    state = "trained" if trained else "new"
                    print(
                        f"{name}, seed {seed}, {state}: {kind}, but found {kinds}.",
                        report.summary,
                        flush=True,
                    )
    for kind in runs:
        print(f"{kind:<14} {right[kind]:3} of {runs[kind]:3}")
    healthy, quiet = runs.pop("healthy", 0), right.pop("healthy", 0)
    print(f"Faults found: {right.total()} of {runs.total()}")
    print(f"Healthy runs with no alarm: {quiet} of {healthy}")


if __name__ == "__main__":
    main()
