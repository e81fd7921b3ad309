"""Users' data as an array of numbers, in which a missing value is NaN."""

from __future__ import annotations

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
    if hasattr(data, "iloc"):  # pandas, whose nullable columns hold pd.NA
        frame = data if data.ndim == 2 else data.to_frame()
        if text := [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]:
            raise TypeError(
                f"The columns {text[:10]} do not hold numbers. Drop them, or encode them, for "
                "example with pandas.get_dummies."
            )
        return numbers(data.to_numpy(float, na_value=np.nan))
    return numbers(data)
