"""Reading users' data: a missing value becomes NaN, and a frame's columns are matched by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.engine import Array, numbers


def with_missing(data: Any) -> Array:
    """An array, list, masked array, data frame or column as an array. What is missing is NaN.

    >>> with_missing(np.ma.masked_equal([1, -999], -999))
    array([ 1., nan])
    """
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), np.nan, numbers(np.ma.getdata(data)))
    if not hasattr(data, "iloc"):
        return numbers(data)
    frame = data if data.ndim == 2 else data.to_frame()
    doubtful = frame.iloc[:, [kind.kind not in "biuf" for kind in frame.dtypes]]
    if text := [name for name, column in doubtful.items() if not _holds_numbers(column)]:
        raise TypeError(
            f"The columns {text[:10]} do not hold numbers. Drop them, or encode them, for "
            "example with pandas.get_dummies."
        )
    if doubtful.size:  # pandas cannot turn its own missing value, among objects, into a float
        data = data.astype(object).mask(data.isna(), np.nan)
    return numbers(data.to_numpy(float, na_value=np.nan))


def _holds_numbers(column: Any) -> bool:
    return all(isinstance(x, (int, float, np.number, np.bool)) for x in column.dropna())


def column_names(data: Any) -> list[str] | None:
    """The names of a data frame's columns, as text; None for any other kind of data."""
    return [str(name) for name in data.columns] if hasattr(data, "columns") else None


def in_order(data: Any, names: Sequence[str] | None, owner: object) -> Any:
    """A frame with its columns in the order of `names`, which `owner` was trained on.

    A frame with other columns is an error. Other data is returned as it is, and so is a frame
    if its columns or `names` are just the numbers that pandas gives to columns without names.
    """
    if names is None or (found := column_names(data)) is None or found == list(names):
        return data
    labels = dict(zip(found, data.columns, strict=True))
    if sorted(labels) == sorted(found) == sorted(names):
        return data[[labels[name] for name in names]]
    if [str(i) for i in range(len(names))] in (found, list(names)):
        return data
    missing = [name for name in names if name not in labels]
    extra = [name for name in found if name not in names]
    fault = f"lacks {missing[:10]}, and has {extra[:10]} besides"
    raise ValueError(
        f"{owner} was trained on the columns {list(names)!s:.300}, but this frame "
        f"{fault if missing or extra else 'repeats a name'}. Select or rename its columns, or "
        "pass frame.to_numpy() to take them by position."
    )
