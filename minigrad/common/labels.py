"""Class labels of any type, as whole numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.engine import Array


def as_array(y: Any) -> Array:
    """`y` as an array in which each label keeps its type."""
    if isinstance(y, (list, tuple)) and not all(isinstance(item, (list, np.ndarray)) for item in y):
        kinds = set(map(type, y))
        if tuple in kinds or (len(kinds) > 1 and any(issubclass(kind, str) for kind in kinds)):
            y = np.fromiter(y, object)  # NumPy would unpack the tuples, or make text of numbers
    return np.asarray(y)


def as_labels(y: Any, count: int, owner: str) -> Array:
    """One label for each of `count` rows, none of them missing. Errors name the `owner`."""
    labels = as_array(y)
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{owner} needs one label for each of the {count} rows, but got "
            f"{'none' if y is None else f'shape {labels.shape}'}. "
            "For one-hot rows, pass y.argmax(axis=1)."
        )
    if np.ma.is_masked(y) or _has_missing(labels):
        raise ValueError(
            f"{owner} got a missing target: NaN, infinity, pd.NA or a masked one. Drop those rows."
        )
    return labels.ravel()


def _has_missing(labels: Array) -> bool:
    try:
        return bool((labels != labels).any() or (labels == np.inf).any())
    except TypeError:  # pd.NA is neither equal nor unequal to anything
        return True


def encode(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, sorted if they have an order, and each label's position among them."""
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        position = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        return np.fromiter(position, object), np.array([position[label] for label in labels])
