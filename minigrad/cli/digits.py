"""Digits for `minigrad play digits`, drawn with an unsteady pen, so nothing is downloaded."""

from __future__ import annotations

import numpy as np

from minigrad.engine import Array

SIZE = 20  # pixels
# Some ways to write each digit. A stroke passes near points "xy" of a grid from 00, at the top
# left, to 99. A point that is written twice is a corner, and a comma lifts the pen.
STYLES = (
    ("50 21 15 28 59 78 85 71 50", "50 31 25 38 59 78 75 71 40"),
    ("50 59", "23 50 50 59", "32 50 50 59, 29 89"),
    ("22 30 70 83 56 19 19 89", "12 40 71 75 39 17 36 69 89"),
    ("21 50 81 74 44 44 75 88 59 18", "20 80 80 44 44 85 88 49 18"),
    ("60 16 16 96, 60 69", "20 15 15 85, 70 79", "40 16 16 86, 63 69"),
    ("80 20 20 24 24 63 86 79 39 18", "80 30 30 24 24 74 88 49 28"),
    ("70 31 16 39 79 86 54 26", "60 24 28 59 87 65 36 38"),
    ("10 80 80 39", "10 80 80 49, 35 85", "12 10 10 80 80 64 59"),
    ("50 20 23 75 89 29 16 73 80 50", "50 21 34 64 71 50, 54 26 29 79 86 54"),
    ("72 50 11 25 64 71 71 79", "82 60 20 14 55 82 82 87 59 28", "71 40 12 35 64 71 71 59"),
)


def digits(samples: int, seed: int) -> tuple[Array, Array]:
    """Images `(samples, 20, 20, 1)` from 0 (paper) to 255 (ink), and the digits in them."""
    generator = np.random.default_rng(seed)
    labels = generator.permutation(samples) % 10
    images = [_written(generator.choice(STYLES[label]), generator) for label in labels]
    levels = np.round(np.stack(images) * 15) * 17  # sixteen greys make a smaller page than 256
    return levels.astype(np.uint8).reshape(samples, SIZE, SIZE, 1), labels


def _written(style: str, generator: np.random.Generator) -> Array:
    """How much ink each pixel gets, from 0 to 1."""
    shake = generator.normal(0, 0.45, (10, 10, 2))  # of each point of the grid
    turn, slant = generator.normal(0, 0.14, 2)
    height = generator.uniform(0.055, 0.09) * SIZE
    width = height * generator.uniform(0.7, 1.1)
    frame = np.array([[width, turn * width], [(slant - turn) * height, height]])
    middle = (SIZE - 1) / 2 + generator.normal(0, 0.045 * SIZE, 2)
    lines = []
    for stroke in style.split(","):
        grid = np.array([divmod(int(point), 10) for point in stroke.split()])
        lines.append((_rounded(grid + shake[*grid.T] - 4.5) @ frame + middle) @ [1, 1j])

    # As complex numbers: each pixel's distance from the nearest piece of the line.
    start = np.concatenate([line[:-1] for line in lines])
    end = np.concatenate([line[1:] for line in lines])
    pixels = (np.arange(SIZE) + 1j * np.arange(SIZE)[:, None]).reshape(-1, 1) - start
    along = (pixels / (end - start + 1e-9)).real.clip(0, 1)
    distance = abs(pixels - along * (end - start)).min(1)
    ink: Array = (generator.uniform(1.0, 1.8) - distance).clip(0, 1)
    return ink


def _rounded(points: Array) -> Array:
    """A line with its corners cut off."""
    a, b = points[:-1], points[1:]
    cuts = np.stack([0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b], 1).reshape(-1, 2)
    return np.concatenate([points[:1], cuts, points[-1:]])
