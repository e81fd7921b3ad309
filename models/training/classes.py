"""Reading targets as classes: for `class_weight`, and to check a `validation_split`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from minigrad.engine import Array

from .data import whole


def _classes(y: Array, one_hot: bool) -> Array:
    """Class numbers, from class numbers, a column of them or one-hot rows."""
    if y.ndim > 1 and y.shape[-1] == 1:
        return y[..., 0]
    return y.argmax(-1) if one_hot and y.ndim > 1 else y


def warn_of_unseen(y: Any, loss: Any, cut: int) -> None:
    """Warn if a class occurs only from row `cut` on, as when the rows are sorted by class."""
    if y is None or loss is None or loss.targets in (None, "values") or len(y.shape) > 2:
        return
    labels = _classes(whole(y), one_hot=loss.targets == "one_hot")
    if labels.ndim == 1 and (labels == np.rint(labels)).all():
        unseen = np.setdiff1d(labels[cut:], labels[:cut])
        if listed := ", ".join(f"{label:g}" for label in unseen[:10]):
            warnings.warn(
                f"validation_split holds out the last rows, and with them all of class {listed}, "
                "which is never trained on. Shuffle the rows first.",
                stacklevel=5,
            )


def row_weights(y: Array, weights: Mapping[Any, float], loss: Any, shape: tuple[int, ...]) -> Array:
    """The weight of each row's (or time step's) class; 1 for a class that is not listed.

    `shape` is that of the model's output.
    """
    targets = loss and loss.targets
    width = shape[getattr(loss, "axis", -1)] if len(shape) > 1 else 1
    one_hot = targets != "sparse" and y.ndim == len(shape) and width > 1
    if one_hot and targets != "one_hot":
        _require_one_class(y)
    labels = _classes(np.moveaxis(y, getattr(loss, "axis", -1), -1) if one_hot else y, one_hot)
    labels = np.rint(labels.astype(float))
    signs = targets == "signs" and not one_hot  # -1 and 0 are then the same class
    lowest, highest = (-1 if signs else 0), max(width - 1, 1)
    # One output of another loss may be a rating or a count, which can have any value.
    bounded = width > 1 or targets in ("binary", "signs")
    result = np.ones(labels.shape)
    for key, weight in weights.items():
        label = _whole_number(key)
        if bounded and not lowest <= label <= highest:
            raise ValueError(
                f"class_weight names class {key!r}, but the classes of this model go from "
                f"{lowest} to {highest}."
            )
        result[labels <= 0 if signs and label <= 0 else labels == label] = weight
    return result


def _whole_number(key: Any) -> float:
    with suppress(TypeError, ValueError):
        if float(key).is_integer():
            return float(key)
    raise ValueError(f"The keys of class_weight are class numbers, but one is {key!r}.")


def _require_one_class(y: Array) -> None:
    """Refuse targets with several labels a row, or none. A padded time step may have none."""
    present = (y > 0).sum(-1)
    fits = (present == 1) | np.isclose(y.sum(-1), 1) & (y >= 0).all(-1)
    if not (fits | (present == 0) & (y.ndim > 2)).all():
        raise ValueError(
            "class_weight needs one class for each row, but some rows of y have several labels, "
            "or none. Weigh the rows with sample_weight, or the labels in a loss of your own."
        )
