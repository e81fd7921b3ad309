"""Fashion-MNIST: pictures of clothes in ten classes, by Zalando SE (MIT licence)."""

from __future__ import annotations

import gzip

import numpy as np

from minigrad.engine import Array

from .download import fetch

SHA256 = {
    "train-images-idx3": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}


def load_data() -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """`(x_train, y_train), (x_test, y_test)`: 60,000 and 10,000 pictures, downloaded once.

    Images are uint8 `(n, 28, 28)`. Labels 0 to 9 stand for T-shirt, trouser, pullover, dress,
    coat, sandal, shirt, sneaker, bag and ankle boot.
    """
    x_train, y_train, x_test, y_test = map(_read, SHA256)
    return (x_train, y_train), (x_test, y_test)


def _read(part: str) -> Array:
    """An IDX file: its fourth byte is the rank, and the shape and the values follow."""
    name = f"{part}-ubyte.gz"
    content = gzip.decompress(fetch(name, SHA256[part], f"fashion-mnist/{name}").read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape.tolist()).copy()
