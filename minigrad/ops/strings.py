"""Arrays of strings. A Tensor holds only numbers, so text travels in these."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.engine import Tensor

from .deferral import Function


class String(str):
    """One string of a batch, with the methods that scripts call on TensorFlow's."""

    @staticmethod
    def of(x: Any) -> Any:
        """A string as one of these. Anything else stays as it is."""
        return String(x) if type(x) is str else x

    def numpy(self) -> String:
        return self

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        """The text itself, which has been decoded already."""
        return str(self)


class Strings(np.ndarray[Any, Any]):
    """A NumPy array of Python strings, with the method that scripts call on a batch."""

    def __getitem__(self, index: Any) -> Any:
        return String.of(super().__getitem__(index))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)  # what is computed from text, as by `==`, is no longer text
        return plain[()] if return_scalar else plain

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def numpy(self) -> Any:
        """The same strings: this array, or if it has no axes, its one string."""
        return self if self.ndim else self[()]


def also_for_text(function: Function) -> Function:
    """Let an op that only changes a shape take strings too, in an array or inside a model."""

    @functools.wraps(function)
    def wrapper(x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, Tensor):
            return function(x, *args, **kwargs)
        if hasattr(x, "rearranged"):  # see layers/preprocessing/text.py
            return x.rearranged(lambda strings: function(strings, *args, **kwargs))
        if holds_text(x):
            return function(np.asarray(as_strings(x)), *args, **kwargs).view(Strings)
        return function(x, *args, **kwargs)

    return wrapper  # type: ignore[return-value]


def holds_text(data: Any) -> bool:
    """Whether this is a string, or a nested list, array, column or frame that starts with one."""
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    if hasattr(data, "to_numpy"):  # a frame, a column, an index or an array of pandas'
        data = getattr(data, "iloc", data)[:1].to_numpy()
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
