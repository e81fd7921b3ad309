"""The prices of homes in 506 parts of Boston in the 1970s, by Harrison and Rubinfeld.

Its authors made one feature from the share of Black residents, assuming that segregation raises
prices. Prefer california_housing.py, unless that problem is what you want to study.
"""

from __future__ import annotations

import numpy as np

from .download import FilePath, fetch
from .preparing import Halves, shuffled, split

SHA256 = "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5"


def load_data(
    path: FilePath = "boston_housing.npz", test_split: float = 0.2, seed: int = 113
) -> Halves:
    """`(x_train, y_train), (x_test, y_test)`: features `(n, 13)`, and prices in $1,000.

    Args:
        path: Where the file is kept, within the cache `~/.minigrad/datasets`.
        test_split: The fraction of the rows that is set aside for testing.
        seed: It decides the order of the rows.
    """
    with np.load(fetch("boston_housing.npz", SHA256, path)) as arrays:
        return split(*shuffled(arrays["x"], arrays["y"], np.random.RandomState(seed)), test_split)
