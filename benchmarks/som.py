"""layers.SOM with its defaults, against five online epochs of MiniSom, on a 15 by 15 map.

    python benchmarks/som.py DIGITS.npz

The file holds images as `x`, with values from 0 to 255. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import time

import numpy as np
from minisom import MiniSom

from minigrad import layers

SHAPE = (15, 15)
LEAST_SPEED_UP, MOST_TOPOGRAPHIC_ERROR = 20, 0.05


def minigrad(x, seed):
    return layers.SOM(SHAPE, seed=seed).fit(x).kernel.numpy()


def minisom(x, seed):
    som = MiniSom(*SHAPE, x.shape[1], sigma=3, learning_rate=0.5, random_seed=seed)
    som.random_weights_init(x)
    som.train(x, 5 * len(x), random_order=True)
    return som.get_weights()


def errors(x, weights):
    """The quantisation and topographic errors, by one formula for both libraries."""
    x, units = x.astype(float), weights.reshape(-1, x.shape[1]).astype(float)
    first, second = ((units**2).sum(1) - 2 * x @ units.T).argsort(1).T[:2]
    apart = abs(np.subtract(np.divmod(first, SHAPE[1]), np.divmod(second, SHAPE[1]))).max(0) > 1
    return np.linalg.norm(x - units[first], axis=1).mean(), apart.mean()


def measure(train, x, seeds):
    """A row for each seed: seconds, CPU seconds and the two errors."""
    rows = []
    for seed in range(seeds):
        wall, cpu = time.perf_counter(), time.process_time()
        weights = train(x, seed)
        rows.append((time.perf_counter() - wall, time.process_time() - cpu, *errors(x, weights)))
        print(f"{train.__name__:8}{seed:5}" + "".join(f"{value:14.3f}" for value in rows[-1]))
    return np.array(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("digits", help="an .npz file with images as x")
    parser.add_argument("--seeds", type=int, default=5, help="runs of layers.SOM")
    parser.add_argument("--peer-seeds", type=int, default=1, help="runs of MiniSom")
    arguments = parser.parse_args()
    images = np.load(arguments.digits)["x"]
    x = images.reshape(len(images), -1).astype("float32") / 255

    columns = ("seconds", "CPU seconds", "quantisation", "topographic")
    print(f"{'seed':>13}" + "".join(f"{name:>14}" for name in columns))
    mine, peer = measure(minigrad, x, arguments.seeds), measure(minisom, x, arguments.peer_seeds)
    wall, cpu = np.median(peer[:, :2], 0) / np.median(mine[:, :2], 0)
    print(f"{wall:.0f} times as fast by the clock, and {cpu:.0f} times by CPU time")
    good = mine[:, 2].max() <= peer[:, 2].min() and mine[:, 3].max() <= MOST_TOPOGRAPHIC_ERROR
    return 0 if good and wall >= LEAST_SPEED_UP else 1


if __name__ == "__main__":
    sys.exit(main())
