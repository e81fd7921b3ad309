"""The prices of homes in 20,640 districts of California in 1990, by Pace and Barry."""

from __future__ import annotations

import numpy as np

from .download import FilePath, fetch
from .preparing import Halves, shuffled, split

SHA256 = "1a2e3a52e0398de6463aebe6f4a8da34fb21fbb6b934cf88c3425e766f2a1a6f"


def load_data(
    version: str = "large",
    path: FilePath = "california_housing.npz",
    test_split: float = 0.2,
    seed: int = 113,
) -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: features `(n, 8)`, and median prices in dollars.

    Args:
        version: "large" for all the districts, or "small" for 600 of them.
        path: Where the file is kept, within the cache `~/.minigrad/datasets`.
        test_split: The fraction of the rows that is set aside for testing.
        seed: It decides the order of the rows.
    """
    if version not in ("large", "small"):
        raise ValueError(f"version is 'large' or 'small', but got {version!r}.")
    rows = slice(600 if version == "small" else None)
    with np.load(fetch("california_housing.npz", SHA256, path)) as arrays:
        x, y = arrays["x"][rows], arrays["y"][rows]
    return split(*shuffled(x, y, np.random.RandomState(seed)), test_split)
