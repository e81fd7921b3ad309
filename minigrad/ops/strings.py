"""Arrays of strings. A Tensor holds only numbers, so text travels in these."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.engine import Array


class Strings(np.ndarray[Any, Any]):
    """A NumPy array of Python strings, with the method that scripts call on a batch."""

    def numpy(self) -> Array:
        """The same strings, as a plain array."""
        return np.asarray(self)


def holds_text(data: Any) -> bool:
    """Whether this is a string, or a nested list, array, column or frame that starts with one."""
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    if hasattr(data, "iloc"):
        data = data.iloc[:1].to_numpy()
    if isinstance(getattr(data, "dtype", None), np.dtype) and data.dtype.kind in "OUST":
        return data.dtype.kind != "O" or (data.size > 0 and holds_text(np.asarray(data).flat[0]))
    return isinstance(data, (str, bytes))


def as_strings(data: Any) -> Strings:
    """Text as an array of Python's own strings, which take no more room than they need."""
    array = np.asarray(data, object)
    if not all(issubclass(kind, (str, bytes)) for kind in set(map(type, array.flat))):
        place, wrong = next(x for x in np.ndenumerate(array) if not isinstance(x[1], (str, bytes)))
        if isinstance(wrong, (list, tuple, np.ndarray)):
            raise ValueError("These rows of strings differ in length. Pad the short ones with ''.")
        raise TypeError(
            f"Expected strings, but the item at {list(place)} is {wrong!r:.40}. Drop missing "
            "values, or fill them in with ''."
        )
    return array.view(Strings)
