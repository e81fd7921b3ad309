"""The models that are timed, described once so that every library builds the same one.

A layer is ("dense", units), ("rnn" | "gru" | "lstm", units), ("conv", filters, size) with its ReLU
and 2x2 pooling, ("flatten",), ("embedding", words, width), ("block", heads) or ("average",).
Every model ends in a Dense head that gives logits.
"""

from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    shape: tuple[int, ...]  # of one row
    layers: tuple[tuple, ...]
    batch: int
    classes: int = 10

    def data(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        if self.layers[0][0] == "embedding":
            x = rng.integers(self.layers[0][1], size=(rows, *self.shape), dtype=np.int32)
        else:
            x = rng.standard_normal((rows, *self.shape), dtype=np.float32)
        return x, rng.integers(self.classes, size=rows, dtype=np.int32)

    def shapes(self) -> list[tuple[int, ...]]:
        """What a row looks like before each layer, and before the head."""
        shapes = [self.shape]
        for kind, *sizes in self.layers:
            shape = shapes[-1]
            if kind == "conv":
                shape = (*[(n - sizes[1] + 1) // 2 for n in shape[:2]], sizes[0])
            elif kind == "flatten":
                shape = (int(np.prod(shape)),)
            elif kind == "embedding":
                shape = (*shape, sizes[1])
            elif kind != "block":
                shape = (sizes[0] if sizes else shape[-1],)
            shapes.append(shape)
        return shapes

    def flops(self) -> int:
        """In the matrix products of one training step."""
        total = 0
        layers = [*self.layers, ("dense", self.classes)]
        for i, ((kind, *sizes), shape) in enumerate(zip(layers, self.shapes(), strict=True)):
            passes = 3 if i else 2  # the data needs no gradient
            if kind == "dense":
                total += passes * shape[0] * sizes[0]
            elif kind == "conv":
                places = (shape[0] - sizes[1] + 1) * (shape[1] - sizes[1] + 1)
                total += passes * places * sizes[1] ** 2 * shape[2] * sizes[0]
            elif kind in GATES:
                total += shape[0] * GATES[kind] * sizes[0] * (passes * shape[1] + 3 * sizes[0])
            elif kind == "block":
                total += 3 * shape[0] * shape[1] * (8 * shape[1] + 2 * shape[0])
        return 2 * self.batch * total


GATES = {"rnn": 1, "gru": 3, "lstm": 4}

WORKLOADS = {
    "xor": Workload((2,), (("dense", 8),), 4, classes=2),
    "spiral": Workload((2,), (("dense", 64), ("dense", 64)), 32, classes=3),
    "rnn": Workload((50, 8), (("rnn", 32),), 32),
    "gru": Workload((50, 16), (("gru", 64),), 32),
    "lstm_small": Workload((30, 8), (("lstm", 32),), 16),
    "mnist_mlp": Workload((784,), (("dense", 128),), 64),
    "lenet": Workload((28, 28, 1), (("conv", 6, 5), ("conv", 16, 5), ("flatten",)), 32),
    "convnet": Workload((28, 28, 1), (("conv", 32, 3), ("conv", 64, 3), ("flatten",)), 128),
    "lstm": Workload((50, 32), (("lstm", 128),), 32),
}


def find(name: str) -> Workload:
    """One of the nine, or "random7" for sizes drawn with seed 7."""
    if name in WORKLOADS:
        return WORKLOADS[name]
    seed = int(name.removeprefix("random"))
    rng = np.random.default_rng(seed)

    def pick(*options: int) -> int:
        return int(rng.choice(options))

    batch, units = pick(5, 13, 27, 33, 50, 77), pick(7, 20, 50, 100, 250)
    kind = ["dense", "rnn", "gru", "lstm", "conv", "block"][seed % 6]
    if kind == "dense":
        return Workload((pick(4, 30, 300, 1000),), (("dense", units),) * pick(1, 2, 3), batch)
    if kind in GATES:
        return Workload((pick(12, 40, 100, 300), pick(1, 5, 26, 70)), ((kind, units),), batch)
    if kind == "conv":
        side = pick(16, 25, 32, 48)
        layers = [("conv", pick(5, 12, 20, 32), pick(3, 5)), ("conv", pick(10, 24, 50), 3)]
        return Workload((side, side, 3), (*layers, ("flatten",)), batch)
    blocks = [("block", pick(2, 4))] * pick(1, 2)
    layers = [("embedding", pick(100, 2000), pick(24, 32, 64)), *blocks, ("average",)]
    return Workload((pick(10, 30, 64),), tuple(layers), batch)
