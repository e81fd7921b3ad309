"""MNIST: handwritten digits, by Yann LeCun, Corinna Cortes and Chris Burges (CC BY-SA 3.0)."""

from __future__ import annotations

import os

import numpy as np

from minigrad.engine import Array

from .download import fetch

SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(
    path: str | os.PathLike[str] = "mnist.npz",
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """`(x_train, y_train), (x_test, y_test)`: 60,000 and 10,000 digits, downloaded once.

    Images are uint8 `(n, 28, 28)` and labels are 0 to 9.

    Args:
        path: Where the file is kept, within the cache `~/.minigrad/datasets`.
    """
    with np.load(fetch("mnist.npz", SHA256, path)) as arrays:
        return (arrays["x_train"], arrays["y_train"]), (arrays["x_test"], arrays["y_test"])
