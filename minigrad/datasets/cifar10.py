"""CIFAR-10: small photographs in ten classes, by Krizhevsky, Nair and Hinton."""

from __future__ import annotations

from .download import fetch
from .preparing import Halves, cifar

SHA256 = "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce"


def load_data() -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: 50,000 and 10,000 photographs, downloaded once.

    Images are uint8 `(n, 32, 32, 3)`, and labels are `(n, 1)`. Labels 0 to 9 stand for aeroplane,
    car, bird, cat, deer, dog, frog, horse, ship and lorry.
    """
    archive = fetch("cifar-10-python.tar.gz", SHA256, "cifar-10-batches-py-target_archive")
    return cifar(archive, [f"data_batch_{i}" for i in range(1, 6)], "test_batch", "labels", "uint8")
