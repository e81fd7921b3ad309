"""CIFAR-100: small photographs in a hundred classes, by Krizhevsky, Nair and Hinton."""

from __future__ import annotations

from .download import fetch
from .preparing import Halves, cifar

SHA256 = "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7"


def load_data(label_mode: str = "fine") -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: 50,000 and 10,000 photographs, downloaded once.

    Images are uint8 `(n, 32, 32, 3)`, and labels are `(n, 1)`.

    Args:
        label_mode: "fine" for the 100 classes, or "coarse" for 20 groups of them.
    """
    if label_mode not in ("fine", "coarse"):
        raise ValueError(f"label_mode is 'fine' or 'coarse', but got {label_mode!r}.")
    archive = fetch("cifar-100-python.tar.gz", SHA256, "cifar-100-python-target_archive")
    return cifar(archive, ["train"], "test", f"{label_mode}_labels", "int64")
